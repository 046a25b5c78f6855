//! What stands in for a precompiled header: a file that says where the header is.
//!
//! Meson leaves the header's own folder off the search path, since gcc takes `NAME.gch` wherever it looks for `NAME`.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{fs, io};

use crate::Preprocessor;
use crate::include::{Found, HeaderName};

const START: &[u8] = b"briskcc reads this header itself:\n";

/// The contents of the `.gch` file of a header.
pub fn precompiled(header: &Path) -> io::Result<Vec<u8>> {
    Ok([START, std::path::absolute(header)?.as_os_str().as_bytes()].concat())
}

impl Preprocessor {
    #[cold]
    pub(crate) fn find_precompiled(&mut self, name: &HeaderName) -> Option<Found> {
        let stand_in =
            self.find_header(&HeaderName { path: [&name.path[..], b".gch"].concat(), ..*name }, false).ok()?;
        let contents = fs::read(self.diagnostics.sources.file_name(self.headers[stand_in.header].name)).ok()?;
        self.find_header(&HeaderName { path: contents.strip_prefix(START)?.to_vec(), ..*name }, false).ok()
    }
}
