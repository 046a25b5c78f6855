//! Rewriting the start of a path, so that the output does not depend on the build's folder.

use std::path::PathBuf;

/// Applies the last pair of old and new prefixes that matches. As in gcc, a prefix may end inside a name.
pub fn map_prefix(pairs: &[(PathBuf, PathBuf)], path: &[u8]) -> Vec<u8> {
    let replace = |(old, new): &(PathBuf, PathBuf)| {
        Some([new.as_os_str().as_encoded_bytes(), path.strip_prefix(old.as_os_str().as_encoded_bytes())?].concat())
    };
    pairs.iter().rev().find_map(replace).unwrap_or_else(|| path.to_vec())
}
