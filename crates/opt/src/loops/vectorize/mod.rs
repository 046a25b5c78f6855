//! Does several trips of a counted loop at once, in the lanes of vectors.
//!
//! The work has four steps. `body` reads the loop as one straight line and finds its reductions. `memory`
//! finds how its accesses move, and what must be checked at run time for their order not to matter. `lanes`
//! writes the vector code into blocks that are not yet part of the function, and adds up its cost. If that
//! beats the scalar loop's, this file links the blocks in, before the original loop, which does the rest.
//!
//! A vector holds as many trips as it can of the narrowest type; a wider value takes several vectors.
//! Floating sums keep their order, unless the program allows otherwise.

mod body;
mod cost;
mod lanes;
mod memory;
mod reductions;
mod values;

use brisk_ir::{Condition, Function, Op, Operand, SsaRepair, Type};
use brisk_target::{Features, OptLevel};

use self::body::Body;
use self::lanes::Lanes;
use self::memory::Memory;
use super::affine::{Induction, evaluate};
use super::nest::{Loop, LoopPass, Nest};
use super::strip::Strip;
use super::trips::{Trips, counters_at, follows_counters};
use crate::analysis::Alias;
use crate::{Changed, Context, Unit};

const LARGEST_LOOP: u32 = 200;
const MOST_BLOCKS: usize = 12;

#[derive(Default)]
pub(crate) struct Vectorize;

impl LoopPass for Vectorize {
    const NAME: &'static str = "vectorize";

    fn run(
        &mut self,
        function: &mut Function,
        nest: &Nest,
        repair: &mut SsaRepair,
        context: &mut Context<'_>,
    ) -> Changed {
        let (alias, mut changed) = (context.alias(function), Changed::Nothing);
        let sizes: &[u32] = if function.features.contains(Features::AVX2) { &[32, 16] } else { &[16] };
        for each in nest.innermost().filter(|each| each.is_hot() && each.blocks().len() <= MOST_BLOCKS) {
            let each = Loop { trusts_loads: true, ..each };
            let done =
                sizes.iter().any(|&size| vectorize(&context.unit, &alias, function, each, size, repair).is_some());
            changed |= Changed::Flow.when(done);
        }
        changed
    }

    fn finish(function: &mut Function, context: &mut Context<'_>) {
        super::tidy(function, context);
    }
}

/// `size` is that of a vector, in bytes.
fn vectorize(
    unit: &Unit<'_>,
    alias: &Alias,
    function: &mut Function,
    each: Loop<'_>,
    size: u32,
    repair: &mut SsaRepair,
) -> Option<()> {
    let edges = each.only_test(function)?;
    let scalar_cost = body::scalar_cost(unit, function, each)?;
    each.size_up_to(function, LARGEST_LOOP)?;
    let mut induction = Induction::new(function, each);
    induction.assumptions = Some(Vec::new());
    let trips = Trips::of(&mut induction)?;
    let memory = Memory::new(unit, &mut induction, &trips)?;
    let (counters, assumptions) = (induction.counters, induction.assumptions?);
    let body = Body::new(unit, function, each, counters)?;
    // A sum that keeps its order takes as long as before, so only much other work can gain.
    if body.reductions.iter().any(|reduction| reduction.is_ordered) && scalar_cost < 14.0 {
        return None;
    }
    let mut factor = size / body.narrowest;
    // A short row of bytes or 16-bit numbers can fill half a vector, or a quarter.
    if let Some(count @ (4 | 8)) = trips.constant.filter(|&count| count < factor.into() && size == 16) {
        factor = count as u32;
    }
    let checks = memory.checks(unit, alias, function, factor)?;
    let check_count = checks.len() + assumptions.len();
    let most_checks = if unit.code.level == OptLevel::O3 { 12 } else { 6 };
    let least_trips = u64::from(factor) * if check_count == 0 { 1 } else { 2 } + u64::from(memory.reads_ahead);
    if check_count > most_checks || trips.constant.is_some_and(|count| count < least_trips) {
        return None;
    }
    let main = Lanes::write(function, &body, &memory, unit.target.arch, size, factor)?;
    // With a constant count there is no test before the loop, nor a loop after it, to pay for.
    let margin = if trips.constant.is_some() && check_count == 0 { 1.1 } else { 1.4 };
    if main.cost as f32 * margin > scalar_cost * factor as f32 {
        return None;
    }

    let results = each.results(function);
    let reduced = |value: Operand| body.reductions.iter().find(|reduction| reduction.next == value);
    let can_skip_rest = !memory.reads_ahead
        && results
            .iter()
            .all(|&value| reduced(value.into()).is_some() || follows_counters(function, each, &body.counters, value));
    let mut strip = Strip::begin(function, each, &trips, factor, !can_skip_rest);
    memory.emit_checks(&mut strip, &checks, &assumptions);
    for counter in body.counters.iter().flatten() {
        if each.is_trusted(strip.builder.function, counter.next) {
            let loaded = evaluate(&mut strip.builder, each, counter.next, &strip.inits);
            let [init, loaded] =
                [counter.init, loaded].map(|side| strip.builder.resize(Type::I64, counter.ty, false, side));
            strip.require(Condition::Equal, init, loaded);
        }
    }
    strip.builder.jump(main.setup, &[]);
    strip.builder.start(main.setup);
    strip.builder.jump(main.block, &main.inits);
    strip.builder.start(main.block);
    strip.close_main(Type::I64, main.nexts[0], strip.main_trips, main.block, main.nexts.clone());

    let builder = &mut strip.builder;
    let mut resumed = counters_at(builder, each, &body.counters, &strip.inits, strip.main_trips);
    for (reduction, parts) in body.reductions.iter().zip(&main.totals) {
        resumed[reduction.number] = reduction.finish(builder, parts, size);
    }
    let last_trip = builder.binary(Op::Add, Type::I64, strip.main_trips, Operand::int(-1));
    let last = counters_at(builder, each, &body.counters, &strip.inits, last_trip);
    let mut final_value = |value: Operand| match reduced(value) {
        Some(reduction) => resumed[reduction.number],
        None => evaluate(builder, each, value, &last),
    };
    let results: Option<Vec<_>> =
        can_skip_rest.then(|| results.into_iter().map(|value| (value, final_value(value.into()))).collect());
    strip.finish(edges, resumed, results.as_deref(), repair);
    Some(())
}
