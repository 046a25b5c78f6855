//! Orders the blocks so that the likely path falls through.
//!
//! As Pettis and Hansen do, it joins blocks into chains along the heaviest edges first. Then it places the
//! chains, finishing each loop before it leaves it, and puts those that only rare edges reach at the end.

use brisk_base::{BitSet, IdVec};
use brisk_ir::{BlockId, Cfg, Edge, Frequencies, Function, LoopId, Loops, Op};

use super::estimate::is_rare;
use crate::{Changed, Context, Pass};

#[derive(Clone, Copy, Default)]
struct Link {
    previous: Option<BlockId>,
    next: Option<BlockId>,
    /// For the first or last block of a chain of several, the block at its other end.
    other_end: Option<BlockId>,
}

#[derive(Default)]
pub struct Layout {
    warm: BitSet<BlockId>,
    placed: BitSet<BlockId>,
    edges: Vec<(f32, BlockId, BlockId)>,
    links: IdVec<BlockId, Link>,
    /// How many of each loop's blocks are known to need no more placing.
    cursors: IdVec<LoopId, usize>,
}

impl Pass for Layout {
    const NAME: &'static str = "layout";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        if function.layout.len() == 1 {
            return Changed::Nothing;
        }
        let cfg = context.pruned_cfg(function);
        let (loops, frequencies) = (context.loops(function), context.frequencies(function));
        self.find_warm(function, &cfg, &loops);
        self.weigh_edges(function, &cfg, &loops, &frequencies);
        self.join_chains(function.blocks.len());
        self.placed.clear();
        self.cursors.refill(0, loops.ids().len());
        function.layout.clear();
        for warm in [true, false] {
            for &block in loops.order() {
                let mut next = Some(block).filter(|&block| self.warm.contains(block) == warm);
                while let Some(block) = next.filter(|&block| !self.placed.contains(block)) {
                    let last = self.place_chain(function, block);
                    next = if warm { self.follower(function, &loops, last) } else { None };
                }
            }
        }
        Changed::Instructions
    }
}

impl Layout {
    fn find_warm(&mut self, function: &Function, cfg: &Cfg, loops: &Loops) {
        self.warm.clear();
        self.warm.insert(function.entry());
        for &block in cfg.order() {
            if self.warm.contains(block) {
                let leaves = |target| loops.innermost(block).is_some_and(|inner| !loops.contains(inner, target));
                for edge in &function[block].edges {
                    // A loop that goes round very often is still left.
                    let returns = || function[function.terminator(edge.target)].op != Op::Unreachable;
                    if !is_rare(edge.probability) || leaves(edge.target) && returns() {
                        self.warm.insert(edge.target);
                    }
                }
            }
        }
    }

    fn weigh_edges(&mut self, function: &Function, cfg: &Cfg, loops: &Loops, frequencies: &Frequencies) {
        self.edges.clear();
        for &block in cfg.order() {
            let op = function[function.terminator(block)].op;
            if !matches!(op, Op::Jump | Op::Branch) {
                continue;
            }
            for (edge, fraction) in function[block].edges.iter().zip(function[block].edge_fractions()) {
                let target = edge.target;
                let leaves = loops.innermost(block).is_some_and(|inner| !loops.contains(inner, target));
                let goes_back = cfg.rank(target) <= cfg.rank(block);
                // A loop that tests at the top is turned, so that the test follows the body.
                let turns = op == Op::Jump && function[function.terminator(target)].op == Op::Branch;
                if leaves || goes_back && !turns || self.warm.contains(block) != self.warm.contains(target) {
                    continue;
                }
                // Falling past an arm costs that arm two jumps, so it must be twice as likely.
                let rejoins = |arm: &Edge| matches!(&function[arm.target].edges[..], [only] if only.target == target);
                let skips = op == Op::Branch && function[block].edges.iter().any(rejoins);
                self.edges.push((frequencies[block] * fraction * if skips { 0.49 } else { 1.0 }, block, target));
            }
        }
        self.edges.sort_by(|first, second| second.0.total_cmp(&first.0));
    }

    fn join_chains(&mut self, block_count: usize) {
        self.links.refill(Link::default(), block_count);
        for &(_, from, to) in &self.edges {
            let (first, last) = (self.links[from].other_end.unwrap_or(from), self.links[to].other_end.unwrap_or(to));
            if self.links[from].next.is_none() && self.links[to].previous.is_none() && first != to {
                (self.links[from].next, self.links[to].previous) = (Some(to), Some(from));
                (self.links[first].other_end, self.links[last].other_end) = (Some(last), Some(first));
            }
        }
    }

    /// Places the chain that holds a block, and returns its last.
    fn place_chain(&mut self, function: &mut Function, mut block: BlockId) -> BlockId {
        while let Some(previous) = self.links[block].previous {
            block = previous;
        }
        loop {
            function.layout.push(block);
            self.placed.insert(block);
            match self.links[block].next {
                Some(next) => block = next,
                None => return block,
            }
        }
    }

    /// What should follow `last`: the rest of the loops around it, then where it leads.
    fn follower(&mut self, function: &Function, loops: &Loops, last: BlockId) -> Option<BlockId> {
        let is_waiting = |block: BlockId| self.warm.contains(block) && !self.placed.contains(block);
        let successor_in = |around: Option<LoopId>| {
            let edges = function[last].edges.iter().filter(|edge| is_waiting(edge.target));
            let inside = edges.filter(|edge| around.is_none_or(|around| loops.contains(around, edge.target)));
            inside.rev().max_by_key(|edge| edge.probability).map(|edge| edge.target)
        };
        for around in std::iter::successors(loops.innermost(last), |&inner| loops[inner].parent) {
            let rest = &loops.blocks(around)[self.cursors[around]..];
            let skipped = rest.iter().take_while(|&&block| !is_waiting(block)).count();
            self.cursors[around] += skipped;
            if let Some(&block) = rest.get(skipped) {
                return successor_in(Some(around)).or(Some(block));
            }
        }
        successor_in(None)
    }
}
