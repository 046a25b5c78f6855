//! The sink of the optimizing tier: it hands out virtual registers and records machine IR.

use brisk_base::Loc;
use brisk_codegen::Error;
use brisk_codegen::frame::{self, Places};
use brisk_codegen::machine::{self, BlockId, Builder, Constant, FLAGS, Function, Kind, Mask, Place, Traits};
use brisk_codegen::uses::{Usage, Uses};
use brisk_ir::{self as ir, OperandKind, Parameter, Passing, SlotId, Type, Value};

use super::natives::{INCOMING, Native, Natives, place_of, register_for, slot_at, slot_base};
use crate::backend::context::Context;
use crate::backend::inline_asm::AsmStatement;
use crate::backend::sink::{Branch, CALLEE_SAVED, CALLER_SAVED, Output, Sink, Transfer, VECTOR_REGISTERS, mask};
use crate::{Access, Anchor, Emitter, Inst, Mem, Op, Reg, Role, Segment, Shape, Size, select};

pub(super) fn record(
    context: &Context,
    uses: &mut Uses,
    builder: &mut Builder,
    natives: &mut Natives,
    emitter: &mut Emitter,
) -> Result<(), Error> {
    let function = context.function;
    builder.start(function);
    natives.list.clear();
    natives.constants.clear();
    natives.moves_stack = false;
    let parameters = function.parameters(&function.signature);
    let mut places = Places::default();
    let copied = |&parameter: &Parameter| match (places.next(parameter), parameter.passing) {
        (frame::Place::Stack(offset), Passing::Copy { size, .. }) => Some(offset..offset + u64::from(size)),
        _ => None,
    };
    let mut recorder = Recorder {
        context,
        builder,
        natives,
        emitter,
        source_block: function.entry(),
        block: machine::block_for(function.entry()),
        loc: Loc::NONE,
        copied_arguments: parameters.iter().filter_map(copied).collect(),
    };
    select::run(context, uses, &mut recorder)?;
    builder.finish(function, |function, ty, operand| {
        let to = if ty.is_int() { Reg::RAX } else { Reg::XMM0 };
        let load = match operand.kind() {
            OperandKind::Slot(slot) => Inst::two(Op::Lea, Size::Qword, to, Mem::at(slot_base(slot), 0)),
            _ => context.constant(emitter, ty, to, operand),
        };
        intern(function, natives, load)
    });
    Ok(())
}

/// The constant that `load` puts in `rax` or `xmm0`.
fn intern(function: &mut Function, natives: &mut Natives, load: Inst) -> Place {
    Place::Constant(*natives.constants.entry(load).or_insert_with(|| {
        natives.list.push(Native::Plain(load));
        let slot = load.address().and_then(|address| slot_at(address.base));
        function.constants.push(Constant { native: natives.list.len() as u32 - 1, slot })
    }))
}

fn role_for(role: Role) -> machine::Role {
    match role {
        Role::Use => machine::Role::READ,
        Role::Def => machine::Role::WRITE,
        Role::UseDef => machine::Role::READ | machine::Role::WRITE,
    }
}

struct Recorder<'a> {
    context: &'a Context<'a>,
    builder: &'a mut Builder,
    natives: &'a mut Natives,
    emitter: &'a mut Emitter,
    source_block: ir::BlockId,
    block: BlockId,
    loc: Loc,
    /// The parts of the arguments on the stack that the function may write to.
    copied_arguments: Vec<std::ops::Range<u64>>,
}

