//! AArch64's procedure call standard (AAPCS64 6.8.2), and Apple's variant of it.
//!
//! Lowering reduces every rule about composite values to scalars: it copies a large value and passes the
//! address, cuts a small one into pieces, and fills a register or a stack slot that the standard skips
//! with a dummy. So all that a code generator needs is [`Places`], and nothing is ever copied by a call.

use brisk_base::align_up;

use crate::{MachineType, Target};

/// Of each class: `x0` to `x7`, and `v0` to `v7`.
pub const REGISTERS: u32 = 8;
/// The general register that holds the address for a result in memory. It is not among the arguments.
pub const RESULT_ADDRESS: u8 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// By its number in its class: general for an integer, else vector.
    Register(u32),
    /// By its offset from the stack pointer at the call.
    Stack(u64),
}

/// Gives scalar arguments their places, in order.
#[derive(Clone, Copy, Debug, Default)]
pub struct Places {
    pub integer: u32,
    pub vector: u32,
    /// The end of the last stack argument.
    pub stack_size: u64,
    is_apple: bool,
    packs: bool,
}

impl Places {
    #[inline]
    pub fn new(target: &Target) -> Places {
        Places { is_apple: target.is_macos(), packs: target.is_macos(), ..Places::default() }
    }

    /// Whether a stack argument takes only its own size.
    #[inline]
    pub fn packs(&self) -> bool {
        self.packs
    }

    /// Says that the fixed parameters have ended. Apple passes all the rest on the stack, in whole slots.
    #[inline]
    pub fn start_variadic(&mut self) {
        self.stack_size = align_up(self.stack_size, 8);
        if self.is_apple {
            (self.integer, self.vector, self.packs) = (REGISTERS, REGISTERS, false);
        }
    }

    #[inline]
    pub fn next(&mut self, ty: MachineType) -> Place {
        let used = if ty.is_int() { &mut self.integer } else { &mut self.vector };
        if *used < REGISTERS {
            return Place::Register(std::mem::replace(used, *used + 1));
        }
        let size = u64::from(if self.packs { ty.size() } else { ty.size().max(8) });
        let offset = align_up(self.stack_size, size);
        self.stack_size = offset + size;
        Place::Stack(offset)
    }
}

/// The layout of a `va_list` (AAPCS64 10.1.5). Apple's is only a pointer to the next stack argument.
pub mod va_list {
    pub const SIZE: u64 = 32;
    /// The address of the next stack argument.
    pub const STACK: i32 = 0;
    /// The addresses just past the saved `x7` and `q7`.
    pub const INTEGER_TOP: i32 = 8;
    pub const VECTOR_TOP: i32 = 16;
    /// Two `I32`s, the offsets from those tops to the next saved register: -8 or -16 for each that is left.
    pub const INTEGER_OFFSET: i32 = 24;
    pub const VECTOR_OFFSET: i32 = 28;
}
