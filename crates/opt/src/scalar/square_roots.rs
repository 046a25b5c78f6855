//! Takes square roots in line. Only a negative operand, for which `errno` must be set, calls the library.

use brisk_ir::{Builder, Condition, Edge, Function, Inst, Op, Operand, Probability, Type};

use crate::{Changed, Context, Pass};

#[derive(Default)]
pub struct SquareRoots;

impl Pass for SquareRoots {
    const NAME: &'static str = "square-roots";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        let mut changed = Changed::Nothing;
        for block in (0..function.layout.len())
            .filter(|_| !function.signatures.is_empty())
            .map(|at| function.layout[at])
            .collect::<Vec<_>>()
        {
            for at in (0..function[block].insts.len()).rev() {
                let (value, call) = (function[block].insts[at], function[function[block].insts[at]]);
                if call.op != Op::Call {
                    continue;
                }
                let (Some((b"sqrt", Type::F64) | (b"sqrtf", Type::F32)), &[operand]) =
                    (context.unit.library_callee(&call).map(|name| (name, call.ty)), function.list(call.b))
                else {
                    continue;
                };
                if function.parameters(function.call_signature(&call))[0].ty != call.ty {
                    continue;
                }
                let (rest, loc) = (function.split_block(block, at), function.location(value));
                function[value] = Inst::unary(Op::FSqrt, call.ty, operand);
                let failing = function.new_jump_block(Edge::to(rest));
                function.insert_before_terminator(failing, call, loc);
                function[block].insts.pop();
                function[block].edges.clear();
                Builder { function, block, loc }.branch(
                    Condition::Less,
                    call.ty,
                    operand,
                    Operand::ZERO,
                    failing,
                    rest,
                );
                function[block].edges[0].probability = Some(Probability(1));
                function[block].edges[1].probability = Some(Probability(1).complement());
                changed = Changed::Flow;
            }
        }
        changed
    }
}
