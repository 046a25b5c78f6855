//! Source files, locations and diagnostics for briskcc.
