//! What AArch64 instructions work on: registers, addresses, sizes and conditions.

use brisk_asm::emit::Label;
use brisk_symbols::SymbolId;

/// A machine register, or from [`Reg::FIRST_VIRTUAL`] up a virtual one. The low five bits of a machine
/// register are its number in encodings. Its width comes from the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(pub u32);

impl Reg {
    pub const X0: Reg = Reg(0);
    /// `x17`, which the emitter changes whenever an immediate or an offset does not fit its instruction.
    pub const SCRATCH: Reg = Reg(17);
    pub const FP: Reg = Reg(29);
    pub const LR: Reg = Reg(30);
    pub const SP: Reg = Reg(31);
    pub const V0: Reg = Reg(32);
    /// `xzr` or `wzr`.
    pub const ZR: Reg = Reg(95);
    /// No index.
    pub const NONE: Reg = Reg(96);
    pub const FIRST_VIRTUAL: u32 = 128;

    #[inline(always)]
    pub const fn x(number: u8) -> Reg {
        Reg(number as u32)
    }

    #[inline(always)]
    pub const fn v(number: u8) -> Reg {
        Reg(Self::V0.0 + number as u32)
    }

    /// From `x0` to `x30`, or `sp`.
    #[inline(always)]
    pub const fn is_general(self) -> bool {
        self.0 < Self::V0.0
    }

    #[inline(always)]
    pub const fn is_vector(self) -> bool {
        self.0 >> 5 == 1
    }

    #[inline(always)]
    pub const fn is_virtual(self) -> bool {
        self.0 >= Self::FIRST_VIRTUAL
    }

    #[inline(always)]
    pub const fn number(self) -> u8 {
        self.0 as u8 & 31
    }

    /// Its number in unwind tables.
    #[inline]
    pub const fn dwarf(self) -> u8 {
        self.number() + if self.is_vector() { 64 } else { 0 }
    }
}

/// How a register is seen: as a general one, as a scalar in a vector register, or as lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Size {
    W,
    X,
    B,
    H,
    S,
    D,
    Q,
    V1Q,
    V8B,
    V16B,
    V4H,
    V8H,
    V2S,
    V4S,
    V1D,
    V2D,
    /// Only an operand has this size or the next, never an instruction.
    V4B,
    V2H,
}

impl Size {
    pub const ALL: [Size; 18] = {
        use Size::*;
        [W, X, B, H, S, D, Q, V1Q, V8B, V16B, V4H, V8H, V2S, V4S, V1D, V2D, V4B, V2H]
    };

    /// `W` up to four bytes, and `X` for eight.
    #[inline(always)]
    pub const fn general(bytes: u32) -> Size {
        if bytes > 4 { Size::X } else { Size::W }
    }

    /// From `B` to `Q`.
    #[inline(always)]
    pub const fn scalar(bytes: u32) -> Size {
        Self::ALL[Size::B as usize + bytes.trailing_zeros() as usize]
    }

    /// Lanes of up to eight bytes. A vector of less than 16 bytes takes eight.
    #[inline(always)]
    pub const fn vector(lane_bytes: u32, bytes: u32) -> Size {
        Self::ALL[Size::V8B as usize + lane_bytes.trailing_zeros() as usize * 2 + (bytes > 8) as usize]
    }

    #[inline(always)]
    pub const fn bytes(self) -> u32 {
        [4, 8, 1, 2, 4, 8, 16, 16, 8, 16, 8, 16, 8, 16, 8, 16, 4, 4][self as usize]
    }

    /// A general register or a scalar is one lane.
    #[inline(always)]
    pub const fn lane_log2(self) -> u32 {
        [2u8, 3, 0, 1, 2, 3, 4, 4, 0, 0, 1, 1, 2, 2, 3, 3, 0, 1][self as usize] as u32
    }

    #[inline(always)]
    pub const fn is_general(self) -> bool {
        (self as u8) < Size::B as u8
    }

    #[inline(always)]
    pub const fn has_lanes(self) -> bool {
        self as u8 > Size::Q as u8
    }

    /// The letter before a register's number, or the arrangement after it.
    pub const fn name(self) -> &'static str {
        ["w", "x", "b", "h", "s", "d", "q", "1q", "8b", "16b", "4h", "8h", "2s", "4s", "1d", "2d", "4b", "2h"]
            [self as usize]
    }
}

/// A condition on the flags, in the order of its number in encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cond {
    Eq,
    Ne,
    Hs,
    Lo,
    Mi,
    Pl,
    Vs,
    Vc,
    Hi,
    Ls,
    Ge,
    Lt,
    Gt,
    Le,
    Al,
    Nv,
}

impl Cond {
    #[inline(always)]
    pub const fn from_number(number: u8) -> Cond {
        use Cond::*;
        [Eq, Ne, Hs, Lo, Mi, Pl, Vs, Vc, Hi, Ls, Ge, Lt, Gt, Le, Al, Nv][number as usize & 15]
    }

    #[inline(always)]
    pub const fn negated(self) -> Cond {
        Self::from_number(self as u8 ^ 1)
    }

    /// The condition that means the same after the integers that were compared change places.
    #[inline]
    pub const fn swapped(self) -> Cond {
        use Cond::*;
        match self {
            Lo => Hi,
            Hi => Lo,
            Hs => Ls,
            Ls => Hs,
            Lt => Gt,
            Gt => Lt,
            Ge => Le,
            Le => Ge,
            _ => self,
        }
    }

