//! Writes an [`Object`] as a relocatable ELF file.
//!
//! The symbols get their numbers first, so that each field can at once be filled in, where its value
//! does not depend on the linker, or else be encoded as a relocation.

use brisk_target::Arch;
use object::elf::{self, SectionFlags, SectionType};
use object::write::elf::{Encoder, FileHeader, FileHeaderLayout, Rel, SectionHeader, Sym};
use object::{Endianness, write};

use crate::{Binding, Error, Field, Home, Object, Output, RelocationKind, Symbol, SymbolType, Target};

const FILE_HEADER_SIZE: usize = 64;
const ENTRY_SIZE: u64 = 24;

pub(crate) struct Elf {
    pub object: Object,
    /// Each symbol's place in the file's table. That of section `n` is `n + 2`, after the name of the source.
    numbers: Vec<u32>,
    first_global: u32,
    /// For each section, its encoded relocations.
    relocations: Vec<Vec<u8>>,
}

/// The machine matters to it only for the file's header, which has its own.
fn encoder() -> Encoder<Endianness> {
    Encoder::new(Endianness::Little, true, elf::EM_X86_64)
}

impl Elf {
    /// No symbol or section may be added after this.
    pub fn new(mut object: Object) -> Result<Elf, Error> {
        object.settle_names()?;
        let mut numbers = vec![0; object.symbols.len()];
        let mut next = object.sections.len() as u32 + 2;
        let mut number_all = |is_wanted: fn(Binding) -> bool| {
            for (number, _) in numbers.iter_mut().zip(&object.symbols).filter(|(_, symbol)| is_wanted(symbol.binding)) {
                (*number, next) = (next, next + 1);
            }
            next
        };
        let first_global = number_all(|binding| binding == Binding::Local);
        number_all(|binding| !matches!(binding, Binding::Local | Binding::Temporary));
        let (fields, relocations) = (std::mem::take(&mut object.fields), vec![Vec::new(); object.sections.len()]);
        let mut elf = Elf { object, numbers, first_global, relocations };
        fields.into_iter().try_for_each(|field| elf.relocate(field))?;
        Ok(elf)
    }

    fn symbol(&self, target: Target) -> Symbol {
        match target {
            Target::Symbol(symbol) => self.object.symbols[symbol as usize],
            Target::Section(section) => Symbol { home: Home::Section(section), ..Symbol::default() },
            Target::Nothing => Symbol { home: Home::Absolute, ..Symbol::default() },
        }
    }

