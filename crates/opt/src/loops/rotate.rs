//! Turns `while (test) body` into `if (test) do body while (test)`, by copying the header before the loop.
//!
//! A trip then takes one branch where it took two, and the body is sure to run once the loop is entered,
//! so that its invariant loads can leave it. The other loop passes expect this shape.

use brisk_ir::{Cloner, EdgeId, Function, Op, Operand, SsaRepair};
use brisk_target::OptLevel;

use super::nest::{Loop, LoopPass, Nest, copy_size};
use crate::flow::is_rare;
use crate::scalar::CleanFlow;
use crate::{Changed, Context};

const LARGEST_HEADER: u32 = 16;

#[derive(Default)]
pub(crate) struct Rotate {
    cloner: Cloner,
}

impl LoopPass for Rotate {
    const NAME: &'static str = "rotate";

    fn run(
        &mut self,
        function: &mut Function,
        nest: &Nest,
        repair: &mut SsaRepair,
        context: &mut Context<'_>,
    ) -> Changed {
        let mut changed = Changed::Nothing;
        for each in nest.all() {
            let limit = if context.unit.code.level == OptLevel::Size || !each.is_hot() { 1 } else { LARGEST_HEADER };
            if tests_first(function, each) && copy_size(function, each.header, limit).is_some() {
                self.cloner.clone_blocks(function, &[each.header]);
                repair.define_copies(function, &self.cloner, &[each.header]);
                function[each.entry()].target = self.cloner.block(each.header);
                fold_first_test(function, each.entry());
                changed = Changed::Flow;
            }
        }
        changed
    }

    fn finish(function: &mut Function, context: &mut Context<'_>) {
        context.run::<CleanFlow>(function);
    }
}

/// Decides the copied test if the way in makes it constant, as in `for (i = 0; i < 8; i++)`.
fn fold_first_test(function: &mut Function, way_in: EdgeId) {
    let (copy, args) = (function[way_in].target, &function[way_in].args);
    let branch = function[function.terminator(copy)];
    let constant = |side| {
        let number = function[copy].params.iter().position(|&param| side == Operand::from(param));
        function.constant_value(number.map_or(side, |number| args[number]))
    };
    if let (Some(left), Some(right)) = (constant(branch.a), constant(branch.b)) {
        function.keep_only_edge(EdgeId::new(copy, usize::from(!branch.condition().holds(branch.ty, left, right))));
    }
}

fn tests_first(function: &Function, each: Loop<'_>) -> bool {
    let leaves = |block| {
        let is_exit = |edge: &brisk_ir::Edge| {
            let is_failure =
                is_rare(edge.probability) && function[function.terminator(edge.target)].op == Op::Unreachable;
            !each.contains(edge.target) && !is_failure
        };
        function[function.terminator(block)].op == Op::Branch && function[block].edges.iter().any(is_exit)
    };
    let tests_last = |back: &EdgeId| back.block == each.header || each.back_edges().len() == 1 && leaves(back.block);
    leaves(each.header) && !each.back_edges().iter().any(tests_last)
}
