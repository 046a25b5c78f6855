//! Instruction selection: one forward walk that turns legal IR into x86-64 instructions.
//!
//! An instruction that its user can absorb, such as a load that becomes a memory operand, is *deferred*
//! (see [`folding`]): the walk passes over it, and the user finds it with [`Selector::folded`]. Every
//! other instruction is emitted where it stands. The [`Sink`] provides the registers, so the same walk
//! encodes at once for `-O0` and records machine IR for the optimizing tier.

mod calls;
mod conditions;
mod conversions;
mod floats;
pub(crate) mod folding;
mod inline_asm;
mod integers;
mod lanes;
mod memory;
mod operands;
pub(crate) mod reshape;
pub(crate) mod vectors;
mod x87;

use brisk_base::{HashMap, Loc};
use brisk_codegen::Error;
use brisk_codegen::uses::{self, Usage, Uses};
use brisk_ir::{Inst as Ir, Op as IrOp, Operand as IrOperand, Type, Value};

use crate::backend::context::Context;
use crate::backend::sink::{Output, Sink};
use crate::{Inst, Mem, Op, Reg, Size};

pub(crate) use memory::LONGEST_INLINE_COPY;

pub(crate) fn run<S: Sink>(context: &Context, uses: &mut Uses, sink: &mut S) -> Result<(), Error> {
    let function = context.function;
    uses::count(function, uses);
    if S::OPTIMIZING {
        folding::plan(context, uses);
    }
    let mut selector = Selector {
        context: *context,
        insts: &function.insts,
        uses,
        sink,
        is_nested: false,
        flags_from: None,
        next_flags_from: None,
        uses_wide_vectors: context.has(brisk_target::Features::AVX)
            && function.insts.iter().any(|inst| inst.ty.size() > 16),
        extended: HashMap::default(),
        scratch: None,
        variadic: None,
        has_frame_pointer: !S::OPTIMIZING || context.options.keep_frame_pointer,
        clobbers_frame_pointer: None,
        error: None,
    };
    for (position, &block) in function.layout.iter().enumerate() {
        selector.sink.start_block(block, selector.uses);
        if position == 0 {
            selector.receive_parameters(&function[block].params);
        }
        selector.block(&function[block].insts);
    }
    if let Some(loc) = selector.clobbers_frame_pointer.filter(|_| selector.has_frame_pointer) {
        selector.fail(loc, "bp cannot be used in 'asm' here");
    }
    selector.error.map_or(Ok(()), Err)
}

struct Selector<'a, S> {
    context: Context<'a>,
    insts: &'a [Ir],
    uses: &'a mut [Usage],
    sink: &'a mut S,
    /// A deferred instruction is being emitted after all, while its user holds registers.
    is_nested: bool,
    uses_wide_vectors: bool,
    /// The `Add` or `Sub` that the flags are from, if it is the instruction before this one.
    flags_from: Option<Value>,
    next_flags_from: Option<Value>,
    /// Where each `F80` value lives.
    extended: HashMap<Value, Mem>,
    /// Room for passing a value between kinds of register.
    scratch: Option<Mem>,
    variadic: Option<calls::Variadic>,
    has_frame_pointer: bool,
    /// An `asm` statement that clobbers `rbp`, which is right only if the frame turns out not to need it.
    clobbers_frame_pointer: Option<Loc>,
    error: Option<Error>,
}

impl<'a, S: Sink> Selector<'a, S> {
    fn block(&mut self, mut values: &[Value]) {
        let tracks_locations = self.context.function.tracks_locations;
        while let [value, rest @ ..] = values {
            values = rest;
            let (value, inst) = (*value, &self.insts[value.index()]);
            let usage = &self.uses[value.index()];
            if usage.count == 0 && !inst.has_effect() || S::OPTIMIZING && usage.deferred {
                continue;
            }
            if !S::OPTIMIZING && folding::defers_quickly(&self.context, self.uses, value, inst) {
                self.uses[value.index()].deferred = true;
                continue;
            }
            if tracks_locations {
                self.sink.locate(self.context.function.location(value));
            }
            if S::OPTIMIZING {
                self.flags_from = self.next_flags_from.take();
            }
            match inst.op {
                IrOp::Load => self.load(value, inst),
                IrOp::Store => self.store(inst),
                IrOp::Branch => self.branch(inst),
                IrOp::Add | IrOp::Sub | IrOp::And if inst.ty.is_int() => self.arithmetic(value, inst),
                IrOp::SignExtend | IrOp::ZeroExtend if inst.ty.is_int() => self.extend(value, inst),
                IrOp::Jump => self.sink.jump(),
                IrOp::Call => values = self.call(value, inst, rest),
                IrOp::Asm => values = self.inline_asm(value, inst, rest),
                IrOp::Mul | IrOp::SMulHigh | IrOp::UMulHigh if S::OPTIMIZING && self.multiply_whole(value, rest) => {}
                _ => self.instruction(value, inst),
            }
            self.sink.release();
        }
    }

