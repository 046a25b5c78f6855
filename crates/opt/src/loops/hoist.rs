//! Moves what is the same on every trip out of the loop.
//!
//! One walk visits each instruction after its operands have moved, and sends it to the least frequent
//! preheader that it can reach. A load must have no writer in the loop. Whatever can fault must be sure to
//! run anyway, or be known not to.

use brisk_base::IdVec;
use brisk_ir::{BlockId, Function, LoopId, Op, Passing, SsaRepair, Value};

use super::effects::{Effects, is_quiet_call};
use super::nest::{Loop, LoopPass, Nest};
use crate::analysis::Alias;
use crate::flow::speculate::{is_harmless, orders_floats, raises_flags};
use crate::{Changed, Context, Unit};

/// Out of how many loops one instruction can move.
const MOST_LEVELS: usize = 6;

#[derive(Default)]
pub(crate) struct Hoist {
    effects: IdVec<LoopId, Option<Effects>>,
    moved: Vec<Value>,
}

impl LoopPass for Hoist {
    const NAME: &'static str = "hoist";

    fn run(&mut self, function: &mut Function, nest: &Nest, _: &mut SsaRepair, context: &mut Context<'_>) -> Changed {
        let (alias, mut changed) = (context.alias(function), Changed::Nothing);
        self.effects.clear();
        self.effects.resize_with(nest.loops.ids().len(), || None);
        for &block in nest.loops.order().iter().filter(|&&block| nest.loops.innermost(block).is_some()) {
            for at in 0..function[block].insts.len() {
                let value = function[block].insts[at];
                if let Some(preheader) = self.destination(&context.unit, function, nest, &alias, block, value) {
                    let end = function[preheader].insts.len() - 1;
                    function[preheader].insts.insert(end, value);
                    nest.note_move(value, preheader);
                    self.moved.push(value);
                }
            }
            if self.moved.drain(..).len() != 0 {
                function[block].insts.retain(|&value| nest.home(value) == Some(block));
                changed = Changed::Instructions;
            }
        }
        changed
    }
}

impl Hoist {
    #[inline]
    fn destination(
        &mut self,
        unit: &Unit<'_>,
        function: &Function,
        nest: &Nest,
        alias: &Alias,
        block: BlockId,
        value: Value,
    ) -> Option<BlockId> {
        let op = function[value].op;
        if op == Op::Result {
            return nest.home(function[value].a.as_value()?).filter(|&home| home != block);
        }
        if !(op.is_pure() || matches!(op, Op::Load | Op::Call | Op::Asm)) {
            return None;
        }
        let (mut best, mut least) = (None, nest.frequencies[block] * 0.75);
        let around = std::iter::successors(nest.loops.innermost(block), |&inner| nest.loops[inner].parent);
        for each in around.take(MOST_LEVELS).map_while(|id| nest.get(id)) {
            let mut is_invariant = true;
            function.for_each_operand(value, |operand| is_invariant &= each.is_invariant(operand));
            if !is_invariant || !self.can_leave(unit, function, alias, each, value) {
                break;
            }
            if nest.frequencies[each.preheader] < least {
                (best, least) = (Some(each.preheader), nest.frequencies[each.preheader] * 0.75);
            }
        }
        best
    }

    fn can_leave(&mut self, unit: &Unit<'_>, function: &Function, alias: &Alias, each: Loop<'_>, value: Value) -> bool {
        let inst = &function[value];
        let raises_flags = raises_flags(inst) || orders_floats(inst);
        if is_harmless(function, inst) && !raises_flags {
            return true;
        }
        let effects = self.effects[each.id].get_or_insert_with(|| Effects::of(unit, function, each));
        let all_writers =
            |test: &dyn Fn(Value) -> bool| effects.writers.as_ref().is_some_and(|all| all.iter().copied().all(test));
        match inst.op {
            Op::Load => {
                let location = alias.location(function, inst);
                !inst.access().is_volatile()
                    && all_writers(&|writer| !alias.may_write(unit, function, &function[writer], &location))
                    && effects.can_load_early(unit, function, each, inst)
            }
            Op::Call => {
                let signature = function.call_signature(inst);
                effects.certain.contains(&value)
                    && is_quiet_call(unit, function, inst)
                    && function
                        .parameters(signature)
                        .iter()
                        .all(|parameter| matches!(parameter.passing, Passing::Direct))
                    && (unit.call_summary(function, inst).reads.is_empty() || all_writers(&|_| false))
            }
            Op::Asm => effects.certain.contains(&value),
            // A callee may set the rounding mode, or look at the exceptions.
            _ if raises_flags => {
                let around = |home| each.nest.loops.innermost(home).and_then(|inner| each.nest.get(inner));
                each.nest.home(value).is_some_and(|home| around(home).is_some_and(|inner| inner.always_runs(home)))
                    && all_writers(&|writer| !reaches_environment(unit, function, writer))
            }
            _ => effects.certain.contains(&value),
        }
    }
}

fn reaches_environment(unit: &Unit<'_>, function: &Function, writer: Value) -> bool {
    let inst = &function[writer];
    let is_from_fenv = || inst.a.as_symbol().is_some_and(|callee| unit.name(callee).starts_with(b"fe"));
    inst.op == Op::Asm || inst.op == Op::Call && (unit.code.rounding_math || is_from_fenv())
}
