//! Predecessors, and the orders of a depth-first search from the entry.

use std::ops::{Index, IndexMut};

use brisk_base::IdVec;

use crate::{BlockId, Edge, Function, Groups};

/// Edge number `index` out of `block`. A function can be indexed by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EdgeId {
    pub block: BlockId,
    pub index: u32,
}

impl EdgeId {
    #[inline]
    pub fn new(block: BlockId, index: usize) -> EdgeId {
        EdgeId { block, index: index as u32 }
    }
}

impl Index<EdgeId> for Function {
    type Output = Edge;

    #[inline]
    fn index(&self, edge: EdgeId) -> &Edge {
        &self[edge.block].edges[edge.index as usize]
    }
}

impl IndexMut<EdgeId> for Function {
    #[inline]
    fn index_mut(&mut self, edge: EdgeId) -> &mut Edge {
        &mut self[edge.block].edges[edge.index as usize]
    }
}

pub(super) const UNREACHED: u32 = u32::MAX;

#[derive(Clone, Debug, Default)]
pub struct Cfg {
    order: Vec<BlockId>,
    ranks: IdVec<BlockId, u32>,
    predecessors: Groups<BlockId, EdgeId>,
    /// The blocks as the search first met them, each with the position here of the one that it came from.
    pub(super) search: Vec<(BlockId, u32)>,
    pub(super) search_positions: IdVec<BlockId, u32>,
    stack: Vec<(BlockId, u32)>,
}

impl Cfg {
    pub fn new(function: &Function) -> Cfg {
        let mut cfg = Cfg::default();
        cfg.compute(function);
        cfg
    }

    pub fn compute(&mut self, function: &Function) {
        let (entry, count) = (function.entry(), function.blocks.len());
        self.order.clear();
        self.search.clear();
        self.search_positions.refill(UNREACHED, count);
        self.search_positions[entry] = 0;
        self.search.push((entry, 0));
        self.stack.push((entry, function[entry].edges.len() as u32));
        // The last edge is searched first, so that the first edge's target comes first in the order.
        while let Some((block, edges_left)) = self.stack.last_mut() {
            if *edges_left == 0 {
                self.order.push(*block);
                self.stack.pop();
                continue;
            }
            *edges_left -= 1;
            let target = function[*block].edges[*edges_left as usize].target;
            if self.search_positions[target] == UNREACHED {
                self.search_positions[target] = self.search.len() as u32;
                self.search.push((target, self.search_positions[*block]));
                self.stack.push((target, function[target].edges.len() as u32));
            }
        }
        self.order.reverse();
        self.ranks.refill(UNREACHED, count);
        for (rank, &block) in self.order.iter().enumerate() {
            self.ranks[block] = rank as u32;
            for (index, edge) in function[block].edges.iter().enumerate() {
                self.predecessors.push(edge.target, EdgeId::new(block, index));
            }
        }
        self.predecessors.finish(count);
    }

    /// The reachable blocks in reverse postorder: every edge goes forward unless it closes a cycle.
    #[inline]
    pub fn order(&self) -> &[BlockId] {
        &self.order
    }

    /// A reachable block's position in [`Cfg::order`].
    #[inline]
    pub fn rank(&self, block: BlockId) -> u32 {
        self.ranks[block]
    }

    #[inline]
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.ranks.get(block.index()).is_some_and(|&rank| rank != UNREACHED)
    }

    /// The edges into a block from reachable blocks, by the rank of their sources.
    #[inline]
    pub fn predecessors(&self, block: BlockId) -> &[EdgeId] {
        &self.predecessors[block]
    }

    /// How many block ids the function had.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.ranks.len()
    }
}
