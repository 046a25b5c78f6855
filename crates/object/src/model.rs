//! An object file as plain lists: sections of bytes, symbols, and the fields that refer to symbols.

use brisk_symbols::Visibility;
use brisk_target::Arch;
use object::elf::{self, SectionFlags, SectionType};

use crate::{RelocationKind, write_padding};

#[derive(Debug)]
pub struct Object {
    /// The machine and the system, which decide the format of the file.
    pub target: brisk_target::Target,
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
    /// The symbols' names, one after another.
    pub names: Vec<u8>,
    pub fields: Vec<Field>,
    /// Symbols, each with one that has only a name: the first's name with a version.
    pub versions: Vec<(u32, u32)>,
    pub source_name: Vec<u8>,
    /// In Mach-O: the linker may drop or move what lies between two symbols.
    pub has_atoms: bool,
}

#[derive(Clone, Debug)]
pub struct Section {
    pub name: Vec<u8>,
    pub kind: SectionType,
    pub flags: SectionFlags,
    /// Its type and attributes in Mach-O.
    pub apple_flags: object::macho::SectionFlags,
    pub align_log2: u8,
    pub entry_size: u64,
    pub bytes: Vec<u8>,
    /// The size of a section that takes no room in the file.
    pub zeros: u64,
    /// The symbol that names its group, and whether the linker keeps only one group of that name.
    pub group: Option<(u32, bool)>,
    /// The symbol whose section it follows into or out of the program.
    pub linked_to: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Home {
    #[default]
    Undefined,
    Absolute,
    /// Its value is its alignment.
    Common,
    /// Wherever that symbol is. Its value counts from there.
    Alias(u32),
    Section(u32),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    /// Local, and left out of the file.
    #[default]
    Temporary,
    Local,
    Global,
    Weak,
    Unique,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SymbolType {
    #[default]
    None,
    Function,
    Object,
    ThreadLocal,
    Indirect,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Symbol {
    /// Where its name starts and ends in the object's names.
    pub name: (u32, u32),
    pub home: Home,
    pub value: u64,
    pub size: u64,
    pub binding: Binding,
    pub kind: SymbolType,
    pub visibility: Visibility,
    /// In Mach-O: the linker keeps it even if nothing refers to it.
    pub is_retained: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Symbol(u32),
    Section(u32),
    /// Address zero.
    Nothing,
}

/// Bytes of a section that hold `target + addend`, less the symbol `minus` if there is one.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub section: u32,
    pub offset: u64,
    pub kind: RelocationKind,
    pub target: Target,
    pub minus: Option<u32>,
    pub addend: i64,
}

impl Section {
    /// An empty section with the type and the flags that its name implies.
    pub fn named(name: &[u8]) -> Section {
        let (alloc, write) = (elf::SHF_ALLOC, elf::SHF_ALLOC | elf::SHF_WRITE);
        let stem = name.iter().skip(1).position(|&byte| byte == b'.').map_or(name, |end| &name[..=end]);
        let (kind, flags) = match stem {
            b".text" | b".init" | b".fini" => (elf::SHT_PROGBITS, alloc | elf::SHF_EXECINSTR),
            b".data" | b".data1" | b".ldata" => (elf::SHT_PROGBITS, write),
            b".rodata" | b".rodata1" | b".lrodata" => (elf::SHT_PROGBITS, alloc),
            b".bss" | b".lbss" | b".noinit" => (elf::SHT_NOBITS, write),
            b".tdata" => (elf::SHT_PROGBITS, write | elf::SHF_TLS),
            b".tbss" => (elf::SHT_NOBITS, write | elf::SHF_TLS),
            b".init_array" => (elf::SHT_INIT_ARRAY, write),
            b".fini_array" => (elf::SHT_FINI_ARRAY, write),
            b".preinit_array" => (elf::SHT_PREINIT_ARRAY, write),
            b".note" if name != b".note.GNU-stack" => (elf::SHT_NOTE, SectionFlags(0)),
            _ => (elf::SHT_PROGBITS, SectionFlags(0)),
        };
        let entry_size = if stem.ends_with(b"_array") && kind != elf::SHT_PROGBITS { 8 } else { 0 };
        let (name, bytes, apple_flags) = (name.to_vec(), Vec::new(), object::macho::SectionFlags(0));
        Section {
            name,
            kind,
            flags,
            apple_flags,
            align_log2: 0,
            entry_size,
            bytes,
            zeros: 0,
            group: None,
            linked_to: None,
        }
    }

    /// The same, or what stands for it in the target's format.
    pub(crate) fn usual(target: &brisk_target::Target, name: &[u8]) -> Section {
        target.is_macos().then(|| Section::apple_for(name)).flatten().unwrap_or_else(|| Section::named(name))
    }

    #[inline]
    pub fn is_code(&self) -> bool {
        self.flags.0 & elf::SHF_EXECINSTR.0 != 0
    }

    #[inline]
    pub fn is_merged(&self) -> bool {
        self.flags.0 & elf::SHF_MERGE.0 != 0
    }

    #[inline]
    pub fn is_zeros(&self) -> bool {
        self.kind == elf::SHT_NOBITS
    }

    #[inline]
    pub fn size(&self) -> u64 {
        self.bytes.len() as u64 + self.zeros
    }

    /// Sets bits of the instruction at this offset.
    pub fn set_bits(&mut self, offset: u64, bits: u32) {
        if let Some(word) = self.bytes.get_mut(offset as usize..).and_then(<[u8]>::first_chunk_mut) {
            *word = (u32::from_le_bytes(*word) | bits).to_le_bytes();
        }
    }

    /// Adds an aligned object that starts with `bytes`, and returns its offset.
    pub(crate) fn append(&mut self, arch: Arch, bytes: &[u8], size: u64, align_log2: u8) -> u64 {
        self.align_log2 = self.align_log2.max(align_log2);
        let start = brisk_base::align_up(self.size(), 1 << align_log2);
        if self.is_zeros() {
            self.zeros = start.saturating_add(size);
            return start;
        }
        let padding = start as usize - self.bytes.len();
        if self.is_code() {
            write_padding(arch, &mut self.bytes, padding)
        } else {
            self.bytes.resize(start as usize, 0)
        }
        self.bytes.extend_from_slice(bytes);
        self.bytes.resize((start + size) as usize, 0);
        start
    }
}

impl Object {
    pub fn new(target: brisk_target::Target) -> Object {
        let (sections, symbols, names, fields, versions, source_name) = Default::default();
        Object { target, sections, symbols, names, fields, versions, source_name, has_atoms: false }
    }

    #[inline]
    pub fn name_of(&self, symbol: &Symbol) -> &[u8] {
        &self.names[symbol.name.0 as usize..symbol.name.1 as usize]
    }

    /// Adds an undefined, temporary symbol.
    pub fn add_symbol(&mut self, name: &[u8]) -> u32 {
        let start = self.names.len() as u32;
        self.names.extend_from_slice(name);
        self.symbols.push(Symbol { name: (start, self.names.len() as u32), ..Symbol::default() });
        self.symbols.len() as u32 - 1
    }

    pub fn add_section(&mut self, section: Section) -> u32 {
        self.sections.push(section);
        self.sections.len() as u32 - 1
    }

    /// An empty section that has this name in ELF.
    pub fn usual_section(&self, name: &[u8]) -> Section {
        Section::usual(&self.target, name)
    }

    /// The section that has this name in ELF, which is added if it is not there. It searches, so it is for the few fixed ones.
    pub fn section_named(&mut self, name: &[u8]) -> u32 {
        let usual = self.usual_section(name);
        let found = self.sections.iter().position(|section| section.name == usual.name && section.group.is_none());
        found.map_or_else(|| self.add_section(usual), |at| at as u32)
    }

    /// The section of unwind tables.
    pub fn frames_section(&mut self) -> u32 {
        let number = self.section_named(b".eh_frame");
        let section = &mut self.sections[number as usize];
        (section.flags, section.align_log2) = (section.flags | elf::SHF_ALLOC, 3);
        number
    }

    /// Says which program made the file.
    pub fn add_comment(&mut self, text: &[u8]) {
        let number = self.section_named(b".comment");
        let section = &mut self.sections[number as usize];
        (section.flags, section.entry_size) = (elf::SHF_MERGE | elf::SHF_STRINGS, 1);
        if section.bytes.is_empty() {
            section.bytes.push(0);
        }
        section.append(self.target.arch, text, text.len() as u64 + 1, 0);
    }
}
