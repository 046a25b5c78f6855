//! Instruction selection: the walk of [`brisk_codegen::select`], turning legal IR into AArch64 instructions.
//!
//! An instruction takes in the ones that compute its operands in two ways. Those that [`folding`] defers
//! are never emitted on their own. Besides, the optimizing tier may look through any pure instruction
//! that has no other user (see [`Selector::peek`]): that one has been recorded already, and goes when
//! the allocator finds that nothing reads it.

mod bit_fields;
mod calls;
mod conditions;
mod floats;
mod folding;
mod inline_asm;
mod integers;
mod memory;
mod operands;
mod vectors;

use brisk_base::Loc;
use brisk_codegen::isa::Isa;
use brisk_codegen::select::inline_asm::SelectAsm;
use brisk_codegen::select::{Select, folding::plan};
use brisk_codegen::uses::{self, Usage, Uses};
use brisk_codegen::{Context, Error};
use brisk_ir::{Inst as Ir, Op as IrOp, Type, Value};
use brisk_target::Features;

use crate::backend::{Arm64, Sink, sequences};
use crate::{Anchor, Inst, Mem, Modifier, Op, Size};
pub(crate) use calls::stack_size;
pub(crate) use inline_asm::machine_register;
pub(crate) use memory::LONGEST_INLINE_COPY;
pub(crate) use vectors::is_selectable;

pub(crate) fn run<S: Sink>(context: &Context, uses: &mut Uses, sink: &mut S) -> Result<(), Error> {
    let function = context.function;
    uses::count(function, uses);
    if S::OPTIMIZING {
        plan(function, uses, &folding::Patterns(function));
    }
    let mut selector = Selector {
        context: *context,
        insts: &function.insts,
        uses,
        sink,
        is_nested: false,
        variadic: None,
        returned: None,
        has_frame_pointer: !S::OPTIMIZING,
        clobbers_frame_pointer: None,
        error: None,
    };
    selector.walk();
    if let Some(loc) = selector.clobbers_frame_pointer.filter(|_| selector.has_frame_pointer) {
        selector.fail(loc, "x29 cannot be used in 'asm' here");
    }
    selector.error.map_or(Ok(()), Err)
}

struct Selector<'a, S> {
    context: Context<'a>,
    insts: &'a [Ir],
    uses: &'a mut [Usage],
    sink: &'a mut S,
    is_nested: bool,
    variadic: Option<calls::Variadic>,
    returned: Option<calls::Aggregate>,
    has_frame_pointer: bool,
    clobbers_frame_pointer: Option<Loc>,
    error: Option<Error>,
}

impl<'a, S: Sink> Select<'a, Arm64, S> for Selector<'a, S> {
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
        folding::defers_quickly(self.insts, self.uses, value, inst)
    }

    #[inline(always)]
    fn step<'v>(&mut self, value: Value, inst: &'a Ir, rest: &'v [Value]) -> &'v [Value] {
        match inst.op {
            IrOp::Load => self.load(value, inst),
            IrOp::Store => self.store(inst),
            IrOp::Branch => self.branch(inst),
            IrOp::Add | IrOp::Sub if inst.ty.is_int() => self.add(value, inst),
            IrOp::SignExtend | IrOp::ZeroExtend if inst.ty.is_int() => self.extend(value, inst),
            IrOp::Jump => self.sink.jump(),
            IrOp::Call => return self.call(value, inst, rest),
            IrOp::Asm => return self.inline_asm(value, inst, rest),
            _ => self.instruction(value, inst),
        }
        rest
    }

    #[inline]
    fn emit_deferred(&mut self, value: Value) {
        let was_nested = std::mem::replace(&mut self.is_nested, true);
        self.instruction(value, &self.insts[value.index()]);
        self.is_nested = was_nested;
    }

    #[inline(always)]
    fn accessed(&mut self, access: &Ir) -> Mem {
        self.address(access.a, access.b.number(), access.ty.size())
    }
}

