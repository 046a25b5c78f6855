//! The words that the preprocessor knows by sight: keywords, directives and its own macros. They are
//! interned first and in this order, so each has a constant id.

use brisk_base::{Name, Names};

use crate::{Kind, Options, Standard};

macro_rules! words {
    ($($constant:ident $text:literal)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Index { $($constant,)* }
        $(pub(crate) const $constant: Name = Name::new(Index::$constant as usize);)*
        /// One string needs no relocations, which a table of them would.
        const WORDS: &str = concat!($($text, " ",)*);
    };
}

words! {
    IF "if" ELSE "else" IFDEF "ifdef" IFNDEF "ifndef" ELIF "elif" ELIFDEF "elifdef" ELIFNDEF "elifndef" ENDIF "endif"
    DEFINE "define" UNDEF "undef" INCLUDE "include" INCLUDE_NEXT "include_next" IMPORT "import" EMBED "embed"
    LINE "line" ERROR "error" WARNING "warning" PRAGMA "pragma" IDENT "ident" SCCS "sccs" DEFINED "defined"
    // These are replaced by the preprocessor itself. See `is_built_in`.
    VA_ARGS "__VA_ARGS__" VA_OPT "__VA_OPT__" PRAGMA_OPERATOR "_Pragma"
    FILE_MACRO "__FILE__" FILE_NAME "__FILE_NAME__" BASE_FILE "__BASE_FILE__" LINE_MACRO "__LINE__"
    COUNTER "__COUNTER__" INCLUDE_LEVEL "__INCLUDE_LEVEL__" DATE "__DATE__" TIME "__TIME__" TIMESTAMP "__TIMESTAMP__"
    HAS_INCLUDE "__has_include" HAS_INCLUDE_NEXT "__has_include_next" HAS_EMBED "__has_embed"
    HAS_ATTRIBUTE "__has_attribute" HAS_CPP_ATTRIBUTE "__has_cpp_attribute" HAS_C_ATTRIBUTE "__has_c_attribute"
    HAS_BUILTIN "__has_builtin"
}

pub(crate) fn built_in_macros() -> impl Iterator<Item = Name> {
    (VA_ARGS.index()..=HAS_BUILTIN.index()).map(Name::new)
}

/// Interns the words, and returns the kind of each one when it is not a macro.
pub(crate) fn intern_all(names: &mut Names, options: &Options) -> Vec<Kind> {
    let mut kinds = Vec::with_capacity(256);
    for word in WORDS.split_ascii_whitespace() {
        names.intern(word.as_bytes());
    }
    let mut keyword = |kind: Kind, parts: &[&str]| {
        let mut spelling = smallvec::SmallVec::<[u8; 32]>::new();
        parts.iter().for_each(|part| spelling.extend_from_slice(part.as_bytes()));
        let name = names.intern(&spelling);
        names.set_tag(name, kind.tag());
        kinds.resize(names.count(), Kind::Identifier);
        kinds[name.index()] = kind;
    };
    use Kind::*;
    let standard = options.dialect.standard;
    let (gnu, c23) = (options.dialect.gnu && options.gnu_keywords, standard >= Standard::C23);
    for kind in Kind::OF_TAG.into_iter().filter(|kind| kind.is_keyword()) {
        let present = match kind {
            Asm => gnu,
            Typeof => gnu || c23,
            Inline => gnu || standard >= Standard::C99,
            Restrict => standard >= Standard::C99,
            TypeofUnqual | Constexpr | True | False | Nullptr => c23,
            _ => true,
        };
        if present {
            keyword(kind, &[kind.text()]);
        }
    }
    let stems = [Asm, Typeof, TypeofUnqual, Inline, Restrict, Const, Volatile, Signed].map(|kind| (kind, kind.text()));
    let others =
        [(Complex, "complex"), (Attribute, "attribute"), (GnuAlignof, "alignof"), (Real, "real"), (Imag, "imag")];
    for (kind, stem) in stems.into_iter().chain(others).chain([(Int128, "int128")]) {
        keyword(kind, &["__", stem]);
        keyword(kind, &["__", stem, "__"]);
    }
    keyword(ThreadLocal, &["__thread"]);
    keyword(Func, &["__FUNCTION__"]);
    if c23 {
        keyword(Bool, &["bool"]);
        keyword(Alignas, &["alignas"]);
        keyword(Alignof, &["alignof"]);
        keyword(StaticAssert, &["static_assert"]);
        keyword(ThreadLocal, &["thread_local"]);
    }
    kinds
}
