//! Linking with an installed linker: the one that `-fuse-ld=` names, or any, for what libwild lacks.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs, process};

use brisk_target::System;

use crate::command::{Command, MEMORY_FOLDER};
use crate::{Linked, Options, Platform, Report};

/// Looks for a program in `prefixes` and then along `PATH`.
pub fn find_program(name: &OsStr, prefixes: &[PathBuf]) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    let is_program =
        |path: &PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    prefixes.iter().cloned().chain(env::split_paths(&path)).map(|folder| folder.join(name)).find(is_program)
}

pub fn find_linker(platform: &Platform, options: &Options) -> Result<PathBuf, String> {
    let find = |name: &str| find_program(name.as_ref(), &options.prefixes);
    // Debian installs LLVM's programs with the version in their names.
    let find_llvm =
        |name: &str| find(name).or_else(|| (14..=30).rev().find_map(|version| find(&format!("{name}-{version}"))));
    let lld = if platform.system() == System::MacOs { "ld64.lld" } else { "ld.lld" };
    let missing = |name: &str, package: &str| format!("cannot find '{name}'; install {package}");
    match options.linker.as_ref().map(|linker| (linker, linker.to_string_lossy())) {
        Some((path, text)) if text.contains('/') => Ok(path.into()),
        Some((_, flavor)) if flavor == "lld" => find_llvm(lld).ok_or_else(|| missing(lld, "lld")),
        Some((_, flavor)) if flavor == "bfd" || flavor == "gold" => {
            let name = platform.tool(&format!("ld.{flavor}"));
            find(&name).ok_or_else(|| missing(&name, "binutils"))
        }
        Some((_, flavor)) => find(&format!("ld.{flavor}")).ok_or_else(|| missing(&format!("ld.{flavor}"), &flavor)),
        None => {
            let own = find(&platform.tool("ld")).or_else(|| find_llvm(lld));
            match platform.system() {
                System::MacOs => own.ok_or_else(|| missing(lld, "lld")),
                _ => own.or_else(|| find("ld.mold")).ok_or_else(|| missing(&platform.tool("ld"), "binutils")),
            }
        }
    }
}

pub fn link(
    mut command: Command,
    platform: &Platform,
    options: &Options,
    report: &mut Report,
) -> Result<Linked, String> {
    let linker = find_linker(platform, options)?;
    let scratch = tempfile::tempdir().map_err(|error| format!("cannot make a temporary folder: {error}"))?;
    spill(&mut command, scratch.path()).map_err(|error| format!("cannot write a temporary file: {error}"))?;
    // A linker that fails removes its output, so it is never given a device.
    let in_memory = options.in_memory || command.output.metadata().is_ok_and(|old| !old.is_file());
    if in_memory {
        command.output = scratch.path().join("a.out");
    }
    if options.verbose {
        command.show(&linker, report);
    }
    let output = process::Command::new(&linker).arg("-o").arg(&command.output).args(&command.arguments).output();
    let output = output.map_err(|error| format!("cannot run '{}': {error}", linker.display()))?;
    report.printed.extend(output.stdout);
    report.messages.extend(output.stderr);
    match output.status.success() {
        true if in_memory => fs::read(&command.output).map(Linked::Image).map_err(|error| error.to_string()),
        true => Ok(Linked::Done),
        false => Err(format!("{} failed ({})", linker.display(), output.status)),
    }
}

/// Writes the objects that are in memory into `folder`, and makes the command name them there.
fn spill(command: &mut Command, folder: &Path) -> std::io::Result<()> {
    for file in &command.memory_files {
        let name = file.path.to_string_lossy().trim_start_matches(MEMORY_FOLDER).replace('/', "-");
        let path = folder.join(name).with_extension("o");
        fs::write(&path, &*file.bytes)?;
        if let Some(word) = command.arguments.iter_mut().find(|word| **word == file.path) {
            *word = path.into();
        }
    }
    Ok(())
}
