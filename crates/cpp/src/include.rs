//! Finding headers (C23 6.10.3).
//!
//! System calls are most of the cost of a small unit, so each path is tried once, and a directory that
//! lacks `bits/` is not asked for anything in it again. Directories stay open, so that the kernel need not walk to
//! them for each header. A file is read once, however often it is included.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use brisk_base::{HashMap, Loc, Name, Names};
use brisk_source::{Diagnostics, FileId, Warning};
use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags};

use crate::literal::between_quotes;
use crate::source::Reach;
use crate::{Kind, Options, Preprocessor, Token, headers, words};

/// How the name of a header inside the binary starts.
pub(crate) const BUILT_IN_PREFIX: &[u8] = b"<briskcc/";

pub(crate) struct Header {
    pub name: FileId,
    pub text: Range<u32>,
    pub guard: Option<Name>,
    pub entered: bool,
    pub once: bool,
    listed: bool,
}

impl Header {
    pub fn new(name: FileId, text: Range<u32>) -> Header {
        Header { name, text, guard: None, entered: false, once: false, listed: false }
    }
}

pub(crate) struct HeaderName {
    pub path: Vec<u8>,
    pub angled: bool,
    /// `Loc::NONE` on the command line, where a search starts in the working directory.
    pub loc: Loc,
}

#[derive(Clone, Copy)]
pub(crate) struct Found {
    pub header: usize,
    pub system: bool,
    pub next_directory: Option<usize>,
}

struct Directory {
    /// Ends in a slash, or is empty for the compiler's own headers.
    prefix: Vec<u8>,
    system: bool,
    holds_frameworks: bool,
    handle: Option<OwnedFd>,
}

/// Many directories, or many units at once, must not use up the files that a process may have open.
const MOST_HANDLES: usize = 128;

/// What the tag of a path in [`Search::paths`] says. From `FIRST_HEADER` on, it is an index.
const UNTRIED: u32 = 0;
const MISSING: u32 = 1;
const FIRST_HEADER: u32 = 2;

const READING: OFlags = OFlags::RDONLY.union(OFlags::CLOEXEC);

#[derive(Default)]
pub(crate) struct Search {
    directories: Vec<Directory>,
    /// Where a search for `<name>` starts.
    first_angled: usize,
    paths: Names,
    /// By the name as written and the directory that the search started at.
    results: HashMap<(Name, u32), Found>,
    /// The headers that have `#pragma once`, by their size.
    once: HashMap<usize, Vec<usize>>,
}

pub(crate) fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn is_relative(path: &[u8]) -> bool {
    !path.starts_with(b"/")
}

/// A directory's device and number, and a handle on it if one can be spared.
fn examine(path: &Path) -> Option<((u64, u64), Option<OwnedFd>)> {
    let handle = rustix::fs::open(path, READING | OFlags::DIRECTORY, Mode::empty()).ok();
    let handle = handle.filter(|handle| (handle.as_raw_fd() as usize) < MOST_HANDLES);
    let status = handle.as_ref().map_or_else(|| rustix::fs::stat(path), rustix::fs::fstat).ok()?;
    FileType::from_raw_mode(status.st_mode).is_dir().then_some(((status.st_dev, status.st_ino), handle))
}

impl Directory {
    /// Where the kernel is to start, and what is then left of a path in this directory.
    fn locate<'a>(&'a self, path: &'a [u8]) -> (BorrowedFd<'a>, &'a Path) {
        match &self.handle {
            Some(handle) => (handle.as_fd(), path_of(&path[self.prefix.len()..])),
            None => (CWD, path_of(path)),
        }
    }
}

