//! A function that is recorded before it is encoded.
//!
//! Its listing is the record, printed. For its code, everything of a fixed size is encoded first, with
//! the branches and paddings left out and kept in a list of gaps. Branches start short and grow until
//! all reach. Then the code is copied once more with the gaps filled, and every offset is moved.

use brisk_base::Loc;
use brisk_object::{Cfi, ExtraTarget, put, write_padding};
use brisk_symbols::SymbolId;

use super::inline::{Meaning, write_statement};
use super::{AMONG_CONSTANTS, Buffer, Label, Machine, UNBOUND};

#[derive(Clone, Copy)]
pub(super) enum Event<Inst> {
    Inst(Inst),
    Bind(Label),
    Align(u8, u32),
    Symbol(SymbolId),
    Cfi(Cfi),
    Line(Loc),
    /// Inline assembly, by its start and end in the recording's text.
    Text {
        start: usize,
        end: usize,
        meaning: Option<Meaning>,
    },
}

#[derive(Clone, Copy)]
enum Filler<Branch> {
    Branch(Branch, Label),
    Padding(u8, u32),
}

/// A gap stands in the fixed code as the shortest instruction, so that each offset there is plainly before or after it.
struct Gap<Branch> {
    offset: u32,
    filler: Filler<Branch>,
    length: u32,
    /// How far everything after it moves.
    shift: i32,
}

pub(super) struct Recording<M: Machine> {
    pub events: Vec<Event<M::Inst>>,
    pub text: Vec<u8>,
    gaps: Vec<Gap<M::Branch>>,
    /// For each label, how many gaps come before it.
    gaps_before: Vec<u32>,
    spare_code: Vec<u8>,
    filled_code: Vec<u8>,
}

impl<M: Machine> Recording<M> {
    pub fn new() -> Self {
        let (events, text, gaps, gaps_before, spare_code, filled_code) = Default::default();
        Self { events, text, gaps, gaps_before, spare_code, filled_code }
    }
}

impl<M: Machine> Buffer<M> {
    const STAND_IN: u32 = brisk_object::instruction_unit(M::ARCH);

    pub(super) fn set_recording(&mut self, is_recording: bool) {
        if self.is_recording != is_recording {
            std::mem::swap(&mut self.code, &mut self.recording.spare_code);
        }
        self.is_recording = is_recording;
        self.recording.events.clear();
        self.recording.text.clear();
    }

    pub(super) fn record(&mut self, event: Event<M::Inst>) {
        self.recording.events.push(event);
    }

    pub(super) fn replay(machine: &mut M) {
        let mut events = std::mem::take(&mut machine.recording.events);
        if let Some(prologue) = machine.prologue.take() {
            events.rotate_left(prologue.events);
        }
        let needs_assembler = |event: &Event<_>| matches!(event, Event::Text { meaning: None, .. });
        let is_listed =
            machine.wants_listing || !machine.recording.text.is_empty() && events.iter().any(needs_assembler);
        let text = std::mem::take(&mut machine.recording.text);
        machine.set_recording(false);
        machine.recording.text = text;
        machine.recording.gaps.clear();
        if !is_listed || M::WRITE_LONG_BRANCH.is_some() {
            Self::encode_fixed_parts(machine, &events);
            machine.relax();
        }
        if is_listed {
            machine.write_listing(&events);
        } else {
            machine.fill_gaps();
        }
        events.clear();
        machine.recording.events = events;
    }

