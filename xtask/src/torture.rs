//! GCC's `gcc.c-torture/execute` and its `ieee` folder: small programs that abort if they were compiled
//! wrongly. Only those that the installed gcc passes count.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::corpus::{self, Source};
use crate::suite::{self, Case, Suite};
use crate::toolchain;

const GCC_SECONDS: u32 = 10;

#[derive(clap::Args)]
pub struct Arguments {
    /// Run only the tests whose names contain one of these
    names: Vec<String>,
    #[command(flatten)]
    suite: suite::Arguments,
    /// Run only one test in this many
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    every: u16,
    /// Succeed if this percentage passes at each level
    #[arg(long, default_value_t = 100.0)]
    at_least: f64,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let suite = Suite::new("torture", &arguments.suite)?;
    let folder = Source::GccTests.fetch()?.join("gcc.c-torture/execute");
    let names = find_tests(&folder, arguments)?;
    ensure!(!names.is_empty(), "no test in {} has such a name", folder.display());
    let architecture = toolchain::architecture(arguments.suite.target.as_deref());
    // Which tests gcc passes depends on whether it optimizes, and not on how much.
    let (plain, optimized): (Vec<_>, Vec<_>) = arguments.suite.levels.iter().cloned().partition(|level| level == "0");
    let mut passed = true;
    for (gcc_level, levels) in [("-O0", plain), ("-O2", optimized)] {
        let remembered = suite::results_of(&suite.gcc, &format!("torture{gcc_level}"))?;
        let score = suite.run(&levels, &names, |name| {
            let source = folder.join(format!("{name}.c"));
            let text = String::from_utf8_lossy(&fs::read(&source)?).into_owned();
            let flags = ["-fpermissive"].into_iter().chain(name.starts_with("ieee/").then_some("-fno-inline"));
            let flags = Vec::from_iter(flags.chain(directive_flags(&text, architecture)).map(String::from));
            let gcc_passes = suite::cached(&remembered.join(name.replace('/', "-")), || {
                let flags = [&[gcc_level.into()], &flags[..]].concat();
                Ok(suite.gcc.build_and_run(&source, &flags, GCC_SECONDS)?.is_ok().to_string())
            })?;
            Ok(Vec::from_iter((gcc_passes == "true").then_some(Case { source, flags, expected: None })))
        })?;
        passed &= score >= arguments.at_least;
    }
    Ok(passed)
}

fn find_tests(folder: &Path, arguments: &Arguments) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for pattern in ["*.c", "ieee/*.c"] {
        for path in corpus::matching(folder, pattern)?.into_iter().step_by(arguments.every.into()) {
            names.push(path.strip_prefix(folder)?.with_extension("").display().to_string());
        }
    }
    names.retain(|name| arguments.names.is_empty() || arguments.names.iter().any(|wanted| name.contains(wanted)));
    Ok(names)
}

/// The flags of the `dg-options` and `dg-additional-options` comments that apply to Linux on `architecture`.
fn directive_flags<'a>(text: &'a str, architecture: &str) -> impl Iterator<Item = &'a str> {
    let directives = text.lines().filter(|line| line.contains("dg-options") || line.contains("dg-additional-options"));
    let flags = directives.filter_map(move |line| {
        let (flags, selector) = line.split_once('"')?.1.split_once('"')?;
        let names = [architecture, "fpic"].into_iter().chain((architecture == "x86_64").then_some("i?86"));
        let is_ours = names.into_iter().any(|name| selector.contains(name)) && !selector.contains("ia32");
        (is_ours || !selector.contains("target")).then_some(flags)
    });
    flags.flat_map(str::split_whitespace)
}

#[test]
fn directives_for_other_targets_are_left_out() {
    let text = r#"/* { dg-options "-fwrapv -O1" } */
        /* { dg-additional-options "-mno-eabi" { target powerpc-*-eabi* } } */
        /* { dg-options "-mtune=i686" { target { { i?86-*-* x86_64-*-* } && ia32 } } } */
        /* { dg-options "-mpc64" { target i?86-*-* } } */
        /* { dg-additional-options "-fpic" { target fpic } } */"#;
    assert_eq!(Vec::from_iter(directive_flags(text, "x86_64")), ["-fwrapv", "-O1", "-mpc64", "-fpic"]);
    assert_eq!(Vec::from_iter(directive_flags(text, "aarch64")), ["-fwrapv", "-O1", "-fpic"]);
}
