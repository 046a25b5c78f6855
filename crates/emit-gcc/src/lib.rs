//! The back end that builds GCC's GENERIC trees through libgccjit, so that GCC optimizes the program and
//! generates its code. It needs version 12 or later, and loads it only when it is used.
//!
//! GCC gives back assembly text. What libgccjit cannot say about symbols is put right in that text.

mod function;
mod library;
mod listing;
mod types;
mod unit;

use std::ffi::{OsStr, OsString};
use std::path::Path;

use brisk_emit::{Abilities, Backend, Goal, Module, Output, Refusal, Unit, generic, instructions, tool};
use brisk_ir::{Function, Op, Type};
use brisk_symbols::{Linkage, Reference, Symbol, SymbolFlags, SymbolId};
use brisk_target::{Arch, Target};

use crate::library::{Context, Jit};

#[derive(Clone, Debug, Default)]
pub struct GccBackend {
    /// The library, if it is not the system's.
    pub library: Option<OsString>,
    /// Flags for GCC's compiler proper, such as `-fdump-tree-optimized`.
    pub arguments: Vec<OsString>,
}

/// GCC knows by these names, and by nothing else, that a function returns twice.
const RETURN_TWICE: [&[u8]; 9] = [
    b"setjmp",
    b"_setjmp",
    b"__setjmp",
    b"sigsetjmp",
    b"_sigsetjmp",
    b"__sigsetjmp",
    b"savectx",
    b"vfork",
    b"getcontext",
];

/// What GCC's own driver gives the compiler proper.
const STACK_SIZE: usize = 64 << 20;
const DEBUG_INFO: i32 = 0;
const ASSEMBLER_OUTPUT: i32 = 0;

/// GCC would take such a symbol's address for one that cannot be null.
fn check_reference(id: SymbolId, unit: Unit<'_>) -> Result<(), Refusal> {
    let symbol = &unit.symbols[id];
    match symbol.linkage == Linkage::Weak && !symbol.has(SymbolFlags::DEFINED) {
        true => Err("a reference to a weak symbol"),
        false => Ok(()),
    }
}

impl Backend for GccBackend {
    fn abilities(&self) -> Abilities {
        Abilities {
            label_addresses: false,
            stack_restore: false,
            native_debug_info: true,
            passes: brisk_emit::PLAIN_PASSES,
        }
    }

    fn check_function(&self, function: &Function, unit: Unit<'_>) -> Result<(), Refusal> {
        let symbol = &unit.symbols[function.symbol];
        let details = symbol.details();
        if details.section.is_some() || details.constructor.or(details.destructor).is_some() || symbol.align_log2 > 0 {
            return Err("an attribute that libgccjit lacks");
        }
        if function.features != unit.target.features {
            return Err("a 'target' attribute");
        }
        let is_missing =
            |ty: Type| matches!(ty, Type::F16 | Type::F80 | Type::F128) && ty != Type::float(unit.target.long_double());
        let signatures = || function.signatures.iter().chain([&function.signature]);
        let passed = signatures().flat_map(|it| function.parameters(it).iter().map(|it| it.ty).chain(it.results));
        let computed = instructions(function).flat_map(|inst| inst.operand_types().into_iter().chain([inst.ty]));
        if passed.chain(computed).any(is_missing) {
            return Err("a floating type that libgccjit lacks");
        }
        if function.slots.iter().any(|slot| slot.size > i32::MAX as u32) {
            return Err("a variable of more than 2 GB");
        }
        for inst in instructions(function) {
            let name = || Some(unit.names.bytes(unit.symbols[inst.a.as_symbol()?].name?));
            match inst.op {
                Op::VaStart => return Err("variadic arguments"),
                Op::Call
                    if function.call_signature(inst).returns_twice
                        && !name().is_some_and(|it| RETURN_TWICE.contains(&it)) =>
                {
                    return Err("a call that returns twice");
                }
                _ => {}
            }
        }
        brisk_emit::mentions(function).into_iter().try_for_each(|id| check_reference(id, unit))?;
        generic::check(function, unit)
    }

