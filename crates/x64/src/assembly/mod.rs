//! x86-64 for the assembler. `operands` reads a statement's operands in either syntax, `matching` finds
//! the row of the table that they fit, and this file encodes it and tells the assembler what to fix up.

mod matching;
mod operands;

use brisk_asm::{Assembler, Cursor, Expression, InstructionSet, Opcode, Options, Result, Suffix, lower_case};
use brisk_object::{Error, Object, RelocationKind};
use brisk_target::Target;

use crate::emit::{long_length, long_opcode, short_opcode};
use crate::encode::{address_relocation, encode};
use crate::table::{Class, Flags, Place};
use crate::{Access, Op, Prefixes, Reg, Size};
use matching::Match;
use operands::{Parser, Syntax};

/// Assembles a file, or the assembly of a unit.
pub fn assemble_for(text: &[u8], target: Target, options: &Options) -> Result<Object> {
    brisk_asm::assemble(text, target, options, &mut Syntax::default())
}

/// What a statement asks for besides its mnemonic and its operands.
#[derive(Clone, Copy)]
struct Wishes {
    prefixes: Prefixes,
    /// `VEX` or `EVEX`, if it must be so encoded.
    encoding: Flags,
    long_vex: bool,
    follows_rex: bool,
}

impl InstructionSet for Syntax {
    fn instruction(&mut self, assembler: &mut Assembler, cursor: &mut Cursor) -> Result {
        let mut wishes =
            Wishes { prefixes: Prefixes::empty(), encoding: Flags::empty(), long_vex: false, follows_rex: false };
        let mut buffer = [0; 24];
        loop {
            let is_braced = cursor.eat(b'{');
            let name = lower_case(cursor.word(), &mut buffer);
            match name {
                b"vex" | b"vex2" | b"vex3" if is_braced => {
                    (wishes.encoding, wishes.long_vex) = (Flags::VEX, name == b"vex3")
                }
                b"evex" if is_braced => wishes.encoding = Flags::EVEX,
                _ if is_braced => return Err(Error::unknown("unknown prefix")),
                _ => {
                    let may_be_prefix = cursor.peek().is_some_and(|next| next.is_ascii_alphabetic() || next == b'{');
                    let first = may_be_prefix.then(|| Op::named(name, self.is_intel).next()).flatten();
                    match first.map(|(op, _)| (op, &op.rows()[0])).filter(|(_, row)| row.has(Flags::PREFIX)) {
                        Some((Op::Lock, _)) => wishes.prefixes |= Prefixes::LOCK,
                        Some((Op::Rep, _)) => wishes.prefixes |= Prefixes::REPEAT,
                        Some((Op::Notrack, _)) => wishes.prefixes |= Prefixes::NO_TRACK,
                        Some((op, row)) => {
                            wishes.follows_rex = matches!(op, Op::Rex | Op::Rex64);
                            assembler.emit(&[row.opcode]);
                        }
                        None => {
                            let statement = Parser { syntax: *self, assembler, cursor }.operands()?;
                            return emit(
                                assembler,
                                &matching::find(name, statement, self.is_intel, wishes.encoding)?,
                                wishes,
                            );
                        }
                    }
                    continue;
                }
            }
            cursor.expect(b'}')?;
        }
    }

    fn directive(&mut self, _: &mut Assembler, name: &[u8], cursor: &mut Cursor) -> Result<bool> {
        match name {
            b".intel_syntax" | b".att_syntax" => {
                *self = Syntax { is_intel: name == b".intel_syntax", has_bare_registers: cursor.eat_word("noprefix") };
                cursor.eat_word("prefix");
            }
            b".code64" => {}
            // Every instruction is allowed anyway.
            b".arch" if cursor.peek() == Some(b'.') => _ = cursor.take_rest(),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn dwarf_register(&self, cursor: &mut Cursor) -> Option<u8> {
        let mut ahead = *cursor;
        ahead.eat(b'%');
        let register = match operands::register_named(ahead.word())?.0 {
            Reg::RIP => 16,
            register if register.0 < 32 => register.dwarf(),
            _ => return None,
        };
        *cursor = ahead;
        Some(register)
    }
}

fn emit(assembler: &mut Assembler, found: &Match, wishes: Wishes) -> Result {
    let Match { row, inst, immediate, displacement, segment_prefix, .. } = *found;
    let inst = inst.prefixed(wishes.prefixes);
    let is_branch = row.written().any(|spec| spec.place == Place::Target);
    if let (Some(target), Op::Jmp | Op::Jcc, true) = (immediate, inst.op, is_branch && wishes.prefixes.is_empty()) {
        let cond = (inst.op == Op::Jcc).then(|| inst.cond());
        let opcode =
            Opcode { short: short_opcode(cond), long: long_opcode(cond), long_length: long_length(cond) as u8 - 4 };
        return assembler.branch(target, opcode);
    }
    let encoded = encode(row, &inst, wishes.long_vex);
    let has_high_byte = row
        .specs()
        .any(|(position, spec)| spec.class == Class::General && (Reg::AH..Reg::ES).contains(&inst.register(position)));
    if encoded.has_rex && (has_high_byte || wishes.follows_rex) {
        return Err(Error::unknown("a REX prefix cannot be used here"));
    }
    assembler.emit(segment_prefix.as_slice());
    match (inst.op, inst.immediate) {
        (Op::Int, 3) => assembler.emit(&[0xcc]),
        (Op::Xchg, _) if encoded.as_slice() == [0x48, 0x90] => assembler.emit(&[0x90]),
        _ => assembler.emit(encoded.as_slice()),
    }
    if let (Some(value), Some(address)) = (displacement, inst.address()) {
        let distance = encoded.length - encoded.displacement_at;
        let is_narrow = inst.prefixes.contains(Prefixes::ADDRESS_32) || inst.op == Op::Lea && inst.size < Size::Qword;
        let kind = match value.suffix {
            Suffix::GotRelative => address_relocation(Access::Got, address.base, inst.op, encoded.has_rex),
            suffix if is_narrow && address.base != Reg::RIP => suffix.relocation(RelocationKind::Absolute32)?,
            suffix => suffix.relocation(address_relocation(Access::Direct, address.base, inst.op, false))?,
        };
        assembler.fix(distance, 4, relative(value, address.base == Reg::RIP, distance), kind);
    }
    if let Some(value) = immediate {
        let bytes = encoded.immediate_bytes;
        let kind = match bytes {
            4 if is_branch => value.branch_relocation()?,
            4 if inst.size == Size::Qword => value.suffix.relocation(RelocationKind::Absolute32Signed)?,
            _ => value.suffix.relocation(RelocationKind::plain(bytes, is_branch))?,
        };
        assembler.fix(bytes, bytes, relative(value, is_branch, bytes), kind);
    }
    Ok(())
}

/// The machine counts from the end of the instruction, and the linker from the field, `distance` before that.
fn relative(value: Expression, is_relative: bool, distance: u8) -> Expression {
    value.plus(if is_relative { -i64::from(distance) } else { 0 })
}
