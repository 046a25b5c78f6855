//! What can go wrong between a tree and its code.

use std::fmt;

/// A call that would have made a malformed tree. It is a fault of the front end, not of the program that it compiles.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake {
    /// The method of [`Module`](super::Module) that found it.
    pub method: &'static str,
    pub message: String,
    /// The function that was being built.
    pub function: Option<String>,
    /// The line of Rust that made the call.
    pub caller: &'static std::panic::Location<'static>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    Malformed(Mistake),
    /// The front end or a later tier has reported errors. These are the messages, ready to be shown.
    Reported(String),
    /// The code could not be linked or loaded, or lacks the function that was asked for.
    Link(String),
    /// A verifier has found a fault in the compiler.
    Internal(String),
}

impl fmt::Display for Mistake {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {} (", self.method, self.message)?;
        if let Some(function) = &self.function {
            write!(out, "in '{function}', ")?;
        }
        write!(out, "built at {})", self.caller)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Malformed(mistake) => write!(out, "malformed tree: {mistake}"),
            Error::Reported(text) | Error::Link(text) => out.write_str(text.trim_end()),
            Error::Internal(fault) => write!(out, "internal compiler error: {fault}"),
        }
    }
}

impl std::error::Error for Error {}
