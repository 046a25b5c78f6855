//! From a location to a file, a line and a column, worked out only when someone asks.
//!
//! A plain location is an offset into the unit's [`Text`]. Each inclusion of a file has text of its
//! own, so an offset also says which `#include` led there. A token that comes from a macro's body has
//! the top bit set; the rest is the number of an [`Expansion`] and the token's offset in the body.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use brisk_base::{Loc, Name, Names};

use crate::text::{Recent, Text};

const IN_MACRO: u32 = 1 << 31;
/// One expansion record covers this many bits of offset; a longer body takes several in a row.
const BODY_BITS: u32 = 8;
/// Newlines are counted once for each block of this many bytes.
const BLOCK: usize = 256;

/// The name of a file. Ids are dense and count from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(Name);

impl FileId {
    pub fn index(self) -> usize {
        self.0.index()
    }
}

/// Lines and columns count from one, columns in bytes. `Loc::NONE` is at line zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub file: FileId,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Expansion {
    /// The macro's name where it was used, which may be in another expansion.
    pub site: Loc,
    /// A place in the macro's body.
    pub spelling: Loc,
}

/// What the text is called from some offset on: the start of a file, or the line after a `#line`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineMark {
    pub start: u32,
    pub file: FileId,
    pub line: u32,
    pub system: bool,
    pub included_from: Loc,
}

struct Inclusion {
    end: u32,
    first: LineMark,
    later: Vec<LineMark>,
    /// The number of newlines before each block, as far as anyone has asked.
    newlines: Mutex<Vec<u32>>,
}

pub struct Sources {
    /// There has been a `#line` or a line marker, so the text was probably written by a program.
    pub is_generated: bool,
    pub text: Text,
    /// In the order of their text.
    inclusions: Vec<Inclusion>,
    recent: Recent,
    expansions: Vec<Expansion>,
    file_names: Names,
}

impl Default for Sources {
    fn default() -> Self {
        Sources {
            is_generated: false,
            text: Text::new(),
            inclusions: Vec::new(),
            recent: Recent::default(),
            expansions: Vec::new(),
            file_names: Names::default(),
        }
    }
}

impl Sources {
    pub fn file_id(&mut self, name: &[u8]) -> FileId {
        FileId(self.file_names.intern(name))
    }

    pub fn file_name(&self, file: FileId) -> &Path {
        let known = file.index() < self.file_names.count();
        Path::new(OsStr::from_bytes(if known { self.file_names.bytes(file.0) } else { b"<built-in>" }))
    }

    /// Says that the newest piece of text is a file.
    pub fn begin_file(&mut self, piece: Range<u32>, file: FileId, system: bool, included_from: Loc) {
        let first = LineMark { start: piece.start, file, line: 1, system, included_from };
        self.inclusions.push(Inclusion { end: piece.end, first, later: Vec::new(), newlines: Mutex::default() });
    }

    /// A file's marks must come in the order of their offsets.
    pub fn add_line_mark(&mut self, mark: LineMark) {
        if let Some(index) = self.inclusion_index(mark.start) {
            self.inclusions[index].later.push(mark);
        }
    }

    /// Records that a macro body of `length` bytes is expanded at `site`. Adding a token's offset in
    /// the body to the result gives its location. `None` means that the records have run out.
    #[inline]
    pub fn expand(&mut self, site: Loc, body: u32, length: u32) -> Option<Loc> {
        let first = self.expansions.len() as u32;
        let extra = length >> BODY_BITS;
        if first + extra >= IN_MACRO >> BODY_BITS {
            return None;
        }
        self.expansions.push(Expansion { site, spelling: Loc(body) });
        for part in 0..extra {
            self.expansions.push(Expansion { site, spelling: Loc(body + ((part + 1) << BODY_BITS)) });
        }
        Some(Loc(IN_MACRO | first << BODY_BITS))
    }

    /// The state to give [`Sources::forget_expansions`].
    #[inline]
    pub fn expansion_count(&self) -> usize {
        self.expansions.len()
    }

    /// Drops the newest records, when no location refers to them any more.
    #[inline]
    pub fn forget_expansions(&mut self, count: usize) {
        self.expansions.truncate(count);
    }

    /// Whether the token comes from a macro's body. A body of one token counts as written in place.
    #[inline]
    pub fn in_macro(&self, loc: Loc) -> bool {
        loc.0 & IN_MACRO != 0
    }

    #[inline]
    pub fn expansion(&self, loc: Loc) -> Option<Expansion> {
        let record = self.expansions.get((loc.0.checked_sub(IN_MACRO)? >> BODY_BITS) as usize)?;
        Some(Expansion { site: record.site, spelling: Loc(record.spelling.0 + (loc.0 & ((1 << BODY_BITS) - 1))) })
    }

