//! gcc's command line. [`parse`] looks each argument up in the table of `table.rs`, whose rows write into
//! an [`Invocation`], and then settles whatever depends on several flags or on the environment.

mod accepted;
mod backend;
mod extension;
mod gcc_libraries;
pub mod manual;
mod response;
mod table;
mod target;

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::cpp::{MacroOption, OpenMp, PrintOptions, RuleOptions, Standard};
use crate::link::{self, Platform, Product};
use crate::target::{Arch, OptLevel};

use super::Word;
use super::query::Query;
use crate::{FrontEnd, WholeProgram};
use backend::{Backend, BackendFlags};
use extension::{ExtensionFlags, Listing};
use gcc_libraries::GccLibraries;
use table::{Action, Form};
use target::TargetFlags;

#[derive(Clone, Copy)]
pub struct Source {
    pub path: &'static Path,
    /// Its place among the invocation's front ends.
    pub front_end: usize,
}

pub enum Input {
    Source(Source),
    Linker(link::Input),
}

/// The last stage that runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stop {
    /// Only the rule for make is wanted.
    Rule,
    Preprocess,
    Tokens,
    Syntax,
    Check,
    Ir,
    Code,
    Assembly,
    Object,
    #[default]
    Link,
}

#[derive(Default)]
pub struct Dependencies {
    pub wanted: bool,
    pub file: Option<&'static Path>,
    /// `-Wp,-MD` does not see `-o`, so its rule is for the default object.
    pub ignores_output: bool,
    pub rule: RuleOptions,
}

/// Flags whose effect depends on others, as they were last given.
#[derive(Default)]
struct Pending {
    front_end: Option<usize>,
    target: TargetFlags,
    no_standard_headers: bool,
    strict_aliasing: Option<bool>,
    color: Option<bool>,
    /// Passes that a flag of gcc's turns off.
    unwanted_passes: Vec<&'static str>,
    frameworks: Vec<link::Input>,
    keep_frame_pointer: Option<bool>,
    links_apart: bool,
    no_pie: bool,
    static_pie: bool,
}

#[derive(Default)]
pub struct Invocation {
    /// What the driver calls itself.
    pub name: &'static str,
    pub front_ends: Vec<Box<dyn FrontEnd>>,
    pub compile: crate::Options,
    pub link: link::Options,
    pub inputs: Vec<Input>,
    pub output: Option<&'static Path>,
    pub stop: Stop,
    pub print: PrintOptions,
    /// Whether there is any `-fdump-tree-`, and any `-fdump-rtl-`: each has an `all` of its own.
    pub dumps_ir: bool,
    pub dumps_machine_ir: bool,
    pub dependencies: Dependencies,
    pub backend: BackendFlags,
    pub assembler_arguments: Vec<Word>,
    pub external_assembler: bool,
    pub extension: ExtensionFlags,
    /// `--symbols`.
    pub listing: Option<Listing>,
    pub queries: Vec<Query>,
    /// They have no effect, and get a warning if anything is compiled.
    pub cplusplus_flags: Vec<Word>,
    pub verbose: bool,
    pub save_temporaries: bool,
    /// With `-run`, the program's name and arguments.
    pub run: Option<Vec<Word>>,
    pending: Pending,
}

/// The first word is the program's name.
pub fn parse(
    name: &'static str,
    front_ends: Vec<Box<dyn FrontEnd>>,
    words: &[Word],
) -> Result<(Invocation, Platform), String> {
    let mut invocation = Invocation { name, front_ends, ..Invocation::default() };
    invocation.pending.target = words.first().copied().map(TargetFlags::for_program).unwrap_or_default();
    invocation.read(words.iter().skip(1).copied().collect())?;
    let platform = invocation.settle()?;
    Ok((invocation, platform))
}

