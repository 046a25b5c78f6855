//! The language-neutral tree of briskcc.
