//! Everything that the caller decides about one run of the preprocessor.

use std::fmt::Debug;
use std::path::PathBuf;
use std::sync::Arc;

use brisk_target::{Arch, CodeOptions, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standard {
    C89,
    /// C89 with its first amendment, which brought digraphs.
    C94,
    C99,
    C11,
    C17,
    C23,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    pub standard: Standard,
    pub gnu: bool,
}

impl Default for Dialect {
    fn default() -> Self {
        Dialect { standard: Standard::C17, gnu: true }
    }
}

impl Dialect {
    pub fn has_line_comments(self) -> bool {
        self.gnu || self.standard >= Standard::C99
    }

    /// The dialect that `-std=NAME` asks for.
    pub fn named(name: &str) -> Option<Dialect> {
        let (gnu, year) = match name.strip_prefix("iso9899:") {
            Some("199409") => return Some(Dialect { standard: Standard::C94, gnu: false }),
            Some(year) => (false, year.strip_prefix("19").or(year.strip_prefix("20"))?),
            None => name
                .strip_prefix("gnu")
                .map(|year| (true, year))
                .or(Some((false, name.strip_prefix('c').unwrap_or(""))))?,
        };
        let standard = match year {
            "89" | "90" => Standard::C89,
            "99" | "9x" => Standard::C99,
            "11" | "1x" => Standard::C11,
            "17" | "18" => Standard::C17,
            "23" | "24" | "2x" => Standard::C23,
            _ => return None,
        };
        Some(Dialect { standard, gnu })
    }
}

/// One `-D` or `-U`, with the option's argument as written: `NAME`, `NAME=BODY` or `NAME(x)=BODY`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MacroOption {
    Define(Vec<u8>),
    Undefine(Vec<u8>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Input {
    #[default]
    C,
    /// C that has been preprocessed (`.i`): nothing is predefined and no macro is expanded.
    Preprocessed,
    /// Assembly (`.S`): unknown directives and stray characters pass through.
    Assembly,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OpenMp {
    #[default]
    Off,
    /// `-fopenmp-simd`: only `simd` directives count.
    Simd,
    /// `-fopenmp`.
    Full,
}

/// An operator of `#if` that only the front end can answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Query {
    Attribute,
    CAttribute,
    Builtin,
}

/// The value of `__has_attribute(scope::name)` and its like. The names come as they were written.
pub type Answer = fn(query: Query, scope: Option<&[u8]>, name: &[u8]) -> u32;

/// Knows of headers that are in no directory of the search.
pub trait HeaderFinder: Debug + Send + Sync {
    fn find(&self, name: &[u8]) -> Option<PathBuf>;
}

#[derive(Clone, Debug)]
pub struct Options {
    pub input: Input,
    pub dialect: Dialect,
    pub target: Target,
    /// Decides `__OPTIMIZE__`, `__PIC__` and their like. Other flags' macros belong in `macros`.
    pub code: CodeOptions,
    /// `None` leaves it to the target.
    pub char_is_signed: Option<bool>,
    /// `-fshort-wchar`: `wchar_t` is `unsigned short`, and holds UTF-16.
    pub short_wchar: bool,
    pub hosted: bool,
    pub openmp: OpenMp,
    /// `inline` has its meaning from before C99, whatever the dialect.
    pub gnu89_inline: bool,
    /// `-trigraphs`. The strict dialects before C23 have them anyway.
    pub trigraphs: bool,
    /// False for `-fno-asm`: `asm` and `typeof` are ordinary names.
    pub gnu_keywords: bool,
    /// False for `-undef`.
    pub predefined_macros: bool,
    /// `-D` and `-U`, in order.
    pub macros: Vec<MacroOption>,
    /// `-imacros`.
    pub macro_files: Vec<PathBuf>,
    /// `-include`.
    pub forced_includes: Vec<PathBuf>,
    /// `-iquote`. The directories are searched in the order of these fields.
    pub quote_directories: Vec<PathBuf>,
    /// `-I`.
    pub include_directories: Vec<PathBuf>,
    /// `-isystem`.
    pub system_directories: Vec<PathBuf>,
    /// The compiler's own headers; false for `-nostdinc`.
    pub built_in_headers: bool,
    /// The C library's directories, then `-idirafter`.
    pub standard_directories: Vec<PathBuf>,
    /// `-F`: where `<Name/file.h>` may be `Name.framework/Headers/file.h`. Searched after `-I`.
    pub framework_directories: Vec<PathBuf>,
    /// `-iframework`, then the system's. Searched last.
    pub system_framework_directories: Vec<PathBuf>,
    /// Asked for a system header that no directory has.
    pub last_resort: Option<Arc<dyn HeaderFinder>>,
    /// `--embed-dir`.
    pub embed_directories: Vec<PathBuf>,
    /// A header that is not found is listed as a dependency, and is no error (`-MG`).
    pub missing_headers_are_generated: bool,
    /// `-H`: fills [`crate::Preprocessor::header_outline`].
    pub outlines_headers: bool,
    /// `-fmacro-prefix-map`: old and new prefixes for `__FILE__`. The last match wins.
    pub prefix_map: Vec<(PathBuf, PathBuf)>,
    /// The value of `SOURCE_DATE_EPOCH`, which replaces the clock.
    pub source_date: Option<i64>,
    pub max_include_depth: u32,
    pub answer: Answer,
    /// Attributes that plugins read: `name`, which is also `gnu::name`, or `scope::name`.
    pub extra_attributes: Vec<String>,
}

impl Options {
    pub fn has_signed_char(&self) -> bool {
        self.char_is_signed.unwrap_or(self.target.char_is_signed())
    }

    pub fn has_extra_attribute(&self, scope: Option<&[u8]>, name: &[u8]) -> bool {
        fn plain(word: &[u8]) -> &[u8] {
            word.strip_prefix(b"__").and_then(|rest| rest.strip_suffix(b"__")).unwrap_or(word)
        }
        let wanted = (scope.map(plain).filter(|&scope| scope != b"gnu"), plain(name));
        self.extra_attributes.iter().any(|known| match known.split_once("::") {
            Some((scope, name)) => wanted == (Some(scope.as_bytes()), name.as_bytes()),
            None => wanted == (None, known.as_bytes()),
        })
    }

    /// Whether a builtin belongs to another architecture than the target's.
    #[inline]
    pub fn is_foreign_builtin(&self, name: &[u8]) -> bool {
        self.target.arch != Arch::X86_64
            && (name.starts_with(b"__builtin_ia32_")
                || name.starts_with(b"__builtin_cpu_")
                || name == b"__builtin_dwarf_cfa")
    }
}

impl Default for Options {
    fn default() -> Self {
        Options {
            input: Input::C,
            dialect: Dialect::default(),
            target: Target::HOST,
            code: CodeOptions::default(),
            char_is_signed: None,
            short_wchar: false,
            hosted: true,
            openmp: OpenMp::Off,
            gnu89_inline: false,
            trigraphs: false,
            gnu_keywords: true,
            predefined_macros: true,
            macros: Vec::new(),
            macro_files: Vec::new(),
            forced_includes: Vec::new(),
            quote_directories: Vec::new(),
            include_directories: Vec::new(),
            system_directories: Vec::new(),
            built_in_headers: true,
            standard_directories: Vec::new(),
            framework_directories: Vec::new(),
            system_framework_directories: Vec::new(),
            last_resort: None,
            embed_directories: Vec::new(),
            missing_headers_are_generated: false,
            outlines_headers: false,
            prefix_map: Vec::new(),
            source_date: None,
            extra_attributes: Vec::new(),
            max_include_depth: 200,
            answer: |_, _, _| 0,
        }
    }
}

/// What `-E` writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PrintOptions {
    /// `-P`.
    pub no_line_markers: bool,
    /// `-C`.
    pub comments: bool,
    pub definitions: Definitions,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Definitions {
    #[default]
    Hidden,
    /// `-dD`: each `#define` and `#undef` stays in the text.
    Kept,
    /// `-dM`: no text, only the macros that are defined at the end.
    Only,
}

/// What the rule for make says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RuleOptions {
    /// As they are to be written; [`crate::escape_for_make`] makes one from a path.
    pub targets: Vec<Vec<u8>>,
    /// True for `-M` and `-MD`, false for `-MM` and `-MMD`.
    pub system_headers: bool,
    /// `-MP`.
    pub phony_targets: bool,
}
