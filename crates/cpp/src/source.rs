//! The stack of files that are being read, and the loop that refills the stream from them.
//!
//! A batch of tokens never runs past a directive, so a directive takes effect only when the parser
//! has taken everything before it. The loop also notices a file that is wholly inside one `#ifndef`,
//! which need not be read again while that macro is defined.

use std::io;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use brisk_base::{Loc, Name};
use brisk_source::Warning;

use crate::include::{Found, Header, HeaderName};
use crate::scan::Scanner;
use crate::stream::{BATCH, REFILL};
use crate::token::IN_TEXT;
use crate::{Input, Kind, Preprocessor, Standard, Token, predefined};

/// How far the lexer moves in a large file between giving pages back.
const RELEASE_EVERY: usize = 1 << 19;

/// How far a reader may go for its next token. Where it may not, it gets a `Directive`, which stands
/// for no token and is not to be given back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reach {
    /// Up to the next directive.
    Text,
    File,
    Unit,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Guard {
    /// Nothing has been read.
    Possible,
    /// Everything so far is inside an `#ifndef` of this name.
    Name(Name),
    None,
}

pub(crate) struct OpenFile {
    pub header: usize,
    pub system: bool,
    /// Where `#include_next` starts, if the file was found by searching.
    pub next_directory: Option<usize>,
    /// How many conditionals were open when it was entered.
    pub conditionals: usize,
    pub guard: Guard,
    /// The `#` of a directive that has been lexed but not obeyed.
    pub directive: Option<Loc>,
    /// Its tokens are dropped (`-imacros`).
    pub quiet: bool,
    pub released: usize,
}

impl OpenFile {
    pub const NONE: OpenFile = OpenFile {
        header: 0,
        system: false,
        next_directory: None,
        conditionals: 0,
        guard: Guard::None,
        directive: None,
        quiet: false,
        released: 0,
    };
}

pub(crate) struct Suspended {
    pub file: OpenFile,
    text: Scanner,
    at: usize,
}

/// What is read before the main file.
pub(crate) enum Prelude {
    Text { name: &'static str, text: Vec<u8>, system: bool },
    File { name: HeaderName, quiet: bool, optional: bool },
}

impl Preprocessor {
    /// Makes a file the unit's main file. If it cannot be read, that is a fatal error.
    pub fn open(&mut self, path: &Path) {
        let text = &mut self.diagnostics.sources.text;
        let piece = std::fs::File::open(path).and_then(|file| text.add_file(&file));
        self.open_piece(path, piece);
    }

    /// Like [`Preprocessor::open`], for text that is already in memory.
    pub fn open_text(&mut self, name: &Path, text: &[u8]) {
        let piece = self.diagnostics.sources.text.add(text);
        self.open_piece(name, piece);
    }

    fn open_piece(&mut self, path: &Path, piece: io::Result<Range<u32>>) {
        let name = path.as_os_str().as_bytes();
        let header = match piece.and_then(|piece| self.add_header(name, piece)) {
            Ok(header) => header,
            Err(error) => return self.unreadable(Loc::NONE, name, &error),
        };
        self.main = self.headers[header].text.clone();
        self.names.reserve(self.main.len() / 1024);
        self.list_dependency(header, false);
        self.enter(Found { header, system: false, next_directory: None }, Loc::NONE);
        self.suspended.clear();
        if self.options.input != Input::Preprocessed {
            self.preludes = predefined::preludes(&self.options);
            self.preludes.reverse();
        }
    }

    #[cold]
    pub(crate) fn unreadable(&mut self, loc: Loc, name: &[u8], error: &io::Error) {
        let reason = error.to_string();
        let reason = reason.split(" (os error").next().unwrap_or_default();
        self.fatal(loc, format_args!("{}: {reason}", String::from_utf8_lossy(name)));
    }

