//! The sink of `-O0`: it takes machine registers from the quick allocator, and encodes at once.
//!
//! Every frame has a frame pointer, and its prologue is written last, when its size is known. Only
//! registers that a call may change are used, unless inline assembly needs the others. A block's first
//! parameter arrives in the first register of its class, and the rest arrive in their homes.

use brisk_base::{Loc, align_up};
use brisk_codegen::Error;
use brisk_codegen::frame::LARGEST_FRAME;
use brisk_codegen::quick::{Moves, QuickAllocator, members};
use brisk_codegen::uses::{Usage, Uses};
use brisk_ir::{BlockId, Edge, Op as IrOp, Operand as IrOperand, OperandKind, SlotId, Type, Value};
use brisk_object::Cfi;
use brisk_target::Target;

use super::context::{Context, RED_ZONE};
use super::inline_asm::AsmStatement;
use super::sink::{
    Branch, CALLEE_SAVED, CALLER_SAVED, INTEGER_ARGUMENTS, Output, Sink, Transfer, VECTOR_REGISTERS, mask,
};
use crate::{Cond, Emitter, Inst, Label, Mem, Op, Reg, Size, select};

pub(super) fn compile(
    context: &Context,
    uses: &mut Uses,
    allocator: &mut QuickAllocator,
    emitter: &mut Emitter,
) -> Result<(), Error> {
    let function = context.function;
    let has_asm = !function.asms.is_empty();
    allocator.start(function, context.guard);
    // A block's label has the block's number.
    emitter.new_labels(function.blocks.len());
    let mut sink = QuickSink {
        allocator: std::mem::take(allocator),
        shared_exit: has_asm.then(|| emitter.new_label()),
        code: Code {
            context: *context,
            emitter,
            general: if has_asm { CALLER_SAVED | CALLEE_SAVED } else { CALLER_SAVED },
        },
        block: function.entry(),
        blocks_started: 0,
        moves_stack: false,
        loc: Loc::NONE,
        ret: None,
        error: None,
    };
    let selected = select::run(context, uses, &mut sink).and_then(|()| sink.finish());
    *allocator = sink.allocator;
    selected
}

struct Code<'a> {
    context: Context<'a>,
    emitter: &'a mut Emitter,
    /// The general registers that may be handed out.
    general: u32,
}

impl Moves for Code<'_> {
    #[inline(never)]
    fn copy(&mut self, ty: Type, to: u8, from: u8) {
        self.emitter.emit(self.context.copy(ty, Reg(to.into()), Reg(from.into())));
    }

    #[inline]
    fn spill(&mut self, ty: Type, offset: i32, from: u8) {
        let (home, from) = (Mem::at(Reg::RBP, offset), Reg(from.into()));
        match ty.is_int() {
            true => self.emitter.emit(Inst::two(Op::Mov, Size::Qword, home, from)),
            false => self.emitter.emit_any(&self.context.store(ty, home, from)),
        }
    }

    #[inline(never)]
    fn reload(&mut self, ty: Type, to: u8, offset: i32) {
        let (to, home) = (Reg(to.into()), Mem::at(Reg::RBP, offset));
        match ty.is_int() {
            true => self.emitter.emit(Inst::two(Op::Mov, Size::Qword, to, home)),
            false => self.emitter.emit_any(&self.context.load(ty, to, home)),
        }
    }

    #[inline(always)]
    fn class(&self, ty: Type) -> u32 {
        if ty.is_int() { self.general } else { VECTOR_REGISTERS }
    }
}

struct QuickSink<'a> {
    allocator: QuickAllocator,
    code: Code<'a>,
    block: BlockId,
    blocks_started: usize,
    /// Something writes below the frame, so the red zone is not safe.
    moves_stack: bool,
    loc: Loc,
    /// With inline assembly, all returns go to one epilogue, written when it is known what to restore.
    shared_exit: Option<Label>,
    ret: Option<Transfer>,
    error: Option<Error>,
}

#[inline(always)]
fn label(block: BlockId) -> Label {
    Label(block.index() as u32)
}

#[inline(always)]
fn first_register(ty: Type) -> Reg {
    if ty.is_int() { Reg::RAX } else { Reg::XMM0 }
}

