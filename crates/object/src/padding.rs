//! What fills the room between pieces of code.

use brisk_target::Arch;

/// The length of the shortest instruction, which divides that of every other.
#[inline]
pub const fn instruction_unit(arch: Arch) -> u32 {
    match arch {
        Arch::X86_64 => 1,
        Arch::Aarch64 => 4,
    }
}

/// Appends instructions that do nothing.
#[inline]
pub fn write_padding(arch: Arch, code: &mut Vec<u8>, count: usize) {
    const NOP: u32 = 0xd503_201f;
    match arch {
        Arch::X86_64 => write_x86_padding(code, count),
        Arch::Aarch64 => {
            code.resize(code.len() + count % 4, 0);
            (0..count / 4).for_each(|_| code.extend_from_slice(&NOP.to_le_bytes()));
        }
    }
}

/// As few instructions as GNU as would use.
fn write_x86_padding(code: &mut Vec<u8>, mut count: usize) {
    const LONGEST: [u8; 11] = [0x66, 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0];
    // It is quicker to jump over many.
    if count / LONGEST.len() > 7 {
        if let Ok(short) = i8::try_from(count - 2) {
            count -= 2;
            code.extend_from_slice(&[0xeb, short as u8]);
        } else {
            count -= 5;
            code.push(0xe9);
            code.extend_from_slice(&(count as u32).to_le_bytes());
        }
    }
    while count != 0 {
        let instruction: &[u8] = match count {
            1 => &[0x90],
            2 => &[0x66, 0x90],
            3 => &[0x0f, 0x1f, 0],
            4 => &[0x0f, 0x1f, 0x40, 0],
            5 => &[0x0f, 0x1f, 0x44, 0, 0],
            6 => &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
            7 => &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
            8 => &LONGEST[3..],
            9 => &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
            10 => &LONGEST[1..],
            _ => &LONGEST,
        };
        code.extend_from_slice(instruction);
        count -= instruction.len();
    }
}
