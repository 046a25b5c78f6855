//! What the fuzzers share. An input is a plain source file, so the tests' files are the first corpus, and a finding
//! can be given to `briskcc` as it is. Its length picks the flags.

use brisk::target::{OptLevel, Target};
use brisk::{Failure, FrontEnd, Language, Options, Source};

/// One of the choices. Each `salt` picks by another part of the length.
pub fn choose<T: Copy>(text: &[u8], salt: usize, choices: &[T]) -> T {
    choices[text.len() / salt % choices.len()]
}

/// Options that vary with the input, with every verifier on.
pub fn options(text: &[u8]) -> Options {
    let mut options = Options::default();
    options.target = choose(text, 1, &[Target::X86_64_LINUX, Target::AARCH64_LINUX, Target::X86_64_LINUX]);
    options.code.level = choose(text, 3, &[OptLevel::O0, OptLevel::O2]);
    options.code.debug_info = choose(text, 6, &[false, false, true]);
    options.code.checking = true;
    let dialect = choose(text, 1, &["gnu17", "gnu23", "gnu17", "c89", "gnu23", "gnu17", "c23"]);
    options.preprocessor.dialect = brisk::cpp::Dialect::named(dialect).expect("a dialect");
    for flag in choose(text, 1, &[&[][..], &[], &[], &["all", "extra", "pedantic"], &["all", "shadow", "conversion"]]) {
        options.diagnostics.apply(flag);
    }
    options
}

/// Whether the input may name a device or the like, which can be read for ever.
pub fn names_device(text: &[u8]) -> bool {
    text.windows(4).any(|part| matches!(part, b"dev/" | b"roc/" | b"sys/"))
}

/// Compiles any bytes. They may be refused, but only with a message.
pub fn compile(language: Language, text: &[u8], options: &Options) {
    if names_device(text) {
        return;
    }
    let compilation = language.compile(Source { path: "input".as_ref(), text: Some(text) }, options);
    match compilation.product {
        Err(Failure::Internal(fault)) => panic!("{fault}"),
        Err(_) => assert!(!compilation.messages.is_empty(), "refused without a message"),
        Ok(_) => {}
    }
}
