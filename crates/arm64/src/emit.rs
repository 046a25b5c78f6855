//! The emitter turns one function's instructions into a [`Fragment`]. Labels, constants and listings are
//! the [`Buffer`]'s work.
//!
//! The instructions that make up nearly all code take a quick way, by a template for their mnemonic and
//! size. The rest go to the general encoder, which gives the same bits. A conditional branch is one
//! instruction until it turns out not to reach. It then becomes the opposite branch over a jump.

use std::ops::{Deref, DerefMut};

use brisk_asm::emit::{Buffer, Fixup, Machine, Style, WriteLongBranch};
use brisk_object::{Fragment, Object, Relocation, RelocationKind, RelocationTarget};
use brisk_symbols::SymbolId;
use brisk_target::{Arch, Target};

use crate::encode::{direct_relocation, pair_bits};
use crate::table::{Kind, QUICK_RI, QUICK_RM, QUICK_RR, QUICK_RRI, QUICK_RRR, Template, bits_of};
use crate::{Access, Anchor, Cond, Inst, Label, Mem, Modifier, Op, Operand, Printer, Reg, Shape, Size, Update, fit};

const JUMP: u32 = bits_of(Op::B, Shape::T);
const CALL: u32 = bits_of(Op::Bl, Shape::T);
const BRANCH: u32 = bits_of(Op::Bcc, Shape::T);
/// In less code than this, every branch reaches.
const SHORTEST_REACH: usize = 1 << 15;

pub struct Emitter(Buffer<Emitter>);

