//! The analyses and optimization passes of briskcc.
