//! The quick encoders, for the instructions that make up nearly all code.
//!
//! There is one routine for each shape of operands. It finds a template by mnemonic and size, checks
//! once that the buffer has room, and writes whole words, keeping only as much of each as it needs.
//! Whatever has no template goes to the general encoder, which gives the same bytes.

use brisk_object::{Relocation, RelocationKind, RelocationTarget};
use brisk_symbols::SymbolId;

use super::{Emitter, Fixup, ROOM};
use crate::table::{QUICK_M, QUICK_MI, QUICK_MR, QUICK_NONE, QUICK_R, QUICK_RI, QUICK_RM, QUICK_RR, Template};
use crate::{Access, Anchor, Cond, Inst, Label, Mem, Op, Prefixes, Reg, Segment, Shape, Size};

/// What an instruction is apart from its operands, in one machine register.
#[derive(Clone, Copy)]
#[repr(C, align(4))]
struct Head {
    op: Op,
    size: Size,
    detail: u8,
}

impl Head {
    /// `case` chooses among the `cases` templates that the table has for each mnemonic and size.
    #[inline(always)]
    fn template(self, table: &'static [Template], cases: usize, case: usize) -> Option<&'static Template> {
        // A size above a quadword comes only with instructions that ignore it.
        table.get((self.op as usize * 4 + (self.size as usize & 3)) * cases + case).filter(|found| found.length != 0)
    }

    fn inst(self) -> Inst {
        let mut inst = Inst::new(self.op, self.size);
        inst.detail = self.detail;
        inst
    }

    /// Tells apart the values for which the shortest encoding may differ: one, a byte, and more.
    #[inline(always)]
    fn immediate_case(value: i32) -> usize {
        usize::from(value != 1) + usize::from(i8::try_from(value).is_err())
    }
}

/// The masks only show the compiler that the indexes are in range.
#[inline(always)]
fn put<const N: usize>(window: &mut [u8; ROOM], at: usize, bytes: [u8; N]) {
    window[at & 15..][..N].copy_from_slice(&bytes);
}

/// Writes the prefixes and the opcode, whose last byte gets `added`, and returns their length.
#[inline(always)]
fn put_opcode(window: &mut [u8; ROOM], template: &Template, rex: u32, added: u8) -> usize {
    let rex = rex as u8 | template.rex;
    let mut at = 0;
    if template.prefix != 0 {
        window[0] = template.prefix;
        at = 1;
    }
    window[at] = rex | 0x40;
    at += usize::from(rex != 0);
    // A one-byte opcode has no condition, and what is added to its second byte is overwritten.
    put(window, at, [template.opcode[0], template.opcode[1] | added]);
    at + usize::from(template.length)
}

/// The REX bits for a register in the field whose bit is `1 << shift`, if `byte` is the template's trait for that field.
#[inline(always)]
fn rex_for(register: u32, shift: u32, template: &Template, byte: u8) -> u32 {
    let extension = (register >> 3 & 1) << shift;
    if template.traits & byte != 0 && register >= 4 { extension | 0x40 } else { extension }
}

/// Writes a ModRM byte for `displacement(base)` and what follows it, and returns where they end.
#[inline(always)]
fn put_based(window: &mut [u8; ROOM], mut at: usize, reg: u32, base: u32, displacement: i32) -> usize {
    let (mode, bytes) = match i8::try_from(displacement) {
        Ok(0) if base & 7 != 5 => (0, 0),
        Ok(_) => (0x40, 1),
        Err(_) => (0x80, 4),
    };
    put(window, at, [(mode | (reg & 7) << 3 | base & 7) as u8, 0x24]);
    at += 1 + usize::from(base & 7 == 4);
    put(window, at, displacement.to_le_bytes());
    at + bytes
}

impl Emitter {
    #[inline(always)]
    pub(super) fn emit_quickly(&mut self, inst: &Inst) {
        let head = Head { op: inst.op, size: inst.size, detail: inst.detail };
        let [first, second, _] = inst.registers;
        let is_based = inst.index == Reg::NONE && inst.anchor() == Anchor::None;
        let (is_move, displacement) = (is_based && inst.op == Op::Mov, inst.displacement);
        match (inst.shape, inst.anchor()) {
            _ if inst.prefixes != Prefixes::empty() => self.emit_generally(*inst),
            (Shape::NONE, _) => self.nothing(head),
            (Shape::R, _) => self.register(head, first),
            (Shape::RR, _) => self.registers(head, first, second),
            (Shape::RI, _) => self.register_immediate(head, first, inst.immediate),
            (Shape::RM, _) if is_move => self.move_based::<false>(head, first, second, displacement),
            (Shape::MR, _) if is_move => self.move_based::<true>(head, second, first, displacement),
            (Shape::RM, _) if is_based => self.based::<false>(head, first, second, displacement),
            (Shape::MR, _) if is_based => self.based::<true>(head, second, first, displacement),
            (Shape::MI, _) if is_based => self.based_immediate(head, first, displacement, inst.immediate),
            (Shape::RM, _) => self.addressed(head, Shape::RM, first, &inst.address_at(1)),
            (Shape::MR, _) => self.addressed(head, Shape::MR, second, &inst.address_at(0)),
            (Shape::M, _) => self.addressed(head, Shape::M, Reg(0), &inst.address_at(0)),
            (Shape::I, Anchor::Symbol(symbol, Access::Plt)) if inst.op == Op::Call => self.call(symbol),
            _ => match inst.as_branch() {
                Some((cond, label)) => self.branch_to(cond, label),
                None => self.emit_generally(*inst),
            },
        }
    }

