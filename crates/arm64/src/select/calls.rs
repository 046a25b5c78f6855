//! The procedure call standard, and Apple's variant: parameters, calls, returns and `va_start`.
//!
//! Lowering has already reduced records to scalars and filled skipped places with undefined values, so
//! each scalar simply takes the next register of its class or the next place on the stack.

use brisk_base::Loc;
use brisk_codegen::isa::Isa;
use brisk_codegen::machine::Mask;
use brisk_codegen::select::Select;
use brisk_ir::{Flags, Inst as Ir, Op as IrOp, Operand as IrOperand, Parameter, Passing, Signature, Type, Value};
use brisk_symbols::Linkage;
use brisk_target::abi::aapcs64::{self, Place, Places, REGISTERS, va_list};
use brisk_target::{Features, Target};

use super::Selector;
use crate::backend::{Arm64, Manner, SECOND_SCRATCH, Sink, Transfer, access_size, mask};
use crate::{Inst, Mem, Op, Reg, Size};

/// What `va_start` needs to know.
#[derive(Clone, Copy)]
pub(super) struct Variadic {
    /// Those of the fixed parameters.
    places: Places,
    /// The ends of the saved general and vector registers.
    tops: [Mem; 2],
}

/// A result of three or four floats or vectors. It travels in `v0` and up, but the IR sees it in memory.
#[derive(Clone, Copy)]
pub(super) struct Aggregate {
    member: Type,
    count: u8,
    address: Mem,
}

impl Aggregate {
    fn members(self) -> impl Iterator<Item = (Reg, Mem)> {
        (0..self.count)
            .map(move |number| (Reg::v(number), self.address.offset(i32::from(number) * self.member.size() as i32)))
    }

    fn registers(count: u8) -> Mask {
        ((1 << count) - 1) << Reg::V0.0
    }
}

#[derive(Clone, Copy)]
enum Spot {
    Register(Reg),
    Stack(i32),
    /// It is the address of an [`Aggregate`], and is not passed at all.
    Aggregate(Type, u8),
}

/// Gives the parameters of a signature their places, in order.
struct Spots {
    places: Places,
    /// How many fixed parameters are still to come. It wraps, for good, at the first that is not.
    fixed: u32,
}

impl Spots {
    #[inline(always)]
    fn new(target: &Target, signature: &Signature) -> Spots {
        Spots { places: Places::new(target), fixed: signature.fixed.unwrap_or(u32::MAX) }
    }

    #[inline(always)]
    fn next(&mut self, parameter: &Parameter) -> Spot {
        if self.fixed == 0 {
            self.places.start_variadic();
        }
        self.fixed = self.fixed.wrapping_sub(1);
        match parameter.passing {
            Passing::ResultAddress { .. } => Spot::Register(Reg::x(aapcs64::RESULT_ADDRESS)),
            Passing::ResultInRegisters { member, count } => Spot::Aggregate(member, count),
            _ => match self.places.next(parameter.ty) {
                Place::Register(number) => Spot::Register(Reg(Arm64::first_register(parameter.ty).0 + number)),
                Place::Stack(offset) => Spot::Stack(offset as i32),
            },
        }
    }
}

/// The bytes of a call's arguments on the stack.
#[inline(always)]
pub(crate) fn stack_size(target: &Target, signature: &Signature, parameters: &[Parameter]) -> u64 {
    if parameters.len() <= REGISTERS as usize && (signature.fixed.is_none() || !target.is_macos()) {
        return 0;
    }
    let mut spots = Spots::new(target, signature);
    parameters.iter().for_each(|parameter| _ = spots.next(parameter));
    spots.places.stack_size
}

#[inline(always)]
fn result_registers([first, second]: [Type; 2]) -> [Reg; 2] {
    let follows = first.is_int() == second.is_int();
    [Arm64::first_register(first), Reg(Arm64::first_register(second).0 + u32::from(follows))]
}