    #[inline(always)]
    pub fn relocate(&mut self, field: Field) -> Result<(), Error> {
        let Field { section, offset, mut kind, mut addend, .. } = field;
        let (symbol, here) = (self.symbol(field.target), Home::Section(section));
        if let Some(subtracted) = field.minus.map(Target::Symbol) {
            let minus = self.symbol(subtracted);
            addend = addend.wrapping_sub_unsigned(minus.value);
            match kind.as_plain() {
                Some((bytes, false)) if minus.home == symbol.home && matches!(minus.home, Home::Section(_)) => {
                    return self.object.fill(&field, bytes, addend.wrapping_add_unsigned(symbol.value), false);
                }
                Some((bytes, false)) if minus.home == here => {
                    (kind, addend) = (RelocationKind::plain(bytes, true), addend.wrapping_add_unsigned(offset));
                }
                _ if kind == RelocationKind::Plt32 && minus.home == here => {
                    addend = addend.wrapping_add_unsigned(offset)
                }
                _ => {
                    return Err(self
                        .object
                        .fault(subtracted, "cannot be subtracted from an address in another section"));
                }
            }
        }
        let is_local =
            matches!(symbol.binding, Binding::Local | Binding::Temporary) && symbol.kind != SymbolType::Indirect;
        let total = addend.wrapping_add_unsigned(symbol.value);
        let number = if let Target::Symbol(symbol) = field.target { self.numbers[symbol as usize] } else { 0 };
        let number = match (symbol.home, kind.as_plain()) {
            (home, Some((bytes, true))) if is_local && home == here => {
                return self.object.fill(&field, bytes, total.wrapping_sub_unsigned(offset), true);
            }
            (home, None) if is_local && home == here && kind.is_distance() => {
                return self.object.fill_instruction(&field, total.wrapping_sub_unsigned(offset));
            }
            // The linker finds an entry of a merged section by the symbol, so an addend must stay apart from it.
            (Home::Section(home), plain)
                if number == 0
                    || is_local
                        && (plain.is_some() || kind.is_address_part())
                        && (addend == 0 && !is_relative(kind) || !self.object.sections[home as usize].is_merged()) =>
            {
                kind = if kind == RelocationKind::Plt32 { RelocationKind::Relative32 } else { kind };
                addend = total;
                home + 2
            }
            (Home::Alias(target), _) => {
                return self.redirect(Field {
                    target: Target::Symbol(target),
                    kind,
                    addend: total,
                    minus: None,
                    ..field
                });
            }
            (Home::Absolute, _) if number == 0 => {
                addend = total;
                0
            }
            _ if number == 0 => return Err(self.object.fault(field.target, "is used but never defined")),
            _ => number,
        };
        let kind = match self.object.target.arch {
            Arch::X86_64 => kind as u32,
            Arch::Aarch64 => {
                kind.aarch64_number().ok_or_else(|| self.object.fault(field.target, "cannot be put in this field"))?
            }
        };
        let entry = Rel { r_offset: offset, r_sym: number, r_type: elf::RelocationType(kind), r_addend: addend };
        encoder().relocation(&mut self.relocations[section as usize], true, &entry);
        Ok(())
    }

    #[cold]
    fn redirect(&mut self, field: Field) -> Result<(), Error> {
        self.relocate(field)
    }

    pub fn finish(mut self) -> Result<Output, Error> {
        let mut file = File::new();
        let sections = std::mem::take(&mut self.object.sections);
        // GNU ld heeds this flag only in a file that says that it is GNU's.
        let retains = sections.iter().any(|section| section.flags.0 & elf::SHF_GNU_RETAIN.0 != 0);
        let mut groups: Vec<_> = sections.iter().filter_map(|section| section.group).collect();
        groups.sort_unstable();
        groups.dedup_by_key(|(symbol, _)| *symbol);
        // Groups must come before their members. The relocations follow all other sections, and then the tables.
        let first_section = groups.len() as u32 + 1;
        let first_relocations = first_section + sections.len() as u32;
        let symbol_table =
            first_relocations + self.relocations.iter().filter(|entries| !entries.is_empty()).count() as u32;

        let mut members: Vec<_> = groups.iter().map(|&(_, is_comdat)| vec![u32::from(is_comdat)]).collect();
        let mut next_relocations = first_relocations;
        for ((number, section), entries) in (first_section..).zip(&sections).zip(&self.relocations) {
            let relocations = (!entries.is_empty()).then_some(next_relocations);
            next_relocations += u32::from(relocations.is_some());
            if let Some(Ok(at)) = section.group.map(|(symbol, _)| groups.binary_search_by_key(&symbol, |group| group.0))
            {
                members[at].extend(std::iter::once(number).chain(relocations));
            }
        }
        for (&(symbol, _), words) in groups.iter().zip(members) {
            let bytes = words.into_iter().flat_map(u32::to_le_bytes).collect();
            let header = file.add(&[b".group"], elf::SHT_GROUP, 4, bytes);
            (header.sh_link, header.sh_info, header.sh_entsize) = (symbol_table, self.numbers[symbol as usize], 4);
        }

        let (symbols, names, extended) = self.symbol_table(first_section, sections.len() as u32);
        let mut relocated = Vec::new();
        for ((number, section), entries) in (first_section..).zip(sections).zip(std::mem::take(&mut self.relocations)) {
            let (size, in_group) =
                (section.size(), if section.group.is_some() { elf::SHF_GROUP } else { SectionFlags(0) });
            let header = file.add(&[&section.name], section.kind, 1 << section.align_log2, section.bytes);
            (header.sh_flags, header.sh_size, header.sh_entsize) = (section.flags | in_group, size, section.entry_size);
            if let Some(Home::Section(home)) = section.linked_to.map(|symbol| self.symbol(Target::Symbol(symbol)).home)
            {
                header.sh_link = first_section + home;
            }
            relocated.extend((!entries.is_empty()).then_some((number, section.name, in_group, entries)));
        }
        for (number, name, in_group, entries) in relocated {
            let header = file.add(&[b".rela", &name], elf::SHT_RELA, 8, entries);
            (header.sh_flags, header.sh_entsize) = (elf::SHF_INFO_LINK | in_group, ENTRY_SIZE);
            (header.sh_link, header.sh_info) = (symbol_table, number);
        }
        let header = file.add(&[b".symtab"], elf::SHT_SYMTAB, 8, symbols);
        (header.sh_link, header.sh_info, header.sh_entsize) = (symbol_table + 1, self.first_global, ENTRY_SIZE);
        file.add(&[b".strtab"], elf::SHT_STRTAB, 1, names);
        if let Some(extended) = extended {
            let header = file.add(&[b".symtab_shndx"], elf::SHT_SYMTAB_SHNDX, 4, extended);
            (header.sh_link, header.sh_entsize) = (symbol_table, 4);
        }
        let is_gnu = |symbol: &Symbol| symbol.kind == SymbolType::Indirect || symbol.binding == Binding::Unique;
        file.finish(self.object.target.arch, retains || self.object.symbols.iter().any(is_gnu))
            .map_err(|error| Error::invalid(error.to_string()))
    }

