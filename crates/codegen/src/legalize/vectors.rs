//! Vector operations that the machine lacks: as other vector operations where that is short, and
//! otherwise lane by lane, through memory.

use brisk_ir::{Inst, Op, Operand, Type};

use super::{Legalizer, operand_type};

impl Legalizer<'_> {
    pub(super) fn rewrite_vector(&mut self, inst: Inst) -> Operand {
        let Inst { op, ty, a, b, .. } = inst;
        match (op, ty.lane(), b.as_int()) {
            (Op::Neg, ..) => self.emit(Inst::binary(Op::Sub, ty, Operand::ZERO, a)),
            (Op::Shl | Op::LShr, Type::I8, Some(count @ 0..8)) => {
                let words = Type::I16.vector(ty.size()).unwrap_or(ty);
                let as_words = self.convert(Op::Bitcast, words, ty, a);
                let shifted = self.binary(op, words, as_words, b);
                let as_bytes = self.convert(Op::Bitcast, ty, words, shifted);
                let kept = self.constant(ty, if op == Op::Shl { 0xff << count } else { 0xff >> count });
                self.binary(Op::And, ty, as_bytes, kept)
            }
            (Op::AShr, Type::I8 | Type::I64, Some(count @ 0..)) if (count as u32) < ty.lane().bits() => {
                let sign = self.constant(ty, 1 << (ty.lane().bits() - 1) >> count);
                let shifted = self.binary(Op::LShr, ty, a, b);
                let flipped = self.binary(Op::Xor, ty, shifted, sign);
                self.binary(Op::Sub, ty, flipped, sign)
            }
            (Op::Select, ..) => {
                let mask_type = brisk_ir::mask_type(ty);
                let [then, otherwise] = [b, inst.c].map(|arm| self.convert(Op::Bitcast, mask_type, ty, arm));
                let changed = self.binary(Op::Xor, mask_type, then, otherwise);
                let changed = self.binary(Op::And, mask_type, changed, a);
                let chosen = self.binary(Op::Xor, mask_type, otherwise, changed);
                self.convert(Op::Bitcast, ty, mask_type, chosen)
            }
            (Op::Splat, lane, _) => {
                let slot = self.scratch(ty);
                (0..ty.lanes()).for_each(|index| self.store(lane, slot, (index * lane.size()) as i32, a));
                self.load(ty, slot, 0)
            }
            _ => self.by_lanes(inst),
        }
    }

    fn by_lanes(&mut self, inst: Inst) -> Operand {
        let (op, ty, source) = (inst.op, inst.ty, operand_type(&inst));
        let (lane, source_lane) = (ty.lane(), source.lane());
        let is_shift = matches!(op, Op::Shl | Op::LShr | Op::AShr);
        let count = if is_shift { self.resize(lane, Type::I32, false, inst.b) } else { Operand::NONE };
        let slots = [inst.a, if is_shift { Operand::NONE } else { inst.b }].map(|operand| {
            (operand != Operand::NONE).then(|| {
                let slot = self.scratch(source);
                self.store(source, slot, 0, operand);
                slot
            })
        });
        let results = self.scratch(ty);
        for index in 0..ty.lanes() {
            let offset = (index * source_lane.size()) as i32;
            let [a, b] = slots.map(|slot| slot.map_or(count, |slot| self.load(source_lane, slot, offset)));
            let result = match op {
                Op::Compare => {
                    let holds = self.compare(inst.condition(), source_lane, a, b);
                    let holds = self.resize(lane, Type::I32, false, holds);
                    self.unary(Op::Neg, lane, holds)
                }
                _ if op.is_conversion() => self.convert(op, lane, source_lane, a),
                _ => self.emit(Inst::binary(op, lane, a, b)),
            };
            self.store(lane, results, (index * lane.size()) as i32, result);
        }
        self.load(ty, results, 0)
    }
}
