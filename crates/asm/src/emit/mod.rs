//! What the emitters of all instruction sets share: a [`Buffer`] that turns one function's instructions,
//! labels and constants into a [`Fragment`]. A [`Machine`] wraps it, and encodes and prints.
//!
//! It works in one of two ways. In one pass, each instruction is encoded as it arrives, and a branch
//! forward is patched at the end. Otherwise everything is recorded first, which lets it size branches,
//! align labels and print a listing.

mod inline;
mod recorded;

use std::ops::DerefMut;

use brisk_base::Loc;
use brisk_object::{Cfi, Fragment, Object, Relocation, RelocationKind, RelocationTarget, put};
use brisk_symbols::SymbolId;
use brisk_target::{Arch, Target};
use recorded::Event;

/// A place in a function's code or among its constants. The buffer numbers them from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Label(pub u32);

/// How one function's listing is written.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    /// Its number, which keeps its labels apart from those of the others.
    pub function: usize,
    pub is_darwin: bool,
    pub is_intel: bool,
}

impl Style {
    pub fn write_label(self, text: &mut Vec<u8>, label: Label) {
        put!(text, "{}{}_{}", brisk_object::local_prefix(self.is_darwin), self.function, label.0);
    }
}

/// Prints a branch in its long form.
pub type WriteLongBranch<Inst> = fn(&mut Vec<u8>, Style, &Inst);

pub trait Machine: Sized + DerefMut<Target = Buffer<Self>> {
    type Inst: Copy;
    /// A branch that has a short and a long form, without its target.
    type Branch: Copy;

    const ARCH: Arch;
    const SHORT_BRANCH: u32;
    /// For an instruction set whose assemblers do not choose the form of a branch by themselves.
    const WRITE_LONG_BRANCH: Option<WriteLongBranch<Self::Inst>>;

    /// Emits it: encodes it now, or records it.
    fn encode(&mut self, inst: &Self::Inst);
    fn encode_jump(&mut self, label: Label);
    fn as_branch(inst: &Self::Inst) -> Option<(Self::Branch, Label)>;
    /// Whether the short form will do. Distances count from the start of the branch.
    fn reaches(branch: Self::Branch, distance: i32) -> bool;
    fn long_length(branch: Self::Branch) -> u32;
    fn encode_branch(code: &mut Vec<u8>, branch: Self::Branch, is_long: bool, distance: i32);

    /// Completes the bytes of a [`Fixup`] whose label is in the code, unless only the linker can.
    fn patch(field: &mut [u8; 4], distance: i32) -> bool;
    /// What the linker must do to the bytes of any other.
    fn relocation(field: [u8; 4]) -> RelocationKind;

    fn write_inst(text: &mut Vec<u8>, style: Style, inst: &Self::Inst);
    fn assemble(text: &[u8], target: Target) -> Option<Object>;
}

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
pub const ROOM: usize = 32;

/// Four bytes at `offset` that refer to `label + addend`.
#[derive(Clone, Copy)]
pub struct Fixup {
    pub offset: u32,
    pub label: Label,
    pub addend: i32,
}

struct Constant {
    label: Label,
    length: usize,
    /// For a jump table, where its targets start in the list of all.
    targets: Option<usize>,
}

pub struct Buffer<M: Machine> {
    /// Longer than the code in it, so that an instruction needs one check. Empty while recording, which
    /// sends the quick encoders down their slow path without another.
    pub code: Vec<u8>,
    pub length: usize,
    pub labels: Vec<u32>,
    pub fixups: Vec<Fixup>,
    /// Everything of the fragment but its code, until `finish`.
    pub fragment: Fragment,
    constants: Vec<Constant>,
    table_targets: Vec<Label>,
    prologue: Option<Prologue>,
    pub style: Style,
    wants_listing: bool,
    statements: inline::Statements,
    is_recording: bool,
    recording: recorded::Recording<M>,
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

impl<M: Machine> Buffer<M> {
    pub fn new(wants_listing: bool) -> Self {
        let (code, labels, fixups, fragment, constants, table_targets, style, statements) = Default::default();
        Self {
            code,
            length: 0,
            labels,
            fixups,
            fragment,
            constants,
            table_targets,
            prologue: None,
            style,
            wants_listing,
            statements,
            is_recording: false,
            recording: recorded::Recording::new(),
            numbers_given: 0,
        }
    }

