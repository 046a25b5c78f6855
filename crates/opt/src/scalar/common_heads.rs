//! Moves what both arms of a branch begin by computing to before the branch, where it is computed once.

use brisk_ir::{BlockId, Function, Inst, Op, Value};

use super::resolve_operands;
use crate::{Changed, Context, Pass};

/// How many instructions of each arm are compared.
const REACH: usize = 12;

#[derive(Default)]
pub struct CommonHeads;

impl Pass for CommonHeads {
    const NAME: &'static str = "common-heads";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        let (cfg, mut changed) = (context.pruned_cfg(function), false);
        for &block in cfg.order().iter().rev() {
            if let [first, second] = &function[block].edges[..]
                && function[function.terminator(block)].op == Op::Branch
                && [first, second].iter().all(|edge| cfg.predecessors(edge.target).len() == 1)
            {
                changed |= hoist(function, block, first.target, second.target);
            }
        }
        if changed {
            function.remove_copies();
        }
        Changed::Instructions.when(changed)
    }
}

/// How many instructions come before the first with an effect.
fn head_length(function: &Function, block: BlockId) -> usize {
    function[block].insts.iter().take(REACH).take_while(|&&value| !function[value].has_effect()).count()
}

fn hoist(function: &mut Function, block: BlockId, first: BlockId, second: BlockId) -> bool {
    let (mut at, mut left, others) = (0, head_length(function, first), head_length(function, second));
    let before = left;
    while at < left {
        let value = function[first].insts[at];
        let inst = function[value];
        let is_twin = |&&other: &&Value| {
            let other = function[other];
            (other.op, other.ty) == (inst.op, inst.ty)
                && Inst {
                    a: function.resolve(other.a),
                    b: function.resolve(other.b),
                    c: function.resolve(other.c),
                    ..other
                } == Inst {
                    a: function.resolve(inst.a),
                    b: function.resolve(inst.b),
                    c: function.resolve(inst.c),
                    ..inst
                }
        };
        // Operands that both arms can name are computed before either.
        match function[second].insts[..others].iter().find(is_twin) {
            Some(&twin) if inst.op.is_pure() && inst.op != Op::Copy || inst.op == Op::Load => {
                function.replace(twin, value.into());
                resolve_operands(function, value);
                function[first].insts.remove(at);
                let end = function[block].insts.len() - 1;
                function[block].insts.insert(end, value);
                left -= 1;
            }
            _ => at += 1,
        }
    }
    left != before
}
