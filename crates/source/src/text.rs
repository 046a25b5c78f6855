//! All the text of a unit, in one stretch of address space that never moves. A location is an
//! offset into it, so a lexer needs one pointer and one index, whatever file it is in.
//!
//! Each piece of text is followed by a newline and a zero, and at least [`View::PADDING`] bytes after
//! that can be read, so vector loads need no bounds check. A large file is mapped, not copied, and
//! its pages are given back behind the lexer: that holds SQLite's 9 MB in half a megabyte of memory.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::ptr::null_mut;

/// The top bit of a location marks a macro expansion.
const MOST: usize = 1 << 31;
const LEAST: usize = 1 << 22;
/// A multiple of every page size.
const GRANULE: usize = 1 << 16;
const GROWTH: usize = 1 << 20;
/// Below this size, copying a file is cheaper than mapping it.
const MAP_FROM: usize = 1 << 18;

pub struct Text {
    base: *mut u8,
    reserved: usize,
    writable: usize,
    /// Everything from here on is zero.
    used: usize,
    /// The parts that mirror a file.
    mapped: Vec<Range<usize>>,
}

// SAFETY: the mapping belongs to this value alone, and changes only through `&mut self`.
unsafe impl Send for Text {}
// SAFETY: as above.
unsafe impl Sync for Text {}

/// The lexer's unchecked window on a [`Text`].
#[derive(Clone, Copy)]
pub struct View(*const u8);

impl View {
    pub const PADDING: usize = 256;

    /// # Safety
    /// The text must be alive, and the bytes must end within the padding of its last piece.
    #[inline(always)]
    pub unsafe fn read<const COUNT: usize>(self, at: usize) -> [u8; COUNT] {
        // SAFETY: the caller's promise.
        unsafe { self.0.add(at).cast::<[u8; COUNT]>().read() }
    }
}

fn too_much() -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, "the unit has more source text than fits in 2 GiB or in memory")
}

impl Text {
    pub(crate) fn new() -> Text {
        let mut reserved = MOST;
        loop {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_NORESERVE;
            // SAFETY: a new mapping at an address that the kernel chooses.
            let base = unsafe { libc::mmap(null_mut(), reserved, libc::PROT_READ, flags, -1, 0) };
            if base != libc::MAP_FAILED {
                // Offset zero is `Loc::NONE`.
                return Text { base: base.cast(), reserved, writable: 0, used: 16, mapped: Vec::new() };
            }
            // Under a limit on address space, leave most of it to the rest of the compiler.
            reserved /= 8;
            if reserved < LEAST {
                std::alloc::handle_alloc_error(std::alloc::Layout::new::<[u8; LEAST]>());
            }
        }
    }

    #[inline(always)]
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the whole reservation can be read.
        unsafe { std::slice::from_raw_parts(self.base, self.used) }
    }

    #[inline(always)]
    pub fn view(&self) -> View {
        View(self.base)
    }

    /// The `length` bytes at `start`, past everything in use.
    fn room(&mut self, start: usize, length: usize) -> io::Result<&mut [u8]> {
        let end = start.saturating_add(length);
        if end > self.reserved - GROWTH {
            return Err(too_much());
        }
        if end > self.writable {
            let wanted = end.next_multiple_of(GROWTH);
            // SAFETY: the range is inside the reservation.
            let status = unsafe {
                let from = self.base.add(self.writable).cast();
                libc::mprotect(from, wanted - self.writable, libc::PROT_READ | libc::PROT_WRITE)
            };
            if status != 0 {
                return Err(too_much());
            }
            self.writable = wanted;
        }
        // SAFETY: the range is writable, and nothing else borrows it.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.base.add(start), length) })
    }

    fn close(&mut self, piece: Range<usize>) -> io::Result<Range<u32>> {
        self.room(piece.end, 2)?[0] = b'\n';
        self.used = piece.end + 2;
        Ok(piece.start as u32..piece.end as u32)
    }

    pub fn add(&mut self, bytes: &[u8]) -> io::Result<Range<u32>> {
        let start = self.used;
        self.room(start, bytes.len())?.copy_from_slice(bytes);
        self.close(start..start + bytes.len())
    }

    /// Adds a piece again, so that its second reading has locations of its own.
    pub fn repeat(&mut self, piece: Range<u32>) -> io::Result<Range<u32>> {
        let (start, from) = (self.used, self.bytes()[piece.start as usize..piece.end as usize].as_ptr());
        let room = self.room(start, piece.len())?;
        // SAFETY: the source is in use, and the room is past everything in use.
        room.copy_from_slice(unsafe { std::slice::from_raw_parts(from, piece.len()) });
        self.close(start..start + piece.len())
    }

    /// Adds the whole of a file. Unless it `may_be_large`, the usual file takes one system call.
    pub fn add_file(&mut self, mut file: &File, may_be_large: bool) -> io::Result<Range<u32>> {
        let mut start = self.used;
        if !may_be_large {
            // This fails on a pipe, so a short count means the end of the file.
            match file.read_at(self.room(start, MAP_FROM)?, 0) {
                Ok(count) if count < MAP_FROM => return self.close(start..start + count),
                Ok(count) => start = self.close(start..start + count)?.end as usize + 2,
                Err(error) if error.kind() == io::ErrorKind::IsADirectory => return Err(error),
                Err(_) => {}
            }
        }
        let size = usize::try_from(file.metadata()?.len()).map_err(|_| too_much())?;
        let mut end = start;
        if size >= MAP_FROM {
            start = start.next_multiple_of(GRANULE);
            end = start + self.map(file, start, size / GRANULE * GRANULE)?;
            file.seek(io::SeekFrom::Start((end - start) as u64))?;
        }
        // A pipe has no size.
        while size == 0 || end < start + size {
            let wanted = if size == 0 { GRANULE } else { start + size - end };
            self.used = end;
            match file.read(self.room(end, wanted)?) {
                Ok(0) => break,
                Ok(count) => end += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        self.close(start..end)
    }

    /// Maps the first `length` bytes of a file, and returns how many that worked for.
    fn map(&mut self, file: &File, start: usize, length: usize) -> io::Result<usize> {
        let address = self.room(start, length)?.as_mut_ptr().cast();
        let flags = libc::MAP_PRIVATE | libc::MAP_FIXED;
        // SAFETY: this replaces whole unused pages of the reservation.
        if unsafe { libc::mmap(address, length, libc::PROT_READ, flags, file.as_raw_fd(), 0) } != libc::MAP_FAILED {
            self.mapped.push(start..start + length);
            return Ok(length);
        }
        // SAFETY: as above; a failed attempt may have left a hole.
        let again =
            unsafe { libc::mmap(address, length, libc::PROT_READ | libc::PROT_WRITE, flags | libc::MAP_ANON, -1, 0) };
        if again == libc::MAP_FAILED { Err(too_much()) } else { Ok(0) }
    }

    /// Gives back the pages before `at`, if it is in a mapped file. Reading them again brings them back.
    pub fn release_before(&mut self, at: usize) {
        if let Some(part) = self.mapped.iter().find(|part| (part.start..part.end + GRANULE).contains(&at)) {
            let length = at / GRANULE * GRANULE - part.start;
            // SAFETY: the pages are an unchanged mirror of a file, so their contents stay.
            unsafe { libc::madvise(self.base.add(part.start).cast(), length, libc::MADV_DONTNEED) };
        }
    }
}

impl Drop for Text {
    fn drop(&mut self) {
        // SAFETY: the reservation is ours, and nothing borrows it.
        unsafe { libc::munmap(self.base.cast(), self.reserved) };
    }
}
