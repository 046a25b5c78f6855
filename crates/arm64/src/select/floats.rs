//! Scalar floats, and the arithmetic that vectors of floats share with them.

use brisk_codegen::select::Select;
use brisk_ir::{Inst as Ir, Op as IrOp, Operand as IrOperand, Type, Value};

use super::Selector;
use crate::backend::{Sink, lanes_size, vector_constant};
use crate::{Inst, Op, Reg, Size};

impl<'a, S: Sink> Selector<'a, S> {
    pub(super) fn float_instruction(&mut self, value: Value, inst: &Ir) {
        let (ty, size) = (inst.ty, lanes_size(inst.ty));
        let op = match inst.op {
            IrOp::FNeg | IrOp::FAbs if matches!(ty, Type::F16 | Type::F128) => return self.change_sign(value, inst),
            IrOp::FAdd | IrOp::FSub if self.fuse(value, inst).is_some() => return,
            IrOp::FAdd => Op::Fadd,
            IrOp::FSub => Op::Fsub,
            IrOp::FMul => Op::Fmul,
            IrOp::FDiv => Op::Fdiv,
            IrOp::FNeg => Op::Fneg,
            IrOp::FAbs => Op::Fabs,
            IrOp::FSqrt if ty != Type::F128 => Op::Fsqrt,
            IrOp::SignedToFloat | IrOp::UnsignedToFloat | IrOp::FloatConvert => return self.convert(value, inst),
            IrOp::Select => return self.select_float(value, inst),
            IrOp::ExtractLane => return self.extract_lane(value, inst),
            _ => return self.refuse(inst),
        };
        self.in_lanes(value, op, size, inst);
    }

    /// An operation that is one instruction, on one operand or two.
    pub(super) fn in_lanes(&mut self, value: Value, op: Op, size: Size, inst: &Ir) {
        let ty = inst.operand_types()[0];
        let first = self.register(inst.a, ty);
        let second = (inst.b != IrOperand::NONE).then(|| self.register(inst.b, ty));
        self.finish(value, |to| match second {
            Some(second) => Inst::three(op, size, to, first, second),
            None => Inst::two(op, size, to, first),
        });
    }

    /// A product and a sum with one rounding, where the program allows floats to be regrouped.
    fn fuse(&mut self, value: Value, inst: &Ir) -> Option<()> {
        if !S::OPTIMIZING || !self.context.options.associative_math || inst.ty.is_vector() {
            return None;
        }
        let ops = if inst.op == IrOp::FAdd { [Op::Fmadd, Op::Fmadd] } else { [Op::Fmsub, Op::Fnmsub] };
        let (op, product, other) = [(ops[0], inst.b, inst.a), (ops[1], inst.a, inst.b)]
            .into_iter()
            .find_map(|(op, term, other)| Some((op, self.peek(term).filter(|it| it.op == IrOp::FMul)?, other)))?;
        let [left, right, other] = [product.a, product.b, other].map(|operand| self.register(operand, inst.ty));
        self.finish(value, |to| Inst::four(op, lanes_size(inst.ty), to, left, right, other));
        Some(())
    }

    /// A register with these bits of a `ty`.
    pub(super) fn bits_in_register(&mut self, ty: Type, bits: u128) -> Reg {
        let register = self.sink.temporary(ty);
        let load = vector_constant(self.sink.emitter(), ty, register, bits);
        self.emit(load);
        register
    }

    /// For the two types that have no instruction for it.
    fn change_sign(&mut self, value: Value, inst: &Ir) {
        let (source, sign) =
            (self.register(inst.a, inst.ty), self.bits_in_register(inst.ty, 1 << (inst.ty.bits() - 1)));
        let op = if inst.op == IrOp::FNeg { Op::Eor } else { Op::Bic };
        self.finish(value, |to| Inst::three(op, Size::V16B, to, source, sign));
    }

    pub(super) fn convert(&mut self, value: Value, inst: &Ir) {
        let (to, from) = (inst.ty, inst.source());
        let by_width = |[narrow, wide]: [Op; 2]| if to == Type::I64 || from == Type::I64 { wide } else { narrow };
        let op = match (inst.op, from) {
            _ if to == from => return self.copy(value, inst),
            (IrOp::SignedToFloat, _) => by_width([Op::ScvtfW, Op::ScvtfX]),
            (IrOp::UnsignedToFloat, _) => by_width([Op::UcvtfW, Op::UcvtfX]),
            (IrOp::FloatToSigned, _) => by_width([Op::FcvtzsW, Op::FcvtzsX]),
            (IrOp::FloatToUnsigned, _) => by_width([Op::FcvtzuW, Op::FcvtzuX]),
            (_, Type::F16) => Op::FcvtFromH,
            (_, Type::F32) => Op::FcvtFromS,
            _ => Op::FcvtFromD,
        };
        self.in_lanes(value, op, lanes_size(if to.is_int() { from } else { to }), inst);
    }

    pub(super) fn bitcast(&mut self, value: Value, inst: &Ir) {
        if inst.ty.is_int() == inst.source().is_int() {
            return self.copy(value, inst);
        }
        let source = self.register(inst.a, inst.source());
        self.finish(value, |to| move_across(to, source, inst.ty, inst.ty.is_int()));
    }

    fn select_float(&mut self, value: Value, inst: &Ir) {
        let ty = inst.ty;
        let [then, otherwise] = [inst.b, inst.c].map(|arm| self.register(arm, ty));
        let cond = self.nonzero(inst.a, Type::I32);
        if ty != Type::F128 {
            let size = Size::scalar(ty.size().max(4));
            return self.finish(value, |to| Inst::three(Op::Fcsel, size, to, then, otherwise).when(cond));
        }
        let word = self.compute(Type::I64, |to| Inst::one(Op::Csetm, Size::X, to).when(cond));
        let mask = self.compute(ty, |to| Inst::two(Op::Dup, Size::V2D, to, word));
        self.emit(Inst::three(Op::Bsl, Size::V16B, mask, then, otherwise));
        self.output_in(value, mask);
    }
}

/// Moves the bits of a `ty` between a general and a vector register.
pub(super) fn move_across(to: Reg, from: Reg, ty: Type, is_to_general: bool) -> Inst {
    let op = if is_to_general { Op::FmovToGeneral } else { Op::FmovFromGeneral };
    Inst::two(op, if ty.size() >= 8 { Size::D } else { Size::S }, to, from)
}
