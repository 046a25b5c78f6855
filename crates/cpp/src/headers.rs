//! The compiler's own headers, which are inside the binary: every file in this crate's `include`, and the intrinsics.

use brisk_target::Arch;

pub(crate) fn find(arch: Arch, name: &[u8]) -> Option<&'static str> {
    freestanding(name).or_else(|| match arch {
        _ if name == b"brisk-plugin.h" => Some(brisk_plugin::HEADER),
        Arch::X86_64 => brisk_intrinsics::x86_64::header(name),
        Arch::Aarch64 => brisk_intrinsics::aarch64::header(name),
    })
}

fn freestanding(name: &[u8]) -> Option<&'static str> {
    include!(concat!(env!("OUT_DIR"), "/headers.rs"))
}
