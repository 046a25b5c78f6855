//! What is defined before the main file: gcc 12.2's macros for the target and the options, then `-D`
//! and `-U`, then the files of `-imacros` and `-include`.
//!
//! The macros are read as a system header, so a body is never lexed unless it is used.

use std::fmt::{Display, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use brisk_base::Loc;
use brisk_target::{Arch, Features, OptLevel, Position, StackProtector, Target};

use crate::include::HeaderName;
use crate::source::Prelude;
use crate::{Input, MacroOption, OpenMp, Options, Standard};

pub(crate) fn preludes(options: &Options) -> Vec<Prelude> {
    let mut preludes = vec![Prelude::Text { name: "<built-in>", text: built_in(options).into_bytes(), system: true }];
    if !options.macros.is_empty() {
        preludes.push(Prelude::Text { name: "<command-line>", text: command_line(&options.macros), system: false });
    }
    let file = |path: &PathBuf, quiet| {
        let name = HeaderName { path: path.as_os_str().as_bytes().to_vec(), angled: false, loc: Loc::NONE };
        Prelude::File { name, quiet, optional: false }
    };
    preludes.extend(options.macro_files.iter().map(|path| file(path, true)));
    if options.hosted && options.built_in_headers && !options.target.is_macos() {
        let name = HeaderName { path: b"stdc-predef.h".to_vec(), angled: true, loc: Loc::NONE };
        preludes.push(Prelude::File { name, quiet: false, optional: true });
    }
    preludes.extend(options.forced_includes.iter().map(|path| file(path, false)));
    preludes
}

fn command_line(macros: &[MacroOption]) -> Vec<u8> {
    let mut text = Vec::new();
    for option in macros {
        let (MacroOption::Define(argument) | MacroOption::Undefine(argument)) = option;
        let line = argument.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let parts: [&[u8]; 4] = match (option, line.iter().position(|&byte| byte == b'=')) {
            (MacroOption::Undefine(_), _) => [b"#undef ", line, b"", b""],
            (_, Some(equals)) => [b"#define ", &line[..equals], b" ", &line[equals + 1..]],
            (_, None) => [b"#define ", line, b" ", b"1"],
        };
        text.extend(parts.into_iter().flatten());
        // A final backslash must not join the next option to this one.
        text.extend_from_slice(if line.trim_ascii_end().ends_with(b"\\") { b"/**/\n" } else { b"\n" });
    }
    text
}

/// The macros of the architecture, of the system, and of the two together.
fn target_macros(target: &Target) -> [&'static str; 3] {
    macro_rules! files {
        ($($name:literal)*) => { [$(include_str!(concat!("../predefined/", $name, ".h"))),*] };
    }
    let [x86_64, aarch64, linux, macos] = files!("x86_64" "aarch64" "linux" "macos");
    let [x86_64_linux, aarch64_linux, aarch64_macos] = files!("x86_64_linux" "aarch64_linux" "aarch64_macos");
    match (target.arch, target.is_macos()) {
        (Arch::X86_64, false) => [x86_64, linux, x86_64_linux],
        (Arch::X86_64, true) => [x86_64, macos, ""],
        (Arch::Aarch64, false) => [aarch64, linux, aarch64_linux],
        (Arch::Aarch64, true) => [aarch64, macos, aarch64_macos],
    }
}

/// Those that say that there are vector registers.
fn vector_macros(target: &Target) -> &'static str {
    match target.arch {
        _ if target.features.contains(Features::NO_SSE) => "",
        Arch::X86_64 => {
            "#define __MMX__ 1\n#define __MMX_WITH_SSE__ 1\n#define __SSE__ 1\n#define __SSE2__ 1\n\
             #define __SSE_MATH__ 1\n#define __SSE2_MATH__ 1\n"
        }
        Arch::Aarch64 => {
            "#define __ARM_NEON 1\n#define __ARM_FP 14\n#define __ARM_FP16_ARGS 1\n\
             #define __ARM_FP16_FORMAT_IEEE 1\n#define __ARM_FEATURE_FMA 1\n"
        }
    }
}

