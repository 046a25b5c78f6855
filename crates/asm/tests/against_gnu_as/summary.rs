//! What an object file means to a linker, as lines of text that do not depend on the order of its tables.

use std::collections::BTreeSet;

use libtest_mimic::Failed;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol, RelocationTarget, SymbolKind};

pub fn compare(ours: &[u8], theirs: &[u8]) -> Result<(), Failed> {
    let (ours, theirs) = (summarize(ours)?, summarize(theirs)?);
    let only = |who: &str, lines: &BTreeSet<String>, others| -> String {
        lines.difference(others).take(8).map(|line| format!("only {who}: {line}\n")).collect()
    };
    if ours == theirs { Ok(()) } else { Err((only("ours", &ours, &theirs) + &only("theirs", &theirs, &ours)).into()) }
}

fn summarize(bytes: &[u8]) -> Result<BTreeSet<String>, Failed> {
    if !bytes.starts_with(b"\x7fELF") {
        return crate::apple::summarize(bytes);
    }
    let file = ElfFile64::<Endianness>::parse(bytes)?;
    let section_name = |index: Option<_>| index.map_or(Ok(""), |index| file.section_by_index(index)?.name());
    let mut lines = BTreeSet::new();
    for section in
        file.sections().filter(|section| section.kind() != object::SectionKind::Metadata && section.size() != 0)
    {
        let (name, header) = (section.name()?, section.elf_section_header());
        if [".eh_frame", ".debug_line", ".debug_line_str"].contains(&name) {
            continue;
        }
        let (kind, flags, entry) = (header.sh_type, header.sh_flags, header.sh_entsize);
        lines.insert(format!("{name}: {kind:?} {flags:?} {entry:?} size {} align {}", section.size(), section.align()));
        lines.extend(
            section.data()?.chunks(16).enumerate().map(|(at, bytes)| format!("{name}+{:06x}: {bytes:02x?}", at * 16)),
        );
        for (offset, relocation) in section.relocations() {
            let target = match relocation.target() {
                RelocationTarget::Symbol(index) => {
                    let symbol = file.symbol_by_index(index)?;
                    if symbol.kind() == SymbolKind::Section {
                        section_name(symbol.section_index())?
                    } else {
                        symbol.name()?
                    }
                }
                _ => "",
            };
            lines.insert(format!("{name}+{offset:06x}: {:?} {target}{:+}", relocation.flags(), relocation.addend()));
        }
    }
    for symbol in file.symbols().filter(|symbol| !matches!(symbol.kind(), SymbolKind::Section | SymbolKind::File)) {
        let (name, home) = (symbol.name()?, section_name(symbol.section_index())?);
        // GNU as has more marks of code and data than it needs.
        if !["_GLOBAL_OFFSET_TABLE_", "$x", "$d"].contains(&name) {
            lines.insert(format!("{name} = {home}+{} size {} {:?}", symbol.address(), symbol.size(), symbol.flags()));
        }
    }
    // A row of the table of lines is a file, a line, an address, a view and whether it is a statement.
    let rows = crate::run("readelf", &["--debug-dump=decodedline", "--wide"], bytes)?;
    let rows = rows.lines().map(|row| row.rsplit('/').next().unwrap_or(row).split_whitespace().collect::<Vec<_>>());
    lines
        .extend(rows.filter(|row| row.get(2).is_some_and(|address| address.starts_with('0'))).map(|row| row.join(" ")));
    // GNU as moves a function's first rules into a CIE of their own, so only the meaning is the same.
    let (frames, mut function, mut columns) = (crate::run("readelf", &["--debug-dump=frames-interp"], bytes)?, "", "");
    for line in frames.lines() {
        if line.contains(" CIE") || line.contains(" FDE ") {
            function = line.split_once("pc=").map_or("", |(_, range)| range);
            lines.insert(function.into());
        } else if line.contains("LOC") {
            columns = line;
        } else if !function.is_empty() && !line.is_empty() && !line.starts_with(&function[..16]) {
            lines.insert(format!("{function}: {columns}: {line}"));
        }
    }
    Ok(lines)
}
