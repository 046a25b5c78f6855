//! A loop's body as one straight line of scalar values.
//!
//! Where paths join, each parameter is given a `Select` that stands for it, outside any block. Every value
//! that a store or a reduction needs is listed with the range that it can take.

use brisk_base::{HashMap, Loc};
use brisk_ir::{BlockId, EdgeId, Function, Inst, Op, Operand, Type};

use super::reductions::Reduction;
use crate::Unit;
use crate::analysis::Known;
use crate::flow::speculate::{cost, is_harmless, orders_floats, raises_flags};
use crate::loops::affine::Counter;
use crate::loops::nest::Loop;
use crate::loops::replace::has_inner_cycle;

/// What a trip costs now, if the loop holds nothing that rules vectors out.
pub(super) fn scalar_cost(unit: &Unit<'_>, function: &Function, each: Loop<'_>) -> Option<f32> {
    let mut total = 0.0;
    for &block in each.blocks() {
        for inst in function[block].insts.iter().map(|&value| &function[value]) {
            let fits = match inst.op {
                _ if orders_floats(inst) && !each.always_runs(block) => !each.insts(function).any(may_find_nan),
                Op::Nop | Op::Jump | Op::Branch => true,
                Op::Load => !inst.access().is_volatile(),
                Op::Store => !inst.access().is_volatile() && each.always_runs(block),
                _ if each.always_runs(block) => inst.op.is_pure(),
                _ => is_harmless(function, inst) && (!raises_flags(inst) || unit.code.associative_math),
            };
            // Addresses and most extensions are folded into accesses. A branch on data is often mispredicted.
            let is_free = inst.ty == Type::I64 && matches!(inst.op, Op::Shl | Op::Add) && feeds_address(inst);
            let weight = match inst.op {
                Op::SignExtend | Op::ZeroExtend => 0,
                Op::SDiv | Op::UDiv | Op::SRem | Op::URem => 3,
                Op::Branch if block != each.back_edges()[0].block => 3,
                _ => cost(inst) * u32::from(!is_free),
            };
            total += fits.then_some(weight as f32 * each.share(block))?;
        }
    }
    (!has_inner_cycle(function, each)).then_some(total)
}

fn may_find_nan(inst: &Inst) -> bool {
    matches!(inst.op, Op::Compare | Op::Branch | Op::Bitcast) && inst.source().is_float() && !orders_floats(inst)
}

fn feeds_address(inst: &Inst) -> bool {
    inst.flags().contains(brisk_ir::Flags::IN_OBJECT) || inst.op == Op::Shl && matches!(inst.b.as_int(), Some(1..=3))
}

pub(super) struct Body<'n> {
    pub each: Loop<'n>,
    pub counters: Vec<Option<Counter>>,
    pub reductions: Vec<Reduction>,
    /// The size of the narrowest type that needs lanes.
    pub narrowest: u32,
    /// What stands for each parameter of a join.
    choices: HashMap<Operand, Operand>,
    ranges: HashMap<Operand, Known>,
}

impl<'n> Body<'n> {
    pub fn new(
        unit: &Unit<'_>,
        function: &mut Function,
        each: Loop<'n>,
        counters: Vec<Option<Counter>>,
    ) -> Option<Self> {
        let (choices, ranges) = Default::default();
        let mut body = Body { each, counters, reductions: Vec::new(), narrowest: u32::MAX, choices, ranges };
        each.blocks()[1..].iter().for_each(|&block| body.choose_params(function, block));
        for number in (0..body.counters.len()).filter(|&number| body.counters[number].is_none()) {
            body.reductions.push(Reduction::find(unit, function, &body, number)?);
        }
        for store in each.insts(function).filter(|inst| inst.op == Op::Store) {
            body.narrowest = body.narrowest.min(store.ty.size());
            body.measure(function, store.c, store.ty, 0);
        }
        for at in 0..body.reductions.len() {
            body.measure(function, body.reductions[at].next, body.reductions[at].ty, 0);
        }
        (body.narrowest <= 8).then_some(body)
    }

