//! The table of options. The parser, `--help`, the manual page, the completions and the suggestions all
//! read it, so a new option is one row. The first row that fits an argument is taken, and the rows that
//! builds use most come first.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::cpp::{self, Definitions, Dialect, MacroOption, OpenMp};
use crate::link::Product;
use crate::opt::{Bisection, DumpFormat};
use crate::source::Format;
use crate::target::{Arch, OptLevel, Position, StackProtector, System, Target, TlsModel, Version};

use super::extension::{Listing, add_items};
use super::{Backend, Invocation, Problem, Stop, Word};
use crate::driver::query::Query;

pub struct Flag {
    pub name: &'static str,
    /// What the documentation calls the value.
    pub value: &'static str,
    /// Empty for another spelling of a documented row.
    pub help: &'static str,
    pub(super) action: Action,
}

type Applied = Result<(), Problem>;

pub(super) enum Action {
    Plain(fn(&mut Invocation)),
    /// `-fNAME` or `-fno-NAME`, and the same with `-m`.
    Switch(fn(&mut Invocation, bool)),
    Valued(Form, fn(&mut Invocation, Word) -> Applied),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// `-std=c99`
    Joined,
    /// `-O2` or `-O`
    Optional,
    /// `-Xlinker word`
    Separate,
    /// `-Ifolder` or `-I folder`
    Either,
    /// `--sysroot=folder` or `--sysroot folder`
    Long,
}
use Form::{Either, Joined, Long, Optional, Separate};

pub struct Section {
    pub title: &'static str,
    pub flags: &'static [Flag],
}

const fn plain(name: &'static str, help: &'static str, apply: fn(&mut Invocation)) -> Flag {
    Flag { name, value: "", help, action: Action::Plain(apply) }
}

const fn switch(name: &'static str, help: &'static str, apply: fn(&mut Invocation, bool)) -> Flag {
    Flag { name, value: "", help, action: Action::Switch(apply) }
}

const fn valued(
    name: &'static str,
    form: Form,
    value: &'static str,
    help: &'static str,
    apply: fn(&mut Invocation, Word) -> Applied,
) -> Flag {
    Flag { name, value, help, action: Action::Valued(form, apply) }
}

/// A row whose value cannot be wrong.
macro_rules! any {
    ($name:literal, $form:expr, $value:literal, $help:literal, |$it:pat_param, $word:pat_param| $effect:expr) => {
        valued($name, $form, $value, $help, |$it, $word| {
            $effect;
            Ok(())
        })
    };
}

pub fn flags() -> impl Iterator<Item = &'static Flag> {
    SECTIONS.iter().flat_map(|section| section.flags)
}

/// The row for an argument, and the value that is joined to it.
pub fn find(word: &[u8]) -> Option<(&'static Flag, &[u8])> {
    let letter = word.get(1);
    flags().filter(|flag| flag.name.as_bytes().get(1) == letter).find_map(|flag| Some((flag, flag.tail_of(word)?)))
}

/// Like [`find`], but a name of one or two letters is not taken for the start of a longer word.
pub fn find_long(word: &[u8]) -> Option<(&'static Flag, &[u8])> {
    find(word).filter(|(flag, _)| flag.name.len() > 3)
}

impl Flag {
    fn tail_of<'w>(&self, word: &'w [u8]) -> Option<&'w [u8]> {
        let name = self.name.as_bytes();
        match self.action {
            Action::Plain(_) | Action::Valued(Separate, _) => (word == name).then_some(&[]),
            Action::Switch(_) => (word == name || word[2..].strip_prefix(b"no-") == Some(&name[2..])).then_some(&[]),
            Action::Valued(Long, _) if word != name => word.strip_prefix(name)?.strip_prefix(b"="),
            Action::Valued(..) => word.strip_prefix(name),
        }
    }

    pub fn form(&self) -> Option<Form> {
        if let Action::Valued(form, _) = self.action { Some(form) } else { None }
    }

    pub fn negation(&self) -> Option<String> {
        matches!(self.action, Action::Switch(_)).then(|| format!("{}no-{}", &self.name[..2], &self.name[2..]))
    }
}

