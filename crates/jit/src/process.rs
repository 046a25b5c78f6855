//! What loading asks of the system: page protection, the process's own symbols, and a call. None has a safe form.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char};
use std::io;

use object::Architecture;

pub(crate) const ARCHITECTURE: Architecture = match () {
    _ if cfg!(target_arch = "x86_64") => Architecture::X86_64,
    _ if cfg!(target_arch = "aarch64") => Architecture::Aarch64,
    _ => Architecture::Unknown,
};

unsafe extern "C" {
    /// From the compiler's runtime.
    fn __clear_cache(start: *mut c_char, end: *mut c_char);
}

pub(crate) fn page_size() -> usize {
    // SAFETY: it takes no pointer.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Makes whole pages executable and no longer writable. The caller must not write to them again.
pub(crate) fn make_executable(pages: &mut [u8]) -> io::Result<()> {
    let range = pages.as_mut_ptr_range();
    if cfg!(target_arch = "aarch64") {
        // SAFETY: the range is mapped.
        unsafe { __clear_cache(range.start.cast(), range.end.cast()) };
    }
    // SAFETY: the pages are the caller's alone.
    match unsafe { libc::mprotect(range.start.cast(), pages.len(), libc::PROT_READ | libc::PROT_EXEC) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

impl crate::Image {
    /// Runs the objects' constructors, the first time that it is called.
    ///
    /// # Safety
    ///
    /// They must be sound to call.
    pub unsafe fn construct(&mut self) {
        for offset in std::mem::take(&mut self.constructors) {
            // SAFETY: the layout has put the address of a constructor there, and the caller vouches for its code.
            unsafe { self.memory.as_ptr().add(offset).cast::<extern "C" fn()>().read_unaligned()() };
        }
    }
}

/// The address of a symbol that this process or one of its shared libraries exports.
pub fn process_symbol(name: &str) -> Option<usize> {
    let name = CString::new(name).ok()?;
    // SAFETY: the name ends in a NUL.
    let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    (!address.is_null()).then(|| address.expose_provenance())
}
