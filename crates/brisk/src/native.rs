//! The code generator and the assembler of each architecture.

use brisk_codegen::NativeBackend;

use crate::{Goal, Options};

pub(crate) fn backend(options: &Options) -> Box<dyn NativeBackend> {
    brisk_x64::backend::new(&options.target, &options.code, options.goal == Goal::Assembly || options.backend.is_some())
}

pub(crate) fn assemble(
    text: &[u8],
    _options: &Options,
    flags: &brisk_asm::Options,
) -> Result<brisk_object::Object, brisk_object::Error> {
    brisk_x64::assemble(text, flags)
}
