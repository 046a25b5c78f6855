//! AArch64's constraint letters and register names.

use super::{ANY_CONSTANT, Constraint, Register, Registers};

/// `sp` has the number that stands for it in an address.
pub(super) const STACK_POINTER: u8 = 31;
pub(super) const FRAME_POINTER: u8 = 29;
/// On this architecture any mask stands for every register that the code generator hands out.
const ANY_GENERAL: u16 = u16::MAX;

impl Constraint {
    /// Reads a letter that only AArch64 has, and gives what follows it. `whole` is the alternative that it is in.
    pub(super) fn aarch64_letter<'a>(&mut self, letter: u8, tail: &'a [u8], whole: &[u8]) -> Option<&'a [u8]> {
        match (letter, tail) {
            (b'r' | b'p' | b'k', _) => self.allow_general(ANY_GENERAL),
            (b'w' | b'x' | b'y', _) => self.registers = self.registers.or(Some(Registers::Vector)),
            (b'g' | b'X', _) => {
                self.allow_general(ANY_GENERAL);
                (self.memory, self.immediate) = (true, Some(ANY_CONSTANT));
            }
            (b'Q', _) => self.memory = true,
            (b'U', [b'm', b'p', rest @ ..] | [b't', b'v' | b'q', rest @ ..]) => {
                self.memory = true;
                return Some(rest);
            }
            (b'I', _) => self.allow_constants((0, 4095)),
            (b'J', _) => self.allow_constants((-4095, 0)),
            (b'Z' | b'Y', _) => self.allow_constants((0, 0)),
            // No range describes a bit pattern. A register always serves; without one the assembler is the judge.
            (b'K' | b'L' | b'M' | b'N', _) if whole.contains(&b'r') => {}
            (b'K' | b'L' | b'M' | b'N' | b'S', _) => self.immediate = Some(ANY_CONSTANT),
            (b'@', [b'c', b'c', name @ ..]) => {
                self.registers = Some(Registers::Flag(condition_code(name)?));
                return Some(&[]);
            }
            _ => return None,
        }
        Some(tail)
    }

    /// All of AArch64's ranges hold zero, so two of them join without a gap.
    fn allow_constants(&mut self, (least, most): (i64, i64)) {
        let before = self.immediate.unwrap_or_default();
        self.immediate = Some((least.min(before.0), most.max(before.1)));
    }
}

fn condition_code(name: &[u8]) -> Option<u8> {
    const NAMES: [&[u8]; 14] =
        [b"eq", b"ne", b"cs", b"cc", b"mi", b"pl", b"vs", b"vc", b"hi", b"ls", b"ge", b"lt", b"gt", b"le"];
    match name {
        b"hs" => Some(2),
        b"lo" => Some(3),
        _ => NAMES.iter().position(|&known| known == name).map(|code| code as u8),
    }
}

pub(super) fn register(name: &str) -> Option<Register> {
    let general = match name {
        "sp" | "wsp" => STACK_POINTER,
        "fp" => FRAME_POINTER,
        "lr" => 30,
        "ip0" => 16,
        "ip1" => 17,
        _ => match name.split_at_checked(1).and_then(|(class, digits)| Some((class, digits.parse().ok()?)))? {
            ("x" | "w" | "r", number @ ..31) => number,
            ("v" | "q" | "d" | "s" | "h" | "b", number @ ..32) => return Some(Register::Vector(number)),
            _ => return None,
        },
    };
    Some(Register::General(general))
}
