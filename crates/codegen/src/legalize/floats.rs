//! Floating operations that the machine lacks.
//!
//! `F128` is computed by the compiler's runtime library. `F16` is computed as `F32`, which has enough
//! bits for the second rounding to do no harm. `F80` values live in memory, so they are chosen and
//! passed along edges through slots.

use brisk_base::int::IntType;
use brisk_base::{HashMap, Loc};
use brisk_ir::{Access, BlockId, Condition, Function, Inst, Op, Operand, Type};
use brisk_symbols::Libcall;

use super::{Legalizer, new_slot, operand_type};

impl Legalizer<'_> {
    pub(super) fn rewrite_float(&mut self, inst: Inst) -> Operand {
        use Op::*;
        let Inst { op, ty, a, b, c, .. } = inst;
        let source = operand_type(&inst);
        match op {
            Load => {
                let bits = self.emit(Inst { ty: Type::I16, ..inst });
                self.convert(Bitcast, ty, Type::I16, bits)
            }
            Store => {
                let bits = self.convert(Bitcast, Type::I16, ty, c);
                self.emit(Inst { ty: Type::I16, c: bits, ..inst })
            }
            Select => {
                let [then, otherwise] = [b, c].map(|arm| {
                    let slot = self.scratch(ty);
                    self.store(ty, slot, 0, arm);
                    slot
                });
                let chosen = self.select(Type::POINTER, a, then, otherwise);
                self.load(ty, chosen, 0)
            }
            FloatConvert => self.convert_soft(ty, source, a),
            SignedToFloat | UnsignedToFloat => self.convert_integer(op, ty, source, a),
            _ if source == Type::F16 => {
                let [a, b] = [a, b].map(|half| match half {
                    Operand::NONE => half,
                    _ => self.convert(FloatConvert, Type::F32, source, half),
                });
                if ty != source {
                    return self.emit(Inst { a, b, ..inst.with_source(Type::F32) });
                }
                let result = self.emit(Inst { ty: Type::F32, a, b, ..inst });
                self.convert(FloatConvert, ty, Type::F32, result)
            }
            FloatToSigned | FloatToUnsigned => self.truncate_float(op, ty, source, a),
            Compare => self.compare_quad(inst.condition(), a, b),
            FAdd => self.call(Libcall::AddF128, &[(ty, a), (ty, b)], ty),
            FSub => self.call(Libcall::SubtractF128, &[(ty, a), (ty, b)], ty),
            FMul => self.call(Libcall::MultiplyF128, &[(ty, a), (ty, b)], ty),
            _ => self.call(Libcall::DivideF128, &[(ty, a), (ty, b)], ty),
        }
    }

    fn convert_soft(&mut self, to: Type, from: Type, value: Operand) -> Operand {
        use Type::*;
        let callee = match (from, to) {
            _ if from == to => return value,
            (F16 | F32 | F64, F16 | F32 | F64) if self.machine.has_all_conversions => {
                return self.convert(Op::FloatConvert, to, from, value);
            }
            (F16, F32) => Libcall::F16ToF32,
            (F16, _) => {
                let single = self.convert_soft(F32, from, value);
                return self.convert(Op::FloatConvert, to, F32, single);
            }
            (F32, F16) => Libcall::F32ToF16,
            (F64, F16) => Libcall::F64ToF16,
            (F80, F16) => Libcall::F80ToF16,
            (_, F16) => Libcall::F128ToF16,
            (F32, _) => Libcall::F32ToF128,
            (F64, _) => Libcall::F64ToF128,
            (F80, _) => Libcall::F80ToF128,
            (_, F32) => Libcall::F128ToF32,
            (_, F64) => Libcall::F128ToF64,
            _ => Libcall::F128ToF80,
        };
        self.call(callee, &[(from, value)], to)
    }

    fn power_of_two(&mut self, ty: Type, exponent: u32) -> Operand {
        let bits = ty.float_format().map_or(0, |format| format.convert_int(1 << exponent, IntType::signed(128)).bits);
        self.constant(ty, bits as i128)
    }

    fn convert_integer(&mut self, op: Op, to: Type, from: Type, value: Operand) -> Operand {
        use Libcall::*;
        let signed = op == Op::SignedToFloat;
        if to == Type::F16 {
            // An integer that a double must round is infinite as an `F16` either way.
            let double = self.convert(op, Type::F64, from, value);
            return self.convert_soft(to, Type::F64, double);
        }
        if from == Type::I128 || to == Type::F128 {
            let callees = match to {
                Type::F32 => [U128ToF32, I128ToF32],
                Type::F64 => [U128ToF64, I128ToF64],
                Type::F80 => [U128ToF80, I128ToF80],
                _ => [U128ToF128, I128ToF128],
            };
            let wide = self.resize(Type::I128, from, signed, value);
            return self.call(callees[usize::from(signed)], &[(Type::I128, wide)], to);
        }
        if from == Type::I32 {
            let wide = self.resize(Type::I64, from, false, value);
            return self.convert(Op::SignedToFloat, to, Type::I64, wide);
        }
        let is_large = self.compare(Condition::Less, from, value, Operand::ZERO);
        if to == Type::F80 {
            let wrapped = self.convert(Op::SignedToFloat, to, from, value);
            let modulus = self.power_of_two(Type::F64, 64);
            let missing = self.select(Type::F64, is_large, modulus, Operand::ZERO);
            let missing = self.convert(Op::FloatConvert, to, Type::F64, missing);
            return self.binary(Op::FAdd, to, wrapped, missing);
        }
        // Halves a large value, keeping its last bit for the rounding, and doubles the result.
        let half = self.with_constant(Op::LShr, from, value, 1);
        let last_bit = self.with_constant(Op::And, from, value, 1);
        let half = self.binary(Op::Or, from, half, last_bit);
        let fitting = self.select(from, is_large, half, value);
        let converted = self.convert(Op::SignedToFloat, to, from, fitting);
        let doubled = self.binary(Op::FAdd, to, converted, converted);
        self.select(to, is_large, doubled, converted)
    }

    fn truncate_float(&mut self, op: Op, to: Type, from: Type, value: Operand) -> Operand {
        use Libcall::*;
        if to == Type::I128 || from == Type::F128 {
            let callees = match from {
                Type::F32 => [F32ToU128, F32ToI128],
                Type::F64 => [F64ToU128, F64ToI128],
                Type::F80 => [F80ToU128, F80ToI128],
                _ => [F128ToU128, F128ToI128],
            };
            let wide = self.call(callees[usize::from(op == Op::FloatToSigned)], &[(from, value)], Type::I128);
            return self.resize(to, Type::I128, false, wide);
        }
        if to == Type::I32 {
            let wide = self.convert(Op::FloatToSigned, Type::I64, from, value);
            return self.resize(to, Type::I64, false, wide);
        }
        // Takes 2^63 from a large value, and puts it back as the top bit.
        let limit = self.power_of_two(from, 63);
        let is_large = self.compare(Condition::GreaterEqual, from, value, limit);
        let excess = self.select(from, is_large, limit, Operand::ZERO);
        let fitting = self.binary(Op::FSub, from, value, excess);
        let converted = self.convert(Op::FloatToSigned, to, from, fitting);
        let top_bit = self.resize(to, Type::I32, false, is_large);
        let top_bit = self.with_constant(Op::Shl, to, top_bit, 63);
        self.binary(Op::Xor, to, converted, top_bit)
    }

    /// Each routine returns an integer that compares with zero as its operands compare.
    fn compare_quad(&mut self, condition: Condition, a: Operand, b: Operand) -> Operand {
        use Condition::*;
        let (callee, with_zero) = match condition {
            Greater | GreaterEqual => return self.compare_quad(condition.swapped(), b, a),
            Less => (Libcall::LessF128, Less),
            LessEqual => (Libcall::LessEqualF128, LessEqual),
            Unordered => (Libcall::UnorderedF128, NotEqual),
            Ordered => (Libcall::UnorderedF128, Equal),
            _ => (Libcall::EqualF128, condition),
        };
        let order = self.call(callee, &[(Type::F128, a), (Type::F128, b)], Type::I32);
        self.compare(with_zero, Type::I32, order, Operand::ZERO)
    }
}

/// Turns each `F80` parameter of a block into a load from a slot that its edges store to.
pub(super) fn pass_extended_in_slots(function: &mut Function, blocks: &[BlockId]) {
    let mut slots: HashMap<BlockId, Vec<(usize, Operand)>> = HashMap::default();
    for &block in &blocks[1..] {
        for position in (0..function[block].params.len()).rev() {
            let param = function[block].params[position];
            if function[param].ty == Type::F80 {
                let slot = new_slot(function, Type::F80).into();
                function[param] = Inst::load(Type::F80, slot, 0, Access::ANY);
                function[block].params.remove(position);
                function[block].insts.insert(0, param);
                slots.entry(block).or_default().push((position, slot));
            }
        }
    }
    for &block in blocks.iter().filter(|_| !slots.is_empty()) {
        for edge in function.edge_ids(block) {
            let Some(slots) = slots.get(&function[edge].target) else { continue };
            let from = if function[block].edges.len() == 1 { block } else { function.split_edge(edge) };
            for &(position, slot) in slots {
                let arg = function[from].edges[0].args.remove(position);
                function.insert_before_terminator(from, Inst::store(Type::F80, slot, 0, arg, Access::ANY), Loc::NONE);
            }
        }
    }
}
