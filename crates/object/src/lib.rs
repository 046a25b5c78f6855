//! Object files and unwind tables for briskcc.
//!
//! Code generators hand a [`Writer`] one [`Fragment`] for each function. At the end of the unit it
//! settles what is kept and where, and yields assembly text or an ELF file. The assembler describes
//! its result as an [`Object`], which becomes a file by the same road.

mod elf;
mod extra;
mod fragment;
mod model;
mod output;
mod syntax;
mod unwind;
mod writer;

pub use extra::{Describe, ExtraReference, ExtraSection, ExtraTarget};
pub use fragment::{Fragment, Piece, Relocation, RelocationTarget, split_symbols, write_symbol};
pub use model::{Binding, Field, Home, Object, RelocationKind, Section, Symbol, SymbolType, Target, write_padding};
pub use output::{Error, ErrorKind, Output};
pub use syntax::{START_OF_CONSTANTS, is_name_byte, write_bytes};
pub use unwind::{Cfi, Cie, write_advance, write_description};
pub use writer::{Assemble, Format, Writer};
