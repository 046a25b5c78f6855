//! The operators that change an object: assignments (C17 6.5.16), `++` and `--`.

use super::binary::{needs_integers, operation};
use super::conversion::Purpose;
use crate::prelude::*;

impl Parser {
    #[inline(never)]
    pub(super) extern "C-unwind" fn assignment(&mut self, operator: Token, place: Operand, right: Operand) -> Operand {
        self.check_modifiable(place, operator.loc, "assignment");
        let Some(op) = operation(operator.kind) else {
            let value = match place.has(Traits::BIT_FIELD).then(|| self.bit_width(place)).flatten() {
                Some(width) => self.assignable_to_bits(right, place.ty, width, Purpose::Assignment),
                None => self.assignable(right, place.ty, Purpose::Assignment),
            };
            return self.stored(place, ExprKind::Assign(place.expr, value)).in_form(Form::Binary(Kind::Equal));
        };
        let right = self.value(right);
        self.update(operator, op, place, right, false)
    }

    /// The value of an operation that stores into `place`.
    #[inline(always)]
    fn stored(&mut self, place: Operand, kind: ExprKind) -> Operand {
        let result = self.node(place.ty.unqualified(), kind, place.loc);
        if place.has(Traits::BIT_FIELD) { self.converted(result, self.value_type(place)) } else { result }
    }

    pub(super) fn increment(&mut self, operator: Token, place: Operand, gives_old: bool) -> Operand {
        let (op, action) = match operator.kind {
            Kind::PlusPlus => (BinaryOp::Add, "increment"),
            _ => (BinaryOp::Subtract, "decrement"),
        };
        self.check_modifiable(place, operator.loc, action);
        if !self.is_scalar(place.ty) && !self.is_vector(place.ty) {
            return invalid!(self, operator.loc, "wrong type argument to {}: {}", action, place.ty);
        } else if self.is_complex(place.ty) {
            self.extension(operator.loc, "'++' and '--' on complex types");
        }
        // In `int`, stepping the greatest `unsigned _BitInt(31)` would overflow.
        let is_31_bits = matches!(self.kind(place.ty), TypeKind::Int { bits: 31, signed: false });
        let one = self.constant(if is_31_bits { place.ty.unqualified() } else { INT }, 1, operator.loc);
        self.update(operator, op, place, one, gives_old)
    }

    #[inline(never)]
    extern "C-unwind" fn update(
        &mut self,
        operator: Token,
        op: BinaryOp,
        place: Operand,
        right: Operand,
        gives_old: bool,
    ) -> Operand {
        let own = self.value_type(place);
        let value = match (self.kind(own), self.kind(right.ty)) {
            (TypeKind::Int { .. } | TypeKind::Bool, TypeKind::Int { .. } | TypeKind::Bool) => {
                let ty = self.operation_type(op, own, right.ty);
                self.check_right_operand(operator, op, ty, right);
                Some(self.convert(right, ty))
            }
            (TypeKind::Vector { .. }, _) => self.vector_operand(op, right, own),
            _ if needs_integers(op) => None,
            (TypeKind::Pointer(pointee), TypeKind::Int { .. } | TypeKind::Bool) => {
                self.check_steppable(pointee, operator.loc);
                Some(right.expr).filter(|_| matches!(op, BinaryOp::Add | BinaryOp::Subtract) && !self.is_nullptr(own))
            }
            (TypeKind::Complex(_), _) if self.is_real(right.ty) && !gives_old && !place.ty.has(Qualifiers::ATOMIC) => {
                return self.update_complex(op, place, right);
            }
            _ if self.is_arithmetic(own) && self.is_arithmetic(right.ty) => {
                let ty = self.common_type(own, right.ty);
                Some(self.convert(right, ty))
            }
            _ => None,
        };
        match value {
            Some(value) => self.stored(place, ExprKind::Update { op, gives_old, place: place.expr, value }),
            None => self.invalid_operands(operator, place, right),
        }
    }

    /// A complex object and a real value, which stays real.
    fn update_complex(&mut self, op: BinaryOp, place: Operand, right: Operand) -> Operand {
        let (own, pointer) = (place.ty.unqualified(), self.unit.types.pointer_to(place.ty));
        let address = self.node(pointer, ExprKind::AddressOf(place.expr), place.loc);
        let address = self.save(address);
        let object = self.body.expr(place.ty, ExprKind::Deref(address.value.expr));
        let ty = self.common_type(own, right.ty);
        let value = self.compute(op, ty, Operand::new(object, own, place.loc), right);
        let value = self.convert(value, own);
        let result = self.node(own, ExprKind::Assign(object, value), place.loc);
        self.after(address.setup, result)
    }

    /// Checks that an operand is a modifiable lvalue (C17 6.3.2.1p1).
    #[inline(always)]
    pub(crate) fn check_modifiable(&mut self, place: Operand, loc: Loc, action: &str) {
        let is_plain = matches!(self.kind(place.ty), TypeKind::Int { .. } | TypeKind::Pointer(_) | TypeKind::Float(_));
        if !is_plain || !place.has(Traits::LVALUE) || place.ty.has(Qualifiers::CONST) {
            self.check_unusual_target(place, loc, action);
        }
    }

    #[inline(never)]
    fn check_unusual_target(&mut self, place: Operand, loc: Loc, action: &str) {
        let at = at(loc).since(place.loc);
        if self.is_array(place.ty) {
            error!(self, at, "{} of an expression with the array type {}", action, place.ty);
        } else if !place.has(Traits::LVALUE) {
            error!(self, at, "lvalue required as the operand of {}", action);
        } else if !self.is_complete(place.ty) {
            error!(self, at, "{} of an object with the incomplete type {}", action, place.ty);
        } else if place.ty.has(Qualifiers::CONST) {
            let (what, name, declared) = match self.body[place.expr].kind {
                ExprKind::Local(id) => ("variable", self.body.locals[id].name, self.body.locals[id].loc),
                ExprKind::Global(id) => ("variable", self.source_name(id), self.unit.symbols[id].loc),
                ExprKind::Member(_, id) => ("member", self.unit.types.fields[id].name, Loc::NONE),
                _ => ("location", None, Loc::NONE),
            };
            match name {
                Some(name) => error!(self, at.declared(declared), "{} of read-only {} {}", action, what, name),
                None => error!(self, at, "{} of a read-only location, of type {}", action, place.ty),
            }
        } else if matches!(self.kind(place.ty), TypeKind::Record(id) if self.records.has_const_member(id)) {
            error!(self, at, "{} of {}, which has a read-only member", action, place.ty);
        }
    }
}
