//! Rules for changes of width, which undo the promotions that a language inserts.

use brisk_base::int::IntType;
use brisk_ir::{Flags, Inst, Op, Operand, Type};

use super::{Rewrite, Walk, becomes, binary, cannot_wrap, to};
use crate::analysis::{Known, is_word, unsigned};

/// How many levels of an expression are narrowed at once.
const DEEPEST_NARROWING: u32 = 4;

fn resized(to_type: Type, from: Type, extend: Op, a: Operand) -> Option<Rewrite> {
    match to_type.cmp(&from) {
        std::cmp::Ordering::Equal => to(a),
        std::cmp::Ordering::Less => becomes(Inst::convert(Op::Truncate, to_type, from, a)),
        std::cmp::Ordering::Greater => becomes(Inst::convert(extend, to_type, from, a)),
    }
}

impl Walk<'_> {
    pub(super) fn resizing(&mut self, inst: &Inst) -> Option<Rewrite> {
        let (ty, from, inner) = (inst.ty, inst.source(), self.definition(inst.a));
        match (inst.op, inner.op) {
            (Op::Truncate, Op::Truncate | Op::SignExtend | Op::ZeroExtend)
            | (_, Op::ZeroExtend)
            | (Op::SignExtend, Op::SignExtend) => resized(ty, inner.source(), inner.op, inner.a),
            (Op::Truncate, _) if from == Type::I128 => self.half_of_double_word(inst, &inner),
            (Op::Truncate, _) => match self.only_bits(inst.a, from, unsigned(ty, -1) as i64) {
                Some(simpler) => becomes(Inst { a: simpler, ..*inst }),
                None if self.narrowing_gain(inst.a, ty, 0) > 0 => to(self.narrow(inst.a, ty, from, 0)),
                None => None,
            },
            _ if !is_word(ty) => None,
            _ => self.extension(inst, &inner),
        }
    }

    fn extension(&mut self, inst: &Inst, inner: &Inst) -> Option<Rewrite> {
        let (ty, from, is_signed) = (inst.ty, inst.source(), inst.op == Op::SignExtend);
        if inner.op == Op::Truncate && is_word(inner.source()) {
            let whole = self.known(inner.a, inner.source());
            if if is_signed { whole.fits_signed(from) } else { whole.fits_unsigned(from) } {
                return resized(ty, inner.source(), inst.op, inner.a);
            }
            if !is_signed && inner.source() == ty {
                return becomes(self.with_constant(Op::And, ty, inner.a, unsigned(from, -1) as i64));
            }
        }
        // The constant of an index such as `i + 1` moves out, to become an offset.
        if let (Op::Add, Type::I64, Some(added)) = (inner.op, ty, inner.b.as_int()) {
            let index = self.known(inner.a, from);
            let sum = Known { low: index.low + i64::from(added), high: index.high + i64::from(added), bits: -1 };
            let extend = match () {
                _ if (is_signed || cannot_wrap(inst)) && (cannot_wrap(inner) || sum.fits_signed(from)) => {
                    Some(Op::SignExtend)
                }
                _ => (index.low >= 0 && sum.fits_unsigned(from) && !is_signed).then_some(Op::ZeroExtend),
            };
            if let Some(extended) = extend.map(|op| Inst::convert(op, ty, from, inner.a))
                && (self.is_used_once(inst.a) || self.existing(&extended).is_some())
            {
                return becomes(
                    Inst::binary(Op::Add, ty, self.build(extended), inner.b).with_flags(Flags::NO_SIGNED_WRAP),
                );
            }
        }
        // A small factor moves out too, to become the scale of an address.
        if let (Op::Shl, Type::I64, Some(1..=3)) = (inner.op, ty, inner.b.as_int())
            && (is_signed || cannot_wrap(inst))
            && cannot_wrap(inner)
            && self.is_used_once(inst.a)
        {
            let extended = self.build(Inst::convert(Op::SignExtend, ty, from, inner.a));
            return becomes(Inst { ty, a: extended, ..*inner });
        }
        // Either extension will do. The flag tells the loop passes so.
        let natural = Inst::convert(Op::ZeroExtend, ty, from, inst.a).with_flags(Flags::NO_SIGNED_WRAP);
        (*inst != natural && self.known(inst.a, from).low >= 0 && self.existing(inst).is_none())
            .then_some(Rewrite::As(natural))
    }

    /// How many conversions go, less how many come, if the operand is computed in a narrower type.
    fn narrowing_gain(&self, operand: Operand, ty: Type, depth: u32) -> i32 {
        let inst = self.definition(operand);
        match inst.op {
            _ if operand.is_constant() || operand == Operand::NONE => 0,
            Op::SignExtend | Op::ZeroExtend if inst.source() == ty => 1,
            Op::SignExtend | Op::ZeroExtend | Op::Truncate => 0,
            _ if self.can_narrow(operand, &inst, ty, depth) => {
                let (a, b) = if inst.op == Op::Select { (inst.b, inst.c) } else { (inst.a, inst.b) };
                i32::from(depth == 0) + self.narrowing_gain(a, ty, depth + 1) + self.narrowing_gain(b, ty, depth + 1)
            }
            _ => -1,
        }
    }

    fn can_narrow(&self, operand: Operand, inst: &Inst, ty: Type, depth: u32) -> bool {
        let is_short_shift = inst.b.as_int().is_some_and(|count| (0..ty.bits() as i32).contains(&count));
        depth < DEEPEST_NARROWING
            && self.is_used_once(operand)
            && match inst.op {
                Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor | Op::Neg | Op::Not => true,
                Op::Mul => ty != Type::I8,
                Op::Select => ty == Type::I32,
                Op::Shl => is_short_shift,
                Op::LShr => is_short_shift && self.known(inst.a, inst.ty).fits_unsigned(ty),
                Op::AShr => is_short_shift && self.known(inst.a, inst.ty).fits_signed(ty),
                _ => false,
            }
    }

    fn narrow(&mut self, operand: Operand, ty: Type, from: Type, depth: u32) -> Operand {
        let inst = self.definition(operand);
        if operand == Operand::NONE {
            return operand;
        }
        if !self.can_narrow(operand, &inst, ty, depth) {
            return self.build(Inst::convert(Op::Truncate, ty, from, operand));
        }
        let a = if inst.op == Op::Select { inst.a } else { self.narrow(inst.a, ty, from, depth + 1) };
        let [b, c] = [inst.b, inst.c].map(|operand| self.narrow(operand, ty, from, depth + 1));
        self.build(Inst::new(inst.op, ty, a, b, c))
    }

    fn half_of_double_word(&mut self, inst: &Inst, inner: &Inst) -> Option<Rewrite> {
        let truncate = |walk: &mut Self, a| walk.build(Inst { a, ..*inst });
        match inner.op {
            Op::Mul => binary(Op::Mul, inst.ty, truncate(self, inner.a), truncate(self, inner.b))
                .filter(|_| inst.ty != Type::I8),
            Op::LShr | Op::AShr if inner.b == Operand::int(64) && inst.ty == Type::I64 => {
                let product = self.definition(inner.a);
                let extension = self.definition(product.a).op;
                let half = |factor| match self.definition(factor) {
                    inst if inst.op == extension && matches!(inst.op, Op::ZeroExtend | Op::SignExtend) => Some(()),
                    _ => {
                        let constant = self.function.constant_value(factor)?;
                        match extension {
                            Op::ZeroExtend => u64::try_from(constant).ok().map(drop),
                            _ => i64::try_from(constant).ok().map(drop),
                        }
                    }
                };
                (product.op == Op::Mul && !product.a.is_constant())
                    .then_some(())
                    .and(half(product.a))
                    .and(half(product.b))?;
                let op = if extension == Op::ZeroExtend { Op::UMulHigh } else { Op::SMulHigh };
                binary(op, Type::I64, truncate(self, product.a), truncate(self, product.b))
            }
            _ => None,
        }
    }

    pub(super) fn insert_lane(&mut self, inst: &Inst) -> Option<Rewrite> {
        let (lane, function) = (IntType::unsigned(inst.ty.lane().bits()), &mut *self.function);
        let vector = if inst.a == Operand::UNDEFINED { Some(0) } else { function.constant_value(inst.a) };
        let (vector, scalar) = vector.zip(function.constant_value(inst.c)).filter(|_| inst.ty.size() == 16)?;
        let shift = inst.b.number() as u32 * lane.bits;
        to(function.constant(inst.ty, vector & !(lane.max() << shift) | lane.wrap(scalar) << shift))
    }

    pub(super) fn reinterpretation(&mut self, inst: &Inst) -> Option<Rewrite> {
        let inner = self.definition(inst.a);
        match (inst.op, inner.op) {
            (Op::Bitcast, _) if inst.ty == inst.source() => to(inst.a),
            (Op::Bitcast, Op::Bitcast) => becomes(Inst::convert(Op::Bitcast, inst.ty, inner.source(), inner.a)),
            (Op::ExtractLane, Op::Splat) => to(inner.a),
            (Op::ExtractLane, Op::InsertLane) if inner.b == inst.b => to(inner.c),
            (Op::ExtractLane, Op::InsertLane) => becomes(Inst { a: inner.a, ..*inst }),
            _ => None,
        }
    }
}
