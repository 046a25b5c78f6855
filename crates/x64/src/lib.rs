//! The x86-64 back end of briskcc.

pub mod backend;
mod optimizing;
mod select;
