//! Carrying out a test case, in a scratch folder of its own. GNU as and gcc serve as oracles: the
//! first must accept what `-S` writes, and the second builds one half of an ABI test.

use std::ffi::OsStr;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, fs};

use crate::case::{Case, Machine, SEVERITIES};

const LEVELS: &str = "-O0 -O1 -O2 -O3 -Os";
/// The two code generators: slower checks run only at these levels.
const TIERS: [&str; 2] = ["-O0", "-O2"];
/// Only ends a process that hangs; nothing is timed.
const PATIENCE_SECONDS: &str = "120";

type Outcome<T = ()> = Result<T, String>;

pub fn check(case: &Case, machine: Machine) -> Outcome {
    if let Some(key) = case.unknown_directive() {
        return Err(format!("unknown directive `{key}`"));
    }
    let scratch = tempfile::tempdir().map_err(|error| error.to_string())?;
    let compiler = env::var_os("BRISKCC").unwrap_or_else(|| env!("CARGO_BIN_EXE_briskcc").into());
    let source = if case.is_section { scratch.path().join("case.c") } else { case.path.clone() };
    if case.is_section {
        fs::write(&source, &case.text).map_err(|error| error.to_string())?;
    }
    let bench = Bench { case, machine, folder: scratch.path(), compiler: compiler.into(), source };
    match case.mode() {
        _ if case.is_script() => bench.script(),
        "run" if machine == Machine::Aarch64 => bench.at_levels(&TIERS.join(" "), Bench::run_program),
        "run" => bench.at_levels(LEVELS, Bench::run_program),
        "abi" => bench.at_levels(&TIERS.join(" "), Bench::run_halves),
        "compile" => bench.at_levels("-O0", Bench::compile),
        "assembly" => bench.at_levels("-O2", |bench, level| bench.text_output(&[level, "-fchecking", "-S"])),
        "preprocess" => bench.text_output(&["-E", "-P"]),
        other => Err(format!("unknown mode `{other}`")),
    }
}

struct Bench<'a> {
    case: &'a Case,
    machine: Machine,
    folder: &'a Path,
    compiler: PathBuf,
    source: PathBuf,
}