    fn write_listing(&mut self, events: &[Event<M::Inst>]) {
        // Code was made only to size the branches.
        self.length = 0;
        self.fragment.code.relocations.clear();
        self.fragment.labels.clear();
        self.fragment.unwind.clear();
        self.fragment.lines.clear();
        let mut branches = self.recording.gaps.iter().filter(|gap| matches!(gap.filler, Filler::Branch(..)));
        let (style, text) = (self.style, &mut self.fragment.listing);
        let write_label = |text: &mut Vec<u8>, label, after: &str| {
            style.write_label(text, label);
            text.extend_from_slice(after.as_bytes());
        };
        text.extend_from_slice(if style.is_intel { b"\t.intel_syntax noprefix\n" } else { b"" });
        for event in events {
            match *event {
                Event::Inst(inst) => {
                    let is_long = |_: &_| {
                        M::as_branch(&inst)
                            .and_then(|_| branches.next())
                            .is_some_and(|gap| gap.length > M::SHORT_BRANCH)
                    };
                    text.push(b'\t');
                    M::WRITE_LONG_BRANCH.filter(is_long).unwrap_or(M::write_inst)(text, style, &inst);
                }
                Event::Bind(label) => write_label(text, label, ":"),
                Event::Align(log2, max_skip) => put!(text, "\t.p2align {log2},,{}", max_skip.clamp(1, 1 << log2)),
                Event::Symbol(symbol) => {
                    self.fragment.labels.push((symbol, 0));
                    brisk_object::write_symbol(text, symbol);
                    text.push(b':');
                }
                Event::Cfi(change) => put!(text, "\t{change}"),
                Event::Line(loc) => {
                    let (function, index) = (SymbolId::new(style.function), self.fragment.lines.len() as u32);
                    self.fragment.lines.push((0, loc));
                    ExtraTarget::Mark { function, index }.write_label(text, style.is_darwin);
                    text.push(b':');
                }
                Event::Text { start, end, .. } => {
                    write_statement(text, &self.recording.text[start..end], style.is_intel)
                }
            }
            text.push(b'\n');
        }
        text.extend_from_slice(if style.is_intel { b"\t.att_syntax\n" } else { b"" });
        if self.constants.is_empty() {
            // Even a function without instructions has a listing.
            return text.extend_from_slice(if events.is_empty() { b"\n" } else { b"" });
        }
        text.extend_from_slice(brisk_object::START_OF_CONSTANTS);
        for constant in &self.constants {
            let start = (self.labels[constant.label.0 as usize] & !AMONG_CONSTANTS) as usize;
            let align = if constant.targets.is_some() { 4 } else { constant.length.next_power_of_two().min(64) };
            put!(text, "\t.balign {align}\n");
            write_label(text, constant.label, ":\n");
            match constant.targets {
                None => brisk_object::write_bytes(text, &self.fragment.constants.bytes[start..][..constant.length]),
                Some(first) => {
                    for &target in &self.table_targets[first..][..constant.length / 4] {
                        text.extend_from_slice(b"\t.long\t");
                        write_label(text, target, "-");
                        write_label(text, constant.label, "\n");
                    }
                }
            }
        }
    }

    fn encode_fixed_parts(machine: &mut M, events: &[Event<M::Inst>]) {
        let label_count = machine.labels.len();
        machine.recording.gaps_before.resize(label_count, 0);
        for event in events {
            match *event {
                Event::Inst(ref inst) => match M::as_branch(inst) {
                    Some((branch, label)) => machine.leave_gap(Filler::Branch(branch, label)),
                    None => machine.encode(inst),
                },
                Event::Bind(label) => {
                    machine.recording.gaps_before[label.0 as usize] = machine.recording.gaps.len() as u32;
                    machine.bind(label);
                }
                Event::Align(log2, max_skip) => machine.leave_gap(Filler::Padding(log2, max_skip)),
                Event::Symbol(symbol) => machine.define_symbol(symbol),
                Event::Cfi(change) => machine.cfi(change),
                Event::Line(loc) => machine.line(loc),
                Event::Text { meaning: Some(Meaning::Bytes(start, end)), .. } => {
                    let bytes = std::mem::take(&mut machine.statements.bytes);
                    machine.append(&bytes[start as usize..end as usize]);
                    machine.statements.bytes = bytes;
                }
                Event::Text { meaning: Some(Meaning::Alignment(log2)), .. } => {
                    machine.align_function(log2);
                    machine.leave_gap(Filler::Padding(log2, u32::MAX));
                }
                // A guess, as gcc's is: each statement is one instruction.
                Event::Text { meaning: None, start, end } => {
                    let separators = memchr::memchr2_iter(b'\n', b';', &machine.recording.text[start..end]).count();
                    (0..=separators).for_each(|_| machine.append(&[0; 4]));
                }
            }
        }
    }

    fn leave_gap(&mut self, filler: Filler<M::Branch>) {
        self.recording.gaps.push(Gap { offset: self.length as u32, filler, length: M::SHORT_BRANCH, shift: 0 });
        self.append(&[0; 4][..Self::STAND_IN as usize]);
    }

