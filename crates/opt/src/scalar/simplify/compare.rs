//! Rules for comparisons, whether they give a value, choose one, or end a block.

use brisk_base::int::IntType;
use brisk_ir::{Condition, Flags, Inst, Op, Operand, OperandKind, Type};
use brisk_symbols::{Linkage, SymbolFlags};

use super::arithmetic::exact_log;
use super::{MOST_REWRITES, Rewrite, Walk, becomes, binary, cannot_wrap, outcomes, to};
use crate::analysis::{Known, is_word, record_of, signed, split_address, symbols_may_coincide, unsigned};

fn verdict(holds: bool) -> Option<Rewrite> {
    to(Operand::int(holds.into()))
}

fn test(condition: Condition, ty: Type, a: Operand, b: Operand) -> Option<Rewrite> {
    becomes(Inst::compare(condition, ty, a, b))
}

fn is_equality(condition: Condition) -> bool {
    matches!(condition, Condition::Equal | Condition::NotEqual)
}

fn is_signed_order(condition: Condition) -> bool {
    (Condition::Less..=Condition::Greater).contains(&condition)
}

fn as_unsigned(condition: Condition) -> Condition {
    let step = Condition::Below as usize - Condition::Less as usize;
    if is_signed_order(condition) { Condition::ALL[condition as usize + step] } else { condition }
}

/// The condition on integers that has these [`outcomes`].
fn condition_with(wanted: u8) -> Option<Condition> {
    Condition::ALL[..Condition::Unordered as usize].iter().copied().find(|&each| outcomes(each) == wanted)
}

