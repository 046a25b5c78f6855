//! A machine instruction as plain data: a mnemonic, a size and up to four operands.
//!
//! Operands are in Intel's order, the destination first. One that the instruction fixes is left out:
//! `Inst::one(Op::Shl, size, register)` shifts by `cl`, and `Inst::one(Op::Div, size, divisor)` says
//! nothing of `rax`. The table knows about those, and about which encoding is the shortest.
//!
//! ```text
//! Inst::two(Op::Add, Size::Dword, Reg::RAX, Mem::at(Reg::RBP, -8))    addl -8(%rbp), %eax
//! Inst::two(Op::Movzxb, Size::Dword, Reg::RAX, Reg::RSI)              movzbl %sil, %eax
//! Inst::one(Op::Setcc, Size::Byte, Reg::RAX).when(Cond::E)            sete %al
//! ```

use brisk_symbols::SymbolId;

use crate::{Access, Anchor, Cond, Label, Mem, Op, Operand, Reg, Segment, Size};

/// The kinds of an instruction's operands, two bits each, the first operand lowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape(pub(crate) u8);

impl Shape {
    pub(crate) const REGISTER: u8 = 1;
    pub(crate) const MEMORY: u8 = 2;
    pub(crate) const IMMEDIATE: u8 = 3;

    pub const NONE: Shape = Shape(0);
    pub const R: Shape = Shape(0b01);
    pub const M: Shape = Shape(0b10);
    pub const I: Shape = Shape(0b11);
    pub const RR: Shape = Shape(0b01_01);
    pub const RM: Shape = Shape(0b10_01);
    pub const RI: Shape = Shape(0b11_01);
    pub const MR: Shape = Shape(0b01_10);
    pub const MI: Shape = Shape(0b11_10);

    #[inline(always)]
    pub(crate) const fn kind(self, position: usize) -> u8 {
        self.0 >> (position * 2) & 3
    }

    #[inline(always)]
    pub const fn count(self) -> usize {
        (9 - self.0.leading_zeros() as usize) / 2
    }

