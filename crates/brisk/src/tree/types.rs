//! Types. Each but a record is made only once, so two handles are the same type exactly when they are equal.

use brisk_base::{HashMap, HashSet, with_stack};
use brisk_target::layout::{Member, RecordLayout};
use brisk_tree::{ArrayLength, Field, FieldId, FunctionType, Type as Inner, TypeKind};

use super::{Checked, Module, Placeholder, State, require};

/// No address space is larger.
const LARGEST_OBJECT: u64 = 1 << 47;
/// How deep a message spells a type out.
const SPELLED_DEPTH: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    /// Zero for the types that every module has.
    owner: u32,
    inner: Inner,
}

impl Type {
    pub const VOID: Type = Type::common(Inner::VOID);
    /// One byte that holds 0 or 1. Comparisons give it, and conditions take it.
    pub const BOOL: Type = Type::common(Inner::BOOL);
    pub const I8: Type = Type::common(Inner::I8);
    pub const U8: Type = Type::common(Inner::U8);
    pub const I16: Type = Type::common(Inner::I16);
    pub const U16: Type = Type::common(Inner::U16);
    pub const I32: Type = Type::common(Inner::I32);
    pub const U32: Type = Type::common(Inner::U32);
    pub const I64: Type = Type::common(Inner::I64);
    pub const U64: Type = Type::common(Inner::U64);
    pub const F32: Type = Type::common(Inner::F32);
    pub const F64: Type = Type::common(Inner::F64);
    /// A pointer to [`Type::VOID`].
    pub const POINTER: Type = Type::common(Inner::VOID_POINTER);

    const fn common(inner: Inner) -> Type {
        Type { owner: 0, inner }
    }
}

impl Placeholder for Type {
    const PLACEHOLDER: Type = Type::VOID;
}

/// What a type is made of.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    Void,
    Bool,
    Int {
        bits: u16,
        signed: bool,
    },
    Float {
        bits: u16,
    },
    Pointer {
        to: Type,
        managed: bool,
    },
    Array {
        element: Type,
        length: u64,
    },
    /// A record or a union. It has no fields until it is complete.
    Record {
        fields: Vec<(String, Type)>,
        is_complete: bool,
    },
    Signature {
        parameters: Vec<Type>,
        result: Type,
        variadic: bool,
    },
    Closure {
        signature: Type,
    },
    /// An imported complex number or vector, which can only be passed around.
    Opaque,
}

impl Placeholder for Kind {
    const PLACEHOLDER: Kind = Kind::Void;
}

#[derive(PartialEq, Eq, Hash)]
enum Shape {
    Int(u16, bool),
    Array(Inner, u64),
    Signature(Vec<Inner>, Inner, bool),
    Closure(Inner),
}

#[derive(Default)]
pub(super) struct Interned {
    shapes: HashMap<Shape, Inner>,
    /// The one type that stands for each imported type, which may have another name and qualifiers.
    plain: HashMap<Inner, Inner>,
}

/// Types. Records are laid out, and values are passed, as the target's C does it.
impl Module {
    #[track_caller]
    pub fn pointer_to(&self, pointee: Type) -> Type {
        self.attempt("pointer_to", |state| {
            let pointer = state.unit.types.pointer_to(state.inner(pointee)?);
            Ok(state.outer(pointer))
        })
    }

    /// An array is a value: assigning one copies it.
    #[track_caller]
    pub fn array_of(&self, element: Type, length: u64) -> Type {
        self.attempt("array_of", |state| {
            let element = state.sized(state.inner(element)?)?;
            let size = state.unit.types.size(element).max(1).saturating_mul(length);
            require!(size <= LARGEST_OBJECT, "an array of {length} elements is too large");
            let array = state.intern(Shape::Array(element, length));
            Ok(state.outer(array))
        })
    }

    /// The type of a function.
    #[track_caller]
    pub fn signature(&self, parameters: &[Type], result: Type) -> Type {
        self.attempt("signature", |state| state.signature(parameters, result, false))
    }

    /// The type of a function such as `printf`, which takes any further arguments.
    #[track_caller]
    pub fn variadic_signature(&self, parameters: &[Type], result: Type) -> Type {
        self.attempt("variadic_signature", |state| state.signature(parameters, result, true))
    }

    /// A new record type. Until [`Module::set_fields`] it can only be pointed to, which lets it refer to itself.
    #[track_caller]
    pub fn record(&self, name: &str) -> Type {
        self.attempt("record", |state| state.new_record(name, false))
    }

