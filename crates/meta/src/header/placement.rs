//! Finding the attributes under which C puts each field where the metadata says that it is.
//!
//! Each field tries the plainest declaration first, against the compiler's own layout rules. Padding is the
//! last resort, because it counts as a field when a small record is passed in registers.

use brisk_target::Target;
use brisk_target::layout::{Member, RecordLayout};

use crate::{Field, Layout, Module, Record, Shapes};

#[derive(Clone, Copy)]
pub enum Piece<'a> {
    Field { field: &'a Field, packed: bool, aligned: u64 },
    Bytes(u64),
    Bits(u8),
}

pub struct Placement<'a> {
    pub pieces: Vec<Piece<'a>>,
    /// The alignment that the record must ask for, or zero.
    pub aligned: u64,
}

struct Placer<'a> {
    rules: RecordLayout,
    pieces: Vec<Piece<'a>>,
    is_union: bool,
    wanted: Layout,
}

const BYTE: Member = Member { size: 1, type_align: 1, requested_align: 0, packed: true, bit_width: None, named: false };

fn in_bits((byte, bit): (u64, u8)) -> u128 {
    u128::from(byte) * 8 + u128::from(bit)
}

fn start_of(field: &Field) -> u128 {
    in_bits((field.offset, field.bits.map_or(0, |bits| bits.start)))
}

/// A record whose fields overlap as C's cannot is only its bytes.
pub fn place<'a>(
    record: &'a Record,
    wanted: Layout,
    module: &Module,
    shapes: &Shapes,
    target: Target,
) -> Placement<'a> {
    let mut fields: Vec<&Field> = record.fields.iter().collect();
    fields.sort_by_key(|field| start_of(field));
    let start = || Placer {
        rules: RecordLayout::new(record.is_union, None).on(&target),
        pieces: Vec::new(),
        is_union: record.is_union,
        wanted,
    };
    let mut placer = start();
    if !fields.iter().all(|field| shapes.field_layout(module, field).is_some_and(|layout| placer.add(field, layout))) {
        placer = start();
    }
    if placer.rules.finish(wanted.align).0 < wanted.size {
        placer.pad_to(in_bits((wanted.size, 0)));
    }
    Placement { aligned: if placer.rules.finish(0).1 < wanted.align { wanted.align } else { 0 }, pieces: placer.pieces }
}

impl<'a> Placer<'a> {
    fn add(&mut self, field: &'a Field, layout: Layout) -> bool {
        // Bits without a name only take room, which the next field can see to.
        if self.try_attributes(field, layout) || field.name.is_none() && field.bits.is_some() {
            return true;
        }
        if !self.is_union {
            self.pad_to(start_of(field));
        }
        self.try_attributes(field, layout)
    }

    fn try_attributes(&mut self, field: &'a Field, layout: Layout) -> bool {
        let stated = match field.align {
            Some(align) if field.bits.is_none() => (align < layout.align, if align == 1 { 0 } else { align }),
            _ => (false, 0),
        };
        let alignments = [0].into_iter().chain((0..=self.wanted.align.max(16).ilog2()).map(|log2| 1 << log2));
        for (packed, aligned) in [stated].into_iter().chain(alignments.map(|align| (true, align))) {
            let mut rules = self.rules.clone();
            let start = rules.place(Member {
                size: layout.size,
                type_align: layout.align,
                requested_align: aligned,
                packed,
                bit_width: field.bits.map(|bits| bits.width.into()),
                named: field.name.is_some(),
            });
            if in_bits(start) == start_of(field) && rules.finish(0).1 <= self.wanted.align {
                self.rules = rules;
                self.pieces.push(Piece::Field { field, packed, aligned });
                return true;
            }
        }
        false
    }

    fn pad_to(&mut self, end: u128) {
        let mut free = in_bits(self.rules.clone().place(Member { bit_width: Some(1), ..BYTE }));
        while free < end {
            let is_whole = free.is_multiple_of(8) && end - free >= 8;
            let bits = if is_whole { (end - free) / 8 * 8 } else { (8 - free % 8).min(end - free) };
            let (piece, member) = match is_whole {
                true => (Piece::Bytes((bits / 8) as u64), Member { size: (bits / 8) as u64, ..BYTE }),
                false => (Piece::Bits(bits as u8), Member { bit_width: Some(bits as u32), ..BYTE }),
            };
            self.rules.place(member);
            self.pieces.push(piece);
            free += bits;
        }
    }
}