#[rustfmt::skip]
pub static SECTIONS: &[Section] = &[
    Section { title: "Common", flags: &[
        plain("-c", "Compile to an object file; do not link", |it| it.stop_at(Stop::Object)),
        plain("-S", "Compile to assembly", |it| it.stop_at(Stop::Assembly)),
        plain("-E", "Only preprocess", |it| it.stop_at(Stop::Preprocess)),
        any!("-o", Either, "FILE", "Write the output to FILE", |it, word| it.output = Some(Path::new(word))),
        plain("-run", "Compile and run the next file, with the arguments after it", |it| it.run = Some(Vec::new())),
        valued("-O", Optional, "LEVEL", "Optimize: 0 (the default), 1 or g, 2, 3, s or z, fast", set_level),
        valued("-g", Optional, "LEVEL", "Write debugging information; -gdwarf-4 for DWARF 4, -g0 for none", set_debugging),
        any!("-I", Either, "DIR", "Search DIR for headers", |it, word| it.compile.preprocessor.include_directories.push(word.into())),
        any!("-D", Either, "NAME[=BODY]", "Define a macro", |it, word| it.compile.preprocessor.macros.push(MacroOption::Define(word.as_bytes().into()))),
        any!("-U", Either, "NAME", "Undefine a macro", |it, word| it.compile.preprocessor.macros.push(MacroOption::Undefine(word.as_bytes().into()))),
        any!("-L", Either, "DIR", "Search DIR for libraries", |it, word| it.link.directories.push(word.into())),
        any!("-l", Either, "NAME", "Link the library libNAME", |it, word| it.add_linker_argument(&["-l".as_ref(), word])),
        valued("-std=", Joined, "DIALECT", "c89, c99, c11, c17, c23, or gnu89 to gnu23; the default is gnu17", set_dialect),
        any!("-Wl,", Joined, "A,B", "Pass arguments to the linker", |it, word| commas(word).for_each(|word| it.add_linker_argument(&[word]))),
        any!("-Wa,", Joined, "A,B", "Pass arguments to the assembler", |it, word| it.assembler_arguments.extend(commas(word))),
        valued("-Wp,", Joined, "A,B", "Pass arguments to the preprocessor", |it, word| it.read_preprocessor_flags(&mut commas(word)).map_err(Problem::Other)),
        valued("-W", Optional, "NAME", "Warn: -Wall, -Wextra, -Wshadow, -Wno-unused, -Werror, -Werror=vla", set_warning),
        plain("-w", "Do not warn", |it| it.compile.diagnostics.silent = true),
        plain("-shared", "Link a shared library; compile its code with -fPIC", |it| it.link.product = Product::SharedLibrary),
        plain("-static", "Link no shared libraries", |it| it.link.is_static = true),
        plain("-pthread", "Compile and link for threads", |it| it.link.threads = true),
        plain("-v", "Show the version, the header search path and the link command", |it| it.verbose = true),
    ]},
    Section { title: "Preprocessor", flags: &[
        plain("-MD", "Also write a rule for make, to a file ending in .d", |it| want_rule(it, true)),
        plain("-MMD", "The same, without system headers", |it| want_rule(it, false)),
        plain("-M", "Write only a rule for make", |it| want_only_rule(it, true)),
        plain("-MM", "The same, without system headers", |it| want_only_rule(it, false)),
        any!("-MF", Either, "FILE", "Write the rule to FILE", |it, word| it.dependencies.file = Some(Path::new(word))),
        any!("-MT", Either, "TARGET", "Name the rule's target", |it, word| it.dependencies.rule.targets.push(word.as_bytes().into())),
        any!("-MQ", Either, "TARGET", "The same, quoted for make", |it, word| it.dependencies.rule.targets.push(cpp::escape_for_make(word.as_bytes()))),
        plain("-MP", "Add an empty rule for each header", |it| it.dependencies.rule.phony_targets = true),
        plain("-MG", "List a missing header as a dependency", |it| it.compile.preprocessor.missing_headers_are_generated = true),
        plain("-H", "Show each header as it is read", |it| it.compile.preprocessor.outlines_headers = true),
        any!("-include", Either, "FILE", "Include FILE first", |it, word| it.compile.preprocessor.forced_includes.push(word.into())),
        any!("-imacros", Either, "FILE", "Take only FILE's macros", |it, word| it.compile.preprocessor.macro_files.push(word.into())),
        any!("-iquote", Either, "DIR", "Search DIR for headers in quotes", |it, word| it.compile.preprocessor.quote_directories.push(word.into())),
        any!("-isystem", Either, "DIR", "Search DIR for system headers", |it, word| it.compile.preprocessor.system_directories.push(word.into())),
        any!("-idirafter", Either, "DIR", "Search DIR last", |it, word| it.compile.preprocessor.standard_directories.push(word.into())),
        any!("-isysroot", Either, "DIR", "Find the C library's headers under DIR", |it, word| it.pending.target.header_sysroot = Some(Path::new(word))),
        any!("-F", Either, "DIR", "Search DIR for frameworks, on macOS", |it, word| { it.compile.preprocessor.framework_directories.push(word.into()); it.framework_arguments(&["-F".as_ref(), word]) }),
        any!("-iframework", Either, "DIR", "", |it, word| it.compile.preprocessor.system_framework_directories.push(word.into())),
        any!("--embed-dir", Long, "DIR", "Search DIR for #embed", |it, word| it.compile.preprocessor.embed_directories.push(word.into())),
        plain("-nostdinc", "Do not search the standard folders for headers", |it| it.pending.no_standard_headers = true),
        plain("-undef", "Predefine only the standard's macros", |it| it.compile.preprocessor.predefined_macros = false),
        plain("-trigraphs", "Replace trigraphs", |it| it.compile.preprocessor.trigraphs = true),
        plain("-P", "With -E, write no line markers", |it| it.print.no_line_markers = true),
        plain("-C", "With -E, keep comments", |it| it.print.comments = true),
        plain("-CC", "", |it| it.print.comments = true),
        plain("-dM", "With -E, write only the macros", |it| it.print.definitions = Definitions::Only),
        plain("-dD", "With -E, keep the definitions of macros", |it| it.print.definitions = Definitions::Kept),
        plain("-cpp", "", |_| {}),
        valued("-Xpreprocessor", Separate, "WORD", "", |it, word| it.read_preprocessor_flags(&mut [word].into_iter()).map_err(Problem::Other)),
        plain("-fpreprocessed", "The C files have been preprocessed", |it| it.compile.preprocessed = true),
        valued("-fmax-include-depth=", Joined, "N", "Let includes nest N deep", |it, word| set(&mut it.compile.preprocessor.max_include_depth, number(word))),
        valued("-ffile-prefix-map=", Joined, "OLD=NEW", "Rewrite paths in __FILE__ and in debugging information", |it, word| map_macro_paths(it, word).and(map_debug_paths(it, word))),
        valued("-fmacro-prefix-map=", Joined, "OLD=NEW", "Rewrite paths in __FILE__", map_macro_paths),
        valued("-fdebug-prefix-map=", Joined, "OLD=NEW", "Rewrite paths in debugging information", map_debug_paths),
    ]},
    Section { title: "Language", flags: &[
        valued("-x", Either, "LANGUAGE", "Read the next files as c, c-header, cpp-output, assembler or assembler-with-cpp; none to go by suffix", set_language),
        plain("-ansi", "The same as -std=c89", |it| it.compile.preprocessor.dialect = Dialect { standard: cpp::Standard::C89, gnu: false }),
        plain("-pedantic", "Warn of what the standard forbids", |it| { it.compile.diagnostics.apply("pedantic"); }),
        plain("-pedantic-errors", "Refuse what the standard forbids", |it| it.compile.diagnostics.pedantic_errors = true),
        switch("-fpermissive", "Only warn of implicit declarations and mismatched pointers", |it, on| it.compile.diagnostics.permissive = on),
        switch("-ffreestanding", "Assume no C library", |it, on| set_hosted(it, !on)),
        switch("-fhosted", "", set_hosted),
        switch("-fbuiltin", "Know the C library's functions", |it, on| it.compile.code.builtins = on),
        any!("-fno-builtin-", Joined, "NAME", "Do not know this one function", |it, word| it.compile.language.no_builtin.push(word.to_string_lossy().into())),
        switch("-fsigned-char", "Make char signed", |it, on| it.compile.preprocessor.char_is_signed = Some(on)),
        switch("-funsigned-char", "Make char unsigned", |it, on| it.compile.preprocessor.char_is_signed = Some(!on)),
        switch("-fsigned-bitfields", "", |it, on| it.compile.language.unsigned_bit_fields = !on),
        switch("-funsigned-bitfields", "Make plain bit-fields unsigned", |it, on| it.compile.language.unsigned_bit_fields = on),
        switch("-fshort-enums", "Give each enum the smallest type that holds it", |it, on| it.compile.language.short_enums = on),
        switch("-fshort-wchar", "Make wchar_t an unsigned short", |it, on| it.compile.preprocessor.short_wchar = on),
        switch("-fpack-struct", "Pack all structs", |it, on| it.compile.language.pack_struct = on.then_some(1)),
        valued("-fpack-struct=", Joined, "N", "Align members to N bytes at most", |it, word| set(&mut it.compile.language.pack_struct, choice(word, "1, 2, 4, 8 or 16", &[1, 2, 4, 8, 16]).map(Some))),
        switch("-fms-extensions", "Let a tag or a typedef name declare an anonymous member", |it, on| it.compile.language.ms_extensions = on),
        switch("-flax-vector-conversions", "Convert between vectors of one size without a cast", |it, on| it.compile.language.lax_vector_conversions = on),
        switch("-fkeep-inline-functions", "Emit static inline functions that are not used", |it, on| it.compile.language.keep_inline_functions = on),
        switch("-fgnu89-inline", "Give inline its meaning from before C99", |it, on| it.compile.preprocessor.gnu89_inline = on),
        switch("-fasm", "Make asm and typeof keywords", |it, on| it.compile.preprocessor.gnu_keywords = on),
        switch("-fopenmp", "Obey OpenMP's directives, and link libgomp", |it, on| it.compile.preprocessor.openmp = if on { OpenMp::Full } else { OpenMp::Off }),
        switch("-fopenmp-simd", "Obey only its simd directives", |it, on| if it.compile.preprocessor.openmp != OpenMp::Full { it.compile.preprocessor.openmp = if on { OpenMp::Simd } else { OpenMp::Off } }),
        switch("-fwrapv", "Let signed arithmetic wrap", |it, on| it.compile.code.wrapping_overflow = on),
        switch("-ftrapv", "Abort if signed arithmetic overflows", |it, on| { it.compile.code.trapping_overflow = on; it.compile.code.wrapping_overflow &= !on }),
        switch("-fstrict-overflow", "The opposite of -fwrapv", |it, on| it.compile.code.wrapping_overflow = !on),
        switch("-fstrict-aliasing", "Assume that objects of different types do not overlap; the default from -O2", |it, on| it.pending.strict_aliasing = Some(on)),
        switch("-fdelete-null-pointer-checks", "Assume that a pointer which was followed is not null", |it, on| want_pass(it, "null-checks", on)),
        switch("-ffast-math", "All of the next four freedoms", set_fast_math),
        switch("-fmath-errno", "Expect math functions to set errno", |it, on| it.compile.code.math_errno = on),
        switch("-fassociative-math", "Regroup floating arithmetic", |it, on| it.compile.code.associative_math = on),
        switch("-ffinite-math-only", "Assume no NaN and no infinity", |it, on| it.compile.code.finite_math = on),
        switch("-fsigned-zeros", "Keep the sign of zero", |it, on| it.compile.code.signed_zeros = on),
        switch("-funsafe-math-optimizations", "", set_unsafe_math),
        switch("-frounding-math", "Allow for a rounding mode that changes", |it, on| it.compile.code.rounding_math = on),
    ]},
    Section { title: "Code generation", flags: &[
        switch("-fPIC", "Compile for a shared library", |it, on| set_position(it, on, Position::SharedLibrary)),
        switch("-fpic", "", |it, on| set_position(it, on, Position::SharedLibrary)),
        switch("-fPIE", "Compile for a position-independent executable; the default", |it, on| set_position(it, on, Position::Executable)),
        switch("-fpie", "", |it, on| set_position(it, on, Position::Executable)),
        valued("-fvisibility=", Joined, "KIND", "Give symbols default, hidden, protected or internal visibility", set_visibility),
        switch("-fcommon", "Merge tentative definitions across files", |it, on| it.compile.language.common = on),
        switch("-fsemantic-interposition", "Let another module replace a shared library's functions", |it, on| it.compile.code.semantic_interposition = on),
        switch("-fplt", "Call other modules through the PLT", |it, on| it.compile.code.plt = on),
        valued("-ftls-model=", Joined, "MODEL", "global-dynamic, local-dynamic, initial-exec or local-exec", set_tls_model),
        switch("-ffunction-sections", "Give each function a section", |it, on| it.compile.code.function_sections = on),
        switch("-fdata-sections", "Give each variable a section", |it, on| it.compile.code.data_sections = on),
        switch("-fomit-frame-pointer", "Keep no frame pointer; the default from -O1 on x86-64 Linux", |it, on| it.pending.keep_frame_pointer = Some(!on)),
        switch("-fasynchronous-unwind-tables", "Write unwind tables; the default", |it, on| it.compile.code.unwind_tables = on),
        switch("-funwind-tables", "", |it, on| it.compile.code.unwind_tables |= on),
        switch("-fexceptions", "Run cleanup attributes when an exception or a cancelled thread unwinds a frame", |it, on| it.compile.code.exceptions = on),
        switch("-fstack-protector", "Check a canary in functions with a buffer", |it, on| it.compile.code.stack_protector = if on { StackProtector::Plain } else { StackProtector::None }),
        plain("-fstack-protector-strong", "Also in those that take a local's address", |it| it.compile.code.stack_protector = StackProtector::Strong),
        plain("-fstack-protector-all", "In all functions", |it| it.compile.code.stack_protector = StackProtector::All),
        valued("-ftrivial-auto-var-init=", Joined, "FILL", "Start locals as zero, as a pattern, or uninitialized", |it, word| set(&mut it.compile.code.local_fill, choice(word, "zero, pattern or uninitialized", &[Some(0), Some(0xfe), None]))),
        switch("-fstack-clash-protection", "Touch each page as the stack grows", |it, on| it.compile.code.stack_clash_protection = on),
        valued("-fcf-protection", Optional, "=KIND", "Mark code for CET: full, branch, return or none", set_control_flow_protection),
        switch("-finline", "Inline functions", |it, on| want_pass(it, "inline", on)),
        switch("-ftree-vectorize", "Vectorize loops", |it, on| want_pass(it, "vectorize", on)),
        switch("-ftree-loop-vectorize", "", |it, on| want_pass(it, "vectorize", on)),
        switch("-flto", "Optimize the whole program again when it is linked; not with -g", want_whole_program),
        any!("-flto=", Joined, "JOBS", "", |it, _| want_whole_program(it, true)),
        switch("-funroll-loops", "Unroll loops", |it, on| want_pass(it, "unroll", on)),
        switch("-ftree-loop-distribute-patterns", "Turn loops into calls of memset and memcpy", |it, on| want_pass(it, "idioms", on)),
        switch("-fjump-tables", "Use tables for switch statements", |it, on| it.compile.code.jump_tables = on),
        switch("-foptimize-sibling-calls", "Turn a last call into a jump", |it, on| it.compile.code.sibling_calls = on),
    ]},
    Section { title: "Target", flags: &[
        valued("--target", Long, "TRIPLE", "x86_64-linux-gnu, aarch64-linux-gnu, either with musl, arm64-apple-darwin or x86_64-apple-darwin", set_target),
        valued("-target", Separate, "TRIPLE", "", set_target),
        valued("-arch", Separate, "NAME", "", |it, word| set(&mut it.pending.target.arch, Arch::parse(text(word)?).map(Some).ok_or(Problem::BadValue("arm64 or x86_64")))),
        valued("-mmacosx-version-min=", Joined, "VERSION", "Run on this release of macOS and later ones", set_macos_version),
        valued("-mmacos-version-min=", Joined, "VERSION", "", set_macos_version),
        plain("-mmusl", "", |it| it.pending.target.system = Some(System::LinuxMusl)),
        plain("-mglibc", "", |it| it.pending.target.system = Some(System::LinuxGnu)),
        any!("--sysroot", Long, "DIR", "Find the C library under DIR", |it, word| it.pending.target.sysroot = Some(Path::new(word))),
        valued("-march=", Joined, "CPU", "Use CPU's instructions: x86-64-v3, haswell, armv8.2-a+crypto, native and others", |it, word| set(&mut it.pending.target.architecture, text(word).map(Some))),
        valued("-mcpu=", Joined, "CPU", "The same on AArch64, as in -mcpu=cortex-a72", |it, word| set(&mut it.pending.target.processor, text(word).map(Some))),
        valued("-masm=", Joined, "SYNTAX", "Read inline assembly as att or intel", |it, word| set(&mut it.compile.code.intel_syntax, choice(word, "att or intel", &[false, true]))),
        switch("-mred-zone", "Use the 128 bytes below the stack pointer", |it, on| it.compile.code.red_zone = on),
        switch("-mms-bitfields", "Lay out bit-fields as Microsoft's compiler does", |it, on| it.compile.language.ms_bit_fields = on),
        switch("-mstackrealign", "Expect callers to leave the stack aligned to a word only", |it, on| it.compile.language.realigns_stack = on),
        valued("-m", Joined, "FEATURE", "Use an extension, as in -mavx2, or avoid it, as in -mno-avx2", |it, word| text(word).map(|name| it.pending.target.switches.push(name))),
        any!("-Xassembler", Separate, "WORD", "", |it, word| it.assembler_arguments.push(word)),
        switch("-fintegrated-as", "Assemble files with the built-in assembler, not GNU as; the default", |it, on| it.external_assembler = !on),
    ]},
    Section { title: "Back ends", flags: &[
        valued("--backend", Long, "NAME", "Generate code through native (the default), c, llvm or gcc", |it, word| set(&mut it.backend.kind, choice(word, "native, c, llvm or gcc", &[Backend::Native, Backend::C, Backend::Llvm, Backend::Gcc]))),
        any!("--backend-tool", Long, "COMMAND", "The C compiler or the LLVM tool to run, or the path of libgccjit", |it, word| it.backend.tool.command = super::response::split(word.as_bytes()).into_iter().map(Into::into).collect()),
        any!("-Xbackend", Separate, "WORD", "Pass one argument to that tool", |it, word| it.backend.tool.arguments.push(word.into())),
        plain("-emit-llvm", "With -S, write LLVM's IR; with -c, its bitcode", |it| it.backend.tool.emit_llvm = true),
        switch("-fbackend-report", "List the functions that went through the native back end instead", |it, on| it.backend.reports = on),
        any!("-fdump-ipa-", Joined, "PASS", "", |it, word| pass_to_gcc(it, "-fdump-ipa-", word)),
        any!("-fopt-info", Optional, "-KIND", "", |it, word| pass_to_gcc(it, "-fopt-info", word)),
    ]},
    Section { title: "Linking", flags: &[
        plain("-pie", "Link a position-independent executable; the default", |it| it.pending.no_pie = false),
        plain("-no-pie", "Link an executable for a fixed address", |it| it.pending.no_pie = true),
        plain("-static-pie", "Link a static, position-independent executable", |it| (it.pending.static_pie, it.link.is_static) = (true, true)),
        plain("-r", "Link objects into one object", |it| it.link.product = Product::Relocatable),
        plain("-rdynamic", "Export all symbols from an executable", |it| it.add_linker_argument(&["--export-dynamic".as_ref()])),
        plain("-export-dynamic", "", |it| it.add_linker_argument(&["--export-dynamic".as_ref()])),
        plain("-s", "Leave out the symbol table", |it| it.add_linker_argument(&["-s".as_ref()])),
        plain("-nostartfiles", "Link no start files", |it| it.link.no_start_files = true),
        plain("-nodefaultlibs", "Link neither the C library nor the compiler's runtime", |it| it.link.no_default_libraries = true),
        plain("-nostdlib", "Both of those", |it| (it.link.no_start_files, it.link.no_default_libraries) = (true, true)),
        plain("-nolibc", "Do not link the C library", |it| it.link.no_c_library = true),
        any!("-framework", Separate, "NAME", "Link a framework, on macOS", |it, word| it.framework_arguments(&["-framework".as_ref(), word])),
        plain("-dynamiclib", "", |it| it.link.product = Product::SharedLibrary),
        plain("-static-libgcc", "Link the compiler's runtime statically", |it| it.link.static_runtime = true),
        any!("-fuse-ld=", Joined, "LINKER", "Use an installed linker: bfd, gold, lld, mold, or a path", |it, word| it.link.linker = Some(word.into())),
        any!("-B", Either, "DIR", "Look in DIR first for start files, libraries, ld and as", |it, word| it.link.prefixes.push(word.into())),
        any!("-Xlinker", Separate, "WORD", "Pass one argument to the linker", |it, word| it.add_linker_argument(&[word])),
        any!("-T", Either, "SCRIPT", "Use a linker script", |it, word| it.add_linker_argument(&["-T".as_ref(), word])),
        any!("-e", Either, "SYMBOL", "Start the program at SYMBOL", |it, word| it.add_linker_argument(&["--entry=".as_ref(), word])),
        any!("-u", Either, "SYMBOL", "Link as if SYMBOL were used", |it, word| it.add_linker_argument(&["--undefined=".as_ref(), word])),
        any!("-z", Either, "KEYWORD", "The same as -Wl,-z,KEYWORD", |it, word| it.add_linker_argument(&["-z".as_ref(), word])),
    ]},
    Section { title: "Messages", flags: &[
        plain("-fsyntax-only", "Check the code, and write nothing", |it| it.stop_at(Stop::Check)),
        valued("-fmax-errors=", Joined, "N", "Stop after N errors", |it, word| set(&mut it.compile.diagnostics.max_errors, number(word))),
        switch("-fdiagnostics-color", "", |it, on| it.pending.color = Some(on)),
        valued("-fdiagnostics-color=", Joined, "WHEN", "Colour messages: always, never or auto", |it, word| set(&mut it.pending.color, choice(word, "always, never or auto", &[Some(true), Some(false), None]))),
        valued("-fdiagnostics-format=", Joined, "FORMAT", "text, json or sarif-stderr", |it, word| set(&mut it.compile.diagnostics.format, choice(word, "text, json or sarif-stderr", &[Format::Text, Format::Json, Format::Sarif]))),
        switch("-fdiagnostics-show-caret", "Show the source under each message; the default", |it, on| it.compile.diagnostics.hide_source = !on),
        plain("-fdiagnostics-plain-output", "", |it| (it.compile.diagnostics.hide_source, it.pending.color) = (true, Some(false))),
    ]},
    Section { title: "Looking inside", flags: &[
        plain("--lex", "Stop after reading tokens", |it| it.stop_at(Stop::Tokens)),
        plain("--parse", "Stop after parsing, and report only syntax errors", |it| it.stop_at(Stop::Syntax)),
        plain("--validate", "Stop after checking", |it| it.stop_at(Stop::Check)),
        plain("--tacky", "Stop after making the IR", |it| it.stop_at(Stop::Ir)),
        plain("--codegen", "Stop after generating code", |it| it.stop_at(Stop::Code)),
        plain("-save-temps", "Keep NAME.i and NAME.s", |it| it.save_temporaries = true),
        valued("-save-temps=", Joined, "", "", |it, word| set(&mut it.save_temporaries, choice(word, "obj or cwd", &[true, true]))),
        plain("--debug", "The same as -save-temps", |it| it.save_temporaries = true),
        valued("-fdump-tree-", Joined, "PASS", "Write the tree (original) or the IR (gimple, ssa, optimized, all, or after a pass); PASS-graph writes Graphviz", |it, word| add_dump(it, "-fdump-tree-", word).map(|()| it.dumps_ir = true)),
        valued("-fdump-rtl-", Joined, "PASS", "Write the machine IR after a pass, or after all", |it, word| add_dump(it, "-fdump-rtl-", word).map(|()| it.dumps_machine_ir = true)),
        valued("-fdisable-pass=", Joined, "A,B", "Do not run these passes", |it, word| text(word).map(|names| it.compile.passes.disabled.extend(names.split(',').map(String::from)))),
        any!("-fplugin=", Joined, "PATH", "Load a plugin", |it, word| it.extension.plugins.push(word.into())),
        any!("-fplugin-arg-", Joined, "NAME-KEY=VALUE", "Give an argument to a plugin", |it, word| it.extension.arguments.push(word.as_bytes())),
        plain("-print-plugin-header", "Show brisk-plugin.h, for building a plugin with another compiler", |it| it.queries.push(Query::Constant(brisk_passes::HEADER.trim_end()))),
        switch("-finstrument-functions", "Call __cyg_profile_func_enter and __cyg_profile_func_exit in every function", |it, on| it.extension.instruments = on),
        any!("-finstrument-functions-exclude-function-list=", Joined, "A,B", "But not in those whose names contain one of these", |it, word| add_items(&mut it.extension.instrumentation.excluded_functions, &word.to_string_lossy())),
        any!("-finstrument-functions-exclude-file-list=", Joined, "A,B", "Nor in those whose files' names do", |it, word| add_items(&mut it.extension.instrumentation.excluded_files, &word.to_string_lossy())),
        switch("-fmetadata", "Store the exported symbols and their types in the object", |it, on| it.compile.metadata = on),
        plain("--symbols", "Show the metadata of objects, libraries and executables, as JSON", |it| it.listing = Some(Listing::Json)),
        valued("--symbols=", Joined, "FORMAT", "Show it as json, or as a C header", |it, word| set(&mut it.listing, match word.as_bytes() {
            b"json" => Ok(Some(Listing::Json)),
            b"header" => Ok(Some(Listing::Header)),
            _ => Err(Problem::BadValue("json or header")),
        })),
        valued("-fbisect=", Optional, "BITS", "Optimize only the functions whose name's hash ends in these binary digits", set_bisection),
        switch("-fchecking", "Run every verifier", |it, on| it.compile.code.checking = on),
        switch("-ftime-report", "Show the time that each pass takes", |it, on| it.compile.passes.time_report = on),
        valued("--param", Long, "", "", |_, _| Ok(())),
    ]},
    Section { title: "Questions", flags: &[
        plain("--help", "Show the common options; with -v, all of them", |it| it.queries.push(Query::Help)),
        valued("--help=", Joined, "FORMAT", "Show all options as text (all), man or markdown, or write completions for bash, zsh or fish", ask_for_manual),
        plain("--version", "Show the version", |it| it.queries.push(Query::Version)),
        plain("-dumpversion", "Show the major version of the gcc that briskcc stands in for", |it| it.queries.push(Query::Constant("12"))),
        plain("-dumpfullversion", "Show its whole version", |it| it.queries.push(Query::Constant(crate::driver::query::GCC_VERSION))),
        plain("-dumpmachine", "Show the target", |it| it.queries.push(Query::Triple)),
        plain("-print-search-dirs", "Show where programs and libraries are sought", |it| it.queries.push(Query::SearchDirectories)),
        any!("-print-file-name", Long, "NAME", "Show where a library or start file is", |it, word| it.queries.push(Query::File(word))),
        any!("-print-prog-name", Long, "NAME", "Show where a program such as ld is", |it, word| it.queries.push(Query::Program(word))),
        plain("-print-libgcc-file-name", "Show where the compiler's runtime is", |it| it.queries.push(Query::File("libgcc.a".as_ref()))),
        plain("-print-multiarch", "Show Debian's name for the target", |it| it.queries.push(Query::Multiarch)),
        plain("-print-multi-os-directory", "Show the way from lib to the target's libraries", |it| it.queries.push(Query::LibraryFolder)),
        plain("-print-multi-directory", "", |it| it.queries.push(Query::Constant("."))),
        plain("-print-multi-lib", "", |it| it.queries.push(Query::Constant(".;"))),
        plain("-print-sysroot", "Show the sysroot", |it| it.queries.push(Query::Sysroot)),
        plain("--verbose", "", |it| it.verbose = true),
    ]},
];

