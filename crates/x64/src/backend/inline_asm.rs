//! An `asm` statement once its operands have places, and the text that it becomes.
//!
//! The selector chooses between register, memory and constant for each operand. When the sink has
//! machine registers for them all, [`AsmStatement::emit`] substitutes them in the template, as gcc
//! documents under "Extended Asm" and "x86 Operand Modifiers", and hands the text to the assembler.
//! Two codes are ours, for the intrinsics: `%v` is `v` in a function with AVX, and a leading `%@` says
//! that the template is in AT&T syntax whatever `-masm` says.

use std::io::Write;

use brisk_codegen::Error;
use brisk_ir::{Asm, Type, Value};
use brisk_symbols::SymbolId;
use brisk_target::Features;
use smallvec::SmallVec;

use super::context::{Context, exact_size};
use crate::{Access, Anchor, Emitter, Inst, Mem, Op, Operand, Printer, Reg, Role, Size};

#[derive(Clone, Copy, Debug)]
pub enum Place {
    Register(Reg),
    Memory(Mem),
    Immediate(i64),
    Address(SymbolId, i64),
    /// The place of the output with this number.
    Tied(u8),
    /// A flag output, which the template cannot name.
    Flags,
}

#[derive(Clone, Copy, Debug)]
pub struct AsmOperand {
    pub place: Place,
    /// What happens to a register. Those of an address are only read.
    pub role: Role,
    /// It is written before all inputs have been read, so it shares a register with none of them.
    pub early: bool,
}

/// It has an effect, and it changes the flags, which the next instructions may read.
#[derive(Clone, Debug)]
pub struct AsmStatement {
    pub inst: Value,
    /// One for each of the statement's operands. An `asm goto` has one more, for the label's number.
    pub operands: SmallVec<[AsmOperand; 4]>,
    /// Machine registers that it changes, and that no operand is in.
    pub clobbers: u32,
}

impl AsmStatement {
    /// Visits the general and vector registers, and the bases of frame addresses, with role and earliness.
    pub fn visit_registers(&mut self, mut visit: impl FnMut(&mut Reg, Role, bool)) {
        for AsmOperand { place, role, early } in &mut self.operands {
            match place {
                Place::Register(register) if !(Reg::ST0.0..Reg::FIRST_VIRTUAL).contains(&register.0) => {
                    visit(register, *role, *early);
                }
                Place::Memory(address) => {
                    let parts = [&mut address.base, &mut address.index].into_iter();
                    parts
                        .filter(|part| ![Reg::NONE, Reg::RIP].contains(part))
                        .for_each(|part| visit(part, Role::Use, false));
                }
                _ => {}
            }
        }
    }

    pub fn addresses_mut(&mut self) -> impl Iterator<Item = &mut Mem> {
        self.operands.iter_mut().filter_map(|operand| match &mut operand.place {
            Place::Memory(address) => Some(address),
            _ => None,
        })
    }

    /// Every register must be a machine register by now.
    pub fn emit(&self, context: &Context, emitter: &mut Emitter) -> Result<(), Error> {
        let asm = context.function.asm(&context.function[self.inst]);
        let first_label = emitter.new_labels(asm.asm.label_count as usize).0;
        let (has_avx, is_intel) =
            (context.has(Features::AVX), context.options.intel_syntax && !asm.asm.template.starts_with(b"%@"));
        let printer = Printer { function: context.function.symbol.index() };
        let mut text =
            Template { statement: self, asm, emitter, first_label, printer, has_avx, is_intel, text: Vec::new() };
        if asm.asm.basic {
            text.text.extend_from_slice(&asm.asm.template);
        } else {
            text.substitute().map_err(|message| Error::new(asm.loc, format!("invalid 'asm': {message}")))?;
        }
        let text = text.text;
        if text.contains(&0) && asm.asm.template.contains(&0) {
            return Err(Error::new(asm.loc, "invalid 'asm': the template has a null character"));
        }
        if !text.trim_ascii().is_empty() {
            // It is for the assembler's errors. With debug information the sink has marked the line.
            if !context.function.tracks_locations {
                emitter.line(asm.loc);
            }
            emitter.assembly(&if is_intel {
                [b".intel_syntax noprefix\n", &text[..], b"\n.att_syntax"].concat()
            } else {
                text
            });
        }
        if let Some(&AsmOperand { place: Place::Register(outcome), .. }) = self.operands.get(asm.asm.operands.len()) {
            let end = emitter.new_label();
            emitter.emit_any(&Inst::two(Op::Mov, Size::Dword, outcome, 0));
            for number in 0..asm.asm.label_count {
                emitter.jump(end);
                emitter.bind(crate::Label(first_label + number));
                emitter.emit_any(&Inst::two(Op::Mov, Size::Dword, outcome, i64::from(number) + 1));
            }
            emitter.bind(end);
        }
        Ok(())
    }
}

