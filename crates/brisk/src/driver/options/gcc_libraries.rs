//! The headers of libraries that are installed in gcc's own folder, such as libquadmath.
//!
//! That folder is not on the search path: finding it would slow every compile, and most of its headers suit only gcc.

use std::path::PathBuf;

use crate::cpp::HeaderFinder;
use crate::link::Platform;

const HEADERS: [&str; 6] =
    ["quadmath.h", "quadmath_weak.h", "backtrace.h", "backtrace-supported.h", "libgccjit.h", "ISO_Fortran_binding.h"];

#[derive(Debug)]
pub struct GccLibraries(pub Platform);

impl HeaderFinder for GccLibraries {
    fn find(&self, name: &[u8]) -> Option<PathBuf> {
        let name = HEADERS.into_iter().find(|header| header.as_bytes() == name)?;
        Some(self.0.gcc_directory()?.join("include").join(name))
    }
}
