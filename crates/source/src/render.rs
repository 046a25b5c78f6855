//! Diagnostics as people and editors read them, in gcc's layout:
//!
//! ```text
//! In file included from main.c:1:
//! list.h:4:12: error: 'size' undeclared
//!     4 |     return size + 1;
//!       |            ^~~~
//! ```
//!
//! Source text may hold anything, so control characters and bytes that are not UTF-8 are shown escaped.

use std::fmt::Write;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;

use brisk_base::Loc;
use unicode_width::UnicodeWidthChar;

use crate::warnings::Class;
use crate::{Diagnostic, Diagnostics, Format, Note, Severity, Sources};

/// How much of a very long line is shown on each side of the caret.
const CONTEXT: usize = 160;
/// How many macro expansions are shown at each end of a long chain.
const CHAIN_END: usize = 3;
const BOLD: &str = "01";

impl Severity {
    pub fn label(self) -> &'static str {
        match self {
            Severity::Note => "note",
            Severity::Warning => "warning",
            Severity::Error => "error",
            Severity::Fatal => "fatal error",
        }
    }

    fn color(self) -> &'static str {
        match self {
            Severity::Note => "01;36",
            Severity::Warning => "01;35",
            Severity::Error | Severity::Fatal => "01;31",
        }
    }
}

impl Diagnostics {
    /// Everything that has been reported, for standard error.
    pub fn render(&self) -> Vec<u8> {
        match self.options.format {
            Format::Text => self.render_text(),
            Format::Json => format!("{}\n", self.json()).into_bytes(),
            Format::Sarif => format!("{}\n", self.sarif()).into_bytes(),
        }
    }

    fn render_text(&self) -> Vec<u8> {
        let mut page = Page { diagnostics: self, sources: &self.sources, out: String::new(), chain: Loc::NONE };
        for diagnostic in &self.list {
            page.diagnostic(diagnostic);
        }
        if self.error_count() == self.max_errors() {
            _ = writeln!(page.out, "compilation terminated due to -fmax-errors={}.", self.max_errors());
        }
        page.out.into_bytes()
    }

    /// The option that controls a diagnostic, as gcc shows it.
    pub(crate) fn option(&self, diagnostic: &Diagnostic) -> Option<String> {
        let warning = diagnostic.warning?;
        let error_anyway = match warning.row().class {
            Class::Permissive => !self.options.permissive,
            Class::PedanticOn | Class::PedanticOff => self.options.pedantic_errors,
            Class::On | Class::Off => false,
        };
        match (warning.name(), diagnostic.severity == Severity::Error && !error_anyway) {
            ("", false) => None,
            ("", true) => Some("-Werror".to_owned()),
            (name, false) => Some(format!("-W{name}")),
            (name, true) => Some(format!("-Werror={name}")),
        }
    }
}

impl Sources {
    /// One note for each macro that the token came through, outermost first, and then the diagnostic's own.
    pub(crate) fn all_notes(&self, diagnostic: &Diagnostic) -> Vec<Note> {
        let loc = diagnostic.loc;
        let mut chain: Vec<_> =
            std::iter::successors(self.expansion(loc), |inner| self.expansion(inner.site)).collect();
        chain.reverse();
        if chain.len() > 2 * CHAIN_END {
            chain.drain(CHAIN_END..chain.len() - CHAIN_END);
        }
        let notes = chain.into_iter().filter_map(|expansion| {
            let message = format!("in expansion of macro '{}'", self.macro_defined_at(expansion.spelling)?);
            Some(Note { loc: expansion.spelling, message })
        });
        notes.chain(diagnostic.notes.iter().cloned()).collect()
    }

    /// The name in the `#define` that holds a place.
    fn macro_defined_at(&self, loc: Loc) -> Option<String> {
        let mut at = loc;
        loop {
            let (line, column) = self.line_text(at)?;
            let directive = line.trim_ascii_start().strip_prefix(b"#").map(<[u8]>::trim_ascii_start);
            if let Some(rest) = directive.and_then(|text| text.strip_prefix(b"define")).map(<[u8]>::trim_ascii_start) {
                return Some(String::from_utf8_lossy(&rest[..token_length(rest)]).into_owned());
            }
            at = Loc(at.0 - column as u32 - 1);
        }
    }

    /// The number of bytes in the token at a place, near enough to underline it.
    pub fn token_length(&self, loc: Loc) -> usize {
        self.line_text(loc).and_then(|(line, column)| line.get(column..)).map_or(0, token_length)
    }
}

fn token_length(text: &[u8]) -> usize {
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
    let run = |belongs: &dyn Fn(u8) -> bool| text.iter().take_while(|&&byte| belongs(byte)).count();
    match *text {
        [] => 0,
        [quote @ (b'"' | b'\''), ..] => {
            let mut at = 1;
            while at < text.len() && text[at] != quote {
                at += 1 + usize::from(text[at] == b'\\');
            }
            text.len().min(at + 1)
        }
        [b'0'..=b'9', ..] => run(&|byte| is_word(byte) || byte == b'.'),
        [first, ..] if is_word(first) => run(&is_word),
        [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] | [b'.', b'.', b'.', ..] => 3,
        [b'-', b'>', ..] => 2,
        [first, b'=', ..] if b"+-*/%&|^<>=!".contains(&first) => 2,
        [first, second, ..] if first == second && b"+-&|<>#".contains(&first) => 2,
        _ => 1,
    }
}