impl Invocation {
    fn read(&mut self, words: Vec<Word>) -> Result<(), String> {
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            match word.as_bytes() {
                [b'@', ..] if let Some(contents) = response::read(word)? => {
                    words = Vec::from_iter(contents.into_iter().chain(words)).into_iter();
                }
                // A `#!` line passes all its flags as one argument.
                bytes if bytes.starts_with(b"-run ") => self.read(response::split(bytes))?,
                [b'-', _, ..] => self.read_flag(word, &mut words)?,
                _ => {
                    self.add_input(word)?;
                    if let (Some(arguments), Some(Input::Source(_))) = (&mut self.run, self.inputs.last()) {
                        arguments.extend([word].into_iter().chain(&mut words));
                    }
                }
            }
        }
        Ok(())
    }

    fn read_flag(&mut self, word: Word, rest: &mut dyn Iterator<Item = Word>) -> Result<(), String> {
        let bytes = word.as_bytes();
        // gcc takes most of its long names with two dashes as well.
        let with_one_dash = || bytes.strip_prefix(b"-").filter(|it| it.starts_with(b"-")).and_then(table::find_long);
        let Some((flag, tail)) = table::find(bytes).or_else(with_one_dash) else {
            return self.read_other_flag(word);
        };
        let mut outcome = Ok(());
        match flag.action {
            Action::Plain(apply) => apply(self),
            Action::Switch(apply) => apply(self, bytes.len() == flag.name.len()),
            Action::Valued(form, apply) => {
                let value = match (tail, form) {
                    ([], Form::Separate | Form::Either | Form::Long) => rest.next(),
                    ([], Form::Joined) => None,
                    _ => Some(OsStr::from_bytes(tail)),
                };
                outcome = apply(self, value.ok_or_else(|| format!("missing argument to '{}'", word.display()))?);
            }
        }
        outcome.or_else(|problem| match problem {
            Problem::Unknown => self.read_other_flag(word),
            Problem::BadValue(expected) => {
                Err(format!("invalid argument to '{}'; expected {expected}", word.display()))
            }
            Problem::Other(message) => Err(message),
        })
    }

    fn add_input(&mut self, word: Word) -> Result<(), String> {
        let path = Path::new(word);
        let suffix = path.extension().and_then(OsStr::to_str).unwrap_or_default();
        let by_suffix = || match suffix {
            _ if let Some(index) = self.front_ends.iter().rposition(|it| it.suffixes().contains(&suffix)) => {
                Ok(Some(index))
            }
            "cc" | "cpp" | "cxx" | "c++" | "C" | "ii" | "hpp" | "m" | "mm" | "f" | "f90" => {
                Err(format!("{}: {} cannot compile this language", path.display(), self.name))
            }
            "o" | "a" | "so" => Ok(None),
            _ => Ok(self.front_end_named("c").filter(|_| word == super::output::STANDARD || self.run.is_some())),
        };
        let front_end = if self.pending.front_end.is_some() { self.pending.front_end } else { by_suffix()? };
        self.inputs.push(match front_end {
            Some(front_end) => Input::Source(Source { path, front_end }),
            None => Input::Linker(link::Input::File(path.into())),
        });
        Ok(())
    }

    fn front_end_named(&self, name: &str) -> Option<usize> {
        self.front_ends.iter().rposition(|front_end| front_end.name() == name)
    }

    pub fn front_end(&self, source: Source) -> &dyn FrontEnd {
        &*self.front_ends[source.front_end]
    }

    pub fn loads_libraries(&self) -> bool {
        self.backend.kind == Backend::Gcc || !self.extension.plugins.is_empty()
    }

    /// A flag that no row of the table has.
    fn read_other_flag(&mut self, word: Word) -> Result<(), String> {
        if self.front_ends.iter_mut().any(|front_end| front_end.take_flag(word)) {
            Ok(())
        } else if accepted::is_for_cplusplus(word) {
            self.cplusplus_flags.push(word);
            Ok(())
        } else {
            accepted::check(word)
        }
    }

    fn add_linker_argument(&mut self, pieces: &[&OsStr]) {
        self.inputs.push(Input::Linker(link::Input::Argument(OsString::from_iter(pieces.iter().copied()))));
    }

    /// Apple's linker takes these as two words. Where nothing is linked, they are no input.
    fn framework_arguments(&mut self, words: &[&OsStr]) {
        self.pending.frameworks.extend(words.iter().map(|&word| link::Input::Argument(word.into())));
    }

    /// Of several places to stop, the earliest counts.
    fn stop_at(&mut self, stop: Stop) {
        self.stop = self.stop.min(stop);
    }

    /// What follows `-Wp,`: the preprocessor's own `-MD` takes the name of the file.
    fn read_preprocessor_flags(&mut self, words: &mut dyn Iterator<Item = Word>) -> Result<(), String> {
        while let Some(word) = words.next() {
            self.read_flag(word, words)?;
            if word == "-MD" || word == "-MMD" {
                let file = words.next().ok_or_else(|| format!("missing file name after '-Wp,{}'", word.display()))?;
                self.dependencies.file = Some(Path::new(file));
                self.dependencies.ignores_output = true;
            }
        }
        Ok(())
    }

    fn settle(&mut self) -> Result<Platform, String> {
        let (compile, pending) = (&mut self.compile, &mut self.pending);
        let (target, platform) = pending.target.settle()?;
        compile.target = target;
        let usually_has_frames = target.is_macos() || target.arch == Arch::Aarch64;
        compile.code.keep_frame_pointer = pending.keep_frame_pointer.unwrap_or(usually_has_frames);
        if target.is_macos() {
            // Apple's library sets no errno in mathematics.
            compile.code.math_errno = false;
            self.link.macos_version = Some(target.macos_version);
        }

        let optimizes_fully = !matches!(compile.code.level, OptLevel::O0 | OptLevel::O1);
        compile.code.strict_aliasing = pending.strict_aliasing.unwrap_or(optimizes_fully);
        compile.code.unwind_tables |= compile.code.exceptions;
        self.backend.settle(self.stop, compile)?;
        // Added passes have names too, which are known once they are loaded.
        if self.extension.plugins.is_empty() && !self.extension.instruments {
            compile.check_passes().map_err(|error| error.to_string())?;
        }
        compile.passes.disabled.extend(pending.unwanted_passes.drain(..).map(String::from));

        compile.diagnostics.permissive |= compile.preprocessor.dialect.standard < Standard::C99;
        compile.diagnostics.silent |= self.stop == Stop::Rule;
        compile.diagnostics.color = pending.color.unwrap_or_else(super::output::wants_color);
        compile.threads.jobserver = super::process::jobserver();
        compile.preprocessor.source_date = source_date()?;
        if compile.preprocessor.openmp == OpenMp::Full {
            self.link.threads = true;
            if self.stop == Stop::Link && !self.link.no_default_libraries && !self.inputs.is_empty() {
                self.inputs.push(Input::Linker(link::Input::Argument("-lgomp".into())));
            }
        }
        if self.link.threads {
            compile.preprocessor.macros.insert(0, MacroOption::Define(b"_REENTRANT".into()));
        }
        self.settle_header_directories(&platform);
        self.compile.assembler.include_directories.clone_from(&self.compile.preprocessor.include_directories);
        self.external_assembler |=
            !super::assembler::apply_flags(&self.assembler_arguments, &mut self.compile.assembler);

        if self.stop == Stop::Link && !self.inputs.is_empty() {
            self.inputs.extend(self.pending.frameworks.drain(..).map(Input::Linker));
        }
        if self.stop == Stop::Link && !self.pending.links_apart {
            let (passes, threads) = (self.compile.passes.clone(), self.compile.threads.clone());
            self.link.optimizer = Some(Arc::new(WholeProgram { passes, threads }));
        }
        self.link.verbose = self.verbose;
        self.link.in_memory = self.run.is_some();
        if self.link.product == Product::default()
            && !self.pending.static_pie
            && (self.pending.no_pie || self.link.is_static)
        {
            self.link.product = Product::FixedExecutable;
        }
        self.link.directories.extend(path_list("LIBRARY_PATH"));
        let file = |input: &Input| match input {
            Input::Source(source) => Some(source.path.to_owned()),
            Input::Linker(link::Input::File(path)) => Some(path.clone()),
            Input::Linker(_) => None,
        };
        self.compile.inputs = self.inputs.iter().filter_map(file).collect();
        self.compile.library_directories.clone_from(&self.link.directories);
        Ok(platform)
    }

    fn settle_header_directories(&mut self, platform: &Platform) {
        let cpp = &mut self.compile.preprocessor;
        cpp.include_directories.extend(path_list("CPATH"));
        cpp.system_directories.extend(path_list("C_INCLUDE_PATH"));
        let TargetFlags { system, header_sysroot, .. } = self.pending.target;
        let other_root = header_sysroot.map(|root| Platform::find(platform.arch(), system, Some(root)));
        let platform = other_root.as_ref().unwrap_or(platform);

        let lists = [&mut cpp.include_directories, &mut cpp.system_directories, &mut cpp.quote_directories];
        for directory in lists.into_iter().chain([&mut cpp.standard_directories]).flatten() {
            platform.apply_sysroot(directory);
        }
        if !self.pending.no_standard_headers {
            cpp.standard_directories.splice(..0, platform.header_directories());
            cpp.system_framework_directories.extend(platform.framework_directories());
            cpp.last_resort = Some(Arc::new(GccLibraries(platform.clone())));
        }
        // Builds put the compiler's own headers back with `-nostdinc -isystem $(cc -print-file-name=include)`.
        let count = cpp.system_directories.len();
        cpp.system_directories.retain(|directory| directory != Path::new(super::query::OWN_HEADERS));
        cpp.built_in_headers = !self.pending.no_standard_headers || cpp.system_directories.len() < count;
    }
}

/// Why a row of the table cannot use its argument.
enum Problem {
    /// The row stands for a family of flags, and this is not one of them.
    Unknown,
    BadValue(&'static str),
    Other(String),
}

/// The folders in a variable such as `CPATH`, where an empty entry is the current folder.
fn path_list(variable: &str) -> Vec<PathBuf> {
    let list = env::var_os(variable).filter(|list| !list.is_empty());
    let folders = list.iter().flat_map(env::split_paths);
    folders.map(|folder| if folder.as_os_str().is_empty() { ".".into() } else { folder }).collect()
}

fn source_date() -> Result<Option<i64>, String> {
    const END_OF_YEAR_9999: i64 = 253_402_300_799;
    let parse = |text: OsString| {
        let seconds = text.to_str().and_then(|text| text.parse().ok()).filter(|it| (0..=END_OF_YEAR_9999).contains(it));
        seconds.ok_or_else(|| format!("SOURCE_DATE_EPOCH must be a number from 0 to {END_OF_YEAR_9999}"))
    };
    env::var_os("SOURCE_DATE_EPOCH").map(parse).transpose()
}
