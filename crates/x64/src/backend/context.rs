//! What the selector and the frames of both tiers have in common: operand sizes, and growing the stack.

use brisk_codegen::Context;
use brisk_codegen::harden::PAGE;
use brisk_ir::Type;
use brisk_object::Cfi;
use brisk_target::Features;

use crate::{Cond, Emitter, Inst, Mem, Op, Reg, Size};

/// The bytes below the stack pointer that a signal leaves alone.
pub const RED_ZONE: u64 = 128;

/// The size at which an integer is computed: narrow ones use whole 32-bit registers.
#[inline(always)]
pub fn full_size(ty: Type) -> Size {
    if ty == Type::I64 { Size::Qword } else { Size::Dword }
}

/// The size of an integer in memory.
#[inline(always)]
pub fn exact_size(ty: Type) -> Size {
    match ty {
        Type::I8 => Size::Byte,
        Type::I16 => Size::Word,
        Type::I32 => Size::Dword,
        _ => Size::Qword,
    }
}

/// The size of the register that holds a float or a vector.
#[inline]
pub fn vector_size(ty: Type) -> Size {
    Size::of(ty.size().max(16))
}

/// An SSE instruction, in its AVX form if the function has those: mixing the two is slow.
#[inline]
pub fn in_vector_mode(context: &Context, inst: Inst) -> Inst {
    if !context.has(Features::AVX) {
        return inst;
    }
    let mut vex = inst.to_vex();
    vex.size = if inst.size >= Size::Ymm { inst.size } else { vex.size };
    vex
}

/// Moves the stack pointer down in a prologue, where `r11` and the flags are free. Without a frame
/// pointer, `frame_offset` is the distance from `rsp` up to the frame's address, which is kept true.
#[inline]
pub fn grow_stack(context: &Context, emitter: &mut Emitter, mut size: u32, frame_offset: Option<i32>) {
    let new_offset = frame_offset.map(|offset| offset + size as i32);
    if context.options.stack_clash_protection && size >= PAGE {
        probe_pages(emitter, size / PAGE * PAGE, frame_offset);
        size %= PAGE;
    }
    emitter.emit(Inst::two(Op::Sub, Size::Qword, Reg::RSP, i64::from(size)));
    if let Some(offset) = new_offset {
        emitter.cfi(Cfi::FrameOffset(offset as _));
    }
}

/// Grows the stack a page at a time, so that it cannot step over the guard page.
#[cold]
fn probe_pages(emitter: &mut Emitter, size: u32, frame_offset: Option<i32>) {
    let describe = |emitter: &mut Emitter, register: Reg| {
        if let Some(offset) = frame_offset {
            emitter.cfi(Cfi::Frame { register: register.dwarf(), offset: (offset + size as i32) as _ });
        }
    };
    emitter.emit_any(&Inst::two(Op::Lea, Size::Qword, Reg::R11, Mem::at(Reg::RSP, -(size as i32))));
    describe(emitter, Reg::R11);
    let again = emitter.new_label();
    emitter.bind(again);
    emitter.emit_any(&Inst::two(Op::Sub, Size::Qword, Reg::RSP, i64::from(PAGE)));
    emitter.emit_any(&Inst::two(Op::Or, Size::Qword, Mem::at(Reg::RSP, 0), 0));
    emitter.emit_any(&Inst::two(Op::Cmp, Size::Qword, Reg::RSP, Reg::R11));
    emitter.branch(Cond::Ne, again);
    describe(emitter, Reg::RSP);
}
