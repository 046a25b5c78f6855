//! Implicit conversions (C17 6.3), and conversion as if by assignment (C17 6.5.16.1).

use crate::constant::fold;
use crate::prelude::*;
use crate::report::At;

/// Why a value is converted as if by assignment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Assignment,
    Initialization,
    Return,
    /// By its number, counting from one, and the function if it is known.
    Argument(u16, Option<SymbolId>),
}

impl Parser {
    /// An operand where its value is used: an object is read, and an array or a function decays
    /// (C17 6.3.2.1).
    #[inline(always)]
    pub(crate) fn value(&mut self, operand: Operand) -> Operand {
        let is_plain = matches!(self.kind(operand.ty), TypeKind::Int { .. } | TypeKind::Pointer(_));
        if is_plain && !operand.has(Traits::BIT_FIELD | Traits::CONSTEXPR) {
            return Operand { ty: operand.ty.unqualified(), traits: operand.traits - Traits::LVALUE, ..operand };
        }
        self.other_value(operand)
    }

    #[inline(never)]
    extern "C-unwind" fn other_value(&mut self, operand: Operand) -> Operand {
        let traits = operand.traits - Traits::LVALUE - Traits::BIT_FIELD - Traits::CONSTEXPR;
        let value = Operand { ty: operand.ty.unqualified(), traits, ..operand };
        let pointee = match self.kind(operand.ty) {
            TypeKind::Array(element) => {
                if operand.has(Traits::REGISTER) {
                    error!(self, operand.loc, "address of register variable requested");
                } else if !operand.has(Traits::LVALUE) {
                    self.requires(Standard::C99, operand.loc, "using an array that is not an lvalue");
                }
                element
            }
            TypeKind::Function(_) => operand.ty,
            TypeKind::Record(id) if !self.unit.types.records[id].complete => {
                return invalid!(self, operand.loc, "invalid use of incomplete type {}", operand.ty);
            }
            _ if operand.has(Traits::BIT_FIELD | Traits::CONSTEXPR) => {
                let ty = self.value_type(operand);
                let result = Operand { expr: self.convert(value, ty), ty, ..value };
                return if operand.has(Traits::CONSTEXPR) { self.folded(result, true) } else { result };
            }
            _ => return value,
        };
        let ty = self.unit.types.pointer_to(pointee);
        Operand { expr: self.body.expr(ty, ExprKind::AddressOf(operand.expr)), ty, ..value }
    }

    /// The width of a bit-field operand.
    pub(crate) fn bit_width(&self, operand: Operand) -> Option<u8> {
        let ExprKind::Member(_, field) = self.body[operand.expr].kind else { return None };
        self.unit.types.fields[field].bit_width
    }

    /// The type of the value of a scalar object. A narrow bit-field gives an `int` (C17 6.3.1.1p2).
    #[inline]
    pub(crate) fn value_type(&self, place: Operand) -> Type {
        let ty = place.ty.unqualified();
        if !place.has(Traits::BIT_FIELD) || self.unit.types.size(ty) < 4 || self.is_bit_precise(ty) {
            return ty;
        }
        match self.bit_width(place) {
            Some(..32) => INT,
            Some(32) if self.unit.types.is_signed(ty) => INT,
            Some(32) => Type::U32,
            _ => ty,
        }
    }

    /// An operand that is compared with zero.
    #[inline(always)]
    pub(crate) fn condition(&mut self, operand: Operand) -> Operand {
        let value = self.value(operand);
        if !self.is_scalar(value.ty) {
            return invalid!(self, at(value.loc).since(value.loc), "used {} where a scalar is required", value.ty);
        }
        self.check_condition(value);
        value
    }

    /// An operand that is evaluated only for its effects.
    #[inline(always)]
    pub(crate) fn discard(&mut self, operand: Operand) -> ExprId {
        if !matches!(self.body[operand.expr].kind, ExprKind::Assign(..) | ExprKind::Update { .. }) {
            self.check_discarded(operand);
            return self.value(operand).expr;
        }
        operand.expr
    }

