//! Lets slots that are never in use together share their room, and lays the rest out.
//!
//! A spill slot is in use wherever its variable is live. A slot of the IR is in use from any mention of
//! it, or of a pointer derived from it, up to the next `SlotEnd`.

use brisk_base::{IdVec, align_up};
use brisk_ir::{self as ir, Groups, Loops, Op, SlotId, Value};

use super::function::Function;
use super::range::{Interval, Range};

/// How many rooms a slot is tried in, which keeps the cost linear.
const MOST_TRIES: usize = 48;
/// How many blocks the search for lifetimes may visit for each instruction.
const WORK_PER_INSTRUCTION: usize = 16;

/// Each slot moves into the first room that it fits and finds vacant. The largest go first.
pub fn share(function: &mut Function, mut lifetimes: Vec<(SlotId, Range)>) {
    lifetimes.sort_by_key(|&(slot, _)| std::cmp::Reverse(function.slots[slot].size));
    let mut rooms: Vec<(SlotId, Range)> = Vec::new();
    for (slot, lifetime) in lifetimes {
        let first = rooms.len().saturating_sub(MOST_TRIES);
        let Some((room, occupied)) = rooms[first..].iter_mut().find(|(_, occupied)| !occupied.overlaps(&lifetime))
        else {
            rooms.push((slot, lifetime));
            continue;
        };
        occupied.add(&lifetime);
        function.slots[slot].shares = Some(*room);
        function.slots[*room].align = function.slots[*room].align.max(function.slots[slot].align);
    }
}

#[derive(Clone, Copy)]
struct Event {
    block: ir::BlockId,
    point: u32,
    is_end: bool,
}

/// The lifetimes of the slots that have a `SlotEnd`.
pub fn lifetimes(source: &ir::Function, loops: &Loops) -> Vec<(SlotId, Range)> {
    let mut can_share: IdVec<SlotId, bool> = IdVec::filled(false, source.slots.len());
    if source.slots.len() > 1 {
        let ends = source.insts.iter().filter(|inst| inst.op == Op::SlotEnd);
        ends.filter_map(|end| end.a.as_slot()).for_each(|slot| can_share[slot] = true);
    }
    if can_share.iter().filter(|&&can| can).count() < 2 {
        return Vec::new();
    }
    let (events, spans) = find_events(source, loops, &mut can_share);
    let mut entered: IdVec<ir::BlockId, Option<SlotId>> = IdVec::filled(None, source.blocks.len());
    let mut work_left = 10_000 + WORK_PER_INSTRUCTION * source.insts.len();
    let mut lifetimes = Vec::new();
    for slot in source.slots.ids().filter(|&slot| can_share[slot] && events[slot].iter().any(|event| !event.is_end)) {
        let events = &events[slot];
        let mentions = events.iter().enumerate().filter(|&(index, event)| {
            !event.is_end && events[..index].last().is_none_or(|before| before.is_end || before.block != event.block)
        });
        let mut work: Vec<(ir::BlockId, u32)> = mentions.map(|(_, event)| (event.block, event.point)).collect();
        let mut intervals = Vec::new();
        while let Some((block, from)) = work.pop() {
            let Some(left) = work_left.checked_sub(1) else { return lifetimes };
            work_left = left;
            let later = events[events.partition_point(|event| event.point < from)..].iter();
            let end = later.take_while(|event| event.block == block).find(|event| event.is_end);
            intervals.push(Interval::new(from, end.map_or(spans[block].to, |end| end.point)));
            for edge in source[block].edges.iter().filter(|_| end.is_none()) {
                if entered[edge.target].replace(slot) != Some(slot) {
                    work.push((edge.target, spans[edge.target].from));
                }
            }
        }
        intervals.sort_unstable_by_key(|interval| interval.from);
        lifetimes.push((slot, intervals.into_iter().collect()));
    }
    lifetimes
}

/// Each slot's mentions and ends in order, and each block's points. A value that comes from two slots could stand
/// for only one of them, so those cannot share.
fn find_events(
    source: &ir::Function,
    loops: &Loops,
    can_share: &mut IdVec<SlotId, bool>,
) -> (Groups<SlotId, Event>, IdVec<ir::BlockId, Interval>) {
    let mut bases: IdVec<Value, Option<SlotId>> = IdVec::filled(None, source.insts.len());
    let mut spans = IdVec::filled(Interval::default(), source.blocks.len());
    let (mut events, mut point) = (Groups::default(), 0);
    for &block in loops.order() {
        spans[block].from = point;
        for &value in &source[block].insts {
            let op = source[value].op;
            let mut derived = None;
            let base = |operand: ir::Operand| operand.as_slot().or_else(|| bases[operand.as_value()?]);
            source.for_each_operand(value, |operand| {
                let Some(slot) = base(operand) else { return };
                events.push(slot, Event { block, point, is_end: op == Op::SlotEnd });
                // Any arithmetic may make a pointer, and one result may serve several lifetimes.
                if op.is_pure()
                    && source[value].ty.size() >= 8
                    && let Some(other) = derived.replace(slot).filter(|&other| other != slot)
                {
                    (can_share[slot], can_share[other]) = (false, false);
                }
            });
            // A pointer that crosses an edge is not followed, and keeps its slot in use until an end.
            for arg in source[block].edges.iter().filter(|_| op.is_terminator()).flat_map(|edge| &edge.args) {
                base(*arg).into_iter().for_each(|slot| events.push(slot, Event { block, point, is_end: false }));
            }
            bases[value] = derived;
            point += 1;
        }
        spans[block].to = point;
    }
    events.finish(source.slots.len());
    (events, spans)
}

/// Gives offsets to the slots that are still named. Those with the most accesses for their size go
/// lowest, where short displacements reach, and `top` goes above them all.
pub fn lay_out(function: &mut Function, top: Option<SlotId>) {
    for &block in &function.layout {
        let block = &function.blocks[block];
        for operand in block.insts.iter().flat_map(|inst| &function.operands[inst.operand_range()]) {
            if let Some(slot) = function.slot_of(operand.place) {
                function.slots[slot].weight += block.frequency;
            }
        }
    }
    for slot in function.slots.ids() {
        if let Some(room) = function.slots[slot].shares {
            function.slots[room].weight += function.slots[slot].weight;
        }
    }
    let slots = &mut function.slots;
    let mut rooms: Vec<SlotId> =
        slots.ids().filter(|&slot| slots[slot].shares.is_none() && slots[slot].weight > 0.0).collect();
    let merit =
        |slot: SlotId| if Some(slot) == top { -1.0 } else { slots[slot].weight / slots[slot].size.max(1) as f32 };
    rooms.sort_by(|&left, &right| merit(right).total_cmp(&merit(left)));
    (function.slots_size, function.slots_align) = (0, 1);
    // The four bytes that aligning has last skipped.
    let mut gap = None;
    for room in rooms {
        let slot = &mut slots[room];
        let align = slot.align.clamp(1, 16);
        if let Some(offset) = gap.take_if(|_| slot.size <= 4 && align <= 4) {
            slot.offset = offset;
            continue;
        }
        let offset = align_up(function.slots_size, align.into());
        if offset - function.slots_size >= 4 && align >= 8 {
            gap = u32::try_from(offset - 4).ok();
        }
        slot.offset = offset.min(i32::MAX as u64) as u32;
        (function.slots_size, function.slots_align) = (offset + u64::from(slot.size), function.slots_align.max(align));
    }
    for slot in slots.ids() {
        slots[slot].offset = slots[slots[slot].shares.unwrap_or(slot)].offset;
    }
}
