//! The passes that rewrite what a back end lacks in terms of what every one has.

use brisk_base::{BitSet, HashMap};
use brisk_ir::{BlockId, Builder, Case, Cfg, Edge, Function, Inst, MemoryOrder, Op, Operand, Type};
use brisk_symbols::{Data, SymbolId};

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
            Op::SlotEnd => function[value] = Inst::NOP,
            _ => {}
        }
    }
    function.remove_copies();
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

/// Gives a function's labels numbers from one for their addresses, and makes each computed goto a switch.
pub(crate) fn number_labels(function: &mut Function, numbers: &mut HashMap<SymbolId, i64>) {
    let mut of_block = HashMap::default();
    for block in function.layout.clone() {
        if let Some(label) = function[block].label.take() {
            let number = of_block.len() as i64 + 1;
            of_block.insert(block, number);
            numbers.insert(label, number);
        }
    }
    let mut nowhere = None;
    for block in function.layout.clone() {
        let jump = function[function.terminator(block)];
        if jump.op != Op::IndirectJump {
            continue;
        }
        let loc = function.location(function.terminator(block));
        let nowhere = *nowhere.get_or_insert_with(|| {
            let nowhere = function.new_block();
            let mut builder = Builder::new(function, nowhere);
            builder.start(nowhere);
            builder.append(Inst::nullary(Op::Unreachable, Type::Void));
            nowhere
        });
        let mut edges = std::mem::take(&mut function[block].edges);
        let case = |(edge, taken): (u32, &Edge)| of_block.get(&taken.target).map(|&low| Case { low, high: low, edge });
        let mut cases: Vec<Case> = (1..).zip(&edges).filter_map(case).collect();
        cases.sort_by_key(|case| case.low);
        cases.dedup_by_key(|case| case.low);
        edges.insert(0, Edge::to(nowhere));
        function[block].insts.pop();
        Builder { function, block, loc }.switch(Op::Switch, Type::POINTER, jump.a, cases, edges);
    }
}

/// Writes numbers over the references to the labels that have them.
pub(crate) fn fill_in_labels(data: &mut Data, number: impl Fn(SymbolId) -> Option<i64>) {
    let Data { bytes, references } = data;
    references.retain(|reference| {
        let (Some(target), Some(minus)) = (number(reference.target), reference.minus.map_or(Some(0), &number)) else {
            return true;
        };
        let (start, size) = (reference.offset as usize, usize::from(reference.size));
        bytes.resize(bytes.len().max(start + size), 0);
        bytes[start..][..size].copy_from_slice(&i128::from(target - minus + reference.addend).to_le_bytes()[..size]);
        false
    });
}
