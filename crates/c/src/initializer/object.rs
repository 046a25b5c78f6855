//! The things that have initializers: static objects, locals, and compound literals (C17 6.5.2.5).

use brisk_symbols::Data;

use super::Slot;
use super::sink::{Sink, Store};
use crate::constant::image::LARGEST;
use crate::declaration::specifier::{Said, Specifiers, Storage};
use crate::expression::conversion::Purpose;
use crate::prelude::*;

impl Parser {
    /// Reads a symbol's initializer, and gives its completed type.
    pub(crate) fn initialize_static(&mut self, symbol: SymbolId, ty: Type, is_constexpr: bool) -> Type {
        let (mut sink, loc) = (Sink::for_static(is_constexpr), self.token.loc);
        let ty = self.statically(true, |parser| parser.initializer(&mut sink, ty));
        self.give_contents(symbol, ty, sink, loc);
        ty
    }

    fn give_contents(&mut self, symbol: SymbolId, ty: Type, mut sink: Sink, loc: Loc) {
        let image = sink.image.take().unwrap_or_default();
        if image.too_large {
            error!(self, loc, "an initializer may fill at most {} bytes", LARGEST);
        }
        self.unit.set_symbol_type(symbol, ty);
        let entry = &mut self.unit.symbols[symbol];
        (entry.size, entry.data) = (sink.end(), Some(Box::<Data>::new(image.into_data())));
        self.size_object(symbol);
    }

    /// Reads a local's initializer and emits the code for it. Gives its completed type.
    #[inline]
    pub(crate) fn initialize_local(&mut self, local: LocalId, loc: Loc) -> Type {
        let ty = self.body.locals[local].ty;
        if self.function.read_initializer.is_none() && self.at(Kind::LeftBrace) || self.is_array(ty) {
            for expr in self.local_initializer(local) {
                self.emit(loc, StmtKind::Evaluate(expr));
            }
            return self.body.locals[local].ty;
        }
        let operand = self.function.read_initializer.take().unwrap_or_else(|| self.assignment_expression());
        let value = self.assignable(operand, ty, Purpose::Initialization);
        if ty.qualifiers() == Qualifiers::CONST
            && matches!(
                self.body[value].kind,
                ExprKind::Constant(_) | ExprKind::WideConstant(_) | ExprKind::AddressOf(_)
            )
        {
            self.function.constant_locals.push((local, value));
        }
        let place =
            self.body.expr(ty.unqualified().with(ty.qualifiers() & Qualifiers::VOLATILE), ExprKind::Local(local));
        let assignment = self.body.expr(ty.unqualified(), ExprKind::Assign(place, value));
        self.emit(loc, StmtKind::Evaluate(assignment));
        ty
    }

    fn local_initializer(&mut self, local: LocalId) -> Vec<ExprId> {
        let (mut sink, loc) = (Sink::default(), self.token.loc);
        self.body.locals[local].ty = self.initializer(&mut sink, self.body.locals[local].ty);
        if self.pedantic() && self.is_aggregate(self.body.locals[local].ty) && !self.is_all_constant(&sink) {
            self.requires(Standard::C99, loc, "initializers of aggregates that are not constant");
        }
        self.assignments(sink, local)
    }

    pub(crate) fn compound_literal(&mut self, loc: Loc, mut ty: Type, specifiers: Specifiers) -> Operand {
        self.requires(Standard::C99, loc, "compound literals");
        let is_constexpr = specifiers.says(Said::CONSTEXPR);
        if specifiers.storage != Storage::None || specifiers.says(Said::THREAD_LOCAL | Said::CONSTEXPR) {
            self.requires(Standard::C23, loc, "storage classes in compound literals");
        }
        if !self.is_complete(ty) && !self.is_array(ty) || self.unit.types.has_runtime_size(ty) {
            ty = invalid!(self, loc, "a compound literal cannot have the type {}", ty).ty;
        } else if matches!(specifiers.storage, Storage::Typedef | Storage::Extern | Storage::Auto)
            || specifiers.storage == Storage::Register && self.scopes.at_file_scope()
            || specifiers.says(Said::THREAD_LOCAL)
                && specifiers.storage != Storage::Static
                && !self.scopes.at_file_scope()
        {
            error!(self, loc, "invalid storage class for a compound literal");
        } else if is_constexpr {
            self.check_constexpr_type(ty, loc);
            ty = qualify(&mut self.unit.types, ty, Qualifiers::CONST);
        }
        let align = if specifiers.says(Said::ALIGNAS) {
            self.declared_alignment(ty, &specifiers.attributes, None, loc)
        } else {
            0
        };
        let align_log2 = align.max(1).trailing_zeros() as u8;
        let mut result = if self.expressions.is_static
            || self.scopes.at_file_scope()
            || specifiers.storage == Storage::Static
            || is_constexpr
        {
            let symbol = self.anonymous_object(ty, loc);
            let ty = self.initialize_static(symbol, ty, is_constexpr);
            let entry = &mut self.unit.symbols[symbol];
            entry.align_log2 = entry.align_log2.max(align_log2);
            entry.flags.set(SymbolFlags::THREAD_LOCAL, specifiers.says(Said::THREAD_LOCAL));
            self.node(ty, ExprKind::Global(symbol), loc)
        } else {
            let local = self.body.locals.push(Local { name: None, ty, loc, align_log2 });
            let code = self.local_initializer(local);
            self.initialized_temporary(local, code)
        };
        result.traits.set(Traits::CONSTEXPR, is_constexpr);
        result.traits.set(Traits::REGISTER, specifiers.storage == Storage::Register);
        result.with(Traits::LVALUE).in_form(Form::CompoundLiteral)
    }

    fn anonymous_object(&mut self, ty: Type, loc: Loc) -> SymbolId {
        let mut symbol = Symbol::new(None, SymbolKind::Object, Linkage::Internal, loc);
        symbol.flags = SymbolFlags::DEFINED | SymbolFlags::DISCARDABLE;
        self.unit.add_symbol(symbol, ty)
    }

    fn initialized_temporary(&mut self, local: LocalId, code: Vec<ExprId>) -> Operand {
        let Local { ty, loc, .. } = self.body.locals[local];
        let setup = code
            .into_iter()
            .reduce(|before, next| self.body.expr(self.body[next].ty, ExprKind::Sequence(before, next)));
        let place = self.node(ty, ExprKind::Local(local), loc);
        self.after(setup, place)
    }

    /// A union whose member of the value's type holds it.
    pub(crate) fn union_holding(&mut self, union: Type, value: Operand) -> Operand {
        let mut sink = if self.expressions.is_static { Sink::for_static(false) } else { Sink::default() };
        self.store(&mut sink, Slot { offset: 0, ty: value.ty, bit_field: None }, Store::Value(value.expr), value.loc);
        if sink.is_static() {
            let symbol = self.anonymous_object(union, value.loc);
            self.give_contents(symbol, union, sink, value.loc);
            return self.node(union, ExprKind::Global(symbol), value.loc);
        }
        let local = self.temporary(union, value.loc);
        let code = self.assignments(sink, local);
        self.initialized_temporary(local, code)
    }
}
