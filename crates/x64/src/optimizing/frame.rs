//! The frame of an optimized function, and the unwind information that describes it.
//!
//! From the return address down: the frame pointer if there is one, the saved registers, the slots, and
//! the arguments of calls. A function that calls nothing keeps its slots in the red zone if they fit.

use brisk_base::align_up;
use brisk_codegen::Context;
use brisk_codegen::frame::LARGEST_FRAME;
use brisk_codegen::machine::{Function, Mask, Traits, registers_in};
use brisk_codegen::optimizing::{self, Allocation, Optimizable};
use brisk_object::Cfi;
use smallvec::SmallVec;

use super::has_frame_pointer;
use crate::backend::X64;
use crate::backend::context::{RED_ZONE, grow_stack};
use crate::{Emitter, Inst, Mem, Op, Reg, Size};

pub struct Frame {
    /// In the order in which they are pushed.
    saved: SmallVec<[Reg; 6]>,
    has_pointer: bool,
    moves_stack: bool,
    /// How far the prologue moves `rsp` after the pushes.
    growth: i32,
    /// How far the lowest slot is below the frame's address, which is above the return address.
    slots_depth: i32,
}

impl Frame {
    fn pushed(&self) -> i32 {
        8 + 8 * self.saved.len() as i32
    }

    /// The register that tracks the frame's address, and how far below that it points.
    fn anchor(&self, is_framed: bool) -> (Reg, i32) {
        match (is_framed, self.has_pointer) {
            (false, _) => (Reg::RSP, 8),
            (true, false) => (Reg::RSP, self.pushed() + self.growth),
            (true, true) => (Reg::RBP, 16),
        }
    }
}

impl optimizing::Frame<X64> for Frame {
    fn new(allocation: &Allocation<X64>, function: &Function, written: Mask, traits: Traits) -> Option<Frame> {
        let (has_pointer, moves_stack) = (has_frame_pointer(allocation), allocation.moves_stack());
        let mut saved: SmallVec<[Reg; 6]> = has_pointer.then_some(Reg::RBP).into_iter().collect();
        saved.extend(registers_in(written & X64::registers(allocation).callee_saved).map(|number| Reg(number.into())));
        let pushed = 8 + 8 * saved.len() as u64;
        let slots_depth = align_up(pushed + function.slots_size, function.slots_align.max(8).into());
        let is_leaf = !moves_stack && !traits.contains(Traits::CALL);
        // Assembly may push.
        let has_red_zone = allocation.context.options.red_zone && !traits.contains(Traits::OPAQUE);
        let needs = allocation.context.needs;
        let depth = match is_leaf {
            true if has_red_zone && slots_depth - pushed <= RED_ZONE => pushed,
            true => slots_depth,
            false => align_up(slots_depth + needs.outgoing, 16),
        };
        if depth > LARGEST_FRAME {
            return None;
        }
        Some(Frame {
            saved,
            has_pointer,
            moves_stack,
            growth: (depth - pushed) as i32,
            slots_depth: slots_depth as i32,
        })
    }

    fn is_empty(&self) -> bool {
        self.saved.is_empty() && self.growth == 0
    }

    fn has_long_epilogue(&self) -> bool {
        self.saved.len() + if self.growth == 0 { 0 } else { 3 } > 3
    }

    #[inline]
    fn slots(&self) -> (Reg, i32) {
        let (base, distance) = self.anchor(true);
        (base, distance - self.slots_depth)
    }

    fn incoming(&self, is_framed: bool) -> (Reg, i32) {
        self.anchor(is_framed)
    }

    fn enter(&self, context: &Context, emitter: &mut Emitter) {
        for (register, depth) in self.saved.iter().copied().zip((16..).step_by(8)) {
            emitter.emit_any(&Inst::one(Op::Push, Size::Qword, register));
            if !self.has_pointer || depth == 16 {
                emitter.cfi(Cfi::FrameOffset(depth));
            }
            emitter.cfi(Cfi::Saved { register: register.dwarf(), offset: -depth });
            if self.has_pointer && depth == 16 {
                emitter.emit_any(&Inst::two(Op::Mov, Size::Qword, Reg::RBP, Reg::RSP));
                emitter.cfi(Cfi::FrameRegister(Reg::RBP.dwarf()));
            }
        }
        if self.growth != 0 {
            grow_stack(context, emitter, self.growth as u32, (!self.has_pointer).then(|| self.pushed()));
        }
    }

    fn leave(&self, emitter: &mut Emitter) {
        let is_at_pushes = self.growth == 0 && !self.moves_stack;
        let mut left = &self.saved[..];
        match left {
            _ if is_at_pushes => {}
            [_] if self.has_pointer => {
                emitter.emit_any(&Inst::new(Op::Leave, Size::Qword));
                left = &[];
            }
            _ if self.moves_stack => {
                emitter.emit_any(&Inst::two(Op::Lea, Size::Qword, Reg::RSP, Mem::at(Reg::RBP, 16 - self.pushed())));
            }
            _ => emitter.emit_any(&Inst::two(Op::Add, Size::Qword, Reg::RSP, i64::from(self.growth))),
        }
        if !is_at_pushes && !self.has_pointer {
            emitter.cfi(Cfi::FrameOffset(self.pushed()));
        }
        for (index, &register) in left.iter().enumerate().rev() {
            emitter.emit_any(&Inst::one(Op::Pop, Size::Qword, register));
            if !self.has_pointer {
                emitter.cfi(Cfi::FrameOffset(8 + 8 * index as i32));
            }
        }
        if self.has_pointer {
            emitter.cfi(Cfi::Frame { register: Reg::RSP.dwarf(), offset: 8 });
        }
    }

    fn describe(&self, emitter: &mut Emitter, is_framed: bool) {
        let (register, offset) = self.anchor(is_framed);
        emitter.cfi(Cfi::Frame { register: register.dwarf(), offset });
        for (register, depth) in self.saved.iter().map(|register| register.dwarf()).zip((16..).step_by(8)) {
            emitter.cfi(if is_framed { Cfi::Saved { register, offset: -depth } } else { Cfi::Restored(register) });
        }
    }
}
