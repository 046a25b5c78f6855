//! Operands: four bytes, with a tag in the low three bits.
//!
//! Constants and the addresses of slots and symbols are operands, not instructions, so most
//! statements of a program become two or three instructions.

use brisk_symbols::SymbolId;
use serde::{Deserialize, Serialize};

use crate::SlotId;

brisk_base::define_id!(
    /// An instruction, and the value that it computes.
    pub Value, "v"
);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Operand(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandKind {
    Value(Value),
    /// A small constant. Constants have no type: they are bit patterns, sign-extended from the width
    /// of the type that their user expects, floats too. Equal constants are equal operands.
    Int(i32),
    /// A larger constant, by its index in the function: see [`crate::Function::constant_value`].
    Wide(u32),
    /// The address of a stack slot.
    Slot(SlotId),
    /// The address of a symbol. A thread-local symbol appears only in [`crate::Op::ThreadLocal`].
    Symbol(SymbolId),
    /// Several operands: see [`crate::Function::list`]. Each list belongs to one instruction.
    List(u32),
    /// Any value of the expected type, perhaps a different one at each use.
    Undefined,
    /// An unused field.
    None,
}

const TAG_BITS: u32 = 3;
const VALUE: u32 = 0;
const INT: u32 = 1;
const WIDE: u32 = 2;
const SLOT: u32 = 3;
const SYMBOL: u32 = 4;
const LIST: u32 = 5;
const UNDEFINED: u32 = 6;

impl Operand {
    pub const UNDEFINED: Operand = Operand(UNDEFINED);
    pub const NONE: Operand = Operand(7);
    pub const ZERO: Operand = Operand::int(0);
    pub const ONE: Operand = Operand::int(1);

    #[inline(always)]
    const fn tagged(tag: u32, payload: usize) -> Operand {
        Operand((payload as u32) << TAG_BITS | tag)
    }

    #[inline(always)]
    const fn payload(self, tag: u32) -> Option<usize> {
        if self.0 & 7 == tag { Some((self.0 >> TAG_BITS) as usize) } else { None }
    }

    /// A constant that is known to fit in 29 bits. Others come from [`crate::Function::constant`].
    #[inline(always)]
    pub const fn int(value: i32) -> Operand {
        debug_assert!(value << TAG_BITS >> TAG_BITS == value);
        Operand::tagged(INT, value as usize)
    }

    #[inline(always)]
    pub const fn try_int(value: i64) -> Option<Operand> {
        if value >= -(1 << 28) && value < 1 << 28 { Some(Operand::int(value as i32)) } else { None }
    }

    pub(crate) const fn wide(index: usize) -> Operand {
        Operand::tagged(WIDE, index)
    }

    #[inline(always)]
    pub(crate) const fn list(start: usize) -> Operand {
        Operand::tagged(LIST, start)
    }

    #[inline(always)]
    pub const fn kind(self) -> OperandKind {
        let payload = self.0 >> TAG_BITS;
        match self.0 & 7 {
            VALUE => OperandKind::Value(Value::new(payload as usize)),
            INT => OperandKind::Int(self.0 as i32 >> TAG_BITS),
            WIDE => OperandKind::Wide(payload),
            SLOT => OperandKind::Slot(SlotId::new(payload as usize)),
            SYMBOL => OperandKind::Symbol(SymbolId::new(payload as usize)),
            LIST => OperandKind::List(payload),
            UNDEFINED => OperandKind::Undefined,
            _ => OperandKind::None,
        }
    }

    #[inline(always)]
    pub fn as_value(self) -> Option<Value> {
        self.payload(VALUE).map(Value::new)
    }

    /// A small constant.
    #[inline(always)]
    pub const fn as_int(self) -> Option<i32> {
        if self.0 & 7 == INT { Some(self.0 as i32 >> TAG_BITS) } else { None }
    }

    #[inline(always)]
    pub fn as_slot(self) -> Option<SlotId> {
        self.payload(SLOT).map(SlotId::new)
    }

    #[inline(always)]
    pub fn as_symbol(self) -> Option<SymbolId> {
        self.payload(SYMBOL).map(SymbolId::new)
    }

    #[inline(always)]
    pub(crate) const fn as_list(self) -> Option<usize> {
        self.payload(LIST)
    }

    #[inline(always)]
    pub const fn is_list(self) -> bool {
        self.0 & 7 == LIST
    }

    #[inline(always)]
    pub const fn is_constant(self) -> bool {
        matches!(self.0 & 7, INT | WIDE)
    }

    /// The number in a field that always holds a small constant: an offset, or an index into a table.
    #[inline(always)]
    pub const fn number(self) -> i32 {
        debug_assert!(self.0 & 7 == INT);
        self.0 as i32 >> TAG_BITS
    }
}

impl From<Value> for Operand {
    #[inline(always)]
    fn from(value: Value) -> Operand {
        Operand::tagged(VALUE, value.index())
    }
}

impl From<SlotId> for Operand {
    #[inline(always)]
    fn from(slot: SlotId) -> Operand {
        Operand::tagged(SLOT, slot.index())
    }
}

impl From<SymbolId> for Operand {
    #[inline(always)]
    fn from(symbol: SymbolId) -> Operand {
        Operand::tagged(SYMBOL, symbol.index())
    }
}

impl std::fmt::Debug for Operand {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.kind().fmt(out)
    }
}
