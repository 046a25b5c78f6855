//! Source text, places in it, and messages about those places.

use std::fmt::Display;
use std::path::Path;

use brisk_base::Loc;
use brisk_source::Warning;

use super::Module;

/// A place in a [`File`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Location {
    owner: u32,
    loc: Loc,
}

impl Location {
    /// No place in particular.
    pub const NONE: Location = Location { owner: 0, loc: Loc::NONE };
}

/// A source file that a module knows.
#[derive(Clone, Debug)]
pub struct File {
    text: String,
    start: Location,
}

impl File {
    /// The text, without a byte order mark. Each byte that is not UTF-8 reads as U+001A, so offsets stay true.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The place that is this many bytes into [`File::text`], or else the end.
    pub fn at(&self, offset: usize) -> Location {
        let last = self.text.len() - usize::from(self.text.ends_with('\n'));
        Location { loc: Loc(self.start.loc.0 + offset.min(last) as u32), ..self.start }
    }

    /// Where a slice of [`File::text`] starts. Any other text counts as being at the end.
    pub fn find(&self, slice: &str) -> Location {
        self.at(slice.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr()))
    }
}

/// A remark that follows an error, about another place.
pub type Note = (Location, String);

/// Sources and messages. They follow the options: colours, JSON, `-w`, `-Werror`, `-fmax-errors`.
impl Module {
    /// Adds a file for messages and debug information to refer to. Nothing is read from `path`.
    pub fn add_file(&self, path: &Path, contents: &[u8]) -> File {
        let state = &mut *self.0.borrow_mut();
        let contents = contents.strip_prefix("\u{feff}".as_bytes()).unwrap_or(contents);
        let sources = &mut state.diagnostics.sources;
        let piece = match sources.text.add(contents) {
            Ok(piece) => piece,
            Err(error) => {
                state.diagnostics.fatal(Loc::NONE, format_args!("{}: {error}", path.display()));
                return File { text: String::new(), start: Location::NONE };
            }
        };
        let file = sources.file_id(path.as_os_str().as_encoded_bytes());
        sources.begin_file(piece.clone(), file, false, Loc::NONE);
        let mut text = String::with_capacity(contents.len());
        for chunk in contents.utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|_| char::from(0x1a)));
        }
        File { text, start: Location { owner: state.owner, loc: Loc(piece.start) } }
    }

    /// Says where the declarations and statements that follow come from. A debugger steps by this.
    pub fn locate(&self, location: Location) {
        let loc = self.loc(location);
        self.0.borrow_mut().loc = loc;
    }

    /// The line and the column of a place, from one. [`Location::NONE`] is at line zero.
    pub fn line_and_column(&self, location: Location) -> (u32, u32) {
        let position = self.0.borrow().diagnostics.sources.position(self.loc(location));
        (position.line, position.column)
    }

    /// Reports an error in the source. No code comes of the module then, so it stops building and checking:
    /// a front end can go on to find more errors, and pass any handles meanwhile.
    pub fn error(&self, location: Location, message: impl Display) {
        self.error_with_notes(location, message, &[]);
    }

    pub fn error_with_notes(&self, location: Location, message: impl Display, notes: &[Note]) {
        // A message may call this module as it is formatted.
        let (loc, message) = (self.loc(location), message.to_string());
        let notes = Vec::from_iter(notes.iter().map(|(location, note)| (self.loc(*location), note)));
        let state = &mut *self.0.borrow_mut();
        notes.into_iter().fold(state.diagnostics.error(loc, message), |report, (loc, note)| report.note(loc, note));
    }

    pub fn warning(&self, location: Location, message: impl Display) {
        let (loc, message) = (self.loc(location), message.to_string());
        self.0.borrow_mut().diagnostics.warn(Warning::Always, loc, message);
    }

    pub fn has_errors(&self) -> bool {
        self.0.borrow().diagnostics.has_errors()
    }

    /// A place in another module's file is no place here.
    fn loc(&self, location: Location) -> Loc {
        if location.owner == self.0.borrow().owner { location.loc } else { Loc::NONE }
    }
}
