//! Reading a test case. A directive is a comment on a line of its own, `// key: value`. A mark is a
//! comment at the end of a line of code, `// error: text`, and says that the line gets that message.

use std::fs;
use std::path::{Path, PathBuf};

const DIRECTIVES: [&str; 16] = [
    "mode",
    "flags",
    "levels",
    "targets",
    "with",
    "library",
    "args",
    "exit",
    "signal",
    "stdout",
    "stderr",
    "has",
    "lacks",
    "needs-cpu",
    "refused",
    "caught",
];
pub const SEVERITIES: [&str; 2] = ["error", "warning"];

/// Programs in these folders are also run for AArch64, unless they say otherwise.
const PORTABLE_TOPICS: [&str; 8] =
    ["allocation", "codegen", "interprocedural", "language", "loops", "lowering", "optimizer", "pitfalls"];

#[derive(Clone, Copy, PartialEq)]
pub enum Machine {
    X86_64,
    /// Under qemu.
    Aarch64,
}

#[derive(Clone)]
pub struct Case {
    pub name: String,
    /// The file that holds the case.
    pub path: PathBuf,
    /// Whether the file holds other cases too.
    pub is_section: bool,
    pub text: String,
}

/// A message that a line must get.
pub struct Mark<'a> {
    pub line: usize,
    pub severity: &'static str,
    pub text: &'a str,
}

impl Case {
    /// A `.cases` file holds many small C cases, each after a line `=== name`; any other file is one case.
    pub fn read(path: &Path, root: &Path) -> Vec<Case> {
        let text = String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned();
        let name = path.strip_prefix(root).unwrap().with_extension("").display().to_string();
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("h") => Vec::new(),
            Some("cases") => {
                let section = |section: &str| {
                    let (title, text) = section.split_once('\n').unwrap_or((section, ""));
                    let (name, text) = (format!("{name}/{title}"), format!("{text}\n"));
                    Case { name, path: path.to_owned(), is_section: true, text }
                };
                format!("\n{text}").split("\n=== ").skip(1).map(section).collect()
            }
            _ => vec![Case { name, path: path.to_owned(), is_section: false, text }],
        }
    }

    pub fn is_script(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "sh")
    }

    pub fn mode(&self) -> &str {
        let expects_messages = !self.marks().is_empty() || self.value("refused").is_some();
        self.value("mode").unwrap_or(if expects_messages { "compile" } else { "run" })
    }

    /// Those that the case is tried for.
    pub fn machines(&self) -> Vec<Machine> {
        let named = |name: &str| match name {
            "x86_64" => Machine::X86_64,
            "aarch64" => Machine::Aarch64,
            other => panic!("{}: unknown target `{other}`", self.name),
        };
        if self.value("targets").is_some() {
            return self.words("targets").into_iter().map(named).collect();
        }
        let is_portable = PORTABLE_TOPICS.iter().any(|topic| Path::new(&self.name).starts_with(topic))
            && self.path.extension().is_some_and(|extension| extension == "c" || extension == "cases")
            && matches!(self.mode(), "run" | "abi")
            && self.value("needs-cpu").is_none()
            && !self.words("flags").iter().any(|flag| flag.starts_with("-m"));
        [Machine::X86_64].into_iter().chain(is_portable.then_some(Machine::Aarch64)).collect()
    }

    /// The values of every directive with this key, in order.
    pub fn values(&self, key: &'static str) -> impl Iterator<Item = &str> {
        assert!(DIRECTIVES.contains(&key));
        self.text.lines().filter_map(move |line| {
            let value = whole_line_comment(line)?.strip_prefix(key)?.strip_prefix(':')?;
            Some(value.strip_prefix(' ').unwrap_or(value))
        })
    }

    pub fn value(&self, key: &'static str) -> Option<&str> {
        self.values(key).next()
    }

    pub fn words(&self, key: &'static str) -> Vec<&str> {
        self.values(key).flat_map(str::split_whitespace).collect()
    }

    /// The first line, if it is shaped like a directive and is none: a misspelling would test too little.
    pub fn unknown_directive(&self) -> Option<&str> {
        let mut keys = self.text.lines().map_while(whole_line_comment).filter_map(|line| line.split_once(": "));
        let is_word = |key: &str| key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
        keys.find(|(key, _)| is_word(key) && !DIRECTIVES.contains(key)).map(|(key, _)| key)
    }

    pub fn marks(&self) -> Vec<Mark<'_>> {
        let mut marks = Vec::new();
        for (line, code) in (1..).zip(self.text.lines()) {
            for comment in code.split("// ").flat_map(|piece| piece.split("/* ")).skip(1) {
                let comment = comment.split("*/").next().unwrap_or(comment).trim_end();
                let (severity, text) = comment.split_once(": ").unwrap_or((comment, ""));
                if let Some(&severity) = SEVERITIES.iter().find(|&&known| known == severity) {
                    marks.push(Mark { line, severity, text });
                }
            }
        }
        marks
    }
}

fn whole_line_comment(line: &str) -> Option<&str> {
    let block = || line.strip_prefix("/* ")?.strip_suffix(" */");
    line.strip_prefix("// ").or_else(block).or_else(|| line.strip_prefix("# "))
}
