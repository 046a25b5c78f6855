//! Small blocks come from free lists of this thread's own, and the rest from the C library.
//!
//! The optimizer and the DWARF writer make many short vectors; this saves 3 to 4% of the instructions of
//! `-O2` and of `-g`. A block joins the lists of whichever thread frees it. The chunks that blocks are
//! cut from are never given back, which a short-lived process can afford.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::{self, null_mut};

/// The alignment of every block, and the step between their sizes.
const GRAIN: usize = 16;
const CLASSES: usize = 64;
const CHUNK: Layout = match Layout::from_size_align(32 << 10, GRAIN) {
    Ok(layout) => layout,
    Err(_) => panic!("the grain is a power of two"),
};

struct Pool {
    /// Each free block starts with the address of the next of its class.
    free: [Cell<*mut u8>; CLASSES],
    /// What is left of the latest chunk.
    rest: Cell<(*mut u8, usize)>,
}

thread_local! {
    static POOL: Pool = const { Pool { free: [const { Cell::new(null_mut()) }; CLASSES], rest: Cell::new((null_mut(), 0)) } };
}

struct SmallBlocks;

#[global_allocator]
static ALLOCATOR: SmallBlocks = SmallBlocks;

#[inline]
fn class_of(size: usize, align: usize) -> Option<usize> {
    Some(size.wrapping_sub(1) / GRAIN).filter(|&class| class < CLASSES && align <= GRAIN)
}

impl Pool {
    #[inline]
    fn take(&self, class: usize) -> *mut u8 {
        let block = self.free[class].get();
        if block.is_null() {
            return self.cut((class + 1) * GRAIN);
        }
        // SAFETY: `dealloc` wrote the link, and nothing has used the block since.
        self.free[class].set(unsafe { block.cast::<*mut u8>().read() });
        block
    }

    #[inline(never)]
    fn cut(&self, size: usize) -> *mut u8 {
        let (start, left) = match self.rest.get() {
            (start, left) if left >= size => (start, left),
            // SAFETY: a chunk's size is not zero.
            _ => (unsafe { System.alloc(CHUNK) }, CHUNK.size()),
        };
        if !start.is_null() {
            self.rest.set((start.wrapping_add(size), left - size));
        }
        start
    }
}

// SAFETY: a block is cut once, is large and aligned enough for every layout of its class, and is on a
// list only between its `dealloc` and its next `alloc`. A layout alone decides who owns its block.
unsafe impl GlobalAlloc for SmallBlocks {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match class_of(layout.size(), layout.align()) {
            Some(class) => POOL.with(|pool| pool.take(class)),
            None => unsafe { System.alloc(layout) },
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match class_of(layout.size(), layout.align()) {
            Some(class) => unsafe { block.cast::<*mut u8>().write(POOL.with(|pool| pool.free[class].replace(block))) },
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    /// The C library knows which fresh pages are zero already.
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if class_of(layout.size(), layout.align()).is_none() {
            return unsafe { System.alloc_zeroed(layout) };
        }
        let block = unsafe { self.alloc(layout) };
        if !block.is_null() {
            unsafe { block.write_bytes(0, layout.size()) };
        }
        block
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match [layout.size(), size].map(|size| class_of(size, layout.align())) {
            [None, None] => unsafe { System.realloc(block, layout, size) },
            [old, new] if old == new => block,
            _ => unsafe {
                let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                if !moved.is_null() {
                    ptr::copy_nonoverlapping(block, moved, layout.size().min(size));
                    self.dealloc(block, layout);
                }
                moved
            },
        }
    }
}
