//! Turns a function's calls to itself into a loop, where nothing follows them but a return.
//!
//! One addition or multiplication of the result may follow too, as in `return n * factorial(n - 1)`.
//! The loop then carries an accumulator, which every real return applies.

use brisk_ir::{BlockId, Builder, Edge, Function, Inst, Op, Operand, Type};

use super::inline::matches_call;
use super::tail_calls::{
    arguments_outlive_frame, frame_is_private, is_marker, last_call, returned_after, returns_results,
};
use crate::{Changed, Context, Pass};

#[derive(Default)]
pub(super) struct TailRecursion;

struct Recursion {
    block: BlockId,
    at: usize,
    /// The operation on the result, and its other operand.
    pending: Option<(Op, Operand)>,
}

fn find(function: &Function, block: BlockId) -> Option<Recursion> {
    let (_, insts) = function[block].insts.split_last()?;
    let last = insts.iter().rposition(|&value| !is_marker(&function[value]))?;
    let combine = match function[insts[last]] {
        Inst { op: Op::Neg, ty, a, .. } => Inst::binary(Op::Mul, ty, a, Operand::int(-1)),
        Inst { op: Op::Shl, ty, a, b, .. } if let Some(count @ 0..7) = b.as_int() => {
            Inst::binary(Op::Mul, ty, a, Operand::int(1 << count))
        }
        inst => inst,
    };
    let accumulates = matches!(combine.op, Op::Add | Op::Mul) && combine.ty.is_int();
    let at = last_call(function, if accumulates { &insts[..last] } else { insts })?;
    let call = insts[at];
    if function[call].a != function.symbol.into() || !matches_call(function, call, function) {
        return None;
    }
    let returned = returned_after(function, block)?;
    if !accumulates {
        return returns_results(function, &insts[at..], &returned).then_some(Recursion { block, at, pending: None });
    }
    let other = match [combine.a, combine.b].map(|operand| operand == call.into()) {
        [true, false] => combine.b,
        [false, true] => combine.a,
        _ => return None,
    };
    (returned[..] == [insts[last].into()]).then_some(Recursion { block, at, pending: Some((combine.op, other)) })
}

impl Pass for TailRecursion {
    const NAME: &'static str = "tail-recursion";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        let mut found: Vec<_> = function.layout.iter().filter_map(|&block| find(function, block)).collect();
        if found.is_empty() || function.signature.fixed.is_some() || !context.unit.is_transparent(function.symbol) {
            return Changed::Nothing;
        }
        let alias = context.alias(function);
        found.retain(|call| arguments_outlive_frame(function, &alias, &function[function[call.block].insts[call.at]]));
        if found.is_empty() || !frame_is_private(function, &alias) {
            return Changed::Nothing;
        }
        let operation = found.iter().find_map(|call| call.pending).map(|(op, _)| op);
        found.retain(|call| call.pending.is_none_or(|(op, _)| Some(op) == operation));

        let (header, ty) = (function.entry(), function.signature.results[0]);
        let entry = function.new_jump_block(Edge::to(header));
        function.layout.rotate_right(1);
        for param in function[header].params.clone() {
            let passed = function.add_param(entry, function[param].ty);
            function[entry].edges[0].args.push(passed.into());
        }
        let accumulator = operation.map(|op| {
            function[entry].edges[0].args.push(Operand::int((op == Op::Mul).into()));
            (op, Operand::from(function.add_param(header, ty)))
        });

        for Recursion { block, at, pending } in found {
            let mut args = function.list(function[function[block].insts[at]].b).to_vec();
            function[block].insts.truncate(at);
            function[block].edges.clear();
            let mut code = Builder::new(function, block);
            args.extend(
                accumulator.map(|(_, so_far)| pending.map_or(so_far, |(op, other)| code.binary(op, ty, so_far, other))),
            );
            code.jump(header, &args);
        }
        context.flow_changed();
        let cfg = context.cfg(function);
        function.remove_unreachable_blocks(&cfg);

        let Some((op, so_far)) = accumulator else { return Changed::Flow };
        for block in function.layout.clone() {
            let terminator = function.terminator(block);
            if function[terminator].op == Op::Return {
                let result = function.list(function[terminator].b)[0];
                let total = function.before_terminator(block, |code| code.binary(op, ty, so_far, result));
                function[terminator] = Inst::binary(Op::Return, Type::Void, Operand::NONE, function.new_list(&[total]));
            }
        }
        Changed::Flow
    }
}
