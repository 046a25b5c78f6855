//! The target's floating-point arithmetic, on bit patterns, rounding to nearest even.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

use crate::int::{BinaryOp, IntType};

/// Ordered so that each format holds every value of those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FloatFormat {
    Half,
    Single,
    Double,
    X87,
    Quad,
}

/// Evaluates `$body` with `$alias` naming the software type of a format.
macro_rules! with_format {
    ($format:expr, $alias:ident => $body:expr) => {
        with_format!(@ $format, $alias, $body, Half Half, Single Single, Double Double, X87 X87DoubleExtended, Quad Quad)
    };
    (@ $format:expr, $alias:ident, $body:expr, $($variant:ident $software:ident),*) => {
        match $format {
            $(FloatFormat::$variant => {
                type $alias = $software;
                $body
            })*
        }
    };
}

/// A result, and the IEEE exceptions that computing it at run time would raise.
#[derive(Clone, Copy, Debug)]
pub struct Rounded {
    pub bits: u128,
    pub inexact: bool,
    /// Invalid operation, division by zero or overflow.
    pub exceptional: bool,
}

impl<F: Float> From<rustc_apfloat::StatusAnd<F>> for Rounded {
    fn from(result: rustc_apfloat::StatusAnd<F>) -> Self {
        Self {
            bits: result.value.to_bits(),
            inexact: result.status.contains(Status::INEXACT),
            exceptional: result.status.intersects(Status::INVALID_OP | Status::DIV_BY_ZERO | Status::OVERFLOW),
        }
    }
}

impl FloatFormat {
    pub const fn bits(self) -> u32 {
        match self {
            Self::Half => 16,
            Self::Single => 32,
            Self::Double => 64,
            Self::X87 => 80,
            Self::Quad => 128,
        }
    }

    /// Bytes in memory, padding included.
    pub const fn size(self) -> u32 {
        (self.bits() / 8).next_power_of_two()
    }

    pub const fn sign_bit(self) -> u128 {
        1 << (self.bits() - 1)
    }

    pub fn infinity(self) -> u128 {
        with_format!(self, F => F::INFINITY.to_bits())
    }

    pub fn largest(self) -> u128 {
        with_format!(self, F => F::largest().to_bits())
    }

    pub fn smallest_normal(self) -> u128 {
        with_format!(self, F => F::smallest_normalized().to_bits())
    }

    pub fn nan(self, quiet: bool, payload: u128) -> u128 {
        with_format!(self, F => if quiet { F::qnan(Some(payload)) } else { F::snan(Some(payload)) }.to_bits())
    }

    pub fn is_nan(self, bits: u128) -> bool {
        with_format!(self, F => F::from_bits(bits).is_nan())
    }

    pub fn is_zero(self, bits: u128) -> bool {
        bits & (self.sign_bit() - 1) == 0
    }

    /// Reads a decimal number, or a hexadecimal one that starts with `0x` and has an exponent.
    pub fn parse(self, text: &str) -> Option<u128> {
        let decimal = !text.starts_with("0x") && !text.starts_with("0X");
        match self {
            Self::Single if decimal => text.parse::<f32>().ok().map(|value| value.to_bits().into()),
            Self::Double if decimal => text.parse::<f64>().ok().map(|value| value.to_bits().into()),
            _ => with_format!(self, F => Some(F::from_str_r(text, Round::NearestTiesToEven).ok()?.value.to_bits())),
        }
    }

    /// Decimal text that reads back as the same value.
    pub fn display(self, bits: u128) -> String {
        with_format!(self, F => F::from_bits(bits).to_string())
    }

    /// `None` for an operation that only integers have.
    pub fn binary(self, op: BinaryOp, left: u128, right: u128) -> Option<Rounded> {
        with_format!(self, F => {
            let (left, right) = (F::from_bits(left), F::from_bits(right));
            Some(match op {
                BinaryOp::Add => (left + right).into(),
                BinaryOp::Subtract => (left - right).into(),
                BinaryOp::Multiply => (left * right).into(),
                BinaryOp::Divide => (left / right).into(),
                _ => return None,
            })
        })
    }

    pub fn order(self, left: u128, right: u128) -> Option<Ordering> {
        with_format!(self, F => F::from_bits(left).partial_cmp(&F::from_bits(right)))
    }

    pub fn convert(self, bits: u128, to: FloatFormat) -> Rounded {
        // Quad holds every value exactly, so going through it rounds once.
        let quad: Quad = with_format!(self, F => F::from_bits(bits).convert(&mut false).value);
        with_format!(to, F => FloatConvert::<F>::convert(quad, &mut false).into())
    }

    pub fn convert_int(self, value: i128, ty: IntType) -> Rounded {
        let value = ty.wrap(value);
        with_format!(self, F => if ty.signed { F::from_i128(value) } else { F::from_u128(value as u128) }.into())
    }

    /// Rounds toward zero. A value outside `ty` saturates, and the flag is then false.
    pub fn to_int(self, bits: u128, ty: IntType) -> (i128, bool) {
        let width = ty.bits as usize;
        let result = with_format!(self, F => match ty.signed {
            true => F::from_bits(bits).to_i128(width),
            false => F::from_bits(bits).to_u128(width).map(u128::cast_signed),
        });
        (result.value, !result.status.contains(Status::INVALID_OP))
    }
}
