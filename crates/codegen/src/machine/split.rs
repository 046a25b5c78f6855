//! What becomes of a piece that gets no register as a whole.
//!
//! It takes the best region that a register's gaps allow (`region.rs`). Loops which that serves badly
//! become pieces of their own if they can evict something. The rest tries other registers a few times,
//! and then falls apart into runs within a block, halves of those, and at last single occurrences. Each
//! of these works on memory if its instruction can, and otherwise evicts whatever it must.

use brisk_ir::LoopId;
use smallvec::SmallVec;

use super::assign::{Assigner, Piece, Stage, density};
use super::function::{Place, Variable};
use super::liveness::Occurrence;
use super::occupancy::PieceId;
use super::range::{Interval, Range};
use super::region::{LANES, Question};

/// How many registers a piece may spread over before its rest is cut up.
const MOST_REGIONS: u8 = 3;
/// A piece with fewer memory accesses than this for each of its points is not worth a plan.
const LEAST_COST: f32 = 2e-5;

impl Assigner<'_> {
    fn plan(&mut self, id: PieceId) -> Option<(u8, Range)> {
        let Piece { variable, ref range, .. } = self.state.pieces[id];
        let order = self.order(variable);
        let registers = &order[..order.len().min(LANES)];
        let hints = self.hints(id);
        let prices = std::array::from_fn(|lane| {
            let Some(&register) = registers.get(lane) else { return 0.0 };
            self.price(range, register) - hints.iter().find(|hint| hint.0 == register).map_or(0.0, |hint| 0.3 * hint.1)
        });
        let (function, liveness, occupancy) = (self.function, self.liveness, &self.state.occupancy);
        let is_constant = self.state.variables[variable].constant.is_some();
        let question = Question { function, liveness, occupancy, variable, range, is_constant, registers, prices };
        let plan = self.state.regions.plan(&question);
        self.work_left = self.work_left.saturating_sub(self.state.regions.work());
        plan
    }

    /// Whether a register that need not be saved would leave fewer memory accesses than `limit`.
    pub(super) fn has_region_below(&mut self, id: PieceId, limit: f32) -> bool {
        if self.work_left == 0 {
            return false;
        }
        let is_cheap =
            self.plan(id).is_some_and(|(register, _)| self.price(&self.state.pieces[id].range, register) == 0.0);
        // Each reload is taken to need a store.
        is_cheap && 2.0 * self.state.regions.losses.iter().map(|&(_, loss)| loss).sum::<f32>() < limit
    }

    pub(super) fn split(&mut self, id: PieceId) {
        let Piece { variable, stage, cost, .. } = self.state.pieces[id];
        self.state.variables[variable].whole = None;
        let planned = self.work_left > 0 && cost > LEAST_COST * self.state.pieces[id].range.point_count() as f32;
        let plan = if planned { self.plan(id) } else { None };
        let range = std::mem::take(&mut self.state.pieces[id].range);
        let loops =
            if planned && stage == Stage::Waiting { self.carve_loops(variable, &range) } else { Range::default() };
        let mut rest = range.without(&loops);
        let Some((register, region)) = plan else { return self.cut_into_runs(variable, &rest, range.hull()) };
        let region = region.without(&loops);
        if !region.is_empty() {
            rest = rest.without(&region);
            let piece = self.new_piece(variable, region, Stage::Waiting);
            self.assign(piece, register);
        }
        let regions = if let Stage::Remainder(regions) = stage { regions.saturating_add(1) } else { 1 };
        let left = self.liveness.occurrences_over(variable, &rest).map(Occurrence::cost);
        let (count, left) = left.fold((0, 0.0), |(count, total), cost| (count + 1, total + cost));
        if regions < MOST_REGIONS && count > 1 && left > 0.1 * cost {
            self.add(variable, rest, Stage::Remainder(regions));
        } else {
            self.cut_into_runs(variable, &rest, range.hull());
        }
    }

    /// Places the parts of a range in the outermost loops where the last plan loses much, and returns them.
    fn carve_loops(&mut self, variable: Variable, range: &Range) -> Range {
        let (function, hull) = (self.function, range.hull());
        let mut losing: SmallVec<[LoopId; 8]> = SmallVec::new();
        for &(block, loss) in &self.state.regions.losses {
            let around = std::iter::successors(function[block].innermost, |&id| function.loops[id].parent);
            for id in around.take(4).take_while(|&id| hull.within(self.liveness.loop_spans[id]) != hull) {
                if self.state.loop_losses[id] == 0.0 {
                    losing.push(id);
                }
                self.state.loop_losses[id] += loss;
            }
        }
        losing.sort_unstable_by_key(|&id| std::cmp::Reverse(id));
        let mut carved = Range::default();
        for id in losing {
            let gain = std::mem::take(&mut self.state.loop_losses[id]) - 2.0 * function.loops[id].entries;
            let part = range.clipped(self.liveness.loop_spans[id]);
            if gain <= 0.0 || part.is_empty() || carved.overlaps(&part) {
                continue;
            }
            let (free, weight) =
                (self.state.occupancy.free(&part, self.class(variable)), density(gain, part.point_count()));
            let piece = self.new_piece(variable, part, Stage::Fresh);
            let chosen = self.choose(piece, free);
            chosen.into_iter().for_each(|register| self.assign(piece, register));
            if chosen.is_some() || self.evict_for(piece, weight) {
                carved.add(&self.state.pieces[piece].range);
            }
        }
        carved
    }

    /// Makes a piece of each run of occurrences in one block with no call between them. `whole` is the
    /// hull of the piece that has just failed, which must not come back.
    fn cut_into_runs(&mut self, variable: Variable, range: &Range, whole: Interval) {
        let liveness = self.liveness;
        let volatile = self.class(variable) & !self.file.callee_saved;
        for &interval in range.iter() {
            let is_unbroken = |first: &Occurrence, second: &Occurrence| {
                let between = Interval::new(first.span().from, second.span().to);
                self.work_left > 0
                    && liveness.block_at(between.from) == liveness.block_at(between.to - 1)
                    && self.state.occupancy.unfixed_in(between, volatile) != 0
            };
            let runs: SmallVec<[&[Occurrence]; 8]> =
                liveness.occurrences_in(variable, interval).chunk_by(is_unbroken).collect();
            for run in runs {
                if run.len() > 1 && span_of(run) == whole {
                    let widest = (1..run.len())
                        .max_by_key(|&at| (run[at].position - run[at - 1].position, at.min(run.len() - at)));
                    let (first, second) = run.split_at(widest.unwrap_or(1));
                    self.add_run(variable, first);
                    self.add_run(variable, second);
                } else {
                    self.add_run(variable, run);
                }
            }
        }
    }

    fn add_run(&mut self, variable: Variable, run: &[Occurrence]) {
        match run {
            [only] if self.folds(variable, only) => {}
            [_] => _ = self.add(variable, span_of(run).into(), Stage::Single),
            _ => _ = self.add(variable, span_of(run).into(), Stage::Fresh),
        }
    }

    /// Whether an occurrence can do without a register. If so, it is counted on to.
    fn folds(&mut self, variable: Variable, occurrence: &Occurrence) -> bool {
        let inst = self.liveness.inst(self.function, occurrence.position);
        let constant = self.state.variables[variable].constant;
        if occurrence.is_copy {
            match self.function.ends(inst) {
                (_, Place::Nowhere) => return true,
                (_, Place::Constant(_)) if constant.is_some() => return true,
                (_, Place::Constant(source)) => return self.machine.can_store(self.function, source, variable),
                _ => {}
            }
        }
        let taken = &mut self.state.folded[occurrence.position as usize];
        let mut naming =
            self.function.operands(inst).iter().enumerate().filter(|(_, each)| each.place == Place::Variable(variable));
        let folds = match (naming.next(), naming.next()) {
            _ if *taken => false,
            _ if occurrence.is_copy => true,
            (Some((index, _)), None) => self.machine.can_fold(self.function, inst, index, constant),
            _ => false,
        };
        *taken |= folds;
        folds
    }
}

fn span_of(run: &[Occurrence]) -> Interval {
    Interval::new(run[0].span().from, run[run.len() - 1].span().to)
}
