//! The preprocessor alone: prints a file as `-E` does or, with `--count`, only counts its tokens, for timing.
//!
//! `cargo run --release -p brisk-cpp --example preprocess -- [--count] [-P] [-std=NAME] [-IDIR] [-DNAME] FILE`

use std::io::{Write, stderr, stdout};
use std::process::ExitCode;

use brisk_cpp::{Dialect, Input, Kind, MacroOption, Options, Preprocessor, PrintOptions};
use brisk_source::Diagnostics;

fn main() -> std::io::Result<ExitCode> {
    let standard_directories =
        ["/usr/local/include", "/usr/include/x86_64-linux-gnu", "/usr/include"].map(Into::into).into();
    let mut options = Options { standard_directories, ..Options::default() };
    let (mut print, mut count, mut path) = (PrintOptions::default(), false, String::new());
    for argument in std::env::args().skip(1) {
        match argument.split_at_checked(2) {
            Some(("--", "count")) => count = true,
            Some(("-P", "")) => print.no_line_markers = true,
            Some(("-I", directory)) => options.include_directories.push(directory.into()),
            Some(("-D", definition)) => options.macros.push(MacroOption::Define(definition.into())),
            Some(("-s", rest)) => {
                options.dialect = rest.strip_prefix("td=").and_then(Dialect::named).unwrap_or_default()
            }
            _ => path = argument,
        }
    }
    if path.ends_with(".S") {
        options.input = Input::Assembly;
    }
    let mut preprocessor = Preprocessor::new(&options, Diagnostics::default());
    preprocessor.open(path.as_ref());
    if count {
        println!(
            "{}",
            std::iter::repeat_with(|| preprocessor.next()).take_while(|token| token.kind != Kind::End).count()
        );
    } else {
        preprocessor.print(print, &mut stdout().lock())?;
    }
    stderr().write_all(&preprocessor.diagnostics.render())?;
    Ok(if preprocessor.diagnostics.has_errors() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
