//! The three-address SSA form of briskcc.
