//! Running another compiler, and telling it the options that the IR does not carry.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use brisk_symbols::SymbolFlags;
use brisk_target::{Arch, Features, OptLevel, Position, StackProtector, Target, TlsModel};

use crate::{Module, Role};

/// A private folder for a tool's files, which goes away with the value.
pub fn scratch_folder() -> Result<tempfile::TempDir, String> {
    tempfile::tempdir().map_err(|error| format!("cannot make a temporary folder: {error}"))
}

/// What a tool is to compile.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub module: &'a Module<'a>,
    /// The end of the file's name, which tells the tool its language.
    pub suffix: &'a str,
    pub text: &'a [u8],
}

/// Runs `command ARGUMENTS FILE -o OUTPUT`, and returns the output.
pub fn run(command: &[OsString], arguments: &[OsString], input: Input<'_>) -> Result<Vec<u8>, String> {
    let folder = scratch_folder()?;
    // The name reaches the object's table of symbols, so it is the source's.
    let stem = input.module.places.source.file_stem().filter(|&stem| stem != "-").unwrap_or("unit".as_ref());
    let (source, product) =
        (folder.path().join(stem).with_added_extension(input.suffix), folder.path().join("product"));
    std::fs::write(&source, input.text).map_err(|error| format!("cannot write a temporary file: {error}"))?;
    let (program, first_arguments) = command.split_first().ok_or("no tool is named")?;
    let mut process = Command::new(program);
    process.args(first_arguments).args(arguments);
    if input.module.code.debug_info && input.suffix == "c" {
        let places = input.module.places;
        let [main, here] = [places.source, &std::env::current_dir().unwrap_or_default()].map(Path::to_owned);
        for (old, new) in [(&here, &here), (&source, &main)] {
            process.arg(format!(
                "-fdebug-prefix-map={}={}",
                old.display(),
                String::from_utf8_lossy(&places.mapped(new))
            ));
        }
    }
    process.arg(&source).arg("-o").arg(&product).stdin(Stdio::null());
    let name = program.display();
    let outcome = process.output().map_err(|error| format!("cannot run '{name}': {error}"))?;
    if !outcome.status.success() {
        let messages = String::from_utf8_lossy(&outcome.stderr);
        let first: Vec<&str> = messages.lines().take(20).collect();
        return Err(format!("'{name}' failed ({}):\n{}", outcome.status, first.join("\n")));
    }
    std::fs::read(&product).map_err(|error| format!("'{name}' wrote no output: {error}"))
}

fn search_path() -> Vec<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into())).collect()
}

/// Looks along `PATH`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    search_path().into_iter().map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// The program of this name, and then those with a version after it, as in `clang-19`, the newest first.
pub fn versions_of(name: &str) -> Vec<PathBuf> {
    let entries = search_path().into_iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    let versioned = |entry: std::fs::DirEntry| {
        let version: u32 = entry.file_name().to_str()?.strip_prefix(name)?.strip_prefix('-')?.parse().ok()?;
        Some((std::cmp::Reverse(version), entry.path())).filter(|(_, path)| path.is_file())
    };
    let mut found: Vec<_> = entries.filter_map(versioned).collect();
    found.sort_by_key(|&(version, _)| version);
    find_program(name).into_iter().chain(found.into_iter().map(|(_, path)| path)).collect()
}

/// Whether a program's file name has this word in it.
pub fn is_called(program: &OsStr, word: &str) -> bool {
    Path::new(program).file_name().is_some_and(|name| name.to_string_lossy().contains(word))
}

/// The target's name as clang and LLVM take it.
pub fn llvm_triple(target: &Target) -> String {
    match target.is_macos() {
        true => format!("{}-apple-macosx{}", target.arch.apple_name(), target.macos_version),
        false => target.triple().replacen('-', "-unknown-", 1),
    }
}

/// The names that gcc has for a set of features, without the one that forbids vector registers.
pub fn feature_names(features: Features) -> impl Iterator<Item = String> {
    // ABM only stands for two others, and LLVM does not know it.
    let names = (features - Features::NO_SSE - Features::ABM).iter_names();
    names.map(|(name, _)| name.trim_start_matches("ARM_").to_lowercase().replace('_', "."))
}

