//! Random programs of our own, for what Csmith leaves out: loops that vectorize, overlapping arrays, floating
//! point, `switch`, unions, `__int128`, variable-length arrays and computed `goto`.
//!
//! A program is many kernels that do not depend on each other, and prints a checksum for each. So a difference
//! from gcc's build names one kernel, which `--print` then writes alone.

mod generator;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use anyhow::{Result, anyhow};

use crate::process;
use crate::suite::{self, Failure, Stage};

const KERNELS: u64 = 40;
const SECONDS: u32 = 30;

#[derive(clap::Args)]
pub struct Arguments {
    /// The first seed
    #[arg(long, default_value_t = 1)]
    from: u64,
    /// How many seeds to try
    #[arg(long, default_value_t = 100)]
    count: u64,
    /// Write the first seed's program, with only these kernels if any are given
    #[arg(long, value_name = "KERNEL", num_args = 0..)]
    print: Option<Vec<u64>>,
    #[command(flatten)]
    suite: suite::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    if let Some(kernels) = &arguments.print {
        print!("{}", program(arguments.from, kernels));
        return Ok(true);
    }
    let (compiler, folder) = (process::compiler(arguments.suite.cc.as_deref())?, suite::gcc_results("loops")?);
    let seeds = Vec::from_iter(arguments.from..arguments.from + arguments.count);
    let mut passed = true;
    for level in &arguments.suite.levels {
        let flags = arguments.suite.flags_at(level);
        let results =
            arguments.suite.map(&seeds, |&seed| Ok((seed.to_string(), failure(&compiler, &flags, &folder, seed)?)))?;
        passed &= suite::report(level, &results) == 100.0;
    }
    Ok(passed)
}

fn program(seed: u64, kernels: &[u64]) -> String {
    let numbers = (0..KERNELS).filter(|number| kernels.is_empty() || kernels.contains(number));
    let definitions: String = numbers.clone().map(|number| generator::kernel(seed, number)).collect();
    let calls: String = numbers.map(|number| format!("test{number}();\n")).collect();
    format!("{}\n{definitions}\nint main(void) {{\n{calls}return 0;\n}}\n", generator::PRELUDE)
}

fn failure(compiler: &Path, flags: &[String], folder: &Path, seed: u64) -> Result<Option<Failure>> {
    let (text, scratch, mut hasher) = (program(seed, &[]), tempfile::tempdir()?, DefaultHasher::new());
    let source = scratch.path().join("loops.c");
    std::fs::write(&source, &text)?;
    text.hash(&mut hasher);
    let expected = suite::cached(&folder.join(format!("{:016x}.expected", hasher.finish())), || {
        let printed = suite::build_and_run(Path::new("gcc"), &source, &["-O0"], SECONDS)?;
        printed.map_err(|failure| anyhow!("gcc fails on seed {seed}: {}", failure.message))
    })?;
    Ok(match suite::build_and_run(compiler, &source, flags, SECONDS)? {
        Ok(printed) if printed == expected => None,
        Ok(printed) => {
            let wrong = expected.lines().filter(|line| !printed.lines().any(|ours| ours == *line));
            let names = Vec::from_iter(wrong.filter_map(|line| line.split(':').next()));
            Some(Failure { stage: Stage::Run, message: format!("wrong checksum of {}", names.join(", ")) })
        }
        Err(failure) => Some(failure),
    })
}