impl Deref for Emitter {
    type Target = Buffer<Emitter>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Emitter {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

#[inline(always)]
fn template<const SIZES: usize>(table: &[[Template; SIZES]], op: Op, size: Size, kind: Kind) -> Option<&Template> {
    table.get(op as usize)?.get(size as usize).filter(|template| template.kind == kind)
}

impl Emitter {
    pub fn new(listing: bool) -> Self {
        Self(Buffer::new(listing))
    }

    pub fn printer(&self) -> Printer {
        Printer(self.style)
    }

    /// Where the shape of the instruction is known to the caller, this becomes one call with its operands in registers.
    #[inline(always)]
    pub fn emit(&mut self, inst: Inst) {
        self.emit_quickly(&inst);
    }

    /// The same, for an instruction that comes out of a list.
    #[inline(never)]
    pub fn emit_any(&mut self, inst: &Inst) {
        self.emit_quickly(inst);
    }

    #[inline]
    pub fn jump(&mut self, label: Label) {
        if !self.put_branch(JUMP, label) {
            self.emit_generally(&Inst::jump(label));
        }
    }

    #[inline]
    pub fn branch(&mut self, cond: Cond, label: Label) {
        if !self.put_branch(BRANCH | cond as u32, label) {
            self.emit_generally(&Inst::branch(cond, label));
        }
    }

    /// An operand of inline assembly, as it stands in the text.
    pub fn write_operand(&self, text: &mut Vec<u8>, operand: Operand, size: Size) {
        self.printer().write_operand(text, operand, size);
    }

    /// A label, or a symbol and an offset, as it stands in the text.
    pub fn write_anchor(&self, text: &mut Vec<u8>, anchor: Anchor, addend: i64) {
        self.printer().write_anchor(text, anchor, addend);
    }

    /// Replaces what `fragment` holds by the function.
    pub fn finish(&mut self, fragment: &mut Fragment) {
        self.align_function(2);
        if self.length >= SHORTEST_REACH {
            let is_conditional =
                |&word: &u32| matches!(direct_relocation(word), RelocationKind::Branch19 | RelocationKind::Branch14);
            self.lengthen_branches(|field| Some(u32::from_le_bytes(field)).filter(is_conditional));
        }
        Buffer::finish(self, fragment);
    }

    #[inline(always)]
    fn emit_quickly(&mut self, inst: &Inst) {
        let Inst { op, size, registers: [first, second, third, _], immediate, .. } = *inst;
        match (inst.shape, inst.anchor()) {
            _ if inst.modifier != Modifier::None || inst.cond() != Cond::Al => self.emit_generally(inst),
            (Shape::RM, Anchor::None) if third == Reg::NONE && inst.update == Update::None => {
                self.based(op, size, first, second, inst.displacement)
            }
            (Shape::RR, _) => self.two_registers(op, size, first, second),
            (Shape::RRR, _) => self.three_registers(op, size, first, second, third),
            (Shape::RI, _) => self.register_immediate(op, size, first, immediate),
            (Shape::RRI, _) => self.registers_immediate(op, size, first, second, immediate),
            (Shape::RRM, Anchor::None) if size == Size::X && inst.registers[3] == Reg::NONE && self.pair(inst) => {}
            (Shape::RT, Anchor::Label(label)) if inst.displacement == 0 && self.zero_branch(op, size, first, label) => {
            }
            (Shape::NONE, _) if op == Op::Ret && self.put(const { bits_of(Op::Ret, Shape::NONE) }) => {}
            (Shape::T, Anchor::Symbol(symbol, Access::Direct)) if op == Op::Bl && inst.displacement == 0 => {
                self.call(symbol)
            }
            _ => self.emit_generally(inst),
        }
    }

    /// Returns false where there is no room, as is always so while the function is recorded.
    #[inline(always)]
    fn put(&mut self, word: u32) -> bool {
        let Some(window) = self.window() else { return false };
        window[..4].copy_from_slice(&word.to_le_bytes());
        self.length += 4;
        true
    }

    #[inline(never)]
    fn put_branch(&mut self, word: u32, label: Label) -> bool {
        let offset = self.length as u32;
        self.put(word).then(|| self.fixups.push(Fixup { offset, label, addend: 0 })).is_some()
    }

    #[inline(always)]
    fn zero_branch(&mut self, op: Op, size: Size, register: Reg, label: Label) -> bool {
        let bits = match op {
            Op::Cbz => const { bits_of(Op::Cbz, Shape::RT) },
            Op::Cbnz => const { bits_of(Op::Cbnz, Shape::RT) },
            _ => return false,
        };
        register < Reg::SP && self.put_branch(bits ^ u32::from(size == Size::W) << 31 | register.0, label)
    }

    /// For 64-bit registers, as in a prologue.
    #[inline(never)]
    fn pair(&mut self, inst: &Inst) -> bool {
        let Inst { registers: [first, second, base, _], displacement, update, .. } = *inst;
        let bits = match inst.op {
            Op::Ldp => const { bits_of(Op::Ldp, Shape::RRM) },
            Op::Stp => const { bits_of(Op::Stp, Shape::RRM) },
            _ => return false,
        };
        first.max(second) < Reg::SP
            && pair_bits(displacement, 3, update)
                .is_some_and(|offset| self.put(bits | offset | first.0 | second.0 << 10 | base.0 << 5))
    }

    #[inline(never)]
    fn based(&mut self, op: Op, size: Size, register: Reg, base: Reg, displacement: i32) {
        debug_assert!(op == Op::Lea || register.is_vector() != size.is_general() && base.is_general());
        let word = template(&QUICK_RM, op, size, Kind::Any).and_then(|&Template { bits, scale_log2, .. }| {
            let (bits, scaled) =
                (bits | register.0 & 31 | base.0 << 5, (displacement as u32).rotate_right(scale_log2.into()));
            match displacement {
                _ if register == Reg::SP => None,
                _ if scaled < 0x1000 => Some(bits | 1 << 24 | scaled << 10),
                -256..256 => Some(bits | (displacement as u32 & 0x1ff) << 12),
                _ => None,
            }
        });
        match word {
            Some(word) if self.put(word) => {}
            None if op == Op::Lea && displacement < 0 => {
                self.registers_immediate(Op::Sub, size, register, base, -i64::from(displacement))
            }
            None if op == Op::Lea => self.registers_immediate(Op::Add, size, register, base, displacement.into()),
            _ => self.emit_generally(&Inst::two(op, size, register, Mem::at(base, displacement))),
        }
    }

    #[inline(never)]
    fn two_registers(&mut self, op: Op, size: Size, first: Reg, second: Reg) {
        match template(&QUICK_RR, op, size, Kind::Register).filter(|_| first.max(second) < Reg::SP) {
            Some(&Template { bits, at, .. }) if self.put(bits | first.0 << at[0] | second.0 << at[1]) => {}
            // A move to or from the stack pointer is an addition of zero.
            None if op == Op::Mov
                && first.max(second) == Reg::SP
                && self.put(
                    const { bits_of(Op::Add, Shape::RRI) } ^ u32::from(size == Size::W) << 31 | first.0 | second.0 << 5,
                ) => {}
            _ => self.emit_generally(&Inst::two(op, size, first, second)),
        }
    }

    #[inline(never)]
    fn three_registers(&mut self, op: Op, size: Size, d: Reg, n: Reg, m: Reg) {
        match template(&QUICK_RRR, op, size, Kind::Register).filter(|_| d.max(n).max(m) < Reg::SP) {
            Some(template) if self.put(template.bits | d.0 | n.0 << 5 | m.0 << 16) => {}
            _ => self.emit_generally(&Inst::three(op, size, d, n, m)),
        }
    }

    #[inline(never)]
    fn register_immediate(&mut self, op: Op, size: Size, register: Reg, value: i64) {
        let (kind, limit, field) =
            if op == Op::Mov { (Kind::Placed, 0x1_0000, 5) } else { (Kind::Arithmetic, 0x1000, 10) };
        match template(&QUICK_RI, op, size, kind).filter(|_| register < Reg::SP && (0..limit).contains(&value)) {
            Some(&Template { bits, at, .. }) if self.put(bits | register.0 << at[0] | (value as u32) << field) => {}
            _ => self.emit_generally(&Inst::two(op, size, register, value)),
        }
    }

    #[inline(never)]
    fn registers_immediate(&mut self, op: Op, size: Size, d: Reg, n: Reg, value: i64) {
        let fits = (d < Reg::SP || d == Reg::SP && matches!(op, Op::Add | Op::Sub))
            && n.is_general()
            && (0..0x1000).contains(&value);
        match template(&QUICK_RRI, op, size, Kind::Arithmetic).filter(|_| fits) {
            Some(template) if self.put(template.bits | d.0 | n.0 << 5 | (value as u32) << 10) => {}
            _ => self.emit_generally(&Inst::three(op, size, d, n, value)),
        }
    }

    #[inline(never)]
    fn call(&mut self, symbol: SymbolId) {
        let (offset, target) = (self.length as u32, RelocationTarget::Symbol(symbol));
        if !self.put(CALL) {
            return self.emit_generally(&Inst::to_symbol(Op::Bl, symbol));
        }
        self.fragment.code.relocations.push(Relocation { offset, addend: 0, target, kind: RelocationKind::Call26 });
    }

    #[inline(never)]
    fn emit_generally(&mut self, inst: &Inst) {
        if self.defer(inst) {
            return;
        }
        let Some((_, word)) = inst.encoded() else { return fit::split(inst, &mut |part| self.emit_any(part)) };
        debug_assert!(!inst.registers.iter().any(|register| register.is_virtual()), "{inst} is not allocated");
        let (offset, addend) = (self.length as u32, inst.displacement);
        self.append(&word.to_le_bytes());
        match inst.anchor() {
            Anchor::None => {}
            Anchor::Label(label) => self.fixups.push(Fixup { offset, label, addend }),
            Anchor::Symbol(symbol, access) => {
                let kind = match inst.op {
                    Op::Blr => RelocationKind::TlsDescriptorCall,
                    _ => access.relocation(direct_relocation(word)).unwrap_or_else(|| inst.refuse()),
                };
                let target = RelocationTarget::Symbol(symbol);
                self.fragment.code.relocations.push(Relocation { offset, addend, target, kind });
            }
        }
    }
}

impl Machine for Emitter {
    type Inst = Inst;
    type Branch = u32;

    const ARCH: Arch = Arch::Aarch64;
    const SHORT_BRANCH: u32 = 4;
    const WRITE_LONG_BRANCH: Option<WriteLongBranch<Inst>> = Some(|text, style, inst| {
        Self::write_inst(text, style, &inst.negated().with(inst.shape.count() - 1, Operand::Target(Anchor::None, 8)));
        text.extend_from_slice(b"\n\t");
        Self::write_inst(text, style, &Inst::one(Op::B, Size::X, inst.anchor()));
    });

    #[inline(always)]
    fn encode(&mut self, inst: &Inst) {
        self.emit_any(inst);
    }

    #[inline(always)]
    fn encode_jump(&mut self, label: Label) {
        self.jump(label);
    }

    #[inline(always)]
    fn as_branch(inst: &Inst) -> Option<(u32, Label)> {
        match (inst.op, inst.anchor()) {
            (Op::Bcc, Anchor::Label(label)) => Some((BRANCH | inst.cond() as u32, label)),
            (Op::Cbz | Op::Cbnz | Op::Tbz | Op::Tbnz, Anchor::Label(label)) => Some((inst.encoded()?.1, label)),
            _ => None,
        }
    }

    #[inline(always)]
    fn reaches(word: u32, distance: i32) -> bool {
        direct_relocation(word).distance_bits(distance.into()).is_some()
    }

    #[inline(always)]
    fn long_length(_: u32) -> u32 {
        8
    }

    #[inline]
    fn encode_branch(code: &mut Vec<u8>, mut word: u32, is_long: bool, mut distance: i32) {
        if is_long {
            let opposite = word ^ if word >> 24 == BRANCH >> 24 { 1 } else { 1 << 24 };
            Self::encode_branch(code, opposite, false, 8);
            (word, distance) = (JUMP, distance - 4);
        }
        let mut field = word.to_le_bytes();
        Self::patch(&mut field, distance);
        code.extend_from_slice(&field);
    }

    #[inline(always)]
    fn patch(field: &mut [u8; 4], distance: i32) -> bool {
        let word = u32::from_le_bytes(*field);
        direct_relocation(word)
            .distance_bits(distance.into())
            .map(|bits| *field = (word | bits).to_le_bytes())
            .is_some()
    }

    #[inline]
    fn relocation(field: [u8; 4]) -> RelocationKind {
        direct_relocation(u32::from_le_bytes(field))
    }

    fn write_inst(text: &mut Vec<u8>, style: Style, inst: &Inst) {
        if inst.is_valid() {
            return Printer(style).write_inst(text, inst);
        }
        let mut separator = &b""[..];
        fit::split(inst, &mut |part| {
            text.extend_from_slice(std::mem::replace(&mut separator, b"\n\t"));
            Self::write_inst(text, style, part);
        });
    }

    fn assemble(text: &[u8], target: Target) -> Option<Object> {
        crate::assemble(text, target, &Default::default()).ok()
    }
}
