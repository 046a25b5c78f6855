//! Real projects, unpatched, built and tested with `CC=briskcc`. The recipes are in `xtask/projects`.
//!
//! A project passes if it builds and every test that fails with us also fails with gcc. gcc's build is
//! made only when that must be known, or when a comparison is asked for.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::corpus::{self, Source};
use crate::process;

/// Tests get a network of their own, with only loopback; some refuse to run as root, and one may hang.
const ISOLATION: [&str; 9] = [
    "timeout",
    "4h",
    "unshare",
    "--net",
    "--map-root-user",
    "sh",
    "-c",
    "PATH=$PATH:/usr/sbin ip link set lo up && USER=tester exec unshare --map-user=1000 --map-group=1000 \"$@\"",
    "isolated",
];

#[derive(clap::Args)]
pub struct Arguments {
    /// Only these projects [default: all]
    names: Vec<String>,
    /// The compiler to test [default: a fresh release build]
    #[arg(long)]
    cc: Option<PathBuf>,
    /// The last step to take
    #[arg(long, value_enum, default_value_t = Step::Check)]
    until: Step,
    /// Build with gcc too, and show its times and where its configuration differs
    #[arg(long)]
    compare: bool,
    /// Go on in the last run's folder, after its last step that succeeded
    #[arg(long)]
    resume: bool,
    /// Jobs for make [default: one for each core]
    #[arg(short, long)]
    jobs: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, clap::ValueEnum)]
enum Step {
    Configure,
    Build,
    Check,
}

impl Step {
    const ALL: [Step; 3] = [Step::Configure, Step::Build, Step::Check];

    fn name(self) -> &'static str {
        ["configure", "build", "check"][self as usize]
    }
}

/// One compiler's build of one project.
struct Build<'a> {
    recipe: &'a Path,
    compiler: &'a Path,
    jobs: usize,
    folder: PathBuf,
    /// Where the recipe's functions start.
    tree: PathBuf,
    /// The tests that matter, one on each line. Empty for all.
    only: String,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let compiler = process::compiler(arguments.cc.as_deref())?;
    let folder = crate::repository().join("xtask/projects");
    let mut recipes = Vec::from_iter(arguments.names.iter().map(|name| folder.join(format!("{name}.sh"))));
    if recipes.is_empty() {
        recipes = corpus::matching(&folder, "*.sh")?;
        recipes.retain(|recipe| !recipe.ends_with("defaults.sh"));
    }
    let mut passed = true;
    for recipe in &recipes {
        println!("{}", recipe.file_stem().unwrap_or_default().display());
        if let Err(error) = try_project(recipe, &compiler, arguments) {
            println!("  FAILED: {error:#}");
            passed = false;
        }
    }
    Ok(passed)
}

fn try_project(recipe: &Path, compiler: &Path, arguments: &Arguments) -> Result<()> {
    let jobs = arguments.jobs.unwrap_or(std::thread::available_parallelism()?.get());
    let ours = Build::prepare(recipe, compiler, "briskcc", jobs, arguments.resume)?;
    // gcc's results never change, so its folder is always resumed.
    let gcc = || Build::prepare(recipe, Path::new("gcc"), "gcc", jobs, true);
    let failures = ours.advance(arguments.until)?;
    if arguments.compare {
        let gcc = gcc()?;
        gcc.advance(if arguments.until == Step::Check { Step::Build } else { arguments.until })?;
        let (our_findings, gcc_findings) = (ours.lines("findings")?, gcc.lines("findings")?);
        our_findings.difference(&gcc_findings).for_each(|line| println!("  only briskcc: {line}"));
        gcc_findings.difference(&our_findings).for_each(|line| println!("  only gcc:     {line}"));
    }
    if !failures.is_empty() {
        let mut gcc = gcc()?;
        gcc.only = Vec::from_iter(failures.iter().map(String::as_str)).join("\n");
        // An earlier run may have been of other tests.
        if gcc.file(Step::Check, "seconds").exists() && !failures.is_subset(&gcc.lines("failures")?) {
            fs::remove_file(gcc.file(Step::Check, "seconds"))?;
        }
        let gcc_failures = gcc.advance(Step::Check)?;
        let ours_alone = Vec::from_iter(failures.difference(&gcc_failures).map(String::as_str));
        ensure!(ours_alone.is_empty(), "these pass with gcc:\n    {}", ours_alone.join("\n    "));
        println!("  {} tests fail, as they do with gcc", failures.len());
    }
    Ok(())
}

