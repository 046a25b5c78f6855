//! The integer promotions and the usual arithmetic conversions (C17 6.3.1), on types alone.

use brisk_base::HashMap;
use brisk_target::{Arch, MachineType};
use brisk_tree::{Origin, Type, TypeKind};

use super::*;
use crate::Parser;

/// Arithmetic types that are made on demand, once each, so that equal ones have one id.
#[derive(Default)]
pub struct MadeTypes {
    complex: HashMap<Type, Type>,
    vectors: HashMap<(Type, u32), Type>,
    integers: HashMap<(u16, bool, bool), Type>,
}

impl CTypes for Parser {
    #[inline(always)]
    fn types(&self) -> &Types {
        &self.unit.types
    }
}

/// The standard integer type of a size in bytes.
pub fn integer_of_size(size: u64, signed: bool) -> Type {
    Type::nth(Type::I8.index() as u32 + 2 * size.clamp(1, 16).ilog2() + u32::from(!signed))
}

impl Parser {
    pub(crate) fn complex_type(&mut self, part: Type) -> Type {
        let part = self.unit.types.canonical(part);
        *self.made_types.complex.entry(part).or_insert_with(|| self.unit.types.complex_of(part))
    }

    pub(crate) fn vector_type(&mut self, lane: Type, count: u32) -> Type {
        let lane = self.unit.types.canonical(lane);
        *self.made_types.vectors.entry((lane, count)).or_insert_with(|| {
            let ty = self.unit.types.vector_of(lane, count);
            match self.unit.target.largest_vector_alignment() {
                Some(most) if self.unit.types.align(ty) > most => self.unit.types.with_alignment(ty, most),
                _ => ty,
            }
        })
    }

    /// A `_BitInt`, or else the type that gcc computes in for a bit-field wider than `int`.
    pub(crate) fn integer_of_width(&mut self, bits: u16, signed: bool, bit_precise: bool) -> Type {
        let most_aligned = if self.unit.target.arch == Arch::X86_64 { 8 } else { 16 };
        let (types, names) = (&mut self.unit.types, &mut self.pp.names);
        *self.made_types.integers.entry((bits, signed, bit_precise)).or_insert_with(|| {
            let ty = types.int(bits, signed);
            if !bit_precise {
                return ty;
            }
            let name = format!("{}_BitInt({bits})", if signed { "" } else { "unsigned " });
            let aligned = types.with_alignment(ty, types.align(ty).min(most_aligned));
            types.distinct(aligned, names.intern(name.as_bytes()))
        })
    }

    pub(crate) fn is_bit_precise(&self, ty: Type) -> bool {
        let ty = self.unit.types.canonical(ty);
        ty.index() > VA_LIST.index() && self.is_integer(ty) && matches!(self.unit.types.origin(ty), Origin::Distinct(_))
    }

    /// The integer promotions. Other types stay as they are, and so do the names of typedefs.
    #[inline]
    pub(crate) fn promoted(&self, ty: Type) -> Type {
        let canonical = self.unit.types.canonical(ty);
        match canonical {
            Type::BOOL | Type::I8 | Type::U8 | Type::I16 | Type::U16 | CHAR => INT,
            _ if canonical.index() <= VA_LIST.index() => ty,
            _ => match self.as_enumeration(canonical) {
                Some(id) if self.unit.types.size(ty) >= 4 => self.unit.types.enumerations[id].underlying,
                Some(_) => INT,
                // Only `__fp16` is a half of its own name, and it is for storage alone.
                None if self.unit.types.machine_type(ty) == MachineType::F16 => Type::F32,
                None => ty,
            },
        }
    }

    /// The default argument promotions (C17 6.5.2.2p6).
    pub(crate) fn argument_promoted(&self, ty: Type) -> Type {
        let promoted = self.promoted(ty);
        if self.unit.types.canonical(promoted) == Type::F32 { Type::F64 } else { promoted }
    }

    /// The common type of two real types.
    #[inline]
    pub(crate) fn common_real_type(&mut self, left: Type, right: Type) -> Type {
        let (left, right) = (self.promoted(left), self.promoted(right));
        let types = &self.unit.types;
        match (types.canonical(left), types.canonical(right)) {
            (one, other) if one == other => left,
            (Type::U32 | Type::I64 | Type::U64 | LONG_LONG | UNSIGNED_LONG_LONG, INT) => left,
            (INT, Type::U32 | Type::I64 | Type::U64 | LONG_LONG | UNSIGNED_LONG_LONG) => right,
            _ => self.higher_ranked(left, right),
        }
    }

    pub(crate) fn higher_ranked(&mut self, left: Type, right: Type) -> Type {
        let (low, high) = if self.rank(left) > self.rank(right) { (right, left) } else { (left, right) };
        match (self.unit.types.kind(low), self.unit.types.kind(high)) {
            (TypeKind::Int { bits: low_bits, signed: false }, TypeKind::Int { bits, signed: true })
                if low_bits == bits =>
            {
                self.with_signedness(high, false)
            }
            _ => high,
        }
    }

    /// Orders real types by class, then by precision, then by the standard's tie-breaks.
    fn rank(&self, ty: Type) -> (bool, u16, u8) {
        let ty = self.unit.types.canonical(ty);
        match self.unit.types.kind(ty) {
            TypeKind::Float(format) => {
                let preference = match ty {
                    FLOAT32X | FLOAT64X => 0,
                    FLOAT32 | FLOAT64 | Type::F128 => 3,
                    LONG_DOUBLE => 2,
                    _ => 1,
                };
                (true, format as u16, preference)
            }
            TypeKind::Int { bits, .. } if matches!(ty, LONG_LONG | UNSIGNED_LONG_LONG) => (false, bits, 2),
            TypeKind::Int { bits, .. } => (false, bits, u8::from(!self.is_bit_precise(ty))),
            _ => (false, 1, 0),
        }
    }

    /// The signed or unsigned type that corresponds to an integer type.
    pub(crate) fn with_signedness(&mut self, ty: Type, signed: bool) -> Type {
        let TypeKind::Int { bits, .. } = self.unit.types.kind(ty) else { return ty };
        let bit_precise = self.is_bit_precise(ty);
        match self.unit.types.canonical(ty) {
            LONG_LONG | UNSIGNED_LONG_LONG if signed => LONG_LONG,
            LONG_LONG | UNSIGNED_LONG_LONG => UNSIGNED_LONG_LONG,
            _ if bit_precise || !bits.is_power_of_two() => self.integer_of_width(bits, signed, bit_precise),
            _ => integer_of_size(u64::from(bits / 8), signed),
        }
    }

    /// The common type of two arithmetic types, complex if either is.
    pub(crate) fn common_type(&mut self, left: Type, right: Type) -> Type {
        let (left_part, right_part) = (self.real_part(left), self.real_part(right));
        let part = match (self.is_complex(left), self.is_complex(right)) {
            (false, false) => return self.common_real_type(left, right),
            // GNU C's complex integers are not promoted.
            (true, true) => self.higher_ranked(left_part, right_part),
            (true, false) => self.higher_ranked(left_part, self.promoted(right)),
            (false, true) => self.higher_ranked(self.promoted(left), right_part),
        };
        self.complex_type(part)
    }
}