    /// Converts a value to a type to which it can be converted.
    #[inline(always)]
    pub(crate) fn convert(&mut self, value: Operand, to: Type) -> ExprId {
        if value.ty == to { value.expr } else { self.convert_node(value.expr, value.ty, to) }
    }

    pub(crate) fn converted(&mut self, value: Operand, to: Type) -> Operand {
        Operand::new(self.convert(value, to), to, value.loc).inheriting(value)
    }

    /// Most conversions are among integers, or of a small constant.
    #[inline(never)]
    fn convert_node(&mut self, expr: ExprId, from: Type, to: Type) -> ExprId {
        use TypeKind::{Int, Pointer};
        let kind = match (self.kind(from), self.kind(to), self.body[expr].kind) {
            (Int { bits, signed }, Int { bits: to_bits, signed: to_signed }, _)
                if (bits, signed) == (to_bits, to_signed) =>
            {
                return expr;
            }
            (
                Int { .. } | Pointer(_),
                Int { bits: 8.., .. } | Pointer(_),
                kind @ ExprKind::Constant(PackedInt(0..0x80)),
            ) => kind,
            (_, _, ExprKind::Constant(_) | ExprKind::WideConstant(_)) => return self.convert_other(expr, from, to),
            (Int { .. }, Int { .. }, _) => ExprKind::Convert(expr),
            _ => return self.convert_other(expr, from, to),
        };
        self.body.expr(to, kind)
    }

    #[inline(never)]
    fn convert_other(&mut self, expr: ExprId, from: Type, to: Type) -> ExprId {
        use TypeKind::*;
        let types = &self.unit.types;
        if types.canonical(from) == types.canonical(to) {
            return expr;
        }
        match (types.kind(from), types.kind(to), self.body[expr].kind) {
            (
                Int { .. } | Pointer(_),
                Int { bits: 32.., .. } | Pointer(_),
                kind @ ExprKind::Constant(PackedInt(0..0x8000_0000)),
            )
            | (Pointer(_), Pointer(_), kind @ ExprKind::AddressOf(_)) => return self.body.expr(to, kind),
            (_, Complex(_), _) | (Complex(_), ..) if self.is_complex_constant(expr) => {
                let node = self.node(to, ExprKind::Convert(expr), Loc::NONE);
                return self.folded(node, false).expr;
            }
            (_, _, ExprKind::Constant(_) | ExprKind::WideConstant(_)) => {
                let folded = self.body.constant_value(expr).and_then(|value| fold::convert(types, from, to, value));
                if let Some(folded) = folded.filter(|folded| !folded.inexact || self.may_round()) {
                    return self.body.constant(to, folded.value);
                }
            }
            _ => {}
        }
        self.body.expr(to, ExprKind::Convert(expr))
    }

    /// Whether an inexact result may be computed now, with the default rounding.
    pub(crate) fn may_round(&self) -> bool {
        !self.pp.options.code.rounding_math || self.expressions.is_static
    }

    /// Whether it is a real constant, or a complex number made of two.
    pub(crate) fn is_complex_constant(&self, expr: ExprId) -> bool {
        match self.body[expr].kind {
            ExprKind::Intrinsic(Intrinsic::Compose, parts) => self.body[parts].iter().all(|&part| self.is_known(part)),
            _ => self.is_known(expr),
        }
    }

    /// C17 6.3.2.3p3.
    #[inline]
    pub(crate) fn is_null_pointer_constant(&self, value: Operand) -> bool {
        self.body[value.expr].kind == ExprKind::Constant(PackedInt(0))
            && (value.has(Traits::NULL_POINTER) || self.is_integer(value.ty) && !value.has(Traits::INHERITED))
    }

