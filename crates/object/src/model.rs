//! An object file as plain lists: sections of bytes, symbols, and the fields that refer to symbols.

use brisk_symbols::Visibility;
use object::elf::{self, SectionFlags, SectionType};

#[derive(Debug, Default)]
pub struct Object {
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
    /// The symbols' names, one after another.
    pub names: Vec<u8>,
    pub fields: Vec<Field>,
    /// Symbols, each with one that has only a name: the first's name with a version.
    pub versions: Vec<(u32, u32)>,
    pub source_name: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Section {
    pub name: Vec<u8>,
    pub kind: SectionType,
    pub flags: SectionFlags,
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

/// The x86-64 relocations, with their numbers in ELF.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    None = 0,
    Absolute64 = 1,
    Relative32 = 2,
    GotEntry32 = 3,
    Plt32 = 4,
    Got = 9,
    Absolute32 = 10,
    Absolute32Signed = 11,
    Absolute16 = 12,
    Relative16 = 13,
    Absolute8 = 14,
    Relative8 = 15,
    TlsModuleOffset64 = 17,
    TlsOffset64 = 18,
    TlsGeneral = 19,
    TlsModule = 20,
    TlsModuleOffset32 = 21,
    TlsGotOffset = 22,
    TlsOffset32 = 23,
    Relative64 = 24,
    FromGot64 = 25,
    GotBase32 = 26,
    GotEntry64 = 27,
    Got64 = 28,
    GotBase64 = 29,
    PltFromGot64 = 31,
    Size32 = 32,
    Size64 = 33,
    TlsDescriptor = 34,
    GotRelaxable = 41,
    GotRelaxableRex = 42,
}

impl RelocationKind {
    const PLAIN: [[RelocationKind; 2]; 4] = {
        use RelocationKind::*;
        [[Absolute8, Relative8], [Absolute16, Relative16], [Absolute32, Relative32], [Absolute64, Relative64]]
    };

    /// For an address of 1, 2, 4 or 8 bytes, which may count from the field itself.
    #[inline]
    pub fn plain(bytes: u8, is_relative: bool) -> Self {
        Self::PLAIN[bytes.trailing_zeros() as usize & 3][usize::from(is_relative)]
    }

    /// The size of a field that holds only an address, and whether that counts from the field.
    #[inline]
    pub fn as_plain(self) -> Option<(u8, bool)> {
        use RelocationKind::*;
        Some(match self {
            Relative32 | Plt32 => (4, true),
            Absolute32 | Absolute32Signed => (4, false),
            Absolute64 | Relative64 => (8, self == Relative64),
            Absolute16 | Relative16 => (2, self == Relative16),
            Absolute8 | Relative8 => (1, self == Relative8),
            _ => return Option::None,
        })
    }

    pub fn is_thread_local(self) -> bool {
        matches!(self as u8, 17..=23 | 34)
    }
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
        let (name, bytes) = (name.to_vec(), Vec::new());
        Section { name, kind, flags, align_log2: 0, entry_size, bytes, zeros: 0, group: None, linked_to: None }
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

    /// Adds an aligned object that starts with `bytes`, and returns its offset.
    pub(crate) fn append(&mut self, bytes: &[u8], size: u64, align_log2: u8) -> u64 {
        self.align_log2 = self.align_log2.max(align_log2);
        let start = brisk_base::align_up(self.size(), 1 << align_log2);
        if self.is_zeros() {
            self.zeros = start.saturating_add(size);
            return start;
        }
        let padding = start as usize - self.bytes.len();
        if self.is_code() {
            write_padding(&mut self.bytes, padding)
        } else {
            self.bytes.resize(start as usize, 0)
        }
        self.bytes.extend_from_slice(bytes);
        self.bytes.resize((start + size) as usize, 0);
        start
    }
}

impl Object {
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

    /// The section with this name, which is added if it is not there. It searches, so it is for the few fixed ones.
    pub fn section_named(&mut self, name: &[u8]) -> u32 {
        let found = self.sections.iter().position(|section| section.name == name && section.group.is_none());
        found.map_or_else(|| self.add_section(Section::named(name)), |at| at as u32)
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
        section.append(text, text.len() as u64 + 1, 0);
    }
}

/// Appends instructions that do nothing, as few as GNU as would use.
pub fn write_padding(code: &mut Vec<u8>, mut count: usize) {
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