fn set<T>(place: &mut T, value: Result<T, Problem>) -> Applied {
    value.map(|value| *place = value)
}

fn text(word: Word) -> Result<&'static str, Problem> {
    word.to_str().ok_or(Problem::Unknown)
}

fn number(word: Word) -> Result<u32, Problem> {
    text(word)?.parse().map_err(|_| Problem::BadValue("a number"))
}

/// The one of `values` whose place among `names`, written as "a, b or c", the word has.
fn choice<T: Copy>(word: Word, names: &'static str, values: &[T]) -> Result<T, Problem> {
    let mut choices = names.split([',', ' ']).filter(|name| !matches!(*name, "" | "or")).zip(values);
    choices.find(|(name, _)| word == *name).map(|(_, &value)| value).ok_or(Problem::BadValue(names))
}

fn commas(word: Word) -> impl Iterator<Item = Word> {
    word.as_bytes().split(|&byte| byte == b',').filter(|piece| !piece.is_empty()).map(OsStr::from_bytes)
}

fn set_level(it: &mut Invocation, word: Word) -> Applied {
    it.compile.code.level = match text(word)? {
        "0" => OptLevel::O0,
        "" | "1" | "g" => OptLevel::O1,
        "2" => OptLevel::O2,
        "s" | "z" => OptLevel::Size,
        "fast" => {
            set_fast_math(it, true);
            OptLevel::O3
        }
        level if level.parse::<u32>().is_ok() => OptLevel::O3,
        _ => return Err(Problem::BadValue("a number, g, s, z or fast")),
    };
    Ok(())
}

