//! Moves a computation down to the rarer block that needs it.
//!
//! Blocks and instructions are visited backward, so all the uses of a value have found their places
//! before it does. It goes to the least frequent block between its own and the nearest that dominates
//! its uses, or onto a rare edge that alone passes it on. A load goes one block at most, and only if nothing is written on the way.

use brisk_base::IdVec;
use brisk_ir::{
    BlockId, Cfg, Condition, Dominators, Edge, EdgeId, Flags, Frequencies, Function, Inst, Loops, Op, Operand,
    Probability, Value,
};

use crate::analysis::Alias;
use crate::{Changed, Context, Pass};

/// How many blocks of the dominator tree one question may climb.
const MOST_STEPS: usize = 32;

#[derive(Default)]
pub struct Sink {
    /// A block that dominates all the uses seen so far.
    needed_in: IdVec<Value, Option<BlockId>>,
    /// For each block, the instructions that come to it, last first.
    arrivals: IdVec<BlockId, Vec<Value>>,
    /// What the current block's rare edge needs, and the instructions that go on such edges, last first.
    for_edge: Vec<Operand>,
    on_edges: Vec<(EdgeId, Value)>,
}

struct Flow<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    loops: &'a Loops,
    frequencies: &'a Frequencies,
}

impl Pass for Sink {
    const NAME: &'static str = "sink";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        // Floating operations would have to stay before the calls that change the rounding mode.
        if function.layout.len() == 1
            || context.unit.code.rounding_math
            || function.signatures.iter().any(|signature| signature.returns_twice)
        {
            return Changed::Nothing;
        }
        let (cfg, dominators) = (context.pruned_cfg(function), context.dominators(function));
        let (loops, frequencies) = (context.loops(function), context.frequencies(function));
        let flow = Flow { cfg: &cfg, dominators: &dominators, loops: &loops, frequencies: &frequencies };
        self.needed_in.refill(None, function.insts.len());
        self.arrivals.resize(function.blocks.len(), Vec::new());
        let mut changed = Changed::Nothing;
        for &block in cfg.order().iter().rev() {
            let rare_edge = self.note_args(function, &flow, block);
            let mut insts = std::mem::take(&mut function[block].insts);
            let (mut memory_changes, mut kept) = (false, insts.len());
            for at in (0..insts.len()).rev() {
                let (value, inst) = (insts[at], &function[insts[at]]);
                if let Some(wanted) = self.for_edge.iter().position(|&passed| passed == value.into()) {
                    if self.needed_in[value].is_none() && inst.op.is_pure() {
                        self.for_edge.retain(|&passed| passed != value.into());
                        self.for_edge.extend(
                            [inst.a, inst.b, inst.c].into_iter().filter(|operand| operand.as_value().is_some()),
                        );
                        self.on_edges.extend(rare_edge.map(|edge| (edge, value)));
                        continue;
                    }
                    self.note_use(&flow, self.for_edge[wanted], block);
                }
                let target = self.needed_in[value].filter(|&needed| needed != block);
                let target = target.and_then(|needed| flow.destination(function, inst, block, needed, memory_changes));
                memory_changes |= Alias::writes_memory(inst);
                function.for_each_operand(value, |operand| self.note_use(&flow, operand, target.unwrap_or(block)));
                if let Some(target) = target {
                    self.arrivals[target].push(value);
                    changed = Changed::Instructions;
                } else {
                    kept -= 1;
                    insts[kept] = value;
                }
            }
            while let Some(passed) = self.for_edge.pop() {
                self.note_use(&flow, passed, block);
            }
            insts.drain(..kept);
            function[block].insts = insts;
        }
        for &block in cfg.order() {
            if !self.arrivals[block].is_empty() {
                function[block].insts.splice(..0, self.arrivals[block].drain(..).rev());
            }
            if let Some(index) = function[block].edges.iter().position(|edge| cfg.rank(edge.target) <= cfg.rank(block))
            {
                changed |= delay_steps(function, EdgeId::new(block, index));
            }
        }
        for group in self.on_edges.chunk_by(|first, second| first.0 == second.0) {
            let landing = function.split_edge(group[0].0);
            function[landing].insts.splice(..0, group.iter().rev().map(|&(_, value)| value));
            changed = Changed::Flow;
        }
        self.on_edges.clear();
        changed
    }
}

