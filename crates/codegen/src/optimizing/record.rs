//! The sink of the optimizing tier: it hands out virtual registers and records machine IR.

use brisk_asm::emit::Label;
use brisk_base::Loc;
use brisk_ir::{self as ir, OperandKind, SlotId, Type, Value};

use super::natives::{INCOMING, Native, Natives, place_of, register_for, slot_at, slot_home};
use super::{Optimizable, clobbers};
use crate::isa::{Address, Branch, Register, Transfer};
use crate::machine::{self, BlockId, Builder, Constant, FLAGS, Function, Kind, Mask, Place, Role, Traits};
use crate::sink::{Output, Sink};
use crate::statement::AsmStatement;
use crate::uses::{Usage, Uses};
use crate::{Context, Error};

pub(super) fn record<I: Optimizable>(
    context: &Context,
    uses: &mut Uses,
    builder: &mut Builder,
    natives: &mut Natives<I>,
    emitter: &mut I::Emitter,
) -> Result<(), Error> {
    let function = context.function;
    builder.start(function);
    natives.list.clear();
    natives.constants.clear();
    natives.moves_stack = false;
    let mut recorder = Recorder {
        context,
        builder,
        natives,
        emitter,
        source_block: function.entry(),
        block: machine::block_for(function.entry()),
        loc: Loc::NONE,
        copied_arguments: I::copied_arguments(context),
    };
    I::select(context, uses, &mut recorder)?;
    builder.finish(function, |function, ty, operand| {
        let to = I::first_register(ty);
        let load = match operand.kind() {
            OperandKind::Slot(slot) => I::load_address(to, slot_home::<I>(slot)),
            _ => I::constant(context, emitter, ty, to, operand),
        };
        intern(function, natives, load)
    });
    Ok(())
}

/// The constant that `load` puts in the first register of its class.
fn intern<I: Optimizable>(function: &mut Function, natives: &mut Natives<I>, load: I::Inst) -> Place {
    Place::Constant(*natives.constants.entry(load).or_insert_with(|| {
        natives.list.push(Native::Plain(load));
        let slot = I::address(&load).and_then(|address| slot_at(address.parts().0));
        function.constants.push(Constant { native: natives.list.len() as u32 - 1, slot })
    }))
}

#[inline]
fn is_frame<I: Optimizable>(register: I::Reg) -> bool {
    register == I::STACK_POINTER || register == I::FRAME_POINTER
}

struct Recorder<'a, I: Optimizable> {
    context: &'a Context<'a>,
    builder: &'a mut Builder,
    natives: &'a mut Natives<I>,
    emitter: &'a mut I::Emitter,
    source_block: ir::BlockId,
    block: BlockId,
    loc: Loc,
    /// The parts of the arguments on the stack that the function may write to.
    copied_arguments: Vec<std::ops::Range<u64>>,
}

impl<I: Optimizable> Recorder<'_, I> {
    #[inline]
    fn append(&mut self, inst: machine::Inst) {
        self.builder.function[self.block].insts.push(inst);
    }

    #[inline]
    fn new_inst(&mut self, native: Native<I>, traits: Traits) -> machine::Inst {
        self.natives.list.push(native);
        self.builder.function.new_inst(Kind::Native(self.natives.list.len() as u32 - 1), traits, self.loc)
    }

    /// `is_whole` says that all 64 bits matter, if it is read.
    #[inline]
    fn add_operand(&mut self, inst: &mut machine::Inst, register: I::Reg, role: Role, is_whole: bool) {
        if let Some(slot) = slot_at(register) {
            self.builder.function.slots[slot].weight +=
                self.builder.function[self.block].frequency.max(f32::MIN_POSITIVE);
            inst.traits |= Traits::NEEDS_FRAME;
        }
        let Some(place) = place_of::<I>(register) else { return };
        self.builder.function.add_operand(inst, place, role);
        match place {
            Place::Variable(variable) if is_whole && role.reads() => self.builder.read_whole(variable),
            _ if is_frame::<I>(register) => inst.traits |= Traits::NEEDS_FRAME | Traits::EFFECT,
            _ => {}
        }
    }

    /// Describes `real`, which is or is part of `native`.
    #[inline]
    fn describe(&mut self, native: Native<I>, real: &I::Inst, traits: Traits) -> machine::Inst {
        let mut inst = self.new_inst(native, traits);
        let summary =
            I::summarize(real, |register, role, is_whole| self.add_operand(&mut inst, register, role, is_whole));
        (inst.reads, inst.writes) = (summary.reads, summary.writes);
        inst.traits |= summary.traits;
        inst
    }

    fn copy_constant(&mut self, place: Place, load: I::Inst) {
        let ty = match place {
            Place::Variable(variable) => self.builder.function.variables[variable],
            _ if place.mask() < 1 << I::FIRST_VECTOR.index() => Type::I64,
            _ => Type::F64,
        };
        let constant = intern(&mut self.builder.function, self.natives, I::retargeted(load, I::first_register(ty)));
        let copy = self.builder.function.copy(ty, place, constant, self.loc);
        self.append(copy);
    }

    #[inline]
    fn defined(&mut self, output: Output) -> I::Reg {
        if output.usage.deferred {
            self.builder.forget(output.value);
        }
        register_for(self.builder.variable(self.context.function, output.value))
    }

    fn transfer(&mut self, transfer: Transfer<I>, traits: Traits) -> machine::Inst {
        let mut inst = self.describe(Native::Transfer(transfer), &transfer.inst, traits | Traits::EFFECT);
        inst.reads = transfer.uses;
        inst
    }
}

