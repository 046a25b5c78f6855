//! The C front end. What it accepts goes on to an object file.
#![no_main]

use brisk_fuzz::{compile, options};

libfuzzer_sys::fuzz_target!(|text: &[u8]| compile(brisk::Language::C, text, &options(text)));
