//! The C front end of briskcc.
