//! Lists the functions that run when briskcc compiles ordinary files at `-O0`, for its build script to put side
//! by side. A list that has gone stale costs only a little time and memory.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::bench::programs::PROGRAMS;
use crate::process;

const LIST: &str = "crates/briskcc/hot-functions.txt";
const HEADING: &str = "# Written by `cargo xtask hot`; see build.rs. Each line is the start of a symbol.\n";
/// Code that only a huge file needs is a small part of that file's cost.
const LARGEST_FILE: u64 = 200 << 10;
const FILES_OF_EACH_PROGRAM: usize = 6;
/// A name stands for all instances of a generic function. Of these, the linker has hundreds of kilobytes.
const CROWDED: [&str; 3] = ["5slice4sort", "6FnOnce9call_once", "14reserve_rehash"];

#[derive(clap::Args)]
pub struct Arguments {
    /// The build to watch [default: a fresh release build]
    #[arg(long)]
    cc: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let compiler = process::compiler(arguments.cc.as_deref())?;
    let scratch = tempfile::tempdir()?;
    let mut functions = BTreeSet::new();
    for recipe in PROGRAMS {
        let mut program = recipe.prepare()?;
        let size = |file: &PathBuf| fs::metadata(file).map_or(0, |file| file.len());
        program.files.retain(|file| size(file) <= LARGEST_FILE);
        program.files.sort_by_key(size);
        for file in program.files.iter().rev().take(FILES_OF_EACH_PROGRAM) {
            let mut callgrind = Command::new("valgrind");
            callgrind.args([
                "--tool=callgrind",
                "--demangle=no",
                "--compress-strings=no",
                "--callgrind-out-file=calls",
            ]);
            callgrind.arg(&compiler).args(&program.flags).args(["-w", "-c"]).arg(file).current_dir(&scratch);
            process::succeed(&mut callgrind)?;
            let calls = fs::read_to_string(scratch.path().join("calls"))?;
            functions.extend(calls.lines().filter_map(|line| lasting_part(line.strip_prefix("fn=")?)));
        }
    }
    functions.retain(|name: &String| !CROWDED.iter().any(|part| name.contains(part)));
    println!("{} functions in {LIST}", functions.len());
    fs::write(
        crate::repository().join(LIST),
        functions.into_iter().fold(HEADING.to_owned(), |text, name| text + &name + "\n"),
    )?;
    Ok(true)
}

/// A Rust symbol without the hash that changes from build to build, or callgrind's mark of recursion.
fn lasting_part(symbol: &str) -> Option<String> {
    let symbol = symbol.split('\'').next()?.split(".llvm.").next()?;
    let unhashed =
        symbol.strip_prefix("_ZN").and_then(|_| symbol.get(..symbol.len().checked_sub("0123456789abcdefE".len())?));
    unhashed.or(symbol.starts_with("_R").then_some(symbol)).map(String::from)
}
