//! All the text of a unit, as pieces that never move. Each piece has a range of locations of its own.
//!
//! A piece has 16 readable bytes before it, and after it a newline and [`View::PADDING`] zeros, so vector
//! loads need no bounds check. Small files are read into shared chunks of the heap, since a fresh page
//! costs more than filling it does. A large file is mapped, and its pages are given back behind the
//! lexer: that holds SQLite's 9 MB in half a megabyte of memory.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The top bit of a location marks a macro expansion.
const MOST: usize = 1 << 31;
/// A multiple of every page size.
const GRANULE: usize = 1 << 16;
const CHUNK: usize = 1 << 17;
const MAP_FROM: usize = 1 << 19;
const LEAD: usize = 16;
const TRAILER: usize = 1 + View::PADDING;

/// The lexer's unchecked window on one piece, indexed by location.
#[derive(Clone, Copy)]
pub struct View(*const u8);

impl View {
    pub const PADDING: usize = 128;

    /// # Safety
    /// The text must be alive, and the bytes must lie in the piece or in what surrounds it.
    #[inline(always)]
    pub unsafe fn read<const COUNT: usize>(self, at: usize) -> [u8; COUNT] {
        // SAFETY: the caller's promise.
        unsafe { self.0.wrapping_add(at).cast::<[u8; COUNT]>().read() }
    }

    /// # Safety
    /// As for [`View::read`], for as long as the result lives.
    #[inline(always)]
    pub unsafe fn slice<'a>(self, range: Range<usize>) -> &'a [u8] {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts(self.0.wrapping_add(range.start), range.len()) }
    }
}

// SAFETY: text never changes once it has been added.
unsafe impl Send for View {}
// SAFETY: as above.
unsafe impl Sync for View {}

/// A binary search that first tries its last answer.
#[derive(Default)]
pub(crate) struct Recent(AtomicUsize);

impl Recent {
    /// The last item that starts at or before `at`.
    #[inline]
    pub fn find<T>(&self, items: &[T], at: u32, start: impl Fn(&T) -> u32) -> Option<usize> {
        let (index, has_begun) = (self.0.load(Ordering::Relaxed), |item: &T| start(item) <= at);
        if items.get(index).is_some_and(has_begun) && !items.get(index + 1).is_some_and(has_begun) {
            return Some(index);
        }
        items.partition_point(has_begun).checked_sub(1).inspect(|&index| self.0.store(index, Ordering::Relaxed))
    }
}

struct Piece {
    range: Range<u32>,
    view: View,
    mapped: bool,
}

struct Mapping {
    address: usize,
    length: usize,
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and nothing borrows it.
        unsafe { libc::munmap(self.address as *mut _, self.length) };
    }
}

pub struct Text {
    /// In the order of their locations. The first is empty, and holds `Loc::NONE`.
    pieces: Vec<Piece>,
    recent: Recent,
    /// It never grows past its capacity.
    chunk: Vec<u8>,
    full_chunks: Vec<Vec<u8>>,
    mappings: Vec<Mapping>,
}

fn too_much() -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, "the unit has more than 2 GiB of source text")
}

impl Text {
    pub(crate) fn new() -> Text {
        static NOTHING: [u8; LEAD + TRAILER] = {
            let mut bytes = [0; LEAD + TRAILER];
            bytes[LEAD] = b'\n';
            bytes
        };
        let nothing = Piece { range: 0..0, view: View(NOTHING.as_ptr().wrapping_add(LEAD)), mapped: false };
        Text {
            pieces: vec![nothing],
            recent: Recent::default(),
            chunk: Vec::new(),
            full_chunks: Vec::new(),
            mappings: Vec::new(),
        }
    }

    fn piece(&self, at: u32) -> &Piece {
        &self.pieces[self.recent.find(&self.pieces, at, |piece| piece.range.start).unwrap_or(0)]
    }

    /// The piece that holds a location, and its range.
    pub fn view(&self, at: u32) -> (View, Range<u32>) {
        let piece = self.piece(at);
        (piece.view, piece.range.clone())
    }

    /// The part of a range that is in the piece where it starts, or is the newline after that.
    pub fn get(&self, range: Range<u32>) -> &[u8] {
        let piece = self.piece(range.start);
        let end = range.end.min(piece.range.end + 1);
        // SAFETY: the bytes are in the piece.
        unsafe { piece.view.slice(range.start.min(end) as usize..end as usize) }
    }

    fn add_piece(&mut self, address: *const u8, length: usize, mapped: bool) -> io::Result<Range<u32>> {
        let start = self.pieces.last().map_or(0, |last| last.range.end as usize + 2);
        if start + length >= MOST {
            return Err(too_much());
        }
        let range = start as u32..(start + length) as u32;
        self.pieces.push(Piece { range: range.clone(), view: View(address.wrapping_sub(start)), mapped });
        Ok(range)
    }

