//! Where the selector sends its instructions, and gets its registers from.
//!
//! One selector serves both tiers. For each IR instruction it asks for the registers of the inputs,
//! then for that of the result, emits, and calls [`Sink::release`]. The quick sink answers with machine
//! registers and encodes at once; the optimizing sink answers with virtual ones and records.
//!
//! A sink owns the frame, the prologue, the epilogue and the arguments of edges. It never sees an `F80`
//! or `I128` value. An integer narrower than its register may have anything above it, but a sink keeps
//! all 64 bits when it spills, since the selector relies on a 32-bit operation clearing the upper half.
//! Whatever a sink adds leaves the flags alone. Sets of registers are masks by `Reg::0`.

use brisk_base::Loc;
use brisk_codegen::uses::Usage;
use brisk_ir::{BlockId, SlotId, Type, Value};

use super::inline_asm::AsmStatement;
use crate::{Access, Anchor, Cond, Emitter, Inst, Mem, Op, Reg, Size};

pub const fn mask(register: Reg) -> u32 {
    1 << register.0
}

pub const INTEGER_ARGUMENTS: [Reg; 6] = [Reg::RDI, Reg::RSI, Reg::RDX, Reg::RCX, Reg::R8, Reg::R9];
pub const VECTOR_REGISTERS: u32 = 0xffff << Reg::XMM0.0;
pub const CALLEE_SAVED: u32 = mask(Reg::RBX) | mask(Reg::R12) | mask(Reg::R13) | mask(Reg::R14) | mask(Reg::R15);
/// The general registers that a call may change.
pub const CALLER_SAVED: u32 = 0xffff & !CALLEE_SAVED & !mask(Reg::RSP) & !mask(Reg::RBP);

/// A value that is being defined.
#[derive(Clone, Copy, Debug)]
pub struct Output {
    pub value: Value,
    pub ty: Type,
    pub usage: Usage,
}

/// An instruction that leaves the function, for a while or for good.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    /// A `Call`, a `Ret`, the `Jmp` of a tail call, or the `Lea` that starts a call for a thread-local.
    /// The operand of a tail call is a symbol or `r11`.
    pub inst: Inst,
    /// The machine registers that hold arguments, or what is returned.
    pub uses: u32,
    /// The machine registers that hold the results of a call.
    pub results: u32,
    /// The function uses 256-bit registers, whose upper halves would slow the code that comes next.
    pub clear_upper: bool,
}

impl Transfer {
    #[inline(always)]
    pub fn emit(&self, emitter: &mut Emitter) {
        if self.clear_upper {
            emitter.emit_any(&Inst::new(Op::Vzeroupper, Size::Ymm));
        }
        if self.inst.op == Op::Lea { self.emit_thread_local(emitter) } else { emitter.emit(self.inst) }
    }

    /// Linkers rewrite these sequences, so they must be exactly those of the psABI, padding included.
    #[cold]
    fn emit_thread_local(&self, emitter: &mut Emitter) {
        let prefix = |op| Inst::new(op, Size::Qword);
        let call = Inst::to_symbol(Op::Call, brisk_symbols::Libcall::TlsGetAddress.symbol());
        let padded = [prefix(Op::Data16), self.inst, prefix(Op::Data16), prefix(Op::Data16), prefix(Op::Rex64), call];
        let general = matches!(self.inst.anchor(), Anchor::Symbol(_, Access::TlsGeneral));
        let plain = [self.inst, call];
        for inst in if general { &padded[..] } else { &plain[..] } {
            emitter.emit_any(inst);
        }
    }
}

/// How the flags choose between the two edges of a block.
#[derive(Clone, Copy, Debug)]
pub struct Branch {
    pub cond: Cond,
    /// The edge is also taken if the parity flag is set, as it is after comparing a NaN.
    pub or_parity: bool,
    /// The number of the edge that is taken when the condition holds.
    pub taken: usize,
}

pub trait Sink {
    /// Whether the selector should look for the patterns that cost more to find.
    const OPTIMIZING: bool;

    /// For constants and the labels of their pool. Instructions go through [`Sink::emit`].
    fn emitter(&mut self) -> &mut Emitter;
    /// Blocks come in layout order, so a use may come before its definition. The sink defines the
    /// parameters of all but the entry block, where the argument registers are live on entry.
    fn start_block(&mut self, block: BlockId, uses: &[Usage]);
    /// The source of the instructions that follow. Only called if the function tracks locations.
    fn locate(&mut self, loc: Loc);
    fn emit(&mut self, inst: Inst);
    /// A move that may be left out if both end up in one register.
    fn copy(&mut self, ty: Type, to: Reg, from: Reg);
    /// Ends an IR instruction, or a part of one: registers given out so far are no longer needed,
    /// except as the outputs that they have become.
    fn release(&mut self);

    /// A register that holds `value` and must not be written.
    fn input(&mut self, value: Value, ty: Type) -> Reg;
    /// A register for the result. It may be that of an input, so no input is read after it is written.
    fn output(&mut self, output: Output) -> Reg;
    /// A register for the result that starts as a copy of `source` and is not that of any other input.
    fn output_from(&mut self, output: Output, source: Value, source_type: Type) -> Reg;
    /// A register for the result that is not that of any input.
    fn early_output(&mut self, output: Output) -> Reg;
    fn temporary(&mut self, ty: Type) -> Reg;
    /// Says that the selector will name these machine registers. It comes before any [`Sink::input`].
    fn claim(&mut self, registers: u32);
    /// Claims a machine register and puts `value` in it.
    fn input_in(&mut self, value: Value, ty: Type, register: Reg);
    /// Says that the result is now in a temporary, a claimed register, or one that holds an argument
    /// on entry or a result after a call.
    fn output_in(&mut self, output: Output, register: Reg);

    /// The selector only adds a displacement or an index to these three addresses.
    fn slot(&mut self, slot: SlotId) -> Mem;
    /// New room in the frame, that lasts as long as the function runs. `align` is at most 16.
    fn scratch(&mut self, size: u32, align: u32) -> Mem;
    /// The first argument on the stack. Those of calls start at `rsp`.
    fn incoming(&mut self) -> Mem;
    /// Says that the selector moves `rsp` or reads `rbp`: the frame must be reached from `rbp`, which
    /// points at the caller's, and is set up before any instruction that names either register.
    fn need_frame_pointer(&mut self);

    /// Changes every register that the callee need not save.
    fn call(&mut self, call: Transfer);
    fn inline_asm(&mut self, statement: AsmStatement);

    /// Each of the rest ends a block. This one leaves the frame and then returns or jumps.
    fn exit(&mut self, exit: Transfer);
    fn jump(&mut self);
    fn branch(&mut self, branch: Branch);
    /// Follows the block's `JumpTable`. `spare` is a temporary.
    fn jump_table(&mut self, index: Reg, spare: Reg);
    /// The instruction is a `Jmp` to an address in a register or in memory.
    fn indirect_jump(&mut self, jump: Inst);
    fn unreachable(&mut self);
}
