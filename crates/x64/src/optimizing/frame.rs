//! The frame of an optimized function, and the unwind information that describes it.
//!
//! From the return address down: the frame pointer if there is one, the saved registers, the slots, and
//! the arguments of calls. A function that calls nothing keeps its slots in the red zone if they fit.

use brisk_base::{Loc, align_up};
use brisk_codegen::Error;
use brisk_codegen::frame::LARGEST_FRAME;
use brisk_codegen::machine::{Function, Machine, Traits, registers_in};
use brisk_object::Cfi;
use smallvec::SmallVec;

use super::natives::{INCOMING, Target, slot_at};
use crate::backend::context::{Context, RED_ZONE};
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
    pub fn new(target: &Target, function: &Function) -> Result<Frame, Error> {
        let (mut written, mut traits) = (0, Traits::empty());
        for inst in function.layout.iter().flat_map(|&block| &function[block].insts) {
            (written, traits) = (written | function.masks(inst).1, traits | inst.traits);
        }
        let (has_pointer, moves_stack) = (target.has_frame_pointer(), target.natives.moves_stack);
        let mut saved: SmallVec<[Reg; 6]> = has_pointer.then_some(Reg::RBP).into_iter().collect();
        saved.extend(registers_in(written & target.registers().callee_saved).map(|number| Reg(number.into())));
        let pushed = 8 + 8 * saved.len() as u64;
        let slots_depth = align_up(pushed + function.slots_size, function.slots_align.max(8).into());
        let is_leaf = !moves_stack && !traits.contains(Traits::CALL);
        // Assembly may push.
        let has_red_zone = target.context.options.red_zone && !traits.contains(Traits::OPAQUE);
        let needs = target.context.needs;
        let depth = match is_leaf {
            true if has_red_zone && slots_depth - pushed <= RED_ZONE => pushed,
            true => slots_depth,
            false => align_up(slots_depth + needs.outgoing, 16),
        };
        if depth > LARGEST_FRAME {
            return Err(Error::new(Loc::NONE, "total size of local objects is too large"));
        }
        Ok(Frame { saved, has_pointer, moves_stack, growth: (depth - pushed) as i32, slots_depth: slots_depth as i32 })
    }

    /// Whether prologue and epilogue are no instructions at all.
    pub fn is_empty(&self) -> bool {
        self.saved.is_empty() && self.growth == 0
    }

    /// Whether an epilogue and a return are longer than a jump to another.
    pub fn has_long_epilogue(&self) -> bool {
        self.saved.len() + if self.growth == 0 { 0 } else { 3 } > 3
    }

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

    /// Replaces a made-up base by the real one.
    #[inline]
    pub fn resolve(&self, function: &Function, address: Mem, is_framed: bool) -> Mem {
        if address.base < INCOMING {
            return address;
        }
        let (base, distance) = self.anchor(is_framed);
        let offset = slot_at(address.base).map_or(0, |slot| function.slots[slot].offset as i32 - self.slots_depth);
        Mem { base, ..address.offset(distance + offset) }
    }

    pub fn enter(&self, context: &Context, emitter: &mut Emitter) {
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
            context.grow_stack(emitter, self.growth as u32, (!self.has_pointer).then(|| self.pushed()));
        }
    }

    pub fn leave(&self, emitter: &mut Emitter) {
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

    /// Tells the unwinder that the code from here on runs with the frame, or without.
    pub fn describe(&self, emitter: &mut Emitter, is_framed: bool) {
        let (register, offset) = self.anchor(is_framed);
        emitter.cfi(Cfi::Frame { register: register.dwarf(), offset });
        for (register, depth) in self.saved.iter().map(|register| register.dwarf()).zip((16..).step_by(8)) {
            emitter.cfi(if is_framed { Cfi::Saved { register, offset: -depth } } else { Cfi::Restored(register) });
        }
    }
}
