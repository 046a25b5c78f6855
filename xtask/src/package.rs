//! A tarball and a `.deb` of the release build, each with the manual page and the shells' completions.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::process::{self, succeed};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Where each output of `briskcc --help=FORMAT` goes, under the prefix.
const GENERATED: [(&str, &str); 4] = [
    ("man", "share/man/man1/briskcc.1"),
    ("bash", "share/bash-completion/completions/briskcc"),
    ("zsh", "share/zsh/vendor-completions/_briskcc"),
    ("fish", "share/fish/vendor_completions.d/briskcc.fish"),
];

/// It lies beside briskcc, which hands plugins and libgccjit over to it.
const TWIN: &str = "briskcc-dynamic";

#[derive(clap::Args)]
pub struct Arguments {
    /// The build to pack [default: a fresh release build]
    #[arg(long)]
    cc: Option<PathBuf>,
    /// Where to put the packages [default: target/dist]
    #[arg(long)]
    into: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let compiler = process::compiler(arguments.cc.as_deref())?;
    let destination = arguments.into.clone().unwrap_or_else(|| crate::repository().join("target/dist"));
    fs::create_dir_all(&destination)?;
    let scratch = tempfile::tempdir()?;

    let name = format!("briskcc-{VERSION}-{}-linux", std::env::consts::ARCH);
    install(&compiler, &scratch.path().join(&name))?;
    let tarball = destination.join(format!("{name}.tar.gz"));
    let mut tar = Command::new("tar");
    succeed(
        tar.args(["--sort=name", "--owner=0", "--group=0", "-czf"])
            .arg(&tarball)
            .arg("-C")
            .arg(scratch.path())
            .arg(name),
    )?;

    let root = scratch.path().join("deb");
    install(&compiler, &root.join("usr"))?;
    let architecture = succeed(Command::new("dpkg").arg("--print-architecture"))?.trim().to_owned();
    write(&root.join("DEBIAN/control"), control(&architecture)?.as_bytes())?;
    let deb = destination.join(format!("briskcc_{VERSION}_{architecture}.deb"));
    succeed(Command::new("dpkg-deb").args(["--root-owner-group", "--build"]).arg(root).arg(&deb))?;
    println!("{}\n{}", tarball.display(), deb.display());
    Ok(true)
}

fn install(compiler: &Path, prefix: &Path) -> Result<()> {
    for (built, name) in [(compiler, "briskcc"), (&compiler.with_file_name(TWIN), TWIN)] {
        succeed(Command::new("install").args(["-D", "--strip"]).arg(built).arg(prefix.join("bin").join(name)))?;
    }
    for (format, path) in GENERATED {
        write(&prefix.join(path), succeed(Command::new(compiler).arg(format!("--help={format}")))?.as_bytes())?;
    }
    succeed(Command::new("gzip").arg("-9n").arg(prefix.join(GENERATED[0].1)))?;
    let documents = prefix.join("share/doc/briskcc");
    fs::create_dir_all(&documents)?;
    let mut copy = Command::new("cp");
    succeed(
        copy.args(["-r", "README.md", "LICENSE-MIT", "LICENSE-APACHE", "docs"])
            .arg(documents)
            .current_dir(crate::repository()),
    )?;
    succeed(Command::new("chmod").args(["-R", "u=rwX,go=rX"]).arg(prefix)).map(drop)
}

fn control(architecture: &str) -> Result<String> {
    let glibc = succeed(Command::new("getconf").arg("GNU_LIBC_VERSION"))?;
    let glibc = glibc.split_whitespace().nth(1).context("no version of glibc")?;
    Ok(format!(
        "Package: briskcc\nVersion: {VERSION}\nArchitecture: {architecture}\nMaintainer: The briskcc authors\n\
         Section: devel\nPriority: optional\nDepends: libc6 (>= {glibc}), libgcc-s1, libc6-dev | libc-dev\n\
         Suggests: binutils, gcc, clang, libgccjit0, libc6-dev-arm64-cross\nDescription: fast C compiler with gcc's command line\n \
         briskcc compiles, assembles and links C programs in one process.\n"
    ))
}

fn write(path: &Path, contents: &[u8]) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    Ok(fs::write(path, contents)?)
}
