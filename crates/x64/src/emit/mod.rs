//! The emitter turns one function's instructions into a [`Fragment`].
//!
//! It works in one of two ways. In one pass, each instruction is encoded as it arrives, and a branch
//! forward is long and patched at the end. Otherwise everything is recorded first, which lets it
//! shorten branches, align labels and print a listing.

mod inline;
mod quick;
mod recorded;

use brisk_base::Loc;
use brisk_object::{Cfi, Fragment, Relocation, RelocationKind, RelocationTarget};
use brisk_symbols::SymbolId;

use crate::encode::{address_relocation, encode};
use crate::{Anchor, Cond, Inst, Label, Mem, Op, Operand, Printer, Shape, Size};
pub(crate) use quick::{long_length, long_opcode, short_opcode};
use recorded::Event;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    OnePass,
    /// Branches are as short as they can be. Alignment and inline assembly need this.
    Relaxed,
}

const UNBOUND: u32 = u32::MAX;
/// Marks the offset of a label that is among the constants.
const AMONG_CONSTANTS: u32 = 1 << 31;
/// The room that must be left in the buffer before an instruction is encoded.
const ROOM: usize = 32;

/// Four bytes at `offset` that will hold `label + addend - offset`.
#[derive(Clone, Copy)]
struct Fixup {
    offset: u32,
    label: Label,
    addend: i32,
}

struct Constant {
    label: Label,
    length: usize,
    /// For a jump table, where its targets start in the list of all.
    targets: Option<usize>,
}

#[derive(Default)]
pub struct Emitter {
    /// Longer than the code in it, so that an instruction needs one check. Empty while recording, which
    /// sends the quick encoders down their slow path without another.
    code: Vec<u8>,
    length: usize,
    labels: Vec<u32>,
    fixups: Vec<Fixup>,
    /// Everything of the fragment but its code, until `finish`.
    fragment: Fragment,
    constants: Vec<Constant>,
    table_targets: Vec<Label>,
    prologue: Option<Prologue>,
    printer: Printer,
    wants_listing: bool,
    is_intel: bool,
    statements: inline::Statements,
    is_recording: bool,
    recording: recorded::Recording,
    numbers_given: u64,
}

/// How long the code and each list were when the prologue started.
#[derive(Clone, Copy)]
struct Prologue {
    code: usize,
    unwind: usize,
    lines: usize,
    events: usize,
}

impl Emitter {
    pub fn new(listing: bool) -> Self {
        Self { wants_listing: listing, ..Self::default() }
    }

    pub fn begin(&mut self, function: SymbolId, layout: Layout) {
        (self.length, self.prologue, self.numbers_given) = (0, None, 0);
        self.printer.function = function.index();
        self.labels.clear();
        self.fixups.clear();
        self.fragment.clear();
        self.constants.clear();
        self.table_targets.clear();
        self.set_recording(self.wants_listing || layout == Layout::Relaxed);
    }

    #[inline]
    pub fn new_label(&mut self) -> Label {
        self.labels.push(UNBOUND);
        Label(self.labels.len() as u32 - 1)
    }

    /// Returns the first of `count` labels with consecutive numbers.
    #[inline]
    pub fn new_labels(&mut self, count: usize) -> Label {
        let first = self.labels.len();
        self.labels.resize(first + count, UNBOUND);
        Label(first as u32)
    }

    #[inline]
    pub fn bind(&mut self, label: Label) {
        match self.is_recording {
            true => self.record(Event::Bind(label)),
            false => self.labels[label.0 as usize] = self.length as u32,
        }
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
        self.branch_to(None, label);
    }

    #[inline]
    pub fn branch(&mut self, cond: Cond, label: Label) {
        self.branch_to(Some(cond), label);
    }

    /// Pads with no-ops to a multiple of `1 << log2`, unless that takes more than `max_skip` bytes. One pass never pads.
    pub fn align(&mut self, log2: u8, max_skip: u32) {
        if self.is_recording {
            self.align_function(log2);
            self.record(Event::Align(log2, max_skip));
        }
    }

    #[inline]
    pub fn align_function(&mut self, log2: u8) {
        self.fragment.align_log2 = self.fragment.align_log2.max(log2);
    }

    /// Gives a label symbol the present address.
    pub fn define_symbol(&mut self, symbol: SymbolId) {
        match self.is_recording {
            true => self.record(Event::Symbol(symbol)),
            false => self.fragment.labels.push((symbol, self.length as u32)),
        }
    }

    /// Says how the frame has changed with the last instruction.
    #[inline]
    pub fn cfi(&mut self, change: Cfi) {
        match self.is_recording {
            true => self.record(Event::Cfi(change)),
            false => self.fragment.unwind.push((self.length as u32, change)),
        }
    }

    #[inline]
    pub fn line(&mut self, loc: Loc) {
        match self.is_recording {
            true => self.record(Event::Line(loc)),
            false => self.fragment.lines.push((self.length as u32, loc)),
        }
    }

    /// What is emitted from now on comes before all that was emitted so far, and falls into it. So a
    /// prologue can be written last, when the frame is known. It may branch only within itself.
    #[inline]
    pub fn start_prologue(&mut self) {
        let (unwind, lines) = (self.fragment.unwind.len(), self.fragment.lines.len());
        self.prologue = Some(Prologue { code: self.length, unwind, lines, events: self.recording.events.len() });
    }

