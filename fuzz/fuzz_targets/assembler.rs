//! The assembler, for both instruction sets.
#![no_main]

use brisk_fuzz::{compile, options};

libfuzzer_sys::fuzz_target!(|text: &[u8]| compile(brisk::Language::Assembly, text, &options(text)));
