//! The process itself: how it starts, gets its memory and ends. An ordinary file compiles in about two
//! milliseconds, so each of these is a visible share of the time.
//!
//! - `main` is C's, because Rust's runtime spends a dozen system calls, and a reading of
//!   `/proc/self/maps`, on a nicer message for stack overflows.
//! - The heap lies in huge pages. Touching 2 MB costs 0.16 ms that way, and 1.4 ms in small pages.
//! - Nothing is freed at the end.
#![allow(unsafe_code)]

use std::convert::Infallible;
use std::ffi::{CStr, OsStr, c_char, c_int};
use std::fs::File;
use std::io::{self, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// # Safety
/// Only the C runtime may call it.
#[cfg_attr(not(test), unsafe(export_name = "main"))]
#[cfg_attr(test, unsafe(export_name = "main_beside_the_test_harness"))]
pub unsafe extern "C" fn main(count: c_int, words: *const *const c_char) -> c_int {
    put_heap_in_huge_pages();
    // SAFETY: the C runtime passes `count` strings that live as long as the process.
    let word = |index| OsStr::from_bytes(unsafe { CStr::from_ptr(*words.add(index)) }.to_bytes());
    exit(crate::run((1..count as usize).map(word).collect()))
}

/// Ends the process at once. All output is flushed as it is written.
pub fn exit(succeeded: bool) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit((!succeeded).into()) }
}

/// Has glibc's allocator take its address space in one piece and never give it back, and asks for huge
/// pages there. Where the kernel has none to give, small pages serve as before.
#[cfg(target_env = "gnu")]
fn put_heap_in_huge_pages() {
    const HUGE_PAGE: usize = 2 << 20;
    const RESERVE: c_int = 256 << 20;
    /// The most that glibc allows. Larger blocks get mappings of their own, which grow without copying.
    const LARGEST_BLOCK: c_int = 32 << 20;

    // SAFETY: these calls only tune the allocator and allocate; `madvise` changes no contents.
    unsafe {
        libc::mallopt(libc::M_TOP_PAD, RESERVE);
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGEST_BLOCK);
        libc::mallopt(libc::M_TRIM_THRESHOLD, -1);
        // This block makes the heap grow, and is then cut to end where the first huge page starts.
        let filler = libc::malloc(HUGE_PAGE / 4);
        let start = filler.addr().next_multiple_of(HUGE_PAGE);
        let end = libc::sbrk(0).addr();
        if !filler.is_null() && start < end {
            libc::madvise(filler.with_addr(start), end - start, libc::MADV_HUGEPAGE);
            std::hint::black_box(libc::realloc(filler, start - filler.addr()));
        }
        libc::mallopt(libc::M_TOP_PAD, HUGE_PAGE as c_int);
    }
}

#[cfg(not(target_env = "gnu"))]
fn put_heap_in_huge_pages() {}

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
pub fn jobserver() -> Option<brisk::jobserver::Client> {
    // SAFETY: it is called while no file is open, so the descriptors that make names cannot be others of ours.
    unsafe { brisk::jobserver::Client::from_env() }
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
