//! What instruction selectors have in common: one forward walk over legal IR, and getting operands into registers.
//!
//! An instruction that its user can absorb, such as an addition that becomes part of an address, is
//! *deferred* (see [`folding`]): the walk passes over it, and the user finds it with [`Select::folded`].
//! Every other instruction is emitted where it stands. The [`Sink`] provides the registers, so the same
//! walk encodes at once for `-O0` and records machine IR for the optimizing tier.

pub mod conversions;
pub mod folding;
pub mod inline_asm;

use brisk_base::Loc;
use brisk_ir::{Inst, Op, Operand, OperandKind, Parameter, Passing, Type, Value};

use crate::Context;
use crate::isa::{Address, Isa, mask};
use crate::sink::{Output, Sink};
use crate::uses::Usage;
use folding::is_local;

pub trait Select<'a, I: Isa, S: Sink<Isa = I>> {
    fn context(&self) -> &Context<'a>;
    fn insts(&self) -> &'a [Inst];
    fn uses(&self) -> &[Usage];
    fn uses_and_sink(&mut self) -> (&mut [Usage], &mut S);
    /// Whether a deferred instruction is being emitted after all, while its user holds registers.
    fn is_nested(&self) -> bool;
    /// Keeps the first error, and lets the walk go on.
    fn fail(&mut self, loc: Loc, message: &str);

    fn receive_parameters(&mut self, params: &[Value]);
    /// Whether the quick tier leaves an instruction to its user.
    fn defers_quickly(&self, value: Value, inst: &Inst) -> bool;
    /// Selects an instruction, and returns what is left of `rest`, the instructions after it.
    fn step<'v>(&mut self, value: Value, inst: &'a Inst, rest: &'v [Value]) -> &'v [Value];
    /// Selects a deferred instruction that its user cannot absorb.
    fn emit_deferred(&mut self, value: Value);
    /// What a `Load` or a `Store` accesses.
    fn accessed(&mut self, access: &Inst) -> I::Mem;

    #[inline(always)]
    fn sink(&mut self) -> &mut S {
        self.uses_and_sink().1
    }

    #[inline(always)]
    fn walk(&mut self) {
        let function = self.context().function;
        for (position, &block) in function.layout.iter().enumerate() {
            let (uses, sink) = self.uses_and_sink();
            sink.start_block(block, uses);
            if position == 0 {
                self.receive_parameters(&function[block].params);
            }
            self.block(&function[block].insts);
        }
    }

    #[inline(always)]
    fn block(&mut self, mut values: &[Value]) {
        let function = self.context().function;
        let tracks_locations = function.tracks_locations;
        while let [value, rest @ ..] = values {
            values = rest;
            let (value, inst) = (*value, &self.insts()[value.index()]);
            let usage = &self.uses()[value.index()];
            if usage.count == 0 && !inst.has_effect() || S::OPTIMIZING && usage.deferred {
                continue;
            }
            if !S::OPTIMIZING && self.defers_quickly(value, inst) {
                self.uses_and_sink().0[value.index()].deferred = true;
                continue;
            }
            if tracks_locations {
                self.sink().locate(function.location(value));
            }
            values = self.step(value, inst, rest);
            self.sink().release();
        }
    }

    #[cold]
    fn refuse(&mut self, inst: &Inst) {
        if inst.op == Op::VariadicCount {
            return self.fail(Loc::NONE, "'__builtin_va_arg_pack_len' is used in a function that is not inlined");
        }
        let message = format!("the {} back end has no '{}' of type {}", I::NAME, inst.op.name(), inst.ty.name());
        self.fail(Loc::NONE, &message);
    }

    #[inline]
    fn check_arguments(&mut self, parameters: &[Parameter]) {
        if parameters.last().is_some_and(|last| last.passing == Passing::VariadicPack) {
            let message = "'__builtin_va_arg_pack' is used in a function that is not inlined, \
                           or hands on a structure that would have to move to or from the stack";
            self.fail(Loc::NONE, message);
        }
    }

    /// Not inlined, unlike [`Sink::emit`], which the commonest instructions call themselves.
    #[inline(never)]
    fn emit(&mut self, inst: I::Inst) {
        self.sink().emit(inst);
    }

    #[inline(always)]
    fn definition(&self, value: Value) -> Output {
        Output { value, ty: self.insts()[value.index()].ty, usage: self.uses()[value.index()] }
    }

    /// The register for a result that is written after the last read of an input.
    #[inline(always)]
    fn output(&mut self, value: Value) -> I::Reg {
        if self.is_nested() {
            return self.early_output(value);
        }
        let definition = self.definition(value);
        self.sink().output(definition)
    }

    #[inline(never)]
    fn early_output(&mut self, value: Value) -> I::Reg {
        let definition = self.definition(value);
        self.sink().early_output(definition)
    }

    #[inline]
    fn output_in(&mut self, value: Value, register: I::Reg) {
        let definition = self.definition(value);
        self.sink().output_in(definition, register);
    }

    /// The instruction that computes an operand, if the walk has left it to its user.
    #[inline(always)]
    fn folded(&self, operand: Operand) -> Option<&'a Inst> {
        operand.as_value().filter(|value| self.uses()[value.index()].deferred).map(|value| &self.insts()[value.index()])
    }

    #[inline(always)]
    fn folded_as(&self, operand: Operand, op: Op) -> Option<&'a Inst> {
        self.folded(operand).filter(|inst| inst.op == op)
    }

    /// Splits off the `Result`s at the start of `values`, and the `Nop`s among them.
    fn results<'v>(&self, values: &'v [Value]) -> (&'v [Value], &'v [Value]) {
        let is_result = |value: &&Value| matches!(self.insts()[value.index()].op, Op::Result | Op::Nop);
        values.split_at(values.iter().take_while(is_result).count())
    }

    /// A register that holds the operand and must not be written.
    #[inline(always)]
    fn register(&mut self, operand: Operand, ty: Type) -> I::Reg {
        match operand.as_value() {
            Some(value) if !self.uses()[value.index()].deferred => self.sink().input(value, ty),
            _ => self.computed(operand, ty),
        }
    }

    #[inline(never)]
    fn computed(&mut self, operand: Operand, ty: Type) -> I::Reg {
        if let Some((loaded, local)) = self.local(operand) {
            let register = self.sink().temporary(Type::I64);
            self.sink().emit(I::load_word(loaded, register, local));
            return register;
        }
        if let Some(value) = self.settled(operand) {
            return self.sink().input(value, ty);
        }
        let register = self.sink().temporary(ty);
        self.materialize(register, operand, ty);
        register
    }

    /// The place of an operand that is deferred or is not a value, if the quick tier can read it from a slot.
    #[inline(always)]
    fn local(&mut self, operand: Operand) -> Option<(Type, I::Mem)> {
        let load = &self.insts()[operand.as_value().filter(|_| !S::OPTIMIZING)?.index()];
        let slot = load.a.as_slot().filter(|_| load.op == Op::Load && is_local(load))?;
        let place = self.sink().slot(slot);
        Some((load.ty, place.moved(place.parts().0, load.b.number())))
    }

    /// The operand's value, if it is one, after emitting it if it was deferred.
    #[inline(always)]
    fn settled(&mut self, operand: Operand) -> Option<Value> {
        let value = operand.as_value()?;
        if self.uses()[value.index()].deferred {
            self.emit_deferred(value);
        }
        Some(value)
    }

    /// Puts an operand that is not a value in a register, and leaves the flags alone.
    #[inline(never)]
    fn materialize(&mut self, to: I::Reg, operand: Operand, ty: Type) {
        match operand.kind() {
            OperandKind::Int(value) if ty.is_int() => self.sink().emit(I::move_immediate(ty, to, value.into())),
            OperandKind::Slot(slot) => {
                let address = self.sink().slot(slot);
                self.sink().emit(I::load_address(to, address));
            }
            _ => self.sink().load_constant(to, operand, ty),
        }
    }

    /// The register for the result of `value`, which starts as a copy of the operand.
    #[inline(always)]
    fn writable(&mut self, value: Value, operand: Operand, ty: Type) -> I::Reg {
        match operand.as_value() {
            Some(source) if !self.uses()[source.index()].deferred => {
                let definition = self.definition(value);
                self.sink().output_from(definition, source, ty)
            }
            _ => self.computed_into(value, operand, ty),
        }
    }

    #[inline(never)]
    fn computed_into(&mut self, value: Value, operand: Operand, ty: Type) -> I::Reg {
        if let Some((loaded, local)) = self.local(operand) {
            let definition = self.definition(value);
            let register = self.sink().early_output(definition);
            self.sink().emit(I::load_word(loaded, register, local));
            return register;
        }
        if let Some(load) = self.folded_as(operand, Op::Load) {
            let address = self.accessed(load);
            let register = self.early_output(value);
            self.emit(I::load(self.context(), load.ty, register, address));
            return register;
        }
        if let Some(source) = self.settled(operand) {
            let definition = self.definition(value);
            return self.sink().output_from(definition, source, ty);
        }
        let register = self.early_output(value);
        self.materialize(register, operand, ty);
        register
    }

    /// A temporary that starts as a copy of the operand.
    fn copied(&mut self, operand: Operand, ty: Type) -> I::Reg {
        if !S::OPTIMIZING {
            // One register is enough, which matters to an `asm` that leaves few.
            let register = self.sink().temporary(ty);
            self.put(register, operand, ty);
            return register;
        }
        let register = self.register(operand, ty);
        if operand.as_value().is_some() { self.duplicate(register, ty) } else { register }
    }

    fn duplicate(&mut self, register: I::Reg, ty: Type) -> I::Reg {
        let copy = self.sink().temporary(ty);
        self.sink().copy(ty, copy, register);
        copy
    }

    /// Claims a machine register and puts the operand in it.
    #[inline(always)]
    fn put(&mut self, register: I::Reg, operand: Operand, ty: Type) {
        match operand.as_value() {
            Some(value) if !self.uses()[value.index()].deferred => self.sink().input_in(value, ty, register),
            _ => self.put_computed(register, operand, ty),
        }
    }

    #[inline(never)]
    fn put_computed(&mut self, register: I::Reg, operand: Operand, ty: Type) {
        self.sink().claim(mask(register));
        if let Some((loaded, local)) = self.local(operand) {
            return self.sink().emit(I::load_word(loaded, register, local));
        }
        match self.settled(operand) {
            Some(value) => self.sink().input_in(value, ty, register),
            None if operand == Operand::UNDEFINED && !S::OPTIMIZING => {}
            None => self.materialize(register, operand, ty),
        }
    }
}

/// Covers `size` bytes with the fewest moves of at most `widest` bytes, each a type and an offset. The
/// last may overlap the one before.
pub fn pieces(size: i32, widest: u32) -> impl Iterator<Item = (Type, i32)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let left = u32::try_from(size - done).ok().filter(|&left| left > 0)?;
        let width = left.next_power_of_two().min(1 << size.ilog2()).min(widest);
        let offset = done.min(size - width as i32);
        done = offset + width as i32;
        Some((if width == 16 { Type::F32x4 } else { Type::int(width.into()) }, offset))
    })
}
