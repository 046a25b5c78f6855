//! How often each branch of the compiler goes each way, for rustc to optimize by. Only the programs that the
//! compiler is tuned on teach it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::bench::programs::{PROGRAMS, Program};
use crate::{corpus, process};

const PROFILE_TOOL: &str = "llvm-profdata-19";

/// A way of compiling. Its weight makes up for how little a quick way counts beside a slow one.
struct Lesson {
    flags: &'static [&'static str],
    weight: u32,
    /// Without any, all that the compiler is tuned on.
    only: &'static [&'static str],
}

const LESSONS: &[Lesson] = &[
    Lesson { flags: &["-c", "-w"], weight: 12, only: &[] },
    Lesson { flags: &["-c", "-g", "-Wall", "-MD"], weight: 3, only: &[] },
    Lesson { flags: &["-c", "-O2", "-w"], weight: 2, only: &[] },
    Lesson { flags: &["-c", "-O2", "-g", "-fPIC", "-Wall", "-Wextra"], weight: 1, only: &["lua", "zlib", "quickjs"] },
    Lesson { flags: &["-E"], weight: 3, only: &["lua", "sqlite"] },
    Lesson { flags: &["-S", "-w"], weight: 2, only: &["lua", "bzip2"] },
    Lesson { flags: &["-c", "-w", "--target=aarch64-linux-gnu"], weight: 4, only: &["lua", "sqlite"] },
    Lesson { flags: &["-c", "-w", "-O2", "--target=aarch64-linux-gnu"], weight: 1, only: &["lua", "zlib", "kernels"] },
];
/// How much linking and assembling count.
const TOOLS_WEIGHT: u32 = 30;

pub fn write(path: &Path) -> Result<()> {
    let compiler = counting_build()?;
    let scratch = tempfile::tempdir()?;
    let mut inputs = Vec::new();
    for (number, lesson) in LESSONS.iter().enumerate() {
        let folder = scratch.path().join(number.to_string());
        fs::create_dir(&folder)?;
        for recipe in PROGRAMS.iter().filter(|recipe| lesson.only.is_empty() || lesson.only.contains(&recipe.name)) {
            let Program { files, flags, .. } = recipe.prepare()?;
            for file in files {
                process::succeed(counted(&compiler, &folder).args(lesson.flags).args(&flags).arg(file))?;
            }
        }
        inputs.push((lesson.weight, counts_in(&folder)?));
    }
    let folder = scratch.path().join("tools");
    fs::create_dir(&folder)?;
    link_and_assemble(&compiler, &folder)?;
    inputs.push((TOOLS_WEIGHT, counts_in(&folder)?));

    // A function that never ran is left out, or it would be compiled for size.
    let mut merge = Command::new(PROFILE_TOOL);
    merge.args(["merge", "--sparse", "--output"]).arg(path);
    merge.args(inputs.iter().map(|(weight, file)| format!("--weighted-input={weight},{}", file.display())));
    process::succeed(&mut merge).map(drop)
}

/// `.cargo/guided-rustc` adds the counters.
fn counting_build() -> Result<PathBuf> {
    let target = crate::repository().join("target/training");
    let mut build = process::cargo();
    build.args(["build", "--release", "--bin", "briskcc", "--config", "profile.release.lto='off'", "--target-dir"]);
    ensure!(build.arg(&target).env("BRISKCC_TRAINING", "1").status()?.success(), "briskcc does not build");
    Ok(target.join("release/briskcc"))
}

fn counted(compiler: &Path, folder: &Path) -> Command {
    let mut command = Command::new(compiler);
    command.env("LLVM_PROFILE_FILE", folder.join("%m.profraw")).current_dir(folder);
    command
}

fn counts_in(folder: &Path) -> Result<PathBuf> {
    let [counts] = <[_; 1]>::try_from(corpus::matching(folder, "*.profraw")?)
        .map_err(|_| anyhow::anyhow!("the compiler counts nothing; is RUSTC_WRAPPER set?"))?;
    Ok(counts)
}

fn link_and_assemble(compiler: &Path, folder: &Path) -> Result<()> {
    for name in ["kernels", "zlib", "lua"] {
        let Program { files, flags, .. } = crate::bench::programs::named(name)?.prepare()?;
        let own = folder.join(name);
        fs::create_dir(&own)?;
        process::succeed(counted(compiler, &own).args(["-w", "-S"]).args(flags).args(files))?;
        let assembly = corpus::matching(&own, "*.s")?;
        process::succeed(counted(compiler, folder).current_dir(&own).arg("-c").args(assembly))?;
        for extra in ["-pie", "-no-pie", "-rdynamic"] {
            process::succeed(counted(compiler, folder).args(corpus::matching(&own, "*.o")?).args(["-lm", extra]))?;
        }
    }
    Ok(())
}
