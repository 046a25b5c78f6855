//! Values that gather something from every trip, as a sum or a maximum does.
//!
//! Each lane gathers its own share, and the lanes are combined after the loop. Nothing else in the loop may
//! look at the running total. Floating operations care for order: for them only the items are vectors.

use brisk_base::HashMap;
use brisk_ir::{Builder, Function, Inst, Op, Operand, Type};

use super::body::Body;
use crate::Unit;

pub(super) struct Reduction {
    /// Which of the header's parameters it is.
    pub number: usize,
    pub param: Operand,
    pub ty: Type,
    pub init: Operand,
    pub next: Operand,
    pub op: Op,
    /// What each trip brings, if `next` is just the operation on `param` and this.
    pub item: Option<Operand>,
    /// It stays a scalar, to which the items are applied one by one.
    pub is_ordered: bool,
}

/// Finds which values depend on a parameter.
struct Tracer<'a> {
    function: &'a Function,
    body: &'a Body<'a>,
    depends: HashMap<Operand, bool>,
    op: Option<Op>,
}

impl Tracer<'_> {
    /// `None` if it depends on the parameter otherwise than as a link of the reduction's chain.
    fn trace(&mut self, operand: Operand) -> Option<bool> {
        let operand = self.body.resolve(operand);
        if let Some(&depends) = self.depends.get(&operand) {
            return Some(depends);
        }
        let Some(inst) = self.function.definition(operand).filter(|_| !self.body.each.is_invariant(operand)) else {
            return Some(false);
        };
        let op = match inst.op {
            Op::Sub => Op::Add,
            Op::FSub => Op::FAdd,
            op => op,
        };
        let depends = match [self.trace(inst.a)?, self.trace(inst.b)?, self.trace(inst.c)?] {
            [false, false, false] => false,
            [false, true, true] if op == Op::Select => true,
            [true, false, false] if *self.op.get_or_insert(op) == op => true,
            [false, true, false] if *self.op.get_or_insert(op) == inst.op => true,
            _ => return None,
        };
        self.depends.insert(operand, depends);
        Some(depends)
    }
}

impl Reduction {
    pub fn find(unit: &Unit<'_>, function: &Function, body: &Body<'_>, number: usize) -> Option<Reduction> {
        use Op::*;
        let (each, back) = (body.each, &function[body.each.back_edges()[0]]);
        let (param, next) = (function[each.header].params[number], back.args[number]);
        let (ty, param) = (function[param].ty, Operand::from(param));
        let mut tracer = Tracer { function, body, depends: HashMap::from_iter([(param, true)]), op: None };
        let stored = each.insts(function).filter(|inst| inst.op == Store).map(|store| store.c);
        let passed = back.args.iter().enumerate().filter(|&(at, _)| at != number).map(|(_, &arg)| arg);
        if !tracer.trace(next)? || stored.chain(passed).any(|other| tracer.trace(other) != Some(false)) {
            return None;
        }
        let op = tracer
            .op
            .filter(|op| matches!(op, Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul))?;
        let is_ordered = ty.is_float() && !unit.code.associative_math;
        let op = if is_ordered && function.definition(next)?.op == FSub { FSub } else { op };
        let item = function.definition(next).filter(|last| last.op == op).and_then(|&Inst { a, b, .. }| {
            [(a, b), (b, a)].into_iter().find_map(|(total, item)| (total == param).then_some(item))
        });
        let init = function[each.entry()].args[number];
        (!is_ordered || item.is_some()).then_some(Reduction { number, param, ty, init, next, op, item, is_ordered })
    }

    /// What every lane starts as.
    pub fn start(&self, function: &mut Function) -> Operand {
        let bits = match (self.op, self.ty) {
            (Op::Add | Op::Xor, _) => 0,
            (Op::Mul, _) => 1,
            (Op::FAdd, ty) => 1 << (ty.bits() - 1),
            (Op::FMul, Type::F32) => 1f32.to_bits().into(),
            (Op::FMul, _) => 1f64.to_bits().into(),
            _ => return self.init,
        };
        function.constant(self.ty, bits)
    }

    /// Combines the lanes of some vectors of `size` bytes with the value from before the loop.
    pub fn finish(&self, builder: &mut Builder<'_>, parts: &[Operand], size: u32) -> Operand {
        if self.is_ordered {
            return parts[0];
        }
        let ty = self.ty.vector(size).unwrap_or(self.ty);
        let mut total = parts[1..].iter().fold(parts[0], |total, &part| builder.binary(self.op, ty, total, part));
        let words = Type::I64.vector(size).unwrap_or(ty);
        let recast = |builder: &mut Builder<'_>, to, from, a| {
            if to == from { a } else { builder.convert(Op::Bitcast, to, from, a) }
        };
        // Each round folds the upper half of what is left onto the lower.
        for half in (1..=ty.lanes().ilog2()).map(|round| size >> round) {
            let all = recast(builder, words, ty, total);
            let upper = match half {
                16 => builder.unary(Op::ReverseLanes, words, all),
                8 => builder.binary(Op::OddLanes, words, all, all),
                _ => builder.binary(Op::LShr, words, all, Operand::int(8 * half as i32)),
            };
            let upper = recast(builder, ty, words, upper);
            total = builder.binary(self.op, ty, total, upper);
        }
        let lane = builder.emit(Inst::binary(Op::ExtractLane, self.ty, total, Operand::ZERO).with_source(ty));
        builder.binary(self.op, self.ty, lane, self.init)
    }
}
