//! Marks the calls that a code generator may turn into jumps.
//!
//! A call qualifies if only a return of its results follows, perhaps after jumps through empty blocks,
//! and if the callee cannot see this frame. The return is then moved up beside the call.

use brisk_ir::{BlockId, Flags, Function, Inst, Op, Operand, Passing, Type, Value};
use smallvec::SmallVec;

use crate::analysis::{Alias, Object};
use crate::{Changed, Context, Pass};

#[derive(Default)]
pub(super) struct TailCalls;

/// Instructions that make no code, and that do not matter once the function returns.
pub(super) fn is_marker(inst: &Inst) -> bool {
    matches!(inst.op, Op::SlotEnd | Op::Nop)
}

/// What the function returns when `block` ends, if nothing else happens on the way.
pub(super) fn returned_after(function: &Function, block: BlockId) -> Option<SmallVec<[Operand; 2]>> {
    const LONGEST_CHAIN: usize = 4;
    let mut path = SmallVec::<[BlockId; LONGEST_CHAIN]>::new();
    let mut last = block;
    while function[function.terminator(last)].op == Op::Jump && path.len() < LONGEST_CHAIN {
        path.push(last);
        last = function[last].edges[0].target;
        let (_, before) = function[last].insts.split_last()?;
        before.iter().all(|&value| is_marker(&function[value])).then_some(())?;
    }
    let exit = Some(function[function.terminator(last)]).filter(|exit| exit.op == Op::Return)?;
    let before_edge = |operand: Operand, &from: &BlockId| {
        let edge = &function[from].edges[0];
        function[edge.target]
            .params
            .iter()
            .position(|&param| operand == param.into())
            .map_or(operand, |at| edge.args[at])
    };
    Some(function.list(exit.b).iter().map(|&result| path.iter().rev().fold(result, before_edge)).collect())
}

/// Whether the frame holds nothing that a callee could reach without being handed it.
pub(super) fn frame_is_private(function: &Function, alias: &Alias) -> bool {
    let mut insts = function.layout.iter().flat_map(|&block| &function[block].insts).map(|&value| &function[value]);
    let pins_frame = |inst: &Inst| match inst.op {
        Op::Alloca | Op::VaStart | Op::FrameAddress => true,
        op => op == Op::Call && function.call_signature(inst).returns_twice,
    };
    let is_in_frame = |passing| matches!(passing, Passing::Copy { .. } | Passing::ResultInRegisters { .. });
    !function.parameters(&function.signature).iter().any(|parameter| is_in_frame(parameter.passing))
        && !function.slots.ids().any(|slot| alias.escapes(Object::Slot(slot)))
        && !insts.any(pins_frame)
}

/// Whether a call's arguments would stay valid without this frame.
pub(super) fn arguments_outlive_frame(function: &Function, alias: &Alias, call: &Inst) -> bool {
    let by_value = |passing| matches!(passing, Passing::Direct | Passing::Restrict | Passing::ResultAddress { .. });
    let is_in_frame = |&arg: &Operand| match alias.object(function, arg) {
        Object::Slot(_) => true,
        _ => arg.as_slot().is_some(),
    };
    function.parameters(function.call_signature(call)).iter().all(|parameter| by_value(parameter.passing))
        && !function.list(call.b).iter().any(is_in_frame)
}

/// The position of a block's last call, if only its results and markers follow it.
pub(super) fn last_call(function: &Function, insts: &[Value]) -> Option<usize> {
    let at = insts.iter().rposition(|&value| !is_marker(&function[value]) && function[value].op != Op::Result)?;
    (function[insts[at]].op == Op::Call).then_some(at)
}

/// Whether `returned` is just what the call at `insts[0]` gives.
pub(super) fn returns_results(function: &Function, insts: &[Value], returned: &[Operand]) -> bool {
    let (own, callee) = (function.signature.results, function.call_signature(&function[insts[0]]).results);
    let is_result = |(number, &operand): (usize, &Operand)| {
        own[number] == callee[number]
            && (operand == Operand::UNDEFINED || insts.get(number).is_some_and(|&value| operand == value.into()))
    };
    // A result that is left on the x87 stack has to be popped.
    returned.iter().enumerate().all(is_result) && (own == callee || !callee.contains(&Type::F80))
}

impl Pass for TailCalls {
    const NAME: &'static str = "tail-calls";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        let in_tail_position = |&block: &BlockId| {
            let (_, insts) = function[block].insts.split_last()?;
            let at = last_call(function, insts)?;
            let returned = returned_after(function, block)?;
            returns_results(function, &insts[at..], &returned).then_some((block, at, returned))
        };
        let mut calls: Vec<_> = function.layout.iter().filter_map(in_tail_position).collect();
        if calls.is_empty() {
            return Changed::Nothing;
        }
        let alias = context.alias(function);
        if !frame_is_private(function, &alias) {
            return Changed::Nothing;
        }
        calls.retain(|&(block, at, _)| arguments_outlive_frame(function, &alias, &function[function[block].insts[at]]));
        for (block, at, returned) in &calls {
            let (call, terminator) = (function[*block].insts[*at], function.terminator(*block));
            function[call] = function[call].with_flags(Flags::TAIL);
            function[terminator] = Inst::binary(Op::Return, Type::Void, Operand::NONE, function.new_list(returned));
            let after = function[*block].insts.split_off(*at);
            function.blocks[*block].insts.extend(after.into_iter().filter(|&value| !is_marker(&function.insts[value])));
            function[*block].edges.clear();
        }
        context.flow_changed();
        let cfg = context.cfg(function);
        function.remove_unreachable_blocks(&cfg);
        Changed::Flow.when(!calls.is_empty())
    }
}
