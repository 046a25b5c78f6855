//! The tutorial shows exactly the code of `examples/tiny`, and that code works.
//!
//! With `AS_TINY` set, this program is that example's driver, so the test needs no second build.

#[path = "../../../examples/tiny/src/main.rs"]
mod tiny;

use std::path::Path;
use std::process::{Command, ExitCode, Output};
use std::{env, fs};

const CODE: &str = include_str!("../../../examples/tiny/src/main.rs");
const PROGRAM: &str = include_str!("../../../examples/tiny/primes.tiny");
const TUTORIAL: &str = include_str!("../../../docs/tutorial.md");

fn compile(folder: &Path, text: &str, flags: &[&str]) -> Output {
    fs::write(folder.join("primes.tiny"), text).unwrap();
    let mut driver = Command::new(env::current_exe().unwrap());
    driver.env("AS_TINY", "1").current_dir(folder).arg("primes.tiny").args(flags).output().unwrap()
}

fn main() -> ExitCode {
    if env::var_os("AS_TINY").is_some() {
        return tiny::main();
    }
    let blocks = TUTORIAL.split("```rust\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    assert_eq!(Vec::from_iter(blocks).join("\n"), CODE);
    assert!(TUTORIAL.contains(PROGRAM));
    assert!(CODE.lines().count() < 150);

    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    for flags in [["-O0", "-g"], ["-O2", "-fchecking"]] {
        let compiled = compile(folder, PROGRAM, &flags);
        assert!(compiled.status.success(), "{compiled:?}");
        let ran = Command::new(folder.join("a.out")).output().unwrap();
        assert_eq!((ran.status.code(), &ran.stdout[..]), (Some(0), &b"2 3 5 7 11 13 17 19 23 29 \n"[..]));
    }

    let refused = compile(folder, &PROGRAM.replace("if prime(number)", "if prime(numbr)"), &[]);
    let message = String::from_utf8(refused.stderr).unwrap();
    assert_eq!(refused.status.code(), Some(1));
    assert!(message.contains("'numbr' is not declared") && TUTORIAL.contains(&message), "{message}");
    ExitCode::SUCCESS
}