    /// How much fits in the chunk, after making sure that `length` does.
    fn room(&mut self, length: usize) -> usize {
        if self.chunk.capacity() - self.chunk.len() < length + TRAILER {
            let fresh = Vec::with_capacity(CHUNK.max(LEAD + length + TRAILER));
            self.full_chunks.push(std::mem::replace(&mut self.chunk, fresh));
            self.chunk.resize(LEAD, 0);
        }
        self.chunk.capacity() - self.chunk.len() - TRAILER
    }

    /// Makes a piece of the last `length` bytes of the chunk.
    fn close(&mut self, length: usize) -> io::Result<Range<u32>> {
        let start = self.chunk.len() - length;
        self.chunk.push(b'\n');
        self.chunk.extend_from_slice(&[0; View::PADDING]);
        self.add_piece(self.chunk.as_ptr().wrapping_add(start), length, false)
    }

    pub fn add(&mut self, bytes: &[u8]) -> io::Result<Range<u32>> {
        self.room(bytes.len());
        self.chunk.extend_from_slice(bytes);
        self.close(bytes.len())
    }

    /// Gives the end of a piece, from `start` on, new locations for another reading.
    pub fn repeat(&mut self, start: u32) -> io::Result<Range<u32>> {
        let piece = self.piece(start);
        let (address, length) = (piece.view.0.wrapping_add(start as usize), piece.range.end.saturating_sub(start));
        self.add_piece(address, length as usize, false)
    }

    /// Reads the file into the chunk, if it fits in `room`. That takes one system call: it fails on a
    /// pipe, so a short count means the end of the file.
    fn read_if_fits(&mut self, file: &File, room: usize) -> Option<io::Result<Range<u32>>> {
        // SAFETY: the chunk has that much spare capacity.
        let count =
            unsafe { libc::pread(file.as_raw_fd(), self.chunk.spare_capacity_mut().as_mut_ptr().cast(), room, 0) };
        let count = usize::try_from(count).ok().filter(|&count| count < room)?;
        // SAFETY: the bytes have just been written.
        unsafe { self.chunk.set_len(self.chunk.len() + count) };
        Some(self.close(count))
    }

    pub fn add_file(&mut self, file: &File) -> io::Result<Range<u32>> {
        let room = self.room(1 << 10).min(CHUNK);
        if let Some(piece) = self.read_if_fits(file, room) {
            return piece;
        }
        let size = usize::try_from(file.metadata()?.len()).ok().filter(|&size| size < MOST).ok_or_else(too_much)?;
        let quick = if size >= MAP_FROM {
            self.map(file, size)
        } else {
            let room = self.room(size + 1);
            self.read_if_fits(file, room)
        };
        quick.unwrap_or_else(|| {
            let mut bytes = Vec::new();
            file.take(MOST as u64).read_to_end(&mut bytes)?;
            if bytes.len() == MOST { Err(too_much()) } else { self.add(&bytes) }
        })
    }

    /// The file's whole granules are mapped between two stretches of zeros, and the rest is copied.
    fn map(&mut self, file: &File, size: usize) -> Option<io::Result<Range<u32>>> {
        let (length, whole) = (size + 2 * GRANULE, size / GRANULE * GRANULE);
        let (read, write) = (libc::PROT_READ, libc::PROT_WRITE);
        // SAFETY: a new mapping, at an address that the kernel chooses.
        let address =
            unsafe { libc::mmap(null_mut(), length, read | write, libc::MAP_PRIVATE | libc::MAP_ANON, -1, 0) };
        let mapping = (address != libc::MAP_FAILED).then(|| Mapping { address: address as usize, length })?;
        let start = address.cast::<u8>().wrapping_add(GRANULE);
        // SAFETY: both parts are inside the new mapping, which nothing else knows of.
        let rest = unsafe {
            let flags = libc::MAP_PRIVATE | libc::MAP_FIXED;
            if libc::mmap(start.cast(), whole, read, flags, file.as_raw_fd(), 0) == libc::MAP_FAILED {
                return None;
            }
            start.add(size).write(b'\n');
            std::slice::from_raw_parts_mut(start.add(whole), size - whole)
        };
        file.read_exact_at(rest, whole as u64).ok()?;
        self.mappings.push(mapping);
        Some(self.add_piece(start, size, true))
    }

    /// Gives back the pages before `at`, if it is in a mapped file. Reading them again brings them back.
    pub fn release_before(&mut self, at: u32) {
        let piece = self.piece(at);
        if piece.mapped {
            let length = (at.min(piece.range.end) - piece.range.start) as usize / GRANULE * GRANULE;
            let start = piece.view.0.wrapping_add(piece.range.start as usize);
            // SAFETY: the pages are an unchanged mirror of a file, so their contents stay.
            unsafe { libc::madvise(start.cast_mut().cast(), length, libc::MADV_DONTNEED) };
        }
    }
}
