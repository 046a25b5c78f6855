//! Random programs from Csmith. Each is free of undefined behaviour and prints a checksum of its state,
//! so any difference from gcc's build is a fault. A seed's program and gcc's checksum are cached.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::process;
use crate::suite::{self, Failure, Stage};

const HEADERS: &str = "/usr/include/csmith";
/// Some programs never end. One that takes gcc's build longer than this is passed over.
const GCC_SECONDS: u32 = 2;
const OUR_SECONDS: u32 = 30;

#[derive(clap::Args)]
pub struct Arguments {
    /// The first seed
    #[arg(long, default_value_t = 1)]
    from: u64,
    /// How many seeds to try
    #[arg(long, default_value_t = 100)]
    count: u64,
    /// Shrink this seed's failure with cvise, into reduced-SEED.c
    #[arg(long, value_name = "SEED")]
    reduce: Option<u64>,
    #[command(flatten)]
    suite: suite::Arguments,
}

struct Program {
    seed: u64,
    path: PathBuf,
    expected: String,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    ensure!(Path::new(HEADERS).exists(), "install csmith and libcsmith-dev");
    let compiler = process::compiler(arguments.suite.cc.as_deref())?;
    let folder = suite::gcc_results("csmith")?;
    if let Some(seed) = arguments.reduce {
        let program = generate(&folder, seed)?.context("gcc's build of that program does not end")?;
        return reduce(&program, &compiler, &arguments.suite);
    }
    println!("The programs are {}/SEED.c; compile them with -w -I{HEADERS}", folder.display());
    let seeds = Vec::from_iter(arguments.from..arguments.from + arguments.count);
    let programs = Vec::from_iter(arguments.suite.map(&seeds, |&seed| generate(&folder, seed))?.into_iter().flatten());
    let mut passed = true;
    for level in &arguments.suite.levels {
        let flags = arguments.suite.flags_at(level);
        let results = arguments.suite.map(&programs, |it| Ok((it.seed.to_string(), it.failure(&compiler, &flags)?)))?;
        passed &= suite::report(level, &results) == 100.0;
    }
    Ok(passed)
}

fn generate(folder: &Path, seed: u64) -> Result<Option<Program>> {
    let path = folder.join(format!("{seed}.c"));
    // Csmith leaves a file in the folder where it runs.
    suite::cached(&path, || {
        process::succeed(Command::new("csmith").arg("--seed").arg(seed.to_string()).current_dir(folder))
    })?;
    let expected = suite::cached(&path.with_extension("expected"), || {
        Ok(suite::build_and_run(Path::new("gcc"), &path, &["-I", HEADERS], GCC_SECONDS)?.unwrap_or_default())
    })?;
    Ok((!expected.is_empty()).then_some(Program { seed, path, expected }))
}

impl Program {
    fn failure(&self, compiler: &Path, flags: &[String]) -> Result<Option<Failure>> {
        // Csmith mixes pointer types, which gcc 12 lets pass.
        let flags = [flags, &["-fpermissive".into(), format!("-I{HEADERS}")]].concat();
        Ok(match suite::build_and_run(compiler, &self.path, &flags, OUR_SECONDS)? {
            Ok(printed) if printed == self.expected => None,
            Ok(_) => Some(Failure { stage: Stage::Run, message: "wrong checksum".into() }),
            Err(failure) => Some(failure),
        })
    }
}

fn reduce(program: &Program, compiler: &Path, arguments: &suite::Arguments) -> Result<bool> {
    for level in &arguments.levels {
        let flags = arguments.flags_at(level);
        let Some(failure) = program.failure(compiler, &flags)? else { continue };
        let scratch = tempfile::tempdir()?;
        fs::copy(&program.path, scratch.path().join("case.c"))?;
        let script = scratch.path().join("interesting.sh");
        fs::write(&script, interestingness_test(compiler, &flags, &failure)?)?;
        fs::set_permissions(&script, fs::Permissions::from_mode(0o755))?;
        let mut cvise = Command::new("cvise");
        if arguments.jobs > 0 {
            cvise.args(["--n", &arguments.jobs.to_string()]);
        }
        cvise.arg("--tidy").arg(script).arg("case.c").env("CVISE_INCLUDE_PATH", HEADERS).current_dir(scratch.path());
        println!("Reducing {}/case.c", scratch.path().display());
        let finished = cvise.status().context("install cvise")?.success();
        fs::copy(scratch.path().join("case.c"), format!("reduced-{}.c", program.seed))?;
        return Ok(finished);
    }
    bail!("that program does not fail")
}

/// A script that succeeds while `case.c` still fails in the same way, and is still a valid program.
fn interestingness_test(compiler: &Path, flags: &[String], failure: &Failure) -> Result<String> {
    let ours = shlex::try_join([&*compiler.to_string_lossy()].into_iter().chain(flags.iter().map(String::as_str)))?;
    let ours = format!("timeout 20 {ours} -w -fpermissive -I{HEADERS} case.c -o ours");
    let strict = "-Werror=uninitialized -Werror=return-type -Werror=implicit -Werror=int-conversion -Werror=format";
    let gcc = format!("gcc {strict} -I{HEADERS} case.c");
    // A message's numbers change as the program shrinks.
    let longest_part = failure.message.split(|c: char| c.is_ascii_digit()).max_by_key(|part| part.len());
    let test = match failure.stage {
        Stage::Run => format!(
            "{ours} && {gcc} -o plain && timeout 2 ./plain >expected || exit 1\n\
             timeout 4 ./ours >got && cmp -s expected got && exit 1\n\
             {gcc} -O1 -fsanitize=address,undefined -fno-sanitize=alignment -fno-sanitize-recover=all -o checked &&\n\
             timeout 8 ./checked >again && cmp -s expected again"
        ),
        _ if failure.message.starts_with("signal") => format!("{ours}; [ $? -gt 128 ] && {gcc} -fsyntax-only"),
        _ => format!(
            "{ours} 2>&1 | grep -qF -- {} && {gcc} -fsyntax-only",
            shlex::try_quote(longest_part.unwrap_or(""))?
        ),
    };
    Ok(format!("#!/bin/sh\n{test}\n"))
}
