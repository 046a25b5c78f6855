//! What is x86's own in the operands of `asm` statements: addressing modes, and the x87 stack.

use brisk_base::Loc;
use brisk_codegen::machine::Mask;
use brisk_codegen::select::Select;
use brisk_codegen::select::inline_asm::SelectAsm;
use brisk_codegen::statement::{AsmOperand, Place};
use brisk_ir::{Asm, Inst as Ir, Op as IrOp, Operand as IrOperand, Type, Value};
use brisk_target::Features;
use brisk_target::inline_asm::{Constraint, Register, Registers};

use super::Selector;
use crate::backend::{Sink, X64};
use crate::{Cond, Mem, Reg};

fn x87_depth(constraint: &Constraint) -> Option<u8> {
    if let Some(Registers::Exactly(Register::X87(depth))) = constraint.registers { Some(depth) } else { None }
}

impl<S: Sink> Selector<'_, S> {
    /// A memory operand's base and offset, so that the members of one object share a register.
    fn asm_address(&self, arg: IrOperand) -> (IrOperand, i32) {
        let is_offset =
            |sum: &&Ir| S::OPTIMIZING && (sum.op, sum.ty) == (IrOp::Add, Type::I64) && self.folded(sum.a).is_none();
        let sum = self.context.function.definition(arg).filter(is_offset);
        sum.and_then(|sum| Some((sum.a, sum.b.as_int()?))).unwrap_or((arg, 0))
    }
}

impl<'a, S: Sink> SelectAsm<'a, X64, S> for Selector<'a, S> {
    fn machine_register(register: Register) -> Option<Reg> {
        match register {
            Register::General(number) => Some(Reg(number.into())),
            Register::Vector(number @ ..16) => Some(Reg::xmm(number)),
            _ => None,
        }
    }

    fn general_registers(registers: u16) -> Mask {
        registers.into()
    }

    fn widest_vector(&self) -> u32 {
        match () {
            _ if self.context.has(Features::AVX512F) => 64,
            _ if self.context.has(Features::AVX) => 32,
            _ => 16,
        }
    }

    fn asm_memory(&mut self, address: IrOperand) -> Mem {
        let (base, offset) = self.asm_address(address);
        self.address(base, offset)
    }

    fn asm_pointer(&self, address: IrOperand) -> Option<IrOperand> {
        Some(self.asm_address(address).0).filter(|base| match base.as_symbol() {
            Some(symbol) => !self.context.is_near(symbol),
            None => base.as_slot().is_none(),
        })
    }

    fn move_bits(&mut self, to: Reg, from: Reg, ty: Type, _: bool) {
        self.move_across(to, from, ty);
    }

    fn set_from_condition(&mut self, result: Reg, code: u8) {
        self.set_register(result, Cond::from_number(code).into());
    }

    fn need_frame_pointer(&mut self) {
        self.has_frame_pointer = true;
        self.sink.need_frame_pointer();
    }

    fn clobber_frame_pointer(&mut self, loc: Loc) {
        self.clobbers_frame_pointer = Some(loc);
    }

    /// The statement pops the inputs that are also outputs or clobbered.
    fn push_inputs(&mut self, asm: &Asm, args: &[IrOperand], operands: &mut [AsmOperand<X64>]) -> usize {
        let constraints = &asm.asm.operands;
        for (operand, constraint) in operands.iter_mut().zip(constraints) {
            operand.place = x87_depth(constraint).map_or(operand.place, |depth| Place::Register(Reg::st(depth)));
        }
        let mut inputs: Vec<(u8, bool, usize)> = Vec::new();
        for (number, constraint) in constraints.iter().enumerate().filter(|(_, constraint)| constraint.reads) {
            let place = if let Some(Registers::Tied(output)) = constraint.registers {
                &constraints[usize::from(output)]
            } else {
                constraint
            };
            inputs.extend(x87_depth(place).map(|depth| (depth, !place.writes, number)));
        }
        inputs.sort_unstable();
        let mut left = 0;
        for (depth, &(_, is_only_input, number)) in inputs.iter().enumerate().rev() {
            self.push_float(args[number], asm.types[number]);
            if is_only_input {
                operands[number].place = Place::Register(Reg::st(depth as u8));
                left += usize::from(!asm.asm.clobbers.contains(&Register::X87(depth as u8)));
            }
        }
        left
    }

    fn pop_outputs(&mut self, asm: &Asm, outputs: &[Option<Value>], left: usize) {
        let written = asm.asm.operands.iter().enumerate().filter(|(_, constraint)| constraint.writes);
        let mut stacked: Vec<_> = written.filter_map(|(number, each)| Some((x87_depth(each)?, number))).collect();
        stacked.sort_unstable();
        stacked.into_iter().for_each(|(_, number)| self.pop_float(outputs[number], asm.types[number]));
        (0..left).for_each(|_| self.pop_float(None, Type::F80));
    }
}
