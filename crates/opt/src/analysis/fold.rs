//! The value of an operation whose operands are constants.

use brisk_base::float::{FloatFormat, Rounded};
use brisk_base::int::{BinaryOp, IntType};
use brisk_ir::{Function, Inst, Op, Operand, Type};

/// The constant that a pure instruction gives, if its operands are constants and it cannot fault or
/// raise a floating-point exception that a program would look for.
#[inline]
pub fn fold(function: &mut Function, inst: &Inst) -> Option<Operand> {
    if !inst.a.is_constant() || !(inst.b.is_constant() || inst.b == Operand::NONE) || inst.c != Operand::NONE {
        return None;
    }
    let bits = fold_bits(inst, function.constant_value(inst.a)?, function.constant_value(inst.b).unwrap_or(0))?;
    Some(function.constant(inst.ty, bits))
}

pub(super) fn fold_bits(inst: &Inst, a: i128, b: i128) -> Option<i128> {
    match inst.op {
        _ if inst.ty.size() > 16 => None,
        Op::Bitcast if inst.ty != Type::F80 && inst.source() != Type::F80 => Some(a),
        Op::Splat => Some(from_lanes(inst.ty, |_| Some(a))?),
        Op::ExtractLane if inst.source().size() <= 16 => a.checked_shr(u32::try_from(b).ok()? * inst.ty.bits()),
        _ if inst.ty.is_vector() => fold_lanes(inst, a, b),
        Op::Compare => Some(inst.condition().holds(inst.source(), a, b).into()),
        Op::SAddOverflows | Op::SSubOverflows | Op::SMulOverflows | Op::UMulOverflows => {
            let op = match inst.op {
                Op::SAddOverflows => BinaryOp::Add,
                Op::SSubOverflows => BinaryOp::Subtract,
                _ => BinaryOp::Multiply,
            };
            Some(
                IntType { bits: inst.source().bits(), signed: inst.op != Op::UMulOverflows }.overflows(op, a, b).into(),
            )
        }
        op if op.is_conversion() => fold_conversion(op, inst.ty, inst.source(), a),
        op if inst.ty.is_int() => fold_integer(op, inst.ty.bits(), a, b),
        op => fold_float(op, inst.ty.float_format()?, a, b),
    }
}

fn from_lanes(ty: Type, mut lane: impl FnMut(u32) -> Option<i128>) -> Option<i128> {
    let width = ty.lane().bits();
    (0..ty.lanes())
        .try_fold(0, |bits, at| Some(bits | IntType::unsigned(width).wrap(lane(at * width)?) << (at * width)))
}

fn fold_lanes(inst: &Inst, a: i128, b: i128) -> Option<i128> {
    if inst.op == Op::Compare || inst.op.is_conversion() {
        return None;
    }
    let is_shift = matches!(inst.op, Op::Shl | Op::LShr | Op::AShr | Op::RotateLeft);
    let scalar = Inst { ty: inst.ty.lane(), ..*inst };
    if is_shift && !(0..scalar.ty.bits().into()).contains(&b) {
        return None;
    }
    from_lanes(inst.ty, |shift| fold_bits(&scalar, a >> shift, if is_shift { b } else { b >> shift }))
}