struct Template<'a> {
    statement: &'a AsmStatement,
    asm: &'a Asm,
    emitter: &'a mut Emitter,
    first_label: u32,
    printer: Printer,
    has_avx: bool,
    is_intel: bool,
    text: Vec<u8>,
}

impl Template<'_> {
    fn substitute(&mut self) -> Result<(), String> {
        let mut rest = &self.asm.asm.template[..];
        // Inside `{att|intel}`, the number of the alternative that is being read.
        let mut alternative = None;
        let mut unique = None;
        while let [byte, tail @ ..] = rest {
            rest = tail;
            let kept = self.text.len();
            match (byte, alternative) {
                (b'{', None) => alternative = Some(0),
                (b'{', Some(_)) => return Err("nested assembly dialect alternatives".into()),
                (b'|', Some(number)) => alternative = Some(number + 1),
                (b'}', Some(_)) => alternative = None,
                (b'%', _) => match rest {
                    [b'=', tail @ ..] => {
                        let number = *unique.get_or_insert_with(|| self.emitter.unique_number());
                        self.write(number);
                        rest = tail;
                    }
                    [b'@', tail @ ..] => rest = tail,
                    [b'v', tail @ ..] => {
                        self.text.extend(self.has_avx.then_some(b'v'));
                        rest = tail;
                    }
                    [escaped @ (b'%' | b'{' | b'|' | b'}' | b'*' | b';'), tail @ ..] => {
                        self.text.push(*escaped);
                        rest = tail;
                    }
                    _ => rest = self.reference(rest)?,
                },
                _ => self.text.push(*byte),
            }
            if alternative.is_some_and(|number| number != u32::from(self.is_intel)) {
                self.text.truncate(kept);
            }
        }
        if alternative.is_some() { Err("unterminated assembly dialect alternative".into()) } else { Ok(()) }
    }

    fn write(&mut self, item: impl std::fmt::Display) {
        // Writing to a vector cannot fail.
        let _ = write!(self.text, "{item}");
    }

    /// Substitutes the operand that `text` starts with, and returns what follows it.
    fn reference<'t>(&mut self, text: &'t [u8]) -> Result<&'t [u8], String> {
        let (modifier, text) = match text {
            [letter, tail @ ..] if letter.is_ascii_alphabetic() => (*letter, tail),
            _ => (0, text),
        };
        let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let number: usize =
            String::from_utf8_lossy(digits).parse().map_err(|_| "operand number missing after %-letter")?;
        match number.checked_sub(self.asm.asm.operands.len()) {
            None => self.operand(modifier, self.statement.operands[number].place, self.asm.types[number])?,
            Some(label) if label < self.asm.asm.label_count as usize => {
                let label = Anchor::Label(crate::Label(self.first_label + label as u32));
                self.emitter.write_anchor(&mut self.text, label, 0);
            }
            Some(_) => return Err("operand number out of range".into()),
        }
        Ok(rest)
    }

    fn operand(&mut self, modifier: u8, place: Place, ty: Type) -> Result<(), String> {
        if modifier == b'd' {
            // The AVX form of an instruction names its destination again as the first source.
            if self.has_avx && matches!(place, Place::Register(_)) {
                self.operand(0, place, ty)?;
                self.write(", ");
            }
            return self.operand(0, place, ty);
        }
        let natural = match ty.size() {
            _ if ty.is_int() => exact_size(ty),
            32 => Size::Ymm,
            64 => Size::Zmm,
            bytes if matches!(place, Place::Register(register) if register.is_general()) => Size::of(bytes.clamp(1, 8)),
            _ => Size::Xmm,
        };
        let size = match modifier {
            b'b' | b'h' => Size::Byte,
            b'w' => Size::Word,
            b'k' => Size::Dword,
            b'q' | b'a' | b'A' | b'V' => Size::Qword,
            b'x' => Size::Xmm,
            b't' => Size::Ymm,
            b'g' => Size::Zmm,
            0 | b'c' | b'n' | b'p' | b'P' | b'X' | b'H' | b'z' | b'l' | b'y' => natural,
            _ => return Err(format!("invalid operand code '{}'", modifier as char)),
        };
        let bare = matches!(modifier, b'c' | b'p' | b'P' | b'X' | b'a' | b'l');
        if modifier == b'A' && !self.is_intel {
            self.text.push(b'*');
        }
        let operand = match (modifier, place) {
            (b'z', _) if self.is_intel => return Ok(()),
            (b'z', _) if ty.is_int() => return self.finish(["b", "w", "l", "q"][natural as usize]),
            (b'z', _) => return Err("invalid operand size for operand code 'z'".into()),
            (b'n', Place::Immediate(value)) => return self.finish(value.wrapping_neg()),
            (_, Place::Immediate(value)) if bare => return self.finish(value),
            (_, Place::Immediate(value)) => Operand::Imm(value),
            (b'a', Place::Address(symbol, addend)) => Mem::symbol(symbol, Access::Direct, addend as i32).into(),
            (_, Place::Address(symbol, addend)) => {
                if !bare {
                    self.write(if self.is_intel { "OFFSET " } else { "$" });
                }
                self.emitter.write_anchor(&mut self.text, Anchor::Symbol(symbol, Access::Direct), addend);
                return Ok(());
            }
            (b'H', Place::Memory(address)) => address.offset(8).into(),
            (b'c' | b'n' | b'H', _) => return Err(format!("operand is wrong for code '{}'", modifier as char)),
            (_, Place::Memory(address)) => address.into(),
            (b'a', Place::Register(register)) => Mem::at(register, 0).into(),
            (b'h', Place::Register(Reg(number @ 0..4))) => Reg(Reg::AH.0 + number).into(),
            (b'h', Place::Register(_)) => return Err("the register has no high byte".into()),
            (_, Place::Register(register)) => register.into(),
            (_, Place::Tied(output)) => {
                return self.operand(modifier, self.statement.operands[usize::from(output)].place, ty);
            }
            (_, Place::Flags) => return Err("invalid use of asm flag output".into()),
        };
        let is_vector = matches!(operand, Operand::Reg(register) if register.is_vector());
        let (start, size) = (self.text.len(), if is_vector { size.max(Size::Xmm) } else { size });
        if self.is_intel {
            let bytes = match (modifier, ty) {
                _ if bare || modifier == b'H' => 0,
                (0, Type::F80) => 10,
                (0, _) => ty.size(),
                _ => size.bytes(),
            };
            self.printer.write_intel_operand(&mut self.text, operand, size, bytes);
        } else {
            self.emitter.write_operand(&mut self.text, operand, size);
        }
        if modifier == b'V' && self.text.get(start) == Some(&b'%') {
            self.text.remove(start);
        }
        Ok(())
    }

    fn finish(&mut self, item: impl std::fmt::Display) -> Result<(), String> {
        self.write(item);
        Ok(())
    }
}
