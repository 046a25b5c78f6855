//! How many trips a loop makes, by its test, and what its values are when it ends.

use brisk_base::int::IntType;
use brisk_ir::{BlockId, Builder, Condition, Edge, EdgeId, Flags, Function, Inst, Op, Operand, SsaRepair, Type, Value};

use super::affine::{Counter, Induction, View, can_evaluate, evaluate};
use super::nest::{Fact, Loop};

/// The loop goes round while `test` holds, whose left side moves by `step`.
#[derive(Clone, Copy)]
pub(super) struct Trips {
    pub test: Fact,
    pub ty: Type,
    pub step: i64,
    /// The number of trips, if it is a constant.
    pub constant: Option<u64>,
    /// Otherwise the count is right unless the test holds for ever. C lets a compiler assume that a loop
    /// with no other exit and no input or output does not go on for ever.
    pub is_certain: bool,
    /// The left side's value a step before the first trip, if the test is known to hold for that too.
    guarded_start: Option<Operand>,
}

impl Trips {
    pub fn of(induction: &mut Induction<'_>) -> Option<Trips> {
        use Condition::*;
        let (function, each, test) = (induction.function, induction.each, induction.test?);
        let ty = function.definition(test.left)?.ty;
        let moving = induction
            .form(test.left, ty, View::LowBits)
            .filter(|_| can_evaluate(function, each, test.left, &|_| true))?;
        let step = moving
            .step
            .as_constant()
            .filter(|&step| step != 0 && step.unsigned_abs() < 1 << (ty.bits().min(32) - 1))?;
        let view = match (test.condition, step > 0) {
            (NotEqual, _) => View::LowBits,
            (Less | LessEqual, true) | (Greater | GreaterEqual, false) => View::Signed,
            (Below | BelowEqual, true) | (Above | AboveEqual, false) => View::Unsigned,
            _ => return None,
        };
        let counter =
            induction.counters.iter().flatten().find(|counter| [counter.param, counter.next].contains(&test.left));
        let is_guarded = |counter: &&Counter| {
            let same = |fact: Fact| {
                fact == Fact { left: counter.init, ..test } || is_above_zero(fact, Fact { left: counter.init, ..test })
            };
            counter.next == test.left && each.entry_facts(function).any(same)
        };
        let guarded_start = counter.filter(is_guarded).map(|counter| counter.init);
        let is_pointer = counter.is_some_and(|counter| counter.flags.contains(Flags::IN_OBJECT));
        let never_wraps = counter.is_some_and(|counter| match view {
            View::LowBits => counter.flags.contains(Flags::NO_SIGNED_WRAP),
            _ => induction.never_wraps(counter, test.left, view),
        });
        let mut trips = Trips { test, ty, step, constant: None, is_certain: false, guarded_start };
        trips.is_certain = never_wraps || is_pointer || step.abs() == 1 && (trips.is_strict() || view == View::LowBits);

        let bound = induction.form(test.right, ty, View::LowBits)?;
        let range = IntType { bits: ty.bits(), signed: view == View::Signed };
        if let (Some(first), Some(bound)) = (moving.start.as_constant(), bound.start.as_constant()) {
            let first = range.wrap(first.into());
            let distance = (range.wrap(bound.into()) - first) * i128::from(step.signum());
            let count = trips.count_for(if view == View::LowBits { range.wrap(distance) } else { distance });
            let last = |count: u64| first + i128::from(count - 1) * i128::from(step);
            trips.constant = count.filter(|&count| view == View::LowBits || range.wrap(last(count)) == last(count));
        } else if let Some(distance) = bound.start.distance_from(&moving.start) {
            // The bound lies a fixed way ahead, unless adding that has wrapped.
            let is_exact = |induction: &mut Induction<'_>| {
                let [first, bound] = [test.left, test.right].map(|side| induction.form(side, ty, View::Signed));
                first.zip(bound).is_some_and(|(first, bound)| bound.start.distance_from(&first.start) == Some(distance))
            };
            let is_ahead = view == View::LowBits || is_pointer || trips.is_certain && guarded_start.is_some();
            if (0..1 << (ty.bits().min(32) - 2)).contains(&distance.wrapping_mul(step.signum()))
                && (is_ahead
                    || view == View::Signed
                        && ty != Type::I64
                        && induction.assumptions.is_none()
                        && is_exact(induction))
            {
                trips.constant = trips.count_for((distance * step.signum()).into());
            }
        }
        trips.is_certain |= trips.constant.is_some();
        // With another step, a counter that wraps could meet the bound on a later lap.
        (trips.is_certain || step.unsigned_abs().is_power_of_two()).then_some(trips)
    }

    fn is_strict(&self) -> bool {
        matches!(self.test.condition, Condition::Less | Condition::Greater | Condition::Below | Condition::Above)
    }

    /// The count if the bound lies `distance` ahead of the first value that is tested.
    fn count_for(&self, distance: i128) -> Option<u64> {
        let stride = i128::from(self.step.abs());
        let repeats = match self.test.condition {
            Condition::NotEqual => (distance % stride == 0).then_some(distance / stride)?,
            _ => ((distance - i128::from(self.is_strict())).div_euclid(stride) + 1).max(0),
        };
        u64::try_from(repeats + 1).ok()
    }

    /// Computes the count, as an `I64`, before the loop.
    pub fn emit(&self, builder: &mut Builder<'_>, each: Loop<'_>, inits: &[Operand]) -> Operand {
        let Trips { test, ty, step, .. } = *self;
        if let Some(count) = self.constant {
            return builder.constant(Type::I64, count.into());
        }
        let first = self.guarded_start.unwrap_or_else(|| evaluate(builder, each, test.left, inits));
        let bound = evaluate(builder, each, test.right, inits);
        let (high, low) = if step > 0 { (bound, first) } else { (first, bound) };
        let distance = builder.binary(Op::Sub, ty, high, low);
        let mut passes = builder.resize(Type::I64, ty, false, distance);
        let is_order = test.condition != Condition::NotEqual;
        let add = |builder: &mut Builder<'_>, value, constant| {
            builder.binary(Op::Add, Type::I64, value, Operand::int(constant))
        };
        if self.is_strict() {
            passes = add(builder, passes, -1);
        }
        passes = match step.unsigned_abs() {
            stride if stride.is_power_of_two() => {
                builder.binary(Op::LShr, Type::I64, passes, Operand::int(stride.ilog2() as i32))
            }
            stride => {
                let stride = builder.constant(Type::I64, stride.into());
                builder.binary(Op::UDiv, Type::I64, passes, stride)
            }
        };
        if is_order {
            passes = add(builder, passes, 1);
        }
        if self.guarded_start.is_some() {
            return passes;
        }
        if is_order {
            let holds = builder.compare(test.condition, ty, first, bound);
            passes = builder.select(Type::I64, holds, passes, Operand::ZERO);
        }
        add(builder, passes, 1)
    }
}