    #[cold]
    #[inline(never)]
    fn fall_back(&mut self, head: Head, shape: Shape, first: Reg, second: Reg, displacement: i32, immediate: i64) {
        let mut inst = head.inst();
        (inst.shape, inst.registers, inst.displacement) = (shape, [first, second, Reg::NONE], displacement);
        inst.immediate = immediate;
        self.emit_generally(inst);
    }

    #[inline(never)]
    fn nothing(&mut self, head: Head) {
        match (head.template(&QUICK_NONE, 1, 0), self.window()) {
            (Some(template), Some(window)) => self.length += put_opcode(window, template, 0, 0),
            _ => self.emit_generally(head.inst()),
        }
    }

    /// Writes all but the immediate of an instruction whose only register is in `r/m` or in the opcode.
    #[inline(always)]
    fn put_register(window: &mut [u8; ROOM], template: &Template, register: u32, detail: u8) -> usize {
        let at = put_opcode(window, template, rex_for(register, 0, template, Template::BYTE_RM), detail);
        if template.traits & Template::NO_MODRM != 0 {
            window[at.wrapping_sub(1) & 15] |= register as u8 & 7;
            return at;
        }
        put(window, at, [0xc0 | template.digit << 3 | register as u8 & 7]);
        at + 1
    }

    #[inline(never)]
    fn register(&mut self, head: Head, register: Reg) {
        match (head.template(&QUICK_R, 1, 0), self.window()) {
            (Some(template), Some(window)) if register.is_general() => {
                self.length += Self::put_register(window, template, register.0, head.detail);
            }
            _ => self.fall_back(head, Shape::R, register, Reg::NONE, 0, 0),
        }
    }

    #[inline(never)]
    fn register_immediate(&mut self, head: Head, register: Reg, value: i64) {
        let short = head.size.sign_extend(value);
        let case = Head::immediate_case(short as i32) + if register == Reg::RAX { 3 } else { 0 };
        match (head.template(&QUICK_RI, 6, case), self.window()) {
            (Some(template), Some(window)) if register.is_general() && i32::try_from(short).is_ok() => {
                let at = Self::put_register(window, template, register.0, 0);
                put(window, at, (short as i32).to_le_bytes());
                self.length += at + usize::from(template.immediate_bytes);
            }
            _ => self.fall_back(head, Shape::RI, register, Reg::NONE, 0, value),
        }
    }