impl<'a> QuickSink<'a> {
    #[inline(always)]
    fn edges(&self) -> &'a [Edge] {
        &self.code.context.function[self.block].edges
    }

    #[inline(always)]
    fn next_block(&self) -> Option<BlockId> {
        self.code.context.function.layout.get(self.blocks_started).copied()
    }

    /// The register in which a call will want the value, were all its arguments of the value's class.
    #[inline(always)]
    fn preferred(output: &Output) -> u32 {
        const BY_POSITION: [u32; 8] = {
            let mut masks = [0; 8];
            let mut number = 0;
            while number < INTEGER_ARGUMENTS.len() {
                masks[number + 1] = mask(INTEGER_ARGUMENTS[number]) | mask(Reg::xmm(number as u8));
                number += 1;
            }
            masks
        };
        BY_POSITION[usize::from(output.usage.position) % BY_POSITION.len()]
    }

    #[inline(always)]
    fn define(&mut self, output: Output, register: u8) -> Reg {
        self.allocator.define(output.value, output.ty, output.usage.count, register);
        Reg(register.into())
    }

    /// Goes along an edge. Every value that is still wanted must be in its home.
    #[inline(always)]
    fn follow(&mut self, edge: &Edge, next: Option<BlockId>) {
        if !edge.args.is_empty() {
            self.pass_arguments(edge);
        }
        if Some(edge.target) != next {
            self.code.emitter.jump(label(edge.target));
        }
    }

    /// The arguments may be the target's own parameters, so those are all read before any is written.
    #[inline(never)]
    fn pass_arguments(&mut self, edge: &Edge) {
        let function = self.code.context.function;
        let params = &function[edge.target].params;
        let is_param = |arg: &IrOperand| function.definition(*arg).is_some_and(|inst| inst.op == IrOp::Param);
        let is_parallel = params.len() > 1 && edge.args.iter().any(is_param);
        let mut delayed = Vec::new();
        for (&param, &arg) in params.iter().zip(&edge.args).skip(1) {
            let ty = function[param].ty;
            let (register, home) = (first_register(ty), self.allocator.home(param, ty));
            self.fetch(register, arg, ty);
            let place = if is_parallel { self.allocator.frame.allocate(ty.size().max(8), 8) } else { home };
            self.code.spill(ty, place, register.0 as u8);
            delayed.extend(is_parallel.then_some((ty, place, home)));
        }
        let ty = function[params[0]].ty;
        self.fetch(first_register(ty), edge.args[0], ty);
        for (ty, place, home) in delayed {
            let spare = first_register(ty).0 as u8 + 1;
            self.code.reload(ty, spare, place);
            self.code.spill(ty, home, spare);
        }
    }

    fn fetch(&mut self, register: Reg, operand: IrOperand, ty: Type) {
        let inst = match operand.kind() {
            OperandKind::Value(value) => return self.code.reload(ty, register.0 as u8, self.allocator.home(value, ty)),
            OperandKind::Slot(slot) => Inst::two(Op::Lea, Size::Qword, register, self.slot(slot)),
            _ => self.code.context.constant(self.code.emitter, ty, register, operand),
        };
        self.code.emitter.emit_any(&inst);
    }

    #[inline(never)]
    fn branch_generally(&mut self, branch: Branch, taken: &Edge, other: &Edge) {
        let detour = (!taken.args.is_empty()).then(|| self.code.emitter.new_label());
        let target = detour.unwrap_or(label(taken.target));
        self.code.emitter.branch(branch.cond, target);
        if branch.or_parity {
            self.code.emitter.branch(Cond::P, target);
        }
        self.follow(other, self.next_block().filter(|_| detour.is_none()));
        if let Some(detour) = detour {
            self.code.emitter.bind(detour);
            self.follow(taken, self.next_block());
        }
    }

    fn leave(&mut self, exit: &Transfer, is_last: bool) {
        let emitter = &mut *self.code.emitter;
        let describes = self.code.context.options.unwind_tables;
        if describes && !is_last {
            emitter.cfi(Cfi::Remember);
        }
        emitter.emit(Inst::new(Op::Leave, Size::Qword));
        if describes {
            emitter.cfi(Cfi::Frame { register: Reg::RSP.dwarf(), offset: 8 });
        }
        exit.emit(emitter);
        if describes && !is_last {
            emitter.cfi(Cfi::Recall);
        }
    }

    fn finish(&mut self) -> Result<(), Error> {
        let saved: Vec<(u8, i32)> = members(if self.shared_exit.is_some() { CALLEE_SAVED } else { 0 })
            .map(|register| (register, self.allocator.frame.allocate(8, 8)))
            .collect();
        if let (Some(shared_exit), Some(ret)) = (self.shared_exit, self.ret) {
            self.code.emitter.bind(shared_exit);
            saved.iter().for_each(|&(register, offset)| self.code.reload(Type::I64, register, offset));
            self.leave(&ret, true);
        }
        let context = self.code.context;
        let size = align_up(self.allocator.frame.size, Target::STACK_ALIGN) + context.needs.outgoing;
        if size > LARGEST_FRAME {
            return Err(Error::new(Loc::NONE, "total size of local objects is too large"));
        }
        let emitter = &mut *self.code.emitter;
        emitter.start_prologue();
        context.mark_indirect_target(emitter);
        emitter.emit(Inst::one(Op::Push, Size::Qword, Reg::RBP));
        emitter.cfi(Cfi::FrameOffset(16));
        emitter.cfi(Cfi::Saved { register: Reg::RBP.dwarf(), offset: -16 });
        emitter.emit(Inst::two(Op::Mov, Size::Qword, Reg::RBP, Reg::RSP));
        emitter.cfi(Cfi::FrameRegister(Reg::RBP.dwarf()));
        if size > if self.moves_stack || !context.options.red_zone { 0 } else { RED_ZONE } {
            context.grow_stack(emitter, size as u32, None);
        }
        for (register, offset) in saved {
            self.code.spill(Type::I64, offset, register);
            self.code.emitter.cfi(Cfi::Saved { register: Reg(register.into()).dwarf(), offset: offset - 16 });
        }
        self.error.take().map_or(Ok(()), Err)
    }
}

