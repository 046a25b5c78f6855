//! Builtins on floating values: infinities and NaNs, classification, and comparisons that do not signal.

use brisk_base::float::FloatFormat;
use brisk_base::int::IntType;

use super::{Builtin, Call};
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Special {
    Infinity,
    QuietNan,
    SignalingNan,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Nan,
    Infinite,
    /// -1 or 1 for an infinity, by its sign.
    SignedInfinite,
    Finite,
    Normal,
    Negative,
}

#[derive(Clone, Copy)]
pub enum Order {
    Quiet(Comparison),
    LessOrGreater,
    Unordered,
}

impl Special {
    pub fn arguments(self) -> usize {
        usize::from(self != Special::Infinity)
    }
}

/// The suffixes that name a function's floating type.
pub const SUFFIXES: [(&[u8], Type); 10] = [
    (b"", Type::F64),
    (b"f", Type::F32),
    (b"l", LONG_DOUBLE),
    (b"f16", Type::F16),
    (b"f32", FLOAT32),
    (b"f64", FLOAT64),
    (b"f128", Type::F128),
    (b"f32x", FLOAT32X),
    (b"f64x", FLOAT64X),
    (b"q", Type::F128),
];

pub(super) fn find(name: &[u8]) -> Option<Builtin> {
    use Builtin::{Classify, Compare};
    let with_suffix = |&(suffix, ty): &(&[u8], Type)| {
        Some(match name.strip_suffix(suffix)? {
            b"inf" | b"huge_val" => Builtin::Special(Special::Infinity, ty),
            b"nan" => Builtin::Special(Special::QuietNan, ty),
            b"nans" => Builtin::Special(Special::SignalingNan, ty),
            b"isnan" => Classify(Class::Nan),
            b"isinf" => Classify(Class::Infinite),
            b"finite" => Classify(Class::Finite),
            b"signbit" => Classify(Class::Negative),
            _ => return None,
        })
    };
    Some(match name {
        b"isinf_sign" => Classify(Class::SignedInfinite),
        b"isfinite" => Classify(Class::Finite),
        b"isnormal" => Classify(Class::Normal),
        b"isgreater" => Compare(Order::Quiet(Comparison::Greater)),
        b"isgreaterequal" => Compare(Order::Quiet(Comparison::GreaterEqual)),
        b"isless" => Compare(Order::Quiet(Comparison::Less)),
        b"islessequal" => Compare(Order::Quiet(Comparison::LessEqual)),
        b"islessgreater" => Compare(Order::LessOrGreater),
        b"isunordered" => Compare(Order::Unordered),
        _ => return SUFFIXES.iter().find_map(with_suffix),
    })
}

/// The number in a NaN's tag, read as `strtol` with base zero would.
fn payload(tag: &[u8]) -> Option<u128> {
    match std::str::from_utf8(tag).ok()? {
        "" => Some(0),
        tag if let Some(digits) = tag.strip_prefix("0x").or(tag.strip_prefix("0X")) => {
            u128::from_str_radix(digits, 16).ok()
        }
        tag => u128::from_str_radix(tag, if tag.starts_with('0') { 8 } else { 10 }).ok(),
    }
}

impl Parser {
    pub(super) fn format_of(&self, ty: Type) -> FloatFormat {
        if let TypeKind::Float(format) = self.kind(ty) { format } else { FloatFormat::Double }
    }

    /// A constant's bits, without what lies above its format.
    pub(super) fn known_bits(&self, value: Operand) -> Option<u128> {
        self.known(value).map(|known| IntType::unsigned(self.format_of(value.ty).bits()).wrap(known) as u128)
    }

    pub(super) fn special_value(&mut self, special: Special, ty: Type, call: Call<'_>) -> Operand {
        let format = self.format_of(ty);
        if special == Special::Infinity {
            return self.constant(ty, format.infinity() as i128, call.loc);
        }
        let tag = self.value(call.arguments[0]);
        match self.evaluator(true).string(tag.expr).and_then(payload) {
            Some(payload) => self.constant(ty, format.nan(special == Special::QuietNan, payload) as i128, call.loc),
            None => match self.reserved_library_name(call.name, call.loc) {
                Some(function) => self.build_call(function, call.arguments),
                None => self.wrong_argument(call, 0, "a string constant with a number"),
            },
        }
    }

    pub(super) fn absolute_float(&mut self, value: Operand) -> Operand {
        let sign = self.format_of(value.ty).sign_bit();
        self.folded_intrinsic(value.ty, Intrinsic::Abs, value, |known| (known as u128 & (sign - 1)) as i128)
    }

    pub(super) fn copy_sign(&mut self, magnitude: Operand, sign: Operand) -> Operand {
        let bit = self.format_of(magnitude.ty).sign_bit();
        match (self.known_bits(magnitude), self.known_bits(sign)) {
            (Some(value), Some(sign)) => {
                self.constant(magnitude.ty, (value & !bit | sign & bit) as i128, magnitude.loc)
            }
            _ => self.intrinsic(magnitude.ty, Intrinsic::CopySign, &[magnitude.expr, sign.expr], magnitude.loc),
        }
    }

