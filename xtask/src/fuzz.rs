//! Feeds damaged input to briskcc's readers, which must never crash or hang.
//!
//! The long search runs the coverage-guided fuzzers of `fuzz/`. The quick one needs no special build: it damages the
//! same first inputs at random, from a seed, and gives them to the compiler itself.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use fastrand::Rng;

use crate::corpus::{self, Source};
use crate::dice::Dice;
use crate::process::{self, limited};
use crate::suite;

const LONGEST_INPUT: usize = 3000;
const HANG_SECONDS: u32 = 30;
const ODD_WORDS: &[&str] = &[
    "0",
    "-1",
    "1",
    "3",
    "64",
    "65536",
    "2147483648",
    "4294967296",
    "0x7fffffffffffffff",
    "0xffffffffffffffff",
    "1e999",
    "\"\"",
    "\"",
    "'",
    "\\\n",
    "\n",
    "#",
    "##",
    "...",
    "(",
    ")",
    "{",
    "}",
    "[",
    "]",
    ",",
    "\0",
    "\u{e9}",
    "void",
];

#[derive(clap::Args)]
pub struct Arguments {
    /// Only these [default: all]
    readers: Vec<Reader>,
    /// The compiler, which also makes some of the first inputs [default: a fresh release build]
    #[arg(long)]
    cc: Option<PathBuf>,
    /// The processor time for each fuzzer. It needs `cargo install --locked cargo-fuzz`
    #[arg(long, default_value_t = 600)]
    seconds: u32,
    /// Run the fuzzers as they were last built
    #[arg(long)]
    no_build: bool,
    /// Instead of the fuzzers, try this many damaged inputs of each kind
    #[arg(long, value_name = "COUNT")]
    quick: Option<u64>,
    /// The first seed of the quick search
    #[arg(long, default_value_t = 1)]
    from: u64,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
#[value(rename_all = "snake_case")]
enum Reader {
    Preprocessor,
    Parser,
    Assembler,
    IrText,
    CommandLine,
    Metadata,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let compiler = process::compiler(arguments.cc.as_deref())?;
    let readers = if arguments.readers.is_empty() { Reader::value_variants() } else { &arguments.readers };
    if arguments.quick.is_none() && !arguments.no_build {
        let mut build = Command::new("cargo");
        build.args(["fuzz", "build", "--dev", "--sanitizer", "none", "--codegen-units", "64"]);
        ensure!(build.current_dir(crate::repository()).status()?.success(), "cargo fuzz cannot build the fuzzers");
    }
    let mut passed = true;
    for reader in readers {
        let inputs = reader.first_inputs(&compiler, arguments.quick.is_none())?;
        passed &= match arguments.quick {
            Some(count) => reader.damage(&compiler, &inputs, arguments.from..arguments.from + count)?,
            None => reader.fuzz(&inputs, arguments.seconds)?,
        };
    }
    Ok(passed)
}

impl Reader {
    fn name(self) -> String {
        self.to_possible_value().expect("none is skipped").get_name().to_owned()
    }

