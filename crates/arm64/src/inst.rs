//! A machine instruction as plain data: a mnemonic, a size and up to four operands, in the order of assembly.
//!
//! ```text
//! Inst::three(Op::Add, Size::X, a, b, c).modified(Modifier::Lsl, 3)    add x0, x1, x2, lsl #3
//! Inst::two(Op::Ldrsb, Size::X, a, Mem::at(Reg::FP, -9))               ldrsb x0, [x29, #-9]
//! Inst::three(Op::Csel, Size::W, a, b, Reg::ZR).when(Cond::Lt)         csel w0, w1, wzr, lt
//! Inst::two(Op::Adrp, Size::X, a, Anchor::Symbol(s, Access::Got))      adrp x0, :got:s
//! Inst::two(Op::Umov, Size::H, a, Operand::Lane(v, 3))                 umov w0, v0.h[3]
//! ```
//!
//! The size is that of the first operand, with these exceptions. An instruction that widens or narrows
//! lanes has that of its narrow operand. One that reduces a vector has the vector's. One that moves a
//! single lane has the lane's. A move or a conversion between the two kinds of register has that of the
//! floating one, and the width of the other is in its name if it can vary (`ScvtfW`, `FcvtzsX`).

use brisk_asm::emit::Label;
use brisk_symbols::SymbolId;

use crate::{Access, Anchor, Cond, Mem, Modifier, Op, Operand, Reg, Size, Update};

/// The kinds of an instruction's operands, four bits each, the first operand lowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Shape(pub(crate) u16);

impl Shape {
    pub(crate) const REGISTER: u16 = 1;
    pub(crate) const LANE: u16 = 2;
    pub(crate) const TARGET: u16 = 3;
    pub(crate) const IMMEDIATE: u16 = 4;
    pub(crate) const MEMORY: u16 = 8;

    pub const NONE: Shape = Shape(0);
    pub const R: Shape = Shape(0x1);
    pub const RR: Shape = Shape(0x11);
    pub const RRR: Shape = Shape(0x111);
    pub const RRRR: Shape = Shape(0x1111);
    pub const RI: Shape = Shape(0x41);
    pub const RRI: Shape = Shape(0x411);
    pub const RM: Shape = Shape(0x81);
    pub const RRM: Shape = Shape(0x811);
    pub const T: Shape = Shape(0x3);
    pub const RT: Shape = Shape(0x31);
    pub const RRT: Shape = Shape(0x311);

    #[inline(always)]
    pub(crate) const fn kind(self, position: usize) -> u16 {
        self.0 >> (position * 4) & 15
    }

    #[inline(always)]
    pub const fn count(self) -> usize {
        (19 - self.0.leading_zeros() as usize) / 4
    }

    #[inline(always)]
    pub const fn memory_position(self) -> Option<usize> {
        let memory = self.0 & 0x8888;
        if memory == 0 { None } else { Some(memory.trailing_zeros() as usize / 4) }
    }

