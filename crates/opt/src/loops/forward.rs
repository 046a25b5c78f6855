//! Hands what one trip stores straight to the next trip's load of it, as in `a[i] = f(a[i - 1])`.
//!
//! Such a load is on the loop's critical path, and would wait for the store. It becomes a parameter of the
//! header, and only the first trip's value is loaded, before the loop.

use brisk_ir::{Function, Inst, Op, Operand, SsaRepair, Value};

use super::affine::{Induction, Sum};
use super::effects::Effects;
use super::nest::{Loop, LoopPass, Nest};
use super::replace::{has_inner_cycle, may_ever_overlap};
use crate::analysis::Alias;
use crate::{Changed, Context, Unit};

const MOST_WRITERS: usize = 8;

#[derive(Default)]
pub(crate) struct Forward;

impl LoopPass for Forward {
    const NAME: &'static str = "forward";

    fn run(&mut self, function: &mut Function, nest: &Nest, _: &mut SsaRepair, context: &mut Context<'_>) -> Changed {
        let (alias, mut replaced) = (context.alias(function), Vec::new());
        for each in nest.innermost().filter(|each| each.back_edges().len() == 1) {
            let inits = function[each.entry()].args.clone();
            for (load, start, store) in find(&context.unit, &alias, function, each).unwrap_or_default() {
                let (inst, stored) = (function[load], function[store].c);
                let first = function.before_terminator(each.preheader, |builder| {
                    let address = start.emit(builder, each, &inits);
                    builder.emit(Inst::load(inst.ty, address, 0, inst.access()))
                });
                function[each.entry()].args.push(first);
                function[each.back_edges()[0]].args.push(stored);
                replaced.push((load, Operand::from(function.add_param(each.header, inst.ty))));
            }
        }
        if replaced.is_empty() {
            return Changed::Nothing;
        }
        replaced.into_iter().for_each(|(load, param)| function.replace(load, param));
        function.remove_copies();
        Changed::Instructions
    }
}

/// Each load that can go, with its first address and the store that feeds it.
fn find(unit: &Unit<'_>, alias: &Alias, function: &Function, each: Loop<'_>) -> Option<Vec<(Value, Sum, Value)>> {
    let is_plain = |value: &Value, op| function[*value].op == op && !function[*value].access().is_volatile();
    let writers = each.values(function).filter(|&value| Alias::writes_memory(&function[value]));
    let writers: Vec<_> = writers.take(MOST_WRITERS + 1).collect();
    if !(1..=MOST_WRITERS).contains(&writers.len()) || !writers.iter().all(|writer| is_plain(writer, Op::Store)) {
        return None;
    }
    let mut induction = Induction::new(function, each);
    let forms: Vec<_> = writers.iter().map(|&store| induction.address(&function[store])).collect();
    forms.iter().flatten().find(|form| !form.is_fixed() && !has_inner_cycle(function, each))?;
    let feed = |load: Value| {
        let (inst, mut source) = (&function[load], None);
        let form = induction.address(inst)?;
        let (step, size) = (form.step.as_constant()?, i64::from(inst.ty.size()));
        for (&store, its) in writers.iter().zip(&forms) {
            if may_ever_overlap(unit, alias, function, inst, &function[store]) {
                let distance = its
                    .as_ref()
                    .filter(|its| its.step.as_constant() == Some(step))?
                    .start
                    .distance_from(&form.start)?;
                let touches = |distance: i64| -i64::from(function[store].ty.size()) < distance && distance < size;
                let always_runs = each.always_runs(each.nest.home(store)?);
                if touches(distance) {
                    return None;
                } else if distance == step && function[store].ty == inst.ty && always_runs {
                    source = Some(store);
                } else if touches(distance.wrapping_sub(step)) {
                    source = None;
                }
            }
        }
        Some((load, form.start, source?))
    };
    Some(
        Effects::of(unit, function, each)
            .certain
            .into_iter()
            .filter(|value| is_plain(value, Op::Load))
            .filter_map(feed)
            .collect(),
    )
}
