//! The sink of `-O0`: it takes machine registers from the quick allocator, and encodes at once.
//!
//! Every frame has a frame pointer, and its prologue is written last, when its size is known. Only
//! registers that a call may change are used, unless inline assembly needs the others. A block's first
//! parameter arrives in the first register of its class, and the rest arrive in their homes.

mod allocator;

use brisk_asm::emit::{Label, Machine as _};
use brisk_base::{Loc, align_up};
use brisk_ir::{BlockId, Edge, Op, Operand, OperandKind, SlotId, Type, Value};
use brisk_object::{Cfi, Fragment};
use brisk_target::Target;

use crate::frame::{LARGEST_FRAME, too_large};
use crate::isa::{Address, Branch, Register, Transfer};
use crate::machine::Mask;
use crate::sink::{Output, Sink};
use crate::statement::{AsmStatement, Syntax};
use crate::uses::{Usage, Uses};
use crate::{Context, Error};
use allocator::Moves;
pub(crate) use allocator::QuickAllocator;

/// What the quick tier asks of an instruction set: the shape of its frames.
pub trait Quick: Syntax {
    /// What is settled about a frame before any instruction is selected.
    type Plan: Copy;
    /// Which way the offsets of slots and homes go.
    const FRAME_GROWS_UP: bool;
    /// At one more than an argument's number, its registers, were all the arguments of its class.
    const ARGUMENTS: [Mask; 8];
    const FUNCTION_ALIGN_LOG2: u8;

    /// Also gives the general registers that may be handed out, and the bytes of the frame that are taken.
    fn plan(context: &Context) -> (Self::Plan, Mask, u64);
    /// The address for an offset in the frame.
    fn in_frame(plan: &Self::Plan, offset: i32) -> Self::Mem;
    /// `is_deep` says that something writes below the frame.
    fn enter(plan: &Self::Plan, context: &Context, emitter: &mut Self::Emitter, size: u32, is_deep: bool);
    fn leave(plan: &Self::Plan, context: &Context, emitter: &mut Self::Emitter);
}

/// The frame pointer points at the caller's, and the return address is between that and the arguments.
const INCOMING: i32 = 16;

pub(crate) fn compile<I: Quick>(
    context: &Context,
    uses: &mut Uses,
    allocator: &mut QuickAllocator,
    emitter: &mut I::Emitter,
    fragment: &mut Fragment,
) -> Result<(), Error> {
    let function = context.function;
    let (plan, general, reserved) = I::plan(context);
    allocator.start(function);
    allocator.frame.start(I::FRAME_GROWS_UP, reserved, function, context.guard);
    emitter.align_function(I::FUNCTION_ALIGN_LOG2);
    // A block's label has the block's number.
    emitter.new_labels(function.blocks.len());
    let mut sink = QuickSink::<I> {
        allocator: std::mem::take(allocator),
        code: Code { context: *context, emitter, plan, general },
        block: function.entry(),
        blocks_started: 0,
        moves_stack: false,
        loc: Loc::NONE,
        error: None,
    };
    let selected = I::select(context, uses, &mut sink).and_then(|()| sink.finish());
    *allocator = sink.allocator;
    selected?;
    I::finish(emitter, fragment);
    if context.options.debug_info {
        let places = allocator.frame.slots.iter().map(|&offset| I::in_frame(&plan, offset).parts());
        fragment.slots.extend(places.map(|(base, offset)| (base.dwarf_number(), offset)));
    }
    Ok(())
}

struct Code<'a, I: Quick> {
    context: Context<'a>,
    emitter: &'a mut I::Emitter,
    plan: I::Plan,
    /// The general registers that may be handed out.
    general: Mask,
}

#[inline(always)]
fn numbered<R: Register>(number: u8) -> R {
    R::numbered(number.into())
}

impl<I: Quick> Moves for Code<'_, I> {
    const FRAME_GROWS_UP: bool = I::FRAME_GROWS_UP;

    #[inline(never)]
    fn copy(&mut self, ty: Type, to: u8, from: u8) {
        I::emit(self.emitter, I::copy(&self.context, ty, numbered(to), numbered(from)));
    }

    #[inline]
    fn spill(&mut self, ty: Type, offset: i32, from: u8) {
        let (home, from) = (I::in_frame(&self.plan, offset), numbered(from));
        match ty.is_int() {
            true => I::emit(self.emitter, I::store_word(Type::I64, home, from)),
            false => I::emit_any(self.emitter, &I::store(&self.context, ty, home, from)),
        }
    }

    #[inline(never)]
    fn reload(&mut self, ty: Type, to: u8, offset: i32) {
        let (to, home) = (numbered(to), I::in_frame(&self.plan, offset));
        match ty.is_int() {
            true => I::emit(self.emitter, I::load_word(Type::I64, to, home)),
            false => I::emit_any(self.emitter, &I::load(&self.context, ty, to, home)),
        }
    }

    #[inline(always)]
    fn class(&self, ty: Type) -> Mask {
        if ty.is_int() { self.general } else { I::VECTORS }
    }
}

