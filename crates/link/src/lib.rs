//! Finding the C library, and linking against it.
//!
//! [`Platform`] knows where a system keeps its headers and libraries. [`link`] writes the command that
//! GNU ld would be given, and runs it in this process on libwild; what libwild cannot do goes to an
//! installed linker. Nothing here needs gcc or binutils. A link for macOS always goes to an installed linker.

mod apple;
mod command;
mod external;
mod message;
mod platform;
mod repair;
mod start;
pub mod whole_program;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brisk_target::{System, Version};
use command::{Command, Runtime};
pub use external::find_program;
use message::{Reference, Trouble};
pub use platform::Platform;
use whole_program::Optimizer;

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
    /// The result must be a [`Linked::Image`], even from an installed linker.
    pub in_memory: bool,
    /// Compiles the units that objects carry as one (`-flto`). An installed linker uses the objects' own code.
    pub optimizer: Option<Arc<dyn Optimizer>>,
    /// The oldest release of macOS that the result must run on, if not the default.
    pub macos_version: Option<Version>,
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

/// Links `inputs` into the file that is to be called `output`. An error is a message for the user,
/// with one fault on each line.
pub fn link(
    platform: &Platform,
    options: &Options,
    inputs: &[Input],
    output: &Path,
    report: &mut Report,
) -> Result<Linked, String> {
    let command = |runtime| Command::new(platform, options, inputs, output, runtime);
    let optimizer = options.optimizer.as_deref().filter(|_| options.product != Product::Relocatable);
    let link_in_process = |command: &Command, strict, report: &mut Report| {
        let mut linked = link_in_process(command, strict)?;
        let merged = optimizer.and_then(|it| whole_program::merge(command, &linked, it, options.verbose, report));
        match merged.transpose().map_err(Trouble::Input)?.map(|command| link_in_process(&command, strict)) {
            // With more inlined, `__builtin_constant_p` may choose code that nothing defines.
            Some(Err(Trouble::Undefined(_))) if options.verbose => {
                report.messages.extend(b"The merged units need more symbols, so they are linked apart\n");
            }
            None | Some(Err(Trouble::Undefined(_))) => {}
            Some(second) => linked = second?,
        }
        for warning in linked.warnings {
            report.messages.extend(format!("ld: warning: {}\n", message::tidy(&warning)).as_bytes());
        }
        Ok(Linked::Image(linked.bytes))
    };
    if options.linker.is_some() || platform.system() == System::MacOs {
        return external::link(command(Runtime::Whole)?, platform, options, report);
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
        match link_in_process(&lean, true, report) {
            Ok(linked) => return Ok(linked),
            Err(Trouble::Undefined(references)) if !references.iter().any(Reference::may_be_in_runtime) => {
                return Err(Trouble::Undefined(references).explain(&lean));
            }
            Err(_) => {}
        }
    }

    let mut command = command(Runtime::Whole)?;
    if options.verbose {
        command.show(Path::new("ld"), report);
    }
    let mut result = link_in_process(&command, true, report);
    if matches!(result, Err(Trouble::ExecutableStack)) {
        command.arguments.insert(0, "-zexecstack".into());
        result = link_in_process(&command, true, report);
    }
    match result {
        Err(Trouble::Option(reason) | Trouble::Other(reason)) if external::find_linker(platform, options).is_ok() => {
            if options.verbose {
                let reason = reason.lines().next().unwrap_or_default();
                report.messages.extend(format!("The built-in linker cannot do this: {reason}\n").as_bytes());
            }
            return external::link(command, platform, options, report);
        }
        Err(Trouble::Option(_)) => link_in_process(&command, false, report),
        result => result,
    }
    .map_err(|trouble| trouble.explain(&command))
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

struct Image {
    bytes: Vec<u8>,
    warnings: Vec<String>,
    /// The files that it was made from.
    read: Vec<PathBuf>,
}

/// Unless `strict`, libwild also gets the options that it supports only in part.
fn link_in_process(command: &Command, strict: bool) -> Result<Image, Trouble> {
    let arguments = command.for_libwild(strict).map_err(Trouble::Option)?;
    let mut arguments: Vec<&str> = arguments.iter().map(AsRef::as_ref).collect();
    // As an error, libwild reports only one undefined symbol; as warnings, all of them.
    let undefined_is_error = !arguments.iter().any(|word| word.ends_with("-unresolved-symbols"));
    if undefined_is_error {
        arguments.push("--warn-unresolved-symbols");
    }
    let identity = concat!("in briskcc ", env!("CARGO_PKG_VERSION"));
    let brisk_wild::Outcome { image, warnings, read } =
        brisk_wild::link(&arguments, &command.memory_files, identity, strict);
    let references = Vec::from_iter(warnings.iter().filter_map(|warning| Reference::parse(warning)));
    if undefined_is_error && !references.is_empty() {
        return Err(Trouble::Undefined(references));
    }
    let mut bytes = image?;
    if repair::relocates_unwind_tables(&bytes) == Some(true) {
        return Err(Trouble::Other("an input's .eh_frame holds absolute addresses, which needs GNU ld".into()));
    }
    repair::thread_local_locations(&mut bytes);
    Ok(Image { bytes, warnings, read })
}
