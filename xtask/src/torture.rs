//! GCC's `gcc.c-torture/execute` and its `ieee` folder: small programs that abort if they were compiled
//! wrongly. Only those that the installed gcc passes count.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::corpus::{self, Source};
use crate::{process, suite};

const RUN_SECONDS: u32 = 30;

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

struct Test {
    name: String,
    path: PathBuf,
    flags: Vec<String>,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let compiler = process::compiler(arguments.suite.cc.as_deref())?;
    let folder = Source::GccTests.fetch()?.join("gcc.c-torture/execute");
    let tests = find_tests(&folder, arguments)?;
    ensure!(!tests.is_empty(), "no test in {} has such a name", folder.display());
    println!("The tests are in {}", folder.display());
    let mut passed = true;
    for level in &arguments.suite.levels {
        // Which tests gcc passes depends on whether it optimizes, and not on how much.
        let gcc_level = if level == "0" { "-O0" } else { "-O2" };
        let remembered = suite::gcc_results(&format!("torture{gcc_level}"))?;
        let results = arguments.suite.map(&tests, |test| {
            let attempt = |compiler: &Path, flags: Vec<String>| {
                suite::build_and_run(compiler, &test.path, &[flags, test.flags.clone()].concat(), RUN_SECONDS)
            };
            let gcc_passes = || Ok(attempt(Path::new("gcc"), vec![gcc_level.into()])?.is_ok().to_string());
            if suite::cached(&remembered.join(test.name.replace('/', "-")), gcc_passes)? != "true" {
                return Ok(None);
            }
            Ok(Some((test.name.clone(), attempt(&compiler, arguments.suite.flags_at(level))?.err())))
        })?;
        passed &= suite::report(level, &Vec::from_iter(results.into_iter().flatten())) >= arguments.at_least;
    }
    Ok(passed)
}

fn find_tests(folder: &Path, arguments: &Arguments) -> Result<Vec<Test>> {
    let mut tests = Vec::new();
    for (pattern, own_flags) in [("*.c", &["-fpermissive"][..]), ("ieee/*.c", &["-fpermissive", "-fno-inline"])] {
        for path in corpus::matching(folder, pattern)?.into_iter().step_by(arguments.every.into()) {
            let name = path.strip_prefix(folder)?.with_extension("").display().to_string();
            if arguments.names.is_empty() || arguments.names.iter().any(|wanted| name.contains(wanted)) {
                let text = String::from_utf8_lossy(&fs::read(&path)?).into_owned();
                let flags = own_flags.iter().copied().chain(directive_flags(&text)).map(String::from).collect();
                tests.push(Test { name, path, flags });
            }
        }
    }
    Ok(tests)
}

/// The flags of the `dg-options` and `dg-additional-options` comments that apply to x86-64 Linux.
fn directive_flags(text: &str) -> impl Iterator<Item = &str> {
    let directives = text.lines().filter(|line| line.contains("dg-options") || line.contains("dg-additional-options"));
    let flags = directives.filter_map(|line| {
        let (flags, selector) = line.split_once('"')?.1.split_once('"')?;
        let is_ours =
            ["x86_64", "i?86", "fpic"].iter().any(|name| selector.contains(name)) && !selector.contains("ia32");
        (is_ours || !selector.contains("target")).then_some(flags)
    });
    flags.flat_map(str::split_whitespace)
}

#[test]
fn directives_for_other_targets_are_left_out() {
    let text = r#"/* { dg-options "-fwrapv -O1" } */
        /* { dg-additional-options "-mno-eabi" { target powerpc-*-eabi* } } */
        /* { dg-options "-mtune=i686" { target { { i?86-*-* x86_64-*-* } && ia32 } } } */
        /* { dg-additional-options "-fpic" { target fpic } } */"#;
    assert_eq!(Vec::from_iter(directive_flags(text)), ["-fwrapv", "-O1", "-fpic"]);
}