    #[inline(never)]
    fn registers(&mut self, head: Head, first: Reg, second: Reg) {
        match (head.template(&QUICK_RR, 1, 0), self.window()) {
            (Some(template), Some(window)) if first.0 | second.0 < 32 => {
                let (reg, rm) = if template.traits & Template::FIRST_IN_RM != 0 {
                    (second.0, first.0)
                } else {
                    (first.0, second.0)
                };
                let rex = rex_for(reg, 2, template, Template::BYTE_REG) | rex_for(rm, 0, template, Template::BYTE_RM);
                let at = put_opcode(window, template, rex, head.detail);
                put(window, at, [(0xc0 | (reg & 7) << 3 | rm & 7) as u8]);
                self.length += at + 1;
            }
            _ => self.fall_back(head, Shape::RR, first, second, 0, 0),
        }
    }

    /// Half of all instructions at `-O0` load or store 32 or 64 bits in the frame or through a pointer, so this needs no table.
    #[inline(never)]
    fn move_based<const STORES: bool>(&mut self, head: Head, register: Reg, base: Reg, displacement: i32) {
        let is_plain = head.size >= Size::Dword && register.0 | base.0 < 16 && base.0 & 7 != 4;
        let Some(window) = self.window().filter(|_| is_plain) else {
            return self.based::<STORES>(head, register, base, displacement);
        };
        let (mode, length) = match i8::try_from(displacement) {
            Ok(0) if base.0 & 7 != 5 => (0, 2),
            Ok(_) => (0x40, 3),
            Err(_) => (0x80, 6),
        };
        let modrm = mode | (register.0 & 7) << 3 | base.0 & 7;
        let word = u64::from(displacement as u32) << 16 | u64::from(modrm << 8 | if STORES { 0x89 } else { 0x8b });
        let rex = (head.size as u32 & 1) << 3 | register.0 >> 1 & 4 | base.0 >> 3;
        let at = usize::from(rex != 0);
        window[0] = rex as u8 | 0x40;
        put(window, at, word.to_le_bytes());
        self.length += at + length;
    }

    #[inline(never)]
    fn based<const MEMORY_FIRST: bool>(&mut self, head: Head, register: Reg, base: Reg, displacement: i32) {
        match (head.template(if MEMORY_FIRST { &QUICK_MR } else { &QUICK_RM }, 1, 0), self.window()) {
            (Some(template), Some(window)) if register.0 | base.0 < 32 => {
                let rex = rex_for(register.0, 2, template, Template::BYTE_REG) | base.0 >> 3;
                let at = put_opcode(window, template, rex, head.detail);
                self.length += put_based(window, at, register.0, base.0, displacement);
            }
            _ if MEMORY_FIRST => self.fall_back(head, Shape::MR, base, register, displacement, 0),
            _ => self.fall_back(head, Shape::RM, register, base, displacement, 0),
        }
    }

    #[inline(never)]
    fn based_immediate(&mut self, head: Head, base: Reg, displacement: i32, value: i64) {
        let short = head.size.sign_extend(value);
        match (head.template(&QUICK_MI, 3, Head::immediate_case(short as i32)), self.window()) {
            (Some(template), Some(window)) if base.is_general() && i32::try_from(short).is_ok() => {
                let at = put_opcode(window, template, base.0 >> 3, 0);
                let at = put_based(window, at, template.digit.into(), base.0, displacement);
                put(window, at, (short as i32).to_le_bytes());
                self.length += at + usize::from(template.immediate_bytes);
            }
            _ => self.fall_back(head, Shape::MI, base, Reg::NONE, displacement, value),
        }
    }

