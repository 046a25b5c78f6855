//! Questions that several passes ask. Those about control flow alone are in `brisk_ir`.

mod summary;

pub use summary::{AccessSet, Footprint, Summaries, Summary};
