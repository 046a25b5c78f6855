//! Builtins on integers: counting bits, swapping bytes, and arithmetic that reports overflow.

use brisk_base::int::IntType;

use super::{Builtin, Call};
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BitOperation {
    LeadingZeros,
    TrailingZeros,
    PopCount,
    Parity,
    FirstSet,
    RedundantSigns,
    ByteSwap,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Checked {
    Generic,
    /// The third argument only gives the type, and nothing is stored.
    Predicate,
    Typed(Type),
}

pub(super) fn find(name: &[u8]) -> Option<Builtin> {
    use BitOperation::*;
    let sized = |suffix: &[u8], signed: bool| {
        let types = match suffix {
            b"" => [Type::U32, Type::I32],
            b"l" | b"imax" => [Type::U64, Type::I64],
            b"ll" => [UNSIGNED_LONG_LONG, LONG_LONG],
            _ => return None,
        };
        Some(types[usize::from(signed)])
    };
    let stems: [(&[u8], _); 6] = [
        (b"clz", LeadingZeros),
        (b"ctz", TrailingZeros),
        (b"popcount", PopCount),
        (b"parity", Parity),
        (b"ffs", FirstSet),
        (b"clrsb", RedundantSigns),
    ];
    if let Some((suffix, operation)) =
        stems.iter().find_map(|&(stem, operation)| Some((name.strip_prefix(stem)?, operation)))
    {
        let ty =
            if suffix == b"g" { None } else { Some(sized(suffix, matches!(operation, FirstSet | RedundantSigns))?) };
        return Some(Builtin::Bits(operation, ty));
    }
    if let Some(bits) = name.strip_prefix(b"bswap") {
        let widths: [(&[u8], _); 4] =
            [(b"16", Type::U16), (b"32", Type::U32), (b"64", Type::U64), (b"128", Type::U128)];
        return widths.iter().find(|&&(width, _)| width == bits).map(|&(_, ty)| Builtin::Bits(ByteSwap, Some(ty)));
    }
    let operation = |word: &[u8]| match word {
        b"add" => Some(BinaryOp::Add),
        b"sub" => Some(BinaryOp::Subtract),
        b"mul" => Some(BinaryOp::Multiply),
        _ => None,
    };
    if let Some(word) = name.strip_suffix(b"_overflow_p") {
        return Some(Builtin::Overflow(operation(word)?, Checked::Predicate));
    }
    match name.strip_suffix(b"_overflow")? {
        word @ [_, _, _] => Some(Builtin::Overflow(operation(word)?, Checked::Generic)),
        [sign @ (b's' | b'u'), rest @ ..] if rest.len() >= 3 => {
            Some(Builtin::Overflow(operation(&rest[..3])?, Checked::Typed(sized(&rest[3..], *sign == b's')?)))
        }
        _ => None,
    }
}

impl Parser {
    fn int_type(&self, ty: Type) -> IntType {
        self.unit.types.int_type(ty).unwrap_or(IntType::signed(32))
    }

    /// Without a type it is generic, and a second argument is the result for zero.
    pub(super) fn bit_builtin(&mut self, operation: BitOperation, ty: Option<Type>, call: Call<'_>) -> Operand {
        let value = match ty {
            Some(ty) => self.argument(call, 0, ty),
            None => self.value(call.arguments[0]),
        };
        if !self.is_integer(value.ty) {
            return self.wrong_argument(call, 0, "an integer");
        }
        if call.arguments.len() == 1 {
            return self.bit_operation(operation, value);
        }
        let (saved, for_zero) = (self.save(value), self.argument(call, 1, INT));
        let (is_set, count) =
            (self.compared_with(Comparison::NotEqual, saved.value, 0), self.bit_operation(operation, saved.value));
        let result = self.choose(call.loc, is_set, count, for_zero);
        self.after(saved.setup, result)
    }

    pub(super) fn bit_operation(&mut self, operation: BitOperation, value: Operand) -> Operand {
        use BitOperation::*;
        let bits = self.int_type(value.ty).bits;
        let unsigned = |known| IntType::unsigned(bits).wrap(known) as u128;
        match operation {
            LeadingZeros => self.folded_intrinsic(INT, Intrinsic::LeadingZeros, value, |known| {
                (unsigned(known).leading_zeros() + bits - 128).into()
            }),
            TrailingZeros => self.folded_intrinsic(INT, Intrinsic::TrailingZeros, value, |known| {
                unsigned(known).trailing_zeros().min(bits).into()
            }),
            PopCount => {
                self.folded_intrinsic(INT, Intrinsic::PopCount, value, |known| unsigned(known).count_ones().into())
            }
            ByteSwap => self.folded_intrinsic(value.ty, Intrinsic::ByteSwap, value, |known| {
                (unsigned(known).swap_bytes() >> (128 - bits)) as i128
            }),
            Parity => {
                let count = self.bit_operation(PopCount, value);
                self.with_number(BinaryOp::And, count, 1)
            }
            FirstSet => {
                let saved = self.save(value);
                let is_set = self.compared_with(Comparison::NotEqual, saved.value, 0);
                let zeros = self.bit_operation(TrailingZeros, saved.value);
                let (position, none) = (self.with_number(BinaryOp::Add, zeros, 1), self.constant(INT, 0, value.loc));
                let result = self.choose(value.loc, is_set, position, none);
                self.after(saved.setup, result)
            }
            RedundantSigns => {
                // Flipping a negative number makes its sign bits zeros; a low one then stops the count.
                let (saved, ty) = (self.save(value), self.with_signedness(value.ty, false));
                let signs = self.with_number(BinaryOp::ShiftRight, saved.value, (bits - 1).into());
                let flipped = self.compute(BinaryOp::Xor, ty, saved.value, signs);
                let raised = self.with_number(BinaryOp::ShiftLeft, flipped, 1);
                let stopped = self.with_number(BinaryOp::Or, raised, 1);
                let result = self.bit_operation(LeadingZeros, stopped);
                self.after(saved.setup, result)
            }
        }
    }

    pub(super) fn absolute_integer(&mut self, value: Operand) -> Operand {
        let int = self.int_type(value.ty);
        self.folded_intrinsic(value.ty, Intrinsic::Abs, value, |known| int.wrap(known.wrapping_abs()))
    }

    pub(super) fn overflow_builtin(&mut self, op: BinaryOp, checked: Checked, call: Call<'_>) -> Operand {
        let [left, right, third] = match checked {
            Checked::Typed(ty) => {
                let pointer = self.unit.types.pointer_to(ty);
                [self.argument(call, 0, ty), self.argument(call, 1, ty), self.argument(call, 2, pointer)]
            }
            _ => [0, 1, 2].map(|index| self.value(call.arguments[index])),
        };
        if let Some(index) = [left, right].iter().position(|value| !self.is_integer(value.ty)) {
            return self.wrong_argument(call, index, "an integer");
        }
        let is_plain_integer = |ty| matches!(self.kind(ty), TypeKind::Int { .. }) && self.as_enumeration(ty).is_none();
        if checked != Checked::Predicate {
            if !self
                .unit
                .types
                .pointee(third.ty)
                .is_some_and(|ty| is_plain_integer(ty) && !ty.has(Qualifiers::CONST | Qualifiers::ATOMIC))
            {
                return self.wrong_argument(call, 2, "a pointer to a modifiable integer");
            }
            return self.intrinsic(
                Type::BOOL,
                Intrinsic::Overflows(op),
                &[left.expr, right.expr, third.expr],
                call.loc,
            );
        }
        if !is_plain_integer(third.ty) {
            return self.wrong_argument(call, 2, "an integer");
        }
        let signed = self.unit.types.is_signed(call.arguments[2].ty);
        let ty = match self.bit_width(call.arguments[2]) {
            Some(width) => self.integer_of_width(width.into(), signed, true),
            None => third.ty,
        };
        let result = self
            .known_overflow(op, [left, right], ty)
            .map(|overflows| self.constant(Type::BOOL, overflows.into(), call.loc));
        let result = result.unwrap_or_else(|| {
            let room = self.temporary(ty, call.loc);
            let (place, pointer) = (self.body.expr(ty, ExprKind::Local(room)), self.unit.types.pointer_to(ty));
            let address = self.body.expr(pointer, ExprKind::AddressOf(place));
            self.intrinsic(Type::BOOL, Intrinsic::Overflows(op), &[left.expr, right.expr, address], call.loc)
        });
        self.after_arguments(&[third], result)
    }

    fn known_overflow(&self, op: BinaryOp, operands: [Operand; 2], ty: Type) -> Option<bool> {
        let [left, right] = operands.map(|value| self.known(value).filter(|_| self.int_type(value.ty).bits < 128));
        let (wide, int) = (IntType::signed(128), Some(self.int_type(ty)).filter(|int| int.bits < 128)?);
        let exact = wide.binary(op, left?, right?)?;
        Some(wide.overflows(op, left?, right?) || int.wrap(exact) != exact)
    }
}
