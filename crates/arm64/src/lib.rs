//! The AArch64 back end of briskcc.
//!
//! One instruction table drives everything that knows an instruction's form: the [`Emitter`], which
//! encodes a function; the [`Printer`] behind `-S`; the [`Effects`] that the register allocator
//! respects; and the assembler's operand parser.

mod assembly;
pub mod backend;
mod effects;
mod emit;
mod encode;
mod fit;
mod immediate;
mod inst;
mod operand;
mod optimizing;
mod print;
mod select;
mod table;

pub use assembly::assemble;
pub use brisk_asm::emit::{Label, Layout};
pub use effects::{Effects, Traits};
pub use emit::Emitter;
pub use immediate::{is_arithmetic_immediate, is_float_immediate, is_logical_immediate, move_length};
pub use inst::{Inst, Shape};
pub use operand::{Access, Anchor, Cond, Mem, Modifier, Operand, Reg, Size, Update};
pub use print::{Printer, write_register};
pub use table::names::TPIDR_EL0;
pub use table::{Op, Role};
