//! Finding the C library and linking, for briskcc.