    /// Returns the table, its strings, and the section numbers if there are too many for the table.
    fn symbol_table(&self, first_section: u32, section_count: u32) -> (Vec<u8>, Vec<u8>, Option<Vec<u8>>) {
        let Object { symbols, source_name, .. } = &self.object;
        let count = self.numbers.iter().max().map_or(0, |last| last + 1).max(self.first_global);
        let mut table = Vec::with_capacity(count as usize * ENTRY_SIZE as usize);
        let mut names = Vec::with_capacity(self.object.names.len() + count as usize + source_name.len());
        let mut extended = (first_section + section_count >= elf::SHN_LORESERVE.into()).then(Vec::new);
        let mut add = |name: &[u8], symbol: &Symbol, binding: elf::SymbolBind, kind: elf::SymbolType| {
            let st_name = if name.is_empty() { 0 } else { names.len() as u32 };
            if !name.is_empty() || names.is_empty() {
                names.extend_from_slice(name);
                names.push(0);
            }
            let (section, st_shndx) = match symbol.home {
                Home::Section(section) => (Some(first_section + section), elf::SHN_UNDEF),
                Home::Undefined | Home::Alias(_) => (None, elf::SHN_UNDEF),
                Home::Absolute => (None, elf::SHN_ABS),
                Home::Common => (None, elf::SHN_COMMON),
            };
            let st_info = elf::SymbolInfo(binding.0 << 4 | kind.0);
            let st_other = elf::SymbolOther([0, 3, 2, 1][symbol.visibility as usize]);
            let entry =
                Sym { section, st_name, st_info, st_other, st_shndx, st_value: symbol.value, st_size: symbol.size };
            let large = encoder().symbol(&mut table, &entry);
            if let Some(extended) = &mut extended {
                extended.extend_from_slice(&large.unwrap_or(0).to_le_bytes());
            }
        };
        add(b"", &Symbol::default(), elf::STB_LOCAL, elf::STT_NOTYPE);
        add(source_name, &self.symbol(Target::Nothing), elf::STB_LOCAL, elf::STT_FILE);
        (0..section_count)
            .for_each(|section| add(b"", &self.symbol(Target::Section(section)), elf::STB_LOCAL, elf::STT_SECTION));
        for is_local in [true, false] {
            for symbol in symbols.iter().filter(|symbol| (symbol.binding == Binding::Local) == is_local) {
                let binding = match symbol.binding {
                    Binding::Temporary => continue,
                    Binding::Local => elf::STB_LOCAL,
                    Binding::Global => elf::STB_GLOBAL,
                    Binding::Weak => elf::STB_WEAK,
                    Binding::Unique => elf::STB_GNU_UNIQUE,
                };
                let kind = match symbol.kind {
                    SymbolType::None => elf::STT_NOTYPE,
                    SymbolType::Function => elf::STT_FUNC,
                    SymbolType::Object => elf::STT_OBJECT,
                    SymbolType::ThreadLocal => elf::STT_TLS,
                    SymbolType::Indirect => elf::STT_GNU_IFUNC,
                };
                add(self.object.name_of(symbol), symbol, binding, kind);
            }
        }
        (table, names, extended)
    }
}