impl Search {
    /// As in gcc, a directory is searched once, and one that is a system directory keeps its place as such.
    pub fn new(options: &Options, diagnostics: &mut Diagnostics) -> Search {
        let mut seen = Vec::new();
        let mut chain = |paths: &[std::path::PathBuf], system: bool, seen: &mut Vec<(u64, u64)>| {
            let mut directories = Vec::new();
            for path in paths {
                match examine(path) {
                    Some((identity, _)) if seen.contains(&identity) => {}
                    Some((identity, handle)) => {
                        seen.push(identity);
                        let mut prefix = path.as_os_str().as_bytes().to_vec();
                        if !prefix.ends_with(b"/") {
                            prefix.push(b'/');
                        }
                        directories.push(Directory { prefix, system, holds_frameworks: false, handle });
                    }
                    None if system => {}
                    None => {
                        let message = format_args!("{}: No such file or directory", path.display());
                        diagnostics.warn(Warning::MissingIncludeDirs, Loc::NONE, message);
                    }
                }
            }
            directories
        };
        let mut system = chain(&options.system_directories, true, &mut seen);
        system.extend(options.built_in_headers.then(|| Directory {
            prefix: Vec::new(),
            system: true,
            holds_frameworks: false,
            handle: None,
        }));
        system.extend(chain(&options.standard_directories, true, &mut seen));
        let mut directories = chain(&options.quote_directories, false, &mut seen.clone());
        let first_angled = directories.len();
        directories.extend(chain(&options.include_directories, false, &mut seen));
        let frameworks = |directory| Directory { holds_frameworks: true, ..directory };
        directories.extend(chain(&options.framework_directories, false, &mut Vec::new()).into_iter().map(frameworks));
        directories.extend(system);
        directories
            .extend(chain(&options.system_framework_directories, true, &mut Vec::new()).into_iter().map(frameworks));
        Search { directories, first_angled, ..Search::default() }
    }
}

impl Preprocessor {
    pub(crate) fn include_directive(&mut self, directive: Token) {
        if !directive.is(words::INCLUDE) {
            let name = self.names.text(directive.name());
            self.diagnostics.warn(Warning::Pedantic, directive.loc, format_args!("#{name} is a GCC extension"));
        }
        let mut name = self.written_header_name();
        if name.is_none() || self.text.byte(self.at) != b'\n' && !self.file.system {
            name = self.with_line(|this| {
                let name = name.or_else(|| this.header_name(directive))?;
                let extra = this.operand();
                this.report_extra(extra, directive, Warning::Extension);
                Some(name)
            });
        }
        self.skip_line();
        let Some(name) = name else { return };
        let (depth, most) = (self.suspended.len(), self.options.max_include_depth);
        if name.path.is_empty() {
            self.diagnostics.error(name.loc, "empty filename in #include");
        } else if depth + 1 >= most as usize {
            let advice = "use -fmax-include-depth=DEPTH to increase the maximum";
            self.fatal(name.loc, format_args!("#include nested depth exceeds maximum of {most} ({advice})"));
        } else {
            if directive.is(words::IMPORT)
                && let Ok(found) = self.find_header(&name, false)
            {
                if !self.headers[found.header].entered {
                    self.include(&name, false);
                }
                return self.include_once(found.header);
            }
            self.include(&name, directive.is(words::INCLUDE_NEXT));
        }
    }

    /// A name that stands in the text between `<>` or `""`, where nothing is an escape or a comment.
    pub(crate) fn written_header_name(&mut self) -> Option<HeaderName> {
        let open = self.text.past_blanks(self.at).ok()?;
        let closer = match self.text.byte(open) {
            b'<' => b'>',
            b'"' => b'"',
            _ => return None,
        };
        let close = self.text.find(open + 1, |lanes| lanes.is(closer).or(lanes.is(b'\n')));
        (close < self.text.end && self.text.byte(close) == closer).then(|| {
            self.at = close + 1;
            let path = self.text.slice(open + 1..close).to_vec();
            HeaderName { path, angled: closer == b'>', loc: Loc(open as u32) }
        })
    }

    /// A name that is made of the tokens in the stream.
    pub(crate) fn header_name(&mut self, operator: Token) -> Option<HeaderName> {
        let written = self.stream.tokens[self.stream.at].kind == Kind::Less && self.active == 0;
        let first = self.expanded();
        if first.kind == Kind::String && self.spelling(first).starts_with(b"\"") {
            return Some(HeaderName {
                path: between_quotes(&self.spelling(first)).to_vec(),
                angled: false,
                loc: first.loc,
            });
        }
        self.require(first, first.kind == Kind::Less, "\"FILENAME\" or <FILENAME>", operator)?;
        let written = written && !self.diagnostics.sources.in_macro(first.loc);
        let mut path = Vec::new();
        loop {
            let token = if written { self.raw(Reach::Unit) } else { self.expanded() };
            self.require(token, token.kind != Kind::End, "a closing '>'", operator)?;
            if token.kind == Kind::Greater {
                return Some(HeaderName { path, angled: true, loc: first.loc });
            } else if token.has_space() {
                path.push(b' ');
            }
            self.write_spelling(token, &mut path);
        }
    }