    /// Converts an operand as if by assignment to an object of type `to`.
    #[inline(always)]
    pub(crate) fn assignable(&mut self, operand: Operand, to: Type, purpose: Purpose) -> ExprId {
        let value = self.value(operand);
        let to = to.unqualified();
        if value.ty == to && to != Type::VOID { value.expr } else { self.assignable_value(value, to, purpose) }
    }

    #[inline(never)]
    extern "C-unwind" fn assignable_value(&mut self, value: Operand, to: Type, purpose: Purpose) -> ExprId {
        use TypeKind::*;
        let from = value.ty;
        match (self.kind(to), self.kind(from)) {
            (Int { .. } | Float(_) | Complex(_) | Bool, Int { .. } | Float(_) | Complex(_) | Bool) => {
                self.check_conversion(value, to);
            }
            (Pointer(wanted), Pointer(given)) if !self.is_nullptr(to) => {
                if wanted != given && !value.has(Traits::NULL_POINTER) {
                    self.check_pointees(value, to, [wanted, given], purpose);
                }
                return value.expr;
            }
            (Pointer(_), _) if self.is_null_pointer_constant(value) || self.is_nullptr(from) => {}
            (Bool, Pointer(_)) => {}
            _ if to == ERROR => {}
            (Pointer(_), Int { .. } | Bool) if !self.is_nullptr(to) => {
                let (at, text) = self.describe(value, to, purpose);
                warning!(self, IntConversion, at, "{} makes a pointer from an integer without a cast", &text);
            }
            (Int { .. }, Pointer(_)) if !self.is_nullptr(from) => {
                let (at, text) = self.describe(value, to, purpose);
                warning!(self, IntConversion, at, "{} makes an integer from a pointer without a cast", &text);
            }
            (Record(_), Record(_)) if self.compatible(to, from) => {}
            (Vector { .. }, Vector { .. }) if self.vectors_convert(from, to) => {}
            (Record(id), _) if self.records.is_transparent(id) && matches!(purpose, Purpose::Argument(..)) => {
                return self.transparent_argument(value, to, id, purpose);
            }
            (_, Void) => return invalid!(self, value.loc, "void value not ignored as it ought to be").expr,
            _ => {
                let (at, text) = self.describe(value, to, purpose);
                return invalid!(self, at, "incompatible types in {}", &text).expr;
            }
        }
        self.convert(value, to)
    }

    #[inline]
    fn check_pointees(&mut self, value: Operand, to: Type, [wanted, given]: [Type; 2], purpose: Purpose) {
        let through_void = self.is_void(wanted) || self.is_void(given);
        let same = self.unit.types.canonical(wanted) == self.unit.types.canonical(given);
        let keeps_qualifiers =
            wanted.qualifiers() == given.qualifiers() || wanted.qualifiers() == given.qualifiers() | Qualifiers::CONST;
        if !(keeps_qualifiers && (same || through_void && !self.pedantic() && !self.is_array(given))) {
            self.check_other_pointees(value, to, [wanted, given], purpose);
        }
    }

    #[inline(never)]
    fn check_other_pointees(&mut self, value: Operand, to: Type, [wanted, given]: [Type; 2], purpose: Purpose) {
        let through_void = self.is_plain_void(wanted) || self.is_plain_void(given);
        let lost = self.lost_qualifiers(wanted, given);
        let agree = through_void || self.pointees_agree(wanted, given);
        if agree && lost.is_empty() && !self.pedantic() {
            return;
        }
        let ((at, text), words) = (self.describe(value, to, purpose), print::qualifier_words(lost));
        if !agree && !self.differ_in_sign(wanted, given) {
            warning!(self, IncompatiblePointerTypes, at, "incompatible pointer types in {}", &text);
        } else if through_void && (self.is_function(wanted) || self.is_function(given)) && !self.is_nullptr(value.ty) {
            warning!(self, Pedantic, at, "ISO C forbids {}, between a function pointer and 'void *'", &text);
        } else if !lost.is_empty() && self.is_array(given) && self.standard < Standard::C23 {
            warning!(self, DiscardedArrayQualifiers, at, "{} discards the '{}' qualifier", &text, &words);
        } else if !lost.is_empty() && !self.is_function(given) {
            warning!(self, DiscardedQualifiers, at, "{} discards the '{}' qualifier", &text, &words);
        } else if !agree {
            warning!(self, PointerSign, at, "pointer targets differ in signedness in {}", &text);
        }
        if agree && !through_void {
            self.check_array_qualifiers(at.loc, wanted, given);
        }
    }

