//! Bit-fields. An access touches only the bytes of the field's own run of bit-fields, so it never races
//! with a neighbour (C11 3.14) and never leaves a packed record.
//!
//! The fields of a run are reached through one unit where they can be: their loads and
//! stores then merge, and none has to wait for a narrower store. Otherwise an access takes just the bytes
//! that hold the field, in power-of-two chunks.

use std::ops::Range;

use brisk_base::int::IntType;
use brisk_ir::{Inst, Op, Operand, Type as IrType};
use brisk_tree::{Field, FieldId, Type};

use crate::Lowering;
use crate::place::Place;

struct Chunk {
    offset: i32,
    ty: IrType,
    /// Where the chunk's lowest bit is in the field's value. It is negative for the first.
    position: i32,
}

/// How far from a field the ends of its run are looked for.
const LONGEST_RUN: usize = 64;

fn bytes_of(field: &Field) -> Range<u64> {
    field.offset..field.offset + (u64::from(field.bit_offset) + u64::from(field.bit_width.unwrap_or(0))).div_ceil(8)
}

impl Lowering<'_> {
    /// The bytes of a register-sized unit that holds the field, and that its neighbours would choose too.
    fn shared_unit(&self, id: FieldId) -> Option<Range<u64>> {
        let (fields, own) = (self.types.fields.as_slice(), &self.types.fields[id]);
        let record = Some(&self.types.records[own.record]).filter(|it| !it.is_union && it.runtime_size.is_none())?;
        let in_run = |field: &&Field| field.record == own.record && field.bit_width.is_some_and(|width| width > 0);
        let before = fields[..id.index()].iter().rev().take(LONGEST_RUN).take_while(in_run).count();
        let after = id.index() + fields[id.index()..].iter().take(LONGEST_RUN).take_while(in_run).count();
        let (start, end) = (fields[id.index() - before].offset, bytes_of(&fields[after - 1]).end);
        let limit = fields.get(after).filter(|next| next.record == own.record).map_or(record.size, |next| next.offset);
        let whole_run = start..start + (end - start).next_power_of_two();
        let declared = self.types.size(own.ty);
        let aligned = own.offset / declared * declared;
        [whole_run, aligned..aligned + declared].into_iter().find(|unit| {
            unit.end - unit.start <= 8 && unit.start >= start && (bytes_of(own).end..=limit).contains(&unit.end)
        })
    }

    /// The field's width, the type to assemble it in, and its chunks.
    fn bit_field_shape(&self, id: FieldId) -> (u32, IrType, impl Iterator<Item = Chunk> + use<>) {
        let field = self.types.fields[id];
        let mut bytes = self.shared_unit(id).unwrap_or_else(|| bytes_of(&field));
        let next_size = |bytes: &Range<u64>| Some(1 << (bytes.end - bytes.start).checked_ilog2()?.min(3));
        let width = u32::from(field.bit_width.unwrap_or(0));
        let whole = IrType::int(next_size(&bytes).unwrap_or(0).max(width.div_ceil(8).into())).max(IrType::I32);
        let chunks = std::iter::from_fn(move || {
            let (size, offset) = (next_size(&bytes)?, bytes.start.wrapping_sub(field.offset) as i32);
            bytes.start += size;
            Some(Chunk { offset, ty: IrType::int(size), position: offset * 8 - i32::from(field.bit_offset) })
        });
        (width, whole, chunks)
    }

    /// Shifts left, or logically right by a negative count.
    fn shift(&mut self, ty: IrType, value: Operand, count: i32) -> Operand {
        match (count, self.code.function.constant_value(value)) {
            (0, _) => value,
            (1.., Some(known)) => self.code.constant(ty, known << count),
            (1.., None) => self.code.binary(Op::Shl, ty, value, Operand::int(count)),
            _ => self.code.binary(Op::LShr, ty, value, Operand::int(-count)),
        }
    }

    pub(crate) fn read_bit_field(&mut self, place: Place, field: FieldId, ty: Type) -> Operand {
        let access = self.bit_field_access(place, ty);
        let (width, whole, chunks) = self.bit_field_shape(field);
        let mut bits = Operand::ZERO;
        for chunk in chunks {
            let loaded = self.code.emit(Inst::load(chunk.ty, place.base, place.offset + chunk.offset, access));
            let widened = self.code.resize(whole, chunk.ty, false, loaded);
            let part = self.shift(whole, widened, chunk.position);
            bits = if bits == Operand::ZERO { part } else { self.code.binary(Op::Or, whole, bits, part) };
        }
        let signed = self.types.is_signed(self.types.fields[field].ty);
        let value = self.wrap(whole, IntType { bits: width, signed }, bits);
        self.code.resize(self.types.machine_type(ty), whole, signed, value)
    }

    pub(crate) fn write_bit_field(&mut self, place: Place, field: FieldId, ty: Type, value: Operand) {
        let access = self.bit_field_access(place, ty);
        let (width, whole, chunks) = self.bit_field_shape(field);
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
