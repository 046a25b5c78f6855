//! Takes a branch whose condition never changes out of a small loop, which is copied for its two outcomes.

use brisk_ir::{BlockId, Cloner, Edge, EdgeId, Function, Op, SsaRepair};
use brisk_target::OptLevel;

use super::nest::{Loop, LoopPass, Nest};
use crate::flow::is_rare;
use crate::flow::speculate::orders_floats;
use crate::{Changed, Context};

#[derive(Default)]
pub(crate) struct Unswitch {
    cloner: Cloner,
}

impl LoopPass for Unswitch {
    const NAME: &'static str = "unswitch";

    fn run(
        &mut self,
        function: &mut Function,
        nest: &Nest,
        repair: &mut SsaRepair,
        context: &mut Context<'_>,
    ) -> Changed {
        let (is_bold, mut changed) = (context.unit.code.level == OptLevel::O3, Changed::Nothing);
        for each in nest.innermost().filter(|each| each.is_hot()) {
            // Beside a call, one branch that is always predicted is no cost.
            if each.size_up_to(function, if is_bold { 100 } else { 30 }).is_some()
                && (is_bold || each.insts(function).all(|inst| inst.op != Op::Call))
                && let Some(block) = invariant_branch(function, each)
            {
                self.split(function, each, block, repair);
                changed = Changed::Flow;
            }
        }
        changed
    }

    fn finish(function: &mut Function, context: &mut Context<'_>) {
        super::tidy(function, context);
    }
}

fn invariant_branch(function: &Function, each: Loop<'_>) -> Option<BlockId> {
    each.blocks().iter().copied().find(|&block| {
        let branch = &function[function.terminator(block)];
        let is_likely_way = |edge: &Edge| !is_rare(edge.probability) || !each.contains(edge.target);
        branch.op == Op::Branch
            && each.is_invariant(branch.a)
            && each.is_invariant(branch.b)
            && each.share(block) > 0.6
            && (!orders_floats(branch) || each.always_runs(block))
            && function[block].edges.iter().all(is_likely_way)
    })
}

impl Unswitch {
    fn split(&mut self, function: &mut Function, each: Loop<'_>, block: BlockId, repair: &mut SsaRepair) {
        self.cloner.clone_blocks(function, each.blocks());
        repair.define_copies(function, &self.cloner, each.blocks());
        let (args, test) = (function[each.entry()].args.clone(), function.terminator(each.preheader));
        let headers = [each.header, self.cloner.block(each.header)].into_iter().zip(&function[block].edges);
        let edges = headers.map(|(target, way)| Edge { target, probability: way.probability, args: args.clone() });
        function[each.preheader].edges = edges.collect();
        function[test] = function[function.terminator(block)];
        function.keep_only_edge(EdgeId::new(block, 0));
        function.keep_only_edge(EdgeId::new(self.cloner.block(block), 1));
    }
}
