//! What the suites of C programs share: trying each program at each level, remembering what gcc made of it and
//! which ones failed, and listing failures grouped by stage and message, so that one cause shows as one entry.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;
use rayon::prelude::*;

use crate::toolchain::{Failure, Stage, Toolchain};
use crate::{corpus, process};

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// The compiler to test [default: a fresh release build]
    #[arg(long)]
    pub cc: Option<PathBuf>,
    /// Compile for this target, compare with TRIPLE-gcc, and run under qemu
    #[arg(long, value_name = "TRIPLE")]
    pub target: Option<String>,
    /// Optimization levels, such as 0,2,s
    #[arg(short = 'O', long, value_delimiter = ',', default_value = "0,2")]
    pub levels: Vec<String>,
    /// Further flags for the compiler under test
    #[arg(long, allow_hyphen_values = true, default_value = "-fchecking")]
    pub flags: String,
    /// Try only what failed when last tried from this folder, with this target and these flags
    #[arg(long)]
    pub failed: bool,
    /// Only store the programs and gcc's results, for a later run
    #[arg(long)]
    pub fill: bool,
    /// The processor time that one of our programs may take
    #[arg(long, default_value_t = 10)]
    pub seconds: u32,
    /// Programs to work on at once [default: one for each core]
    #[arg(short, long, default_value_t = 0, hide_default_value = true)]
    pub jobs: usize,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Seeds {
    /// Only these seeds
    seeds: Vec<u64>,
    /// The first seed
    #[arg(long, default_value_t = 1)]
    from: u64,
    /// How many seeds to try
    #[arg(long, default_value_t = 100)]
    count: u64,
}

impl Seeds {
    pub fn list(&self) -> Vec<u64> {
        if self.seeds.is_empty() { Vec::from_iter(self.from..self.from + self.count) } else { self.seeds.clone() }
    }
}

/// A program that must exit 0.
#[derive(Clone)]
pub struct Case {
    pub source: PathBuf,
    pub flags: Vec<String>,
    /// What it must print, if that matters.
    pub expected: Option<String>,
}

pub struct Suite<'a> {
    pub arguments: &'a Arguments,
    pub ours: Toolchain,
    pub gcc: Toolchain,
    /// Lists what failed, a level and a name on each line.
    record: PathBuf,
}

impl<'a> Suite<'a> {
    pub fn new(name: &str, arguments: &'a Arguments) -> Result<Suite<'a>> {
        let target = arguments.target.as_deref();
        let compiler = if arguments.fill { PathBuf::new() } else { process::compiler(arguments.cc.as_deref())? };
        let records = corpus::cache().join("last-failed");
        fs::create_dir_all(&records)?;
        let record = records.join(format!("{name}-{}", digest((env::current_dir()?, target, &arguments.flags))));
        let ours = Toolchain::new(&compiler.to_string_lossy(), target);
        Ok(Suite { arguments, ours, gcc: Toolchain::gcc(target), record })
    }

    /// Tries the items at the levels. `prepare` gives an item's programs, or none if gcc fails on it. Returns the
    /// lowest percentage that passed at any level.
    pub fn run<T: Display + Sync>(
        &self,
        levels: &[String],
        items: &[T],
        prepare: impl Fn(&T) -> Result<Vec<Case>> + Sync,
    ) -> Result<f64> {
        let recorded = fs::read_to_string(&self.record).unwrap_or_default();
        let mut failed = BTreeSet::from_iter(recorded.lines().map(String::from));
        let attempt = |item: &T| {
            let is_wanted = |level: &&String| !self.arguments.failed || failed.contains(&format!("{level} {item}"));
            let levels = Vec::from_iter(levels.iter().filter(is_wanted));
            let cases = if levels.is_empty() { Vec::new() } else { prepare(item)? };
            let mut results = Vec::new();
            if !cases.is_empty() && !self.arguments.fill {
                let mut right = Vec::new();
                for level in levels {
                    results.push((level, item.to_string(), self.first_failure(&cases, level, &mut right)?));
                }
            }
            Ok(results)
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.arguments.jobs).build()?;
        let results: Result<Vec<_>> = pool.install(|| items.par_iter().with_max_len(1).map(attempt).collect());
        if self.arguments.fill {
            return results.map(|_| 100.0);
        }
        let results = results?.concat();
        for (level, name, failure) in &results {
            let line = format!("{level} {name}");
            _ = if failure.is_some() { failed.insert(line) } else { failed.remove(&line) };
        }
        fs::write(&self.record, String::from_iter(failed.into_iter().map(|line| line + "\n")))?;
        let scores = levels.iter().map(|level| {
            report(level, &Vec::from_iter(results.iter().filter(|it| it.0 == level).map(|it| (&*it.1, &it.2))))
        });
        Ok(scores.fold(100.0, f64::min))
    }

    /// A long search tells of a failure at once, with the command that shows it.
    fn first_failure(&self, cases: &[Case], level: &str, right: &mut Vec<Vec<u8>>) -> Result<Option<Failure>> {
        for case in cases {
            if let Some(failure) = self.failure(case, level, right)? {
                let command = [self.ours.compiler.clone(), self.flags(case, level)].concat().join(" ");
                eprintln!("{command} -w {} -lm  # {}", case.source.display(), failure.message);
                return Ok(Some(failure));
            }
        }
        Ok(None)
    }

    /// `right` has the executables that have passed. Levels often make the same one, which need not run again.
    pub fn failure(&self, case: &Case, level: &str, right: &mut Vec<Vec<u8>>) -> Result<Option<Failure>> {
        let program = match self.ours.build(&case.source, &self.flags(case, level))? {
            Ok(program) => program,
            Err(failure) => return Ok(Some(failure)),
        };
        let bytes = program.bytes()?;
        if right.contains(&bytes) {
            return Ok(None);
        }
        let failure = match (program.run(self.arguments.seconds)?, &case.expected) {
            (Ok(printed), Some(expected)) if printed != *expected => Some(wrong_output(&printed, expected)),
            (outcome, _) => outcome.err(),
        };
        right.extend(failure.is_none().then_some(bytes));
        Ok(failure)
    }

    pub fn flags(&self, case: &Case, level: &str) -> Vec<String> {
        let further = self.arguments.flags.split_whitespace().map(String::from);
        [format!("-O{level}")].into_iter().chain(further).chain(case.flags.iter().cloned()).collect()
    }
}

/// Names the first line that differs by its start, up to the value.
fn wrong_output(printed: &str, expected: &str) -> Failure {
    let mut ours = printed.lines();
    let line = expected.lines().find(|&line| ours.next() != Some(line)).unwrap_or("end");
    Failure { stage: Stage::Run, message: format!("wrong {}", line.split(" = ").next().unwrap_or(line)) }
}

pub fn digest(value: impl Hash) -> String {
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(value))
}

/// The folder for results that depend on a compiler that we compare with, and on nothing of ours.
pub fn results_of(reference: &Toolchain, suite: &str) -> Result<PathBuf> {
    let folder = format!("results-{}-{}", reference.compiler.concat(), reference.version()?);
    let folder = corpus::cache().join(folder).join(suite);
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// Writes a generated program under a name that changes with its text, so that no stale result is used.
pub fn store(folder: &Path, seed: u64, text: String) -> Result<PathBuf> {
    let path = folder.join(format!("{seed}-{}.c", digest(&text)));
    cached(&path, || Ok(text))?;
    Ok(path)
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
fn report(level: &str, results: &[(&str, &Option<Failure>)]) -> f64 {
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
