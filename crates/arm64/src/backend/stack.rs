//! What the frames of both tiers have in common: growing the stack, and saving registers in pairs.

use brisk_codegen::Context;
use brisk_codegen::harden::PAGE;
use brisk_codegen::machine::{Mask, registers_in};
use brisk_object::Cfi;
use smallvec::SmallVec;

use super::SECOND_SCRATCH;
use crate::{Cond, Emitter, Inst, Mem, Op, Reg, Size};

/// Moves the stack pointer down in a prologue, where the flags are free. Without a frame pointer,
/// `frame_offset` is the distance from `sp` up to the frame's address, which is kept true.
#[inline]
pub fn grow(context: &Context, emitter: &mut Emitter, mut size: u32, frame_offset: Option<i32>) {
    if size == 0 {
        return;
    }
    let new_offset = frame_offset.map(|offset| offset + size as i32);
    if context.options.stack_clash_protection && size >= PAGE {
        probe_pages(emitter, size / PAGE * PAGE, frame_offset);
        size %= PAGE;
    }
    emitter.emit(Inst::three(Op::Sub, Size::X, Reg::SP, Reg::SP, i64::from(size)));
    if let Some(offset) = new_offset {
        emitter.cfi(Cfi::FrameOffset(offset));
    }
    // No call pushes anything, so the last step would otherwise stay untouched.
    if context.options.stack_clash_protection && size >= PAGE / 4 {
        emitter.emit_any(&probe());
    }
}

fn probe() -> Inst {
    Inst::two(Op::Str, Size::X, Reg::ZR, Mem::at(Reg::SP, 0))
}

/// Grows the stack a page at a time, so that it cannot step over the guard page.
#[cold]
fn probe_pages(emitter: &mut Emitter, size: u32, frame_offset: Option<i32>) {
    let describe = |emitter: &mut Emitter, register: Reg| {
        if let Some(offset) = frame_offset {
            emitter.cfi(Cfi::Frame { register: register.dwarf(), offset: offset + size as i32 });
        }
    };
    emitter.emit_any(&Inst::three(Op::Sub, Size::X, SECOND_SCRATCH, Reg::SP, i64::from(size)));
    describe(emitter, SECOND_SCRATCH);
    let again = emitter.new_label();
    emitter.bind(again);
    emitter.emit_any(&Inst::three(Op::Sub, Size::X, Reg::SP, Reg::SP, i64::from(PAGE)));
    emitter.emit_any(&probe());
    emitter.emit_any(&Inst::two(Op::Cmp, Size::X, Reg::SP, SECOND_SCRATCH));
    emitter.branch(Cond::Ne, again);
    describe(emitter, Reg::SP);
}

/// One register, or two of a class, and their offset in the area of saved registers.
#[derive(Clone, Copy)]
pub struct Save {
    first: Reg,
    second: Option<Reg>,
    pub offset: i32,
}

impl Save {
    pub fn is_pair(self) -> bool {
        self.second.is_some()
    }

    fn access(self, [single, pair]: [Op; 2], address: Mem) -> Inst {
        let size = if self.first.is_general() { Size::X } else { Size::D };
        match self.second {
            Some(second) => Inst::three(pair, size, self.first, second, address),
            None => Inst::two(single, size, self.first, address),
        }
    }

    pub fn store(self, address: Mem) -> Inst {
        self.access([Op::Str, Op::Stp], address)
    }

    pub fn load(self, address: Mem) -> Inst {
        self.access([Op::Ldr, Op::Ldp], address)
    }

    /// Tells the unwinder that they are saved in an area so far below the frame's address, or are back.
    pub fn describe(self, emitter: &mut Emitter, depth: Option<i32>) {
        for (register, offset) in [self.first].into_iter().chain(self.second).zip([self.offset, self.offset + 8]) {
            let register = register.dwarf();
            emitter.cfi(depth.map_or(Cfi::Restored(register), |depth| Cfi::Saved { register, offset: offset - depth }));
        }
    }
}

/// Pairs up registers, `x29` and `x30` first.
pub fn saves(registers: Mask) -> SmallVec<[Save; 6]> {
    const RECORD: Mask = super::mask(Reg::FP) | super::mask(Reg::LR);
    let mut saves: SmallVec<[Save; 6]> = SmallVec::new();
    let in_order = registers_in(registers & RECORD).chain(registers_in(registers & !RECORD));
    for (register, offset) in in_order.map(|number| Reg(number.into())).zip((0..).step_by(8)) {
        match saves.last_mut() {
            Some(Save { first, second: second @ None, .. }) if first.is_general() == register.is_general() => {
                *second = Some(register);
            }
            _ => saves.push(Save { first: register, second: None, offset }),
        }
    }
    saves
}

/// The size of the area that holds them.
pub fn saved_size(registers: Mask) -> i32 {
    registers.count_ones().next_multiple_of(2) as i32 * 8
}
