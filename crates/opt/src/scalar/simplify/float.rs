//! Rules for floating point. Each gives the bits that IEEE 754 asks for, unless a NaN is signalling.

use brisk_base::int::{BinaryOp, IntType};
use brisk_ir::{Inst, Op, Operand, Type};

use super::{Rewrite, Walk, becomes, binary, to};
use crate::analysis::is_word;

impl Walk<'_> {
    pub(super) fn float(&mut self, inst: &Inst) -> Option<Rewrite> {
        let (ty, a, b) = (inst.ty, inst.a, inst.b);
        let (left, right) = (self.definition(a), self.definition(b));
        match (inst.op, left.op) {
            (Op::FNeg, Op::FNeg) => to(left.a),
            (Op::FAbs, Op::FNeg | Op::FAbs) => becomes(Inst { a: left.a, ..*inst }),
            (Op::FAdd, _) if right.op == Op::FNeg => binary(Op::FSub, ty, a, right.a),
            (Op::FAdd, Op::FNeg) => binary(Op::FSub, ty, b, left.a),
            (Op::FSub, _) if right.op == Op::FNeg => binary(Op::FAdd, ty, a, right.a),
            (Op::FSub, _) if b == Operand::ZERO => to(a),
            (Op::FMul | Op::FDiv, Op::FNeg) if right.op == Op::FNeg => binary(inst.op, ty, left.a, right.a),
            (Op::FMul | Op::FDiv, _) => self.scale(inst),
            (Op::FloatConvert, Op::FloatConvert) if left.source() < left.ty && left.source() == ty => to(left.a),
            // A double has more than twice a float's precision, so rounding twice gives what rounding once does.
            (Op::FloatConvert, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FSqrt | Op::FNeg | Op::FAbs)
                if (ty, left.ty) == (Type::F32, Type::F64) && self.is_used_once(a) =>
            {
                let b = if left.b == Operand::NONE { left.b } else { self.as_single(left.b)? };
                binary(left.op, ty, self.as_single(left.a)?, b)
            }
            (Op::UnsignedToFloat, _) if is_word(inst.source()) && self.known(a, inst.source()).low >= 0 => {
                becomes(Inst { op: Op::SignedToFloat, ..*inst })
            }
            (Op::SignedToFloat, Op::SignExtend) if left.source() >= Type::I32 => {
                becomes(Inst::convert(inst.op, ty, left.source(), left.a))
            }
            (Op::FloatToSigned, Op::SignedToFloat) if (left.source(), left.ty) == (Type::I32, Type::F64) => {
                to(self.build_resized(ty, Type::I32, Op::SignExtend, left.a))
            }
            _ => None,
        }
    }

    /// The `F32` that an `F64` is exactly equal to.
    pub(super) fn as_single(&mut self, double: Operand) -> Option<Operand> {
        let inst = self.definition(double);
        if inst.op == Op::FloatConvert && inst.source() == Type::F32 {
            return Some(inst.a);
        }
        let (from, to) = (Type::F64.float_format()?, Type::F32.float_format()?);
        let single = from.convert((self.int(double)? as u64).into(), to);
        (!single.inexact && !to.is_nan(single.bits)).then(|| self.function.constant(Type::F32, single.bits as i128))
    }

    fn scale(&mut self, inst: &Inst) -> Option<Rewrite> {
        let (ty, a, format) = (inst.ty, inst.a, inst.ty.float_format()?);
        let factor = IntType::unsigned(format.bits()).wrap(self.function.constant_value(inst.b)?) as u128;
        let [one, two] = [1, 2].map(|number| format.convert_int(number, IntType::signed(32)).bits);
        match inst.op {
            _ if factor == one => to(a),
            Op::FMul if factor == two => binary(Op::FAdd, ty, a, a),
            Op::FDiv => {
                let inverse = format.binary(BinaryOp::Divide, one, factor)?;
                let magnitude = inverse.bits & !format.sign_bit();
                let is_exact = (!inverse.inexact || self.unit.code.associative_math)
                    && (format.smallest_normal()..format.infinity()).contains(&magnitude);
                is_exact.then(|| {
                    Rewrite::As(Inst::binary(Op::FMul, ty, a, self.function.constant(ty, inverse.bits as i128)))
                })
            }
            _ => None,
        }
    }
}
