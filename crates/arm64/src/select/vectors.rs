//! Operations on vectors of 16 bytes. What [`is_selectable`] refuses, legalization takes apart.

use brisk_codegen::select::Select;
use brisk_ir::{Condition, Inst as Ir, Op as IrOp, Operand as IrOperand, Type, Value};
use brisk_target::Features;

use super::Selector;
use super::floats::move_across;
use super::folding::is_first_lane;
use crate::backend::{Sink, lanes_size};
use crate::{Inst, Op, Operand, Reg, Size};

/// The one instruction that does an operation, and its size.
fn single_instruction(inst: &Ir) -> Option<(Op, Size)> {
    let (lane, size) = (inst.ty.lane(), lanes_size(inst.ty));
    let op = match inst.op {
        IrOp::And => return Some((Op::And, Size::V16B)),
        IrOp::Or => return Some((Op::Orr, Size::V16B)),
        IrOp::Xor => return Some((Op::Eor, Size::V16B)),
        IrOp::Not => return Some((Op::Mvn, Size::V16B)),
        IrOp::Add => Op::Add,
        IrOp::Sub => Op::Sub,
        IrOp::Neg => Op::Neg,
        IrOp::Abs => Op::Abs,
        IrOp::InterleaveLow => Op::Zip1,
        IrOp::InterleaveHigh => Op::Zip2,
        IrOp::EvenLanes => Op::Uzp1,
        IrOp::OddLanes => Op::Uzp2,
        op if op.is_conversion() && inst.source().lanes() != inst.ty.lanes() => return None,
        op if op.is_conversion() && inst.source().size() != inst.ty.size() => return None,
        IrOp::SignedToFloat => Op::Scvtf,
        IrOp::UnsignedToFloat => Op::Ucvtf,
        IrOp::FloatToSigned => Op::Fcvtzs,
        IrOp::FloatToUnsigned => Op::Fcvtzu,
        IrOp::PopCount if lane == Type::I8 => Op::Cnt,
        _ if lane == Type::I64 => return None,
        IrOp::Mul => Op::Mul,
        IrOp::SMin => Op::Smin,
        IrOp::SMax => Op::Smax,
        IrOp::UMin => Op::Umin,
        IrOp::UMax => Op::Umax,
        _ => return None,
    };
    Some((op, size))
}

pub(crate) fn is_selectable(inst: &Ir, _: Features) -> bool {
    use IrOp::*;
    match inst.op {
        // No rewriting would give a wider vector a register, so it is left to be refused.
        _ if inst.ty.size() > 16 => true,
        Select | Splat | InsertLane | Compare | Shl | LShr | AShr | FAdd | FSub | FMul | FDiv | FNeg | FAbs | FSqrt => {
            true
        }
        ReverseLanes | WidenToDoubles | NarrowDoubles | MultiplyAddPairs | SumDistances => true,
        SMulHigh | UMulHigh => inst.ty.lane() != Type::I64,
        _ => single_instruction(inst).is_some(),
    }
}

impl<'a, S: Sink> Selector<'a, S> {
    pub(super) fn vector_instruction(&mut self, value: Value, inst: &Ir) {
        use IrOp::*;
        let ty = inst.ty;
        if let Some((op, size)) = single_instruction(inst) {
            return self.accumulate(value, inst).unwrap_or_else(|| self.in_lanes(value, op, size, inst));
        }
        let result = match inst.op {
            Shl | LShr | AShr => self.shift_lanes(inst),
            Compare => self.lane_mask(inst),
            Select => return self.blend(value, inst),
            InsertLane if is_first_lane(inst) => return self.first_lane(value, inst),
            Splat => self.splat(inst.a, ty),
            InsertLane => {
                let (lane, scalar) = (ty.lane(), self.register(inst.c, ty.lane()));
                let source = if lane.is_int() { scalar.into() } else { Operand::Lane(scalar, 0) };
                let target = Operand::Lane(self.writable(value, inst.a, ty), inst.b.number() as u8);
                return self.emit(Inst::two(Op::Ins, Size::scalar(lane.size()), target, source));
            }
            ReverseLanes | WidenToDoubles | NarrowDoubles | MultiplyAddPairs | SumDistances | SMulHigh | UMulHigh => {
                self.cross_lanes(inst)
            }
            _ => return self.float_instruction(value, inst),
        };
        self.output_in(value, result);
    }

