//! The reader of metadata, and what is made of a module that it accepts. An input is a binary, or a module's JSON,
//! which is then put in a note, since no fuzzer could guess the checksum.
#![no_main]

use brisk_meta::Module;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let note = serde_json::from_slice::<Module>(bytes).ok().and_then(|module| module.encode().ok());
    match brisk_meta::read(note.as_deref().unwrap_or(bytes)) {
        Ok(modules) => {
            brisk_meta::to_json(&modules);
            _ = brisk_meta::to_header(&modules);
            _ = brisk_meta::merge(&[modules.clone(), modules].concat());
        }
        Err(error) => assert!(note.is_none(), "what was written cannot be read: {error}"),
    }
});
