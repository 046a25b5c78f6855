//! The parts of a code generator that know no instruction set.
//!
//! [`legalize`] rewrites a function until each instruction is one that the machine nearly has, and
//! [`uses`] tells a selector what it may fold. The selector then takes its registers from [`quick`],
//! which hands them out at once, or records [`machine`] IR for a real allocator.

mod backend;
pub mod frame;
pub mod harden;
pub mod legalize;
pub mod machine;
pub mod quick;
pub mod uses;

use brisk_base::Loc;

pub use backend::NativeBackend;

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
