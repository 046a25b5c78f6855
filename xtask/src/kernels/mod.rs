//! Random programs of our own, for what Csmith leaves out: loops that vectorize, floating point, `switch`, aliasing
//! through `char` and unions, `__int128`, `_BitInt`, vectors, variable-length arrays, `setjmp` and computed `goto`.
//!
//! A program is a few kernels that do not depend on each other, and prints a checksum for each. So a difference
//! from gcc's build names one kernel, and reduction starts from that one alone. gcc 12 has no `_BitInt`, so every
//! eighth program, which uses it, is compared with clang's build.

mod expression;
mod function;
mod graphs;
mod loops;
mod place;
mod statement;
mod types;

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use fastrand::Rng;

use crate::dice::Dice;
use crate::reduce;
use crate::suite::{self, Case, Suite};
use crate::toolchain::Toolchain;

const KERNELS: u64 = 4;
const SECONDS: u32 = 10;
/// One of these goes with each seed. None changes what a program prints.
const VARIATIONS: &[&str] = &[
    "-fPIE",
    "-fPIE",
    "-fPIC",
    "-g",
    "-fwrapv",
    "-fno-strict-aliasing",
    "-fno-omit-frame-pointer",
    "-fstack-protector-all",
    "-fno-math-errno",
    NATIVE,
    NATIVE,
];
const NATIVE: &str = "-march=native";

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    seeds: suite::Seeds,
    /// Write the first seed's program, with only these kernels if any are given
    #[arg(long, value_name = "KERNEL", num_args = 0..)]
    print: Option<Vec<u64>>,
    /// Shrink this seed's failure with cvise, into reduced-SEED.c
    #[arg(long, value_name = "SEED")]
    reduce: Option<u64>,
    /// Compare with briskcc's own -O0, which searches the optimizer several times as fast
    #[arg(long)]
    alone: bool,
    #[command(flatten)]
    suite: suite::Arguments,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let seeds = arguments.seeds.list();
    if let Some(kernels) = &arguments.print {
        print!("{}", program(*seeds.first().context("no seed")?, kernels));
        return Ok(true);
    }
    let (suite, target) = (Suite::new("kernels", &arguments.suite)?, arguments.suite.target.as_deref());
    let mut clangs = ["clang-19", "clang"].into_iter().map(|name| Toolchain::new(name, target));
    let clang = clangs.find(|clang| clang.version().is_ok()).context("install clang-19")?;
    let references =
        [(&suite.gcc, suite::results_of(&suite.gcc, "kernels")?), (&clang, suite::results_of(&clang, "kernels")?)];
    let reference = |seed: u64| &references[usize::from(is_for_clang(seed))];
    let prepare = |seed: u64, kernels: &[u64]| {
        let (compiler, folder) = reference(seed);
        let source = suite::store(folder, seed, program(seed, kernels))?;
        let variation = Some(Rng::with_seed(seed).pick(VARIATIONS)).filter(|&flag| flag != NATIVE || target.is_none());
        let flags = Vec::from_iter(["-ffp-contract=off"].into_iter().chain(variation).map(String::from));
        let answer = |compiler: &Toolchain| {
            Ok(compiler.build_and_run(&source, &flags[..1], SECONDS)?.unwrap_or_else(|failure| {
                eprintln!("{} fails on {}: {}", compiler.compiler[0], source.display(), failure.message);
                String::new()
            }))
        };
        let expected = match arguments.alone {
            true => answer(&suite.ours)?,
            false => suite::cached(&source.with_extension("expected"), || answer(compiler))?,
        };
        let counts = arguments.alone || !expected.is_empty();
        anyhow::Ok(Vec::from_iter(counts.then_some(Case { source, flags, expected: Some(expected) })))
    };
    if let Some(seed) = arguments.reduce {
        let mut candidates = (0..KERNELS).map(|kernel| prepare(seed, &[kernel])).collect::<Result<Vec<_>>>()?;
        candidates.push(prepare(seed, &[])?);
        return reduce::reduce(&suite, reference(seed).0, &candidates.concat(), seed);
    }
    Ok(suite.run(&arguments.suite.levels, &seeds, |&seed| prepare(seed, &[]))? == 100.0)
}

fn is_for_clang(seed: u64) -> bool {
    seed.is_multiple_of(8)
}

fn program(seed: u64, kernels: &[u64]) -> String {
    let (mut pools, mut definitions, mut calls) = (BTreeSet::new(), String::new(), String::new());
    // Kernels of one kind share the code that fills and reads their data, so they come together.
    for number in (0..KERNELS).filter(|number| kernels.is_empty() || kernels.contains(number)) {
        let random = Rng::with_seed(seed << 8 | number);
        definitions += &match seed % 8 {
            1 | 5 => loops::kernel(random, number, &mut pools),
            3 => graphs::kernel(random, number, &mut pools),
            _ => function::kernel(random, number, is_for_clang(seed)),
        };
        calls += &format!("report({number}, test{number});\n");
    }
    let pools = String::from_iter(pools);
    format!("{}\n{pools}{definitions}\nint main(void) {{\n{calls}return 0;\n}}\n", include_str!("prelude.c"))
}
