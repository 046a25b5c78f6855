//! The code that runs when briskcc compiles an ordinary file at `-O0`, for its build script to put side by side.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::bench::programs;
use crate::process;

const HEADING: &str = "# Written by `cargo xtask train`; see build.rs. Rust's symbols, and members of libc.a.\n";
/// The others have inline assembly or huge files, whose code is a small part of their cost.
const ORDINARY: [&str; 4] = ["lua", "zlib", "bzip2", "kernels"];
const FILES_OF_EACH_PROGRAM: usize = 5;

pub fn write(compiler: &Path, path: &Path) -> Result<()> {
    let functions = functions_that_run(compiler)?;
    let mut lines = BTreeSet::from_iter(functions.iter().filter_map(|symbol| section_ending(symbol)));
    let archive = process::succeed(Command::new("cc").arg("-print-file-name=libc.a"))?;
    let symbols = process::succeed(Command::new("nm").args(["-A", "--defined-only", archive.trim()]))?;
    for line in symbols.lines() {
        if let (Some(member), Some((_, symbol))) = (line.rsplit(':').nth(1), line.rsplit_once(' '))
            && functions.contains(symbol)
        {
            // Another processor gets another variant, such as `memmove-evex` for `memmove-avx`.
            let family = member.split_once("-avx").or(member.split_once("-sse"));
            lines.insert(family.map_or(member.to_owned(), |(name, _)| format!("{name}-*.o")));
        }
    }
    Ok(fs::write(path, lines.into_iter().fold(HEADING.to_owned(), |text, line| text + &line + "\n"))?)
}

fn functions_that_run(compiler: &Path) -> Result<BTreeSet<String>> {
    let (scratch, mut functions) = (tempfile::tempdir()?, BTreeSet::new());
    for name in ORDINARY {
        let mut program = programs::named(name)?.prepare()?;
        program.files.sort_by_key(|file: &PathBuf| fs::metadata(file).map_or(0, |file| file.len()));
        for file in program.files.iter().rev().take(FILES_OF_EACH_PROGRAM) {
            let mut callgrind = Command::new("valgrind");
            callgrind.args([
                "--tool=callgrind",
                "--demangle=no",
                "--compress-strings=no",
                "--callgrind-out-file=calls",
            ]);
            callgrind.arg(compiler).args(&program.flags).args(["-w", "-o", "output", "-c"]).arg(file);
            process::succeed(callgrind.current_dir(&scratch))?;
            let calls = fs::read_to_string(scratch.path().join("calls"))?;
            // After an apostrophe, callgrind counts levels of recursion.
            functions
                .extend(calls.lines().filter_map(|line| Some(line.strip_prefix("fn=")?.split('\'').next()?.into())));
        }
    }
    Ok(functions)
}

/// The rarely run part of a function has a symbol and a section of its own.
fn section_ending(symbol: &str) -> Option<String> {
    let is_rust = symbol.starts_with("_ZN") || symbol.starts_with("_R");
    is_rust.then(|| symbol.strip_suffix(".cold").map_or(symbol.to_owned(), |whole| format!("split.{whole}")))
}