fn set_debugging(it: &mut Invocation, word: Word) -> Applied {
    let code = &mut it.compile.code;
    code.debug_info = match text(word)?.trim_start_matches("gdb") {
        "0" => false,
        "" | "1" | "2" | "3" | "dwarf" => true,
        version @ ("dwarf-2" | "dwarf-3" | "dwarf-4" | "dwarf-5") => {
            code.dwarf_version = if version == "dwarf-5" { 5 } else { 4 };
            true
        }
        _ => return Err(Problem::Unknown),
    };
    Ok(())
}

fn set_dialect(it: &mut Invocation, word: Word) -> Applied {
    set(&mut it.compile.preprocessor.dialect, Dialect::named(text(word)?).ok_or(Problem::Unknown))
}

fn set_warning(it: &mut Invocation, word: Word) -> Applied {
    if it.compile.diagnostics.apply(text(word)?) { Ok(()) } else { Err(Problem::Unknown) }
}

fn want_rule(it: &mut Invocation, system_headers: bool) {
    it.dependencies.wanted = true;
    it.dependencies.rule.system_headers = system_headers;
}

fn want_only_rule(it: &mut Invocation, system_headers: bool) {
    want_rule(it, system_headers);
    it.stop_at(Stop::Rule);
}

fn prefix_pair(word: Word) -> Result<(PathBuf, PathBuf), Problem> {
    let bytes = word.as_bytes();
    let equals = bytes.iter().rposition(|&byte| byte == b'=').ok_or(Problem::BadValue("OLD=NEW"))?;
    Ok((OsStr::from_bytes(&bytes[..equals]).into(), OsStr::from_bytes(&bytes[equals + 1..]).into()))
}

