//! The passes over values and memory that know nothing of loops.
