//! Plugins for the briskcc compiler, in safe Rust. `docs/plugins.md` is the manual.
//!
//! This crate wraps the C interface and depends on nothing. Build the plugin as a `cdylib`.
//!
//! ```
//! use brisk_plugin::{Level, Setup, Severity, Side};
//!
//! fn start(setup: &Setup) -> Result<(), String> {
//!     setup.add_pass("greet", Level::Tree, Side::After, "parse", |compiler, function| {
//!         compiler.report(Severity::Note, function, &format!("hello, {}", compiler.name(function)));
//!     });
//!     Ok(())
//! }
//!
//! brisk_plugin::plugin!(start);
//! ```

pub mod raw;
mod wrapper;

use std::ops::BitOr;

pub use wrapper::{Compiler, Setup};

/// The text of `brisk-plugin.h`.
pub const HEADER: &str = include_str!("../include/brisk-plugin.h");

/// Names a part of the program, or code that the plugin has built.
///
/// Handles of the unit, of symbols, of types and of fields last until the unit ends, and others until the
/// pass returns. Using one later, or one of the wrong kind, is an error of the compilation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle(raw::Handle);

/// What a pass is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// The unit, once.
    Unit,
    /// Each function, as statements and expressions.
    Tree,
    /// Each function, as blocks and instructions.
    Ir,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Before,
    After,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Note,
    Warning,
    Error,
}

/// How a new function or global is linked. Join them with `|`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flags(pub i32);

impl Flags {
    /// Only this unit sees it, and its name may repeat.
    pub const PRIVATE: Flags = Flags(0);
    pub const PUBLIC: Flags = Flags(1);
    /// Public, and the linker keeps one of the definitions.
    pub const WEAK: Flags = Flags(2);
    pub const THREAD_LOCAL: Flags = Flags(4);
    pub const CONSTRUCTOR: Flags = Flags(8);
    pub const DESTRUCTOR: Flags = Flags(16);

    pub fn has(self, any: Flags) -> bool {
        self.0 & any.0 != 0
    }
}

impl BitOr for Flags {
    type Output = Flags;

    fn bitor(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}

/// Makes this library a plugin that starts with a `fn(&Setup) -> Result<(), String>`.
#[macro_export]
macro_rules! plugin {
    ($start:expr) => {
        #[allow(unsafe_code)]
        const _: () = {
            #[unsafe(export_name = "brisk_plugin_version")]
            static VERSION: u32 = $crate::raw::MAJOR << 16 | $crate::raw::MINOR;

            #[unsafe(no_mangle)]
            unsafe extern "C" fn brisk_plugin_start(table: *mut $crate::raw::Brisk) {
                let start = $start;
                // SAFETY: only the compiler calls this, with its table.
                unsafe { $crate::Setup::run(table, start) }
            }
        };
    };
}
