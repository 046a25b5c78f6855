//! The stack protector and stack clash protection, as rewrites of the IR just before selection.
//!
//! The protector copies a secret to the top of the frame, and compares the two before each return. On
//! x86-64 Linux the secret is in the thread's control block, and is read with a `Load` that has no base,
//! which only the selector understands.

use brisk_base::{BitSet, Loc};
use brisk_ir::{
    Access, BlockId, Builder, Condition, Flags, Function, Inst, Op, Operand, Probability, Slot, SlotId, Type,
};
use brisk_symbols::Libcall;
use brisk_target::{Arch, StackProtector, Target};

/// The distance between two touches of a growing stack: no guard area is smaller.
pub const PAGE: u32 = 4096;
/// Where the C library keeps the secret.
const CANARY_OFFSET: i32 = 40;

/// The slots whose address is taken, which are the only ones that can be overrun.
pub(crate) fn exposed_slots(function: &Function) -> BitSet<SlotId> {
    let mut exposed = BitSet::default();
    let mut expose = |operand: Operand| operand.as_slot().into_iter().for_each(|slot| _ = exposed.insert(slot));
    for &block in &function.layout {
        for &value in &function[block].insts {
            match function[value].op {
                Op::Load | Op::SlotEnd | Op::MemCopy | Op::MemSet => {}
                Op::Store => expose(function[value].c),
                _ => function.for_each_operand(value, &mut expose),
            }
        }
        function[block].edges.iter().flat_map(|edge| &edge.args).copied().for_each(&mut expose);
    }
    exposed
}

fn is_at_risk(function: &Function, least_size: u32) -> bool {
    function.insts.iter().any(|inst| inst.op == Op::Alloca)
        || exposed_slots(function).iter().any(|slot| function.slots[slot].size >= least_size)
}

/// Returns the slot of the copy, which must lie above all others. The function must be legal already.
pub fn protect_stack(function: &mut Function, target: &Target, protector: StackProtector) -> Option<SlotId> {
    match protector {
        StackProtector::All => {}
        StackProtector::Strong if is_at_risk(function, 0) => {}
        StackProtector::Plain if is_at_risk(function, 8) => {}
        _ => return None,
    }
    let guard = function.slots.push(Slot { size: 8, align: 8, name: None });
    let secret = match target.arch {
        Arch::X86_64 if !target.is_macos() => Inst::load(Type::I64, Operand::NONE, CANARY_OFFSET, Access::ANY),
        _ => Inst::load(Type::I64, Libcall::StackCheckGuard.symbol().into(), 0, Access::ANY),
    };
    let entry = function.entry();
    let copy = function.insert(entry, 0, secret, Loc::NONE);
    function.insert(entry, 1, Inst::store(Type::I64, guard.into(), 0, copy.into(), Access::VOLATILE), Loc::NONE);
    for call in function.insts.iter_mut().filter(|inst| inst.op == Op::Call) {
        *call = call.with_flags(call.flags() - Flags::TAIL);
    }

    let failure = function.new_block();
    for block in std::mem::take(&mut function.layout) {
        function.layout.push(block);
        let terminator = function.terminator(block);
        if function[terminator].op == Op::Return {
            let exit = function.new_block();
            function[block].insts.pop();
            function[exit].insts.push(terminator);
            let mut builder = Builder { loc: function.location(terminator), ..Builder::new(function, block) };
            let (copy, secret) = (builder.load(Type::I64, guard.into(), 0), builder.emit(secret));
            builder.branch(Condition::Equal, Type::I64, copy, secret, exit, failure);
            builder.start(exit);
            expect_first_edge(function, block);
        }
    }
    let mut builder = Builder::new(function, failure);
    builder.start(failure);
    builder.call_scalars(Libcall::StackCheckFail.symbol().into(), &[], [Type::Void; 2]);
    builder.append(Inst::nullary(Op::Unreachable, Type::Void));
    Some(guard)
}

fn expect_first_edge(function: &mut Function, block: BlockId) {
    for (edge, chance) in function[block].edges.iter_mut().zip([u16::MAX, 0]) {
        edge.probability = Some(Probability(chance));
    }
}

/// Makes each `Alloca` take whole pages first, one at a time, and touch each. Successive ones adjoin.
pub fn probe_allocations(function: &mut Function) {
    let page = Operand::int(PAGE as i32);
    let probe = |address| Inst::load(Type::I8, address, 0, Access::VOLATILE);
    for block in std::mem::take(&mut function.layout) {
        let (insts, edges) = (std::mem::take(&mut function[block].insts), std::mem::take(&mut function[block].edges));
        let mut builder = Builder::new(function, block);
        builder.start(block);
        for value in insts {
            let inst = builder.function[value];
            if inst.op == Op::Alloca {
                let [test, step, rest] = [(); 3].map(|()| builder.function.new_block());
                let left = builder.function.add_param(test, Type::I64).into();
                builder.loc = builder.function.location(value);
                builder.jump(test, &[inst.a]);
                builder.start(test);
                builder.branch(Condition::Below, Type::I64, left, page, rest, step);
                builder.start(step);
                let taken = builder.binary(Op::Alloca, Type::POINTER, page, Operand::ONE);
                builder.append(probe(taken));
                let less = builder.binary(Op::Sub, Type::I64, left, page);
                builder.jump(test, &[less]);
                builder.start(rest);
                builder.function[value].a = left;
            }
            builder.function[builder.block].insts.push(value);
            if inst.op == Op::Alloca {
                builder.append(probe(value.into()));
            }
        }
        builder.function[builder.block].edges = edges;
    }
}
