//! Puts the blocks of allocated code in their final order, with as few jumps as can be had cheaply.
//!
//! The order of the IR stands. A few copies on an edge move above the branch if the other path does not
//! mind, blocks that only jump are bypassed, and what remains on edges goes where it adds the fewest
//! jumps. At last a jump to a short exit or test, or to an interpreter's dispatch, becomes a repeat of it:
//! that saves the jump, and gives each handler an indirect jump with a history of its own.

use brisk_base::IdVec;

use super::function::{BlockId, FLAGS, Function, Kind, Mask, Predecessors, Traits, Visit};

/// How many copies may run on a path that does not need them.
const MOST_HOISTED: usize = 2;
/// How many instructions are repeated for a dispatch, over how many blocks, and for an exit.
const LONGEST_DISPATCH: usize = 14;
const MOST_REPEATED_BLOCKS: usize = 4;
const LONGEST_EXIT: usize = 3;
/// And for a test in a loop, such as that for its end.
const LONGEST_TEST: usize = 5;

/// `predecessors` are those of the function as it is, and are left as those of the layout.
pub fn arrange(function: &mut Function, predecessors: &mut Predecessors, callee_saved: Mask) {
    for block in function.blocks.ids() {
        if let [only] = predecessors[block] {
            hoist_copies(function, only.block, only.index as usize, callee_saved);
        }
    }
    let reached = bypass_jumps(function);
    function.layout.retain(|&block| reached[block]);
    function.find_predecessors(function.blocks.ids().filter(|&block| reached[block]), predecessors);
    place_edge_blocks(function, predecessors, &reached);
}

/// Moves a block of copies that has one predecessor above that one's branch.
fn hoist_copies(function: &mut Function, source: BlockId, index: usize, callee_saved: Mask) {
    let (from, block) = (&function[source], function[source].edges[index].target);
    let body = function[block].body();
    let is_candidate = from.edges.len() == 2
        && !from.terminator().traits.contains(Traits::DISPATCH)
        && function[block].terminator().kind == Kind::Jump
        && (1..=MOST_HOISTED).contains(&body.len())
        && from.edges[index].frequency * 8.0 >= from.frequency * body.len() as f32;
    let is_cheap = |inst| function.operands(inst).iter().all(|operand| function.slot_of(operand.place).is_none());
    if !is_candidate || !body.iter().all(|inst| inst.is_copy() && is_cheap(inst)) {
        return;
    }
    let masks = body.iter().map(|inst| function.masks(inst));
    let (reads, writes) =
        masks.fold((0, 0), |(all_read, all_written), (reads, writes)| (all_read | reads, all_written | writes));
    let wanted = function[from.edges[index ^ 1].target].live_in | function.masks(from.terminator()).0;
    if writes & (wanted | if from.framed { 0 } else { callee_saved }) != 0 {
        return;
    }
    // Before the comparison if possible, so that the processor can fuse that with the branch.
    let is_independent = |inst| {
        let (compared, set) = function.masks(inst);
        set & FLAGS != 0 && (compared | set) & writes == 0 && set & reads == 0
    };
    let at = from.body().len() - usize::from(from.body().last().is_some_and(is_independent));
    let count = body.len();
    let copies: Vec<_> = function[block].insts.drain(..count).collect();
    function[source].insts.splice(at..at, copies);
    function[block].live_in = function.live_out(block);
}

/// Returns which blocks are still reached.
fn bypass_jumps(function: &mut Function) -> IdVec<BlockId, bool> {
    let is_empty = |function: &Function, block: BlockId| {
        function[block].insts[0].kind == Kind::Jump && function[block].label.is_none()
    };
    let mut reached = IdVec::filled(false, function.blocks.len());
    let mut work = vec![function.layout[0]];
    reached[work[0]] = true;
    while let Some(block) = work.pop() {
        for index in 0..function[block].edges.len() {
            let hops = std::iter::successors(Some(function[block].edges[index].target), |&target| {
                is_empty(function, target).then(|| function[target].edges[0].target)
            });
            // The limit is for empty endless loops.
            let Some(target) = hops.take(16).last() else { continue };
            function[block].edges[index].target = target;
            work.extend((!std::mem::replace(&mut reached[target], true)).then_some(target));
        }
    }
    reached
}

/// The layout as a list that can grow anywhere.
struct Chain {
    next: IdVec<BlockId, Option<BlockId>>,
    previous: IdVec<BlockId, Option<BlockId>>,
    last: BlockId,
}

impl Chain {
    fn insert_after(&mut self, anchor: BlockId, block: BlockId) {
        let following = self.next[anchor].replace(block);
        (self.previous[block], self.next[block]) = (Some(anchor), following);
        match following {
            Some(following) => self.previous[following] = Some(block),
            None => self.last = block,
        }
    }

    /// How often a block runs into the next one.
    fn falls(&self, function: &Function, block: BlockId) -> f32 {
        let edges = &function[block].edges;
        let is_direct = edges.len() <= 2 && !function[block].terminator().traits.contains(Traits::DISPATCH);
        edges
            .iter()
            .take(if is_direct { 2 } else { 0 })
            .filter(|edge| Some(edge.target) == self.next[block])
            .map(|edge| edge.frequency)
            .sum()
    }
}

