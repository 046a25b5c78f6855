//! The compiler's own headers, which are inside the binary: every file in this crate's `include`, and the intrinsics.

pub(crate) fn find(name: &[u8]) -> Option<&'static str> {
    freestanding(name).or_else(|| brisk_intrinsics::header(name))
}

fn freestanding(name: &[u8]) -> Option<&'static str> {
    include!(concat!(env!("OUT_DIR"), "/headers.rs"))
}
