//! How values travel to and from a function: the System V x86-64 classification (psABI 3.2.3).
//!
//! A value is cut into eight-byte parts, each classed by the scalars that overlap it. If the parts
//! fit the registers that are left, the value travels as that many scalar pieces; otherwise it is
//! copied to the stack whole. So a code generator only has to hand out registers to scalars in order.

pub mod aapcs64;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{Features, MachineType, Target};

pub const INTEGER_REGISTERS: u32 = 6;
pub const VECTOR_REGISTERS: u32 = 8;
/// Nothing larger travels in registers.
pub const LARGEST_IN_REGISTERS: u64 = 64;

/// The rules by which a function is called.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Convention {
    /// The target's own.
    #[default]
    Native,
    /// That of Windows and UEFI on x86-64.
    Microsoft,
}

/// A scalar that travels in one register, and where it sits in the value. It may reach past the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub offset: u8,
    pub ty: MachineType,
}

pub type Pieces = SmallVec<[Piece; 4]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Class {
    Padding,
    Integer,
    Sse,
    SseUpper,
    X87,
    X87Upper,
    Memory,
}

/// Classifies a value from its scalars, which are given in any order.
pub struct Classifier {
    size: u64,
    classes: [Class; 8],
    /// The type of the wide scalar or vector that starts the value, if there is one.
    whole: MachineType,
}

impl Classifier {
    /// `size` is at most [`LARGEST_IN_REGISTERS`].
    pub fn new(size: u64) -> Self {
        Self { size, classes: [Class::Padding; 8], whole: MachineType::F128 }
    }

    pub fn scalar(&mut self, offset: u64, ty: MachineType) {
        let (first, rest) = match ty {
            _ if !offset.is_multiple_of(ty.size().into()) => (Class::Memory, Class::Memory),
            MachineType::F80 => (Class::X87, Class::X87Upper),
            _ if ty.is_int() => (Class::Integer, Class::Integer),
            _ => (Class::Sse, Class::SseUpper),
        };
        if ty.is_vector() {
            self.whole = ty;
        }
        for part in 0..u64::from(ty.size()).div_ceil(8) {
            self.merge(offset / 8 + part, if part == 0 { first } else { rest });
        }
    }

    pub fn bit_field(&mut self, first_bit: u64, width: u64) {
        for part in first_bit / 64..(first_bit + width).div_ceil(64) {
            self.merge(part, Class::Integer);
        }
    }

    /// Adds a member record that was classified on its own, at its offset in the whole value.
    pub fn record(&mut self, inner: &Classifier) {
        for (part, &class) in inner.classes.iter().enumerate().filter(|(_, class)| **class != Class::Padding) {
            let is_orphan = class == Class::X87Upper && inner.classes[part - 1] != Class::X87;
            self.merge(part as u64, if is_orphan { Class::Memory } else { class });
        }
        if inner.whole.is_vector() {
            self.whole = inner.whole;
        }
    }

    /// Notes a part that no register can hold.
    pub fn memory(&mut self) {
        self.merge(0, Class::Memory);
    }

    fn merge(&mut self, part: u64, new: Class) {
        use Class::*;
        let Some(class) = self.classes.get_mut(part as usize) else { return };
        *class = match (*class, new) {
            (old, new) if old == new => old,
            (Padding, other) => other,
            (Memory, _) | (_, Memory) => Memory,
            (Integer, _) | (_, Integer) => Integer,
            (X87 | X87Upper, _) | (_, X87 | X87Upper) => Memory,
            _ => Sse,
        };
    }

    /// The value's pieces, or `None` if it belongs in memory.
    pub fn finish(&self, target: &Target) -> Option<Pieces> {
        use Class::*;
        let classes = &self.classes[..self.size.div_ceil(8) as usize];
        let one = |ty| Some(Pieces::from_slice(&[Piece { offset: 0, ty }]));
        match classes {
            [X87, X87Upper] => return one(MachineType::F80),
            [Sse, rest @ ..] if !rest.is_empty() && rest.iter().all(|&class| class == SseUpper) => {
                let has_register = match self.size {
                    32 => target.features.contains(Features::AVX),
                    64 => target.features.contains(Features::AVX512F),
                    size => size <= 16,
                };
                return if has_register { one(self.whole) } else { None };
            }
            _ if classes.len() > 2 => return None,
            _ => {}
        }
        let mut pieces = Pieces::new();
        for (&class, offset) in classes.iter().zip([0, 8]) {
            let size = (self.size - u64::from(offset)).min(8);
            let ty = match class {
                Padding => continue,
                Integer => MachineType::int(size),
                Sse | SseUpper if size <= 4 => MachineType::F32,
                Sse | SseUpper => MachineType::F64,
                X87 | X87Upper | Memory => return None,
            };
            pieces.push(Piece { offset, ty });
        }
        Some(pieces)
    }
}

/// The argument registers that a call has used so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct ArgumentRegisters {
    pub integer: u32,
    pub vector: u32,
}

impl ArgumentRegisters {
    /// Takes a register for a scalar and returns its number in its class, or `None` for the stack.
    #[inline]
    pub fn take(&mut self, ty: MachineType) -> Option<u32> {
        let (used, limit) = match ty {
            _ if ty.is_int() => (&mut self.integer, INTEGER_REGISTERS),
            MachineType::F80 => return None,
            _ => (&mut self.vector, VECTOR_REGISTERS),
        };
        (*used < limit).then(|| std::mem::replace(used, *used + 1))
    }

    /// Takes registers for all the pieces or for none.
    pub fn take_all(&mut self, pieces: &[Piece]) -> bool {
        let mut after = *self;
        let fit = pieces.iter().all(|piece| after.take(piece.ty).is_some());
        if fit {
            *self = after;
        }
        fit
    }
}

/// The layout of a `va_list` and of the register save area that it points to (psABI 3.5.7).
pub mod va_list {
    pub const SIZE: u64 = 24;
    pub const INTEGER_OFFSET: i32 = 0;
    pub const VECTOR_OFFSET: i32 = 4;
    pub const OVERFLOW_AREA: i32 = 8;
    pub const SAVE_AREA: i32 = 16;
    pub const INTEGER_END: u32 = super::INTEGER_REGISTERS * 8;
    pub const VECTOR_END: u32 = INTEGER_END + super::VECTOR_REGISTERS * 16;
}
