//! The assembler's flags (`-Wa,`), and GNU as, which gets the assembly and the flags that the built-in
//! assembler does not know.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::options::Invocation;
use super::output::{self, describe};
use super::unit::Error;
use crate::link::Platform;

/// OpenSSL reads the version here to decide which instructions it may use.
const BANNER: &str = "briskcc assembler, compatible with GNU assembler version 2.40\n";

/// Flags that ask for what the built-in assembler does anyway, that only tune, or that are questions.
const KNOWN_FLAGS: &str = "--64 --fatal-warnings --warn --no-warn -W --nocompress-debug-sections \
    -mbranches-within-32B-boundaries -mrelax-relocations=yes -v -version --version --help";

/// Gives the built-in assembler its flags. Returns whether it knows them all.
pub fn apply_flags(words: &[&OsStr], options: &mut crate::asm::Options) -> bool {
    let mut words = words.iter().map(|word| word.to_str());
    let mut apply = |word: Option<&str>, rest: &mut dyn Iterator<Item = Option<&str>>| {
        let word = word?;
        if let Some(joined) = word.strip_prefix("-I") {
            options.include_directories.push(if joined.is_empty() { rest.next()?? } else { joined }.into());
        } else if let Some(joined) = word.strip_prefix("--defsym") {
            let (name, value) = joined.strip_prefix('=').or_else(|| rest.next()?)?.split_once('=')?;
            // A leading zero makes it octal or hexadecimal, which GNU as may read.
            let value = value.parse().ok().filter(|number: &i64| number.to_string() == value)?;
            options.definitions.push((name.into(), value));
        } else if word == "--execstack" || word == "--noexecstack" {
            options.executable_stack = word == "--execstack";
        } else {
            KNOWN_FLAGS.split(' ').find(|known| word == *known)?;
        }
        Some(())
    };
    while let Some(word) = words.next() {
        if apply(word, &mut words).is_none() {
            return false;
        }
    }
    true
}

pub fn answer_questions(invocation: &Invocation) -> Result<(), String> {
    for word in invocation.assembler_arguments.iter().filter(|_| !invocation.external_assembler) {
        match word.as_encoded_bytes() {
            b"-v" | b"-version" => output::complain(BANNER.as_bytes()),
            b"--version" => output::print(BANNER.as_bytes())?,
            b"--help" => {
                output::print(format!("{BANNER}Options: -I DIR --defsym NAME=VALUE --execstack --noexecstack {KNOWN_FLAGS}\nAny other goes to GNU as.\n").as_bytes())?
            }
            _ => {}
        }
    }
    Ok(())
}

pub fn find(invocation: &Invocation, platform: &Platform) -> Option<PathBuf> {
    crate::link::find_program(platform.tool("as").as_ref(), &invocation.link.prefixes)
}

/// Assembles `text`, or else the file `source`, and returns the object file.
pub fn run(
    program: &Path,
    invocation: &Invocation,
    source: &Path,
    text: Option<&[u8]>,
    messages: &mut Vec<u8>,
) -> Result<Vec<u8>, Error> {
    let cannot_run = |error| format!("cannot run '{}': {}", program.display(), describe(&error));
    let scratch = tempfile::tempdir().map_err(cannot_run)?;
    let (input, object) = (scratch.path().join("input"), scratch.path().join("object"));
    let mut command = Command::new(program);
    command
        .args((!invocation.compile.target.is_macos()).then_some("--noexecstack"))
        .args(&invocation.assembler_arguments)
        .arg("-o")
        .arg(&object);
    for directory in &invocation.compile.preprocessor.include_directories {
        command.arg("-I").arg(directory);
    }
    match text {
        // Given as standard input, the temporary name appears in no message.
        Some(text) => command.stdin(fs::write(&input, text).and_then(|()| fs::File::open(&input)).map_err(cannot_run)?),
        None => command.arg(source),
    };
    let finished = command.output().map_err(cannot_run)?;
    output::print(&finished.stdout)?;
    messages.extend(finished.stderr);
    if !finished.status.success() {
        return Err(Error::New(format!("{}: {} failed ({})", source.display(), program.display(), finished.status)));
    }
    // After answering a question, it writes nothing.
    Ok(fs::read(object).unwrap_or_default())
}
