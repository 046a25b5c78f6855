//! What every other crate stands on: typed ids, interned names, bit sets and target arithmetic.

pub mod activity;
mod bitset;
mod depth;
pub mod float;
mod id;
pub mod int;
mod names;
pub mod parallel;

pub use bitset::BitSet;
pub use depth::with_stack;
pub use id::{Id, IdVec};
pub use names::{Name, Names, ShortName};
pub use rustc_hash::{FxBuildHasher, FxHashMap as HashMap, FxHashSet as HashSet};

/// A place in the source, as one offset into all the text of a unit. `brisk-source` turns it into a
/// file, a line and a column when someone asks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loc(pub u32);

impl Loc {
    pub const NONE: Loc = Loc(0);
}

/// Rounds `value` up to a multiple of `align`, a power of two.
#[inline]
pub const fn align_up(value: u64, align: u64) -> u64 {
    (value + align - 1) & !(align - 1)
}
