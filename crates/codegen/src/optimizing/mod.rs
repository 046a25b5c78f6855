//! The optimizing tier, around the allocator of [`crate::machine`].
//!
//! [`record`] is the selector's sink and makes machine IR. [`natives`] keeps the real instructions that
//! it stands for, and passes the allocator's questions about them on to the instruction set. [`output`]
//! then writes the frame and the blocks, each through the instruction set's peephole rules.

mod clobbers;
mod natives;
mod output;
mod record;

use std::ops::Range;

use brisk_ir::{SlotId, Type};
use brisk_symbols::SymbolId;

use crate::isa::{Isa, Register, Transfer};
use crate::machine::{
    self, ConstantId, Description, FrameRules, Function, Generator, Inspector, Mask, RegisterFile, Role, Traits,
};
use crate::statement::Syntax;
use crate::uses::Uses;
use crate::{Context, Error};
pub use clobbers::EVERYTHING;
use natives::Natives;
pub use natives::{Allocation, INCOMING, place_of, register_of, slot_home};
pub use output::{Code, Line};

/// So many bytes of slots and arguments are less than a page, however they are aligned.
const UNPROBED: u64 = 4000;

/// What an instruction does besides reading and writing its operands.
#[derive(Clone, Copy)]
pub struct Summary {
    pub reads: Mask,
    pub writes: Mask,
    pub traits: Traits,
}

/// The frame of an allocated function, and the unwind information that describes it.
pub trait Frame<I: Optimizable>: Sized {
    /// `written` and `traits` are those of all the function's instructions together. `None` if it is too large.
    fn new(allocation: &Allocation<I>, function: &Function, written: Mask, traits: Traits) -> Option<Self>;
    /// Whether prologue and epilogue are no instructions at all.
    fn is_empty(&self) -> bool;
    /// Whether an epilogue and a return are longer than a jump to another.
    fn has_long_epilogue(&self) -> bool;
    /// The base and the displacement of the lowest slot.
    fn slots(&self) -> (I::Reg, i32);
    /// Those of the first argument on the stack.
    fn incoming(&self, is_framed: bool) -> (I::Reg, i32);
    fn enter(&self, context: &Context, emitter: &mut I::Emitter);
    fn leave(&self, emitter: &mut I::Emitter);
    /// Tells the unwinder that the code from here on runs with the frame, or without.
    fn describe(&self, emitter: &mut I::Emitter, is_framed: bool);
}

/// What the optimizing tier asks of an instruction set.
pub trait Optimizable: Syntax {
    type Frame: Frame<Self>;

    fn registers(allocation: &Allocation<Self>) -> RegisterFile;
    /// The registers that a call changes. With `returns_twice`, a second return changes more.
    fn clobbers(call: &Transfer<Self>, returns_twice: bool) -> Mask;
    /// The function that a call or a jump goes straight to.
    fn callee(call: &Transfer<Self>) -> Option<SymbolId>;
    /// What a call changes whatever its callee's instructions are: results, and what linkers and prologues use.
    fn least_clobbers(context: &Context, transfer: &Transfer<Self>) -> Mask;
    fn is_return(inst: &Self::Inst) -> bool;

    /// Visits each register with its role, and with whether all 64 bits matter if it is read.
    fn summarize(inst: &Self::Inst, visit: impl FnMut(Self::Reg, Role, bool)) -> Summary;
    /// Puts the places of `operands` in an instruction, in the order of [`Optimizable::summarize`].
    fn fill(
        allocation: &Allocation<Self>,
        function: &Function,
        inst: Self::Inst,
        operands: &[machine::Operand],
    ) -> Self::Inst;
    fn address(inst: &Self::Inst) -> Option<Self::Mem>;
    fn replace_address(inst: &mut Self::Inst, address: Self::Mem);

    /// The register that a branch tests, if it does not test the flags, and whether it tests all 64 bits.
    fn tested(_test: &mut Self::Test) -> Option<(&mut Self::Reg, bool)> {
        None
    }

