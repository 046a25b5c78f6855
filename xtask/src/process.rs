//! Running other programs.

use std::ffi::OsStr;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, ensure};
use nix::libc::SIGXCPU;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

/// The exit status with which `timeout` reports that it ended the command.
const TIMED_OUT: i32 = 124;

/// A command that is ended after `seconds` of processor time, so that a busy machine changes no verdict. One that
/// only waits is ended too, much later.
pub fn limited(seconds: u32, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("timeout");
    command.args(["--kill-after=5", &(120 + 20 * seconds).to_string()]);
    command.args(["prlimit", "--core=0", &format!("--cpu={seconds}:{}", seconds + 1)]).arg(program);
    command
}

/// How a `limited` command ended, in words.
pub fn ending(output: &Output) -> String {
    match (output.status.code(), output.status.signal()) {
        (Some(TIMED_OUT), _) | (_, Some(SIGXCPU)) => "timed out".into(),
        (_, Some(signal)) => format!("signal {signal}"),
        _ => output.status.to_string(),
    }
}

pub fn output(command: &mut Command) -> Result<Output> {
    let output = command.stdin(Stdio::null()).env("LC_ALL", "C").output();
    output.with_context(|| format!("cannot run {}", command.get_program().display()))
}

/// Runs a command that must succeed, and returns what it prints.
pub fn succeed(command: &mut Command) -> Result<String> {
    let output = output(command)?;
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// User and system time of all the children that have ended.
pub fn children_cpu_seconds() -> Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}

/// Cargo, at the repository's root.
pub fn cargo() -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(crate::repository());
    cargo
}

/// Builds briskcc for release, and returns where it is.
pub fn release_build() -> Result<PathBuf> {
    let mut build = cargo();
    build.args(["build", "--release", "--package", "briskcc"]);
    ensure!(build.status()?.success(), "briskcc does not build");
    let target = std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into());
    Ok(crate::repository().join(target).join("release/briskcc"))
}

/// The compiler to test, in a form that holds in any folder: the one given, or a fresh release build.
pub fn compiler(given: Option<&Path>) -> Result<PathBuf> {
    match given {
        None => release_build(),
        Some(name) if name.components().count() == 1 => Ok(name.to_owned()),
        Some(path) => path.canonicalize().with_context(|| format!("cannot find {}", path.display())),
    }
}
