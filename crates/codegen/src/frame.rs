//! Stack frames: what a function needs of its frame, and the quick tier's layout.
//!
//! No frame is aligned beyond the stack's own alignment, since legalization pads the slots that want
//! more. Stack arguments are stored into an area at the stack pointer that all calls share.

use brisk_base::{IdVec, Loc, align_up};
use brisk_ir::{Function, Slot, SlotId};
use brisk_target::Target;

use crate::Error;
use crate::harden::exposed_slots;
use crate::isa::Isa;

/// Frames are addressed with 32-bit displacements.
pub const LARGEST_FRAME: u64 = i32::MAX as u64 - 4096;

/// What is known of a frame before any instruction is selected.
#[derive(Clone, Copy, Debug, Default)]
pub struct FrameNeeds {
    /// The bytes at the stack pointer that calls use for arguments: a multiple of `outgoing_align`.
    pub outgoing: u64,
    /// Above the stack's own alignment, the selector aligns the stack pointer itself.
    pub outgoing_align: u64,
    /// The function calls one that may return twice.
    pub returns_twice: bool,
    /// The stack that it is called on, and so its frame, may be aligned to a word only.
    pub realigns: bool,
}

impl FrameNeeds {
    pub fn of<I: Isa>(function: &Function, target: &Target, realigns: bool) -> FrameNeeds {
        let mut needs =
            FrameNeeds { outgoing_align: Target::STACK_ALIGN << u8::from(realigns), realigns, ..Default::default() };
        for signature in function.signatures.iter() {
            needs.returns_twice |= signature.returns_twice;
            let (size, align) = I::stack_arguments(target, signature, function.parameters(signature));
            needs.outgoing = needs.outgoing.max(size);
            needs.outgoing_align = needs.outgoing_align.max(align);
        }
        needs.outgoing = align_up(needs.outgoing, needs.outgoing_align);
        needs
    }
}

/// A frame that grows away from a fixed point, up or down, and never reuses a byte. No offset is zero.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub size: u64,
    pub slots: IdVec<SlotId, i32>,
}

impl Frame {
    /// Places the small slots first, where short displacements reach. With the stack protector's `guard`
    /// on top, those that can be overrun lie next to it instead, so that they hit it before any scalar.
    #[inline(always)]
    pub fn start(&mut self, grows_up: bool, reserved: u64, function: &Function, guard: Option<SlotId>) {
        const SMALL: u32 = 16;
        self.size = reserved;
        self.slots.refill(0, function.slots.len());
        if let Some(guard) = guard {
            return self.place_guarded(grows_up, function, guard);
        }
        self.place(grows_up, function, |_, slot| slot.size <= SMALL);
        self.place(grows_up, function, |_, _| true);
    }

    #[cold]
    fn place_guarded(&mut self, grows_up: bool, function: &Function, guard: SlotId) {
        let exposed = exposed_slots(function);
        let depth = |id: SlotId, slot: &Slot| match exposed.contains(id) {
            _ if id == guard => 0,
            true => 1 + u8::from(slot.size <= 8),
            false => 3,
        };
        for wanted in if grows_up { [3, 2, 1, 0] } else { [0, 1, 2, 3] } {
            self.place(grows_up, function, |id, slot| depth(id, slot) == wanted);
        }
    }

    #[inline(always)]
    fn place(&mut self, grows_up: bool, function: &Function, is_chosen: impl Fn(SlotId, &Slot) -> bool) {
        for (id, slot) in function.slots.entries() {
            if self.slots[id] == 0 && is_chosen(id, slot) {
                self.slots[id] = self.allocate(grows_up, slot.size.max(1), slot.align);
            }
        }
    }

    /// The offset of a new object.
    #[inline(always)]
    pub fn allocate(&mut self, grows_up: bool, size: u32, align: u32) -> i32 {
        let align = u64::from(align).clamp(1, Target::STACK_ALIGN);
        if grows_up {
            let offset = align_up(self.size, align);
            self.size = offset + u64::from(size);
            return offset.min(LARGEST_FRAME) as i32;
        }
        self.size = align_up(self.size + u64::from(size), align);
        -(self.size.min(LARGEST_FRAME) as i32)
    }
}

#[cold]
pub(crate) fn too_large() -> Error {
    Error::new(Loc::NONE, "total size of local objects is too large")
}