impl Walk<'_> {
    /// The simplest form of a branch's test and whether it is the opposite one, or else its outcome.
    pub(super) fn settle_condition(&mut self, mut test: Inst) -> Result<(Inst, bool), bool> {
        let mut is_inverted = false;
        for _ in 0..MOST_REWRITES {
            match self.condition(&test) {
                Some(Rewrite::To(outcome)) => return Err((outcome != Operand::ZERO) != is_inverted),
                Some(Rewrite::As(better)) => test = better,
                None => match self.definition(test.a) {
                    // An order of floats has no negation.
                    inner @ Inst { op: Op::Compare, .. }
                        if (test.condition(), test.b) == (Condition::Equal, Operand::ZERO) =>
                    {
                        (test, is_inverted) = (inner, !is_inverted);
                    }
                    _ => break,
                },
            }
        }
        Ok((test, is_inverted))
    }

    pub(super) fn compare(&mut self, inst: &Inst) -> Option<Rewrite> {
        if let Some(rewrite) = self.condition(inst) {
            return Some(rewrite);
        }
        let ty = inst.source();
        if inst.b != Operand::ZERO
            || !is_word(ty)
            || !is_equality(inst.condition())
            || !self.known(inst.a, ty).is_boolean()
        {
            return None;
        }
        let bit = self.build_resized(Type::I32, ty, Op::ZeroExtend, inst.a);
        if inst.condition() == Condition::NotEqual { to(bit) } else { binary(Op::Xor, Type::I32, bit, Operand::ONE) }
    }

    /// Rewrites a scalar `Compare` as another, or as a constant.
    fn condition(&mut self, inst: &Inst) -> Option<Rewrite> {
        let (condition, ty, a, b) = (inst.condition(), inst.source(), inst.a, inst.b);
        if let Some(left) = self.function.constant_value(a) {
            return match self.function.constant_value(b) {
                Some(right) => verdict(condition.holds(ty, left, right)),
                None => test(condition.swapped(), ty, b, a),
            };
        }
        let (left, right) = (self.definition(a), self.definition(b));
        if let Some(format) = ty.float_format() {
            let bits = self.function.constant_value(b).map(|bits| IntType::unsigned(format.bits()).wrap(bits) as u128);
            if bits.is_some_and(|bits| format.is_nan(bits)) {
                return verdict(matches!(condition, Condition::NotEqual | Condition::Unordered));
            } else if (condition, b) == (Condition::Less, Operand::ZERO) && self.is_never_negative(a, 0) {
                return verdict(false);
            } else if let Some(holds) = self.decide_floats(condition, a, b) {
                return verdict(holds);
            }
            (ty == Type::F64 && left.op == Op::FloatConvert).then_some(())?;
            return test(condition, Type::F32, self.as_single(a)?, self.as_single(b)?);
        }
        if let Some(holds) = self.decide(condition, ty, a, b).or_else(|| self.compare_addresses(inst)) {
            return verdict(holds);
        }
        if !is_word(ty) {
            return None;
        }
        if let Some(constant) = self.int(b) {
            return self.compare_with_constant(inst, &left, constant);
        }
        let cancels = |sum: &Inst| is_equality(condition) || is_signed_order(condition) && cannot_wrap(sum);
        match (left.op, right.op) {
            (Op::SignExtend, Op::SignExtend) if left.source() == right.source() => {
                test(condition, left.source(), left.a, right.a)
            }
            (Op::ZeroExtend, Op::ZeroExtend) if left.source() == right.source() => {
                test(as_unsigned(condition), left.source(), left.a, right.a)
            }
            (Op::Add, Op::Add)
                if left.a == right.a && cancels(&left) && cancels(&right) && self.are_spare(a, b, left.b, right.b) =>
            {
                test(condition, ty, left.b, right.b)
            }
            (Op::Add, _) if left.a == b && cancels(&left) => test(condition, ty, left.b, Operand::ZERO),
            (_, Op::Add) if right.a == a && cancels(&right) => test(condition, ty, Operand::ZERO, right.b),
            _ => None,
        }
    }

    /// Whether comparing two new operands in place of two old ones keeps no more values alive.
    fn are_spare(&self, old: Operand, other_old: Operand, new: Operand, other_new: Operand) -> bool {
        new.is_constant() && other_new.is_constant() || self.is_used_once(old) && self.is_used_once(other_old)
    }

    fn compare_addresses(&self, inst: &Inst) -> Option<bool> {
        if inst.source() != Type::POINTER {
            return None;
        }
        let ((first, at), (second, other_at)) =
            (split_address(self.function, inst.a), split_address(self.function, inst.b));
        // The size of an object whose address is certainly its own. A function has one byte.
        let size = |base: Operand| match base.kind() {
            OperandKind::Slot(slot) => Some(u64::from(self.function.slots[slot].size)),
            OperandKind::Symbol(symbol) => Some(&self.unit.symbols[symbol])
                .filter(|symbol| symbol.linkage != Linkage::Weak)
                .map(|symbol| if symbol.kind == brisk_symbols::SymbolKind::Function { 1 } else { symbol.size }),
            _ => None,
        };
        let is_inside = |base, at: i64| size(base).is_some_and(|size| (at as u64) < size);
        let differ = match (first.as_symbol(), second.as_symbol()) {
            _ if inst.b == Operand::ZERO
                && let Some(base) = record_of(self.function, inst.a) =>
            {
                self.was_dereferenced(base)
            }
            _ if size(first).is_none() => false,
            _ if first == second && at.min(other_at) >= 0 => {
                return Some(inst.condition().holds(Type::I64, at.into(), other_at.into()));
            }
            _ if inst.b == Operand::ZERO => at == 0 || is_inside(first, at),
            (Some(one), Some(other)) => {
                let (symbols, is_ours) =
                    (self.unit.symbols, |id| self.unit.symbols[id].is_final(self.unit.code.interposable()));
                !symbols_may_coincide(&self.unit, one, other)
                    && (is_ours(one) || is_ours(other))
                    && !(symbols[one].has(SymbolFlags::READ_ONLY)
                        && symbols[one].name.is_none()
                        && symbols[other].name.is_none())
                    && is_inside(first, at)
                    && is_inside(second, other_at)
            }
            _ => is_inside(first, at) && is_inside(second, other_at),
        };
        (differ && is_equality(inst.condition())).then_some(inst.condition() == Condition::NotEqual)
    }

    fn compare_with_constant(&mut self, inst: &Inst, left: &Inst, constant: i64) -> Option<Rewrite> {
        let (condition, ty, a) = (inst.condition(), inst.source(), inst.a);
        let is_zero =
            |holds: bool| test(if holds { Condition::Equal } else { Condition::NotEqual }, ty, a, Operand::ZERO);
        let holds_for = |value: i64| condition.holds(ty, value.into(), constant.into());
        match (condition, constant) {
            (Condition::Below, 1) | (Condition::BelowEqual, 0) => return is_zero(true),
            (Condition::AboveEqual, 1) | (Condition::Above, 0) => return is_zero(false),
            (Condition::Equal | Condition::NotEqual, 0) => {}
            _ => {
                let bits = self.known(a, ty).bits;
                if exact_log(ty, bits).is_some() {
                    return if holds_for(0) == holds_for(bits) { verdict(holds_for(0)) } else { is_zero(holds_for(0)) };
                }
            }
        }
        let is_spare = self.is_used_once(a);
        match left.op {
            Op::Compare if condition == Condition::NotEqual && constant == 0 => becomes(*left),
            Op::Compare if condition == Condition::Equal && constant == 0 => {
                let has_negation = left.source().is_int() || !is_signed_order(left.condition());
                has_negation.then_some(Rewrite::As(left.with_condition(left.condition().negated())))
            }
            Op::SignExtend if Known::constant(constant).fits_signed(left.source()) => {
                test(condition, left.source(), left.a, inst.b)
            }
            Op::ZeroExtend if Known::constant(constant).fits_unsigned(left.source()) => {
                test(as_unsigned(condition), left.source(), left.a, self.constant(left.source(), constant))
            }
            Op::Truncate if is_word(left.source()) && self.known(left.a, left.source()).fits_signed(ty) => {
                test(condition, left.source(), left.a, inst.b)
            }
            Op::Select if let (Some(then), Some(otherwise)) = (self.int(left.b), self.int(left.c)) => {
                match (holds_for(then), holds_for(otherwise)) {
                    (true, false) => test(Condition::NotEqual, Type::I32, left.a, Operand::ZERO),
                    (false, true) => test(Condition::Equal, Type::I32, left.a, Operand::ZERO),
                    (holds, _) => verdict(holds),
                }
            }
            // The three-way comparison `(a > b) - (a < b)`.
            Op::Sub
                if let [first, second] = [left.a, left.b].map(|operand| self.definition(operand))
                    && (first.op, second.op) == (Op::Compare, Op::Compare)
                    && first.source().is_int()
                    && (first.a, first.b) == (second.a, second.b) =>
            {
                let bit = |test: &Inst, outcome: u8| i64::from(outcomes(test.condition()) >> outcome & 1);
                let holding = (0..5).filter(|&outcome| holds_for(bit(&first, outcome) - bit(&second, outcome)));
                test(
                    condition_with(holding.fold(0, |set, outcome| set | 1 << outcome))?,
                    first.source(),
                    first.a,
                    first.b,
                )
            }
            Op::Add if is_spare && is_signed_order(condition) && cannot_wrap(left) => {
                let moved = constant.checked_sub(self.int(left.b)?).filter(|&moved| moved == signed(ty, moved))?;
                test(condition, ty, left.a, self.constant(ty, moved))
            }
            _ if is_equality(condition) => self.equality_with_constant(inst, left, constant),
            _ => None,
        }
    }

    fn equality_with_constant(&mut self, inst: &Inst, left: &Inst, constant: i64) -> Option<Rewrite> {
        let (condition, ty) = (inst.condition(), inst.source());
        let against = |walk: &mut Self, a, constant| test(condition, ty, a, walk.constant(ty, constant));
        match (left.op, self.int(left.b)) {
            (Op::Call, _) if constant == 0 => {
                let (ty, difference) = self.memory_difference(inst.a)?;
                test(condition, ty, difference, Operand::ZERO)
            }
            (Op::Xor, Some(1)) if constant == 0 && self.known(left.a, ty).is_boolean() => {
                test(condition.negated(), ty, left.a, Operand::ZERO)
            }
            _ if !self.is_used_once(inst.a) => None,
            (Op::Add, Some(added)) => against(self, left.a, constant.wrapping_sub(added)),
            (Op::Xor, Some(flipped)) => against(self, left.a, constant ^ flipped),
            (Op::Neg, _) => against(self, left.a, constant.wrapping_neg()),
            (Op::Not, _) => against(self, left.a, !constant),
            (Op::Sub | Op::Xor, _) if constant == 0 => test(condition, ty, left.a, left.b),
            (Op::SDiv | Op::AShr | Op::LShr, _) if constant == 0 && left.flags().contains(Flags::EXACT) => {
                against(self, left.a, 0)
            }
            (Op::SRem, Some(divisor)) if constant == 0 && exact_log(ty, divisor).is_some() => {
                let low_bits = self.build_with_constant(Op::And, ty, left.a, divisor.wrapping_sub(1));
                against(self, low_bits, 0)
            }
            (Op::SRem | Op::URem, Some(divisor @ 3..))
                if constant == 0 && ty >= Type::I32 && divisor.count_ones() > 1 && !self.is_late =>
            {
                self.divisibility(inst, left, divisor)
            }
            // A field is tested where it lies, and at the width that it was loaded with.
            (Op::And, Some(mask @ 1..=0x7fff_ffff)) if constant & !mask == 0 => match self.definition(left.a) {
                Inst { op: Op::LShr, a, b, .. }
                    if let Some(count @ 0..31) = b.as_int()
                        && mask << count <= Known::any(ty).high.min(0x7fff_ffff)
                        && self.is_used_once(left.a) =>
                {
                    let field = self.build_with_constant(Op::And, ty, a, mask << count);
                    against(self, field, constant << count)
                }
                inner @ Inst { op: Op::ZeroExtend, .. } if mask as u64 <= unsigned(inner.source(), -1) => {
                    let field = self.build_with_constant(Op::And, inner.source(), inner.a, mask);
                    test(condition, inner.source(), field, self.constant(inner.source(), constant))
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// Multiplying by the inverse of an odd divisor maps its multiples, and only those, to their small
    /// quotients. A rotation makes the low bits that an even divisor needs clear count as high ones.
    fn divisibility(&mut self, test_of_zero: &Inst, remainder: &Inst, divisor: i64) -> Option<Rewrite> {
        let (ty, twos) = (remainder.ty, divisor.trailing_zeros());
        let odd = divisor >> twos;
        let inverse = (0..5).fold(odd, |inverse, _| inverse.wrapping_mul(2i64.wrapping_sub(odd.wrapping_mul(inverse))));
        let (bias, limit) = match remainder.op {
            Op::SRem => ((Known::any(ty).high / divisor) << twos, Known::any(ty).high / divisor * 2),
            _ => (0, (unsigned(ty, -1) / divisor as u64) as i64),
        };
        let product = self.build_with_constant(Op::Mul, ty, remainder.a, inverse);
        let biased = self.build_with_constant(Op::Add, ty, product, bias);
        let quotient = self.build_with_constant(Op::RotateLeft, ty, biased, ((ty.bits() - twos) % ty.bits()).into());
        let condition =
            if test_of_zero.condition() == Condition::Equal { Condition::BelowEqual } else { Condition::Above };
        test(condition, ty, quotient, self.constant(ty, limit))
    }

    /// Joins two comparisons of the same operands, or two bounds on one value.
    pub(super) fn both_comparisons(&mut self, op: Op, first: &Inst, second: &Inst) -> Option<Rewrite> {
        let ty = first.source();
        if !is_word(ty) || second.source() != ty {
            return None;
        }
        if first.a != second.a {
            let condition = if op == Op::And { Condition::Equal } else { Condition::NotEqual };
            [first, second].iter().all(|test| (test.condition(), test.b) == (condition, Operand::ZERO)).then_some(())?;
            return test(condition, ty, self.build_binary(Op::Or, ty, first.a, second.a), Operand::ZERO);
        }
        if first.b == second.b {
            let (one, other) = (outcomes(first.condition()), outcomes(second.condition()));
            return test(condition_with(if op == Op::And { one & other } else { one | other })?, ty, first.a, first.b);
        }
        let inward = |test: &Inst| if op == Op::And { test.condition() } else { test.condition().negated() };
        let (low, span) = interval(ty, (inward(first), self.int(first.b)?), (inward(second), self.int(second.b)?))?;
        let distance = self.build_with_constant(Op::Add, ty, first.a, low.wrapping_neg());
        test(
            if op == Op::And { Condition::BelowEqual } else { Condition::Above },
            ty,
            distance,
            self.constant(ty, span),
        )
    }

    pub(super) fn select(&mut self, inst: &Inst) -> Option<Rewrite> {
        let (ty, then, otherwise) = (inst.ty, inst.b, inst.c);
        if then == otherwise || otherwise == Operand::UNDEFINED || inst.a == Operand::UNDEFINED {
            return to(then);
        }
        if then == Operand::UNDEFINED {
            return to(otherwise);
        }
        if ty.is_vector() {
            return None;
        }
        let chooser = self.definition(inst.a);
        let is_test = chooser.op == Op::Compare && is_word(chooser.source());
        let outcome = match is_test {
            true => self.decide(chooser.condition(), chooser.source(), chooser.a, chooser.b),
            false => self.decide(Condition::NotEqual, Type::I32, inst.a, Operand::ZERO),
        };
        if let Some(holds) = outcome {
            return to(if holds { then } else { otherwise });
        }
        match (self.definition(then), self.definition(otherwise)) {
            (Inst { op: Op::Select, a, b, .. }, _) if a == inst.a => return becomes(Inst { b, ..*inst }),
            (_, Inst { op: Op::Select, a, c, .. }) if a == inst.a => return becomes(Inst { c, ..*inst }),
            _ if !is_word(ty) => return None,
            _ => {}
        }
        if let (Some(then), Some(otherwise)) = (self.int(then), self.int(otherwise))
            && then.abs_diff(otherwise) == 1
        {
            let condition = if then > otherwise { Condition::NotEqual } else { Condition::Equal };
            let bit = self.build(Inst::compare(condition, Type::I32, inst.a, Operand::ZERO));
            let bit = self.build_resized(ty, Type::I32, Op::ZeroExtend, bit);
            return becomes(self.with_constant(Op::Add, ty, bit, then.min(otherwise)));
        }
        // `&&` and `||`, once their branches are gone.
        if ty == Type::I32 && is_test && self.known(then, ty).join(self.known(otherwise, ty)).is_boolean() {
            let opposite = chooser.with_condition(chooser.condition().negated());
            match (then, otherwise) {
                (_, Operand::ZERO) => return binary(Op::And, ty, inst.a, then),
                (Operand::ONE, _) => return binary(Op::Or, ty, inst.a, otherwise),
                (Operand::ZERO, _) => return binary(Op::And, ty, self.build(opposite), otherwise),
                (_, Operand::ONE) => return binary(Op::Or, ty, self.build(opposite), then),
                _ => {}
            }
        }
        (is_test && chooser.source() == ty).then_some(())?;
        self.choice_of_compared(&chooser, then, otherwise)
    }

    /// A minimum, a maximum or an absolute value.
    fn choice_of_compared(&mut self, chooser: &Inst, then: Operand, otherwise: Operand) -> Option<Rewrite> {
        let (ty, a, b) = (chooser.source(), chooser.a, chooser.b);
        let (condition, other) = match () {
            _ if then == a => (chooser.condition(), otherwise),
            _ if otherwise == a => (chooser.condition().negated(), then),
            _ => return None,
        };
        // Now it chooses `a` if the condition holds, and `other` if not.
        if b == Operand::ZERO && matches!(self.definition(other), Inst { op: Op::Neg, a: negated, .. } if negated == a)
        {
            let is_absolute = matches!(condition, Condition::Greater | Condition::GreaterEqual);
            return is_absolute.then_some(Rewrite::As(Inst::unary(Op::Abs, ty, a)));
        }
        match condition {
            _ if other != b => None,
            Condition::Equal => to(b),
            Condition::NotEqual => to(a),
            Condition::Less | Condition::LessEqual => binary(Op::SMin, ty, a, b),
            Condition::Greater | Condition::GreaterEqual => binary(Op::SMax, ty, a, b),
            Condition::Below | Condition::BelowEqual => binary(Op::UMin, ty, a, b),
            _ => binary(Op::UMax, ty, a, b),
        }
    }
}

/// The least value that satisfies two comparisons with constants, and how far above it the greatest
/// lies, if one is a lower bound and the other an upper bound of the same signedness.
fn interval(ty: Type, first: (Condition, i64), second: (Condition, i64)) -> Option<(i64, i64)> {
    let (mut low, mut high) = (None, None);
    for (condition, constant) in [first, second] {
        let constant = if is_signed_order(condition) { i128::from(constant) } else { unsigned(ty, constant).into() };
        match as_unsigned(condition) {
            Condition::Above => low = Some(constant + 1),
            Condition::AboveEqual => low = Some(constant),
            Condition::Below => high = Some(constant - 1),
            Condition::BelowEqual => high = Some(constant),
            _ => return None,
        }
    }
    let (low, high) = (low?, high?);
    (low <= high && is_signed_order(first.0) == is_signed_order(second.0)).then_some((low as i64, (high - low) as i64))
}
