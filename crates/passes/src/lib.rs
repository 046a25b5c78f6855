//! Passes that are added to the compiler from outside: by a program that uses it as a library, or by a plugin.
//!
//! A [`Registry`] holds them, each at its place in the pipeline. A [`Session`] runs them on one unit. A pass
//! sees the program through a [`Context`], in which every part, of the tree or of the IR, is a [`Node`]. The
//! host of plugins only turns nodes into handles and back. `docs/plugins.md` is the manual.
//!
//! ```
//! use brisk_passes::{Level, Registry, Severity, Side};
//!
//! let mut registry = Registry::default();
//! registry.add_pass("linter", "long-names", Level::Tree, Side::After, "parse", |context, function| {
//!     if context.name(function)?.len() > 30 {
//!         context.report(Severity::Warning, Some(function), "this name is long")?;
//!     }
//!     Ok(())
//! })?;
//! # Ok::<(), String>(())
//! ```

mod context;
mod draft;
mod expression;
mod host;
mod instrument;
mod ir_edit;
mod pipeline;
mod query;
mod registry;
mod session;
mod symbols;
mod tree_check;
mod tree_edit;
mod walk;

pub use brisk_plugin::{Flags, HEADER, Level, Severity, Side};
pub use context::{Context, Node, Role};
pub use instrument::Instrumentation;
pub use registry::Registry;
pub use session::{Compiler, Session};

/// The error says how a pass has misused the interface.
pub type Result<T = ()> = std::result::Result<T, String>;