impl Recorder<'_> {
    #[inline]
    fn append(&mut self, inst: machine::Inst) {
        self.builder.function[self.block].insts.push(inst);
    }

    #[inline]
    fn new_inst(&mut self, native: Native, traits: Traits) -> machine::Inst {
        self.natives.list.push(native);
        self.builder.function.new_inst(Kind::Native(self.natives.list.len() as u32 - 1), traits, self.loc)
    }

    /// `is_whole` says that all 64 bits matter, if it is read.
    #[inline]
    fn add_operand(&mut self, inst: &mut machine::Inst, register: Reg, role: machine::Role, is_whole: bool) {
        if let Some(slot) = slot_at(register) {
            self.builder.function.slots[slot].weight +=
                self.builder.function[self.block].frequency.max(f32::MIN_POSITIVE);
            inst.traits |= Traits::NEEDS_FRAME;
        }
        let Some(place) = place_of(register) else { return };
        self.builder.function.add_operand(inst, place, role);
        match place {
            Place::Variable(variable) if is_whole && role.reads() => self.builder.read_whole(variable),
            _ if register == Reg::RSP || register == Reg::RBP => inst.traits |= Traits::NEEDS_FRAME | Traits::EFFECT,
            _ => {}
        }
    }

    /// Describes `x86`, which is or is part of `native`.
    #[inline]
    fn describe(&mut self, native: Native, mut x86: Inst, traits: Traits) -> machine::Inst {
        use crate::Traits as X86;
        let mut inst = self.new_inst(native, traits);
        let effects = x86.effects();
        let flags_if = |wanted: X86| if effects.traits.contains(wanted) { FLAGS } else { 0 };
        inst.reads = Mask::from(effects.uses & !mask(Reg::RSP)) | flags_if(X86::READS_FLAGS);
        inst.writes = Mask::from(effects.defs & !mask(Reg::RSP)) | flags_if(X86::WRITES_FLAGS);
        inst.traits.set(Traits::COMMUTES, effects.traits.contains(X86::COMMUTATIVE) && x86.shape() == Shape::RR);
        if effects.traits.intersects(X86::LOADS | X86::STORES | X86::VOLATILE) {
            inst.traits |= Traits::EFFECT;
        }
        let (address, op) = (x86.address(), x86.op);
        let is_wide = x86.size >= Size::Qword && !matches!(op, Op::Movsxd | Op::Movsxb | Op::Movsxw);
        x86.visit_registers(|register, role| {
            let in_address = op != Op::Lea && address.is_some_and(|at| at.base == *register || at.index == *register);
            self.add_operand(&mut inst, *register, role_for(role), is_wide || in_address);
        });
        if inst.traits.contains(Traits::COMMUTES) && !self.builder.function.operands(&inst)[0].role.writes() {
            inst.traits -= Traits::COMMUTES;
        }
        inst
    }

    /// Whether an instruction gives its first operand a value that is the same wherever it stands.
    #[inline]
    fn is_constant(&self, inst: &Inst) -> bool {
        use Op::*;
        let (first, second) = (inst.register(0), inst.register(1));
        let is_fixed = |address: Mem| address.index == Reg::NONE && address.segment == Segment::None;
        match (inst.op, inst.shape()) {
            (Mov, Shape::RI) => inst.size >= Size::Dword,
            (Xorps | Pxor | Pcmpeqd, Shape::RR) => first == second,
            (Vxorps | Vpxor | Vpcmpeqd, _) => inst.address().is_none() && first == second && second == inst.register(2),
            (Lea, _) => {
                first != Reg::RSP && (second == Reg::RIP || second >= INCOMING) && inst.address().is_some_and(is_fixed)
            }
            (
                Mov | Movzxb | Movzxw | Movss | Movsd | Movups | Movdqu | Vmovss | Vmovsd | Vmovups | Vmovdqu,
                Shape::RM,
            ) => {
                let is_read_only = matches!(inst.anchor(), Anchor::Label(_) | Anchor::Symbol(_, Access::Got));
                let stays =
                    |at: Mem| !self.copied_arguments.iter().any(|copy| copy.contains(&(at.displacement as u64)));
                inst.address().is_some_and(|at| is_fixed(at) && (is_read_only || at.base == INCOMING && stays(at)))
            }
            _ => false,
        }
    }

    fn load_constant(&mut self, mut load: Inst) {
        let to = load.register(0);
        let Some(place) = place_of(to) else { return };
        let ty = match place {
            Place::Variable(variable) => self.builder.function.variables[variable],
            _ if to.is_general() => Type::I64,
            _ => Type::F64,
        };
        for position in (0..3).filter(|&position| load.register(position) == to).collect::<smallvec::SmallVec<[_; 3]>>()
        {
            load.set_register(position, if ty.is_int() { Reg::RAX } else { Reg::XMM0 });
        }
        let constant = intern(&mut self.builder.function, self.natives, load);
        let copy = self.builder.function.copy(ty, place, constant, self.loc);
        self.append(copy);
    }

    #[inline]
    fn defined(&mut self, output: Output) -> Reg {
        if output.usage.deferred {
            self.builder.forget(output.value);
        }
        register_for(self.builder.variable(self.context.function, output.value))
    }

    fn transfer(&mut self, transfer: Transfer, traits: Traits) -> machine::Inst {
        let mut inst = self.describe(Native::Transfer(transfer), transfer.inst, traits | Traits::EFFECT);
        inst.reads = transfer.uses.into();
        inst
    }
}

