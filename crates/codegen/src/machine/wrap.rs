//! Shrink-wrapping: a path that needs no frame runs neither prologue nor epilogue.
//!
//! A block is *framed* if it needs the frame or can follow one that does, and the prologue runs on the
//! edges that enter those blocks. This is worked out twice. Before allocation only calls and slots need
//! the frame, and the outcome tells the allocator where to keep away from callee-saved registers. After
//! allocation it is decided for good.

use brisk_base::IdVec;

use super::function::{BlockId, Function, Kind, Mask, Traits, UNREACHED};

/// How many copies of the prologue a function may have.
const MOST_PROLOGUES: usize = 3;
/// The share of the calls that must get by without a frame.
const LEAST_GAIN: f32 = 0.1;
/// An exit block up to this length is repeated for the paths that have no frame.
const LONGEST_EXIT: usize = 6;

fn needs_frame(function: &Function, block: BlockId, callee_saved: Mask) -> bool {
    function[block].insts.iter().any(|inst| {
        inst.traits.intersects(Traits::CALL | Traits::NEEDS_FRAME)
            || function.masks(inst).1 & callee_saved != 0
            || function.operands(inst).iter().any(|operand| function.slot_of(operand.place).is_some())
    })
}

/// Frames the blocks in `work` and all that can follow them.
fn spread(function: &mut Function, mut work: Vec<BlockId>) {
    while let Some(block) = work.pop() {
        if !std::mem::replace(&mut function[block].framed, true) {
            work.extend(
                function[block].edges.iter().map(|edge| edge.target).filter(|&target| !function[target].framed),
            );
        }
    }
}

fn frame_all(function: &mut Function) {
    function.blocks.iter_mut().for_each(|block| block.framed = true);
}

/// Returns whether the entry is left without a frame.
fn mark(function: &mut Function, blocks: &[BlockId], callee_saved: Mask) -> bool {
    if needs_frame(function, function.layout[0], callee_saved) {
        frame_all(function);
        return false;
    }
    blocks.iter().for_each(|&block| function[block].framed = false);
    let needing = blocks.iter().copied().filter(|&block| needs_frame(function, block, callee_saved)).collect();
    spread(function, needing);
    true
}

/// The edges on which the prologue runs, by their targets.
fn entering(function: &Function, blocks: &[BlockId]) -> Vec<(BlockId, BlockId, usize)> {
    let frameless = blocks.iter().filter(|&&block| !function[block].framed);
    let edges = frameless.flat_map(|&block| {
        function[block].edges.iter().enumerate().map(move |(index, edge)| (edge.target, block, index))
    });
    let mut edges: Vec<_> = edges.filter(|&(target, ..)| function[target].framed).collect();
    edges.sort_unstable();
    edges
}

/// Frames what would gain nothing without a frame, and then more until few prologues are needed.
fn settle(function: &mut Function, blocks: &[BlockId]) {
    let mut predecessors = Default::default();
    function.find_predecessors(blocks.iter().copied().filter(|&block| !function[block].framed), &mut predecessors);
    for _ in 0..6 {
        let mut escapes: IdVec<BlockId, bool> = IdVec::filled(false, function.blocks.len());
        let is_exit =
            |&block: &BlockId| !function[block].framed && function[block].terminator().traits.contains(Traits::EXIT);
        let mut work: Vec<BlockId> = blocks.iter().copied().filter(is_exit).collect();
        let gain: f32 = work.iter().map(|&exit| function[exit].frequency).sum();
        while let Some(block) = work.pop() {
            if !std::mem::replace(&mut escapes[block], true) {
                work.extend(predecessors[block].iter().map(|incoming| incoming.block));
            }
        }
        // A dead end that needs no frame, such as a trap, is better off without one.
        let is_useless = |&block: &BlockId| !escapes[block] && !function[block].edges.is_empty();
        spread(function, blocks.iter().copied().filter(is_useless).collect());
        let mut edges = entering(function, blocks);
        // The targets of a computed jump have no edge to put a prologue on.
        let awkward = edges.iter().find(|&&(target, ..)| function[target].label.is_some()).map(|edge| edge.1);
        let latest = awkward.or(edges.iter().map(|edge| edge.1).max_by_key(|&source| function[source].rank));
        edges.dedup_by_key(|edge| edge.0);
        match latest {
            None => return,
            Some(_) if gain < LEAST_GAIN => break,
            Some(_) if edges.len() <= MOST_PROLOGUES && awkward.is_none() => return,
            Some(source) => spread(function, vec![source]),
        }
    }
    frame_all(function);
}

/// Marks the blocks that had better run without a frame. A leaf function is left all framed: whether
/// it needs a frame anywhere is the allocator's choice.
pub fn plan(function: &mut Function) {
    let mut blocks: Vec<BlockId> = function.blocks.ids().filter(|&block| function[block].rank != UNREACHED).collect();
    if !mark(function, &blocks, 0) || blocks.iter().all(|&block| !function[block].framed) {
        return frame_all(function);
    }
    let edges = entering(function, &blocks);
    let is_short_exit = |&(target, ..): &(BlockId, BlockId, usize)| {
        let block = &function[target];
        block.terminator().traits.contains(Traits::EXIT)
            && block.insts.len() <= LONGEST_EXIT
            && block.label.is_none()
            && !needs_frame(function, target, 0)
    };
    let exits: Vec<_> = edges.into_iter().filter(is_short_exit).collect();
    let gain: f32 = exits.iter().map(|&(_, source, index)| function[source].edges[index].frequency).sum();
    for group in exits.chunk_by(|left, right| left.0 == right.0).filter(|_| gain >= LEAST_GAIN) {
        // All the edges to one exit share one copy of it.
        let (_, source, index) = group[0];
        let copy = function.split_edge(source, index);
        for &(_, source, index) in &group[1..] {
            function[copy].frequency += function[source].edges[index].frequency;
            function[source].edges[index].target = copy;
        }
        function.absorb_target(copy);
        function[copy].framed = false;
        blocks.push(copy);
    }
    settle(function, &blocks);
}

/// Decides which blocks of the layout are framed. Returns blocks that only run the prologue and jump:
/// they are framed, and the only framed ones that a block without a frame leads to.
pub fn decide(function: &mut Function, callee_saved: Mask, shrinks: bool) -> Vec<BlockId> {
    let blocks = function.layout.clone();
    if !shrinks || !mark(function, &blocks, callee_saved) {
        frame_all(function);
        return Vec::new();
    }
    settle(function, &blocks);
    let edges = entering(function, &blocks);
    let groups = edges.chunk_by(|left, right| left.0 == right.0);
    let landing = |group: &[(BlockId, BlockId, usize)]| {
        let (target, source, index) = group[0];
        let landing = function.split_edge(source, index);
        group.iter().for_each(|&(_, source, index)| function[source].edges[index].target = landing);
        let at = function.layout.iter().position(|&block| block == target).unwrap_or(0);
        let before = function.layout[at - 1];
        let falls_in = function[before].framed && function[before].edges.iter().any(|edge| edge.target == target);
        let source_at = function.layout.iter().position(|&block| block == source).unwrap_or(0);
        let follows_source = falls_in && function[source].terminator().kind == Kind::Jump;
        let end = function.layout.len();
        function.layout.insert(
            if follows_source {
                source_at + 1
            } else if falls_in {
                end
            } else {
                at
            },
            landing,
        );
        landing
    };
    groups.map(landing).collect()
}