fn is_relative(kind: RelocationKind) -> bool {
    matches!(kind.as_plain(), Some((_, true)))
}

/// The file as it grows.
struct File {
    finished_parts: Vec<Vec<u8>>,
    finished_length: usize,
    tail: Vec<u8>,
    headers: Vec<SectionHeader>,
    section_names: Vec<u8>,
}

impl File {
    fn new() -> File {
        let mut tail = Vec::with_capacity(4096);
        tail.resize(FILE_HEADER_SIZE, 0);
        let (headers, section_names) = (Vec::with_capacity(16), b"\0.shstrtab\0".to_vec());
        File { finished_parts: Vec::new(), finished_length: 0, tail, headers, section_names }
    }

    fn align(&mut self, align: u64) -> u64 {
        // Linkers copy a section, so its place in the file matters only for reading its entries.
        let offset = (self.finished_length + self.tail.len()).next_multiple_of(align.min(8) as usize);
        self.tail.resize(offset - self.finished_length, 0);
        offset as u64
    }

    fn add(&mut self, name: &[&[u8]], sh_type: SectionType, align: u64, bytes: Vec<u8>) -> &mut SectionHeader {
        /// Below this, a copy is cheaper than another system call.
        const LARGE: usize = 16 << 10;
        let (sh_name, sh_offset, sh_size) = (self.section_names.len() as u32, self.align(align), bytes.len() as u64);
        name.iter().for_each(|part| self.section_names.extend_from_slice(part));
        self.section_names.push(0);
        if bytes.len() < LARGE {
            self.tail.extend_from_slice(&bytes);
        } else {
            self.finished_length += self.tail.len() + bytes.len();
            self.finished_parts.extend([std::mem::take(&mut self.tail), bytes]);
        }
        let header = SectionHeader { sh_name, sh_type, sh_offset, sh_size, sh_addralign: align, ..Default::default() };
        self.headers.push_mut(header)
    }

    fn finish(mut self, arch: Arch, is_gnu: bool) -> write::Result<Output> {
        let names = std::mem::take(&mut self.section_names);
        self.add(&[], elf::SHT_STRTAB, 1, names).sh_name = 1;
        let (e_shoff, last) = (self.align(8), self.headers.len() as u32);
        let layout =
            FileHeaderLayout { e_phoff: 0, segment_num: 0, e_shoff, section_num: last + 1, shstrtab_index: last };
        encoder().null_section_header(&mut self.tail, &layout);
        self.headers.iter().for_each(|header| encoder().section_header(&mut self.tail, header));
        let os_abi = if is_gnu { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE };
        let e_machine = if arch == Arch::X86_64 { elf::EM_X86_64 } else { elf::EM_AARCH64 };
        let header = FileHeader { os_abi, e_type: elf::ET_REL, e_machine, ..Default::default() };
        let mut start = Vec::with_capacity(FILE_HEADER_SIZE);
        Encoder::new(Endianness::Little, true, e_machine).file_header(&mut start, &header, &layout)?;
        let mut parts = self.finished_parts;
        parts.push(self.tail);
        parts[0][..FILE_HEADER_SIZE].copy_from_slice(&start);
        Ok(Output { parts })
    }
}
