//! The optimizer: analyses, passes, and the table that orders them.
//!
//! An [`Optimizer`] runs the [`Stage`]s of the table in `table.rs` on one function at a time. It only
//! reads the rest of the [`Unit`], so each thread can have its own. A pass is a struct that holds its
//! reusable buffers and implements [`Pass`]; to add one, write its file and give it a [`Row`].

pub mod analysis;
mod context;
mod flow;
pub mod interprocedural;
mod loops;
mod manager;
mod options;
mod scalar;
mod table;

pub use context::{Context, Unit};
pub use manager::{Changed, Levels, Optimizer, Pass, Row};
pub use options::{Bisection, Dump, DumpFormat, Options, Report, Selection, UnknownPass};
pub use table::{Stage, pass_names};
