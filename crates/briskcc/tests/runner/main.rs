//! The end-to-end tests. Every file under `tests/cases` is a test, and its comments say what to do
//! with it (see `docs/testing.md`). Every file under `tests/wrong` expects something untrue, and passes
//! only if the runner notices, for the reason that the file gives.
//!
//! `BRISKCC` names another build of the compiler to test; `BRISKCC_LEVELS` (`"-O0 -O2"`) narrows the
//! optimization levels.

mod case;
mod check;

use std::fs;
use std::path::{Path, PathBuf};

use case::{Case, Machine};
use libtest_mimic::{Arguments, Failed, Trial};

/// Folders of this name hold headers and other files that cases use, and no cases.
const SUPPORT: &str = "support";

fn main() {
    let tests = tests_folder();
    let mut trials = Vec::new();
    for case in cases_under(&tests.join("cases"), &tests.join("cases")) {
        for machine in case.machines() {
            let name = if machine == Machine::Aarch64 { format!("aarch64/{}", case.name) } else { case.name.clone() };
            let case = case.clone();
            trials.push(Trial::test(name, move || check::check(&case, machine).map_err(Failed::from)));
        }
    }
    for case in cases_under(&tests.join("wrong"), &tests) {
        trials.push(Trial::test(case.name.clone(), move || must_be_caught(&case)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn tests_folder() -> PathBuf {
    Path::new(&std::env::var_os("CARGO_MANIFEST_DIR").expect("cargo runs the tests")).join("tests")
}

fn must_be_caught(case: &Case) -> Result<(), Failed> {
    let reason = case.value("caught").ok_or("the case gives no `caught:` reason")?;
    match check::check(case, Machine::X86_64) {
        Ok(()) => Err("the runner accepted a wrong answer".into()),
        Err(complaint) if complaint.contains(reason) => Ok(()),
        Err(complaint) => Err(format!("caught for another reason than `{reason}`:\n{complaint}").into()),
    }
}

fn cases_under(folder: &Path, root: &Path) -> Vec<Case> {
    let entries = fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let cases_at = |path: &PathBuf| match path.is_dir() {
        true if path.ends_with(SUPPORT) => Vec::new(),
        true => cases_under(path, root),
        false => Case::read(path, root),
    };
    paths.iter().flat_map(cases_at).collect()
}
