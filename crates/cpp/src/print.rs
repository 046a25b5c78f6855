//! The output of `-E`: the tokens on the lines that they came from, with line markers as gcc writes
//! them, and a space wherever two tokens would otherwise read as one.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;

use brisk_base::{Loc, Name};
use brisk_source::FileId;

use crate::careful::Careful;
use crate::define::{Flags, Macro};
use crate::expand::escape_string;
use crate::include::BUILT_IN_PREFIX;
use crate::scan::is_word_byte;
use crate::{Definitions, Input, Kind, Preprocessor, PrintOptions, Token};

const FLUSH_FROM: usize = 1 << 16;
/// A longer gap takes a marker and not empty lines.
const MOST_EMPTY_LINES: u32 = 8;
const MOST_INDENT: usize = 240;

#[derive(Default)]
pub(crate) struct Printer {
    options: PrintOptions,
    out: Vec<u8>,
    /// The line of the source that the line being written stands for.
    place: Option<(FileId, u32)>,
    /// The part of the source whose tokens go on this line.
    covered: std::ops::Range<u32>,
    /// Where the last token starts in `out`, unless the line is empty.
    last: Option<usize>,
}

impl Printer {
    fn end_line(&mut self) {
        self.covered = 0..0;
        if self.last.take().is_some() {
            self.out.push(b'\n');
            self.place = self.place.map(|(file, line)| (file, line.wrapping_add(1)));
        }
    }
}

impl Preprocessor {
    /// Writes the whole unit as preprocessed text.
    pub fn print(&mut self, options: PrintOptions, out: &mut dyn Write) -> io::Result<()> {
        self.keeps_comments = options.comments;
        self.printer = Some(Box::new(Printer { options, ..Printer::default() }));
        self.print_marker(Loc(self.main.start), None);
        let shown = options.definitions != Definitions::Only;
        loop {
            let token = self.expanded();
            let Some(mut printer) = self.printer.take() else { return Ok(()) };
            if token.kind == Kind::End {
                printer.end_line();
                if !shown {
                    printer.out = self.all_definitions();
                }
                return out.write_all(&printer.out);
            }
            if shown {
                self.print_token(&mut printer, token);
            }
            if printer.out.len() >= FLUSH_FROM && shown {
                let done = printer.last.unwrap_or(printer.out.len());
                out.write_all(&printer.out[..done])?;
                printer.out.drain(..done);
                printer.last = printer.last.map(|_| 0);
            }
            self.printer = Some(printer);
        }
    }

    fn print_token(&mut self, printer: &mut Printer, token: Token) {
        let site = self.diagnostics.sources.site(token.loc);
        // An expansion stays on one line, and so does a `#` that would look like a directive.
        let invocation_end = self.diagnostics.sources.site(self.invocation_end).0;
        let in_invocation = (self.invocation_start.0..=invocation_end).contains(&site.0);
        let start = if in_invocation { self.invocation_start } else { site };
        let assembly = self.options.input == Input::Assembly;
        let stays = printer.covered.contains(&start.0) || token.kind == Kind::Hash && !assembly;
        if !stays || printer.last.is_none() {
            self.begin_line(printer, start, assembly);
            if token.kind == Kind::Hash && !assembly {
                printer.out.push(b' ');
            }
        } else if token.has_space() {
            printer.out.push(b' ');
        }
        let start = printer.out.len();
        self.write_spelling(token, &mut printer.out);
        if let Some(last) = printer.last.replace(start)
            && !token.has_space()
            && self.would_join(&printer.out[last..], start - last)
        {
            printer.out.insert(start, b' ');
            printer.last = Some(start + 1);
        }
        if in_invocation && (assembly || printer.options.no_line_markers) && invocation_end >= printer.covered.end {
            printer.covered.end = self.line_limit(invocation_end, true);
        }
        if matches!(token.kind, Kind::Comment | Kind::String) {
            let newlines = memchr::memchr_iter(b'\n', &printer.out[start..]).count() as u32;
            printer.place = printer.place.map(|(file, line)| (file, line.wrapping_add(newlines)));
        }
    }

    /// The place after the end of the line that holds `at`: the logical line, or else the physical one.
    fn line_limit(&self, at: u32, logical: bool) -> u32 {
        let text = self.diagnostics.sources.text.get(at..u32::MAX);
        let physical = at + memchr::memchr(b'\n', text).unwrap_or(0) as u32;
        let in_file = logical && (self.text.start..self.text.end).contains(&(at as usize));
        1 + if in_file { self.text.line_end(at as usize).map_or(physical, |end| end as u32) } else { physical }
    }

    fn begin_line(&self, printer: &mut Printer, site: Loc, assembly: bool) {
        self.move_to(printer, site);
        printer.covered = site.0..self.line_limit(site.0, assembly || printer.options.no_line_markers);
        let text = &self.diagnostics.sources.text;
        let before = text.get(text.view(site.0).1.start..site.0).iter().rev();
        let indent = before.take(MOST_INDENT).take_while(|&&byte| byte != b'\n').count();
        printer.out.extend(std::iter::repeat_n(b' ', indent));
    }