impl Sink for Recorder<'_> {
    const OPTIMIZING: bool = true;

    fn emitter(&mut self) -> &mut Emitter {
        self.emitter
    }

    fn start_block(&mut self, block: ir::BlockId, _: &[Usage]) {
        (self.source_block, self.block) = (block, machine::block_for(block));
    }

    fn locate(&mut self, loc: Loc) {
        self.loc = loc;
    }

    #[inline(never)]
    fn emit(&mut self, x86: Inst) {
        use Op::*;
        if self.is_constant(&x86) {
            return self.load_constant(x86);
        }
        let inst = self.describe(Native::Plain(x86), x86, Traits::empty());
        // The selector has cleared the destination, so that the conversion waits for nothing.
        if matches!(x86.op, Cvtsi2ss | Cvtsi2sd | Cvtss2sd | Cvtsd2ss) {
            self.builder.function.also_read(&inst, 0);
        }
        self.append(inst);
    }

    #[inline]
    fn copy(&mut self, ty: Type, to: Reg, from: Reg) {
        if [Reg::RSP, Reg::RBP].iter().any(|&frame| frame == to || frame == from) {
            return self.emit(Inst::two(Op::Mov, Size::Qword, to, from));
        }
        let (Some(to), Some(from)) = (place_of(to), place_of(from)) else { return };
        if let (Place::Register(_), Place::Variable(variable), Type::I64) = (to, from, ty) {
            self.builder.read_whole(variable);
        }
        let copy = self.builder.function.copy(ty, to, from, self.loc);
        self.append(copy);
    }

    fn release(&mut self) {}

    #[inline]
    fn input(&mut self, value: Value, _: Type) -> Reg {
        register_for(self.builder.variable(self.context.function, value))
    }

    #[inline]
    fn output(&mut self, output: Output) -> Reg {
        self.defined(output)
    }

    fn output_from(&mut self, output: Output, source: Value, source_type: Type) -> Reg {
        let (from, to) = (self.input(source, source_type), self.defined(output));
        self.copy(source_type, to, from);
        to
    }

    fn early_output(&mut self, output: Output) -> Reg {
        self.defined(output)
    }

    fn temporary(&mut self, ty: Type) -> Reg {
        register_for(self.builder.temporary(ty))
    }

    fn claim(&mut self, _: u32) {}

    fn input_in(&mut self, value: Value, ty: Type, register: Reg) {
        let from = self.input(value, ty);
        self.copy(ty, register, from);
    }

    fn output_in(&mut self, output: Output, register: Reg) {
        let to = self.defined(output);
        self.copy(output.ty, to, register);
    }

    fn slot(&mut self, slot: SlotId) -> Mem {
        Mem::at(slot_base(slot), 0)
    }

    fn scratch(&mut self, size: u32, align: u32) -> Mem {
        Mem::at(slot_base(self.builder.function.new_slot(size, align)), 0)
    }

    fn incoming(&mut self) -> Mem {
        Mem::at(INCOMING, 0)
    }

    fn need_frame_pointer(&mut self) {
        self.natives.moves_stack = true;
    }

    fn call(&mut self, call: Transfer) {
        // Not knowing which call may return twice, assume it of all.
        let returns_twice = self.context.needs.returns_twice;
        let traits = if returns_twice { Traits::CALL | Traits::RETURNS_TWICE } else { Traits::CALL };
        let mut inst = self.transfer(call, traits);
        let saved = if returns_twice { CALLEE_SAVED | mask(Reg::RBP) } else { 0 };
        inst.writes = Mask::from(CALLER_SAVED | VECTOR_REGISTERS | saved | call.results) | FLAGS;
        self.append(inst);
    }

    fn inline_asm(&mut self, mut statement: AsmStatement) {
        let traits = Traits::EFFECT | Traits::OPAQUE;
        let mut inst = self.new_inst(Native::Asm(Box::new(statement.clone())), traits);
        inst.writes = Mask::from(statement.clobbers) | FLAGS;
        statement.visit_registers(|register, role, is_early| {
            let early = if is_early { machine::Role::EARLY } else { machine::Role::empty() };
            self.add_operand(&mut inst, *register, role_for(role) | early, true);
        });
        self.append(inst);
    }

    fn exit(&mut self, exit: Transfer) {
        let inst = self.transfer(exit, Traits::EXIT);
        self.append(inst);
        self.builder.function[self.block].edges.clear();
    }

    fn jump(&mut self) {
        let mut jump = self.builder.function.jump();
        jump.loc = self.loc;
        self.append(jump);
    }

    fn branch(&mut self, branch: Branch) {
        let mut inst = self.new_inst(Native::Branch(branch), Traits::EFFECT);
        inst.reads = FLAGS;
        self.append(inst);
    }

    fn jump_table(&mut self, index: Reg, spare: Reg) {
        let table = self.emitter.new_label();
        let [base, load, add, jump] = self.context.table_jump(table, index, spare);
        // With a variable of its own for the target, the index need not be copied.
        let target = self.temporary(Type::I64);
        [base, load.with(0, target), add.with(0, target)].into_iter().for_each(|inst| self.emit(inst));
        let jump = jump.with(0, target);
        let inst =
            self.describe(Native::Table(jump, table, self.source_block), jump, Traits::EFFECT | Traits::DISPATCH);
        self.append(inst);
    }

    fn indirect_jump(&mut self, jump: Inst) {
        let inst = self.describe(Native::Plain(jump), jump, Traits::EFFECT | Traits::DISPATCH);
        self.append(inst);
    }

    fn unreachable(&mut self) {
        let inst = self.new_inst(Native::Unreachable, Traits::EFFECT);
        self.append(inst);
    }
}