    /// A record whose fields all start at its first byte.
    #[track_caller]
    pub fn union(&self, name: &str) -> Type {
        self.attempt("union", |state| state.new_record(name, true))
    }

    #[track_caller]
    pub fn set_fields(&self, record: Type, fields: &[(&str, Type)]) {
        self.attempt("set_fields", |state| state.set_fields(state.inner(record)?, fields))
    }

    /// In bytes.
    #[track_caller]
    pub fn size_of(&self, ty: Type) -> u64 {
        self.attempt("size_of", |state| Ok(state.unit.types.size(state.sized(state.inner(ty)?)?)))
    }

    #[track_caller]
    pub fn align_of(&self, ty: Type) -> u64 {
        self.attempt("align_of", |state| Ok(state.unit.types.align(state.sized(state.inner(ty)?)?)))
    }

    #[track_caller]
    pub fn offset_of(&self, record: Type, field: &str) -> u64 {
        self.attempt("offset_of", |state| Ok(state.unit.types.fields[state.field(state.inner(record)?, field)?].offset))
    }

    #[track_caller]
    pub fn kind(&self, ty: Type) -> Kind {
        self.attempt("kind", |state| Ok(state.describe(state.inner(ty)?)))
    }
}

impl State {
    pub(super) fn inner(&self, ty: Type) -> Checked<Inner> {
        require!(ty.owner == 0 || ty.owner == self.owner, "the type belongs to another module");
        Ok(ty.inner)
    }

    pub(super) fn outer(&self, inner: Inner) -> Type {
        Type { owner: if inner.index() < Inner::PREDEFINED as usize { 0 } else { self.owner }, inner }
    }

    pub(super) fn kind(&self, ty: Inner) -> TypeKind {
        self.unit.types.kind(ty)
    }

    fn intern(&mut self, shape: Shape) -> Inner {
        let (types, names) = (&mut self.unit.types, &mut self.names);
        *self.types.shapes.entry(shape).or_insert_with_key(|shape| match *shape {
            Shape::Int(bits, signed) => types.int(bits, signed),
            Shape::Array(element, length) => types.array_of(element, ArrayLength::Fixed(length)),
            Shape::Signature(ref parameters, result, variadic) => types.function(result, parameters, variadic, true),
            Shape::Closure(signature) => types.closure_of(signature, names),
        })
    }

    pub(super) fn closure_of(&mut self, signature: Inner) -> Checked<Inner> {
        require!(!self.function_type(signature)?.variadic, "a closure cannot be variadic");
        self.unit.high_level = true;
        Ok(self.intern(Shape::Closure(signature)))
    }

    pub(super) fn function_type(&self, ty: Inner) -> Checked<FunctionType> {
        let TypeKind::Function(function) = self.kind(ty) else {
            return Err(format!("{} is not a signature", self.spell(ty)));
        };
        Ok(function)
    }

    /// The type itself, if there can be values of it.
    pub(super) fn sized(&self, ty: Inner) -> Checked<Inner> {
        match self.kind(ty) {
            TypeKind::Void => Err("there are no values of type void".into()),
            TypeKind::Function(_) => Err(format!("{} is no type of value: use a pointer to it", self.spell(ty))),
            TypeKind::Record(id) if !self.unit.types.records[id].complete => {
                Err(format!("{} has no fields yet", self.spell(ty)))
            }
            _ => Ok(ty),
        }
    }

    /// The type itself, if a function can take and give values of it.
    pub(super) fn passable(&self, ty: Inner) -> Checked<Inner> {
        require!(!matches!(self.kind(ty), TypeKind::Array(_)), "an array cannot be passed: put it in a record");
        self.sized(ty)
    }

    /// Checks what a call or a definition needs, and a declaration does not.
    pub(super) fn callable(&self, function: FunctionType) -> Checked<Vec<Inner>> {
        if function.result != Inner::VOID {
            self.passable(function.result)?;
        }
        self.unit.types.parameters(function).iter().map(|&ty| self.passable(ty)).collect()
    }

