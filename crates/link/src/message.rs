//! libwild's errors, sorted and reworded. The faults that users commit every day get the words of GNU
//! ld, which they and their scripts know. Any other error may be a limit of libwild instead.

use crate::command::{Command, MEMORY_FOLDER};

pub enum Trouble {
    Undefined(Vec<Reference>),
    /// Another fault of the input, with which no other linker would fare better.
    Input(String),
    /// An object needs an executable stack, which GNU ld grants unasked.
    ExecutableStack,
    Option(String),
    Other(String),
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    file: String,
    symbol: String,
}

impl Reference {
    pub fn parse(text: &str) -> Option<Reference> {
        let (symbol, places) = text.split_once("Undefined symbol ")?.1.split_once(", referenced by")?;
        Some(Reference { file: tidy(places.lines().nth(1)?.trim()), symbol: symbol.into() })
    }

    pub fn may_be_in_runtime(&self) -> bool {
        ["__", "_Unwind", "atomic_"].iter().any(|prefix| self.symbol.starts_with(prefix))
    }

    fn explain(&self, command: &Command) -> String {
        const MATH: &str = "sqrt cbrt pow exp exp2 log log2 log10 sin cos tan asin acos atan atan2 sinh cosh tanh \
                            floor ceil round trunc fmod hypot fmin fmax";
        let is_math = |name| self.symbol.strip_prefix(name).is_some_and(|suffix| matches!(suffix, "" | "f" | "l"));
        let advice = if MATH.split(' ').any(is_math) && !command.arguments.iter().any(|word| word == "-lm") {
            "; add -lm to link the math library"
        } else if command.lacks_runtime_archive && self.may_be_in_runtime() {
            "; it may be in libgcc.a, which is not installed (libgcc-12-dev or libgcc-12-dev-arm64-cross on Debian, gcc elsewhere)"
        } else {
            ""
        };
        format!("{}: undefined reference to '{}'{advice}", self.file, self.symbol)
    }
}

impl From<brisk_wild::Error> for Trouble {
    fn from(error: brisk_wild::Error) -> Trouble {
        let text = match error {
            brisk_wild::Error::Arguments(text) => return Trouble::Option(text),
            brisk_wild::Error::Link(text) => tidy(&text),
        };
        let after = |opening: &str| text.split_once(opening).map(|(_, rest)| rest);
        if let Some(reference) = Reference::parse(&text) {
            Trouble::Undefined(vec![reference])
        } else if let Some((name, _)) = after("Couldn't find library `").and_then(|rest| rest.split_once('`')) {
            Trouble::Input(format!("cannot find -l{name}: no such library on the search path"))
        } else if let Some(details) = after("Duplicate symbols detected: ") {
            Trouble::Input(
                Vec::from_iter(details.lines().map(|line| format!("multiple definition of {line}"))).join("\n"),
            )
        } else if text.contains("requires executable stack") {
            Trouble::ExecutableStack
        } else {
            Trouble::Other(text)
        }
    }
}

impl Trouble {
    pub fn explain(self, command: &Command) -> String {
        const MOST_REFERENCES: usize = 50;
        match self {
            Trouble::Undefined(mut references) => {
                references.sort();
                references.dedup();
                let mut lines = Vec::from_iter(references.iter().take(MOST_REFERENCES).map(|it| it.explain(command)));
                if references.len() > lines.len() {
                    lines.push(format!("{} more undefined references", references.len() - lines.len()));
                }
                lines.join("\n")
            }
            Trouble::Input(text) => text,
            Trouble::ExecutableStack => "an object needs an executable stack, which the options forbid".into(),
            Trouble::Option(text) => {
                format!("the built-in linker cannot do this ({text}); install GNU ld (package binutils) or lld")
            }
            Trouble::Other(text) => {
                Vec::from_iter(text.lines().map(str::trim).filter(|line| *line != "Caused by:")).join(": ")
            }
        }
    }
}

/// Calls objects in memory by their own names, and drops libwild's file numbers, as in `a.o (257 (1/1))`.
pub fn tidy(text: &str) -> String {
    let mut pieces = text.trim_end().split(MEMORY_FOLDER);
    let first = pieces.next().unwrap_or_default();
    let text: String =
        [first].into_iter().chain(pieces.map(|rest| rest.split_once('/').map_or(rest, |it| it.1))).collect();

    let is_file_number =
        |text: &str| text.contains('/') && text.chars().all(|c| c.is_ascii_digit() || " (/".contains(c));
    let mut tidied = String::new();
    let mut rest = text.as_str();
    while let Some((before, after)) = rest.split_once(" (") {
        tidied += before;
        rest = match after.split_once("))") {
            Some((inside, after)) if is_file_number(inside) => after,
            _ => {
                tidied += " (";
                after
            }
        };
    }
    tidied + rest
}
