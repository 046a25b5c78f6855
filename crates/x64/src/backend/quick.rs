//! The frame of `-O0`: slots and homes lie below `rbp`, after any registers that inline assembly may take.

use brisk_codegen::Context;
use brisk_codegen::isa::Isa;
use brisk_codegen::machine::{Mask, registers_in};
use brisk_codegen::quick::Quick;
use brisk_ir::Type;
use brisk_object::Cfi;

use super::context::{RED_ZONE, grow_stack};
use super::{INTEGER_ARGUMENTS, X64, mask};
use crate::{Emitter, Inst, Mem, Op, Reg, Size};

/// The registers that the function saves, each with its offset.
#[inline]
fn saved(context: &Context) -> impl Iterator<Item = (Reg, i32)> {
    let registers = registers_in(if context.function.asms.is_empty() { 0 } else { X64::CALLEE_SAVED });
    registers.zip(1..).map(|(number, count)| (Reg(number.into()), -8 * count))
}

impl Quick for X64 {
    type Plan = ();
    const FRAME_GROWS_UP: bool = false;
    const ARGUMENTS: [Mask; 8] = {
        let mut masks = [0; 8];
        let mut number = 0;
        while number < INTEGER_ARGUMENTS.len() {
            masks[number + 1] = mask(INTEGER_ARGUMENTS[number]) | mask(Reg::xmm(number as u8));
            number += 1;
        }
        masks
    };
    /// Small functions are called often without optimization, and one that straddles a fetch block is slower.
    const FUNCTION_ALIGN_LOG2: u8 = 5;

    #[inline]
    fn plan(context: &Context) -> ((), Mask, u64) {
        match context.function.asms.is_empty() {
            true => ((), Self::CALLER_SAVED, 0),
            false => ((), Self::CALLER_SAVED | Self::CALLEE_SAVED, 8 * u64::from(Self::CALLEE_SAVED.count_ones())),
        }
    }

    #[inline(always)]
    fn in_frame((): &(), offset: i32) -> Mem {
        Mem::at(Reg::RBP, offset)
    }

    #[inline]
    fn enter((): &(), context: &Context, emitter: &mut Emitter, size: u32, is_deep: bool) {
        emitter.emit(Inst::one(Op::Push, Size::Qword, Reg::RBP));
        emitter.cfi(Cfi::FrameOffset(16));
        emitter.cfi(Cfi::Saved { register: Reg::RBP.dwarf(), offset: -16 });
        emitter.emit(Inst::two(Op::Mov, Size::Qword, Reg::RBP, Reg::RSP));
        emitter.cfi(Cfi::FrameRegister(Reg::RBP.dwarf()));
        if u64::from(size) > if is_deep || !context.options.red_zone { 0 } else { RED_ZONE } {
            grow_stack(context, emitter, size, None);
        }
        for (register, offset) in saved(context) {
            emitter.emit_any(&Self::store_word(Type::I64, Mem::at(Reg::RBP, offset), register));
            emitter.cfi(Cfi::Saved { register: register.dwarf(), offset: offset - 16 });
        }
    }

    #[inline]
    fn leave((): &(), context: &Context, emitter: &mut Emitter) {
        for (register, offset) in saved(context) {
            emitter.emit_any(&Self::load_word(Type::I64, register, Mem::at(Reg::RBP, offset)));
        }
        emitter.emit(Inst::new(Op::Leave, Size::Qword));
        if context.options.unwind_tables {
            emitter.cfi(Cfi::Frame { register: Reg::RSP.dwarf(), offset: 8 });
        }
    }
}