fn built_in(options: &Options) -> String {
    let target = &options.target;
    let mut text = String::with_capacity(1 << 14);
    if options.predefined_macros {
        text += include_str!("../predefined/common.h");
        text.extend(target_macros(target));
        text += vector_macros(target);
        text += if options.short_wchar { include_str!("../predefined/short_wchar.h") } else { "" };
    }
    let mut define = |name: &str, value: &dyn Display| _ = writeln!(text, "#define {name} {value}");
    let (standard, gnu, code) = (options.dialect.standard, options.dialect.gnu, &options.code);
    define("__STDC__", &1);
    define("__STDC_HOSTED__", &u8::from(options.hosted));
    let version = match standard {
        Standard::C89 => None,
        Standard::C94 => Some("199409L"),
        Standard::C99 => Some("199901L"),
        Standard::C11 => Some("201112L"),
        Standard::C17 => Some("201710L"),
        Standard::C23 => Some("202311L"),
    };
    if options.input == Input::Assembly {
        define("__ASSEMBLER__", &1);
    } else if let Some(version) = version {
        define("__STDC_VERSION__", &version);
        if standard >= Standard::C11 || gnu && standard >= Standard::C99 {
            define("__STDC_UTF_16__", &1);
            define("__STDC_UTF_32__", &1);
        }
    }
    if !options.predefined_macros {
        return text;
    }
    define("__BRISKCC_VERSION__", &concat!('"', env!("CARGO_PKG_VERSION"), '"'));
    define("__BIGGEST_ALIGNMENT__", &if target.is_apple_silicon() { 8 } else { target.vector_size() });
    if target.is_macos() {
        let [major, minor, patch] = target.macos_version.0.map(u32::from);
        // Until 10.10 the last two numbers had one digit each.
        let scale = if (major, minor) < (10, 10) { 10 } else { 100 };
        let release = (major * scale + minor) * scale + patch.min(scale - 1);
        define("__ENVIRONMENT_MAC_OS_X_VERSION_MIN_REQUIRED__", &release);
        define("__ENVIRONMENT_OS_VERSION_MIN_REQUIRED__", &release);
    }
    if options.openmp == OpenMp::Full {
        define("_OPENMP", &201107);
    }
    let gnu89_inline = options.gnu89_inline || standard < Standard::C99;
    let flags = [
        ("linux", gnu && !target.is_macos()),
        ("unix", gnu && !target.is_macos()),
        ("__ARM_NEON__", target.is_apple_silicon() && !target.features.contains(Features::NO_SSE)),
        ("__STRICT_ANSI__", !gnu),
        (if gnu89_inline { "__GNUC_GNU_INLINE__" } else { "__GNUC_STDC_INLINE__" }, true),
        (if code.optimizes() { "__OPTIMIZE__" } else { "__NO_INLINE__" }, true),
        ("__OPTIMIZE_SIZE__", code.level == OptLevel::Size),
        ("__CHAR_UNSIGNED__", !options.has_signed_char()),
        ("__EXCEPTIONS", code.exceptions),
        ("__NO_MATH_ERRNO__", !code.math_errno),
        ("__FAST_MATH__", code.associative_math && code.finite_math && !code.math_errno),
        ("__ASSOCIATIVE_MATH__", code.associative_math),
        ("__NO_SIGNED_ZEROS__", !code.signed_zeros),
        ("__ROUNDING_MATH__", code.rounding_math),
        ("__GCC_HAVE_DWARF2_CFI_ASM", code.unwind_tables),
    ];
    flags.into_iter().filter(|flag| flag.1).for_each(|(name, _)| define(name, &1));
    let position: &[&str] = match code.position {
        _ if target.is_macos() => &["__PIC__", "__pic__"],
        Position::Fixed => &[],
        Position::SharedLibrary => &["__PIC__", "__pic__"],
        Position::Executable => &["__PIC__", "__pic__", "__PIE__", "__pie__"],
    };
    position.iter().for_each(|name| define(name, &2));
    options.target.features.macros().for_each(|name| define(&name, &1));
    match code.stack_protector {
        StackProtector::None => {}
        StackProtector::Plain => define("__SSP__", &1),
        StackProtector::All => define("__SSP_ALL__", &2),
        StackProtector::Strong => define("__SSP_STRONG__", &3),
    }
    if target.arch == Arch::X86_64 && (code.branch_protection || code.return_protection) {
        define("__CET__", &(u8::from(code.branch_protection) + 2 * u8::from(code.return_protection)));
    }
    define("__FINITE_MATH_ONLY__", &u8::from(code.finite_math));
    let conformance = if code.finite_math || code.associative_math || !code.signed_zeros { 0 } else { 2 };
    define("__GCC_IEC_559", &conformance);
    define("__GCC_IEC_559_COMPLEX", &conformance);
    text
}
