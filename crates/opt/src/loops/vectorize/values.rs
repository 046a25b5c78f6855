//! The vector form of each scalar operation.
//!
//! `value` gives an integer's low bits, as many as the lanes that are asked for hold. Sums, products and
//! logic need no more of their operands than that. Comparisons and right shifts need more, and are done in
//! the narrowest lanes that hold their operands.

use brisk_ir::{Condition, Inst, Op, Operand, Type};

use super::lanes::{Lanes, Parts};
use crate::analysis::Known;

impl Lanes<'_> {
    fn range(&self, operand: Operand, ty: Type) -> Known {
        self.body.range(self.builder.function, operand, ty)
    }

    /// The narrowest lane that can be used and holds every value in a range, with or without a sign.
    fn fitting(&self, range: Known, ty: Type) -> Type {
        let mut lanes = [Type::I8, Type::I16, Type::I32].into_iter().filter(|lane| lane.size() >= self.body.narrowest);
        lanes.find(|&lane| lane < ty && (range.fits_signed(lane) || range.fits_unsigned(lane))).unwrap_or(ty)
    }

    /// An operand of type `ty`, in lanes that are no wider than that unless it is a truth value.
    pub fn value(&mut self, operand: Operand, ty: Type, lane: Type) -> Option<Parts> {
        let operand = self.body.resolve(operand);
        if let Some(parts) = self.made.get(&(operand, lane)) {
            return Some(parts.clone());
        }
        lane.vector(16).filter(|_| lane.size() >= self.body.narrowest)?;
        let range = self.range(operand, ty);
        let parts = if self.body.each.is_invariant(operand) {
            self.splat(operand, ty, lane)
        } else if let Some(number) = self.body.each.param_number(self.builder.function, operand)
            && self.body.counters[number].is_some()
        {
            self.count(number, lane)?
        } else if self.is_condition(operand) {
            let mask = self.mask(operand, lane)?;
            self.unary(Op::Neg, lane, &mask)
        } else if let Some(whole) =
            self.made.get(&(operand, ty)).cloned().filter(|_| !self.definition(operand).op.is_pure())
        {
            self.resize(whole, ty, lane, false)
        } else if lane.is_int() && self.fitting(range, ty) < lane {
            let narrow = self.fitting(range, ty);
            let parts = self.value(operand, ty, narrow)?;
            self.resize(parts, narrow, lane, range.low < 0)
        } else {
            self.operation(self.definition(operand), lane)?
        };
        self.made.insert((operand, lane), parts.clone());
        (parts.len() == self.part_count(lane) && !parts.is_empty()).then_some(parts)
    }

    fn definition(&self, operand: Operand) -> Inst {
        self.builder.function.definition(operand).copied().unwrap_or(Inst::NOP)
    }

    fn both(&mut self, inst: &Inst, ty: Type, lane: Type) -> Option<(Parts, Parts)> {
        Some((self.value(inst.a, ty, lane)?, self.value(inst.b, ty, lane)?))
    }

    fn operation(&mut self, inst: Inst, lane: Type) -> Option<Parts> {
        use Op::*;
        let Inst { op, ty, a, b, c, .. } = inst;
        Some(match op {
            Copy => self.value(a, ty, lane)?,
            Truncate | SignExtend | ZeroExtend if lane <= inst.source() => self.value(a, inst.source(), lane)?,
            ZeroExtend if self.is_condition(self.body.resolve(a)) => self.value(a, Type::I32, lane)?,
            Mul => self.multiply(&inst, lane)?,
            SDiv | UDiv | SRem | URem => self.divide(&inst, lane)?,
            Add | Sub | And | Or | Xor | FAdd | FSub | FMul | FDiv => {
                let (left, right) = self.both(&inst, ty, lane)?;
                self.binary(op, lane, &left, &right)
            }
            Neg | Not | FNeg | FAbs | FSqrt => {
                let parts = self.value(a, ty, lane)?;
                self.unary(op, lane, &parts)
            }
            Shl | LShr | AShr if self.body.each.is_invariant(b) => self.shift(&inst, lane)?,
            RotateLeft => {
                let count = b.as_int().filter(|count| (1..ty.bits() as i32).contains(count))?;
                let parts = self.value(a, ty, ty)?;
                let upper = self.with_scalar(Shl, ty, &parts, b);
                let lower = self.with_scalar(LShr, ty, &parts, Operand::int(ty.bits() as i32 - count));
                let whole = self.binary(Or, ty, &upper, &lower);
                self.resize(whole, ty, lane, false)
            }
            Abs => {
                let range = self.range(a, ty);
                let narrow = self.fitting(Known::range(range.low.min(-1), range.high), ty).max(lane);
                let parts = self.value(a, ty, narrow)?;
                let distances = self.unary(Abs, narrow, &parts);
                self.resize(distances, narrow, lane, false)
            }
            SMin | SMax | UMin | UMax => {
                let (narrow, signed) = self.ordering_lane(&inst, ty, matches!(op, SMin | SMax), true);
                let op = [[UMax, SMax], [UMin, SMin]][usize::from(matches!(op, SMin | UMin))][usize::from(signed)];
                let (left, right) = self.both(&inst, ty, narrow)?;
                let extremes = self.binary(op, narrow, &left, &right);
                self.resize(extremes, narrow, lane, self.range(a, ty).join(self.range(b, ty)).low < 0)
            }
            Select => {
                let (mask, then, otherwise) =
                    (self.mask(a, Type::int(lane.size().into()))?, self.value(b, ty, lane)?, self.value(c, ty, lane)?);
                let (vector, arms) = (self.vector(lane), then.into_iter().zip(otherwise));
                mask.into_iter().zip(arms).map(|(a, (b, c))| self.emit(Inst::new(Select, vector, a, b, c))).collect()
            }
            Bitcast | SignedToFloat | UnsignedToFloat | FloatToSigned | FloatConvert => {
                let parts = self.conversion(&inst)?;
                self.resize(parts, ty, lane, false)
            }
            _ => return None,
        })
    }

    fn conversion(&mut self, inst: &Inst) -> Option<Parts> {
        let (ty, mut source, mut op) = (inst.ty, inst.source(), inst.op);
        if matches!(op, Op::SignedToFloat | Op::UnsignedToFloat) {
            let range = self.range(inst.a, source);
            (range.fits_signed(Type::I32) && (op == Op::SignedToFloat || range.low >= 0)).then_some(())?;
            (op, source) = (Op::SignedToFloat, Type::I32);
        }
        let parts = self.value(inst.a, inst.source(), source)?;
        Some(match (source, ty) {
            _ if op == Op::Bitcast => self.convert(op, ty, source, &parts, &[]),
            (Type::I32, Type::F32) | (Type::F32, Type::I32) => self.convert(op, ty, source, &parts, &[]),
            (Type::F64, Type::I32 | Type::F32) if parts.len() > 1 => {
                self.pairwise(Op::NarrowDoubles, ty, source, &parts)
            }
            (Type::I32 | Type::F32, Type::F64) => {
                let halves = [Operand::ZERO, Operand::ONE];
                parts
                    .into_iter()
                    .flat_map(|part| self.convert(Op::WidenToDoubles, ty, source, &[part; 2], &halves))
                    .collect()
            }
            _ => return None,
        })
    }

    fn multiply(&mut self, inst: &Inst, lane: Type) -> Option<Parts> {
        let (ty, range) = (inst.ty, self.range(inst.a, inst.ty).join(self.range(inst.b, inst.ty)));
        if lane == Type::I32 && self.fitting(range, ty) <= Type::I16 {
            let (left, right) = self.both(inst, ty, Type::I16)?;
            let upper_half = if range.low < 0 { Op::SMulHigh } else { Op::UMulHigh };
            let [low, high] = [Op::Mul, upper_half].map(|op| self.binary(op, Type::I16, &left, &right));
            let halves = self.interleave(Type::I16, &low, &high);
            return Some(self.convert(Op::Bitcast, lane, Type::I16, &halves, &[]));
        }
        // No machine multiplies bytes.
        let wide = lane.max(Type::I16);
        let (left, right) = self.both(inst, ty, wide.min(ty))?;
        let [left, right] = [left, right].map(|parts| self.resize(parts, wide.min(ty), wide, false));
        let products = self.binary(Op::Mul, wide, &left, &right);
        Some(self.resize(products, wide, lane, false))
    }

    /// By a constant: a number of 16 bits by any, with a reciprocal; a signed one by a power of two.
    fn divide(&mut self, inst: &Inst, lane: Type) -> Option<Parts> {
        let (ty, range, divisor) =
            (inst.ty, self.range(inst.a, inst.ty), inst.b.as_int().filter(|&divisor| divisor > 1)?);
        let is_short = ty >= Type::I16 && range.fits_unsigned(Type::I16) && divisor < 1 << 15;
        let wide = if is_short { Type::I16 } else { ty };
        let dividends = self.value(inst.a, ty, wide)?;
        let mut results = if is_short {
            let (factor, count) = (0..16).find_map(|count| {
                let (scale, divisor) = (1u64 << (16 + count), divisor as u64);
                let factor = scale.div_ceil(divisor);
                (factor < 1 << 16 && (factor * divisor - scale) * (range.high as u64) < scale)
                    .then_some((factor, count))
            })?;
            let factors = self.splat(Operand::int(factor as i32), Type::I32, wide);
            let scaled = self.binary(Op::UMulHigh, wide, &dividends, &factors);
            self.with_scalar(Op::LShr, wide, &scaled, Operand::int(count))
        } else if matches!(inst.op, Op::SDiv | Op::SRem) && divisor.count_ones() == 1 {
            let (count, bits) = (divisor.ilog2() as i32, ty.bits() as i32);
            let signs = self.with_scalar(Op::AShr, ty, &dividends, Operand::int(bits - 1));
            let bias = self.with_scalar(Op::LShr, ty, &signs, Operand::int(bits - count));
            let biased = self.binary(Op::Add, ty, &dividends, &bias);
            self.with_scalar(Op::AShr, ty, &biased, Operand::int(count))
        } else {
            return None;
        };
        if matches!(inst.op, Op::SRem | Op::URem) {
            let divisors = self.splat(inst.b, ty, wide);
            let whole = self.binary(Op::Mul, wide, &results, &divisors);
            results = self.binary(Op::Sub, wide, &dividends, &whole);
        }
        Some(self.resize(results, wide, lane, false))
    }

    fn shift(&mut self, inst: &Inst, lane: Type) -> Option<Parts> {
        let (ty, range) = (inst.ty, self.range(inst.a, inst.ty));
        let holding = |bits: u32| Type::int(bits.div_ceil(8).into()).clamp(lane, ty);
        let (op, wide) = match inst.b.as_int().map(|count| count as u32).filter(|&count| count < ty.bits()) {
            None => (inst.op, ty),
            Some(count) if inst.op == Op::Shl => (Op::Shl, holding(count + 1)),
            Some(count)
                if holding(lane.bits() + count) < ty && holding(lane.bits() + count) <= self.fitting(range, ty) =>
            {
                (Op::LShr, holding(lane.bits() + count))
            }
            Some(_) if range.low < 0 && inst.op == Op::LShr => (Op::LShr, ty),
            Some(count) => {
                (if range.low < 0 { Op::AShr } else { Op::LShr }, self.fitting(range, ty).max(holding(count + 1)))
            }
        };
        let (parts, count) = (self.value(inst.a, ty, wide)?, self.shift_count(inst.b, ty));
        let shifted = self.with_scalar(op, wide, &parts, count);
        Some(self.resize(shifted, wide, lane, false))
    }

    /// The lane in which an instruction's two operands can be put in order, and whether with their signs.
    fn ordering_lane(&self, inst: &Inst, ty: Type, signed: bool, is_extreme: bool) -> (Type, bool) {
        let range = self.range(inst.a, ty).join(self.range(inst.b, ty));
        let lane = self.fitting(range, ty);
        // x86 compares with signs, but finds the extremes of bytes without.
        let either = range.fits_signed(lane) && !(is_extreme && lane == Type::I8);
        (lane, if range.low < 0 { signed } else { either })
    }

    /// Whether a varying value is a comparison, or logic on comparisons.
    fn is_condition(&self, operand: Operand) -> bool {
        let inst = self.definition(operand);
        let is_truth = |operand| self.range(operand, Type::I32).is_boolean();
        inst.op == Op::Compare
            || matches!(inst.op, Op::And | Op::Or | Op::Xor)
                && inst.ty == Type::I32
                && is_truth(inst.a)
                && is_truth(inst.b)
                && [inst.a, inst.b].into_iter().any(|side| self.is_condition(side))
    }

    /// All ones in the lanes where an `I32` is not zero.
    fn mask(&mut self, operand: Operand, lane: Type) -> Option<Parts> {
        let operand = self.body.resolve(operand);
        let mut inst = self.definition(operand);
        if self.body.each.is_invariant(operand) {
            return Some(self.invariant_mask(operand, lane));
        } else if !self.is_condition(operand) {
            inst = Inst::compare(Condition::NotEqual, Type::I32, operand, Operand::ZERO);
        } else if inst.op != Op::Compare {
            let (left, right) = (self.mask(inst.a, lane)?, self.mask(inst.b, lane)?);
            return Some(self.binary(inst.op, lane, &left, &right));
        }
        let (source, mut condition, mut narrow) = (inst.source(), inst.condition(), inst.source());
        if source.is_int() {
            let is_unsigned = condition >= Condition::Below;
            let (fitting, signed) = self.ordering_lane(&inst, source, !is_unsigned, false);
            narrow = fitting;
            if condition >= Condition::Less && signed == is_unsigned {
                // The four orders without signs follow the four with.
                condition = Condition::ALL[if signed { condition as usize - 4 } else { condition as usize + 4 }];
            }
        }
        let (left, right) = self.both(&inst, source, narrow)?;
        let (mut parts, mut from) = (self.compare(condition, narrow, &left, &right), Type::int(narrow.size().into()));
        while from < lane {
            let (doubled, wider) = (self.interleave(from, &parts, &parts), Type::int(u64::from(from.size()) * 2));
            (parts, from) = (self.convert(Op::Bitcast, wider, from, &doubled, &[]), wider);
        }
        Some(self.resize(parts, from, lane, true))
    }
}
