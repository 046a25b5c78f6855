//! The frame of an optimized function, and the unwind information that describes it.
//!
//! From the caller's arguments down: the slots, the saved registers with `x29` and `x30` lowest, and the
//! arguments of calls. So in a small frame the first store makes room for everything. With a stack
//! protector the slots go below the saved registers, so that its guard is between those and any `alloca`.

use brisk_base::align_up;
use brisk_codegen::Context;
use brisk_codegen::frame::LARGEST_FRAME;
use brisk_codegen::machine::{Function, Mask, Traits};
use brisk_codegen::optimizing::{self, Allocation};
use brisk_object::Cfi;
use brisk_target::Target;
use smallvec::SmallVec;

use super::{SAVED, has_frame_pointer};
use crate::backend::stack::{self, Save, saved_size, saves};
use crate::backend::{Arm64, mask};
use crate::{Emitter, Inst, Mem, Op, Reg, Size};

pub(crate) struct Frame {
    saves: SmallVec<[Save; 6]>,
    has_pointer: bool,
    moves_stack: bool,
    /// How far `sp` moves before the first store, with it, and after the last.
    before: i32,
    with_store: i32,
    after: i32,
    /// Where the lowest slot is, from the lowest saved register.
    slots: i32,
}

impl Frame {
    /// How far the lowest saved register is below the frame's address.
    fn depth(&self) -> i32 {
        self.before + self.with_store
    }

    /// The base and the displacement of the lowest saved register.
    fn anchor(&self) -> (Reg, i32) {
        if self.moves_stack { (Reg::FP, 0) } else { (Reg::SP, self.after) }
    }

    fn shrink(emitter: &mut Emitter, size: i32, frame_offset: i32) {
        if size != 0 {
            emitter.emit_any(&Inst::three(Op::Add, Size::X, Reg::SP, Reg::SP, i64::from(size)));
            emitter.cfi(Cfi::FrameOffset(frame_offset));
        }
    }
}

impl optimizing::Frame<Arm64> for Frame {
    fn new(allocation: &Allocation<Arm64>, function: &Function, written: Mask, traits: Traits) -> Option<Frame> {
        let (context, moves_stack) = (allocation.context, allocation.moves_stack());
        // A function that calls nothing leaves the chain of frames as it is.
        let has_pointer = moves_stack || has_frame_pointer(allocation) && traits.contains(Traits::CALL);
        let saved = written & SAVED | if has_pointer { mask(Reg::FP) | mask(Reg::LR) } else { 0 };
        let (saves, area) = (saves(saved), saved_size(saved));
        let slots_size = align_up(function.slots_size, Target::STACK_ALIGN);
        if slots_size + context.needs.outgoing > LARGEST_FRAME {
            return None;
        }
        let (slots_size, outgoing) = (slots_size as i32, context.needs.outgoing as i32);
        let (above, after, slots) = match context.guard {
            Some(_) => (0, outgoing + slots_size, -slots_size),
            None => (slots_size, outgoing, area),
        };
        let reach = saves.first().map_or(0, |first| if first.is_pair() { 504 } else { 255 });
        let (before, with_store) = if area + above <= reach { (0, area + above) } else { (above, area) };
        Some(Frame { saves, has_pointer, moves_stack, before, with_store, after, slots })
    }

    fn is_empty(&self) -> bool {
        self.depth() + self.after == 0
    }

    fn has_long_epilogue(&self) -> bool {
        self.saves.len() + usize::from(self.before != 0) + usize::from(self.after != 0) > 1
    }

    #[inline]
    fn slots(&self) -> (Reg, i32) {
        (self.anchor().0, self.anchor().1 + self.slots)
    }

    fn incoming(&self, is_framed: bool) -> (Reg, i32) {
        if is_framed { (self.anchor().0, self.anchor().1 + self.depth()) } else { (Reg::SP, 0) }
    }

    fn enter(&self, context: &Context, emitter: &mut Emitter) {
        stack::grow(context, emitter, self.before as u32, Some(0));
        if let [first, rest @ ..] = &self.saves[..] {
            emitter.emit_any(&first.store(Mem::pre_indexed(Reg::SP, -self.with_store)));
            emitter.cfi(Cfi::FrameOffset(self.depth()));
            first.describe(emitter, Some(self.depth()));
            if self.has_pointer {
                emitter.emit_any(&Inst::two(Op::Mov, Size::X, Reg::FP, Reg::SP));
            }
            rest.iter().for_each(|save| emitter.emit_any(&save.store(Mem::at(Reg::SP, save.offset))));
            rest.iter().for_each(|save| save.describe(emitter, Some(self.depth())));
        }
        if self.moves_stack {
            emitter.cfi(Cfi::FrameRegister(Reg::FP.dwarf()));
        }
        stack::grow(context, emitter, self.after as u32, (!self.moves_stack).then(|| self.depth()));
    }

    fn leave(&self, emitter: &mut Emitter) {
        if self.moves_stack {
            emitter.emit_any(&Inst::two(Op::Mov, Size::X, Reg::SP, Reg::FP));
            emitter.cfi(Cfi::FrameRegister(Reg::SP.dwarf()));
        } else {
            Self::shrink(emitter, self.after, self.depth());
        }
        if let [first, rest @ ..] = &self.saves[..] {
            rest.iter().for_each(|save| emitter.emit_any(&save.load(Mem::at(Reg::SP, save.offset))));
            emitter.emit_any(&first.load(Mem::post_indexed(Reg::SP, self.with_store)));
            self.saves.iter().for_each(|save| save.describe(emitter, None));
            emitter.cfi(Cfi::FrameOffset(self.before));
        }
        Self::shrink(emitter, self.before, 0);
    }

    fn describe(&self, emitter: &mut Emitter, is_framed: bool) {
        let (register, offset) = self.incoming(is_framed);
        emitter.cfi(Cfi::Frame { register: register.dwarf(), offset });
        self.saves.iter().for_each(|save| save.describe(emitter, is_framed.then(|| self.depth())));
    }
}
