//! C's types (C17 6.2.5), as a view of the tree's.
//!
//! The tree knows types by representation. C has more: `char` beside `signed char`, `long long` beside
//! `long`. Those are made first, in a fixed order, so each has a constant. [`CTypes`] then asks the
//! standard's questions of any type.

pub mod arithmetic;
pub mod compatible;
pub mod print;

use brisk_base::{Loc, Names};
use brisk_target::{Arch, abi};
use brisk_tree::{ArrayLength, EnumerationId, Field, FunctionType, Origin, Qualifiers, Type, TypeKind, Types, Unit};

pub const INT: Type = Type::I32;
pub const SIZE: Type = Type::U64;
pub const PTRDIFF: Type = Type::I64;
pub const CHAR: Type = Type::nth(Type::PREDEFINED);
pub const LONG_LONG: Type = Type::nth(Type::PREDEFINED + 1);
pub const UNSIGNED_LONG_LONG: Type = Type::nth(Type::PREDEFINED + 2);
pub const LONG_DOUBLE: Type = Type::nth(Type::PREDEFINED + 3);
pub const FLOAT32: Type = Type::nth(Type::PREDEFINED + 4);
pub const FLOAT64: Type = Type::nth(Type::PREDEFINED + 5);
pub const FLOAT32X: Type = Type::nth(Type::PREDEFINED + 6);
pub const FLOAT64X: Type = Type::nth(Type::PREDEFINED + 7);
pub const NULLPTR: Type = Type::nth(Type::PREDEFINED + 8);
/// The type of something that has already been reported. It acts as an `int`.
pub const ERROR: Type = Type::nth(Type::PREDEFINED + 9);
/// What holds the state of a `va_list`: a record, or on Apple silicon a pointer. On x86-64 the list is an array of one.
pub const VA_LIST_STATE: Type = Type::nth(Type::PREDEFINED + 10);
pub const VA_LIST: Type = Type::nth(Type::PREDEFINED + 11);

/// Adds the types that the constants above name.
pub fn predefine(unit: &mut Unit, names: &mut Names, char_is_signed: Option<bool>) {
    use brisk_base::float::FloatFormat;
    let long_double = match unit.target.long_double() {
        FloatFormat::X87 => Type::F80,
        FloatFormat::Quad => Type::F128,
        _ => Type::F64,
    };
    let types = &mut unit.types;
    for (like, name) in [
        (if char_is_signed.unwrap_or(unit.target.char_is_signed()) { Type::I8 } else { Type::U8 }, "char"),
        (Type::I64, "long long"),
        (Type::U64, "unsigned long long"),
        (long_double, "long double"),
        (Type::F32, "_Float32"),
        (Type::F64, "_Float64"),
        (Type::F64, "_Float32x"),
        (long_double, "_Float64x"),
        (Type::VOID_POINTER, "nullptr_t"),
        (Type::I32, "<error>"),
    ] {
        types.distinct(like, names.intern(name.as_bytes()));
    }
    let state = match unit.target.arch {
        Arch::X86_64 => {
            use abi::va_list::{INTEGER_OFFSET, OVERFLOW_AREA, SAVE_AREA, VECTOR_OFFSET};
            let fields = [
                ("gp_offset", Type::U32, INTEGER_OFFSET),
                ("fp_offset", Type::U32, VECTOR_OFFSET),
                ("overflow_arg_area", Type::VOID_POINTER, OVERFLOW_AREA),
                ("reg_save_area", Type::VOID_POINTER, SAVE_AREA),
            ];
            built_in_record(types, names, "__va_list_tag", fields, abi::va_list::SIZE)
        }
        Arch::Aarch64 if unit.target.is_macos() => types.pointer_to(CHAR),
        Arch::Aarch64 => {
            use abi::aapcs64::va_list::{INTEGER_OFFSET, INTEGER_TOP, STACK, VECTOR_OFFSET, VECTOR_TOP};
            let fields = [
                ("__stack", Type::VOID_POINTER, STACK),
                ("__gr_top", Type::VOID_POINTER, INTEGER_TOP),
                ("__vr_top", Type::VOID_POINTER, VECTOR_TOP),
                ("__gr_offs", INT, INTEGER_OFFSET),
                ("__vr_offs", INT, VECTOR_OFFSET),
            ];
            built_in_record(types, names, "__va_list", fields, abi::aapcs64::va_list::SIZE)
        }
    };
    let list = match unit.target.arch {
        Arch::X86_64 => types.array_of(state, ArrayLength::Fixed(1)),
        Arch::Aarch64 => types.alias(state, None),
    };
    debug_assert_eq!((state, list), (VA_LIST_STATE, VA_LIST));
}

fn built_in_record<const COUNT: usize>(
    types: &mut Types,
    names: &mut Names,
    tag: &str,
    fields: [(&str, Type, i32); COUNT],
    size: u64,
) -> Type {
    let (ty, record) = types.record(Some(names.intern(tag.as_bytes())), false, Loc::NONE);
    let fields = fields.map(|(name, ty, offset)| Field {
        name: Some(names.intern(name.as_bytes())),
        loc: Loc::NONE,
        ty,
        offset: offset as u64,
        bit_offset: 0,
        bit_width: None,
        align_log2: types.align(ty).trailing_zeros() as u8,
        record,
        runtime_offset: None,
    });
    types.complete_record(record, &fields, size, 8);
    ty
}

/// The standard's classes of types.
pub trait CTypes {
    fn types(&self) -> &Types;

    #[inline(always)]
    fn is_void(&self, ty: Type) -> bool {
        matches!(self.types().kind(ty), TypeKind::Void)
    }

    #[inline(always)]
    fn is_integer(&self, ty: Type) -> bool {
        matches!(self.types().kind(ty), TypeKind::Int { .. } | TypeKind::Bool)
    }

