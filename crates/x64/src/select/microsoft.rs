//! Microsoft's x64 calling convention.
//!
//! Each argument has a place of eight bytes on the stack, in order. The first four travel in registers instead, each
//! in the one that belongs to its position, and their places are the callee's to use. A callee also keeps `rsi`, `rdi`
//! and `xmm6` to `xmm15`. It saves them all on entry, so that its body is compiled like any other.

use brisk_codegen::isa::Isa;
use brisk_codegen::machine::Mask;
use brisk_codegen::select::Select;
use brisk_ir::{Inst as Ir, Operand as IrOperand, Parameter, Signature, Type, Value};
use brisk_target::Features;

use super::Selector;
use crate::backend::{Sink, X64, mask};
use crate::{Inst, Mem, Op, Reg, Size};

const INTEGER_ARGUMENTS: [Reg; 4] = [Reg::RCX, Reg::RDX, Reg::R8, Reg::R9];

pub(crate) fn stack_size(parameters: &[Parameter]) -> u64 {
    8 * parameters.len().max(INTEGER_ARGUMENTS.len()) as u64
}

fn argument_register(position: usize, ty: Type) -> Reg {
    if ty.is_int() { INTEGER_ARGUMENTS[position] } else { Reg::xmm(position as u8) }
}

fn place(first: Mem, position: usize) -> Mem {
    first.offset(8 * position as i32)
}

impl<S: Sink> Selector<'_, S> {
    /// Each with its type and its offset in the area that holds them.
    fn preserved_registers(&self) -> impl Iterator<Item = (Reg, Type, i32)> + use<S> {
        let vectors = if self.context.has(Features::NO_SSE) { 0..0 } else { 6..16 };
        let vectors = vectors.map(|number| (Reg::xmm(number), Type::F128, 16 * (i32::from(number) - 5)));
        [(Reg::RSI, Type::I64, 0), (Reg::RDI, Type::I64, 8)].into_iter().chain(vectors)
    }

    #[cold]
    pub(super) fn receive_microsoft(&mut self, params: &[Value], parameters: &[Parameter]) {
        let (area, incoming) = (self.sink.scratch(16 * 11, 16), self.sink.incoming());
        self.preserved = Some(area);
        for (register, ty, offset) in self.preserved_registers() {
            self.emit(X64::store(&self.context, ty, area.offset(offset), register));
        }
        if self.context.function.signature.fixed.is_some() {
            for (position, register) in INTEGER_ARGUMENTS.into_iter().enumerate().skip(params.len()) {
                self.emit(X64::store(&self.context, Type::I64, place(incoming, position), register));
            }
        }
        for (position, (&param, parameter)) in params.iter().zip(parameters).enumerate() {
            if self.uses[param.index()].count == 0 {
                continue;
            } else if position < INTEGER_ARGUMENTS.len() {
                self.output_in(param, argument_register(position, parameter.ty));
            } else {
                self.sink.release();
                self.load_other(param, parameter.ty, place(incoming, position));
            }
        }
        self.sink.release();
        self.align_stack();
    }

    /// Returns the registers.
    #[cold]
    pub(super) fn restore_preserved(&mut self, area: Mem) -> Mask {
        self.preserved_registers().fold(0, |all, (register, ty, offset)| {
            self.sink.claim(mask(register));
            self.emit(X64::load(&self.context, ty, register, area.offset(offset)));
            all | mask(register)
        })
    }

    #[cold]
    pub(super) fn start_microsoft_variadic(&mut self, inst: &Ir) {
        let function = self.context.function;
        let first = place(self.sink.incoming(), function.parameters(&function.signature).len());
        let (list, pointer) = (self.address(inst.a, 0), self.sink.temporary(Type::I64));
        self.emit(Inst::two(Op::Lea, Size::Qword, pointer, first));
        self.emit(Inst::two(Op::Mov, Size::Qword, list, pointer));
    }

    /// Returns the registers that they take.
    #[cold]
    pub(super) fn pass_microsoft_arguments(
        &mut self,
        signature: &Signature,
        parameters: &[Parameter],
        args: &[IrOperand],
    ) -> Mask {
        let arguments = || parameters.iter().map(|parameter| parameter.ty).zip(args).enumerate();
        for (position, (ty, &arg)) in arguments().skip(INTEGER_ARGUMENTS.len()) {
            self.store_argument(place(Mem::at(Reg::RSP, 0), position), arg, ty);
            self.sink.release();
        }
        let mut uses = 0;
        for (position, (ty, &arg)) in arguments().take(INTEGER_ARGUMENTS.len()) {
            let (register, general) = (argument_register(position, ty), INTEGER_ARGUMENTS[position]);
            self.put(register, arg, ty);
            uses |= mask(register);
            // A variadic callee saves only the general registers.
            if register != general && signature.fixed.is_some() {
                self.sink.claim(mask(general));
                self.move_across(general, register, ty);
                uses |= mask(general);
            }
        }
        uses
    }
}