/// Moves the step of each counter that a back edge passes down to its first use. The old value is then
/// dead where the new one is made, and one register holds both.
fn delay_steps(function: &mut Function, back: EdgeId) -> Changed {
    let (block, mut changed) = (back.block, Changed::Nothing);
    for number in 0..function[back].args.len().min(MOST_STEPS) {
        let (next, old) = (function[back].args[number], Operand::from(function[function[back].target].params[number]));
        let Some(step) = function.definition(next).copied().filter(|inst| inst.op == Op::Add && inst.a == old) else {
            continue;
        };
        let Some(from) = function[block].insts.iter().position(|&value| next == value.into()) else { continue };
        let (last, amount) = (function.terminator(block), step.b.as_int().filter(|amount| amount.abs() < 1 << 20));
        if let (Inst { op: Op::Branch, a, b, ty, .. }, Some(amount)) = (function[last], amount)
            && let Some(bound) = b.as_int().filter(|_| a == old && function[last].condition() <= Condition::NotEqual)
        {
            (function[last].a, function[last].b) = (next, function.constant(ty, (bound + amount).into()));
            let value = function[block].insts[from];
            function[value] = step.with_flags(step.flags() & Flags::IN_OBJECT);
        }
        let uses_next = |&value: &Value| {
            let mut found = value == last;
            function.for_each_operand(value, |operand| found |= operand == next);
            found
        };
        let distance = function[block].insts[from..].iter().position(uses_next).unwrap_or(1);
        function[block].insts[from..from + distance].rotate_left(1);
        changed = Changed::Instructions;
    }
    changed
}

impl Sink {
    /// Notes the uses on a block's edges. Those of a branch's rare way forward are kept apart, in `for_edge`.
    fn note_args(&mut self, function: &Function, flow: &Flow<'_>, block: BlockId) -> Option<EdgeId> {
        let is_rare = |&edge: &EdgeId| {
            let Edge { target, probability, args } = &function[edge];
            (1..=MOST_STEPS).contains(&args.len())
                && probability.is_some_and(|chance| chance < Probability::percent(25))
                && flow.cfg.rank(*target) > flow.cfg.rank(block)
        };
        let is_worthwhile =
            function[function.terminator(block)].op == Op::Branch && flow.loops.innermost(block).is_some();
        let rare_edge = function.edge_ids(block).take_while(|_| is_worthwhile).find(is_rare);
        for edge in function.edge_ids(block) {
            match Some(edge) == rare_edge {
                true => self.for_edge.extend(&function[edge].args),
                false => function[edge].args.iter().for_each(|&arg| self.note_use(flow, arg, block)),
            }
        }
        rare_edge
    }

    #[inline]
    fn note_use(&mut self, flow: &Flow<'_>, operand: Operand, block: BlockId) {
        let Some(value) = operand.as_value() else { return };
        let needed = self.needed_in[value].get_or_insert(block);
        if *needed != block {
            let entry = flow.cfg.order()[0];
            let mut above = flow.ancestors(*needed).take(MOST_STEPS);
            *needed = above.find(|&above| flow.dominators.dominates(above, block)).unwrap_or(entry);
        }
    }
}

impl Flow<'_> {
    fn ancestors(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(Some(block), |&block| self.dominators.parent(block))
    }

    fn destination(
        &self,
        function: &Function,
        inst: &Inst,
        home: BlockId,
        needed: BlockId,
        memory_changes: bool,
    ) -> Option<BlockId> {
        let is_load = inst.op == Op::Load && !inst.access().is_volatile() && !memory_changes;
        if !(inst.op.is_pure() || is_load) || !self.dominators.dominates(home, needed) {
            return None;
        }
        if let Some(around) = self.loops.innermost(home).filter(|&around| self.loops.innermost(needed) == Some(around))
            && inst.op == Op::Add
            && inst.a.as_value().is_some_and(|counter| {
                function[self.loops[around].header].params.iter().take(MOST_STEPS).any(|&param| param == counter)
            })
        {
            return Some(needed);
        }
        // Two operands would stay live where one result did, so that must gain more.
        let operand_count = [inst.a, inst.b, inst.c].iter().filter(|operand| operand.as_value().is_some()).count();
        let limit = self.frequencies[home] * if operand_count > 1 { 0.55 } else { 0.9 };
        let is_allowed = |&block: &BlockId| {
            self.frequencies[block] < limit
                && self.loops.innermost(block).is_none_or(|around| self.loops.contains(around, home))
                && (!is_load || matches!(self.cfg.predecessors(block), [edge] if edge.block == home))
        };
        let path = self.ancestors(needed).take(MOST_STEPS).take_while(|&block| block != home).filter(is_allowed);
        // Of equally frequent blocks, the earliest keeps the operands live for the shortest time.
        path.reduce(|best, above| if self.frequencies[above] <= 1.01 * self.frequencies[best] { above } else { best })
    }
}
