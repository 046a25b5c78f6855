//! Back ends other than the native one: the [`Backend`] trait, and everything that they share.
//!
//! A [`Division`] offers each function to the back end, after rewriting what that one lacks. What is still
//! refused goes through the native code generator, which writes assembly text. The back end then gets a
//! [`Module`] with its own functions and objects, and with that text as assembly at file scope. So one
//! assembler sees both parts: there is one object, static symbols stay local to it, and the back end's
//! source text is complete by itself.

pub mod asm;
pub mod data;
mod division;
pub mod generic;
mod kinds;
mod labels;
mod module;
mod prototype;
mod rewrite;
pub mod tool;

use brisk_ir::Function;
use brisk_symbols::{Symbol, SymbolTable};
use brisk_target::{CodeOptions, Target};
pub use division::{Divided, Division, mentions};
pub use kinds::{AliasTag, Kinds, cannot_wrap, is_offset};
pub use module::{Declaration, Entity, Kind, Module, Place, Places, Role, Scalar, is_identifier};
pub use prototype::{Effects, Prototype, is_result_place};
pub use rewrite::{instructions, memory_order, shuffled_lane};

/// Why something goes through the native back end, in words that follow "because of".
pub type Refusal = &'static str;

const RARE_VECTOR_OPERATION: Refusal = "a rare operation on vectors";

/// A way from the IR to an object file.
pub trait Backend: std::fmt::Debug + Send + Sync {
    fn abilities(&self) -> Abilities;

    /// Says whether it can express a function, in which shared passes have rewritten what it lacks.
    fn check_function(&self, function: &Function, unit: Unit<'_>) -> Result<(), Refusal>;

    /// Says whether it can define an object. Aliases and objects without a [`data::Image`] are never offered.
    fn check_object(&self, object: &Symbol, unit: Unit<'_>) -> Result<(), Refusal>;

    /// The error is a message for the user.
    fn emit(&self, module: &Module<'_>, goal: Goal) -> Result<Output, String>;
}

/// What a back end can do, as far as shared code has to know.
#[derive(Clone, Copy, Debug)]
pub struct Abilities {
    /// It has labels as values. Otherwise they become numbers, and computed gotos become switches.
    pub label_addresses: bool,
    /// It has `StackSave` and `StackRestore`. Otherwise they are dropped where no loop needs them.
    pub stack_restore: bool,
    /// The module's assembly may have debugging sections of its own.
    pub native_debug_info: bool,
    /// The passes of briskcc's optimizer that are to run first, when optimizing.
    pub passes: &'static [&'static str],
}

/// Passes that leave a function in the shape that its author gave it, and compute nothing ahead of time. An
/// operation that overflows harmlessly in the IR may be undefined behaviour in the back end's language.
pub const PLAIN_PASSES: &[&str] =
    &["split", "promote", "simplify", "dead-code", "clean-flow", "inline", "effects", "constants", "printing"];

/// What a back end may consult when it is asked about a function or an object.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    pub target: &'a Target,
    pub code: &'a CodeOptions,
    pub symbols: &'a SymbolTable,
    pub names: &'a brisk_base::Names,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// What `-S` keeps.
    Text,
    Object,
}

#[derive(Debug, Default)]
pub struct Output {
    pub bytes: Vec<u8>,
    /// The bytes are assembly text, which the caller assembles if the goal is an object.
    pub is_assembly: bool,
    /// Dumps that the tool was asked for, each with the end of its file's name, such as `252t.optimized`.
    pub dumps: Vec<(String, Vec<u8>)>,
}