    /// Takes the other common addresses: with an index, and of a symbol or a label.
    #[inline(never)]
    fn addressed(&mut self, head: Head, shape: Shape, register: Reg, address: &Mem) {
        let Mem { base, index, scale_log2, displacement, anchor, segment } = *address;
        let table: &[Template] = match shape {
            Shape::RM => &QUICK_RM,
            Shape::MR => &QUICK_MR,
            _ => &QUICK_M,
        };
        let start = self.length;
        if let (Some(template), Some(window), Segment::None, ..32) =
            (head.template(table, 1, 0), self.window(), segment, register.0)
        {
            let reg = register.0 | u32::from(template.digit);
            let rex = rex_for(register.0, 2, template, Template::BYTE_REG);
            if base == Reg::RIP && anchor != Anchor::None {
                let at = put_opcode(window, template, rex, head.detail);
                put(window, at, [((reg & 7) << 3 | 5) as u8]);
                self.length += at + 5;
                return self.refer(start + at + 1, address, head.op, rex as u8 | template.rex != 0);
            }
            if base.is_general() && anchor == Anchor::None {
                let rex = rex | base.0 >> 3 | if index == Reg::NONE { 0 } else { index.0 >> 3 << 1 };
                let at = put_opcode(window, template, rex, head.detail);
                if index == Reg::NONE {
                    self.length += put_based(window, at, reg, base.0, displacement);
                    return;
                }
                // The SIB byte has the base where a ModRM byte would, so the one is made from the other.
                let end = put_based(window, at + 1, index.0, if base.0 & 7 == 5 { 5 } else { 0 }, displacement);
                let made = window[(at + 1) & 15];
                put(
                    window,
                    at,
                    [made & 0xc0 | ((reg & 7) << 3 | 4) as u8, scale_log2 << 6 | made & 0x38 | base.0 as u8 & 7],
                );
                self.length += end;
                return;
            }
        }
        self.emit_generally(match shape {
            Shape::RM => head.inst().with(0, register).with(1, *address),
            Shape::MR => head.inst().with(0, *address).with(1, register),
            _ => head.inst().with(0, *address),
        });
    }

    #[inline(never)]
    fn call(&mut self, symbol: SymbolId) {
        let Some(window) = self.window() else { return self.emit_generally(Inst::to_symbol(Op::Call, symbol)) };
        put(window, 0, [0xe8, 0, 0, 0, 0]);
        let (offset, target) = (self.length as u32 + 1, RelocationTarget::Symbol(symbol));
        self.fragment.code.relocations.push(Relocation { offset, addend: -4, target, kind: RelocationKind::Plt32 });
        self.length += 5;
    }

    #[inline(never)]
    pub(super) fn branch_to(&mut self, cond: Option<Cond>, label: Label) {
        // An unbound label is far away.
        let distance = i64::from(self.labels[label.0 as usize]) - (self.length as i64 + 2);
        let Some(window) = self.window() else {
            return self.emit_generally(cond.map_or(Inst::jump(label), |cond| Inst::branch(cond, label)));
        };
        if let Ok(distance) = i8::try_from(distance) {
            put(window, 0, [short_opcode(cond), distance as u8]);
            self.length += 2;
        } else {
            put(window, 0, long_opcode(cond));
            self.length += long_length(cond);
            self.0.fixups.push(Fixup { offset: self.0.length as u32 - 4, label, addend: -4 });
        }
    }
}

#[inline(always)]
pub(crate) fn short_opcode(cond: Option<Cond>) -> u8 {
    cond.map_or(0xeb, |cond| 0x70 | cond as u8)
}

#[inline(always)]
pub(crate) fn long_opcode(cond: Option<Cond>) -> [u8; 2] {
    cond.map_or([0xe9, 0], |cond| [0x0f, 0x80 | cond as u8])
}

#[inline(always)]
pub(crate) fn long_length(cond: Option<Cond>) -> usize {
    5 + usize::from(cond.is_some())
}
