//! Where everything goes in the one block of memory that holds the objects.
//!
//! ```text
//! | code and constants | links | (page boundary) | variables |
//! ```
//!
//! The process's own functions may be further away than a call can reach. So each symbol that needs it gets a *link*:
//! its full address, which also serves as its entry in the global offset table, and a jump through that.

use brisk_base::HashMap;
use object::read::elf::{ElfFile64, ElfSection64, SectionHeader};
use object::{Architecture, LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol, RelocationFlags};
use object::{RelocationTarget, SymbolIndex, SymbolSection, elf};

use crate::relocate::{self, LINK_SIZE, Site};
use crate::{Error, Resolve};

pub(crate) type File<'a> = ElfFile64<'a, LittleEndian>;
type Section<'a, 'file> = ElfSection64<'a, 'file, LittleEndian>;

/// Code reaches its data by offsets of 32 bits.
const LARGEST_IMAGE: usize = 1 << 31;

struct Input<'a> {
    file: File<'a>,
    /// The place of each section that is loaded.
    offsets: Vec<Option<usize>>,
}

struct Definition {
    offset: usize,
    is_weak: bool,
}

pub(crate) struct Layout<'a> {
    architecture: Architecture,
    page_size: usize,
    inputs: Vec<Input<'a>>,
    globals: HashMap<&'a [u8], Definition>,
    /// The place of each link, by the number of the input and its symbol there.
    links: HashMap<(usize, SymbolIndex), usize>,
    /// The first part, which is never written once it is loaded.
    pub sealed_size: usize,
    pub size: usize,
}

fn unsupported<T>(what: &str) -> Result<T, Error> {
    Err(Error::Other(format!("{what} cannot be loaded into this process")))
}

/// Whether a section is writable, if it is loaded at all.
fn is_writable(section: &Section<'_, '_>) -> Result<Option<bool>, Error> {
    let header = section.elf_section_header();
    let has = |flag: elf::SectionFlags| header.sh_flags(LittleEndian).0 & flag.0 != 0;
    match header.sh_type(LittleEndian) {
        _ if !has(elf::SHF_ALLOC) || section.name_bytes()? == b".eh_frame" => Ok(None),
        _ if has(elf::SHF_TLS) => unsupported("a thread-local variable"),
        elf::SHT_FINI_ARRAY | elf::SHT_PREINIT_ARRAY => unsupported("a destructor"),
        _ => Ok(Some(has(elf::SHF_WRITE))),
    }
}

