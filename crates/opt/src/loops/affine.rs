//! Integers that change by a fixed step on each trip of a loop.
//!
//! Such a value is `start + step * trip`, where both are sums of invariant terms, in 64 bits. A narrower
//! integer can be viewed three ways: by its low bits alone, or extended with or without its sign. An
//! extension can be carried through arithmetic only where that is known not to wrap: from the promise of
//! `NO_SIGNED_WRAP`, from the loop's test, or by an assumption that the caller will check at run time.
//!
//! Forms are worked out on demand, to a small depth, so there is no table to keep up to date.

use brisk_ir::{Builder, Condition, Flags, Function, Inst, Op, Operand, Type};
use smallvec::SmallVec;

use super::nest::{Fact, Loop};
use crate::analysis::{is_word, unsigned};
use crate::flow::speculate::is_harmless;

const DEEPEST: u32 = 10;
const MOST_TERMS: usize = 6;
const MOST_PARAMS: usize = 48;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum View {
    LowBits,
    Signed,
    Unsigned,
}

/// An operand's value on the first trip, extended to 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Term {
    pub operand: Operand,
    pub ty: Type,
    pub signed: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Sum {
    /// Each with its factor, which is not zero.
    pub terms: SmallVec<[(Term, i64); 2]>,
    pub constant: i64,
    /// The term that is a pointer, if the sum is known to point into the same object.
    pub pointer: Option<Operand>,
}

impl Sum {
    pub fn constant(constant: i64) -> Sum {
        Sum { constant, ..Sum::default() }
    }

