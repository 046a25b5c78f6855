//! The benchmark: real programs built by several compilers, then run.
//!
//! Each file is compiled by its own process, one after another, as `make -j1` does. The compilers take
//! turns within every round, so that drift on a shared machine hits them alike, and figures are medians.
//! gcc links all objects, and all builds of a program must print the same. A program that the first
//! compiler cannot build is left out of the means. Under `-flto` a compiler links by itself, as part of compiling.

pub mod calls;
mod chart;
pub mod programs;

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;
use object::{Object, ObjectSection};
use tempfile::TempDir;

use crate::process;
use crate::toolchain::Toolchain;
use programs::{FURTHER_PROGRAMS, PROGRAMS, Program};

#[derive(clap::Args)]
pub struct Arguments {
    /// Commands with their flags, such as 'gcc -O2' 'briskcc -O2'; the first is the baseline, and plain
    /// `briskcc` means a fresh release build
    #[arg(required = true)]
    compilers: Vec<String>,
    /// Only these programs
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// Rounds of compiling
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    compiles: u32,
    /// Rounds of running
    #[arg(long, default_value_t = 3)]
    runs: u32,
    /// Use only this many cores
    #[arg(long)]
    cpus: Option<usize>,
    /// Link for this target, which the compilers must be for, and run under qemu
    #[arg(long)]
    target: Option<String>,
    /// Compile figures only
    #[arg(long)]
    no_run: bool,
    /// Draw compile time against run time into this SVG file
    #[arg(long, conflicts_with = "no_run")]
    chart: Option<std::path::PathBuf>,
}

#[derive(Clone, Copy)]
enum Figure {
    Wall,
    Cpu,
    Memory,
    Code,
    Run,
}

const TITLES: [&str; 5] = ["compile s", "cpu s", "peak MB", "text KB", "run s"];
type Samples = [Vec<f64>; TITLES.len()];

/// One compiler's build of one program.
struct Build<'a> {
    program: &'a Program,
    compiler: &'a [String],
    folder: TempDir,
    samples: Samples,
    error: Option<anyhow::Error>,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let compilers = arguments.compilers.iter().map(|text| command_words(text)).collect::<Result<Vec<_>>>()?;
    let chosen = arguments.only.iter().map(|name| programs::named(name)).collect::<Result<Vec<_>>>()?;
    if let Some(count) = arguments.cpus {
        keep_cores(count)?;
    }
    let width = arguments.compilers.iter().map(String::len).max().unwrap_or(0);
    println!("{:1$}{2}", "", width + 11, String::from_iter(TITLES.map(|title| format!("{title:>19}"))));
    let mut ratios = vec![Samples::default(); compilers.len()];
    let mut passed = true;
    for recipe in if chosen.is_empty() { PROGRAMS.iter().chain(FURTHER_PROGRAMS).collect() } else { chosen } {
        let program = recipe.prepare()?;
        let mut builds = compilers.iter().map(|compiler| Build::new(&program, compiler)).collect::<Result<Vec<_>>>()?;
        measure(&mut builds, arguments);
        passed &= builds[1..].iter().all(|build| build.error.is_none());
        for ((build, ratios), name) in builds.iter().zip(&mut ratios).zip(&arguments.compilers) {
            println!("{:10} {name:width$}{}", recipe.name, build.row(&builds[0], ratios));
        }
    }
    for (ratios, name) in ratios.iter().zip(&arguments.compilers) {
        let cell = |ratios: &Vec<f64>| geometric_mean(ratios).map_or(" ".repeat(19), |mean| format!("{mean:18.3}x"));
        println!(
            "{:10} {name:width$}{}  ({} programs)",
            "geomean",
            String::from_iter(ratios.iter().map(cell)),
            ratios[0].len()
        );
    }
    if let Some(path) = &arguments.chart {
        let points = ratios.iter().zip(&arguments.compilers).filter_map(|(ratios, name)| {
            let [compile, run] = [Figure::Cpu, Figure::Run].map(|figure| geometric_mean(&ratios[figure as usize]));
            Some(chart::Point { name: name.rsplit('/').next()?, compile: compile?, run: run? })
        });
        std::fs::write(path, chart::draw(&Vec::from_iter(points))?)?;
    }
    Ok(passed)
}

fn command_words(text: &str) -> Result<Vec<String>> {
    let mut words = shlex::split(text).filter(|words| !words.is_empty()).context("a compiler is a shell command")?;
    if words[0] == "briskcc" {
        words[0] = process::release_build()?.display().to_string();
    }
    Ok(words)
}

fn keep_cores(count: usize) -> Result<()> {
    let (allowed, mut kept) = (sched_getaffinity(Pid::from_raw(0))?, CpuSet::new());
    (0..CpuSet::count())
        .filter(|&core| allowed.is_set(core) == Ok(true))
        .take(count)
        .try_for_each(|core| kept.set(core))?;
    Ok(sched_setaffinity(Pid::from_raw(0), &kept)?)
}

fn measure(builds: &mut [Build], arguments: &Arguments) {
    let mut rounds = |count: u32, step: &mut dyn FnMut(&mut Build) -> Result<()>| {
        for _ in 0..count {
            for build in builds.iter_mut().filter(|build| build.error.is_none()) {
                build.error = step(build).err();
            }
        }
    };
    rounds(arguments.compiles, &mut |build| build.compile());
    rounds(1, &mut |build| build.weigh());
    if !arguments.no_run {
        let (mut expected, gcc) = (None, Toolchain::gcc(arguments.target.as_deref()));
        rounds(1, &mut |build| build.link(&gcc));
        rounds(arguments.runs, &mut |build| build.run(&gcc, &mut expected));
    }
}