impl<'a, S: Sink> Selector<'a, S> {
    #[inline(never)]
    fn instruction(&mut self, value: Value, inst: &'a Ir) {
        use IrOp::*;
        match inst.op {
            Load => self.load(value, inst),
            SlotEnd | Nop => {}
            _ if !inst.ty.is_int() && inst.op.is_pure() => self.non_integer(value, inst),
            Add | Sub => self.add(value, inst),
            And | Or | Xor => self.logic(value, inst),
            Mul => self.multiply(value, inst),
            Shl | LShr | AShr | RotateLeft => self.shift(value, inst),
            SDiv | UDiv | SRem | URem | SMulHigh | UMulHigh => self.divide(value, inst),
            SignExtend | ZeroExtend => self.extend(value, inst),
            Copy | Truncate => self.copy(value, inst),
            Neg | Not | ByteSwap | LeadingZeros | TrailingZeros | PopCount => self.unary(value, inst),
            Compare | SAddOverflows | SSubOverflows | SMulOverflows | UMulOverflows => self.set_from_flags(value, inst),
            Select => self.select(value, inst),
            SMin | SMax | UMin | UMax | Abs => self.extremum(value, inst),
            Bitcast => self.bitcast(value, inst),
            FloatToSigned | FloatToUnsigned => self.convert(value, inst),
            ExtractLane => self.extract_lane(value, inst),
            MemCopy => self.copy_memory(inst),
            MemSet => self.fill_memory(inst),
            AtomicLoad | AtomicStore | AtomicUpdate | AtomicCompareExchange | Fence => self.atomic(value, inst),
            Prefetch => self.prefetch(inst),
            ThreadLocal => self.thread_local(value, inst),
            Alloca | StackSave | StackRestore | FrameAddress => self.stack(value, inst),
            VaStart => self.start_variadic(inst),
            Return => self.return_values(inst),
            Trap => self.emit(Arm64::trap()),
            Unreachable => self.sink.unreachable(),
            JumpTable => self.jump_table(inst),
            IndirectJump => {
                let target = self.register(inst.a, Type::I64);
                self.sink.indirect_jump(Inst::one(Op::Br, Size::X, target));
            }
            _ => self.refuse(inst),
        }
    }

    #[inline(never)]
    fn non_integer(&mut self, value: Value, inst: &'a Ir) {
        self.check_registers(inst);
        match inst.op {
            IrOp::Bitcast => self.bitcast(value, inst),
            IrOp::Copy => self.copy(value, inst),
            _ if inst.ty.is_vector() => self.vector_instruction(value, inst),
            _ => self.float_instruction(value, inst),
        }
    }

    /// For what changes no bit that matters.
    fn copy(&mut self, value: Value, inst: &Ir) {
        self.writable(value, inst.a, inst.ty);
    }

    /// Refuses a value that is not an integer if no register may hold it.
    #[inline]
    fn check_registers(&mut self, inst: &Ir) {
        if self.context.has(Features::NO_SSE) {
            self.fail(Loc::NONE, "'-mgeneral-regs-only' is incompatible with the use of floating-point types");
        } else if inst.ty.size() > 16 || inst.ty == Type::F80 {
            self.refuse(inst);
        }
    }

    /// The table has the distance from itself to each target.
    fn jump_table(&mut self, inst: &Ir) {
        let table = self.sink.emitter().new_label();
        let (index, base) = (self.register(inst.a, Type::I64), self.sink.temporary(Type::I64));
        self.emit(Arm64::load_address(base, sequences::whole(Anchor::Label(table))));
        let distance = self
            .compute(Type::I64, |to| Inst::two(Op::Ldrsw, Size::X, to, Mem::indexed(base, index, Modifier::Lsl, 2)));
        let target = self.compute(Type::I64, |to| Inst::three(Op::Add, Size::X, to, base, distance));
        self.sink.jump_table(Inst::one(Op::Br, Size::X, target), table);
    }
}