    #[inline(always)]
    const fn has_immediate_before(self, position: usize) -> bool {
        self.0 & 0x4444 & ((1 << (position * 4)) - 1) != 0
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
    cond: Cond,
    /// Of the last operand, or of the index.
    pub(crate) modifier: Modifier,
    pub(crate) amount: u8,
    pub(crate) update: Update,
    /// The lane of the first operand, and that of any other.
    lanes: [u8; 2],
    anchor_kind: AnchorKind,
    /// By position. An address has its base here and its index in the next place. So has a second immediate.
    pub(crate) registers: [Reg; 4],
    /// Of an address or a target.
    pub(crate) displacement: i32,
    anchor: u32,
    pub(crate) immediate: i64,
}

const _: () = assert!(size_of::<Inst>() == 48);

impl Inst {
    /// An instruction without operands. One that names no register has the size `X`.
    #[inline(always)]
    pub const fn new(op: Op, size: Size) -> Inst {
        Inst {
            op,
            size,
            shape: Shape::NONE,
            cond: Cond::Al,
            modifier: Modifier::None,
            amount: 0,
            update: Update::None,
            lanes: [0; 2],
            anchor_kind: AnchorKind::None,
            registers: [Reg::NONE; 4],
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
    pub fn four(op: Op, size: Size, a: Reg, b: Reg, c: impl Into<Operand>, d: impl Into<Operand>) -> Inst {
        Inst::three(op, size, a, b, c).with(3, d)
    }

    #[inline(always)]
    pub fn jump(label: Label) -> Inst {
        Inst::one(Op::B, Size::X, label)
    }

    #[inline(always)]
    pub fn branch(cond: Cond, label: Label) -> Inst {
        Inst::one(Op::Bcc, Size::X, label).when(cond)
    }

    /// A `Bl` or a `B` straight to a function, through the PLT if the linker finds that it must.
    #[inline(always)]
    pub fn to_symbol(op: Op, symbol: SymbolId) -> Inst {
        Inst::one(op, Size::X, Anchor::Symbol(symbol, Access::Direct))
    }

    /// Adds the operand at `position`, or replaces one of the same kind.
    #[inline(always)]
    pub fn with(mut self, position: usize, operand: impl Into<Operand>) -> Inst {
        let kind = match operand.into() {
            Operand::Reg(register) => {
                self.registers[position] = register;
                Shape::REGISTER
            }
            Operand::Lane(register, lane) => {
                (self.registers[position], self.lanes[position.min(1)]) = (register, lane);
                Shape::LANE
            }
            Operand::Mem(address) => {
                self.set_address(position, address);
                Shape::MEMORY
            }
            Operand::Imm(value) if self.shape.has_immediate_before(position) => {
                self.registers[position] = Reg(value.try_into().unwrap_or(u32::MAX));
                Shape::IMMEDIATE
            }
            Operand::Imm(value) => {
                self.immediate = value;
                Shape::IMMEDIATE
            }
            Operand::Target(anchor, addend) => {
                self = Inst { displacement: addend, ..self.anchored(anchor) };
                Shape::TARGET
            }
        };
        self.shape = Shape(self.shape.0 & !(15 << (position * 4)) | kind << (position * 4));
        self
    }

    /// Gives `Bcc`, `Csel`, `Cset`, `Ccmp` and their like the condition.
    #[inline(always)]
    pub const fn when(self, cond: Cond) -> Inst {
        Inst { cond, ..self }
    }

    /// Shifts or extends the last operand.
    #[inline(always)]
    pub const fn modified(self, modifier: Modifier, amount: u8) -> Inst {
        Inst { modifier, amount, ..self }
    }

    /// Replaces the target, or the anchor of the address.
    #[inline(always)]
    pub const fn anchored(mut self, anchor: Anchor) -> Inst {
        (self.anchor_kind, self.anchor) = match anchor {
            Anchor::None => (AnchorKind::None, 0),
            Anchor::Label(label) => (AnchorKind::Label, label.0),
            Anchor::Symbol(symbol, access) => (AnchorKind::Symbol(access), symbol.index() as u32),
        };
        self
    }

    /// The branch or the selection with the opposite condition.
    #[inline]
    pub const fn negated(self) -> Inst {
        let op = match self.op {
            Op::Cbz => Op::Cbnz,
            Op::Cbnz => Op::Cbz,
            Op::Tbz => Op::Tbnz,
            Op::Tbnz => Op::Tbz,
            _ => return self.when(self.cond.negated()),
        };
        Inst { op, ..self }
    }

    #[inline(always)]
    pub const fn shape(&self) -> Shape {
        self.shape
    }

    #[inline(always)]
    pub const fn cond(&self) -> Cond {
        self.cond
    }

    #[inline(always)]
    pub const fn modifier(&self) -> (Modifier, u8) {
        (self.modifier, self.amount)
    }

    /// The first immediate.
    #[inline(always)]
    pub const fn immediate(&self) -> i64 {
        self.immediate
    }

    #[inline(always)]
    pub(crate) const fn immediate_at(&self, position: usize) -> i64 {
        if self.shape.has_immediate_before(position) { self.registers[position].0 as i64 } else { self.immediate }
    }

    #[inline(always)]
    pub(crate) fn lane(&self, position: usize) -> u8 {
        self.lanes[position.min(1)]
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
        self.registers[position]
    }

    #[inline(always)]
    pub fn set_register(&mut self, position: usize, register: Reg) {
        self.registers[position] = register;
    }

    #[inline(always)]
    pub fn operand(&self, position: usize) -> Option<Operand> {
        match self.shape.kind(position) {
            Shape::REGISTER => Some(Operand::Reg(self.register(position))),
            Shape::LANE => Some(Operand::Lane(self.register(position), self.lane(position))),
            Shape::MEMORY => Some(Operand::Mem(self.address_at(position))),
            Shape::IMMEDIATE => Some(Operand::Imm(self.immediate_at(position))),
            Shape::TARGET => Some(Operand::Target(self.anchor(), self.displacement)),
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
        let Inst { modifier: extension, amount: shift, update, displacement, .. } = *self;
        let index = self.registers.get(position + 1).copied().unwrap_or(Reg::NONE);
        Mem { base: self.registers[position], index, extension, shift, update, displacement, anchor: self.anchor() }
    }

    #[inline(always)]
    fn set_address(&mut self, position: usize, address: Mem) {
        *self = self.anchored(address.anchor).modified(address.extension, address.shift);
        (self.registers[position], self.update, self.displacement) =
            (address.base, address.update, address.displacement);
        if let Some(index) = self.registers.get_mut(position + 1) {
            *index = address.index;
        }
    }
}
