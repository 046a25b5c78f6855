//! `Switch` as jump tables, bit tests and comparisons.
//!
//! The cases are first gathered into *clusters*: a dense run becomes a table, a short run with few
//! targets becomes tests of a bit mask, and any other case stands alone. A binary search, balanced by
//! the probabilities of the edges, then finds the cluster. What the comparisons on the way have proved
//! about the value spares the range checks below them.

use brisk_base::int::IntType;
use brisk_ir::{BlockId, Builder, Case, Condition, Edge, Function, Inst, Op, Operand, Probability, Type};

use super::Machine;

const FEWEST_FOR_TABLE: usize = 5;
const FEWEST_FOR_BITS: usize = 3;
const MOST_BIT_TARGETS: usize = 3;
/// How many cases to look past the end of a table for a longer one. It keeps the search linear.
const LOOK_AHEAD: usize = 32;
const LONGEST_CHAIN: usize = 3;

pub(super) fn lower_all(function: &mut Function, machine: &Machine) -> bool {
    let mut changed = false;
    for block in std::mem::take(&mut function.layout) {
        function.layout.push(block);
        let terminator = function.terminator(block);
        let inst = function[terminator];
        if inst.op == Op::Switch {
            changed = true;
            let cases = function.cases(&inst).to_vec();
            function[block].insts.pop();
            function[terminator] = Inst::NOP;
            let builder = Builder { loc: function.location(terminator), ..Builder::new(function, block) };
            let sparsest = if machine.prefers_small_code { 3 } else { 10 };
            Lowering::run(builder, inst, cases, if machine.jump_tables { sparsest } else { 0 });
        }
    }
    changed
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Compare,
    Bits,
    Table,
}

#[derive(Clone, Copy)]
struct Cluster<'a> {
    method: Method,
    cases: &'a [Case],
    weight: f32,
}

impl Cluster<'_> {
    fn range(&self) -> (i64, i64) {
        (self.cases[0].low, self.cases[self.cases.len() - 1].high)
    }
}

fn probability(chance: f32) -> Option<Probability> {
    Some(Probability((chance * f32::from(u16::MAX)) as u16))
}

fn span(low: i64, high: i64) -> u64 {
    high.abs_diff(low).saturating_add(1)
}

/// The method for the first cases, and how many it covers. A table has at most `sparsest` entries a case.
fn first_cluster(cases: &[Case], sparsest: u64) -> (Method, usize) {
    let mut table = 1;
    for (index, case) in cases.iter().enumerate() {
        if index > table + LOOK_AHEAD {
            break;
        } else if span(cases[0].low, case.high) <= sparsest * (index as u64 + 1) {
            table = index + 1;
        }
    }
    let mut targets = smallvec::SmallVec::<[u32; 4]>::new();
    let fits_mask = |case: &&Case| {
        if !targets.contains(&case.edge) {
            targets.push(case.edge);
        }
        targets.len() <= MOST_BIT_TARGETS && span(cases[0].low, case.high) <= 64
    };
    let bits = cases.iter().take_while(fits_mask).count();
    let distinct = targets.iter().filter(|&&target| cases[..bits].iter().any(|case| case.edge == target)).count();
    match () {
        _ if bits >= table && bits >= FEWEST_FOR_BITS && bits >= 2 * distinct => (Method::Bits, bits),
        _ if table >= FEWEST_FOR_TABLE => (Method::Table, table),
        _ => (Method::Compare, 1),
    }
}

struct Lowering<'f> {
    builder: Builder<'f>,
    ty: Type,
    value: Operand,
    /// The first is the default.
    edges: Vec<Edge>,
    /// For each edge, the weight of each of its cases.
    weights: Vec<f32>,
    default_is_unreachable: bool,
}

