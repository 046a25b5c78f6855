//! Gives registers to pieces of ranges. Where no piece has one, a variable is in its slot.
//!
//! Long pieces go first, so that short ones fill the gaps. A piece that finds no free register evicts
//! pieces that are used less densely, or else waits until all the others are placed. The waiting ones
//! are then split, the densest first: see `split.rs`. Registers are tried in one fixed order, which packs
//! the short pieces into the first few and leaves the last ones nearly whole for those that wait.

use std::collections::BinaryHeap;

use brisk_base::{IdVec, Loc};
use brisk_ir::{LoopId, Type};
use smallvec::SmallVec;

use super::function::{ConstantId, Function, Mask, Place, Role, Variable};
use super::liveness::Liveness;
use super::occupancy::{Occupancy, PieceId};
use super::range::Range;
use super::region::Regions;
use super::{Machine, RegisterFile};
use crate::Error;

/// The weight of a piece that has no room for a spill and a reload.
const TIGHT: f32 = 1e30;
/// A piece must be this much denser than those it evicts, which keeps chains of evictions short.
const EVICTION_MARGIN: f32 = 1.1;
/// Added to a piece's points when its density is taken, so that a few points more or less decide little.
const PADDING: f32 = 24.0;
/// A push and a pop, in the memory accesses that they are worth: they are as slow, but far shorter.
const SAVE_COST: f32 = 1.9;
const SAVE_COST_FOR_SIZE: f32 = 0.5;
/// How many blocks splitting and eviction may visit for each point of the function, up to the size of a
/// large interpreter, and for each point of any function.
const WORK_PER_POINT: usize = 36;
const LARGE: usize = 100_000;
const LEAST_WORK_PER_POINT: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Fresh,
    /// It has failed once, and is split if it fails again.
    Waiting,
    /// What so many regions have left of a piece. It may start and end anywhere, so it is always split.
    Remainder(u8),
    /// One occurrence that cannot be in memory.
    Single,
}

pub struct Piece {
    pub variable: Variable,
    pub range: Range,
    pub register: Option<u8>,
    pub(super) stage: Stage,
    /// Its memory accesses if it has no register.
    pub(super) cost: f32,
    weight: f32,
}

#[derive(Clone, Copy, Default)]
pub struct Traits {
    /// The constant that is its only value.
    pub constant: Option<ConstantId>,
    /// Its one piece is its whole range.
    pub whole: Option<PieceId>,
    /// The register that it was last given.
    latest: Option<u8>,
}

#[derive(Default)]
pub struct Assignment {
    pub pieces: IdVec<PieceId, Piece>,
    pub variables: IdVec<Variable, Traits>,
    pub(super) occupancy: Occupancy,
    pub(super) regions: Regions,
    /// By position: an operand of the instruction is already in memory.
    pub(super) folded: Vec<bool>,
    pub(super) loop_losses: IdVec<LoopId, f32>,
    queue: BinaryHeap<(u64, PieceId)>,
}

/// Registers that would save copies, each with how many.
pub(super) type Hints = SmallVec<[(u8, f32); 4]>;

pub(super) struct Assigner<'a> {
    pub function: &'a Function,
    pub liveness: &'a Liveness,
    pub machine: &'a dyn Machine,
    pub state: &'a mut Assignment,
    pub file: RegisterFile,
    /// The callee-saved registers that nothing has taken yet.
    pub unsaved: Mask,
    pub work_left: usize,
    /// The general, the vector and the wide registers that may be given out.
    classes: [Mask; 3],
    save_cost: f32,
    /// How often the prologue runs.
    frame_frequency: f32,
    /// The blocks that should run before the prologue.
    frameless: Range,
}

