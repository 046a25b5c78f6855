//! A function that is recorded before it is encoded.
//!
//! Its listing is the record, printed. For its code, everything of a fixed size is encoded first, with
//! the branches and paddings left out and kept in a list of gaps. Branches start short and grow until
//! all reach. Then the code is copied once more with the gaps filled, and every offset is moved.

use brisk_base::Loc;
use brisk_object::{Cfi, ExtraTarget, put, write_padding};
use brisk_symbols::SymbolId;

use super::inline::{Meaning, write_statement};
use super::quick::{long_length, long_opcode, short_opcode};
use super::{AMONG_CONSTANTS, Emitter, UNBOUND};
use crate::{Anchor, Cond, Inst, Label, Op};

#[derive(Clone, Copy)]
pub(super) enum Event {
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
enum Filler {
    Branch(Option<Cond>, Label),
    Padding(u8, u32),
}

/// A gap stands in the fixed code as one byte, so that each offset there is plainly before or after it.
struct Gap {
    offset: u32,
    filler: Filler,
    length: u32,
    /// How far everything after it moves.
    shift: i32,
}

#[derive(Default)]
pub(super) struct Recording {
    pub events: Vec<Event>,
    pub text: Vec<u8>,
    gaps: Vec<Gap>,
    /// For each label, how many gaps come before it.
    gaps_before: Vec<u32>,
    spare_code: Vec<u8>,
    filled_code: Vec<u8>,
}

impl Emitter {
    pub(super) fn set_recording(&mut self, is_recording: bool) {
        if self.is_recording != is_recording {
            std::mem::swap(&mut self.code, &mut self.recording.spare_code);
        }
        self.is_recording = is_recording;
        self.recording.events.clear();
        self.recording.text.clear();
    }

    pub(super) fn record(&mut self, event: Event) {
        self.recording.events.push(event);
    }

    pub(super) fn replay(&mut self) {
        let mut events = std::mem::take(&mut self.recording.events);
        if let Some(prologue) = self.prologue.take() {
            events.rotate_left(prologue.events);
        }
        let needs_assembler = |event: &Event| matches!(event, Event::Text { meaning: None, .. });
        if self.wants_listing || !self.recording.text.is_empty() && events.iter().any(needs_assembler) {
            self.write_listing(&events);
            self.set_recording(false);
        } else {
            self.set_recording(false);
            self.encode_fixed_parts(&events);
            self.relax();
            self.fill_gaps();
        }
        events.clear();
        self.recording.events = events;
    }

    fn write_listing(&mut self, events: &[Event]) {
        let (printer, text) = (self.printer, &mut self.fragment.listing);
        let write_label = |text: &mut Vec<u8>, label, after: &str| {
            printer.write_anchor(text, Anchor::Label(label), 0);
            text.extend_from_slice(after.as_bytes());
        };
        text.extend_from_slice(if self.is_intel { b"\t.intel_syntax noprefix\n" } else { b"" });
        for event in events {
            match *event {
                // GNU as warns of this prefix where it stands alone.
                Event::Inst(Inst { op: Op::Data16, .. }) => put!(text, "\t.byte\t0x66"),
                Event::Inst(inst) => {
                    text.push(b'\t');
                    if self.is_intel { printer.write_intel_inst(text, &inst) } else { printer.write_inst(text, &inst) }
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
                    let (function, index) = (SymbolId::new(printer.function), self.fragment.lines.len() as u32);
                    self.fragment.lines.push((0, loc));
                    ExtraTarget::Mark { function, index }.write_label(text);
                    text.push(b':');
                }
                Event::Text { start, end, .. } => {
                    write_statement(text, &self.recording.text[start..end], self.is_intel)
                }
            }
            text.push(b'\n');
        }
        text.extend_from_slice(if self.is_intel { b"\t.att_syntax\n" } else { b"" });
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

    fn encode_fixed_parts(&mut self, events: &[Event]) {
        self.recording.gaps.clear();
        self.recording.gaps_before.resize(self.labels.len(), 0);
        for event in events {
            match *event {
                Event::Inst(ref inst) => match inst.as_branch() {
                    Some((cond, label)) => self.leave_gap(Filler::Branch(cond, label)),
                    None => self.emit_any(inst),
                },
                Event::Bind(label) => {
                    self.recording.gaps_before[label.0 as usize] = self.recording.gaps.len() as u32;
                    self.bind(label);
                }
                Event::Align(log2, max_skip) => self.leave_gap(Filler::Padding(log2, max_skip)),
                Event::Symbol(symbol) => self.define_symbol(symbol),
                Event::Cfi(change) => self.cfi(change),
                Event::Line(loc) => self.line(loc),
                Event::Text { meaning: Some(Meaning::Bytes(start, end)), .. } => {
                    let bytes = std::mem::take(&mut self.statements.bytes);
                    self.append(&bytes[start as usize..end as usize]);
                    self.statements.bytes = bytes;
                }
                Event::Text { meaning: Some(Meaning::Alignment(log2)), .. } => {
                    self.align_function(log2);
                    self.leave_gap(Filler::Padding(log2, u32::MAX));
                }
                Event::Text { meaning: None, .. } => {}
            }
        }
    }

    fn leave_gap(&mut self, filler: Filler) {
        self.recording.gaps.push(Gap { offset: self.length as u32, filler, length: 2, shift: 0 });
        self.append(&[0]);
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
                shift += gap.length as i32 - 1;
                gap.shift = shift;
            }
            let mut has_grown = false;
            for at in 0..gaps.len() {
                let Gap { offset, filler: Filler::Branch(cond, label), length: 2, shift } = gaps[at] else { continue };
                let label_offset = self.labels[label.0 as usize];
                assert!(label_offset != UNBOUND, "{label:?} is used but never bound");
                let target = moved(gaps, gaps_before[label.0 as usize] as usize, label_offset);
                if round == ROUNDS || i8::try_from(target as i32 - (offset as i32 + 1 + shift)).is_err() {
                    gaps[at].length = long_length(cond) as u32;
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
            copied = gap.offset as usize + 1;
            let Filler::Branch(cond, label) = gap.filler else {
                write_padding(code, gap.length as usize);
                continue;
            };
            let distance = self.labels[label.0 as usize].wrapping_sub(code.len() as u32 + gap.length);
            if gap.length == 2 {
                code.extend_from_slice(&[short_opcode(cond), distance as u8]);
            } else {
                code.extend_from_slice(&long_opcode(cond)[..gap.length as usize - 4]);
                code.extend_from_slice(&distance.to_le_bytes());
            }
        }
        code.extend_from_slice(&self.code[copied..self.length]);
        self.length = code.len();
        std::mem::swap(&mut self.code, code);

        let update =
            |offset: &mut u32| *offset = moved(gaps, gaps.partition_point(|gap| gap.offset < *offset), *offset);
        let fragment = &mut self.fragment;
        self.fixups.iter_mut().for_each(|fixup| update(&mut fixup.offset));
        fragment.code.relocations.iter_mut().for_each(|relocation| update(&mut relocation.offset));
        fragment.labels.iter_mut().for_each(|(_, offset)| update(offset));
        fragment.unwind.iter_mut().for_each(|(offset, _)| update(offset));
        fragment.lines.iter_mut().for_each(|(offset, _)| update(offset));
    }
}

/// Where an offset of the fixed code ends up, given how many gaps come before it.
fn moved(gaps: &[Gap], before: usize, offset: u32) -> u32 {
    offset.wrapping_add_signed(gaps[..before].last().map_or(0, |gap| gap.shift))
}
