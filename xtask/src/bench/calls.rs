//! Every way of calling the compiler, on a small and a large input, beside each peer that can do the same.
//!
//! A way is a command in which `{cc}` stands for a compiler. The compilers take turns, and each figure is the
//! median time on the clock. Peers that are many times slower than the quickest get only one round.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{median, timed};
use crate::corpus::{self, Source};
use crate::process;

const ALL: &[&str] = &["tcc", "gcc", "clang-19"];
const NO_TCC: &[&str] = &["gcc", "clang-19"];

struct Way {
    name: &'static str,
    command: &'static str,
    peers: &'static [&'static str],
}

const fn way(name: &'static str, command: &'static str, peers: &'static [&'static str]) -> Way {
    Way { name, command, peers }
}

/// `{source}` is a file with its flags. The folder also has it as `in.s`, and a whole program as `objects`.
const ON_FILES: &[Way] = &[
    way("-c", "{cc} -w -c {source} -o out", ALL),
    way("-E", "{cc} -w -E {source} -o out", ALL),
    way("-S", "{cc} -w -S {source} -o out", NO_TCC),
    way("-M", "{cc} -w -M {source} -MF out", ALL),
    way("-MD", "{cc} -w -c -MD {source} -o out.o", ALL),
    way("-g", "{cc} -w -g -c {source} -o out", ALL),
    way("-Wall", "{cc} -Wall -c {source} -o out", ALL),
    way("-fsyntax-only", "{cc} -w -fsyntax-only {source}", NO_TCC),
    way("-O2 -g", "{cc} -w -O2 -g -c {source} -o out", NO_TCC),
    way("AArch64", "{cc} --target=aarch64-linux-gnu -w -c {source} -o out", &["clang-19"]),
    way("assemble", "{cc} -c in.s -o out", ALL),
    way("link", "{cc} {objects} -lm -o out", ALL),
];

const ON_PROJECTS: &[Way] = &[
    way("-run", "{cc} -run hello.c", &["tcc"]),
    way("hello", "{cc} hello.c -o out", ALL),
    way("configure", "env -C xz CC={cc} CFLAGS=-O0 ./configure", ALL),
    way("make -j2", "make -B -j2 -C lua CC={cc}", ALL),
];

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the ways whose names contain one of these
    #[arg(long, value_delimiter = ',', allow_hyphen_values = true)]
    only: Vec<String>,
    /// The compiler to time [default: a fresh release build]
    #[arg(long)]
    cc: Option<PathBuf>,
    /// About how long to go on timing each way
    #[arg(long, default_value_t = 1.0)]
    seconds: f64,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let compiler = process::compiler(arguments.cc.as_deref())?.display().to_string();
    let (lua, sqlite) = (super::programs::named("lua")?.prepare()?, super::programs::named("sqlite")?.prepare()?);
    let scratch = tempfile::tempdir()?;
    let mut is_quickest = true;
    let mut time = |ways: &[Way], size: &str, places: &[(&str, String)]| -> Result<()> {
        for way in
            ways.iter().filter(|way| arguments.only.is_empty() || arguments.only.iter().any(|it| way.name.contains(it)))
        {
            let command =
                places.iter().fold(way.command.to_owned(), |command, (name, text)| command.replace(name, text));
            is_quickest &= race(
                &format!("{} {size}", way.name),
                &command,
                &compiler,
                way.peers,
                scratch.path(),
                arguments.seconds,
            )?;
        }
        Ok(())
    };
    for (size, program) in [("small", &lua), ("large", &sqlite)] {
        let compile = |file: &Path, flags: &[&str], output: &str| {
            process::succeed(
                Command::new(&compiler)
                    .args(&program.flags)
                    .args(flags)
                    .arg(file)
                    .args(["-w", "-o", output])
                    .current_dir(&scratch),
            )
        };
        compile(&program.files[0], &["-S"], "in.s")?;
        let objects = Vec::from_iter((0..program.files.len()).map(|number| format!("{number}.o")));
        for (file, object) in program.files.iter().zip(&objects) {
            compile(file, &["-c"], object)?;
        }
        let file = program.files[0].to_string_lossy();
        let source = shlex::try_join(program.flags.iter().map(String::as_str).chain([&*file]))?;
        time(ON_FILES, size, &[("{source}", source), ("{objects}", objects.join(" "))])?;
    }
    prepare_projects(scratch.path(), &lua)?;
    time(ON_PROJECTS, "", &[])?;
    Ok(is_quickest)
}

fn prepare_projects(folder: &Path, lua: &super::Program) -> Result<()> {
    std::fs::write(folder.join("hello.c"), "#include <stdio.h>\nint main(void) { puts(\"hello\"); }\n")?;
    process::succeed(Command::new("cp").arg("-aT").arg(Source::Debian("xz-utils").fetch()?).arg(folder.join("xz")))?;
    std::fs::create_dir(folder.join("lua"))?;
    let headers = corpus::matching(&crate::repository().join("xtask/workloads"), "*.h")?;
    process::succeed(Command::new("cp").args(&lua.files).args(headers).arg(folder.join("lua")))?;
    let flags = shlex::try_join(lua.flags.iter().map(String::as_str))?;
    let makefile = format!("CFLAGS = -w {flags}\nLDLIBS = -lm\nlua: $(patsubst %.c,%.o,$(wildcard *.c))\n");
    Ok(std::fs::write(folder.join("lua/Makefile"), makefile)?)
}

/// Prints one row, and returns whether no peer is quicker.
fn race(name: &str, command: &str, ours: &str, peers: &[&str], folder: &Path, seconds: f64) -> Result<bool> {
    let once = |compiler: &str| {
        let words = shlex::split(&command.replace("{cc}", &shlex::try_quote(compiler)?)).context("a bad command")?;
        timed(Command::new(&words[0]).args(&words[1..]).current_dir(folder)).map(|(seconds, _)| seconds)
    };
    let mut entrants = vec![(ours, vec![once(ours).with_context(|| name.to_owned())?])];
    entrants.extend(peers.iter().filter_map(|&peer| Some((peer, vec![once(peer).ok()?]))));
    let first = entrants[0].1[0];
    let start = std::time::Instant::now();
    while start.elapsed().as_secs_f64() < seconds {
        for (compiler, samples) in entrants.iter_mut().filter(|(_, samples)| samples[0] < 4.0 * first) {
            samples.push(once(compiler)?);
        }
    }
    let times =
        Vec::from_iter(entrants.iter().map(|(compiler, samples)| (*compiler, median(samples).unwrap_or_default())));
    let (peer, best) = times[1..]
        .iter()
        .min_by(|one, other| one.1.total_cmp(&other.1))
        .with_context(|| format!("no peer can do {name}"))?;
    println!("{name:22}{:10.2} ms {:7.3}x of {peer} ({:.2} ms)", times[0].1 * 1e3, times[0].1 / best, best * 1e3);
    Ok(times[0].1 <= *best)
}
