//! The back end that writes C, and has a C compiler make an object of it.
//!
//! The C includes no header, and uses GNU extensions only where the program needs them. Records are storage that
//! is reached by offsets, as in the IR; each access has a type that tells the C compiler what it may overlap.

mod declarations;
mod expressions;
mod statements;
mod types;

use std::ffi::OsString;

use brisk_emit::{Abilities, Backend, Goal, Module, Output, Refusal, Unit, generic, tool};
use brisk_ir::Function;
use brisk_symbols::Symbol;
use brisk_target::{Arch, Target};

#[derive(Clone, Debug, Default)]
pub struct CBackend {
    /// The C compiler, with its first arguments. If it is empty, one for the target is looked for.
    pub command: Vec<OsString>,
    /// They follow those that the options imply.
    pub arguments: Vec<OsString>,
}

fn is_host(target: &Target) -> bool {
    target.arch == Arch::HOST && target.is_macos() == Target::HOST.is_macos()
}

fn find_compiler(target: &Target) -> Result<OsString, String> {
    let cross = format!("{}-gcc", target.triple());
    let own: &[&str] = if is_host(target) { &["cc", "gcc"] } else { &[&cross] };
    let found =
        own.iter().find_map(|name| tool::find_program(name)).or_else(|| tool::versions_of("clang").into_iter().next());
    found.map(Into::into).ok_or_else(|| {
        let gcc = if is_host(target) {
            "gcc or "
        } else if target.is_macos() {
            ""
        } else {
            &format!("{cross} or ")
        };
        format!("the C back end needs a C compiler; install {gcc}clang, or name one with '--backend-tool='")
    })
}

impl Backend for CBackend {
    fn abilities(&self) -> Abilities {
        Abilities {
            label_addresses: true,
            stack_restore: false,
            native_debug_info: false,
            passes: brisk_emit::PLAIN_PASSES,
        }
    }

    fn check_function(&self, function: &Function, unit: Unit<'_>) -> Result<(), Refusal> {
        generic::check(function, unit)
    }

    fn check_object(&self, _: &Symbol, _: Unit<'_>) -> Result<(), Refusal> {
        Ok(())
    }

    fn emit(&self, module: &Module<'_>, goal: Goal) -> Result<Output, String> {
        let text = declarations::write(module).into_bytes();
        if goal == Goal::Text {
            return Ok(Output { bytes: text, ..Output::default() });
        }
        let command = if self.command.is_empty() { vec![find_compiler(module.target)?] } else { self.command.clone() };
        let mut flags = tool::compiler_flags(module);
        flags.extend(["-c", "-w", "-std=gnu11"].map(str::to_owned));
        if tool::is_called(&command[0], "clang") && (!is_host(module.target) || module.target.is_macos()) {
            flags.push(format!("--target={}", tool::llvm_triple(module.target)));
        }
        if module.code.builtins {
            let names = module.entities.iter().filter(|entity| entity.is_no_builtin()).map(|entity| &entity.name);
            let names = names.filter(|name| name.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_')));
            flags.extend(names.map(|name| format!("-fno-builtin-{}", name.escape_ascii())));
        } else {
            flags.push("-fno-builtin".to_owned());
        }
        let arguments: Vec<OsString> =
            flags.into_iter().map(Into::into).chain(self.arguments.iter().cloned()).collect();
        let bytes = tool::run(&command, &arguments, tool::Input { module, suffix: "c", text: &text })?;
        Ok(Output { bytes, ..Output::default() })
    }
}
