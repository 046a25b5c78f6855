//! Checks the instruction table and the assembler against GNU as.
//!
//! Each file in `tests/assembly` must give the same sections, symbols, relocations and unwind rules with
//! both. A file whose first line is `# error: TEXT` must instead be refused with that message. The
//! variable `ASSEMBLY_CASES` names another folder, for trying real programs.

mod damage;
mod summary;
mod table;
mod unit;

use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::{Arguments, Failed, Trial};

fn main() {
    let own_cases = || Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/assembly");
    let folder = std::env::var_os("ASSEMBLY_CASES").map_or_else(own_cases, PathBuf::from);
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let trial = |path: PathBuf| {
        Trial::test(path.file_name().unwrap().to_string_lossy().into_owned(), move || check_file(&path))
    };
    let mut paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|ending| ending == "s")).collect();
    paths.sort();
    let texts: Vec<_> = paths.iter().map(|path| std::fs::read(path).unwrap()).collect();
    let mut trials: Vec<_> = paths.into_iter().map(trial).collect();
    trials.push(Trial::test("damaged files", move || damage::check(&texts)));
    trials.push(Trial::test("lines for a debugger", check_own_lines));
    trials.push(Trial::test("every row of the table", table::check));
    trials.push(Trial::test("a unit as an object and as text", unit::check));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

/// Runs a tool of binutils on a file with these contents, and returns what it prints.
fn run(tool: &str, arguments: &[&str], input: &[u8]) -> Result<String, Failed> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, input)?;
    let output =
        Command::new(tool).args(arguments).arg(file.path()).output().map_err(|error| format!("{tool}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{tool} failed:\n{}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn gnu_as(text: &[u8]) -> Result<Vec<u8>, Failed> {
    let object = tempfile::NamedTempFile::new()?;
    run("as", &["--noexecstack", "-mx86-used-note=no", "-o", &object.path().to_string_lossy()], text)?;
    Ok(std::fs::read(object)?)
}

fn built_in(text: &[u8]) -> Result<Vec<u8>, brisk_object::Error> {
    Ok(brisk_x64::assemble(text, &Default::default())?.into_elf()?.into_bytes())
}

fn check_file(path: &Path) -> Result<(), Failed> {
    let text = std::fs::read(path)?;
    let expected_error =
        String::from_utf8_lossy(&text).lines().next().and_then(|line| Some(line.strip_prefix("# error: ")?.to_owned()));
    match (built_in(&text).map_err(|error| format!("{}: {:?}: {error}", error.line, error.kind)), expected_error) {
        (Ok(ours), None) => summary::compare(&ours, &gnu_as(&text)?),
        (Ok(_), Some(_)) => Err("it was accepted".into()),
        (Err(error), Some(expected)) if error.starts_with(&expected) => Ok(()),
        (Err(error), _) => Err(error.into()),
    }
}

fn check_own_lines() -> Result<(), Failed> {
    let origin = brisk_asm::Origin { file: "own.s".into(), directory: "/folder".into() };
    let options = brisk_asm::Options { debug_origin: Some(origin), ..Default::default() };
    let object = tempfile::NamedTempFile::new()?;
    brisk_x64::assemble(b"nop\n\nnop\n# 40 \"other.h\"\nret", &options)?.into_elf()?.write_to(&mut object.as_file())?;
    let found = Command::new("addr2line").arg("-e").arg(object.path()).args(["0", "1", "2"]).output()?;
    assert_eq!(String::from_utf8(found.stdout)?, "/folder/own.s:1\n/folder/own.s:3\n/folder/other.h:40\n");
    Ok(())
}
