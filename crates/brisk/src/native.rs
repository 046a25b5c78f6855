//! The code generator and the assembler of each architecture.

use brisk_codegen::NativeBackend;
use brisk_target::Arch;

use crate::{Goal, Options};

pub(crate) fn backend(options: &Options) -> Box<dyn NativeBackend> {
    let new = match options.target.arch {
        Arch::X86_64 => brisk_x64::backend::new,
        Arch::Aarch64 => brisk_arm64::backend::new,
    };
    new(&options.target, &options.code, options.goal == Goal::Assembly || options.backend.is_some())
}

pub(crate) fn assemble(
    text: &[u8],
    options: &Options,
    flags: &brisk_asm::Options,
) -> Result<brisk_object::Object, brisk_object::Error> {
    match options.target.arch {
        Arch::X86_64 => brisk_x64::assemble_for(text, options.target, flags),
        Arch::Aarch64 => brisk_arm64::assemble(text, options.target, flags),
    }
}
