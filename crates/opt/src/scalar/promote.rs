//! Turns slots into SSA values.
//!
//! A slot qualifies if it is only loaded and stored, at offset zero and with one size. Its stores meet
//! at their iterated dominance frontier, and those of these blocks where the slot is live get a
//! parameter. One walk down the dominator tree then replaces each load by the value that reaches it.

use brisk_base::IdVec;
use brisk_ir::{BlockId, Cfg, Dominators, Frontiers, Function, Groups, Inst, Op, Operand, SlotId, Type};

use super::resolve_operands;
use crate::{Changed, Context, Pass};

#[derive(Clone, Copy)]
struct Variable {
    /// `Void` until the first access.
    ty: Type,
    rejected: bool,
    /// The last block that was seen to touch it, and the last to store it.
    touched_in: Option<BlockId>,
    stored_in: Option<BlockId>,
    current: Operand,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Event {
    /// The block's first access is a load.
    Reads,
    /// The block's first access is a store or the end of a lifetime.
    Kills,
    Stores,
}

/// Each field names the last slot for which the block was so.
#[derive(Clone, Copy, Default)]
struct Marks {
    meets: Option<SlotId>,
    kills: Option<SlotId>,
    live: Option<SlotId>,
}

#[derive(Default)]
pub struct Promote {
    variables: IdVec<SlotId, Variable>,
    events: Groups<SlotId, (BlockId, Event)>,
    frontiers: Frontiers,
    marks: IdVec<BlockId, Marks>,
    /// The slots of each block's new parameters.
    parameters: Groups<BlockId, SlotId>,
    meetings: Vec<BlockId>,
    work: Vec<BlockId>,
    /// The blocks that call a function that returns twice.
    reentered: Vec<BlockId>,
    /// What each slot held before a block changed it.
    undo: Vec<(BlockId, SlotId, Operand)>,
    /// The steps left for finding where slots are live. Without any, every meeting gets a parameter.
    budget: usize,
}

impl Pass for Promote {
    const NAME: &'static str = "promote";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        if function.slots.is_empty() {
            return Changed::Nothing;
        }
        let cfg = context.pruned_cfg(function);
        self.survey(function, &cfg);
        if self.variables.ids().all(|slot| self.variables[slot].rejected || self.events[slot].is_empty()) {
            return Changed::Nothing;
        }
        let dominators = context.dominators(function);
        self.place_parameters(function, &cfg, &dominators);
        for &block in dominators.preorder() {
            self.rename(function, &dominators, block);
        }
        self.undo.clear();
        Changed::Instructions
    }
}

impl Promote {
    fn survey(&mut self, function: &Function, cfg: &Cfg) {
        let fresh = Variable {
            ty: Type::Void,
            rejected: false,
            touched_in: None,
            stored_in: None,
            current: Operand::UNDEFINED,
        };
        self.variables.refill(fresh, function.slots.len());
        self.reentered.clear();
        for &block in cfg.order() {
            for &value in &function[block].insts {
                let inst = &function[value];
                match (inst.op, inst.a.as_slot()) {
                    (Op::Load | Op::Store | Op::SlotEnd, Some(slot)) => {
                        self.note_access(block, slot, inst);
                        self.reject(inst.c);
                    }
                    _ => function.for_each_operand(value, |operand| self.reject(operand)),
                }
                if inst.op == Op::Call && function.call_signature(inst).returns_twice {
                    self.reentered.push(block);
                }
            }
            function[block].edges.iter().flat_map(|edge| &edge.args).for_each(|&arg| self.reject(arg));
        }
        self.events.finish(function.slots.len());
    }

    #[inline]
    fn reject(&mut self, operand: Operand) {
        if let Some(slot) = operand.as_slot() {
            self.variables[slot].rejected = true;
        }
    }

    fn note_access(&mut self, block: BlockId, slot: SlotId, inst: &Inst) {
        let variable = &mut self.variables[slot];
        if inst.op != Op::SlotEnd {
            if variable.ty == Type::Void {
                variable.ty = inst.ty;
            }
            variable.rejected |=
                inst.b != Operand::ZERO || inst.access().is_volatile() || !can_reinterpret(variable.ty, inst.ty);
        }
        if variable.touched_in.replace(block) != Some(block) {
            self.events.push(slot, (block, if inst.op == Op::Load { Event::Reads } else { Event::Kills }));
        }
        if inst.op == Op::Store && variable.stored_in.replace(block) != Some(block) {
            self.events.push(slot, (block, Event::Stores));
        }
    }

    fn place_parameters(&mut self, function: &mut Function, cfg: &Cfg, dominators: &Dominators) {
        let mut has_frontiers = false;
        self.marks.refill(Marks::default(), function.blocks.len());
        self.budget = 100_000 + 64 * function.insts.len();
        for slot in self.variables.ids() {
            if self.variables[slot].rejected {
                continue;
            }
            if !self.reentered.is_empty() && self.crosses_reentry(cfg, slot) {
                self.variables[slot].rejected = true;
                continue;
            }
            if !self.may_need_parameters(dominators, slot) {
                continue;
            }
            if !std::mem::replace(&mut has_frontiers, true) {
                self.frontiers.compute(cfg, dominators);
            }
            self.find_meetings(slot);
            let knows_liveness = !self.meetings.is_empty() && self.mark_live(cfg, slot);
            for block in self.meetings.drain(..) {
                if !knows_liveness || self.marks[block].live == Some(slot) {
                    function.add_param(block, self.variables[slot].ty);
                    self.parameters.push(block, slot);
                }
            }
        }
        self.parameters.finish(function.blocks.len());
    }

