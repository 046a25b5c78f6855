//! Holds constant folding to what the machine computes. Rust's own operations on values that it cannot foresee are
//! the machine's instructions. The formats that Rust lacks are in the end-to-end case `optimizer/folding.c`.

use brisk_ir::{Condition, Function, Inst, Op, Operand, Type};
use brisk_opt::analysis::fold;
use brisk_symbols::SymbolId;
use fastrand::Rng;

const PAIRS: u32 = 3000;

/// Any bits, but mostly near a power of two, or with a long run of equal bits.
fn bits(random: &mut Rng, width: u32) -> i128 {
    let (power, near) = (1i128 << random.u32(..width), random.i128(-2..=2));
    match random.u32(..6) {
        0 => near,
        1 => power.wrapping_add(near),
        2 => near.wrapping_sub(power),
        3 => random.i128(..).wrapping_mul(power),
        4 => random.i128(..) >> random.u32(..128),
        _ => random.i128(..),
    }
}

/// The operation on two constants, which are of its source type if it has one.
struct Check {
    ty: Type,
    operands: [i128; 2],
}

impl Check {
    /// `None` says that it must be left to run time.
    #[track_caller]
    fn inst(&self, inst: Inst, expected: Option<i128>) {
        let mut function = Function::new(SymbolId::new(0));
        let [a, b] = self.operands.map(|bits| function.constant(self.ty, bits));
        let folded = fold(&mut function, &Inst { a, b: if inst.b == Operand::NONE { inst.b } else { b }, ..inst });
        let expected = expected.map(|bits| function.constant(inst.ty, bits));
        let [folded, expected] = [folded, expected].map(|result| function.constant_value(result?));
        assert_eq!(folded, expected, "{:?} to {:?} of {:?} {:x?}", inst.op, inst.ty, self.ty, self.operands);
    }

    #[track_caller]
    fn binary(&self, op: Op, expected: Option<i128>) {
        self.inst(Inst::binary(op, self.ty, Operand::ZERO, Operand::ZERO), expected);
    }

    #[track_caller]
    fn unary(&self, op: Op, to: Type, expected: Option<i128>) {
        let inst = Inst::unary(op, to, Operand::ZERO);
        self.inst(if op.is_conversion() { inst.with_source(self.ty) } else { inst }, expected);
    }

    #[track_caller]
    fn holds(&self, condition: Condition, expected: bool) {
        self.inst(Inst::compare(condition, self.ty, Operand::ZERO, Operand::ZERO), Some(expected.into()));
    }

    #[track_caller]
    fn signed_orders<T: PartialOrd>(&self, a: T, b: T) {
        use Condition::*;
        let orders = [a == b, a != b, a < b, a >= b, a <= b, a > b];
        for (condition, expected) in [Equal, NotEqual, Less, GreaterEqual, LessEqual, Greater].into_iter().zip(orders) {
            self.holds(condition, expected);
        }
    }
}

/// An operation is not folded if it overflows, divides by zero or gives a NaN.
macro_rules! ordinary {
    ($result:expr, $operands_are_finite:expr) => {
        (!$result.is_nan() && ($result.is_finite() || !$operands_are_finite)).then_some($result.to_bits().into())
    };
}

