//! Properties that hold for any input, tried on seeded random text.

use std::path::Path;

use brisk_cpp::{Definitions, Dialect, Input, Kind, Options, Preprocessor, PrintOptions};
use brisk_source::{DiagnosticOptions, Diagnostics, Format};
use fastrand::Rng;

/// Set `CASES` in the environment for a longer search.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("CASES").map_or(2000, |count| count.parse().expect("CASES is a number"))
}

fn text(random: &mut Rng, pieces: &str, most: usize) -> Vec<u8> {
    let pieces = Vec::from_iter(pieces.split('¦'));
    (0..random.usize(..most)).flat_map(|_| pieces[random.usize(..pieces.len())].bytes()).collect()
}

fn open(text: &[u8], options: &Options, diagnostics: DiagnosticOptions) -> Preprocessor {
    let options = Options { predefined_macros: false, hosted: false, ..options.clone() };
    let mut preprocessor = Preprocessor::new(&options, Diagnostics::new(diagnostics));
    preprocessor.open_text(Path::new("random.c"), text);
    preprocessor
}

fn tokens(text: &[u8]) -> Vec<(Kind, String)> {
    let mut preprocessor = open(text, &Options::default(), DiagnosticOptions::default());
    let tokens = std::iter::from_fn(|| {
        let token = preprocessor.next();
        (token.kind != Kind::End).then(|| (token.kind, preprocessor.spelling(token).escape_ascii().to_string()))
    });
    tokens.collect()
}

/// Plain text goes through the vector lexer, and text that is full of splices through the careful one.
#[test]
fn splices_change_no_token_and_printing_keeps_them() {
    let pieces = " ¦ ¦ ¦\n¦\t¦a¦int¦L¦u8¦e¦p¦_¦$¦é¦0¦1¦42¦0x¦8388608¦abcdefghijklm¦+¦-¦*¦/ ¦%¦&¦|¦^¦<¦>¦=¦!¦.¦:¦;¦(¦)¦,¦?¦~¦\
                  \"s\"¦\"\\\\\"¦'\\''¦/**/¦/*/ */¦ ;// c\n";
    for seed in seeds() {
        let plain = text(&mut Rng::with_seed(seed), pieces, 150);
        let (expected, shown) = (tokens(&plain), plain.escape_ascii());
        let spliced = Vec::from_iter(plain.iter().flat_map(|&byte| [byte, b'\\', b'\n']));
        assert_eq!(tokens(&spliced), expected, "{shown}");
        let mut printed = Vec::new();
        open(&plain, &Options::default(), DiagnosticOptions::default())
            .print(PrintOptions::default(), &mut printed)
            .unwrap();
        assert_eq!(tokens(&printed), expected, "{shown}");
    }
}

#[test]
fn nothing_panics_and_the_end_repeats() {
    let pieces = " ¦ ¦\n¦\n¦\r¦\0¦\\¦\\\n¦A¦B¦F¦F(¦x¦(¦)¦)¦,¦...¦#¦##¦%:¦\"¦'¦\"s\"¦R\"(¦/*¦*/¦//¦??/¦1¦0x¦1e¦.¦-¦<¦>¦?¦:¦/¦<<¦é¦\\u00¦\
        \n#define A ¦\n#define B A¦\n#define F(x¦\n#define F(x,...) ¦\n#undef ¦\n#if ¦\n#if 0\n¦\n#ifdef ¦\n#elif ¦\n#else¦\n#endif¦\
        \n#line ¦\n# 3 \"f\" ¦\n#include <stddef.h>¦\n#embed ¦\n#warning ¦\n#ident ¦\n#pragma ¦_Pragma(\"¦pack¦GCC ¦poison ¦once¦\
        GCC diagnostic ¦pop¦push_macro(\"A\")¦pop_macro(\"A\")¦message ¦GCC target(\"avx\")¦__AVX__¦defined¦__VA_ARGS__¦__VA_OPT__(¦\
        __LINE__¦__FILE__¦__has_include(¦__has_embed(¦limit(¦__has_builtin(";
    for seed in seeds() {
        let random = &mut Rng::with_seed(seed);
        let source = text(random, pieces, 60);
        let dialect = Dialect::named(["gnu17", "c89", "c23"][random.usize(..3)]).unwrap();
        let input = [Input::C, Input::C, Input::Assembly, Input::Preprocessed][random.usize(..4)];
        let mut diagnostics = DiagnosticOptions::default();
        ["all", "pedantic", "undef", "unused-macros"].iter().for_each(|flag| assert!(diagnostics.apply(flag)));
        diagnostics.format = [Format::Text, Format::Json, Format::Sarif][random.usize(..3)];
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            let mut preprocessor = open(&source, &Options { dialect, input, ..Options::default() }, diagnostics);
            let definitions = [Definitions::Hidden, Definitions::Kept, Definitions::Only][random.usize(..3)];
            if random.bool() {
                let options = PrintOptions { no_line_markers: random.bool(), comments: random.bool(), definitions };
                preprocessor.print(options, &mut std::io::sink()).unwrap();
            }
            loop {
                let token = preprocessor.next();
                match token.kind {
                    Kind::End => break,
                    Kind::Number => _ = preprocessor.number(token),
                    Kind::Character => _ = preprocessor.character(token),
                    Kind::String => preprocessor.string(token, preprocessor.encoding(token), &mut Vec::new()),
                    kind => assert!(kind <= Kind::PrettyFunction, "the parser got {kind:?}"),
                }
            }
            assert_eq!(preprocessor.next().kind, Kind::End);
            assert!(String::from_utf8(preprocessor.diagnostics.render()).is_ok());
        }));
        assert!(outcome.is_ok(), "seed {seed}: {}", source.escape_ascii());
    }
}
