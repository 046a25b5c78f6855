//! Inline assembly, with its constraints turned back into GCC's letters, which LLVM also reads.
//!
//! Each operand gets the one alternative that its value fits. Statements that need more than registers of a
//! class, memory and constants are left to the native back end, which knows all of them.

use brisk_ir::{Function, Inst, Operand, Type};
use brisk_target::Arch;
use brisk_target::inline_asm::{Constraint, InlineAsm, Register, Registers};

use crate::Refusal;

#[derive(Clone, Debug)]
pub struct Statement<'a> {
    pub source: &'a InlineAsm,
    /// Outputs, then inputs, numbered as the template has them.
    pub operands: Vec<AsmOperand>,
    /// The registers' names, and `memory`. The flags are always taken to change.
    pub clobbers: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct AsmOperand {
    /// Without `=`, `+` or `&`.
    pub letters: String,
    pub constraint: Constraint,
    pub ty: Type,
    /// The address for a memory operand, and `Operand::NONE` for a pure output.
    pub value: Operand,
}

const X86_REGISTERS: [&str; 8] = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"];
const UNUSUAL_OPERAND: Refusal = "an 'asm' with an unusual operand";

fn register_name(arch: Arch, register: Register) -> Option<String> {
    if register == arch.stack_pointer() || register == arch.frame_pointer() {
        return None;
    }
    Some(match (arch, register) {
        (Arch::X86_64, Register::General(number @ ..8)) => format!("r{}", X86_REGISTERS[usize::from(number)]),
        (Arch::X86_64, Register::General(number)) => format!("r{number}"),
        (Arch::X86_64, Register::Vector(number @ ..16)) => format!("xmm{number}"),
        (Arch::Aarch64, Register::General(number)) => format!("x{number}"),
        (Arch::Aarch64, Register::Vector(number)) => format!("v{number}"),
        _ => return None,
    })
}

fn register_letters(arch: Arch, registers: Registers, ty: Type) -> Option<&'static str> {
    let is_general = ty.is_int() && ty != Type::I128;
    let mask = match registers {
        Registers::Vector if ty.is_vector() || matches!(ty, Type::F32 | Type::F64) => {
            return Some(if arch == Arch::X86_64 { "x" } else { "w" });
        }
        Registers::General(_) if arch == Arch::Aarch64 && is_general => return Some("r"),
        Registers::General(mask) if is_general => mask,
        Registers::Exactly(Register::General(number)) if arch == Arch::X86_64 && is_general => 1 << number,
        _ => return None,
    };
    let classes =
        [(0xffcf, "r"), (0xcf, "R"), (0xf, "Q"), (1, "a"), (2, "c"), (4, "d"), (8, "b"), (64, "S"), (128, "D")];
    classes.into_iter().find(|&(class, _)| class == mask).map(|(_, letters)| letters)
}

impl<'a> Statement<'a> {
    pub fn of(function: &'a Function, inst: &Inst, arch: Arch, intel_syntax: bool) -> Result<Self, Refusal> {
        let asm = function.asm(inst);
        let source = &asm.asm;
        if source.label_count != 0 {
            return Err("an 'asm goto'");
        }
        // These templates have codes of our own, and use mask registers that they do not name as clobbers.
        if source.template.starts_with(b"%@") {
            return Err("an x86 intrinsic");
        }
        if intel_syntax || !source.template.is_ascii() || source.template.contains(&0) {
            return Err("an 'asm' in Intel syntax, or with unusual characters");
        }
        if source.template.windows(5).any(|word| word == b".cfi_") {
            return Err("an 'asm' that describes the frame");
        }
        let mut operands = Vec::new();
        for ((&constraint, &ty), &value) in source.operands.iter().zip(&asm.types).zip(function.list(inst.b)) {
            let is_immediate = constraint.immediate.is_some_and(|(least, most)| match function.constant_value(value) {
                Some(constant) => ty.is_int() && (least.into()..=most.into()).contains(&constant),
                None => false,
            });
            let letters = match constraint.registers {
                _ if constraint.is_memory() => if arch == Arch::X86_64 { "m" } else { "Q" }.to_owned(),
                _ if is_immediate && !constraint.writes && ty != Type::I128 => "i".to_owned(),
                Some(Registers::Tied(output)) => {
                    let is_like = |it: &&AsmOperand| it.ty == ty && !it.constraint.is_memory() && !it.constraint.reads;
                    operands.get(usize::from(output)).filter(is_like).ok_or(UNUSUAL_OPERAND)?;
                    output.to_string()
                }
                registers => registers.and_then(|it| register_letters(arch, it, ty)).ok_or(UNUSUAL_OPERAND)?.to_owned(),
            };
            operands.push(AsmOperand { letters, constraint, ty, value });
        }
        let names = source.clobbers.iter().map(|&register| register_name(arch, register));
        let mut clobbers: Vec<String> =
            names.collect::<Option<_>>().ok_or("an 'asm' that clobbers a special register")?;
        // The IR does not say how far a memory operand reaches.
        if source.clobbers_memory || source.basic || source.operands.iter().any(Constraint::is_memory) {
            clobbers.push("memory".to_owned());
        }
        Ok(Statement { source, operands, clobbers })
    }

    pub fn is_volatile(&self) -> bool {
        self.source.volatile || !self.operands.iter().any(|operand| operand.constraint.writes)
    }

    /// The template as an extended `asm` has it.
    pub fn template(&self, arch: Arch) -> String {
        let mut template = String::new();
        for &byte in &self.source.template {
            if self.source.basic && (byte == b'%' || arch == Arch::X86_64 && b"{|}".contains(&byte)) {
                template.push('%');
            }
            template.push(byte.into());
        }
        template
    }
}

impl AsmOperand {
    /// The whole constraint, as in `=&r`.
    pub fn text(&self) -> String {
        let Constraint { reads, writes, early_clobber, .. } = self.constraint;
        let direction = if !writes {
            ""
        } else if reads {
            "+"
        } else {
            "="
        };
        format!("{direction}{}{}", if early_clobber && writes { "&" } else { "" }, self.letters)
    }
}
