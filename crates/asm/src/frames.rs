//! The `.cfi_` directives. Each is encoded as it is read and kept with its position. The distances
//! between them are known only after layout, and `.eh_frame` is put together then.

use std::ops::Range;

use brisk_object::{Cfi, Cie, Error, Field, RelocationKind, Target, write_advance};
use gimli::constants::*;

use crate::sections::Position;
use crate::{Assembler, Cursor, Expression, InstructionSet, Result, data};

struct Frame {
    start: Position,
    end: Position,
    cie: Cie,
    personality: Option<Expression>,
    handlers: Option<Expression>,
    steps: Range<usize>,
}

#[derive(Default)]
pub(crate) struct Frames {
    closed: Vec<Frame>,
    open: Option<Frame>,
    /// Where each directive was, and the bytes of `program` that it made.
    steps: Vec<(Position, Range<usize>)>,
    program: Vec<u8>,
    /// How far the frame address is from its register.
    offset: i32,
    remembered_offsets: Vec<i32>,
    is_unwanted: bool,
}

/// The size of an address in this encoding, and whether it is relative.
fn address_form(encoding: u8) -> Option<(u8, bool)> {
    let bytes = [8, 0, 2, 4, 8, 0, 0, 0][usize::from(encoding & 7)];
    (bytes != 0 && encoding & 0x60 == 0).then_some((bytes, encoding & DW_EH_PE_pcrel.0 != 0))
}

