//! What the driver needs of the process that the standard library has no safe call for: holding back signals,
//! make's descriptors, and running a program that is in memory, which saves `-run` a file.
#![allow(unsafe_code)]

use std::convert::Infallible;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::output::describe;

/// Runs `action` with signals to this thread held back until it is done.
pub fn uninterrupted<R>(action: impl FnOnce() -> R) -> R {
    let (mut all, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is filled by one call before the next reads it.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_BLOCK, all.as_ptr(), before.as_mut_ptr());
    }
    let result = action();
    // SAFETY: as above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut()) };
    result
}

/// The jobserver of the make that started us, if any.
pub fn jobserver() -> Option<jobserver::Client> {
    // SAFETY: it is called while no file is open, so the descriptors that make names cannot be others of ours.
    unsafe { jobserver::Client::from_env() }
}

/// Replaces this process with the program whose file would hold `image`. It returns only if that fails.
pub fn become_program(image: &[u8], arguments: &[&OsStr]) -> io::Result<Infallible> {
    // SAFETY: the name is a C string, and nothing else owns the new descriptor.
    let mut file = match unsafe { libc::memfd_create(c"briskcc-run".as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => return Err(io::Error::last_os_error()),
        descriptor => unsafe { File::from_raw_fd(descriptor) },
    };
    file.write_all(image)?;
    Err(Command::new(format!("/proc/self/fd/{}", file.as_raw_fd())).arg0(arguments[0]).args(&arguments[1..]).exec())
}

/// Replaces this process with the program `twin` from the same folder. It returns only if that fails, and says why.
pub fn hand_over(twin: &str, words: &[&OsStr]) -> String {
    let error = match std::env::current_exe() {
        Ok(us) => Command::new(us.with_file_name(twin)).arg0(words[0]).args(&words[1..]).exec(),
        Err(error) => error,
    };
    format!("plugins and --backend=gcc need the program '{twin}' in this one's folder: {}", describe(&error))
}
