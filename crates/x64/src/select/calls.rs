//! The System V calling convention: parameters, calls, returns and `va_start` (psABI 3.2.3 and 3.5.7).
//!
//! Lowering has already cut records into scalars, so each scalar simply takes the next register of its
//! class or the next place on the stack.

use brisk_codegen::isa::Isa;
use brisk_codegen::machine::Mask;
use brisk_codegen::select::Select;
use brisk_codegen::select::inline_asm::SelectAsm;
use brisk_ir::{Flags, Inst as Ir, Op as IrOp, Operand as IrOperand, Parameter, Passing, Signature, Type, Value};
use brisk_symbols::Linkage;
use brisk_target::abi::{self, ArgumentRegisters, Convention, va_list};
use brisk_target::{Features, Target};

use super::{LONGEST_INLINE_COPY, Selector};
use crate::backend::places::{Place, Places};
use crate::backend::{INTEGER_ARGUMENTS, Manner, Sink, Transfer, X64, mask};
use crate::{Access, Inst, Mem, Op, Reg, Size};

/// What `va_start` needs to know.
#[derive(Clone, Copy)]
pub(super) struct Variadic {
    /// Those of the fixed parameters.
    places: Places,
    save_area: Mem,
}

#[inline(always)]
fn argument_register(ty: Type, number: u32) -> Reg {
    if ty.is_int() { INTEGER_ARGUMENTS[number as usize] } else { Reg::xmm(number as u8) }
}

/// The register of each result. An `F80` is on the x87 stack instead.
#[inline(always)]
fn result_registers([first, second]: [Type; 2]) -> [Option<Reg>; 2] {
    let register = |ty: Type, is_second: bool| match ty {
        Type::Void | Type::F80 => None,
        _ if ty.is_int() => Some(if is_second { Reg::RDX } else { Reg::RAX }),
        _ => Some(Reg::xmm(is_second.into())),
    };
    [register(first, false), register(second, first.is_int() == second.is_int())]
}

#[inline(always)]
fn mask_of(registers: [Option<Reg>; 2]) -> Mask {
    registers[0].map_or(0, mask) | registers[1].map_or(0, mask)
}

