//! What a loop does to memory, and what it is sure to do once it is entered.

use brisk_ir::{Function, Inst, Op, Value};

use super::nest::Loop;
use crate::Unit;
use crate::analysis::Alias;
use crate::flow::speculate::{can_load_after, vouches_for};

/// With more than this, a loop is taken to write everything.
const MOST_WRITERS: usize = 96;
const MOST_CERTAIN: usize = 64;

pub(super) struct Effects {
    /// `None` if there are too many.
    pub writers: Option<Vec<Value>>,
    /// Accesses, calls and divisions that the first trip reaches before anything can keep it from them.
    pub certain: Vec<Value>,
}

impl Effects {
    pub fn of(unit: &Unit<'_>, function: &Function, each: Loop<'_>) -> Effects {
        let writes =
            |&value: &Value| Alias::writes_memory(&function[value]) && !is_quiet_call(unit, function, &function[value]);
        let writers: Vec<_> = each.values(function).filter(writes).take(MOST_WRITERS + 1).collect();
        Effects { writers: (writers.len() <= MOST_WRITERS).then_some(writers), certain: certain(unit, function, each) }
    }

    /// Whether a load of an invariant address cannot fault in the preheader.
    pub fn can_load_early(&self, unit: &Unit<'_>, function: &Function, each: Loop<'_>, load: &Inst) -> bool {
        let guard = each.nest.cfg.predecessors(each.preheader);
        let is_bare = || function[each.preheader].insts.iter().all(|&value| !Alias::writes_memory(&function[value]));
        self.certain.iter().any(|&known| vouches_for(function, &function[known], load))
            || can_load_after(unit, function, each.preheader, load)
            || matches!(guard, [edge] if can_load_after(unit, function, edge.block, load)) && is_bare()
    }
}

/// Whether it is a call that returns and writes nothing, or assembly that only computes in registers.
pub(super) fn is_quiet_call(unit: &Unit<'_>, function: &Function, inst: &Inst) -> bool {
    match inst.op {
        Op::Call => {
            let summary = unit.call_summary(function, inst);
            summary.removable && summary.writes.is_empty()
        }
        Op::Asm => {
            let asm = &function.asm(inst).asm;
            !(asm.volatile || asm.basic || asm.clobbers_memory || asm.label_count != 0)
                && asm.operands.iter().any(|operand| operand.writes)
                && !asm.operands.iter().any(|operand| operand.is_memory())
        }
        _ => false,
    }
}

fn certain(unit: &Unit<'_>, function: &Function, each: Loop<'_>) -> Vec<Value> {
    let (loops, mut found) = (&each.nest.loops, Vec::new());
    // A block is sure to run if no edge from the blocks before it leads past it.
    let mut furthest = 0;
    for &block in each.blocks().iter().take(MOST_CERTAIN) {
        let is_certain = furthest <= loops.position(block);
        for &value in &function[block].insts {
            let inst = &function[value];
            let may_stop = match inst.op {
                Op::Call | Op::Asm => !is_quiet_call(unit, function, inst),
                Op::Load | Op::Store | Op::MemCopy | Op::MemSet => inst.access().is_volatile(),
                op => op.has_effect() && !op.is_terminator() && !matches!(op, Op::SlotEnd | Op::Prefetch),
            };
            if may_stop || found.len() == MOST_CERTAIN {
                return found;
            }
            if is_certain && (inst.op.may_trap() || matches!(inst.op, Op::Store | Op::Call | Op::Asm)) {
                found.push(value);
            }
        }
        for edge in &function[block].edges {
            if !each.contains(edge.target) || edge.target == each.header {
                return found;
            }
            furthest = furthest.max(loops.position(edge.target));
        }
    }
    found
}
