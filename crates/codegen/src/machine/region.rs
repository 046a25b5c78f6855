//! Finds the part of a range in which one register would serve a variable best, and which register.
//!
//! Think of the register as a cache of the variable's slot, which is lost wherever something else has
//! the register. Two chances are carried along the edges by their frequencies: that the value is still
//! there on entering a block, and that it will be read before it is next lost. If they add up to more
//! than one, it is cheaper to reload on the edges that lack the value than to reload later. That puts
//! reloads before loops and after cold calls, without a word about either. The forward chance is
//! computed for all the registers at once, in the lanes of a vector, to choose among them.

use brisk_base::IdVec;

use super::function::{BlockId, Function, Mask, Variable};
use super::liveness::{Liveness, Occurrence};
use super::occupancy::Occupancy;
use super::range::{Interval, Range};

/// The most registers that are compared.
pub const LANES: usize = 16;
pub type Lanes = [f32; LANES];

/// What is assumed along an edge that closes a loop, until a sweep has been there.
const UNDECIDED: f32 = 0.5;

pub struct Question<'a> {
    pub function: &'a Function,
    pub liveness: &'a Liveness,
    pub occupancy: &'a Occupancy,
    pub variable: Variable,
    pub range: &'a Range,
    /// It is never stored.
    pub is_constant: bool,
    pub registers: &'a [u8],
    /// What taking each of them costs by itself. A hint makes that negative.
    pub prices: Lanes,
}

/// A range's part in one block.
#[derive(Clone, Copy)]
struct Segment {
    block: BlockId,
    interval: Interval,
    enters: bool,
    leaves: bool,
    occurs: bool,
    /// It enters, and its first occurrence reads.
    exposed: bool,
    /// The candidates that are free from its start to the end of its first occurrence, or throughout.
    head: Mask,
    /// Those that are free from the start of its last occurrence to its end, or throughout.
    tail: Mask,
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// The number of the question that last had a segment entering the block, and one leaving it.
    entered: u32,
    left: u32,
    /// The candidates that may hold the value on leaving. Without any, the block's lanes are not kept up.
    possible: Mask,
    available_out: f32,
    /// From the block's start: the chance of a read before the value is lost, and that of its death.
    wanted: f32,
    dies: f32,
    held_in: bool,
    held_out: bool,
}

#[derive(Default)]
pub struct Regions {
    /// After [`Regions::plan`]: the memory accesses that remain, by block.
    pub losses: Vec<(BlockId, f32)>,
    segments: Vec<Segment>,
    nodes: IdVec<BlockId, Node>,
    lanes_out: IdVec<BlockId, Lanes>,
    serial: u32,
    occurrence_count: usize,
}

/// The cost of each candidate, as far as it has been added up.
struct Estimate {
    /// Each candidate's bit in a mask that is shifted down to the lowest of them.
    bits: [u32; LANES],
    shift: u32,
    reloads: Lanes,
    drops: Lanes,
    definitions: f32,
    in_memory: f32,
}

impl Estimate {
    /// One in the lanes of the registers in `mask`, and zero in the others.
    #[inline]
    fn lanes(&self, mask: Mask) -> Lanes {
        let mut lanes = [0.0; LANES];
        for (lane, &bit) in lanes.iter_mut().zip(&self.bits) {
            *lane = if (mask >> self.shift) as u32 & bit != 0 { 1.0 } else { 0.0 };
        }
        lanes
    }
}

#[inline]
fn accumulate(sum: &mut Lanes, factor: f32, term: impl Fn(usize) -> f32) {
    for (lane, sum) in sum.iter_mut().enumerate() {
        *sum += factor * term(lane);
    }
}

impl Regions {
    pub fn start(&mut self, function: &Function) {
        self.nodes.refill(Node::default(), function.blocks.len());
        self.lanes_out.clear();
        self.serial = 0;
    }

    /// How many segments and occurrences the last question had.
    pub fn work(&self) -> usize {
        self.segments.len() + self.occurrence_count
    }

