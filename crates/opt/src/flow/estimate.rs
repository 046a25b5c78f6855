//! Guesses a probability for each edge that has none.
//!
//! A path that can only end in a cold or non-returning call is all but never taken, and loops go round.
//! For other branches each of Ball and Larus's heuristics that applies multiplies the odds: pointers
//! differ, numbers are positive, and an arm that calls or returns is the less likely one.

use brisk_base::{BitSet, IdVec};
use brisk_ir::{BlockId, Cfg, Condition, EdgeId, Function, Inst, LoopId, Loops, Op, Operand, Probability, Type};
use brisk_symbols::SymbolFlags;

use crate::{Changed, Context, Pass, Unit};

const NEVER: Probability = Probability(16);
/// The chance of leaving a loop on one trip, shared among its exits.
const LOOP_EXIT: f32 = 0.08;
/// No guess is as sure as what a program says that it expects.
const LEAST_GUESS: f32 = 0.05;

#[derive(Default)]
pub struct Estimate {
    cold: BitSet<BlockId>,
    exit_counts: IdVec<LoopId, u32>,
}

/// Whether the program or a cold call has said that the edge is rare, as no heuristic does.
pub(crate) fn is_rare(probability: Option<Probability>) -> bool {
    probability.is_some_and(|chance| chance <= Probability::percent(4))
}

pub(crate) fn probability(fraction: f32) -> Option<Probability> {
    Some(Probability((fraction * f32::from(u16::MAX)) as u16))
}

impl Pass for Estimate {
    const NAME: &'static str = "estimate";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        if function.layout.len() == 1 {
            return Changed::Nothing;
        }
        let (cfg, loops) = (context.cfg(function), context.loops(function));
        self.survey(function, &context.unit, &cfg, &loops);
        let mut changed = Changed::Nothing;
        for &block in cfg.order() {
            let edges = &mut function[block].edges;
            let cold_count = edges.iter().filter(|edge| self.cold.contains(edge.target)).count();
            let is_open = edges.iter().all(|edge| edge.probability.is_none());
            if cold_count != 0 && cold_count != edges.len() {
                let is_branch = edges.len() == 2;
                for edge in edges {
                    let rest = if is_branch { Some(NEVER.complement()) } else { edge.probability };
                    let chance = if self.cold.contains(edge.target) { Some(NEVER) } else { rest };
                    changed |= Changed::Flow.when(std::mem::replace(&mut edge.probability, chance) != chance);
                }
            } else if is_open && function[function.terminator(block)].op == Op::Branch {
                let chance = probability(self.guess(function, &cfg, &loops, block));
                function[block].edges[0].probability = chance;
                function[block].edges[1].probability = chance.map(Probability::complement);
                changed = Changed::Flow;
            }
        }
        changed
    }
}

impl Estimate {
    fn survey(&mut self, function: &Function, unit: &Unit<'_>, cfg: &Cfg, loops: &Loops) {
        self.cold.clear();
        self.exit_counts.refill(0, loops.ids().len());
        let is_cold = |inst: &Inst| match inst.op {
            Op::Call => inst.a.as_symbol().is_some_and(|callee| unit.symbols[callee].has(SymbolFlags::COLD)),
            op => op == Op::Unreachable,
        };
        for &id in cfg.order().iter().rev() {
            let block = &function[id];
            let warm_targets = || block.edges.iter().map(|edge| edge.target).filter(|&to| !self.cold.contains(to));
            if let Some(inner) = loops.innermost(id) {
                self.exit_counts[inner] += u32::from(warm_targets().any(|target| !loops.contains(inner, target)));
            }
            let leads_to_cold = !block.edges.is_empty() && warm_targets().next().is_none();
            if leads_to_cold || block.insts.iter().any(|&value| is_cold(&function[value])) {
                self.cold.insert(id);
            }
        }
    }

    /// The chance of a branch's first edge.
    fn guess(&self, function: &Function, cfg: &Cfg, loops: &Loops, block: BlockId) -> f32 {
        let targets = [0, 1].map(|at| function[block].edges[at].target);
        if let Some(inner) = loops.innermost(block) {
            let exit = (LOOP_EXIT / self.exit_counts[inner].max(1) as f32).max(LEAST_GUESS);
            match targets.map(|target| loops.contains(inner, target)) {
                [true, false] => return 1.0 - exit,
                [false, true] => return exit,
                _ => {}
            }
        }
        let [first, second] = [0, 1].map(|at| arm_odds(function, cfg, loops, block, at));
        let odds = condition_odds(function, &function[function.terminator(block)]) * first / second;
        (odds / (1.0 + odds)).clamp(2.0 * LEAST_GUESS, 1.0 - 2.0 * LEAST_GUESS)
    }
}

/// The odds that a branch's condition holds.
fn condition_odds(function: &Function, branch: &Inst) -> f32 {
    let tests_bits = || function.definition(branch.a).is_some_and(|inst| inst.op == Op::And);
    let equality = || match branch.ty {
        _ if branch.ty.is_float() => 0.2,
        _ if tests_bits() => 1.0,
        Type::I64 => 0.43,
        _ if branch.b == Operand::ZERO => 1.0,
        _ => 0.5,
    };
    match (branch.condition(), branch.b.as_int()) {
        (Condition::Equal, _) => equality(),
        (Condition::NotEqual, _) => 1.0 / equality(),
        (Condition::Unordered, _) => 0.1,
        (Condition::Ordered, _) => 10.0,
        (Condition::Less, Some(0 | 1)) | (Condition::LessEqual, Some(-1 | 0)) => 0.6,
        (Condition::GreaterEqual, Some(0 | 1)) | (Condition::Greater, Some(-1 | 0)) => 1.0 / 0.6,
        _ => 1.0,
    }
}

/// How much the contents of an edge's target speak for the edge.
fn arm_odds(function: &Function, cfg: &Cfg, loops: &Loops, from: BlockId, index: usize) -> f32 {
    let edge = &function[from].edges[index];
    let (arm, is_own) = (&function[edge.target], cfg.predecessors(edge.target).len() == 1);
    let last_edge = if let ([onward], true) = (&arm.edges[..], is_own) { onward } else { edge };
    if loops.depth(last_edge.target) > loops.depth(from) {
        return 2.5;
    }
    // Where only tests lead, as to the `else` of `if (a && b)`, the arms have not met again.
    let is_tested = |edge: &EdgeId| function[edge.block].edges.len() > 1;
    let ways_in = cfg.predecessors(edge.target);
    let is_alternative = is_own || ways_in.len() <= 4 && ways_in.iter().all(is_tested);
    let calls = is_alternative && arm.insts.iter().any(|&value| function[value].op == Op::Call);
    let (end, exit) = (&function[last_edge.target], &function[function.terminator(last_edge.target)]);
    let returned = function.list(exit.b).first().filter(|_| exit.op == Op::Return).map(|&result| {
        end.params.iter().position(|&param| result == param.into()).map_or(result, |at| last_edge.args[at])
    });
    let by_result = match returned.and_then(Operand::as_int) {
        Some(..0) => 0.15,
        Some(0) if function.signature.results[0] == Type::POINTER => 0.4,
        Some(_) => 0.55,
        None if exit.op == Op::Return && is_own && end.insts.len() < 8 => 0.45,
        None => 1.0,
    };
    if calls { 0.5 * by_result } else { by_result }
}
