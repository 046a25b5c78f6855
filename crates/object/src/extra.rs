//! Sections that describe a unit and are not loaded with it, such as debugging information. They are
//! made last, once it is known what the unit keeps, and they keep nothing themselves.

use brisk_symbols::SymbolId;
use object::elf;

use crate::{Section, put};

/// Makes the sections, given a function that tells whether a symbol's definition is kept.
pub type Describe<'a> = &'a mut dyn FnMut(&dyn Fn(SymbolId) -> bool) -> Vec<ExtraSection>;

#[derive(Clone, Debug, Default)]
pub struct ExtraSection {
    pub name: &'static str,
    pub bytes: Vec<u8>,
    pub fate: Fate,
    pub references: Vec<ExtraReference>,
}

/// What a linker does with a section.
#[derive(Clone, Copy, Debug, Default)]
pub enum Fate {
    #[default]
    Usual,
    Dropped,
    /// Even if it collects garbage.
    Kept,
}

#[derive(Clone, Copy, Debug)]
pub struct ExtraReference {
    pub offset: u32,
    /// Four or eight bytes.
    pub size: u8,
    pub addend: i64,
    pub target: ExtraTarget,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExtraTarget {
    /// A function or an object that the unit keeps.
    Symbol(SymbolId),
    /// A thread-local object's offset in its module's block.
    TlsOffset(SymbolId),
    /// The start of one of the extra sections.
    Section(&'static str),
    /// Where an entry of a fragment's `lines` is. Only a function with a listing has marks.
    Mark { function: SymbolId, index: u32 },
    /// The end of a function with a listing.
    End(SymbolId),
}

impl ExtraSection {
    pub(crate) fn section(&self, target: &brisk_target::Target) -> Section {
        let plain = Section::usual(target, self.name.as_bytes());
        match self.fate {
            Fate::Usual => plain,
            Fate::Dropped => Section { flags: elf::SHF_EXCLUDE, ..plain },
            Fate::Kept => Section { flags: elf::SHF_GNU_RETAIN, ..plain },
        }
    }
}

impl ExtraTarget {
    /// Writes the local label that stands for it in assembly text. A symbol has none.
    pub fn write_label(self, text: &mut Vec<u8>, is_darwin: bool) {
        let prefix = crate::local_prefix(is_darwin);
        match self {
            Self::Symbol(_) | Self::TlsOffset(_) => {}
            Self::Section(name) => put!(text, "{prefix}S{name}"),
            Self::Mark { function, index } => put!(text, "{prefix}M{}_{index}", function.index()),
            Self::End(function) => put!(text, "{prefix}E{}", function.index()),
        }
    }
}