/// Appends text so that it cannot steer a terminal, and returns the column after it.
pub(crate) fn escape(text: &[u8], mut column: usize, out: &mut String) -> usize {
    for chunk in text.utf8_chunks() {
        for character in chunk.valid().chars() {
            let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            let before = out.len();
            match character.width() {
                _ if character == '\t' => out.extend(std::iter::repeat_n(' ', 8 - column % 8)),
                Some(width) if !reorders && !character.is_control() => {
                    out.push(character);
                    column += width;
                    continue;
                }
                _ => _ = write!(out, "<U+{:04X}>", u32::from(character)),
            }
            column += out.len() - before;
        }
        for byte in chunk.invalid() {
            _ = write!(out, "<{byte:02x}>");
            column += 4;
        }
    }
    column
}

struct Page<'a> {
    diagnostics: &'a Diagnostics,
    sources: &'a Sources,
    out: String,
    /// The `#include` whose chain was shown last.
    chain: Loc,
}

impl Page<'_> {
    fn painted(&mut self, color: &str, text: &str) {
        if self.diagnostics.options.color {
            _ = write!(self.out, "\x1b[{color}m{text}\x1b[m");
        } else {
            self.out.push_str(text);
        }
    }

    fn diagnostic(&mut self, diagnostic: &Diagnostic) {
        let option = self.diagnostics.option(diagnostic);
        self.message(diagnostic.severity, diagnostic.loc, &diagnostic.message, option, &diagnostic.ranges);
        for note in self.sources.all_notes(diagnostic) {
            self.message(Severity::Note, note.loc, &note.message, None, &[]);
        }
    }

    fn message(&mut self, severity: Severity, loc: Loc, message: &str, option: Option<String>, ranges: &[(Loc, Loc)]) {
        let mut place = String::from("briskcc");
        let mut from_file = false;
        if let Some(mark) = self.sources.line_mark(loc) {
            self.include_chain(mark.included_from);
            place = self.file_and_line(loc);
            from_file = !place.ends_with('>');
            if from_file {
                _ = write!(place, ":{}", self.sources.position(loc).column);
            }
        }
        self.painted(BOLD, &(place + ":"));
        self.out.push(' ');
        self.painted(severity.color(), &format!("{}:", severity.label()));
        self.out.push(' ');
        escape(message.as_bytes(), 0, &mut self.out);
        if let Some(option) = option {
            self.out.push_str(" [");
            self.painted(severity.color(), &option);
            self.out.push(']');
        }
        self.out.push('\n');
        if from_file && !self.diagnostics.options.hide_source {
            self.snippet(severity, loc, ranges);
        }
    }

    fn file_and_line(&self, loc: Loc) -> String {
        let (file, line) = self.sources.line(loc);
        let mut place = String::new();
        escape(self.sources.file_name(file).as_os_str().as_bytes(), 0, &mut place);
        if place == "<command-line>" || place == "<built-in>" { place } else { format!("{place}:{line}") }
    }

    fn include_chain(&mut self, mut from: Loc) {
        if std::mem::replace(&mut self.chain, from) == from {
            return;
        }
        let mut lead = "In file included from ";
        while let Some(mark) = self.sources.line_mark(from) {
            self.out.push_str(lead);
            self.painted(BOLD, &self.file_and_line(from));
            from = mark.included_from;
            self.out.push_str(if from == Loc::NONE { ":\n" } else { ",\n" });
            lead = "                 from ";
        }
    }

    fn snippet(&mut self, severity: Severity, loc: Loc, ranges: &[(Loc, Loc)]) {
        let sources = self.sources;
        let Some((line, caret)) = sources.line_text(loc) else { return };
        let line_start = sources.site(loc).0 as usize - caret;
        let shown = caret.saturating_sub(CONTEXT).min(line.len())..line.len().min(caret + CONTEXT);
        let mut text = String::new();
        escape(&line[shown.clone()], 0, &mut text);
        let column =
            |offset: usize| escape(&line[shown.start..offset.clamp(shown.start, shown.end)], 0, &mut String::new());
        let columns = |first: Loc, last: Loc| -> Range<usize> {
            let offset = |loc| (sources.site(loc).0 as usize).saturating_sub(line_start);
            column(offset(first))..column(offset(last) + sources.token_length(last))
        };
        let mut marks = vec![b' '; column(shown.end) + 1];
        for &(first, last) in ranges.iter().chain([&(loc, loc)]) {
            marks.get_mut(columns(first, last)).unwrap_or_default().fill(b'~');
        }
        marks[column(caret)] = b'^';
        let number = format!("{:5}", sources.line(loc).1);
        _ = write!(self.out, "{number} | {text}\n{:width$} | ", "", width = number.len());
        self.painted(severity.color(), &String::from_utf8_lossy(marks.trim_ascii_end()));
        self.out.push('\n');
    }
}
