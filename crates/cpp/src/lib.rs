//! The C preprocessor of briskcc.

pub mod literal;
mod options;
mod token;

pub use options::*;
pub use token::{Kind, Token};