    #[inline(always)]
    pub const fn memory_position(self) -> Option<usize> {
        let memory = self.0 >> 1 & !self.0 & 0b0101_0101;
        if memory == 0 { None } else { Some(memory.trailing_zeros() as usize / 2) }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub(crate) struct Prefixes: u8 {
        const LOCK = 1 << 0;
        const REPEAT = 1 << 1;
        const NO_TRACK = 1 << 2;
        const FS = 1 << 3;
        const GS = 1 << 4;
        const ADDRESS_32 = 1 << 5;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum AnchorKind {
    None,
    Label,
    Symbol(Access),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Op,
    pub size: Size,
    pub(crate) shape: Shape,
    /// A condition's number, or the mask and the other decorations of an AVX-512 instruction.
    pub(crate) detail: u8,
    pub(crate) prefixes: Prefixes,
    scale_log2: u8,
    anchor_kind: AnchorKind,
    /// By position. A memory operand has its base here.
    pub(crate) registers: [Reg; 3],
    pub(crate) index: Reg,
    pub(crate) displacement: i32,
    anchor: u32,
    /// Also holds a register that is the fourth operand.
    pub(crate) immediate: i64,
}

const _: () = assert!(size_of::<Inst>() == 40);

impl Inst {
    /// An instruction without operands.
    #[inline(always)]
    pub const fn new(op: Op, size: Size) -> Inst {
        Inst {
            op,
            size,
            shape: Shape::NONE,
            detail: 0,
            prefixes: Prefixes::empty(),
            scale_log2: 0,
            anchor_kind: AnchorKind::None,
            registers: [Reg::NONE; 3],
            index: Reg::NONE,
            displacement: 0,
            anchor: 0,
            immediate: 0,
        }
    }

    #[inline(always)]
    pub fn one(op: Op, size: Size, operand: impl Into<Operand>) -> Inst {
        Inst::new(op, size).with(0, operand)
    }

    #[inline(always)]
    pub fn two(op: Op, size: Size, first: impl Into<Operand>, second: impl Into<Operand>) -> Inst {
        Inst::one(op, size, first).with(1, second)
    }

    #[inline(always)]
    pub fn three(op: Op, size: Size, a: impl Into<Operand>, b: impl Into<Operand>, c: impl Into<Operand>) -> Inst {
        Inst::two(op, size, a, b).with(2, c)
    }

    #[inline(always)]
    pub fn jump(label: Label) -> Inst {
        Inst::one(Op::Jmp, Size::Qword, 0).anchored(Anchor::Label(label))
    }

    #[inline(always)]
    pub fn branch(cond: Cond, label: Label) -> Inst {
        Inst::one(Op::Jcc, Size::Qword, 0).anchored(Anchor::Label(label)).when(cond)
    }

    /// A `Call`, `Jmp` or `Jcc` straight to a function, through the PLT if the linker finds that it must.
    #[inline(always)]
    pub fn to_symbol(op: Op, symbol: SymbolId) -> Inst {
        Inst::one(op, Size::Qword, 0).anchored(Anchor::Symbol(symbol, Access::Plt))
    }

    /// Adds the operand at `position`, or replaces one that is not in memory.
    #[inline(always)]
    pub fn with(mut self, position: usize, operand: impl Into<Operand>) -> Inst {
        let kind = match operand.into() {
            Operand::Reg(register) => {
                self.set_register(position, register);
                Shape::REGISTER
            }
            Operand::Mem(address) => {
                self.set_address(position, address);
                Shape::MEMORY
            }
            Operand::Imm(value) => {
                self.immediate = value;
                Shape::IMMEDIATE
            }
        };
        self.shape = Shape(self.shape.0 & !(3 << (position * 2)) | kind << (position * 2));
        self
    }

    /// Gives `Jcc`, `Setcc` or `Cmovcc` its condition.
    #[inline(always)]
    pub const fn when(self, cond: Cond) -> Inst {
        Inst { detail: cond as u8, ..self }
    }

    #[inline(always)]
    pub const fn locked(self) -> Inst {
        self.prefixed(Prefixes::LOCK)
    }

    /// With `rep`, which counts in `rcx`.
    #[inline(always)]
    pub const fn repeated(self) -> Inst {
        self.prefixed(Prefixes::REPEAT)
    }

    /// With `notrack`, for a jump through a table under `-fcf-protection`.
    #[inline(always)]
    pub const fn untracked(self) -> Inst {
        self.prefixed(Prefixes::NO_TRACK)
    }

    #[inline(always)]
    pub(crate) const fn prefixed(self, prefixes: Prefixes) -> Inst {
        Inst { prefixes: self.prefixes.union(prefixes), ..self }
    }

    /// Replaces the target of a jump or the anchor of the address.
    #[inline(always)]
    pub const fn anchored(mut self, anchor: Anchor) -> Inst {
        (self.anchor_kind, self.anchor) = match anchor {
            Anchor::None => (AnchorKind::None, 0),
            Anchor::Label(label) => (AnchorKind::Label, label.0),
            Anchor::Symbol(symbol, access) => (AnchorKind::Symbol(access), symbol.index() as u32),
        };
        self
    }

    #[inline(always)]
    pub const fn shape(&self) -> Shape {
        self.shape
    }

    #[inline(always)]
    pub const fn cond(&self) -> Cond {
        Cond::from_number(self.detail)
    }

    #[inline(always)]
    pub const fn immediate(&self) -> i64 {
        self.immediate
    }

    #[inline(always)]
    pub const fn anchor(&self) -> Anchor {
        match self.anchor_kind {
            AnchorKind::None => Anchor::None,
            AnchorKind::Label => Anchor::Label(Label(self.anchor)),
            AnchorKind::Symbol(access) => Anchor::Symbol(SymbolId::new(self.anchor as usize), access),
        }
    }

    /// The register at `position`, which is the base if that operand is in memory.
    #[inline(always)]
    pub const fn register(&self, position: usize) -> Reg {
        if position < 3 { self.registers[position] } else { Reg(self.immediate as u32) }
    }

    #[inline(always)]
    pub fn set_register(&mut self, position: usize, register: Reg) {
        match self.registers.get_mut(position) {
            Some(place) => *place = register,
            None => self.immediate = register.0.into(),
        }
    }

    #[inline(always)]
    pub fn operand(&self, position: usize) -> Option<Operand> {
        match self.shape.kind(position) {
            Shape::REGISTER => Some(Operand::Reg(self.register(position))),
            Shape::MEMORY => Some(Operand::Mem(self.address_at(position))),
            Shape::IMMEDIATE => Some(Operand::Imm(self.immediate)),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn address(&self) -> Option<Mem> {
        self.shape.memory_position().map(|position| self.address_at(position))
    }

    /// Replaces the memory operand, if there is one.
    #[inline]
    pub fn replace_address(&mut self, address: Mem) {
        if let Some(position) = self.shape.memory_position() {
            self.set_address(position, address);
        }
    }

    #[inline(always)]
    pub(crate) fn address_at(&self, position: usize) -> Mem {
        let segment = match (self.prefixes.contains(Prefixes::FS), self.prefixes.contains(Prefixes::GS)) {
            (true, _) => Segment::Fs,
            (_, true) => Segment::Gs,
            _ => Segment::None,
        };
        let Inst { index, scale_log2, displacement, .. } = *self;
        Mem { base: self.registers[position], index, scale_log2, segment, displacement, anchor: self.anchor() }
    }

    #[inline(always)]
    fn set_address(&mut self, position: usize, address: Mem) {
        *self = self.anchored(address.anchor);
        self.registers[position] = address.base;
        (self.index, self.scale_log2, self.displacement) = (address.index, address.scale_log2, address.displacement);
        self.prefixes.set(Prefixes::FS, address.segment == Segment::Fs);
        self.prefixes.set(Prefixes::GS, address.segment == Segment::Gs);
    }
}
