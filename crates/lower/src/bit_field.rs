//! Bit-fields. An access touches only the bytes that hold the field, in power-of-two chunks, so it
//! never races with a neighbour (C11 3.14) and never leaves a packed record.

use brisk_base::int::IntType;
use brisk_ir::{Inst, Op, Operand, Type as IrType};
use brisk_tree::{Field, Type};

use crate::Lowering;
use crate::place::Place;

struct Chunk {
    offset: i32,
    ty: IrType,
    /// Where the chunk's lowest bit is in the field's value. It is negative for the first.
    position: i32,
}

/// The field's width, the type to assemble it in, and its chunks.
fn shape(field: &Field) -> (u32, IrType, impl Iterator<Item = Chunk> + use<>) {
    let (first_bit, width) = (u32::from(field.bit_offset), u32::from(field.bit_width.unwrap_or(0)));
    let (bytes, mut offset) = ((first_bit + width).div_ceil(8), 0);
    let chunks = std::iter::from_fn(move || {
        let size = 1 << (bytes - offset).checked_ilog2()?.min(3);
        let chunk = Chunk {
            offset: offset as i32,
            ty: IrType::int(size.into()),
            position: offset as i32 * 8 - first_bit as i32,
        };
        offset += size;
        Some(chunk)
    });
    (width, IrType::int(width.div_ceil(8).into()).max(IrType::I32), chunks)
}

impl Lowering<'_> {
    /// Shifts left, or logically right by a negative count.
    fn shift(&mut self, ty: IrType, value: Operand, count: i32) -> Operand {
        match (count, self.code.function.constant_value(value)) {
            (0, _) => value,
            (1.., Some(known)) => self.code.constant(ty, known << count),
            (1.., None) => self.code.binary(Op::Shl, ty, value, Operand::int(count)),
            _ => self.code.binary(Op::LShr, ty, value, Operand::int(-count)),
        }
    }

    pub(crate) fn read_bit_field(&mut self, place: Place, field: &Field, ty: Type) -> Operand {
        let access = self.bit_field_access(place, ty);
        let (width, whole, chunks) = shape(field);
        let mut bits = Operand::ZERO;
        for chunk in chunks {
            let loaded = self.code.emit(Inst::load(chunk.ty, place.base, place.offset + chunk.offset, access));
            let widened = self.code.resize(whole, chunk.ty, false, loaded);
            let part = self.shift(whole, widened, chunk.position);
            bits = if chunk.offset == 0 { part } else { self.code.binary(Op::Or, whole, bits, part) };
        }
        let signed = self.types.is_signed(field.ty);
        let value = self.wrap(whole, IntType { bits: width, signed }, bits);
        self.code.resize(self.types.machine_type(ty), whole, signed, value)
    }

    pub(crate) fn write_bit_field(&mut self, place: Place, field: &Field, ty: Type, value: Operand) {
        let access = self.bit_field_access(place, ty);
        let (width, whole, chunks) = shape(field);
        let value = self.code.resize(whole, self.types.machine_type(ty), self.types.is_signed(ty), value);
        let value = self.wrap(whole, IntType::unsigned(width), value);
        let all = IntType::unsigned(width).max() as u128;
        for chunk in chunks {
            let offset = place.offset + chunk.offset;
            let moved = self.shift(whole, value, -chunk.position);
            let mut new = self.code.resize(chunk.ty, whole, false, moved);
            let mask = if chunk.position < 0 { all << -chunk.position } else { all >> chunk.position };
            let others = self.code.constant(chunk.ty, !mask as i128);
            if others != Operand::ZERO {
                let old = self.code.emit(Inst::load(chunk.ty, place.base, offset, access));
                let kept = self.code.binary(Op::And, chunk.ty, old, others);
                new = if new == Operand::ZERO { kept } else { self.code.binary(Op::Or, chunk.ty, kept, new) };
            }
            self.code.append(Inst::store(chunk.ty, place.base, offset, new, access));
        }
    }
}
