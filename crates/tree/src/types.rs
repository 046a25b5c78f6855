//! Types. A [`Type`] is an index with its qualifiers in the low bits.
//!
//! A typedef is an entry of its own that repeats what it names, so it keeps its name for messages
//! and debuggers while no question about it follows a chain. Only pointers are shared; two array or
//! function types are compared by structure, which is rarer than making them.

use brisk_base::float::FloatFormat;
use brisk_base::int::IntType;
use brisk_base::{HashMap, IdVec, Loc, Name, define_id};
use brisk_target::abi::Convention;
use brisk_target::{MachineType, Target};

use crate::LocalId;

define_id!(pub RecordId, "record");
define_id!(pub FieldId, "field");
define_id!(pub EnumerationId, "enum");

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Qualifiers: u32 {
        const CONST = 1;
        const VOLATILE = 2;
        const RESTRICT = 4;
        /// Every access is one sequentially consistent operation.
        const ATOMIC = 8;
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Type(u32);

impl Type {
    pub const VOID: Type = Type::nth(0);
    pub const BOOL: Type = Type::nth(1);
    pub const I8: Type = Type::nth(2);
    pub const U8: Type = Type::nth(3);
    pub const I16: Type = Type::nth(4);
    pub const U16: Type = Type::nth(5);
    pub const I32: Type = Type::nth(6);
    pub const U32: Type = Type::nth(7);
    pub const I64: Type = Type::nth(8);
    pub const U64: Type = Type::nth(9);
    pub const I128: Type = Type::nth(10);
    pub const U128: Type = Type::nth(11);
    pub const F16: Type = Type::nth(12);
    pub const F32: Type = Type::nth(13);
    pub const F64: Type = Type::nth(14);
    pub const F80: Type = Type::nth(15);
    pub const F128: Type = Type::nth(16);
    pub const VOID_POINTER: Type = Type::nth(17);
    /// Types are numbered as they are made, so a front end can give its first ones constants too.
    pub const PREDEFINED: u32 = 18;

    #[inline(always)]
    pub const fn nth(index: u32) -> Type {
        Type(index << 4)
    }

    /// The type as a plain number, for a tier that only carries it.
    pub const fn to_bits(self) -> u32 {
        self.0
    }

    pub const fn from_bits(bits: u32) -> Type {
        Type(bits)
    }

    #[inline(always)]
    pub const fn index(self) -> usize {
        (self.0 >> 4) as usize
    }

    #[inline(always)]
    pub const fn qualifiers(self) -> Qualifiers {
        Qualifiers::from_bits_retain(self.0 & 15)
    }

    #[inline(always)]
    pub const fn has(self, qualifiers: Qualifiers) -> bool {
        self.0 & qualifiers.bits() != 0
    }

    #[inline(always)]
    pub const fn with(self, qualifiers: Qualifiers) -> Type {
        Type(self.0 | qualifiers.bits())
    }

    #[inline(always)]
    pub const fn unqualified(self) -> Type {
        Type(self.0 & !15)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
// A plain tag is tested in one instruction, while one folded into a niche takes five.
#[repr(u8)]
pub enum TypeKind {
    Void,
    /// One byte that holds 0 or 1. Converting to it compares with zero.
    Bool,
    /// Arithmetic wraps at `bits`, which may be fewer than the type has in memory.
    Int {
        bits: u16,
        signed: bool,
    },
    Float(FloatFormat),
    /// A real and an imaginary part of this integer or floating type.
    Complex(Type),
    Vector {
        lane: Type,
        count: u32,
    },
    Pointer(Type),
    /// [`Types::array_length`] has the length.
    Array(Type),
    Record(RecordId),
    Function(FunctionType),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FunctionType {
    pub result: Type,
    /// With the convention in its top bit, so that a type's entry stays one cache line.
    first_parameter: u32,
    pub parameter_count: u16,
    pub variadic: bool,
    /// Without a prototype the parameters are not known, and a call is made as to a variadic function.
    pub prototyped: bool,
}

impl FunctionType {
    const MICROSOFT: u32 = 1 << 31;

    #[inline]
    pub fn convention(self) -> Convention {
        if self.first_parameter & Self::MICROSOFT == 0 { Convention::Native } else { Convention::Microsoft }
    }

    pub fn set_convention(&mut self, convention: Convention) {
        self.first_parameter = self.start() as u32 | if convention == Convention::Native { 0 } else { Self::MICROSOFT };
    }

    #[inline]
    fn start(self) -> usize {
        (self.first_parameter & !Self::MICROSOFT) as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArrayLength {
    Unknown,
    Fixed(u64),
    /// Computed at run time into this `U64` local.
    Variable(LocalId),
}

/// Where a type's name comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Structural,
    /// A type of its own with another's representation, as C's `long long` is beside `long`.
    Distinct(Name),
    Enumeration(EnumerationId),
    /// Another name, alignment or aliasing rule for a type.
    Alias {
        name: Option<Name>,
        of: Type,
    },
}

#[derive(Clone, Debug)]
pub struct Record {
    pub name: Option<Name>,
    pub loc: Loc,
    pub is_union: bool,
    pub complete: bool,
    pub size: u64,
    pub align: u64,
    /// The `U64` local that holds the size of a record with a variable-length member.
    pub runtime_size: Option<LocalId>,
    first_field: u32,
    field_count: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub name: Option<Name>,
    pub loc: Loc,
    pub ty: Type,
    /// In bytes. A bit-field starts `bit_offset` bits into this byte.
    pub offset: u64,
    pub bit_offset: u8,
    pub bit_width: Option<u8>,
    pub align_log2: u8,
    pub record: RecordId,
    /// The `U64` local that holds the offset of a field that follows a variable-length one.
    pub runtime_offset: Option<LocalId>,
}

#[derive(Clone, Debug, Default)]
pub struct Enumeration {
    pub name: Option<Name>,
    pub loc: Loc,
    pub complete: bool,
    /// The integer type that it is stored as.
    pub underlying: Type,
    pub constants: Vec<(Name, i128)>,
}

#[derive(Clone, Copy)]
struct Entry {
    kind: TypeKind,
    canonical: Type,
    /// The pointers to this type and to its `const` form, or `void` until someone asks.
    pointers: [Type; 2],
    origin: Origin,
    /// Not for records, whose size may come after their typedefs.
    size: u64,
    /// An array's length or the number of its local, or `u64::MAX` if it is not known.
    length: u64,
    is_length_local: bool,
    /// Zero where a record's own alignment holds.
    align: u32,
    machine: MachineType,
    may_alias: bool,
    variable: bool,
}

const _: () = assert!(size_of::<Entry>() == 64);

pub struct Types {
    entries: Vec<Entry>,
    other_pointers: HashMap<Type, Type>,
    /// The managed pointer to each type that has one.
    pub(crate) managed: HashMap<Type, Type>,
    /// The signature of each closure type.
    pub(crate) closures: HashMap<Type, Type>,
    parameters: Vec<Type>,
    pub records: IdVec<RecordId, Record>,
    pub fields: IdVec<FieldId, Field>,
    pub enumerations: IdVec<EnumerationId, Enumeration>,
}

impl Default for Types {
    fn default() -> Self {
        Self::new()
    }
}

impl Types {
    pub fn new() -> Self {
        let mut types = Self {
            // Room that is never touched costs nothing, while growing copies to fresh pages.
            entries: Vec::with_capacity(4096),
            other_pointers: HashMap::default(),
            managed: HashMap::default(),
            closures: HashMap::default(),
            parameters: Vec::with_capacity(4096),
            records: IdVec::new(),
            fields: IdVec::new(),
            enumerations: IdVec::new(),
        };
        types.add(TypeKind::Void, 1, 1, MachineType::Void);
        types.add(TypeKind::Bool, 1, 1, MachineType::I8);
        for bits in [8, 16, 32, 64, 128] {
            types.int(bits, true);
            types.int(bits, false);
        }
        for format in [FloatFormat::Half, FloatFormat::Single, FloatFormat::Double, FloatFormat::X87, FloatFormat::Quad]
        {
            types.add(TypeKind::Float(format), format.size().into(), format.size().into(), MachineType::float(format));
        }
        types.pointer_to(Type::VOID);
        types
    }

    #[inline]
    fn add(&mut self, kind: TypeKind, size: u64, align: u64, machine: MachineType) -> Type {
        let canonical = Type::nth(self.entries.len() as u32);
        self.entries.push(Entry {
            kind,
            canonical,
            pointers: [Type::VOID; 2],
            origin: Origin::Structural,
            size,
            length: u64::MAX,
            is_length_local: false,
            align: align as u32,
            machine,
            may_alias: false,
            variable: false,
        });
        canonical
    }

    fn copy(&mut self, of: Type, origin: Origin) -> Type {
        self.entries.push(Entry { origin, pointers: [Type::VOID; 2], ..*self.entry(of) });
        Type::nth(self.entries.len() as u32 - 1)
    }

    #[inline(always)]
    fn entry(&self, ty: Type) -> &Entry {
        &self.entries[ty.index()]
    }

    /// A new integer type of up to 128 bits.
    pub fn int(&mut self, bits: u16, signed: bool) -> Type {
        let machine = MachineType::int(u64::from(bits).div_ceil(8));
        self.add(TypeKind::Int { bits, signed }, machine.size().into(), machine.size().into(), machine)
    }

    pub fn distinct(&mut self, like: Type, name: Name) -> Type {
        let ty = self.copy(like, Origin::Distinct(name));
        self.entries[ty.index()].canonical = ty;
        ty
    }

    /// A typedef. It has the qualifiers of what it names.
    pub fn alias(&mut self, of: Type, name: Option<Name>) -> Type {
        self.copy(of, Origin::Alias { name, of }).with(of.qualifiers())
    }

    pub fn with_alignment(&mut self, of: Type, align: u64) -> Type {
        let ty = self.alias(of, None);
        self.entries[ty.index()].align = align as u32;
        ty
    }

    /// Lets accesses of `ty` reach an object of any type. It changes the entry, so make an alias first.
    pub fn allow_aliasing(&mut self, ty: Type) {
        self.entries[ty.index()].may_alias = true;
    }

    #[inline]
    pub fn pointer_to(&mut self, pointee: Type) -> Type {
        match self.entry(pointee).pointers.get(pointee.qualifiers().bits() as usize) {
            Some(&known) if known != Type::VOID => known,
            _ => self.new_pointer(pointee),
        }
    }

    #[inline]
    pub(crate) fn unshared_pointer_to(&mut self, pointee: Type) -> Type {
        self.add(TypeKind::Pointer(pointee), Target::POINTER_SIZE, Target::POINTER_SIZE, MachineType::POINTER)
    }

    fn new_pointer(&mut self, pointee: Type) -> Type {
        if let Some(&known) = self.other_pointers.get(&pointee) {
            return known;
        }
        let pointer = self.unshared_pointer_to(pointee);
        match self.entries[pointee.index()].pointers.get_mut(pointee.qualifiers().bits() as usize) {
            Some(cached) => *cached = pointer,
            None => _ = self.other_pointers.insert(pointee, pointer),
        }
        pointer
    }

    /// The size saturates; one past `i64::MAX` is the caller's to refuse.
    pub fn array_of(&mut self, element: Type, length: ArrayLength) -> Type {
        let count = if let ArrayLength::Fixed(count) = length { count } else { 0 };
        let size = self.size(element).saturating_mul(count);
        let variable = matches!(length, ArrayLength::Variable(_)) || self.has_runtime_size(element);
        let ty = self.add(TypeKind::Array(element), size, self.align(element), MachineType::Void);
        let entry = &mut self.entries[ty.index()];
        (entry.length, entry.is_length_local) = match length {
            ArrayLength::Unknown => (u64::MAX, false),
            ArrayLength::Fixed(count) => (count, false),
            ArrayLength::Variable(local) => (local.index() as u64, true),
        };
        entry.variable = variable;
        ty
    }

    pub fn complex_of(&mut self, part: Type) -> Type {
        self.add(TypeKind::Complex(part), self.size(part) * 2, self.align(part), MachineType::Void)
    }

    pub fn vector_of(&mut self, lane: Type, count: u32) -> Type {
        let size = self.size(lane) * u64::from(count);
        self.add(TypeKind::Vector { lane, count }, size, size.min(1 << 28), MachineType::Void)
    }

    /// There are at most `u16::MAX` parameters.
    #[inline]
    pub fn function(&mut self, result: Type, parameters: &[Type], variadic: bool, prototyped: bool) -> Type {
        let model = FunctionType { result, first_parameter: 0, parameter_count: 0, variadic, prototyped };
        self.function_like(model, parameters)
    }

    /// The type that is `model` in all but its parameters.
    #[inline]
    pub fn function_like(&mut self, model: FunctionType, parameters: &[Type]) -> Type {
        let (first_parameter, parameter_count) = (self.parameters.len() as u32, parameters.len() as u16);
        self.parameters.extend_from_slice(parameters);
        let first_parameter = first_parameter | model.first_parameter & FunctionType::MICROSOFT;
        let function = FunctionType { first_parameter, parameter_count, ..model };
        self.add(TypeKind::Function(function), 1, 1, MachineType::Void)
    }

    /// A record that is incomplete until [`Types::complete_record`].
    pub fn record(&mut self, name: Option<Name>, is_union: bool, loc: Loc) -> (Type, RecordId) {
        let id = self.records.push(Record {
            name,
            loc,
            is_union,
            complete: false,
            size: 0,
            align: 1,
            runtime_size: None,
            first_field: 0,
            field_count: 0,
        });
        (self.add(TypeKind::Record(id), 0, 0, MachineType::Void), id)
    }

    /// `brisk_target::layout` gives the offsets, the size and the alignment.
    pub fn complete_record(&mut self, id: RecordId, fields: &[Field], size: u64, align: u64) {
        let (first_field, field_count) = (self.fields.len() as u32, fields.len() as u32);
        self.fields.extend_from_slice(fields);
        self.records[id] = Record { complete: true, size, align, first_field, field_count, ..self.records[id] };
    }

    /// An enumeration, which is a `U32` until [`Types::complete_enumeration`].
    pub fn enumeration(&mut self, name: Option<Name>, loc: Loc) -> (Type, EnumerationId) {
        let id = self.enumerations.push(Enumeration { name, loc, underlying: Type::U32, ..Default::default() });
        let ty = self.copy(Type::U32, Origin::Enumeration(id));
        self.entries[ty.index()].canonical = ty;
        (ty, id)
    }

    pub fn complete_enumeration(&mut self, ty: Type, id: EnumerationId, underlying: Type) {
        self.enumerations[id].complete = true;
        self.enumerations[id].underlying = underlying;
        let Entry { kind, size, align, machine, .. } = *self.entry(underlying);
        if kind != self.kind(ty) {
            // Typedefs of it that came before its body change with it.
            for entry in self.entries[ty.index()..].iter_mut().filter(|entry| entry.canonical == ty) {
                *entry = Entry { kind, size, align, machine, ..*entry };
            }
        }
    }

    #[inline(always)]
    pub fn kind(&self, ty: Type) -> TypeKind {
        self.entry(ty).kind
    }

    pub fn all(&self) -> impl Iterator<Item = Type> + use<> {
        (0..self.entries.len() as u32).map(Type::nth)
    }

    #[inline]
    pub fn origin(&self, ty: Type) -> Origin {
        self.entry(ty).origin
    }

    /// The type without its qualifiers and without typedef names at the top.
    #[inline(always)]
    pub fn canonical(&self, ty: Type) -> Type {
        self.entry(ty).canonical
    }

    /// The type of a scalar in a register; `Void` for everything else.
    #[inline(always)]
    pub fn machine_type(&self, ty: Type) -> MachineType {
        self.entry(ty).machine
    }

    /// In bytes. `void` and functions have size 1, so that pointers to them can be stepped.
    #[inline]
    pub fn size(&self, ty: Type) -> u64 {
        let entry = self.entry(ty);
        if let TypeKind::Record(id) = entry.kind { self.records[id].size } else { entry.size }
    }

    #[inline]
    pub fn align(&self, ty: Type) -> u64 {
        let entry = self.entry(ty);
        let align = match entry.kind {
            TypeKind::Record(id) if entry.align == 0 => self.records[id].align,
            _ => entry.align.into(),
        };
        if !ty.has(Qualifiers::ATOMIC) {
            return align;
        }
        let size = self.size(ty);
        if size.is_power_of_two() && size <= 16 { align.max(size) } else { align }
    }

    #[inline]
    pub fn has_runtime_size(&self, ty: Type) -> bool {
        let entry = self.entry(ty);
        if let TypeKind::Record(id) = entry.kind { self.records[id].runtime_size.is_some() } else { entry.variable }
    }

    #[inline]
    pub fn may_alias(&self, ty: Type) -> bool {
        self.entry(ty).may_alias
    }

    #[inline]
    pub fn array_length(&self, ty: Type) -> ArrayLength {
        match *self.entry(ty) {
            Entry { length, is_length_local: true, .. } => ArrayLength::Variable(LocalId::new(length as usize)),
            Entry { length: u64::MAX, .. } => ArrayLength::Unknown,
            Entry { length, .. } => ArrayLength::Fixed(length),
        }
    }

    /// The arithmetic of an integer, a `Bool` or a pointer.
    #[inline]
    pub fn int_type(&self, ty: Type) -> Option<IntType> {
        match self.kind(ty) {
            TypeKind::Int { bits, signed } => Some(IntType { bits: bits.into(), signed }),
            TypeKind::Bool => Some(IntType::unsigned(8)),
            TypeKind::Pointer(_) => Some(IntType::unsigned(64)),
            _ => None,
        }
    }

    #[inline]
    pub fn is_signed(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Int { signed: true, .. })
    }

    #[inline]
    pub fn pointee(&self, ty: Type) -> Option<Type> {
        if let TypeKind::Pointer(pointee) = self.kind(ty) { Some(pointee) } else { None }
    }

    #[inline]
    pub fn parameters(&self, function: FunctionType) -> &[Type] {
        &self.parameters[function.start()..][..function.parameter_count.into()]
    }

    #[inline]
    pub fn field_ids(&self, record: RecordId) -> impl DoubleEndedIterator<Item = FieldId> + ExactSizeIterator + use<> {
        let first = self.records[record].first_field as usize;
        (first..first + self.records[record].field_count as usize).map(FieldId::new)
    }
}
