//! The x86-64 back end of briskcc.
//!
//! One instruction table drives everything that knows an instruction's form: the [`Emitter`], which
//! encodes a function; the [`Printer`] behind `-S`; the [`Effects`] that the register allocator
//! respects; and the assembler's operand parser.

mod assembly;
pub mod backend;
mod effects;
mod emit;
mod encode;
mod inst;
mod operand;
mod optimizing;
mod print;
mod print_intel;
mod select;
mod table;

pub use assembly::assemble_for;
pub use brisk_asm::emit::{Label, Layout};
pub use effects::{Effects, Traits};
pub use emit::Emitter;
use inst::Prefixes;
pub use inst::{Inst, Shape};
pub use operand::{Access, Anchor, Cond, Mem, Operand, Reg, Segment, Size};
pub use print::{Printer, write_register};
pub use table::{Op, Role};
