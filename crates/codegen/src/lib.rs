//! The parts of a code generator that know no instruction set.
//!
//! [`legalize`] rewrites a function until each instruction is one that the machine nearly has, and
//! [`uses`] tells a selector what it may fold. The selector, built on [`select`], sends its instructions
//! to a [`sink`]: that of [`quick`] hands out registers and encodes at once, and that of [`optimizing`]
//! records [`machine`] IR for a real allocator. An instruction set plugs in through the traits of [`isa`].

mod backend;
mod context;
pub mod frame;
pub mod harden;
pub mod isa;
pub mod legalize;
pub mod machine;
pub mod optimizing;
pub mod quick;
pub mod select;
pub mod sink;
pub mod statement;
pub mod uses;

use brisk_base::Loc;

pub use backend::{Backend, NativeBackend};
pub use context::Context;

/// Why a function cannot be compiled. `loc` is `Loc::NONE` where only the function can be blamed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub loc: Loc,
    pub message: String,
}

impl Error {
    #[cold]
    pub fn new(loc: Loc, message: impl Into<String>) -> Self {
        Self { loc, message: message.into() }
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
