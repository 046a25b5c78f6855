//! Rules for masks, shifts and rotations, from the bits that may be set and the bits that are used.

use brisk_ir::{Flags, Inst, Op, Operand, Type};

use super::{Rewrite, Walk, becomes, binary, cannot_wrap, to};
use crate::analysis::{is_word, signed, unsigned};

impl Walk<'_> {
    pub(super) fn bitwise(&mut self, inst: &Inst) -> Option<Rewrite> {
        match inst.op {
            Op::And | Op::Or | Op::Xor => match self.int(inst.b) {
                Some(mask) => self.mask(inst, mask),
                None => self.logic(inst),
            },
            Op::Not | Op::ByteSwap => match self.definition(inst.a) {
                inner if inner.op == inst.op => to(inner.a),
                Inst { op: Op::Neg, a, .. } if inst.op == Op::Not => binary(Op::Add, inst.ty, a, Operand::int(-1)),
                _ => None,
            },
            _ if inst.b == Operand::ZERO || inst.a == Operand::ZERO => to(inst.a),
            Op::AShr | Op::RotateLeft if inst.a == Operand::int(-1) => to(inst.a),
            Op::RotateLeft => {
                becomes(Inst { b: self.only_bits(inst.b, inst.ty, i64::from(inst.ty.bits()) - 1)?, ..*inst })
            }
            Op::AShr if self.known(inst.a, inst.ty).low >= 0 => becomes(Inst { op: Op::LShr, ..*inst }),
            _ => self.shift(inst, self.int(inst.b).filter(|count| (0..inst.ty.bits().into()).contains(count))?),
        }
    }

    /// A simpler operand, already computed, that agrees with this one in the `wanted` bits.
    pub(super) fn only_bits(&self, operand: Operand, ty: Type, wanted: i64) -> Option<Operand> {
        let (inst, wanted) = (self.function.definition(operand)?, signed(ty, wanted));
        let is_clear = |operand, bits: i64| self.known(operand, ty).bits & bits == 0;
        // A sum's bits depend on all those below them.
        let and_lower = if wanted < 0 { -1 } else { (u64::MAX >> 1 >> (wanted.leading_zeros() - 1)) as i64 };
        match inst.op {
            Op::And if self.int(inst.b).is_some_and(|mask| wanted & !mask == 0) => Some(inst.a),
            Op::Or | Op::Xor if is_clear(inst.b, wanted) => Some(inst.a),
            Op::Or | Op::Xor if is_clear(inst.a, wanted) => Some(inst.b),
            Op::Add | Op::Sub if is_clear(inst.b, and_lower) => Some(inst.a),
            _ => None,
        }
    }

    fn mask(&mut self, inst: &Inst, mask: i64) -> Option<Rewrite> {
        let (op, ty, a) = (inst.op, inst.ty, inst.a);
        let (inner, bits) = (self.definition(a), self.known(a, ty).bits);
        match (op, inner.op, self.int(inner.b)) {
            (Op::And, ..) if bits & !mask == 0 => to(a),
            (Op::Or | Op::Xor, ..) if mask == 0 => to(a),
            (Op::Or, ..) if bits & !mask == 0 => to(inst.b),
            (Op::Xor, ..) if mask == -1 => becomes(Inst::unary(Op::Not, ty, a)),
            (.., Some(_)) if inner.op == op => binary(op, ty, inner.a, self.build_binary(op, ty, inner.b, inst.b)),
            (Op::Xor, Op::Compare, _) if mask == 1 && inner.source().is_int() => {
                becomes(inner.with_condition(inner.condition().negated()))
            }
            (Op::And, Op::Or, Some(set)) if mask & !set == 0 => to(inst.b),
            (Op::And, Op::SignExtend, _) if is_word(inner.source()) && mask as u64 <= unsigned(inner.source(), -1) => {
                binary(op, ty, self.build(Inst { op: Op::ZeroExtend, ..inner }), inst.b)
            }
            (Op::And, Op::AShr, Some(count @ 1..64))
                if mask as u64 <= unsigned(ty, -1) >> count && self.is_used_once(a) =>
            {
                binary(op, ty, self.build_binary(Op::LShr, ty, inner.a, inner.b), inst.b)
            }
            (Op::And, ..) => binary(op, ty, self.only_bits(a, ty, mask)?, inst.b),
            (Op::Or, ..) => binary(op, ty, self.only_bits(a, ty, !mask)?, inst.b),
            _ => None,
        }
    }

    fn logic(&mut self, inst: &Inst) -> Option<Rewrite> {
        let (op, ty, a, b) = (inst.op, inst.ty, inst.a, inst.b);
        if a == b {
            return to(if op == Op::Xor { Operand::ZERO } else { a });
        }
        let (left, right) = (self.definition(a), self.definition(b));
        for (inner, whole, other) in [(&left, a, b), (&right, b, a)] {
            let has_other = inner.a == other || inner.b == other;
            match (op, inner.op) {
                _ if !has_other => {}
                (Op::Xor, Op::Xor) => return to(if inner.a == other { inner.b } else { inner.a }),
                (Op::And, Op::And) | (Op::Or, Op::Or) => return to(whole),
                (Op::And, Op::Or) | (Op::Or, Op::And) => return to(other),
                (_, Op::Not) => return to(Operand::int(if op == Op::And { 0 } else { -1 })),
                _ => {}
            }
        }
        let are_spare = self.is_used_once(a) && self.is_used_once(b);
        match (left.op, right.op) {
            (Op::Shl, Op::LShr) | (Op::LShr, Op::Shl) if op != Op::And => self.rotation(inst, &left, &right),
            (Op::And, Op::And) if left.a == right.a && (are_spare || left.b.is_constant() && right.b.is_constant()) => {
                binary(Op::And, ty, left.a, self.build_binary(op, ty, left.b, right.b))
            }
            (Op::And, Op::And) | (Op::Shl, Op::Shl) | (Op::LShr, Op::LShr) if left.b == right.b && are_spare => {
                binary(left.op, ty, self.build_binary(op, ty, left.a, right.a), left.b)
            }
            // Takes each bit from one of two values, as hash functions do: three operations, not four.
            (Op::And, Op::And) if op != Op::And && are_spare => {
                let choices = [(&left, &right), (&right, &left)].into_iter().flat_map(|(plain, inverted)| {
                    [(inverted.a, inverted.b), (inverted.b, inverted.a)].map(|(not, cleared)| (plain, not, cleared))
                });
                let (chooser, set, cleared) = choices.into_iter().find_map(|(plain, not, cleared)| {
                    let Inst { op: Op::Not, a: chooser, .. } = self.definition(not) else { return None };
                    let set = if plain.a == chooser { plain.b } else { (plain.b == chooser).then_some(plain.a)? };
                    Some((chooser, set, cleared))
                })?;
                let difference = self.build_binary(Op::Xor, ty, set, cleared);
                binary(Op::Xor, ty, self.build_binary(Op::And, ty, difference, chooser), cleared)
            }
            (Op::Not, Op::Not) if op == Op::Xor => binary(op, ty, left.a, right.a),
            (Op::Compare, Op::Compare) if op != Op::Xor && are_spare => self.both_comparisons(op, &left, &right),
            _ => None,
        }
    }

    /// Joins two opposite shifts of one value.
    pub(super) fn rotation(&mut self, inst: &Inst, first: &Inst, second: &Inst) -> Option<Rewrite> {
        let (up, down) = if first.op == Op::Shl { (first, second) } else { (second, first) };
        let width = i64::from(inst.ty.bits());
        // What a count is, modulo the width.
        let strip = |mut count: Operand| loop {
            match self.definition(count) {
                Inst { op: Op::ZeroExtend | Op::SignExtend | Op::Truncate, a, .. } => count = a,
                Inst { op: Op::And, a, b, .. } if self.int(b).is_some_and(|mask| !mask & (width - 1) == 0) => count = a,
                _ => return count,
            }
        };
        let negates = |negation: Operand, count: Operand| match self.definition(strip(negation)) {
            Inst { op: Op::Neg, a, .. } => strip(a) == strip(count),
            Inst { op: Op::Sub, a, b, .. } => self.int(a).is_some_and(|a| a % width == 0) && strip(b) == strip(count),
            _ => false,
        };
        let is_rotation = match (self.int(up.b), self.int(down.b)) {
            _ if up.a != down.a => false,
            (Some(up), Some(down)) => (1..width).contains(&up) && down == width - up,
            _ => inst.op == Op::Or && (negates(up.b, down.b) || negates(down.b, up.b)),
        };
        is_rotation.then_some(Rewrite::As(Inst::binary(Op::RotateLeft, inst.ty, up.a, up.b)))
    }

    fn shift(&mut self, inst: &Inst, count: i64) -> Option<Rewrite> {
        let (op, ty, a) = (inst.op, inst.ty, inst.a);
        let (inner, width, ones) = (self.definition(a), i64::from(ty.bits()), unsigned(ty, -1));
        let first = self.int(inner.b).filter(|first| (0..width).contains(first));
        match (inner.op, op, first) {
            (.., Some(first)) if inner.op == op && (first + count < width || op == Op::AShr) => {
                let flags = inst.flags() & inner.flags();
                becomes(self.with_constant(op, ty, inner.a, (first + count).min(width - 1)).with_flags(flags))
            }
            (.., Some(_)) if inner.op == op => to(Operand::ZERO),
            (Op::LShr | Op::AShr, Op::Shl, Some(first)) if first == count && inner.flags().contains(Flags::EXACT) => {
                to(inner.a)
            }
            (Op::LShr | Op::AShr, Op::Shl, Some(first)) if first == count => {
                becomes(self.with_constant(Op::And, ty, inner.a, -1 << count))
            }
            (Op::Shl, Op::LShr, Some(first))
                if first == count || self.is_used_once(a) && ones >> count <= 0x7fff_ffff =>
            {
                let moved = if first > count { (Op::Shl, first - count) } else { (Op::LShr, count - first) };
                let moved = self.build_with_constant(moved.0, ty, inner.a, moved.1);
                becomes(self.with_constant(Op::And, ty, moved, ((ones << first & ones) >> count) as i64))
            }
            (Op::Shl, Op::AShr, Some(first)) if first == count => {
                let (known, narrow) = (self.known(inner.a, ty), Type::int((width - count) as u64 / 8));
                // Only pointers' differences are exact, and no program shifts one into the sign.
                let is_whole = cannot_wrap(&inner) && inst.flags().contains(Flags::EXACT);
                if is_whole || known.low >> (width - count - 1) >= -1 && known.high >> (width - count - 1) <= 0 {
                    return to(inner.a);
                }
                (i64::from(narrow.bits()) == width - count).then_some(())?;
                becomes(Inst::convert(
                    Op::SignExtend,
                    ty,
                    narrow,
                    self.build_resized(narrow, ty, Op::SignExtend, inner.a),
                ))
            }
            (_, Op::Shl, _) => match self.only_bits(a, ty, (ones >> count) as i64) {
                Some(simpler) => binary(op, ty, simpler, inst.b),
                None => self.distribute(inst, 1 << count),
            },
            _ => binary(op, ty, self.only_bits(a, ty, -1 << count)?, inst.b),
        }
    }
}
