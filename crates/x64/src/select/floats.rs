//! Scalar floats in the vector registers.

use brisk_codegen::select::Select;
use brisk_ir::{Condition, Inst as Ir, Op as IrOp, Operand as IrOperand, Type, Value};
use brisk_target::Features;

use super::Selector;
use crate::backend::Sink;
use crate::backend::context::{full_size, in_vector_mode, vector_size};
use crate::{Inst, Op, Reg, Size};

/// Of the four forms of an SSE operation (single, double, packed single, packed double), the one for `ty`.
pub(super) fn by_type(ty: Type, forms: [Op; 4]) -> Op {
    forms[usize::from(ty.lane() == Type::F64) + 2 * usize::from(ty.is_vector())]
}

impl<S: Sink> Selector<'_, S> {
    /// Also takes the arithmetic of vectors of floats.
    pub(super) fn float_instruction(&mut self, value: Value, inst: &Ir) {
        use Op::*;
        let ty = inst.ty;
        let forms = match inst.op {
            IrOp::FAdd => [Addss, Addsd, Addps, Addpd],
            IrOp::FSub => [Subss, Subsd, Subps, Subpd],
            IrOp::FMul => [Mulss, Mulsd, Mulps, Mulpd],
            IrOp::FDiv => [Divss, Divsd, Divps, Divpd],
            IrOp::FSqrt if ty != Type::F128 => {
                let result = self.writable(value, inst.a, ty);
                return self.emit_vector(Inst::two(
                    by_type(ty, [Sqrtss, Sqrtsd, Sqrtps, Sqrtpd]),
                    vector_size(ty),
                    result,
                    result,
                ));
            }
            IrOp::FNeg | IrOp::FAbs => {
                let sign = 1u128 << (ty.lane().bits() - 1);
                let (op, bits) = if inst.op == IrOp::FNeg { (Xorps, sign) } else { (Andps, sign - 1) };
                let (source, mask) = (self.register(inst.a, ty), self.lane_constant(ty, bits));
                let result = self.combine(op, ty, source, mask);
                return self.output_in(value, result);
            }
            IrOp::SignedToFloat | IrOp::FloatConvert => return self.convert_to_float(value, inst),
            IrOp::Select => return self.select_float(value, inst),
            IrOp::ExtractLane => return self.extract_lane(value, inst),
            _ => return self.refuse(inst),
        };
        let (a, b) = self.ordered(inst);
        self.vector_binary(value, by_type(ty, forms), a, b, ty);
    }

    /// An operation that is one SSE or AVX instruction.
    pub(super) fn vector_binary(&mut self, value: Value, op: Op, a: IrOperand, b: IrOperand, ty: Type) {
        let right = self.register_or_memory(b, ty);
        if self.context.has(Features::AVX) {
            let left = self.register(a, ty);
            let mut inst = in_vector_mode(&self.context, Inst::two(op, vector_size(ty), left, right));
            inst.set_register(0, self.output(value));
            return self.emit(inst);
        }
        let result = self.writable(value, a, ty);
        self.sink.emit(Inst::two(op, Size::Xmm, result, right));
    }

    fn convert_to_float(&mut self, value: Value, inst: &Ir) {
        let (ty, from) = (inst.ty, inst.source());
        let (op, size) = match (from, ty) {
            (Type::F80, _) => {
                self.push_float(inst.a, from);
                return self.pop_float(Some(value), ty);
            }
            _ if from == ty => return self.copy(value, inst),
            (Type::F32, _) => (Op::Cvtss2sd, Size::Xmm),
            (Type::F64, _) => (Op::Cvtsd2ss, Size::Xmm),
            (_, Type::F32) => (Op::Cvtsi2ss, full_size(from)),
            _ => (Op::Cvtsi2sd, full_size(from)),
        };
        let source = self.register_or_memory(inst.a, from);
        let result = self.early_output(value);
        // The conversion keeps the upper lanes, and would wait for whatever wrote them last.
        self.materialize(result, IrOperand::ZERO, ty);
        self.emit_vector(Inst::two(op, size, result, source));
    }

    pub(super) fn float_to_integer(&mut self, value: Value, inst: &Ir) {
        let op = match inst.source() {
            Type::F32 => Op::Cvttss2si,
            Type::F64 => Op::Cvttsd2si,
            _ => return self.extended_to_integer(value, inst),
        };
        let source = self.register_or_memory(inst.a, inst.source());
        let result = self.output(value);
        self.emit_vector(Inst::two(op, full_size(inst.ty), result, source));
    }

    pub(super) fn bitcast(&mut self, value: Value, inst: &Ir) {
        if inst.ty.is_int() == inst.source().is_int() {
            return self.copy(value, inst);
        }
        let source = self.register(inst.a, inst.source());
        let result = self.output(value);
        self.move_across(result, source, inst.ty);
    }

    /// Moves the bits of a `ty` between a general and a vector register.
    pub(super) fn move_across(&mut self, to: Reg, from: Reg, ty: Type) {
        self.emit_vector(Inst::two(Op::Movd, if ty.size() >= 8 { Size::Qword } else { Size::Dword }, to, from));
    }

    /// There is no conditional move of floats, so the condition becomes a mask.
    fn select_float(&mut self, value: Value, inst: &Ir) {
        let ty = inst.ty;
        let mask = match self.folded_as(inst.a, IrOp::Compare).filter(|compare| compare.source() == ty) {
            Some(compare) => {
                // `minsd` is exactly `a < b ? a : b`, and `maxsd` is `a > b ? a : b`.
                let condition = match (inst.b, inst.c) {
                    arms if arms == (compare.a, compare.b) => compare.condition(),
                    arms if arms == (compare.b, compare.a) => compare.condition().swapped(),
                    _ => Condition::Equal,
                };
                let forms = match condition {
                    Condition::Less if S::OPTIMIZING => Some([Op::Minss, Op::Minsd, Op::Minps, Op::Minpd]),
                    Condition::Greater if S::OPTIMIZING => Some([Op::Maxss, Op::Maxsd, Op::Maxps, Op::Maxpd]),
                    _ => None,
                };
                if let Some(forms) = forms {
                    return self.vector_binary(value, by_type(ty, forms), inst.b, inst.c, ty);
                }
                self.float_mask(compare)
            }
            None => {
                let test = self.nonzero(inst.a, Type::I32);
                let word = self.sink.temporary(Type::I64);
                self.set_register(word, test);
                self.emit(Inst::one(Op::Neg, Size::Qword, word));
                self.broadcast_word(word)
            }
        };
        self.blend(value, mask, inst);
    }

    /// All ones in each lane where a comparison of floats holds.
    pub(super) fn float_mask(&mut self, compare: &Ir) -> Reg {
        use Condition::*;
        let ty = compare.source();
        let swaps = matches!(compare.condition(), Greater | GreaterEqual);
        let (a, b) = if swaps { (compare.b, compare.a) } else { (compare.a, compare.b) };
        let predicate = match compare.condition() {
            Equal => 0,
            Less | Greater => 1,
            LessEqual | GreaterEqual => 2,
            Unordered => 3,
            NotEqual => 4,
            _ => 7,
        };
        let (left, right) = (self.register(a, ty), self.register_or_memory(b, ty));
        let op = by_type(ty, [Op::Cmpss, Op::Cmpsd, Op::Cmpps, Op::Cmppd]);
        self.emit_into_temporary(Inst::three(op, vector_size(ty), left, right, predicate), ty)
    }
}
