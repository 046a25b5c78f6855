//! From gimli's addresses and sections to the object writer's.

use brisk_object::{ExtraReference, ExtraSection, ExtraTarget, Fate};
use brisk_symbols::SymbolId;
use gimli::LittleEndian;
use gimli::write::{Address, DwarfUnit, EndianVec, RelocateWriter, Relocation, RelocationTarget, Sections};

use crate::Code;

/// What each of gimli's symbol numbers stands for.
#[derive(Default)]
pub(crate) struct Addresses(Vec<ExtraTarget>);

impl Addresses {
    fn add(&mut self, target: ExtraTarget, addend: u32) -> Address {
        self.0.push(target);
        Address::Symbol { symbol: self.0.len() - 1, addend: addend.into() }
    }

    pub fn symbol(&mut self, symbol: SymbolId, offset: u32) -> Address {
        self.add(ExtraTarget::Symbol(symbol), offset)
    }

    pub fn thread_offset(&mut self, symbol: SymbolId) -> Address {
        self.add(ExtraTarget::TlsOffset(symbol), 0)
    }

    /// The address of a function's mark, or of its end for the number after the last.
    pub fn mark(&mut self, code: &Code, number: usize) -> Address {
        match (code.size, code.marks.get(number)) {
            (Some(size), mark) => self.symbol(code.symbol, mark.map_or(size, |&(offset, _)| offset)),
            (None, Some(_)) => self.add(ExtraTarget::Mark { function: code.symbol, index: number as u32 }, 0),
            (None, None) => self.add(ExtraTarget::End(code.symbol), 0),
        }
    }
}

#[derive(Clone)]
struct Section {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<Relocation>,
}

impl RelocateWriter for Section {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

pub(crate) fn write(dwarf: &mut DwarfUnit, addresses: &Addresses) -> Vec<ExtraSection> {
    let mut sections = Sections::new(Section { bytes: EndianVec::new(LittleEndian), relocations: Vec::new() });
    dwarf.write(&mut sections).expect("the entries are valid for their version");
    let reference = |relocation: &Relocation| {
        let target = match relocation.target {
            RelocationTarget::Symbol(number) => addresses.0[number],
            RelocationTarget::Section(section) => ExtraTarget::Section(section.name()),
        };
        ExtraReference { offset: relocation.offset as u32, size: relocation.size, addend: relocation.addend, target }
    };
    let mut written = Vec::new();
    let Ok(()) = sections.for_each_mut(|id, section| {
        if !section.bytes.slice().is_empty() {
            let mut references: Vec<_> = section.relocations.iter().map(reference).collect();
            references.sort_by_key(|reference| reference.offset);
            written.push(ExtraSection { name: id.name(), bytes: section.bytes.take(), fate: Fate::Usual, references });
        }
        Ok::<_, std::convert::Infallible>(())
    });
    written
}