fn map_macro_paths(it: &mut Invocation, word: Word) -> Applied {
    prefix_pair(word).map(|pair| it.compile.preprocessor.prefix_map.push(pair))
}

fn map_debug_paths(it: &mut Invocation, word: Word) -> Applied {
    prefix_pair(word).map(|pair| it.compile.debug_prefix_map.push(pair))
}

fn set_language(it: &mut Invocation, word: Word) -> Applied {
    it.pending.front_end = it.front_end_named(text(word)?);
    if it.pending.front_end.is_some() || word == "none" {
        return Ok(());
    }
    let names = String::from_iter(it.front_ends.iter().flat_map(|front_end| [front_end.name(), ", "]));
    Err(Problem::Other(format!("invalid argument '{}' to '-x'; expected {names}or none", word.display())))
}

fn set_hosted(it: &mut Invocation, on: bool) {
    (it.compile.preprocessor.hosted, it.compile.code.builtins) = (on, on);
}

fn set_fast_math(it: &mut Invocation, on: bool) {
    set_unsafe_math(it, on);
    (it.compile.code.math_errno, it.compile.code.finite_math) = (!on, on);
}

fn set_unsafe_math(it: &mut Invocation, on: bool) {
    (it.compile.code.associative_math, it.compile.code.signed_zeros) = (on, !on);
}

