//! The select part of the x86-64 back end.
