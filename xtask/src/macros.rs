//! Random macros and conditionals, preprocessed by briskcc and by gcc. The tokens and the exit status
//! must be the same.
//!
//! A handful of names refer to each other freely, so recursion, half-open invocations and pasted names
//! are common. Splices and comments are scattered everywhere, also inside tokens.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fastrand::Rng;

use crate::process::{self, limited};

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
const OPERATORS: [&str; 16] = ["+", "-", "*", "<<", ">>", "<", ">", "<=", ">=", "==", "!=", "&", "|", "^", "&&", "||"];

#[derive(clap::Args)]
pub struct Arguments {
    /// The compiler to test [default: a fresh release build]
    #[arg(long)]
    cc: Option<PathBuf>,
    /// The first seed
    #[arg(long, default_value_t = 1)]
    from: u64,
    /// How many seeds to try
    #[arg(long, default_value_t = 1000)]
    count: u64,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let compiler = process::compiler(arguments.cc.as_deref())?;
    let scratch = tempfile::tempdir()?;
    let mut agreed = 0;
    for seed in arguments.from..arguments.from + arguments.count {
        let path = scratch.path().join("macros.c");
        if agree(&compiler, &path, Generator(Rng::with_seed(seed)).parts())? {
            agreed += 1;
        } else {
            let kept = std::env::temp_dir().join(format!("macros-{seed}.c"));
            fs::copy(&path, &kept)?;
            println!("gcc -E -P differs on {}", kept.display());
        }
    }
    println!("{agreed} of {} agree with gcc", arguments.count);
    Ok(agreed == arguments.count)
}

/// Grows a program part by part. One that both compilers refuse is dropped, since an error leaves no
/// output to compare. On a difference, `path` has the program that shows it.
fn agree(compiler: &Path, path: &Path, parts: Vec<String>) -> Result<bool> {
    let mut accepted = String::new();
    for part in parts {
        fs::write(path, accepted.clone() + &part)?;
        let expected = preprocess(Path::new("gcc"), path)?;
        if preprocess(compiler, path)? != expected {
            return Ok(false);
        }
        if expected.0 == Some(0) {
            accepted += &part;
        }
    }
    Ok(true)
}

/// The exit status, and on success the output with white space kept only in literals and between words.
fn preprocess(compiler: &Path, source: &Path) -> Result<(Option<i32>, Vec<u8>)> {
    let output = process::output(limited(20, compiler).args(["-E", "-P", "-w"]).arg(source))?;
    if !output.status.success() {
        return Ok((output.status.code(), Vec::new()));
    }
    let (mut text, mut quote, mut bytes) = (Vec::new(), None, output.stdout.iter().copied().peekable());
    let is_word = |byte: Option<&u8>| byte.is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', Some(_)) => text.extend([byte].into_iter().chain(bytes.next())),
            (b' ' | b'\n', None) => text.extend((is_word(text.last()) && is_word(bytes.peek())).then_some(b' ')),
            _ => {
                if matches!(byte, b'"' | b'\'') && quote.is_none_or(|open| open == byte) {
                    quote = quote.xor(Some(byte));
                }
                text.push(byte);
            }
        }
    }
    Ok((output.status.code(), text))
}

struct Generator(Rng);

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.0.usize(..choices.len())]
    }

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
