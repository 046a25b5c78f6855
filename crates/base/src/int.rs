//! The target's integer arithmetic, for `#if`, constant expressions and the optimizer alike.
//!
//! A value of a type with `bits` bits travels in an `i128`. Inputs may have anything above those
//! bits; results are extended as the type's signedness says.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IntType {
    pub bits: u32,
    pub signed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

impl Comparison {
    /// Whether it holds between operands in this order; `None` is a NaN's order.
    #[inline]
    pub fn holds(self, order: Option<std::cmp::Ordering>) -> bool {
        let Some(order) = order else { return self == Self::NotEqual };
        match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::LessEqual => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::GreaterEqual => order.is_ge(),
        }
    }
}

impl IntType {
    pub const fn signed(bits: u32) -> Self {
        Self { bits, signed: true }
    }

    pub const fn unsigned(bits: u32) -> Self {
        Self { bits, signed: false }
    }

    /// Converts any value to this type.
    #[inline]
    pub const fn wrap(self, value: i128) -> i128 {
        let spare = 128 - self.bits;
        if self.signed { value << spare >> spare } else { ((value << spare) as u128 >> spare) as i128 }
    }

    pub const fn min(self) -> i128 {
        if self.signed { i128::MIN >> (128 - self.bits) } else { 0 }
    }

    pub const fn max(self) -> i128 {
        self.wrap(!self.min())
    }

    #[inline]
    pub fn order(self, left: i128, right: i128) -> std::cmp::Ordering {
        let (left, right) = (self.wrap(left), self.wrap(right));
        if self.signed { left.cmp(&right) } else { (left as u128).cmp(&(right as u128)) }
    }

    /// The wrapped result, or `None` for a division by zero or a shift count outside the type.
    #[inline]
    pub fn binary(self, op: BinaryOp, left: i128, right: i128) -> Option<i128> {
        use BinaryOp::*;
        let (left, right) = (self.wrap(left), self.wrap(right));
        let result = match op {
            Add => left.wrapping_add(right),
            Subtract => left.wrapping_sub(right),
            Multiply => left.wrapping_mul(right),
            Divide | Remainder if right == 0 => return None,
            Divide if self.signed => left.wrapping_div(right),
            Divide => (left as u128 / right as u128) as i128,
            Remainder if self.signed => left.wrapping_rem(right),
            Remainder => (left as u128 % right as u128) as i128,
            And => left & right,
            Or => left | right,
            Xor => left ^ right,
            ShiftLeft | ShiftRight if right as u128 >= self.bits.into() => return None,
            ShiftLeft => left << right,
            ShiftRight if self.signed => left >> right,
            ShiftRight => (left as u128 >> right) as i128,
        };
        Some(self.wrap(result))
    }

    /// Whether the exact result of an addition, subtraction, multiplication or division is outside
    /// this type. Other operations never overflow.
    pub fn overflows(self, op: BinaryOp, left: i128, right: i128) -> bool {
        let (left, right) = (self.wrap(left), self.wrap(right));
        let (unsigned_left, unsigned_right) = (left as u128, right as u128);
        let exact = match (op, self.signed) {
            (BinaryOp::Add, true) => left.checked_add(right),
            (BinaryOp::Subtract, true) => left.checked_sub(right),
            (BinaryOp::Multiply, true) => left.checked_mul(right),
            (BinaryOp::Add, false) => unsigned_left.checked_add(unsigned_right).map(u128::cast_signed),
            (BinaryOp::Subtract, false) => unsigned_left.checked_sub(unsigned_right).map(u128::cast_signed),
            (BinaryOp::Multiply, false) => unsigned_left.checked_mul(unsigned_right).map(u128::cast_signed),
            (BinaryOp::Divide | BinaryOp::Remainder, true) => return left == self.min() && right == -1,
            _ => return false,
        };
        exact.is_none_or(|exact| exact != self.wrap(exact))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_machine_on_every_pair_of_bytes() {
        let (signed, unsigned) = (IntType::signed(8), IntType::unsigned(8));
        for (a, b) in (0..=255u8).flat_map(|a| (0..=255u8).map(move |b| (a, b))) {
            let (x, y, wide_a, wide_b) = (a as i8, b as i8, a.into(), b.into());
            assert_eq!(signed.binary(BinaryOp::Multiply, wide_a, wide_b), Some(x.wrapping_mul(y).into()));
            assert_eq!(unsigned.binary(BinaryOp::Divide, wide_a, wide_b), a.checked_div(b).map(Into::into));
            assert_eq!(signed.binary(BinaryOp::ShiftRight, wide_a, wide_b), x.checked_shr(b.into()).map(Into::into));
            assert_eq!(signed.overflows(BinaryOp::Add, wide_a, wide_b), x.checked_add(y).is_none());
            assert_eq!(unsigned.overflows(BinaryOp::Subtract, wide_a, wide_b), a < b);
            assert_eq!(signed.order(wide_a, wide_b), x.cmp(&y));
        }
    }
}
