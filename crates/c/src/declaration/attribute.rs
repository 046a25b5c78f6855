//! Attributes, in GNU C's syntax and in C23's (C23 6.7.13).
//!
//! Most attributes are one bit. The few that carry a value form a linked list in a shared store, so
//! [`Attributes`] is a small `Copy` value, and a declarator can add to those of its specifiers without
//! copying them. To add an attribute, add a row to [`effect`] and read it where it applies.

use brisk_symbols::{DEFAULT_PRIORITY, TlsModel, Visibility};

use crate::prelude::*;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Marks: u32 {
        const PACKED = 1 << 0;
        const UNUSED = 1 << 1;
        const WEAK = 1 << 2;
        const GNU_INLINE = 1 << 3;
        const MAY_ALIAS = 1 << 4;
        const TRANSPARENT = 1 << 5;
        const FALLTHROUGH = 1 << 6;
        const WARN_UNUSED_RESULT = 1 << 7;
        const NODISCARD = 1 << 8;
        const COMMON = 1 << 9;
        const NO_COMMON = 1 << 10;
        /// Among the values is a mode, a vector size or a calling convention.
        const CHANGES_TYPE = 1 << 11;
        /// Among the values is a deprecation.
        const DEPRECATED = 1 << 12;
        /// One of C23's own attributes, which may appear only in certain places.
        const STANDARD = 1 << 13;
        const NO_STACK_PROTECTOR = 1 << 14;
        /// Some were written in C23's syntax.
        const BRACKETS = 1 << 15;
        /// Among the values is an attribute that a plugin reads.
        const EXTRA = 1 << 16;
        const GCC_LAYOUT = 1 << 17;
        const MICROSOFT_LAYOUT = 1 << 18;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FormatKind {
    Printf,
    Scanf,
    Strftime,
}

/// An attribute with what its arguments say. Parameters are numbered from one.
#[derive(Clone, Copy, Debug)]
pub enum Valued {
    Aligned(u32),
    Alignas(u32),
    Mode(Name),
    VectorSize(u32),
    MicrosoftConvention,
    Section(Name),
    Alias(Name),
    Ifunc(Name),
    WeakReference(Option<Name>),
    Symver(Name),
    Visibility(Visibility),
    TlsModel(TlsModel),
    Constructor(u16),
    Destructor(u16),
    Cleanup(SymbolId),
    Copy(SymbolId),
    Target(Name),
    Optimize(Name),
    Deprecated {
        message: Option<Name>,
        unavailable: bool,
    },
    /// A call that is not optimized away is reported with this message.
    Forbidden {
        message: Name,
        is_error: bool,
    },
    Format {
        kind: FormatKind,
        string: u16,
        first: u16,
    },
    FormatArgument(u16),
    /// A bit for each parameter.
    Nonnull(u32),
    /// The parameters whose product is the size of the result, or one and a zero.
    AllocationSize([u8; 2]),
    /// An index into the unit's attributes.
    Extra(u32),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Attributes {
    pub symbol: SymbolFlags,
    pub marks: Marks,
    /// The last of its values, counting from one.
    last: u32,
}

impl Attributes {
    #[inline]
    pub fn has(&self, marks: Marks) -> bool {
        self.marks.intersects(marks)
    }

    #[inline]
    pub fn has_values(&self) -> bool {
        self.last != 0
    }
}

/// How to read an attribute's arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reader {
    Aligned,
    Mode,
    VectorSize,
    MicrosoftConvention,
    Section,
    Alias,
    Ifunc,
    WeakReference,
    Symver,
    Visibility,
    TlsModel,
    Constructor,
    Destructor,
    Cleanup,
    Copy,
    Target,
    Optimize,
    Deprecated,
    Unavailable,
    Error,
    Warning,
    Format,
    FormatArgument,
    Nonnull,
    AllocationSize,
    Malloc,
    StorageOrder,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    Symbol(SymbolFlags),
    Mark(Marks),
    Value(Reader),
    /// It is a hint or a promise that nothing here needs.
    None,
    /// It would change what the program means, and is not implemented.
    Unsupported,
    /// It is passed over in silence, though `__has_attribute` denies it so that headers do without it.
    Tolerated,
    /// Unsupported, but system headers have it on functions that no code of ours calls.
    SystemOnly,
    /// A plugin reads it.
    Extra,
    Unknown,
}

fn without_underscores(name: &[u8]) -> &[u8] {
    name.strip_prefix(b"__").and_then(|rest| rest.strip_suffix(b"__")).unwrap_or(name)
}

fn effect(name: &[u8]) -> Effect {
    use Effect::{Mark, Symbol, Value};
    match str::from_utf8(without_underscores(name)).unwrap_or_default() {
        "always_inline" => Symbol(SymbolFlags::ALWAYS_INLINE),
        "artificial" => Symbol(SymbolFlags::ARTIFICIAL),
        "cold" => Symbol(SymbolFlags::COLD),
        "const" => Symbol(SymbolFlags::CONST),
        "force_align_arg_pointer" => Symbol(SymbolFlags::REALIGNS_STACK),
        "hot" => Symbol(SymbolFlags::HOT),
        "naked" => Symbol(SymbolFlags::NAKED | SymbolFlags::NO_INLINE | SymbolFlags::NO_INTERPROCEDURAL),
        "noinline" => Symbol(SymbolFlags::NO_INLINE),
        "noipa" => Symbol(SymbolFlags::NO_INLINE | SymbolFlags::NO_INTERPROCEDURAL),
        "noreturn" | "volatile" => Symbol(SymbolFlags::NO_RETURN),
        "pure" => Symbol(SymbolFlags::PURE),
        "retain" => Symbol(SymbolFlags::USED | SymbolFlags::RETAINED),
        "returns_twice" => Symbol(SymbolFlags::RETURNS_TWICE),
        "used" => Symbol(SymbolFlags::USED),
        "common" => Mark(Marks::COMMON),
        "fallthrough" => Mark(Marks::FALLTHROUGH),
        "gcc_struct" => Mark(Marks::GCC_LAYOUT),
        "ms_struct" => Mark(Marks::MICROSOFT_LAYOUT),
        "gnu_inline" => Mark(Marks::GNU_INLINE),
        "may_alias" => Mark(Marks::MAY_ALIAS),
        "no_stack_protector" => Mark(Marks::NO_STACK_PROTECTOR),
        "nocommon" => Mark(Marks::NO_COMMON),
        "packed" => Mark(Marks::PACKED),
        "transparent_union" => Mark(Marks::TRANSPARENT),
        "unused" => Mark(Marks::UNUSED),
        "warn_unused_result" => Mark(Marks::WARN_UNUSED_RESULT),
        "weak" | "weak_import" => Mark(Marks::WEAK),
        "alias" => Value(Reader::Alias),
        "aligned" => Value(Reader::Aligned),
        "alloc_size" => Value(Reader::AllocationSize),
        "cleanup" => Value(Reader::Cleanup),
        "constructor" => Value(Reader::Constructor),
        "copy" => Value(Reader::Copy),
        "deprecated" => Value(Reader::Deprecated),
        "destructor" => Value(Reader::Destructor),
        "error" => Value(Reader::Error),
        "format" => Value(Reader::Format),
        "format_arg" => Value(Reader::FormatArgument),
        "ifunc" => Value(Reader::Ifunc),
        "malloc" => Value(Reader::Malloc),
        "mode" => Value(Reader::Mode),
        "ms_abi" => Value(Reader::MicrosoftConvention),
        "nonnull" => Value(Reader::Nonnull),
        "optimize" => Value(Reader::Optimize),
        "scalar_storage_order" => Value(Reader::StorageOrder),
        "section" => Value(Reader::Section),
        "symver" => Value(Reader::Symver),
        "target" => Value(Reader::Target),
        "tls_model" => Value(Reader::TlsModel),
        "unavailable" => Value(Reader::Unavailable),
        "vector_size" => Value(Reader::VectorSize),
        "visibility" => Value(Reader::Visibility),
        "warning" => Value(Reader::Warning),
        "weakref" => Value(Reader::WeakReference),
        "access"
        | "alloc_align"
        | "assume_aligned"
        | "cdecl"
        | "cf_check"
        | "designated_init"
        | "externally_visible"
        | "fastcall"
        | "flatten"
        | "leaf"
        | "no_address_safety_analysis"
        | "no_icf"
        | "no_instrument_function"
        | "no_profile_instrument_function"
        | "no_reorder"
        | "no_sanitize"
        | "no_sanitize_address"
        | "no_sanitize_coverage"
        | "no_sanitize_thread"
        | "no_sanitize_undefined"
        | "no_split_stack"
        | "no_stack_limit"
        | "nocf_check"
        | "noclone"
        | "nonstring"
        | "noplt"
        | "nothrow"
        | "regparm"
        | "returns_nonnull"
        | "sentinel"
        | "simd"
        | "stack_protect"
        | "stdcall"
        | "sysv_abi"
        | "tainted_args"
        | "target_clones"
        | "thiscall"
        | "uninitialized"
        | "warn_if_not_aligned" => Effect::None,
        "interrupt" | "no_caller_saved_registers" | "patchable_function_entry" => Effect::Unsupported,
        "availability" => Effect::Tolerated,
        "aarch64_vector_pcs" => Effect::SystemOnly,
        _ => Effect::Unknown,
    }
}

/// One of C23's own attributes, with the date that `__has_c_attribute` gives for it.
fn standard_effect(name: &[u8]) -> Option<(Effect, u32)> {
    Some(match without_underscores(name) {
        b"deprecated" => (Effect::Value(Reader::Deprecated), 201904),
        b"fallthrough" => (Effect::Mark(Marks::FALLTHROUGH), 201904),
        b"maybe_unused" => (Effect::Mark(Marks::UNUSED), 201904),
        b"nodiscard" => (Effect::Mark(Marks::NODISCARD), 202003),
        b"noreturn" | b"_Noreturn" => (Effect::Symbol(SymbolFlags::NO_RETURN), 202202),
        b"reproducible" | b"unsequenced" => (Effect::None, 202207),
        _ => return None,
    })
}

/// The value of `__has_attribute`, or of `__has_c_attribute`.
pub fn version(scope: Option<&[u8]>, name: &[u8], standard_only: bool) -> u32 {
    let gnu = || {
        let effect = effect(name);
        let is_known = matches!(effect, Effect::Symbol(_) | Effect::Mark(_) | Effect::Value(_) | Effect::None);
        u32::from(is_known && effect != Effect::Value(Reader::StorageOrder))
    };
    match (scope.map(without_underscores), standard_effect(name)) {
        (Some(b"gnu"), _) => gnu(),
        (None, Some((_, date))) if standard_only || gnu() != 0 => date,
        (None, None) if !standard_only => gnu(),
        _ => 0,
    }
}

pub fn visibility_named(name: &[u8]) -> Option<Visibility> {
    Some(match name {
        b"default" => Visibility::Default,
        b"protected" => Visibility::Protected,
        b"hidden" => Visibility::Hidden,
        b"internal" => Visibility::Internal,
        _ => return None,
    })
}

/// The largest alignment that an object file can record.
const LARGEST_ALIGNMENT: i128 = 1 << 28;
const RECENT: usize = 64;

pub struct Store {
    /// Each with its place and the value before it.
    values: Vec<(Valued, Loc, u32)>,
    /// Headers repeat a few attributes thousands of times, so their spelling is looked at once.
    recent: [Option<(Name, Effect)>; RECENT],
}

impl Default for Store {
    fn default() -> Self {
        Self { values: Vec::new(), recent: [None; RECENT] }
    }
}

impl Store {
    /// Forgets every value, between external declarations.
    #[inline]
    pub fn clear(&mut self) {
        self.values.clear();
    }

    pub fn add(&mut self, attributes: &mut Attributes, value: Valued, loc: Loc) {
        self.values.push((value, loc, attributes.last));
        attributes.last = self.values.len() as u32;
    }

    /// In the order in which they were written.
    pub fn values(&self, attributes: &Attributes) -> SmallVec<[(Valued, Loc); 4]> {
        let entry = |number: u32| self.values.get(number.checked_sub(1)? as usize);
        let entries = std::iter::successors(entry(attributes.last), |&&(_, _, before)| entry(before));
        let mut values: SmallVec<_> = entries.map(|&(value, loc, _)| (value, loc)).collect();
        values.reverse();
        values
    }

    /// The strictest alignment that they ask for, or zero.
    #[inline]
    pub fn alignment(&self, attributes: &Attributes) -> u64 {
        if !attributes.has_values() {
            return 0;
        }
        let asked = |(value, _)| if let Valued::Aligned(align) | Valued::Alignas(align) = value { align } else { 0 };
        self.values(attributes).into_iter().map(asked).max().unwrap_or(0).into()
    }
}

impl Parser {
    #[inline(always)]
    pub(crate) fn at_standard_attributes(&mut self) -> bool {
        self.at(Kind::LeftBracket) && self.peek().kind == Kind::LeftBracket
    }

    /// Reads any attributes, in either syntax.
    #[inline(always)]
    pub(crate) fn any_attributes(&mut self, attributes: &mut Attributes) {
        while self.at(Kind::Attribute) || self.at_standard_attributes() {
            self.attribute_specifier(attributes);
        }
    }

    #[inline(always)]
    pub(crate) fn gnu_attributes(&mut self, attributes: &mut Attributes) {
        while self.at(Kind::Attribute) {
            self.attribute_specifier(attributes);
        }
    }

    /// Reads attributes in C23's syntax that belong to a type, where none of C23's own may stand.
    #[inline(always)]
    pub(crate) fn type_attributes(&mut self, attributes: &mut Attributes) {
        while self.at_standard_attributes() {
            self.standard_attributes(attributes, true);
        }
    }

    pub(crate) fn attribute_specifier(&mut self, attributes: &mut Attributes) {
        if !self.eat(Kind::Attribute) {
            return self.standard_attributes(attributes, false);
        }
        self.expect(Kind::LeftParen);
        self.expect(Kind::LeftParen);
        loop {
            if self.token.kind.is_word() {
                let token = self.take();
                let (name, slot) = (token.name(), token.name().index() % RECENT);
                let effect = match self.attributes.recent[slot] {
                    Some((known, effect)) if known == name => effect,
                    _ => {
                        let effect = self.scoped_effect(None, name);
                        self.attributes.recent[slot].insert((name, effect)).1
                    }
                };
                self.attribute(token, effect, attributes);
            }
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        self.expect(Kind::RightParen);
        self.expect(Kind::RightParen);
    }

    /// A plugin may read an attribute that means nothing to the compiler, but cannot take over one that does.
    fn scoped_effect(&self, scope: Option<Name>, name: Name) -> Effect {
        let (scope, name) = (scope.map(|scope| self.pp.names.bytes(scope)), self.pp.names.bytes(name));
        match if scope.is_none_or(|scope| without_underscores(scope) == b"gnu") {
            effect(name)
        } else {
            Effect::Unknown
        } {
            Effect::Unknown | Effect::None if self.pp.options.has_extra_attribute(scope, name) => Effect::Extra,
            effect => effect,
        }
    }

    /// Its arguments are strings, integer constant expressions and words that mean nothing else.
    #[cold]
    fn extra_attribute(&mut self, token: Token, attributes: &mut Attributes) {
        let mut arguments = Vec::new();
        if self.eat(Kind::LeftParen) {
            while !self.at(Kind::RightParen) {
                let is_word = self.at(Kind::Identifier) && matches!(self.peek().kind, Kind::Comma | Kind::RightParen);
                let meaning =
                    is_word.then(|| self.scopes.find(self.token.name())).flatten().map(|id| self.scopes[id].meaning);
                arguments.extend(match self.token.kind {
                    Kind::String => Some(AttributeArgument::String(self.plain_string().to_vec())),
                    _ if is_word && !matches!(meaning, Some(Meaning::Enumerator(_) | Meaning::WideEnumerator(_))) => {
                        Some(AttributeArgument::Word(self.take().name()))
                    }
                    _ => self.attribute_number().map(AttributeArgument::Integer),
                });
                if !self.eat(Kind::Comma) {
                    break;
                }
            }
            self.expect(Kind::RightParen);
        }
        let plain = without_underscores(self.pp.names.bytes(token.name())).to_vec();
        attributes.marks |= Marks::EXTRA;
        self.attributes.add(attributes, Valued::Extra(self.unit.attributes.len() as u32), token.loc);
        let name = self.pp.names.intern(&plain);
        self.unit.attributes.push(Attribute { name, loc: token.loc, arguments, subjects: Vec::new() });
    }

    fn standard_attributes(&mut self, attributes: &mut Attributes, of_type: bool) {
        self.requires(Standard::C23, self.token.loc, "'[[]]' attributes");
        attributes.marks |= Marks::BRACKETS;
        self.advance();
        self.advance();
        loop {
            if self.token.kind.is_word() {
                self.standard_attribute(attributes, of_type);
            }
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        self.expect(Kind::RightBracket);
        self.expect(Kind::RightBracket);
    }

    fn standard_attribute(&mut self, attributes: &mut Attributes, of_type: bool) {
        let first = self.take();
        if self.eat(Kind::ColonColon)
            || self.at(Kind::Colon) && self.peek().kind == Kind::Colon && self.eat(Kind::Colon) && self.eat(Kind::Colon)
        {
            if !self.token.kind.is_word() {
                return self.expected("an identifier");
            }
            let token = self.take();
            return self.attribute(token, self.scoped_effect(Some(first.name()), token.name()), attributes);
        }
        let effect = standard_effect(self.pp.names.bytes(first.name())).map_or(Effect::Unknown, |(effect, _)| effect);
        if !matches!(effect, Effect::Unknown | Effect::None) {
            if of_type {
                warning!(self, Extension, first.loc, "{} attribute ignored", first.name());
                return self.attribute(first, Effect::None, attributes);
            }
            attributes.marks |= Marks::STANDARD;
        }
        if effect == Effect::Unknown && self.pp.diagnostics.options.pedantic_errors {
            warning!(self, Pedantic, first.loc, "{} attribute ignored", first.name());
            return self.attribute(first, Effect::None, attributes);
        } else if effect != Effect::Unknown && self.at(Kind::LeftParen) && self.peek().kind == Kind::RightParen {
            error!(self, first.loc, "the parentheses of attribute {} must be left out if they are empty", first.name());
        } else if effect == Effect::Mark(Marks::NODISCARD) && self.eat(Kind::LeftParen) {
            self.message_string();
            self.expect(Kind::RightParen);
        }
        self.attribute(first, effect, attributes);
    }

    fn attribute(&mut self, token: Token, effect: Effect, attributes: &mut Attributes) {
        let is_read = |reader| match reader {
            Reader::Nonnull => self.enabled(Warning::Nonnull),
            Reader::Format | Reader::FormatArgument => self.enabled(Warning::Format),
            Reader::AllocationSize => self.pp.options.code.optimizes(),
            _ => reader != Reader::Malloc,
        };
        match effect {
            Effect::Symbol(flags) => attributes.symbol |= flags,
            Effect::Mark(marks) => attributes.marks |= marks,
            // With arguments it only names the function that frees the result.
            Effect::Value(Reader::Malloc) if !self.at(Kind::LeftParen) => attributes.symbol |= SymbolFlags::MALLOC,
            Effect::Value(reader) if is_read(reader) => {
                return self.nested(|parser| parser.valued_attribute(token, reader, attributes));
            }
            Effect::Value(_) | Effect::None | Effect::Tolerated => {}
            Effect::SystemOnly if self.pp.diagnostics.sources.in_system_header(token.loc) => {}
            Effect::Extra => return self.nested(|parser| parser.extra_attribute(token, attributes)),
            Effect::Unsupported | Effect::SystemOnly => {
                error!(self, token.loc, "the {} attribute is not supported", token.name())
            }
            Effect::Unknown => warning!(self, Attributes, token.loc, "{} attribute directive ignored", token.name()),
        }
        if self.at(Kind::LeftParen) {
            if matches!(effect, Effect::Symbol(_) | Effect::Mark(_)) && self.peek().kind != Kind::RightParen {
                error!(self, token.loc, "wrong number of arguments for the {} attribute", token.name());
            }
            self.skip_balanced(Kind::LeftParen, Kind::RightParen, |_| {});
        }
    }

    fn valued_attribute(&mut self, token: Token, reader: Reader, attributes: &mut Attributes) {
        let opened = self.eat(Kind::LeftParen);
        let value = match reader {
            _ if opened && !self.at(Kind::RightParen) => self.attribute_arguments(token, reader),
            Reader::Aligned => Some(Valued::Aligned(brisk_target::Target::STACK_ALIGN as u32)),
            Reader::MicrosoftConvention => Some(Valued::MicrosoftConvention),
            Reader::WeakReference => Some(Valued::WeakReference(None)),
            Reader::Constructor => Some(Valued::Constructor(DEFAULT_PRIORITY)),
            Reader::Destructor => Some(Valued::Destructor(DEFAULT_PRIORITY)),
            Reader::Nonnull => Some(Valued::Nonnull(u32::MAX)),
            Reader::Deprecated | Reader::Unavailable => {
                Some(Valued::Deprecated { message: None, unavailable: reader == Reader::Unavailable })
            }
            _ => {
                error!(self, token.loc, "wrong number of arguments for the {} attribute", token.name());
                None
            }
        };
        if opened {
            self.expect(Kind::RightParen);
        }
        let Some(value) = value else { return };
        match value {
            Valued::Mode(_) | Valued::VectorSize(_) | Valued::MicrosoftConvention => {
                attributes.marks |= Marks::CHANGES_TYPE
            }
            Valued::Deprecated { .. } => attributes.marks |= Marks::DEPRECATED,
            _ => {}
        }
        self.attributes.add(attributes, value, token.loc);
    }

    fn attribute_arguments(&mut self, token: Token, reader: Reader) -> Option<Valued> {
        let loc = self.token.loc;
        let value = match reader {
            Reader::Aligned => return self.requested_alignment().filter(|&align| align > 0).map(Valued::Aligned),
            Reader::Mode => self.attribute_word().map(Valued::Mode),
            Reader::VectorSize => self.attribute_number().map(Valued::VectorSize),
            Reader::MicrosoftConvention => None,
            Reader::Section => Some(Valued::Section(self.interned_string())),
            Reader::Alias => Some(Valued::Alias(self.interned_string())),
            Reader::Ifunc => Some(Valued::Ifunc(self.interned_string())),
            Reader::WeakReference => Some(Valued::WeakReference(Some(self.interned_string()))),
            Reader::Symver => Some(Valued::Symver(self.interned_string())),
            Reader::Visibility => visibility_named(self.plain_string()).map(Valued::Visibility),
            Reader::TlsModel => match self.plain_string() {
                b"global-dynamic" => Some(Valued::TlsModel(TlsModel::GlobalDynamic)),
                b"local-dynamic" => Some(Valued::TlsModel(TlsModel::LocalDynamic)),
                b"initial-exec" => Some(Valued::TlsModel(TlsModel::InitialExec)),
                b"local-exec" => Some(Valued::TlsModel(TlsModel::LocalExec)),
                _ => None,
            },
            Reader::Constructor => self.attribute_number().map(Valued::Constructor),
            Reader::Destructor => self.attribute_number().map(Valued::Destructor),
            Reader::Cleanup | Reader::Copy => {
                let operand = self.assignment_expression();
                match self.body[operand.expr].kind {
                    ExprKind::Global(symbol) if reader == Reader::Copy => Some(Valued::Copy(symbol)),
                    ExprKind::Global(symbol) if self.is_function(operand.ty) => Some(Valued::Cleanup(symbol)),
                    _ => None,
                }
            }
            Reader::Target => Some(Valued::Target(self.option_list())),
            Reader::Optimize => Some(Valued::Optimize(self.option_list())),
            Reader::Deprecated | Reader::Unavailable | Reader::Error | Reader::Warning => {
                let text = self.message_string();
                let message = self.pp.names.intern(text.as_bytes());
                Some(match reader {
                    Reader::Error | Reader::Warning => Valued::Forbidden { message, is_error: reader == Reader::Error },
                    _ => Valued::Deprecated { message: Some(message), unavailable: reader == Reader::Unavailable },
                })
            }
            Reader::Format => return self.format_attribute(),
            Reader::FormatArgument => self.attribute_number().map(Valued::FormatArgument),
            Reader::Nonnull => {
                let mut mask = 0;
                loop {
                    mask |= self.attribute_number::<u32>().and_then(|number| 1u32.checked_shl(number)).unwrap_or(0);
                    if !self.eat(Kind::Comma) {
                        break Some(Valued::Nonnull(mask));
                    }
                }
            }
            Reader::AllocationSize => {
                let first = self.attribute_number();
                let second = if self.eat(Kind::Comma) { self.attribute_number() } else { Some(0) };
                // gcc only warns of a number that names no parameter.
                return Some(Valued::AllocationSize([first?, second?]));
            }
            Reader::StorageOrder | Reader::Malloc => {
                if self.plain_string() != b"little-endian" {
                    error!(self, loc, "only the little-endian {} is supported", token.name());
                }
                return None;
            }
        };
        if value.is_none() {
            error!(self, loc, "invalid argument for the {} attribute", token.name());
        }
        value
    }

    fn attribute_word(&mut self) -> Option<Name> {
        let name = self.expect_identifier()?.name();
        let plain = without_underscores(self.pp.names.bytes(name)).to_vec();
        Some(self.pp.names.intern(&plain))
    }

    fn attribute_number<N: TryFrom<i128>>(&mut self) -> Option<N> {
        self.integer_constant("the attribute's argument").and_then(|(value, _)| N::try_from(value).ok())
    }

    /// Strings and numbers, joined by commas.
    fn option_list(&mut self) -> Name {
        let mut text = Vec::new();
        loop {
            match self.at(Kind::String) {
                true => text.extend_from_slice(self.plain_string()),
                false => text.extend(format!("O{}", self.attribute_number::<u32>().unwrap_or(0)).bytes()),
            }
            if !self.eat(Kind::Comma) {
                return self.pp.names.intern(&text);
            }
            text.push(b',');
        }
    }

    fn format_attribute(&mut self) -> Option<Valued> {
        let archetype = self.attribute_word()?;
        let [string, first] = [(); 2].map(|()| {
            self.expect(Kind::Comma);
            self.attribute_number()
        });
        let name = self.pp.names.bytes(archetype);
        let kind = match name.strip_prefix(b"gnu_").unwrap_or(name) {
            b"printf" => FormatKind::Printf,
            b"scanf" => FormatKind::Scanf,
            b"strftime" => FormatKind::Strftime,
            _ => return None,
        };
        Some(Valued::Format { kind, string: string?, first: first? })
    }

    /// Reads an alignment, which may be zero to ask for nothing (C17 6.7.5p3).
    pub(crate) fn requested_alignment(&mut self) -> Option<u32> {
        let loc = self.token.loc;
        match self.integer_constant("requested alignment")?.0 {
            align if align > LARGEST_ALIGNMENT => {
                error!(self, loc, "requested alignment {} exceeds the maximum, {}", align, LARGEST_ALIGNMENT)
            }
            align if align == 0 || align > 0 && align.count_ones() == 1 => return Some(align as u32),
            align => error!(self, loc, "requested alignment {} is not a positive power of 2", align),
        }
        None
    }
}
