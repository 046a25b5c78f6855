//! Warnings about programs that are valid but probably wrong.

use crate::declaration::declarator::Declarator;
use crate::prelude::*;

#[derive(Default)]
pub struct Remarks {}

#[derive(Default)]
pub struct FunctionNotes {}

impl FunctionNotes {
    pub fn clear(&mut self) {}
}

impl Parser {
    pub(crate) fn check_grouping(&mut self, _: Token, _: Operand, _: Operand) {}
    pub(crate) fn check_condition(&mut self, _: Operand) {}
    pub(crate) fn check_discarded(&mut self, _: Operand) {}
    pub(crate) fn check_conversion(&mut self, _: Operand, _: Type) {}
    pub(crate) fn check_comparison(&mut self, _: Token, _: Type, _: Operand, _: Operand) {}
    pub(crate) fn check_null_test(&mut self, _: Operand) {}
    pub(crate) fn check_arms(&mut self, _: Loc, _: Type, _: Operand, _: Operand) {}
    pub(crate) fn check_complement(&mut self, _: Loc, _: Operand) {}
    pub(crate) fn check_index(&mut self, _: Loc, _: Operand, _: Operand) {}
    pub(crate) fn check_call(&mut self, _: SymbolId, _: Loc, _: &[Operand]) {}
    pub(crate) fn check_deprecated(&mut self, _: BindingId, _: Loc) {}
    pub(crate) fn check_unusual_member(&mut self, _: FieldId, _: Loc) {}
    pub(crate) fn note_deprecation(&mut self, _: BindingId, _: &Attributes) {}
    pub(crate) fn note_deprecated_member(&mut self, _: Loc, _: &Attributes) {}
    pub(crate) fn note_call_attribute(&mut self, _: SymbolId, _: Valued) {}
    pub(crate) fn note_static_in_inline(&mut self, _: SymbolId, _: Loc) {}
    pub(crate) fn note_fallthrough(&mut self, _: Loc) {}
    pub(crate) fn check_missing_prototype(&mut self, _: &Declarator, _: bool) {}
    pub(crate) fn check_definition(&mut self, _: SymbolId, _: &Declarator, _: Name, _: bool) {}
    pub(crate) fn check_shadowing(&mut self, _: BindingId, _: Loc) {}
    pub(crate) fn check_scope(&mut self) {}
    pub(crate) fn check_function(&mut self) {}
    pub(crate) fn check_unit(&mut self) {}
    pub(crate) fn check_unbraced(&mut self, _: Token, _: Token, _: Option<StmtId>) {}
    pub(crate) fn check_return(&mut self, _: Loc, _: Option<ExprId>) {}
    pub(crate) fn check_switch(&mut self, _: Loc, _: Operand, _: &[(Case, Loc)], _: bool) {}
    pub(crate) fn check_missing_fields(&mut self, _: bool, _: FieldId) {}
    pub(crate) fn check_missing_braces(&mut self, _: Option<bool>, _: Operand) {}
    pub(crate) fn suggest_name(&self, _: Name, _: impl Fn(Meaning) -> bool) -> String { String::new() }
    pub(crate) fn suggest_member(&self, _: RecordId, _: Name) -> String { String::new() }
}