    /// The tests' files, and what the compiler makes of some. A long search also takes GCC's tests.
    fn first_inputs(self, compiler: &Path, is_long: bool) -> Result<Vec<Vec<u8>>> {
        let crates = crate::repository().join("crates");
        let compiled = |flags: &[&str]| {
            let (scratch, mut outputs) = (tempfile::tempdir()?, Vec::new());
            for source in corpus::matching(&crates, "briskcc/tests/cases/[lp]*/*.c")? {
                let mut command = limited(HANG_SECONDS, compiler);
                process::output(command.args(flags).arg(source).args(["-o", "output"]).current_dir(&scratch))?;
                outputs.extend(fs::read(scratch.path().join("output")));
            }
            anyhow::Ok(outputs)
        };
        let (ours, theirs): (&[&str], _) = match self {
            Reader::Preprocessor => (&["briskcc/tests/cases/preprocessor/*.c*"], Some("gcc.dg/cpp/*.c")),
            Reader::Parser => (&["briskcc/tests/cases/*/*.c*"], Some("gcc.dg/*.c")),
            Reader::Assembler => (&["*/tests/**/*.s"], None),
            Reader::IrText => (&["*/tests/**/*.ir"], None),
            Reader::CommandLine | Reader::Metadata => (&[], None),
        };
        let mut paths = ours.iter().map(|pattern| corpus::matching(&crates, pattern)).collect::<Result<Vec<_>>>()?;
        if let Some(pattern) = theirs.filter(|_| is_long) {
            paths.push(corpus::matching(&Source::GccTests.fetch()?, pattern)?);
        }
        let mut inputs = Vec::new();
        for path in paths.concat() {
            let text = String::from_utf8_lossy(&fs::read(path)?).into_owned();
            inputs.extend(text.split("\n=== ").flat_map(|case| case.split("; expected:")).map(without_ballast));
        }
        match self {
            Reader::Assembler => inputs.extend(compiled(&["-S", "-O2"])?),
            Reader::CommandLine => {
                let help = process::succeed(Command::new(compiler).arg("--help=all"))?;
                let flags =
                    help.lines().filter_map(|line| line.trim().split("  ").next().filter(|it| it.starts_with('-')));
                inputs.extend(
                    flags.map(|flag| (flag.replace(['[', ']', '/'], "").replace(' ', "\n") + "\n").into_bytes()),
                );
            }
            Reader::Metadata => {
                for object in compiled(&["-c", "-fmetadata"])? {
                    let json = object.windows(2).position(|part| part == b"{\"").map(|start| &object[start..]);
                    inputs.extend(json.and_then(|rest| rest.split(|&byte| byte == 0).next()).map(Vec::from));
                    inputs.push(object);
                }
            }
            _ => {}
        }
        inputs.retain(|input| input.len() <= self.longest_input());
        ensure!(!inputs.is_empty(), "there is no first input for the {}", self.name());
        Ok(inputs)
    }

    fn longest_input(self) -> usize {
        match self {
            Reader::CommandLine => 300,
            Reader::Metadata | Reader::IrText => 2 * LONGEST_INPUT,
            _ => LONGEST_INPUT,
        }
    }

    fn fuzz(self, inputs: &[Vec<u8>], seconds: u32) -> Result<bool> {
        let (name, folder) = (self.name(), crate::repository().join("fuzz"));
        let (found, findings) = (folder.join("corpus").join(&name), folder.join("artifacts").join(&name));
        [&found, &findings].into_iter().try_for_each(fs::create_dir_all)?;
        let first = tempfile::tempdir()?;
        inputs.iter().try_for_each(|input| fs::write(first.path().join(suite::digest(input)), input))?;
        let program = corpus::matching(&folder, &format!("target/*/debug/{name}"))?.pop().context("it is not built")?;
        let mut fuzzer = limited(seconds, program);
        fuzzer.arg(found).arg(first.path()).arg(format!("-artifact_prefix={}/", findings.display()));
        // Its own clock is the wall's, which runs on while a busy machine keeps it waiting.
        fuzzer.arg(format!("-max_len={}", self.longest_input())).arg(format!("-timeout={}", 10 * HANG_SECONDS));
        let output =
            process::output(fuzzer.args(["-rss_limit_mb=6000", "-report_slow_units=100"]).current_dir(&first))?;
        let log = String::from_utf8_lossy(&output.stderr);
        let last_progress = log.rfind("\n#").map_or(&*log, |at| &log[at + 1..]);
        let survived = process::ending(&output) == "timed out";
        println!("{name}: {}\n{last_progress}", if survived { "no fault in its time" } else { "FAILED" });
        Ok(survived)
    }

