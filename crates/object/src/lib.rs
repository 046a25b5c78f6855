//! Object files and unwind tables for briskcc.
//!
//! Code generators hand a [`Writer`] one [`Fragment`] for each function. At the end of the unit it
//! settles what is kept and where, and yields assembly text or a file in ELF or Mach-O. The assembler describes
//! its result as an [`Object`], which becomes a file by the same road.

mod elf;
mod extra;
mod fragment;
mod macho;
mod model;
mod output;
mod padding;
mod relocation;
mod settle;
mod syntax;
mod unwind;
mod writer;

pub use extra::{Describe, ExtraReference, ExtraSection, ExtraTarget, Fate};
pub use fragment::{Fragment, Piece, Relocation, RelocationTarget, show_instruction, split_symbols, write_symbol};
pub use model::{Binding, Field, Home, Object, Section, Symbol, SymbolType, Target};
pub use output::{Error, ErrorKind, Output};
pub use padding::{instruction_unit, write_padding};
pub use relocation::RelocationKind;
pub use syntax::{
    CODE_MARK, DATA_MARK, START_OF_CONSTANTS, is_name_byte, local_prefix, write_bytes, write_name, write_string,
};
pub use unwind::{Cfi, Cie, write_advance};
pub use writer::{Assemble, Format, Writer};