    fn of(operand: Operand, ty: Type, view: View) -> Sum {
        let term = Term { operand, ty, signed: view != View::Unsigned || ty == Type::I64 };
        Sum { terms: smallvec::smallvec![(term, 1)], constant: 0, pointer: (ty == Type::I64).then_some(operand) }
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// Adds a multiple of another sum.
    pub fn plus(mut self, factor: i64, other: &Sum) -> Sum {
        self.constant = self.constant.wrapping_add(factor.wrapping_mul(other.constant));
        for &(term, times) in &other.terms {
            match self.terms.iter_mut().find(|(mine, _)| *mine == term) {
                Some((_, total)) => *total = total.wrapping_add(times.wrapping_mul(factor)),
                None => self.terms.push((term, times.wrapping_mul(factor))),
            }
        }
        self.terms.retain(|&mut (_, times)| times != 0);
        self
    }

    pub fn times(&self, factor: i64) -> Sum {
        Sum::default().plus(factor, self)
    }

    /// How far this lies above another, if that is constant.
    pub fn distance_from(&self, other: &Sum) -> Option<i64> {
        let same_terms =
            self.terms.len() == other.terms.len() && self.terms.iter().all(|term| other.terms.contains(term));
        same_terms.then(|| self.constant.wrapping_sub(other.constant))
    }

    /// Computes it, as an `I64`, before the loop. `inits` is what the header's parameters start as.
    pub fn emit(&self, builder: &mut Builder<'_>, each: Loop<'_>, inits: &[Operand]) -> Operand {
        let (mut pointer, mut total) = (None, None);
        for &(Term { operand, ty, signed }, times) in &self.terms {
            let value = evaluate(builder, each, operand, inits);
            if Some(operand) == self.pointer && times == 1 {
                pointer = Some(value);
                continue;
            }
            let wide = builder.resize(Type::I64, ty, signed, value);
            total = Some(match (total, times) {
                (Some(total), -1) => builder.binary(Op::Sub, Type::I64, total, wide),
                (Some(total), _) => add_multiple(builder, Type::I64, total, wide, times),
                (None, _) => multiple(builder, Type::I64, wide, times),
            });
        }
        let variable = match (pointer, total) {
            (Some(pointer), Some(total)) => offset_pointer(builder, pointer, total),
            _ => pointer.or(total).unwrap_or(Operand::ZERO),
        };
        let constant = builder.constant(Type::I64, self.constant.into());
        match (variable, constant) {
            (Operand::ZERO, only) | (only, Operand::ZERO) => only,
            _ if pointer.is_some() => offset_pointer(builder, variable, constant),
            _ => builder.binary(Op::Add, Type::I64, variable, constant),
        }
    }
}

pub(super) fn offset_pointer(builder: &mut Builder<'_>, pointer: Operand, offset: Operand) -> Operand {
    builder.emit(Inst::binary(Op::Add, Type::POINTER, pointer, offset).with_flags(Flags::IN_OBJECT))
}

pub(super) fn multiple(builder: &mut Builder<'_>, ty: Type, value: Operand, factor: i64) -> Operand {
    if factor == 1 {
        return value;
    }
    if factor > 0 && factor.count_ones() == 1 && factor.ilog2() < ty.bits() {
        return builder.binary(Op::Shl, ty, value, Operand::int(factor.ilog2() as i32));
    }
    let factor = builder.constant(ty, factor.into());
    builder.binary(Op::Mul, ty, value, factor)
}

pub(super) fn add_multiple(builder: &mut Builder<'_>, ty: Type, base: Operand, value: Operand, factor: i64) -> Operand {
    let product = multiple(builder, ty, value, factor);
    builder.binary(Op::Add, ty, base, product)
}

/// Whether [`evaluate`] can compute an operand, given the parameters for which `is_given` holds.
pub(super) fn can_evaluate(
    function: &Function,
    each: Loop<'_>,
    operand: Operand,
    is_given: &dyn Fn(usize) -> bool,
) -> bool {
    let (mut work, mut steps) = (SmallVec::<[Operand; 8]>::from_elem(operand, 1), 0);
    while let Some(operand) = work.pop() {
        steps += 1;
        match (each.param_number(function, operand), function.definition(operand)) {
            _ if each.is_invariant(operand) || each.is_trusted(function, operand) => {}
            (Some(number), _) if is_given(number) => {}
            (None, Some(inst)) if steps < 48 && is_harmless(function, inst) => work.extend([inst.a, inst.b, inst.c]),
            _ => return false,
        }
    }
    true
}

/// Whether an operand is the same on every trip, though it may be computed in the loop from trusted loads.
fn is_steady(function: &Function, each: Loop<'_>, operand: Operand) -> bool {
    each.is_invariant(operand) || each.trusts_loads && can_evaluate(function, each, operand, &|_| false)
}

/// Computes what an operand is on a trip where the header's parameters are `params`.
pub(super) fn evaluate(builder: &mut Builder<'_>, each: Loop<'_>, operand: Operand, params: &[Operand]) -> Operand {
    match (each.param_number(builder.function, operand), builder.function.definition(operand)) {
        (Some(number), _) => params[number],
        (None, Some(&inst)) if !each.is_invariant(operand) => {
            let [a, b, c] = [inst.a, inst.b, inst.c].map(|operand| evaluate(builder, each, operand, params));
            builder.emit(Inst { a, b, c, ..inst })
        }
        _ => operand,
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Affine {
    pub start: Sum,
    pub step: Sum,
}

impl Affine {
    fn fixed(start: Sum) -> Affine {
        Affine { start, step: Sum::default() }
    }

    fn plus(self, factor: i64, other: &Affine) -> Affine {
        Affine { start: self.start.plus(factor, &other.start), step: self.step.plus(factor, &other.step) }
    }

    pub fn is_fixed(&self) -> bool {
        self.step.as_constant() == Some(0)
    }

    fn as_constant(&self) -> Option<i64> {
        self.start.as_constant().filter(|_| self.is_fixed())
    }
}

/// A parameter of the header to which every trip adds the same. One that is given a trusted load has no step,
/// and must be checked to start as that load too.
#[derive(Clone, Debug)]
pub(super) struct Counter {
    pub param: Operand,
    pub ty: Type,
    pub init: Operand,
    /// What the back edges pass.
    pub next: Operand,
    /// Sign-extended.
    pub step: Sum,
    /// The promises that all its additions make.
    pub flags: Flags,
}

/// That a narrow value stays in the range of its type, if it starts as `term` and moves by `step`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Assumption {
    pub term: Term,
    pub step: i64,
}

pub(super) struct Induction<'a> {
    pub function: &'a Function,
    pub each: Loop<'a>,
    /// By the number of the parameter.
    pub counters: Vec<Option<Counter>>,
    /// What holds on the way from the only latch back to the header, with the side that varies on the left.
    pub test: Option<Fact>,
    /// If this is `Some`, assumptions may be added to it.
    pub assumptions: Option<Vec<Assumption>>,
    fuel: u32,
}

impl<'a> Induction<'a> {
    pub fn new(function: &'a Function, each: Loop<'a>) -> Self {
        let test = match *each.back_edges() {
            [back] if function[back.block].edges.iter().any(|edge| !each.contains(edge.target)) => {
                Fact::on(function, back)
            }
            _ => None,
        };
        let test = test.map(|test| if is_steady(function, each, test.left) { test.swapped() } else { test });
        let test = test.filter(|test| is_steady(function, each, test.right));
        let mut induction = Induction { function, each, counters: Vec::new(), test, assumptions: None, fuel: 0 };
        let count = function[each.header].params.len();
        let counters =
            (0..count).map(|number| if count <= MOST_PARAMS { induction.find_counter(number) } else { None });
        induction.counters = counters.collect();
        induction
    }

