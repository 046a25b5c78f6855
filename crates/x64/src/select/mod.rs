//! Instruction selection: the walk of [`brisk_codegen::select`], turning legal IR into x86-64 instructions.
//!
//! [`folding`] lists the instructions that a user can absorb, such as a load that becomes a memory operand.

mod calls;
mod conditions;
mod floats;
mod folding;
mod inline_asm;
mod integers;
mod lanes;
mod memory;
pub(crate) mod microsoft;
mod operands;
pub(crate) mod reshape;
pub(crate) mod vectors;
mod x87;

use brisk_base::{HashMap, Loc};
use brisk_codegen::isa::Isa;
use brisk_codegen::select::inline_asm::SelectAsm;
use brisk_codegen::select::{Select, folding::plan};
use brisk_codegen::uses::{self, Usage, Uses};
use brisk_codegen::{Context, Error};
use brisk_ir::{Inst as Ir, Op as IrOp, Type, Value};

use crate::backend::context::in_vector_mode;
use crate::backend::{Sink, X64};
use crate::{Inst, Mem, Op, Size};

pub(crate) use memory::LONGEST_INLINE_COPY;

pub(crate) fn run<S: Sink>(context: &Context, uses: &mut Uses, sink: &mut S) -> Result<(), Error> {
    let function = context.function;
    uses::count(function, uses);
    if S::OPTIMIZING {
        plan(function, uses, &folding::Patterns(context));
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
        preserved: None,
        has_frame_pointer: !S::OPTIMIZING || context.options.keep_frame_pointer,
        clobbers_frame_pointer: None,
        error: None,
    };
    selector.walk();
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
    /// Where a function of the Microsoft convention keeps the registers that only its callers count on.
    preserved: Option<Mem>,
    has_frame_pointer: bool,
    /// An `asm` statement that clobbers `rbp`, which is right only if the frame turns out not to need it.
    clobbers_frame_pointer: Option<Loc>,
    error: Option<Error>,
}

impl<'a, S: Sink> Select<'a, X64, S> for Selector<'a, S> {
    #[inline(always)]
    fn context(&self) -> &Context<'a> {
        &self.context
    }

    #[inline(always)]
    fn insts(&self) -> &'a [Ir] {
        self.insts
    }

    #[inline(always)]
    fn uses(&self) -> &[Usage] {
        self.uses
    }

    #[inline(always)]
    fn uses_and_sink(&mut self) -> (&mut [Usage], &mut S) {
        (self.uses, self.sink)
    }

    #[inline(always)]
    fn is_nested(&self) -> bool {
        self.is_nested
    }

    #[cold]
    fn fail(&mut self, loc: Loc, message: &str) {
        self.error.get_or_insert_with(|| Error::new(loc, message));
    }

    #[inline]
    fn receive_parameters(&mut self, params: &[Value]) {
        self.receive(params);
    }

    #[inline(always)]
    fn defers_quickly(&self, value: Value, inst: &Ir) -> bool {
        folding::defers_quickly(&self.context, self.uses, value, inst)
    }

    #[inline(always)]
    fn step<'v>(&mut self, value: Value, inst: &'a Ir, rest: &'v [Value]) -> &'v [Value] {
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
            IrOp::Call => return self.call(value, inst, rest),
            IrOp::Asm => return self.inline_asm(value, inst, rest),
            IrOp::Mul | IrOp::SMulHigh | IrOp::UMulHigh if S::OPTIMIZING && self.multiply_whole(value, rest) => {}
            _ => self.instruction(value, inst),
        }
        rest
    }

    #[inline(always)]
    fn emit_deferred(&mut self, value: Value) {
        self.flags_from = None;
        let was_nested = std::mem::replace(&mut self.is_nested, true);
        self.instruction(value, &self.insts[value.index()]);
        (self.is_nested, self.next_flags_from) = (was_nested, None);
    }

    #[inline(always)]
    fn accessed(&mut self, access: &Ir) -> Mem {
        self.address(access.a, access.b.number())
    }
}

impl<S: Sink> Selector<'_, S> {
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
            Trap => self.emit(X64::trap()),
            Unreachable => self.sink.unreachable(),
            JumpTable => self.jump_table(inst),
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

    /// The table has the distance from itself to each target.
    fn jump_table(&mut self, inst: &Ir) {
        let (index, table) = (self.register(inst.a, Type::I64), self.sink.emitter().new_label());
        let [base, target] = [(); 2].map(|()| self.sink.temporary(Type::I64));
        self.emit(Inst::two(Op::Lea, Size::Qword, base, Mem::label(table)));
        self.emit(Inst::two(Op::Movsxd, Size::Qword, target, Mem::indexed(base, index, 2, 0)));
        self.emit(Inst::two(Op::Add, Size::Qword, target, base));
        let jump = Inst::one(Op::Jmp, Size::Qword, target);
        self.sink.jump_table(if self.context.options.branch_protection { jump.untracked() } else { jump }, table);
    }

    #[cold]
    fn refuse_sse(&mut self) {
        self.fail(Loc::NONE, "floating-point or vector code with SSE disabled");
    }

    /// An SSE instruction, or its AVX form.
    fn emit_vector(&mut self, inst: Inst) {
        self.emit(in_vector_mode(&self.context, inst));
    }

    /// Room for any value, that holds nothing from one IR instruction to the next.
    fn scratch(&mut self) -> Mem {
        *self.scratch.get_or_insert_with(|| self.sink.scratch(if self.uses_wide_vectors { 64 } else { 16 }, 16))
    }
}