macro_rules! integers {
    ($($name:ident: $ty:ident, $signed:ident, $unsigned:ident;)*) => {$(
        #[test]
        fn $name() {
            let (mut random, width) = (Rng::with_seed(1), $signed::BITS);
            for _ in 0..PAIRS {
                let mut operands = [(); 2].map(|()| bits(&mut random, width));
                if random.u32(..4) == 0 {
                    operands[1] = random.i128(0..=width.into());
                }
                let (check, [a, b], [x, y]) =
                    (Check { ty: Type::$ty, operands }, operands.map(|it| it as $signed), operands.map(|it| it as $unsigned));
                let count = u32::try_from(u128::from(y)).ok();
                let signed = [
                    (Op::Add, Some(a.wrapping_add(b))),
                    (Op::Sub, Some(a.wrapping_sub(b))),
                    (Op::Mul, Some(a.wrapping_mul(b))),
                    (Op::SDiv, (b != 0).then(|| a.wrapping_div(b))),
                    (Op::SRem, (b != 0).then(|| a.wrapping_rem(b))),
                    (Op::And, Some(a & b)),
                    (Op::Or, Some(a | b)),
                    (Op::Xor, Some(a ^ b)),
                    (Op::Shl, count.and_then(|count| a.checked_shl(count))),
                    (Op::AShr, count.and_then(|count| a.checked_shr(count))),
                    (Op::RotateLeft, Some(a.rotate_left(y as u32))),
                    (Op::SMin, Some(a.min(b))),
                    (Op::SMax, Some(a.max(b))),
                ];
                signed.into_iter().for_each(|(op, result)| check.binary(op, result.map(i128::from)));
                let unsigned = [
                    (Op::UDiv, x.checked_div(y)),
                    (Op::URem, x.checked_rem(y)),
                    (Op::LShr, count.and_then(|count| x.checked_shr(count))),
                    (Op::UMin, Some(x.min(y))),
                    (Op::UMax, Some(x.max(y))),
                    (Op::UMulHigh, (width <= 64).then(|| x.carrying_mul(y, 0).1)),
                ];
                unsigned.into_iter().for_each(|(op, result)| check.binary(op, result.map(|it| it.cast_signed().into())));
                let unary = [
                    (Op::Neg, a.wrapping_neg()),
                    (Op::Not, !a),
                    (Op::Abs, a.wrapping_abs()),
                    (Op::LeadingZeros, a.leading_zeros() as $signed),
                    (Op::TrailingZeros, a.trailing_zeros() as $signed),
                    (Op::PopCount, a.count_ones() as $signed),
                    (Op::ByteSwap, a.swap_bytes()),
                ];
                unary.into_iter().for_each(|(op, result)| check.unary(op, check.ty, Some(result.into())));
                let overflows = [
                    (Op::SAddOverflows, a.checked_add(b).is_none()),
                    (Op::SSubOverflows, a.checked_sub(b).is_none()),
                    (Op::SMulOverflows, a.checked_mul(b).is_none()),
                    (Op::UMulOverflows, x.checked_mul(y).is_none()),
                ];
                for (op, result) in overflows {
                    let inst = Inst::binary(op, Type::I32, Operand::ZERO, Operand::ZERO).with_source(check.ty);
                    check.inst(inst, Some(result.into()));
                }
                check.signed_orders(a, b);
                check.holds(Condition::Below, x < y);
                check.holds(Condition::AboveEqual, x >= y);
                check.holds(Condition::BelowEqual, x <= y);
                check.holds(Condition::Above, x > y);
                check.unary(Op::Truncate, Type::I8, Some((a as i8).into()));
                check.unary(Op::SignExtend, Type::I128, Some(a.into()));
                check.unary(Op::ZeroExtend, Type::I128, Some(u128::from(x).cast_signed()));
                check.unary(Op::SignedToFloat, Type::F32, ordinary!((a as f32), true));
                check.unary(Op::SignedToFloat, Type::F64, ordinary!((a as f64), true));
                check.unary(Op::UnsignedToFloat, Type::F32, ordinary!((x as f32), true));
                check.unary(Op::UnsignedToFloat, Type::F64, ordinary!((x as f64), true));
            }
        }
    )*};
}

integers! {
    bytes: I8, i8, u8;
    shorts: I16, i16, u16;
    ints: I32, i32, u32;
    longs: I64, i64, u64;
    double_words: I128, i128, u128;
}

macro_rules! floats {
    ($($name:ident: $ty:ident, $float:ident, $other_ty:ident, $other:ident;)*) => {$(
        #[test]
        fn $name() {
            let mut random = Rng::with_seed(2);
            for _ in 0..4 * PAIRS {
                let [a, b] = [(); 2].map(|()| match random.u32(..8) {
                    0 => [0.0, -0.0, $float::INFINITY, $float::MAX, $float::MIN_POSITIVE][random.usize(..5)],
                    1..4 => bits(&mut random, 66) as $float / [1.0, 2.0, 3.0][random.usize(..3)],
                    _ => $float::from_bits(bits(&mut random, Type::$ty.bits()) as _),
                });
                let check = Check { ty: Type::$ty, operands: [a, b].map(|float| float.to_bits().into()) };
                let are_finite = a.is_finite() && b.is_finite();
                for (op, result) in [(Op::FAdd, a + b), (Op::FSub, a - b), (Op::FMul, a * b), (Op::FDiv, a / b)] {
                    check.binary(op, ordinary!(result, are_finite));
                }
                check.unary(Op::FNeg, check.ty, Some((-a).to_bits().into()));
                check.unary(Op::FAbs, check.ty, Some(a.abs().to_bits().into()));
                check.unary(Op::FSqrt, check.ty, ordinary!(a.sqrt(), true).filter(|_| a.is_sign_positive()));
                check.unary(Op::FloatConvert, Type::$other_ty, ordinary!((a as $other), a.is_finite()));
                check.signed_orders(a, b);
                check.holds(Condition::Unordered, a.is_nan() || b.is_nan());
                let whole = Some(a as i128).filter(|_| a.is_finite());
                check.unary(Op::FloatToSigned, Type::I32, whole.filter(|&it| i32::try_from(it).is_ok()));
                check.unary(Op::FloatToSigned, Type::I64, whole.filter(|&it| i64::try_from(it).is_ok()));
                check.unary(Op::FloatToUnsigned, Type::I32, whole.filter(|&it| u32::try_from(it).is_ok()));
                check.unary(Op::FloatToUnsigned, Type::I64, whole.filter(|&it| u64::try_from(it).is_ok()));
            }
        }
    )*};
}

floats! {
    singles: F32, f32, F64, f64;
    doubles: F64, f64, F32, f32;
}