struct QuickSink<'a, I: Quick> {
    allocator: QuickAllocator,
    code: Code<'a, I>,
    block: BlockId,
    blocks_started: usize,
    /// Something writes below the frame, so the red zone is not safe.
    moves_stack: bool,
    loc: Loc,
    error: Option<Error>,
}

#[inline(always)]
fn label(block: BlockId) -> Label {
    Label(block.index() as u32)
}

impl<'a, I: Quick> QuickSink<'a, I> {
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
    fn preferred(output: &Output) -> Mask {
        I::ARGUMENTS[usize::from(output.usage.position) % I::ARGUMENTS.len()]
    }

    #[inline(always)]
    fn define(&mut self, output: Output, register: u8) -> I::Reg {
        self.allocator.define(output.value, output.ty, output.usage.count, register);
        numbered(register)
    }

    /// Goes along an edge. Every value that is still wanted must be in its home.
    #[inline(always)]
    fn follow(&mut self, edge: &Edge, next: Option<BlockId>) {
        if !edge.args.is_empty() {
            self.pass_arguments(edge);
        }
        if Some(edge.target) != next {
            self.code.emitter.encode_jump(label(edge.target));
        }
    }

    /// The arguments may be the target's own parameters, so those are all read before any is written.
    #[inline(never)]
    fn pass_arguments(&mut self, edge: &Edge) {
        let function = self.code.context.function;
        let params = &function[edge.target].params;
        let is_param = |arg: &Operand| function.definition(*arg).is_some_and(|inst| inst.op == Op::Param);
        let is_parallel = params.len() > 1 && edge.args.iter().any(is_param);
        let mut delayed = Vec::new();
        for (&param, &arg) in params.iter().zip(&edge.args).skip(1) {
            let ty = function[param].ty;
            let (register, home) = (I::first_register(ty), self.allocator.home(&self.code, param, ty));
            self.fetch(register, arg, ty);
            let place =
                if is_parallel { self.allocator.frame.allocate(I::FRAME_GROWS_UP, ty.size().max(8), 8) } else { home };
            self.code.spill(ty, place, register.index() as u8);
            delayed.extend(is_parallel.then_some((ty, place, home)));
        }
        let ty = function[params[0]].ty;
        self.fetch(I::first_register(ty), edge.args[0], ty);
        for (ty, place, home) in delayed {
            let spare = I::first_register(ty).index() as u8 + 1;
            self.code.reload(ty, spare, place);
            self.code.spill(ty, home, spare);
        }
    }

    fn fetch(&mut self, register: I::Reg, operand: Operand, ty: Type) {
        let inst = match operand.kind() {
            OperandKind::Value(value) => {
                let home = self.allocator.home(&self.code, value, ty);
                return self.code.reload(ty, register.index() as u8, home);
            }
            OperandKind::Slot(slot) => I::load_address(register, self.slot(slot)),
            _ => I::constant(&self.code.context, self.code.emitter, ty, register, operand),
        };
        I::emit_any(self.code.emitter, &inst);
    }

    #[inline(never)]
    fn branch_generally(&mut self, branch: Branch<I>, taken: &Edge, other: &Edge) {
        let detour = (!taken.args.is_empty()).then(|| self.code.emitter.new_label());
        let target = detour.unwrap_or(label(taken.target));
        I::branch(self.code.emitter, branch.test, target);
        if let Some(or) = branch.or {
            I::branch(self.code.emitter, or, target);
        }
        self.follow(other, self.next_block().filter(|_| detour.is_none()));
        if let Some(detour) = detour {
            self.code.emitter.bind(detour);
            self.follow(taken, self.next_block());
        }
    }

    fn finish(&mut self) -> Result<(), Error> {
        let Code { context, emitter, plan, .. } = &mut self.code;
        let size = align_up(self.allocator.frame.size, Target::STACK_ALIGN) + context.needs.outgoing;
        if size > LARGEST_FRAME {
            return Err(too_large());
        }
        emitter.start_prologue();
        I::mark_indirect_target(context, emitter, true);
        I::enter(plan, context, emitter, size as u32, self.moves_stack);
        self.error.take().map_or(Ok(()), Err)
    }
}

