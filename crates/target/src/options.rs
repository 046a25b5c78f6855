//! The choices that every tier after the front end reads.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum OptLevel {
    #[default]
    O0,
    O1,
    O2,
    O3,
    Size,
}

/// Where the code may be loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Position {
    Fixed,
    #[default]
    Executable,
    SharedLibrary,
}

/// Which functions check a canary before they return.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum StackProtector {
    #[default]
    None,
    /// Those with `alloca`, or with a buffer of eight bytes or more whose address is taken.
    Plain,
    /// Those with `alloca`, or with any local whose address is taken.
    Strong,
    All,
}

/// The slowest way to reach a thread-local that the code may use (`-ftls-model`).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum TlsModel {
    #[default]
    GlobalDynamic,
    LocalDynamic,
    InitialExec,
    LocalExec,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CodeOptions {
    pub level: OptLevel,
    pub position: Position,
    /// In a shared library, another module may replace a function that this one defines.
    pub semantic_interposition: bool,
    /// Signed overflow wraps (`-fwrapv`).
    pub wrapping_overflow: bool,
    /// Signed addition, subtraction, multiplication and negation call `abort` if they overflow (`-ftrapv`).
    pub trapping_overflow: bool,
    /// The byte that fills each local where it is declared (`-ftrivial-auto-var-init`).
    pub local_fill: Option<u8>,
    pub strict_aliasing: bool,
    /// Calls to the C library may be invented, as when a loop becomes `memset`.
    pub builtins: bool,
    pub math_errno: bool,
    pub keep_frame_pointer: bool,
    pub red_zone: bool,
    pub unwind_tables: bool,
    /// Cleanups also run when an exception unwinds the frame.
    pub exceptions: bool,
    pub function_sections: bool,
    pub data_sections: bool,
    pub debug_info: bool,
    pub stack_protector: StackProtector,
    /// A growing stack touches every page on its way.
    pub stack_clash_protection: bool,
    /// The targets of indirect calls and jumps are marked (`-fcf-protection=branch`).
    pub branch_protection: bool,
    /// The object says that it works with a shadow stack (`-fcf-protection=return`).
    pub return_protection: bool,
    pub tls_model: TlsModel,
    /// Calls to other modules go through the PLT, not straight through the GOT.
    pub plt: bool,
    pub jump_tables: bool,
    pub sibling_calls: bool,
    /// Floating operations may be regrouped, and divisions become multiplications.
    pub associative_math: bool,
    /// No value is a NaN or an infinity.
    pub finite_math: bool,
    pub signed_zeros: bool,
    /// The rounding mode may change, so inexact results are not folded.
    pub rounding_math: bool,
    pub dwarf_version: u8,
    /// Inline assembly is in Intel syntax (`-masm=intel`).
    pub intel_syntax: bool,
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
            trapping_overflow: false,
            local_fill: None,
            strict_aliasing: true,
            builtins: true,
            math_errno: true,
            keep_frame_pointer: false,
            red_zone: true,
            unwind_tables: true,
            exceptions: false,
            function_sections: false,
            data_sections: false,
            debug_info: false,
            stack_protector: StackProtector::None,
            stack_clash_protection: false,
            branch_protection: false,
            return_protection: false,
            tls_model: TlsModel::GlobalDynamic,
            plt: true,
            jump_tables: true,
            sibling_calls: true,
            associative_math: false,
            finite_math: false,
            signed_zeros: true,
            rounding_math: false,
            dwarf_version: 5,
            intel_syntax: false,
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