fn place_edge_blocks(function: &mut Function, predecessors: &Predecessors, reached: &IdVec<BlockId, bool>) {
    let (entry, none) = (function.layout[0], IdVec::filled(None, function.blocks.len()));
    let mut chain = Chain { next: none.clone(), previous: none, last: entry };
    function.layout[1..].iter().for_each(|&block| chain.insert_after(chain.last, block));
    let is_placed = |chain: &Chain, block: BlockId| block == entry || chain.previous[block].is_some();
    let mut waiting: Vec<BlockId> =
        function.blocks.ids().filter(|&block| reached[block] && !is_placed(&chain, block)).collect();
    waiting.sort_by(|&left, &right| function[right].frequency.total_cmp(&function[left].frequency));
    for block in waiting {
        let (target, frequency) = (function[block].edges.first().map(|edge| edge.target), function[block].frequency);
        let sources = predecessors[block].iter().filter(|incoming| is_placed(&chain, incoming.block));
        let source =
            sources.max_by(|left, right| left.frequency.total_cmp(&right.frequency)).map(|incoming| incoming.block);
        // How many jumps fewer are taken with the block after `anchor` than with it out of the way. A
        // jump that goes altogether counts more than a branch that is no longer taken.
        let gain = |anchor: BlockId| {
            let is_entered = Some(anchor) == source && !function[anchor].terminator().traits.contains(Traits::DISPATCH);
            let falls_on = target.is_some() && chain.next[anchor] == target;
            let broken = chain.falls(function, anchor) * if is_entered { 1.0 } else { 1.5 };
            frequency * (f32::from(u8::from(is_entered)) + 1.5 * f32::from(u8::from(falls_on))) - broken
        };
        let anchors = [target.and_then(|target| chain.previous[target]), source].into_iter().flatten();
        let best =
            anchors.max_by(|&left, &right| gain(left).total_cmp(&gain(right))).filter(|&anchor| gain(anchor) > 0.0);
        let nearby = || {
            let is_warm = |&source: &BlockId| frequency * 50.0 > function[source].frequency;
            let onward = std::iter::successors(source.filter(is_warm), |&earlier| chain.next[earlier]);
            onward.take(64).find(|&anchor| chain.falls(function, anchor) == 0.0)
        };
        chain.insert_after(best.or_else(nearby).unwrap_or(chain.last), block);
    }
    function.layout.clear();
    function.layout.extend(std::iter::successors(Some(entry), |&block| chain.next[block]));
}

/// The edge along which a block's last instruction would be a plain jump, were `next` to follow it.
fn jumps_along(function: &Function, block: BlockId, next: Option<BlockId>) -> Option<(BlockId, f32)> {
    let edges = &function[block].edges;
    if function[block].terminator().traits.contains(Traits::DISPATCH)
        || edges.iter().any(|edge| Some(edge.target) == next)
    {
        return None;
    }
    edges
        .iter()
        .max_by(|left, right| left.frequency.total_cmp(&right.frequency))
        .map(|edge| (edge.target, edge.frequency))
}

/// The blocks to repeat in place of a jump to `target`.
fn repeats(function: &Function, source: BlockId, target: BlockId, frequency: f32) -> Vec<BlockId> {
    let path = std::iter::successors(Some(target), |&block| jumps_along(function, block, None).map(|(next, _)| next));
    let mut length = 0;
    for (count, block) in path.clone().take(MOST_REPEATED_BLOCKS).enumerate() {
        let (insts, traits) = (&function[block].insts, function[block].terminator().traits);
        length += insts.len();
        let is_plain =
            insts.iter().take(LONGEST_DISPATCH).all(|inst| !inst.traits.intersects(Traits::OPAQUE | Traits::CALL));
        if !is_plain
            || length > LONGEST_DISPATCH
            || function[block].framed != function[source].framed
            || block == source
        {
            break;
        }
        let is_worth = if traits.contains(Traits::DISPATCH) {
            // Only a handler of this very dispatch runs often enough to matter.
            let is_loop = function[block].innermost.is_some() && function[block].frequency >= 4.0;
            is_loop
                && (length <= 2 || frequency * 16.0 * function[block].edges.len() as f32 >= function[block].frequency)
        } else if function[block].edges.len() == 2 {
            count == 0 && length <= LONGEST_TEST && frequency >= 1.0 && frequency * 8.0 >= function[block].frequency
        } else {
            traits.contains(Traits::EXIT) && length <= LONGEST_EXIT && (frequency >= 0.1 || !function[block].framed)
        };
        if is_worth {
            return path.take(count + 1).collect();
        }
    }
    Vec::new()
}

/// Makes the schedule from the layout.
pub fn schedule(function: &mut Function, may_grow: bool) {
    let mut schedule = std::mem::take(&mut function.schedule);
    schedule.clear();
    for (at, &block) in function.layout.iter().enumerate() {
        schedule.push(Visit { block, is_repeat: false, loop_length: None });
        if let Some((target, frequency)) =
            jumps_along(function, block, function.layout.get(at + 1).copied()).filter(|_| may_grow)
        {
            let blocks = repeats(function, block, target, frequency).into_iter();
            schedule.extend(blocks.map(|block| Visit { block, is_repeat: true, loop_length: None }));
        }
    }
    // Going backward, each block's own turn comes after those of all that jump back to it.
    let mut returning: IdVec<BlockId, (f32, u32)> = IdVec::filled((0.0, 0), function.blocks.len());
    let (mut next, mut to_end) = (None, 0);
    for visit in schedule.iter_mut().rev().filter(|_| may_grow) {
        let (block, after) = (&function[visit.block], to_end);
        to_end += block.insts.len() as u32;
        if !visit.is_repeat {
            for edge in block.edges.iter().take(2).filter(|edge| Some(edge.target) != next) {
                // The loop ends with the jump that brings most of the returns together.
                let (frequency, end) = &mut returning[edge.target];
                *end = if edge.frequency > *frequency { after } else { *end };
                *frequency += edge.frequency;
            }
            let (frequency, end) = returning[visit.block];
            visit.loop_length = (block.frequency >= 2.0 && frequency > 0.6 * block.frequency).then_some(to_end - end);
        }
        next = Some(visit.block);
    }
    function.schedule = schedule;
}
