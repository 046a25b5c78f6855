//! The entries of types. Each is made when something first refers to it.

use brisk_base::float::FloatFormat;
use brisk_base::{Name, with_stack};
use brisk_tree::{ArrayLength, EnumerationId, FunctionType, Origin, Qualifiers, RecordId, Type, TypeKind};
use gimli::write::{AttributeValue, UnitEntryId};
use gimli::{DwAte, DwTag, constants as dw};

use crate::Builder;

const QUALIFIERS: [(Qualifiers, DwTag); 4] = [
    (Qualifiers::CONST, dw::DW_TAG_const_type),
    (Qualifiers::VOLATILE, dw::DW_TAG_volatile_type),
    (Qualifiers::RESTRICT, dw::DW_TAG_restrict_type),
    (Qualifiers::ATOMIC, dw::DW_TAG_atomic_type),
];

/// The name that gcc gives a scalar, which is what a debugger's user types.
fn scalar_name(kind: TypeKind) -> String {
    let name = match kind {
        TypeKind::Int { bits: 8, signed: true } => "signed char",
        TypeKind::Int { bits: 8, signed: false } => "unsigned char",
        TypeKind::Int { bits: 16, signed: true } => "short int",
        TypeKind::Int { bits: 16, signed: false } => "short unsigned int",
        TypeKind::Int { bits: 32, signed: true } => "int",
        TypeKind::Int { bits: 32, signed: false } => "unsigned int",
        TypeKind::Int { bits: 64, signed: true } => "long int",
        TypeKind::Int { bits: 64, signed: false } => "long unsigned int",
        TypeKind::Int { bits: 128, signed: true } => "__int128",
        TypeKind::Int { bits: 128, signed: false } => "__int128 unsigned",
        TypeKind::Int { bits, signed } => return format!("{}_BitInt({bits})", if signed { "" } else { "unsigned " }),
        TypeKind::Float(FloatFormat::Half) => "_Float16",
        TypeKind::Float(FloatFormat::Single) => "float",
        TypeKind::Float(FloatFormat::Double) => "double",
        TypeKind::Float(FloatFormat::X87) => "long double",
        TypeKind::Float(FloatFormat::Quad) => "_Float128",
        _ => "_Bool",
    };
    name.to_owned()
}

