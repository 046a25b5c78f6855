//! How a loop's accesses move through memory, and whether several trips of each can be done at once.
//!
//! The vector loop makes an access for all its trips before the next access for any. That is wrong only if
//! a later access of one trip touches what an earlier access of a following trip does, and one is a store.
//! Where the distance is not known, it is checked before the loop.

use brisk_ir::{Access, Condition, Function, Inst, Op, Type, Value};

use crate::Unit;
use crate::analysis::{Alias, Location, Object, is_dereferenceable};
use crate::loops::affine::{Assumption, Induction, Sum, add_multiple};
use crate::loops::replace::may_ever_overlap;
use crate::loops::strip::Strip;
use crate::loops::trips::Trips;

const MOST_ACCESSES: usize = 48;

/// The addresses that one `Load` or `Store` visits.
pub(super) struct Stream {
    pub value: Value,
    pub inst: Inst,
    pub start: Sum,
    pub step: i64,
    /// If it visits every second or fourth element: which of them, counted from the lowest that any does.
    pub phase: i64,
    /// Its elements are fetched or stored one at a time.
    pub is_scattered: bool,
}

impl Stream {
    pub fn size(&self) -> i64 {
        self.inst.ty.size().into()
    }

    /// What its vectors promise. Those that cover other fields too promise nothing.
    pub fn access(&self) -> Access {
        if self.stride() > 1 { Access::ANY } else { self.inst.access() }
    }

    /// The step in elements: 0, 1, -1, 2 or 4. It is 0 too if the stream is scattered.
    pub fn stride(&self) -> i64 {
        if self.is_scattered { 0 } else { self.step / self.size() }
    }

    /// How many elements above this one's another stream's are, if the two do the same to one array of records.
    pub fn field_distance(&self, other: &Stream) -> Option<i64> {
        let is_alike = (self.inst.op, self.inst.ty, self.step) == (other.inst.op, other.inst.ty, other.step);
        let distance =
            other.start.distance_from(&self.start).filter(|distance| is_alike && distance % self.size() == 0)?;
        Some(distance / self.size())
    }
}

pub(super) enum Check {
    /// The sum must not lie strictly between the two numbers.
    Distance(Sum, i64, i64),
    /// The two extents must not meet.
    Apart([Extent; 2]),
}

/// The bytes from `start + low` up to `start + high`, on the first trip.
pub(super) struct Extent {
    start: Sum,
    step: i64,
    low: i64,
    high: i64,
}

pub(super) struct Memory {
    /// In the order of the program.
    pub streams: Vec<Stream>,
    /// A vector load also reads the gap after its last element, so another trip must follow.
    pub reads_ahead: bool,
}

impl Memory {
    pub fn new(unit: &Unit<'_>, induction: &mut Induction<'_>, trips: &Trips) -> Option<Memory> {
        let (function, each) = (induction.function, induction.each);
        let (mut streams, mut is_sure) = (Vec::new(), Vec::new());
        for &block in each.blocks() {
            for &value in function[block].insts.iter().filter(|&&value| function[value].op.has_access()) {
                let (inst, form) = (function[value], induction.address(&function[value])?);
                let step = form.step.as_constant().filter(|step| step.unsigned_abs() < 1 << 20)?;
                let is_scattered = ![-1, 0, 1, 2, 4].iter().any(|stride| step == stride * i64::from(inst.ty.size()));
                let stream = Stream { value, inst, step, start: form.start, phase: 0, is_scattered };

                if step == 0 && inst.op == Op::Store || inst.ty.vector(16).is_none() || streams.len() == MOST_ACCESSES {
                    return None;
                }
                streams.push(stream);
                is_sure.push(each.always_runs(block));
            }
        }
        let mut reads_ahead = false;
        for at in 0..streams.len() {
            let (stream, stride) = (&streams[at], streams[at].stride());
            let covers = |other: &Stream| {
                other.start.distance_from(&stream.start) == Some(0)
                    && (other.step, other.size()) == (stream.step, stream.size())
            };
            let is_covered = streams.iter().zip(&is_sure).any(|(other, &is_sure)| is_sure && covers(other));
            if !is_covered && !stays_in_object(unit, function, stream, trips) {
                return None;
            }
            if stride > 1 {
                let distances = || streams.iter().filter_map(|other| stream.field_distance(other));
                let phase = -distances().filter(|&distance| distance > -stride).min()?;
                let count = |wanted: i64| distances().filter(|distance| distance + phase == wanted).count();
                if stream.inst.op == Op::Store
                    && (distances().count() != stride as usize || (0..stride).any(|field| count(field) != 1))
                {
                    streams[at].is_scattered = true;
                    continue;
                }
                reads_ahead |= count(stride - 1) == 0;
                streams[at].phase = phase;
            }
        }
        Some(Memory { streams, reads_ahead })
    }

