//! The reader of the command line. An input has one argument on each line.
#![no_main]

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    if !brisk_fuzz::names_device(text) && !text.contains(&0) {
        // Arguments live as long as the process.
        let words = Vec::leak(text.to_vec()).split(|&byte| byte == b'\n').map(OsStr::from_bytes);
        let words = Vec::from_iter([OsStr::new("briskcc")].into_iter().chain(words));
        if let Err(message) = brisk::driver::Driver::new("briskcc").check(&words) {
            assert!(!message.is_empty());
        }
    }
});
