//! Recursion over a long chain, such as a sum of a million terms, must not overflow the stack.

const CHECK_EVERY: u32 = 64;
const RED_ZONE: usize = 512 << 10;
const SEGMENT: usize = 16 << 20;

/// Runs one level of a recursion, first moving to a new stack segment if this one is nearly full.
/// Asking costs system calls the first time, so ordinary, shallow input never asks.
#[inline(always)]
pub fn with_stack<R>(depth: u32, step: impl FnOnce() -> R) -> R {
    if depth % CHECK_EVERY == CHECK_EVERY - 1 { checked(step) } else { step() }
}

#[cold]
#[inline(never)]
fn checked<R>(step: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(RED_ZONE, SEGMENT, step)
}