    /// A register and where to use it, unless memory alone is as good.
    pub fn plan(&mut self, question: &Question) -> Option<(u8, Range)> {
        self.serial += 1;
        self.losses.clear();
        self.lanes_out.resize(self.nodes.len(), [0.0; LANES]);
        let mut estimate = self.survey(question);
        let has_cycle =
            self.segments.iter().any(|segment| segment.enters && is_header(question.function, segment.block));
        if has_cycle {
            self.flow_forward(question, &mut estimate, false);
        }
        self.flow_forward(question, &mut estimate, true);
        let stores =
            |lane: usize| if question.is_constant { 0.0 } else { estimate.drops[lane].min(estimate.definitions) };
        let cost = |lane: usize| estimate.reloads[lane] + stores(lane) + question.prices[lane];
        let lane = (0..question.registers.len()).min_by(|&left, &right| cost(left).total_cmp(&cost(right)))?;
        let register = question.registers[lane];
        for _ in 0..if has_cycle { 3 } else { 1 } {
            self.flow_backward(question, 1 << register);
        }
        self.decide_entries(question, lane, 1 << register);
        let (region, cost) = self.cut(question, 1 << register);
        if !region.is_empty() && cost + question.prices[lane].max(0.0) < 0.99 * estimate.in_memory {
            return Some((register, region));
        }
        let occurrences = question.liveness.occurrences_over(question.variable, question.range);
        self.losses.clear();
        self.losses.extend(occurrences.map(|each| (question.liveness.block_at(2 * each.position), each.cost())));
        None
    }

    /// Makes the segments, and adds up the costs that do not depend on what comes along edges.
    fn survey(&mut self, question: &Question) -> Estimate {
        let Question { liveness, occupancy, .. } = *question;
        let all: Mask = question.registers.iter().fold(0, |all, number| all | 1 << number);
        let (shift, none) = (all.trailing_zeros(), [0.0; LANES]);
        let bits = std::array::from_fn(|lane| {
            question.registers.get(lane).map_or(0, |&number| 1 << (u32::from(number) - shift))
        });
        let mut estimate = Estimate { bits, shift, reloads: none, drops: none, definitions: 0.0, in_memory: 0.0 };
        let mut occurrences = liveness.occurrences_over(question.variable, question.range).peekable();
        self.segments.clear();
        self.occurrence_count = 0;
        for (block, interval) in liveness.segments(question.range) {
            let (enters, leaves) =
                (interval.from == liveness.spans[block].from, interval.to == liveness.spans[block].to);
            let mut segment =
                Segment { block, interval, enters, leaves, occurs: false, exposed: false, head: 0, tail: 0 };
            // The candidates that hold the value at `at`.
            let (mut at, mut holding) = (interval.from, if enters { all } else { 0 });
            while let Some(occurrence) = occurrences.next_if(|next| next.span().from < interval.to) {
                let (span, frequency) = (occurrence.span(), occurrence.frequency);
                let usable = occupancy.free_in(span, all);
                let kept = occupancy.free_in(Interval::new(at, span.from), holding & usable);
                if !segment.occurs && enters {
                    (segment.head, segment.exposed) = (kept, occurrence.role.reads());
                } else if occurrence.role.reads() {
                    let (missing, lost) = (estimate.lanes(!kept), estimate.lanes(holding & !kept));
                    accumulate(&mut estimate.reloads, frequency, |lane| missing[lane]);
                    accumulate(&mut estimate.drops, frequency, |lane| lost[lane]);
                }
                if occurrence.role.writes() && !question.is_constant {
                    let unusable = estimate.lanes(!usable);
                    accumulate(&mut estimate.reloads, frequency, |lane| unusable[lane]);
                    estimate.definitions += frequency;
                }
                estimate.in_memory += memory_cost(question, occurrence);
                self.occurrence_count += 1;
                (at, holding, segment.occurs) = (span.to, usable, true);
            }
            segment.tail = occupancy.free_in(Interval::new(at, interval.to), holding);
            if !segment.occurs {
                segment.head = segment.tail;
            } else if leaves {
                let lost = estimate.lanes(holding & !segment.tail);
                accumulate(&mut estimate.drops, question.function[block].frequency, |lane| lost[lane]);
            }
            let node = &mut self.nodes[block];
            if enters {
                (node.entered, node.wanted, node.dies, node.held_in) = (self.serial, UNDECIDED, 0.0, false);
            }
            if leaves {
                (node.left, node.possible) = (self.serial, segment.tail);
                let closes_cycle = || question.function[block].edges.iter().any(|edge| edge.target <= block);
                if segment.tail != 0 && (segment.occurs || closes_cycle()) {
                    let chance = if segment.occurs { 1.0 } else { UNDECIDED };
                    self.lanes_out[block] = estimate.lanes(segment.tail);
                    self.lanes_out[block].iter_mut().for_each(|free| *free *= chance);
                }
            }
            self.segments.push(segment);
        }
        estimate
    }

