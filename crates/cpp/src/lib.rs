//! The C preprocessor of briskcc.
