//! The C front end. It parses and checks in one pass, and builds the neutral tree as it goes.
//!
//! The caller pulls one function at a time out of a [`Parser`], so a unit never has to be in memory
//! whole. Each module takes one concept of the language and adds its methods to the parser.

#![expect(improper_ctypes_definitions, reason = "C's convention is used for speed, and only from Rust")]

#[macro_use]
mod report;

mod builtin;
mod constant;
mod cursor;
mod declaration;
mod expression;
mod initializer;
mod openmp;
mod options;
mod pragma;
mod schedule;
mod scope;
mod statement;
mod types;
mod warning;

use brisk_cpp::{Preprocessor, Query, Standard};
use brisk_tree::{Body, Unit};
pub use options::Options;

/// What nearly every module needs.
mod prelude {
    pub use brisk_base::{HashMap, HashSet, Loc, Name};
    pub use brisk_cpp::{Kind, Standard, Token};
    pub use brisk_source::Warning;
    pub use brisk_symbols::{Linkage, Symbol, SymbolFlags, SymbolId, SymbolKind};
    pub use brisk_target::abi::Convention;
    pub use brisk_tree::*;
    pub use smallvec::SmallVec;

    pub use crate::Parser;
    pub use crate::declaration::attribute::{Attributes, Marks, Valued};
    pub use crate::declaration::entity::Facts;
    pub use crate::expression::operand::{Form, Operand, Traits};
    pub use crate::report::at;
    pub use crate::scope::{Binding, BindingFlags, BindingId, Meaning};
    pub use crate::types::*;
}

pub struct Parser {
    pub pp: Preprocessor,
    pub unit: Unit,
    options: Options,
    standard: Standard,
    /// The token that is being looked at.
    token: brisk_cpp::Token,
    cursor: cursor::Cursor,
    /// An error has been reported in this expression or declarator, so more would only be its echo.
    muted: bool,
    /// The function that is being built. Outside one, it is room for constant expressions.
    body: Body,
    function: statement::FunctionState,
    scopes: scope::Scopes,
    entities: declaration::entity::Entities,
    declarators: declaration::declarator::Stacks,
    attributes: declaration::attribute::Store,
    records: declaration::record::Records,
    expressions: expression::State,
    made_types: types::arithmetic::MadeTypes,
    builtins: builtin::State,
    enclosing: declaration::nested::Enclosing,
    pragmas: pragma::Pragmas,
    schedule: schedule::Schedule,
}

impl Parser {
    /// The preprocessor has its main file open.
    pub fn new(mut pp: Preprocessor, options: Options) -> Self {
        let mut unit = Unit::new(pp.options.target, &mut pp.names);
        types::predefine(&mut unit, &mut pp.names, pp.options.char_is_signed);
        let mut parser = Self {
            unit,
            standard: pp.options.dialect.standard,
            token: pp.next(),
            cursor: Default::default(),
            muted: false,
            body: Body::default(),
            function: Default::default(),
            scopes: scope::Scopes::new(),
            entities: Default::default(),
            declarators: Default::default(),
            attributes: Default::default(),
            records: Default::default(),
            expressions: Default::default(),
            made_types: Default::default(),
            builtins: Default::default(),
            enclosing: Default::default(),
            pragmas: pragma::Pragmas::new(&options),
            schedule: Default::default(),
            options,
            pp,
        };
        parser.declare_builtin_types();
        parser
    }

    /// Reads what is left of the unit, and gives up its symbols and its diagnostics.
    pub fn finish(mut self) -> (Unit, Preprocessor) {
        let mut body = Body::default();
        while self.next_function(&mut body) {}
        (self.unit, self.pp)
    }
}

/// Answers `__has_attribute`, `__has_c_attribute` and `__has_builtin` for the preprocessor.
pub fn answer(query: Query, scope: Option<&[u8]>, name: &[u8]) -> u32 {
    match query {
        Query::Builtin => builtin::exists(name).into(),
        Query::Attribute | Query::CAttribute => {
            declaration::attribute::version(scope, name, query == Query::CAttribute)
        }
    }
}
