//! The flags that choose the target and its instructions. What a `-m` flag means depends on the
//! architecture, which a later flag may name, so they are kept until all have been read.

use std::path::Path;

use super::{Word, accepted};
use crate::link::Platform;
use crate::target::{Arch, System, Target, Version};

#[derive(Default)]
pub struct TargetFlags {
    pub arch: Option<Arch>,
    pub system: Option<System>,
    pub macos_version: Option<Version>,
    pub sysroot: Option<&'static Path>,
    pub header_sysroot: Option<&'static Path>,
    /// What follows `-march=`, and `-mcpu=`, which yields to it.
    pub architecture: Option<&'static str>,
    pub processor: Option<&'static str>,
    /// What follows `-m` in the other flags.
    pub switches: Vec<&'static str>,
}

impl TargetFlags {
    /// A program whose name starts with a triple compiles for that target.
    pub fn for_program(name: Word) -> Self {
        let mut flags = Self::default();
        if let Some(target) = Path::new(name).file_name().and_then(|name| Target::of_program(name.to_str()?)) {
            flags.choose(target);
        }
        flags
    }

    pub fn choose(&mut self, target: Target) {
        (self.arch, self.system) = (Some(target.arch), Some(target.system));
        if target.is_macos() && target.macos_version != Version::OLDEST_MACOS {
            self.macos_version = Some(target.macos_version);
        }
    }

    pub fn settle(&self) -> Result<(Target, Platform), String> {
        let arch = self.arch.unwrap_or(Arch::HOST);
        // Apple's compilers find the libraries under `-isysroot` too.
        let is_macos = self.system.unwrap_or(Target::HOST.system) == System::MacOs;
        let platform = Platform::find(arch, self.system, self.sysroot.or(self.header_sysroot.filter(|_| is_macos)));
        let mut target = Target::new(arch, platform.system());
        if let Some(version) = self.macos_version.filter(|_| is_macos) {
            target = target.with_macos_version(version);
        }
        // On x86-64, `-mcpu` is an old name of `-mtune`.
        if let Some(name) = self.architecture.or(self.processor.filter(|_| arch != Arch::X86_64)) {
            let example = if arch == Arch::X86_64 { "x86-64-v3" } else { "armv8.2-a+crypto" };
            target.features = arch.processor_features(name).ok_or_else(|| {
                format!(
                    "invalid argument to '-march={name}'; expected an {} processor, such as {example} or native",
                    arch.name()
                )
            })?;
        }
        // A feature that is named wins over the processor's, whichever comes first.
        for name in &self.switches {
            match arch.with_switch(target.features, name) {
                Some(features) => target.features = features,
                None => accepted::check_machine(arch, name)?,
            }
        }
        Ok((target, platform))
    }
}
