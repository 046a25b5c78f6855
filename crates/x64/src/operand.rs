//! What x86-64 instructions work on: registers, addresses, sizes and conditions.

use brisk_asm::emit::Label;
use brisk_symbols::SymbolId;

/// A machine register, or from [`Reg::FIRST_VIRTUAL`] up a virtual one. The low four bits of a general
/// or vector register are its number in encodings. Its width comes from the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(pub u32);

impl Reg {
    pub const RAX: Reg = Reg(0);
    pub const RCX: Reg = Reg(1);
    pub const RDX: Reg = Reg(2);
    pub const RBX: Reg = Reg(3);
    pub const RSP: Reg = Reg(4);
    pub const RBP: Reg = Reg(5);
    pub const RSI: Reg = Reg(6);
    pub const RDI: Reg = Reg(7);
    pub const R8: Reg = Reg(8);
    pub const R9: Reg = Reg(9);
    pub const R10: Reg = Reg(10);
    pub const R11: Reg = Reg(11);
    pub const R12: Reg = Reg(12);
    pub const R13: Reg = Reg(13);
    pub const R14: Reg = Reg(14);
    pub const R15: Reg = Reg(15);
    pub const XMM0: Reg = Reg(16);
    pub const ST0: Reg = Reg(48);
    pub const K0: Reg = Reg(56);
    pub const MM0: Reg = Reg(64);
    /// `ah`, followed by `ch`, `dh` and `bh`.
    pub const AH: Reg = Reg(76);
    /// `es`, followed by the other segment registers.
    pub const ES: Reg = Reg(80);
    pub const RIP: Reg = Reg(88);
    /// No base, or no index.
    pub const NONE: Reg = Reg(89);
    pub const CR0: Reg = Reg(96);
    pub const DR0: Reg = Reg(112);
    pub const FIRST_VIRTUAL: u32 = 128;

    #[inline(always)]
    pub const fn xmm(number: u8) -> Reg {
        Reg(Self::XMM0.0 + number as u32)
    }

    #[inline(always)]
    pub const fn st(depth: u8) -> Reg {
        Reg(Self::ST0.0 + depth as u32)
    }

    #[inline(always)]
    pub const fn is_general(self) -> bool {
        self.0 < Self::XMM0.0
    }

    #[inline(always)]
    pub const fn is_vector(self) -> bool {
        self.0 >= Self::XMM0.0 && self.0 < Self::ST0.0
    }

    #[inline(always)]
    pub const fn is_virtual(self) -> bool {
        self.0 >= Self::FIRST_VIRTUAL
    }

    /// Its number among the machine registers of its kind.
    #[inline(always)]
    pub const fn number(self) -> u8 {
        (match self.0 {
            0..16 | 96.. => self.0 & 15,
            16..48 => self.0 - 16,
            _ => self.0 & 7,
        }) as u8
    }

    /// The number of a general register, or of one of the first sixteen vector registers, in unwind tables.
    #[inline]
    pub const fn dwarf(self) -> u8 {
        match self.0 {
            0..8 => [0, 2, 1, 3, 7, 6, 4, 5][self.0 as usize],
            8..16 => self.0 as u8,
            _ => self.0 as u8 + 1,
        }
    }
}

/// The operand size of an integer instruction, or the vector length of an AVX one. An SSE instruction
/// ignores it, unless it has a general register that can be 32 or 64 bits wide (`cvtsi2sd`, `movd`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Size {
    Byte,
    Word,
    Dword,
    Qword,
    Xmm,
    Ymm,
    Zmm,
}

impl Size {
    pub const ALL: [Size; 7] = [Size::Byte, Size::Word, Size::Dword, Size::Qword, Size::Xmm, Size::Ymm, Size::Zmm];

    /// From a power of two up to 64.
    #[inline(always)]
    pub const fn of(bytes: u32) -> Size {
        Self::ALL[bytes.trailing_zeros() as usize]
    }

    #[inline(always)]
    pub const fn bytes(self) -> u32 {
        1 << self as u32
    }

    /// The low bytes of a value, as a signed number.
    #[inline(always)]
    pub const fn sign_extend(self, value: i64) -> i64 {
        let unused = 64u32.saturating_sub(self.bytes() * 8);
        value << unused >> unused
    }
}

/// A condition on the flags, in the order of its number in encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cond {
    O,
    No,
    B,
    Ae,
    E,
    Ne,
    Be,
    A,
    S,
    Ns,
    P,
    Np,
    L,
    Ge,
    Le,
    G,
}

impl Cond {
    #[inline(always)]
    pub const fn from_number(number: u8) -> Cond {
        use Cond::*;
        [O, No, B, Ae, E, Ne, Be, A, S, Ns, P, Np, L, Ge, Le, G][number as usize & 15]
    }

    #[inline(always)]
    pub const fn negated(self) -> Cond {
        Self::from_number(self as u8 ^ 1)
    }

    /// The condition that means the same after the operands of the comparison change places.
    #[inline]
    pub const fn swapped(self) -> Cond {
        use Cond::*;
        match self {
            B => A,
            A => B,
            Ae => Be,
            Be => Ae,
            L => G,
            G => L,
            Ge => Le,
            Le => Ge,
            _ => self,
        }
    }

    pub fn name(self) -> &'static str {
        "o nob aee nebea s nsp npl geleg "[self as usize * 2..][..2].trim_end()
    }
}

/// Which address of a symbol is meant. Each but the first is a suffix in assembly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Direct,
    /// `@PLT`
    Plt,
    /// `@GOTPCREL`
    Got,
    /// `@tlsgd`
    TlsGeneral,
    /// `@tlsld`
    TlsModule,
    /// `@dtpoff`
    TlsModuleOffset,
    /// `@gottpoff`
    TlsGotOffset,
    /// `@tpoff`
    TlsOffset,
    /// `@TLVP`, on macOS
    TlsVariable,
}

/// What a displacement counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Anchor {
    None,
    Label(Label),
    Symbol(SymbolId, Access),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Segment {
    None,
    Fs,
    Gs,
}

/// The address `anchor + displacement + base + (index << scale_log2)`. With [`Reg::RIP`] as the base it
/// is just `anchor + displacement`, reached relative to the instruction; a label needs that base.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mem {
    pub base: Reg,
    pub index: Reg,
    pub scale_log2: u8,
    pub segment: Segment,
    pub displacement: i32,
    pub anchor: Anchor,
}

impl Mem {
    #[inline(always)]
    pub const fn at(base: Reg, displacement: i32) -> Mem {
        Mem::indexed(base, Reg::NONE, 0, displacement)
    }

    #[inline(always)]
    pub const fn indexed(base: Reg, index: Reg, scale_log2: u8, displacement: i32) -> Mem {
        Mem { base, index, scale_log2, segment: Segment::None, displacement, anchor: Anchor::None }
    }

    #[inline(always)]
    pub const fn symbol(symbol: SymbolId, access: Access, displacement: i32) -> Mem {
        Mem { anchor: Anchor::Symbol(symbol, access), ..Mem::at(Reg::RIP, displacement) }
    }

    #[inline(always)]
    pub const fn label(label: Label) -> Mem {
        Mem { anchor: Anchor::Label(label), ..Mem::at(Reg::RIP, 0) }
    }

    /// `%fs:displacement`, in the thread's control block.
    #[inline(always)]
    pub const fn thread(displacement: i32) -> Mem {
        Mem { segment: Segment::Fs, ..Mem::at(Reg::NONE, displacement) }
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
    Imm(i64),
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