impl Builder<'_> {
    pub(crate) fn set_type(&mut self, entry: UnitEntryId, ty: Type) {
        self.set_type_at_depth(entry, ty, 0);
    }

    fn set_type_at_depth(&mut self, entry: UnitEntryId, ty: Type, depth: u32) {
        if let Some(described) = with_stack(depth, || self.type_entry(ty, depth + 1)) {
            self.set(entry, dw::DW_AT_type, AttributeValue::UnitRef(described));
        }
    }

    /// `void` has none.
    fn type_entry(&mut self, ty: Type, depth: u32) -> Option<UnitEntryId> {
        if let Some(&known) = self.types.get(&ty) {
            return Some(known);
        }
        let types = &self.unit.types;
        let inherited =
            if let Origin::Alias { of, .. } = types.origin(ty) { of.qualifiers() } else { Qualifiers::empty() };
        let mut wrap = |tag, name, inner| {
            let entry = self.add_at_top(tag, name);
            self.set_type_at_depth(entry, inner, depth);
            entry
        };
        let entry = match (
            QUALIFIERS.iter().find(|&&(qualifier, _)| ty.has(qualifier - inherited)),
            types.origin(ty),
            types.kind(ty),
        ) {
            (Some(&(qualifier, tag)), ..) => wrap(tag, None, ty.unqualified().with(ty.qualifiers() - qualifier)),
            (_, Origin::Alias { name: None, of }, _) => return self.type_entry(of, depth),
            _ if ty != ty.unqualified() => return self.type_entry(ty.unqualified(), depth),
            (_, Origin::Alias { name, of }, _) => wrap(dw::DW_TAG_typedef, name, of),
            (.., TypeKind::Void) => return None,
            (.., TypeKind::Pointer(pointee)) => {
                let entry = wrap(dw::DW_TAG_pointer_type, None, pointee);
                self.set_number(entry, dw::DW_AT_byte_size, types.size(ty));
                entry
            }
            (.., TypeKind::Array(element) | TypeKind::Vector { lane: element, .. }) => {
                let entry = wrap(dw::DW_TAG_array_type, None, element);
                self.add_length(entry, ty);
                entry
            }
            (.., TypeKind::Function(function)) => {
                let entry = wrap(dw::DW_TAG_subroutine_type, None, function.result);
                self.add_parameters(entry, function, depth);
                entry
            }
            (.., TypeKind::Record(record)) => self.record(record),
            (_, Origin::Enumeration(id), _) => self.enumeration(id, ty),
            (_, Origin::Distinct(name), _) => self.scalar(ty, Some(name)),
            _ => self.scalar(ty, None),
        };
        self.types.insert(ty, entry);
        Some(entry)
    }

    fn scalar(&mut self, ty: Type, name: Option<Name>) -> UnitEntryId {
        let (entry, kind) = (self.add_at_top(dw::DW_TAG_base_type, name), self.unit.types.kind(ty));
        let (encoding, spelling) = match kind {
            TypeKind::Complex(part) => {
                let part = self.unit.types.kind(part);
                // GNU's code for a complex integer.
                let encoding =
                    if let TypeKind::Float(_) = part { dw::DW_ATE_complex_float } else { DwAte(dw::DW_ATE_lo_user.0) };
                (encoding, format!("complex {}", scalar_name(part)))
            }
            TypeKind::Int { bits: 8, signed } => {
                (if signed { dw::DW_ATE_signed_char } else { dw::DW_ATE_unsigned_char }, scalar_name(kind))
            }
            TypeKind::Int { signed, .. } => {
                (if signed { dw::DW_ATE_signed } else { dw::DW_ATE_unsigned }, scalar_name(kind))
            }
            TypeKind::Float(_) => (dw::DW_ATE_float, scalar_name(kind)),
            _ => (dw::DW_ATE_boolean, scalar_name(kind)),
        };
        if name.is_none() {
            self.set(entry, dw::DW_AT_name, AttributeValue::String(spelling.into()));
        }
        self.set(entry, dw::DW_AT_encoding, AttributeValue::Encoding(encoding));
        self.set_number(entry, dw::DW_AT_byte_size, self.unit.types.size(ty));
        entry
    }

    fn add_length(&mut self, array: UnitEntryId, ty: Type) {
        let range = self.add(array, dw::DW_TAG_subrange_type, None);
        self.set_type(range, Type::U64);
        match (self.unit.types.kind(ty), self.unit.types.array_length(ty)) {
            (TypeKind::Vector { count, .. }, _) => {
                self.set_flag(array, dw::DW_AT_GNU_vector, true);
                self.set_number(range, dw::DW_AT_count, count.into());
            }
            (_, ArrayLength::Fixed(count)) => self.set_number(range, dw::DW_AT_count, count),
            (_, ArrayLength::Variable(local)) if let Some(length) = self.lengths.get(&(local.index() as u32)) => {
                self.set(range, dw::DW_AT_count, AttributeValue::Exprloc(length.clone()));
            }
            _ => {}
        }
    }

    fn add_parameters(&mut self, entry: UnitEntryId, function: FunctionType, depth: u32) {
        self.set_flag(entry, dw::DW_AT_prototyped, function.prototyped);
        for &ty in self.unit.types.parameters(function) {
            let parameter = self.add(entry, dw::DW_TAG_formal_parameter, None);
            self.set_type_at_depth(parameter, ty, depth);
        }
        if function.variadic || !function.prototyped {
            self.add(entry, dw::DW_TAG_unspecified_parameters, None);
        }
    }

    fn enumeration(&mut self, id: EnumerationId, ty: Type) -> UnitEntryId {
        let (types, enumeration) = (&self.unit.types, &self.unit.types.enumerations[id]);
        let entry = self.add_at_top(dw::DW_TAG_enumeration_type, enumeration.name);
        self.set_number(entry, dw::DW_AT_byte_size, types.size(ty));
        let like = |&index: &u32| types.kind(Type::nth(index)) == types.kind(ty);
        (0..Type::PREDEFINED).find(like).into_iter().for_each(|underlying| self.set_type(entry, Type::nth(underlying)));
        for &(name, value) in &enumeration.constants {
            let constant = self.add(entry, dw::DW_TAG_enumerator, Some(name));
            let value =
                if value < 0 { AttributeValue::Sdata(value as i64) } else { AttributeValue::Udata(value as u64) };
            self.set(constant, dw::DW_AT_const_value, value);
        }
        entry
    }

    fn record(&mut self, id: RecordId) -> UnitEntryId {
        let record = &self.unit.types.records[id];
        let entry = self
            .add_at_top(if record.is_union { dw::DW_TAG_union_type } else { dw::DW_TAG_structure_type }, record.name);
        self.set_flag(entry, dw::DW_AT_declaration, !record.complete);
        if record.complete {
            self.set_declared_at(entry, record.loc);
            self.set_number(entry, dw::DW_AT_byte_size, record.size);
            self.unfinished_records.push((entry, id));
        }
        entry
    }

    fn add_members(&mut self, entry: UnitEntryId, record: RecordId) {
        for field in self.unit.types.field_ids(record).map(|id| &self.unit.types.fields[id]) {
            if field.runtime_offset.is_some() || field.name.is_none() && field.bit_width.is_some() {
                continue;
            }
            let member = self.add(entry, dw::DW_TAG_member, field.name);
            self.set_type(member, field.ty);
            if let Some(width) = field.bit_width {
                self.set_number(member, dw::DW_AT_bit_size, width.into());
                self.set_number(member, dw::DW_AT_data_bit_offset, field.offset * 8 + u64::from(field.bit_offset));
            } else {
                self.set_number(member, dw::DW_AT_data_member_location, field.offset);
            }
        }
    }

    /// Adds the program's own enumerations, whose constants a user may ask for though no variable has
    /// their type, and then the members of every record that has been met.
    pub(crate) fn describe_remaining_types(&mut self, mentioned: &[Type]) {
        self.lengths.clear();
        let types = &self.unit.types;
        let is_own_enumeration = |&ty: &Type| matches!(types.origin(ty), Origin::Enumeration(id) if !self.sources.in_system_header(types.enumerations[id].loc));
        for ty in types.all().filter(is_own_enumeration).chain(mentioned.iter().copied()).collect::<Vec<_>>() {
            self.type_entry(ty, 0);
        }
        while let Some((entry, record)) = self.unfinished_records.pop() {
            self.add_members(entry, record);
        }
    }
}