    /// Looks through the parameters of joins.
    pub fn resolve(&self, mut operand: Operand) -> Operand {
        while let Some(&choice) = self.choices.get(&operand) {
            operand = choice;
        }
        operand
    }

    fn choose_params(&mut self, function: &mut Function, join: BlockId) {
        let ([edges @ .., last], Some(top)) =
            (self.each.nest.cfg.predecessors(join), self.each.nest.dominators.parent(join))
        else {
            return;
        };
        let taken: Vec<_> = edges.iter().map(|&edge| self.is_taken(function, edge, top)).collect();
        for at in 0..function[join].params.len() {
            let (param, mut choice) = (function[join].params[at], function[*last].args[at]);
            for (&edge, &taken) in edges.iter().zip(&taken) {
                choice =
                    loose(function, Inst::new(Op::Select, function[param].ty, taken, function[edge].args[at], choice));
            }
            self.choices.insert(param.into(), choice);
        }
    }

    /// An `I32` that is 1 on the trips that take an edge, among those that pass `top`, and 0 on the others.
    fn is_taken(&self, function: &mut Function, edge: EdgeId, top: BlockId) -> Operand {
        let join = |function: &mut Function, op, a, b| loose(function, Inst::binary(op, Type::I32, a, b));
        let mut reached = None;
        if edge.block != top {
            for &before in self.each.nest.cfg.predecessors(edge.block) {
                let way = self.is_taken(function, before, top);
                reached = Some(reached.map_or(way, |others| join(function, Op::Or, others, way)));
            }
        }
        let branch = function[function.terminator(edge.block)];
        if branch.op != Op::Branch {
            return reached.unwrap_or(Operand::ONE);
        }
        let holds = loose(function, Inst::compare(branch.condition(), branch.ty, branch.a, branch.b));
        let goes = if edge.index == 0 { holds } else { join(function, Op::Xor, holds, Operand::ONE) };
        reached.map_or(goes, |reached| join(function, Op::And, reached, goes))
    }

    /// Finds the range of a value and of all that it is made from. `outside` counts steps out of the loop.
    fn measure(&mut self, function: &Function, operand: Operand, ty: Type, outside: u32) -> Known {
        let operand = self.resolve(operand);
        let Some(inst) = function.definition(operand).filter(|_| outside < 4) else {
            return self.range(function, operand, ty);
        };
        if let Some(&known) = self.ranges.get(&operand) {
            return known;
        }
        let varies = !self.each.is_invariant(operand);
        let mut operands = [Known::NOTHING; 3];
        if inst.op.is_pure() {
            for ((known, operand), ty) in operands.iter_mut().zip([inst.a, inst.b, inst.c]).zip(inst.operand_types()) {
                if ty != Type::Void {
                    *known = self.measure(function, operand, ty, outside + u32::from(!varies));
                }
            }
        }
        // A promise not to wrap says nothing of the lanes that only part of a sum, or a skipped arm, fills.
        let plain = if inst.op.has_flags() { inst.with_flags(Default::default()) } else { *inst };
        let known = Known::of_inst(&plain, |operand, _| {
            operands[[inst.a, inst.b].iter().position(|&its| its == operand).unwrap_or(2)]
        });
        // A truth value takes whatever width its user has.
        if varies && !(ty == Type::I32 && known.is_boolean()) {
            self.narrowest = self.narrowest.min(ty.size());
        }
        self.ranges.insert(operand, known);
        known
    }

    /// Whether a store or a reduction is made from the value.
    pub fn needs(&self, operand: Operand) -> bool {
        self.ranges.contains_key(&operand)
    }

    pub fn range(&self, function: &Function, operand: Operand, ty: Type) -> Known {
        match function.constant_value(operand) {
            Some(bits) if crate::analysis::is_word(ty) => Known::constant(bits as i64),
            _ => self.ranges.get(&self.resolve(operand)).copied().unwrap_or(Known::any(ty)),
        }
    }
}

/// An instruction that is in no block.
fn loose(function: &mut Function, inst: Inst) -> Operand {
    function.new_inst(inst, Loc::NONE).into()
}
