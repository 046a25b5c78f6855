//! Checks the instruction tables and the assembler against GNU as, and for macOS against clang.
//!
//! Each file in `tests/assembly/TARGET` must give the same sections, symbols, relocations and unwind rules
//! with both. A file whose first line is `# error: TEXT` must instead be refused with that message. The
//! variable `ASSEMBLY_CASES` names another folder with the same layout, for trying real programs.

mod apple;
mod arm64_table;
mod damage;
mod summary;
mod unit;
mod x64_table;

use std::path::{Path, PathBuf};
use std::process::Command;

use brisk_target::Target;
use libtest_mimic::{Arguments, Failed, Trial};

#[derive(Clone, Copy)]
struct Machine {
    target: Target,
    assemble: fn(&[u8], Target, &brisk_asm::Options) -> brisk_asm::Result<brisk_object::Object>,
    /// With its options.
    peer: &'static [&'static str],
}

const X86_64: Machine = Machine {
    target: Target::X86_64_LINUX,
    assemble: brisk_x64::assemble_for,
    peer: &["as", "--noexecstack", "-mx86-used-note=no"],
};
const AARCH64: Machine = Machine {
    target: Target::AARCH64_LINUX,
    assemble: brisk_arm64::assemble,
    peer: &["aarch64-linux-gnu-as", "--noexecstack", "--no-warn", "-march=armv8.6-a+crypto+sha3+sm4+fp16+memtag+rng"],
};
const X86_64_MACOS: Machine = Machine {
    target: Target::X86_64_MACOS,
    peer: &["clang-19", "--target=x86_64-apple-macos11", "-c", "-xassembler"],
    ..X86_64
};
const AARCH64_MACOS: Machine = Machine {
    target: Target::AARCH64_MACOS,
    peer: &["clang-19", "--target=arm64-apple-macos11", "-c", "-xassembler"],
    ..AARCH64
};

fn main() {
    let own_cases = || Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/assembly");
    let folder = std::env::var_os("ASSEMBLY_CASES").map_or_else(own_cases, PathBuf::from);
    let mut trials = vec![
        Trial::test("lines for a debugger", check_own_lines),
        Trial::test("a unit as an object and as text", unit::check),
        Trial::test("x86_64/every row of the table", x64_table::check),
        Trial::test("aarch64/every row of the table", arm64_table::check),
        Trial::test("aarch64/far branches", arm64_table::check_far_branches),
        Trial::test("aarch64/operands that do not fit", arm64_table::check_fitting),
    ];
    for machine in [X86_64, AARCH64, X86_64_MACOS, AARCH64_MACOS] {
        let name = machine.target.triple();
        let paths = std::fs::read_dir(folder.join(name)).unwrap().map(|entry| entry.unwrap().path());
        let mut paths: Vec<_> = paths.filter(|path| path.extension().is_some_and(|ending| ending == "s")).collect();
        paths.sort();
        let mut texts: Vec<_> = paths.iter().map(|path| std::fs::read(path).unwrap()).collect();
        for (path, text) in paths.iter().zip(texts.clone()) {
            let name = format!("{name}/{}", path.file_name().unwrap().display());
            trials.push(Trial::test(name, move || machine.check_file(&text)));
        }
        texts.retain(|text| !text.starts_with(b"# error"));
        trials.push(Trial::test(format!("{name}/damaged files"), move || damage::check(machine, &texts)));
    }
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

impl Machine {
    fn by_peer(self, text: &[u8]) -> Result<Vec<u8>, Failed> {
        let object = tempfile::NamedTempFile::new()?;
        run(self.peer[0], &[&self.peer[1..], &["-o", &object.path().to_string_lossy()]].concat(), text)?;
        Ok(std::fs::read(object)?)
    }

    fn built_in(self, text: &[u8]) -> Result<Vec<u8>, brisk_object::Error> {
        Ok((self.assemble)(text, self.target, &Default::default())?.into_file()?.into_bytes())
    }

    fn check_file(self, text: &[u8]) -> Result<(), Failed> {
        let first_line = String::from_utf8_lossy(text).lines().next().unwrap_or_default().to_owned();
        let ours = self.built_in(text).map_err(|error| format!("{}: {:?}: {error}", error.line, error.kind));
        match (ours, first_line.strip_prefix("# error: ")) {
            (Ok(ours), None) => summary::compare(&ours, &self.by_peer(text)?),
            (Ok(_), Some(_)) => Err("it was accepted".into()),
            (Err(error), Some(expected)) if error.starts_with(expected) => Ok(()),
            (Err(error), _) => Err(error.into()),
        }
    }
}

fn check_own_lines() -> Result<(), Failed> {
    let origin = brisk_asm::Origin { file: "own.s".into(), directory: "/folder".into() };
    let options = brisk_asm::Options { debug_origin: Some(origin), ..Default::default() };
    let object = tempfile::NamedTempFile::new()?;
    brisk_x64::assemble_for(b"nop\n\nnop\n# 40 \"other.h\"\nret", X86_64.target, &options)?
        .into_file()?
        .write_to(&mut object.as_file())?;
    let found = Command::new("addr2line").arg("-e").arg(object.path()).args(["0", "1", "2"]).output()?;
    assert_eq!(String::from_utf8(found.stdout)?, "/folder/own.s:1\n/folder/own.s:3\n/folder/other.h:40\n");
    Ok(())
}
