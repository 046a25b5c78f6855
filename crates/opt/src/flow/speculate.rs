//! Whether an instruction may run where the program would not have run it, and what that costs.

use brisk_ir::{Access, BlockId, Condition, Function, Inst, Op, Operand, Type};

use crate::Unit;
use crate::analysis::{Location, Object, is_dereferenceable, split_address};

/// How far back from the end of a block to look for an access.
const LOOK_BACK: usize = 24;

/// Whether it depends on its operands alone and cannot fault.
pub(crate) fn is_harmless(function: &Function, inst: &Inst) -> bool {
    inst.op.is_pure() && (!inst.op.may_trap() || function.constant_value(inst.b).is_some_and(|divisor| divisor > 0))
}

/// Whether it may raise a floating-point exception's flag.
pub(crate) fn raises_flags(inst: &Inst) -> bool {
    use Op::*;
    matches!(inst.op, FAdd | FSub | FMul | FDiv | FSqrt | FloatToSigned | FloatToUnsigned | FloatConvert)
}

/// Whether it puts floats in order, which raises a flag for a NaN.
pub(crate) fn orders_floats(inst: &Inst) -> bool {
    matches!(inst.op, Op::Compare | Op::Branch)
        && inst.source().lane().is_float()
        && (Condition::Less..=Condition::Greater).contains(&inst.condition())
}

/// Roughly the machine instructions that it takes, weighted for the slow ones.
pub(crate) fn cost(inst: &Inst) -> u32 {
    let is_emulated = |ty| matches!(ty, Type::I128 | Type::F16 | Type::F80 | Type::F128);
    match inst.op {
        Op::Nop | Op::Copy | Op::Jump | Op::SlotEnd | Op::Result => 0,
        _ if is_emulated(inst.ty) || inst.op.has_source() && is_emulated(inst.source()) => 8,
        Op::Truncate => 0,
        Op::SDiv | Op::UDiv | Op::SRem | Op::URem | Op::FDiv | Op::FSqrt | Op::ThreadLocal => 8,
        Op::Call | Op::Asm | Op::MemCopy | Op::MemSet | Op::Switch | Op::PopCount => 6,
        _ => 1,
    }
}

fn place(function: &Function, access: &Inst) -> (Operand, i64) {
    let (base, offset) = split_address(function, access.a);
    (base, offset + i64::from(access.b.number()))
}

/// Whether a `Load` or `Store` that has run shows that `load` cannot fault: it covers the same bytes,
/// or is of a later field of the same record.
pub(crate) fn vouches_for(function: &Function, known: &Inst, load: &Inst) -> bool {
    if !matches!(known.op, Op::Load | Op::Store) {
        return false;
    }
    let ((base, start), (its_base, its_start)) = (place(function, known), place(function, load));
    let field_offset = i64::from(known.access().field().saturating_sub(1));
    base == its_base
        && start - field_offset <= its_start
        && its_start + i64::from(load.ty.size()) <= start + i64::from(known.ty.size())
}

/// Whether a load cannot fault at the end of `block`.
pub(crate) fn can_load_after(unit: &Unit<'_>, function: &Function, block: BlockId, load: &Inst) -> bool {
    let (base, offset) = place(function, load);
    let location = Location { base, offset, size: load.ty.size(), access: Access::ANY, object: Object::Any };
    let recent = function[block].insts.iter().rev().take(LOOK_BACK).map(|&value| &function[value]);
    let mut since_last_call = recent.take_while(|inst| !matches!(inst.op, Op::Call | Op::Asm | Op::StackRestore));
    is_dereferenceable(unit, function, &location) || since_last_call.any(|known| vouches_for(function, known, load))
}
