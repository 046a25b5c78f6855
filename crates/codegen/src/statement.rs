//! An `asm` statement once its operands have places, and the text that it becomes.
//!
//! The selector chooses between register, memory and constant for each operand. When the sink has
//! machine registers for them all, [`AsmStatement::emit`] substitutes them in the template, as gcc
//! documents under "Extended Asm", and hands the text to the assembler.

use brisk_asm::emit::{Label, Machine as _};
use brisk_ir::{Asm, Type, Value};
use brisk_object::put;
use brisk_symbols::SymbolId;
use smallvec::SmallVec;

use crate::isa::{Address, Isa};
use crate::machine::{Mask, Role};
use crate::{Context, Error};

#[derive(Clone, Copy)]
pub enum Place<I: Isa> {
    Register(I::Reg),
    Memory(I::Mem),
    Immediate(i64),
    Address(SymbolId, i64),
    /// The place of the output with this number.
    Tied(u8),
    /// A flag output, which the template cannot name.
    Flags,
}

#[derive(Clone, Copy)]
pub struct AsmOperand<I: Isa> {
    pub place: Place<I>,
    /// What happens to a register. Those of an address are only read.
    pub role: Role,
}

/// It has an effect, and it changes the flags, which the next instructions may read.
#[derive(Clone)]
pub struct AsmStatement<I: Isa> {
    pub inst: Value,
    /// One for each of the statement's operands. An `asm goto` has one more, for the label's number.
    pub operands: SmallVec<[AsmOperand<I>; 4]>,
    /// Machine registers that it changes, and that no operand is in.
    pub clobbers: Mask,
}

/// A template on its way to being text.
pub struct Template<'a, I: Isa> {
    pub context: &'a Context<'a>,
    pub emitter: &'a mut I::Emitter,
    /// Which of the alternatives in `{first|second}` counts. With none, braces are ordinary characters.
    pub dialect: Option<u32>,
    pub text: Vec<u8>,
}

/// How an instruction set spells the operands of inline assembly.
pub trait Syntax: Isa {
    fn dialect(_context: &Context, _asm: &Asm) -> Option<u32> {
        None
    }

    /// Writes what `%` and a character stand for, and returns true, if that names no operand.
    fn write_code(_template: &mut Template<Self>, _code: u8) -> bool {
        false
    }

    /// `modifier` is the letter before the operand's number, or zero. The place is neither tied nor the flags.
    fn write_operand(template: &mut Template<Self>, modifier: u8, place: Place<Self>, ty: Type) -> Result<(), String>;
    fn write_label(template: &mut Template<Self>, label: Label);

    /// The text as the assembler must get it.
    fn finished(template: Template<Self>) -> Vec<u8> {
        template.text
    }
}

impl<I: Isa> AsmStatement<I> {
    /// Visits the registers, and the bases of frame addresses.
    pub fn visit_registers(&mut self, mut visit: impl FnMut(&mut I::Reg, Role)) {
        for AsmOperand { place, role } in &mut self.operands {
            match place {
                Place::Register(register) => visit(register, *role),
                Place::Memory(address) => address.visit_registers(|part| visit(part, Role::READ)),
                _ => {}
            }
        }
    }

    pub fn addresses_mut(&mut self) -> impl Iterator<Item = &mut I::Mem> {
        self.operands.iter_mut().filter_map(|operand| match &mut operand.place {
            Place::Memory(address) => Some(address),
            _ => None,
        })
    }
}

