//! The relocations that position-independent code uses, on x86-64 and AArch64. Their numbers do not overlap.

use object::Architecture;
use object::elf::{self, RelocationType};

/// A link is a symbol's address, and then a jump to it.
pub(crate) const LINK_SIZE: usize = 16;
const JUMP_OFFSET: u64 = 8;

/// The addresses that one relocation is computed from.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub place: u64,
    pub target: u64,
    pub addend: i64,
    pub link: Option<u64>,
}

/// Whether it refers to the symbol's entry in the global offset table.
pub(crate) fn uses_table(kind: RelocationType) -> bool {
    matches!(
        kind,
        elf::R_X86_64_GOTPCREL
            | elf::R_X86_64_GOTPCRELX
            | elf::R_X86_64_REX_GOTPCRELX
            | elf::R_AARCH64_ADR_GOT_PAGE
            | elf::R_AARCH64_LD64_GOT_LO12_NC
    )
}

pub(crate) fn write_link(architecture: Architecture, link: &mut [u8], target: u64) {
    let jump = match architecture {
        // ldr x16, .-8; br x16
        Architecture::Aarch64 => [0xd0, 0xff, 0xff, 0x58, 0x00, 0x02, 0x1f, 0xd6],
        // jmp *-14(%rip); ud2
        _ => [0xff, 0x25, 0xf2, 0xff, 0xff, 0xff, 0x0f, 0x0b],
    };
    link.copy_from_slice([target.to_le_bytes(), jump].as_flattened());
}

/// The low bits of a value that fits in that many with its sign.
fn signed(value: i64, bits: u32) -> Option<u32> {
    matches!(value >> (bits - 1), 0 | -1).then_some(value as u32 & (u32::MAX >> (32 - bits)))
}

/// Fills the field at the start of `bytes`. It fails if the kind is unknown or the target is out of reach.
pub(crate) fn apply(kind: RelocationType, site: Site, bytes: &mut [u8]) -> Option<()> {
    let address = match kind {
        _ if uses_table(kind) => site.link?,
        elf::R_X86_64_PLT32 | elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 => {
            site.link.map_or(site.target, |link| link + JUMP_OFFSET)
        }
        _ => site.target,
    }
    .wrapping_add_signed(site.addend);
    let distance = address.wrapping_sub(site.place) as i64;
    let low_bits = |scale: u32| (0xfff << 10, (address as u32 & 0xfff) >> scale << 10);
    let split = |value: i64| signed(value, 21).map(|bits| (0x60ff_ffe0, (bits & 3) << 29 | bits >> 2 << 5));
    let (mask, bits): (u32, u32) = match kind {
        elf::R_X86_64_64 | elf::R_AARCH64_ABS64 => {
            return bytes.first_chunk_mut().map(|to| *to = address.to_le_bytes());
        }
        elf::R_X86_64_PC64 | elf::R_AARCH64_PREL64 => {
            return bytes.first_chunk_mut().map(|to| *to = distance.to_le_bytes());
        }
        elf::R_X86_64_PC32
        | elf::R_X86_64_PLT32
        | elf::R_X86_64_GOTPCREL
        | elf::R_X86_64_GOTPCRELX
        | elf::R_X86_64_REX_GOTPCRELX
        | elf::R_AARCH64_PREL32 => (u32::MAX, signed(distance, 32)?),
        elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 => (0x03ff_ffff, signed(distance >> 2, 26)?),
        elf::R_AARCH64_CONDBR19 | elf::R_AARCH64_LD_PREL_LO19 => (0x00ff_ffe0, signed(distance >> 2, 19)? << 5),
        elf::R_AARCH64_ADR_PREL_LO21 => split(distance)?,
        elf::R_AARCH64_ADR_PREL_PG_HI21 | elf::R_AARCH64_ADR_GOT_PAGE => {
            split((address >> 12).wrapping_sub(site.place >> 12) as i64)?
        }
        elf::R_AARCH64_ADD_ABS_LO12_NC | elf::R_AARCH64_LDST8_ABS_LO12_NC => low_bits(0),
        elf::R_AARCH64_LDST16_ABS_LO12_NC => low_bits(1),
        elf::R_AARCH64_LDST32_ABS_LO12_NC => low_bits(2),
        elf::R_AARCH64_LDST64_ABS_LO12_NC | elf::R_AARCH64_LD64_GOT_LO12_NC => low_bits(3),
        elf::R_AARCH64_LDST128_ABS_LO12_NC => low_bits(4),
        _ => return None,
    };
    let field = bytes.first_chunk_mut()?;
    *field = (u32::from_le_bytes(*field) & !mask | bits).to_le_bytes();
    Some(())
}