    fn map(&mut self, op: Op, size: Size, source: impl Into<Operand>) -> Reg {
        self.compute(Type::I8x16, |to| Inst::two(op, size, to, source))
    }

    fn combine(&mut self, op: Op, size: Size, a: Reg, b: impl Into<Operand>) -> Reg {
        self.compute(Type::I8x16, |to| Inst::three(op, size, to, a, b))
    }

    /// A sum of which one term is a product.
    fn accumulate(&mut self, value: Value, inst: &Ir) -> Option<()> {
        let (op, orders) = match inst.op {
            IrOp::Add => (Op::Mla, 2),
            IrOp::Sub => (Op::Mls, 1),
            _ => return None,
        };
        let is_product = |term: &&Ir| (term.op, term.ty) == (IrOp::Mul, inst.ty);
        let mut orders = [(inst.a, inst.b), (inst.b, inst.a)].into_iter().take(orders);
        let (sum, product) = orders.find_map(|(sum, term)| Some((sum, self.peek(term).filter(is_product)?)))?;
        let [left, right] = [product.a, product.b].map(|factor| self.register(factor, inst.ty));
        let result = self.writable(value, sum, inst.ty);
        self.emit(Inst::three(op, lanes_size(inst.ty), result, left, right));
        Some(())
    }

    /// Any of the three operands can be the one that is overwritten. A loop's variable is the best.
    fn blend(&mut self, value: Value, inst: &Ir) {
        let is_carried = |arm| self.context.function.definition(arm).is_some_and(|arm| arm.op == IrOp::Param);
        let (op, [overwritten, first, second]) = match () {
            _ if is_carried(inst.c) => (Op::Bit, [inst.c, inst.b, inst.a]),
            _ if is_carried(inst.b) => (Op::Bif, [inst.b, inst.c, inst.a]),
            _ => (Op::Bsl, [inst.a, inst.b, inst.c]),
        };
        let [first, second] = [first, second].map(|operand| self.register(operand, inst.ty));
        let result = self.writable(value, overwritten, inst.ty);
        self.emit(Inst::three(op, Size::V16B, result, first, second));
    }

    fn first_lane(&mut self, value: Value, inst: &Ir) {
        let lane = inst.ty.lane();
        if let Some(load) = self.folded_as(inst.c, IrOp::Load) {
            let address = self.accessed(load);
            return self.finish(value, |to| Inst::two(Op::Ldr, Size::scalar(lane.size()), to, address));
        }
        let source = self.register(inst.c, lane);
        let result = self.output(value);
        if lane.is_int() {
            self.emit(move_across(result, source, lane, false))
        } else {
            self.sink.copy(lane, result, source)
        }
    }

    fn shift_lanes(&mut self, inst: &Ir) -> Reg {
        let (size, source) = (lanes_size(inst.ty), self.register(inst.a, inst.ty));
        let [by_constant, by_lanes] = match inst.op {
            IrOp::Shl => [Op::Shl, Op::Ushl],
            IrOp::LShr => [Op::Ushr, Op::Ushl],
            _ => [Op::Sshr, Op::Sshl],
        };
        match self.constant(inst.b).map(|count| count & i64::from(inst.ty.lane().bits() - 1)) {
            Some(0) => self.duplicate(source, inst.ty),
            Some(count) => self.combine(by_constant, size, source, count),
            None => {
                // Each lane shifts left by the signed low byte of its count.
                let mut count = self.register(inst.b, Type::I32);
                if inst.op != IrOp::Shl {
                    count = self.compute(Type::I32, |to| Inst::two(Op::Neg, Size::W, to, count));
                }
                let counts = self.map(Op::Dup, Size::V16B, count);
                self.combine(by_lanes, size, source, counts)
            }
        }
    }