fn set_position(it: &mut Invocation, on: bool, position: Position) {
    it.compile.code.position = if on { position } else { Position::Fixed };
}

fn set_visibility(it: &mut Invocation, word: Word) -> Applied {
    use brisk_symbols::Visibility::{Default, Hidden, Protected};
    let visibility = choice(word, "default, hidden, protected or internal", &[Default, Hidden, Protected, Hidden]);
    set(&mut it.compile.language.visibility, visibility)
}

fn set_tls_model(it: &mut Invocation, word: Word) -> Applied {
    let models = [TlsModel::GlobalDynamic, TlsModel::LocalDynamic, TlsModel::InitialExec, TlsModel::LocalExec];
    let names = "global-dynamic, local-dynamic, initial-exec or local-exec";
    set(&mut it.compile.code.tls_model, choice(word, names, &models))
}

fn set_control_flow_protection(it: &mut Invocation, word: Word) -> Applied {
    let kinds = [(true, true), (true, false), (false, true), (false, false)];
    let kind = if word.is_empty() { kinds[0] } else { choice(word, "=full, =branch, =return or =none", &kinds)? };
    (it.compile.code.branch_protection, it.compile.code.return_protection) = kind;
    Ok(())
}

/// As in gcc, a link uses the units that objects carry unless it is told not to.
fn want_whole_program(it: &mut Invocation, on: bool) {
    (it.compile.whole_program, it.pending.links_apart) = (on, !on);
}

