//! The code that runs when briskcc compiles an ordinary file, for its build script to put side by side.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::bench::programs;
use crate::process;

const HEADING: &str = "# Written by `cargo xtask train`; see build.rs. Rust's symbols, and members of libc.a.\n";
/// The others have inline assembly or huge files, whose code is a small part of their cost.
const ORDINARY: &[&str] = &["lua", "zlib", "bzip2", "kernels"];
/// Flags, programs, and how many of the largest files of each. What a way adds comes after what the earlier ones need.
const WAYS: [(&[&str], &[&str], usize); 4] = [
    (&["-c", "-w"], ORDINARY, usize::MAX),
    (&["-c", "-g", "-Wall", "-MD"], ORDINARY, 1),
    (&["-c", "-w", "-O2"], ORDINARY, 3),
    (&["-w", "-lm"], &["kernels"], 1),
];
/// What every start or ordinary file runs, but the watching misses. valgrind hides the kernel's vDSO, in which glibc
/// looks symbols up, and 128-bit division is neither Rust's symbol nor libc's.
const UNWATCHED: [&str; 7] = [
    "dl-object.o",
    "dl-lookup.o",
    "dl-lookup-direct.o",
    "dl-setup_hash.o",
    "strcmp-*.o",
    "__*ti3",
    "_R*compiler_builtins3int*",
];

pub fn write(compiler: &Path, path: &Path) -> Result<()> {
    let archive = process::succeed(Command::new("cc").arg("-print-file-name=libc.a"))?;
    let members = process::succeed(Command::new("nm").args(["-A", "--defined-only", archive.trim()]))?;
    let mut text = HEADING.to_owned() + &UNWATCHED.join("\n") + "\n";
    let mut listed = BTreeSet::from(UNWATCHED.map(str::to_owned));
    for (flags, programs, count) in WAYS {
        let functions = functions_that_run(compiler, flags, programs, count)?;
        let ours = functions.iter().filter_map(|symbol| section_ending(symbol));
        let libraries = members.lines().filter_map(|line| member_with(line, &functions));
        text.extend(ours.chain(libraries).filter(|line| listed.insert(line.clone())).map(|line| line + "\n"));
    }
    Ok(fs::write(path, text)?)
}

fn functions_that_run(compiler: &Path, flags: &[&str], names: &[&str], count: usize) -> Result<BTreeSet<String>> {
    let address = |digits: &str| u64::from_str_radix(digits, 16).ok();
    let table = process::succeed(Command::new("nm").arg(compiler))?;
    let entries = table.lines().filter_map(|line| Some((address(line.split(' ').next()?)?, line.rsplit(' ').next()?)));
    let symbols = BTreeMap::from_iter(entries);
    let (scratch, mut executed) = (tempfile::tempdir()?, BTreeSet::new());
    for name in names {
        let mut program = programs::named(name)?.prepare()?;
        program.files.sort_by_key(|file: &PathBuf| fs::metadata(file).map_or(0, |file| file.len()));
        for file in program.files.iter().rev().take(count) {
            let mut callgrind = Command::new("valgrind");
            // callgrind's own names would hide the rarely run part of a function, which is reached by a jump.
            callgrind.args(["--tool=callgrind", "--dump-instr=yes", "--compress-pos=no", "--callgrind-out-file=calls"]);
            callgrind.arg(compiler).args(&program.flags).arg(file).args(flags).args(["-o", "output"]);
            process::succeed(callgrind.current_dir(&scratch))?;
            let calls = fs::read_to_string(scratch.path().join("calls"))?;
            executed.extend(calls.lines().filter_map(|line| address(line.strip_prefix("0x")?.split(' ').next()?)));
        }
    }
    Ok(executed.iter().filter_map(|address| Some((*symbols.range(..=address).next_back()?.1).to_owned())).collect())
}

/// The rarely run part of a function has a section of its own. A number after a dot changes from build to build.
fn section_ending(symbol: &str) -> Option<String> {
    let is_rust = symbol.starts_with("_ZN") || symbol.starts_with("_R");
    let (part, whole) = symbol.strip_suffix(".cold").map_or(("", symbol), |whole| ("split.", whole));
    is_rust.then(|| match whole.rsplit_once('.').filter(|(_, number)| number.parse::<u32>().is_ok()) {
        Some((stem, _)) => format!("{part}{stem}.*"),
        None => format!("{part}{whole}"),
    })
}

/// The member of the archive that a line of `nm`'s is about, if its symbol is among `functions`.
fn member_with(line: &str, functions: &BTreeSet<String>) -> Option<String> {
    let member =
        line.rsplit(':').nth(1).filter(|_| line.rsplit(' ').next().is_some_and(|it| functions.contains(it)))?;
    // Another processor gets another variant, such as `memmove-evex` for `memmove-avx`.
    let family = member.split_once("-avx").or(member.split_once("-sse"));
    Some(family.map_or(member.to_owned(), |(name, _)| format!("{name}-*.o")))
}
