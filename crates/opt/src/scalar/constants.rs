//! Constants and ranges, assuming the best of loops.
//!
//! Simplification must assume that anything may come around a loop. This pass starts from nothing: a block
//! is unreached and a parameter has no value until an edge brings one, and rounds go on until nothing
//! grows. So it finds a flag that only dead code sets. A range that keeps growing jumps to its type's end.

use brisk_base::IdVec;
use brisk_ir::{BlockId, Cfg, Condition, EdgeId, Function, Inst, Op, Operand, Type, Value};

use crate::analysis::{Known, is_word};
use crate::{Changed, Context, Pass};

/// The rounds after which ranges are widened, and after which the pass gives up.
const EXACT_ROUNDS: u32 = 2;
const MOST_ROUNDS: u32 = 8;

#[derive(Default)]
pub struct Constants {
    known: IdVec<Value, Known>,
    states: IdVec<BlockId, State>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unreached,
    Stale,
    Current,
}

impl Pass for Constants {
    const NAME: &'static str = "constants";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        let cfg = context.pruned_cfg(function);
        let starts_with_constant = |&block: &BlockId| match cfg.predecessors(block) {
            [entry, .., last] => {
                cfg.rank(last.block) >= cfg.rank(block) && function[*entry].args.iter().any(|arg| arg.is_constant())
            }
            _ => false,
        };
        if !cfg.order().iter().any(starts_with_constant) {
            return Changed::Nothing;
        }
        self.known.resize(function.insts.len(), Known::NOTHING);
        self.states.refill(State::Unreached, function.blocks.len());
        self.states[function.entry()] = State::Stale;
        function[function.entry()].params.iter().for_each(|&param| self.known[param] = Known::any(function[param].ty));
        if !(0..MOST_ROUNDS).any(|round| self.propagate(function, &cfg, round >= EXACT_ROUNDS)) {
            return Changed::Nothing;
        }
        self.apply(function, &cfg)
    }
}

impl Constants {
    fn known(&self, function: &Function, operand: Operand, ty: Type) -> Known {
        match (operand.as_value(), function.constant_value(operand)) {
            (Some(value), _) => self.known[value],
            (_, Some(bits)) if is_word(ty) => Known::constant(bits as i64),
            _ => Known::any(ty),
        }
    }

    fn decide(&self, function: &Function, test: &Inst) -> Option<bool> {
        let ty = Some(test.source()).filter(|&ty| is_word(ty))?;
        self.known(function, test.a, ty).compare(test.condition(), self.known(function, test.b, ty))
    }

    /// The one edge that a block can take.
    fn only_edge(&self, function: &Function, block: BlockId) -> Option<usize> {
        let inst = &function[function.terminator(block)];
        (inst.op == Op::Branch).then(|| self.decide(function, inst))?.map(|holds| usize::from(!holds))
    }

    /// One round, from the first block whose parameters have grown. Returns whether none is left so.
    fn propagate(&mut self, function: &Function, cfg: &Cfg, widens: bool) -> bool {
        let first = cfg.order().iter().position(|&block| self.states[block] == State::Stale).unwrap_or(0);
        for &block in &cfg.order()[first..] {
            if self.states[block] == State::Unreached {
                continue;
            }
            self.states[block] = State::Current;
            for &value in &function[block].insts {
                let inst = &function[value];
                self.known[value] = match inst.op {
                    Op::Compare if let Some(holds) = self.decide(function, inst) => Known::constant(holds.into()),
                    _ => Known::of_inst(inst, |operand, ty| self.known(function, operand, ty)),
                };
            }
            let only = self.only_edge(function, block);
            for edge in function.edge_ids(block).filter(|edge| only.is_none_or(|only| only == edge.index as usize)) {
                self.take_edge(function, edge, widens && cfg.rank(function[edge].target) <= cfg.rank(block));
            }
        }
        !self.states.contains(&State::Stale)
    }

    fn take_edge(&mut self, function: &Function, edge: EdgeId, widens: bool) {
        let target = function[edge].target;
        let is_first = self.states[target] == State::Unreached;
        let mut grows = is_first;
        for (&param, &arg) in function[target].params.iter().zip(&function[edge].args) {
            let (ty, before) = (function[param].ty, self.known[param]);
            let mut after = self.known(function, arg, ty);
            if !is_first {
                after = before.join(after);
            }
            if widens && !is_first && after != before {
                let any = Known::any(ty);
                let low = if after.low < before.low { any.low } else { after.low };
                after = Known::range(low, if after.high > before.high { any.high } else { after.high });
            }
            grows |= after != before;
            self.known[param] = after;
        }
        if grows {
            self.states[target] = State::Stale;
        }
    }

    fn apply(&self, function: &mut Function, cfg: &Cfg) -> Changed {
        let mut changed = Changed::Nothing;
        for &block in cfg.order().iter().filter(|&&block| self.states[block] != State::Unreached) {
            if let Some(only) = self.only_edge(function, block) {
                function.keep_only_edge(EdgeId::new(block, only));
                changed = Changed::Flow;
            }
            let (params, insts) = (function[block].params.len(), function[block].insts.len());
            for at in 0..params + insts {
                let value = if at < params { function[block].params[at] } else { function[block].insts[at - params] };
                if let Some(simpler) = self.simpler(function, value) {
                    function[value] = simpler;
                    changed |= Changed::Instructions;
                }
            }
        }
        if changed != Changed::Nothing {
            function.remove_copies();
        }
        changed
    }

    fn simpler(&self, function: &mut Function, value: Value) -> Option<Inst> {
        let inst = function[value];
        if let Some(constant) = self.known[value].as_constant() {
            return Some(Inst::unary(Op::Copy, inst.ty, function.constant(inst.ty, constant.into())));
        }
        let is_natural = |operand, ty| {
            is_word(ty) && self.known(function, operand, ty).compare(Condition::Less, Known::constant(0)) == Some(false)
        };
        match inst.op {
            Op::SignExtend if is_word(inst.ty) && is_natural(inst.a, inst.source()) => {
                Some(Inst { op: Op::ZeroExtend, ..inst.with_flags(brisk_ir::Flags::NO_SIGNED_WRAP) })
            }
            Op::SDiv | Op::SRem if is_natural(inst.a, inst.ty) && is_natural(inst.b, inst.ty) => {
                Some(Inst { op: if inst.op == Op::SDiv { Op::UDiv } else { Op::URem }, ..inst })
            }
            _ => None,
        }
    }
}
