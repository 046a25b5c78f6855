//! Which registers are taken at each point, and by what.
//!
//! Each point has a mask, so one walk over a range answers for all the registers at once. Chunks of
//! points have summaries, which make a long range cost a thirty-second of its length.

use brisk_base::define_id;

use super::function::{FLAGS, Function, Mask, Role, Traits};
use super::liveness::Liveness;
use super::range::Interval;

define_id!(
    /// A part of a variable's range that gets one register, or none.
    pub PieceId, "piece"
);

const CHUNK: u32 = 32;

/// The parts of an interval that lie in one chunk each.
#[inline]
fn chunks(interval: Interval) -> impl Iterator<Item = (usize, Interval)> {
    let numbers = interval.from / CHUNK..interval.to.div_ceil(CHUNK);
    numbers.map(move |number| (number as usize, interval.within(Interval::new(number * CHUNK, (number + 1) * CHUNK))))
}

#[derive(Clone, Copy, Default)]
struct Chunk {
    /// Taken at every point, by a range that has left the points' own masks alone.
    throughout: Mask,

    /// One more than the index of the newest tenant.
    tenants: u32,
}

/// A piece that has a register in a chunk.
#[derive(Clone, Copy)]
pub struct Tenant {
    pub piece: PieceId,
    pub register: u8,
    interval: Interval,
    earlier: u32,
}

#[derive(Default)]
pub struct Occupancy {
    points: Vec<Mask>,
    /// The registers that instructions name or clobber.
    fixed: Vec<Mask>,
    chunks: Vec<Chunk>,
    /// For each chunk, the registers that are taken at some point of it.
    anywhere: Vec<Mask>,
    tenants: Vec<Tenant>,
}

impl Occupancy {
    pub fn start(&mut self, function: &Function, liveness: &Liveness) {
        self.fixed.clear();
        self.fixed.resize(liveness.point_count().next_multiple_of(CHUNK) as usize, 0);
        for (block, span) in liveness.spans.entries() {
            let mut live = 0;
            for (position, inst) in liveness.insts(function, block).rev() {
                let (reads, writes) = function.masks(inst);
                let mut early = 0;
                if inst.traits.contains(Traits::OPAQUE) {
                    let operands = function.operands(inst).iter().filter(|operand| operand.role.contains(Role::EARLY));
                    early = operands.fold(inst.writes, |early, operand| early | operand.place.mask());
                }
                self.fixed[2 * position as usize + 1] = live | writes;
                live = live & !writes | reads;
                self.fixed[2 * position as usize] = live | early;
            }
            debug_assert!(block.index() == 0 || live & FLAGS == 0, "the flags are live into {block}");
            self.fixed[span.from as usize..][..2].fill(live);
        }
        self.points.clone_from(&self.fixed);
        self.anywhere.clear();
        self.anywhere.extend(self.points.chunks(CHUNK as usize).map(union));
        self.chunks.clear();
        self.chunks.resize(self.anywhere.len(), Chunk::default());
        self.tenants.clear();
    }

    /// Those of `candidates` that are free all through an interval.
    #[inline]
    pub fn free_in(&self, interval: Interval, mut candidates: Mask) -> Mask {
        let (first, last) = (interval.from / CHUNK, interval.to.saturating_sub(1) / CHUNK);
        let taken = |number: u32, from: u32, to: u32| {
            self.chunks[number as usize].throughout | union(&self.points[from as usize..to as usize])
        };
        if interval.from >= interval.to {
            return candidates;
        } else if first == last {
            return candidates & !taken(first, interval.from, interval.to);
        }
        candidates &= !(taken(first, interval.from, (first + 1) * CHUNK) | taken(last, last * CHUNK, interval.to));
        for stride in self.anywhere[first as usize + 1..last as usize].chunks(64) {
            if candidates == 0 {
                break;
            }
            candidates &= !union(stride);
        }
        candidates
    }

    #[inline]
    pub fn free(&self, range: &[Interval], mut candidates: Mask) -> Mask {
        for &interval in range {
            candidates = self.free_in(interval, candidates);
            if candidates == 0 {
                break;
            }
        }
        candidates
    }

    /// Those of `candidates` that no instruction in an interval names or clobbers.
    pub fn unfixed_in(&self, interval: Interval, candidates: Mask) -> Mask {
        let mut points = self.fixed[interval.from as usize..interval.to as usize].iter();
        points.try_fold(candidates, |left, fixed| Some(left & !fixed).filter(|&left| left != 0)).unwrap_or(0)
    }

    #[inline]
    pub fn take(&mut self, range: &[Interval], register: u8, piece: PieceId) {
        for &whole in range {
            for (number, interval) in chunks(whole) {
                let chunk = &mut self.chunks[number];
                self.anywhere[number] |= 1 << register;
                if interval.to - interval.from == CHUNK {
                    chunk.throughout |= 1 << register;
                } else {
                    let points = &mut self.points[interval.from as usize..interval.to as usize];
                    points.iter_mut().for_each(|point| *point |= 1 << register);
                }
                self.tenants.push(Tenant { piece, register, interval, earlier: chunk.tenants });
                chunk.tenants = self.tenants.len() as u32;
            }
        }
    }

    pub fn release(&mut self, range: &[Interval], register: u8) {
        for (number, part) in range.iter().flat_map(|&interval| chunks(interval)) {
            let chunk = &mut self.chunks[number];
            chunk.throughout &= !(1 << register);
            self.anywhere[number] &= !(1 << register);
            if part.to - part.from < CHUNK {
                self.points[part.from as usize..part.to as usize]
                    .iter_mut()
                    .for_each(|point| *point &= !(1 << register));
                self.anywhere[number] |= union(&self.points[number * CHUNK as usize..][..CHUNK as usize]);
            }
            let (mut later, mut next) = (0, chunk.tenants);
            while let Some(&tenant) = self.tenants.get((next as usize).wrapping_sub(1)) {
                if tenant.register == register && tenant.interval == part {
                    let link = self.tenants.get_mut((later as usize).wrapping_sub(1));
                    *link.map_or(&mut chunk.tenants, |later| &mut later.earlier) = tenant.earlier;
                    break;
                }
                (later, next) = (next, tenant.earlier);
            }
        }
    }

    /// Shows the tenants of the `candidates` in a range to `may_leave`, some of them several times.
    /// Returns the registers that are not fixed there, and whose tenants may all leave.
    pub fn vacatable(
        &self,
        range: &[Interval],
        mut candidates: Mask,
        mut may_leave: impl FnMut(Tenant) -> bool,
    ) -> Mask {
        for (number, part) in range.iter().flat_map(|&interval| chunks(interval)) {
            candidates &= !union(&self.fixed[part.from as usize..part.to as usize]);
            let mut next = self.chunks[number].tenants;
            while next != 0 && candidates != 0 {
                let tenant = self.tenants[next as usize - 1];
                if candidates >> tenant.register & 1 != 0 && tenant.interval.overlaps(part) && !may_leave(tenant) {
                    candidates &= !(1 << tenant.register);
                }
                next = tenant.earlier;
            }
            if candidates == 0 {
                break;
            }
        }
        candidates
    }
}

#[inline]
fn union(masks: &[Mask]) -> Mask {
    masks.iter().fold(0, |all, mask| all | mask)
}
