//! What is AArch64's own in the operands of `asm` statements. One in memory is always a bare register,
//! which is the only address that every instruction takes.

use brisk_base::Loc;
use brisk_codegen::isa::Isa;
use brisk_codegen::machine::Mask;
use brisk_codegen::select::Select;
use brisk_codegen::select::inline_asm::SelectAsm;
use brisk_ir::{Operand as IrOperand, Type};
use brisk_target::inline_asm::Register;

use super::Selector;
use super::floats::move_across;
use crate::backend::{Arm64, Sink};
use crate::{Cond, Inst, Mem, Op, Reg, Size};

pub(crate) fn machine_register(register: Register) -> Option<Reg> {
    match register {
        Register::General(number) => Some(Reg::x(number)),
        Register::Vector(number) => Some(Reg::v(number)),
        Register::X87(_) => None,
    }
}

impl<'a, S: Sink> SelectAsm<'a, Arm64, S> for Selector<'a, S> {
    fn machine_register(register: Register) -> Option<Reg> {
        machine_register(register)
    }

    fn general_registers(_: u16) -> Mask {
        Arm64::CALLER_SAVED | Arm64::CALLEE_SAVED
    }

    fn widest_vector(&self) -> u32 {
        16
    }

    fn asm_memory(&mut self, address: IrOperand) -> Mem {
        Mem::at(self.register(address, Type::I64), 0)
    }

    fn asm_pointer(&self, address: IrOperand) -> Option<IrOperand> {
        Some(address)
    }

    fn move_bits(&mut self, to: Reg, from: Reg, ty: Type, is_to_general: bool) {
        self.emit(move_across(to, from, ty, is_to_general));
    }

    fn set_from_condition(&mut self, result: Reg, code: u8) {
        self.emit(Inst::one(Op::Cset, Size::W, result).when(Cond::from_number(code)));
    }

    fn need_frame_pointer(&mut self) {
        self.has_frame_pointer = true;
        self.sink.need_frame_pointer();
    }

    fn clobber_frame_pointer(&mut self, loc: Loc) {
        self.clobbers_frame_pointer = Some(loc);
    }
}
