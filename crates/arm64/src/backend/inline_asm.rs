//! The operands of inline assembly as text, as gcc documents under "AArch64 Operand Modifiers".

use brisk_asm::emit::Label;
use brisk_codegen::statement::{Place, Syntax, Template};
use brisk_ir::Type;
use brisk_object::put;

use super::Arm64;
use crate::{Access, Anchor, Reg};

fn write_general(text: &mut Vec<u8>, register: Reg, width: char) {
    match (register, width) {
        (Reg::SP, 'x') => put!(text, "sp"),
        (Reg::SP, _) => put!(text, "wsp"),
        _ => put!(text, "{width}{}", register.number()),
    }
}

impl Syntax for Arm64 {
    fn write_label(template: &mut Template<Arm64>, label: Label) {
        template.emitter.write_anchor(&mut template.text, Anchor::Label(label), 0);
    }

    fn write_operand(template: &mut Template<Arm64>, modifier: u8, place: Place<Arm64>, _: Type) -> Result<(), String> {
        let (text, letter) = (&mut template.text, char::from(modifier));
        let is_apple = template.context.target.is_macos();
        match (modifier, place) {
            (0, Place::Register(register)) if register.is_general() => write_general(text, register, 'x'),
            (b'w' | b'x', Place::Register(register)) if register.is_general() => write_general(text, register, letter),
            (b'a', Place::Register(base)) | (0 | b'a' | b'w' | b'x', Place::Memory(crate::Mem { base, .. }))
                if base.is_general() =>
            {
                text.push(b'[');
                write_general(text, base, 'x');
                text.push(b']');
            }
            (b'b' | b'h' | b's' | b'd' | b'q', Place::Register(register)) if register.is_vector() => {
                put!(text, "{letter}{}", register.number());
            }
            (0 | b'w' | b'x' | b'S'..=b'V', Place::Register(register)) if register.is_vector() => {
                let further = if modifier.is_ascii_uppercase() { modifier - b'S' } else { 0 };
                put!(text, "v{}", (register.number() + further) % 32);
            }
            (b'w' | b'x', Place::Immediate(0)) => put!(text, "{letter}zr"),
            (0 | b'w' | b'x' | b'c' | b'a', Place::Immediate(value)) => put!(text, "{value}"),
            (b'n', Place::Immediate(value)) => put!(text, "{}", value.wrapping_neg()),
            (0 | b'w' | b'x' | b'c' | b'a' | b'l' | b'A' | b'L', Place::Address(symbol, addend)) => {
                text.extend_from_slice(if modifier == b'L' && !is_apple { b":lo12:" } else { b"" });
                template.emitter.write_anchor(text, Anchor::Symbol(symbol, Access::Direct), addend as _);
                match modifier {
                    b'A' if is_apple => put!(text, "@PAGE"),
                    b'L' if is_apple => put!(text, "@PAGEOFF"),
                    _ => {}
                }
            }
            _ => return Err(format!("operand is wrong for code '{letter}'")),
        }
        Ok(())
    }
}