impl<I: Quick> Sink for QuickSink<'_, I> {
    type Isa = I;
    const OPTIMIZING: bool = false;

    #[inline(always)]
    fn emitter(&mut self) -> &mut I::Emitter {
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
            I::mark_indirect_target(&self.code.context, self.code.emitter, false);
        }
        if let Some(&value) = function[block].params.first().filter(|_| self.blocks_started > 1) {
            let ty = function[value].ty;
            self.define(Output { value, ty, usage: uses[value.index()] }, I::first_register(ty).index() as u8);
        }
    }

    #[inline]
    fn locate(&mut self, loc: Loc) {
        if loc != Loc::NONE && std::mem::replace(&mut self.loc, loc) != loc {
            self.code.emitter.line(loc);
        }
    }

    #[inline(always)]
    fn emit(&mut self, inst: I::Inst) {
        I::emit(self.code.emitter, inst);
    }

    #[inline(always)]
    fn load_constant(&mut self, to: I::Reg, operand: Operand, ty: Type) {
        let inst = I::constant(&self.code.context, self.code.emitter, ty, to, operand);
        I::emit(self.code.emitter, inst);
    }

    #[inline]
    fn copy(&mut self, ty: Type, to: I::Reg, from: I::Reg) {
        if to != from {
            self.code.copy(ty, to.index() as u8, from.index() as u8);
        }
    }

    #[inline(always)]
    fn release(&mut self) {
        self.allocator.release();
    }

    #[inline(always)]
    fn input(&mut self, value: Value, ty: Type) -> I::Reg {
        numbered(self.allocator.input(&mut self.code, value, ty))
    }

    #[inline(always)]
    fn output(&mut self, output: Output) -> I::Reg {
        let register = self.allocator.result(&mut self.code, output.ty, Self::preferred(&output));
        self.define(output, register)
    }

    #[inline(always)]
    fn output_from(&mut self, output: Output, source: Value, source_type: Type) -> I::Reg {
        let register = self.allocator.writable(&mut self.code, source, source_type, Self::preferred(&output));
        self.define(output, register)
    }

    #[inline(always)]
    fn early_output(&mut self, output: Output) -> I::Reg {
        let register = self.allocator.temporary(&mut self.code, output.ty, Self::preferred(&output));
        self.define(output, register)
    }

    #[inline]
    fn temporary(&mut self, ty: Type) -> I::Reg {
        numbered(self.allocator.temporary(&mut self.code, ty, 0))
    }

    #[inline(always)]
    fn claim(&mut self, registers: Mask) {
        self.allocator.claim(&mut self.code, registers);
    }

    #[inline(always)]
    fn input_in(&mut self, value: Value, ty: Type, register: I::Reg) {
        self.allocator.input_in(&mut self.code, value, ty, register.index() as u8);
    }

    #[inline(always)]
    fn output_in(&mut self, output: Output, register: I::Reg) {
        self.define(output, register.index() as u8);
    }

    #[inline(always)]
    fn slot(&mut self, slot: SlotId) -> I::Mem {
        I::in_frame(&self.code.plan, self.allocator.frame.slots[slot])
    }

    fn scratch(&mut self, size: u32, align: u32) -> I::Mem {
        I::in_frame(&self.code.plan, self.allocator.frame.allocate(I::FRAME_GROWS_UP, size, align))
    }

    fn incoming(&mut self) -> I::Mem {
        I::Mem::based(I::FRAME_POINTER, INCOMING)
    }

    fn need_frame_pointer(&mut self) {
        self.moves_stack = true;
    }

    #[inline(always)]
    fn call(&mut self, call: Transfer<I>) {
        self.moves_stack = true;
        self.allocator.spill_all(&mut self.code);
        self.allocator.release();
        I::transfer(self.code.emitter, &call);
    }

    fn inline_asm(&mut self, statement: AsmStatement<I>) {
        self.moves_stack = true;
        if let Err(error) = statement.emit(&self.code.context, self.code.emitter) {
            self.error.get_or_insert(error);
        }
    }

    #[inline(never)]
    fn exit(&mut self, exit: Transfer<I>) {
        self.allocator.forget_all();
        let is_last = self.next_block().is_none();
        let Code { context, emitter, plan, .. } = &mut self.code;
        let remembers = context.options.unwind_tables && !is_last;
        if remembers {
            emitter.cfi(Cfi::Remember);
        }
        I::leave(plan, context, emitter);
        I::transfer(emitter, &exit);
        if remembers {
            emitter.cfi(Cfi::Recall);
        }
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
            self.input_in(value, ty, I::first_register(ty));
            direct = Edge::to(edge.target);
            edge = &direct;
        }
        self.allocator.spill_all(&mut self.code);
        self.follow(edge, self.next_block());
    }

    #[inline(always)]
    fn branch(&mut self, branch: Branch<I>) {
        self.allocator.spill_all(&mut self.code);
        let (edges, next) = (self.edges(), self.next_block());
        let (taken, other) = (&edges[branch.taken], &edges[branch.taken ^ 1]);
        let inverts = other.args.is_empty() && (Some(taken.target) == next || !taken.args.is_empty());
        match (branch.or.is_some(), inverts) {
            (false, true) => {
                I::branch(self.code.emitter, I::negated(branch.test), label(other.target));
                self.follow(taken, next);
            }
            (false, false) if taken.args.is_empty() => {
                I::branch(self.code.emitter, branch.test, label(taken.target));
                self.follow(other, next);
            }
            _ => self.branch_generally(branch, taken, other),
        }
    }

    fn jump_table(&mut self, jump: I::Inst, table: Label) {
        self.allocator.spill_all(&mut self.code);
        let (context, edges) = (self.code.context, self.edges());
        let emitter = &mut *self.code.emitter;
        I::emit_any(emitter, &jump);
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

    fn indirect_jump(&mut self, jump: I::Inst) {
        self.allocator.spill_all(&mut self.code);
        I::emit_any(self.code.emitter, &jump);
    }

    /// The trap also keeps a return address or a label inside its function.
    fn unreachable(&mut self) {
        self.allocator.forget_all();
        I::emit_any(self.code.emitter, &I::trap());
    }
}
