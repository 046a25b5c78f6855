//! gcc's command line in front of the library, for C and for any language that is added to it.
//!
//! ```no_run
//! # use brisk::Language::Ir as MyLanguage;
//! fn main() -> std::process::ExitCode {
//!     brisk::driver::Driver::new("mycc").with(MyLanguage).main()
//! }
//! ```
//!
//! This is the one part of the library that reads the environment, writes files and prints. `options` reads
//! the arguments, `query` answers questions about the compiler, `job` compiles each source through `unit`
//! and links the results, and `output` writes files.

mod assembler;
mod job;
mod options;
mod output;
mod process;
mod query;
mod unit;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::panic::{self, PanicHookInfo};
use std::process::ExitCode;

use crate::{FrontEnd, Language};
use options::Invocation;

/// An argument. Arguments live as long as the process.
pub type Word = &'static OsStr;

pub struct Driver {
    name: &'static str,
    /// Of two that claim a suffix, the later has it.
    front_ends: Vec<Box<dyn FrontEnd>>,
    twin: Option<&'static str>,
}

impl Driver {
    /// A driver for C and assembly, which calls itself `name` in its messages.
    pub fn new(name: &'static str) -> Self {
        let front_ends = Language::ALL.into_iter().map(|language| Box::new(language) as _).collect();
        Self { name, front_ends, twin: None }
    }

    pub fn with(mut self, front_end: impl FrontEnd + 'static) -> Self {
        self.front_ends.push(Box::new(front_end));
        self
    }

    /// For a static executable, which cannot load plugins or libgccjit: a command that needs them is handed
    /// over to the program of this name in the same folder.
    pub fn with_dynamic_twin(self, name: &'static str) -> Self {
        Self { twin: Some(name), ..self }
    }

    /// Carries out the process's command line.
    pub fn main(self) -> ExitCode {
        let words = std::env::args_os().map(|word| &*Box::leak(word.into_boxed_os_str()));
        if self.run(&Vec::from_iter(words)) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }

    /// Carries out a command line that starts with the program's name, and returns whether it succeeded.
    /// It is meant to be a process's last deed: it frees little, and a panic ends the process with a message.
    pub fn run(self, words: &[Word]) -> bool {
        let name = self.name;
        panic::set_hook(Box::new(move |panic| report_panic(name, panic)));
        self.answer_or_build(words).unwrap_or_else(|message| {
            output::complain(error_line(name, &message).as_bytes());
            false
        })
    }

    /// Only reads a command line, and says what is wrong with it.
    pub fn check(self, words: &[Word]) -> Result<(), String> {
        options::parse(self.name, self.front_ends, words).map(drop)
    }

    fn answer_or_build(self, words: &[Word]) -> Result<bool, String> {
        let (mut invocation, platform) = options::parse(self.name, self.front_ends, words)?;
        if let Some(twin) = self.twin.filter(|_| invocation.loads_libraries()) {
            return Err(process::hand_over(twin, words));
        }
        if let Some(listing) = invocation.listing {
            return output::print(invocation.list_symbols(listing)?.as_bytes()).map(|()| true);
        }
        invocation.load_extensions()?;
        if invocation.verbose {
            output::complain(query::banner(&invocation).as_bytes());
        }
        for query in &invocation.queries {
            output::print(query.answer(&invocation, &platform).as_bytes())?;
        }
        if !invocation.queries.is_empty() || (invocation.verbose && invocation.inputs.is_empty()) {
            return Ok(true);
        }
        let succeeded = job::Job::new(&invocation, &platform)?.run();
        std::mem::forget((invocation, platform));
        succeeded
    }
}

impl Invocation {
    /// The line for a warning or a note that concerns no place in a source.
    fn remark(&self, kind: &str, message: impl std::fmt::Display) -> String {
        format!("{}: {kind}: {message}\n", self.name)
    }
}

fn error_line(name: &str, message: &str) -> String {
    message.lines().map(|line| format!("{name}: error: {line}\n")).collect()
}

fn internal_error(name: &str, message: &str) -> String {
    format!(
        "{name}: internal compiler error: {message}\n\
         This is a fault in {name}. Please report it, with the command line and the output of --version and -E.\n"
    )
}

fn report_panic(name: &str, panic: &PanicHookInfo) {
    let place = panic.location().map(|place| format!(" (at {}:{})", place.file(), place.line())).unwrap_or_default();
    output::complain(
        internal_error(
            name,
            &format!("{}{}{place}", brisk_base::activity::describe(), panic.payload_as_str().unwrap_or("panic")),
        )
        .as_bytes(),
    );
    if cfg!(debug_assertions) && std::env::var_os("BRISKCC_BACKTRACE").is_some() {
        output::complain(std::backtrace::Backtrace::force_capture().to_string().as_bytes());
    }
    std::process::exit(1);
}