impl Assembler<'_> {
    /// `name` is what follows `.cfi_`.
    pub(crate) fn frame_directive(
        &mut self,
        name: &[u8],
        cursor: &mut Cursor,
        instructions: &dyn InstructionSet,
    ) -> Result {
        let (here, first_step) = (self.sections.position(), self.frames.steps.len());
        let mut frame = match (name, self.frames.open.take()) {
            (b"sections", open) => {
                self.frames.open = open;
                self.frames.is_unwanted = memchr::memmem::find(cursor.take_rest(), b".eh_frame").is_none();
                return Ok(());
            }
            (b"startproc", None) => {
                let cie = Cie { is_simple: cursor.eat_word("simple"), ..Cie::new(&self.object.target) };
                self.frames.offset = cie.first_offset();
                Frame { start: here, end: here, cie, personality: None, handlers: None, steps: first_step..first_step }
            }
            (b"startproc", Some(_)) => return Err(Error::invalid("the last '.cfi_startproc' has no '.cfi_endproc'")),
            (_, None) => return Err(Error::invalid("there is no '.cfi_startproc'")),
            (_, Some(frame)) if frame.start.part != here.part => {
                return Err(Error::invalid("the function started in another section"));
            }
            (_, Some(frame)) => frame,
        };
        match name {
            b"startproc" => {}
            b"endproc" => {
                self.frames.closed.push(Frame { end: here, steps: frame.steps.start..first_step, ..frame });
                return Ok(());
            }
            b"signal_frame" => frame.cie.is_signal_frame = true,
            b"b_key_frame" => frame.cie.uses_second_key = true,
            b"return_column" => frame.cie.return_register = self.frame_register(cursor, instructions)?,
            b"personality" | b"lsda" => {
                let encoding = Some(self.constant(cursor)? as u8).filter(|&encoding| encoding != DW_EH_PE_omit.0);
                let form = encoding
                    .map(|encoding| address_form(encoding).ok_or_else(|| Error::unknown("unknown encoding")))
                    .transpose()?;
                let address = form.map(|_| cursor.expect(b',').and_then(|()| self.expression(cursor))).transpose()?;
                if name == b"lsda" {
                    (frame.cie.handlers, frame.handlers) = (encoding, address);
                } else {
                    (frame.cie.personality, frame.personality) = (encoding.zip(form.map(|form| form.0)), address);
                }
            }
            _ => {
                let start = self.frames.program.len();
                self.frame_step(name, cursor, instructions)?;
                self.frames.steps.push((here, start..self.frames.program.len()));
            }
        }
        self.frames.open = Some(frame);
        Ok(())
    }

    /// Also reads the comma after it.
    fn frame_register(&mut self, cursor: &mut Cursor, instructions: &dyn InstructionSet) -> Result<u8> {
        let mut ahead = *cursor;
        let aliased =
            self.register_named(ahead.word()).and_then(|text| instructions.dwarf_register(&mut Cursor::new(text)));
        let register = match aliased.inspect(|_| *cursor = ahead).or_else(|| instructions.dwarf_register(cursor)) {
            Some(register) => register,
            None => self.constant(cursor)?.try_into().map_err(|_| Error::unknown("unknown register"))?,
        };
        cursor.eat(b',');
        Ok(register)
    }

    fn frame_offset(&mut self, cursor: &mut Cursor) -> Result<i32> {
        self.constant(cursor)?.try_into().map_err(|_| Error::unknown("the offset is too large"))
    }

    fn frame_step(&mut self, name: &[u8], cursor: &mut Cursor, instructions: &dyn InstructionSet) -> Result {
        let change = match name {
            b"def_cfa" => {
                Cfi::Frame { register: self.frame_register(cursor, instructions)?, offset: self.frame_offset(cursor)? }
            }
            b"def_cfa_register" => Cfi::FrameRegister(self.frame_register(cursor, instructions)?),
            b"def_cfa_offset" => Cfi::FrameOffset(self.frame_offset(cursor)?),
            b"adjust_cfa_offset" => Cfi::FrameOffset(self.frames.offset.wrapping_add(self.frame_offset(cursor)?)),
            b"offset" | b"rel_offset" => {
                let (register, offset) = (self.frame_register(cursor, instructions)?, self.frame_offset(cursor)?);
                let offset = if name == b"offset" { offset } else { offset.wrapping_sub(self.frames.offset) };
                if offset % 8 != 0 {
                    return Err(Error::invalid("the offset of a saved register is not a multiple of 8"));
                }
                Cfi::Saved { register, offset }
            }
            b"remember_state" => {
                self.frames.remembered_offsets.push(self.frames.offset);
                Cfi::Remember
            }
            b"restore_state" => {
                self.frames.offset =
                    self.frames.remembered_offsets.pop().ok_or_else(|| Error::invalid("no state was remembered"))?;
                Cfi::Recall
            }
            b"negate_ra_state" | b"window_save" => Cfi::SignatureToggled,
            b"escape" => {
                return self.list(cursor, |this, cursor| {
                    this.constant(cursor).map(|byte| this.frames.program.push(byte as u8))
                });
            }
            b"restore" | b"undefined" | b"same_value" | b"register" => loop {
                let register = self.frame_register(cursor, instructions)?;
                let second = (name == b"register").then(|| self.frame_register(cursor, instructions)).transpose()?;
                let program = &mut self.frames.program;
                match name {
                    b"restore" => Cfi::Restored(register).encode(program),
                    _ => {
                        program.push(
                            if second.is_some() {
                                DW_CFA_register
                            } else if name == b"undefined" {
                                DW_CFA_undefined
                            } else {
                                DW_CFA_same_value
                            }
                            .0,
                        );
                        [register]
                            .into_iter()
                            .chain(second)
                            .for_each(|number| program.extend(data::leb128(number.into(), false).bytes()));
                    }
                }
                if cursor.is_at_end() {
                    return Ok(());
                }
            },
            _ => return Err(Error::unknown("unknown directive")),
        };
        if let Cfi::Frame { offset, .. } | Cfi::FrameOffset(offset) = change {
            self.frames.offset = offset;
        }
        change.encode(&mut self.frames.program);
        Ok(())
    }

    pub(crate) fn write_frames(&mut self) -> Result {
        let frames = std::mem::take(&mut self.frames);
        if frames.open.is_some() {
            return Err(Error::invalid("'.cfi_startproc' has no '.cfi_endproc'"));
        } else if frames.closed.is_empty() || frames.is_unwanted {
            return Ok(());
        }
        let section = self.object.frames_section();
        let mut bytes = std::mem::take(&mut self.object.sections[section as usize].bytes);
        let (mut written, mut program) = (Vec::new(), Vec::new());
        let refer = |this: &mut Self, at: usize, address: Option<Expression>, encoding: Option<u8>| match address
            .zip(encoding.and_then(address_form))
        {
            Some((address, (size, is_relative))) => {
                let value = this.value_for_field(address)?;
                // On macOS it is the linker that makes the pointer which an indirect address leads to.
                let is_through_table =
                    this.object.target.is_macos() && encoding.is_some_and(|bits| bits & DW_EH_PE_indirect.0 != 0);
                let kind =
                    if is_through_table { RelocationKind::Got } else { RelocationKind::plain(size, is_relative) };
                this.add_field((section, at as u64), kind, value)
            }
            None => Ok(()),
        };
        for Frame { start, end, cie, personality, handlers, steps } in frames.closed {
            let known = written.iter().find(|&&(key, _)| key == (cie, personality)).map(|&(_, at)| at);
            let cie_at = known.unwrap_or(bytes.len());
            if known.is_none() {
                written.push(((cie, personality), cie_at));
                refer(self, cie.write(&mut bytes), personality, cie.personality.map(|form| form.0))?;
            }
            let (home, start) = self.sections.address(start);
            let mut reached = start;
            program.clear();
            for (position, range) in &frames.steps[steps] {
                let address = self.sections.address(*position).1;
                write_advance(cie.arch, &mut program, (address - std::mem::replace(&mut reached, address)) as u32);
                program.extend_from_slice(&frames.program[range.clone()]);
            }
            let (size, handler_bytes) =
                (self.sections.address(end).1 - start, cie.handlers.and_then(address_form).map_or(0, |form| form.0));
            let [at, handlers_at] = cie.describe(&mut bytes, cie_at, size as u32, handler_bytes, &program);
            let (kind, target) = (cie.address_relocation(), Target::Section(home));
            self.object.fields.push(Field {
                section,
                offset: at as u64,
                kind,
                target,
                minus: None,
                addend: start as i64,
            });
            refer(self, handlers_at, handlers, cie.handlers)?;
        }
        self.object.sections[section as usize].bytes = bytes;
        Ok(())
    }
}
