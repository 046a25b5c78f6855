//! The layout of a row of the instruction table. The build script, which makes the rows, shares this file.

/// Where an operand goes in the encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    None,
    Reg,
    Rm,
    Vvvv,
    /// Added to the opcode, or to a fixed ModRM byte.
    Opcode,
    /// A register in the upper half of the immediate byte.
    Trailing,
    Accumulator,
    /// This register, which assembly names and an `Inst` leaves out.
    Hidden(u8),
    Immediate,
    One,
    Target,
}

/// The kind of register that an operand may be, or that indexes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    None,
    General,
    Vector,
    Mmx,
    Mask,
    X87,
    Segment,
    Control,
    Debug,
    VectorIndex,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    /// Zero is an address that is not read as data.
    Bytes(u8),
    /// The instruction's size.
    Size,
    /// The vector length, shifted right by this much.
    Length(u8),
    /// 32 bits, in a register that assembly may write as 64.
    Loose,
    SignedByte,
    /// The instruction's size, but at most 32 bits.
    UpToDword,
}

/// What an instruction does to a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Use,
    Def,
    UseDef,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spec {
    pub place: Place,
    pub class: Class,
    pub width: Width,
    pub role: Role,
    pub memory: bool,
}

bitflags::bitflags! {
    /// The first few have the values of the public `Traits`. The folder `table` says what the rest mean.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u64 {
        const READS_FLAGS = 1 << 0;
        const WRITES_FLAGS = 1 << 1;
        const LOADS = 1 << 2;
        const STORES = 1 << 3;
        const VOLATILE = 1 << 4;
        const COMMUTATIVE = 1 << 5;
        const IDIOM = 1 << 6;
        const NO_FOLD = 1 << 7;
        const VEX = 1 << 8;
        const EVEX = 1 << 9;
        const W = 1 << 10;
        const L = 1 << 11;
        /// The `reg` field is part of the opcode.
        const DIGIT = 1 << 12;
        const FIXED_MODRM = 1 << 13;
        const BYTE_OPCODE = 1 << 14;
        const STACK = 1 << 15;
        const CONDITION = 1 << 16;
        const BROADCAST = 1 << 17;
        const ROUNDING = 1 << 18;
        const NO_EXCEPTIONS = 1 << 19;
        const ELEMENT = 1 << 20;
        const NARROW = 1 << 21;
        const LOAD_FORM = 1 << 22;
        const BARE = 1 << 23;
        const SUFFIX_Q = 1 << 24;
        const SUFFIX_LENGTH = 1 << 25;
        const STAR = 1 << 26;
        const PREFIX = 1 << 27;
        const WORD_REGISTER = 1 << 28;
        /// The VEX form has the destination as a source of its own.
        const VEX_REPEATS = 1 << 29;
    }
}

pub const INTEGER_SIZES: u8 = 0b1111;

#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub flags: Flags,
    /// The registers that it reads and writes without naming them, a bit for each.
    pub uses: u32,
    pub defs: u32,
    /// Its place in the table of operand lists.
    pub operands: u16,
    /// For each of the four positions, bit 1, 2 or 3 of a nibble is set if a register, memory or a number fits.
    pub kinds: u16,
    /// A bit for each size that it has. None is set if the size means nothing to it.
    pub sizes: u8,
    pub prefix: u8,
    /// 1, 2 and 3 are `0F`, `0F38` and `0F3A`.
    pub map: u8,
    pub opcode: u8,
    pub modrm: u8,
}

impl Row {
    #[inline]
    pub fn has(&self, flags: Flags) -> bool {
        self.flags.intersects(flags)
    }

    /// `shape` has two bits for the kind of each operand, and `size` is the logarithm of its bytes.
    #[inline]
    pub fn fits(&self, shape: u8, size: u8) -> bool {
        let wanted = (0..4).fold(0, |all, position| all | 1 << (position * 4 + (shape >> (position * 2) & 3)));
        self.kinds & wanted == wanted && (self.sizes == 0 || self.sizes >> size & 1 != 0)
    }

    #[inline]
    pub fn is_sized(&self) -> bool {
        self.sizes & INTEGER_SIZES != 0
    }

    #[inline]
    pub fn has_word_prefix(&self, size: u8) -> bool {
        self.is_sized() && size == 1
    }

    #[inline]
    pub fn is_wide(&self, size: u8) -> bool {
        self.has(Flags::W) || self.is_sized() && size == 3 && !self.has(Flags::STACK)
    }

    #[inline]
    pub fn opcode_for(&self, size: u8) -> u8 {
        self.opcode - u8::from(size == 0 && self.has(Flags::BYTE_OPCODE))
    }

    pub fn escape(&self) -> &'static [u8] {
        [&[][..], &[0x0f], &[0x0f, 0x38], &[0x0f, 0x3a]][usize::from(self.map & 3)]
    }

    /// How many bytes an operand has in memory, in a general register or as an immediate.
    #[inline]
    pub fn bytes(&self, spec: &Spec, size: u8) -> u8 {
        match spec.width {
            Width::Bytes(bytes) => bytes,
            Width::Size => 1 << size,
            Width::Length(shift) if self.sizes == 0 => 16 >> shift,
            Width::Length(shift) => 1 << size >> shift,
            Width::Loose => 4,
            Width::SignedByte => 1,
            Width::UpToDword => 1 << size.min(2),
        }
    }
}

impl Spec {
    /// Whether this immediate operand can hold the value. Up to 32 bits it may be signed or unsigned.
    #[inline]
    pub fn holds(&self, value: i64, size: u8) -> bool {
        let within = |bits: u32| (-1 << (bits - 1)..1 << bits).contains(&value);
        let signed = || if size < 3 { value << (64 - (8 << size)) >> (64 - (8 << size)) } else { value };
        match (self.place, self.width) {
            (Place::One, _) => value == 1,
            (Place::Target, _) | (_, Width::Bytes(8)) => true,
            (_, Width::SignedByte) => i8::try_from(signed()).is_ok(),
            (_, Width::Bytes(bytes)) => within(u32::from(bytes) * 8),
            _ => size < 3 || i32::try_from(value).is_ok(),
        }
    }
}

/// A legacy encoding with everything settled that does not depend on the operands' values.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(8))]
pub struct Template {
    /// The escape, if any, and then the opcode.
    pub opcode: [u8; 2],
    /// Zero if there is no such encoding, or it needs the general encoder.
    pub length: u8,
    pub prefix: u8,
    pub rex: u8,
    pub digit: u8,
    pub immediate_bytes: u8,
    pub traits: u8,
}

impl Template {
    /// The operand in `reg` is a byte register.
    pub const BYTE_REG: u8 = 1 << 0;
    pub const BYTE_RM: u8 = 1 << 1;
    /// Of two registers, the first goes in `r/m`.
    pub const FIRST_IN_RM: u8 = 1 << 2;
    /// The register is added to the opcode.
    pub const NO_MODRM: u8 = 1 << 3;
}

/// Names are kept in this many buckets.
pub const BUCKETS: usize = 2048;

#[inline]
pub fn bucket_of(name: &[u8]) -> usize {
    name.iter().fold(0usize, |hash, &byte| hash.wrapping_mul(37).wrapping_add(byte.into())) % BUCKETS
}