    #[inline(always)]
    fn is_floating(&self, ty: Type) -> bool {
        matches!(self.types().kind(ty), TypeKind::Float(_))
    }

    #[inline(always)]
    fn is_real(&self, ty: Type) -> bool {
        matches!(self.types().kind(ty), TypeKind::Int { .. } | TypeKind::Bool | TypeKind::Float(_))
    }

    #[inline(always)]
    fn is_complex(&self, ty: Type) -> bool {
        matches!(self.types().kind(ty), TypeKind::Complex(_))
    }

    #[inline(always)]
    fn is_arithmetic(&self, ty: Type) -> bool {
        self.is_real(ty) || self.is_complex(ty)
    }

    /// `nullptr_t` counts too.
    #[inline(always)]
    fn is_pointer(&self, ty: Type) -> bool {
        matches!(self.types().kind(ty), TypeKind::Pointer(_))
    }

    #[inline(always)]
    fn is_nullptr(&self, ty: Type) -> bool {
        self.types().canonical(ty) == NULLPTR
    }

    #[inline(always)]
    fn is_scalar(&self, ty: Type) -> bool {
        self.is_arithmetic(ty) || self.is_pointer(ty)
    }

    #[inline(always)]
    fn is_vector(&self, ty: Type) -> bool {
        matches!(self.types().kind(ty), TypeKind::Vector { .. })
    }

    #[inline(always)]
    fn is_array(&self, ty: Type) -> bool {
        matches!(self.types().kind(ty), TypeKind::Array(_))
    }

    #[inline(always)]
    fn is_record(&self, ty: Type) -> bool {
        matches!(self.types().kind(ty), TypeKind::Record(_))
    }

    #[inline(always)]
    fn is_function(&self, ty: Type) -> bool {
        matches!(self.types().kind(ty), TypeKind::Function(_))
    }

    #[inline(always)]
    fn as_function(&self, ty: Type) -> Option<FunctionType> {
        if let TypeKind::Function(function) = self.types().kind(ty) { Some(function) } else { None }
    }

    #[inline]
    fn as_enumeration(&self, ty: Type) -> Option<EnumerationId> {
        let types = self.types();
        if let Origin::Enumeration(id) = types.origin(types.canonical(ty)) { Some(id) } else { None }
    }

    /// The real type that corresponds to an arithmetic one.
    #[inline]
    fn real_part(&self, ty: Type) -> Type {
        if let TypeKind::Complex(part) = self.types().kind(ty) { part } else { ty }
    }

    fn is_character(&self, ty: Type) -> bool {
        matches!(self.types().canonical(ty), CHAR | Type::I8 | Type::U8)
    }

    fn is_unsized_array(&self, ty: Type) -> bool {
        self.is_array(ty) && self.types().array_length(ty) == ArrayLength::Unknown
    }

    /// Whether it is an object type whose size is known, at least at run time.
    #[inline(always)]
    fn is_complete(&self, ty: Type) -> bool {
        let types = self.types();
        match types.kind(ty) {
            TypeKind::Void | TypeKind::Function(_) => false,
            TypeKind::Record(id) => types.records[id].complete,
            TypeKind::Array(_) => types.array_length(ty) != ArrayLength::Unknown,
            TypeKind::Int { .. } => self.as_enumeration(ty).is_none_or(|id| types.enumerations[id].complete),
            _ => true,
        }
    }

    /// What is left of an array type when all its dimensions are taken off.
    #[inline]
    fn innermost_element(&self, mut ty: Type) -> Type {
        while let TypeKind::Array(element) = self.types().kind(ty) {
            ty = element;
        }
        ty
    }

    /// An array has the qualifiers of its elements (C23 6.7.4.1).
    #[inline]
    fn deep_qualifiers(&self, ty: Type) -> Qualifiers {
        self.innermost_element(ty).qualifiers()
    }

    /// Whether a variable length is part of how the type is derived (C17 6.7.6p3).
    fn is_variably_modified(&self, mut ty: Type) -> bool {
        let types = self.types();
        while !types.has_runtime_size(ty) {
            ty = match types.kind(ty) {
                TypeKind::Pointer(next) | TypeKind::Array(next) => next,
                TypeKind::Function(function) => function.result,
                _ => return false,
            };
        }
        true
    }
}

impl CTypes for Types {
    #[inline(always)]
    fn types(&self) -> &Types {
        self
    }
}

/// Adds qualifiers. Those of an array go to its elements (C17 6.7.3p10).
#[inline]
pub fn qualify(types: &mut Types, ty: Type, qualifiers: Qualifiers) -> Type {
    if qualifiers.is_empty() || !types.is_array(ty) {
        return ty.with(qualifiers);
    }
    requalify_array(types, ty, types.deep_qualifiers(ty) | qualifiers)
}

/// Drops the qualifiers, also from an array's elements.
pub fn unqualify(types: &mut Types, ty: Type) -> Type {
    if types.is_array(ty) { requalify_array(types, ty, Qualifiers::empty()) } else { ty.unqualified() }
}

fn requalify_array(types: &mut Types, array: Type, qualifiers: Qualifiers) -> Type {
    if types.deep_qualifiers(array) == qualifiers {
        return array;
    }
    let (mut lengths, mut element) = (Vec::new(), array);
    while let TypeKind::Array(inner) = types.kind(element) {
        lengths.push(types.array_length(element));
        element = inner;
    }
    let element = element.unqualified().with(qualifiers);
    let rebuilt = lengths.into_iter().rfold(element, |inner, length| types.array_of(inner, length));
    if types.align(rebuilt) == types.align(array) { rebuilt } else { types.with_alignment(rebuilt, types.align(array)) }
}
