//! The back end that drives GCC.
