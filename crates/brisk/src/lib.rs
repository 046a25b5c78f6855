//! The briskcc compiler as a library.