    pub(crate) fn include(&mut self, name: &HeaderName, next: bool) {
        let found = match self.find_header(name, next).or_else(|error| self.find_precompiled(name).ok_or(error)) {
            Ok(found) => found,
            Err(error) if error.kind() == io::ErrorKind::NotFound && self.options.missing_headers_are_generated => {
                return self.dependencies.push((name.path.clone(), self.file.system));
            }
            Err(error) => return self.unreadable(name.loc, &name.path, &error),
        };
        let Header { guard, once, .. } = self.headers[found.header];
        if once || guard.is_some_and(|guard| self.is_defined(guard)) || self.is_copy_of_once(found.header) {
            return;
        }
        self.list_dependency(found.header, found.system || self.file.system);
        if self.options.outlines_headers && name.loc != Loc::NONE {
            let path = self.diagnostics.sources.file_name(self.headers[found.header].name).as_os_str().as_bytes();
            self.header_outline.extend([&b".".repeat(self.suspended.len() + 1)[..], b" ", path, b"\n"].concat());
        }
        self.enter(found, self.diagnostics.sources.site(name.loc));
    }

    pub(crate) fn list_dependency(&mut self, header: usize, system: bool) {
        let header = &mut self.headers[header];
        let path = self.diagnostics.sources.file_name(header.name).as_os_str().as_bytes();
        let built_in = path.starts_with(b"<") && path.ends_with(b">");
        if !std::mem::replace(&mut header.listed, true) && !built_in {
            self.dependencies.push((path.to_vec(), system));
        }
    }

    pub(crate) fn include_once(&mut self, index: usize) {
        let header = &mut self.headers[index];
        if !std::mem::replace(&mut header.once, true) {
            self.search.once.entry(header.text.len()).or_default().push(index);
        }
    }

    /// Whether a header is another path to one with `#pragma once`: as in gcc, the same bytes and date.
    fn is_copy_of_once(&self, index: usize) -> bool {
        let (header, sources) = (&self.headers[index], &self.diagnostics.sources);
        let text = |header: &Header| sources.text.get(header.text.clone());
        let date = |header: &Header| fs::metadata(sources.file_name(header.name)).map(|metadata| metadata.mtime()).ok();
        let mut others =
            self.search.once.get(&header.text.len()).into_iter().flatten().map(|&other| &self.headers[other]);
        others.any(|other| text(other) == text(header) && date(other) == date(header))
    }

