//! The briskcc compiler as a library.
//!
//! A [`FrontEnd`] takes one source and gives back everything that came of it: the product, the rendered
//! messages, the dumps. It never prints, never exits and writes no file; only the [`driver`] does.
//! [`tree`] is where a new language builds its programs.
//!
//! ```
//! use brisk::FrontEnd;
//!
//! let text = b"int twice(int x) { return x + x; }";
//! let source = brisk::Source { path: "twice.c".as_ref(), text: Some(text) };
//! let compilation = brisk::Language::C.compile(source, &brisk::Options::default());
//! assert!(compilation.product.unwrap().into_bytes().starts_with(b"\x7fELF"));
//! ```

mod compilation;
#[cfg(feature = "driver")]
pub mod driver;
mod foreign;
mod front_end;
mod generator;
#[cfg(feature = "c")]
mod languages;
pub mod metadata;
mod native;
mod options;
#[cfg(feature = "c")]
mod runtime;
mod threads;
pub mod tree;
mod whole_program;

pub use brisk_emit as emit;
pub use compilation::{Compilation, Dump, Failure, Product};
pub use foreign::{BackendReport, BackendTool};
pub use front_end::{FrontEnd, Source, Steps};
pub use options::{Goal, Options};
pub use threads::{Permit, Threads};
pub use whole_program::WholeProgram;
pub use {
    brisk_asm as asm, brisk_link as link, brisk_meta as meta, brisk_opt as opt, brisk_passes as passes,
    brisk_source as source, brisk_target as target, jobserver,
};
#[cfg(feature = "c")]
pub use {brisk_c as c, brisk_cpp as cpp, languages::Language};