    #[inline(never)]
    fn instruction(&mut self, value: Value, inst: &Ir) {
        use IrOp::*;
        match inst.op {
            Load => self.load(value, inst),
            SlotEnd | Nop => {}
            _ if !inst.ty.is_int() && inst.op.is_pure() => self.non_integer(value, inst),
            Add | Sub | And | Or | Xor => self.arithmetic(value, inst),
            Mul => self.multiply(value, inst),
            Shl | LShr | AShr | RotateLeft => self.shift(value, inst),
            SDiv | UDiv | SRem | URem => self.divide(value, inst),
            SMulHigh | UMulHigh => self.multiply_high(value, inst),
            SignExtend | ZeroExtend => self.extend(value, inst),
            Copy | Truncate => self.copy(value, inst),
            Neg | Not | ByteSwap | Abs => self.unary(value, inst),
            LeadingZeros | TrailingZeros | PopCount => self.count_bits(value, inst),
            Compare | SAddOverflows | SSubOverflows | SMulOverflows | UMulOverflows => self.set_from_flags(value, inst),
            Select => self.select(value, inst),
            SMin | SMax | UMin | UMax => self.extremum(value, inst),
            Bitcast => self.bitcast(value, inst),
            FloatToSigned => self.float_to_integer(value, inst),
            ExtractLane => self.extract_lane(value, inst),
            MemCopy => self.copy_memory(inst),
            MemSet => self.fill_memory(inst),
            AtomicLoad | AtomicStore | AtomicUpdate | AtomicCompareExchange | Fence => self.atomic(value, inst),
            Prefetch => self.prefetch(inst),
            ThreadLocal => self.thread_local(value, inst),
            Alloca | StackSave | StackRestore | FrameAddress => self.stack(value, inst),
            VaStart => self.start_variadic(inst),
            Return => self.return_values(inst),
            Trap => self.emit(Inst::new(Op::Ud2, Size::Dword)),
            Unreachable => self.sink.unreachable(),
            JumpTable => {
                let index = self.register(inst.a, Type::I64);
                let spare = self.sink.temporary(Type::I64);
                self.sink.jump_table(index, spare);
            }
            IndirectJump => {
                let target = self.register_or_memory(inst.a, Type::I64);
                self.sink.indirect_jump(Inst::one(Op::Jmp, Size::Qword, target));
            }
            _ => self.refuse(inst),
        }
    }

    #[inline(never)]
    fn non_integer(&mut self, value: Value, inst: &Ir) {
        match inst.ty {
            _ if self.context.has(brisk_target::Features::NO_SSE) && inst.ty != Type::F80 => self.refuse_sse(),
            _ if inst.op == IrOp::Bitcast => self.bitcast(value, inst),
            Type::F80 => self.extended_arithmetic(value, inst),
            _ if inst.op == IrOp::Copy => self.copy(value, inst),
            ty if ty.is_vector() => self.vector_instruction(value, inst),
            _ => self.float_instruction(value, inst),
        }
    }

    /// For what changes no bit that matters.
    fn copy(&mut self, value: Value, inst: &Ir) {
        self.writable(value, inst.a, inst.ty);
    }

    #[cold]
    fn refuse(&mut self, inst: &Ir) {
        let message = format!("the x86-64 back end has no '{}' of type {}", inst.op.name(), inst.ty.name());
        self.fail(Loc::NONE, message);
    }

    #[cold]
    fn refuse_sse(&mut self) {
        self.fail(Loc::NONE, "floating-point or vector code with SSE disabled");
    }

    #[cold]
    fn fail(&mut self, loc: Loc, message: impl Into<String>) {
        self.error.get_or_insert_with(|| Error::new(loc, message));
    }

    /// Not inlined, unlike [`Sink::emit`], which the commonest instructions call themselves.
    #[inline(never)]
    fn emit(&mut self, inst: Inst) {
        self.sink.emit(inst);
    }

    /// An SSE instruction, or its AVX form.
    fn emit_vector(&mut self, inst: Inst) {
        self.emit(self.context.vector(inst));
    }

    #[inline(always)]
    fn definition(&self, value: Value) -> Output {
        Output { value, ty: self.insts[value.index()].ty, usage: self.uses[value.index()] }
    }

    /// The register for a result that is written after the last read of an input.
    #[inline(always)]
    fn output(&mut self, value: Value) -> Reg {
        if self.is_nested { self.early_output(value) } else { self.sink.output(self.definition(value)) }
    }

    #[inline(never)]
    fn early_output(&mut self, value: Value) -> Reg {
        self.sink.early_output(self.definition(value))
    }

    #[inline]
    fn output_in(&mut self, value: Value, register: Reg) {
        self.sink.output_in(self.definition(value), register);
    }

    /// The instruction that computes an operand, if the walk has left it to its user.
    #[inline(always)]
    fn folded(&self, operand: IrOperand) -> Option<&'a Ir> {
        operand.as_value().filter(|value| self.uses[value.index()].deferred).map(|value| &self.insts[value.index()])
    }

    #[inline(always)]
    fn folded_as(&self, operand: IrOperand, op: IrOp) -> Option<&'a Ir> {
        self.folded(operand).filter(|inst| inst.op == op)
    }

    fn need_frame_pointer(&mut self) {
        self.has_frame_pointer = true;
        self.sink.need_frame_pointer();
    }

    /// Room for any value, that holds nothing from one IR instruction to the next.
    fn scratch(&mut self) -> Mem {
        *self.scratch.get_or_insert_with(|| self.sink.scratch(if self.uses_wide_vectors { 64 } else { 16 }, 16))
    }
}