impl Lowering<'_> {
    fn run(builder: Builder, switch: Inst, mut cases: Vec<Case>, sparsest: u64) {
        cases.retain(|case| case.edge != 0);
        cases.dedup_by(|next, case| {
            let adjoins = next.edge == case.edge && case.high + 1 == next.low;
            case.high = if adjoins { next.high } else { case.high };
            adjoins
        });
        let block = &mut builder.function[builder.block];
        let mut weights = vec![0.0; block.edges.len()];
        cases.iter().for_each(|case| weights[case.edge as usize] += 1.0);
        for (weight, fraction) in weights.iter_mut().zip(block.edge_fractions()) {
            *weight = fraction.max(1e-5) / f32::max(*weight, 1.0);
        }
        let edges = std::mem::take(&mut block.edges);
        let function = &*builder.function;
        let default_is_unreachable =
            function[edges[0].target].insts.first().is_some_and(|&first| function[first].op == Op::Unreachable);
        let (ty, value) = (switch.ty, switch.a);
        let mut lowering = Lowering { builder, ty, value, edges, weights, default_is_unreachable };

        let (mut clusters, mut rest) = (Vec::new(), &cases[..]);
        while !rest.is_empty() {
            let (method, count) = first_cluster(rest, sparsest);
            clusters.push(Cluster { method, cases: &rest[..count], weight: lowering.weight(&rest[..count]) });
            rest = &rest[count..];
        }
        let whole = IntType::signed(ty.bits());
        lowering.search(&mut clusters, (whole.min() as i64, whole.max() as i64), lowering.weights[0]);
    }

    fn weight(&self, cases: &[Case]) -> f32 {
        cases.iter().map(|case| self.weights[case.edge as usize]).sum()
    }

    /// Ends the current block with the search for a value that is within `bounds`.
    fn search(&mut self, clusters: &mut [Cluster], bounds: (i64, i64), default_weight: f32) {
        let total: f32 = clusters.iter().map(|cluster| cluster.weight).sum();
        if clusters.len() <= LONGEST_CHAIN {
            return self.chain(clusters, bounds, total + default_weight);
        }
        // The most even split by weight, but never so uneven by count that the depth is not logarithmic.
        let margin = clusters.len().div_ceil(8);
        let (mut middle, mut below) = (0, 0.0);
        while middle < margin || middle < clusters.len() - margin && below + clusters[middle].weight / 2.0 < total / 2.0
        {
            below += clusters[middle].weight;
            middle += 1;
        }
        let (lower, upper) = clusters.split_at_mut(middle);
        let pivot = upper[0].range().0;
        let [lower_block, upper_block] = [(); 2].map(|()| self.builder.function.new_block());
        let chance = (below + default_weight / 2.0) / (total + default_weight);
        let test = self.test(Condition::Less, self.value, pivot.into());
        self.branch(test, [Edge::to(lower_block), Edge::to(upper_block)], chance);
        for (block, half, bounds) in
            [(lower_block, lower, (bounds.0, pivot - 1)), (upper_block, upper, (pivot, bounds.1))]
        {
            self.builder.start(block);
            self.search(half, bounds, default_weight / 2.0);
        }
    }

    /// Tries each cluster in turn, the likeliest first.
    fn chain(&mut self, clusters: &mut [Cluster], bounds: (i64, i64), mut total: f32) {
        clusters.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        if clusters.is_empty() {
            return self.jump(0);
        }
        for (position, cluster) in clusters.iter().enumerate() {
            let is_last = position + 1 == clusters.len();
            let (mut low, high) = cluster.range();
            let is_certain = is_last && self.default_is_unreachable || (low, high) == bounds;
            // Starting from zero saves the subtraction, where no other cluster is in between.
            let zero_fits = if cluster.method == Method::Bits { high < 64 } else { low <= 3 };
            if cluster.method != Method::Compare && is_last && low > 0 && zero_fits {
                low = 0;
            }
            let next = (!is_last).then(|| self.builder.function.new_block());
            let miss = next.map_or_else(|| self.edges[0].clone(), Edge::to);
            let chance = cluster.weight / total;
            total -= cluster.weight;
            if cluster.method != Method::Compare {
                self.dispatch(cluster, low, (!is_certain).then_some((miss, chance)));
            } else if is_certain {
                self.jump(cluster.cases[0].edge);
            } else {
                let test = self.range_test((low, high), bounds);
                self.branch(test, [self.edges[cluster.cases[0].edge as usize].clone(), miss], chance);
            }
            next.into_iter().for_each(|next| self.builder.start(next));
        }
    }

    fn range_test(&mut self, (low, high): (i64, i64), bounds: (i64, i64)) -> Inst {
        if low == high {
            self.test(Condition::Equal, self.value, low.into())
        } else if low == bounds.0 {
            self.test(Condition::LessEqual, self.value, high.into())
        } else if high == bounds.1 {
            self.test(Condition::GreaterEqual, self.value, low.into())
        } else {
            let offset = self.offset_from(low);
            self.test(Condition::BelowEqual, offset, high.abs_diff(low).into())
        }
    }

    fn offset_from(&mut self, low: i64) -> Operand {
        let negated = self.builder.constant(self.ty, -i128::from(low));
        if low == 0 { self.value } else { self.builder.binary(Op::Add, self.ty, self.value, negated) }
    }

    /// A table or bit tests, counting from `low`, behind a range check unless the value cannot miss.
    fn dispatch(&mut self, cluster: &Cluster, low: i64, miss: Option<(Edge, f32)>) {
        let offset = self.offset_from(low);
        if let Some((miss, chance)) = miss {
            let inside = self.builder.function.new_block();
            let test = self.test(Condition::BelowEqual, offset, cluster.range().1.abs_diff(low).into());
            self.branch(test, [Edge::to(inside), miss], chance);
            self.builder.start(inside);
        }
        let index = self.builder.resize(Type::I64, self.ty, false, offset);
        let cases = cluster.cases.iter().map(|case| Case { low: case.low - low, high: case.high - low, ..*case });
        if cluster.method == Method::Table { self.table(index, cases) } else { self.bit_tests(index, cases) }
    }

    fn table(&mut self, index: Operand, cases: impl Iterator<Item = Case>) {
        let mut filled: Vec<Case> = Vec::new();
        for case in cases {
            let next = filled.last().map_or(0, |last| last.high + 1);
            filled.extend((next < case.low).then_some(Case { low: next, high: case.low - 1, edge: 0 }));
            filled.push(case);
        }
        let mut used: Vec<u32> = filled.iter().map(|case| case.edge).collect();
        used.sort_unstable();
        used.dedup();
        let mut weights = vec![0.0; used.len()];
        for case in &mut filled {
            let number = used.partition_point(|&edge| edge < case.edge);
            weights[number] = self.weights[case.edge as usize] + if case.edge == 0 { 0.0 } else { weights[number] };
            case.edge = number as u32;
        }
        let total: f32 = weights.iter().sum();
        let edge = |(&edge, weight): (&u32, f32)| Edge {
            probability: probability(weight / total),
            ..self.edges[edge as usize].clone()
        };
        let edges = used.iter().zip(weights).map(edge).collect();
        self.builder.switch(Op::JumpTable, Type::I64, index, filled, edges);
    }

    fn bit_tests(&mut self, index: Operand, cases: impl Iterator<Item = Case>) {
        let mut masks: Vec<(u32, u64, f32)> = Vec::new();
        for case in cases {
            let at = masks.iter().position(|mask| mask.0 == case.edge).unwrap_or(masks.len());
            masks.resize(masks.len().max(at + 1), (case.edge, 0, 0.0));
            masks[at].1 |= u64::MAX >> (63 - case.high) & u64::MAX << case.low;
            masks[at].2 += self.weights[case.edge as usize];
        }
        masks.sort_by(|a, b| b.2.total_cmp(&a.2));
        let mut total = masks.iter().map(|mask| mask.2).sum::<f32>() + self.weights[0] / 2.0;
        for (position, &(edge, mask, weight)) in masks.iter().enumerate() {
            let next: Option<BlockId> = (position + 1 < masks.len()).then(|| self.builder.function.new_block());
            let mask = self.builder.constant(Type::I64, mask.into());
            let shifted = self.builder.binary(Op::LShr, Type::I64, mask, index);
            let bit = self.builder.binary(Op::And, Type::I64, shifted, Operand::ONE);
            let edges = [self.edges[edge as usize].clone(), next.map_or_else(|| self.edges[0].clone(), Edge::to)];
            self.branch(Inst::branch(Condition::NotEqual, Type::I64, bit, Operand::ZERO), edges, weight / total);
            total -= weight;
            next.into_iter().for_each(|next| self.builder.start(next));
        }
    }

    fn test(&mut self, condition: Condition, value: Operand, constant: i128) -> Inst {
        Inst::branch(condition, self.ty, value, self.builder.constant(self.ty, constant))
    }

    fn branch(&mut self, test: Inst, mut edges: [Edge; 2], chance: f32) {
        edges[0].probability = probability(chance);
        edges[1].probability = edges[0].probability.map(Probability::complement);
        self.builder.append(test);
        self.builder.function[self.builder.block].edges.extend(edges);
    }

    fn jump(&mut self, edge: u32) {
        let edge = &self.edges[edge as usize];
        self.builder.jump(edge.target, &edge.args);
    }
}
