//! `__builtin_clear_padding`, which zeroes the bits of an object that are no part of its value.

use super::Call;
use crate::prelude::*;

/// Each byte with padding takes a store of its own.
const LARGEST: u64 = 1 << 16;
/// Unions of unions can have far more members than bytes.
const MOST_MEMBERS: usize = 1 << 20;

/// For each byte of a `ty`, the bits that some member uses. `None` past a limit.
fn value_bits(types: &Types, ty: Type) -> Option<Vec<u8>> {
    let size = Some(types.size(ty)).filter(|&size| size <= LARGEST && !types.has_runtime_size(ty))?;
    let (mut mask, mut pending) = (vec![0u8; size as usize], vec![(ty, 0)]);
    let mut keep =
        |start: u64, count: u64| (start..start + count).for_each(|bit| mask[bit as usize / 8] |= 1 << (bit % 8));
    for _ in 0..MOST_MEMBERS {
        let Some((ty, start)) = pending.pop() else { return Some(mask) };
        let bits = types.size(ty) * 8;
        match types.kind(ty) {
            _ if bits == 0 => {}
            TypeKind::Array(part) | TypeKind::Complex(part) | TypeKind::Vector { lane: part, .. } => {
                pending.extend((start..start + bits).step_by(types.size(part) as usize * 8).map(|start| (part, start)));
            }
            TypeKind::Record(id) => {
                for field in types.field_ids(id).map(|field| &types.fields[field]) {
                    let start = start + field.offset * 8 + u64::from(field.bit_offset);
                    match field.bit_width {
                        None => pending.push((field.ty, start)),
                        Some(width) if field.name.is_some() => keep(start, width.into()),
                        Some(_) => {}
                    }
                }
            }
            TypeKind::Float(format) => keep(start, format.bits().into()),
            _ => keep(start, bits),
        }
    }
    None
}

impl Parser {
    pub(super) fn clear_padding(&mut self, call: Call<'_>) -> Operand {
        let pointer = self.value(call.arguments[0]);
        let is_changeable = |&ty: &Type| self.is_complete(ty) && !ty.has(Qualifiers::CONST | Qualifiers::ATOMIC);
        let Some(ty) = self.unit.types.pointee(pointer.ty).filter(is_changeable) else {
            return self.wrong_argument(call, 0, "a pointer to a complete object that can be changed");
        };
        let Some(mask) = value_bits(&self.unit.types, ty) else {
            return invalid!(
                self,
                call.loc,
                "{} is supported only for a fixed size of up to {} bytes",
                call.name,
                LARGEST as usize
            );
        };
        let (pointer, mut result) = (self.save(pointer), self.nothing(call.loc));
        let object = self.body.expr(ty, ExprKind::Deref(pointer.value.expr));
        for (offset, bits) in (0..).zip(mask).filter(|&(_, bits)| bits != u8::MAX) {
            let byte = Operand::new(self.view(object, offset, Type::U8), Type::U8, call.loc);
            let value = if bits == 0 {
                self.constant(Type::U8, 0, call.loc)
            } else {
                self.with_number(BinaryOp::And, byte, bits.into())
            };
            let store = self.body.expr(Type::U8, ExprKind::Assign(byte.expr, value.expr));
            result = self.after(Some(store), result);
        }
        self.after(pointer.setup, result)
    }
}
