//! What is known about an integer of up to 64 bits: a signed range, and which bits may be set.
//!
//! Each of the two sharpens the other. [`Known::of_inst`] gives what an operation makes of what is
//! known about its operands; the passes that call it decide how parameters and branches contribute.

use brisk_ir::{Condition, Flags, Inst, Op, Operand, Type};

/// All three fields are sign-extended from the type's width, as constants are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Known {
    pub low: i64,
    pub high: i64,
    pub bits: i64,
}

/// Whether [`Known`] can describe the type.
#[inline(always)]
pub const fn is_word(ty: Type) -> bool {
    matches!(ty, Type::I8 | Type::I16 | Type::I32 | Type::I64)
}

/// The low bits of `value`, as a signed number of a word type.
#[inline(always)]
pub const fn signed(ty: Type, value: i64) -> i64 {
    value << (64 - ty.bits()) >> (64 - ty.bits())
}

/// The low bits of `value`, as an unsigned number of a word type.
#[inline(always)]
pub const fn unsigned(ty: Type, value: i64) -> u64 {
    (value as u64) << (64 - ty.bits()) >> (64 - ty.bits())
}

/// Ones from the highest set bit down.
#[inline]
const fn smear(value: i64) -> i64 {
    if value == 0 { 0 } else { (u64::MAX >> value.leading_zeros()) as i64 }
}

impl Known {
    /// For a value that is not a word, too.
    pub const NOTHING: Known = Known { low: i64::MIN, high: i64::MAX, bits: -1 };
    pub const BOOLEAN: Known = Known { low: 0, high: 1, bits: 1 };

    #[inline]
    pub const fn any(ty: Type) -> Known {
        let spare = if is_word(ty) { 64 - ty.bits() } else { 0 };
        Known { low: i64::MIN >> spare, high: i64::MAX >> spare, bits: -1 }
    }

    #[inline]
    pub const fn constant(value: i64) -> Known {
        Known { low: value, high: value, bits: value }
    }

    #[inline]
    pub fn range(low: i64, high: i64) -> Known {
        Known { low, high, bits: -1 }.sharpened()
    }

    #[inline]
    fn sharpened(mut self) -> Known {
        if self.bits >= 0 {
            (self.low, self.high) = (self.low.max(0), self.high.min(self.bits));
        }
        if self.low == self.high {
            self.bits = self.low;
        } else if self.low >= 0 {
            self.bits &= smear(self.high);
        }
        self
    }

    #[inline]
    pub fn as_constant(self) -> Option<i64> {
        (self.low == self.high).then_some(self.low)
    }

    #[inline]
    pub fn is_boolean(self) -> bool {
        self.bits & !1 == 0
    }

    #[inline]
    pub fn excludes(self, value: i64) -> bool {
        value < self.low || value > self.high || value & !self.bits != 0
    }

    #[inline]
    pub fn fits_signed(self, ty: Type) -> bool {
        self.low >= Known::any(ty).low && self.high <= Known::any(ty).high
    }

    #[inline]
    pub fn fits_unsigned(self, ty: Type) -> bool {
        self.low >= 0 && self.high as u64 <= unsigned(ty, -1)
    }

    #[inline]
    pub fn join(self, other: Known) -> Known {
        Known { low: self.low.min(other.low), high: self.high.max(other.high), bits: self.bits | other.bits }
    }

    /// Both at once. If they contradict each other the code is dead, and any answer is right.
    #[inline]
    pub fn meet(self, other: Known) -> Known {
        let both =
            Known { low: self.low.max(other.low), high: self.high.min(other.high), bits: self.bits & other.bits };
        let both = both.sharpened();
        if both.low <= both.high { both } else { self }
    }

    /// The range as unsigned numbers, still sign-extended.
    #[inline]
    fn unsigned_range(self) -> (u64, u64) {
        if self.low >= 0 || self.high < 0 { (self.low as u64, self.high as u64) } else { (0, u64::MAX) }
    }

    /// Whether the condition certainly holds, or certainly fails, between two such values.
    #[inline]
    pub fn compare(self, condition: Condition, other: Known) -> Option<bool> {
        fn less<T: Ord>((low, high): (T, T), (other_low, other_high): (T, T)) -> Option<bool> {
            if high < other_low { Some(true) } else { (low >= other_high).then_some(false) }
        }
        let (left, right) = ((self.low, self.high), (other.low, other.high));
        let equal = || match (self.as_constant(), other.as_constant()) {
            (Some(left), Some(right)) => Some(left == right),
            (_, Some(right)) => self.excludes(right).then_some(false),
            _ => (self.high < other.low || other.high < self.low).then_some(false),
        };
        match condition {
            Condition::Equal => equal(),
            Condition::NotEqual => equal().map(|holds| !holds),
            Condition::Less => less(left, right),
            Condition::Greater => less(right, left),
            Condition::GreaterEqual => less(left, right).map(|holds| !holds),
            Condition::LessEqual => less(right, left).map(|holds| !holds),
            Condition::Below => less(self.unsigned_range(), other.unsigned_range()),
            Condition::Above => less(other.unsigned_range(), self.unsigned_range()),
            Condition::AboveEqual => less(self.unsigned_range(), other.unsigned_range()).map(|holds| !holds),
            Condition::BelowEqual => less(other.unsigned_range(), self.unsigned_range()).map(|holds| !holds),
            Condition::Unordered | Condition::Ordered => None,
        }
    }

