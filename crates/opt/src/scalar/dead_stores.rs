//! Removes the writes that nothing can read.
//!
//! From each write, a search goes forward along every path. A path is done when the bytes have been
//! overwritten, or their object has gone: its lifetime ended, it was freed, or its function returned.

use brisk_base::{BitSet, IdVec};
use brisk_ir::{BlockId, Cfg, Function, Groups, Inst, Op, Value};

use crate::analysis::{Alias, Location, Object};
use crate::{Changed, Context, Pass, Unit};

/// The instructions and edges that one search may pass: for a local, and for other memory.
const LOCAL_BUDGET: usize = 80;
const BUDGET: usize = 24;

#[derive(Default)]
pub struct DeadStores {
    /// Each block's instructions that read or write.
    accesses: Groups<BlockId, Value>,
    visits: IdVec<BlockId, Option<Value>>,
    work: Vec<(BlockId, usize)>,
    dead: BitSet<Value>,
}

impl Pass for DeadStores {
    const NAME: &'static str = "dead-stores";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        let (cfg, alias) = (context.pruned_cfg(function), context.alias(function));
        for &block in cfg.order() {
            for &value in &function[block].insts {
                if matches!(function[value].op, Op::Load | Op::Trap) || Alias::writes_memory(&function[value]) {
                    self.accesses.push(block, value);
                }
            }
        }
        self.accesses.finish(function.blocks.len());
        self.visits.refill(None, function.blocks.len());
        self.dead.clear();
        let mut changed = Changed::Nothing;
        for &block in cfg.order() {
            let mut has_dead = false;
            for at in 0..self.accesses[block].len() {
                let value = self.accesses[block][at];
                let is_write = matches!(function[value].op, Op::Store | Op::MemCopy | Op::MemSet);
                if is_write
                    && !function[value].access().is_volatile()
                    && self.is_dead(&context.unit, function, &cfg, &alias, block, at)
                {
                    has_dead |= self.dead.insert(value);
                }
            }
            if has_dead {
                function[block].insts.retain(|&value| !self.dead.contains(value));
                changed = Changed::Instructions;
            }
        }
        changed
    }
}

impl DeadStores {
    fn is_dead(
        &mut self,
        unit: &Unit<'_>,
        function: &Function,
        cfg: &Cfg,
        alias: &Alias,
        start: BlockId,
        at: usize,
    ) -> bool {
        let write = self.accesses[start][at];
        let location = alias.location(function, &function[write]);
        let is_local = match location.object {
            Object::Slot(_) => true,
            Object::Fresh(maker) => function[maker].op != Op::Call || !alias.escapes(location.object),
            _ => false,
        };
        let mut budget = if is_local { LOCAL_BUDGET } else { BUDGET };
        // Within its own block, several small writes may cover it between them.
        let mut uncovered = bytes_of(&location, &location);
        self.work.clear();
        self.work.push((start, at + 1));
        'paths: while let Some((block, from)) = self.work.pop() {
            // A write that is already known to be dead cannot be the reason why another is.
            for &value in self.accesses[block][from..].iter().filter(|&&value| !self.dead.contains(value)) {
                let inst = &function[value];
                if budget == 0
                    || alias.may_read(unit, function, inst, &location) && !frees(unit, function, inst, &location)
                {
                    return false;
                }
                budget -= 1;
                let is_gone = match inst.op {
                    Op::Store | Op::MemCopy | Op::MemSet if value != write => {
                        let written = alias.location(function, inst);
                        if from != 0 && location.size <= u128::BITS && written.size != Location::UNBOUNDED {
                            uncovered &= !bytes_of(&location, &written);
                        }
                        uncovered == 0 || written.contains(&location)
                    }
                    Op::SlotEnd => inst.a.as_slot().map(Object::Slot) == Some(location.object),
                    _ => frees(unit, function, inst, &location),
                };
                if is_gone {
                    continue 'paths;
                }
            }
            let edges = &function[block].edges;
            if edges.len() > budget || function[function.terminator(block)].op == Op::Return && !is_local {
                return false;
            }
            budget -= edges.len();
            for edge in edges {
                // Another round of a loop may give the base another value.
                if cfg.rank(edge.target) <= cfg.rank(block) && location.base.as_slot().is_none() {
                    return false;
                }
                if self.visits[edge.target].replace(write) != Some(write) {
                    self.work.push((edge.target, 0));
                }
            }
        }
        true
    }
}

/// A bit for each of the first 128 bytes of `whole` that `part` certainly holds.
fn bytes_of(whole: &Location, part: &Location) -> u128 {
    let below = |end: i64| u128::MAX.unbounded_shr(128 - end.saturating_sub(whole.offset).clamp(0, 128) as u32);
    if whole.base == part.base { below(part.end()) & !below(part.offset) } else { 0 }
}

fn frees(unit: &Unit<'_>, function: &Function, inst: &Inst, location: &Location) -> bool {
    inst.op == Op::Call
        && function.list(inst.b) == [location.base]
        && location.offset >= 0
        && unit.library_callee(inst) == Some(b"free")
}
