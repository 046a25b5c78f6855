//! The code generator and the assembler of each architecture that this build has.

use brisk_codegen::NativeBackend;
use brisk_object::{Error, Object};
use brisk_target::{Arch, CodeOptions, Target};

use crate::{Goal, Options};

#[cfg(not(any(feature = "x86_64", feature = "aarch64")))]
compile_error!("brisk needs the feature 'x86_64' or 'aarch64': every back end leaves some work to a native one");

struct Native {
    arch: Arch,
    backend: fn(&Target, &CodeOptions, bool) -> Box<dyn NativeBackend>,
    assemble: fn(&[u8], Target, &brisk_asm::Options) -> Result<Object, Error>,
}

const NATIVES: &[Native] = &[
    #[cfg(feature = "x86_64")]
    Native { arch: Arch::X86_64, backend: brisk_x64::backend::new, assemble: brisk_x64::assemble_for },
    #[cfg(feature = "aarch64")]
    Native { arch: Arch::Aarch64, backend: brisk_arm64::backend::new, assemble: brisk_arm64::assemble },
];

fn find(arch: Arch) -> Result<&'static Native, String> {
    let missing = || format!("this build has no code generator for {0}; it needs the feature '{0}'", arch.name());
    NATIVES.iter().find(|native| native.arch == arch).ok_or_else(missing)
}

pub(crate) fn check(options: &Options) -> Result<(), String> {
    find(options.target.arch).map(drop)
}

/// For a target that [`check`] refuses, this is another target's, which must not be given any work.
pub(crate) fn backend(options: &Options) -> Box<dyn NativeBackend> {
    let native = find(options.target.arch).unwrap_or(&NATIVES[0]);
    (native.backend)(&options.target, &options.code, options.goal == Goal::Assembly || options.backend.is_some())
}

pub(crate) fn assemble(text: &[u8], options: &Options, flags: &brisk_asm::Options) -> Result<Object, Error> {
    (find(options.target.arch).map_err(Error::invalid)?.assemble)(text, options.target, flags)
}
