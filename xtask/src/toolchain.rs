//! A compiler for some target, together with the way to run what it makes: directly, or under qemu.

use std::env::consts::ARCH;
use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::process::{self, ending, limited};

const COMPILE_SECONDS: u32 = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Run,
    Crash,
    Link,
    Compile,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Failure {
    pub stage: Stage,
    pub message: String,
}

#[derive(Clone)]
pub struct Toolchain {
    /// The compiler, and the flag that picks the target.
    pub compiler: Vec<String>,
    /// What goes in front of a program to run it. Empty if this machine can.
    pub emulator: Vec<String>,
}

pub struct Executable<'a> {
    emulator: &'a [String],
    folder: TempDir,
}

/// The first part of a triple, such as `aarch64`.
pub fn architecture(target: Option<&str>) -> &str {
    target.and_then(|triple| triple.split('-').next()).unwrap_or(ARCH)
}

impl Toolchain {
    /// A compiler that takes `--target`, as briskcc and clang do.
    pub fn new(program: &str, target: Option<&str>) -> Toolchain {
        let compiler = [program.to_owned()].into_iter().chain(target.map(|triple| format!("--target={triple}")));
        let emulator = match (target, architecture(target)) {
            (Some(triple), foreign) if foreign != ARCH => {
                vec![format!("qemu-{foreign}"), "-L".into(), format!("/usr/{triple}")]
            }
            _ => Vec::new(),
        };
        Toolchain { compiler: compiler.collect(), emulator }
    }

    pub fn gcc(target: Option<&str>) -> Toolchain {
        let program = target.map_or("gcc".into(), |triple| format!("{triple}-gcc"));
        Toolchain { compiler: vec![program], ..Toolchain::new("", target) }
    }

    pub fn version(&self) -> Result<String> {
        let version = process::succeed(self.command().args(["-dumpfullversion", "-dumpversion"]));
        Ok(version.with_context(|| format!("install {}", self.compiler[0]))?.trim().to_owned())
    }

    pub fn command(&self) -> Command {
        let mut command = limited(COMPILE_SECONDS, &self.compiler[0]);
        command.args(&self.compiler[1..]);
        command
    }

    pub fn build(&self, source: &Path, flags: &[impl AsRef<OsStr>]) -> Result<Result<Executable<'_>, Failure>> {
        let folder = tempfile::tempdir()?;
        let mut command = self.command();
        command.arg(source).args(flags).args(["-w", "-lm", "-o", "program"]).current_dir(&folder);
        let build = process::output(&mut command)?;
        Ok(match build.status.success() {
            true => Ok(Executable { emulator: &self.emulator, folder }),
            false => Err(build_failure(&build)),
        })
    }

    pub fn build_and_run(
        &self,
        source: &Path,
        flags: &[impl AsRef<OsStr>],
        seconds: u32,
    ) -> Result<Result<String, Failure>> {
        self.build(source, flags)?.map_or_else(|failure| Ok(Err(failure)), |program| program.run(seconds))
    }
}

impl Executable<'_> {
    pub fn bytes(&self) -> Result<Vec<u8>> {
        fs::read(self.folder.path().join("program")).context("the compiler succeeded, but made no program")
    }

    /// Returns what the program prints, if it exits 0 within `seconds` of processor time.
    pub fn run(&self, seconds: u32) -> Result<Result<String, Failure>> {
        let words = Vec::from_iter(self.emulator.iter().map(String::as_str).chain(["./program"]));
        let output = process::output(limited(seconds, words[0]).args(&words[1..]).current_dir(&self.folder))?;
        Ok(match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
            false => Err(Failure { stage: Stage::Run, message: ending(&output) }),
        })
    }
}

fn build_failure(build: &Output) -> Failure {
    let messages = String::from_utf8_lossy(&build.stderr);
    let first_error = messages.lines().find_map(|line| Some((line, line.split_once("error: ")?.1)));
    let Some((line, message)) = first_error else {
        return Failure { stage: Stage::Crash, message: ending(build) };
    };
    let stage = match () {
        () if line.contains("internal compiler error") || build.status.code() != Some(1) => Stage::Crash,
        () if messages.contains("undefined reference") => Stage::Link,
        () => Stage::Compile,
    };
    let message = if stage == Stage::Link { message.split_once(": ").map_or(message, |it| it.1) } else { message };
    Failure { stage, message: message.chars().take(200).collect() }
}