    /// What is known once the condition holds between this value and another.
    pub fn given(self, condition: Condition, other: Known) -> Known {
        let (below, above) = (other.high.saturating_sub(1), other.low.saturating_add(1));
        let (low, high) = match condition {
            Condition::Equal => return self.meet(other),
            Condition::NotEqual if other.as_constant() == Some(self.low) => (above, i64::MAX),
            Condition::NotEqual if other.as_constant() == Some(self.high) => (i64::MIN, below),
            Condition::Less => (i64::MIN, below),
            Condition::LessEqual => (i64::MIN, other.high),
            Condition::Greater => (above, i64::MAX),
            Condition::GreaterEqual => (other.low, i64::MAX),
            Condition::Below if other.low >= 0 => (0, below),
            Condition::BelowEqual if other.low >= 0 => (0, other.high),
            Condition::Above if other.low >= 0 && self.low >= 0 => (above, i64::MAX),
            Condition::AboveEqual if other.low >= 0 && self.low >= 0 => (other.low, i64::MAX),
            _ => return self,
        };
        self.meet(Known { low, high, bits: -1 })
    }

    /// The result of arithmetic whose exact value lies in this range and has so many trailing zeros.
    #[inline]
    fn arithmetic(inst: &Inst, low: i128, high: i128, zeros: u32) -> Known {
        let any = Known::any(inst.ty);
        let (least, greatest) = (i128::from(any.low), i128::from(any.high));
        let bits = if zeros < inst.ty.bits() { -1 << zeros } else { 0 };
        let fits = low >= least && high <= greatest;
        if fits || inst.flags().contains(Flags::NO_SIGNED_WRAP) && low <= greatest && high >= least {
            Known { low: low.max(least) as i64, high: high.min(greatest) as i64, bits }.sharpened()
        } else {
            Known { bits, ..any }.sharpened()
        }
    }

    /// What is known of an instruction's result, given what `operand` knows of an operand of a type.
    #[inline]
    pub fn of_inst(inst: &Inst, mut operand: impl FnMut(Operand, Type) -> Known) -> Known {
        let (ty, any) = (inst.ty, Known::any(inst.ty));
        match inst.op {
            _ if !is_word(ty) || !inst.op.is_pure() => any,
            Op::Compare | Op::SAddOverflows | Op::SSubOverflows | Op::SMulOverflows | Op::UMulOverflows => {
                Known::BOOLEAN
            }
            Op::Copy => operand(inst.a, ty),
            Op::Select => operand(inst.b, ty).join(operand(inst.c, ty)),
            // For zero these two are unspecified, so a program cannot use what they give.
            Op::LeadingZeros | Op::TrailingZeros | Op::PopCount => Known::range(0, ty.bits().into()),
            Op::Truncate | Op::SignExtend | Op::ZeroExtend if is_word(inst.source()) => {
                operand(inst.a, inst.source()).converted(inst)
            }
            Op::Neg | Op::Not | Op::Abs => operand(inst.a, ty).unary(inst),
            _ if inst.op as u8 >= Op::Add as u8 && inst.op as u8 <= Op::UMax as u8 => {
                operand(inst.a, ty).binary(inst, operand(inst.b, ty))
            }
            _ => any,
        }
    }

    fn converted(self, inst: &Inst) -> Known {
        match inst.op {
            Op::ZeroExtend if self.low < 0 => {
                let (low, high) = self.unsigned_range();
                let extend = |value| unsigned(inst.source(), value) as i64;
                Known { low: extend(low as i64), high: extend(high as i64), bits: extend(self.bits) }.sharpened()
            }
            Op::Truncate if !self.fits_signed(inst.ty) => {
                Known { bits: signed(inst.ty, self.bits), ..Known::any(inst.ty) }.sharpened()
            }
            _ => self,
        }
    }

    fn unary(self, inst: &Inst) -> Known {
        let (low, high) = (i128::from(self.low), i128::from(self.high));
        match inst.op {
            Op::Neg => Known::arithmetic(inst, -high, -low, self.bits.trailing_zeros()),
            Op::Abs => Known::arithmetic(inst, 0, high.abs().max(low.abs()), self.bits.trailing_zeros()),
            _ => Known::range(!self.high, !self.low),
        }
    }

