//! Division by a constant, as multiplication by its reciprocal (Granlund and Montgomery, 1994).
//!
//! For `m = ceil(2^p / d)`, the quotient `n / d` is `n * m >> p` as long as the error `m * d - 2^p`,
//! times the largest `n`, stays within `2^p`. So `x / 10` on 32 bits becomes `x * 0xcccccccd >> 35`.

use brisk_base::int::IntType;
use brisk_ir::{Condition, Flags, Function, Inst, Op, Operand, Type};

use super::{Legalizer, Machine};

fn is_signed(op: Op) -> bool {
    matches!(op, Op::SDiv | Op::SRem)
}

/// The divisor of a division that is better done without dividing.
pub(super) fn divisor(function: &Function, inst: &Inst, machine: &Machine) -> Option<i128> {
    let bits =
        function.constant_value(inst.b).filter(|_| matches!(inst.op, Op::SDiv | Op::UDiv | Op::SRem | Op::URem))?;
    let divisor = IntType { bits: inst.ty.bits(), signed: is_signed(inst.op) }.wrap(bits);
    let is_short = divisor.unsigned_abs().is_power_of_two() || inst.flags().contains(Flags::EXACT);
    (divisor != 0 && (is_short || !machine.prefers_small_code)).then_some(divisor)
}

/// The multiplier below `2^width`, and the shift beyond `width`, for dividends below `2^dividend_bits`.
fn reciprocal(divisor: u128, width: u32, dividend_bits: u32) -> Option<(u128, u32)> {
    (0..=divisor.ilog2()).find_map(|shift| {
        let power = 1u128 << (width + shift);
        let multiplier = power.div_ceil(divisor);
        (multiplier * divisor - power <= power >> dividend_bits).then_some((multiplier, shift))
    })
}

impl Legalizer<'_> {
    pub(super) fn divide(&mut self, inst: Inst, divisor: i128) -> Operand {
        let Inst { op, ty, a: dividend, .. } = inst;
        let magnitude = divisor.unsigned_abs();
        if op == Op::URem && magnitude.is_power_of_two() {
            return self.with_constant(Op::And, ty, dividend, divisor - 1);
        }
        let is_remainder = matches!(op, Op::SRem | Op::URem);
        if !is_remainder && inst.flags().contains(Flags::EXACT) {
            return self.divide_exactly(ty, is_signed(op), dividend, divisor);
        }
        let quotient = match is_signed(op) {
            true => self.divide_signed(ty, dividend, magnitude),
            false => self.divide_unsigned(ty, dividend, magnitude),
        };
        if is_remainder {
            let product = self.with_constant(Op::Mul, ty, quotient, magnitude as i128);
            return self.binary(Op::Sub, ty, dividend, product);
        }
        if divisor < 0 { self.unary(Op::Neg, ty, quotient) } else { quotient }
    }

    /// An odd number has an inverse modulo a power of two. Each Newton step doubles its right bits.
    fn divide_exactly(&mut self, ty: Type, signed: bool, dividend: Operand, divisor: i128) -> Operand {
        let zeros = divisor.trailing_zeros();
        let odd = divisor >> zeros;
        let inverse = (0..5).fold(odd, |guess, _| guess.wrapping_mul(2i128.wrapping_sub(odd.wrapping_mul(guess))));
        let shifted = self.with_constant(if signed { Op::AShr } else { Op::LShr }, ty, dividend, zeros.into());
        if odd == 1 { shifted } else { self.with_constant(Op::Mul, ty, shifted, inverse) }
    }

    fn divide_unsigned(&mut self, ty: Type, dividend: Operand, divisor: u128) -> Operand {
        let (width, zeros) = (ty.bits(), divisor.trailing_zeros());
        if divisor.is_power_of_two() {
            return self.with_constant(Op::LShr, ty, dividend, zeros.into());
        }
        if divisor >> (width - 1) != 0 {
            let divisor = self.constant(ty, divisor as i128);
            let fits = self.compare(Condition::AboveEqual, ty, dividend, divisor);
            return self.resize(ty, Type::I32, false, fits);
        }
        if let Some((multiplier, shift)) = reciprocal(divisor, width, width) {
            return self.scale(ty, false, dividend, multiplier, shift);
        }
        if ty == Type::I32 {
            let wide = self.resize(Type::I64, ty, false, dividend);
            let quotient = self.with_constant(Op::UMulHigh, Type::I64, wide, (1u128 << 64).div_ceil(divisor) as i128);
            return self.resize(ty, Type::I64, false, quotient);
        }
        if let Some((multiplier, shift)) = reciprocal(divisor >> zeros, width, width - zeros) {
            let shifted = self.with_constant(Op::LShr, ty, dividend, zeros.into());
            return self.scale(ty, false, shifted, multiplier, shift);
        }
        // The multiplier has 65 bits. Its top bit adds the dividend, in a way that cannot carry out.
        let multiplier = (1u128 << (width + divisor.ilog2() + 1)).div_ceil(divisor);
        let high = self.with_constant(Op::UMulHigh, ty, dividend, multiplier as i128);
        let rest = self.binary(Op::Sub, ty, dividend, high);
        let half = self.with_constant(Op::LShr, ty, rest, 1);
        let sum = self.binary(Op::Add, ty, half, high);
        self.with_constant(Op::LShr, ty, sum, divisor.ilog2().into())
    }

    /// Shifts round down, so a negative dividend needs a correction to round toward zero.
    fn divide_signed(&mut self, ty: Type, dividend: Operand, divisor: u128) -> Operand {
        let width = ty.bits();
        if divisor == 1 {
            return dividend;
        }
        let sign = if divisor == 2 { dividend } else { self.with_constant(Op::AShr, ty, dividend, (width - 1).into()) };
        match reciprocal(divisor, width, width - 1).filter(|_| !divisor.is_power_of_two()) {
            Some((multiplier, shift)) => {
                let floor = self.scale(ty, true, dividend, multiplier, shift);
                self.binary(Op::Sub, ty, floor, sign)
            }
            None => {
                let bias = self.with_constant(Op::LShr, ty, sign, (width - divisor.ilog2()).into());
                let biased = self.binary(Op::Add, ty, dividend, bias);
                self.with_constant(Op::AShr, ty, biased, divisor.ilog2().into())
            }
        }
    }

    /// `value * multiplier >> (width + shift)`, without overflow.
    fn scale(&mut self, ty: Type, signed: bool, value: Operand, multiplier: u128, shift: u32) -> Operand {
        let shift_right = if signed { Op::AShr } else { Op::LShr };
        if ty == Type::I32 {
            let wide = self.resize(Type::I64, ty, signed, value);
            let product = self.with_constant(Op::Mul, Type::I64, wide, multiplier as i128);
            let quotient = self.with_constant(shift_right, Type::I64, product, (32 + shift).into());
            return self.resize(ty, Type::I64, false, quotient);
        }
        let mut high =
            self.with_constant(if signed { Op::SMulHigh } else { Op::UMulHigh }, ty, value, multiplier as i128);
        if signed && multiplier >> 63 != 0 {
            high = self.binary(Op::Add, ty, high, value);
        }
        self.with_constant(shift_right, ty, high, shift.into())
    }
}