impl<'a> Layout<'a> {
    pub fn new(objects: &[&'a [u8]], architecture: Architecture, page_size: usize) -> Result<Self, Error> {
        let (inputs, globals, links) = Default::default();
        let mut layout = Layout { architecture, page_size, inputs, globals, links, sealed_size: 0, size: 0 };
        for &bytes in objects {
            let file = File::parse(bytes)?;
            if file.architecture() != architecture || file.kind() != ObjectKind::Relocatable {
                return unsupported("a file that is not an object for this machine");
            }
            layout.inputs.push(Input { offsets: vec![None; file.elf_section_table().len()], file });
        }
        let mut inputs = std::mem::take(&mut layout.inputs);
        layout.place_sections(&mut inputs, false)?;
        layout.place_links(&inputs)?;
        layout.sealed_size = layout.reserve(0, page_size as u64)?;
        layout.place_sections(&mut inputs, true)?;
        inputs.iter().try_for_each(|input| layout.define_globals(input))?;
        Ok(Layout { inputs, ..layout })
    }

    fn reserve(&mut self, size: u64, align: u64) -> Result<usize, Error> {
        if align > self.page_size as u64 {
            return unsupported("an object that is aligned to more than a page");
        }
        let start = self.size.next_multiple_of(align.max(1) as usize);
        self.size = start.saturating_add(size as usize);
        if self.size >= LARGEST_IMAGE { unsupported("2 GiB of code and data") } else { Ok(start) }
    }

    fn place_sections(&mut self, inputs: &mut [Input<'a>], writable: bool) -> Result<(), Error> {
        for input in inputs {
            for section in input.file.sections() {
                if is_writable(&section)? == Some(writable) {
                    input.offsets[section.index().0] = Some(self.reserve(section.size(), section.align())?);
                }
            }
        }
        Ok(())
    }

    fn place_links(&mut self, inputs: &[Input<'a>]) -> Result<(), Error> {
        for (number, input) in inputs.iter().enumerate() {
            let loaded = input.file.sections().filter(|section| input.offsets[section.index().0].is_some());
            for (_, relocation) in loaded.flat_map(|section| section.relocations()) {
                if let (RelocationTarget::Symbol(index), RelocationFlags::Elf { r_type }) =
                    (relocation.target(), relocation.flags())
                    && (relocate::uses_table(r_type) || input.file.symbol_by_index(index)?.is_undefined())
                    && !self.links.contains_key(&(number, index))
                {
                    let offset = self.reserve(LINK_SIZE as u64, 8)?;
                    self.links.insert((number, index), offset);
                }
            }
        }
        Ok(())
    }

    fn define_globals(&mut self, input: &Input<'a>) -> Result<(), Error> {
        for symbol in input.file.symbols().filter(|symbol| symbol.is_global()) {
            let offset = match symbol.section() {
                _ if symbol.elf_symbol().st_type() == elf::STT_GNU_IFUNC => return unsupported("an indirect function"),
                SymbolSection::Common => self.reserve(symbol.size(), symbol.elf_symbol().st_value.get(LittleEndian))?,
                _ if let Some(offset) = input.offset_of(&symbol) => offset,
                _ => continue,
            };
            let (name, is_weak) = (symbol.name_bytes()?, symbol.is_weak() || symbol.is_common());
            match self.globals.get(name) {
                Some(_) if is_weak => {}
                Some(Definition { is_weak: false, .. }) => {
                    return Err(Error::Other(format!("multiple definition of '{}'", String::from_utf8_lossy(name))));
                }
                _ => _ = self.globals.insert(name, Definition { offset, is_weak }),
            }
        }
        Ok(())
    }

    pub fn globals(&self) -> impl Iterator<Item = (&[u8], usize)> {
        self.globals.iter().map(|(&name, definition)| (name, definition.offset))
    }

    /// Where the address of each constructor is, in the order in which they run.
    pub fn constructors(&self) -> Vec<usize> {
        let mut found = Vec::new();
        for input in &self.inputs {
            for section in input.file.sections() {
                if let Some(start) = input.offsets[section.index().0]
                    && section.elf_section_header().sh_type(LittleEndian) == elf::SHT_INIT_ARRAY
                {
                    let suffix = section.name().ok().and_then(|name| name.rsplit('.').next()?.parse().ok());
                    found.extend(
                        (0..section.size() as usize / 8).map(|at| (suffix.unwrap_or(u32::MAX), start + 8 * at)),
                    );
                }
            }
        }
        found.sort_unstable();
        found.into_iter().map(|(_priority, offset)| offset).collect()
    }

    /// Writes the image as it must be at the address `base`.
    pub fn fill(&self, memory: &mut [u8], base: usize, resolve: Resolve<'_>) -> Result<(), Error> {
        let mut undefined = Vec::new();
        for (number, input) in self.inputs.iter().enumerate() {
            // Asking the process is slow, so each symbol is looked up once.
            let mut addresses = vec![None; input.file.elf_symbol_table().len()];
            for section in input.file.sections() {
                let Some(start) = input.offsets[section.index().0] else { continue };
                let (contents, end) = (section.data()?, start + section.size() as usize);
                memory[start..][..contents.len()].copy_from_slice(contents);
                for (offset, relocation) in section.relocations() {
                    let (RelocationTarget::Symbol(index), RelocationFlags::Elf { r_type }) =
                        (relocation.target(), relocation.flags())
                    else {
                        return unsupported("a relocation with no symbol");
                    };
                    let (symbol, link) = (input.file.symbol_by_index(index)?, self.links.get(&(number, index)));
                    let name = String::from_utf8_lossy(symbol.name_bytes()?);
                    let found = addresses[index.0].get_or_insert_with(|| {
                        let global = self.globals.get(name.as_bytes()).filter(|_| symbol.is_global());
                        let own = global.map(|definition| definition.offset).or_else(|| input.offset_of(&symbol));
                        let found = own.map(|offset| base.wrapping_add(offset)).or_else(|| resolve(&name));
                        found.or(symbol.is_weak().then_some(0))
                    });
                    let Some(target) = *found else {
                        undefined.push(name.into_owned());
                        continue;
                    };
                    if let Some(&link) = link {
                        relocate::write_link(self.architecture, &mut memory[link..][..LINK_SIZE], target as u64);
                    }
                    let site = Site {
                        place: ((base + start) as u64).wrapping_add(offset),
                        target: target as u64,
                        addend: relocation.addend(),
                        link: link.map(|link| (base + link) as u64),
                    };
                    let field = memory[start..end].get_mut(offset as usize..).unwrap_or_default();
                    if relocate::apply(r_type, site, field).is_none() {
                        return unsupported(&format!("a reference to '{name}' by a relocation of type {}", r_type.0));
                    }
                }
            }
        }
        undefined.sort_unstable();
        undefined.dedup();
        if undefined.is_empty() { Ok(()) } else { Err(Error::Undefined(undefined)) }
    }
}

impl<'a> Input<'a> {
    fn offset_of(&self, symbol: &impl ObjectSymbol<'a>) -> Option<usize> {
        (*self.offsets.get(symbol.section_index()?.0)?)?.checked_add(symbol.address() as usize)
    }
}
