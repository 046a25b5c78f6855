//! What the suites of C programs share: building and running one program, remembering what gcc made of
//! it, and listing failures grouped by stage and message, so that one cause shows as one entry.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::Result;
use rayon::prelude::*;

use crate::corpus;
use crate::process::{self, TIMED_OUT, limited};

const COMPILE_SECONDS: u32 = 120;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// The compiler to test [default: a fresh release build]
    #[arg(long)]
    pub cc: Option<PathBuf>,
    /// Optimization levels, such as 0,2,s
    #[arg(short = 'O', long, value_delimiter = ',', default_value = "0,2")]
    pub levels: Vec<String>,
    /// Further flags for the compiler under test
    #[arg(long, allow_hyphen_values = true, default_value = "-fchecking")]
    pub flags: String,
    /// Programs to work on at once [default: one for each core]
    #[arg(short, long, default_value_t = 0, hide_default_value = true)]
    pub jobs: usize,
}

impl Arguments {
    pub fn map<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> Result<R> + Sync + Send) -> Result<Vec<R>> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.jobs).build()?;
        pool.install(|| items.par_iter().with_max_len(1).map(work).collect())
    }

    pub fn flags_at(&self, level: &str) -> Vec<String> {
        [format!("-O{level}")].into_iter().chain(self.flags.split_whitespace().map(String::from)).collect()
    }
}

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

/// Returns what the program prints, if it builds and exits 0 within `seconds`.
pub fn build_and_run(
    compiler: &Path,
    source: &Path,
    flags: &[impl AsRef<OsStr>],
    seconds: u32,
) -> Result<Result<String, Failure>> {
    let scratch = tempfile::tempdir()?;
    let run = |command: &mut Command| process::output(command.current_dir(scratch.path()));
    let build = run(limited(COMPILE_SECONDS, compiler).arg(source).args(flags).args(["-w", "-lm", "-o", "program"]))?;
    if !build.status.success() {
        return Ok(Err(build_failure(&build)));
    }
    let output = run(&mut limited(seconds, "./program"))?;
    Ok(match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(Failure { stage: Stage::Run, message: ending(&output) }),
    })
}

fn build_failure(build: &Output) -> Failure {
    let messages = String::from_utf8_lossy(&build.stderr);
    let first_error = messages.lines().find_map(|line| Some((line, line.split_once("error: ")?.1)));
    let Some((line, message)) = first_error.filter(|_| build.status.code() == Some(1)) else {
        return Failure { stage: Stage::Crash, message: ending(build) };
    };
    let stage = match () {
        () if line.contains("internal compiler error") => Stage::Crash,
        () if messages.contains("undefined reference") => Stage::Link,
        () => Stage::Compile,
    };
    let message = if stage == Stage::Link { message.split_once(": ").map_or(message, |it| it.1) } else { message };
    Failure { stage, message: message.chars().take(200).collect() }
}

fn ending(output: &Output) -> String {
    match (output.status.code(), output.status.signal()) {
        (Some(TIMED_OUT), _) => "timed out".into(),
        (_, Some(signal)) => format!("signal {signal}"),
        _ => output.status.to_string(),
    }
}

/// The folder for results that depend on the installed gcc and on nothing of ours.
pub fn gcc_results(suite: &str) -> Result<PathBuf> {
    let version = process::succeed(Command::new("gcc").arg("-dumpfullversion"))?;
    let folder = corpus::cache().join(format!("results-gcc-{}", version.trim())).join(suite);
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// The contents of `file`, computed and stored if it does not exist. Several runs may share it.
pub fn cached(file: &Path, compute: impl FnOnce() -> Result<String>) -> Result<String> {
    if let Ok(text) = fs::read_to_string(file) {
        return Ok(text);
    }
    let text = compute()?;
    let mut fresh = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    fresh.write_all(text.as_bytes())?;
    fresh.persist(file)?;
    Ok(text)
}

/// Prints the failures among the results of one level, and the score. Returns the percentage that passed.
pub fn report(level: &str, results: &[(String, Option<Failure>)]) -> f64 {
    let mut groups: BTreeMap<&Failure, Vec<&str>> = BTreeMap::new();
    for (name, failure) in results {
        if let Some(failure) = failure {
            groups.entry(failure).or_default().push(name);
        }
    }
    for (failure, names) in &groups {
        println!("-O{level} {:?} ({}): {}\n    {}", failure.stage, names.len(), failure.message, names.join(" "));
    }
    let passed = results.iter().filter(|(_, failure)| failure.is_none()).count();
    let percentage = 100.0 * passed as f64 / results.len().max(1) as f64;
    println!("-O{level}: {passed} of the {} that gcc passes ({percentage:.2}%)", results.len());
    percentage
}
