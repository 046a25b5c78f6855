//! Vector operations that move values between lanes, or change their number.
//!
//! An instruction on 32 bytes works on each half alone, so a `vpermq` before or after it puts the four
//! quarters in order.

use brisk_codegen::select::Select;
use brisk_ir::{Inst as Ir, Op as IrOp, Type};
use brisk_target::Features;

use super::Selector;
use super::vectors::width;
use crate::backend::Sink;
use crate::backend::context::vector_size;
use crate::{Inst, Op, Reg, Size};

const MIDDLE_QUARTERS_SWAPPED: i64 = 0b11_01_10_00;
const PAIRS_SWAPPED: i64 = 0b01_00_11_10;
const REVERSED: i64 = 0b00_01_10_11;

pub(super) fn crosses_lanes(op: IrOp) -> bool {
    (IrOp::InterleaveLow as u8..=IrOp::SumDistances as u8).contains(&(op as u8))
}

impl<S: Sink> Selector<'_, S> {
    pub(super) fn cross_lanes(&mut self, inst: &Ir) -> Reg {
        use Op::*;
        let (ty, source) = (inst.ty, inst.operand_types()[0]);
        let a = self.register(inst.a, source);
        match inst.op {
            IrOp::ReverseLanes => return self.reverse(ty, a),
            IrOp::WidenToDoubles => return self.widen_to_doubles(inst, a),
            _ => {}
        }
        let b = self.register(inst.b, source);
        let forms = match inst.op {
            IrOp::MultiplyAddPairs => return self.combine(Pmaddwd, ty, a, b),
            IrOp::SumDistances => return self.combine(Psadbw, ty, a, b),
            IrOp::NarrowDoubles => return self.narrow_doubles(ty, [a, b]),
            IrOp::InterleaveLow => [Punpcklbw, Punpcklwd, Punpckldq, Punpcklqdq],
            IrOp::InterleaveHigh => [Punpckhbw, Punpckhwd, Punpckhdq, Punpckhqdq],
            op => {
                let packed = self.alternate_lanes(ty, [a, b], op == IrOp::OddLanes);
                return self.across_halves(ty, packed, MIDDLE_QUARTERS_SWAPPED);
            }
        };
        let a = self.across_halves(ty, a, MIDDLE_QUARTERS_SWAPPED);
        let b = if inst.b.as_int() == Some(0) { b } else { self.across_halves(ty, b, MIDDLE_QUARTERS_SWAPPED) };
        self.combine(forms[width(ty)], ty, a, b)
    }

    fn across_halves(&mut self, ty: Type, source: Reg, order: i64) -> Reg {
        if ty.size() == 16 {
            return source;
        }
        let result = self.sink.temporary(ty);
        self.emit(Inst::three(Op::Vpermq, Size::Ymm, result, source, order));
        result
    }

    /// The packing instructions saturate, so each lane is first extended in place.
    fn alternate_lanes(&mut self, ty: Type, sources: [Reg; 2], odd: bool) -> Reg {
        let [a, b] = sources.map(|source| match (ty.lane().size(), odd) {
            (1, true) => self.combine(Op::Psrlw, ty, source, 8),
            (1, false) => {
                let low_bytes = self.lane_constant(Type::I16.vector(ty.size()).unwrap_or(ty), 0xff);
                self.combine(Op::Pand, ty, source, low_bytes)
            }
            (2, _) => {
                let upper = if odd { source } else { self.combine(Op::Pslld, ty, source, 16) };
                self.combine(Op::Psrad, ty, upper, 16)
            }
            _ => source,
        });
        match ty.lane().size() {
            1 => self.combine(Op::Packuswb, ty, a, b),
            2 => self.combine(Op::Packssdw, ty, a, b),
            4 => {
                let order = if odd { 0b11_01_11_01 } else { 0b10_00_10_00 };
                self.emit_into_temporary(Inst::three(Op::Shufps, vector_size(ty), a, b, order), ty)
            }
            _ => self.combine(if odd { Op::Punpckhqdq } else { Op::Punpcklqdq }, ty, a, b),
        }
    }

    fn reverse(&mut self, ty: Type, mut lanes: Reg) -> Reg {
        let lane = ty.lane().size() as usize;
        if lane <= 2 && self.context.has(Features::SSSE3) {
            let order: [u8; 32] = std::array::from_fn(|at| ((at % 16) ^ (16 - lane)) as u8);
            let order = self.sink.emitter().constant(&order[..ty.size() as usize]);
            lanes = self.combine(Op::Pshufb, ty, lanes, order);
        } else {
            if lane == 1 {
                let [up, down] = [Op::Psllw, Op::Psrlw].map(|op| self.combine(op, ty, lanes, 8));
                lanes = self.combine(Op::Por, ty, up, down);
            }
            if lane <= 2 {
                lanes = [Op::Pshuflw, Op::Pshufhw]
                    .into_iter()
                    .fold(lanes, |lanes, op| self.shuffled(op, ty, lanes, REVERSED));
            }
            lanes = self.shuffled(Op::Pshufd, ty, lanes, if lane == 4 { REVERSED } else { PAIRS_SWAPPED });
        }
        self.across_halves(ty, lanes, PAIRS_SWAPPED)
    }

    fn widen_to_doubles(&mut self, inst: &Ir, source: Reg) -> Reg {
        let half = match (inst.b.number(), inst.ty.size()) {
            (0, _) => source,
            (_, 16) => self.shuffled(Op::Pshufd, inst.ty, source, PAIRS_SWAPPED),
            _ => self.across_halves(inst.ty, source, PAIRS_SWAPPED),
        };
        let op = if inst.source().lane() == Type::F32 { Op::Cvtps2pd } else { Op::Cvtdq2pd };
        let result = self.sink.temporary(inst.ty);
        self.emit_vector(Inst::two(op, vector_size(inst.ty), result, half));
        result
    }

    fn narrow_doubles(&mut self, ty: Type, sources: [Reg; 2]) -> Reg {
        let op = if ty.lane() == Type::F32 { Op::Cvtpd2ps } else { Op::Cvttpd2dq };
        let [low, high] = sources.map(|source| {
            let half = self.sink.temporary(ty);
            self.emit_vector(Inst::two(op, vector_size(ty), half, source));
            half
        });
        if ty.size() == 16 {
            return self.combine(Op::Punpcklqdq, ty, low, high);
        }
        let result = self.sink.temporary(ty);
        self.emit(Inst::three(Op::Vinsertf128, Size::Ymm, result, low, high).with(3, 1));
        result
    }
}
