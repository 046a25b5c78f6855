//! An extended `asm` statement without its operands' values, and what its constraints allow.

mod aarch64;

use serde::{Deserialize, Serialize};

use crate::Arch;

/// The same in the tree and in the IR.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct InlineAsm {
    /// Operands appear by number: the front end has replaced `%[name]`. Labels count on from the last
    /// input, and a `+` operand counts once.
    pub template: Vec<u8>,
    /// A basic `asm`, in whose template `%` is an ordinary character.
    pub basic: bool,
    pub volatile: bool,
    /// Outputs, then inputs.
    pub operands: Vec<Constraint>,
    pub clobbers: Vec<Register>,
    pub clobbers_memory: bool,
    /// How many labels an `asm goto` lists.
    pub label_count: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Register {
    /// By its number in instruction encodings.
    General(u8),
    Vector(u8),
    /// By its depth in the x87 stack.
    X87(u8),
}

/// The registers that may hold an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Registers {
    /// A mask of register numbers.
    General(u16),
    Vector,
    Exactly(Register),
    /// An input that shares the place of the output with this number.
    Tied(u8),
    /// An output that is a condition code, by its number in instruction encodings.
    Flag(u8),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Constraint {
    pub reads: bool,
    pub writes: bool,
    pub early_clobber: bool,
    pub registers: Option<Registers>,
    pub memory: bool,
    /// The least and the greatest constant that may stand in the template as it is.
    pub immediate: Option<(i64, i64)>,
}

/// The input that shares the place of an output.
pub fn tied_input(constraints: &[Constraint], output: usize) -> Option<usize> {
    constraints.iter().position(|other| other.registers == Some(Registers::Tied(output as u8)))
}

/// On x86-64: all but the stack and frame pointers.
pub const ANY_GENERAL: u16 = !(1 << 4 | 1 << 5);
const ANY_CONSTANT: (i64, i64) = (i64::MIN, i64::MAX);

impl Constraint {
    /// Reads one alternative of a constraint. The error is the character that is wrong.
    pub fn parse_for(arch: Arch, text: &[u8]) -> Result<Constraint, u8> {
        let mut constraint = Constraint { reads: true, ..Default::default() };
        let whole = text.split(|&byte| byte == b'#').next().unwrap_or(text);
        let mut rest = whole;
        while let &[letter, ref tail @ ..] = rest {
            rest = tail;
            match letter {
                b'=' => (constraint.reads, constraint.writes) = (false, true),
                b'+' => constraint.writes = true,
                b'&' => constraint.early_clobber = true,
                b'%' | b'?' | b'!' | b'^' | b'$' | b'*' | b' ' | b'\t' => {}
                b'm' | b'o' | b'V' | b'<' | b'>' => constraint.memory = true,
                b'i' | b'n' | b's' | b'E' | b'F' => constraint.immediate = Some(ANY_CONSTANT),
                b'0'..=b'9' => {
                    let before = if let Some(Registers::Tied(number)) = constraint.registers { number } else { 0 };
                    constraint.registers =
                        Some(Registers::Tied(before.saturating_mul(10).saturating_add(letter - b'0')));
                }
                _ if arch == Arch::X86_64 => rest = constraint.x86_letter(letter, tail).ok_or(letter)?,
                _ => rest = constraint.aarch64_letter(letter, tail, whole).ok_or(letter)?,
            }
        }
        if whole.iter().all(|byte| b"=+&%".contains(byte)) {
            // With no letter, anything goes.
            return Self::parse_for(arch, &[whole, b"X"].concat());
        }
        Ok(constraint)
    }

    /// Reads a letter that only x86 has, and gives what follows it.
    fn x86_letter<'a>(&mut self, letter: u8, tail: &'a [u8]) -> Option<&'a [u8]> {
        match (letter, tail) {
            (b'g' | b'X', _) => {
                self.allow_general(ANY_GENERAL);
                (self.memory, self.immediate) = (true, Some((i32::MIN.into(), i32::MAX.into())));
            }
            (b'x' | b'v', _) => self.registers = self.registers.or(Some(Registers::Vector)),
            (b'Y', [b'z', rest @ ..]) => {
                self.registers = Some(Registers::Exactly(Register::Vector(0)));
                return Some(rest);
            }
            (b't' | b'f', _) => self.registers = Some(Registers::Exactly(Register::X87(0))),
            (b'u', _) => self.registers = Some(Registers::Exactly(Register::X87(1))),
            (b'@', [b'c', b'c', name @ ..]) => {
                self.registers = Some(Registers::Flag(condition_code(name)?));
                return Some(&[]);
            }
            _ => match general_registers(letter) {
                Some(mask) => self.allow_general(mask),
                None => self.immediate = Some(constant_range(letter)?),
            },
        }
        Some(tail)
    }

    /// Whether the operand is handed over as its address.
    pub fn is_memory(&self) -> bool {
        self.memory && self.registers.is_none()
    }

    fn allow_general(&mut self, mask: u16) {
        let before = if let Some(Registers::General(before)) = self.registers { before } else { 0 };
        self.registers = Some(Registers::General(before | mask));
    }
}