    /// The quick search. It keeps one input for each kind of failure.
    fn damage(self, compiler: &Path, inputs: &[Vec<u8>], seeds: std::ops::Range<u64>) -> Result<bool> {
        let (scratch, mut failures) = (tempfile::tempdir()?, BTreeMap::new());
        for seed in seeds.clone() {
            let mut random = Rng::with_seed(seed);
            let input = damaged(&mut random, inputs, self == Reader::CommandLine);
            fs::write(scratch.path().join("input"), &input)?;
            let (level, target) = (random.pick(&["-O0", "-O2"]), random.pick(&["x86_64", "x86_64", "aarch64"]));
            let flags = match self {
                Reader::Preprocessor => "-E -o output -xc input".into(),
                Reader::Parser => format!("-c -Wall -Wextra -fpermissive -fchecking -g {level} -xc input"),
                Reader::Assembler => format!("-c --target={target}-linux-gnu -xassembler input"),
                Reader::IrText => format!("-c -fchecking {level} -xir input"),
                // With a question among them, the arguments are read and not acted on.
                Reader::CommandLine => "-dumpversion".into(),
                Reader::Metadata => "--symbols=header input".into(),
            };
            let mut command = limited(HANG_SECONDS, compiler);
            command.args(flags.split(' ')).current_dir(&scratch);
            if self == Reader::CommandLine {
                command.args(input.split(|&byte| matches!(byte, b'\n' | 0)).map(OsStr::from_bytes));
            }
            let output = process::output(&mut command)?;
            let messages = String::from_utf8_lossy(&output.stderr);
            let failure = match messages.lines().find(|line| line.contains(": internal compiler error")) {
                Some(line) => line.to_owned(),
                None if output.status.success() || output.status.code() == Some(1) && !messages.is_empty() => continue,
                None => process::ending(&output),
            };
            let kind = failure.rsplit("(at ").next().unwrap_or_default().to_owned();
            failures.entry(kind).or_insert((seed, input, format!("{flags}: {failure}")));
        }
        for (seed, input, failure) in failures.values() {
            let kept = std::env::temp_dir().join(format!("fuzz-{}-{seed}", self.name()));
            fs::write(&kept, input)?;
            println!("{}\n    {failure}", kept.display());
        }
        println!("{}: {} kinds of failure in {} inputs", self.name(), failures.len(), seeds.count());
        Ok(failures.is_empty())
    }
}

/// A case without its name, and without the headers that a fuzzer would spend its time on.
fn without_ballast(case: &str) -> Vec<u8> {
    let is_name = |line: &str| line.chars().all(|c| c.is_ascii_lowercase() || " -_=\n".contains(c));
    let lines = case.split_inclusive('\n').skip_while(|line| is_name(line));
    lines.filter(|line| !line.starts_with("#include") && !line.contains("/* { dg-do")).flat_map(str::bytes).collect()
}

/// One of the inputs, with a few of its words changed.
fn damaged(random: &mut Rng, inputs: &[Vec<u8>], joins_several: bool) -> Vec<u8> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let some_words = |random: &mut Rng| {
        let input = &inputs[random.usize(..inputs.len())];
        Vec::from_iter(input.chunk_by(|one, next| is_word(one) && is_word(next)))
    };
    let mut words = Vec::from_iter((0..if joins_several { 3 } else { 1 }).flat_map(|_| some_words(random)));
    for _ in 0..random.pick(&[1, 1, 2, 3, 6]) {
        let run = |random: &mut Rng, count: usize| {
            let start = random.usize(..=count);
            start..count.min(start + random.pick(&[0, 1, 1, 1, 2, 5, 20]))
        };
        let (place, donor) = (run(random, words.len()), if random.bool() { words.clone() } else { some_words(random) });
        // A word for a word often keeps the grammar, and so gets further.
        let is_name = |word: &&[u8]| word.first().is_some_and(is_word);
        let names = Vec::from_iter(donor.iter().copied().filter(is_name));
        match (random.roll(..6), words[place.start..].iter().position(is_name)) {
            (0 | 1, Some(at)) if !names.is_empty() => words[place.start + at] = random.pick(&names),
            (2, Some(at)) => words[place.start + at] = random.pick(&ODD_WORDS[..11]).as_bytes(),
            (3, _) => _ = words.splice(place, [random.pick(ODD_WORDS).as_bytes()]),
            _ => _ = words.splice(place, donor[run(random, donor.len())].iter().copied()),
        }
    }
    words.concat()
}