fn fold_integer(op: Op, bits: u32, a: i128, b: i128) -> Option<i128> {
    let (signed, unsigned) = (IntType::signed(bits), IntType::unsigned(bits));
    let pattern = unsigned.wrap(a) as u128;
    let (ty, op) = match op {
        Op::Add => (signed, BinaryOp::Add),
        Op::Sub => (signed, BinaryOp::Subtract),
        Op::Mul => (signed, BinaryOp::Multiply),
        Op::SDiv => (signed, BinaryOp::Divide),
        Op::UDiv => (unsigned, BinaryOp::Divide),
        Op::SRem => (signed, BinaryOp::Remainder),
        Op::URem => (unsigned, BinaryOp::Remainder),
        Op::And => (signed, BinaryOp::And),
        Op::Or => (signed, BinaryOp::Or),
        Op::Xor => (signed, BinaryOp::Xor),
        Op::Shl => (signed, BinaryOp::ShiftLeft),
        Op::LShr => (unsigned, BinaryOp::ShiftRight),
        Op::AShr => (signed, BinaryOp::ShiftRight),
        Op::RotateLeft => {
            let count = b as u32 % bits;
            return Some((pattern << count | pattern >> ((bits - count) % bits)) as i128);
        }
        Op::SMulHigh if bits <= 64 => return Some((signed.wrap(a) * signed.wrap(b)) >> bits),
        Op::UMulHigh if bits <= 64 => return Some(((pattern * unsigned.wrap(b) as u128) >> bits) as i128),
        Op::SMin | Op::SMax | Op::UMin | Op::UMax => {
            let order = if matches!(op, Op::SMin | Op::SMax) { signed } else { unsigned }.order(a, b);
            return Some(if order.is_lt() == matches!(op, Op::SMin | Op::UMin) { a } else { b });
        }
        Op::Neg => return Some(a.wrapping_neg()),
        Op::Not => return Some(!a),
        Op::Abs => return Some(signed.wrap(a).wrapping_abs()),
        Op::LeadingZeros => return Some((pattern.leading_zeros() - (128 - bits)).into()),
        Op::TrailingZeros => return Some(pattern.trailing_zeros().min(bits).into()),
        Op::PopCount => return Some(pattern.count_ones().into()),
        Op::ByteSwap => return Some((pattern.swap_bytes() >> (128 - bits)) as i128),
        _ => return None,
    };
    ty.binary(op, a, b)
}

fn float_bits(format: FloatFormat, constant: i128) -> u128 {
    IntType::unsigned(format.bits()).wrap(constant) as u128
}

/// A NaN is left to the machine, which chooses its sign and payload.
fn ordinary(format: FloatFormat, result: Rounded) -> Option<i128> {
    (!result.exceptional && !format.is_nan(result.bits)).then_some(result.bits as i128)
}

fn fold_float(op: Op, format: FloatFormat, a: i128, b: i128) -> Option<i128> {
    let (a, b) = (float_bits(format, a), float_bits(format, b));
    let op = match op {
        Op::FAdd => BinaryOp::Add,
        Op::FSub => BinaryOp::Subtract,
        Op::FMul => BinaryOp::Multiply,
        Op::FDiv => BinaryOp::Divide,
        Op::FNeg => return Some((a ^ format.sign_bit()) as i128),
        Op::FAbs => return Some((a & !format.sign_bit()) as i128),
        // IEEE 754 fixes the root's every bit, so the host's is the target's.
        Op::FSqrt if a < format.infinity() && format == FloatFormat::Double => {
            return Some(f64::from_bits(a as u64).sqrt().to_bits().into());
        }
        Op::FSqrt if a < format.infinity() && format == FloatFormat::Single => {
            return Some(f32::from_bits(a as u32).sqrt().to_bits().into());
        }
        _ => return None,
    };
    ordinary(format, format.binary(op, a, b)?)
}

fn fold_conversion(op: Op, to: Type, from: Type, a: i128) -> Option<i128> {
    match op {
        Op::Truncate | Op::SignExtend => Some(IntType::signed(from.bits()).wrap(a)),
        Op::ZeroExtend => Some(IntType::unsigned(from.bits()).wrap(a)),
        Op::SignedToFloat | Op::UnsignedToFloat => {
            let format = to.float_format()?;
            ordinary(format, format.convert_int(a, IntType { bits: from.bits(), signed: op == Op::SignedToFloat }))
        }
        Op::FloatToSigned | Op::FloatToUnsigned => {
            let format = from.float_format()?;
            let ty = IntType { bits: to.bits(), signed: op == Op::FloatToSigned };
            let (value, fits) = format.to_int(float_bits(format, a), ty);
            fits.then_some(value)
        }
        Op::FloatConvert => {
            let (from, to) = (from.float_format()?, to.float_format()?);
            ordinary(to, from.convert(float_bits(from, a), to))
        }
        _ => None,
    }
}
