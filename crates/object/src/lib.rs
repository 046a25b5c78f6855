//! Object files and unwind tables for briskcc.
