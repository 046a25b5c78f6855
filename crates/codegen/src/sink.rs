//! Where the selector sends its instructions, and gets its registers from.
//!
//! One selector serves both tiers. For each IR instruction it asks for the registers of the inputs,
//! then for that of the result, emits, and calls [`Sink::release`]. The quick sink answers with machine
//! registers and encodes at once; the optimizing sink answers with virtual ones and records.
//!
//! A sink owns the frame, the prologue, the epilogue and the arguments of edges. It never sees an `F80`
//! or `I128` value. An integer narrower than its register may have anything above it, but a sink keeps
//! all 64 bits when it spills, since the selector relies on a 32-bit operation clearing the upper half.
//! Whatever a sink adds leaves the flags alone.

use brisk_asm::emit::Label;
use brisk_base::Loc;
use brisk_ir::{BlockId, Operand, SlotId, Type, Value};

use crate::isa::{Branch, Isa, Transfer};
use crate::machine::Mask;
use crate::statement::AsmStatement;
use crate::uses::Usage;

type Reg<S> = <<S as Sink>::Isa as Isa>::Reg;
type Mem<S> = <<S as Sink>::Isa as Isa>::Mem;
type Inst<S> = <<S as Sink>::Isa as Isa>::Inst;

/// A value that is being defined.
#[derive(Clone, Copy, Debug)]
pub struct Output {
    pub value: Value,
    pub ty: Type,
    pub usage: Usage,
}

pub trait Sink {
    type Isa: Isa;

    /// Whether the selector should look for the patterns that cost more to find.
    const OPTIMIZING: bool;

    /// For constants and the labels of their pool. Instructions go through [`Sink::emit`].
    fn emitter(&mut self) -> &mut <Self::Isa as Isa>::Emitter;
    /// Blocks come in layout order, so a use may come before its definition. The sink defines the
    /// parameters of all but the entry block, where the argument registers are live on entry.
    fn start_block(&mut self, block: BlockId, uses: &[Usage]);
    /// The source of the instructions that follow. Only called if the function tracks locations.
    fn locate(&mut self, loc: Loc);
    fn emit(&mut self, inst: Inst<Self>);
    /// Emits [`Isa::constant`].
    fn load_constant(&mut self, to: Reg<Self>, operand: Operand, ty: Type);
    /// A move that may be left out if both end up in one register.
    fn copy(&mut self, ty: Type, to: Reg<Self>, from: Reg<Self>);
    /// Ends an IR instruction, or a part of one: registers given out so far are no longer needed,
    /// except as the outputs that they have become.
    fn release(&mut self);

    /// A register that holds `value` and must not be written.
    fn input(&mut self, value: Value, ty: Type) -> Reg<Self>;
    /// A register for the result. It may be that of an input, so no input is read after it is written.
    fn output(&mut self, output: Output) -> Reg<Self>;
    /// A register for the result that starts as a copy of `source` and is not that of any other input.
    fn output_from(&mut self, output: Output, source: Value, source_type: Type) -> Reg<Self>;
    /// A register for the result that is not that of any input.
    fn early_output(&mut self, output: Output) -> Reg<Self>;
    fn temporary(&mut self, ty: Type) -> Reg<Self>;
    /// Says that the selector will name these machine registers. It comes before any [`Sink::input`].
    fn claim(&mut self, registers: Mask);
    /// Claims a machine register and puts `value` in it.
    fn input_in(&mut self, value: Value, ty: Type, register: Reg<Self>);
    /// Says that the result is now in a temporary, a claimed register, or one that holds an argument
    /// on entry or a result after a call.
    fn output_in(&mut self, output: Output, register: Reg<Self>);

    /// The selector only adds a displacement or an index to these three addresses.
    fn slot(&mut self, slot: SlotId) -> Mem<Self>;
    /// New room in the frame, that lasts as long as the function runs. `align` is at most 16.
    fn scratch(&mut self, size: u32, align: u32) -> Mem<Self>;
    /// The first argument on the stack. Those of calls start at the stack pointer.
    fn incoming(&mut self) -> Mem<Self>;
    /// Says that the selector moves the stack pointer or reads the frame pointer. That points at the
    /// caller's, and is set up before any instruction that names either register.
    fn need_frame_pointer(&mut self);

    /// Changes every register that the callee need not save.
    fn call(&mut self, call: Transfer<Self::Isa>);
    fn inline_asm(&mut self, statement: AsmStatement<Self::Isa>);

    /// Each of the rest ends a block. This one leaves the frame and then returns or jumps.
    fn exit(&mut self, exit: Transfer<Self::Isa>);
    fn jump(&mut self);
    fn branch(&mut self, branch: Branch<Self::Isa>);
    /// `jump` goes to an entry of `table`, which the sink fills from the block's `JumpTable`.
    fn jump_table(&mut self, jump: Inst<Self>, table: Label);
    fn indirect_jump(&mut self, jump: Inst<Self>);
    fn unreachable(&mut self);
}
