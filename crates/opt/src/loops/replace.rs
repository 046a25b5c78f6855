//! Removes a loop whose whole effect can be had at once.
//!
//! Its results must follow from its counters, and are computed from the number of trips. It may fill memory
//! with one byte, which becomes a `MemSet`, or copy between places that are apart, which becomes a `MemCopy`.

use brisk_ir::{Function, Inst, Op, Operand, SsaRepair, Type, Value};

use super::affine::{Induction, Sum, evaluate, multiple, offset_pointer};
use super::nest::{Loop, LoopPass, Nest};
use super::trips::{Trips, counters_at, follows_counters, open_preheader, skip_loop};
use crate::analysis::{Alias, Location, Object};
use crate::{Changed, Context, Unit};

#[derive(Default)]
pub(crate) struct Replace;

/// A store of each element in turn.
struct Sweep {
    /// Where the first trip writes.
    target: Sum,
    step: i64,
    source: Source,
}

enum Source {
    Byte(Operand),
    Memory(Sum),
}

impl LoopPass for Replace {
    const NAME: &'static str = "idioms";

    fn run(
        &mut self,
        function: &mut Function,
        nest: &Nest,
        repair: &mut SsaRepair,
        context: &mut Context<'_>,
    ) -> Changed {
        let (alias, mut changed) = (context.alias(function), Changed::Nothing);
        for each in nest.innermost() {
            changed |= Changed::Flow.when(replace(&context.unit, &alias, function, each, repair).is_some());
        }
        changed
    }

    fn finish(function: &mut Function, context: &mut Context<'_>) {
        super::tidy(function, context);
    }
}

fn replace(
    unit: &Unit<'_>,
    alias: &Alias,
    function: &mut Function,
    each: Loop<'_>,
    repair: &mut SsaRepair,
) -> Option<()> {
    let (_, exit) = each.only_test(function)?;
    let effects =
        each.values(function).filter(|&value| function[value].has_effect() && !function[value].op.is_terminator());
    let effects: Vec<Value> = effects.take(2).collect();
    if effects.len() > 1
        || effects.iter().any(|&value| function[value].op != Op::Store)
        || has_inner_cycle(function, each)
    {
        return None;
    }
    let mut induction = Induction::new(function, each);
    let trips = Trips::of(&mut induction)?;
    let sweep = match effects[..] {
        [store] => Some(find_sweep(unit, alias, &mut induction, store, &trips)?),
        _ => trips.is_certain.then_some(None)?,
    };
    let (results, counters) = (each.results(function), induction.counters);
    if !results.iter().all(|&value| follows_counters(function, each, &counters, value)) {
        return None;
    }

    let (mut builder, inits) = open_preheader(function, each);
    let count = trips.emit(&mut builder, each, &inits);
    let last_trip = builder.binary(Op::Add, Type::I64, count, Operand::int(-1));
    if let Some(Sweep { target, step, source }) = sweep {
        let size = multiple(&mut builder, Type::I64, count, step.abs());
        let mut lowest = |first: &Sum| {
            let first = first.emit(&mut builder, each, &inits);
            let distance = multiple(&mut builder, Type::I64, last_trip, step.min(0));
            offset_pointer(&mut builder, first, distance)
        };
        let inst = match source {
            Source::Byte(byte) => Inst::new(Op::MemSet, Type::Void, lowest(&target), byte, size),
            Source::Memory(source) => Inst::new(Op::MemCopy, Type::Void, lowest(&target), lowest(&source), size),
        };
        builder.append(inst);
    }
    let last = counters_at(&mut builder, each, &counters, &inits, last_trip);
    let results: Vec<_> =
        results.into_iter().map(|value| (value, evaluate(&mut builder, each, value.into(), &last))).collect();
    skip_loop(&mut builder, each, exit, &results, repair);
    Some(())
}

/// A cycle with two entries is not a loop of its own, so an innermost loop can hold one.
pub(super) fn has_inner_cycle(function: &Function, each: Loop<'_>) -> bool {
    let position = |block| each.nest.loops.position(block);
    let edges =
        each.blocks().iter().flat_map(|&block| function[block].edges.iter().map(move |edge| (block, edge.target)));
    edges.into_iter().any(|(from, to)| to != each.header && each.contains(to) && position(to) <= position(from))
}

fn find_sweep(
    unit: &Unit<'_>,
    alias: &Alias,
    induction: &mut Induction<'_>,
    store: Value,
    trips: &Trips,
) -> Option<Sweep> {
    let (function, each, store) = (induction.function, induction.each, &induction.function[store]);
    // The library's own functions are such loops.
    let is_library = unit.name(function.symbol).windows(3).any(|part| part == b"mem");
    let is_short = trips.constant.is_some_and(|count| count < 4);
    if !unit.code.builtins || is_library || is_short || each.blocks().len() > 1 || store.access().is_volatile() {
        return None;
    }
    let target = induction.address(store)?;
    let step = target
        .step
        .as_constant()
        .filter(|step| step.unsigned_abs() == store.ty.size().into() && store.ty != Type::F80)?;
    let source = match function.constant_value(store.c) {
        Some(bits) if store.ty.size() <= 16 => {
            let bytes = &bits.to_le_bytes()[..store.ty.size() as usize];
            bytes.iter().all(|&byte| byte == bytes[0]).then(|| Source::Byte(Operand::int((bytes[0] as i8).into())))?
        }
        _ if each.is_invariant(store.c) => (store.ty == Type::I8).then_some(Source::Byte(store.c))?,
        _ => {
            let load = function.definition(store.c).filter(|inst| inst.op == Op::Load)?;
            let source = induction.address(load).filter(|source| source.step.as_constant() == Some(step))?;
            (!may_ever_overlap(unit, alias, function, load, store)).then_some(Source::Memory(source.start))?
        }
    };
    Some(Sweep { target: target.start, step, source })
}

/// Whether memory that both may be in has no declared type. A store then gives it one, so the types of two
/// accesses say nothing about a store that is to happen earlier than it did.
fn may_be_retyped(first: Object, second: Object) -> bool {
    ![first, second].iter().any(|object| matches!(object, Object::Slot(_) | Object::Symbol(_)))
}

/// Whether two accesses may touch one byte, if the first were done for all trips before the second.
pub(super) fn may_ever_overlap(
    unit: &Unit<'_>,
    alias: &Alias,
    function: &Function,
    first: &Inst,
    second: &Inst,
) -> bool {
    let [Location { object, access, .. }, other] = [first, second].map(|inst| alias.location(function, inst));
    (access.may_alias(other.access) || first.op == Op::Store && may_be_retyped(object, other.object))
        && alias.objects_may_overlap(unit, object, other.object)
}
