//! `F80` on the x87 stack. Each value lives in the frame, and the stack is empty between instructions.

use brisk_codegen::select::Select;
use brisk_ir::{Inst as Ir, Op as IrOp, Operand as IrOperand, Type, Value};
use brisk_target::Features;

use super::Selector;
use crate::backend::Sink;
use crate::{Inst, Mem, Op, Operand, Reg, Size};

impl<S: Sink> Selector<'_, S> {
    fn x87(&mut self, op: Op, operand: impl Into<Operand>) {
        self.emit(Inst::one(op, Size::Dword, operand));
    }

    fn extended_home(&mut self, value: Value) -> Mem {
        *self.extended.entry(value).or_insert_with(|| self.sink.scratch(16, 16))
    }

    /// Pushes a float of any width, or an integer as a float.
    #[inline(never)]
    pub(super) fn push_float(&mut self, operand: IrOperand, ty: Type) {
        if ty == Type::F80 {
            let address = match operand.as_value() {
                Some(value) => self.extended_home(value),
                None => self
                    .sink
                    .emitter()
                    .constant(&self.context.function.constant_value(operand).unwrap_or(0).to_le_bytes()),
            };
            return self.x87(Op::Fldt, address);
        }
        let address = self.memory(operand).unwrap_or_else(|| {
            let scratch = self.scratch();
            self.store_operand(scratch, operand, ty);
            scratch
        });
        let op = match ty {
            Type::I32 => Op::Fildl,
            Type::I64 => Op::Fildll,
            Type::F32 => Op::Flds,
            _ => Op::Fldl,
        };
        self.x87(op, address);
    }

    /// Pops the top of the stack into a value of any float type, or drops it.
    #[inline(never)]
    pub(super) fn pop_float(&mut self, value: Option<Value>, ty: Type) {
        match value {
            None => self.x87(Op::Fstp, Reg::st(0)),
            Some(value) if ty == Type::F80 => {
                let home = self.extended_home(value);
                self.x87(Op::Fstpt, home);
            }
            Some(value) => {
                let scratch = self.scratch();
                self.x87(if ty == Type::F32 { Op::Fstps } else { Op::Fstpl }, scratch);
                self.load_other(value, ty, scratch);
            }
        }
    }

    pub(super) fn extended_arithmetic(&mut self, value: Value, inst: &Ir) {
        let op = match inst.op {
            IrOp::FAdd => Some(Op::Faddp),
            IrOp::FSub => Some(Op::Fsubp),
            IrOp::FMul => Some(Op::Fmulp),
            IrOp::FDiv => Some(Op::Fdivp),
            IrOp::FNeg => Some(Op::Fchs),
            IrOp::FAbs => Some(Op::Fabs),
            IrOp::FSqrt => Some(Op::Fsqrt),
            IrOp::Copy | IrOp::SignedToFloat | IrOp::FloatConvert => None,
            _ => return self.refuse(inst),
        };
        self.push_float(inst.a, if inst.op.is_conversion() { inst.source() } else { Type::F80 });
        match op {
            Some(op) if inst.b != IrOperand::NONE => {
                self.push_float(inst.b, Type::F80);
                self.x87(op, Reg::st(1));
            }
            Some(op) => self.emit(Inst::new(op, Size::Dword)),
            None => {}
        }
        self.pop_float(Some(value), Type::F80);
    }

    pub(super) fn compare_extended(&mut self, a: IrOperand, b: IrOperand, is_quiet: bool) {
        self.push_float(b, Type::F80);
        self.push_float(a, Type::F80);
        self.x87(if is_quiet { Op::Fucomip } else { Op::Fcomip }, Reg::st(1));
        self.pop_float(None, Type::F80);
    }

    /// Before SSE3, rounding toward zero takes a change of the control word.
    pub(super) fn extended_to_integer(&mut self, value: Value, inst: &Ir) {
        const TOWARD_ZERO: i64 = 0xc00;
        let is_long = usize::from(inst.ty == Type::I64);
        let result = self.scratch();
        self.push_float(inst.a, Type::F80);
        if self.context.has(Features::SSE3) {
            self.x87([Op::Fisttpl, Op::Fisttpll][is_long], result);
        } else {
            let (old, new) = (result.offset(8), result.offset(12));
            self.x87(Op::Fnstcw, old);
            self.x87(Op::Fnstcw, new);
            self.emit(Inst::two(Op::Or, Size::Word, new, TOWARD_ZERO));
            self.x87(Op::Fldcw, new);
            self.x87([Op::Fistpl, Op::Fistpll][is_long], result);
            self.x87(Op::Fldcw, old);
        }
        self.load_other(value, inst.ty, result);
    }
}
