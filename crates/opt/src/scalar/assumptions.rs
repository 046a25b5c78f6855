//! Drops the branches that lead only to `Unreachable`, once simplification has learned what they say.

use brisk_ir::{EdgeId, Function, Op};

use crate::{Changed, Context, Pass};

#[derive(Default)]
pub struct DropAssumptions;

impl Pass for DropAssumptions {
    const NAME: &'static str = "drop-assumptions";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        let mut changed = Changed::Nothing;
        for &block in context.cfg(function).order() {
            if function[function.terminator(block)].op != Op::Branch {
                continue;
            }
            let is_dead_end = |edge: &brisk_ir::Edge| {
                let first_effect =
                    function[edge.target].insts.iter().map(|&value| &function[value]).find(|inst| inst.has_effect());
                function[edge.target].edges.is_empty() && first_effect.is_some_and(|inst| inst.op == Op::Unreachable)
            };
            if let Some(dead) = function[block].edges.iter().position(is_dead_end) {
                function.keep_only_edge(EdgeId::new(block, 1 - dead));
                changed = Changed::Flow;
            }
        }
        changed
    }
}
