//! The reader of the IR as text, and its verifier.
#![no_main]

use brisk_fuzz::{compile, options};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let mut options = options(text);
    // The verifier checks the IR's own rules, and not which of its forms a code generator takes.
    options.goal = brisk::Goal::Ir;
    compile(brisk::Language::Ir, text, &options);
});
