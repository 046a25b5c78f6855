//! The frame of `-O0`. From the caller's arguments down: `x29` and `x30`, any registers that inline
//! assembly takes, homes and slots, and the arguments of calls.
//!
//! A load reaches 256 bytes below its base but 32 KB above, so homes and slots are laid out upward from
//! the stack pointer. In a function that moves the stack pointer, a saved register stands in for it.

use brisk_codegen::Context;
use brisk_codegen::isa::Isa;
use brisk_codegen::machine::Mask;
use brisk_codegen::quick::Quick;
use brisk_ir::{Asm, Op as IrOp};
use brisk_object::Cfi;
use brisk_target::inline_asm::Registers;

use super::stack::{self, saved_size, saves};
use super::{Arm64, SAVED_VECTORS, mask};
use crate::select::machine_register;
use crate::{Emitter, Inst, Mem, Op, Reg, Size};

/// The first offset in the frame, since none may be zero.
const BIAS: i32 = 16;
/// The size of `x29` and `x30` on the stack.
const RECORD: i32 = 16;

#[derive(Clone, Copy)]
pub(crate) struct Plan {
    base: Reg,
    /// What to add to an offset in the frame.
    shift: i32,
    saved: Mask,
}

/// The registers that a statement names, and whether it needs more than those that calls change.
#[cold]
fn demands(asm: &Asm) -> (Mask, bool) {
    let pinned = asm.asm.operands.iter().filter_map(|constraint| match constraint.registers {
        Some(Registers::Exactly(register)) => Some(register),
        _ => None,
    });
    let named = pinned.chain(asm.asm.clobbers.iter().copied()).filter_map(machine_register);
    let named = named.fold(0, |all, register| all | mask(register));
    (named, asm.asm.operands.len() + 2 > (Arm64::CALLER_SAVED & !named).count_ones() as usize)
}

impl Quick for Arm64 {
    type Plan = Plan;
    const FRAME_GROWS_UP: bool = true;
    const ARGUMENTS: [Mask; 8] = {
        let (mut masks, mut number) = ([0; 8], 0);
        while number < 7 {
            masks[number as usize + 1] = mask(Reg::x(number)) | mask(Reg::v(number));
            number += 1;
        }
        masks
    };
    const FUNCTION_ALIGN_LOG2: u8 = 2;

    #[inline]
    fn plan(context: &Context) -> (Plan, Mask, u64) {
        let function = context.function;
        let (named, is_short) =
            function.asms.iter().map(demands).fold((0, false), |all, one| (all.0 | one.0, all.1 | one.1));
        let mut spare = if is_short { Self::CALLEE_SAVED } else { 0 };
        let shift = context.needs.outgoing as i32 - BIAS;
        let mut plan = Plan { base: Reg::SP, shift, saved: named & (Self::CALLEE_SAVED | SAVED_VECTORS) | spare };
        if function.insts.iter().any(|inst| matches!(inst.op, IrOp::Alloca | IrOp::StackRestore)) {
            // Assembly that takes all ten leaves the platform's register.
            plan.base = Reg((Self::CALLEE_SAVED & !named).checked_ilog2().unwrap_or(18));
            plan.saved |= mask(plan.base);
            spare &= !mask(plan.base);
        }
        (plan, Self::CALLER_SAVED | spare, BIAS as u64)
    }

    #[inline(always)]
    fn in_frame(plan: &Plan, offset: i32) -> Mem {
        Mem::at(plan.base, offset.wrapping_add(plan.shift))
    }

    #[inline]
    fn enter(plan: &Plan, context: &Context, emitter: &mut Emitter, size: u32, _: bool) {
        emitter.emit(Inst::three(Op::Stp, Size::X, Reg::FP, Reg::LR, Mem::pre_indexed(Reg::SP, -RECORD)));
        emitter.cfi(Cfi::FrameOffset(RECORD));
        emitter.cfi(Cfi::Saved { register: Reg::FP.dwarf(), offset: -RECORD });
        emitter.cfi(Cfi::Saved { register: Reg::LR.dwarf(), offset: 8 - RECORD });
        emitter.emit(Inst::three(Op::Add, Size::X, Reg::FP, Reg::SP, 0));
        emitter.cfi(Cfi::FrameRegister(Reg::FP.dwarf()));
        let area = saved_size(plan.saved);
        stack::grow(context, emitter, size - BIAS as u32 + area as u32, None);
        if plan.saved != 0 {
            for save in saves(plan.saved) {
                emitter.emit_any(&save.store(Mem::at(Reg::FP, save.offset - area)));
                save.describe(emitter, Some(RECORD + area));
            }
            if plan.base != Reg::SP {
                emitter.emit_any(&Inst::two(Op::Mov, Size::X, plan.base, Reg::SP));
            }
        }
    }

    #[inline]
    fn leave(plan: &Plan, context: &Context, emitter: &mut Emitter) {
        let describes = context.options.unwind_tables;
        if plan.saved != 0 {
            for save in saves(plan.saved) {
                emitter.emit_any(&save.load(Mem::at(Reg::FP, save.offset - saved_size(plan.saved))));
                describes.then(|| save.describe(emitter, None));
            }
        }
        emitter.emit(Inst::three(Op::Add, Size::X, Reg::SP, Reg::FP, 0));
        emitter.emit(Inst::three(Op::Ldp, Size::X, Reg::FP, Reg::LR, Mem::post_indexed(Reg::SP, RECORD)));
        if describes {
            emitter.cfi(Cfi::Frame { register: Reg::SP.dwarf(), offset: 0 });
            emitter.cfi(Cfi::Restored(Reg::FP.dwarf()));
            emitter.cfi(Cfi::Restored(Reg::LR.dwarf()));
        }
    }
}
