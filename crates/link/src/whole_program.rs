//! The linker's side of `-flto`.
//!
//! An object that was compiled with it has its usual code, its unit in a section that linkers drop, and a mark in
//! one that they keep. So a first, ordinary link finds every error, and its marks say which units the program took,
//! from archives too. An [`Optimizer`] makes new objects of those. The second link gets them, and blanks in place of
//! the objects that they stand for.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brisk_wild::MemoryFile;
use object::read::archive::ArchiveFile;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol};

use crate::command::Command;
use crate::{Image, Report, start};

pub const UNIT_SECTION: &str = ".briskcc.unit";
/// It holds the first bytes of the unit, which must tell it from any other.
pub const MARK_SECTION: &str = ".briskcc.mark";
pub const MARK_SIZE: usize = 8;

/// These change what a name means between objects, which would no longer be between objects.
const REDIRECTING_OPTIONS: [&str; 4] = ["wrap", "defsym", "muldefs", "allow-multiple-definition"];

type Elf<'a> = ElfFile64<'a, LittleEndian>;

pub trait Optimizer: std::fmt::Debug + Send + Sync {
    fn optimize(&self, program: &Program<'_>) -> Result<Vec<Merged>, String>;
}

pub struct Program<'a> {
    /// The objects with a unit that the link took.
    pub carriers: Vec<Carrier<'a>>,
    /// Every name that anything else might use: other objects, the command, the dynamic linker.
    pub outside: HashSet<&'a [u8]>,
}

pub struct Carrier<'a> {
    pub unit: &'a [u8],
    /// The object's global symbols, which a tool may have changed since it was compiled.
    pub globals: Vec<Global<'a>>,
}

pub struct Global<'a> {
    pub name: &'a [u8],
    pub is_defined: bool,
    pub is_weak: bool,
}

/// An object that stands for some of a program's carriers.
pub struct Merged {
    pub object: Vec<u8>,
    pub carriers: Vec<usize>,
}

/// Where a copy of a carrier is: a file, and the bytes in it.
type Place = (usize, Range<usize>);

/// The command for the second link, if there is anything to merge.
pub(crate) fn merge(
    command: &Command,
    first: &Image,
    optimizer: &dyn Optimizer,
    verbose: bool,
    report: &mut Report,
) -> Option<Result<Command, String>> {
    let image = Elf::parse(&*first.bytes).ok()?;
    let marks = image.section_by_name(MARK_SECTION)?.data().ok()?;
    let arguments = || command.arguments.iter().map(|word| word.as_encoded_bytes());
    let redirects = |word: &[u8]| {
        let option = word.split(|&byte| byte == b'=').next().unwrap_or(word);
        REDIRECTING_OPTIONS.iter().any(|name| option.ends_with(name.as_bytes()))
    };
    if arguments().any(redirects) {
        return None;
    }
    let files = read_again(&first.read, command)?;
    let mut survey = Survey {
        program: Program { carriers: Vec::new(), outside: HashSet::new() },
        taken: marks.chunks(MARK_SIZE).map(|mark| (mark, None)).collect(),
        places: Vec::new(),
    };
    survey.program.outside.extend(image.dynamic_symbols().filter_map(|symbol| symbol.name_bytes().ok()));
    // An option of one letter may be joined to its value, as in `-umain`.
    survey.program.outside.extend(arguments().flat_map(|word| words(word).chain(word.get(2..))));
    files.iter().enumerate().for_each(|(number, (_, bytes))| survey.file(number, bytes));

    let Survey { program, places, .. } = survey;
    let merged = match optimizer.optimize(&program) {
        Ok(merged) => merged,
        Err(message) => return Some(Err(message)),
    };
    let replaced = Vec::from_iter(merged.iter().flat_map(|it| &it.carriers).map(|&carrier| &places[carrier]));
    if verbose {
        report.messages.extend(format!("Link-time optimization merges {} units\n", replaced.len()).as_bytes());
    }
    let mut command = command.clone();
    let blanked = Vec::from_iter(replaced.into_iter().flatten());
    blank_out(&mut command, files, &blanked)?;
    for Merged { object, .. } in merged {
        // Coming first, it keeps an archive from supplying what it defines.
        command.push_object(Path::new("merged.o"), Arc::new(object));
        command.arguments.rotate_right(1);
    }
    Some(Ok(command))
}

