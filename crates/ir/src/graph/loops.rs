//! The forest of natural loops.
//!
//! An edge to a block that dominates its source is a back edge, and that block is a loop's header. The
//! loop is all that reaches a back edge without passing the header. A cycle with several entries is not
//! a loop. Inner loops are found first, by walking backward, and an outer walk steps over each at once.

use std::ops::Index;

use brisk_base::{IdVec, define_id};

use super::cfg::UNREACHED;
use crate::{BlockId, Cfg, Dominators, EdgeId, Function};

define_id!(
    /// A loop's id is less than that of any loop around it.
    pub LoopId, "loop"
);

#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub header: BlockId,
    pub parent: Option<LoopId>,
    /// One for an outermost loop.
    pub depth: u32,
    pub is_innermost: bool,
    /// Its blocks are `order[first..first + size]`.
    first: u32,
    size: u32,
    /// A loop around it, or itself: a union-find link to the outermost one found so far.
    outer: LoopId,
}

#[derive(Clone, Debug, Default)]
pub struct Loops {
    loops: IdVec<LoopId, Loop>,
    innermost: IdVec<BlockId, Option<LoopId>>,
    order: Vec<BlockId>,
    positions: IdVec<BlockId, u32>,
    work: Vec<BlockId>,
    cursors: IdVec<LoopId, u32>,
}

impl Loops {
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Loops {
        let mut loops = Loops::default();
        loops.compute(cfg, dominators);
        loops
    }

    pub fn compute(&mut self, cfg: &Cfg, dominators: &Dominators) {
        self.loops.clear();
        self.innermost.refill(None, cfg.block_count());
        for &header in cfg.order().iter().rev() {
            let sources = cfg.predecessors(header).iter().rev().map(|edge| edge.block);
            let later = sources.take_while(|&source| cfg.rank(source) >= cfg.rank(header));
            self.work.extend(later.filter(|&source| dominators.dominates(header, source)));
            if !self.work.is_empty() {
                self.gather(cfg, header);
            }
        }
        self.arrange(cfg);
    }

    /// Makes a loop of all that reaches the blocks in `work`.
    fn gather(&mut self, cfg: &Cfg, header: BlockId) {
        let id = self.loops.next_id();
        self.loops.push(Loop { header, parent: None, depth: 1, is_innermost: true, first: 0, size: 1, outer: id });
        self.innermost[header] = Some(id);
        while let Some(mut block) = self.work.pop() {
            if let Some(inner) = self.innermost[block] {
                let inner = self.outermost(inner);
                if inner == id {
                    continue;
                }
                (self.loops[inner].parent, self.loops[inner].outer) = (Some(id), id);
                self.loops[id].size += self.loops[inner].size;
                self.loops[id].is_innermost = false;
                block = self.loops[inner].header;
            } else {
                self.innermost[block] = Some(id);
                self.loops[id].size += 1;
            }
            self.work.extend(cfg.predecessors(block).iter().map(|edge| edge.block));
        }
    }

    fn outermost(&mut self, mut id: LoopId) -> LoopId {
        while self.loops[id].outer != id {
            self.loops[id].outer = self.loops[self.loops[id].outer].outer;
            id = self.loops[id].outer;
        }
        id
    }

    /// Gives each loop a range of the order, where its header stands in reverse postorder.
    fn arrange(&mut self, cfg: &Cfg) {
        self.order.clear();
        self.order.extend_from_slice(cfg.order());
        self.positions.refill(UNREACHED, cfg.block_count());
        self.cursors.refill(0, self.loops.len());
        let mut outside = 0;
        for &block in cfg.order() {
            let headed = self.headed_by(block);
            let (around, size) = headed.map_or((self.innermost[block], 1), |id| (self[id].parent, self[id].size));
            let cursor = around.map_or(&mut outside, |around| &mut self.cursors[around]);
            let position = std::mem::replace(cursor, *cursor + size);
            if let Some(id) = headed {
                self.cursors[id] = position + 1;
                self.loops[id].first = position;
                self.loops[id].depth = around.map_or(1, |around| self[around].depth + 1);
            }
            self.positions[block] = position;
            self.order[position as usize] = block;
        }
    }

    /// Inner loops come before those around them.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = LoopId> + ExactSizeIterator + use<> {
        self.loops.ids()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.loops.is_empty()
    }

    /// The innermost loop that holds a block.
    #[inline]
    pub fn innermost(&self, block: BlockId) -> Option<LoopId> {
        self.innermost.get(block.index()).copied().flatten()
    }

    #[inline]
    pub fn headed_by(&self, block: BlockId) -> Option<LoopId> {
        self.innermost(block).filter(|&id| self[id].header == block)
    }

    /// How many loops hold a block.
    #[inline]
    pub fn depth(&self, block: BlockId) -> u32 {
        self.innermost(block).map_or(0, |id| self[id].depth)
    }

    #[inline]
    pub fn contains(&self, id: LoopId, block: BlockId) -> bool {
        self.positions.get(block.index()).is_some_and(|at| at.wrapping_sub(self[id].first) < self[id].size)
    }

    /// A loop's part of [`Loops::order`]: the header first, and inner loops included.
    #[inline]
    pub fn blocks(&self, id: LoopId) -> &[BlockId] {
        &self.order[self[id].first as usize..][..self[id].size as usize]
    }

    /// A reverse postorder of the reachable blocks in which each loop is in one piece.
    #[inline]
    pub fn order(&self) -> &[BlockId] {
        &self.order
    }

    /// A reachable block's position in [`Loops::order`].
    #[inline]
    pub fn position(&self, block: BlockId) -> u32 {
        self.positions[block]
    }

    /// The edges that leave a loop.
    pub fn exits(&self, function: &Function, id: LoopId) -> impl Iterator<Item = EdgeId> {
        let edges = self.blocks(id).iter().flat_map(|&block| function.edge_ids(block));
        edges.filter(move |&edge| !self.contains(id, function[edge].target))
    }
}

impl Index<LoopId> for Loops {
    type Output = Loop;

    #[inline]
    fn index(&self, id: LoopId) -> &Loop {
        &self.loops[id]
    }
}
