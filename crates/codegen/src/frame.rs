//! Stack frames: where arguments go, what a function needs of its frame, and the quick tier's layout.
//!
//! No frame is aligned beyond the stack's own alignment, since legalization pads the slots that want
//! more. Stack arguments are stored into an area at the stack pointer that all calls share.

use brisk_base::{IdVec, align_up};
use brisk_ir::{Function, Parameter, Passing, Slot, SlotId, Type};
use brisk_target::Target;
use brisk_target::abi::{self, ArgumentRegisters};

use crate::harden::exposed_slots;

/// Frames are addressed with 32-bit displacements.
pub const LARGEST_FRAME: u64 = i32::MAX as u64 - 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// By its number among the argument registers of its class.
    Register(u32),
    /// By its offset from the first stack argument.
    Stack(u64),
}

/// Gives the parameters of a signature their places, in order.
#[derive(Clone, Copy, Debug, Default)]
pub struct Places {
    pub registers: ArgumentRegisters,
    pub stack_size: u64,
    pub stack_align: u64,
}

impl Places {
    #[inline(always)]
    pub fn next(&mut self, parameter: Parameter) -> Place {
        if let Passing::Copy { size, align_log2 } = parameter.passing {
            return self.on_stack(size, 1 << align_log2);
        }
        match self.registers.take(parameter.ty) {
            Some(number) => Place::Register(number),
            None => self.on_stack(parameter.ty.size(), parameter.ty.size().into()),
        }
    }

    fn on_stack(&mut self, size: u32, align: u64) -> Place {
        let offset = align_up(self.stack_size, align);
        self.stack_size = align_up(offset + u64::from(size), 8);
        self.stack_align = self.stack_align.max(align);
        Place::Stack(offset)
    }

    pub fn of(parameters: &[Parameter]) -> Places {
        let mut places = Places::default();
        for &parameter in parameters {
            places.next(parameter);
        }
        places
    }
}

/// What is known of a frame before any instruction is selected.
#[derive(Clone, Copy, Debug, Default)]
pub struct FrameNeeds {
    /// The bytes at the stack pointer that calls use for arguments: a multiple of `outgoing_align`.
    pub outgoing: u64,
    /// Above the stack's own alignment, the selector aligns the stack pointer itself.
    pub outgoing_align: u64,
    /// The function calls one that may return twice.
    pub returns_twice: bool,
}

impl FrameNeeds {
    pub fn of(function: &Function) -> FrameNeeds {
        let mut needs = FrameNeeds { outgoing_align: Target::STACK_ALIGN, ..Default::default() };
        for signature in function.signatures.iter() {
            needs.returns_twice |= signature.returns_twice;
            let parameters = function.parameters(signature);
            let is_plain =
                |parameter: &Parameter| parameter.ty != Type::F80 && !matches!(parameter.passing, Passing::Copy { .. });
            if parameters.len() <= abi::INTEGER_REGISTERS as usize && parameters.iter().all(is_plain) {
                continue;
            }
            let places = Places::of(parameters);
            needs.outgoing = needs.outgoing.max(places.stack_size);
            needs.outgoing_align = needs.outgoing_align.max(places.stack_align);
        }
        needs.outgoing = align_up(needs.outgoing, needs.outgoing_align);
        needs
    }
}

/// A frame that grows down from the frame pointer, and never reuses a byte.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub size: u64,
    pub slots: IdVec<SlotId, i32>,
}

impl Frame {
    /// Places the small slots first, where short displacements reach. With the stack protector's `guard`
    /// on top, those that can be overrun come first instead, so that they hit it before any scalar.
    pub fn start(&mut self, function: &Function, guard: Option<SlotId>) {
        const SMALL: u32 = 16;
        self.size = 0;
        self.slots.refill(0, function.slots.len());
        if let Some(guard) = guard {
            let exposed = exposed_slots(function);
            self.place(function, |id, _| id == guard);
            self.place(function, |id, slot| exposed.contains(id) && slot.size > 8);
            self.place(function, |id, _| exposed.contains(id));
        }
        self.place(function, |_, slot| slot.size <= SMALL);
        self.place(function, |_, _| true);
    }

    #[inline]
    fn place(&mut self, function: &Function, is_chosen: impl Fn(SlotId, &Slot) -> bool) {
        for (id, slot) in function.slots.entries() {
            if self.slots[id] == 0 && is_chosen(id, slot) {
                self.slots[id] = self.allocate(slot.size.max(1), slot.align);
            }
        }
    }

    /// The offset of a new object from the frame pointer.
    #[inline]
    pub fn allocate(&mut self, size: u32, align: u32) -> i32 {
        self.size = align_up(self.size + u64::from(size), u64::from(align).clamp(1, Target::STACK_ALIGN));
        -(self.size.min(LARGEST_FRAME) as i32)
    }
}
