//! The passes over values and memory that know nothing of loops.

mod assumptions;
mod clean_flow;
mod common_heads;
mod constants;
mod dead_code;
mod dead_stores;
mod join_tests;
mod merge_bytes;
pub(crate) mod printing;
mod promote;
mod queries;
mod quick_paths;
mod reassociate;
mod redundant_loads;
mod simplify;
mod split;
pub(crate) mod switch_tables;
mod thread;
mod unpack;

pub(crate) use assumptions::DropAssumptions;
use brisk_ir::{BlockId, Builder, Cfg, Function, Inst, Op, Operand, Type, Value};
pub(crate) use clean_flow::CleanFlow;
pub(crate) use common_heads::CommonHeads;
pub(crate) use constants::Constants;
pub(crate) use dead_code::DeadCode;
pub(crate) use dead_stores::DeadStores;
pub(crate) use join_tests::JoinTests;
pub(crate) use merge_bytes::{MergeLoads, MergeStores};
pub(crate) use promote::Promote;
pub(crate) use queries::ResolveQueries;
pub(crate) use quick_paths::QuickPaths;
pub(crate) use reassociate::Reassociate;
pub(crate) use redundant_loads::RedundantLoads;
pub(crate) use simplify::{Simplify, SimplifyLate};
pub(crate) use split::Split;
pub(crate) use thread::Thread;
pub(crate) use unpack::Unpack;

/// One in each byte, so that a byte times this fills a word.
const BYTE_ONES: i128 = (u128::MAX / 255) as i128;

fn reinterpret(builder: &mut Builder<'_>, to: Type, from: Type, value: Operand) -> Operand {
    if to == from { value } else { builder.convert(Op::Bitcast, to, from, value) }
}

/// Rebuilds a block. `visit` places each instruction, or what stands for it.
fn rebuild(
    function: &mut Function,
    block: BlockId,
    spare: &mut Vec<Value>,
    mut visit: impl FnMut(&mut Builder<'_>, Value),
) {
    std::mem::swap(&mut function[block].insts, spare);
    let mut builder = Builder::new(function, block);
    for value in spare.drain(..) {
        builder.loc = builder.function.location(value);
        visit(&mut builder, value);
    }
}

/// Points an instruction's operands past any `Copy`.
#[inline(always)]
fn resolve_operands(function: &mut Function, value: Value) {
    let inst = function[value];
    let (a, b, c) = (function.resolve(inst.a), function.resolve(inst.b), function.resolve(inst.c));
    function[value] = Inst { a, b, c, ..inst };
    for item in 0..function.list(b).len() {
        function.list_mut(b)[item] = function.resolve(function.list(b)[item]);
    }
}

/// Drops some of a block's parameters, with their arguments. Returns whether there were any.
#[inline]
fn retain_params(function: &mut Function, cfg: &Cfg, block: BlockId, keep: impl Fn(&Function, Value) -> bool) -> bool {
    if function[block].params.iter().all(|&param| keep(function, param)) {
        return false;
    }
    let mut params = std::mem::take(&mut function[block].params);
    for &edge in cfg.predecessors(block) {
        let (mut args, mut params) = (std::mem::take(&mut function[edge].args), params.iter());
        args.retain(|_| params.next().is_some_and(|&param| keep(function, param)));
        function[edge].args = args;
    }
    params.retain(|&param| keep(function, param));
    function[block].params = params;
    true
}