impl Assignment {
    pub fn run(
        &mut self,
        function: &Function,
        liveness: &Liveness,
        machine: &dyn Machine,
        for_speed: bool,
    ) -> Result<(), Error> {
        self.pieces.clear();
        self.variables.refill(Traits::default(), function.variables.len());
        self.occupancy.start(function, liveness);
        self.regions.start(function);
        self.folded.clear();
        self.folded.resize(liveness.point_count() as usize / 2, false);
        self.loop_losses.refill(0.0, function.loops.len());
        self.queue.clear();
        let (file, points) = (machine.registers(), liveness.point_count() as usize);
        let frameless = || function.blocks.entries().filter(|(_, block)| !block.framed);
        let entering = frameless().flat_map(|(_, block)| &block.edges).filter(|edge| function[edge.target].framed);
        let mut assigner = Assigner {
            function,
            liveness,
            machine,
            state: self,
            file,
            unsaved: file.callee_saved,
            save_cost: if for_speed { SAVE_COST } else { SAVE_COST_FOR_SIZE },
            work_left: 10_000 + WORK_PER_POINT * points.min(LARGE) + LEAST_WORK_PER_POINT * points,
            classes: [file.general, file.vector, file.wide]
                .map(|order| order.iter().fold(0, |all, number| all | 1 << number)),
            frame_frequency: if function.blocks[function.layout[0]].framed {
                1.0
            } else {
                entering.map(|edge| edge.frequency).sum()
            },
            frameless: frameless().map(|(id, _)| liveness.spans[id]).collect(),
        };
        function.variables.ids().for_each(|variable| assigner.admit(variable));
        while let Some((_, piece)) = assigner.state.queue.pop() {
            assigner.place(piece)?;
        }
        Ok(())
    }
}

