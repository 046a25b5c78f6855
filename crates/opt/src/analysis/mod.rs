//! Questions that several passes ask. Those about control flow alone are in `brisk_ir`.

mod alias;
mod fold;
mod known;
mod library;
mod summary;

pub use alias::{Alias, Location, Object, is_constant, is_dereferenceable, split_address, symbols_may_coincide};
pub use fold::fold;
pub use known::{Known, is_word, signed, unsigned};
pub use summary::{AccessSet, Footprint, Summaries, Summary};