impl<S: Sink> Selector<'_, S> {
    pub(super) fn receive(&mut self, params: &[Value]) {
        let function = self.context.function;
        let parameters = function.parameters(&function.signature);
        if function.signature.convention == Convention::Microsoft {
            return self.receive_microsoft(params, parameters);
        }
        if function.signature.fixed.is_some() && self.insts.iter().any(|inst| inst.op == IrOp::VaStart) {
            self.save_variadic_registers(Places::of(parameters));
        }
        let mut places = Places::default();
        for (&param, &parameter) in params.iter().zip(parameters) {
            match places.next(parameter) {
                Place::Register(number) if self.uses[param.index()].count != 0 => {
                    self.output_in(param, argument_register(parameter.ty, number));
                }
                _ => {}
            }
        }
        self.sink.release();
        if places.stack_size != 0 {
            self.receive_from_stack(params, parameters);
        }
        self.align_stack();
    }

    #[inline]
    pub(super) fn align_stack(&mut self) {
        if self.context.needs.outgoing_align > Target::STACK_ALIGN {
            self.need_frame_pointer();
            self.emit(Inst::two(Op::And, Size::Qword, Reg::RSP, -(self.context.needs.outgoing_align as i64)));
        }
    }

    fn receive_from_stack(&mut self, params: &[Value], parameters: &[Parameter]) {
        let mut places = Places::default();
        for (&param, &parameter) in params.iter().zip(parameters) {
            let Place::Stack(offset) = places.next(parameter) else { continue };
            let address = self.sink.incoming().offset(offset as i32);
            match parameter.passing {
                _ if self.uses[param.index()].count == 0 => {}
                Passing::Copy { .. } => {
                    let result = self.output(param);
                    self.emit(Inst::two(Op::Lea, Size::Qword, result, address));
                }
                _ if parameter.ty == Type::F80 => _ = self.extended.insert(param, address),
                _ => self.load_other(param, parameter.ty, address),
            }
            self.sink.release();
        }
    }

    /// Saving the vector registers always is as quick as asking `al` whether they are in use.
    fn save_variadic_registers(&mut self, places: Places) {
        let save_area = self.sink.scratch(va_list::VECTOR_END, 16);
        for number in places.registers.integer..abi::INTEGER_REGISTERS {
            self.emit(X64::store(
                &self.context,
                Type::I64,
                save_area.offset(number as i32 * 8),
                INTEGER_ARGUMENTS[number as usize],
            ));
        }
        let vector_count = if self.context.has(Features::NO_SSE) { 0 } else { abi::VECTOR_REGISTERS };
        for number in places.registers.vector..vector_count {
            let place = save_area.offset((va_list::INTEGER_END + number * 16) as i32);
            self.emit(X64::store(&self.context, Type::F128, place, Reg::xmm(number as u8)));
        }
        self.variadic = Some(Variadic { places, save_area });
    }

    pub(super) fn start_variadic(&mut self, inst: &Ir) {
        if self.context.function.signature.convention == Convention::Microsoft {
            return self.start_microsoft_variadic(inst);
        }
        let Some(Variadic { places, save_area }) = self.variadic else {
            return self.fail(brisk_base::Loc::NONE, "'va_start' used in function with fixed arguments");
        };
        let list = self.address(inst.a, 0);
        let offsets = [
            (va_list::INTEGER_OFFSET, places.registers.integer * 8),
            (va_list::VECTOR_OFFSET, va_list::INTEGER_END + places.registers.vector * 16),
        ];
        for (field, offset) in offsets {
            self.emit(Inst::two(Op::Mov, Size::Dword, list.offset(field), i64::from(offset)));
        }
        let overflow_area = self.sink.incoming().offset(places.stack_size as i32);
        for (field, area) in [(va_list::OVERFLOW_AREA, overflow_area), (va_list::SAVE_AREA, save_area)] {
            let pointer = self.sink.temporary(Type::I64);
            self.emit(Inst::two(Op::Lea, Size::Qword, pointer, area));
            self.emit(Inst::two(Op::Mov, Size::Qword, list.offset(field), pointer));
        }
    }

    /// Returns what is left of the block after the call and its results.
    #[inline(never)]
    pub(super) fn call<'v>(&mut self, value: Value, inst: &Ir, rest: &'v [Value]) -> &'v [Value] {
        let function = self.context.function;
        let signature = function.call_signature(inst);
        let (parameters, args) = (function.parameters(signature), function.list(inst.b));
        self.check_arguments(parameters);
        let (uses, uses_stack) = match signature.convention {
            Convention::Native => self.pass_arguments(signature, parameters, args),
            Convention::Microsoft => (self.pass_microsoft_arguments(signature, parameters, args), true),
        };
        let manner = Manner {
            clears_upper: self.uses_wide_vectors && parameters.iter().all(|parameter| parameter.ty.size() <= 16),
        };
        if S::OPTIMIZING && inst.flags().contains(Flags::TAIL) && !uses_stack && self.may_jump(signature) {
            let jump = self.to_symbol(Op::Jmp, inst.a).unwrap_or_else(|| {
                self.put(Reg::R11, inst.a, Type::I64);
                Inst::one(Op::Jmp, Size::Qword, Reg::R11)
            });
            self.sink.exit(Transfer { inst: jump, uses, manner });
            return &[];
        }
        let registers = result_registers(signature.results);
        match inst.a.as_symbol().filter(|_| self.context.options.plt) {
            Some(symbol) => self.sink.call(Transfer { inst: Inst::to_symbol(Op::Call, symbol), uses, manner }),
            None => self.call_indirectly(inst.a, uses, manner),
        }
        if signature.returns_twice && self.context.options.branch_protection {
            self.emit(Inst::new(Op::Endbr64, Size::Qword));
        }
        self.receive_result(Some(value), signature.results[0], registers[0]);
        if signature.results[1] == Type::Void {
            return rest;
        }
        let (results, rest) = self.results(rest);
        let second = results.iter().copied().find(|result| self.insts[result.index()].op == IrOp::Result);
        self.receive_result(second, signature.results[1], registers[1]);
        rest
    }

    /// Returns the registers that they take, and whether any is on the stack.
    #[inline(always)]
    fn pass_arguments(&mut self, signature: &Signature, parameters: &[Parameter], args: &[IrOperand]) -> (Mask, bool) {
        let uses_stack = self.context.needs.outgoing != 0 && self.store_stack_arguments(parameters, args);
        let (mut taken, mut uses) = (ArgumentRegisters::default(), 0);
        for (parameter, &arg) in
            parameters.iter().zip(args).filter(|(parameter, _)| !matches!(parameter.passing, Passing::Copy { .. }))
        {
            if let Some(number) = taken.take(parameter.ty) {
                let register = argument_register(parameter.ty, number);
                uses |= mask(register);
                self.put(register, arg, parameter.ty);
            }
        }
        if signature.fixed.is_some() {
            uses |= mask(Reg::RAX);
            self.sink.claim(mask(Reg::RAX));
            self.emit(X64::move_immediate(Type::I32, Reg::RAX, taken.vector.into()));
        }
        (uses, uses_stack)
    }

    #[inline(never)]
    fn call_indirectly(&mut self, callee: IrOperand, uses: Mask, manner: Manner) {
        let inst = self.to_symbol(Op::Call, callee);
        let inst = inst.unwrap_or_else(|| Inst::one(Op::Call, Size::Qword, self.register_or_memory(callee, Type::I64)));
        self.sink.call(Transfer { inst, uses, manner });
    }

    #[inline(always)]
    fn receive_result(&mut self, value: Option<Value>, ty: Type, register: Option<Reg>) {
        match (value.filter(|value| self.uses[value.index()].count != 0), register) {
            (Some(value), Some(register)) => self.output_in(value, register),
            (value, _) if ty == Type::F80 => self.pop_float(value, ty),
            _ => {}
        }
    }

    /// An `F80` that the callee returns and this function does not would stay on the x87 stack.
    fn may_jump(&self, callee: &Signature) -> bool {
        let has_same_stack =
            callee.results[0] != Type::F80 || callee.results == self.context.function.signature.results;
        let leaves_nothing_undone = !self.context.needs.returns_twice && self.preserved.is_none();
        self.context.options.sibling_calls && has_same_stack && leaves_nothing_undone && !self.context.needs.realigns
    }

    #[inline(always)]
    fn to_symbol(&self, op: Op, callee: IrOperand) -> Option<Inst> {
        let symbol = callee.as_symbol()?;
        let avoids_plt = !self.context.options.plt && self.context.symbols[symbol].linkage != Linkage::Internal;
        Some(if avoids_plt {
            Inst::one(op, Size::Qword, Mem::symbol(symbol, Access::Got, 0))
        } else {
            Inst::to_symbol(op, symbol)
        })
    }

    /// Returns whether there were any.
    #[inline(never)]
    fn store_stack_arguments(&mut self, parameters: &[Parameter], args: &[IrOperand]) -> bool {
        let mut places = Places::default();
        for (&parameter, &arg) in parameters.iter().zip(args) {
            let Place::Stack(offset) = places.next(parameter) else { continue };
            let place = Mem::at(Reg::RSP, offset as i32);
            match parameter.passing {
                Passing::Copy { size, .. } if size <= LONGEST_INLINE_COPY as u32 => {
                    let source = self.address(arg, 0);
                    self.copy_bytes(place, source, size as i32, true);
                }
                Passing::Copy { size, .. } => {
                    self.put(Reg::RSI, arg, Type::I64);
                    self.sink.claim(mask(Reg::RDI) | mask(Reg::RCX));
                    self.emit(Inst::two(Op::Lea, Size::Qword, Reg::RDI, place));
                    self.emit(X64::move_immediate(Type::I32, Reg::RCX, size.into()));
                    self.emit(Inst::new(Op::Movs, Size::Byte).repeated());
                }
                _ => self.store_argument(place, arg, parameter.ty),
            }
            self.sink.release();
        }
        places.stack_size != 0
    }

    /// An integer fills its whole word, as with gcc's `push`. Programs rely on that when they end a variadic list of
    /// pointers with a plain `0`, and so does some assembly.
    pub(super) fn store_argument(&mut self, place: Mem, arg: IrOperand, ty: Type) {
        if ty.is_int() && self.immediate(arg).is_none() {
            let source = self.register(arg, ty);
            return self.emit(Inst::two(Op::Mov, Size::Qword, place, source));
        }
        self.store_operand(place, arg, if ty.is_int() { Type::I64 } else { ty });
    }

    pub(super) fn return_values(&mut self, inst: &Ir) {
        let function = self.context.function;
        let types = function.signature.results;
        let registers = result_registers(types);
        // The first `F80` goes on top.
        for (number, &operand) in function.list(inst.b).iter().enumerate().rev() {
            match registers[number] {
                Some(register) => self.put(register, operand, types[number]),
                None => self.push_float(operand, Type::F80),
            }
        }
        let manner = Manner { clears_upper: self.uses_wide_vectors && types[0].size() <= 16 };
        let uses = mask_of(registers) | self.preserved.map_or(0, |area| self.restore_preserved(area));
        self.sink.exit(Transfer { inst: Inst::new(Op::Ret, Size::Qword), uses, manner });
    }
}
