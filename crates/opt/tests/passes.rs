//! Runs each file under `tests/passes` through the passes that its first line names.
//!
//! ```text
//! ; passes: rotate simplify -O3       other words: -O1 -Os -fPIC -fwrapv -fno-builtin; a stage, such as Late
//! function @f(i32) -> i32 { ...
//! ; expected:
//! function @f(i32) -> i32 { ...       or `error: ...`, from the parser or the verifier
//! ```
//!
//! The verifier runs after every pass, and the result must read back as it was printed. With `BLESS=1`
//! in the environment the expected text is rewritten instead of compared.

use std::path::{Path, PathBuf};

use brisk_base::Names;
use brisk_ir::{Function, text, verify};
use brisk_opt::analysis::Summaries;
use brisk_opt::{Optimizer, Options, Stage, Unit};
use brisk_symbols::SymbolTable;
use brisk_target::{CodeOptions, OptLevel, Position, Target};
use libtest_mimic::{Arguments, Failed, Trial};

const SEPARATOR: &str = "; expected:\n";

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes");
    let entries =
        |folder: PathBuf| std::fs::read_dir(folder).expect("a folder").map(|entry| entry.expect("a file").path());
    let mut paths: Vec<_> = entries(root.clone()).flat_map(entries).collect();
    paths.sort();
    let trial = |path: PathBuf| {
        let name = path.strip_prefix(&root).expect("under the root").display().to_string();
        Trial::test(name, move || check(&path))
    };
    libtest_mimic::run(&Arguments::from_args(), paths.into_iter().map(trial).collect()).exit();
}

fn check(path: &Path) -> Result<(), Failed> {
    let file = std::fs::read_to_string(path)?;
    let (input, expected) = file.split_once(SEPARATOR).unwrap_or((&file, ""));
    let found = optimize(input)?;
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(path, format!("{}\n\n{SEPARATOR}{found}", input.trim_end()))?;
    } else if found != expected {
        return Err(format!("expected:\n{expected}\nfound:\n{found}").into());
    }
    Ok(())
}

struct Module {
    names: Names,
    symbols: SymbolTable,
    functions: Vec<Function>,
}

impl Module {
    fn read(input: &str) -> Result<Module, String> {
        let mut names = Names::default();
        let mut symbols = SymbolTable::new(&mut names);
        let functions = text::parse(input, &mut names, &mut symbols).map_err(|error| error.to_string())?;
        functions.iter().try_for_each(|function| verify(function, &symbols)).map_err(|fault| fault.to_string())?;
        Ok(Module { names, symbols, functions })
    }

    fn print(&self) -> String {
        text::module(&self.functions, &self.symbols, &self.names)
    }
}

fn optimize(input: &str) -> Result<String, Failed> {
    let first_line = input.lines().next().and_then(|line| line.strip_prefix("; passes:"));
    let (flags, passes): (Vec<_>, Vec<_>) = first_line
        .ok_or("the first line must be '; passes: ...'")?
        .split_whitespace()
        .partition(|word| word.starts_with('-'));
    let mut module = match Module::read(input) {
        Ok(module) => module,
        Err(message) if passes.is_empty() => return Ok(format!("error: {message}\n")),
        Err(message) => return Err(message.into()),
    };
    let Module { names, symbols, functions } = &mut module;
    let (code, options, summaries) = (&code_options(&flags)?, &Options::default(), &Summaries::default());
    let unit = Unit { target: &Target::X86_64_LINUX, code, options, symbols, names, summaries };
    let (mut optimizer, mut printed) = (Optimizer::default(), Vec::new());
    for function in functions {
        for pass in &passes {
            match Stage::ALL.into_iter().find(|stage| format!("{stage:?}") == *pass) {
                Some(stage) => optimizer.run(stage, function, unit),
                None => optimizer.run_pass(pass, function, unit)?,
            }
            let fault = verify(function, symbols).err().map(|fault| fault.to_string());
            if let Some(fault) = optimizer.report.faults.pop().or(fault) {
                return Err(format!("after {pass}: {fault}\n{}", text::function(function, symbols, names)).into());
            }
        }
        *function = function.compacted();
        printed.push(text::function(function, symbols, names));
    }
    // The first reading may renumber the anonymous symbols.
    let reprinted = Module::read(&module.print())?.print();
    if Module::read(&reprinted)?.print() != reprinted
        || !reprinted.contains('#') && !reprinted.ends_with(&printed.join("\n"))
    {
        return Err(format!("the text does not read back:\n{}\nbecame:\n{reprinted}", module.print()).into());
    }
    Ok(if passes.is_empty() { reprinted } else { printed.join("\n") })
}

fn code_options(flags: &[&str]) -> Result<CodeOptions, Failed> {
    let mut code = CodeOptions { level: OptLevel::O2, checking: true, ..CodeOptions::default() };
    for &flag in flags {
        match flag {
            "-O0" => code.level = OptLevel::O0,
            "-O1" => code.level = OptLevel::O1,
            "-O3" => code.level = OptLevel::O3,
            "-Os" => code.level = OptLevel::Size,
            "-fPIC" => code.position = Position::SharedLibrary,
            "-fwrapv" => code.wrapping_overflow = true,
            "-fno-builtin" => code.builtins = false,
            _ => return Err(format!("unknown flag {flag}").into()),
        }
    }
    Ok(code)
}
