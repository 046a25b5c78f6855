//! The vocabulary of the instruction table: what an operand can be, and how a size is encoded.

use crate::{Inst, Shape, Size, Traits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Use,
    Def,
    UseDef,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    /// Number 31 is the zero register, if it is a general one.
    Register,
    /// Number 31 is the stack pointer.
    Sp,
    /// In both `n` and `m`.
    Twice,
    /// The first of a pair, both of which are written in assembly.
    Even,
    /// The first of `count` vector registers in a row.
    List,

    /// Its number goes above the lane's size, from bit 16.
    Lane,
    SourceLane,
    /// The second of two.
    UpperLane,
    /// What a whole vector is multiplied by.
    Element,
    /// The same lane of `count` registers.
    ListLane,

    /// `count` bits that count instructions from this one.
    Relative,
    Near,
    Page,
    PageOffset,
    WideTarget,

    /// With an offset, an index or an update. For all addresses, `count` is the bytes accessed if the size does not tell.
    Any,
    /// The same without an update.
    Fixed,
    Unscaled,
    Pair,
    StreamedPair,
    Base,
    /// Of the whole registers of a list.
    Structure,
    /// Of one lane for each register of a list.
    Elements,
    /// Not accessed, and never encoded as it stands.
    Address,

    /// Twelve bits, which may be shifted by twelve.
    Arithmetic,
    Negated,
    /// A repeated run of ones.
    Logical,
    LogicalInverse,
    /// Sixteen bits and their shift.
    Wide,
    /// The same as one number.
    Placed,
    PlacedInverse,
    /// `count` bits.
    Unsigned,
    BitNumber,
    TestedBit,
    LeftShift,
    ExtractedWidth,
    InsertedAt,
    InsertedWidth,
    /// The bits after the point, up to `count`.
    Fraction,
    Zero,
    ByteNumber,
    LaneWidth,
    LaneLeftShift,
    LaneRightShift,
    ShiftedByte,
    /// Each byte is all ones or all zeros.
    ByteMask,
    QuarterTurns,
    HalfTurns,
    Float,
    FloatZero,

    // The families of `names.txt`.
    Barrier,
    Prefetch,
    Landing,
    Interrupts,
    State,
    DataCache,
    CodeCache,
    WholeCodeCache,
    Translation,
    Invalidation,
    WholeInvalidation,
    SystemRegister,
    /// Written as four numbers.
    SystemOperation,
}

impl Kind {
    /// Its part of a [`Shape`].
    pub const fn class(self) -> u16 {
        match self as u8 {
            kind if kind < Kind::Lane as u8 => Shape::REGISTER,
            kind if kind < Kind::Relative as u8 => Shape::LANE,
            kind if kind < Kind::Any as u8 => Shape::TARGET,
            kind if kind < Kind::Arithmetic as u8 => Shape::MEMORY,
            _ => Shape::IMMEDIATE,
        }
    }

    const fn takes_modifier(self) -> bool {
        use Kind::*;
        self.class() == Shape::MEMORY
            || matches!(self, Arithmetic | Negated | Wide | WideTarget | PageOffset | ShiftedByte)
    }
}

/// How a register's size follows from the instruction's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum View {
    Same,
    Fixed(Size),
    /// Lanes of twice the width, which fill the register if there are several.
    Long,
    /// Half as many lanes of twice the width.
    Paired,
    /// As many lanes of 16 bits.
    Narrow,
    /// The same length in bytes.
    Bytes,
    /// The same length in lanes of 16 bits.
    Halves,
    Lane,
    LongLane,
    /// The general register that holds a lane.
    General,
    /// `w` if an extension reads no more.
    Extended,
}

