//! Random programs from Csmith. Each is free of undefined behaviour and prints a checksum of its state,
//! so any difference from gcc's build is a fault. A seed's program and gcc's checksum are cached.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::suite::{self, Case, Suite};
use crate::toolchain::Toolchain;
use crate::{process, reduce};

const HEADERS: &str = "/usr/include/csmith";
/// Some programs never end. One that takes gcc's build longer than this is passed over.
const GCC_SECONDS: u32 = 1;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    seeds: suite::Seeds,
    /// Shrink this seed's failure with cvise, into reduced-SEED.c
    #[arg(long, value_name = "SEED")]
    reduce: Option<u64>,
    #[command(flatten)]
    suite: suite::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    ensure!(Path::new(HEADERS).exists(), "install csmith and libcsmith-dev");
    let suite = Suite::new("csmith", &arguments.suite)?;
    // Every target gets the same programs. One that does not end here is not tried under qemu.
    let native = Toolchain::gcc(None);
    let references =
        [(&native, suite::results_of(&native, "csmith")?), (&suite.gcc, suite::results_of(&suite.gcc, "csmith")?)];
    let programs = &references[0].1;
    let prepare = |seed: &u64| {
        let source = programs.join(format!("{seed}.c"));
        // Csmith writes a file in the folder where it runs, and fails if it finds another's half written.
        suite::cached(&source, || {
            process::succeed(
                Command::new("csmith").arg("--seed").arg(seed.to_string()).current_dir(&tempfile::tempdir()?),
            )
        })?;
        let mut expected = String::new();
        for (gcc, folder) in &references {
            expected = suite::cached(&folder.join(format!("{seed}.expected")), || {
                Ok(gcc.build_and_run(&source, &["-I", HEADERS], GCC_SECONDS)?.unwrap_or_default())
            })?;
            if expected.is_empty() {
                return Ok(Vec::new());
            }
        }
        // Csmith mixes pointer types, which gcc 12 lets pass.
        Ok(vec![Case { source, flags: vec!["-fpermissive".into(), format!("-I{HEADERS}")], expected: Some(expected) }])
    };
    if let Some(seed) = arguments.reduce {
        let case = prepare(&seed)?.pop().context("gcc's build of that program does not end")?;
        return reduce::reduce(&suite, &suite.gcc, &[case], seed);
    }
    Ok(suite.run(&arguments.suite.levels, &arguments.seeds.list(), prepare)? == 100.0)
}