    pub fn name(self) -> &'static str {
        &"eqnehslomiplvsvchilsgeltgtlealnv"[self as usize * 2..][..2]
    }
}

/// A shift or an extension of an instruction's last operand, or of the index of an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Modifier {
    Uxtb,
    Uxth,
    Uxtw,
    Uxtx,
    Sxtb,
    Sxth,
    Sxtw,
    Sxtx,
    Lsl,
    Lsr,
    Asr,
    Ror,
    /// Shifts ones in.
    Msl,
    None,
}

impl Modifier {
    pub(crate) const ALL: [Modifier; 13] = {
        use Modifier::*;
        [Uxtb, Uxth, Uxtw, Uxtx, Sxtb, Sxth, Sxtw, Sxtx, Lsl, Lsr, Asr, Ror, Msl]
    };

    #[inline(always)]
    pub const fn is_extension(self) -> bool {
        (self as u8) < Modifier::Lsl as u8
    }

    /// Whether it reads no more than the low half of its register.
    #[inline(always)]
    pub const fn is_narrow(self) -> bool {
        self.is_extension() && self as u8 & 3 != 3
    }

    pub fn name(self) -> &'static str {
        "uxtbuxthuxtwuxtxsxtbsxthsxtwsxtxlsl lsr asr ror msl     "[self as usize * 4..][..4].trim_end()
    }
}

/// Which address of a symbol is meant. The instruction says which part of it: `adrp` takes the page,
/// and `add`, a load or a store the offset in the page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Direct,
    /// Its entry in the global offset table.
    Got,
    /// A thread-local's descriptor. In ELF, the `blr` that calls through it has this anchor too.
    TlsDescriptor,
    /// The entry of the global offset table that has its distance from the thread pointer.
    TlsGotOffset,
    /// Bits 12 to 23 of its distance from the thread pointer. The `add` shifts them by itself.
    TlsOffsetHigh,
    /// The low 12 bits of that distance.
    TlsOffset,
}

/// What a displacement counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Anchor {
    None,
    Label(Label),
    Symbol(SymbolId, Access),
}

/// Whether an access also moves its base, by the displacement or the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Update {
    None,
    Before,
    After,
}

/// The address `base + displacement`, `base + (extension(index) << shift)`, or `base` plus the offset of
/// `anchor + displacement` in its page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mem {
    pub base: Reg,
    pub index: Reg,
    /// `Lsl`, `Uxtw`, `Sxtw`, `Sxtx` or `None`.
    pub extension: Modifier,
    pub shift: u8,
    pub update: Update,
    pub displacement: i32,
    pub anchor: Anchor,
}

impl Mem {
    #[inline(always)]
    pub const fn at(base: Reg, displacement: i32) -> Mem {
        let (extension, update) = (Modifier::None, Update::None);
        Mem { base, index: Reg::NONE, extension, shift: 0, update, displacement, anchor: Anchor::None }
    }

    /// One instruction takes a shift of zero, or of the size that it accesses.
    #[inline(always)]
    pub const fn indexed(base: Reg, index: Reg, extension: Modifier, shift: u8) -> Mem {
        let extension = if shift == 0 && matches!(extension, Modifier::Lsl) { Modifier::None } else { extension };
        Mem { index, extension, shift, ..Mem::at(base, 0) }
    }

    /// `page` comes from an `adrp` of the same anchor and displacement. The address must be aligned to what is accessed.
    #[inline(always)]
    pub const fn in_page(page: Reg, anchor: Anchor, displacement: i32) -> Mem {
        Mem { anchor, ..Mem::at(page, displacement) }
    }

    /// `[base, #displacement]!`
    #[inline(always)]
    pub const fn pre_indexed(base: Reg, displacement: i32) -> Mem {
        Mem { update: Update::Before, ..Mem::at(base, displacement) }
    }

    /// `[base], #displacement`
    #[inline(always)]
    pub const fn post_indexed(base: Reg, displacement: i32) -> Mem {
        Mem { update: Update::After, ..Mem::at(base, displacement) }
    }

    #[inline(always)]
    pub const fn offset(self, bytes: i32) -> Mem {
        Mem { displacement: self.displacement.wrapping_add(bytes), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Reg(Reg),
    Mem(Mem),
    /// A floating one is the bits of an `f64`, whatever the instruction's size.
    Imm(i64),
    /// One lane of a vector register.
    Lane(Reg, u8),
    /// A label or a symbol, and an addend.
    Target(Anchor, i32),
}

impl From<Reg> for Operand {
    #[inline(always)]
    fn from(register: Reg) -> Self {
        Operand::Reg(register)
    }
}

impl From<Mem> for Operand {
    #[inline(always)]
    fn from(address: Mem) -> Self {
        Operand::Mem(address)
    }
}

impl From<i64> for Operand {
    #[inline(always)]
    fn from(value: i64) -> Self {
        Operand::Imm(value)
    }
}

impl From<Anchor> for Operand {
    #[inline(always)]
    fn from(anchor: Anchor) -> Self {
        Operand::Target(anchor, 0)
    }
}

impl From<Label> for Operand {
    #[inline(always)]
    fn from(label: Label) -> Self {
        Anchor::Label(label).into()
    }
}
