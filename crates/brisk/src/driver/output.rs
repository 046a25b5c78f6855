//! Writing results. A file appears whole or not at all: it is written under another name and then
//! renamed. A device, a pipe or a symbolic link is written through, and an input is never overwritten.

use std::ffi::OsString;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::process;

/// As a path, this means standard input or output.
pub const STANDARD: &str = "-";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Permissions {
    Plain,
    Executable,
}

/// Writes the whole of a file.
pub type Contents<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

/// Writes `contents` to `path`, unless that is one of `inputs`.
pub fn write(path: &Path, contents: Contents, permissions: Permissions, inputs: &[&Path]) -> Result<(), String> {
    let written = if path.as_os_str() == STANDARD {
        let mut stdout = io::stdout().lock();
        contents(&mut stdout).and_then(|()| stdout.flush())
    } else {
        let old = fs::symlink_metadata(path).ok();
        match &old {
            Some(old) if old.is_file() => refuse_if_input(path, old, inputs)?,
            Some(_) => protect_inputs(path, inputs)?,
            None => {}
        }
        let mut options = OpenOptions::new();
        options.write(true).mode(if permissions == Permissions::Executable { 0o777 } else { 0o666 });
        let write_through = || contents(&mut options.clone().create(true).truncate(true).open(path)?);
        match old {
            Some(old) if !old.is_file() => write_through(),
            // A file may be writable in a folder that is not.
            Some(_) => replace(path, contents, &options, true).or_else(|error| {
                if error.kind() == ErrorKind::PermissionDenied { write_through() } else { Err(error) }
            }),
            None => replace(path, contents, &options, false),
        }
    };
    written.map_err(|error| format!("cannot write '{}': {}", path.display(), describe(&error)))
}

pub fn protect_inputs(path: &Path, inputs: &[&Path]) -> Result<(), String> {
    fs::metadata(path).ok().filter(Metadata::is_file).map_or(Ok(()), |old| refuse_if_input(path, &old, inputs))
}

fn refuse_if_input(path: &Path, old: &Metadata, inputs: &[&Path]) -> Result<(), String> {
    let is_same = |input: &&&Path| fs::metadata(input).is_ok_and(|it| (it.dev(), it.ino()) == (old.dev(), old.ino()));
    match inputs.iter().find(is_same) {
        Some(input) => Err(format!("input file '{}' is the same as output file '{}'", input.display(), path.display())),
        None => Ok(()),
    }
}

fn replace(path: &Path, contents: Contents, options: &OpenOptions, exists: bool) -> io::Result<()> {
    // An interrupt waits until the temporary name is gone again.
    process::uninterrupted(|| {
        let (temporary, mut file) = create_beside(path, options)?;
        let written = contents(&mut file).and_then(|()| {
            drop(file);
            // Renaming over a file makes ext4 start writing to disk, which triples the cost of all this.
            if exists {
                let _ = fs::remove_file(path);
            }
            fs::rename(&temporary, path)
        });
        written.inspect_err(|_| drop(fs::remove_file(&temporary)))
    })
}

fn create_beside(path: &Path, options: &OpenOptions) -> io::Result<(PathBuf, File)> {
    let mut number = u64::from(std::process::id());
    loop {
        let temporary = path.with_file_name(format!(".briskcc-{number}"));
        match options.clone().create_new(true).open(&temporary) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1 << 32,
            file => return Ok((temporary, file?)),
        }
    }
}

pub fn print(bytes: &[u8]) -> Result<(), String> {
    write(Path::new(STANDARD), &|out| out.write_all(bytes), Permissions::Plain, &[])
}

/// Writes to standard error. If that fails there is nowhere to say so.
pub fn complain(bytes: &[u8]) {
    let _ = io::stderr().write_all(bytes);
}

/// The system's words for an error, without Rust's "(os error 2)".
pub fn describe(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or(&text).to_owned()
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    OsString::from_iter([path.as_os_str(), suffix.as_ref()]).into()
}

/// Whether messages go to a terminal whose user takes colour.
pub fn wants_color() -> bool {
    let setting = std::env::var_os;
    io::stderr().is_terminal()
        && setting("TERM").is_some_and(|terminal| terminal != "dumb")
        && setting("NO_COLOR").is_none_or(|value| value.is_empty())
}