/// Whether a guard `n != 0` stands for the wanted `0 < n`, without signs.
fn is_above_zero(fact: Fact, wanted: Fact) -> bool {
    wanted == Fact { condition: Condition::Below, left: Operand::ZERO, right: fact.left }
        && fact.condition == Condition::NotEqual
        && fact.right == Operand::ZERO
}

/// What the header's parameters are on trip number `trip`, an `I64` that counts from zero. Those that are
/// not counters are `Operand::NONE`.
pub(super) fn counters_at(
    builder: &mut Builder<'_>,
    each: Loop<'_>,
    counters: &[Option<Counter>],
    inits: &[Operand],
    trip: Operand,
) -> Vec<Operand> {
    let advance = |counter: &Option<Counter>| {
        let Some(Counter { ty, init, step, flags, .. }) = counter else { return Operand::NONE };
        let step = step.emit(builder, each, inits);
        let distance = builder.binary(Op::Mul, Type::I64, trip, step);
        let distance = builder.resize(*ty, Type::I64, true, distance);
        builder.emit(Inst::binary(Op::Add, *ty, *init, distance).with_flags(*flags & Flags::IN_OBJECT))
    };
    counters.iter().map(advance).collect()
}

/// Whether a value of the loop can be computed from the counters alone.
pub(super) fn follows_counters(
    function: &Function,
    each: Loop<'_>,
    counters: &[Option<Counter>],
    value: Value,
) -> bool {
    can_evaluate(function, each, value.into(), &|number| counters[number].is_some())
}

/// Ends the builder's block with a jump to where the loop's `exit` leads, as if the loop had run and left
/// each of its results with the given value.
pub(super) fn skip_loop(
    builder: &mut Builder<'_>,
    each: Loop<'_>,
    exit: EdgeId,
    results: &[(Value, Operand)],
    repair: &mut SsaRepair,
) {
    let Edge { target, mut args, .. } = builder.function[exit].clone();
    for &(value, last) in results {
        // The copy is a use, so that it is repaired in turn if it is another loop's result.
        let last = builder.unary(Op::Copy, builder.function[value].ty, last);
        repair.define(value, each.nest.home(value).unwrap_or(each.header), value.into());
        repair.define(value, builder.block, last);
        args.iter_mut().filter(|arg| **arg == value.into()).for_each(|arg| *arg = last);
    }
    builder.jump(target, &args);
}

/// Cuts the preheader from the header, and returns a builder at its end with the arguments that it passed.
pub(super) fn open_preheader<'f>(function: &'f mut Function, each: Loop<'_>) -> (Builder<'f>, Vec<Operand>) {
    let (block, loc): (BlockId, _) =
        (each.preheader, function.location(function.terminator(each.back_edges()[0].block)));
    function[block].insts.pop();
    let inits = function[block].edges.swap_remove(0).args;
    (Builder { function, block, loc }, inits)
}