    fn find_counter(&mut self, number: usize) -> Option<Counter> {
        let (function, each) = (self.function, self.each);
        let (param, init) = (function[each.header].params[number], function[each.entry()].args[number]);
        let (ty, next) = (function[param].ty, function[each.back_edges()[0]].args[number]);
        if !is_word(ty) || each.back_edges().iter().any(|&back| function[back].args[number] != next) {
            return None;
        }
        if each.is_trusted(function, next) {
            return Some(Counter {
                param: param.into(),
                ty,
                init,
                next,
                step: Sum::default(),
                flags: Flags::NO_SIGNED_WRAP,
            });
        }
        let (mut link, mut step, mut flags) = (next, Sum::default(), Flags::all());
        for _ in 0..DEEPEST {
            let inst = function.definition(link).filter(|inst| matches!(inst.op, Op::Add | Op::Sub))?;
            let (rest, added) =
                if inst.op == Op::Add && each.is_invariant(inst.a) { (inst.b, inst.a) } else { (inst.a, inst.b) };
            let added = self.form(added, ty, View::Signed).filter(Affine::is_fixed)?;
            step = step.plus(if inst.op == Op::Add { 1 } else { -1 }, &added.start);
            (link, flags) = (rest, flags & inst.flags());
            if link == param.into() {
                return Some(Counter { param: link, ty, init, next, step, flags });
            }
        }
        None
    }

    /// The form of an operand of type `ty`.
    pub fn form(&mut self, operand: Operand, ty: Type, view: View) -> Option<Affine> {
        self.fuel = 64;
        self.form_at(operand, ty, view, 0).filter(|form| form.start.terms.len() <= MOST_TERMS)
    }

    /// The form of the address of a `Load` or a `Store`.
    pub fn address(&mut self, access: &Inst) -> Option<Affine> {
        let mut form = self.form(access.a, Type::POINTER, View::LowBits)?;
        form.start.constant = form.start.constant.wrapping_add(access.b.number().into());
        Some(form)
    }

    fn form_at(&mut self, operand: Operand, ty: Type, view: View, depth: u32) -> Option<Affine> {
        let (function, each) = (self.function, self.each);
        let view = if ty == Type::I64 { View::LowBits } else { view };
        if !is_word(ty) {
            return None;
        }
        if let Some(bits) = function.constant_value(operand) {
            let bits = if view == View::Unsigned { unsigned(ty, bits as i64) as i64 } else { bits as i64 };
            return Some(Affine::fixed(Sum::constant(bits)));
        }
        // What another loop has computed may be replaced, and only the results that are now used survive.
        let around =
            operand.as_value().and_then(|value| each.nest.home(value)).and_then(|home| each.nest.loops.innermost(home));
        let is_open = around.is_none_or(|around| each.nest.loops.contains(around, each.header));
        let mut found = None;
        if is_open && depth < DEEPEST && self.fuel > 0 {
            self.fuel -= 1;
            found = self.decompose(operand, ty, view, depth + 1);
        }
        if is_steady(function, each, operand) {
            // Past a few terms, computing the sum again would cost more than it shows.
            return Some(
                found
                    .filter(|form| form.start.terms.len() <= 3)
                    .unwrap_or_else(|| Affine::fixed(Sum::of(operand, ty, view))),
            );
        }
        if found.is_some() || view == View::LowBits || !can_evaluate(function, each, operand, &|_| true) {
            return found;
        }
        let step = self.form_at(operand, ty, View::LowBits, depth)?.step.as_constant()?;
        let start = Sum::of(operand, ty, view);
        if step != 0 {
            let (assumptions, assumption) = (self.assumptions.as_mut()?, Assumption { term: start.terms[0].0, step });
            if ty != Type::I32 || step.unsigned_abs() > 1 << 16 {
                return None;
            }
            assumptions.extend((!assumptions.contains(&assumption)).then_some(assumption));
        }
        Some(Affine { start, step: Sum::constant(step) })
    }