impl View {
    pub fn size(self, inst: &Inst) -> Size {
        let (size, lane) = (inst.size, 1 << inst.size.lane_log2());
        match self {
            View::Same => size,
            View::Fixed(size) => size,
            View::Long if lane == 8 => Size::V1Q,
            View::Long if size.has_lanes() => Size::vector(lane * 2, 16),
            View::Long | View::LongLane => Size::scalar(lane * 2),
            View::Paired => Size::vector(lane * 2, size.bytes()),
            View::Narrow if size == Size::V2S => Size::V2H,
            View::Narrow => Size::V4H,
            View::Bytes => Size::vector(1, size.bytes()),
            View::Halves => Size::vector(2, size.bytes()),
            View::Lane => Size::scalar(lane),
            View::General => Size::general(lane),
            View::Extended if inst.modifier.is_narrow() => Size::W,
            View::Extended => size,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Spec {
    pub kind: Kind,
    /// The lowest bit of its field.
    pub at: u8,
    pub count: u8,
    pub view: View,
    pub role: Role,
}

/// What follows the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tail {
    None,
    Shift,
    /// A shift or a rotation.
    Rotate,
    Extend,
    Condition,
    /// A condition, whose opposite is encoded.
    Opposite,
    /// A condition that is written as part of the mnemonic.
    InName,
}

/// What the rows below one line of the table share.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Form {
    pub specs: [Spec; 4],
    pub shape: Shape,
    pub tail: Tail,
    pub traits: Traits,
    pub takes_modifier: bool,
}

impl Form {
    pub const fn new(given: &[Spec], tail: Tail, traits: Traits) -> Form {
        let mut specs = [Spec { kind: Kind::Zero, at: 0, count: 0, view: View::Same, role: Role::Use }; 4];
        let mut takes_modifier = matches!(tail, Tail::Shift | Tail::Rotate | Tail::Extend);
        let (mut shape, mut position) = (0, 0);
        while position < given.len() {
            specs[position] = given[position];
            shape |= given[position].kind.class() << (position * 4);
            takes_modifier |= given[position].kind.takes_modifier();
            position += 1;
        }
        Form { specs, shape: Shape(shape), tail, traits, takes_modifier }
    }

    #[inline(always)]
    pub fn operands(&self) -> &[Spec] {
        &self.specs[..self.shape.count()]
    }
}

/// For each size, the bits that these letters of the table flip.
pub(super) const fn size_bits(letters: &[u8]) -> [u32; 16] {
    let (mut all, mut step) = ([0; 16], 0);
    while step < letters.len() * 16 {
        let size = Size::ALL[step % 16];
        let (log2, is_double) = (size.lane_log2(), (size.lane_log2() == 3) as u32);
        let (is_half, is_vector_register) = (log2 == 1, !size.is_general() as u32);
        let format = if is_half { 3 } else { is_double };
        all[step % 16] ^= match letters[step / 16] {
            // One bit for 64-bit lanes or registers.
            b'x' | b'g' => is_double << 31,
            b'y' => is_double << 30,
            b'n' => is_double << 22,
            b'r' => is_double << 15,
            // A full vector, or the scalar form.
            b'q' if size.has_lanes() => (size.bytes() / 16) << 30,
            b'q' => 0x5000_0000,
            // The size of a lane.
            b's' => log2 << 22,
            b'l' => log2 << 10,
            b'i' => 1 << (16 + log2),
            b'h' => 1 << (19 + log2),
            // The floating format: of a scalar, of a conversion's result, of a narrow lane, of an element,
            // and of vectors with three and with two operands.
            b't' => format << 22,
            b'c' => format << 15,
            b'z' => ((log2 == 2) as u32) << 22,
            b'e' if !is_half => log2 << 22,
            b'3' if is_half => 0x0060_c000,
            b'2' if is_half => 0x0058_0000,
            b'3' | b'2' => is_double << 22,
            // What is loaded or stored: one register, or a pair.
            b'm' => (log2 & 3) << 30 | (log2 / 4) << 23 | is_vector_register << 26,
            b'p' if size.is_general() => is_double << 31,
            b'p' => log2.saturating_sub(2) << 30 | 1 << 26,
            _ => 0,
        };
        step += 1;
    }
    all
}
