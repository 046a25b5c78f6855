//! Random macros and conditionals, or real programs' files, preprocessed by briskcc and by gcc. The tokens and the
//! exit status must be the same.
//!
//! In a random program, a handful of names refer to each other freely, so recursion, half-open invocations and pasted names
//! are common.
//! Splices and comments are scattered everywhere, also inside tokens.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use fastrand::Rng;

use crate::bench::programs::{FURTHER_PROGRAMS, PROGRAMS};
use crate::dice::Dice;
use crate::process::{self, limited};
use crate::suite;

const NAMES: [&str; 8] = ["A", "B", "C", "F", "G", "H", "AB", "F1"];
const PARAMETERS: [&str; 3] = ["x", "y", "z"];
const PLAIN: [&str; 20] = [
    "a",
    "b",
    "1",
    "07",
    "0x1e",
    "1.5e+3",
    ".5",
    "+",
    "-",
    "<<=",
    "->",
    "...",
    "<:",
    "/",
    "L",
    "\"/*\\\"\"",
    "'\"'",
    "L'\\\\'",
    "__COUNTER__",
    "a_name_that_is_longer_than_thirty_two_bytes",
];
const NUMBERS: [&str; 10] =
    ["0", "1", "2", "63", "-1", "5u", "0xffffffffffffffff", "'a'", "unknown", "0x7fffffffffffffff"];
/// Those of several characters, the longer first.
const PUNCTUATORS: &[&str] = &[
    "%:%:", "...", "<<=", ">>=", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "*=", "/=", "%=",
    "+=", "-=", "&=", "^=", "|=", "##", "<:", ":>", "<%", "%>", "%:",
];
const OPERATORS: [&str; 16] = ["+", "-", "*", "<<", ">>", "<", ">", "<=", ">=", "==", "!=", "&", "|", "^", "&&", "||"];

#[derive(clap::Args)]
pub struct Arguments {
    /// The compiler to test [default: a fresh release build]
    #[arg(long)]
    cc: Option<PathBuf>,
    #[command(flatten)]
    seeds: suite::Seeds,
    /// Instead, compare every file of the benchmark's programs, with their headers
    #[arg(long)]
    real: bool,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let compiler = process::compiler(arguments.cc.as_deref())?;
    if arguments.real {
        return compare_real_files(&compiler);
    }
    let (scratch, seeds, mut agreed) = (tempfile::tempdir()?, arguments.seeds.list(), 0);
    for &seed in &seeds {
        let path = scratch.path().join("macros.c");
        if agree(&compiler, &path, Generator(Rng::with_seed(seed)).parts())? {
            agreed += 1;
        } else {
            let kept = std::env::temp_dir().join(format!("macros-{seed}.c"));
            fs::copy(&path, &kept)?;
            println!("gcc -E -P differs on {}", kept.display());
        }
    }
    println!("{agreed} of {} agree with gcc", seeds.len());
    Ok(agreed == seeds.len())
}

fn compare_real_files(compiler: &Path) -> Result<bool> {
    // Both read gcc's own headers, since ours are worded differently.
    let search = process::output(Command::new("gcc").args(["-E", "-v", "-xc", "-"]))?.stderr;
    let search = String::from_utf8_lossy(&search);
    let folders = search.lines().skip_while(|line| !line.starts_with("#include <")).skip(1);
    let headers = folders.map_while(|line| Some(format!("-isystem{}", line.strip_prefix(' ')?)));
    let common = Vec::from_iter(["-O2".into(), "-nostdinc".into()].into_iter().chain(headers));
    let (mut agreed, mut count, mut tokens) = (0, 0, 0);
    for recipe in PROGRAMS.iter().chain(FURTHER_PROGRAMS) {
        let program = recipe.prepare()?;
        let flags = [program.flags, common.clone()].concat();
        for file in &program.files {
            let (expected, ours) = (preprocess(Path::new("gcc"), file, &flags)?, preprocess(compiler, file, &flags)?);
            (count, tokens) = (count + 1, tokens + expected.1.len());
            if ours == expected && expected.0 == Some(0) {
                agreed += 1;
                continue;
            }
            let same = ours.1.iter().zip(&expected.1).take_while(|(ours, theirs)| ours == theirs).count();
            let [ours, expected] =
                [ours, expected].map(|(_, all)| all[same.saturating_sub(8)..all.len().min(same + 8)].join(" "));
            println!("{}\n    gcc:     {expected}\n    briskcc: {ours}", file.display());
        }
    }
    println!("{agreed} of {count} files agree with gcc, which makes {tokens} tokens of them");
    Ok(agreed == count)
}

