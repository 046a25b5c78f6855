//! Questions that several passes ask. Those about control flow alone are in `brisk_ir`.

mod alias;
mod data;
mod fold;
mod known;
mod library;
mod summary;

pub use alias::{
    Alias, Location, NULL_CHECKS, Object, dereferenced, is_constant, is_dereferenceable, record_of, split_address,
    symbols_may_coincide,
};
pub use data::{constant_bytes, constant_data, constant_string};
pub use fold::fold;
pub use known::{Known, is_word, signed, unsigned};
pub use summary::{AccessSet, Footprint, Summaries, Summary};
