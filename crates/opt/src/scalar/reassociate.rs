//! Regroups sums, and runs of one logical operation, so that the operand that comes last is used last.
//!
//! In `h = f(h) + a + b + 1`, as hash functions have it, three additions wait for `f(h)`. Regrouped as
//! `f(h) + (a + b + 1)`, one does. A value's time is the longest chain of latencies that leads to it, and
//! what a loop carries from round to round starts late.

use brisk_base::IdVec;
use brisk_ir::{BlockId, Builder, Cfg, Flags, Function, Inst, Op, Operand, Value};
use smallvec::SmallVec;

use super::rebuild;
use crate::analysis::is_word;
use crate::{Changed, Context, Pass};

const MOST_TERMS: usize = 6;
const CARRIED_DELAY: u32 = 12;

#[derive(Clone, Copy, Default)]
struct Node {
    time: u32,
    uses: u32,
    /// The block of its last user, if that user has the same operation.
    continued_in: Option<BlockId>,
    block: Option<BlockId>,
}

#[derive(Default)]
pub struct Reassociate {
    nodes: IdVec<Value, Node>,
    spare: Vec<Value>,
}

fn associates(inst: &Inst) -> bool {
    matches!(inst.op, Op::Add | Op::Xor | Op::Or | Op::And)
        && is_word(inst.ty)
        && !inst.flags().contains(Flags::IN_OBJECT)
}

impl Pass for Reassociate {
    const NAME: &'static str = "reassociate";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        let cfg = context.cfg(function);
        let has_run = |inst: &Inst| {
            associates(inst)
                && !inst.b.is_constant()
                && [inst.a, inst.b].iter().any(|&term| function.definition(term).is_some_and(|term| term.op == inst.op))
        };
        if !cfg.order().iter().flat_map(|&block| &function[block].insts).any(|&value| has_run(&function[value])) {
            return Changed::Nothing;
        }
        self.count_uses(function, &cfg);
        let (mut changed, mut spare) = (false, std::mem::take(&mut self.spare));
        for &block in cfg.order() {
            self.time_params(function, &cfg, block);
            rebuild(function, block, &mut spare, |builder, value| {
                let inst = builder.function[value];
                let latency = match inst.op {
                    Op::Truncate | Op::ZeroExtend => 0,
                    Op::Load | Op::Mul => 4,
                    Op::Call | Op::SDiv | Op::UDiv | Op::SRem | Op::URem => 20,
                    _ => 1,
                };
                self.nodes[value].time =
                    self.time(inst.a).max(self.time(inst.b)).max(self.time(inst.c)).saturating_add(latency);
                self.nodes[value].block = Some(block);
                changed |= associates(&inst) && !self.is_inner(value, block) && self.regroup(builder, value);
                builder.function[block].insts.push(value);
            });
        }
        self.spare = spare;
        Changed::Instructions.when(changed)
    }
}

impl Reassociate {
    fn count_uses(&mut self, function: &Function, cfg: &Cfg) {
        self.nodes.refill(Node::default(), function.insts.len());
        for &block in cfg.order() {
            function.for_each_use(block, |operand| {
                operand.as_value().into_iter().for_each(|value| self.nodes[value].uses += 1)
            });
            for inst in function[block].insts.iter().map(|&value| &function[value]).filter(|inst| associates(inst)) {
                for term in [inst.a, inst.b].into_iter().filter_map(Operand::as_value) {
                    if function[term].op == inst.op && associates(&function[term]) {
                        self.nodes[term].continued_in = Some(block);
                    }
                }
            }
        }
    }

    fn time(&self, operand: Operand) -> u32 {
        operand.as_value().map_or(0, |value| self.nodes[value].time)
    }

    fn is_inner(&self, value: Value, block: BlockId) -> bool {
        let node = self.nodes[value];
        node.uses == 1 && node.continued_in == Some(block) && node.block == Some(block)
    }

    fn time_params(&mut self, function: &Function, cfg: &Cfg, block: BlockId) {
        let edges = cfg.predecessors(block);
        for (position, &param) in function[block].params.iter().enumerate() {
            let args = || edges.iter().map(|&edge| function[edge].args[position]);
            let adds_constant = |inst: &Inst| inst.op == Op::Add && inst.a == param.into() && inst.b.is_constant();
            let is_counter = |arg| function.definition(arg).is_some_and(adds_constant);
            let is_carried =
                edges.last().is_some_and(|edge| cfg.rank(edge.block) >= cfg.rank(block)) && !args().any(is_counter);
            let arrival = args().map(|arg| self.time(arg)).max().unwrap_or(0);
            self.nodes[param].time = arrival.saturating_add(if is_carried { CARRIED_DELAY } else { 0 });
        }
    }

    /// Joins the two earliest terms until one is left, if that ends sooner than the sum does now.
    fn regroup(&mut self, builder: &mut Builder<'_>, root: Value) -> bool {
        let inst = builder.function[root];
        let mut terms: SmallVec<[Operand; MOST_TERMS]> = SmallVec::from_slice(&[inst.a, inst.b]);
        while terms.len() < MOST_TERMS
            && let Some(at) =
                terms.iter().position(|term| term.as_value().is_some_and(|value| self.is_inner(value, builder.block)))
            && let Some(inner) = builder.function.definition(terms[at])
        {
            terms[at] = inner.a;
            terms.push(inner.b);
        }
        let mut timed: SmallVec<[(u32, Operand); MOST_TERMS]> =
            terms.iter().map(|&term| (self.time(term), term)).collect();
        let finish = |mut timed: SmallVec<[(u32, Operand); MOST_TERMS]>,
                      join: &mut dyn FnMut(Operand, Operand) -> Operand| loop {
            timed.sort_by_key(|&(time, term)| (time, !term.is_constant()));
            let [(_, early), (time, late)] = [timed[0], timed[1]];
            if timed.len() == 2 {
                return (time.saturating_add(1), late, early);
            }
            timed[0] = (time.saturating_add(1), join(late, early));
            timed.remove(1);
        };
        // A constant that is added last is often part of an address, or of one `lea`.
        let slack = u32::from(inst.b.is_constant());
        if finish(timed.clone(), &mut |late, _| late).0.saturating_add(slack) >= self.nodes[root].time {
            return false;
        }
        let (time, a, b) = finish(std::mem::take(&mut timed), &mut |a, b| builder.binary(inst.op, inst.ty, a, b));
        builder.function[root] = Inst::binary(inst.op, inst.ty, a, b);
        self.nodes[root].time = time;
        true
    }
}