fn read_again(paths: &[PathBuf], command: &Command) -> Option<Vec<(PathBuf, Vec<u8>)>> {
    let mut seen = HashSet::new();
    let read = |path: &PathBuf| match command.memory_files.iter().find(|file| file.path == *path) {
        Some(file) => Some((path.clone(), file.bytes.to_vec())),
        None => Some((path.clone(), fs::read(path).ok()?)),
    };
    paths.iter().filter(|path| seen.insert(path.as_os_str())).map(read).collect()
}

fn blank_out(command: &mut Command, mut files: Vec<(PathBuf, Vec<u8>)>, places: &[&Place]) -> Option<()> {
    let blank = start::blank(command.arch).write().ok()?;
    let mut is_changed = vec![false; files.len()];
    for (file, range) in places {
        files[*file].1[range.clone()].get_mut(..blank.len())?.copy_from_slice(&blank);
        is_changed[*file] = true;
    }
    let changed = files.into_iter().zip(is_changed).filter_map(|(file, is_changed)| is_changed.then_some(file));
    // Of two files with one path, the linker gets the first.
    command.memory_files.splice(..0, changed.map(|(path, bytes)| MemoryFile { path, bytes: Arc::new(bytes) }));
    (!places.is_empty()).then_some(())
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"_.$".contains(&byte))
}

struct Survey<'a> {
    program: Program<'a>,
    /// The marks in the first link, each with its carrier once that is found.
    taken: HashMap<&'a [u8], Option<usize>>,
    /// For each carrier.
    places: Vec<Vec<Place>>,
}

impl<'a> Survey<'a> {
    fn file(&mut self, number: usize, bytes: &'a [u8]) {
        match ArchiveFile::parse(bytes) {
            // The members of a thin archive are files of their own.
            Ok(archive) if archive.is_thin() => {}
            Ok(archive) => {
                for (start, size) in archive.members().flatten().map(|member| member.file_range()) {
                    let range = start as usize..(start + size) as usize;
                    self.member(bytes.get(range.clone()).unwrap_or_default(), (number, range));
                }
            }
            Err(_) => self.member(bytes, (number, 0..bytes.len())),
        }
    }

    fn member(&mut self, bytes: &'a [u8], place: Place) {
        // What is not an object is a script.
        let Ok(object) = Elf::parse(bytes) else { return self.program.outside.extend(words(bytes)) };
        if object.kind() != ObjectKind::Relocatable {
            return;
        }
        let globals = object.symbols().filter(|symbol| symbol.is_global()).map(|symbol| Global {
            name: symbol.name_bytes().unwrap_or_default(),
            is_defined: !symbol.is_undefined(),
            is_weak: symbol.is_weak(),
        });
        let unit = object.section_by_name(UNIT_SECTION).and_then(|section| section.data().ok()).unwrap_or_default();
        let Some(carrier) = unit.get(..MARK_SIZE).and_then(|mark| self.taken.get_mut(mark)) else {
            return self.program.outside.extend(globals.map(|global| global.name));
        };
        match *carrier {
            Some(twin) if self.program.carriers[twin].unit == unit => self.places[twin].push(place),
            Some(_) => self.program.outside.extend(globals.map(|global| global.name)),
            None => {
                *carrier = Some(self.places.len());
                self.places.push(vec![place]);
                self.program.carriers.push(Carrier { unit, globals: globals.collect() });
            }
        }
    }
}