pub fn level_flag(level: OptLevel) -> &'static str {
    match level {
        OptLevel::O0 => "-O0",
        OptLevel::O1 => "-O1",
        OptLevel::O2 => "-O2",
        OptLevel::O3 => "-O3",
        OptLevel::Size => "-Os",
    }
}

/// The flags that gcc's compiler proper and clang both take. Most defaults are left unsaid, for other compilers.
pub fn compiler_flags(module: &Module<'_>) -> Vec<String> {
    let (code, target) = (module.code, module.target);
    let is_x86 = target.arch == Arch::X86_64;
    let position = match code.position {
        Position::Fixed => "-fno-pic",
        Position::Executable => "-fPIE",
        Position::SharedLibrary => "-fPIC",
    };
    let protector = match code.stack_protector {
        StackProtector::None => "-fno-stack-protector",
        StackProtector::Plain => "-fstack-protector",
        StackProtector::Strong => "-fstack-protector-strong",
        StackProtector::All => "-fstack-protector-all",
    };
    let thread_locals = match code.tls_model {
        TlsModel::GlobalDynamic => "",
        TlsModel::LocalDynamic => "-ftls-model=local-dynamic",
        TlsModel::InitialExec => "-ftls-model=initial-exec",
        TlsModel::LocalExec => "-ftls-model=local-exec",
    };
    let control_flow = match (code.branch_protection, code.return_protection) {
        (true, true) => "-fcf-protection=full",
        (true, false) => "-fcf-protection=branch",
        (false, true) => "-fcf-protection=return",
        (false, false) => "",
    };
    let switches = [
        (true, "-ffp-contract=off"),
        (true, "-fno-common"),
        (code.debug_info, "-g"),
        (code.debug_info && code.dwarf_version < 5, "-gdwarf-4"),
        (code.position == Position::SharedLibrary && !code.semantic_interposition, "-fno-semantic-interposition"),
        (!code.strict_aliasing, "-fno-strict-aliasing"),
        (!code.math_errno, "-fno-math-errno"),
        (code.keep_frame_pointer, "-fno-omit-frame-pointer"),
        (!code.red_zone && is_x86, "-mno-red-zone"),
        (code.unwind_tables, "-fasynchronous-unwind-tables"),
        (!code.unwind_tables, "-fno-asynchronous-unwind-tables"),
        (code.exceptions, "-fexceptions"),
        (code.function_sections, "-ffunction-sections"),
        (code.data_sections, "-fdata-sections"),
        (code.stack_clash_protection, "-fstack-clash-protection"),
        (!code.plt, "-fno-plt"),
        (!code.jump_tables, "-fno-jump-tables"),
        (!code.sibling_calls, "-fno-optimize-sibling-calls"),
        (code.associative_math, "-fassociative-math"),
        (code.associative_math, "-freciprocal-math"),
        (code.associative_math, "-fno-trapping-math"),
        (code.finite_math, "-ffinite-math-only"),
        (!code.signed_zeros, "-fno-signed-zeros"),
        (code.rounding_math, "-frounding-math"),
        (module.null_is_valid, "-fno-delete-null-pointer-checks"),
        (target.features.contains(Features::NO_SSE), "-mgeneral-regs-only"),
    ];
    let chosen = switches.into_iter().filter_map(|(is_on, flag)| is_on.then_some(flag));
    let words = [level_flag(code.level), position, protector, thread_locals, control_flow].into_iter().chain(chosen);
    let mut flags: Vec<String> = words.filter(|word| !word.is_empty()).map(str::to_owned).collect();
    let features: Vec<String> = feature_names(target.features).collect();
    if is_x86 {
        flags.extend(features.iter().map(|name| format!("-m{name}")));
    } else if !features.is_empty() {
        flags.push(format!("-march=armv8-a+{}", features.join("+")));
    }
    flags
}

impl crate::Entity {
    /// Whether it only shares its name with a function of the C library, if there is one.
    pub fn is_no_builtin(&self) -> bool {
        self.is_function() && self.role == Role::Imported && !self.symbol.has(SymbolFlags::LIBRARY)
    }
}
