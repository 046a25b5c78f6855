//! The operands of inline assembly as text, as gcc documents under "x86 Operand Modifiers".
//!
//! Two codes are ours, for the intrinsics: `%v` is `v` in a function with AVX, and a leading `%@` says
//! that the template is in AT&T syntax whatever `-masm` says.

use brisk_codegen::Context;
use brisk_codegen::statement::{Place, Syntax, Template};
use brisk_ir::{Asm, Type};
use brisk_object::put;
use brisk_target::Features;

use super::X64;
use super::context::exact_size;
use crate::{Access, Anchor, Label, Mem, Operand, Reg, Size};

const INTEL: Option<u32> = Some(1);

fn finish(template: &mut Template<X64>, item: impl std::fmt::Display) -> Result<(), String> {
    put!(&mut template.text, "{item}");
    Ok(())
}

impl Syntax for X64 {
    fn dialect(context: &Context, asm: &Asm) -> Option<u32> {
        Some((context.options.intel_syntax && !asm.asm.template.starts_with(b"%@")).into())
    }

    fn write_code(template: &mut Template<X64>, code: u8) -> bool {
        template.text.extend((code == b'v' && template.context.has(Features::AVX)).then_some(code));
        matches!(code, b'v' | b'@')
    }

    fn write_label(template: &mut Template<X64>, label: Label) {
        template.emitter.write_anchor(&mut template.text, Anchor::Label(label), 0);
    }

    fn finished(template: Template<X64>) -> Vec<u8> {
        match template.dialect {
            INTEL => [b".intel_syntax noprefix\n", &template.text[..], b"\n.att_syntax"].concat(),
            _ => template.text,
        }
    }

    fn write_operand(template: &mut Template<X64>, modifier: u8, place: Place<X64>, ty: Type) -> Result<(), String> {
        let is_intel = template.dialect == INTEL;
        if modifier == b'd' {
            // The AVX form of an instruction names its destination again as the first source.
            if template.context.has(Features::AVX) && matches!(place, Place::Register(_)) {
                Self::write_operand(template, 0, place, ty)?;
                finish(template, ", ")?;
            }
            return Self::write_operand(template, 0, place, ty);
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
        if modifier == b'A' && !is_intel {
            template.text.push(b'*');
        }
        let operand = match (modifier, place) {
            (b'z', _) if is_intel => return Ok(()),
            (b'z', _) if ty.is_int() => return finish(template, ["b", "w", "l", "q"][natural as usize]),
            (b'z', _) => return Err("invalid operand size for operand code 'z'".into()),
            (b'n', Place::Immediate(value)) => return finish(template, value.wrapping_neg()),
            (_, Place::Immediate(value)) if bare => return finish(template, value),
            (_, Place::Immediate(value)) => Operand::Imm(value),
            (b'a', Place::Address(symbol, addend)) => Mem::symbol(symbol, Access::Direct, addend as i32).into(),
            (_, Place::Address(symbol, addend)) => {
                if !bare {
                    finish(template, if is_intel { "OFFSET " } else { "$" })?;
                }
                template.emitter.write_anchor(&mut template.text, Anchor::Symbol(symbol, Access::Direct), addend);
                return Ok(());
            }
            (b'H', Place::Memory(address)) => address.offset(8).into(),
            (b'c' | b'n' | b'H', _) => return Err(format!("operand is wrong for code '{}'", modifier as char)),
            (_, Place::Memory(address)) => address.into(),
            (b'a', Place::Register(register)) => Mem::at(register, 0).into(),
            (b'h', Place::Register(Reg(number @ 0..4))) => Reg(Reg::AH.0 + number).into(),
            (b'h', Place::Register(_)) => return Err("the register has no high byte".into()),
            (_, Place::Register(register)) => register.into(),
            (_, Place::Tied(_) | Place::Flags) => return Ok(()),
        };
        let is_vector = matches!(operand, Operand::Reg(register) if register.is_vector());
        let (start, size) = (template.text.len(), if is_vector { size.max(Size::Xmm) } else { size });
        if is_intel {
            let bytes = match (modifier, ty) {
                _ if bare || modifier == b'H' => 0,
                (0, Type::F80) => 10,
                (0, _) => ty.size(),
                _ => size.bytes(),
            };
            let printer = template.emitter.printer();
            printer.write_intel_operand(&mut template.text, operand, size, bytes);
        } else {
            template.emitter.write_operand(&mut template.text, operand, size);
        }
        if modifier == b'V' && template.text.get(start) == Some(&b'%') {
            template.text.remove(start);
        }
        Ok(())
    }
}
