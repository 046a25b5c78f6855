//! Declaration specifiers (C17 6.7.1 to 6.7.5): the words before the declarators, in any order.
//!
//! Each keyword that is part of a basic type sets one bit, and the set is looked up at the end.

use brisk_target::Arch;

use crate::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    None,
    Typedef,
    Extern,
    Static,
    Auto,
    Register,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Said: u16 {
        const THREAD_LOCAL = 1 << 0;
        const CONSTEXPR = 1 << 1;
        const INLINE = 1 << 2;
        const NORETURN = 1 << 3;
        const ALIGNAS = 1 << 4;
        /// The type is to be that of the initializer.
        const INFERRED = 1 << 5;
        /// No type was named, so it is `int`.
        const IMPLICIT_INT = 1 << 6;
        /// It is an integer type with no word about its sign.
        const SIGN_UNSAID = 1 << 7;
        /// The type is a structure, union or enumeration, named by its keyword.
        const TAG = 1 << 8;
        /// That specifier had a body or declared its tag.
        const NEW_TAG = 1 << 9;
        const GNU_AUTO_TYPE = 1 << 10;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Specifiers {
    pub ty: Type,
    pub loc: Loc,
    pub storage: Storage,
    pub said: Said,
    pub attributes: Attributes,
}

impl Specifiers {
    #[inline(always)]
    pub fn says(&self, said: Said) -> bool {
        self.said.intersects(said)
    }
}

/// One bit for each keyword from `void` to `_Decimal128`.
const fn bit(kind: Kind) -> u32 {
    1 << (kind as u8 - Kind::Void as u8)
}

const VOID: u32 = bit(Kind::Void);
const INT_WORD: u32 = bit(Kind::Int);
const CHAR_WORD: u32 = bit(Kind::Char);
const SECOND_LONG: u32 = 1 << 30;
/// A typedef name, a tag or a `typeof`.
const NAMED: u32 = 1 << 31;
const SIGNS: u32 = bit(Kind::Signed) | bit(Kind::Unsigned);

/// The type that a set of keywords names, leaving aside `_Complex`.
fn basic_type(words: u32) -> Option<Type> {
    use Kind::*;

    const SHORT: u32 = bit(Short);
    const LONG: u32 = bit(Long);
    const TWO_LONGS: u32 = bit(Long) | SECOND_LONG;
    const INT128: u32 = bit(Int128);
    let (sign, rest) = (words & SIGNS, words & !SIGNS);
    let (signed, unsigned) =
        match if rest & (SHORT | LONG) != 0 && rest & bit(Double) == 0 { rest & !INT_WORD } else { rest } {
            _ if sign == SIGNS => return None,
            0 | INT_WORD => (INT, Type::U32),
            CHAR_WORD if sign == 0 => return Some(CHAR),
            CHAR_WORD => (Type::I8, Type::U8),
            SHORT => (Type::I16, Type::U16),
            LONG => (Type::I64, Type::U64),
            TWO_LONGS => (LONG_LONG, UNSIGNED_LONG_LONG),
            INT128 => (Type::I128, Type::U128),
            _ => {
                const OTHERS: [(u32, Type); 11] = [
                    (bit(Void), Type::VOID),
                    (bit(Double), Type::F64),
                    (bit(Float), Type::F32),
                    (LONG | bit(Double), LONG_DOUBLE),
                    (bit(Bool), Type::BOOL),
                    (bit(Float32), FLOAT32),
                    (bit(Float64), FLOAT64),
                    (bit(Float128), Type::F128),
                    (bit(Float32x), FLOAT32X),
                    (bit(Float64x), FLOAT64X),
                    (bit(Float16), Type::F16),
                ];
                return OTHERS.iter().find(|&&(exactly, _)| exactly == words).map(|&(_, ty)| ty);
            }
        };
    Some(if sign == bit(Unsigned) { unsigned } else { signed })
}

#[inline(always)]
fn qualifier(kind: Kind) -> Option<Qualifiers> {
    match kind {
        Kind::Const => Some(Qualifiers::CONST),
        Kind::Volatile => Some(Qualifiers::VOLATILE),
        Kind::Restrict => Some(Qualifiers::RESTRICT),
        Kind::Atomic => Some(Qualifiers::ATOMIC),
        _ => None,
    }
}

impl Parser {
    pub(crate) fn declare_builtin_types(&mut self) {
        let common = [("__builtin_va_list", VA_LIST), ("__int128_t", Type::I128), ("__uint128_t", Type::U128)];
        let own: &[_] = match self.unit.target.arch {
            Arch::X86_64 => &[
                ("__builtin_sysv_va_list", VA_LIST),
                ("__builtin_ms_va_list", self.unit.types.pointer_to(CHAR)),
                ("__float128", Type::F128),
                ("__float80", LONG_DOUBLE),
            ],
            Arch::Aarch64 => &self.aarch64_types(),
        };
        for &(name, ty) in common.iter().chain(own) {
            let name = self.pp.names.intern(name.as_bytes());
            self.scopes.bind(Binding::new(name, Loc::NONE, ty, Meaning::Typedef));
        }
    }

    /// glibc's `<math.h>` declares functions of the vector types. Those of SVE stay incomplete, so none can be called.
    fn aarch64_types(&mut self) -> [(&'static str, Type); 6] {
        let [floats, doubles, predicate] = ["__SVFloat32_t", "__SVFloat64_t", "__SVBool_t"].map(|name| {
            (name, self.unit.types.record(Some(self.pp.names.intern(name.as_bytes())), false, Loc::NONE).0)
        });
        [
            ("__fp16", self.unit.types.distinct(Type::F16, self.pp.names.intern(b"__fp16"))),
            ("__Float32x4_t", self.vector_type(Type::F32, 4)),
            ("__Float64x2_t", self.vector_type(Type::F64, 2)),
            floats,
            doubles,
            predicate,
        ]
    }

    #[inline(always)]
    fn starts_specifier(&self, token: Token, last: Kind) -> bool {
        match token.kind {
            Kind::Identifier => self.scopes.typedef(token.name()).is_some(),
            kind => (Kind::Void as u8..=last as u8).contains(&(kind as u8)),
        }
    }

    #[inline(always)]
    pub(crate) fn starts_specifiers(&self, token: Token) -> bool {
        self.starts_specifier(token, Kind::Noreturn)
    }

    #[inline(always)]
    pub(crate) fn starts_type_name(&self, token: Token) -> bool {
        self.starts_specifier(token, Kind::Attribute)
    }

    /// The type name of a compound literal may have a storage class (C23 6.5.3.6).
    #[inline(always)]
    pub(crate) fn starts_literal_type_name(&self, token: Token) -> bool {
        self.starts_specifier(token, Kind::Constexpr)
    }

    pub(crate) fn next_starts_type_name(&mut self) -> bool {
        let next = self.peek();
        self.starts_literal_type_name(next)
    }

    /// Whether the current identifier is not declared but stands where only a type can.
    #[inline(always)]
    pub(crate) fn at_unknown_type(&mut self) -> bool {
        let is_unknown = |id| self.scopes[id].meaning == Meaning::Undeclared;
        self.at(Kind::Identifier)
            && self.scopes.find(self.token.name()).is_none_or(is_unknown)
            && matches!(self.peek().kind, Kind::Identifier | Kind::Star | Kind::Const | Kind::Volatile)
    }

    #[cold]
    fn unknown_type(&mut self) -> Type {
        let token = self.take();
        if self.scopes.find(token.name()).is_none_or(|id| self.scopes[id].meaning != Meaning::Undeclared) {
            let hint = match self.scopes.find_tag(token.name()).map(|tag| self.scopes[tag].ty) {
                Some(ty) => self.format("; did you mean {}?", &[ty.into()]),
                None => self.suggest_name(token.name(), |meaning| meaning == Meaning::Typedef),
            };
            self.grammar_error(
                token.loc,
                &self.format("unknown type name {}{}", &[token.name().into(), (&hint).into()]),
            );
            self.scopes.bind(Binding::new(token.name(), token.loc, ERROR, Meaning::Undeclared));
        }
        self.muted = true;
        ERROR
    }

    /// Reads qualifiers and attributes, as after a `*`.
    #[inline(always)]
    pub(super) fn qualifier_list(&mut self, attributes: &mut Attributes) -> Qualifiers {
        let mut qualifiers = Qualifiers::empty();
        loop {
            match qualifier(self.token.kind) {
                Some(one) => self.add_qualifier(&mut qualifiers, one),
                None if self.at(Kind::Attribute) => self.attribute_specifier(attributes),
                None => return qualifiers,
            }
        }
    }

    #[inline]
    fn add_qualifier(&mut self, qualifiers: &mut Qualifiers, one: Qualifiers) {
        let token = self.take();
        if qualifiers.contains(one) {
            self.requires(Standard::C99, token.loc, "repeating a qualifier");
        } else if one == Qualifiers::ATOMIC {
            self.requires(Standard::C11, token.loc, "'_Atomic'");
        }
        *qualifiers |= one;
    }

    /// Reads specifiers where the grammar needs some, so that any name must be meant as a type.
    #[inline(always)]
    pub(super) fn required_specifiers(&mut self, attributes: Attributes, what: &str) -> Specifiers {
        if self.starts_specifiers(self.token) {
            return self.specifiers(attributes);
        }
        if !self.at(Kind::Identifier) {
            self.expected(what);
        }
        let ty = if self.at(Kind::Identifier) { self.unknown_type() } else { ERROR };
        self.qualifier_list(&mut Attributes::default());
        Specifiers { ty, loc: self.token.loc, storage: Storage::None, said: Said::empty(), attributes }
    }

    /// Reads specifiers, after any `attributes` that came first.
    #[inline(never)]
    pub(crate) fn specifiers(&mut self, attributes: Attributes) -> Specifiers {
        use Kind::*;
        let mut result =
            Specifiers { ty: INT, loc: self.token.loc, storage: Storage::None, said: Said::empty(), attributes };
        let (mut words, mut qualifiers, mut has_auto, mut width) = (0, Qualifiers::empty(), false, 0);
        loop {
            let token = self.token;
            if token.kind < Identifier {
                break;
            }
            let word = match token.kind {
                Identifier if words != 0 => break,
                Identifier => {
                    if let Some(id) = self.scopes.typedef(token.name()) {
                        result.ty = self.use_typedef(id);
                    } else if self.at_unknown_type() {
                        result.ty = self.unknown_type();
                    } else {
                        break;
                    }
                    NAMED
                }
                Long if words & bit(Long) != 0 => {
                    self.advance();
                    SECOND_LONG
                }
                BitInt => {
                    width = self.bit_int_width();
                    bit(BitInt)
                }
                kind if kind <= Decimal128 => {
                    self.advance();
                    bit(kind)
                }
                Struct | Union | Enum => {
                    let (ty, is_new) = self.nested(if token.kind == Enum {
                        Self::enumeration_specifier
                    } else {
                        Self::record_specifier
                    });
                    result.ty = ty;
                    result.said |= if is_new { Said::TAG | Said::NEW_TAG } else { Said::TAG };
                    if is_new
                        && !self.at(Kind::Semicolon)
                        && self.declarators.list_depth == 0
                        && self.starts_another_declaration()
                    {
                        self.supply_semicolon();
                    }
                    NAMED
                }
                Typeof | TypeofUnqual => {
                    result.ty = self.nested(Self::typeof_specifier);
                    NAMED
                }
                AutoType => {
                    self.advance();
                    result.said |= Said::INFERRED | Said::GNU_AUTO_TYPE;
                    NAMED
                }
                Atomic if self.peek().kind == LeftParen => {
                    result.ty = self.nested(Self::atomic_specifier);
                    NAMED
                }
                kind => {
                    match (kind, qualifier(kind)) {
                        (_, Some(one)) => self.add_qualifier(&mut qualifiers, one),
                        (Attribute, _) => self.attribute_specifier(&mut result.attributes),
                        (Alignas, _) => self.alignment_specifier(&mut result),
                        (Auto, _) if self.standard >= Standard::C23 && !has_auto => has_auto = self.eat(Auto),
                        _ if kind <= Noreturn => self.storage_specifier(&mut result),
                        _ => break,
                    }
                    continue;
                }
            };
            if words & word != 0 {
                self.conflicting_specifiers(token, word);
            }
            words |= word;
        }
        self.type_attributes(&mut result.attributes);
        if has_auto {
            self.settle_auto(&mut result, words == 0);
        }
        if words != NAMED {
            result.ty = self.keyword_type(&mut result, words, width);
        }
        if !qualifiers.is_empty() {
            if words == NAMED && self.pedantic() && self.deep_qualifiers(result.ty).intersects(qualifiers) {
                self.requires(Standard::C99, result.loc, "repeating a qualifier");
            }
            result.ty = self.qualified(result.ty, qualifiers, result.loc);
        }
        result
    }

    /// Whether what follows the body of a structure, union or enumeration can only be a second type.
    fn starts_another_declaration(&mut self) -> bool {
        match self.token.kind {
            Kind::Identifier => {
                self.scopes.typedef(self.token.name()).is_some()
                    && matches!(self.peek().kind, Kind::Identifier | Kind::Star)
            }
            Kind::Static | Kind::Extern | Kind::Typedef => {
                let next = self.peek();
                (Kind::Void..=Kind::Enum).contains(&next.kind)
            }
            kind => (Kind::Void..=Kind::Enum).contains(&kind),
        }
    }

    #[inline]
    fn use_typedef(&mut self, id: BindingId) -> Type {
        self.scopes[id].flags |= BindingFlags::USED;
        if self.scopes[id].flags.intersects(BindingFlags::DEPRECATED | BindingFlags::FAULTY) {
            self.muted |= self.scopes[id].flags.contains(BindingFlags::FAULTY);
            self.check_deprecated(id, self.token.loc);
        }
        self.advance();
        self.scopes[id].ty
    }

    #[cold]
    fn conflicting_specifiers(&mut self, token: Token, word: u32) {
        match word {
            NAMED => self.grammar_error(token.loc, "two or more data types in declaration specifiers"),
            SECOND_LONG => self.grammar_error(token.loc, "'long long long' is too long"),
            _ => self.grammar_error(token.loc, &format!("duplicate '{}'", token.kind.text())),
        }
    }

    #[inline]
    fn keyword_type(&mut self, result: &mut Specifiers, words: u32, width: u16) -> Type {
        const USUAL: u32 = (bit(Kind::Complex) - 1) & !bit(Kind::Bool);
        if words & SIGNS == 0 {
            result.said |= Said::SIGN_UNSAID;
        }
        match words {
            VOID => return Type::VOID,
            INT_WORD => return INT,
            CHAR_WORD => return CHAR,
            _ => {}
        }
        match basic_type(words) {
            Some(ty) if words != 0 && (words & !USUAL == 0 || !self.pedantic()) => ty,
            _ => self.unusual_type(result, words, width),
        }
    }

    #[inline(never)]
    fn unusual_type(&mut self, result: &mut Specifiers, words: u32, width: u16) -> Type {
        use Kind::*;
        let (loc, has, real) = (result.loc, |kind| words & bit(kind) != 0, words & !bit(Complex));
        if words == 0 && !result.says(Said::INFERRED) {
            result.said |= Said::IMPLICIT_INT;
        }
        if let Some(kind) = [Imaginary, Float128x, Decimal32, Decimal64, Decimal128].into_iter().find(|&kind| has(kind))
        {
            return invalid!(self, loc, "{} is not supported", kind).ty;
        }
        let part = match real & !SIGNS {
            0 if words == bit(Complex) => {
                self.extension(loc, "plain '_Complex' meaning 'double _Complex'");
                Some(Type::F64)
            }
            rest if rest == bit(BitInt) && real & SIGNS != SIGNS => {
                if width == 1 && !has(Unsigned) {
                    error!(self, loc, "a signed '_BitInt' must have at least 2 bits");
                }
                Some(self.integer_of_width(width, !has(Unsigned), true))
            }
            _ => basic_type(real),
        };
        let Some(part) = part.filter(|&part| !has(Complex) || part != Type::VOID && part != Type::BOOL && !has(BitInt))
        else {
            self.grammar_error(loc, "invalid combination of type specifiers");
            return ERROR;
        };
        if words & SECOND_LONG != 0 && self.standard < Standard::C99 {
            warning!(self, LongLong, loc, "ISO C90 does not support 'long long'");
        } else if has(Bool) || has(Complex) {
            self.requires(Standard::C99, loc, if has(Bool) { "boolean types" } else { "complex types" });
        } else if has(Int128) {
            self.extension(loc, "'__int128'");
        } else if (bit(Float16)..SECOND_LONG).contains(&real) {
            self.requires(Standard::C23, loc, "the '_FloatN' types");
        }
        if has(Complex) && self.is_integer(part) {
            self.extension(loc, "complex integer types");
        }
        if has(Complex) { self.complex_type(part) } else { part }
    }

    #[inline(never)]
    fn bit_int_width(&mut self) -> u16 {
        let loc = self.take().loc;
        self.requires(Standard::C23, loc, "'_BitInt'");
        self.expect(Kind::LeftParen);
        let width = self.integer_constant("the width of '_BitInt'").map_or(8, |(width, _)| width);
        self.expect(Kind::RightParen);
        if !(1..=128).contains(&width) {
            error!(self, loc, "the width of '_BitInt' must be from 1 to 128, not {}", width);
        }
        width.clamp(1, 128) as u16
    }

    /// Adds qualifiers to a type that may have them (C17 6.7.3p2 and p3).
    #[inline]
    pub(super) fn qualified(&mut self, ty: Type, qualifiers: Qualifiers, loc: Loc) -> Type {
        if qualifiers == Qualifiers::CONST && !self.is_array(ty) && !self.is_function(ty) {
            return ty.with(qualifiers);
        }
        let pointee = self.unit.types.pointee(self.innermost_element(ty));
        if qualifiers.contains(Qualifiers::RESTRICT) && pointee.is_none_or(|pointee| self.is_function(pointee)) {
            error!(self, loc, "invalid use of 'restrict' on {}", ty);
        } else if qualifiers.contains(Qualifiers::ATOMIC) && (self.is_array(ty) || self.is_function(ty)) {
            error!(self, loc, "'_Atomic' cannot qualify {}", ty);
        } else if self.is_function(ty) {
            self.extension(loc, "qualified function types");
            return ty;
        }
        qualify(&mut self.unit.types, ty, qualifiers)
    }

    fn storage_specifier(&mut self, result: &mut Specifiers) {
        let token = self.take();
        let (storage, said) = match token.kind {
            Kind::Extern => (Storage::Extern, Said::empty()),
            Kind::Static => (Storage::Static, Said::empty()),
            Kind::Typedef => (Storage::Typedef, Said::empty()),
            Kind::Register => (Storage::Register, Said::empty()),
            Kind::Auto => (Storage::Auto, Said::empty()),
            Kind::Inline => return result.said.insert(Said::INLINE),
            Kind::Noreturn => {
                self.requires(Standard::C11, token.loc, "'_Noreturn'");
                return result.said.insert(Said::NORETURN);
            }
            Kind::Constexpr => (Storage::None, Said::CONSTEXPR),
            _ => (Storage::None, Said::THREAD_LOCAL),
        };
        if said == Said::THREAD_LOCAL && self.pp.names.bytes(token.name()) != b"__thread" {
            self.requires(Standard::C11, token.loc, "'_Thread_local'");
        }
        let repeats = result.says(said) || storage != Storage::None && result.storage != Storage::None;
        result.said |= said;
        if result.storage == Storage::None {
            result.storage = storage;
        }
        let clashes = match result.storage {
            _ if !result.says(Said::THREAD_LOCAL | Said::CONSTEXPR) => false,
            _ if result.said.contains(Said::THREAD_LOCAL | Said::CONSTEXPR) => true,
            Storage::None | Storage::Static => false,
            Storage::Extern => result.says(Said::CONSTEXPR),
            Storage::Auto | Storage::Register => result.says(Said::THREAD_LOCAL),
            Storage::Typedef => true,
        };
        if repeats || clashes {
            self.grammar_error(token.loc, "multiple storage classes in declaration specifiers");
        }
    }

    /// In C23, `auto` with no type asks for the initializer's, and may then go with a storage class.
    #[inline(never)]
    fn settle_auto(&mut self, result: &mut Specifiers, infers: bool) {
        if infers && result.storage != Storage::Typedef {
            result.said |= Said::INFERRED;
        } else if result.storage != Storage::None || result.says(Said::THREAD_LOCAL | Said::CONSTEXPR) {
            self.grammar_error(result.loc, "multiple storage classes in declaration specifiers");
        } else {
            result.storage = Storage::Auto;
        }
    }

    /// C17 6.7.5.
    #[inline(never)]
    fn alignment_specifier(&mut self, result: &mut Specifiers) {
        let loc = self.take().loc;
        self.requires(Standard::C11, loc, "'_Alignas'");
        self.expect(Kind::LeftParen);
        let align = if self.starts_type_name(self.token) {
            let ty = self.nested(Self::unevaluated_type_name);
            if self.is_void(ty) || self.is_function(ty) {
                warning!(self, Pedantic, loc, "invalid application of '_Alignas' to {}", ty);
            } else if !self.is_complete(ty) {
                error!(self, loc, "invalid application of '_Alignas' to the incomplete type {}", ty);
            }
            Some(self.unit.types.align(ty) as u32)
        } else {
            self.requested_alignment()
        };
        self.expect(Kind::RightParen);
        result.said |= Said::ALIGNAS;
        if let Some(align) = align.filter(|&align| align > 0) {
            self.attributes.add(&mut result.attributes, Valued::Alignas(align), loc);
        }
    }

    /// C17 6.7.2.4.
    fn atomic_specifier(&mut self) -> Type {
        let loc = self.take().loc;
        self.requires(Standard::C11, loc, "'_Atomic'");
        self.expect(Kind::LeftParen);
        let ty = self.type_name();
        self.expect(Kind::RightParen);
        if !ty.qualifiers().is_empty() {
            error!(self, loc, "'_Atomic' applied to the qualified type {}", ty);
        }
        self.qualified(ty, Qualifiers::ATOMIC, loc)
    }

    /// C23 6.7.3.6.
    fn typeof_specifier(&mut self) -> Type {
        let keyword = self.take();
        self.expect(Kind::LeftParen);
        let ty = if self.starts_type_name(self.token) {
            self.type_name()
        } else {
            let operand = self.unevaluated(Self::expression);
            if operand.has(Traits::BIT_FIELD) {
                error!(self, operand.loc, "'typeof' applied to a bit-field");
            } else if operand.form != Form::Name && self.is_variably_modified(operand.ty) {
                let effect = self.effects_of(operand);
                self.expressions.lengths.push(effect);
            }
            operand.ty
        };
        self.expect(Kind::RightParen);
        if keyword.kind == Kind::TypeofUnqual { unqualify(&mut self.unit.types, ty) } else { ty }
    }
}