    fn flow_forward(&mut self, question: &Question, estimate: &mut Estimate, is_last: bool) {
        for segment in self.segments.iter().filter(|segment| segment.enters && (is_last || !segment.occurs)) {
            let (mut arriving, mut total, mut possible) = ([0.0; LANES], f32::MIN_POSITIVE, 0);
            for incoming in &question.liveness.predecessors[segment.block] {
                let node = &self.nodes[incoming.block];
                total += incoming.frequency;
                if node.left == self.serial && node.possible != 0 {
                    possible |= node.possible;
                    let out = &self.lanes_out[incoming.block];
                    accumulate(&mut arriving, incoming.frequency, |lane| out[lane]);
                }
            }
            if segment.leaves && !segment.occurs {
                self.nodes[segment.block].possible = possible & segment.head;
            }
            if possible == 0 && !segment.exposed {
                continue;
            }
            let (free, scale) = (estimate.lanes(segment.head), total.recip());
            let kept: Lanes = std::array::from_fn(|lane| arriving[lane] * scale * free[lane]);
            if is_last {
                let frequency = question.function[segment.block].frequency;
                accumulate(&mut estimate.drops, frequency, |lane| arriving[lane] * scale - kept[lane]);
                if segment.exposed {
                    accumulate(&mut estimate.reloads, frequency, |lane| 1.0 - kept[lane]);
                }
            }
            if segment.leaves && !segment.occurs {
                self.lanes_out[segment.block] = kept;
            }
        }
    }

    /// On leaving a block: the chance of a read before the value is lost, and that of its death.
    fn ahead(&self, question: &Question, block: BlockId) -> (f32, f32) {
        let (mut wanted, mut dies, mut total) = (0.0, 0.0, f32::MIN_POSITIVE);
        for edge in &question.function[block].edges {
            let node = &self.nodes[edge.target];
            total += edge.frequency;
            if node.entered == self.serial {
                wanted += edge.frequency * node.wanted;
                dies += edge.frequency * node.dies;
            } else if !question.is_constant {
                dies += edge.frequency;
            }
        }
        (wanted / total, dies / total)
    }

    fn flow_backward(&mut self, question: &Question, register: Mask) {
        for segment in self.segments.iter().rev().filter(|segment| segment.enters) {
            let chances = match segment {
                Segment { head, .. } if head & register == 0 => (0.0, 0.0),
                Segment { exposed: true, .. } => (1.0, 0.0),
                Segment { occurs: false, leaves: true, .. } => self.ahead(question, segment.block),
                _ => (0.0, 0.0),
            };
            let node = &mut self.nodes[segment.block];
            (node.wanted, node.dies) = chances;
        }
    }