fn general_registers(letter: u8) -> Option<u16> {
    Some(match letter {
        b'r' | b'q' | b'p' | b'l' => ANY_GENERAL,
        b'R' => ANY_GENERAL & 0xff,
        b'Q' => 0xf,
        b'a' => 1 << 0,
        b'c' => 1 << 1,
        b'd' => 1 << 2,
        b'b' => 1 << 3,
        b'S' => 1 << 6,
        b'D' => 1 << 7,
        b'A' => 1 << 0 | 1 << 2,
        _ => return None,
    })
}

fn constant_range(letter: u8) -> Option<(i64, i64)> {
    Some(match letter {
        b'L' => ANY_CONSTANT,
        b'I' => (0, 31),
        b'J' => (0, 63),
        b'K' => (-128, 127),
        b'M' => (0, 3),
        b'N' => (0, 255),
        b'O' => (0, 127),
        b'e' => (i32::MIN.into(), i32::MAX.into()),
        b'Z' => (0, u32::MAX.into()),
        _ => return None,
    })
}

/// The number of an x86 condition, such as `nz`, in `jcc` and `setcc`.
pub fn condition_code(name: &[u8]) -> Option<u8> {
    let positive = |name: &[u8]| match name {
        b"o" => Some(0),
        b"b" | b"c" => Some(2),
        b"ae" => Some(3),
        b"e" | b"z" => Some(4),
        b"be" => Some(6),
        b"a" => Some(7),
        b"s" => Some(8),
        b"p" | b"pe" => Some(10),
        b"po" => Some(11),
        b"l" => Some(12),
        b"ge" => Some(13),
        b"le" => Some(14),
        b"g" => Some(15),
        _ => None,
    };
    positive(name).or_else(|| Some(positive(name.strip_prefix(b"n")?)? ^ 1))
}

impl Arch {
    /// Reads a register's name, in any width, as a clobber list or a register variable gives it.
    pub fn register(self, name: &[u8]) -> Option<Register> {
        let text = std::str::from_utf8(name).ok()?.trim_start_matches(['%', '#']);
        match self {
            _ if let Ok(number) = text.parse() => self.numbered_register(number),
            Arch::X86_64 => Register::of_x86(text),
            Arch::Aarch64 => aarch64::register(text),
        }
    }

    /// By gcc's own numbering.
    fn numbered_register(self, number: u8) -> Option<Register> {
        Some(match (self, number) {
            (Arch::X86_64, 0..8) => Register::General([0, 2, 1, 3, 6, 7, 5, 4][usize::from(number)]),
            (Arch::X86_64, 20..28) => Register::Vector(number - 20),
            (Arch::X86_64, 36..44) => Register::General(number - 28),
            (Arch::X86_64, 44..52) => Register::Vector(number - 36),
            (Arch::Aarch64, 0..=30) => Register::General(number),
            (Arch::Aarch64, 32..64) => Register::Vector(number - 32),
            _ => return None,
        })
    }

    /// How many of the first vector registers a constraint allows, if it does not allow them all.
    pub fn vector_limit(self, constraint: &[u8]) -> Option<u8> {
        let limits = [(b'w', None), (b'x', Some(16)), (b'y', Some(8))];
        limits.into_iter().find(|(letter, _)| self == Arch::Aarch64 && constraint.contains(letter))?.1
    }

    pub fn stack_pointer(self) -> Register {
        Register::General(if self == Arch::X86_64 { 4 } else { aarch64::STACK_POINTER })
    }

    pub fn frame_pointer(self) -> Register {
        Register::General(if self == Arch::X86_64 { 5 } else { aarch64::FRAME_POINTER })
    }
}

impl Register {
    fn of_x86(name: &str) -> Option<Register> {
        const LEGACY: [&str; 8] = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"];
        let below = |limit: u8, digits: &str| digits.parse().ok().filter(|&number| number < limit);
        if let Some(digits) = ["xmm", "ymm", "zmm"].iter().find_map(|prefix| name.strip_prefix(prefix)) {
            return below(32, digits).map(Register::Vector);
        }
        if let Some(depth) = name.strip_prefix("st") {
            return if depth.is_empty() { Some(0) } else { below(8, depth.trim_matches(['(', ')'])) }
                .map(Register::X87);
        }
        let is_named = |word: &&str| {
            let byte_stem = word.trim_end_matches('x');
            name.trim_start_matches(['r', 'e']) == *word || name.strip_suffix(['l', 'h']) == Some(byte_stem)
        };
        let numbered = || below(16, name.strip_prefix('r')?.trim_end_matches(['b', 'w', 'd'])).filter(|&n| n >= 8);
        LEGACY.iter().position(is_named).map(|number| number as u8).or_else(numbered).map(Register::General)
    }
}
