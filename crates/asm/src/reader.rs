//! Cuts text into statements. A statement ends at a line end or a semicolon, and comes without comments
//! and with its character constants turned into numbers. Macros, repetitions and included files push
//! their text on a stack, and it is read before the rest.

use std::borrow::Cow;

use brisk_object::{Error, put};
use brisk_target::{Arch, Target};

use crate::{Cursor, Result};

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Kind {
    File(Option<String>),
    Macro,
    /// It is read this many more times.
    Repeated(u64),
}

struct Source<'a> {
    text: Cow<'a, [u8]>,
    at: usize,
    kind: Kind,
    /// The line that `at` is in.
    line: u32,
    /// The line of the last statement.
    statement_line: u32,
}

/// Which characters start comments and end statements. `//` and `/*` always start one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    X86,
    /// `#` starts a comment only at the start of a statement.
    Arm,
    /// The same, but `;` starts a comment and `%%` ends a statement.
    AppleArm,
}

pub(crate) struct Reader<'a> {
    dialect: Dialect,
    /// The first is the whole text, and stays.
    sources: Vec<Source<'a>>,
    /// The line of the whole text that is being assembled, or that a fault was found in.
    pub line: u32,
    /// The preprocessor's line markers: the line after each, and the file and line that it stands for.
    markers: Vec<(u32, String, u32)>,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a [u8], target: &Target) -> Self {
        let dialect = match target.arch {
            Arch::X86_64 => Dialect::X86,
            Arch::Aarch64 if target.is_macos() => Dialect::AppleArm,
            Arch::Aarch64 => Dialect::Arm,
        };
        let text = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text).into();
        Self {
            dialect,
            sources: vec![Source { text, at: 0, kind: Kind::File(None), line: 1, statement_line: 1 }],
            line: 0,
            markers: Vec::new(),
        }
    }

    pub fn push(&mut self, text: Vec<u8>, kind: Kind) -> Result {
        const DEEPEST: usize = 256;
        if self.sources.len() > DEEPEST {
            return Err(Error::invalid("macros or included files are nested too deeply"));
        }
        self.sources.push(Source { text: text.into(), at: 0, kind, line: 1, statement_line: 1 });
        Ok(())
    }

    /// Drops the rest of the innermost macro, and returns how many sources are left.
    pub fn leave_macro(&mut self) -> Option<usize> {
        let depth = self.sources.iter().rposition(|source| source.kind == Kind::Macro)?;
        self.sources.truncate(depth);
        Some(depth)
    }

    pub fn depth(&self) -> usize {
        self.sources.len()
    }

    pub fn stop(&mut self) {
        self.sources.truncate(1);
        self.sources[0].at = self.sources[0].text.len();
    }

    /// Replaces `statement` by the next one, if there is one.
    pub fn next(&mut self, statement: &mut Vec<u8>) -> Result<bool> {
        statement.clear();
        loop {
            let depth = self.sources.len() - 1;
            let source = &mut self.sources[depth];
            if source.at < source.text.len() {
                let comment = source.read(statement, self.dialect);
                if depth == 0 {
                    self.line = source.statement_line;
                    let marker = comment.and_then(|start| line_marker(&source.text[start..source.at]));
                    self.markers.extend(marker.map(|(file, line)| (source.line, file, line)));
                }
                return Ok(true);
            }
            match &mut source.kind {
                Kind::Repeated(count @ 1..) => (*count, source.at) = (*count - 1, 0),
                _ if depth == 0 => return Ok(false),
                _ => self.sources.truncate(depth),
            }
        }
    }

    pub fn locate(&self, error: Error) -> Error {
        let included = self.sources.iter().rev().find_map(|source| match &source.kind {
            Kind::File(Some(name)) => Some((name.clone(), source.statement_line)),
            _ => None,
        });
        let marked = self.marked(self.line).map(|(file, line)| (file.into(), line));
        Error { line: self.line, origin: included.or(marked), ..error }
    }

    /// The file and the line that a line of the text came from, if the preprocessor said.
    pub fn marked(&self, line: u32) -> Option<(&str, u32)> {
        let (first, file, start) = self.markers[..self.markers.partition_point(|marker| marker.0 <= line)].last()?;
        Some((file, start.saturating_add(line - first)))
    }
}

/// Reads `12 "file.S"`.
fn line_marker(comment: &[u8]) -> Option<(String, u32)> {
    let mut cursor = Cursor::new(comment);
    let line = str::from_utf8(cursor.word()).ok()?.parse().ok()?;
    Some((String::from_utf8_lossy(&cursor.string().ok()?).into_owned(), line))
}

impl Source<'_> {
    /// Returns where the text of a comment starts, if the statement is nothing else.
    fn read(&mut self, statement: &mut Vec<u8>, dialect: Dialect) -> Option<usize> {
        let text = &self.text[..];
        let mut comment = None;
        self.statement_line = self.line;
        loop {
            let rest = &text[self.at..];
            let is_special = |byte: &u8| {
                matches!(byte, b'\n' | b';' | b'#' | b'/' | b'"' | b'\'')
                    || *byte == b'%' && dialect == Dialect::AppleArm
            };
            let (plain, rest) = rest.split_at(rest.iter().position(is_special).unwrap_or(rest.len()));
            statement.extend_from_slice(plain);
            let line_length = || memchr::memchr(b'\n', rest).unwrap_or(rest.len());
            self.at += plain.len();
            self.at += match rest {
                [] => return comment,
                [b';', ..] if dialect == Dialect::AppleArm => line_length(),
                [b'%', b'%', ..] => {
                    self.at += 2;
                    return comment;
                }
                [b'#', ..] if dialect != Dialect::X86 && !statement.trim_ascii().is_empty() => {
                    statement.push(b'#');
                    1
                }
                [end @ (b'\n' | b';'), ..] => {
                    (self.at, self.line) = (self.at + 1, self.line + u32::from(*end == b'\n'));
                    return comment;
                }
                [b'/', b'*', inside @ ..] => {
                    let length = memchr::memmem::find(inside, b"*/").map_or(rest.len(), |end| end + 4);
                    self.line += memchr::memchr_iter(b'\n', &rest[..length]).count() as u32;
                    statement.push(b' ');
                    length
                }
                [b'#', ..] | [b'/', b'/', ..] => {
                    comment = statement.is_empty().then_some(self.at + 1);
                    line_length()
                }
                [b'/', ..] if statement.trim_ascii().is_empty() => line_length(),
                [b'"', ..] => {
                    let mut length = 1;
                    let length = loop {
                        length += match rest[length..] {
                            [] | [b'\n', ..] => break length,
                            [b'"', ..] => break length + 1,
                            [b'\\', escaped, ..] if escaped != b'\n' => 2,
                            _ => 1,
                        };
                    };
                    statement.extend_from_slice(&rest[..length]);
                    length
                }
                [b'\'', after @ ..] if !matches!(after, [] | [b'\n', ..]) => {
                    let mut cursor = Cursor::new(after);
                    put!(statement, "{}", cursor.character().unwrap_or(0));
                    let length = rest.len() - cursor.remaining();
                    length + usize::from(rest.get(length) == Some(&b'\''))
                }
                [other, ..] => {
                    statement.push(*other);
                    1
                }
            };
        }
    }
}