impl<I: Syntax> AsmStatement<I> {
    /// Every register must be a machine register by now.
    pub fn emit(&self, context: &Context, emitter: &mut I::Emitter) -> Result<(), Error> {
        let asm = context.function.asm(&context.function[self.inst]);
        let first_label = emitter.new_labels(asm.asm.label_count as usize).0;
        let mut template = Template { context, emitter, dialect: I::dialect(context, asm), text: Vec::new() };
        if asm.asm.basic {
            template.text.extend_from_slice(&asm.asm.template);
        } else {
            let substituted = self.substitute(&mut template, asm, first_label);
            substituted.map_err(|message| Error::new(asm.loc, format!("invalid 'asm': {message}")))?;
        }
        if template.text.contains(&0) && asm.asm.template.contains(&0) {
            return Err(Error::new(asm.loc, "invalid 'asm': the template has a null character"));
        }
        if !template.text.trim_ascii().is_empty() {
            let text = I::finished(template);
            // It is for the assembler's errors. With debug information the sink has marked the line.
            if !context.function.tracks_locations {
                emitter.line(asm.loc);
            }
            emitter.assembly(&text);
        }
        if let Some(&AsmOperand { place: Place::Register(outcome), .. }) = self.operands.get(asm.asm.operands.len()) {
            let end = emitter.new_label();
            I::emit_any(emitter, &I::move_immediate(Type::I32, outcome, 0));
            for number in 0..asm.asm.label_count {
                emitter.encode_jump(end);
                emitter.bind(Label(first_label + number));
                I::emit_any(emitter, &I::move_immediate(Type::I32, outcome, i64::from(number) + 1));
            }
            emitter.bind(end);
        }
        Ok(())
    }

    fn substitute(&self, template: &mut Template<I>, asm: &Asm, first_label: u32) -> Result<(), String> {
        let mut rest = &asm.asm.template[..];
        // Inside braces, the number of the alternative that is being read.
        let mut alternative = None;
        let mut unique = None;
        while let [byte, tail @ ..] = rest {
            rest = tail;
            let kept = template.text.len();
            match (byte, alternative) {
                (b'{', None) if template.dialect.is_some() => alternative = Some(0),
                (b'{', Some(_)) => return Err("nested assembly dialect alternatives".into()),
                (b'|', Some(number)) => alternative = Some(number + 1),
                (b'}', Some(_)) => alternative = None,
                (b'%', _) => match rest {
                    [b'=', tail @ ..] => {
                        let number = *unique.get_or_insert_with(|| template.emitter.unique_number());
                        put!(&mut template.text, "{number}");
                        rest = tail;
                    }
                    [escaped @ (b'%' | b'{' | b'|' | b'}' | b'*' | b';'), tail @ ..] => {
                        template.text.push(*escaped);
                        rest = tail;
                    }
                    [code, tail @ ..] if I::write_code(template, *code) => rest = tail,
                    _ => rest = self.reference(template, asm, first_label, rest)?,
                },
                _ => template.text.push(*byte),
            }
            if alternative.is_some() && alternative != template.dialect {
                template.text.truncate(kept);
            }
        }
        if alternative.is_some() { Err("unterminated assembly dialect alternative".into()) } else { Ok(()) }
    }

    /// Substitutes the operand that `text` starts with, and returns what follows it.
    fn reference<'t>(
        &self,
        template: &mut Template<I>,
        asm: &Asm,
        first_label: u32,
        text: &'t [u8],
    ) -> Result<&'t [u8], String> {
        let (modifier, text) = match text {
            [letter, tail @ ..] if letter.is_ascii_alphabetic() => (*letter, tail),
            _ => (0, text),
        };
        let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let number: usize =
            String::from_utf8_lossy(digits).parse().map_err(|_| "operand number missing after %-letter")?;
        match number.checked_sub(asm.asm.operands.len()) {
            None => {
                let mut place = self.operands[number].place;
                while let Place::Tied(output) = place {
                    place = self.operands[usize::from(output)].place;
                }
                if let Place::Flags = place {
                    return Err("invalid use of asm flag output".into());
                }
                I::write_operand(template, modifier, place, asm.types[number])?;
            }
            Some(label) if label < asm.asm.label_count as usize => {
                I::write_label(template, Label(first_label + label as u32));
            }
            Some(_) => return Err("operand number out of range".into()),
        }
        Ok(rest)
    }
}
