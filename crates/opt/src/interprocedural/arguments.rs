//! Changing the parameters of a function whose every call is known.
//!
//! Before inlining, a parameter that gets the same constant from every call is replaced by it, callers
//! first, so that the constant travels down a chain of calls. After inlining, a parameter that nothing
//! reads is removed from the function and from its calls.

use brisk_base::{BitSet, HashMap};
use brisk_ir::{Function, Inst, Op, Operand, OperandKind, Passing, Value};
use brisk_symbols::SymbolId;

use super::inline::matches_call;
use super::{Bodies, CallGraph};
use crate::Unit;
use crate::analysis::{Summaries, Summary};

pub(super) const NAME: &str = "arguments";

/// Each function's calls, as the caller and the instruction, where those are all its uses and fit it.
fn known_calls(bodies: &Bodies, graph: &CallGraph, unit: Unit<'_>) -> HashMap<SymbolId, Vec<(SymbolId, Value)>> {
    let mut calls = HashMap::<_, Vec<_>>::default();
    for caller in bodies.functions() {
        for &value in caller.layout.iter().flat_map(|&block| &caller[block].insts) {
            if caller[value].op == Op::Call
                && let Some(callee) = caller[value].a.as_symbol().filter(|&callee| graph.only_calls(callee).is_some())
                && bodies.get(callee).is_some_and(|body| {
                    body.function.signature.fixed.is_none() && matches_call(caller, value, &body.function)
                })
            {
                calls.entry(callee).or_default().push((caller.symbol, value));
            }
        }
    }
    calls.retain(|&callee, calls| {
        graph.only_calls(callee) == Some(calls.len() as u32) && unit.is_transparent(callee) && unit.allows(NAME, callee)
    });
    calls
}

fn function_mut(bodies: &mut Bodies, symbol: SymbolId) -> &mut Function {
    &mut bodies.0[symbol].as_mut().expect("a known call is between two bodies").function
}

pub(super) fn propagate_constants(bodies: &mut Bodies, graph: &CallGraph, unit: Unit<'_>) {
    let calls = known_calls(bodies, graph, unit);
    for (callee, calls) in graph.callers_first().filter_map(|callee| Some((callee, calls.get(&callee)?))) {
        let Some(function) = bodies.get(callee).map(|body| &body.function) else { continue };
        let common_constant = |number: usize, param: Value| {
            let argument = |&(caller, call): &(SymbolId, Value)| {
                let caller = &bodies.get(caller)?.function;
                Some(caller.list(caller[call].b)[number]).filter(|&arg| caller.symbol != callee || arg != param.into())
            };
            let mut arguments = calls.iter().filter_map(argument);
            // A function's address stays out: the call graph would not know of the new use.
            let is_constant = |first: &Operand| match first.kind() {
                OperandKind::Int(_) => true,
                OperandKind::Symbol(symbol) => bodies.get(symbol).is_none(),
                _ => false,
            };
            arguments.next().filter(is_constant).filter(|&first| arguments.all(|other| other == first))
        };
        let parameters = function[function.entry()].params.iter().zip(function.parameters(&function.signature));
        let constants: HashMap<Operand, Operand> = (parameters.enumerate())
            .filter(|(_, (_, parameter))| matches!(parameter.passing, Passing::Direct | Passing::Restrict))
            .filter_map(|(number, (&param, _))| Some((param.into(), common_constant(number, param)?)))
            .collect();
        if !constants.is_empty() {
            let function = function_mut(bodies, callee);
            for block in function.layout.clone() {
                function.map_uses(block, |operand| constants.get(&operand).copied().unwrap_or(operand));
            }
        }
    }
}

pub(super) fn drop_unused(bodies: &mut Bodies, graph: &CallGraph, unit: Unit<'_>, summaries: &mut Summaries) {
    let calls = known_calls(bodies, graph, unit);
    for (callee, calls) in graph.callers_first().filter_map(|callee| Some((callee, calls.get(&callee)?))) {
        // `ObjectSize` finds such a function's arguments by their numbers.
        if unit.symbols[callee].details().size_factors != [0; 2] {
            continue;
        }
        let function = function_mut(bodies, callee);
        let mut used = BitSet::with_capacity(function.insts.len());
        for &block in &function.layout {
            function.for_each_use(block, |operand| _ = operand.as_value().map(|value| used.insert(value)));
        }
        let entry = function.entry();
        let parameters = function[entry].params.iter().zip(function.parameters(&function.signature));
        let keep: Vec<bool> =
            parameters.map(|(&param, parameter)| used.contains(param) || parameter.passing.is_result()).collect();
        if !keep.contains(&false) {
            continue;
        }
        function[entry].params = kept(&function[entry].params, &keep);
        function.signature =
            function.new_signature(&kept(function.parameters(&function.signature), &keep), function.signature.results);
        if let Some(&summary) = summaries.get(callee) {
            summaries.set(callee, renumbered(summary, &keep));
        }
        for &(caller, call) in calls {
            let caller = function_mut(bodies, caller);
            let (inst, old) = (caller[call], *caller.call_signature(&caller[call]));
            let signature = caller.new_signature(&kept(caller.parameters(&old), &keep), old.results);
            let c = Operand::int(caller.signatures.push(signature).index() as i32);
            caller[call] = Inst { b: caller.new_list(&kept(caller.list(inst.b), &keep)), c, ..inst };
        }
    }
}

fn kept<T: Copy>(items: &[T], keep: &[bool]) -> Vec<T> {
    items.iter().zip(keep).filter_map(|(&item, &keep)| keep.then_some(item)).collect()
}

fn renumbered(mut summary: Summary, keep: &[bool]) -> Summary {
    for mask in [&mut summary.reads.parameters, &mut summary.writes.parameters, &mut summary.captures] {
        let survivors = (0..keep.len()).filter(|&old| keep[old]).enumerate();
        *mask = survivors
            .filter(|&(_, old)| *mask & Summary::bit(old) != 0)
            .fold(0, |bits, (new, _)| bits | Summary::bit(new));
    }
    summary
}