    /// For code that was made in one pass with short branches: lengthens those that do not reach.
    /// `branch_in` tells which fixups are such branches, each of which must be the shortest instruction.
    #[cold]
    pub fn lengthen_branches(&mut self, branch_in: impl Fn([u8; 4]) -> Option<M::Branch>) {
        let Recording { gaps, gaps_before, .. } = &mut self.recording;
        gaps.clear();
        self.fixups.retain(|&super::Fixup { offset, label, .. }| {
            let branch = self.code[offset as usize..].first_chunk().copied().and_then(&branch_in);
            let gap = |branch| Gap { offset, filler: Filler::Branch(branch, label), length: M::SHORT_BRANCH, shift: 0 };
            gaps.extend(branch.map(gap));
            branch.is_none()
        });
        gaps_before.clear();
        gaps_before.extend(self.labels.iter().map(|&label| gaps.partition_point(|gap| gap.offset < label) as u32));
        self.relax();
        self.fill_gaps();
        if let Some(prologue) = &mut self.prologue {
            prologue.code = moved_anywhere(&self.recording.gaps, prologue.code as u32) as usize;
        }
    }

    fn relax(&mut self) {
        /// A chain of branches that each push the next out of reach would take a round for each.
        const ROUNDS: usize = 32;
        let Recording { gaps, gaps_before, .. } = &mut self.recording;
        for round in 0.. {
            let mut shift = 0;
            for gap in gaps.iter_mut() {
                if let Filler::Padding(log2, max_skip) = gap.filler {
                    let needed = gap.offset.wrapping_add_signed(shift).wrapping_neg() & ((1 << log2) - 1);
                    gap.length = if needed <= max_skip { needed } else { 0 };
                }
                shift += gap.length as i32 - Self::STAND_IN as i32;
                gap.shift = shift;
            }
            let mut has_grown = false;
            for at in 0..gaps.len() {
                let Gap { offset, filler: Filler::Branch(branch, label), length, shift } = gaps[at] else { continue };
                if length != M::SHORT_BRANCH {
                    continue;
                }
                let label_offset = self.labels[label.0 as usize];
                assert!(label_offset != UNBOUND, "{label:?} is used but never bound");
                let target = moved(gaps, gaps_before[label.0 as usize] as usize, label_offset);
                let start = (offset + Self::STAND_IN) as i32 - M::SHORT_BRANCH as i32 + shift;
                if round == ROUNDS || !M::reaches(branch, target as i32 - start) {
                    gaps[at].length = M::long_length(branch);
                    has_grown = true;
                }
            }
            if !has_grown {
                break;
            }
        }
    }

    fn fill_gaps(&mut self) {
        let Recording { gaps, gaps_before, filled_code: code, .. } = &mut self.recording;
        for (offset, &before) in self.labels.iter_mut().zip(gaps_before.iter()) {
            if *offset & AMONG_CONSTANTS == 0 {
                *offset = moved(gaps, before as usize, *offset);
            }
        }
        code.clear();
        let mut copied = 0;
        for gap in gaps.iter() {
            code.extend_from_slice(&self.code[copied..gap.offset as usize]);
            copied = (gap.offset + Self::STAND_IN) as usize;
            let Filler::Branch(branch, label) = gap.filler else {
                write_padding(M::ARCH, code, gap.length as usize);
                continue;
            };
            let distance = self.labels[label.0 as usize].wrapping_sub(code.len() as u32);
            M::encode_branch(code, branch, gap.length != M::SHORT_BRANCH, distance as i32);
        }
        code.extend_from_slice(&self.code[copied..self.length]);
        self.length = code.len();
        std::mem::swap(&mut self.code, code);

        let update = |offset: &mut u32| *offset = moved_anywhere(gaps, *offset);
        let fragment = &mut self.fragment;
        self.fixups.iter_mut().for_each(|fixup| update(&mut fixup.offset));
        fragment.code.relocations.iter_mut().for_each(|relocation| update(&mut relocation.offset));
        fragment.labels.iter_mut().for_each(|(_, offset)| update(offset));
        fragment.unwind.iter_mut().for_each(|(offset, _)| update(offset));
        fragment.lines.iter_mut().for_each(|(offset, _)| update(offset));
    }
}

/// Where an offset of the fixed code ends up, given how many gaps come before it.
fn moved<Branch>(gaps: &[Gap<Branch>], before: usize, offset: u32) -> u32 {
    offset.wrapping_add_signed(gaps[..before].last().map_or(0, |gap| gap.shift))
}

fn moved_anywhere<Branch>(gaps: &[Gap<Branch>], offset: u32) -> u32 {
    moved(gaps, gaps.partition_point(|gap| gap.offset < offset), offset)
}