    fn decide_entries(&mut self, question: &Question, lane: usize, register: Mask) {
        for segment in self.segments.iter().filter(|segment| segment.leaves) {
            let node = &mut self.nodes[segment.block];
            node.available_out = if node.possible & register == 0 { 0.0 } else { self.lanes_out[segment.block][lane] };
        }
        for segment in self.segments.iter().filter(|segment| segment.enters && segment.head & register != 0) {
            let (mut arriving, mut total) = (0.0, f32::MIN_POSITIVE);
            for incoming in &question.liveness.predecessors[segment.block] {
                let node = &self.nodes[incoming.block];
                total += incoming.frequency;
                arriving += if node.left == self.serial { incoming.frequency * node.available_out } else { 0.0 };
            }
            let (available, node) = (arriving / total, &mut self.nodes[segment.block]);
            // Reloads on many edges are more code than one. Not so at a loop, where the chances are also the least sure.
            let is_small_header =
                question.liveness.predecessors[segment.block].len() <= 4 && is_header(question.function, segment.block);
            let reluctance = if is_small_header { 1.0 } else { 1.25 };
            // A value that may die before it is lost is kept, since it then need not be stored.
            node.held_in =
                node.wanted > reluctance * (1.0 - available) + 0.001 || available > 0.999 && node.dies > 0.05;
            if segment.leaves && !segment.occurs {
                node.available_out = f32::from(u8::from(node.held_in));
            }
        }
        for segment in self.segments.iter().filter(|segment| segment.leaves) {
            let holds = segment.tail & register != 0 && (segment.occurs || self.nodes[segment.block].held_in);
            let passes_on = || question.function[segment.block].edges.iter().any(|edge| self.is_held_in(edge.target));
            self.nodes[segment.block].held_out = holds && (!segment.occurs || passes_on());
        }
    }

    fn is_held_in(&self, block: BlockId) -> bool {
        self.nodes[block].entered == self.serial && self.nodes[block].held_in
    }

    /// The region that the decisions give, and its cost.
    fn cut(&mut self, question: &Question, register: Mask) -> (Range, f32) {
        let Question { function, liveness, occupancy, .. } = *question;
        let mut region = Range::default();
        let (mut accesses, mut definitions, mut drops) = (0.0, 0.0, 0.0);
        let mut occurrences = liveness.occurrences_over(question.variable, question.range).peekable();
        let matters = |segment: &&Segment| segment.occurs || segment.enters && self.nodes[segment.block].held_in;
        for &Segment { block, interval, enters, leaves, .. } in self.segments.iter().filter(matters) {
            let (node, frequency) = (self.nodes[block], function[block].frequency);
            let mut loss = 0.0;
            let (mut at, mut holds) = (interval.from, enters && node.held_in);
            if holds {
                let lacks = |block: BlockId| self.nodes[block].left != self.serial || !self.nodes[block].held_out;
                loss += liveness.predecessors[block]
                    .iter()
                    .filter(|each| lacks(each.block))
                    .map(|each| each.frequency)
                    .sum::<f32>();
            }
            while let Some(occurrence) = occurrences.next_if(|next| next.span().from < interval.to) {
                let span = occurrence.span();
                let next = occurrences.peek().map(|next| next.span()).filter(|next| next.from < interval.to);
                let goes_on = match next {
                    Some(next) => occupancy.free_in(Interval::new(span.from, next.to), register) != 0,
                    None => leaves && node.held_out,
                };
                if holds || goes_on {
                    region.push(Interval::new(if holds { at } else { span.from }, span.to));
                    loss += if !holds && occurrence.role.reads() { frequency } else { 0.0 };
                    definitions += if occurrence.role.writes() { frequency } else { 0.0 };
                    drops += if !goes_on && span.to < interval.to { frequency } else { 0.0 };
                } else {
                    loss += memory_cost(question, occurrence);
                }
                (at, holds) = (span.to, goes_on);
            }
            if holds {
                region.push(Interval::new(at, interval.to));
                let unheld = function[block].edges.iter().filter(|edge| !self.is_held_in(edge.target));
                let alive =
                    unheld.filter(|edge| liveness.ranges[question.variable].contains(liveness.spans[edge.target].from));
                drops += alive.map(|edge| edge.frequency).sum::<f32>();
            }
            if loss > 0.0 {
                accesses += loss;
                self.losses.push((block, loss));
            }
        }
        (region, accesses + if question.is_constant { 0.0 } else { f32::min(definitions, drops) })
    }
}

fn is_header(function: &Function, block: BlockId) -> bool {
    function[block].innermost.is_some_and(|id| function.loops[id].header == block)
}

fn memory_cost(question: &Question, occurrence: &Occurrence) -> f32 {
    if question.is_constant && occurrence.role.writes() { 0.0 } else { occurrence.cost() }
}
