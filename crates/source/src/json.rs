//! Diagnostics for other programs: gcc's JSON (`-fdiagnostics-format=json`) and SARIF 2.1.0.
//!
//! This does not use `serde_json`, whose comparisons with integers would change type inference in every
//! crate above this one.

use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;

use brisk_base::Loc;

use crate::render::escape;
use crate::{Diagnostic, Diagnostics, Severity, Sources};

const SARIF_SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

fn string(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            _ if character.is_control() => _ = write!(quoted, "\\u{:04x}", u32::from(character)),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

fn array(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", Vec::from_iter(items).join(", "))
}

fn object<'a>(members: impl IntoIterator<Item = (&'a str, String)>) -> String {
    format!("{{{}}}", Vec::from_iter(members.into_iter().map(|(key, value)| format!("\"{key}\": {value}"))).join(", "))
}

impl Sources {
    /// The text of the token's line before it, and the same up to the token's end.
    fn line_up_to(&self, loc: Loc) -> (&[u8], &[u8]) {
        let (line, start) = self.line_text(loc).unwrap_or_default();
        (&line[..start.min(line.len())], &line[..line.len().min(start + self.token_length(loc))])
    }

    /// The first byte of a token or, if `last`, its last.
    fn json_point(&self, loc: Loc, last: bool) -> String {
        let ((file, line), (before, through)) = (self.line(loc), self.line_up_to(loc));
        let before = if last && through.len() > before.len() { &through[..through.len() - 1] } else { before };
        let column = escape(before, 0, &mut String::new()) + 1;
        object([
            ("file", string(&self.file_name(file).to_string_lossy())),
            ("line", line.to_string()),
            ("column", column.to_string()),
            ("display-column", column.to_string()),
            ("byte-column", (before.len() + 1).to_string()),
        ])
    }

    fn json_message(&self, severity: Severity, loc: Loc, message: &str, ranges: &[(Loc, Loc)]) -> Vec<(&str, String)> {
        let all = [(loc, loc)].into_iter().chain(ranges.iter().copied()).filter(|range| range.0 != Loc::NONE);
        let location =
            |(first, last)| object([("caret", self.json_point(first, false)), ("finish", self.json_point(last, true))]);
        vec![("kind", string(severity.label())), ("message", string(message)), ("locations", array(all.map(location)))]
    }

    fn sarif_location(&self, loc: Loc) -> Option<(&str, String)> {
        let ((file, line), (before, through)) = (self.line(loc), self.line_up_to(loc));
        let column = |text: &[u8]| (String::from_utf8_lossy(text).chars().count() + 1).to_string();
        let mut uri = String::new();
        for &byte in self.file_name(file).as_os_str().as_bytes() {
            match byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
                true => uri.push(byte.into()),
                false => _ = write!(uri, "%{byte:02X}"),
            }
        }
        let region =
            object([("startLine", line.to_string()), ("startColumn", column(before)), ("endColumn", column(through))]);
        (line > 0).then(|| {
            ("physicalLocation", object([("artifactLocation", object([("uri", string(&uri))])), ("region", region)]))
        })
    }
}

impl Diagnostics {
    pub(crate) fn json(&self) -> String {
        let sources = &self.sources;
        array(self.list.iter().map(|it| {
            let notes = sources.all_notes(it).into_iter();
            let children = notes.map(|note| object(sources.json_message(Severity::Note, note.loc, &note.message, &[])));
            let mut members = sources.json_message(it.severity, it.loc, &it.message, &it.ranges);
            members.extend([("children", array(children)), ("column-origin", "1".into())]);
            members.extend(self.option(it).map(|option| ("option", string(&option))));
            object(members)
        }))
    }

    fn sarif_result(&self, diagnostic: &Diagnostic) -> String {
        let level = if diagnostic.severity == Severity::Fatal { "error" } else { diagnostic.severity.label() };
        let message = |text: &str| ("message", object([("text", string(text))]));
        let related = self.sources.all_notes(diagnostic).into_iter().enumerate().map(|(index, note)| {
            object(
                [("id", index.to_string()), message(&note.message)]
                    .into_iter()
                    .chain(self.sources.sarif_location(note.loc)),
            )
        });
        object([
            ("ruleId", string(self.option(diagnostic).as_deref().unwrap_or(level))),
            ("level", string(level)),
            message(&diagnostic.message),
            ("locations", array(self.sources.sarif_location(diagnostic.loc).map(|location| object([location])))),
            ("relatedLocations", array(related)),
        ])
    }

    pub(crate) fn sarif(&self) -> String {
        let driver = object([("name", string("briskcc")), ("version", string(env!("CARGO_PKG_VERSION")))]);
        let run = object([
            ("tool", object([("driver", driver)])),
            ("invocations", array([object([("executionSuccessful", (!self.has_errors()).to_string())])])),
            ("columnKind", string("unicodeCodePoints")),
            ("results", array(self.list.iter().map(|diagnostic| self.sarif_result(diagnostic)))),
        ]);
        object([("$schema", string(SARIF_SCHEMA)), ("version", string("2.1.0")), ("runs", array([run]))])
    }
}
