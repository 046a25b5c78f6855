//! Plain facts about the machines that briskcc compiles for. Nothing here generates code.

pub mod abi;
mod features;
pub mod inline_asm;
pub mod layout;
mod machine_type;
mod options;
mod triple;

pub use features::Features;
pub use machine_type::MachineType;
pub use options::{CodeOptions, OptLevel, Position, StackProtector, TlsModel};
pub use triple::Version;

use brisk_base::float::FloatFormat;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Arch {
    X86_64,
    Aarch64,
}

impl Arch {
    /// That of the machine that runs the compiler, or x86-64 on one that is no target.
    pub const HOST: Arch = if cfg!(target_arch = "aarch64") { Arch::Aarch64 } else { Arch::X86_64 };

    /// As GNU tools spell it.
    pub const fn name(self) -> &'static str {
        match self {
            Arch::X86_64 => "x86_64",
            Arch::Aarch64 => "aarch64",
        }
    }

    /// As Apple's tools spell it.
    pub const fn apple_name(self) -> &'static str {
        match self {
            Arch::X86_64 => "x86_64",
            Arch::Aarch64 => "arm64",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum System {
    LinuxGnu,
    LinuxMusl,
    MacOs,
}

/// Every target is little-endian with 64-bit pointers and `long`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    pub arch: Arch,
    pub system: System,
    pub features: Features,
    /// The oldest release of macOS that the code must run on. Zero on other systems.
    pub macos_version: Version,
}

impl Target {
    pub const X86_64_LINUX: Target = Target::new(Arch::X86_64, System::LinuxGnu);
    pub const AARCH64_LINUX: Target = Target::new(Arch::Aarch64, System::LinuxGnu);
    pub const X86_64_MACOS: Target = Target::new(Arch::X86_64, System::MacOs);
    pub const AARCH64_MACOS: Target = Target::new(Arch::Aarch64, System::MacOs);
    /// The machine that runs the compiler. Which C library a Linux host has is the linker crate's to find out.
    pub const HOST: Target =
        Target::new(Arch::HOST, if cfg!(target_os = "macos") { System::MacOs } else { System::LinuxGnu });

    pub const POINTER_SIZE: u64 = 8;
    /// The alignment of the stack at a call.
    pub const STACK_ALIGN: u64 = 16;

    /// With the features that every processor running that system has.
    pub const fn new(arch: Arch, system: System) -> Target {
        let (features, macos_version) = match (system, arch) {
            (System::MacOs, Arch::X86_64) => (Features::OLDEST_INTEL_MAC, Version::OLDEST_MACOS),
            (System::MacOs, Arch::Aarch64) => (Features::APPLE_M1, Version::OLDEST_MACOS),
            _ => (Features::empty(), Version([0; 3])),
        };
        Target { arch, system, features, macos_version }
    }

    #[inline]
    pub fn is_macos(&self) -> bool {
        self.system == System::MacOs
    }

    /// Apple departs from AAPCS64 in its types and its calling convention.
    #[inline]
    pub fn is_apple_silicon(&self) -> bool {
        self.arch == Arch::Aarch64 && self.is_macos()
    }

    /// Whether the target follows AAPCS64 to the letter.
    #[inline]
    pub fn is_aarch64_linux(&self) -> bool {
        self.arch == Arch::Aarch64 && !self.is_macos()
    }

    pub fn long_double(&self) -> FloatFormat {
        match self.arch {
            Arch::X86_64 => FloatFormat::X87,
            Arch::Aarch64 if self.is_macos() => FloatFormat::Double,
            Arch::Aarch64 => FloatFormat::Quad,
        }
    }

    pub fn char_is_signed(&self) -> bool {
        !self.is_aarch64_linux()
    }

    pub fn wchar_is_signed(&self) -> bool {
        !self.is_aarch64_linux()
    }

    /// What the object file puts before the name of a symbol that has no assembler name of its own.
    pub fn symbol_prefix(&self) -> &'static str {
        if self.is_macos() { "_" } else { "" }
    }

    /// A vector is aligned to its size, up to this.
    pub fn largest_vector_alignment(&self) -> Option<u64> {
        let has = |features| u32::from(self.features.contains(features));
        (self.arch == Arch::Aarch64 || self.is_macos()).then(|| 16 << has(Features::AVX) << has(Features::AVX512F))
    }

    /// The size of the widest vector register that integer and floating code can both use.
    pub fn vector_size(&self) -> u32 {
        if self.features.contains(Features::AVX2) { 32 } else { 16 }
    }
}