    fn binary(self, inst: &Inst, other: Known) -> Known {
        let (ty, any) = (inst.ty, Known::any(inst.ty));
        let [low, high, other_low, other_high] = [self.low, self.high, other.low, other.high].map(i128::from);
        let (zeros, other_zeros) = (self.bits.trailing_zeros(), other.bits.trailing_zeros());
        let count = other.as_constant().filter(|&count| (0..ty.bits().into()).contains(&count));
        let natural = self.low >= 0 && other.low >= 0;
        match (inst.op, count) {
            (Op::Add, _) => Known::arithmetic(inst, low + other_low, high + other_high, zeros.min(other_zeros)),
            (Op::Sub, _) => Known::arithmetic(inst, low - other_high, high - other_low, zeros.min(other_zeros)),
            (Op::Mul, _) => {
                let [a, b, c, d] = [low * other_low, low * other_high, high * other_low, high * other_high];
                Known::arithmetic(inst, a.min(b).min(c).min(d), a.max(b).max(c).max(d), zeros + other_zeros)
            }
            (Op::And, _) => {
                let bound = |known: Known| if known.low >= 0 { known.high } else { any.high };
                Known { high: bound(self).min(bound(other)), bits: self.bits & other.bits, ..any }.sharpened()
            }
            (Op::Or, _) if natural => {
                Known { low: self.low.max(other.low), bits: self.bits | other.bits, ..any }.sharpened()
            }
            (Op::Or | Op::Xor, _) => Known { bits: self.bits | other.bits, ..any }.sharpened(),
            (Op::Shl, Some(count)) => {
                // Programs shift into the sign bit, and gcc lets them.
                let shifted = Known::arithmetic(&inst.with_flags(Flags::empty()), low << count, high << count, 0);
                Known { bits: signed(ty, self.bits << count), ..shifted }.sharpened()
            }
            (Op::LShr, Some(count @ 1..)) if self.low < 0 => {
                Known { bits: (unsigned(ty, self.bits) >> count) as i64, ..any }.sharpened()
            }
            (Op::LShr | Op::AShr, Some(count)) => {
                Known { low: self.low >> count, high: self.high >> count, bits: self.bits >> count }.sharpened()
            }
            (Op::LShr | Op::AShr, None) if self.low >= 0 => Known::range(0, self.high),
            (Op::SDiv | Op::UDiv, _) if natural => {
                Known::range(self.low / other.high.max(1), self.high / other.low.max(1))
            }
            (Op::UDiv, _) if other.low > 1 => Known::range(0, (unsigned(ty, -1) / other.low as u64) as i64),
            (Op::SDiv, _) if other.low > 0 => Known::range(self.low / other.low, self.high.max(0) / other.low),
            (Op::SRem | Op::URem, _) if natural => Known::range(0, self.high.min(other.high.max(1) - 1)),
            (Op::URem, _) if other.low >= 0 => Known::range(0, other.high.max(1) - 1),
            (Op::SRem, _) if other.low > 0 => Known::range(1 - other.high, other.high - 1),
            (Op::SRem | Op::URem, _) if self.low >= 0 => Known::range(0, self.high),
            (Op::UMin | Op::UMax, _) if !natural => match (inst.op, self.low >= 0, other.low >= 0) {
                (Op::UMin, true, _) => Known::range(0, self.high),
                (Op::UMin, _, true) => Known::range(0, other.high),
                _ => self.join(other),
            },
            (Op::SMin | Op::UMin, _) => Known::range(self.low.min(other.low), self.high.min(other.high)),
            (Op::SMax | Op::UMax, _) => Known::range(self.low.max(other.low), self.high.max(other.high)),
            _ => any,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fold::fold_bits;

    /// Sets of bytes, with what is known of each.
    fn samples() -> Vec<(Known, Vec<i64>)> {
        let ends = [-128, -7, -1, 0, 1, 4, 7, 127];
        let ranges =
            ends.iter().flat_map(|&low| ends.iter().filter(move |&&high| high >= low).map(move |&high| (low, high)));
        let knowns = ranges.flat_map(|(low, high)| {
            [-1, -4].map(|bits| Known::range(low, high).meet(Known { bits, ..Known::NOTHING }))
        });
        let members = |known: Known| {
            (known.low..=known.high)
                .filter(|&value| !known.excludes(value) && !(9..125).contains(&value.abs()))
                .collect()
        };
        knowns.map(|known| (known, members(known))).collect()
    }

    #[test]
    fn never_excludes_a_result_that_can_arise() {
        let samples = samples();
        for ((left, lefts), (right, rights)) in samples.iter().flat_map(|a| samples.iter().map(move |b| (a, b))) {
            let pairs = || lefts.iter().flat_map(|&a| rights.iter().map(move |&b| (a, b)));
            for &op in &Op::ALL[Op::Add as usize..=Op::Abs as usize] {
                let inst = Inst::binary(op, Type::I8, Operand::ZERO, Operand::ONE);
                let result = Known::of_inst(&inst, |operand, _| if operand == inst.a { *left } else { *right });
                for value in pairs().filter_map(|(a, b)| fold_bits(&inst, a.into(), b.into())) {
                    assert!(!result.excludes(signed(Type::I8, value as i64)), "{op:?} {left:?} {right:?} {result:?}");
                }
            }
            for &condition in &Condition::ALL[..Condition::Unordered as usize] {
                let (verdict, given) = (left.compare(condition, *right), left.given(condition, *right));
                for (a, b) in pairs() {
                    let holds = condition.holds(Type::I8, a.into(), b.into());
                    assert!(
                        verdict != Some(!holds) && !(holds && given.excludes(a)),
                        "{condition:?} {left:?} {right:?}"
                    );
                }
            }
        }
    }
}