impl Assigner<'_> {
    fn admit(&mut self, variable: Variable) {
        let range = &self.liveness.ranges[variable];
        if range.is_empty() {
            return;
        }
        let mut writes = self.liveness.occurrences[variable].iter().filter(|occurrence| occurrence.role.writes());
        if let (Some(write), None) = (writes.next(), writes.next())
            && write.is_copy
            && let (_, Place::Constant(constant)) =
                self.function.ends(self.liveness.inst(self.function, write.position))
        {
            self.state.variables[variable].constant = Some(constant);
        }
        if self.frameless.overlaps(range) {
            // What outlives a call gets another register before the prologue.
            let framed = range.without(&self.frameless);
            if self.state.occupancy.free(&framed, self.class(variable) & !self.file.callee_saved) == 0 {
                self.add(variable, range.without(&framed), Stage::Fresh);
                self.add(variable, framed, Stage::Fresh);
                return;
            }
        }
        self.state.variables[variable].whole = Some(self.add(variable, range.clone(), Stage::Fresh));
    }

    fn class_number(&self, variable: Variable) -> usize {
        let ty = self.function.variables[variable];
        if ty.is_int() { 0 } else { 1 + usize::from(ty > Type::F64) }
    }

    pub fn order(&self, variable: Variable) -> &'static [u8] {
        [self.file.general, self.file.vector, self.file.wide][self.class_number(variable)]
    }

    pub fn class(&self, variable: Variable) -> Mask {
        self.classes[self.class_number(variable)]
    }

    /// A piece that is neither placed nor queued.
    pub fn new_piece(&mut self, variable: Variable, range: Range, stage: Stage) -> PieceId {
        let is_constant = self.state.variables[variable].constant.is_some();
        let (mut cost, mut needed) = (0.0, 0);
        for occurrence in self.liveness.occurrences_over(variable, &range) {
            cost += if is_constant && occurrence.role.writes() { 0.0 } else { occurrence.cost() };
            needed += occurrence.span().to - occurrence.span().from;
        }
        let points = range.point_count();
        let weight = match stage {
            Stage::Single => f32::INFINITY,
            _ if needed == points && points <= 4 => TIGHT,
            _ => density(if is_constant { 0.5 * cost } else { cost }, points),
        };
        self.state.pieces.push(Piece { variable, range, register: None, stage, cost, weight })
    }

    pub fn add(&mut self, variable: Variable, range: Range, stage: Stage) -> PieceId {
        let piece = self.new_piece(variable, range, stage);
        self.enqueue(piece);
        piece
    }

    fn enqueue(&mut self, id: PieceId) {
        let piece = &self.state.pieces[id];
        let hull = piece.range.hull();
        let is_local = self.liveness.block_at(hull.from) == self.liveness.block_at(hull.to - 1);
        let (group, within) = match piece.stage {
            Stage::Waiting | Stage::Remainder(_) => (0, piece.weight.to_bits()),
            // In the order of their starts, which colours intervals with the fewest registers.
            _ if is_local => (1 + u64::from(self.wants_fixed(id)), !hull.from),
            _ => (3 + u64::from(self.wants_fixed(id)), piece.range.point_count()),
        };
        self.state.queue.push((group << 32 | u64::from(within), id));
    }

    /// Whether a piece starts or ends with a copy from or to a machine register that it could keep.
    fn wants_fixed(&self, id: PieceId) -> bool {
        let Piece { variable, ref range, .. } = self.state.pieces[id];
        let occurrences = &self.liveness.occurrences[variable];
        let copies = [occurrences.first(), occurrences.last()].into_iter().flatten().filter(|end| end.is_copy);
        let ends = copies.map(|copy| self.function.ends(self.liveness.inst(self.function, copy.position)));
        let wanted = ends.fold(0, |wanted, (to, from)| wanted | to.mask() | from.mask());
        wanted != 0 && self.state.occupancy.free(range, wanted) != 0
    }

    pub fn hints(&self, id: PieceId) -> Hints {
        let Piece { variable, ref range, .. } = self.state.pieces[id];
        let mut hints = Hints::new();
        let mut hint = |register: u8, frequency: f32| match hints.iter_mut().find(|hint| hint.0 == register) {
            Some(hint) => hint.1 += frequency,
            None => hints.push((register, frequency)),
        };
        for copy in self.liveness.occurrences_over(variable, range).filter(|occurrence| occurrence.is_copy) {
            let (to, from) = self.function.ends(self.liveness.inst(self.function, copy.position));
            match if copy.role == Role::READ { to } else { from } {
                Place::Register(register) => hint(register, copy.frequency),
                Place::Variable(other) => {
                    self.state.variables[other].latest.into_iter().for_each(|register| hint(register, copy.frequency));
                }
                _ => {}
            }
        }
        self.state.variables[variable].latest.into_iter().for_each(|register| hint(register, 1e-20));
        hints
    }

    /// What it costs that a piece takes a register, beyond the register itself.
    pub fn price(&self, range: &Range, register: u8) -> f32 {
        if self.file.callee_saved >> register & 1 == 0 {
            return 0.0;
        }
        let saving = if self.unsaved >> register & 1 != 0 { self.save_cost * self.frame_frequency } else { 0.0 };
        let early_prologue = if self.frameless.overlaps(range) { 3.0 * (1.0 - self.frame_frequency) } else { 0.0 };
        saving + early_prologue.max(0.0)
    }

    /// The best of some free registers.
    pub fn choose(&self, id: PieceId, free: Mask) -> Option<u8> {
        let Piece { variable, ref range, .. } = self.state.pieces[id];
        let first = |among: Mask| self.order(variable).iter().copied().find(|number| among >> number & 1 != 0);
        let plain = first(free & !self.unsaved).or_else(|| first(free))?;
        let hints = self.hints(id);
        let usable = hints.iter().filter(|&&(register, _)| free >> register & 1 != 0);
        let gains = usable.map(|&(register, copies)| (register, 0.5 * copies - self.price(range, register)));
        let best = gains.max_by(|left, right| left.1.total_cmp(&right.1));
        Some(best.filter(|&(_, gain)| gain >= -self.price(range, plain)).map_or(plain, |(register, _)| register))
    }

    pub fn assign(&mut self, id: PieceId, register: u8) {
        let piece = &mut self.state.pieces[id];
        piece.register = Some(register);
        self.state.variables[piece.variable].latest = Some(register);
        self.state.occupancy.take(&piece.range, register, id);
        self.unsaved &= !(1 << register);
    }

    fn place(&mut self, id: PieceId) -> Result<(), Error> {
        let Piece { variable, ref range, stage, weight, .. } = self.state.pieces[id];
        let free = self.state.occupancy.free(range, self.class(variable));
        let chosen = if matches!(stage, Stage::Remainder(_)) { None } else { self.choose(id, free) };
        match chosen {
            Some(register) if weight >= TIGHT || self.is_worth(id, register) => self.assign(id, register),
            None if matches!(stage, Stage::Fresh | Stage::Single) && self.evict_for(id, weight) => {}
            _ if stage == Stage::Single => {
                let loc = self.liveness.inst(self.function, self.state.pieces[id].range[0].from / 2).loc;
                return Err(too_many_operands(loc));
            }
            _ if stage == Stage::Fresh => {
                self.state.pieces[id].stage = Stage::Waiting;
                self.enqueue(id);
            }
            _ => self.split(id),
        }
        Ok(())
    }

    /// Whether a free register is better than the memory accesses that could stand in for it.
    fn is_worth(&mut self, id: PieceId, register: u8) -> bool {
        let Piece { ref range, cost, .. } = self.state.pieces[id];
        let price = self.price(range, register);
        price == 0.0 || price < cost && (self.crosses_call(range, 0.5 * price) || !self.has_region_below(id, price))
    }

    /// Whether a range lives through a call that runs at least so often.
    fn crosses_call(&self, range: &Range, frequency: f32) -> bool {
        let calls = &self.liveness.calls;
        range.iter().any(|interval| {
            let later = calls[calls.partition_point(|call| call.0 <= interval.from)..].iter();
            later.take_while(|call| call.0 < interval.to).take(32).any(|call| call.1 >= frequency)
        })
    }

    /// Gives a piece the register whose tenants are the lightest, if they are lighter than `weight`.
    pub fn evict_for(&mut self, id: PieceId, weight: f32) -> bool {
        let Piece { variable, ref range, .. } = self.state.pieces[id];
        if weight < TIGHT && self.work_left == 0 {
            return false;
        }
        let (pieces, mut heaviest, mut visits) = (&self.state.pieces, [0f32; 64], 0);
        let vacatable = self.state.occupancy.vacatable(range, self.class(variable), |tenant| {
            let heaviest = &mut heaviest[usize::from(tenant.register)];
            (*heaviest, visits) = (heaviest.max(pieces[tenant.piece].weight), visits + 1);
            *heaviest * EVICTION_MARGIN < weight
        });
        self.work_left = self.work_left.saturating_sub(visits / 4);
        let candidates = self.order(variable).iter().copied().filter(|number| vacatable >> number & 1 != 0);
        let burden = |&register: &u8| {
            heaviest[usize::from(register)] + density(self.price(range, register), range.point_count())
        };
        let Some(register) = candidates.min_by(|left, right| burden(left).total_cmp(&burden(right))) else {
            return false;
        };
        let mut evicted: SmallVec<[PieceId; 8]> = SmallVec::new();
        self.state.occupancy.vacatable(range, 1 << register, |tenant| {
            if evicted.last() != Some(&tenant.piece) {
                evicted.push(tenant.piece);
            }
            true
        });
        for victim in evicted {
            let piece = &mut self.state.pieces[victim];
            if piece.register.take().is_some() {
                self.work_left =
                    self.work_left.saturating_sub(piece.range.point_count() as usize / 16 + piece.range.len());
                piece.stage = if self.work_left == 0 { Stage::Remainder(u8::MAX) } else { Stage::Fresh };
                self.state.occupancy.release(&piece.range, register);
                self.enqueue(victim);
            }
        }
        self.assign(id, register);
        true
    }
}

pub(super) fn density(cost: f32, points: u32) -> f32 {
    cost / (points as f32 + PADDING)
}

#[cold]
fn too_many_operands(loc: Loc) -> Error {
    Error::new(loc, "'asm' operand has impossible constraints")
}
