//! What the conditions on the way to a block say about values.

use brisk_ir::{Condition, Inst, Op, Operand, Type};

use super::Walk;
use crate::analysis::{Known, is_word};

/// How many of a value's facts are searched for a relation.
const MOST_RELATIONS: usize = 6;

pub struct Fact {
    /// It includes all that the value's earlier facts know.
    pub known: Known,
    /// The value has one of these [`outcomes`] when it is compared with `other`.
    other: Operand,
    outcomes: u8,
}

/// Two integers are equal, or they are in one of two signed orders and one of two unsigned orders. This
/// is the set of those five outcomes in which a condition holds.
pub const fn outcomes(condition: Condition) -> u8 {
    let (equal, less, below) = (0b00001, 0b00110, 0b01010);
    match condition {
        Condition::Equal => equal,
        Condition::Less => less,
        Condition::LessEqual => less | equal,
        Condition::Below => below,
        Condition::BelowEqual => below | equal,
        Condition::Unordered => 0,
        _ => 0b11111 & !outcomes(condition.negated()),
    }
}

/// Likewise for floats, which are less, equal, greater or unordered.
pub const fn float_orders(condition: Condition) -> u8 {
    match condition {
        Condition::Less => 0b0001,
        Condition::Equal => 0b0010,
        Condition::Greater => 0b0100,
        Condition::LessEqual => 0b0011,
        Condition::GreaterEqual => 0b0110,
        Condition::NotEqual => 0b1101,
        Condition::Ordered => 0b0111,
        _ => 0b1000,
    }
}

/// Whether all of the possible outcomes are among those that hold, or none is.
pub fn verdict_of(possible: u8, holding: u8) -> Option<bool> {
    if possible & holding == 0 { Some(false) } else { (possible & !holding == 0).then_some(true) }
}

impl Walk<'_> {
    /// What is known of an operand of a word type, here.
    #[inline]
    pub(super) fn known(&self, operand: Operand, ty: Type) -> Known {
        let Some(value) = operand.as_value() else { return self.int(operand).map_or(Known::any(ty), Known::constant) };
        let known = self.tables.facts.list(value.index()).next().map_or(self.tables.known[value], |fact| fact.known);
        let inst = &self.function[value];
        // Comparisons are narrowed, so their facts are about the value before its extension.
        if matches!(inst.op, Op::SignExtend | Op::ZeroExtend)
            && let Some(fact) = inst.a.as_value().and_then(|source| self.tables.facts.list(source.index()).next())
        {
            return meet_extended(known, inst, fact.known);
        }
        known
    }

    /// Whether an integer comparison certainly holds or certainly fails here.
    pub(super) fn decide(&self, condition: Condition, ty: Type, a: Operand, b: Operand) -> Option<bool> {
        let possible = self.possible_outcomes(a, b, if a == b { outcomes(Condition::Equal) } else { 0b11111 });
        verdict_of(possible, outcomes(condition))
            .or_else(|| is_word(ty).then(|| self.known(a, ty).compare(condition, self.known(b, ty)))?)
    }

    pub(super) fn decide_floats(&self, condition: Condition, a: Operand, b: Operand) -> Option<bool> {
        verdict_of(self.possible_outcomes(a, b, 0b1111), float_orders(condition))
    }

    #[inline]
    fn possible_outcomes(&self, a: Operand, b: Operand, all: u8) -> u8 {
        let Some(value) = a.as_value() else { return all };
        let relations = self.tables.facts.list(value.index()).take(MOST_RELATIONS);
        relations.filter(|fact| fact.other == b).fold(all, |possible, fact| possible & fact.outcomes)
    }

    pub(super) fn assume_orders(&mut self, orders: u8, a: Operand, b: Operand) {
        self.add_fact(a, Known::NOTHING, b, orders);
    }

    /// Notes that a comparison holds in this block and those that it dominates.
    pub(super) fn assume(&mut self, condition: Condition, ty: Type, a: Operand, b: Operand, depth: u32) {
        if !is_word(ty) {
            return;
        }
        let (left, right) = (self.known(a, ty), self.known(b, ty));
        self.add_fact(a, left.given(condition, right), b, outcomes(condition));
        self.add_fact(b, right.given(condition.swapped(), left), a, outcomes(condition.swapped()));
        let inst = self.definition(a);
        match (inst.op, condition) {
            _ if b != Operand::ZERO || depth > 3 => {}
            (Op::And, Condition::NotEqual) | (Op::Or, Condition::Equal) if !inst.b.is_constant() => {
                self.assume(condition, ty, inst.a, b, depth + 1);
                self.assume(condition, ty, inst.b, b, depth + 1);
            }
            (Op::Compare, Condition::NotEqual | Condition::Equal) => {
                let holding = if condition == Condition::Equal { inst.condition().negated() } else { inst.condition() };
                self.assume(holding, inst.source(), inst.a, inst.b, depth + 1);
            }
            _ => {}
        }
    }

    pub(super) fn assume_within(&mut self, operand: Operand, ty: Type, range: Known) {
        self.add_fact(operand, self.known(operand, ty).meet(range), Operand::NONE, 0);
    }

    fn add_fact(&mut self, operand: Operand, known: Known, other: Operand, outcomes: u8) {
        let Some(value) = operand.as_value() else { return };
        self.tables.facts.push(value.index(), self.block, Fact { known, other, outcomes });
        let inst = self.function[value];
        let (ty, source_range) = match inst.op {
            Op::SignExtend => (inst.source(), Some(known)),
            Op::ZeroExtend => (inst.source(), Some(known)),
            Op::Add if let Some(added) = self.int(inst.b) => {
                let bounds = known.low.checked_sub(added).zip(known.high.checked_sub(added));
                (inst.ty, bounds.map(|(low, high)| Known::range(low, high)))
            }
            _ => return,
        };
        if let (Some(range), Some(source)) = (source_range.filter(|range| range.fits_signed(ty)), inst.a.as_value()) {
            let known = self.known(inst.a, ty).meet(range);
            self.tables.facts.push(source.index(), self.block, Fact { known, other: Operand::NONE, outcomes: 0 });
        }
    }
}

#[inline(never)]
fn meet_extended(known: Known, extension: &Inst, source: Known) -> Known {
    known.meet(Known::of_inst(extension, |_, _| source))
}