    /// Records text that has just been read, after making plain what phase 1 of translation would.
    pub(crate) fn add_header(&mut self, name: &[u8], mut piece: Range<u32>) -> io::Result<usize> {
        let sources = &mut self.diagnostics.sources;
        let text = sources.text.get(piece.clone());
        if text.starts_with(b"\xff\xfe") || text.starts_with(b"\xfe\xff") {
            return Err(io::Error::other("the file is in UTF-16; save it as UTF-8"));
        }
        let dialect = self.options.dialect;
        let trigraphs = self.options.trigraphs || !dialect.gnu && dialect.standard < Standard::C23;
        if let Some(plain) = normalized(text, trigraphs && self.options.input != Input::Preprocessed) {
            piece = sources.text.add(&plain)?;
        }
        sources.text.release_before(piece.end);
        if sources.text.get(piece.clone()).starts_with(b"\xef\xbb\xbf") {
            piece.start += 3;
        }
        self.headers.push(Header::new(sources.file_id(name), piece));
        Ok(self.headers.len() - 1)
    }

    pub(crate) fn enter(&mut self, found: Found, from: Loc) {
        let (header, sources) = (&mut self.headers[found.header], &mut self.diagnostics.sources);
        let mut piece = header.text.clone();
        if std::mem::replace(&mut header.entered, true) {
            match sources.text.repeat(piece.start) {
                Ok(copy) => piece = copy,
                Err(error) => return self.fatal(from, error),
            }
        }
        let system = found.system || self.file.system;
        sources.begin_file(piece.clone(), header.name, system, from);
        let (start, end) = (piece.start as usize, piece.end as usize);
        let file = OpenFile {
            header: found.header,
            system,
            next_directory: found.next_directory,
            conditionals: self.conditionals.len(),
            guard: Guard::Possible,
            directive: None,
            quiet: self.file.quiet,
            released: start,
        };
        self.suspended.push(Suspended { file: std::mem::replace(&mut self.file, file), text: self.text, at: self.at });
        self.text.view = self.diagnostics.sources.text.view(piece.start).0;
        (self.text.start, self.text.end, self.at) = (start, end, start);
        self.text.syntax.line_comments = system || self.options.dialect.has_line_comments();
        if self.printer.is_some() {
            self.print_entry(from);
        }
    }

    /// Returns false at the end of the main file.
    fn leave(&mut self) -> bool {
        for open in self.conditionals.drain(self.file.conditionals..).rev() {
            let directive = self.names.text(open.directive.name());
            self.diagnostics.error(open.directive.loc, format_args!("unterminated #{directive}"));
            self.file.guard = Guard::None;
        }
        if let Guard::Name(name) = self.file.guard {
            self.headers[self.file.header].guard = Some(name);
        }
        let Some(outer) = self.suspended.pop() else {
            if self.diagnostics.enabled(Warning::UnusedMacros) {
                self.report_unused_macros();
            }
            return false;
        };
        (self.file, self.text, self.at) = (outer.file, outer.text, outer.at);
        if self.printer.is_some() {
            self.print_return();
        }
        true
    }

    fn enter_prelude(&mut self, prelude: Prelude) {
        match prelude {
            Prelude::Text { name, text, system } => {
                let sources = &mut self.diagnostics.sources;
                match sources.text.add(&text) {
                    Ok(piece) => self.headers.push(Header::new(sources.file_id(name.as_bytes()), piece)),
                    Err(error) => return self.fatal(Loc::NONE, error),
                }
                self.enter(Found { header: self.headers.len() - 1, system, next_directory: None }, Loc::NONE);
            }
            Prelude::File { name, quiet, optional } => {
                if !optional || self.find_header(&name, false).is_ok() {
                    self.include(&name, false);
                    self.file.quiet = quiet && !self.suspended.is_empty();
                }
            }
        }
    }

