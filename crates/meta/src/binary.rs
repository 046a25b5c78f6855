//! Finding the notes in objects, archives, shared libraries and executables.

use std::path::Path;

use object::read::archive::ArchiveFile;
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::read::macho::{FatArch, MachOFatFile, MachOFile64};
use object::{FileKind, LittleEndian, Object, ObjectSection, elf, macho};

use crate::{Error, Module, note};

/// It is a note that is loaded with the program, because no linker and no `strip` drops those.
pub const ELF_SECTION: &str = ".note.brisk";
/// With its segment.
pub const MACH_O_SECTION: &str = "__TEXT,__brisk_meta";

/// The modules of a binary, or of a bare run of notes, in their order there. It may have none.
pub fn read(bytes: &[u8]) -> Result<Vec<Module>, Error> {
    Reader::read(bytes, None)
}

/// Unlike [`read`], it can follow a thin archive to its members.
pub fn read_file(path: &Path) -> Result<Vec<Module>, Error> {
    Reader::read(&load(path)?, path.parent())
}

fn load(path: &Path) -> Result<Vec<u8>, Error> {
    // A device may never end.
    if !std::fs::metadata(path).map_err(Error::Io)?.is_file() {
        return Err(Error::UnknownFormat);
    }
    std::fs::read(path).map_err(Error::Io)
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        Error::Damaged(error.to_string())
    }
}

struct Reader<'a> {
    modules: Vec<Module>,
    /// How many more bytes of notes there can be. Without it, tables that name one range many times
    /// would multiply the work.
    room: usize,
    folder: Option<&'a Path>,
}

impl<'a> Reader<'a> {
    fn read(bytes: &[u8], folder: Option<&'a Path>) -> Result<Vec<Module>, Error> {
        let mut reader = Reader { modules: Vec::new(), room: bytes.len(), folder };
        match FileKind::parse(bytes) {
            _ if note::starts_with_ours(bytes) => reader.notes(bytes, false),
            Ok(FileKind::MachOFat32) => reader.universal::<macho::FatArch32>(bytes),
            Ok(FileKind::MachOFat64) => reader.universal::<macho::FatArch64>(bytes),
            _ => reader.archive_or_object(bytes),
        }?;
        Ok(reader.modules)
    }

    fn notes(&mut self, bytes: &[u8], shared: bool) -> Result<(), Error> {
        self.room = self.room.checked_sub(bytes.len()).ok_or(Error::Damaged("its parts overlap".into()))?;
        note::decode_all(bytes, shared, &mut self.modules)
    }

    fn universal<Arch: FatArch>(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let mut room = bytes.len();
        for arch in MachOFatFile::<Arch>::parse(bytes)?.arches() {
            let part = arch.data(bytes)?;
            room = room.checked_sub(part.len()).ok_or(Error::Damaged("its parts overlap".into()))?;
            self.archive_or_object(part)?;
        }
        Ok(())
    }

    fn archive_or_object(&mut self, bytes: &[u8]) -> Result<(), Error> {
        if !bytes.starts_with(&object::archive::MAGIC) && !bytes.starts_with(&object::archive::THIN_MAGIC) {
            return self.object(bytes);
        }
        for member in ArchiveFile::parse(bytes)?.members() {
            let member = member?;
            let name = String::from_utf8_lossy(member.name());
            let result = if member.is_thin() { self.thin_member(&name) } else { self.object(member.data(bytes)?) };
            match result {
                // An archive may hold any file.
                Ok(()) | Err(Error::UnknownFormat) => {}
                Err(error) => return Err(Error::Member(name.into(), error.into())),
            }
        }
        Ok(())
    }

    fn thin_member(&mut self, name: &str) -> Result<(), Error> {
        let folder = self.folder.ok_or(Error::Io(std::io::Error::other("a thin archive must be read by its path")))?;
        let bytes = load(&folder.join(name))?;
        self.room = bytes.len();
        self.object(&bytes)
    }

    fn object(&mut self, bytes: &[u8]) -> Result<(), Error> {
        if bytes.starts_with(b"\x7fELF\x02\x01") {
            return self.elf(bytes);
        } else if !bytes.starts_with(b"\xcf\xfa\xed\xfe") {
            return Err(Error::UnknownFormat);
        }
        let wanted = MACH_O_SECTION.rsplit(',').next();
        for section in MachOFile64::<LittleEndian>::parse(bytes)?.sections() {
            if section.name().ok() == wanted {
                self.notes(section.data()?, false)?;
            }
        }
        Ok(())
    }

    fn elf(&mut self, bytes: &[u8]) -> Result<(), Error> {
        let (header, endian) = (elf::FileHeader64::<LittleEndian>::parse(bytes)?, LittleEndian);
        let sections = header.sections(endian, bytes)?;
        for section in sections.iter() {
            // A linker script may gather all notes in one section.
            let is_ours = sections.section_name(endian, section)? == ELF_SECTION.as_bytes();
            if is_ours || section.sh_type(endian) == elf::SHT_NOTE {
                self.notes(section.data(endian, bytes)?, !is_ours)?;
            }
        }
        if sections.is_empty() {
            for segment in header.program_headers(endian, bytes)?.iter().filter(|it| it.p_type(endian) == elf::PT_NOTE)
            {
                let notes = segment.data(endian, bytes).map_err(|_| Error::Damaged("a segment is cut short".into()))?;
                self.notes(notes, true)?;
            }
        }
        Ok(())
    }
}