    /// The parts of the arguments on the stack that the function may write to.
    fn copied_arguments(_context: &Context) -> Vec<Range<u64>> {
        Vec::new()
    }

    /// The register to which an instruction gives a value that is the same wherever it stands, if it does.
    fn constant_destination(inst: &Self::Inst, copied_arguments: &[Range<u64>]) -> Option<Self::Reg>;
    /// Such an instruction, for another register.
    fn retargeted(load: Self::Inst, to: Self::Reg) -> Self::Inst;
    /// The instruction that puts such a constant in memory without a register, if there is one.
    fn store_constant(load: &Self::Inst, ty: Type, to: Self::Mem) -> Option<Self::Inst>;
    /// Copies no more than a variable of type `ty` holds.
    fn copy_variable(context: &Context, ty: Type, to: Self::Reg, from: Self::Reg) -> Self::Inst;

    /// Whether operand number `operand` of `inst`, which stands for `native`, can be in memory. See [`machine::Machine::can_fold`].
    fn can_fold(
        _allocation: &Allocation<Self>,
        _function: &Function,
        (_inst, _native): (&machine::Inst, &Self::Inst),
        _operand: usize,
        _constant: Option<ConstantId>,
    ) -> bool {
        false
    }

    /// Finds shorter forms in a stretch without branches. Each line knows what is live after it.
    fn improve(context: &Context, lines: &mut [Line<Self>]);
    fn align_loop(emitter: &mut Self::Emitter, instructions: u32);

    /// For dumps. A virtual register is a `%`, perhaps a `v`, and its number.
    fn write_inst(text: &mut Vec<u8>, inst: &Self::Inst);
    fn register_name(register: Self::Reg) -> String;
    fn test_name(test: Self::Test) -> String;
}

/// Keeps its buffers from one function to the next.
pub(crate) struct Optimizer<I: Isa> {
    generator: Generator,
    natives: Natives<I>,
    lines: Vec<Line<I>>,
}

impl<I: Isa> Default for Optimizer<I> {
    fn default() -> Self {
        let natives = Natives { list: Vec::new(), constants: Default::default(), moves_stack: false };
        Self { generator: Generator::default(), natives, lines: Vec::new() }
    }
}

impl<I: Optimizable> Optimizer<I> {
    pub fn inspector(&mut self) -> &mut Inspector {
        &mut self.generator.inspector
    }

    /// The registers that a call to the function that was just compiled changes.
    pub fn clobbers(&self, context: &Context) -> Mask {
        clobbers::of_function(&Allocation { context, natives: &self.natives }, &self.generator.builder.function)
    }

    pub fn compile(
        &mut self,
        context: &Context,
        uses: &mut Uses,
        emitter: &mut I::Emitter,
    ) -> Result<Option<Description>, Error> {
        let Self { generator, natives, lines } = self;
        generator.inspector.start(context.function.symbol);
        record::record(context, uses, &mut generator.builder, natives, emitter)?;
        let allocation = Allocation { context, natives };
        let probes = context.options.stack_clash_protection;
        let rules = FrameRules {
            returns_twice: context.needs.returns_twice,
            is_unconditional: natives.moves_stack || probes && context.needs.outgoing > UNPROBED,
            // Probing a large frame takes a register, which is only sure to be free on entry.
            most_late_bytes: probes.then(|| UNPROBED.saturating_sub(context.needs.outgoing)),
            guard: context.guard,
        };
        generator.finish(context.function, &allocation, context.options, rules)?;
        let frame = output::write(&allocation, &generator.builder.function, &generator.prologues, lines, emitter)?;
        generator.inspector.after("emit", &generator.builder.function, &allocation);
        let (function, (base, lowest)) = (&generator.builder.function, frame.slots());
        let register = |number: u8| I::Reg::numbered(number.into()).dwarf_number();
        let slot = |slot: SlotId| (base.dwarf_number(), lowest + function.slots[slot].offset as i32);
        Ok(context.options.debug_info.then(|| generator.whereabouts.describe(function, register, slot)))
    }
}
