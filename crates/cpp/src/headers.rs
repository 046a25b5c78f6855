//! The compiler's own headers, which are inside the binary: every file in this crate's `include`.

pub(crate) fn find(name: &[u8]) -> Option<&'static str> {
    include!(concat!(env!("OUT_DIR"), "/headers.rs"))
}