    fn decompose(&mut self, operand: Operand, ty: Type, view: View, depth: u32) -> Option<Affine> {
        let (function, each) = (self.function, self.each);
        let inst = function.definition(operand)?;
        let is_its = |counter: &&Counter| {
            counter.param == operand || counter.next == operand && view != View::LowBits && inst.op != Op::Load
        };
        if let Some(counter) = self.counters.iter().flatten().find(is_its).cloned()
            && self.never_wraps(&counter, operand, view)
        {
            let mut start = self.form_at(counter.init, ty, view, depth)?.start;
            start.pointer =
                start.pointer.filter(|_| counter.flags.contains(Flags::IN_OBJECT) || counter.step.terms.is_empty());
            let start = if operand == counter.param { start } else { start.plus(1, &counter.step) };
            return Some(Affine { start, step: counter.step });
        }
        let promises = inst.op.has_flags() && inst.flags().contains(Flags::NO_SIGNED_WRAP);
        match inst.op {
            Op::SignExtend if view != View::Unsigned => self.form_at(inst.a, inst.source(), View::Signed, depth),
            Op::ZeroExtend => {
                let signed = promises.then(|| self.form_at(inst.a, inst.source(), View::Signed, depth)).flatten();
                signed.or_else(|| self.form_at(inst.a, inst.source(), View::Unsigned, depth))
            }
            Op::Truncate if view == View::LowBits => self.form_at(inst.a, inst.source(), view, depth),
            _ if !(view == View::LowBits || view == View::Signed && promises) => None,
            Op::Neg => Some(Affine::default().plus(-1, &self.form_at(inst.a, ty, view, depth)?)),
            Op::Add | Op::Sub | Op::Mul | Op::Shl => {
                let (mut left, right) =
                    (self.form_at(inst.a, ty, view, depth)?, self.form_at(inst.b, ty, view, depth)?);
                match (inst.op, right.as_constant()) {
                    (Op::Add | Op::Sub, constant) => {
                        let stays_inside = constant.is_some() || inst.flags().contains(Flags::IN_OBJECT);
                        left.start.pointer = left.start.pointer.filter(|_| stays_inside);
                        Some(left.plus(if inst.op == Op::Add { 1 } else { -1 }, &right))
                    }
                    (Op::Mul, Some(factor)) => Some(Affine::default().plus(factor, &left)),
                    (Op::Shl, Some(count @ 0..31)) => Some(Affine::default().plus(1 << count, &left)),
                    (Op::Mul, None) if can_evaluate(function, each, operand, &|_| true) => {
                        let (moving, fixed) = if right.is_fixed() { (left, right) } else { (right, left) };
                        let factor = moving.step.as_constant().filter(|_| fixed.is_fixed())?;
                        Some(Affine { start: Sum::of(operand, ty, view), step: fixed.start.times(factor) })
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Whether `operand`, a counter's parameter or its next value, stays within the range of the view.
    pub fn never_wraps(&self, counter: &Counter, operand: Operand, view: View) -> bool {
        use Condition::*;
        let promises = counter.flags.contains(Flags::NO_SIGNED_WRAP);
        let (init, step) = (self.function.constant_value(counter.init), counter.step.as_constant().unwrap_or(0));
        match view {
            View::LowBits => return true,
            View::Signed if promises => return true,
            View::Unsigned if promises && step > 0 && init.is_some_and(|init| init >= 0) => return true,
            _ => {}
        }
        let range = brisk_base::int::IntType { bits: counter.ty.bits(), signed: view == View::Signed };
        let has_room = |operand: Operand| {
            self.function
                .constant_value(operand)
                .is_some_and(|bits| (range.min()..=range.max()).contains(&(range.wrap(bits) + i128::from(step))))
        };
        // Whether the left side is then far enough from the end of the range to take a step.
        let leaves_room = |fact: Fact| {
            let is_strict = match (fact.condition, view, step.signum()) {
                (Less, View::Signed, 1)
                | (Greater, View::Signed, -1)
                | (Below, View::Unsigned, 1)
                | (Above, View::Unsigned, -1) => true,
                (LessEqual, View::Signed, 1) | (GreaterEqual, View::Signed, -1) => false,
                (BelowEqual, View::Unsigned, 1) | (AboveEqual, View::Unsigned, -1) => false,
                (NotEqual, View::Unsigned, -1) => return fact.right == Operand::ZERO && step == -1,
                _ => return false,
            };
            is_strict && step.abs() == 1 || has_room(fact.right)
        };
        let Some(test) = self.test else { return false };
        let starts_well = || {
            has_room(counter.init)
                || self.each.entry_facts(self.function).any(|fact| fact.left == counter.init && leaves_room(fact))
        };
        let meets_every_bound = view == View::Unsigned && test.condition == NotEqual && (init, step) == (Some(0), 1);
        if meets_every_bound && [counter.param, counter.next].contains(&test.left) {
            operand == counter.param
        } else if test.left == counter.param {
            operand == counter.param && leaves_room(test)
        } else {
            test.left == counter.next && leaves_room(test) && starts_well()
        }
    }
}