    /// The operands are constants or saved, and have one type.
    fn ordered(&mut self, order: Order, left: Operand, right: Operand) -> Operand {
        if let (Some(first), Some(second)) = (self.known_bits(left), self.known_bits(right)) {
            let outcome = self.format_of(left.ty).order(first, second);
            let holds = match order {
                Order::Quiet(comparison) => comparison.holds(outcome),
                Order::LessOrGreater => outcome.is_some_and(|outcome| outcome.is_ne()),
                Order::Unordered => outcome.is_none(),
            };
            return self.constant(INT, holds.into(), left.loc);
        }
        let intrinsic = match order {
            Order::Quiet(comparison) => Intrinsic::QuietCompare(comparison),
            Order::Unordered => Intrinsic::Unordered,
            Order::LessOrGreater => {
                let [less, greater] =
                    [Comparison::Less, Comparison::Greater].map(|side| self.ordered(Order::Quiet(side), left, right));
                return self.compute(BinaryOp::Or, INT, less, greater);
            }
        };
        self.intrinsic(INT, intrinsic, &[left.expr, right.expr], left.loc)
    }

    pub(super) fn quiet_comparison(&mut self, order: Order, call: Call<'_>) -> Operand {
        let values = [0, 1].map(|index| self.value(call.arguments[index]));
        if !values.iter().all(|value| self.is_real(value.ty)) || !values.iter().any(|value| self.is_floating(value.ty))
        {
            return invalid!(self, call.loc, "non-floating-point arguments in call to function {}", call.name);
        }
        let ty = self.common_real_type(values[0].ty, values[1].ty);
        let [left, right] = values.map(|value| {
            let value = self.converted(value, ty);
            self.save(value)
        });
        let result = self.ordered(order, left.value, right.value);
        let result = self.after(right.setup, result);
        self.after(left.setup, result)
    }

    /// The value is a constant or saved.
    fn is_of_class(&mut self, class: Class, value: Operand) -> Operand {
        let (format, loc) = (self.format_of(value.ty), value.loc);
        let magnitude_is = |parser: &mut Parser, comparison, bits: u128| {
            let (magnitude, bound) = (parser.absolute_float(value), parser.constant(value.ty, bits as i128, loc));
            parser.ordered(Order::Quiet(comparison), magnitude, bound)
        };
        match class {
            Class::Nan => self.ordered(Order::Unordered, value, value),
            Class::Negative => self.folded_intrinsic(INT, Intrinsic::SignBit, value, |known| {
                (known as u128 & format.sign_bit() != 0).into()
            }),
            Class::Infinite => magnitude_is(self, Comparison::Greater, format.largest()),
            Class::Finite => magnitude_is(self, Comparison::LessEqual, format.largest()),
            Class::Normal => {
                let (finite, large) = (
                    self.is_of_class(Class::Finite, value),
                    magnitude_is(self, Comparison::GreaterEqual, format.smallest_normal()),
                );
                self.compute(BinaryOp::And, INT, finite, large)
            }
            Class::SignedInfinite => {
                let [infinite, negative] =
                    [Class::Infinite, Class::Negative].map(|class| self.is_of_class(class, value));
                let [minus, plus, zero] = [-1, 1, 0].map(|number| self.constant(INT, number, loc));
                let sign = self.choose(loc, negative, minus, plus);
                self.choose(loc, infinite, sign, zero)
            }
        }
    }

    pub(super) fn classification(&mut self, class: Class, call: Call<'_>) -> Operand {
        let value = self.value(call.arguments[0]);
        if !self.is_floating(value.ty) {
            return self.wrong_argument(call, 0, "a floating value");
        }
        let saved = self.save(value);
        let result = self.is_of_class(class, saved.value);
        self.after(saved.setup, result)
    }

    pub(super) fn fpclassify(&mut self, call: Call<'_>) -> Operand {
        let value = self.value(call.arguments[5]);
        if !self.is_floating(value.ty) {
            return self.wrong_argument(call, 5, "a floating value");
        }
        let [nan, infinite, normal, subnormal, zero] = [0, 1, 2, 3, 4].map(|index| self.argument(call, index, INT));
        let saved = self.save(value);
        let is_zero = self.compared_with(Comparison::Equal, saved.value, 0);
        let mut result = self.choose(call.loc, is_zero, zero, subnormal);
        for (class, answer) in [(Class::Normal, normal), (Class::Infinite, infinite), (Class::Nan, nan)] {
            let holds = self.is_of_class(class, saved.value);
            result = self.choose(call.loc, holds, answer, result);
        }
        self.after(saved.setup, result)
    }

    pub(super) fn make_complex(&mut self, call: Call<'_>) -> Operand {
        let [real, imaginary] = [0, 1].map(|index| self.value(call.arguments[index]));
        if !self.is_floating(real.ty) {
            return self.wrong_argument(call, 0, "a real floating value");
        }
        if !self.compatible(real.ty, imaginary.ty) {
            return self.wrong_argument(call, 1, "of the first one's type");
        }
        let ty = self.complex_type(self.unit.types.canonical(real.ty));
        self.intrinsic(ty, Intrinsic::Compose, &[real.expr, imaginary.expr], call.loc)
    }
}
