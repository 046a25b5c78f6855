//! Attributes that the compiler only carries from the source to the passes that asked for them.

use brisk_base::{Loc, Name};
use brisk_symbols::SymbolId;

/// All the declarations of a symbol count as one. Anything else is known by where it is declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Declared {
    Symbol(SymbolId),
    /// The `loc` of a local, a field or a record.
    At(Loc),
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Name,
    pub loc: Loc,
    pub arguments: Vec<AttributeArgument>,
    /// What it was written on. One in a place that declares nothing has none.
    pub subjects: Vec<Declared>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AttributeArgument {
    Integer(i128),
    String(Vec<u8>),
    Word(Name),
}
