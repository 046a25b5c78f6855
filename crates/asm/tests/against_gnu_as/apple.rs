//! What a Mach-O object means to a linker, as lines of text. An address is shown as its section and offset,
//! since there are several ways to say one.

use std::collections::BTreeSet;

use libtest_mimic::Failed;
use object::read::macho::{MachHeader, MachOFile64, Nlist, Section};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SectionIndex, SymbolIndex, macho};

pub fn summarize(bytes: &[u8]) -> Result<BTreeSet<String>, Failed> {
    let file = MachOFile64::<LittleEndian>::parse(bytes)?;
    let is_arm = file.architecture() == object::Architecture::Aarch64;
    let place = |index: SectionIndex, address: i64| -> Result<(String, i64), Failed> {
        let section = file.section_by_index(index)?;
        let name = format!("{},{}", section.segment_name()?.unwrap_or_default(), section.name()?);
        Ok((name, address - section.address() as i64))
    };
    let symbol_place = |number: usize| -> Result<(String, i64), Failed> {
        let symbol = file.symbol_by_index(SymbolIndex(number))?;
        symbol.section_index().map_or(Ok((symbol.name()?.into(), 0)), |index| place(index, symbol.address() as i64))
    };
    let version = file.build_version()?.map(|(command, _)| command.minos.get(LittleEndian));
    let mut lines = BTreeSet::from([format!("{:?} {version:?}", file.macho_header().flags(LittleEndian))]);
    // Unwind tables have two forms. What they say is checked in linked programs.
    let is_compared = |name: &str| !["__eh_frame", "__compact_unwind"].contains(&name);
    for section in file.sections().filter(|section| section.size() != 0 && section.name().is_ok_and(is_compared)) {
        let (name, header) = (place(section.index(), 0)?.0, section.macho_section());
        lines.insert(format!(
            "{name}: {:?} size {} align {}",
            header.flags(LittleEndian),
            section.size(),
            section.align()
        ));
        let (mut data, mut addend, mut minus) = (section.data()?.to_vec(), 0, None);
        for entry in header.relocations(LittleEndian, bytes)?.iter().map(|entry| entry.info(LittleEndian)) {
            let (at, length, number) = (entry.r_address as usize, 1 << entry.r_length, entry.r_symbolnum as usize);
            if is_arm && entry.r_type == macho::ARM64_RELOC_ADDEND {
                addend = i64::from((number as i32) << 8 >> 8);
                continue;
            } else if entry.r_type
                == if is_arm { macho::ARM64_RELOC_SUBTRACTOR } else { macho::X86_64_RELOC_SUBTRACTOR }
            {
                minus = Some(if entry.r_extern { symbol_place(number)? } else { place(SectionIndex(number), 0)? });
                continue;
            }
            if !is_arm || entry.r_type == macho::ARM64_RELOC_UNSIGNED {
                let field = &mut data[at..at + length];
                let add = |value: i64, &byte| value << 8 | i64::from(byte);
                addend = field.iter().rfold(-i64::from(field[length - 1] >> 7), add);
                field.fill(0);
            }
            let end = if entry.r_pcrel { (section.address() as usize + at + 4) as i64 } else { 0 };
            let (target, offset) =
                if entry.r_extern { symbol_place(number)? } else { place(SectionIndex(number), end)? };
            let (minus, subtracted) = minus.take().unwrap_or_default();
            let offset = offset + std::mem::take(&mut addend) - subtracted;
            // These say no more than their addends do.
            let is_signed = (macho::X86_64_RELOC_SIGNED_1.0..=macho::X86_64_RELOC_SIGNED_4.0).contains(&entry.r_type.0);
            let kind = if is_signed && !is_arm { macho::X86_64_RELOC_SIGNED } else { entry.r_type };
            lines.insert(format!("{name}+{at:06x}: {kind:?} {length} {} {target}{offset:+} - {minus}", entry.r_pcrel));
        }
        lines.extend(data.chunks(16).enumerate().map(|(at, bytes)| format!("{name}+{:06x}: {bytes:02x?}", at * 16)));
    }
    for symbol in file.symbols().filter(|symbol| symbol.name().is_ok_and(|name| !name.starts_with(['l', 'L']))) {
        let (entry, (home, offset)) = (symbol.macho_symbol(), symbol_place(symbol.index().0)?);
        let size = if symbol.section_index().is_none() { entry.n_value(LittleEndian) } else { 0 };
        lines.insert(format!(
            "{} = {home}+{offset} {size} {:?} {:?}",
            symbol.name()?,
            entry.n_type(),
            entry.n_desc(LittleEndian)
        ));
    }
    Ok(lines)
}
