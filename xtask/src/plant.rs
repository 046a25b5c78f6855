//! Shows that each search can find a fault. A copy of the tree gets a few wrong lines, and each search must fail on
//! the compiler that is built from it.
//!
//! All the faults share one build. So that a search is credited only with its own, it runs with the other faulty
//! passes disabled, and must also succeed once its own is.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::process;

struct Fault {
    what: &'static str,
    /// The arguments of the xtask that must notice.
    search: &'static str,
    /// The pass that it is in, if it is in the optimizer.
    pass: Option<&'static str>,
    file: &'static str,
    right: &'static str,
    wrong: &'static str,
}

const FAULTS: &[Fault] = &[
    Fault {
        what: "a store hides any earlier one to its object",
        search: "csmith -O2 --count 60",
        pass: Some("dead-stores"),
        file: "crates/opt/src/scalar/dead_stores.rs",
        right: "written.contains(&location)",
        wrong: "written.base == location.base",
    },
    Fault {
        what: "vector loops do not check that their arrays are apart",
        search: "kernels -O2 --count 400",
        pass: Some("vectorize"),
        file: "crates/opt/src/loops/vectorize/memory.rs",
        right: "strip.require(Condition::AboveEqual, above_low, width);",
        wrong: "_ = (above_low, width);",
    },
    Fault {
        what: "a table of a switch's constants loses their signs",
        search: "kernels -O2 --count 100",
        pass: Some("switch-tables"),
        file: "crates/opt/src/scalar/switch_tables.rs",
        right: "range.low < 0, loaded",
        wrong: "false, loaded",
    },
    Fault {
        what: "a word that holds an integer and a float is passed as a float",
        search: "abi -O0 --count 3",
        pass: None,
        file: "crates/target/src/abi/mod.rs",
        right: "(Integer, _) | (_, Integer) => Integer,",
        wrong: "(Integer, X87 | X87Upper) | (X87 | X87Upper, Integer) => Integer,",
    },
    Fault {
        what: "a macro that names itself in an argument is expanded again",
        search: "macros --count 30",
        pass: None,
        file: "crates/cpp/src/expand.rs",
        right: "return Some(name.with_kind(Kind::Painted));",
        wrong: "return Some(name);",
    },
    Fault {
        what: "the IR's reader trusts that a number is one",
        search: "fuzz ir_text --quick 300",
        pass: None,
        file: "crates/ir/src/text/scanner.rs",
        right: "word.parse().ok()?",
        wrong: "word.parse().expect(\"a number\")",
    },
];

pub fn run() -> Result<bool> {
    let folder = crate::repository().join("target/planted");
    let tree = folder.join("tree");
    copy_with_faults(&tree)?;
    let mut build = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    build.args(["build", "--bin", "briskcc"]).env("CARGO_TARGET_DIR", &folder).current_dir(&tree);
    ensure!(build.status()?.success(), "the faulty compiler does not build");

    // The score of a search, if it fails.
    let finding = |fault: &Fault, enabled: Option<&str>| {
        let mut search = Command::new(std::env::current_exe()?);
        search.args(fault.search.split(' ')).arg("--cc").arg(folder.join("debug/briskcc"));
        if fault.pass.is_some() {
            let disabled = Vec::from_iter(FAULTS.iter().filter_map(|it| it.pass).filter(|&it| Some(it) != enabled));
            search.args(["--flags", &format!("-fdisable-pass={}", disabled.join(","))]);
        }
        let output = process::output(&mut search)?;
        let report = String::from_utf8_lossy(&output.stdout);
        ensure!(!output.stderr.starts_with(b"Error:"), "{}", String::from_utf8_lossy(&output.stderr));
        Ok((!output.status.success()).then(|| report.lines().last().unwrap_or_default().to_owned()))
    };
    let mut passed = true;
    for fault in FAULTS {
        let verdict = match finding(fault, fault.pass)? {
            None => Err("MISSED".to_owned()),
            Some(_) if fault.pass.is_some() && finding(fault, None)?.is_some() => Err("FAILS WITHOUT IT TOO".into()),
            Some(score) => Ok(format!("caught: {score}")),
        };
        passed &= verdict.is_ok();
        println!("{}\n    {}: {}", fault.what, fault.search, verdict.unwrap_or_else(|complaint| complaint));
    }
    Ok(passed)
}

/// Leaves alone the files that are as they should be, so that cargo rebuilds little.
fn copy_with_faults(tree: &Path) -> Result<()> {
    let mut list = Command::new("git");
    list.args(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]).current_dir(crate::repository());
    for name in process::succeed(&mut list)?.split_terminator('\0') {
        let Ok(mut bytes) = fs::read(crate::repository().join(name)) else { continue };
        for fault in FAULTS.iter().filter(|fault| fault.file == name) {
            bytes = fault.planted(&String::from_utf8(bytes)?)?.into_bytes();
        }
        let copy = tree.join(name);
        if fs::read(&copy).ok().as_ref() != Some(&bytes) {
            fs::create_dir_all(copy.parent().unwrap_or(tree))?;
            fs::write(copy, bytes)?;
        }
    }
    Ok(())
}

impl Fault {
    fn planted(&self, text: &str) -> Result<String> {
        ensure!(text.matches(self.right).count() == 1, "{} no longer has `{}` once", self.file, self.right);
        Ok(text.replace(self.right, self.wrong))
    }
}

#[test]
fn every_fault_still_has_its_place() {
    for fault in FAULTS {
        fault.planted(&fs::read_to_string(crate::repository().join(fault.file)).unwrap()).unwrap();
    }
}
