//! GNU C's nested functions.

use super::declarator::Declarator;
use super::specifier::Specifiers;
use crate::prelude::*;

impl Parser {
    pub(super) fn declare_nested_function(&mut self, declarator: &Declarator, name: Name) -> SymbolId {
        self.grammar_error(declarator.loc, "nested functions are not supported");
        self.unit.add_symbol(Symbol::new(Some(name), SymbolKind::Function, Linkage::Internal, declarator.loc), declarator.ty)
    }

    pub(super) fn nested_function(&mut self, _: &Specifiers, declarator: &Declarator, name: Name) {
        self.declare_nested_function(declarator, name);
        self.skip_balanced(Kind::LeftBrace, Kind::RightBrace, |_| {});
    }

    pub(super) fn finish_nested_functions(&mut self, _: usize) {}

    pub(crate) fn captured(&mut self, _: BindingId, _: LocalId, loc: Loc) -> Operand {
        self.error_operand(loc)
    }
}
