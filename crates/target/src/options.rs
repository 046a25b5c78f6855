//! The choices that every tier after the front end reads.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OptLevel {
    #[default]
    O0,
    O1,
    O2,
    O3,
    Size,
}

/// Where the code may be loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Position {
    Fixed,
    #[default]
    Executable,
    SharedLibrary,
}

#[derive(Clone, Debug)]
pub struct CodeOptions {
    pub level: OptLevel,
    pub position: Position,
    /// In a shared library, another module may replace a function that this one defines.
    pub semantic_interposition: bool,
    /// Signed overflow wraps (`-fwrapv`).
    pub wrapping_overflow: bool,
    pub strict_aliasing: bool,
    /// Calls to the C library may be invented, as when a loop becomes `memset`.
    pub builtins: bool,
    pub math_errno: bool,
    pub keep_frame_pointer: bool,
    pub red_zone: bool,
    pub unwind_tables: bool,
    pub function_sections: bool,
    pub data_sections: bool,
    pub debug_info: bool,
    /// Runs every verifier (`-fchecking`).
    pub checking: bool,
}

impl Default for CodeOptions {
    fn default() -> Self {
        Self {
            level: OptLevel::O0,
            position: Position::Executable,
            semantic_interposition: true,
            wrapping_overflow: false,
            strict_aliasing: true,
            builtins: true,
            math_errno: true,
            keep_frame_pointer: false,
            red_zone: true,
            unwind_tables: true,
            function_sections: false,
            data_sections: false,
            debug_info: false,
            checking: false,
        }
    }
}

impl CodeOptions {
    #[inline]
    pub fn optimizes(&self) -> bool {
        self.level != OptLevel::O0
    }

    /// Whether the optimizer must allow for another module replacing an exported function.
    pub fn interposable(&self) -> bool {
        self.position == Position::SharedLibrary && self.semantic_interposition
    }
}