impl<S: Sink> Selector<'_, S> {
    pub(super) fn receive(&mut self, params: &[Value]) {
        let Self { context, .. } = *self;
        let signature = &context.function.signature;
        let parameters = context.function.parameters(signature);
        let (mut spots, mut has_others) = (Spots::new(context.target, signature), false);
        if signature.fixed.is_some() && self.insts.iter().any(|inst| inst.op == IrOp::VaStart) {
            self.save_variadic_registers(signature, parameters);
        }
        for (&param, parameter) in params.iter().zip(parameters) {
            match spots.next(parameter) {
                Spot::Register(register) if self.uses[param.index()].count != 0 => self.output_in(param, register),
                Spot::Register(_) => {}
                _ => has_others = true,
            }
        }
        self.sink.release();
        if has_others {
            self.receive_others(params, signature, parameters);
        }
    }

    fn receive_others(&mut self, params: &[Value], signature: &Signature, parameters: &[Parameter]) {
        let mut spots = Spots::new(self.context.target, signature);
        for (&param, parameter) in params.iter().zip(parameters) {
            match spots.next(parameter) {
                Spot::Stack(offset) if self.uses[param.index()].count != 0 => {
                    let (address, result) = (self.sink.incoming().offset(offset), self.output(param));
                    self.emit(Arm64::load(&self.context, parameter.ty, result, address));
                }
                Spot::Aggregate(member, count) => {
                    let address = self.sink.scratch(member.size() * u32::from(count), 16);
                    self.returned = Some(Aggregate { member, count, address });
                    self.finish(param, |to| Arm64::load_address(to, address));
                }
                _ => {}
            }
            self.sink.release();
        }
    }

    /// Apple leaves no register for variadic arguments, so nothing is saved there.
    fn save_variadic_registers(&mut self, signature: &Signature, parameters: &[Parameter]) {
        let mut spots = Spots::new(self.context.target, signature);
        parameters.iter().for_each(|parameter| _ = spots.next(parameter));
        let mut places = spots.places;
        places.start_variadic();
        if self.context.has(Features::NO_SSE) {
            places.vector = REGISTERS;
        }
        let tops = [(Type::I64, places.integer), (Type::F128, places.vector)].map(|(ty, taken)| {
            // From an even register on, so that all are in pairs and the top is aligned.
            let (first, size) = (taken & !1, ty.size());
            let bytes = (REGISTERS - first) * size;
            let area = if bytes == 0 { self.sink.incoming() } else { self.sink.scratch(bytes, 16) };
            for number in (first..REGISTERS).step_by(2) {
                let [low, high] = [number, number + 1].map(|number| Reg(Arm64::first_register(ty).0 + number));
                self.emit(Inst::three(
                    Op::Stp,
                    access_size(ty),
                    low,
                    high,
                    area.offset(((number - first) * size) as i32),
                ));
            }
            area.offset(bytes as i32)
        });
        self.variadic = Some(Variadic { places, tops });
    }

    pub(super) fn start_variadic(&mut self, inst: &Ir) {
        let Some(Variadic { places, tops }) = self.variadic else {
            return self.fail(Loc::NONE, "'va_start' used in function with fixed arguments");
        };
        let (list, is_apple) = (self.address(inst.a, 0, 0), self.context.target.is_macos());
        let on_stack = self.sink.incoming().offset(places.stack_size as i32);
        let pointers = [(va_list::STACK, on_stack), (va_list::INTEGER_TOP, tops[0]), (va_list::VECTOR_TOP, tops[1])];
        for (field, address) in pointers.into_iter().take(if is_apple { 1 } else { 3 }) {
            let pointer = self.compute(Type::I64, |to| Arm64::load_address(to, address));
            self.emit(Arm64::store_word(Type::I64, list.offset(field), pointer));
        }
        let offsets = [(va_list::INTEGER_OFFSET, places.integer, 8), (va_list::VECTOR_OFFSET, places.vector, 16)];
        for (field, taken, size) in offsets.into_iter().filter(|_| !is_apple) {
            let offset = IrOperand::int((taken as i32 - REGISTERS as i32) * size);
            let store = self.store_of(list.offset(field), offset, Type::I32);
            self.emit(store);
        }
    }

    /// Returns what is left of the block after the call and its results.
    #[inline(never)]
    pub(super) fn call<'v>(&mut self, value: Value, inst: &Ir, rest: &'v [Value]) -> &'v [Value] {
        let function = self.context.function;
        let signature = function.call_signature(inst);
        let (parameters, args) = (function.parameters(signature), function.list(inst.b));
        self.check_arguments(parameters);
        let uses_stack = self.context.needs.outgoing != 0 && self.store_stack_arguments(signature, parameters, args);
        let (mut spots, mut uses, mut aggregate) = (Spots::new(self.context.target, signature), 0, None);
        for (parameter, &arg) in parameters.iter().zip(args) {
            match spots.next(parameter) {
                Spot::Register(register) if arg != IrOperand::UNDEFINED => {
                    uses |= mask(register);
                    self.put(register, arg, parameter.ty);
                }
                Spot::Aggregate(member, count) => aggregate = Some((member, count, arg)),
                _ => {}
            }
        }
        let manner = Manner::Plain;
        let is_direct =
            |symbol: &_| self.context.options.plt || self.context.symbols[*symbol].linkage == Linkage::Internal;
        let callee = inst.a.as_symbol().filter(is_direct);
        if S::OPTIMIZING && inst.flags().contains(Flags::TAIL) && !uses_stack && aggregate.is_none() && self.may_jump()
        {
            let jump = callee.map(|symbol| Inst::to_symbol(Op::B, symbol)).unwrap_or_else(|| {
                self.put(SECOND_SCRATCH, inst.a, Type::I64);
                Inst::one(Op::Br, Size::X, SECOND_SCRATCH)
            });
            self.sink.exit(Transfer { inst: jump, uses, manner });
            return &[];
        }
        match callee {
            Some(symbol) => self.sink.call(Transfer { inst: Inst::to_symbol(Op::Bl, symbol), uses, manner }),
            None => self.call_indirectly(inst.a, uses),
        }
        if signature.returns_twice && self.context.options.branch_protection {
            self.emit(Inst::one(Op::Bti, Size::X, 2));
        }
        if let Some((member, count, pointer)) = aggregate {
            self.store_aggregate(member, count, pointer);
        }
        let registers = result_registers(signature.results);
        if self.uses[value.index()].count != 0 && signature.results[0] != Type::Void {
            self.output_in(value, registers[0]);
        }
        if signature.results[1] == Type::Void {
            return rest;
        }
        let (results, rest) = self.results(rest);
        let is_wanted =
            |result: &&Value| self.insts[result.index()].op == IrOp::Result && self.uses[result.index()].count != 0;
        if let Some(&second) = results.iter().find(is_wanted) {
            self.output_in(second, registers[1]);
        }
        rest
    }

    #[inline(never)]
    fn call_indirectly(&mut self, callee: IrOperand, uses: Mask) {
        let inst = Inst::one(Op::Blr, Size::X, self.register(callee, Type::I64));
        self.sink.call(Transfer { inst, uses, manner: Manner::Plain });
    }

    #[cold]
    fn store_aggregate(&mut self, member: Type, count: u8, pointer: IrOperand) {
        self.sink.claim(Aggregate::registers(count));
        for (register, address) in (Aggregate { member, count, address: self.address(pointer, 0, 0) }).members() {
            self.emit(Arm64::store(&self.context, member, address, register));
        }
    }

    fn may_jump(&self) -> bool {
        self.context.options.sibling_calls && self.returned.is_none() && !self.context.needs.returns_twice
    }

    /// Returns whether there were any.
    #[inline(never)]
    fn store_stack_arguments(&mut self, signature: &Signature, parameters: &[Parameter], args: &[IrOperand]) -> bool {
        let mut spots = Spots::new(self.context.target, signature);
        for (parameter, &arg) in parameters.iter().zip(args) {
            if let Spot::Stack(offset) = spots.next(parameter)
                && arg != IrOperand::UNDEFINED
            {
                let store = self.store_of(Mem::at(Reg::SP, offset), arg, parameter.ty);
                self.emit(store);
                self.sink.release();
            }
        }
        spots.places.stack_size != 0
    }

    pub(super) fn return_values(&mut self, inst: &Ir) {
        let function = self.context.function;
        let (types, mut uses) = (function.signature.results, 0);
        for ((&operand, register), ty) in function.list(inst.b).iter().zip(result_registers(types)).zip(types) {
            uses |= mask(register);
            self.put(register, operand, ty);
        }
        if let Some(aggregate) = self.returned {
            uses |= Aggregate::registers(aggregate.count);
            self.sink.claim(uses);
            for (register, address) in aggregate.members() {
                self.emit(Arm64::load(&self.context, aggregate.member, register, address));
            }
        }
        self.sink.exit(Transfer { inst: Inst::new(Op::Ret, Size::X), uses, manner: Manner::Plain });
    }
}