    fn blocks_where(&self, slot: SlotId, wanted: Event) -> impl Iterator<Item = BlockId> {
        self.events[slot].iter().filter(move |&&(_, event)| event == wanted).map(|&(block, _)| block)
    }

    /// False if no value crosses between blocks, or if one block stores it above all that read it.
    fn may_need_parameters(&self, dominators: &Dominators, slot: SlotId) -> bool {
        let (mut stores, mut reads) = (self.blocks_where(slot, Event::Stores), self.blocks_where(slot, Event::Reads));
        match (stores.next(), stores.next()) {
            (None, _) => false,
            (Some(store), None) => reads.any(|read| read == store || !dominators.dominates(store, read)),
            _ => reads.next().is_some(),
        }
    }

    /// After `longjmp`, programs expect a variable to hold what was last stored, as it does in memory.
    fn crosses_reentry(&mut self, cfg: &Cfg, slot: SlotId) -> bool {
        let knows_liveness = self.mark_live(cfg, slot);
        let holds = |marks: Marks| marks.live == Some(slot) || marks.kills == Some(slot);
        !knows_liveness || self.reentered.iter().any(|&block| holds(self.marks[block]))
    }

    fn find_meetings(&mut self, slot: SlotId) {
        let mut work = std::mem::take(&mut self.work);
        work.extend(self.blocks_where(slot, Event::Stores));
        let mut frontier = self.frontiers.everywhere();
        loop {
            for &meeting in frontier {
                if self.marks[meeting].meets.replace(slot) != Some(slot) {
                    self.meetings.push(meeting);
                    work.push(meeting);
                }
            }
            let Some(block) = work.pop() else { break };
            frontier = self.frontiers.of(block);
        }
        self.work = work;
    }

    /// Marks the blocks at whose start the slot is live. Returns false if the budget ran out.
    fn mark_live(&mut self, cfg: &Cfg, slot: SlotId) -> bool {
        for &(block, event) in &self.events[slot] {
            match event {
                Event::Reads => {
                    self.marks[block].live = Some(slot);
                    self.work.push(block);
                }
                Event::Kills => self.marks[block].kills = Some(slot),
                Event::Stores => {}
            }
        }
        while let Some(block) = self.work.pop() {
            let Some(budget) = self.budget.checked_sub(cfg.predecessors(block).len()) else {
                self.work.clear();
                return false;
            };
            self.budget = budget;
            for edge in cfg.predecessors(block) {
                let marks = &mut self.marks[edge.block];
                if marks.kills != Some(slot) && marks.live.replace(slot) != Some(slot) {
                    self.work.push(edge.block);
                }
            }
        }
        true
    }

    fn rename(&mut self, function: &mut Function, dominators: &Dominators, block: BlockId) {
        while let Some((_, slot, before)) = self.undo.pop_if(|&mut (owner, ..)| !dominators.dominates(owner, block)) {
            self.variables[slot].current = before;
        }
        for (&slot, &param) in self.parameters[block].iter().rev().zip(function[block].params.iter().rev()) {
            self.undo.push((block, slot, std::mem::replace(&mut self.variables[slot].current, param.into())));
        }
        let mut insts = std::mem::take(&mut function[block].insts);
        insts.retain(|&value| {
            resolve_operands(function, value);
            let inst = function[value];
            let Some(slot) = inst.a.as_slot().filter(|&slot| !self.variables[slot].rejected) else { return true };
            let Variable { ty, current, .. } = self.variables[slot];
            let is_cast = inst.op != Op::SlotEnd && inst.ty != ty;
            match inst.op {
                Op::Load if is_cast => function[value] = Inst::convert(Op::Bitcast, inst.ty, ty, current),
                Op::Load => function.replace(value, current),
                _ => {
                    function[value] = if is_cast { Inst::convert(Op::Bitcast, ty, inst.ty, inst.c) } else { Inst::NOP };
                    self.undo.push((block, slot, current));
                    self.variables[slot].current = match inst.op {
                        Op::SlotEnd => Operand::UNDEFINED,
                        _ if is_cast => value.into(),
                        _ => inst.c,
                    };
                }
            }
            is_cast
        });
        function[block].insts = insts;
        let mut edges = std::mem::take(&mut function[block].edges);
        for edge in &mut edges {
            edge.args.iter_mut().for_each(|arg| *arg = function.resolve(*arg));
            edge.args.extend(self.parameters[edge.target].iter().map(|&slot| self.variables[slot].current));
        }
        function[block].edges = edges;
    }
}

/// Whether a `Bitcast` does what a store of one type and a load of the other would.
pub(super) fn can_reinterpret(first: Type, second: Type) -> bool {
    first == second || first.size() == second.size() && first != Type::F80 && second != Type::F80
}