    /// Before C23, an array's qualifiers were only its elements'.
    pub(super) fn check_array_qualifiers(&mut self, loc: Loc, one: Type, other: Type) {
        if self.is_array(one) && self.deep_qualifiers(one) != self.deep_qualifiers(other) {
            self.requires(Standard::C23, loc, "mixing pointers to arrays with different qualifiers");
        }
    }

    /// `void` with any qualifiers but `_Atomic`.
    pub(super) fn is_plain_void(&self, ty: Type) -> bool {
        self.is_void(ty) && !ty.has(Qualifiers::ATOMIC)
    }

    /// Whether they are qualified or unqualified versions of compatible types.
    #[inline]
    pub(super) fn pointees_agree(&self, one: Type, other: Type) -> bool {
        let is_atomic = |ty| self.deep_qualifiers(ty).contains(Qualifiers::ATOMIC);
        one == other || self.compatible_unqualified(one, other) && is_atomic(one) == is_atomic(other)
    }

    fn differ_in_sign(&mut self, one: Type, other: Type) -> bool {
        self.is_integer(one)
            && self.is_integer(other)
            && one.has(Qualifiers::ATOMIC) == other.has(Qualifiers::ATOMIC)
            && (self.as_enumeration(one).is_none() || self.as_enumeration(other).is_none())
            && self.with_signedness(one.unqualified(), false) == self.with_signedness(other.unqualified(), false)
    }

    /// An argument for a transparent union may have the type of any member.
    #[inline(never)]
    fn transparent_argument(&mut self, value: Operand, union: Type, id: RecordId, purpose: Purpose) -> ExprId {
        let types = &self.unit.types;
        let members = || types.field_ids(id).map(|id| types.fields[id].ty);
        let accepts = |&member: &Type| match (types.pointee(member), types.pointee(value.ty)) {
            (Some(wanted), Some(given)) => {
                self.is_void(wanted) || self.is_void(given) || self.pointees_agree(wanted, given)
            }
            (Some(_), None) => self.is_null_pointer_constant(value),
            _ => self.compatible_unqualified(member, value.ty),
        };
        let member = members().find(accepts).or(members().next()).unwrap_or(ERROR);
        let expr = self.assignable(value, member, purpose);
        self.union_holding(union, Operand::new(expr, member.unqualified(), value.loc)).expr
    }

    #[cold]
    fn describe(&self, value: Operand, to: Type, purpose: Purpose) -> (At, String) {
        let (place, types) = (at(value.loc), [value.ty.into(), to.into()]);
        let reversed = [types[1], types[0]];
        match purpose {
            Purpose::Assignment => (place.since(value.loc), self.format("assignment to {} from {}", &reversed)),
            Purpose::Initialization => (place.since(value.loc), self.format("initialization of {} from {}", &reversed)),
            Purpose::Return => (place.since(value.loc), self.format("returning {} as {}", &types)),
            Purpose::Argument(number, None) => {
                (place, self.format("passing {} as {} in argument {}", &[types[0], types[1], u32::from(number).into()]))
            }
            Purpose::Argument(number, Some(function)) => {
                let parts = [types[0], types[1], u32::from(number).into(), self.source_name(function).into()];
                (
                    place.declared(self.unit.symbols[function].loc),
                    self.format("passing {} as {} in argument {} of {}", &parts),
                )
            }
        }
    }
}
