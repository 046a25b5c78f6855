//! Translation from briskcc's tree to its IR.
