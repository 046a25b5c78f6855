//! Integer operations that are short programs in other operations, at any width.

use brisk_ir::{Condition, Inst, Op, Operand, Type};

use super::Legalizer;

impl Legalizer<'_> {
    /// Minimum, maximum, absolute value and rotation, of an `I128`, a narrow integer or a vector.
    pub(super) fn rewrite_composite(&mut self, Inst { op, ty, a, b, .. }: Inst) -> Operand {
        let (condition, right, then, otherwise) = match op {
            Op::SMin => (Condition::Greater, b, b, a),
            Op::SMax => (Condition::Greater, b, a, b),
            Op::UMin => (Condition::Above, b, b, a),
            Op::UMax => (Condition::Above, b, a, b),
            Op::Abs => (Condition::Less, Operand::ZERO, self.unary(Op::Neg, ty, a), a),
            _ => return self.rotate(ty, a, b),
        };
        let holds = self.compare(condition, ty, a, right);
        self.select(ty, holds, then, otherwise)
    }

    fn rotate(&mut self, ty: Type, value: Operand, count: Operand) -> Operand {
        let count_type = if ty.is_vector() { Type::I32 } else { ty };
        let last_bit = ty.lane().bits() as i32 - 1;
        let counts = match count.as_int() {
            Some(count) => [count, -count].map(|count| Operand::int(count & last_bit)),
            None => [count, self.unary(Op::Neg, count_type, count)]
                .map(|count| self.binary(Op::And, count_type, count, Operand::int(last_bit))),
        };
        let left = self.binary(Op::Shl, ty, value, counts[0]);
        let right = self.binary(Op::LShr, ty, value, counts[1]);
        self.binary(Op::Or, ty, left, right)
    }

    /// A narrow division or right shift, or the upper half of a product, done in a wider type.
    pub(super) fn widen(&mut self, Inst { op, ty, a, b, .. }: Inst) -> Operand {
        let signed = matches!(op, Op::SDiv | Op::SRem | Op::SMulHigh | Op::AShr);
        let wide = if ty == Type::I32 { Type::I64 } else { Type::I32 };
        let [a, b] = [a, b].map(|operand| self.resize(wide, ty, signed, operand));
        let result = if matches!(op, Op::SMulHigh | Op::UMulHigh) {
            let product = self.binary(Op::Mul, wide, a, b);
            self.with_constant(Op::LShr, wide, product, ty.bits().into())
        } else {
            self.binary(op, wide, a, b)
        };
        self.resize(ty, wide, false, result)
    }

    /// Adds neighbouring bits, then pairs, then nibbles; a multiplication gathers the bytes in the top one.
    pub(super) fn population_count(&mut self, ty: Type, value: Operand) -> Operand {
        let every_byte = |byte: i128| byte * 0x0101_0101_0101_0101;
        let odd = self.with_constant(Op::LShr, ty, value, 1);
        let odd = self.with_constant(Op::And, ty, odd, every_byte(0x55));
        let pairs = self.binary(Op::Sub, ty, value, odd);
        let upper = self.with_constant(Op::LShr, ty, pairs, 2);
        let [lower, upper] = [pairs, upper].map(|half| self.with_constant(Op::And, ty, half, every_byte(0x33)));
        let nibbles = self.binary(Op::Add, ty, lower, upper);
        let upper = self.with_constant(Op::LShr, ty, nibbles, 4);
        let bytes = self.binary(Op::Add, ty, nibbles, upper);
        let bytes = self.with_constant(Op::And, ty, bytes, every_byte(0x0f));
        let sums = self.with_constant(Op::Mul, ty, bytes, every_byte(1));
        self.with_constant(Op::LShr, ty, sums, (ty.bits() - 8).into())
    }
}
