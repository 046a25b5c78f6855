//! Vector operations, from SSE2 up to AVX2. What [`is_selectable`] refuses, legalization takes apart.

use brisk_codegen::isa::Isa;
use brisk_codegen::select::Select;
use brisk_ir::{Condition, Inst as Ir, Op as IrOp, Operand as IrOperand, Type, Value};
use brisk_target::Features;

use super::Selector;
use super::lanes::crosses_lanes;
use crate::backend::context::{in_vector_mode, vector_size};
use crate::backend::{Sink, X64};
use crate::{Inst, Mem, Op, Operand, Reg, Size};

/// The index of a lane's size among 1, 2, 4 and 8 bytes.
pub(super) fn width(ty: Type) -> usize {
    ty.lane().size().trailing_zeros() as usize
}

/// The one instruction that does an operation on integer lanes.
fn single_instruction(op: IrOp, ty: Type, features: Features) -> Option<Op> {
    use Op::*;
    let newer = |op| features.contains(Features::SSE4_1).then_some(op);
    let forms = match op {
        IrOp::Add => [Paddb, Paddw, Paddd, Paddq].map(Some),
        IrOp::Sub => [Psubb, Psubw, Psubd, Psubq].map(Some),
        IrOp::And => [Some(Pand); 4],
        IrOp::Or => [Some(Por); 4],
        IrOp::Xor => [Some(Pxor); 4],
        IrOp::Mul => [None, Some(Pmullw), newer(Pmulld), None],
        IrOp::SMulHigh => [None, Some(Pmulhw), None, None],
        IrOp::UMulHigh => [None, Some(Pmulhuw), None, None],
        IrOp::SMin => [newer(Pminsb), Some(Pminsw), newer(Pminsd), None],
        IrOp::SMax => [newer(Pmaxsb), Some(Pmaxsw), newer(Pmaxsd), None],
        IrOp::UMin => [Some(Pminub), newer(Pminuw), newer(Pminud), None],
        IrOp::UMax => [Some(Pmaxub), newer(Pmaxuw), newer(Pmaxud), None],
        IrOp::Shl => [None, Some(Psllw), Some(Pslld), Some(Psllq)],
        IrOp::LShr => [None, Some(Psrlw), Some(Psrld), Some(Psrlq)],
        IrOp::AShr => [None, Some(Psraw), Some(Psrad), None],
        IrOp::Abs if features.contains(Features::SSSE3) => [Some(Pabsb), Some(Pabsw), Some(Pabsd), None],
        _ => return None,
    };
    forms[width(ty)]
}

pub(crate) fn is_selectable(inst: &Ir, features: Features) -> bool {
    use IrOp::*;
    let ty = inst.ty;
    match inst.op {
        InsertLane => true,
        _ if ty.size() > 32 => false,
        Select | Splat | FAdd | FSub | FMul | FDiv | FNeg | FAbs | FSqrt => true,
        SignedToFloat | FloatToSigned => ty.lane().size() == 4 && inst.source().lane().size() == 4,
        Compare if inst.source().lane().is_float() => true,
        _ if ty.size() > 16 && !features.contains(Features::AVX2) => false,
        Compare => ty.lane() != Type::I64 || features.contains(Features::SSE4_2),
        Not => true,
        op if crosses_lanes(op) => true,
        Mul => ty.lane() != Type::I8,
        op => ty.lane().is_int() && single_instruction(op, ty, features).is_some(),
    }
}

