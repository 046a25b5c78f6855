//! Plain facts about the machines that briskcc compiles for. Nothing here generates code.

pub mod abi;
mod features;
pub mod inline_asm;
pub mod layout;
mod machine_type;
mod options;

pub use features::Features;
pub use machine_type::MachineType;
pub use options::{CodeOptions, OptLevel, Position, StackProtector, TlsModel};

use brisk_base::float::FloatFormat;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    X86_64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    LinuxGnu,
    LinuxMusl,
}

/// Every target is little-endian with 64-bit pointers and `long`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub arch: Arch,
    pub system: System,
    pub features: Features,
}

impl Target {
    pub const X86_64_LINUX: Target =
        Target { arch: Arch::X86_64, system: System::LinuxGnu, features: Features::empty() };

    pub const POINTER_SIZE: u64 = 8;
    /// The alignment of the stack at a call, and of `max_align_t`.
    pub const STACK_ALIGN: u64 = 16;

    pub fn triple(&self) -> &'static str {
        match (self.arch, self.system) {
            (Arch::X86_64, System::LinuxGnu) => "x86_64-linux-gnu",
            (Arch::X86_64, System::LinuxMusl) => "x86_64-linux-musl",
        }
    }

    pub fn long_double(&self) -> FloatFormat {
        match self.arch {
            Arch::X86_64 => FloatFormat::X87,
        }
    }

    pub fn char_is_signed(&self) -> bool {
        match self.arch {
            Arch::X86_64 => true,
        }
    }

    /// The size of the widest vector register that integer and floating code can both use.
    pub fn vector_size(&self) -> u32 {
        if self.features.contains(Features::AVX2) { 32 } else { 16 }
    }
}
