//! Finding the C library, and linking against it.
//!
//! [`Platform`] knows where a system keeps its headers and libraries. [`link`] writes the command that
//! GNU ld would be given, and runs it in this process on libwild; what libwild cannot do goes to an
//! installed linker. Nothing here needs gcc or binutils.

mod command;
mod external;
mod message;
mod platform;
mod start;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use command::{Command, Runtime};
pub use external::find_program;
pub use platform::Platform;

/// What `-Wl,--version` prints. Meson and libtool look for `GNU` in it.
pub const BANNER: &str = concat!("briskld ", env!("CARGO_PKG_VERSION"), " (compatible with GNU linkers)\n");

/// One item of the link command. Their order matters.
#[derive(Clone, Debug)]
pub enum Input {
    /// An object file that is not on disk; messages call it `name`.
    Object {
        name: PathBuf,
        bytes: Arc<Vec<u8>>,
    },
    File(PathBuf),
    /// An argument for the linker, such as `-lm` or `--as-needed`.
    Argument(OsString),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Product {
    #[default]
    PositionIndependentExecutable,
    FixedExecutable,
    SharedLibrary,
    /// One object made of several (`-r`).
    Relocatable,
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub product: Product,
    /// Uses archives only.
    pub is_static: bool,
    pub no_start_files: bool,
    pub no_default_libraries: bool,
    pub no_c_library: bool,
    pub static_runtime: bool,
    pub threads: bool,
    /// Searched for libraries before the system's (`-L`).
    pub directories: Vec<PathBuf>,
    /// Searched for start files, libraries and the linker before the system's (`-B`).
    pub prefixes: Vec<PathBuf>,
    /// An installed linker to use: `bfd`, `lld`, `mold` or a path (`-fuse-ld=`).
    pub linker: Option<OsString>,
    /// Adds the command to the messages.
    pub verbose: bool,
}

/// What the link has to say, whether or not it succeeds.
#[derive(Debug, Default)]
pub struct Report {
    /// For standard output, such as a version or a map.
    pub printed: Vec<u8>,
    /// For standard error: whole lines.
    pub messages: Vec<u8>,
}

#[derive(Debug)]
pub enum Linked {
    /// The contents of the output, for the caller to write.
    Image(Vec<u8>),
    /// An installed linker wrote the output, or the command only asked a question.
    Done,
}

/// Links `inputs` into the file that is to be called `output`. An error is a message for the user.
pub fn link(
    platform: &Platform,
    options: &Options,
    inputs: &[Input],
    output: &Path,
    report: &mut Report,
) -> Result<Linked, String> {
    let command = |runtime| Command::new(platform, options, inputs, output, runtime);
    if options.linker.is_some() {
        return external::link(command(Runtime::Whole)?, options, report);
    }
    let has = |names: &[&str]| {
        inputs.iter().any(|input| matches!(input, Input::Argument(word) if names.iter().any(|name| word == name)))
    };
    if has(&["--version", "-version", "-v", "-V"]) {
        report.printed.extend(BANNER.as_bytes());
        if has(&["--version", "-version"]) || inputs.iter().all(|input| matches!(input, Input::Argument(_))) {
            return Ok(Linked::Done);
        }
    }
    // Reading libgcc takes as long as all the rest of a small link, and few programs need it. An executable
    // that does need it fails to link without it, so trying is safe.
    if !options.verbose && is_small_executable(options, inputs) {
        let lean = command(Runtime::Omitted)?;
        if let Ok(linked) = link_in_process(&lean, true, report) {
            return Ok(linked);
        }
    }

    let mut command = command(Runtime::Whole)?;
    if options.verbose {
        command.show(Path::new("ld"), report);
    }
    let installed = || external::find_linker(options).is_ok();
    let mut result = link_in_process(&command, true, report);
    if matches!(&result, Err(brisk_wild::Error::Link(text)) if message::asks_for_executable_stack(text)) {
        command.push("-zexecstack");
        result = link_in_process(&command, true, report);
    }
    let reason = match result {
        Ok(linked) => return Ok(linked),
        Err(brisk_wild::Error::Link(text)) => match message::fault_of_the_input(&text, &command) {
            Some(explanation) => return Err(explanation),
            None if installed() => text,
            None => return Err(message::tidy(&text)),
        },
        Err(brisk_wild::Error::Arguments(text)) if installed() => text,
        Err(brisk_wild::Error::Arguments(_)) => {
            return link_in_process(&command, false, report).map_err(|error| match error {
                brisk_wild::Error::Link(text) => message::tidy(&text),
                brisk_wild::Error::Arguments(text) => {
                    format!("the built-in linker cannot do this ({text}); install GNU ld (package binutils) or lld")
                }
            });
        }
    };
    if options.verbose {
        let reason = reason.lines().next().unwrap_or_default();
        report.messages.extend(format!("The built-in linker cannot do this: {reason}\n").as_bytes());
    }
    external::link(command, options, report)
}

fn is_small_executable(options: &Options, inputs: &[Input]) -> bool {
    const MOST_INPUTS: usize = 16;
    let is_plain = |input: &Input| match input {
        Input::Object { .. } => true,
        Input::File(path) => path.extension().is_some_and(|extension| extension == "o"),
        // Another option might let an undefined symbol pass.
        Input::Argument(word) => word.as_encoded_bytes().starts_with(b"-l"),
    };
    matches!(options.product, Product::PositionIndependentExecutable | Product::FixedExecutable)
        && !options.is_static
        && inputs.len() <= MOST_INPUTS
        && inputs.iter().all(is_plain)
}

fn link_in_process(command: &Command, strict: bool, report: &mut Report) -> Result<Linked, brisk_wild::Error> {
    let arguments = command.for_libwild(strict).map_err(brisk_wild::Error::Arguments)?;
    let arguments: Vec<&str> = arguments.iter().map(AsRef::as_ref).collect();
    let identity = concat!("in briskcc ", env!("CARGO_PKG_VERSION"));
    let linked = brisk_wild::link(&arguments, &command.memory_files, identity, strict)?;
    for warning in linked.warnings {
        report.messages.extend(format!("ld: warning: {}\n", message::tidy(&warning)).as_bytes());
    }
    Ok(Linked::Image(linked.image))
}
