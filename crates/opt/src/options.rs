//! The switches for looking into the optimizer, and what it hands back when they are on.

use std::time::Duration;

use brisk_symbols::SymbolId;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Passes that do not run. Those that a code generator relies on run anyway.
    pub disabled: Vec<String>,
    /// Passes after which the function is printed. `ssa` is the state after the first promotion,
    /// `optimized` that after the late stage, and `all` is every pass.
    pub dumps: Vec<(String, DumpFormat)>,
    pub bisection: Option<Bisection>,
    /// Measures each pass.
    pub time_report: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DumpFormat {
    Text,
    Graphviz,
}

/// Narrows a fault to one function, through any build system, by the hash of the function's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bisection {
    /// A function is inside if the low `length` bits of its hash are these.
    suffix: u64,
    length: u32,
}

/// Which of its passes a function gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    All,
    Required,
}

impl Bisection {
    /// Reads up to 63 binary digits. With none, every function is inside.
    pub fn parse(digits: &str) -> Option<Bisection> {
        let length = u32::try_from(digits.len()).ok().filter(|&length| length < 64)?;
        let suffix = digits.chars().try_fold(0, |bits, digit| Some(bits << 1 | u64::from(digit.to_digit(2)?)))?;
        Some(Bisection { suffix, length })
    }

    /// FNV-1a, folded so that the low bits depend on the whole name. It is the same in every release.
    pub fn hash(name: &[u8]) -> u64 {
        let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let hash = name.iter().fold(0xcbf2_9ce4_8422_2325, step);
        hash ^ hash >> 32
    }

    pub fn contains(self, name: &[u8]) -> bool {
        Self::hash(name) & ((1 << self.length) - 1) == self.suffix
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownPass(pub String);

impl std::fmt::Display for UnknownPass {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "there is no pass '{}'; the passes are {}", self.0, crate::pass_names().join(", "))
    }
}

impl std::error::Error for UnknownPass {}

impl Options {
    pub fn is_disabled(&self, pass: &str) -> bool {
        self.disabled.iter().any(|name| name == pass)
    }

    pub fn selection(&self, function_name: &[u8]) -> Selection {
        match self.bisection {
            Some(bisection) if !bisection.contains(function_name) => Selection::Required,
            _ => Selection::All,
        }
    }

    /// Checks that every name is a pass of the table, or one of `others`, which the caller runs.
    pub fn check(&self, others: &[&str]) -> Result<(), UnknownPass> {
        let dumped = self.dumps.iter().map(|(name, _)| name);
        let dumped = dumped.filter(|name| !["ssa", "optimized", "all"].contains(&name.as_str()));
        let is_known = |name: &str| {
            others.contains(&name) || name == crate::analysis::NULL_CHECKS || crate::pass_names().contains(&name)
        };
        match self.disabled.iter().chain(dumped).find(|name| !is_known(name)) {
            Some(name) => Err(UnknownPass(name.clone())),
            None => Ok(()),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Dump {
    pub function: SymbolId,
    pub pass: &'static str,
    pub format: DumpFormat,
    pub text: String,
}

/// What [`Options`] asked for, and what went wrong.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// Each function's dumps are in the order of its passes.
    pub dumps: Vec<Dump>,
    pub times: Vec<(&'static str, Duration)>,
    /// The functions that a bisection holds, with their hashes.
    pub bisected: Vec<(SymbolId, u64)>,
    /// What the verifier found. Each is a bug in the compiler.
    pub faults: Vec<String>,
}

impl Report {
    pub fn add_time(&mut self, pass: &'static str, time: Duration) {
        match self.times.iter_mut().find(|(name, _)| *name == pass) {
            Some((_, total)) => *total += time,
            None => self.times.push((pass, time)),
        }
    }

    /// Adds another thread's report.
    pub fn merge(&mut self, other: Report) {
        self.dumps.extend(other.dumps);
        self.bisected.extend(other.bisected);
        self.faults.extend(other.faults);
        other.times.into_iter().for_each(|(pass, time)| self.add_time(pass, time));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_digit_splits_the_functions_in_two() {
        let inside = |digits: &str, name: &String| Bisection::parse(digits).unwrap().contains(name.as_bytes());
        let names: Vec<String> = (0..200).map(|number| format!("function{number}")).collect();
        assert!(names.iter().all(|name| inside("", name) && inside("0", name) != inside("1", name)));
        assert!(names.iter().all(|name| inside("1", name) == (inside("01", name) || inside("11", name))));
        assert!((70..130).contains(&names.iter().filter(|name| inside("1", name)).count()));
        assert_eq!(Bisection::parse("12"), None);
    }
}
