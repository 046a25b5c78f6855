//! Loads ELF objects into the running process, with no file and no linker.
//!
//! It reads the same objects that a linker would get, so code from any back end can be loaded. `layout`
//! gives each section a place, `relocate` fills in the addresses, and `process` holds what asks the system.

mod layout;
mod process;
mod relocate;

use std::fmt;

use brisk_base::HashMap;
use memmap2::MmapMut;

use crate::layout::Layout;
pub use crate::process::process_symbol;

/// Why objects could not be loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// Nothing defines these symbols.
    Undefined(Vec<String>),
    /// Anything else, as a sentence.
    Other(String),
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Undefined(names) => write!(out, "undefined reference to '{}'", names.join("', '")),
            Error::Other(message) => out.write_str(message),
        }
    }
}

impl std::error::Error for Error {}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        Error::Other(format!("the object is damaged: {error}"))
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Error::Other(format!("cannot get memory for the code: {error}"))
    }
}

/// Gives the address of a symbol that the objects do not define.
pub type Resolve<'a> = &'a dyn Fn(&str) -> Option<usize>;

/// Loaded code and data, which are freed when this is dropped. No page is both writable and executable.
pub struct Image {
    memory: MmapMut,
    /// The offset of each global symbol.
    symbols: HashMap<Box<[u8]>, usize>,
    /// The offsets that hold the addresses of the constructors that have yet to run.
    constructors: Vec<usize>,
}

impl Image {
    /// The objects must be position-independent, and for this machine. None of their code is run.
    pub fn load(objects: &[&[u8]], resolve: Resolve<'_>) -> Result<Image, Error> {
        let layout = Layout::new(objects, process::ARCHITECTURE, process::page_size())?;
        let mut memory = MmapMut::map_anon(layout.size.max(1))?;
        let base = memory.as_ptr().expose_provenance();
        layout.fill(&mut memory, base, resolve)?;
        process::make_executable(&mut memory[..layout.sealed_size])?;
        let symbols = layout.globals().map(|(name, offset)| (name.into(), offset)).collect();
        Ok(Image { memory, symbols, constructors: layout.constructors() })
    }

    /// The address of a global symbol that the objects define.
    pub fn address(&self, name: &str) -> Option<*mut u8> {
        Some(self.memory.as_ptr().wrapping_add(*self.symbols.get(name.as_bytes())?).cast_mut())
    }
}

/// The bytes that [`Image::load`] would place at `base` on a machine of the objects' own kind, with the offset of
/// `entry` in them. This is how another machine's relocations are tested.
pub fn image_at(objects: &[&[u8]], base: usize, resolve: Resolve<'_>, entry: &str) -> Result<(Vec<u8>, usize), Error> {
    let first = objects.first().copied().unwrap_or_default();
    let layout = Layout::new(objects, object::Object::architecture(&layout::File::parse(first)?), 4096)?;
    let mut bytes = vec![0; layout.size];
    layout.fill(&mut bytes, base, resolve)?;
    let found = layout.globals().find(|&(name, _)| name == entry.as_bytes());
    Ok((bytes, found.ok_or_else(|| Error::Undefined(vec![entry.into()]))?.1))
}