    /// Makes listings use the labels and the operators of Apple's assembler.
    pub fn set_darwin(&mut self, is_darwin: bool) {
        self.style.is_darwin = is_darwin;
    }

    pub fn begin(&mut self, function: SymbolId, layout: Layout) {
        (self.length, self.prologue, self.numbers_given) = (0, None, 0);
        self.style.function = function.index();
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
    pub fn constant(&mut self, bytes: &[u8]) -> Label {
        const SEARCHED: usize = 32;
        let is_same = |constant: &&Constant| {
            let start = self.constant_offset(constant.label);
            constant.targets.is_none() && self.fragment.constants.bytes[start..][..constant.length] == *bytes
        };
        if let Some(same) = self.constants.iter().rev().take(SEARCHED).find(is_same) {
            return same.label;
        }
        let label = self.new_label();
        self.place_constant(
            Constant { label, length: bytes.len(), targets: None },
            bytes.len().next_power_of_two().min(64),
        )
        .copy_from_slice(bytes);
        label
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

    /// A number that no other call in the unit returns, for `%=`.
    pub fn unique_number(&mut self) -> u64 {
        self.numbers_given += 1;
        (self.style.function as u64) << 20 | self.numbers_given
    }

    /// Room for one instruction at the end of the code.
    #[inline(always)]
    pub fn window(&mut self) -> Option<&mut [u8; ROOM]> {
        self.code.get_mut(self.length..)?.first_chunk_mut()
    }

    #[inline]
    pub fn append(&mut self, bytes: &[u8]) {
        let end = self.length + bytes.len();
        if self.code.len() < end + ROOM {
            self.code.resize(end + end / 4 + 1024, 0);
        }
        self.code[self.length..end].copy_from_slice(bytes);
        self.length = end;
    }

    /// Keeps the instruction for later, and says so, if the function is being recorded.
    #[inline]
    pub fn defer(&mut self, inst: &M::Inst) -> bool {
        if self.is_recording {
            self.record(Event::Inst(*inst));
        }
        self.is_recording
    }

    /// Replaces what `fragment` holds by the function.
    pub fn finish(machine: &mut M, fragment: &mut Fragment) {
        if machine.is_recording {
            Self::replay(machine);
        }
        machine.hand_over(fragment);
    }

    fn hand_over(&mut self, fragment: &mut Fragment) {
        let (length, start) = (self.length as u32, self.prologue.map_or(self.length, |prologue| prologue.code) as u32);
        // A label at the very end of the body counts as part of it; one in the prologue is never at its start.
        let moved = |offset: u32| if offset <= start { offset + (length - start) } else { offset - start };
        let Fragment { code, constants, labels, unwind, lines, listing, .. } = &mut self.fragment;
        if listing.is_empty() {
            for &Fixup { offset, label, addend } in &self.fixups {
                let target = self.labels[label.0 as usize];
                assert!(target != UNBOUND, "{label:?} is used but never bound");
                let Some(field) = self.code[offset as usize..].first_chunk_mut() else { continue };
                let (target, place) = match target & AMONG_CONSTANTS {
                    0 if M::patch(field, (target.wrapping_sub(offset) as i32).wrapping_add(addend)) => continue,
                    0 => (RelocationTarget::Code, moved(target)),
                    _ => (RelocationTarget::Constants, target & !AMONG_CONSTANTS),
                };
                let (addend, kind) = (addend + place as i32, M::relocation(*field));
                code.relocations.push(Relocation { offset, addend, target, kind });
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