    /// Puts at least one token in the stream, which has run out.
    #[inline(never)]
    pub(crate) fn refill(&mut self, reach: Reach) {
        self.stream.clear();
        if self.names.count() >= IN_TEXT as usize - (1 << 16) {
            self.fatal(Loc(self.at as u32), "the unit has more than 8 million distinct names");
        }
        while self.stream.tokens[self.stream.at].kind == Kind::Refill {
            let here = Loc(self.at as u32);
            if self.stopped || self.diagnostics.should_stop() {
                self.stream.push(Token::END.at(here));
            } else if !self.embedded.is_empty() {
                self.refill_embedded();
            } else if self.suspended.is_empty()
                && let Some(prelude) = self.preludes.pop()
            {
                self.enter_prelude(prelude);
            } else if let Some(hash) = self.file.directive {
                if reach == Reach::Text {
                    return self.stream.push(Token::new(Kind::Directive, 0, here));
                }
                self.file.directive = None;
                self.directive(hash);
                if reach == Reach::File {
                    self.set_pragma_aside();
                }
            } else if self.at < self.text.end {
                if !self.find_adjacent_directive() {
                    self.lex_batch();
                }
            } else if reach != Reach::Unit {
                self.stream.push(Token::new(Kind::Directive, 0, here));
            } else {
                self.stopped = !self.leave();
            }
        }
    }

    /// In a header, a directive is most often followed by another, with perhaps a comment between.
    #[inline(always)]
    fn find_adjacent_directive(&mut self) -> bool {
        let mut at = self.at;
        while self.text.byte(at) == b'\n' {
            at += 1;
            match self.text.read(at) {
                [b'#', next] if next != b'#' && next != b'\\' => {
                    (self.file.directive, self.at) = (Some(Loc(at as u32)), at + 1);
                    return true;
                }
                [b'/', b'*'] if !self.keeps_comments && !self.examines_comments() => {
                    let Some(end) = self.text.block_comment_end(at + 2) else { break };
                    at = end;
                    if self.text.byte(at) == b'\n' {
                        self.at = at;
                    }
                }
                _ => {}
            }
        }
        false
    }

    #[inline(never)]
    fn lex_batch(&mut self) {
        let first = self.stream.at;
        let (mut at, mut next) = (self.at, first);
        while next < first + BATCH * 3 / 4 {
            #[cfg(target_arch = "x86_64")]
            if let Some(bulk) = self.bulk {
                (at, next) = bulk.lex(self, at, next);
            }
            let token;
            (token, at) = self.lex::<false>(at);
            match token.kind {
                Kind::End => break,
                Kind::Directive => {
                    self.file.directive = Some(token.loc);
                    break;
                }
                _ => self.stream.tokens[next] = token,
            }
            next += 1;
        }
        self.at = at;
        if next > first && self.conditionals.len() == self.file.conditionals {
            self.file.guard = Guard::None;
        }
        self.stream.tokens[if self.file.quiet { first } else { next }] = REFILL;
        if at - self.file.released > RELEASE_EVERY {
            self.file.released = at;
            self.diagnostics.sources.release_before(at as u32);
        }
    }
}

/// The text with trigraphs replaced and lone carriage returns as newlines, if that changes it.
fn normalized(text: &[u8], trigraphs: bool) -> Option<Vec<u8>> {
    let trigraph = |at: usize| match text.get(at..at + 3)? {
        [b'?', b'?', last] if trigraphs => b"=(/)'<!>-".iter().position(|it| it == last).map(|at| b"#[\\]^{|}~"[at]),
        _ => None,
    };
    let lone_return = |at: usize| text[at] == b'\r' && !matches!(text.get(at + 1), Some(b'\n' | b'\r'));
    let has_trigraphs = trigraphs && memchr::memchr_iter(b'?', text).any(|at| trigraph(at).is_some());
    if !has_trigraphs && !memchr::memchr2(b'\n', b'\r', text).is_some_and(lone_return) {
        return None;
    }
    let (mut plain, mut at) = (Vec::with_capacity(text.len()), 0);
    while at < text.len() {
        let replaced = trigraph(at);
        plain.push(replaced.unwrap_or(if lone_return(at) { b'\n' } else { text[at] }));
        at += if replaced.is_some() { 3 } else { 1 };
    }
    Some(plain)
}