impl<'a> Build<'a> {
    fn new(program: &'a Program, compiler: &'a [String]) -> Result<Self> {
        Ok(Build { program, compiler, folder: tempfile::tempdir()?, samples: Samples::default(), error: None })
    }

    fn record(&mut self, figure: Figure, value: f64) {
        self.samples[figure as usize].push(value);
    }

    fn object(&self, index: usize) -> PathBuf {
        self.folder.path().join(format!("{index}.o"))
    }

    fn objects(&self) -> impl Iterator<Item = PathBuf> {
        (0..self.program.files.len()).map(|index| self.object(index))
    }

    /// Completes a command that ends with the compiler's name.
    fn compiling(&self, mut command: Command, index: usize) -> Command {
        command.args(&self.compiler[1..]).arg("-w").args(&self.program.flags);
        command.arg("-c").arg(&self.program.files[index]).arg("-o").arg(self.object(index));
        command
    }

    fn compile(&mut self) -> Result<()> {
        let (mut wall, cpu_before) = (0.0, process::children_cpu_seconds()?);
        for index in 0..self.program.files.len() {
            wall += timed(&mut self.compiling(Command::new(&self.compiler[0]), index))?.0;
        }
        if self.optimizes_at_link() {
            let mut linker = Command::new(&self.compiler[0]);
            wall += self.link_with(linker.args(&self.compiler[1..]).arg("-w"))?;
        }
        self.record(Figure::Wall, wall);
        self.record(Figure::Cpu, process::children_cpu_seconds()? - cpu_before);
        Ok(())
    }

    /// Records the peak memory on the largest file, and the size of all code.
    fn weigh(&mut self) -> Result<()> {
        let size = |&index: &usize| fs::metadata(&self.program.files[index]).map_or(0, |file| file.len());
        let largest = (0..self.program.files.len()).max_by_key(size).context("the program has no files")?;
        // A child of this process would inherit its peak, so a small parent does the measuring.
        let (mut time, report) = (Command::new("/usr/bin/time"), self.folder.path().join("peak"));
        time.args(["-f", "%M", "-o"]).arg(&report).arg(&self.compiler[0]);
        timed(&mut self.compiling(time, largest))?;
        self.record(Figure::Memory, fs::read_to_string(report)?.trim().parse::<f64>()? / 1024.0);

        let mut code = 0;
        let program = self.folder.path().join("a.out");
        for path in if self.optimizes_at_link() { vec![program] } else { self.objects().collect() } {
            let bytes = fs::read(path)?;
            let object = object::File::parse(&*bytes)?;
            let sections =
                object.sections().filter(|section| section.name().is_ok_and(|name| name.starts_with(".text")));
            code += sections.map(|section| section.size()).sum::<u64>();
        }
        self.record(Figure::Code, code as f64 / 1024.0);
        Ok(())
    }

    fn optimizes_at_link(&self) -> bool {
        self.compiler.iter().any(|word| word.starts_with("-flto"))
    }

    fn link(&mut self, gcc: &Toolchain) -> Result<()> {
        if self.optimizes_at_link() { Ok(()) } else { self.link_with(&mut gcc.command()).map(drop) }
    }

    fn link_with(&self, linker: &mut Command) -> Result<f64> {
        linker.arg("-no-pie").args(self.objects()).args(["-lm", "-lpthread", "-ldl"]);
        Ok(timed(linker.current_dir(&self.folder))?.0)
    }

    fn run(&mut self, gcc: &Toolchain, expected: &mut Option<Vec<u8>>) -> Result<()> {
        let program = self.folder.path().join("a.out").display().to_string();
        let words = Vec::from_iter(gcc.emulator.iter().chain([&program]).chain(&self.program.arguments));
        let (wall, printed) = timed(process::limited(600, words[0]).args(&words[1..]))?;
        ensure!(*expected.get_or_insert_with(|| printed.clone()) == printed, "WRONG OUTPUT");
        self.record(Figure::Run, wall);
        Ok(())
    }

    /// Formats the medians and their ratios to the baseline's, and adds those to `ratios`.
    fn row(&self, baseline: &Build, ratios: &mut Samples) -> String {
        if let Some(error) = &self.error {
            return format!(" FAILED {error}");
        }
        let cell = |(column, ratios): (usize, &mut Vec<f64>)| {
            let base = median(&baseline.samples[column]).filter(|_| baseline.error.is_none());
            match (median(&self.samples[column]), base) {
                (None, _) => " ".repeat(19),
                (Some(value), None) => format!("{value:10.3}{:9}", ""),
                (Some(value), Some(base)) => {
                    ratios.push(value / base);
                    format!("{value:10.3} {:7.3}x", value / base)
                }
            }
        };
        ratios.iter_mut().enumerate().map(cell).collect()
    }
}

/// The seconds that a command takes to succeed, and all that it prints.
fn timed(command: &mut Command) -> Result<(f64, Vec<u8>)> {
    let start = Instant::now();
    let output = process::output(command)?;
    let seconds = start.elapsed().as_secs_f64();
    let messages = String::from_utf8_lossy(&output.stderr);
    let reason = messages.lines().find(|line| line.contains("error")).or(messages.lines().next());
    ensure!(output.status.success(), "{}: {}", output.status, reason.unwrap_or_default());
    Ok((seconds, [output.stdout, output.stderr].concat()))
}

fn median(samples: &[f64]) -> Option<f64> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    Some((sorted.get(sorted.len() / 2)? + sorted[(sorted.len() - 1) / 2]) / 2.0)
}

fn geometric_mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp())
}
