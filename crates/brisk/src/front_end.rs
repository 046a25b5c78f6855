//! What a language is to the compiler: a name, file suffixes, and a way from a source to a [`Compilation`].

use std::borrow::Cow;
use std::ffi::OsStr;
use std::io;
use std::path::Path;

use crate::{Compilation, Options, link};

#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    pub path: &'a Path,
    /// Without it, the file at `path` is read.
    pub text: Option<&'a [u8]>,
}

impl<'a> Source<'a> {
    pub fn read(&self) -> io::Result<Cow<'a, [u8]>> {
        self.text.map_or_else(|| std::fs::read(self.path).map(Cow::Owned), |text| Ok(text.into()))
    }
}

/// The steps that a language's files go through, which decide what `-E`, `-M`, `-S` and `-c` make of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Steps {
    /// It has a preprocessor, whose output [`Goal::Preprocess`](crate::Goal::Preprocess) asks for.
    pub preprocess: bool,
    /// It is translated, and not only assembled.
    pub translate: bool,
    /// It yields an object, as a header does not.
    pub object: bool,
}

impl Steps {
    pub const COMPILED: Steps = Steps { preprocess: false, translate: true, object: true };
}

/// A language. Only the first three methods need writing.
///
/// A driver may compile several sources at once, each on its own thread.
pub trait FrontEnd: Sync {
    /// What `-x` calls it.
    fn name(&self) -> &str;

    /// The endings of its files' names, without the dot.
    fn suffixes(&self) -> &[&str];

    fn compile(&self, source: Source<'_>, options: &Options) -> Compilation;

    fn steps(&self) -> Steps {
        Steps::COMPILED
    }

    /// Is offered each flag that the driver does not know. Returns whether it is one of this language's.
    fn take_flag(&mut self, _flag: &OsStr) -> bool {
        false
    }

    /// Changes the options for this language's sources, and for no others.
    fn rewrite_options(&self, _options: &mut Options) {}

    /// What to link after the command's own inputs, such as a runtime library. It is asked at every link;
    /// `has_sources` says whether the command names a source in this language.
    fn add_to_link(&self, _options: &Options, _has_sources: bool) -> Result<Vec<link::Input>, String> {
        Ok(Vec::new())
    }
}
