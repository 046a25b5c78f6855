//! The operators that follow their operand (C17 6.5.2), but for calls.

use crate::prelude::*;

impl Parser {
    #[inline(always)]
    pub(super) fn postfix(&mut self, operand: Operand) -> Operand {
        use Kind::*;
        match self.token.kind {
            Arrow | Dot | LeftParen | LeftBracket | PlusPlus | MinusMinus => self.postfix_operators(operand),
            _ => operand,
        }
    }

    #[inline(never)]
    extern "C-unwind" fn postfix_operators(&mut self, mut operand: Operand) -> Operand {
        loop {
            let operator = self.token;
            operand = match operator.kind {
                Kind::Arrow | Kind::Dot => {
                    self.advance();
                    let record =
                        if operator.kind == Kind::Arrow { self.pointed_record(operator.loc, operand) } else { operand };
                    let Some(name) = self.expect_identifier() else { return self.error_operand(operator.loc) };
                    self.member(record, name)
                }
                Kind::LeftParen => self.nested(|parser| parser.call(operand)),
                Kind::LeftBracket => {
                    self.advance();
                    let index = self.nested(Self::expression);
                    self.expect(Kind::RightBracket);
                    self.subscript(operator.loc, operand, index)
                }
                Kind::PlusPlus | Kind::MinusMinus => {
                    self.advance();
                    self.increment(operator, operand, true)
                }
                _ => return operand,
            };
        }
    }

    #[inline(always)]
    fn pointed_record(&mut self, loc: Loc, operand: Operand) -> Operand {
        let pointer = self.value(operand);
        let Some(ty) = self.unit.types.pointee(pointer.ty) else {
            let hint = if self.is_record(pointer.ty) { "; did you mean '.'?" } else { "" };
            return invalid!(self, at(loc).since(operand.loc), "invalid operand of '->' (have {}){}", pointer.ty, hint);
        };
        self.node(ty, ExprKind::Deref(pointer.expr), operand.loc).with(Traits::LVALUE)
    }

    /// C17 6.5.2.3.
    #[inline(always)]
    pub(crate) fn member(&mut self, mut record: Operand, name: Token) -> Operand {
        loop {
            let Some(id) = self.find_member(record.ty, name.name()) else { return self.no_member(record.ty, name) };
            let field = &self.unit.types.fields[id];
            let (mut ty, width, is_named) = (field.ty, field.bit_width, field.name.is_some());
            let mut traits = record.traits & (Traits::LVALUE | Traits::REGISTER | Traits::CONSTEXPR);
            if let Some(width) = width {
                traits |= Traits::BIT_FIELD;
                ty = self.bit_field_type(ty, width);
            }
            ty = qualify(&mut self.unit.types, ty, record.ty.qualifiers() & (Qualifiers::CONST | Qualifiers::VOLATILE));
            if self.records.has_unusual_members {
                self.check_unusual_member(id, name.loc);
            }
            record = self.node(ty, ExprKind::Member(record.expr, id), record.loc).with(traits);
            if is_named {
                return record;
            }
        }
    }

    /// gcc computes with a bit-field that is wider than `int` in just its own bits.
    pub(crate) fn bit_field_type(&mut self, declared: Type, width: u8) -> Type {
        if width <= 32 || u64::from(width) == self.unit.types.size(declared) * 8 || self.is_bit_precise(declared) {
            return declared;
        }
        let signed = self.unit.types.is_signed(declared);
        let ty = if width == 64 {
            arithmetic::integer_of_size(8, signed)
        } else {
            self.integer_of_width(width.into(), signed, false)
        };
        ty.with(declared.qualifiers())
    }

    #[cold]
    pub(crate) fn no_member(&mut self, ty: Type, name: Token) -> Operand {
        let ty = ty.unqualified();
        match self.kind(ty) {
            _ if self.unit.types.canonical(ty) == ERROR => self.error_operand(name.loc),
            TypeKind::Record(id) if self.unit.types.records[id].complete => {
                let hint = self.suggest_member(id, name.name());
                invalid!(self, name.loc, "{} has no member named {}{}", ty, name.name(), &hint)
            }
            TypeKind::Record(_) => invalid!(self, name.loc, "invalid use of incomplete type {}", ty),
            TypeKind::Pointer(pointee) if self.is_record(pointee) => {
                invalid!(self, name.loc, "request for member {} in a pointer, {}; did you mean '->'?", name.name(), ty)
            }
            _ => invalid!(
                self,
                name.loc,
                "request for member {} in {}, which is not a structure or union",
                name.name(),
                ty
            ),
        }
    }

    /// C17 6.5.2.1.
    #[inline(never)]
    pub(crate) extern "C-unwind" fn subscript(&mut self, loc: Loc, left: Operand, right: Operand) -> Operand {
        let (mut base, index) = if self.is_integer(left.ty) { (right, left) } else { (left, right) };
        let (index, at) = (self.value(index), at(loc).since(left.loc));
        let mut traits = Traits::LVALUE;
        let ty = match self.kind(base.ty) {
            TypeKind::Array(element) => {
                if base.has(Traits::REGISTER) {
                    self.extension(loc, "subscripting a 'register' array");
                } else if !base.has(Traits::LVALUE) {
                    self.requires(Standard::C99, loc, "subscripting an array that is not an lvalue");
                }
                element
            }
            TypeKind::Pointer(pointee) if !self.is_function(pointee) && !self.is_nullptr(base.ty) => {
                self.check_steppable(pointee, loc);
                base = self.value(base);
                pointee
            }
            TypeKind::Vector { lane, .. } => {
                if !base.has(Traits::LVALUE) {
                    let saved = self.save(base);
                    (base, traits) = (self.after(saved.setup, saved.value), Traits::empty());
                }
                lane.with(base.ty.qualifiers() - Qualifiers::ATOMIC)
            }
            _ => {
                return invalid!(
                    self,
                    at,
                    "subscripted value, of type {}, is not an array, pointer or vector",
                    left.ty
                );
            }
        };
        if !self.is_integer(index.ty) {
            return invalid!(self, at, "array subscript is not an integer");
        }
        self.check_index(loc, base, index);
        self.node(ty, ExprKind::Index(base.expr, index.expr), left.loc).with(traits)
    }
}
