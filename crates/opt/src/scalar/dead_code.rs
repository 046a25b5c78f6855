//! Removes the instructions and parameters that no effect depends on.
//!
//! Everything starts dead, so a cycle that only feeds itself goes too. A write straight into a slot
//! counts as an effect only once something else is found to use the slot.

use brisk_base::IdVec;
use brisk_ir::{BlockId, Cfg, Function, Inst, Op, Operand, SlotId, Value};

use super::retain_params;
use crate::{Changed, Context, Pass, Unit};

#[derive(Default)]
pub struct DeadCode {
    live: IdVec<Value, bool>,
    /// The head of a list, through `waiting`, of the writes that are live once a slot is used.
    last_writes: IdVec<SlotId, Option<usize>>,
    waiting: Vec<(Value, Option<usize>)>,
    /// Each parameter, with its block and its position there.
    params: Vec<(BlockId, u32)>,
    param_numbers: IdVec<Value, u32>,
    work: Vec<Value>,
}

impl Pass for DeadCode {
    const NAME: &'static str = "dead-code";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        let cfg = context.pruned_cfg(function);
        self.live.refill(false, function.insts.len());
        self.last_writes.refill(None, function.slots.len());
        self.param_numbers.resize(function.insts.len(), 0);
        self.waiting.clear();
        self.params.clear();
        for &block in cfg.order() {
            for (position, &param) in (0..).zip(&function[block].params) {
                self.param_numbers[param] = self.params.len() as u32;
                self.params.push((block, position));
            }
            for &value in &function[block].insts {
                self.consider(&context.unit, function, value);
            }
        }
        while let Some(value) = self.work.pop() {
            if function[value].op == Op::Param {
                let (block, position) = self.params[self.param_numbers[value] as usize];
                cfg.predecessors(block).iter().for_each(|&edge| self.mark(function[edge].args[position as usize]));
            } else {
                function.for_each_operand(value, |operand| self.mark(operand));
            }
        }
        self.sweep(function, &cfg)
    }
}

impl DeadCode {
    #[inline]
    fn consider(&mut self, unit: &Unit<'_>, function: &Function, value: Value) {
        let inst = &function[value];
        if !inst.has_effect() || is_removable(unit, function, inst) {
            return;
        }
        match (inst.op, inst.a.as_slot()) {
            (Op::Store | Op::MemCopy | Op::MemSet | Op::SlotEnd, Some(slot)) if !inst.access().is_volatile() => {
                let before = self.last_writes[slot].replace(self.waiting.len());
                self.waiting.push((value, before));
            }
            _ => self.mark_value(value),
        }
    }

    #[inline(always)]
    fn mark_value(&mut self, value: Value) {
        if !std::mem::replace(&mut self.live[value], true) {
            self.work.push(value);
        }
    }

    #[inline(always)]
    fn mark(&mut self, operand: Operand) {
        if let Some(value) = operand.as_value() {
            self.mark_value(value);
        } else if let Some(slot) = operand.as_slot() {
            self.mark_slot(slot);
        }
    }

    #[inline(never)]
    fn mark_slot(&mut self, slot: SlotId) {
        let mut next = self.last_writes[slot].take();
        while let Some((write, before)) = next.map(|at| self.waiting[at]) {
            self.mark_value(write);
            next = before;
        }
    }

    fn sweep(&self, function: &mut Function, cfg: &Cfg) -> Changed {
        let mut changed = false;
        for &block in cfg.order() {
            let before = function[block].insts.len();
            function[block].insts.retain(|&value| self.live[value]);
            changed |= function[block].insts.len() != before;
            changed |= block != function.entry() && retain_params(function, cfg, block, |_, param| self.live[param]);
        }
        Changed::Instructions.when(changed)
    }
}

/// Whether an instruction of a kind that may have effects has none.
#[inline]
fn is_removable(unit: &Unit<'_>, function: &Function, inst: &Inst) -> bool {
    match inst.op {
        Op::Call => {
            let summary = unit.call_summary(function, inst);
            summary.removable && summary.writes.is_empty()
                || matches!(unit.library_callee(inst), Some(b"malloc" | b"calloc"))
        }
        Op::Asm => {
            let asm = &function.asm(inst).asm;
            let mut outputs = asm.operands.iter().filter(|operand| operand.writes).peekable();
            !(asm.volatile || asm.basic || asm.clobbers_memory || asm.label_count > 0)
                && outputs.peek().is_some()
                && outputs.all(|output| !output.is_memory())
        }
        Op::Alloca => true,
        _ => false,
    }
}
