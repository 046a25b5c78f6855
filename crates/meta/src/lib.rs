//! The symbols and types that a module exports, stored in its binary so that nobody needs its headers.
//!
//! This crate reads, writes and prints them, and knows nothing of generating code, so an editor can use it
//! alone. `docs/metadata.md` describes the format.
//!
//! ```
//! use brisk_meta::{Module, Symbol, SymbolKind, Type};
//!
//! let mut module = Module { name: "answer".into(), target: "x86_64-linux-gnu".into(), ..Module::default() };
//! let int = module.add_type(Type::Int { bits: 32, signed: true, name: None });
//! module.symbols.push(Symbol::new("answer", SymbolKind::Object, Some(int)));
//!
//! let modules = brisk_meta::read(&module.encode()?)?;
//! assert!(brisk_meta::to_header(&modules)?.contains("extern int answer;"));
//! # Ok::<(), brisk_meta::Error>(())
//! ```

mod binary;
mod check;
mod header;
mod merge;
mod model;
mod note;

use std::{fmt, io};

pub use binary::{ELF_SECTION, MACH_O_SECTION, read, read_file};
pub use check::{Shapes, Step};
pub use header::to_header;
pub use merge::merge;
pub use model::{Bits, Constant, Field, Layout, Module, Properties, Qualifier, Record, Symbol, SymbolKind};
pub use model::{Type, TypeId, name_bytes, name_text};
pub use note::VERSION;

#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    Io(io::Error),
    /// The file is not of a kind that can hold metadata.
    UnknownFormat,
    /// The file, or the metadata in it, is not as it was written.
    Damaged(String),
    /// The metadata has this version, which is later than [`VERSION`].
    Newer(u32),
    /// The graph breaks a rule of the format.
    Malformed(String),
    /// Modules for these two targets cannot be joined.
    Targets(String, String),
    /// The archive's member of this name has the error.
    Member(String, Box<Error>),
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Io(error) => error.fmt(out),
            Error::UnknownFormat => out.write_str("not a 64-bit ELF or Mach-O file, nor an archive"),
            Error::Damaged(why) => write!(out, "cannot read the metadata, as the file is damaged: {why}"),
            Error::Newer(version) => {
                write!(out, "the metadata has version {version}, which is newer than this release reads ({VERSION})")
            }
            Error::Malformed(why) => write!(out, "malformed metadata: {why}"),
            Error::Targets(one, other) => write!(out, "the modules are for different targets, {one:?} and {other:?}"),
            Error::Member(name, error) => write!(out, "member {name:?}: {error}"),
        }
    }
}

impl std::error::Error for Error {}

/// An object with the format's `version` and the `modules`, indented for people.
pub fn to_json(modules: &[Module]) -> String {
    #[derive(serde::Serialize)]
    struct Document<'a> {
        version: u32,
        modules: &'a [Module],
    }
    serde_json::to_string_pretty(&Document { version: VERSION, modules }).expect("every key is a string") + "\n"
}
