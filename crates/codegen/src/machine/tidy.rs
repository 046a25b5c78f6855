//! Removes the copies that allocation has made needless.
//!
//! A forward walk down each tree of blocks that have one predecessor remembers which registers equal
//! another place. It drops copies that change nothing, and reads registers instead of slots and
//! originals instead of copies. A backward walk then drops the copies that nothing reads.

use brisk_base::IdVec;
use smallvec::SmallVec;

use super::Machine;
use super::function::{BlockId, FLAGS, Function, Inst, Kind, Mask, Place, Predecessors, Role, Traits};

/// The low `size` bytes of a register are those of its source.
#[derive(Clone, Copy)]
struct Fact {
    register: Place,
    source: Place,
    size: u32,
}

const MOST_FACTS: usize = 12;

#[derive(Clone, Default)]
struct Facts(SmallVec<[Fact; MOST_FACTS]>);

#[derive(Default)]
pub struct Tidier {
    pub predecessors: Predecessors,
    /// For each block, the registers that it writes.
    writes: IdVec<BlockId, Mask>,
}

impl Facts {
    fn are_equal(&self, first: Place, second: Place, size: u32) -> bool {
        let joins = |fact: &Fact| [(first, second), (second, first)].contains(&(fact.register, fact.source));
        self.0.iter().any(|fact| fact.size >= size && joins(fact))
    }

    /// A better place from which to read `size` bytes of `place`.
    fn better(&self, place: Place, size: u32) -> Place {
        let substitute = |fact: &Fact| match place {
            Place::Slot(_) if fact.source == place && fact.size >= size => Some(fact.register),
            Place::Register(_) if fact.register == place && fact.source.mask() != 0 => Some(fact.source),
            _ => None,
        };
        self.0.iter().find_map(substitute).unwrap_or(place)
    }

    /// Returns whether the instruction is still needed.
    fn step(&mut self, function: &mut Function, inst: &Inst) -> bool {
        for operand in &mut function.operands[inst.operand_range()] {
            if let Place::Slot(slot) = &mut operand.place
                && let Some(room) = function.slots[*slot].shares
            {
                *slot = room;
            }
        }
        let Kind::Copy(ty) = inst.kind else {
            if !self.0.is_empty() {
                self.step_native(function, inst);
            }
            return true;
        };
        let (to, original) = function.ends(inst);
        let from = self.better(original, ty.size());
        let is_idle = |from: Place| to == from || self.are_equal(to, from, ty.size());
        if to == Place::Nowhere || from == Place::Nowhere || is_idle(original) || is_idle(from) {
            // The register now stands for another variable, which may be read more widely.
            let is_renamed = |fact: &Fact| fact.register == to && (from == Place::Nowhere || fact.size < ty.size());
            self.0.retain(|fact| !is_renamed(fact));
            return false;
        }
        function.operands_mut(inst)[1].place = from;
        self.0.retain(|fact| fact.register != to && fact.source != to);
        let (register, source) = if to.mask() != 0 { (to, from) } else { (from, to) };
        if register.mask() != 0 {
            if self.0.len() == MOST_FACTS {
                self.0.remove(0);
            }
            self.0.push(Fact { register, source, size: ty.size() });
        }
        true
    }

    fn step_native(&mut self, function: &mut Function, inst: &Inst) {
        let mut written = inst.writes;
        for at in inst.operand_range() {
            let operand = &mut function.operands[at];
            if operand.role == Role::READ && !inst.traits.intersects(Traits::OPAQUE | Traits::EXIT) {
                let size = if let Place::Slot(slot) = operand.place { function.slots[slot].size } else { 0 };
                operand.place = self.better(operand.place, size);
            }
        }
        for operand in function.operands(inst).iter().filter(|operand| operand.role.writes()) {
            written |= operand.place.mask();
            self.0.retain(|fact| fact.source != operand.place);
        }
        self.0.retain(|fact| (fact.register.mask() | fact.source.mask()) & written == 0);
    }
}

impl Tidier {
    pub fn run(&mut self, function: &mut Function) {
        function.find_predecessors(function.blocks.ids(), &mut self.predecessors);
        let is_root = |block: BlockId| self.predecessors[block].len() != 1;
        let mut work: Vec<(BlockId, Facts)> = Vec::new();
        for root in function.blocks.ids().filter(|&block| is_root(block)) {
            work.push((root, Facts::default()));
            while let Some((block, mut facts)) = work.pop() {
                let mut insts = std::mem::take(&mut function[block].insts);
                insts.retain(|inst| facts.step(function, inst));
                function[block].insts = insts;
                // An original would have to outlive the prologue, or a branch, to save a copy that stays anyway.
                facts.0.retain(|fact| fact.source.mask() == 0);
                let children = function[block].edges.iter().map(|edge| edge.target).filter(|&target| !is_root(target));
                work.extend(children.map(|child| (child, facts.clone())));
            }
        }
        self.find_live_registers(function);
        for block in function.blocks.ids() {
            drop_dead_copies(function, block);
        }
    }

    fn find_live_registers(&mut self, function: &mut Function) {
        self.writes.clear();
        for block in function.blocks.ids() {
            let masks = function[block].insts.iter().rev().map(|inst| function.masks(inst));
            let (live, written) =
                masks.fold((0, 0), |(live, all), (reads, writes)| (live & !writes | reads, all | writes));
            function[block].live_in = live;
            self.writes.push(written);
        }
        let mut work: Vec<BlockId> = function.blocks.ids().collect();
        while let Some(block) = work.pop() {
            for incoming in &self.predecessors[block] {
                let new = function[block].live_in & !self.writes[incoming.block] & !function[incoming.block].live_in;
                if new != 0 {
                    function[incoming.block].live_in |= new;
                    work.push(incoming.block);
                }
            }
        }
    }
}

fn drop_dead_copies(function: &mut Function, block: BlockId) {
    let mut insts = std::mem::take(&mut function[block].insts);
    let (mut live, mut kept) = (function.live_out(block), insts.len());
    for index in (0..insts.len()).rev() {
        let (reads, writes) = function.masks(&insts[index]);
        if !insts[index].is_copy() || writes == 0 || writes & live != 0 {
            live = live & !writes | reads;
            kept -= 1;
            insts[kept] = insts[index];
        }
    }
    insts.drain(..kept);
    function[block].insts = insts;
}

/// Drops a comparison that starts a block if its one predecessor has just made the same. This comes
/// last, since prologues change the flags.
pub fn reuse_comparisons(function: &mut Function, predecessors: &Predecessors, machine: &dyn Machine) {
    let is_comparison = |function: &Function, inst: &Inst| {
        let in_registers = function.operands(inst).iter().all(|operand| operand.place.mask() != 0);
        in_registers && !inst.traits.contains(Traits::EFFECT) && function.masks(inst).1 == FLAGS && inst.reads == 0
    };
    // Against the order of the edges, so that each block still has its own comparison when it is asked.
    for block in function.blocks.ids().rev() {
        let (&[only], [first, _, ..]) = (&predecessors[block], &function[block].insts[..]) else { continue };
        let source = &function[only.block];
        if let [.., earlier, branch] = &source.insts[..]
            && branch.reads == FLAGS
            && source.framed == function[block].framed
            && is_comparison(function, first)
            && is_comparison(function, earlier)
            && machine.are_same(function, earlier, first)
        {
            function[block].insts.remove(0);
            function[block].live_in |= FLAGS;
        }
    }
}
