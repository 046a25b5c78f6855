//! Rules for sums, products, quotients and their kin.

use brisk_ir::{Condition, Flags, Inst, Op, Operand, Type};

use super::{Rewrite, Walk, becomes, binary, cannot_wrap, to};
use crate::analysis::{Known, signed, unsigned};

/// The exponent, if the constant is a power of two when read as unsigned.
pub(super) fn exact_log(ty: Type, constant: i64) -> Option<Operand> {
    let constant = unsigned(ty, constant);
    constant.is_power_of_two().then(|| Operand::int(constant.trailing_zeros() as i32))
}

/// The flags of a `Neg`, `Add` or `Mul` that replaces these two and gives the same exact value.
fn no_wrap_of(first: &Inst, second: &Inst) -> Flags {
    first.flags() & second.flags() & Flags::NO_SIGNED_WRAP
}

impl Walk<'_> {
    pub(super) fn arithmetic(&mut self, inst: &Inst) -> Option<Rewrite> {
        let (ty, a, b) = (inst.ty, inst.a, inst.b);
        match inst.op {
            Op::Add => match self.int(b) {
                Some(constant) => self.add_constant(inst, constant),
                None => self.add(inst),
            },
            Op::Sub => self.subtract(inst),
            Op::Mul => self.multiply(inst),
            Op::SDiv | Op::UDiv | Op::SRem | Op::URem => self.divide(inst),
            Op::Neg => match self.definition(a) {
                Inst { op: Op::Neg, a, .. } => to(a),
                inner @ Inst { op: Op::Sub, .. } if self.is_used_once(a) => {
                    becomes(Inst::binary(Op::Sub, ty, inner.b, inner.a).with_flags(no_wrap_of(inst, &inner)))
                }
                _ => None,
            },
            Op::Abs if self.known(a, ty).low >= 0 => to(a),
            Op::SMin | Op::SMax | Op::UMin | Op::UMax => {
                let first_wins = match inst.op {
                    Op::SMin => Condition::LessEqual,
                    Op::SMax => Condition::GreaterEqual,
                    Op::UMin => Condition::BelowEqual,
                    _ => Condition::AboveEqual,
                };
                let verdict =
                    self.decide(first_wins, ty, a, b).or_else(|| self.decide(first_wins, ty, b, a).map(|holds| !holds));
                to(if verdict? { a } else { b })
            }
            Op::SAddOverflows | Op::SSubOverflows | Op::SMulOverflows | Op::UMulOverflows if b == Operand::ZERO => {
                to(b)
            }
            _ => None,
        }
    }

    /// The few rules for vectors and `I128`. The others apply to the latter's halves, once it is split.
    pub(super) fn identity(&mut self, inst: &Inst) -> Option<Rewrite> {
        match (inst.op, inst.b) {
            (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr, Operand::ZERO) => to(inst.a),
            (Op::Mul | Op::SDiv | Op::UDiv, Operand::ONE) if inst.ty.is_int() => to(inst.a),
            (Op::Mul | Op::And, Operand::ZERO) => to(inst.b),
            _ => None,
        }
    }

    fn add_constant(&mut self, inst: &Inst, constant: i64) -> Option<Rewrite> {
        let (ty, inner) = (inst.ty, self.definition(inst.a));
        match inner.op {
            _ if constant == 0 => to(inst.a),
            Op::Add if let Some(first) = self.int(inner.b) => {
                let sum = signed(ty, first.wrapping_add(constant));
                let lost =
                    if first.checked_add(constant) == Some(sum) { Flags::empty() } else { Flags::NO_SIGNED_WRAP };
                becomes(self.with_constant(Op::Add, ty, inner.a, sum).with_flags((inst.flags() & inner.flags()) - lost))
            }
            Op::Sub if let Some(first) = self.int(inner.a) => {
                binary(Op::Sub, ty, self.constant(ty, first.wrapping_add(constant)), inner.b)
            }
            Op::Neg => binary(Op::Sub, ty, inst.b, inner.a),
            Op::Not => binary(Op::Sub, ty, self.constant(ty, constant.wrapping_sub(1)), inner.a),
            _ => None,
        }
    }

    fn add(&mut self, inst: &Inst) -> Option<Rewrite> {
        let (ty, a, b) = (inst.ty, inst.a, inst.b);
        let (left, right) = (self.definition(a), self.definition(b));
        let pointer = inst.flags() & Flags::IN_OBJECT;
        match (left.op, right.op) {
            (_, Op::Sub) if right.b == a => return to(right.a),
            (Op::Sub, _) if left.b == b => return to(left.a),
            (_, Op::Neg) if pointer.is_empty() || self.is_late => return binary(Op::Sub, ty, a, right.a),
            (Op::Neg, _) => return binary(Op::Sub, ty, b, left.a),
            (Op::Shl, Op::LShr) | (Op::LShr, Op::Shl) => return self.rotation(inst, &left, &right),
            (Op::Mul, _)
                if left.a == b
                    && self.is_used_once(a)
                    && let Some(factor) = self.int(left.b) =>
            {
                return becomes(self.with_constant(Op::Mul, ty, b, factor.wrapping_add(1)));
            }
            _ => {}
        }
        // An array inside a record is usually indexed at once, so its offset always moves outward.
        let moves_left = self.is_used_once(a) || !pointer.is_empty() && left.b.as_int().is_some();
        let (a, b, constant) = match (self.constant_operation(Op::Add, a), self.constant_operation(Op::Add, b)) {
            _ if !self.may_reassociate(inst) => return None,
            (_, Some((b, constant))) if self.is_used_once(inst.b) => (a, b, constant),
            (Some((a, constant)), _) if moves_left => (a, b, constant),
            _ => return None,
        };
        let sum = self.build(Inst::binary(Op::Add, ty, a, b).with_flags(pointer));
        becomes(self.with_constant(Op::Add, ty, sum, constant).with_flags(pointer))
    }

    /// Regrouping loses the promise not to wrap, which lets the loop passes widen an `int` index.
    fn may_reassociate(&self, inst: &Inst) -> bool {
        self.is_late || inst.ty == Type::I64 || !cannot_wrap(inst)
    }

    fn subtract(&mut self, inst: &Inst) -> Option<Rewrite> {
        let (ty, a, b) = (inst.ty, inst.a, inst.b);
        if let Some(constant) = self.int(b) {
            let flags = if constant == Known::any(ty).low { Flags::empty() } else { inst.flags() };
            return becomes(self.with_constant(Op::Add, ty, a, constant.wrapping_neg()).with_flags(flags));
        }
        let (left, right) = (self.definition(a), self.definition(b));
        let negation = |a| becomes(Inst::unary(Op::Neg, ty, a));
        match (left.op, right.op) {
            _ if a == b => to(Operand::ZERO),
            _ if a == Operand::ZERO => becomes(Inst::unary(Op::Neg, ty, b).with_flags(inst.flags())),
            _ if a == Operand::int(-1) => becomes(Inst::unary(Op::Not, ty, b)),
            (_, Op::Neg) => binary(Op::Add, ty, a, right.a),
            (Op::Add, _) if left.a == b => to(left.b),
            (Op::Add, _) if left.b == b => to(left.a),
            (_, Op::Add) if right.a == a => negation(right.b),
            (_, Op::Add) if right.b == a => negation(right.a),
            (Op::Sub, _) if left.a == b => negation(left.b),
            (_, Op::Sub) if right.a == a => to(right.b),
            (Op::Add, Op::Add) if left.a == right.a => binary(Op::Sub, ty, left.b, right.b),
            (Op::Add, Op::Add) | (Op::Sub, Op::Sub) if left.b == right.b => binary(Op::Sub, ty, left.a, right.a),
            _ if !self.may_reassociate(inst) => None,
            (Op::Add, _) if left.b.is_constant() && self.is_used_once(a) => {
                binary(Op::Add, ty, self.build_binary(Op::Sub, ty, left.a, b), left.b)
            }
            (_, Op::Add) if right.b.is_constant() && self.is_used_once(b) => {
                binary(Op::Sub, ty, self.build_binary(Op::Sub, ty, a, right.a), right.b)
            }
            _ => None,
        }
    }

    fn multiply(&mut self, inst: &Inst) -> Option<Rewrite> {
        let (ty, a) = (inst.ty, inst.a);
        let (factor, inner) = (self.int(inst.b)?, self.definition(a));
        match (inner.op, self.int(inner.b)) {
            _ if factor == 0 => to(inst.b),
            _ if factor == -1 => becomes(Inst::unary(Op::Neg, ty, a).with_flags(inst.flags())),
            (Op::SDiv | Op::UDiv, Some(divisor)) if divisor == factor && inner.flags().contains(Flags::EXACT) => {
                to(inner.a)
            }
            (Op::Mul, Some(first)) => becomes(self.with_constant(Op::Mul, ty, inner.a, first.wrapping_mul(factor))),
            _ if let Some(count) = exact_log(ty, factor) => {
                let flags = if factor > 0 { inst.flags() } else { Flags::empty() };
                becomes(Inst::binary(Op::Shl, ty, a, count).with_flags(flags))
            }
            (Op::Shl, Some(count @ 0..64)) if self.is_used_once(a) => {
                becomes(self.with_constant(Op::Mul, ty, inner.a, factor << count))
            }
            _ => self.distribute(inst, factor),
        }
    }

    /// `(x + c) * factor` becomes `x * factor + c * factor`, where that may be an index and an offset.
    pub(super) fn distribute(&mut self, inst: &Inst, factor: i64) -> Option<Rewrite> {
        let (index, constant) = self.constant_operation(Op::Add, inst.a)?;
        let offset = Operand::try_int(constant.checked_mul(factor)?)?;
        if inst.ty != Type::I64 || !self.is_used_once(inst.a) {
            return None;
        }
        binary(Op::Add, inst.ty, self.build_binary(inst.op, inst.ty, index, inst.b), offset)
    }

    fn divide(&mut self, inst: &Inst) -> Option<Rewrite> {
        let (ty, a, b) = (inst.ty, inst.a, inst.b);
        let (dividend, divisor) = (self.known(a, ty), self.known(b, ty));
        let (is_quotient, is_signed) = (matches!(inst.op, Op::SDiv | Op::UDiv), matches!(inst.op, Op::SDiv | Op::SRem));
        let (inner, exact) = (self.definition(a), inst.flags() & Flags::EXACT);
        let shift = divisor.as_constant().and_then(|constant| exact_log(ty, constant));
        match (inst.op, shift) {
            _ if b == Operand::ONE => to(if is_quotient { a } else { Operand::ZERO }),
            (Op::SDiv, _) if b == Operand::int(-1) => becomes(Inst::unary(Op::Neg, ty, a)),
            (Op::SRem, _) if b == Operand::int(-1) => to(Operand::ZERO),
            (Op::SDiv, _) if inner.op == Op::Mul && inner.b == b && cannot_wrap(&inner) => to(inner.a),
            _ if dividend.low >= 0 && dividend.high < divisor.low => to(if is_quotient { Operand::ZERO } else { a }),
            _ if is_signed && dividend.low >= 0 && divisor.low >= 0 => {
                becomes(Inst { op: if is_quotient { Op::UDiv } else { Op::URem }, ..*inst })
            }
            (Op::UDiv, Some(count)) => becomes(Inst::binary(Op::LShr, ty, a, count).with_flags(exact)),
            (Op::SDiv, Some(count)) if !exact.is_empty() && divisor.low > 0 => {
                becomes(Inst::binary(Op::AShr, ty, a, count).with_flags(exact))
            }
            (Op::UDiv | Op::URem, _) if shift.is_some() || self.is_power_of_two(b) => match inst.op {
                Op::UDiv => binary(Op::LShr, ty, a, self.definition(b).b),
                _ => binary(Op::And, ty, a, self.build_with_constant(Op::Add, ty, b, -1)),
            },
            _ if !is_signed && ty == Type::I64 && dividend.join(divisor).fits_unsigned(Type::I32) => {
                let [a, b] = [a, b].map(|operand| self.build_resized(Type::I32, ty, Op::ZeroExtend, operand));
                becomes(Inst::convert(Op::ZeroExtend, ty, Type::I32, self.build_binary(inst.op, Type::I32, a, b)))
            }
            _ if b.is_constant() => None,
            _ => self.share_division(inst),
        }
    }

    /// Gets a remainder from the quotient of the same operands, whichever comes first.
    fn share_division(&mut self, inst: &Inst) -> Option<Rewrite> {
        let with = |op| Inst::binary(op, inst.ty, inst.a, inst.b);
        let (divide, remainder) =
            if matches!(inst.op, Op::SDiv | Op::SRem) { (Op::SDiv, Op::SRem) } else { (Op::UDiv, Op::URem) };
        if inst.op == remainder {
            let quotient = self.existing(&with(divide))?;
            return binary(Op::Sub, inst.ty, inst.a, self.build_binary(Op::Mul, inst.ty, quotient, inst.b));
        }
        let earlier = self.existing(&with(remainder))?.as_value()?;
        let after = self.tables.placed.iter().rev().take(32).position(|&value| value == earlier)?;
        let quotient = self.place(&with(divide), None, Known::any(inst.ty));
        let product = self.place(&Inst::binary(Op::Mul, inst.ty, quotient.into(), inst.b), None, Known::any(inst.ty));
        let start = self.tables.placed.len() - after - 3;
        self.tables.placed[start..].rotate_right(2);
        self.function[earlier] = Inst::binary(Op::Sub, inst.ty, inst.a, product.into());
        to(quotient.into())
    }

    fn is_power_of_two(&self, operand: Operand) -> bool {
        matches!(self.definition(operand), Inst { op: Op::Shl, a: Operand::ONE, .. })
    }
}
