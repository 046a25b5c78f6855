//! Other people's sources, downloaded once into `~/.cache/c-corpus` and never committed. They come from
//! crates that bundle C code and from Debian's packages, through cargo and apt.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::process::succeed;

#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// `name@version`.
    Crate(&'a str),
    /// The upstream tree of a source package, without Debian's patches.
    Debian(&'a str),
    GccTests,
}

pub fn cache() -> PathBuf {
    let home = || env::home_dir().unwrap_or_default().join(".cache");
    env::var_os("XDG_CACHE_HOME").map_or_else(home, PathBuf::from).join("c-corpus")
}

impl Source<'_> {
    /// The folder that holds it. A download moves there only once it is complete.
    pub fn fetch(self) -> Result<PathBuf> {
        let folder = cache().join(match self {
            Source::Crate(name) => format!("crate-{name}"),
            Source::Debian(name) => format!("debian-{name}"),
            Source::GccTests => "gcc-tests".into(),
        });
        if !folder.exists() {
            fs::create_dir_all(cache())?;
            let scratch = tempfile::tempdir_in(cache())?;
            let downloaded = match self {
                Source::Crate(name) => vendor(name, scratch.path()),
                Source::Debian(name) => upstream_tree(name, scratch.path()),
                Source::GccTests => gcc_tests(scratch.path()),
            }?;
            fs::rename(downloaded, &folder)?;
        }
        Ok(folder)
    }
}

fn vendor(name_and_version: &str, scratch: &Path) -> Result<PathBuf> {
    let (name, version) = name_and_version.split_once('@').context("a crate needs a version")?;
    let package = "[package]\nname = 'corpus'\nedition = '2021'\n[lib]\npath = '/dev/null'";
    fs::write(scratch.join("Cargo.toml"), format!("{package}\n[dependencies]\n{name} = '={version}'\n"))?;
    succeed(Command::new("cargo").arg("vendor").current_dir(scratch))?;
    Ok(scratch.join("vendor").join(name))
}

/// Keeps an index of source packages of its own, so that the system's apt stays as it is.
fn upstream_tree(package: &str, scratch: &Path) -> Result<PathBuf> {
    const SYSTEM_SOURCES: &str = "/etc/apt/sources.list.d/debian.sources";
    let own = cache().join("apt");
    let apt = |arguments: &[&str]| {
        let mut apt = Command::new("apt-get");
        apt.args(["-o", "Dir::Etc::SourceList=/dev/null", "-o", &format!("Dir::Etc::SourceParts={}", own.display())]);
        succeed(
            apt.args(["-o", &format!("Dir::State::Lists={}/lists", own.display())])
                .args(arguments)
                .current_dir(scratch),
        )
    };
    if matching(&own, "lists/*Sources*")?.is_empty() {
        fs::create_dir_all(own.join("lists/partial"))?;
        let sources = fs::read_to_string(SYSTEM_SOURCES).with_context(|| format!("cannot read {SYSTEM_SOURCES}"))?;
        fs::write(own.join("src.sources"), sources.replace("Types: deb\n", "Types: deb-src\n"))?;
        apt(&["update"])?;
    }
    apt(&["source", "--download-only", package])?;
    let tree = scratch.join("tree");
    fs::create_dir(&tree)?;
    // A signature has the tarball's name and more, so it sorts after it.
    succeed(Command::new("tar").arg("xf").arg(first(scratch, "*.orig.tar.*")?).current_dir(&tree))?;
    Ok(<[_; 1]>::try_from(matching(&tree, "*")?).map_or(tree, |[only]| only))
}

fn gcc_tests(scratch: &Path) -> Result<PathBuf> {
    let run = |program, arguments: &[&str]| succeed(Command::new(program).args(arguments).current_dir(scratch));
    run("apt-get", &["download", "gcc-12-source"])?;
    run("dpkg", &["-x", &first(scratch, "*.deb")?.to_string_lossy(), "deb"])?;
    let tarball = first(scratch, "deb/usr/src/gcc-12/gcc-12*.tar.xz")?;
    let folders = ["*/gcc/testsuite/gcc.c-torture/execute", "*/gcc/testsuite/gcc.dg"];
    run("tar", &["xf", &tarball.to_string_lossy(), "--wildcards", folders[0], folders[1]])?;
    first(scratch, "gcc-12*/gcc/testsuite")
}

/// The files under `folder` that match a shell pattern, sorted.
pub fn matching(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let folder = glob::Pattern::escape(folder.to_str().context("the path is not UTF-8")?);
    Ok(glob::glob(&format!("{folder}/{pattern}"))?.collect::<Result<_, _>>()?)
}

fn first(folder: &Path, pattern: &str) -> Result<PathBuf> {
    matching(folder, pattern)?.into_iter().next().with_context(|| format!("no {pattern} in {}", folder.display()))
}