    fn signature(&mut self, parameters: &[Type], result: Type, variadic: bool) -> Checked<Type> {
        // A closure's code has one more.
        require!(parameters.len() < u16::MAX.into(), "{} parameters are too many", parameters.len());
        let check = |ty: &Type| match self.inner(*ty)? {
            record if matches!(self.kind(record), TypeKind::Record(_)) => Ok(record),
            other => self.passable(other),
        };
        let result = if result == Type::VOID { Inner::VOID } else { check(&result)? };
        let parameters = parameters.iter().map(check).collect::<Checked<_>>()?;
        let signature = self.intern(Shape::Signature(parameters, result, variadic));
        Ok(self.outer(signature))
    }

    fn new_record(&mut self, name: &str, is_union: bool) -> Checked<Type> {
        let name = self.name(name)?;
        let (record, _) = self.unit.types.record(name, is_union, self.loc);
        Ok(self.outer(record))
    }

    fn set_fields(&mut self, ty: Inner, members: &[(&str, Type)]) -> Checked<()> {
        let TypeKind::Record(record) = self.kind(ty) else { return Err(format!("{} is not a record", self.spell(ty))) };
        require!(!self.unit.types.records[record].complete, "{} has its fields already", self.spell(ty));
        let mut layout = RecordLayout::new(self.unit.types.records[record].is_union, None);
        let (mut fields, mut seen) = (Vec::with_capacity(members.len()), HashSet::default());
        for &(text, ty) in members {
            require!(!text.is_empty(), "a field needs a name");
            require!(seen.insert(text), "two fields are named '{text}'");
            let (name, ty) = (self.name(text)?, self.sized(self.inner(ty)?)?);
            let is_hidden = self.unit.types.records[record].is_union && self.holds_managed(ty, 0);
            require!(!is_hidden, "the collector cannot follow the pointer in '{text}', since it is in a union");
            let (size, type_align) = (self.unit.types.size(ty), self.unit.types.align(ty));
            let (offset, bit_offset) = layout.place(Member { size, type_align, named: true, ..Member::default() });
            require!(offset + size <= LARGEST_OBJECT, "the record is too large");
            let (loc, align_log2, bit_width) = (self.loc, type_align.trailing_zeros() as u8, None);
            fields.push(Field {
                name,
                loc,
                ty,
                offset,
                bit_offset,
                bit_width,
                align_log2,
                record,
                runtime_offset: None,
            });
        }
        let (size, align) = layout.finish(1);
        self.unit.types.complete_record(record, &fields, size, align);
        Ok(())
    }

    pub(super) fn holds_managed(&self, ty: Inner, depth: u32) -> bool {
        let types = &self.unit.types;
        with_stack(depth, || match types.kind(ty) {
            _ if !self.unit.high_level => false,
            TypeKind::Array(element) => self.holds_managed(element, depth + 1),
            TypeKind::Record(id) => types.field_ids(id).any(|id| self.holds_managed(types.fields[id].ty, depth + 1)),
            _ => types.is_managed(ty),
        })
    }

    /// The named fields of a record. Those of a closure are not the caller's to see.
    pub(super) fn fields(&self, ty: Inner) -> Checked<impl Iterator<Item = FieldId>> {
        let types = &self.unit.types;
        match types.kind(self.sized(ty)?) {
            TypeKind::Record(id) if types.closure_signature(ty).is_none() => {
                Ok(types.field_ids(id).filter(|&field| types.fields[field].name.is_some()))
            }
            _ => Err(format!("{} is not a record", self.spell(ty))),
        }
    }

    pub(super) fn field(&self, record: Inner, text: &str) -> Checked<FieldId> {
        let name = self.names.find(text.as_bytes());
        let found = self.fields(record)?.find(|&field| self.unit.types.fields[field].name == name);
        found.ok_or_else(|| format!("{} has no field '{text}'", self.spell(record)))
    }

    pub(super) fn field_type(&mut self, field: FieldId) -> Inner {
        self.plain(self.unit.types.fields[field].ty, 0)
    }

    pub(super) fn length(&self, array: Inner) -> u64 {
        if let ArrayLength::Fixed(length) = self.unit.types.array_length(array) { length } else { 0 }
    }