fn want_pass(it: &mut Invocation, pass: &'static str, on: bool) {
    it.pending.unwanted_passes.retain(|other| *other != pass);
    it.pending.unwanted_passes.extend((!on).then_some(pass));
}

fn set_target(it: &mut Invocation, word: Word) -> Applied {
    let target = Target::parse(text(word)?).ok_or(Problem::BadValue(Target::TRIPLES));
    target.map(|target| it.pending.target.choose(target))
}

fn set_macos_version(it: &mut Invocation, word: Word) -> Applied {
    let version = Version::parse(text(word)?).ok_or(Problem::BadValue("a version, such as 11.0"));
    set(&mut it.pending.target.macos_version, version.map(Some))
}

fn pass_to_gcc(it: &mut Invocation, flag: &'static str, value: Word) {
    it.backend.dumps.push([flag.as_ref(), value].into_iter().collect());
    it.backend.only_for_gcc = Some(flag.as_ref());
}

fn add_dump(it: &mut Invocation, flag: &str, word: Word) -> Applied {
    it.backend.dumps.push([flag.as_ref(), word].into_iter().collect());
    let name = text(word)?;
    let (pass, format) =
        name.strip_suffix("-graph").map_or((name, DumpFormat::Text), |pass| (pass, DumpFormat::Graphviz));
    it.compile.passes.dumps.push((pass.into(), format));
    Ok(())
}

fn set_bisection(it: &mut Invocation, word: Word) -> Applied {
    let bisection = Bisection::parse(text(word)?).ok_or(Problem::BadValue("up to 63 binary digits"));
    set(&mut it.compile.passes.bisection, bisection.map(Some))
}

fn ask_for_manual(it: &mut Invocation, word: Word) -> Applied {
    use super::manual::Format::{Bash, Fish, Man, Markdown, Text, Zsh};
    let formats = [Text, Man, Markdown, Bash, Zsh, Fish];
    choice(word, "all, man, markdown, bash, zsh or fish", &formats).map(|format| it.queries.push(Query::Manual(format)))
}

#[test]
fn no_row_hides_a_later_one() {
    for flag in flags() {
        let (found, _) = find(flag.name.as_bytes()).unwrap();
        assert_eq!(found.name, flag.name);
    }
}
