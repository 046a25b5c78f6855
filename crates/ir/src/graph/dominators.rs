//! The dominator tree. A block dominates another if every path from the entry to the other passes it.
//!
//! The method is Georgiadis's Semi-NCA: find each block's semidominator as Lengauer and Tarjan do, then
//! take its dominator to be the nearest common ancestor of that and its parent in the search. Numbering
//! the tree in preorder makes a query one comparison.

use brisk_base::IdVec;

use super::cfg::UNREACHED;
use crate::{BlockId, Cfg, Groups};

#[derive(Clone, Copy, Debug)]
struct Node {
    parent: Option<BlockId>,
    depth: u32,
    /// Its subtree is `preorder[first..first + size]`.
    first: u32,
    size: u32,
}

/// Each field is a position in the depth-first search.
#[derive(Clone, Copy, Debug)]
struct Vertex {
    ancestor: u32,
    /// The least semidominator on the path up to, but without, `ancestor`.
    least: u32,
    semidominator: u32,
    dominator: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Dominators {
    nodes: IdVec<BlockId, Node>,
    children: Groups<BlockId, BlockId>,
    preorder: Vec<BlockId>,
    vertices: Vec<Vertex>,
    path: Vec<u32>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Dominators {
        let mut dominators = Dominators::default();
        dominators.compute(cfg);
        dominators
    }

    pub fn compute(&mut self, cfg: &Cfg) {
        self.vertices.clear();
        self.vertices.extend((0..).zip(&cfg.search).map(|(at, &(_, parent))| Vertex {
            ancestor: parent,
            least: at,
            semidominator: parent,
            dominator: parent,
        }));
        for (at, &(block, parent)) in cfg.search.iter().enumerate().skip(1).rev() {
            let mut least = parent;
            if let edges @ [_, _, ..] = cfg.predecessors(block) {
                for edge in edges {
                    least = least.min(self.least_above(cfg.search_positions[edge.block], at as u32));
                }
            }
            (self.vertices[at].semidominator, self.vertices[at].least) = (least, least);
        }
        self.nodes.refill(Node { parent: None, depth: 0, first: UNREACHED, size: 0 }, cfg.block_count());
        for (at, &(block, _)) in cfg.search.iter().enumerate().skip(1) {
            let Vertex { mut dominator, semidominator, .. } = self.vertices[at];
            while dominator > semidominator {
                dominator = self.vertices[dominator as usize].dominator;
            }
            self.vertices[at].dominator = dominator;
            self.nodes[block].parent = Some(cfg.search[dominator as usize].0);
        }
        self.number(cfg);
    }

    /// The least semidominator among `start` and those of its ancestors that come after `limit`.
    fn least_above(&mut self, start: u32, limit: u32) -> u32 {
        let mut top = start;
        while self.vertices[top as usize].ancestor > limit {
            self.path.push(top);
            top = self.vertices[top as usize].ancestor;
        }
        let Vertex { ancestor, mut least, .. } = self.vertices[top as usize];
        while let Some(below) = self.path.pop() {
            let vertex = &mut self.vertices[below as usize];
            least = least.min(vertex.least);
            (vertex.ancestor, vertex.least) = (ancestor, least);
        }
        least
    }

    fn number(&mut self, cfg: &Cfg) {
        for &block in cfg.order().iter().rev() {
            self.nodes[block].size += 1;
            if let Node { parent: Some(parent), size, .. } = self.nodes[block] {
                self.nodes[parent].size += size;
            }
        }
        for &block in cfg.order() {
            if let Some(parent) = self.nodes[block].parent {
                self.children.push(parent, block);
            }
        }
        self.children.finish(cfg.block_count());
        self.preorder.clear();
        self.preorder.extend_from_slice(cfg.order());
        self.nodes[cfg.order()[0]].first = 0;
        for &block in cfg.order() {
            let Node { mut first, depth, .. } = self.nodes[block];
            self.preorder[first as usize] = block;
            for &child in &self.children[block] {
                let node = &mut self.nodes[child];
                (node.first, node.depth) = (first + 1, depth + 1);
                first += node.size;
            }
        }
    }

    /// The immediate dominator. The entry and unreachable blocks have none.
    #[inline]
    pub fn parent(&self, block: BlockId) -> Option<BlockId> {
        self.nodes[block].parent
    }

    /// In reverse postorder.
    #[inline]
    pub fn children(&self, block: BlockId) -> &[BlockId] {
        &self.children[block]
    }

    /// Zero for the entry.
    #[inline]
    pub fn depth(&self, block: BlockId) -> u32 {
        self.nodes[block].depth
    }

    /// A reachable block dominates itself. It is false if either is unreachable.
    #[inline]
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        self.nodes[below].first.wrapping_sub(self.nodes[above].first) < self.nodes[above].size
    }

    /// The nearest block that dominates two reachable blocks. It walks up from `first`.
    pub fn common(&self, mut first: BlockId, second: BlockId) -> BlockId {
        while !self.dominates(first, second)
            && let Some(parent) = self.parent(first)
        {
            first = parent;
        }
        first
    }

    /// The tree in preorder. Without irreducible cycles, only the back edges of loops go backward in it.
    #[inline]
    pub fn preorder(&self) -> &[BlockId] {
        &self.preorder
    }

    /// A reachable block and all that it dominates, in preorder.
    pub fn subtree(&self, block: BlockId) -> &[BlockId] {
        &self.preorder[self.nodes[block].first as usize..][..self.nodes[block].size as usize]
    }
}