impl<I: Optimizable> Sink for Recorder<'_, I> {
    type Isa = I;
    const OPTIMIZING: bool = true;

    fn emitter(&mut self) -> &mut I::Emitter {
        self.emitter
    }

    fn start_block(&mut self, block: ir::BlockId, _: &[Usage]) {
        (self.source_block, self.block) = (block, machine::block_for(block));
    }

    fn locate(&mut self, loc: Loc) {
        self.loc = loc;
    }

    #[inline(never)]
    fn emit(&mut self, real: I::Inst) {
        if let Some(place) = I::constant_destination(&real, &self.copied_arguments).and_then(place_of::<I>) {
            return self.copy_constant(place, real);
        }
        let inst = self.describe(Native::Plain(real), &real, Traits::empty());
        self.append(inst);
    }

    fn load_constant(&mut self, to: I::Reg, operand: ir::Operand, ty: Type) {
        let inst = I::constant(self.context, self.emitter, ty, to, operand);
        self.emit(inst);
    }

    #[inline]
    fn copy(&mut self, ty: Type, to: I::Reg, from: I::Reg) {
        let place = |register| place_of::<I>(register).filter(|_| !is_frame::<I>(register));
        let (Some(to), Some(from)) = (place(to), place(from)) else {
            let copy = I::copy(self.context, ty, to, from);
            let inst = self.describe(Native::Plain(copy), &copy, Traits::EFFECT);
            return self.append(inst);
        };
        if let (Place::Register(_), Place::Variable(variable), Type::I64) = (to, from, ty) {
            self.builder.read_whole(variable);
        }
        let copy = self.builder.function.copy(ty, to, from, self.loc);
        self.append(copy);
    }

    fn release(&mut self) {}

    #[inline]
    fn input(&mut self, value: Value, _: Type) -> I::Reg {
        register_for(self.builder.variable(self.context.function, value))
    }

    #[inline]
    fn output(&mut self, output: Output) -> I::Reg {
        self.defined(output)
    }

    fn output_from(&mut self, output: Output, source: Value, source_type: Type) -> I::Reg {
        let (from, to) = (self.input(source, source_type), self.defined(output));
        self.copy(source_type, to, from);
        to
    }

    fn early_output(&mut self, output: Output) -> I::Reg {
        self.defined(output)
    }

    fn temporary(&mut self, ty: Type) -> I::Reg {
        register_for(self.builder.temporary(ty))
    }

    fn claim(&mut self, _: Mask) {}

    fn input_in(&mut self, value: Value, ty: Type, register: I::Reg) {
        let from = self.input(value, ty);
        self.copy(ty, register, from);
    }

    fn output_in(&mut self, output: Output, register: I::Reg) {
        let to = self.defined(output);
        self.copy(output.ty, to, register);
    }

    fn slot(&mut self, slot: SlotId) -> I::Mem {
        slot_home::<I>(slot)
    }

    fn scratch(&mut self, size: u32, align: u32) -> I::Mem {
        slot_home::<I>(self.builder.function.new_slot(size, align))
    }

    fn incoming(&mut self) -> I::Mem {
        I::Mem::based(I::Reg::numbered(INCOMING), 0)
    }

    fn need_frame_pointer(&mut self) {
        self.natives.moves_stack = true;
    }

    fn call(&mut self, call: Transfer<I>) {
        let returns_twice = self.context.needs.returns_twice;
        let traits = if returns_twice { Traits::CALL | Traits::RETURNS_TWICE } else { Traits::CALL };
        let mut inst = self.transfer(call, traits);
        inst.writes = clobbers::of_call(self.context, &call) | FLAGS;
        self.append(inst);
    }

    fn inline_asm(&mut self, mut statement: AsmStatement<I>) {
        let traits = Traits::EFFECT | Traits::OPAQUE;
        let mut inst = self.new_inst(Native::Asm(Box::new(statement.clone())), traits);
        inst.writes = statement.clobbers | FLAGS;
        statement.visit_registers(|register, role| self.add_operand(&mut inst, *register, role, true));
        self.append(inst);
    }

    fn exit(&mut self, exit: Transfer<I>) {
        let inst = self.transfer(exit, Traits::EXIT);
        self.append(inst);
        self.builder.function[self.block].edges.clear();
    }

    fn jump(&mut self) {
        let mut jump = self.builder.function.jump();
        jump.loc = self.loc;
        self.append(jump);
    }

    fn branch(&mut self, mut branch: Branch<I>) {
        let mut inst = self.new_inst(Native::Branch(branch), Traits::EFFECT);
        match I::tested(&mut branch.test) {
            Some((register, is_whole)) => self.add_operand(&mut inst, *register, Role::READ, is_whole),
            None => inst.reads = FLAGS,
        }
        self.append(inst);
    }

    fn jump_table(&mut self, jump: I::Inst, table: Label) {
        let native = Native::Table(jump, table, self.source_block);
        let inst = self.describe(native, &jump, Traits::EFFECT | Traits::DISPATCH);
        self.append(inst);
    }

    fn indirect_jump(&mut self, jump: I::Inst) {
        let inst = self.describe(Native::Plain(jump), &jump, Traits::EFFECT | Traits::DISPATCH);
        self.append(inst);
    }

    fn unreachable(&mut self) {
        let inst = self.new_inst(Native::Unreachable, Traits::EFFECT);
        self.append(inst);
    }
}
