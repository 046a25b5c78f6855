//! Source files, locations and diagnostics for briskcc.
//!
//! [`Sources`] holds all the text of a unit and turns a `Loc` into a file, a line and a column.
//! [`Diagnostics`] collects errors and warnings, and renders them on request; nothing here prints.

mod diagnostics;
mod json;
mod prefix_map;
mod render;
mod sources;
mod text;
mod warnings;

pub use diagnostics::{Diagnostic, DiagnosticOptions, Diagnostics, Format, Note, Report, Severity};
pub use prefix_map::map_prefix;
pub use sources::{Expansion, FileId, LineMark, Position, Sources};
pub use text::{Text, View};
pub use warnings::{Level, Warning};