    /// All ones in each lane where a comparison holds.
    fn lane_mask(&mut self, inst: &Ir) -> Reg {
        use Condition::*;
        let (ty, condition, size) = (inst.source(), inst.condition(), lanes_size(inst.source()));
        let swaps = matches!(condition, Less | LessEqual | Below | BelowEqual);
        let [a, b] = if swaps { [inst.b, inst.a] } else { [inst.a, inst.b] }.map(|operand| self.register(operand, ty));
        let by_type = |on_integers, on_floats| if ty.lane().is_int() { on_integers } else { on_floats };
        let mask = match condition {
            Equal | NotEqual => self.combine(by_type(Op::Cmeq, Op::Fcmeq), size, a, b),
            Less | Greater => self.combine(by_type(Op::Cmgt, Op::Fcmgt), size, a, b),
            LessEqual | GreaterEqual => self.combine(by_type(Op::Cmge, Op::Fcmge), size, a, b),
            Below | Above => self.combine(Op::Cmhi, size, a, b),
            BelowEqual | AboveEqual => self.combine(Op::Cmhs, size, a, b),
            Ordered | Unordered => {
                let [first, second] = [a, b].map(|operand| self.combine(Op::Fcmeq, size, operand, operand));
                self.combine(Op::And, Size::V16B, first, second)
            }
        };
        if matches!(condition, NotEqual | Unordered) { self.map(Op::Mvn, Size::V16B, mask) } else { mask }
    }

    fn splat(&mut self, scalar: IrOperand, ty: Type) -> Reg {
        let lane = ty.lane();
        if let Some(bits) = self.context.function.constant_value(scalar) {
            let one_lane = u128::MAX >> (128 - lane.bits());
            return self.bits_in_register(ty, (bits as u128 & one_lane) * (u128::MAX / one_lane));
        }
        let source = self.register(scalar, lane);
        self.map(Op::Dup, lanes_size(ty), if lane.is_int() { source.into() } else { Operand::Lane(source, 0) })
    }

    pub(super) fn extract_lane(&mut self, value: Value, inst: &Ir) {
        let (ty, number, lanes) = (inst.ty, inst.b.number() as u8, self.register(inst.a, inst.source()));
        let result = self.output(value);
        match (ty.is_int(), number) {
            (false, 0) => self.sink.copy(ty, result, lanes),
            (is_int, _) => {
                let op = if is_int { Op::Umov } else { Op::Dup };
                self.emit(Inst::two(op, Size::scalar(ty.size()), result, Operand::Lane(lanes, number)));
            }
        }
    }

    /// Operations that move values between lanes, or change their number on the way.
    fn cross_lanes(&mut self, inst: &Ir) -> Reg {
        use Size::{V2D, V2S, V4S, V8H, V16B};
        let source = inst.operand_types()[0];
        let (size, a) = (lanes_size(source), self.register(inst.a, source));
        let half_size = Size::vector(source.lane().size(), 8);
        match inst.op {
            IrOp::ReverseLanes => {
                let halves = if size == V2D { a } else { self.map(Op::Rev64, size, a) };
                return self.compute(source, |to| Inst::four(Op::Ext, V16B, to, halves, halves, 8));
            }
            IrOp::WidenToDoubles => {
                let is_low = inst.b == IrOperand::ZERO;
                let size = if is_low { half_size } else { size };
                if source.lane() == Type::F32 {
                    return self.map(if is_low { Op::Fcvtl } else { Op::Fcvtl2 }, size, a);
                }
                let longs = self.combine(if is_low { Op::Sshll } else { Op::Sshll2 }, size, a, 0);
                return self.map(Op::Scvtf, V2D, longs);
            }
            _ => {}
        }
        let b = self.register(inst.b, source);
        match inst.op {
            IrOp::NarrowDoubles if inst.ty.lane() == Type::F32 => {
                let result = self.map(Op::Fcvtn, V2S, a);
                self.emit(Inst::two(Op::Fcvtn2, V4S, result, b));
                result
            }
            IrOp::NarrowDoubles => {
                let [low, high] = [a, b].map(|doubles| self.map(Op::Fcvtzs, V2D, doubles));
                self.combine(Op::Uzp1, V4S, low, high)
            }
            IrOp::SumDistances => {
                let distances = self.combine(Op::Uabd, V16B, a, b);
                [V16B, V8H, V4S].into_iter().fold(distances, |sums, size| self.map(Op::Uaddlp, size, sums))
            }
            op => {
                let [lower, upper] =
                    if op == IrOp::UMulHigh { [Op::Umull, Op::Umull2] } else { [Op::Smull, Op::Smull2] };
                let (low, high) = (self.combine(lower, half_size, a, b), self.combine(upper, size, a, b));
                let gather = if op == IrOp::MultiplyAddPairs { Op::Addp } else { Op::Uzp2 };
                self.combine(gather, lanes_size(inst.ty), low, high)
            }
        }
    }
}
