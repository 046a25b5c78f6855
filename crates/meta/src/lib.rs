//! The symbols and types that a module exports, stored in its binary so that nobody needs its headers.

mod model;

pub use model::{
    Bits, Constant, Field, Layout, Module, Properties, Qualifier, Record, Symbol, SymbolKind, Type, TypeId,
};
