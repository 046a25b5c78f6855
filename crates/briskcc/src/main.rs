//! The `briskcc` command: gcc's command line in front of the `brisk` library.
//!
//! `options` reads the arguments, `query` answers questions about the compiler, `job` compiles each source
//! through `unit` and links the results, and `output` writes files. `main` itself is in `process`.
#![cfg_attr(not(test), no_main)]

mod allocator;
mod assembler;
mod job;
mod options;
mod output;
mod process;
mod query;
mod unit;

use std::os::unix::ffi::OsStrExt;
use std::panic::{self, PanicHookInfo};

use options::Word;

/// Carries out a command line, and returns whether it succeeded.
fn run(words: Vec<Word>) -> bool {
    panic::set_hook(Box::new(report_panic));
    answer_or_build(words).unwrap_or_else(|message| {
        output::complain(error_line(&message).as_bytes());
        false
    })
}

fn answer_or_build(words: Vec<Word>) -> Result<bool, String> {
    let (invocation, platform) = options::parse(words)?;
    if invocation.verbose {
        output::complain(query::banner(&invocation).as_bytes());
    }
    for query in &invocation.queries {
        output::print(query.answer(&invocation, &platform).as_bytes())?;
    }
    if !invocation.queries.is_empty() || (invocation.verbose && invocation.inputs.is_empty()) {
        return Ok(true);
    }
    let succeeded = job::Job::new(&invocation, &platform)?.run()?;
    process::exit(succeeded)
}

fn error_line(message: &str) -> String {
    message.lines().map(|line| format!("briskcc: error: {line}\n")).collect()
}

fn internal_error(message: &str) -> String {
    format!(
        "briskcc: internal compiler error: {message}\n\
         This is a fault in briskcc {}. Please report it, with the command line and the output of -E.\n",
        query::VERSION
    )
}

fn report_panic(panic: &PanicHookInfo) {
    let place = panic.location().map(|place| format!(" (at {}:{})", place.file(), place.line())).unwrap_or_default();
    output::complain(internal_error(&format!("{}{place}", panic.payload_as_str().unwrap_or("panic"))).as_bytes());
    if cfg!(debug_assertions) && std::env::var_os("BRISKCC_BACKTRACE").is_some() {
        output::complain(std::backtrace::Backtrace::force_capture().to_string().as_bytes());
    }
    process::exit(false);
}