/// Grows a program part by part. One that both compilers refuse is dropped, since an error leaves no
/// output to compare. On a difference, `path` has the program that shows it.
fn agree(compiler: &Path, path: &Path, parts: Vec<String>) -> Result<bool> {
    let mut accepted = String::new();
    for part in parts {
        fs::write(path, accepted.clone() + &part)?;
        let expected = preprocess(Path::new("gcc"), path, &[])?;
        if preprocess(compiler, path, &[])? != expected {
            return Ok(false);
        }
        if expected.0 == Some(0) {
            accepted += &part;
        }
    }
    Ok(true)
}

/// The exit status, and on success the tokens of the output.
fn preprocess(compiler: &Path, source: &Path, flags: &[String]) -> Result<(Option<i32>, Vec<String>)> {
    let mut command = limited(20, compiler);
    let output =
        process::output(command.args(["-E", "-P", "-w"]).args(flags).arg(source).env("SOURCE_DATE_EPOCH", "0"))?;
    Ok((output.status.code(), if output.status.success() { tokens(&output.stdout) } else { Vec::new() }))
}

fn tokens(text: &[u8]) -> Vec<String> {
    let (mut rest, mut tokens) = (text.trim_ascii_start(), Vec::new());
    while !rest.is_empty() {
        let (token, after) = rest.split_at(token_length(rest));
        tokens.push(String::from_utf8_lossy(token).into_owned());
        rest = after.trim_ascii_start();
    }
    tokens
}

