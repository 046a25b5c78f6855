//! `<immintrin.h>` and its family. The build script writes them from the folders `headers` and `table`,
//! whose README explains how.

/// The text of a header, if it is one of these.
pub fn header(name: &[u8]) -> Option<&'static str> {
    include!(concat!(env!("OUT_DIR"), "/headers.rs"))
}

/// A line `CALL(result, name, call)` for each intrinsic of the table, from which a test can call them all.
pub const CALLS: &str = include_str!(concat!(env!("OUT_DIR"), "/calls.h"));