    fn check_object(&self, object: &Symbol, unit: Unit<'_>) -> Result<(), Refusal> {
        if object.linkage == Linkage::Weak || object.details().section.is_some() || object.size > i32::MAX as u64 {
            return Err("an attribute that libgccjit lacks");
        }
        // libgccjit's form of an address with an offset is not one that GCC looks into for the symbols in an initializer.
        let check = |it: &Reference| {
            if it.addend == 0 { check_reference(it.target, unit) } else { Err("an address with an offset") }
        };
        object.data.iter().flat_map(|data| &data.references).try_for_each(check)
    }

    fn emit(&self, module: &Module<'_>, _: Goal) -> Result<Output, String> {
        if self.library.is_none()
            && (module.target.arch != Arch::HOST || module.target.is_macos() || Target::HOST.is_macos())
        {
            let triple = module.target.triple();
            return Err(format!(
                "the system's libgccjit does not generate code for {triple}; name one that does with '--backend-tool='"
            ));
        }
        let folder = tool::scratch_folder()?;
        let context = Context::open(self.library.as_deref().unwrap_or(OsStr::new("libgccjit.so.0"))).map_err(|error| {
            let cause = std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
            format!("the GCC back end needs libgccjit 12 or later; install libgccjit0 (Debian, Ubuntu) or libgccjit, or name it with '--backend-tool=' ({cause})")
        })?;
        let (jit, listing) = (Jit(&context), folder.path().join("dump.s"));
        self.set_options(jit, module, folder.path());
        let renames = unit::build(jit, module);
        let path = listing.as_os_str().as_encoded_bytes();
        stacker::grow(STACK_SIZE, || jit.context_compile_to_file(ASSEMBLER_OUTPUT, path));
        // Told where dumps go, GCC writes its text beside them, and libgccjit then misses the file that it would copy.
        if let Some(message) =
            context.first_error().filter(|message| !message.starts_with("unable to open") || !listing.exists())
        {
            return Err(format!("libgccjit failed: {message}"));
        }
        let text = std::fs::read(&listing).map_err(|error| format!("libgccjit wrote no output: {error}"))?;
        Ok(Output {
            bytes: listing::finish(module, &text, &renames),
            is_assembly: true,
            dumps: read_dumps(folder.path()),
        })
    }
}

impl GccBackend {
    fn set_options(&self, jit: Jit<'_>, module: &Module<'_>, folder: &Path) {
        jit.context_set_bool_print_errors_to_stderr(0);
        jit.context_set_bool_allow_unreachable_blocks(1);
        jit.context_set_bool_option(DEBUG_INFO, module.code.debug_info.into());
        let mut flags: Vec<OsString> = tool::compiler_flags(module).into_iter().map(Into::into).collect();
        // libgccjit takes every warning for an error.
        flags.push("-w".into());
        if !self.arguments.is_empty() {
            flags.extend(["-dumpbase".into(), folder.join("dump").into()]);
        }
        if module.code.debug_info {
            // GCC then writes the table of lines itself, and the native part's can stand beside it.
            flags.extend(
                ["-gno-as-loc-support", "-gno-variable-location-views", "-gno-record-gcc-switches"].map(Into::into),
            );
        }
        flags
            .iter()
            .chain(&self.arguments)
            .for_each(|flag| jit.context_add_command_line_option(flag.as_encoded_bytes()));
    }
}

fn read_dumps(folder: &Path) -> Vec<(String, Vec<u8>)> {
    let dump = |entry: std::fs::DirEntry| {
        Some((
            entry.file_name().to_str()?.strip_prefix("dump.").filter(|&suffix| suffix != "s")?.to_owned(),
            std::fs::read(entry.path()).ok()?,
        ))
    };
    let mut dumps: Vec<_> = folder.read_dir().into_iter().flatten().flatten().filter_map(dump).collect();
    dumps.sort();
    dumps
}
