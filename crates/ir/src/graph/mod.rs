//! What the edges of a function imply: its orders, dominators, loops and frequencies.
//!
//! Each analysis is made with `new`, or brought up to date with `compute`, which reuses its buffers.
//! All are iterative and near linear. They see only the blocks that the entry reaches, and know nothing
//! of blocks made after they were computed.

mod cfg;
mod dominators;
mod frequencies;
mod frontiers;
mod groups;
mod loops;

pub use cfg::{Cfg, EdgeId};
pub use dominators::Dominators;
pub use frequencies::Frequencies;
pub use frontiers::Frontiers;
pub use groups::Groups;
pub use loops::{Loop, LoopId, Loops};
