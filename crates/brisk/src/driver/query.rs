//! Answers to the questions that build systems ask of a compiler. Each is true, and each has the words
//! that the asking tool looks for.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use crate::link::{self, Platform};

use super::Word;
use super::options::{Invocation, manual};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const GCC_VERSION: &str = "12.2.0";
/// The compiler's own headers are inside it. This name stands for their folder.
pub const OWN_HEADERS: &str = "/usr/lib/briskcc/built-in/include";

pub enum Query {
    Constant(&'static str),
    Help,
    Manual(manual::Format),
    Version,
    Triple,
    Multiarch,
    LibraryFolder,
    Sysroot,
    SearchDirectories,
    File(Word),
    Program(Word),
}

impl Query {
    pub fn answer(&self, invocation: &Invocation, platform: &Platform) -> OsString {
        let prefixes = &invocation.link.prefixes;
        let libraries = || prefixes.iter().cloned().chain(platform.library_directories());
        let found_or = |found: Option<PathBuf>, name: Word| found.map_or(name.into(), OsString::from);
        let mut line: OsString = match *self {
            Query::Help if !invocation.verbose => return manual::short_help().into(),
            Query::Help => return manual::write(manual::Format::Text).into(),
            Query::Manual(format) => return manual::write(format).into(),
            Query::Constant(text) => text.into(),
            // Meson knows a compiler of gcc's kind by the Foundation's name.
            Query::Version => format!(
                "briskcc {VERSION}\nCompatible with GCC {GCC_VERSION}, the C compiler of the Free Software Foundation; \
                 not affiliated with it."
            )
            .into(),
            Query::Triple => invocation.compile.target.triple().into(),
            Query::Multiarch => platform.multiarch().unwrap_or_default().into(),
            Query::LibraryFolder => platform.library_folder().into(),
            Query::Sysroot => platform.sysroot().map(OsString::from).unwrap_or_default(),
            Query::SearchDirectories => {
                let program = std::env::current_exe().unwrap_or_default();
                let install = search_path(program.parent().map(PathBuf::from).into_iter());
                let (programs, libraries) = (search_path(prefixes.iter().cloned()), search_path(libraries()));
                let pieces =
                    ["install: ".into(), install, "\nprograms: =".into(), programs, "\nlibraries: =".into(), libraries];
                pieces.into_iter().collect()
            }
            Query::File(name) if name == "include" => OWN_HEADERS.into(),
            Query::File(name) => found_or(libraries().map(|folder| folder.join(name)).find(|path| path.exists()), name),
            Query::Program(name) => {
                let found = link::find_program(name, prefixes);
                found_or(found.filter(|path| prefixes.iter().any(|prefix| path.starts_with(prefix))), name)
            }
        };
        line.push("\n");
        line
    }
}

fn search_path(folders: impl Iterator<Item = PathBuf>) -> OsString {
    Vec::from_iter(folders.map(|folder| folder.join("").into_os_string())).join(OsStr::new(":"))
}

/// What `-v` starts with. It avoids the words `gcc version`, which musl and git take for gcc itself.
pub fn banner(invocation: &Invocation) -> String {
    format!("briskcc version {VERSION}\nTarget: {}\nThread model: posix\n", invocation.compile.target.triple())
}

/// What `-v` says of headers, in the form that CMake and Meson read.
pub fn header_search(invocation: &Invocation) -> OsString {
    let cpp = &invocation.compile.preprocessor;
    let mut text = OsString::new();
    let mut list = |title: &str, lists: &[&[PathBuf]]| {
        text.push(title);
        for folder in lists.iter().copied().flatten().filter(|folder| folder.is_dir()) {
            text.extend([OsStr::new(" "), folder.as_os_str(), OsStr::new("\n")]);
        }
    };
    list("#include \"...\" search starts here:\n", &[&cpp.quote_directories]);
    let angled = [&*cpp.include_directories, &cpp.system_directories, &cpp.standard_directories];
    list("#include <...> search starts here:\n", &angled);
    list("End of search list.\n", &[]);
    text
}