impl Bench<'_> {
    fn at_levels(&self, default: &str, check: impl Fn(&Self, &str) -> Outcome) -> Outcome {
        let mut levels: Vec<&str> = self.case.value("levels").unwrap_or(default).split_whitespace().collect();
        if let Ok(only) = env::var("BRISKCC_LEVELS") {
            levels.retain(|level| only.split_whitespace().any(|wanted| wanted == *level));
        }
        levels.iter().try_for_each(|level| check(self, level).map_err(|complaint| format!("at {level}: {complaint}")))
    }

    fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("timeout");
        command.arg(PATIENCE_SECONDS).arg(program).current_dir(self.folder).env("LC_ALL", "C").stdin(Stdio::null());
        command
    }

    /// `gcc` or `as`, for the case's machine.
    fn oracle(&self, name: &str) -> Command {
        self.command(if self.machine == Machine::Aarch64 { format!("aarch64-linux-gnu-{name}") } else { name.into() })
    }

    /// The compiler, given `arguments` and then the case's own flags.
    fn briskcc(&self, input: impl AsRef<OsStr>, arguments: &[&str]) -> Command {
        let mut command = self.command(&self.compiler);
        command.args((self.machine == Machine::Aarch64).then_some("--target=aarch64-linux-gnu"));
        command.arg(input).args(arguments).args(self.flags());
        command
    }

    fn flags(&self) -> Vec<String> {
        let here = self.here().display().to_string();
        self.case.words("flags").iter().map(|flag| flag.replace("$HERE", &here)).collect()
    }

    fn here(&self) -> &Path {
        self.case.path.parent().unwrap()
    }

    fn script(&self) -> Outcome {
        let mut shell = self.command("bash");
        let prelude = crate::tests_folder().join("runner/prelude.sh");
        shell.arg(&self.source).env("BASH_ENV", prelude).env("CC", &self.compiler).env("HERE", self.here());
        succeed(&mut shell).map(drop)
    }

    fn run_program(&self, level: &str) -> Outcome {
        let mut others: Vec<PathBuf> = self.case.words("with").iter().map(|name| self.here().join(name)).collect();
        for (index, name) in self.case.words("library").iter().enumerate() {
            let library = format!("./lib{index}.so");
            let arguments = [level, "-fchecking", "-DLIBRARY", "-fPIC", "-shared", "-o", &library];
            succeed(&mut self.briskcc(self.here().join(name), &arguments))?;
            others.push(library.into());
        }
        let build_and_run = |input: &Path| {
            succeed(self.briskcc(input, &[level, "-fchecking", "-o", "program"]).args(&others))?;
            self.execute()
        };
        build_and_run(&self.source)?;
        if TIERS.contains(&level) && self.source.extension().is_some_and(|extension| extension == "c") {
            succeed(&mut self.briskcc(&self.source, &[level, "-S", "-o", "program.s"]))?;
            succeed(self.oracle("as").args(["--fatal-warnings", "program.s", "-o", "program.o"]))?;
            build_and_run(Path::new("program.o")).map_err(|complaint| format!("through -S: {complaint}"))?;
        }
        Ok(())
    }

    /// Builds the case's `CALLER` half with one compiler and its `CALLEE` half with the other, both ways round.
    fn run_halves(&self, level: &str) -> Outcome {
        for (ours, theirs) in [("-DCALLER", "-DCALLEE"), ("-DCALLEE", "-DCALLER")] {
            let mut gcc = self.oracle("gcc");
            succeed(gcc.args(["-w", "-O1", theirs, "-c", "-o", "gcc.o"]).arg(&self.source).args(self.flags()))?;
            succeed(&mut self.briskcc(&self.source, &[level, "-fchecking", ours, "gcc.o", "-o", "program"]))?;
            self.execute().map_err(|complaint| format!("with our {ours}: {complaint}"))?;
        }
        Ok(())
    }

    fn execute(&self) -> Outcome {
        let mut program = match self.machine {
            Machine::X86_64 if self.cpu_is_enough()? => self.command("./program"),
            Machine::X86_64 => self.emulated("qemu-x86_64", &[]),
            Machine::Aarch64 => self.emulated("qemu-aarch64", &["-L", "/usr/aarch64-linux-gnu"]),
        };
        let output = run(program.args(self.case.words("args")))?;
        let number = |key| self.case.value(key).map(|value| value.parse::<i32>().expect("a number"));
        let ended_right = match number("signal") {
            Some(signal) => output.status.signal() == Some(signal),
            None => output.status.code() == Some(number("exit").unwrap_or(0)),
        };
        if !ended_right {
            return Err(format!("wrong ending: {}", describe(&output)));
        }
        self.expect_output(&output, |text| text.lines().map(String::from).collect())
    }

    fn cpu_is_enough(&self) -> Outcome<bool> {
        let needed = self.case.words("needs-cpu");
        if needed.is_empty() {
            return Ok(true);
        }
        let info = fs::read_to_string("/proc/cpuinfo").map_err(|error| error.to_string())?;
        Ok(needed.iter().all(|feature| info.split_whitespace().any(|word| word == *feature)))
    }

    fn emulated(&self, emulator: &str, arguments: &[&str]) -> Command {
        let mut command = self.command(emulator);
        command.args(arguments).args(["-cpu", "max", "./program"]);
        command
    }

    fn text_output(&self, arguments: &[&str]) -> Outcome {
        let output = succeed(self.briskcc(&self.source, arguments).args(["-o", "-"]))?;
        let squeeze = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
        self.expect_output(&output, |text| text.lines().map(squeeze).filter(|line| !line.is_empty()).collect())
    }

    /// Checks `stdout:`, `has:`, `lacks:` and `stderr:`. `lines` puts text in the form in which it is compared.
    fn expect_output(&self, output: &Output, lines: impl Fn(&str) -> Vec<String>) -> Outcome {
        let printed = lines(&String::from_utf8_lossy(&output.stdout)).join("\n");
        let expected: String = self.case.values("stdout").map(|line| format!("{line}\n")).collect();
        if !expected.is_empty() && printed != lines(&expected).join("\n") {
            return Err(format!("wrong output:\n{printed}\nexpected:\n{expected}"));
        }
        let is_printed = |text: &&str| printed.contains(&lines(text).concat());
        if let Some(text) = self.case.values("has").find(|text| !is_printed(text)) {
            return Err(format!("the output lacks `{text}`:\n{printed}"));
        }
        if let Some(text) = self.case.values("lacks").find(is_printed) {
            return Err(format!("the output has `{text}`:\n{printed}"));
        }
        self.expect_on_stderr(output, "stderr")
    }

    fn expect_on_stderr(&self, output: &Output, key: &'static str) -> Outcome {
        let messages = String::from_utf8_lossy(&output.stderr);
        match self.case.values(key).find(|text| !messages.contains(text)) {
            Some(text) => Err(format!("the messages lack `{text}`:\n{messages}")),
            None => Ok(()),
        }
    }

    /// Marked lines must get their messages, and no other line of the file may get any.
    fn compile(&self, level: &str) -> Outcome {
        let output = run(&mut self.briskcc(&self.source, &[level, "-fchecking", "-c", "-o", "case.o"]))?;
        let marks = self.case.marks();
        let refused_anywhere = self.case.value("refused").is_some();
        let refused = refused_anywhere || marks.iter().any(|mark| mark.severity == "error");
        let stderr = String::from_utf8_lossy(&output.stderr);
        if output.status.code() != Some(refused.into()) || stderr.contains("internal compiler error") {
            return Err(format!("wrong ending: {}", describe(&output)));
        }
        if self.folder.join("case.o").exists() == refused {
            return Err(format!("an object file must be left only on success: {}", describe(&output)));
        }
        let messages: Vec<_> = stderr.lines().filter_map(|line| self.message(line)).collect();
        for mark in &marks {
            let fits = |&(line, severity, text): &(usize, &str, &str)| {
                (line, severity) == (mark.line, mark.severity) && text.contains(mark.text)
            };
            if !messages.iter().any(fits) {
                return Err(format!("line {} lacks its {} `{}`:\n{stderr}", mark.line, mark.severity, mark.text));
            }
        }
        for &(line, severity, _) in &messages {
            if !refused_anywhere && !marks.iter().any(|mark| mark.line == line) {
                return Err(format!("unexpected {severity} on line {line}:\n{stderr}"));
            }
        }
        self.expect_on_stderr(&output, "refused")?;
        self.expect_on_stderr(&output, "stderr")
    }

    /// Splits `FILE:LINE[:COLUMN]: SEVERITY: TEXT`, if it is about the case's own file.
    fn message<'m>(&self, message: &'m str) -> Option<(usize, &'static str, &'m str)> {
        let (line, rest) = message.strip_prefix(self.source.to_str()?)?.strip_prefix(':')?.split_once(':')?;
        let rest = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':' || c == ' ');
        let (severity, text) = rest.trim_start_matches("fatal ").split_once(": ")?;
        Some((line.parse().ok()?, SEVERITIES.into_iter().find(|&known| known == severity)?, text))
    }
}

fn run(command: &mut Command) -> Outcome<Output> {
    command.output().map_err(|error| format!("cannot run {command:?}: {error}"))
}

fn succeed(command: &mut Command) -> Outcome<Output> {
    let output = run(command)?;
    let words: Vec<_> = command.get_args().skip(1).map(OsStr::to_string_lossy).collect();
    if output.status.success() {
        Ok(output)
    } else {
        Err(format!("failed: {}\n{}", words.join(" "), describe(&output)))
    }
}

fn describe(output: &Output) -> String {
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    format!("{}\n{stdout}{stderr}", output.status)
}
