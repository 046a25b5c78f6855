//! The lexer, directives and macros, and the printer of `-E`.
#![no_main]

use brisk::cpp::{Definitions, PrintOptions};
use brisk::{Goal, Language};
use brisk_fuzz::{choose, compile, options};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let mut options = options(text);
    options.goal = Goal::Preprocess(PrintOptions {
        no_line_markers: choose(text, 2, &[false, true]),
        comments: choose(text, 4, &[false, false, false, true]),
        definitions: choose(text, 1, &[&[Definitions::Hidden; 10][..], &[Definitions::Kept]].concat()),
    });
    compile(choose(text, 5, &[Language::C, Language::C, Language::AssemblyWithMacros]), text, &options);
});
