//! Joins the two ends of a copy into one variable wherever their ranges do not overlap.
//!
//! The most frequent copies go first. Nothing is held back for fear of long ranges, since the allocator
//! splits those again where it is cheapest.

use brisk_base::{HashMap, IdVec};

use super::function::{ConstantId, Function, Place, Traits, Variable};
use super::liveness::{Liveness, Occurrence};
use super::range::Range;

/// A range with more intervals than this grows in batches.
const LONG_RANGE: usize = 512;

/// What is known of the values that a variable takes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Any,
    /// It has one definition, a copy.
    Variable(Variable),
    Constant(ConstantId),
    /// It is live when a call returns for the second time, along an edge that liveness does not see.
    Guarded,
}

#[derive(Default)]
pub struct Coalescer {
    leaders: IdVec<Variable, Variable>,
    sources: IdVec<Variable, Source>,
    copies: Vec<(u32, Variable, Variable)>,
    /// What a long range has absorbed lately. Merging it in batches saves moving the whole for each copy.
    recent: HashMap<Variable, Range>,
}

/// In `d = a; d = d op b`, exchanges `a` and `b` if that gives the copy a better chance to vanish.
pub fn commute(function: &mut Function, liveness: &mut Liveness) {
    for block in function.blocks.ids() {
        for index in 1..function[block].insts.len() {
            let (copy, inst) = (&function[block].insts[index - 1], &function[block].insts[index]);
            if !inst.traits.contains(Traits::COMMUTES) || !copy.is_copy() {
                continue;
            }
            let ((Place::Variable(result), Place::Variable(left)), (updated, Place::Variable(right))) =
                (function.ends(copy), function.ends(inst))
            else {
                continue;
            };
            if updated != Place::Variable(result) || left == right || right == result || left == result {
                continue;
            }
            let written = liveness.spans[block].from + 2 * index as u32 + 3;
            let copy_at =
                |each: &Occurrence| each.is_copy.then(|| function.ends(liveness.inst(function, each.position)));
            // The result goes round a loop into what the operand has come from.
            let closes_cycle = |operand: Variable| {
                let origin = |&from: &Variable| copy_at(liveness.occurrences[from].first()?)?.1.variable();
                let copies = liveness.occurrences[result].iter().rev().take(4).filter_map(copy_at);
                let mut destinations = copies.filter_map(|(to, _)| to.variable().filter(|&to| to != result));
                destinations.any(|to| std::iter::successors(Some(operand), origin).take(4).any(|from| from == to))
            };
            let merit = |operand: Variable| {
                let dies = !liveness.ranges[operand].contains(written);
                u8::from(dies) + u8::from(dies && closes_cycle(operand))
            };
            if merit(right) > merit(left) {
                let (copied, other) = (copy.operand_range().start + 1, inst.operand_range().start + 1);
                function.operands.swap(copied, other);
                liveness.ranges[right].move_end(written, written - 2);
                liveness.ranges[left].move_end(written - 2, written);
            }
        }
    }
}

impl Coalescer {
    /// A copy that has vanished goes from nowhere to nowhere.
    pub fn run(&mut self, function: &mut Function, liveness: &mut Liveness) {
        self.gather(function, liveness);
        // By the power of two of the frequency, and otherwise in order, so that ranges mostly grow at the end.
        self.copies.sort_by_key(|&(frequency, ..)| std::cmp::Reverse(frequency >> 23));
        for index in 0..self.copies.len() {
            let (_, to, from) = self.copies[index];
            self.join(function, liveness, to, from);
        }
        self.recent.drain().for_each(|(variable, recent)| liveness.ranges[variable].add(&recent));
        for operand in &mut function.operands {
            if let Place::Variable(variable) = &mut operand.place {
                *variable = self.leader(*variable);
            }
        }
        for copy in function.blocks.iter().flat_map(|block| &block.insts).filter(|inst| inst.is_copy()) {
            if let [to, from] = &mut function.operands[copy.operand_range()]
                && to.place == from.place
                && to.place.variable().is_some()
            {
                (to.place, from.place) = (Place::Nowhere, Place::Nowhere);
            }
        }
        liveness.find_occurrences(function);
    }

    fn gather(&mut self, function: &Function, liveness: &Liveness) {
        self.leaders.clear();
        self.leaders.extend(function.variables.ids());
        self.sources.refill(Source::Any, function.variables.len());
        self.copies.clear();
        let mut second_returns = Vec::new();
        for (id, block) in function.blocks.entries() {
            for (position, inst) in liveness.insts(function, id) {
                if inst.traits.contains(Traits::RETURNS_TWICE) {
                    second_returns.push(2 * position + 1);
                }
                let Some((Place::Variable(to), from)) = inst.is_copy().then(|| function.ends(inst)) else { continue };
                let occurrences = &liveness.occurrences[to];
                let is_only_write =
                    || occurrences.iter().all(|other| other.position == position || !other.role.writes());
                match from {
                    Place::Variable(from) => {
                        self.copies.push((block.frequency.to_bits(), to, from));
                        if is_only_write() {
                            self.sources[to] = Source::Variable(from);
                        }
                    }
                    Place::Constant(constant) if occurrences.len() > 2 && is_only_write() => {
                        self.sources[to] = Source::Constant(constant);
                    }
                    _ => {}
                }
            }
        }
        if !second_returns.is_empty() {
            for (variable, range) in liveness.ranges.entries() {
                if second_returns.iter().any(|&point| range.contains(point)) {
                    self.sources[variable] = Source::Guarded;
                }
            }
        }
    }

    fn leader(&mut self, mut variable: Variable) -> Variable {
        while self.leaders[variable] != variable {
            self.leaders[variable] = self.leaders[self.leaders[variable]];
            variable = self.leaders[variable];
        }
        variable
    }

    fn join(&mut self, function: &mut Function, liveness: &mut Liveness, to: Variable, from: Variable) {
        let is_alias = self.sources[to] == Source::Variable(from);
        let (to, from) = (self.leader(to), self.leader(from));
        let sources = [self.sources[to], self.sources[from]];
        // A constant with several users stays one, so that it never needs a slot.
        let loses_constant = !is_alias && sources.iter().any(|source| matches!(source, Source::Constant(_)));
        let ranges = &mut liveness.ranges;
        if to == from || loses_constant || sources.contains(&Source::Guarded) {
            return;
        }
        let (small, large) = if ranges[to].len() <= ranges[from].len() { (to, from) } else { (from, to) };
        if let Some(recent) = self.recent.remove(&small) {
            ranges[small].add(&recent);
        }
        let meets = |range: &Range| range.overlaps(&ranges[small]);
        if meets(&ranges[large]) || self.recent.get(&large).is_some_and(meets) {
            return;
        }
        let absorbed = std::mem::take(&mut ranges[small]);
        if ranges[large].len() <= LONG_RANGE {
            ranges[large].add(&absorbed);
        } else {
            let recent = self.recent.entry(large).or_default();
            recent.add(&absorbed);
            if recent.len() > 4 * ranges[large].len().isqrt() {
                ranges[large].add(&std::mem::take(recent));
            }
        }
        self.leaders[small] = large;
        if matches!(sources[1], Source::Constant(_)) {
            self.sources[large] = sources[1];
        }
        function.widen(large, small);
    }
}