    /// The type that this interface has for one that was made elsewhere.
    pub(super) fn plain(&mut self, ty: Inner, depth: u32) -> Inner {
        if let Some(&known) = self.types.plain.get(&ty) {
            return known;
        }
        let kind = self.kind(ty);
        let common = (0..Inner::PREDEFINED).map(Inner::nth).find(|&common| self.kind(common) == kind);
        let plain = with_stack(depth, || match kind {
            TypeKind::Pointer(pointee) if self.unit.types.is_managed(ty) => {
                let pointee = self.plain(pointee, depth + 1);
                self.managed_pointer_to(pointee)
            }
            _ if let Some(signature) = self.unit.types.closure_signature(ty) => {
                let signature = self.plain(signature, depth + 1);
                self.closure_of(signature).unwrap_or(ty)
            }
            _ if let Some(common) = common => common,
            TypeKind::Int { bits, signed } => self.intern(Shape::Int(bits, signed)),
            TypeKind::Pointer(pointee) => {
                let pointee = self.plain(pointee, depth + 1);
                self.unit.types.pointer_to(pointee)
            }
            TypeKind::Array(element) => {
                let element = self.plain(element, depth + 1);
                self.intern(Shape::Array(element, self.length(ty)))
            }
            TypeKind::Function(function) => {
                let mut parameters = self.unit.types.parameters(function).to_vec();
                parameters.iter_mut().for_each(|ty| *ty = self.plain(*ty, depth + 1));
                let result = self.plain(function.result, depth + 1);
                self.intern(Shape::Signature(parameters, result, function.variadic || !function.prototyped))
            }
            _ => self.unit.types.canonical(ty),
        });
        self.types.plain.insert(ty, plain);
        plain
    }

    fn describe(&mut self, ty: Inner) -> Kind {
        let types = &self.unit.types;
        match types.kind(ty) {
            _ if let Some(signature) = types.closure_signature(ty) => {
                Kind::Closure { signature: self.outer(signature) }
            }
            TypeKind::Void => Kind::Void,
            TypeKind::Bool => Kind::Bool,
            TypeKind::Int { bits, signed } => Kind::Int { bits, signed },
            TypeKind::Float(format) => Kind::Float { bits: format.bits() as u16 },
            TypeKind::Pointer(to) => Kind::Pointer { to: self.outer(to), managed: types.is_managed(ty) },
            TypeKind::Array(element) => Kind::Array { element: self.outer(element), length: self.length(ty) },
            TypeKind::Function(function) => Kind::Signature {
                parameters: types.parameters(function).iter().map(|&ty| self.outer(ty)).collect(),
                result: self.outer(function.result),
                variadic: function.variadic,
            },
            TypeKind::Record(id) => {
                let is_complete = types.records[id].complete;
                let fields = Vec::from_iter(self.fields(ty).into_iter().flatten());
                let describe = |field| {
                    let (ty, name) = (self.field_type(field), self.unit.types.fields[field].name?);
                    Some((self.names.text(name).into_owned(), self.outer(ty)))
                };
                Kind::Record { fields: fields.into_iter().filter_map(describe).collect(), is_complete }
            }
            TypeKind::Complex(_) | TypeKind::Vector { .. } => Kind::Opaque,
        }
    }

    /// A type as messages show it.
    pub(super) fn spell(&self, ty: Inner) -> String {
        self.spell_to_depth(ty, SPELLED_DEPTH)
    }

    fn spell_to_depth(&self, ty: Inner, depth: u32) -> String {
        let (types, spell) = (&self.unit.types, |ty| self.spell_to_depth(ty, depth - 1));
        match types.kind(ty) {
            _ if depth == 0 => "...".into(),
            _ if let Some(signature) = types.closure_signature(ty) => format!("closure {}", spell(signature)),
            TypeKind::Void => "void".into(),
            TypeKind::Bool => "bool".into(),
            TypeKind::Int { bits, signed } => format!("{}{bits}", if signed { 'i' } else { 'u' }),
            TypeKind::Float(format) => format!("f{}", format.bits()),
            TypeKind::Pointer(to) => format!("{}*{}", if types.is_managed(ty) { "managed " } else { "" }, spell(to)),
            TypeKind::Array(element) => format!("[{}; {}]", spell(element), self.length(ty)),
            TypeKind::Record(id) => {
                format!("record '{}'", types.records[id].name.map(|name| self.names.text(name)).unwrap_or_default())
            }
            TypeKind::Function(function) => {
                let parameters = types.parameters(function).iter().map(|&ty| spell(ty));
                let parameters = Vec::from_iter(parameters.chain(function.variadic.then(|| "...".into())));
                format!("fn({}) -> {}", parameters.join(", "), spell(function.result))
            }
            TypeKind::Complex(part) => format!("complex {}", spell(part)),
            TypeKind::Vector { lane, count } => format!("<{count} x {}>", spell(lane)),
        }
    }
}
