//! AArch64 for the assembler. `operands` reads a statement's operands, `matching` finds the row of the
//! table that they fit, and this file emits it and tells the assembler what to fix up.

mod matching;
mod operands;
mod operators;

use brisk_asm::{Assembler, Cursor, Expression, InstructionSet, Options, Result, lower_case};
use brisk_object::{Error, Object, RelocationKind};
use brisk_target::Target;

use crate::encode::direct_relocation;
use crate::table::Kind;
use crate::{Inst, Mem};
use matching::{Match, Unknown};

/// Assembles a file, or the assembly of a unit.
pub fn assemble(text: &[u8], target: Target, options: &Options) -> Result<Object> {
    brisk_asm::assemble(text, target, options, &mut Instructions::default())
}

#[derive(Default)]
struct Instructions {
    /// Each that waits for the value of an operand, with its position. Nothing stands for `.inst`.
    late: Vec<Option<(Inst, usize)>>,
}

impl InstructionSet for Instructions {
    fn instruction(&mut self, assembler: &mut Assembler, cursor: &mut Cursor) -> Result {
        let (word, mut buffer) = (cursor.word(), [0; 24]);
        if cursor.eat_word(".req") {
            let name = cursor.word();
            let name = assembler.register_named(name).unwrap_or(name).to_vec();
            operands::machine_register(&name).ok_or_else(|| Error::invalid("expected a register"))?;
            assembler.name_register(word, Some(&name));
            return Ok(());
        }
        let operands = operands::read(assembler, cursor)?;
        let Match { inst, word, unknown } = matching::find(assembler, lower_case(word, &mut buffer), operands)?;
        match unknown {
            None => assembler.emit_word(word),
            Some(Unknown::Number(position, value)) => {
                self.late.push(Some((inst, position)));
                assembler.emit_late(value)
            }
            Some(Unknown::Address(kind, operator, value)) => {
                let direct = if kind == Kind::WideTarget { RelocationKind::Wide0 } else { direct_relocation(word) };
                emit_relocated(assembler, word, operator.relocation(direct)?, value)
            }
        }
    }

    fn directive(&mut self, assembler: &mut Assembler, name: &[u8], cursor: &mut Cursor) -> Result<bool> {
        match name {
            b".inst" => assembler.list(cursor, |assembler, cursor| {
                let value = assembler.expression(cursor)?;
                match value.as_constant() {
                    Some(word) => assembler.emit_word(word as u32),
                    None => {
                        self.late.push(None);
                        assembler.emit_late(value)
                    }
                }
            })?,
            b".tlsdesccall" => {
                let symbol = assembler.expression(cursor)?;
                assembler.fix(0, 4, symbol, RelocationKind::TlsDescriptorCall);
            }
            b".ltorg" | b".pool" => assembler.place_pool()?,
            b".unreq" => assembler.name_register(cursor.word(), None),
            // Every instruction is allowed anyway, and a hint for Apple's linker may be left out.
            b".arch" | b".arch_extension" | b".cpu" | b".loh" => _ = cursor.take_rest(),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn dwarf_register(&self, cursor: &mut Cursor) -> Option<u8> {
        let (register, _) = operands::machine_register(cursor.peek_word())?;
        cursor.word();
        Some(register.dwarf())
    }

    fn encode_late(&self, number: usize, value: i64) -> Option<u32> {
        let Some((inst, position)) = self.late[number] else { return Some(value as u32) };
        let inst = match inst.address().filter(|_| inst.shape.memory_position() == Some(position)) {
            Some(address) => inst.with(position, Mem { displacement: value.try_into().ok()?, ..address }),
            None => inst.with(position, value),
        };
        Some(inst.encoded()?.1)
    }
}

fn emit_relocated(assembler: &mut Assembler, word: u32, kind: RelocationKind, value: Expression) -> Result {
    // A number in place of a label is the distance.
    if let Some(distance) = value.as_constant().filter(|_| kind.is_distance()) {
        let bits = kind.distance_bits(distance).ok_or_else(|| Error::invalid("the target is out of reach"))?;
        return assembler.emit_word(word | bits);
    }
    assembler.emit_word(word)?;
    assembler.fix(4, 4, value, kind);
    Ok(())
}
