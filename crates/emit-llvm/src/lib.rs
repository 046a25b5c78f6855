//! The back end that writes LLVM's IR as text, and hands it to the installed LLVM.
//!
//! The text keeps to what version 15 reads and later versions still accept, so it does not depend on which is
//! found. Clang compiles it in one process; without clang, `opt` and `llc` do.

mod assembly;
mod calls;
mod function;
mod metadata;
mod module;
mod operations;
mod toolchain;

use std::ffi::OsString;

use brisk_emit::{Abilities, Backend, Goal, Module, Output, Refusal, Unit, instructions};
use brisk_ir::{Function, Op};
use brisk_symbols::Symbol;

#[derive(Clone, Debug, Default)]
pub struct LlvmBackend {
    /// `clang` or `llc`, with its first arguments. If it is empty, one is looked for.
    pub command: Vec<OsString>,
    /// They follow those that the options imply.
    pub arguments: Vec<OsString>,
    /// The product is the IR itself: the text as briskcc wrote it, or bitcode in place of an object.
    pub emit_llvm: bool,
}

impl Backend for LlvmBackend {
    fn abilities(&self) -> Abilities {
        Abilities {
            label_addresses: true,
            stack_restore: true,
            native_debug_info: false,
            passes: brisk_emit::PLAIN_PASSES,
        }
    }

    fn check_function(&self, function: &Function, unit: Unit<'_>) -> Result<(), Refusal> {
        for inst in instructions(function) {
            let is_rounded = matches!(inst.op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FSqrt)
                || matches!(inst.op, Op::SignedToFloat | Op::UnsignedToFloat | Op::FloatConvert);
            if is_rounded && unit.code.rounding_math {
                return Err("floating arithmetic under '-frounding-math'");
            }
            if inst.op == Op::Asm {
                assembly::translate(function, inst, unit.target.arch, unit.code.intel_syntax)?;
            }
        }
        Ok(())
    }

    fn check_object(&self, _: &Symbol, _: Unit<'_>) -> Result<(), Refusal> {
        Ok(())
    }

    fn emit(&self, module: &Module<'_>, goal: Goal) -> Result<Output, String> {
        let text = module::write(module).into_bytes();
        let bytes = if self.emit_llvm && goal == Goal::Text { text } else { self.compile(module, &text, goal)? };
        Ok(Output { bytes, ..Output::default() })
    }
}