    /// Read-only bytes, aligned to their size up to 64.
    pub fn constant(&mut self, bytes: &[u8]) -> Mem {
        const SEARCHED: usize = 32;
        let is_same = |constant: &&Constant| {
            let start = self.constant_offset(constant.label);
            constant.targets.is_none() && self.fragment.constants.bytes[start..][..constant.length] == *bytes
        };
        if let Some(same) = self.constants.iter().rev().take(SEARCHED).find(is_same) {
            return Mem::label(same.label);
        }
        let label = self.new_label();
        self.place_constant(
            Constant { label, length: bytes.len(), targets: None },
            bytes.len().next_power_of_two().min(64),
        )
        .copy_from_slice(bytes);
        Mem::label(label)
    }

    /// Puts `table` among the constants, with the four-byte distance from it to each target.
    pub fn jump_table(&mut self, table: Label, targets: impl IntoIterator<Item = Label>) {
        let first = self.table_targets.len();
        self.table_targets.extend(targets);
        let length = (self.table_targets.len() - first) * 4;
        self.place_constant(Constant { label: table, length, targets: Some(first) }, 4);
    }

    fn place_constant(&mut self, constant: Constant, align: usize) -> &mut [u8] {
        let Fragment { constants, constants_align_log2, .. } = &mut self.fragment;
        *constants_align_log2 = (*constants_align_log2).max(align.trailing_zeros() as u8);
        let start = constants.bytes.len().next_multiple_of(align);
        constants.bytes.resize(start + constant.length, 0);
        self.labels[constant.label.0 as usize] = AMONG_CONSTANTS | start as u32;
        self.constants.push(constant);
        &mut constants.bytes[start..]
    }

    fn constant_offset(&self, label: Label) -> usize {
        (self.labels[label.0 as usize] & !AMONG_CONSTANTS) as usize
    }

    /// An operand of inline assembly, as it stands in the text.
    pub fn write_operand(&self, text: &mut Vec<u8>, operand: Operand, size: Size) {
        self.printer.write_operand(text, operand, size);
    }

    /// A label, or a symbol and an offset, as it stands in the text.
    pub fn write_anchor(&self, text: &mut Vec<u8>, anchor: Anchor, addend: i64) {
        self.printer.write_anchor(text, anchor, addend);
    }

    /// A number that no other call in the unit returns, for `%=`.
    pub fn unique_number(&mut self) -> u64 {
        self.numbers_given += 1;
        (self.printer.function as u64) << 20 | self.numbers_given
    }

    /// Room for one instruction at the end of the code.
    #[inline(always)]
    fn window(&mut self) -> Option<&mut [u8; ROOM]> {
        self.code.get_mut(self.length..)?.first_chunk_mut()
    }

    fn append(&mut self, bytes: &[u8]) {
        let end = self.length + bytes.len();
        if self.code.len() < end + ROOM {
            self.code.resize(end + end / 4 + 1024, 0);
        }
        self.code[self.length..end].copy_from_slice(bytes);
        self.length = end;
    }

    /// Takes what the quick encoders cannot.
    #[inline(never)]
    fn emit_generally(&mut self, inst: Inst) {
        if self.is_recording {
            return self.record(Event::Inst(inst));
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
        if self.is_recording {
            self.replay();
        }
        let (length, start) = (self.length as u32, self.prologue.map_or(self.length, |prologue| prologue.code) as u32);
        // A label at the very end of the body counts as part of it; one in the prologue is never at its start.
        let moved = |offset: u32| if offset <= start { offset + (length - start) } else { offset - start };
        let Fragment { code, constants, labels, unwind, lines, listing, .. } = &mut self.fragment;
        if listing.is_empty() {
            for &Fixup { offset, label, addend } in &self.fixups {
                let target = self.labels[label.0 as usize];
                assert!(target != UNBOUND, "{label:?} is used but never bound");
                if target & AMONG_CONSTANTS == 0 {
                    let distance = target.wrapping_sub(offset).wrapping_add_signed(addend);
                    self.code[offset as usize..][..4].copy_from_slice(&distance.to_le_bytes());
                } else {
                    let addend = addend + (target & !AMONG_CONSTANTS) as i32;
                    let (target, kind) = (RelocationTarget::Constants, RelocationKind::Relative32);
                    code.relocations.push(Relocation { offset, addend, target, kind });
                }
            }
            for constant in &self.constants {
                let Some(first) = constant.targets else { continue };
                let table = self.labels[constant.label.0 as usize] & !AMONG_CONSTANTS;
                let entry = |(at, label): (u32, &Label)| Relocation {
                    offset: table + at,
                    addend: (moved(self.labels[label.0 as usize]) + at) as i32,
                    target: RelocationTarget::Code,
                    kind: RelocationKind::Relative32,
                };
                constants
                    .relocations
                    .extend((0..constant.length as u32).step_by(4).zip(&self.table_targets[first..]).map(entry));
            }
        }
        code.bytes.extend_from_slice(&self.code[start as usize..self.length]);
        code.bytes.extend_from_slice(&self.code[..start as usize]);
        if let Some(prologue) = self.prologue {
            code.relocations.iter_mut().for_each(|relocation| relocation.offset = moved(relocation.offset));
            labels.iter_mut().for_each(|(_, offset)| *offset = moved(*offset));
            move_marks(unwind, prologue.unwind, start, length);
            move_marks(lines, prologue.lines, start, length);
        }
        std::mem::swap(fragment, &mut self.fragment);
    }
}

/// Puts the marks of the prologue, which start at `first`, before those of the body.
fn move_marks<T>(marks: &mut [(u32, T)], first: usize, start: u32, length: u32) {
    let (body, prologue) = marks.split_at_mut(first);
    body.iter_mut().for_each(|(offset, _)| *offset += length - start);
    prologue.iter_mut().for_each(|(offset, _)| *offset -= start);
    marks.rotate_left(first);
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