    /// Whether the first `length` bytes of the text stop being a token because of the rest.
    fn would_join(&mut self, text: &[u8], length: usize) -> bool {
        match text[length - 1..] {
            [b'(' | b')' | b'[' | b']' | b',' | b';' | b'{' | b'}' | b'"' | b'\'', ..] => false,
            [_, b'(' | b')' | b'[' | b']' | b',' | b';' | b'{' | b'}'] => false,
            [b'>' | b'=' | b'*' | b'&' | b'!' | b'<', next, ..] if is_word_byte(next) => false,
            [last, b'=' | b'*' | b'<' | b'>' | b'&' | b':', ..] if is_word_byte(last) => false,
            [_, b'-' | b'+' | b'.', ..] if text[0].is_ascii_alphabetic() && is_word_byte(text[length - 1]) => false,
            [b'/', b'/' | b'*', ..] | [b'.', b'.', ..] | [b':', b'%', ..] => true,
            _ => {
                let mut careful = Careful { text, at: 0, syntax: self.text.syntax, spelling: &mut self.spelling };
                careful.token();
                careful.at > length
            }
        }
    }

    /// Starts a line that stands for the one that holds `loc`.
    fn move_to(&self, printer: &mut Printer, loc: Loc) {
        printer.end_line();
        if printer.options.no_line_markers {
            return;
        }
        let (file, line) = self.diagnostics.sources.line(loc);
        match printer.place {
            Some((current, from)) if current == file && line.wrapping_sub(from) <= MOST_EMPTY_LINES => {
                printer.out.extend(std::iter::repeat_n(b'\n', line.wrapping_sub(from) as usize));
                printer.place = Some((file, line));
            }
            _ => self.write_marker(printer, loc, None),
        }
    }

    fn write_marker(&self, printer: &mut Printer, loc: Loc, change: Option<u8>) {
        printer.end_line();
        let sources = &self.diagnostics.sources;
        let Some(mark) = sources.line_mark(loc).filter(|_| !printer.options.no_line_markers) else { return };
        let line = sources.line(loc).1;
        printer.place = Some((mark.file, line));
        _ = write!(printer.out, "# {line} \"");
        // Scripts that make dependencies of these lines, as Perl's does, take any other name for a file's.
        let name = sources.file_name(mark.file).as_os_str().as_bytes();
        escape_string(if name.starts_with(BUILT_IN_PREFIX) { b"<built-in>" } else { name }, &mut printer.out);
        printer.out.push(b'"');
        printer.out.extend(change.into_iter().flat_map(|flag| [b' ', b'0' + flag]));
        printer.out.extend_from_slice(if mark.system { b" 3 4\n" } else { b"\n" });
    }

    fn with_printer(&mut self, write: impl FnOnce(&mut Self, &mut Printer)) {
        if let Some(mut printer) = self.printer.take() {
            write(self, &mut printer);
            self.printer = Some(printer);
        }
    }

    /// `change` is the flag for entering a file (1) or coming back to one (2).
    pub(crate) fn print_marker(&mut self, loc: Loc, change: Option<u8>) {
        self.with_printer(|this, printer| this.write_marker(printer, loc, change));
    }

    pub(crate) fn print_entry(&mut self, from: Loc) {
        if from != Loc::NONE {
            self.with_printer(|this, printer| this.move_to(printer, from));
        }
        self.print_marker(Loc(self.text.start as u32), Some(1));
    }

    pub(crate) fn print_return(&mut self) {
        let next_line = self.at + usize::from(self.at != self.text.start);
        self.print_marker(Loc(next_line as u32), Some(2));
    }

    pub(crate) fn print_directive(&mut self, loc: Loc, line: &[u8]) {
        self.with_printer(|this, printer| {
            this.move_to(printer, loc);
            printer.last = Some(printer.out.len());
            printer.out.extend_from_slice(line);
            printer.end_line();
        });
    }

    /// For `-dD`: a `#define`, or the `#undef` of a name.
    pub(crate) fn print_definition(&mut self, loc: Loc, change: Result<Macro, Name>) {
        if self.printer.as_ref().is_some_and(|printer| printer.options.definitions == Definitions::Kept) {
            let line = match change {
                Ok(definition) => self.definition_text(definition),
                Err(name) => [b"#undef ", self.names.bytes(name)].concat(),
            };
            self.print_directive(loc, &line);
        }
    }

    fn definition_text(&mut self, definition: Macro) -> Vec<u8> {
        let tokens = self.rereading(definition, Self::line_tokens);
        let closing = tokens.iter().position(|token| token.kind == Kind::RightParen);
        let head = closing.filter(|_| definition.flags.contains(Flags::FUNCTION)).map_or(0, |at| at + 1);
        let mut line = [b"#define ", self.names.bytes(definition.name)].concat();
        tokens[..head].iter().for_each(|&token| self.write_spelling(token, &mut line));
        line.push(b' ');
        self.write_tokens(&tokens[head..], &mut line);
        line
    }

    fn all_definitions(&mut self) -> Vec<u8> {
        let mut text = Vec::new();
        for index in 0..self.macros.len() {
            let definition = self.macros[index];
            if !definition.flags.contains(Flags::BUILT_IN) && self.macro_index(definition.name) == index {
                text.append(&mut self.definition_text(definition));
                text.push(b'\n');
            }
        }
        text
    }
}
