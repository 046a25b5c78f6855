//! Replaces a small loop that makes a constant number of trips with that many copies of its body.
//!
//! It runs twice. Before the vectorizer it takes only loops that are too short for vectors, or that index a
//! small local array, whose elements can then become values. Afterward it takes the rest.

use brisk_base::IdVec;
use brisk_ir::{Cloner, EdgeId, Function, Op, SlotId, SsaRepair};
use brisk_target::OptLevel;

use super::affine::{Induction, View};
use super::nest::{Loop, LoopPass, Nest};
use super::trips::Trips;
use crate::scalar::{Promote, Split};
use crate::{Changed, Context};

pub(super) const EARLY: u8 = 0;
pub(super) const LATE: u8 = 1;
/// For the loops that the late round has made innermost.
pub(super) const AGAIN: u8 = 2;
const LARGEST_ARRAY: u32 = 128;

#[derive(Default)]
pub(crate) struct Unroll<const ROUND: u8> {
    cloner: Cloner,
    /// How many loads and stores name each slot directly. It is empty until someone asks.
    direct_uses: IdVec<SlotId, u32>,
}

impl<const ROUND: u8> LoopPass for Unroll<ROUND> {
    const NAME: &'static str = if ROUND == EARLY { "unroll-early" } else { "unroll" };

    fn run(
        &mut self,
        function: &mut Function,
        nest: &Nest,
        repair: &mut SsaRepair,
        context: &mut Context<'_>,
    ) -> Changed {
        let mut changed = Changed::Nothing;
        self.direct_uses.clear();
        for each in nest.innermost() {
            if let Some(count) = self.count(function, each, context.unit.code.level) {
                self.unroll(function, each, count, repair);
                changed = Changed::Flow;
            }
        }
        changed
    }

    fn finish(function: &mut Function, context: &mut Context<'_>) {
        super::tidy(function, context);
        // Arrays that now have constant indexes can become values.
        if !function.slots.is_empty()
            && (context.run::<Split>(function) | context.run::<Promote>(function)) != Changed::Nothing
        {
            super::tidy(function, context);
        }
        if ROUND == LATE {
            super::revisit(function, context);
        }
    }
}

impl<const ROUND: u8> Unroll<ROUND> {
    /// Whether the rest of the function treats an array as separate variables.
    fn has_separate_elements(&mut self, function: &Function, slot: SlotId, count: u64) -> bool {
        if self.direct_uses.is_empty() {
            self.direct_uses.refill(0, function.slots.len());
            let insts = function.layout.iter().flat_map(|&block| &function[block].insts).map(|&value| &function[value]);
            let slots =
                insts.filter(|inst| matches!(inst.op, Op::Load | Op::Store)).filter_map(|inst| inst.a.as_slot());
            slots.for_each(|slot| self.direct_uses[slot] += 1);
        }
        2 * u64::from(self.direct_uses[slot]) >= count
    }

    fn count(&mut self, function: &Function, each: Loop<'_>, level: OptLevel) -> Option<u64> {
        let size = u64::from(each.size_up_to(function, 160)?);
        let mut induction = Induction::new(function, each);
        let count = Trips::of(&mut induction)?.constant.filter(|&count| count <= 32)?;
        // The test goes, and so does all that is computed from constant counters.
        let (mut vanishing, mut indexes_array, mut calls) = (1, false, false);
        for value in each.values(function) {
            let inst = &function[value];
            calls |= inst.op == Op::Call;
            if matches!(inst.op, Op::Load | Op::Store) {
                let slot =
                    induction.address(inst).filter(|form| !form.is_fixed()).and_then(
                        |form| match form.start.terms[..] {
                            [(term, 1)] => term.operand.as_slot(),
                            _ => None,
                        },
                    );
                let slot = slot.filter(|&slot| function.slots[slot].size <= LARGEST_ARRAY);
                indexes_array |=
                    slot.is_some_and(|slot| count <= 8 || self.has_separate_elements(function, slot, count));
            } else if inst.op.is_pure() && inst.op != Op::Truncate {
                let form = induction.form(value.into(), inst.ty, View::LowBits);
                vanishing += u64::from(form.is_some_and(|form| form.step.terms.is_empty()));
            }
        }
        let is_warm = each.nest.frequencies[each.preheader] >= 0.02;
        let (most_trips, budget) = match level {
            OptLevel::O3 if is_warm => (32, 400),
            OptLevel::O2 if is_warm && !calls && each.blocks().len() == 1 => {
                (16, if indexes_array { 200 } else { 100 })
            }
            OptLevel::O2 if is_warm && !calls => (8, 64),
            _ => (8, size + 2),
        };
        let is_due = ROUND != EARLY || count < 4 || indexes_array;
        (count == 1 || is_due && count <= most_trips && count * size.saturating_sub(vanishing) <= budget)
            .then_some(count)
    }

    /// The original blocks become the last trip.
    fn unroll(&mut self, function: &mut Function, each: Loop<'_>, count: u64, repair: &mut SsaRepair) {
        let (back, mut way_in) = (each.back_edges()[0], each.entry());
        for _ in 1..count {
            self.cloner.clone_blocks(function, each.blocks());
            repair.define_copies(function, &self.cloner, each.blocks());
            function[way_in].target = self.cloner.block(each.header);
            let latch = self.cloner.block(back.block);
            function.keep_only_edge(EdgeId { block: latch, ..back });
            way_in = EdgeId::new(latch, 0);
        }
        function[way_in].target = each.header;
        function.keep_only_edge(EdgeId { index: 1 - back.index, ..back });
    }
}