    /// The place in a file that a token counts as being at: the use of the outermost macro.
    #[inline]
    pub fn site(&self, mut loc: Loc) -> Loc {
        while let Some(expansion) = self.expansion(loc) {
            loc = expansion.site;
        }
        loc
    }

    fn inclusion_index(&self, at: u32) -> Option<usize> {
        let index = self.recent.find(&self.inclusions, at, |inclusion| inclusion.first.start)?;
        (at <= self.inclusions[index].end + 1).then_some(index)
    }

    fn inclusion(&self, at: u32) -> Option<(&Inclusion, &LineMark)> {
        let inclusion = &self.inclusions[self.inclusion_index(at)?];
        let before = &inclusion.later[..inclusion.later.partition_point(|mark| mark.start <= at)];
        Some((inclusion, before.last().unwrap_or(&inclusion.first)))
    }

    pub fn line_mark(&self, loc: Loc) -> Option<LineMark> {
        self.inclusion(self.site(loc).0).map(|(_, mark)| *mark)
    }

    /// Whether a system header, or a macro that one defines, holds the token.
    pub fn in_system_header(&self, loc: Loc) -> bool {
        let is_system = |loc| self.line_mark(loc).is_some_and(|mark| mark.system);
        is_system(loc) || self.expansion(loc).is_some_and(|expansion| is_system(expansion.spelling))
    }

    fn newlines_before(&self, inclusion: &Inclusion, at: u32) -> u32 {
        let text = self.text.get(inclusion.first.start..at);
        let mut counts = inclusion.newlines.lock().unwrap_or_else(PoisonError::into_inner);
        let (blocks, rest) = text.as_chunks::<BLOCK>();
        let mut total = counts.last().copied().unwrap_or(0);
        let unseen = blocks.get(counts.len()..).unwrap_or_default();
        counts.extend(unseen.iter().map(|block| {
            total += count_newlines(block);
            total
        }));
        blocks.len().checked_sub(1).map_or(0, |last| counts[last]) + memchr::memchr_iter(b'\n', rest).count() as u32
    }

    /// Cheaper than [`Sources::position`].
    pub fn line(&self, loc: Loc) -> (FileId, u32) {
        let at = self.site(loc).0;
        let Some((inclusion, mark)) = self.inclusion(at) else { return (FileId(Name::new(0)), 0) };
        let mut lines = self.newlines_before(inclusion, at);
        if mark.start != inclusion.first.start {
            lines -= self.newlines_before(inclusion, mark.start);
        }
        (mark.file, mark.line.wrapping_add(lines))
    }

    pub fn position(&self, loc: Loc) -> Position {
        let at = self.site(loc).0;
        let (file, line) = self.line(Loc(at));
        Position { file, line, column: self.line_start(at).map_or(0, |start| at - start + 1) }
    }

    fn line_start(&self, at: u32) -> Option<u32> {
        let start = self.inclusion(at)?.0.first.start;
        let before = self.text.get(start..at);
        Some(memchr::memrchr(b'\n', before).map_or(start, |newline| start + newline as u32 + 1))
    }

    /// The line that holds a token, without its ending, and the token's offset in it.
    pub fn line_text(&self, loc: Loc) -> Option<(&[u8], usize)> {
        let at = self.site(loc).0;
        let start = self.line_start(at)?;
        let rest = self.text.get(start..u32::MAX);
        let line = &rest[..memchr::memchr(b'\n', rest).unwrap_or(0)];
        Some((line.strip_suffix(b"\r").unwrap_or(line), (at - start) as usize))
    }

    /// A key that sorts locations in the order in which the unit is read.
    pub fn reading_order(&self, loc: Loc) -> Vec<u32> {
        let outward = |&at: &u32| self.inclusion(at).map(|(inclusion, _)| inclusion.first.included_from.0);
        let mut path: Vec<u32> = std::iter::successors(Some(self.site(loc).0), outward).collect();
        path.reverse();
        path
    }

    /// Lets go of the memory of a large file up to `at`, after counting its lines while that is cheap.
    pub fn release_before(&mut self, at: u32) {
        if let Some((inclusion, _)) = self.inclusion(at) {
            self.newlines_before(inclusion, at);
        }
        self.text.release_before(at);
    }
}

#[inline(always)]
fn count_newlines(text: &[u8; BLOCK]) -> u32 {
    // A sum that fits in a byte is one that the compiler can do sixteen at a time.
    let count = |part: &[u8]| u32::from(part.iter().map(|&byte| u8::from(byte == b'\n')).fold(0, u8::wrapping_add));
    text.chunks(128).map(count).sum()
}