impl<S: Sink> Selector<'_, S> {
    pub(super) fn vector_instruction(&mut self, value: Value, inst: &Ir) {
        let (ty, size) = (inst.ty, vector_size(inst.ty));
        let single = single_instruction(inst.op, ty, self.context.function.features);
        let result = match (inst.op, single) {
            (IrOp::Shl | IrOp::LShr | IrOp::AShr, Some(op)) => {
                let count = self
                    .immediate(inst.b)
                    .map_or_else(|| self.in_first_lane(inst.b, Type::I32).into(), |count| Operand::Imm(count & 63));
                let source = self.register(inst.a, ty);
                self.combine(op, ty, source, count)
            }
            (IrOp::Abs, Some(op)) => self.map_lanes(op, inst),
            (_, Some(op)) => {
                let (a, b) = self.ordered(inst);
                return self.vector_binary(value, op, a, b, ty);
            }
            (op, _) if crosses_lanes(op) => self.cross_lanes(inst),
            (IrOp::SignedToFloat, _) => self.map_lanes(Op::Cvtdq2ps, inst),
            (IrOp::FloatToSigned, _) => self.map_lanes(Op::Cvttps2dq, inst),
            (IrOp::Not, _) => {
                let source = self.register(inst.a, ty);
                self.inverted(source, ty)
            }
            (IrOp::Mul, _) => self.multiply_lanes(inst),
            (IrOp::Compare, _) if inst.source().lane().is_float() => self.float_mask(inst),
            (IrOp::Compare, _) => self.integer_mask(inst),
            (IrOp::Select, _) => {
                let mask = self.register(inst.a, ty);
                return self.blend(value, mask, inst);
            }
            (IrOp::Splat, _) => self.splat(inst.a, ty),
            (IrOp::InsertLane, _) if (inst.a, inst.b) == (IrOperand::UNDEFINED, IrOperand::ZERO) => {
                let first = self.in_first_lane(inst.c, ty.lane());
                self.duplicate(first, ty)
            }
            (IrOp::InsertLane, _) if size == Size::Xmm => return self.insert_lane(value, inst),
            (IrOp::InsertLane, _) => return self.insert_through_memory(value, inst),
            _ => return self.float_instruction(value, inst),
        };
        self.output_in(value, result);
    }

    /// Emits an SSE instruction that would overwrite its first operand, with the result in a temporary.
    pub(super) fn emit_into_temporary(&mut self, mut inst: Inst, ty: Type) -> Reg {
        let result = if self.context.has(Features::AVX) {
            inst = in_vector_mode(&self.context, inst);
            self.sink.temporary(ty)
        } else {
            self.duplicate(inst.register(0), ty)
        };
        inst.set_register(0, result);
        self.emit(inst);
        result
    }

    pub(super) fn combine(&mut self, op: Op, ty: Type, a: Reg, b: impl Into<Operand>) -> Reg {
        self.emit_into_temporary(Inst::two(op, vector_size(ty), a, b), ty)
    }

    fn map_lanes(&mut self, op: Op, inst: &Ir) -> Reg {
        let (source, result) = (self.register_or_memory(inst.a, inst.ty), self.sink.temporary(inst.ty));
        self.emit_vector(Inst::two(op, vector_size(inst.ty), result, source));
        result
    }

    pub(super) fn shuffled(&mut self, op: Op, ty: Type, source: Reg, order: i64) -> Reg {
        let result = self.sink.temporary(ty);
        self.emit_vector(Inst::three(op, vector_size(ty), result, source, order));
        result
    }

    /// A whole register's worth of lanes that all hold `bits`.
    pub(super) fn lane_constant(&mut self, ty: Type, bits: u128) -> Mem {
        let (lane, size) = (ty.lane().size() as usize, vector_size(ty).bytes() as usize);
        let bytes: [u8; 32] = std::array::from_fn(|index| bits.to_le_bytes()[index % lane]);
        self.sink.emitter().constant(&bytes[..size])
    }

    fn inverted(&mut self, source: Reg, ty: Type) -> Reg {
        let ones = self.lane_constant(ty, u128::MAX);
        self.combine(Op::Pxor, ty, source, ones)
    }

    /// From `pmuludq`, which multiplies the low halves of 64-bit lanes.
    fn multiply_lanes(&mut self, inst: &Ir) -> Reg {
        let ty = inst.ty;
        let (a, b) = (self.register(inst.a, ty), self.register(inst.b, ty));
        let low = self.combine(Op::Pmuludq, ty, a, b);
        let [upper_a, upper_b] = [a, b].map(|factor| self.combine(Op::Psrlq, ty, factor, 32));
        if ty.lane() == Type::I32 {
            let odd = self.combine(Op::Pmuludq, ty, upper_a, upper_b);
            let [even, odd] = [low, odd].map(|products| self.shuffled(Op::Pshufd, ty, products, 0b1000));
            return self.combine(Op::Punpckldq, ty, even, odd);
        }
        let [first, second] =
            [(upper_a, b), (upper_b, a)].map(|(upper, lower)| self.combine(Op::Pmuludq, ty, upper, lower));
        let cross = self.combine(Op::Paddq, ty, first, second);
        let cross = self.combine(Op::Psllq, ty, cross, 32);
        self.combine(Op::Paddq, ty, low, cross)
    }

    /// There are only "equal" and signed "greater". Flipping the sign bits turns an unsigned order into that.
    fn integer_mask(&mut self, inst: &Ir) -> Reg {
        use Condition::*;
        let (ty, condition) = (inst.ty, inst.condition());
        let swaps = matches!(condition, Less | GreaterEqual | Below | AboveEqual);
        let mut operands =
            if swaps { [inst.b, inst.a] } else { [inst.a, inst.b] }.map(|operand| self.register(operand, ty));
        if condition >= Below {
            let sign = self.lane_constant(ty, 1 << (ty.lane().bits() - 1));
            operands = operands.map(|operand| self.combine(Op::Pxor, ty, operand, sign));
        }
        let forms = match condition {
            Equal | NotEqual => [Op::Pcmpeqb, Op::Pcmpeqw, Op::Pcmpeqd, Op::Pcmpeqq],
            _ => [Op::Pcmpgtb, Op::Pcmpgtw, Op::Pcmpgtd, Op::Pcmpgtq],
        };
        let mask = self.combine(forms[width(ty)], ty, operands[0], operands[1]);
        if matches!(condition, Equal | Less | Greater | Below | Above) { mask } else { self.inverted(mask, ty) }
    }

    /// Finishes a `Select` whose condition is all ones or all zeros in each lane.
    pub(super) fn blend(&mut self, value: Value, mask: Reg, inst: &Ir) {
        let ty = inst.ty;
        let is_integer = ty.lane().is_int() && (ty.size() == 16 || self.context.has(Features::AVX2));
        let [and, and_not, or] =
            if is_integer { [Op::Pand, Op::Pandn, Op::Por] } else { [Op::Andps, Op::Andnps, Op::Orps] };
        let [then, otherwise] = [(and, inst.b), (and_not, inst.c)].map(|(op, arm)| {
            (arm != IrOperand::ZERO || op == and && inst.c == arm).then(|| {
                let arm = self.register(arm, ty);
                self.combine(op, ty, mask, arm)
            })
        });
        let result =
            [then, otherwise].into_iter().flatten().reduce(|then, otherwise| self.combine(or, ty, then, otherwise));
        self.output_in(value, result.unwrap_or(mask));
    }

    fn in_first_lane(&mut self, scalar: IrOperand, ty: Type) -> Reg {
        let source = self.register(scalar, ty);
        if !ty.is_int() {
            return source;
        }
        let result = self.sink.temporary(Type::I64x2);
        self.move_across(result, source, ty);
        result
    }

    /// A general register in both halves of a vector.
    pub(super) fn broadcast_word(&mut self, word: Reg) -> Reg {
        let result = self.sink.temporary(Type::I64x2);
        self.move_across(result, word, Type::I64);
        self.emit_vector(Inst::two(Op::Punpcklqdq, Size::Xmm, result, result));
        result
    }

    fn splat(&mut self, scalar: IrOperand, ty: Type) -> Reg {
        let result = self.sink.temporary(ty);
        if let Some(bits) = self.context.function.constant_value(scalar) {
            let constant = self.lane_constant(ty, bits as u128);
            self.emit(X64::load(&self.context, ty, result, constant));
            return result;
        }
        let (mut lanes, half) = (self.in_first_lane(scalar, ty.lane()), Type::I64x2);
        if self.context.has(Features::AVX2) {
            let op = [Op::Vpbroadcastb, Op::Vpbroadcastw, Op::Vpbroadcastd, Op::Vpbroadcastq][width(ty)];
            self.emit(Inst::two(op, vector_size(ty), result, lanes));
            return result;
        }
        for op in [Op::Punpcklbw, Op::Punpcklwd].into_iter().skip(width(ty)) {
            lanes = self.combine(op, half, lanes, lanes);
        }
        lanes = self.shuffled(Op::Pshufd, half, lanes, if width(ty) == 3 { 0b0100_0100 } else { 0 });
        if ty.size() == 16 {
            return lanes;
        }
        self.emit(Inst::three(Op::Vinsertf128, Size::Ymm, result, lanes, lanes).with(3, 1));
        result
    }

    pub(super) fn extract_lane(&mut self, value: Value, inst: &Ir) {
        let (ty, half) = (inst.ty, Type::I64x2);
        let mut offset = i64::from(inst.b.number()) * i64::from(ty.size());
        if offset >= 32 {
            let scratch = self.scratch();
            self.store_operand(scratch, inst.a, inst.source());
            return self.load_other(value, ty, scratch.offset(offset as i32));
        }
        let mut lanes = self.register(inst.a, inst.source());
        if offset >= 16 {
            let upper = self.sink.temporary(half);
            self.emit(Inst::three(Op::Vextractf128, Size::Ymm, upper, lanes, 1));
            (lanes, offset) = (upper, offset - 16);
        }
        if offset % 4 != 0 {
            lanes = self.combine(Op::Psrldq, half, lanes, offset);
        } else if offset != 0 {
            lanes = self.shuffled(Op::Pshufd, half, lanes, 0b1110_0100 >> (offset / 2));
        }
        let result = self.output(value);
        if ty.is_int() { self.move_across(result, lanes, ty) } else { self.sink.copy(ty, result, lanes) }
    }

    fn insert_lane(&mut self, value: Value, inst: &Ir) {
        let (ty, lane, number) = (inst.ty, inst.ty.lane(), i64::from(inst.b.number()));
        let has_inserts = self.context.has(Features::SSE4_1);
        let (op, size, order) = match lane {
            Type::I16 => (Op::Pinsrw, Size::Xmm, Some(number)),
            Type::I8 if has_inserts => (Op::Pinsrb, Size::Xmm, Some(number)),
            Type::I32 if has_inserts => (Op::Pinsrd, Size::Xmm, Some(number)),
            Type::F32 if has_inserts => (Op::Insertps, Size::Xmm, Some(number << 4)),
            Type::I64 | Type::F64 => (if number == 0 { Op::Movsd } else { Op::Unpcklpd }, Size::Xmm, None),
            _ => return self.insert_through_memory(value, inst),
        };
        let scalar = if order.is_some() { self.register(inst.c, lane) } else { self.in_first_lane(inst.c, lane) };
        let insert = Inst::two(op, size, self.register(inst.a, ty), scalar);
        let result = self.emit_into_temporary(order.map_or(insert, |order| insert.with(2, order)), ty);
        self.output_in(value, result);
    }

    fn insert_through_memory(&mut self, value: Value, inst: &Ir) {
        let (scratch, lane) = (self.scratch(), inst.ty.lane());
        self.store_operand(scratch, inst.a, inst.ty);
        self.store_operand(scratch.offset(inst.b.number() * lane.size() as i32), inst.c, lane);
        self.load_other(value, inst.ty, scratch);
    }
}