impl Sink for QuickSink<'_> {
    const OPTIMIZING: bool = false;

    #[inline(always)]
    fn emitter(&mut self) -> &mut Emitter {
        self.code.emitter
    }

    #[inline(always)]
    fn start_block(&mut self, block: BlockId, uses: &[Usage]) {
        let function = self.code.context.function;
        self.block = block;
        self.blocks_started += 1;
        self.code.emitter.bind(label(block));
        if let Some(symbol) = function[block].label {
            self.code.emitter.define_symbol(symbol);
            self.code.context.mark_indirect_target(self.code.emitter);
        }
        if let Some(&value) = function[block].params.first().filter(|_| self.blocks_started > 1) {
            let ty = function[value].ty;
            self.define(Output { value, ty, usage: uses[value.index()] }, first_register(ty).0 as u8);
        }
    }

    #[inline]
    fn locate(&mut self, loc: Loc) {
        if loc != Loc::NONE && std::mem::replace(&mut self.loc, loc) != loc {
            self.code.emitter.line(loc);
        }
    }

    #[inline(always)]
    fn emit(&mut self, inst: Inst) {
        self.code.emitter.emit(inst);
    }

    #[inline]
    fn copy(&mut self, ty: Type, to: Reg, from: Reg) {
        if to != from {
            self.code.copy(ty, to.0 as u8, from.0 as u8);
        }
    }

    #[inline(always)]
    fn release(&mut self) {
        self.allocator.release();
    }

    #[inline(always)]
    fn input(&mut self, value: Value, ty: Type) -> Reg {
        Reg(self.allocator.input(&mut self.code, value, ty).into())
    }

    #[inline(always)]
    fn output(&mut self, output: Output) -> Reg {
        let register = self.allocator.result(&mut self.code, output.ty, Self::preferred(&output));
        self.define(output, register)
    }

    #[inline(always)]
    fn output_from(&mut self, output: Output, source: Value, source_type: Type) -> Reg {
        let register = self.allocator.writable(&mut self.code, source, source_type, Self::preferred(&output));
        self.define(output, register)
    }

    #[inline(always)]
    fn early_output(&mut self, output: Output) -> Reg {
        let register = self.allocator.temporary(&mut self.code, output.ty, Self::preferred(&output));
        self.define(output, register)
    }

    #[inline]
    fn temporary(&mut self, ty: Type) -> Reg {
        Reg(self.allocator.temporary(&mut self.code, ty, 0).into())
    }

    #[inline(always)]
    fn claim(&mut self, registers: u32) {
        self.allocator.claim(&mut self.code, registers);
    }

    #[inline(always)]
    fn input_in(&mut self, value: Value, ty: Type, register: Reg) {
        self.allocator.input_in(&mut self.code, value, ty, register.0 as u8);
    }

    #[inline(always)]
    fn output_in(&mut self, output: Output, register: Reg) {
        self.define(output, register.0 as u8);
    }

    #[inline(always)]
    fn slot(&mut self, slot: SlotId) -> Mem {
        Mem::at(Reg::RBP, self.allocator.frame.slots[slot])
    }

    fn scratch(&mut self, size: u32, align: u32) -> Mem {
        Mem::at(Reg::RBP, self.allocator.frame.allocate(size, align))
    }

    fn incoming(&mut self) -> Mem {
        Mem::at(Reg::RBP, 16)
    }

    fn need_frame_pointer(&mut self) {
        self.moves_stack = true;
    }

    #[inline(always)]
    fn call(&mut self, call: Transfer) {
        self.moves_stack = true;
        self.allocator.spill_all(&mut self.code);
        self.allocator.release();
        call.emit(self.code.emitter);
    }

    fn inline_asm(&mut self, statement: AsmStatement) {
        self.moves_stack = true;
        if let Err(error) = statement.emit(&self.code.context, self.code.emitter) {
            self.error.get_or_insert(error);
        }
    }

    #[inline(never)]
    fn exit(&mut self, exit: Transfer) {
        self.allocator.forget_all();
        let Some(shared_exit) = self.shared_exit else { return self.leave(&exit, self.next_block().is_none()) };
        self.ret = Some(exit);
        self.code.emitter.jump(shared_exit);
    }

    #[inline(always)]
    fn jump(&mut self) {
        let mut edge = &self.edges()[0];
        let direct;
        if let [arg] = edge.args[..]
            && let Some(value) = arg.as_value()
        {
            let function = self.code.context.function;
            let ty = function[function[edge.target].params[0]].ty;
            self.input_in(value, ty, first_register(ty));
            direct = Edge::to(edge.target);
            edge = &direct;
        }
        self.allocator.spill_all(&mut self.code);
        self.follow(edge, self.next_block());
    }

    #[inline(always)]
    fn branch(&mut self, branch: Branch) {
        self.allocator.spill_all(&mut self.code);
        let (edges, next) = (self.edges(), self.next_block());
        let (taken, other) = (&edges[branch.taken], &edges[branch.taken ^ 1]);
        let inverts = other.args.is_empty() && (Some(taken.target) == next || !taken.args.is_empty());
        match (branch.or_parity, inverts) {
            (false, true) => {
                self.code.emitter.branch(branch.cond.negated(), label(other.target));
                self.follow(taken, next);
            }
            (false, false) if taken.args.is_empty() => {
                self.code.emitter.branch(branch.cond, label(taken.target));
                self.follow(other, next);
            }
            _ => self.branch_generally(branch, taken, other),
        }
    }

    fn jump_table(&mut self, index: Reg, spare: Reg) {
        self.allocator.spill_all(&mut self.code);
        let (context, edges) = (self.code.context, self.edges());
        let emitter = &mut *self.code.emitter;
        let table = emitter.new_label();
        context.table_jump(table, index, spare).iter().for_each(|inst| emitter.emit_any(inst));
        let targets: Vec<Label> = edges
            .iter()
            .map(|edge| if edge.args.is_empty() { label(edge.target) } else { emitter.new_label() })
            .collect();
        let cases = context.function.cases(&context.function[context.function.terminator(self.block)]);
        emitter.jump_table(
            table,
            cases.iter().flat_map(|case| (case.low..=case.high).map(|_| targets[case.edge as usize])),
        );
        for (edge, &detour) in edges.iter().zip(&targets).filter(|(edge, _)| !edge.args.is_empty()) {
            self.code.emitter.bind(detour);
            self.follow(edge, None);
        }
    }

    fn indirect_jump(&mut self, jump: Inst) {
        self.allocator.spill_all(&mut self.code);
        self.code.emitter.emit_any(&jump);
    }

    /// The trap also keeps a return address or a label inside its function.
    fn unreachable(&mut self) {
        self.allocator.forget_all();
        self.code.emitter.emit_any(&Inst::new(Op::Ud2, Size::Dword));
    }
}