    /// What must be checked for `factor` trips to be done at once. `None` if they never can.
    pub fn checks(&self, unit: &Unit<'_>, alias: &Alias, function: &Function, factor: u32) -> Option<Vec<Check>> {
        let (mut checks, factor) = (Vec::new(), i64::from(factor));
        for (at, later) in self.streams.iter().enumerate() {
            for earlier in
                self.streams[..at].iter().filter(|earlier| [earlier, later].iter().any(|its| its.inst.op == Op::Store))
            {
                if !may_ever_overlap(unit, alias, function, &earlier.inst, &later.inst) {
                    continue;
                }
                if earlier.step != later.step {
                    add_apart(&mut checks, [earlier, later]);
                    continue;
                }
                // A store to every other element waits for its neighbours, so it may pass any trip's access.
                let waits = earlier.inst.op == Op::Store && earlier.stride() > 1;
                let gaps = if waits { 1 - factor } else { 1 }..factor;
                let ends = [gaps.start, gaps.end - 1].map(|gap| gap * earlier.step);
                let distance = Sum { pointer: None, ..later.start.clone() }.plus(-1, &earlier.start);
                let Some(known) = distance.as_constant() else {
                    add_distance(
                        &mut checks,
                        distance,
                        ends[0].min(ends[1]) - later.size(),
                        ends[0].max(ends[1]) + earlier.size(),
                    );
                    continue;
                };
                if gaps
                    .map(|gap| known.wrapping_sub(gap * earlier.step))
                    .any(|apart| -later.size() < apart && apart < earlier.size())
                {
                    return None;
                }
            }
        }
        Some(checks)
    }

    pub fn emit_checks(&self, strip: &mut Strip<'_, '_>, checks: &[Check], assumptions: &[Assumption]) {
        let emit = |strip: &mut Strip<'_, '_>, sum: &Sum, more: i64| {
            sum.clone().plus(1, &Sum::constant(more)).emit(&mut strip.builder, strip.each, &strip.inits)
        };
        // Where a sum has got to on the last trip.
        let emit_last = |strip: &mut Strip<'_, '_>, sum: &Sum, more: i64, step: i64| {
            let before_first = emit(strip, sum, more - step);
            add_multiple(&mut strip.builder, Type::I64, before_first, strip.trips, step)
        };
        for &Assumption { term, step } in assumptions {
            let start = Sum { terms: smallvec::smallvec![(term, 1)], ..Sum::default() };
            let (last, limit) = (emit_last(strip, &start, i64::from(term.signed) << 31, step), u32::MAX.into());
            let limit = strip.builder.constant(Type::I64, limit);
            strip.require(Condition::BelowEqual, last, limit);
        }
        for check in checks {
            match check {
                Check::Distance(distance, low, high) => {
                    let above_low = emit(strip, distance, -low - 1);
                    let width = strip.builder.constant(Type::I64, (high - low - 1).into());
                    strip.require(Condition::AboveEqual, above_low, width);
                }
                Check::Apart(extents) => {
                    let [(low, high), (other_low, other_high)] =
                        extents.each_ref().map(|Extent { start, step, low, high }| {
                            (
                                emit_last(strip, start, *low, *step.min(&0)),
                                emit_last(strip, start, *high, *step.max(&0)),
                            )
                        });
                    let start = strip.builder.binary(Op::UMax, Type::I64, low, other_low);
                    let end = strip.builder.binary(Op::UMin, Type::I64, high, other_high);
                    strip.require(Condition::AboveEqual, start, end);
                }
            }
        }
    }
}

/// Whether all of a constant number of trips stay inside one variable.
fn stays_in_object(unit: &Unit<'_>, function: &Function, stream: &Stream, trips: &Trips) -> bool {
    let (&[(term, 1)], Some(count @ ..0x1_0000_0000)) = (&stream.start.terms[..], trips.constant) else { return false };
    [0, count as i64 - 1].into_iter().all(|trip| {
        let (base, offset) = (term.operand, stream.start.constant.saturating_add(trip * stream.step).min(1 << 60));
        is_dereferenceable(
            unit,
            function,
            &Location { base, offset, size: stream.inst.ty.size(), access: Access::ANY, object: Object::Any },
        )
    })
}

/// Far constants are left in the sum, so that the bounds stay small.
fn split_constant(mut sum: Sum) -> (Sum, i64) {
    let near = if sum.constant.unsigned_abs() < 1 << 12 { std::mem::take(&mut sum.constant) } else { 0 };
    (sum, near)
}

fn add_distance(checks: &mut Vec<Check>, distance: Sum, low: i64, high: i64) {
    let (distance, shift) = split_constant(distance);
    let (low, high) = (low - shift, high - shift);
    for check in checks.iter_mut() {
        let Check::Distance(other, other_low, other_high) = check else { continue };
        for (sign, low, high) in [(1, low, high), (-1, -high, -low)] {
            if distance.times(sign).distance_from(other) == Some(0) {
                (*other_low, *other_high) = (low.min(*other_low), high.max(*other_high));
                return;
            }
        }
    }
    checks.push(Check::Distance(distance, low, high));
}

fn add_apart(checks: &mut Vec<Check>, streams: [&Stream; 2]) {
    let extents = streams.map(|stream| {
        let (start, low) = split_constant(stream.start.clone());
        Extent { start, step: stream.step, low, high: low + stream.size() }
    });
    let is_same = |first: &Extent, second: &Extent| {
        first.step == second.step && first.start.distance_from(&second.start) == Some(0)
    };
    for check in checks.iter_mut() {
        let Check::Apart(others) = check else { continue };
        if is_same(&others[1], &extents[0]) {
            others.reverse();
        }
        if others.iter().zip(&extents).all(|(other, extent)| is_same(other, extent)) {
            for (other, extent) in others.iter_mut().zip(&extents) {
                (other.low, other.high) = (other.low.min(extent.low), other.high.max(extent.high));
            }
            return;
        }
    }
    checks.push(Check::Apart(extents));
}
