//! Random programs of our own, for what Csmith leaves out: loops that vectorize, overlapping arrays, floating
//! point, `switch`, unions, `__int128`, variable-length arrays and computed `goto`.
//!
//! A program is many kernels that do not depend on each other, and prints a checksum for each. So a difference
//! from gcc's build names one kernel, which `--print` then writes alone.

mod generator;

use anyhow::{Result, anyhow};

use crate::suite::{self, Case, Suite};

const KERNELS: u64 = 6;
const SECONDS: u32 = 30;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    seeds: suite::Seeds,
    /// Write the first seed's program, with only these kernels if any are given
    #[arg(long, value_name = "KERNEL", num_args = 0..)]
    print: Option<Vec<u64>>,
    #[command(flatten)]
    suite: suite::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    if let Some(kernels) = &arguments.print {
        print!("{}", program(arguments.seeds.list()[0], kernels));
        return Ok(true);
    }
    let suite = Suite::new("loops", &arguments.suite)?;
    let folder = suite::results_of(&suite.gcc, "loops")?;
    let score = suite.run(&arguments.suite.levels, &arguments.seeds.list(), |&seed| {
        let source = suite::store(&folder, seed, program(seed, &[]))?;
        let expected = suite::cached(&source.with_extension("expected"), || {
            let printed = suite.gcc.build_and_run(&source, &["-O0"], SECONDS)?;
            printed.map_err(|failure| anyhow!("gcc fails on seed {seed}: {}", failure.message))
        })?;
        Ok(vec![Case { source, flags: vec!["-ffp-contract=off".into()], expected: Some(expected) }])
    })?;
    Ok(score == 100.0)
}

fn program(seed: u64, kernels: &[u64]) -> String {
    let numbers = (0..KERNELS).filter(|number| kernels.is_empty() || kernels.contains(number));
    let definitions: String = numbers.clone().map(|number| generator::kernel(seed, number)).collect();
    let calls: String = numbers.map(|number| format!("test{number}();\n")).collect();
    format!("{}\n{definitions}\nint main(void) {{\n{calls}return 0;\n}}\n", generator::PRELUDE)
}
