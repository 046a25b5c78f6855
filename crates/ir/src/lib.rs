//! The three-address SSA form, which is to briskcc what GIMPLE is to GCC.
//!
//! A [`Function`] is blocks of sixteen-byte [`Inst`]ructions. An instruction is named by its index,
//! a [`Value`], which also names its result. Blocks take parameters where other compilers have phis.
//! Locals start as stack slots, which the optimizer promotes. A function refers to nothing outside
//! itself but symbols, so it can be handed to another thread. [`Op`] says what each operation means.

mod builder;
pub mod debug;
mod edit;
mod function;
mod graph;
mod inst;
mod op;
mod operand;
pub mod text;
mod typing;
mod verify;

pub use brisk_target::MachineType as Type;
pub use builder::Builder;
pub use edit::{Cloner, SsaRepair};
pub use function::{Asm, AsmId, Block, BlockId, Case, Edge, Function, Probability, Slot, SlotId, SwitchId};
pub use function::{Pack, Parameter, Passing, Signature, SignatureId};
pub use graph::{Cfg, Dominators, EdgeId, Frequencies, Frontiers, Groups, Loop, LoopId, Loops};
pub use inst::{Access, AliasClass, AtomicOp, Condition, Flags, Inst, MemoryOrder};
pub use op::{Op, SizeKind};
pub use operand::{Operand, OperandKind, Value};
pub use typing::mask_type;
pub use verify::{Fault, verify};
