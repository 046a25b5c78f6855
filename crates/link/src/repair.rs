//! Faults in libwild 0.10's output: one that can be mended, and one that can only be noticed.

use object::read::elf::{ElfFile64, FileHeader, ProgramHeader, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, elf};

/// The location of a thread-local is an expression of ten bytes: a push of eight, then the look-up.
const LENGTH: u8 = 10;
/// `DW_OP_addr` and `DW_OP_const8u`.
const PUSHES: [u8; 2] = [0x03, 0x0e];
/// `DW_OP_form_tls_address` and `DW_OP_GNU_push_tls_address`.
const LOOK_UPS: [u8; 2] = [0x9b, 0xe0];

/// In debugging information, libwild counts the offset of a thread-local variable from the end of the module's
/// block, as code does, where DWARF counts from the start.
pub fn thread_local_locations(image: &mut [u8]) {
    let Some((block_size, range)) = block_size_and_debug_info(image) else { return };
    let Some(mut rest) = image.get_mut(range) else { return };
    while let Some([length, push, value @ .., look_up]) = rest.first_chunk_mut::<11>() {
        if *length == LENGTH && PUSHES.contains(push) && LOOK_UPS.contains(look_up) {
            // gcc relocates only the lower half.
            let written = i64::from_le_bytes(*value);
            let offset = u32::try_from(written).map_or(written, |half| half.cast_signed().into());
            if (-block_size..0).contains(&offset) {
                *value = (offset + block_size).to_le_bytes();
            }
        }
        rest = &mut rest[1..];
    }
}

fn block_size_and_debug_info(image: &[u8]) -> Option<(i64, std::ops::Range<usize>)> {
    let file = ElfFile64::<LittleEndian>::parse(image).ok()?;
    let block = file.elf_program_headers().iter().find(|header| header.p_type(LittleEndian) == elf::PT_TLS)?;
    let size = block.p_memsz(LittleEndian).checked_next_multiple_of(block.p_align(LittleEndian).max(1))?;
    let (start, length) = file.section_by_name(".debug_info")?.file_range()?;
    Some((size.try_into().ok()?, start as usize..(start + length) as usize))
}

/// libwild makes `.eh_frame` read-only even if an input's is writable and holds addresses, which crashes the loader.
pub fn relocates_unwind_tables(image: &[u8]) -> Option<bool> {
    let sections = elf::FileHeader64::<LittleEndian>::parse(image).ok()?.sections(LittleEndian, image).ok()?;
    let (_, tables) = sections.section_by_name(LittleEndian, b".eh_frame")?;
    let (relocations, _) = sections.section_by_name(LittleEndian, b".rela.dyn")?.1.rela(LittleEndian, image).ok()??;
    let (start, size) = (tables.sh_addr(LittleEndian), tables.sh_size(LittleEndian));
    Some(relocations.iter().any(|it| it.r_offset.get(LittleEndian).wrapping_sub(start) < size))
}