fn token_length(text: &[u8]) -> usize {
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii();
    let end_of = |goes_on: &dyn Fn(usize) -> bool| (1..text.len()).find(|&at| !goes_on(at)).unwrap_or(text.len());
    match *text {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => end_of(&|at| {
            is_word(text[at]) || text[at] == b'.' || b"+-".contains(&text[at]) && b"eEpP".contains(&text[at - 1])
        }),
        [b'L' | b'u' | b'U', b'"' | b'\'', ..] => 1 + token_length(&text[1..]),
        [first, ..] if is_word(first) => end_of(&|at| is_word(text[at])),
        [quote @ (b'"' | b'\''), ..] => {
            let is_escaped = |at: usize| text[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
            text.len().min(1 + end_of(&|at| text[at] != b'\n' && (text[at] != quote || is_escaped(at))))
        }
        _ => PUNCTUATORS.iter().find(|it| text.starts_with(it.as_bytes())).map_or(1, |it| it.len()),
    }
}

#[test]
fn tokens_are_cut_as_c_cuts_them() {
    let expected = ["a", "++", "+", "1.e+3x", "<<=", r#"L"\\""#, r#"'\''"#, ".", "."];
    assert_eq!(tokens(br#" a+++1.e+3x<<=L"\\"'\''.. "#), expected);
}

struct Generator(Rng);

impl Dice for Generator {
    fn random(&mut self) -> &mut Rng {
        &mut self.0
    }
}

impl Generator {
    fn parts(&mut self) -> Vec<String> {
        let mut parts = vec![String::from("#define S(...) #__VA_ARGS__\n#define XS(...) S(__VA_ARGS__)\n")];
        parts.extend(NAMES.map(|name| self.definition(name)));
        parts.extend((0..12).map(|_| self.line(2)));
        parts.iter().map(|part| self.with_splices(part)).collect()
    }

    fn with_splices(&mut self, text: &str) -> String {
        let mut spliced = String::new();
        for character in text.chars() {
            spliced += if self.0.u32(..150) == 0 { "\\\n" } else { "" };
            spliced.push(character);
        }
        spliced
    }

    fn line(&mut self, depth: u32) -> String {
        match self.0.u32(..10) {
            0 => {
                let name = self.pick(&NAMES);
                format!("#undef {name}\n{}", self.definition(name))
            }
            1 | 2 if depth > 0 => {
                let (first, second) = (self.condition(3), self.condition(2));
                let [a, b, c] = [(); 3].map(|()| self.line(depth - 1));
                format!(
                    "#if {first}\n{a} /* #endif\n#else */ # elif {second}\n#elif {second}\n{b}\t%: else\n{c}#endif\n"
                )
            }
            3 => format!("XS({}) ;\n", self.tokens(&[], 2)),
            _ => format!("; {} ; __LINE__\n", self.tokens(&[], 2)),
        }
    }

    fn definition(&mut self, name: &str) -> String {
        if name < "F" {
            return format!("#define {name} {}\n", self.tokens(&[], 1));
        }
        let mut parameters = PARAMETERS[..self.0.usize(..3)].to_vec();
        let mut list = parameters.clone();
        if self.0.u32(..4) > 0 {
            list.push("...");
            parameters.push("__VA_ARGS__");
        }
        let mut body = self.tokens(&parameters, 1);
        if list.last() == Some(&"...") {
            match self.0.u32(..5) {
                0 => body += " , ## __VA_ARGS__",
                1 => _ = write!(body, " {}__VA_OPT__({})", self.pick(&["", "a ## ", "#"]), self.tokens(&parameters, 0)),
                _ => {}
            }
        }
        format!("#define {name}({}) {body}{}\n", list.join(", "), self.pick(&["", "", "", "", "", " G", " H(", " )"]))
    }

    fn tokens(&mut self, parameters: &[&'static str], depth: u32) -> String {
        let mut text = String::new();
        for _ in 0..self.0.usize(..4) {
            text += self.pick(&[" ", " ", "  ", "/* ) */", "\t"]);
            match self.0.u32(..12) {
                0..3 if !parameters.is_empty() => text += self.pick(parameters),
                3 if !parameters.is_empty() => _ = write!(text, "#{}", self.pick(parameters)),
                4 if !parameters.is_empty() => {
                    let [left, right] = [(); 2]
                        .map(|()| if self.0.bool() { self.pick(parameters) } else { self.pick(&["A", "B", "F", "1"]) });
                    _ = write!(text, "{left} ## {right}");
                }
                0..7 if depth > 0 => {
                    let arguments = Vec::from_iter((0..self.0.usize(1..4)).map(|_| self.tokens(parameters, depth - 1)));
                    _ = write!(text, "{}({})", self.pick(&NAMES), arguments.join(","));
                }
                0..9 => text += self.pick(&NAMES),
                _ => _ = write!(text, "{}{}", self.pick(&PLAIN), self.pick(&["", " ", " ", "=", "."])),
            }
        }
        text
    }

    fn condition(&mut self, depth: u32) -> String {
        match self.0.u32(..8) {
            _ if depth == 0 => self.pick(&NUMBERS).to_owned(),
            0 => format!("defined {}", self.pick(&["A", "(F)", "nothing"])),
            1 => format!("{} ({})", self.pick(&["!", "~", "-"]), self.condition(depth - 1)),
            2 => format!(
                "({} ? {} : {})",
                self.condition(depth - 1),
                self.condition(depth - 1),
                self.condition(depth - 1)
            ),
            3 => format!("({}) {} 3", self.condition(depth - 1), self.pick(&["/", "%"])),
            _ => format!("{} {} {}", self.condition(depth - 1), self.pick(&OPERATORS), self.condition(depth - 1)),
        }
    }
}
