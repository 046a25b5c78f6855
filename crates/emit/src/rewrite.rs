//! The passes that rewrite what a back end lacks in terms of what every one has.

use brisk_base::BitSet;
use brisk_ir::{Access, BlockId, Cfg, Function, Inst, MemoryOrder, Op, Operand};

/// The instructions of every block, in the order of the layout.
pub fn instructions(function: &Function) -> impl Iterator<Item = &Inst> {
    function.layout.iter().flat_map(|&block| &function[block].insts).map(|&value| &function[value])
}

/// Which lane of `a` and then `b` becomes lane `index` of an operation that only moves lanes.
pub fn shuffled_lane(op: Op, lanes: u32, index: u32) -> u32 {
    match op {
        Op::InterleaveLow => index / 2 + index % 2 * lanes,
        Op::InterleaveHigh => (index + lanes) / 2 + index % 2 * lanes,
        Op::EvenLanes => index * 2,
        Op::OddLanes => index * 2 + 1,
        _ => lanes - 1 - index,
    }
}

/// The order of an atomic operation, made stronger if it is one that such an operation cannot have.
pub fn memory_order(inst: &Inst) -> MemoryOrder {
    use MemoryOrder::*;
    match (inst.op, inst.order()) {
        (Op::AtomicLoad, Release | AcquireRelease) | (Op::AtomicStore, Consume | Acquire | AcquireRelease) => {
            Sequential
        }
        (_, order) => order,
    }
}

/// Leaves no `Copy`, no `Nop`, no block that nothing reaches, and no question for the inliner.
pub(crate) fn tidy(function: &mut Function) {
    function.remove_unreachable_blocks(&Cfg::new(function));
    for value in function.insts.ids() {
        match function[value].op {
            Op::IsConstant => function.replace(value, Operand::ZERO),
            Op::ObjectSize => function.replace(value, function[value].c),
            Op::Within => function.replace(value, function[value].a),
            Op::SlotEnd => function[value] = Inst::NOP,
            _ => {}
        }
    }
    function.remove_copies();
}

/// Keeps a function's variables in memory if a call in it returns twice, as the native back end does. A jump out
/// of a nested function, and `__builtin_longjmp`, count on that though nothing is declared volatile.
pub(crate) fn keep_variables_in_memory(function: &mut Function) {
    if instructions(function).any(|inst| inst.op == Op::Call && function.call_signature(inst).returns_twice) {
        let accesses =
            function.insts.iter_mut().filter(|it| matches!(it.op, Op::Load | Op::Store) && it.a.as_slot().is_some());
        accesses.for_each(|inst| *inst = inst.with_access(Access::VOLATILE));
    }
}

/// Sends edges past the blocks that only jump on, which lowering leaves for `continue`, `break` and the like.
pub(crate) fn skip_empty_blocks(function: &mut Function) {
    for block in function.layout.clone() {
        for edge in function.edge_ids(block) {
            // They may form a loop.
            for _ in 0..8 {
                let next = &function[function[edge].target];
                let only_jumps =
                    next.params.is_empty() && next.label.is_none() && function[next.insts[0]].op == Op::Jump;
                if !only_jumps || !next.edges[0].args.is_empty() {
                    break;
                }
                function[edge].target = next.edges[0].target;
            }
        }
    }
    function.remove_unreachable_blocks(&Cfg::new(function));
}

/// Lets what `Alloca` gives live until the function returns, if nothing allocates again after a restore.
pub(crate) fn drop_stack_restores(function: &mut Function) {
    let position = |block: BlockId, op| function[block].insts.iter().position(|&value| function[value].op == op);
    let (mut after, mut pending) = (BitSet::default(), Vec::new());
    for &block in &function.layout {
        let Some(restore) = position(block, Op::StackRestore) else { continue };
        if function[block].insts[restore..].iter().any(|&value| function[value].op == Op::Alloca) {
            return;
        }
        pending.push(block);
    }
    while let Some(block) = pending.pop() {
        pending.extend(function[block].edges.iter().map(|edge| edge.target).filter(|&target| after.insert(target)));
    }
    if after.iter().any(|block| position(block, Op::Alloca).is_some()) {
        return;
    }
    for value in function.insts.ids() {
        match function[value].op {
            Op::StackSave => function.replace(value, Operand::ZERO),
            Op::StackRestore => function[value] = Inst::NOP,
            _ => {}
        }
    }
    function.remove_copies();
}
