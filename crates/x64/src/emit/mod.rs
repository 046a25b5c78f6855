//! The emitter turns one function's instructions into a [`Fragment`]. Labels, constants and listings are
//! the [`Buffer`]'s work. In one pass a branch forward is long, and otherwise as short as it can be.

mod quick;

use std::ops::{Deref, DerefMut};

use brisk_asm::emit::{Buffer, Fixup, Machine, ROOM, Style, WriteLongBranch};
use brisk_object::{Fragment, Object, Relocation, RelocationKind, RelocationTarget};
use brisk_target::{Arch, Target};

use crate::encode::{address_relocation, encode};
use crate::{Anchor, Cond, Inst, Label, Mem, Op, Operand, Printer, Shape, Size};
pub(crate) use quick::{long_length, long_opcode, short_opcode};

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

impl Emitter {
    pub fn new(listing: bool) -> Self {
        Self(Buffer::new(listing))
    }

    /// Makes listings use Intel's syntax.
    pub fn set_intel_syntax(&mut self, is_intel: bool) {
        self.style.is_intel = is_intel;
    }

    pub fn printer(&self) -> Printer {
        Printer(self.style)
    }

    /// Read-only bytes, aligned to their size up to 64.
    pub fn constant(&mut self, bytes: &[u8]) -> Mem {
        Mem::label(self.0.constant(bytes))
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
    pub fn bind(&mut self, label: Label) {
        self.0.bind(label);
    }

    #[inline]
    pub fn jump(&mut self, label: Label) {
        self.branch_to(None, label);
    }

    #[inline]
    pub fn branch(&mut self, cond: Cond, label: Label) {
        self.branch_to(Some(cond), label);
    }

    /// An operand of inline assembly, as it stands in the text.
    pub fn write_operand(&self, text: &mut Vec<u8>, operand: Operand, size: Size) {
        self.printer().write_operand(text, operand, size);
    }

    /// A label, or a symbol and an offset, as it stands in the text.
    pub fn write_anchor(&self, text: &mut Vec<u8>, anchor: Anchor, addend: i64) {
        self.printer().write_anchor(text, anchor, addend);
    }

    /// Takes what the quick encoders cannot.
    #[inline(never)]
    fn emit_generally(&mut self, inst: Inst) {
        if self.defer(&inst) {
            return;
        }
        let (encoded, start) = (encode(inst.row(), &inst, false), self.length);
        self.append(encoded.as_slice());
        match inst.address() {
            _ if inst.anchor() == Anchor::None => {}
            Some(address) => {
                self.refer(start + usize::from(encoded.displacement_at), &address, inst.op, encoded.has_rex)
            }
            None => self.refer(self.length - 4, &Mem { anchor: inst.anchor(), ..Mem::label(Label(0)) }, inst.op, false),
        }
    }

    /// Notes that the four bytes at `offset`, in the last instruction, are for this address.
    #[inline]
    fn refer(&mut self, offset: usize, address: &Mem, op: Op, has_rex: bool) {
        let to_end = if address.base == crate::Reg::RIP { (self.length - offset) as i32 } else { 0 };
        let (addend, offset) = (address.displacement.wrapping_sub(to_end), offset as u32);
        self.code[offset as usize..][..4].fill(0);
        match address.anchor {
            Anchor::None => {}
            Anchor::Label(label) => self.fixups.push(Fixup { offset, label, addend }),
            Anchor::Symbol(symbol, access) => {
                let (target, kind) =
                    (RelocationTarget::Symbol(symbol), address_relocation(access, address.base, op, has_rex));
                self.fragment.code.relocations.push(Relocation { offset, addend, target, kind });
            }
        }
    }

    /// Replaces what `fragment` holds by the function.
    pub fn finish(&mut self, fragment: &mut Fragment) {
        Buffer::finish(self, fragment);
    }
}

impl Machine for Emitter {
    type Inst = Inst;
    type Branch = Option<Cond>;

    const ARCH: Arch = Arch::X86_64;
    const SHORT_BRANCH: u32 = 2;
    const WRITE_LONG_BRANCH: Option<WriteLongBranch<Inst>> = None;

    #[inline(always)]
    fn encode(&mut self, inst: &Inst) {
        self.emit_any(inst);
    }

    #[inline(always)]
    fn encode_jump(&mut self, label: Label) {
        self.jump(label);
    }

    #[inline(always)]
    fn as_branch(inst: &Inst) -> Option<(Option<Cond>, Label)> {
        inst.as_branch()
    }

    #[inline(always)]
    fn reaches(_: Option<Cond>, distance: i32) -> bool {
        i8::try_from(distance - 2).is_ok()
    }

    #[inline(always)]
    fn long_length(cond: Option<Cond>) -> u32 {
        long_length(cond) as u32
    }

    #[inline(always)]
    fn encode_branch(code: &mut Vec<u8>, cond: Option<Cond>, is_long: bool, distance: i32) {
        if is_long {
            code.extend_from_slice(&long_opcode(cond)[..long_length(cond) - 4]);
            code.extend_from_slice(&(distance - long_length(cond) as i32).to_le_bytes());
        } else {
            code.extend_from_slice(&[short_opcode(cond), (distance - 2) as u8]);
        }
    }

    #[inline(always)]
    fn patch(field: &mut [u8; 4], distance: i32) -> bool {
        *field = distance.to_le_bytes();
        true
    }

    #[inline(always)]
    fn relocation(_: [u8; 4]) -> RelocationKind {
        RelocationKind::Relative32
    }

    fn write_inst(text: &mut Vec<u8>, style: Style, inst: &Inst) {
        match inst.op {
            // GNU as warns of this prefix where it stands alone.
            Op::Data16 => text.extend_from_slice(b".byte\t0x66"),
            _ if style.is_intel => Printer(style).write_intel_inst(text, inst),
            _ => Printer(style).write_inst(text, inst),
        }
    }

    fn assemble(text: &[u8], target: Target) -> Option<Object> {
        crate::assemble_for(text, target, &Default::default()).ok()
    }
}

impl Inst {
    /// The condition and the label of a direct jump within the function.
    #[inline(always)]
    fn as_branch(&self) -> Option<(Option<Cond>, Label)> {
        match (self.op, self.shape, self.anchor()) {
            (Op::Jmp, Shape::I, Anchor::Label(label)) => Some((None, label)),
            (Op::Jcc, Shape::I, Anchor::Label(label)) => Some((Some(self.cond()), label)),
            _ => None,
        }
    }
}