    /// The directory of the file that is being read, with its slash.
    pub(crate) fn current_directory(&self) -> &[u8] {
        let path = self.diagnostics.sources.file_name(self.headers[self.file.header].name).as_os_str().as_bytes();
        &path[..memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1)]
    }

    pub(crate) fn find_header(&mut self, name: &HeaderName, next: bool) -> io::Result<Found> {
        let not_found = || io::Error::from_raw_os_error(libc::ENOENT);
        if name.path.starts_with(b"/") {
            let header = self.try_path(&name.path)?.ok_or_else(not_found)?;
            return Ok(Found { header, system: false, next_directory: None });
        }
        let first = match self.file.next_directory {
            Some(first) if next => first,
            _ if name.angled => self.search.first_angled,
            _ => {
                let beside =
                    [if name.loc == Loc::NONE { b"./" } else { self.current_directory() }, &name.path].concat();
                if let Some(header) = self.try_path(&beside)? {
                    return Ok(Found { header, system: false, next_directory: Some(0) });
                }
                0
            }
        };
        let key = (self.search.paths.intern(&name.path), first as u32);
        if let Some(&found) = self.search.results.get(&key) {
            return Ok(found);
        }
        let mut path = Vec::with_capacity(128);
        for index in first..self.search.directories.len() {
            let Directory { ref prefix, system, holds_frameworks, .. } = self.search.directories[index];
            let (base, built_in) = (prefix.len(), prefix.is_empty());
            path.clear();
            path.extend_from_slice(prefix);
            path.extend_from_slice(&name.path);
            let folder = memchr::memchr(b'/', &name.path).map(|slash| &path[..=base + slash]);
            let header = match folder {
                _ if built_in => self.try_built_in(&name.path)?,
                _ if holds_frameworks => self.try_framework(&path[..base], &name.path)?,
                Some(folder) if !self.folder_exists(index, folder) => None,
                _ => self.try_in(Some(index), &path)?,
            };
            if let Some(header) = header {
                let found = Found { header, system, next_directory: Some(index + 1) };
                self.search.results.insert(key, found);
                return Ok(found);
            }
        }
        if let Some(path) = self.options.last_resort.as_ref().and_then(|finder| finder.find(&name.path))
            && let Some(header) = self.try_path(path.as_os_str().as_bytes())?
        {
            return Ok(Found { header, system: true, next_directory: None });
        }
        let header = self.try_umbrella(&name.path)?.ok_or_else(not_found)?;
        Ok(Found { header, system: self.file.system, next_directory: None })
    }

    /// Looks for `Name/file.h` in the framework of that name in `folder`.
    #[cold]
    fn try_framework(&mut self, folder: &[u8], name: &[u8]) -> io::Result<Option<usize>> {
        let Some(slash) = memchr::memchr(b'/', name) else { return Ok(None) };
        let inside = |headers: &[u8]| [folder, &name[..slash], b".framework/", headers, &name[slash..]].concat();
        match self.try_path(&inside(b"Headers"))? {
            None => self.try_path(&inside(b"PrivateHeaders")),
            found => Ok(found),
        }
    }

    /// A framework's headers also see the frameworks that are packed inside it, or beside them in an outer one.
    #[cold]
    fn try_umbrella(&mut self, name: &[u8]) -> io::Result<Option<usize>> {
        const ENDING: &[u8] = b".framework/";
        let here = self.current_directory();
        let Some(at) = memchr::memmem::find(here, ENDING).filter(|_| self.options.target.is_macos()) else {
            return Ok(None);
        };
        self.try_framework(&[&here[..at], ENDING, b"Frameworks/"].concat(), name)
    }

    fn folder_exists(&mut self, directory: usize, path: &[u8]) -> bool {
        let (start, rest) = self.search.directories[directory].locate(path);
        let paths = &mut self.search.paths;
        let key = paths.intern(path);
        if paths.tag(key) == UNTRIED {
            paths.set_tag(
                key,
                if rustix::fs::statat(start, rest, AtFlags::empty()).is_ok() { u32::MAX } else { MISSING },
            );
        }
        paths.tag(key) != MISSING
    }

    /// The header at a path, which `read` adds to the text if this is the first time.
    fn remembered(
        &mut self,
        path: &[u8],
        read: impl FnOnce(&Search, &mut brisk_source::Text) -> io::Result<Range<u32>>,
    ) -> io::Result<Option<usize>> {
        use io::ErrorKind::*;
        let key = self.search.paths.intern(path);
        if self.search.paths.tag(key) == UNTRIED {
            let tag = match read(&self.search, &mut self.diagnostics.sources.text) {
                Ok(piece) => FIRST_HEADER + self.add_header(path, piece)? as u32,
                Err(error) if matches!(error.kind(), NotFound | NotADirectory | IsADirectory) => MISSING,
                Err(error) => return Err(error),
            };
            self.search.paths.set_tag(key, tag);
        }
        let index = self.search.paths.tag(key).wrapping_sub(FIRST_HEADER) as usize;
        Ok((index < self.headers.len()).then_some(index))
    }

    fn try_path(&mut self, path: &[u8]) -> io::Result<Option<usize>> {
        let holds = |it: &Directory| it.handle.is_some() && path.strip_prefix(&*it.prefix).is_some_and(is_relative);
        self.try_in(self.search.directories.iter().take(MOST_HANDLES).position(holds), path)
    }

    fn try_in(&mut self, directory: Option<usize>, path: &[u8]) -> io::Result<Option<usize>> {
        self.remembered(path, |search, text| {
            let (start, rest) = directory.map_or((CWD, path_of(path)), |it| search.directories[it].locate(path));
            text.add_file(&rustix::fs::openat(start, rest, READING, Mode::empty())?.into())
        })
    }

    fn try_built_in(&mut self, name: &[u8]) -> io::Result<Option<usize>> {
        let Some(contents) = headers::find(self.options.target.arch, name) else { return Ok(None) };
        self.remembered(&[BUILT_IN_PREFIX, name, b">"].concat(), |_, text| text.add(contents.as_bytes()))
    }
}
