//! The process itself: how it starts, gets its memory and ends. An ordinary file compiles in about two
//! milliseconds, so each of these is a visible share of the time.
//!
//! - `main` is C's, because Rust's runtime spends a dozen system calls, and a reading of
//!   `/proc/self/maps`, on a nicer message for stack overflows.
//! - The heap lies in huge pages. Touching 2 MB costs 0.16 ms that way, and 1.4 ms in small pages.
//! - Nothing is freed at the end.
#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;

/// # Safety
/// Only the C runtime may call it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn main(count: c_int, words: *const *const c_char) -> c_int {
    put_heap_in_huge_pages();
    // SAFETY: the C runtime passes `count` strings that live as long as the process.
    let word = |index| OsStr::from_bytes(unsafe { CStr::from_ptr(*words.add(index)) }.to_bytes());
    exit(crate::run(&Vec::from_iter((0..count as usize).map(word))))
}

/// Ends the process at once. All output is flushed as it is written.
fn exit(succeeded: bool) -> ! {
    // A build that counts for `cargo xtask train` writes its counts as the C library shuts down.
    if cfg!(training) {
        std::process::exit((!succeeded).into());
    }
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