impl<'a> Build<'a> {
    fn prepare(recipe: &'a Path, compiler: &'a Path, label: &str, jobs: usize, resume: bool) -> Result<Self> {
        let text = fs::read_to_string(recipe).with_context(|| format!("cannot read {}", recipe.display()))?;
        let sources = text.lines().find_map(|line| line.strip_prefix("# sources:")).context("no line of sources")?;
        let folder = corpus::cache().join("projects").join(label).join(recipe.file_stem().unwrap_or_default());
        let tree = folder.join(sources.split_whitespace().next().unwrap_or("tree"));
        if folder.exists() && !resume {
            fs::remove_dir_all(&folder)?;
        }
        if !folder.exists() {
            let trees = sources.split_whitespace().map(|name| Ok((name, Source::Debian(name).fetch()?)));
            let trees = trees.collect::<Result<Vec<_>>>()?;
            fs::create_dir_all(&tree)?;
            for (name, source) in trees {
                process::succeed(
                    Command::new("cp").args(["-aT", "--no-preserve=ownership"]).arg(source).arg(folder.join(name)),
                )?;
            }
        }
        Ok(Build { recipe, compiler, jobs, folder, tree, only: String::new() })
    }

    /// Takes the steps that have not been taken, and returns the tests that failed.
    fn advance(&self, until: Step) -> Result<BTreeSet<String>> {
        for step in Step::ALL.into_iter().filter(|&step| step <= until) {
            let (log, record) = (self.file(step, "log"), self.file(step, "seconds"));
            if !record.exists() {
                let (output, start) = (File::create(&log)?, process::children_cpu_seconds()?);
                let mut shell = self.shell(step.name(), step == Step::Check);
                let succeeded = shell.stdout(output.try_clone()?).stderr(output).status()?.success();
                let names_failures = step == Step::Check && !self.lines("failures")?.is_empty();
                ensure!(
                    succeeded || names_failures,
                    "{} with {}; see {}",
                    step.name(),
                    self.compiler.display(),
                    log.display()
                );
                fs::write(&record, format!("{:.1}", process::children_cpu_seconds()? - start))?;
            }
            let compiler = self.compiler.file_name().unwrap_or_default().to_string_lossy();
            println!("  {compiler:8} {:10}{:>8} s of CPU", step.name(), fs::read_to_string(record)?);
        }
        if until == Step::Check { self.lines("failures") } else { Ok(BTreeSet::new()) }
    }

    fn file(&self, step: Step, suffix: &str) -> PathBuf {
        self.folder.join(step.name()).with_extension(suffix)
    }

    /// A shell that calls one of the recipe's functions.
    fn shell(&self, function: &str, isolated: bool) -> Command {
        let launcher = if isolated { &ISOLATION[..] } else { &["env"] };
        let mut shell = Command::new(launcher[0]);
        shell.args(&launcher[1..]).args(["bash", "-ec", &format!("source \"$0\"; source \"$1\"; {function}")]);
        shell.arg(self.recipe.with_file_name("defaults.sh")).arg(self.recipe).current_dir(&self.tree);
        shell.env("CC", self.compiler).env("JOBS", self.jobs.to_string()).env("ONLY", &self.only).stdin(Stdio::null());
        shell
    }

    /// What a function prints, given the tests' output, without the names of this build's compiler and folder.
    fn lines(&self, function: &str) -> Result<BTreeSet<String>> {
        let input = File::open(self.file(Step::Check, "log")).map_or(Stdio::null(), Stdio::from);
        let printed = self.shell(function, false).stdin(input).output()?.stdout;
        let printed = String::from_utf8_lossy(&printed).replace(&*self.folder.to_string_lossy(), "$FOLDER");
        // gcc's name is also part of other words.
        let neutral = |line: &str| {
            let is_delimiter = |c: char| " ='\"".contains(c);
            let word = |word: &str| match word.trim_end_matches(is_delimiter) {
                name if self.compiler.as_os_str() == name => word.replace(name, "$CC"),
                _ => word.to_owned(),
            };
            line.split_inclusive(is_delimiter).map(word).collect()
        };
        Ok(printed.lines().filter(|line| !line.trim().is_empty()).map(neutral).collect())
    }
}
