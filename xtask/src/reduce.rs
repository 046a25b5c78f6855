//! Shrinks a failing program with cvise. A step is kept only if briskcc still fails in the same way, and the
//! reference compiler's warnings and sanitizers still find nothing undefined.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::suite::{Case, Suite};
use crate::toolchain::{Failure, Stage, Toolchain};

const STRICT: &str = "-Werror=uninitialized -Werror=return-type -Werror=implicit -Werror=int-conversion -Werror=format";
const SANITIZED: &str = "-O1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize=alignment,shift-base \
    -fno-sanitize-recover=all";

/// Shrinks the first of the candidates that fails, into `reduced-SEED.c`.
pub fn reduce(suite: &Suite<'_>, reference: &Toolchain, candidates: &[Case], seed: u64) -> Result<bool> {
    for (case, level) in candidates.iter().flat_map(|case| suite.arguments.levels.iter().map(move |it| (case, it))) {
        let Some(failure) = suite.failure(case, level, &mut Vec::new())? else { continue };
        let scratch = tempfile::tempdir()?;
        fs::copy(&case.source, scratch.path().join("case.c"))?;
        let script = scratch.path().join("interesting.sh");
        fs::write(&script, interestingness_test(suite, reference, case, level, &failure)?)?;
        fs::set_permissions(&script, fs::Permissions::from_mode(0o755))?;
        let mut cvise = Command::new("cvise");
        if suite.arguments.jobs > 0 {
            cvise.args(["--n", &suite.arguments.jobs.to_string()]);
        }
        cvise.envs(case.flags.iter().find_map(|flag| Some(("CVISE_INCLUDE_PATH", flag.strip_prefix("-I")?))));
        cvise.arg("--tidy").arg(script).arg("case.c").current_dir(&scratch);
        println!("Reducing {}/case.c", scratch.path().display());
        let finished = cvise.status().context("install cvise")?.success();
        fs::copy(scratch.path().join("case.c"), format!("reduced-{seed}.c"))?;
        return Ok(finished);
    }
    bail!("that program does not fail")
}

/// A script that succeeds while `case.c` still fails in the same way, and is still a valid program.
fn interestingness_test(
    suite: &Suite<'_>,
    reference: &Toolchain,
    case: &Case,
    level: &str,
    failure: &Failure,
) -> Result<String> {
    let join = |parts: &[&[String]]| shlex::try_join(parts.concat().iter().map(String::as_str));
    let ours = join(&[&suite.ours.compiler, &suite.flags(case, level)])?;
    let ours = format!("timeout 20 {ours} -w case.c -lm -o ours");
    let theirs = format!("{} {STRICT} case.c -lm", join(&[&reference.compiler, &case.flags])?);
    let run = format!("ASAN_OPTIONS=detect_leaks=0 timeout 8 {}", join(&[&reference.emulator])?);
    // A message's numbers change as the program shrinks.
    let longest_part = failure.message.split(|c: char| c.is_ascii_digit()).max_by_key(|part| part.len());
    let test = match failure.stage {
        Stage::Run => format!(
            "{ours} && {theirs} -o plain && {run} ./plain >expected || exit 1\n\
             {run} ./ours >got && cmp -s expected got && exit 1\n\
             {theirs} {SANITIZED} -o checked && {run} ./checked >again && cmp -s expected again"
        ),
        _ if failure.message.starts_with("signal") => format!("{ours}; [ $? -gt 128 ] && {theirs} -fsyntax-only"),
        _ => format!(
            "{ours} 2>&1 | grep -qF -- {} && {theirs} -fsyntax-only",
            shlex::try_quote(longest_part.unwrap_or(""))?
        ),
    };
    Ok(format!("#!/bin/sh\n{test}\n"))
}
