//! Arithmetic on scalar constants, which travel as an `i128`: an integer's value or a float's bits.

use brisk_base::int::{BinaryOp, Comparison};
use brisk_tree::{Type, TypeKind, Types, UnaryOp};

/// A result, and what computing it at run time would have done besides.
#[derive(Clone, Copy)]
pub struct Folded {
    pub value: i128,
    /// It raises a floating-point exception that a program may be watching for.
    pub exceptional: bool,
    /// It depends on the rounding mode.
    pub inexact: bool,
}

impl Folded {
    fn exact(value: i128) -> Self {
        Self { value, exceptional: false, inexact: false }
    }
}

impl From<brisk_base::float::Rounded> for Folded {
    fn from(rounded: brisk_base::float::Rounded) -> Self {
        Self { value: rounded.bits as i128, exceptional: rounded.exceptional, inexact: rounded.inexact }
    }
}

#[inline]
pub fn is_true(types: &Types, ty: Type, value: i128) -> bool {
    if let TypeKind::Float(format) = types.kind(ty) { !format.is_zero(value as u128) } else { value != 0 }
}

#[inline]
pub fn convert(types: &Types, from: Type, to: Type, value: i128) -> Option<Folded> {
    Some(match (types.kind(from), types.kind(to)) {
        (_, TypeKind::Bool) => Folded::exact(is_true(types, from, value).into()),
        (TypeKind::Float(from), TypeKind::Float(to)) if from == to => Folded::exact(value),
        (TypeKind::Float(from), TypeKind::Float(to)) => from.convert(value as u128, to).into(),
        (TypeKind::Float(from), _) => Folded::exact(from.to_int(value as u128, types.int_type(to)?).0),
        (_, TypeKind::Float(to)) => to.convert_int(value, types.int_type(from)?).into(),
        _ => Folded::exact(types.int_type(to)?.wrap(value)),
    })
}

pub fn unary(types: &Types, op: UnaryOp, ty: Type, value: i128) -> Option<i128> {
    Some(match (op, types.kind(ty)) {
        (UnaryOp::Negate, TypeKind::Float(format)) => value ^ format.sign_bit() as i128,
        (UnaryOp::Negate, _) => types.int_type(ty)?.wrap(value.wrapping_neg()),
        (UnaryOp::Complement, _) => types.int_type(ty)?.wrap(!value),
    })
}

#[inline]
pub fn binary(types: &Types, op: BinaryOp, ty: Type, left: i128, right: i128) -> Option<Folded> {
    if let TypeKind::Float(format) = types.kind(ty) {
        return format.binary(op, left as u128, right as u128).map(Folded::from);
    }
    let int = types.int_type(ty)?;
    let shifted_out = || match op {
        // What gcc makes of a count that is too large.
        BinaryOp::ShiftLeft if right >= 0 => Some(0),
        BinaryOp::ShiftRight if right >= 0 => Some(-i128::from(int.signed && left < 0)),
        _ => None,
    };
    int.binary(op, left, right).or_else(shifted_out).map(Folded::exact)
}

#[inline]
pub fn compare(types: &Types, comparison: Comparison, ty: Type, left: i128, right: i128) -> Option<bool> {
    Some(comparison.holds(match types.kind(ty) {
        TypeKind::Float(format) => format.order(left as u128, right as u128),
        _ => Some(types.int_type(ty)?.order(left, right)),
    }))
}

/// An operation on two complex numbers whose parts have type `part`.
pub fn complex(types: &Types, op: BinaryOp, part: Type, [a, b]: [i128; 2], [c, d]: [i128; 2]) -> Option<[i128; 2]> {
    use BinaryOp::*;
    if matches!(op, Add | Subtract) {
        return Some([binary(types, op, part, a, c)?.value, binary(types, op, part, b, d)?.value]);
    }
    // Wider arithmetic keeps the products from overflowing, and from being rounded twice.
    let wide = if matches!(types.kind(part), TypeKind::Float(_)) { Type::F128 } else { part };
    let widen = |value| Some(convert(types, part, wide, value)?.value);
    let narrow = |value| Some(convert(types, wide, part, value)?.value);
    let apply = |op, left, right| Some(binary(types, op, wide, left, right)?.value);
    let products = |op, (w, x), (y, z)| apply(op, apply(Multiply, w, x)?, apply(Multiply, y, z)?);
    let (a, b, c, d) = (widen(a)?, widen(b)?, widen(c)?, widen(d)?);
    if op == Multiply {
        return Some([narrow(products(Subtract, (a, c), (b, d))?)?, narrow(products(Add, (a, d), (b, c))?)?]);
    }
    let norm = products(Add, (c, c), (d, d))?;
    let quotient = |dividend| narrow(apply(Divide, dividend, norm)?);
    Some([quotient(products(Add, (a, c), (b, d))?)?, quotient(products(Subtract, (b, c), (a, d))?)?])
}
