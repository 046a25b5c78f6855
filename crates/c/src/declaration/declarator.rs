//! Declarators (C17 6.7.6) and type names (C17 6.7.7).
//!
//! A declarator is read from the outside in and then from the name outward, while its type is built
//! in the opposite order. So its derivations are pushed on a shared stack, nearest to the name first,
//! and applied as they are popped. Nothing is allocated and nothing recurses.

use super::parameter::Prototype;
use super::specifier::{Said, Specifiers, Storage};
use crate::cursor::DEEPEST_NESTING;
use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Context {
    Declaration,
    Member,
    /// The name is optional.
    Parameter,
    /// There is no name.
    TypeName,
}

#[derive(Clone, Copy)]
pub(super) enum Derivation {
    Pointer(Qualifiers),
    /// Qualifiers and `static` are for the pointer that a parameter becomes.
    Array {
        length: ArrayLength,
        qualifiers: Qualifiers,
        is_static: bool,
    },
    /// Its parameters' types are on their own stack, from `first` on.
    Function {
        first: u32,
        variadic: bool,
        prototyped: bool,
    },
}

#[derive(Default)]
pub struct Stacks {
    derivations: Vec<Derivation>,
    /// The pointers inside parentheses that are still open. `None` is a parenthesis.
    prefixes: Vec<Option<Qualifiers>>,
    pub(super) parameter_types: Vec<Type>,
    /// The parameters that have no name, by their place on the stack of types.
    pub(super) unnamed: Vec<(usize, Loc)>,
    /// The parameters of the last declarator that may begin a function's definition.
    pub(super) prototype: Prototype,
    /// Where the parameter list that is being read has a `[*]`.
    pub(super) star: Option<Loc>,
    /// How many parameter lists are open.
    pub(super) list_depth: u32,
}

#[derive(Clone, Copy)]
pub struct Declarator {
    pub name: Option<Name>,
    /// That of the name, or of where it would be.
    pub loc: Loc,
    pub ty: Type,
    /// Its own, and those of the specifiers.
    pub attributes: Attributes,
    /// It ends in a parameter list of its own, so a body may follow.
    pub has_parameters: bool,
    /// That list is of names only.
    pub has_identifier_list: bool,
    /// It is a parameter that was declared as an array.
    pub was_array: bool,
    pub asm_name: Option<Name>,
}

/// No object may be larger than a pointer difference can say.
pub const LARGEST_OBJECT: u64 = i64::MAX as u64;

impl Parser {
    #[inline(always)]
    pub(super) fn declarator(&mut self, specifiers: &Specifiers, context: Context) -> Declarator {
        let mut result = Declarator {
            name: None,
            loc: self.token.loc,
            ty: specifiers.ty,
            attributes: specifiers.attributes,
            has_parameters: false,
            has_identifier_list: false,
            was_array: false,
            asm_name: None,
        };
        while self.eat(Kind::Star) {
            let qualifiers = self.pointer_qualifiers(&mut result.attributes);
            result.ty = self.pointer_type(result.ty, qualifiers, result.loc);
        }
        if !self.at(Kind::LeftParen) {
            self.declared_name(&mut result, context);
        }
        if matches!(self.token.kind, Kind::LeftParen | Kind::LeftBracket) {
            self.derived(&mut result, context);
        }
        result
    }

    #[inline(always)]
    fn pointer_qualifiers(&mut self, attributes: &mut Attributes) -> Qualifiers {
        self.type_attributes(attributes);
        self.qualifier_list(attributes)
    }

    #[inline(always)]
    fn pointer_type(&mut self, pointee: Type, qualifiers: Qualifiers, loc: Loc) -> Type {
        if qualifiers.contains(Qualifiers::RESTRICT) && self.is_function(pointee) {
            error!(self, loc, "invalid use of 'restrict' on a pointer to a function");
        }
        self.unit.types.pointer_to(pointee).with(qualifiers)
    }

    #[inline(always)]
    fn declared_name(&mut self, result: &mut Declarator, context: Context) {
        result.loc = self.token.loc;
        if self.at(Kind::Identifier) && context != Context::TypeName {
            result.name = Some(self.take().name());
        } else if matches!(context, Context::Declaration | Context::Member) {
            self.expected("an identifier or '('");
        }
    }

    /// Reads the parentheses, arrays and parameter lists of a declarator, and applies them.
    #[inline(never)]
    fn derived(&mut self, result: &mut Declarator, context: Context) {
        let stacks = &self.declarators;
        let (first_derivation, first_prefix) = (stacks.derivations.len(), stacks.prefixes.len());
        if result.name.is_none() {
            self.prefixes(result, context, first_prefix);
        }
        loop {
            let count = self.declarators.derivations.len() - first_derivation;
            if count > DEEPEST_NESTING as usize {
                self.too_deep();
            }
            let kind = self.token.kind;
            let derivation = match kind {
                Kind::LeftParen => {
                    self.advance();
                    let may_be_defined = count == 0 && context == Context::Declaration;
                    result.has_parameters |= count == 0;
                    self.nested(|parser| parser.parameter_list(result, may_be_defined))
                }
                Kind::LeftBracket if self.at_standard_attributes() => {
                    match count {
                        0 => self.attribute_specifier(&mut result.attributes),
                        _ => self.type_attributes(&mut result.attributes),
                    }
                    continue;
                }
                Kind::LeftBracket => self.nested(|parser| parser.array_suffix(result.name, context)),
                _ if self.declarators.prefixes.len() == first_prefix => break,
                _ => match self.declarators.prefixes.pop().flatten() {
                    Some(qualifiers) => Derivation::Pointer(qualifiers),
                    None => {
                        self.expect(Kind::RightParen);
                        continue;
                    }
                },
            };
            self.declarators.derivations.push(derivation);
        }
        for index in (first_derivation..self.declarators.derivations.len()).rev() {
            let is_adjusted = index == first_derivation && context == Context::Parameter;
            result.ty = self.apply(self.declarators.derivations[index], result, is_adjusted);
        }
        self.declarators.derivations.truncate(first_derivation);
    }

    /// Reads the opening parentheses and the pointers in them, up to and with the name.
    fn prefixes(&mut self, result: &mut Declarator, context: Context, first_prefix: usize) {
        while self.declarators.prefixes.len() - first_prefix <= DEEPEST_NESTING as usize {
            let prefix = if self.at(Kind::LeftParen) && self.opens_declarator(context) {
                self.advance();
                self.gnu_attributes(&mut result.attributes);
                None
            } else if self.eat(Kind::Star) {
                Some(self.pointer_qualifiers(&mut result.attributes))
            } else {
                return self.declared_name(result, context);
            };
            self.declarators.prefixes.push(prefix);
        }
        self.too_deep();
    }

    /// Whether the current parenthesis groups, where it could also begin a list of parameters.
    fn opens_declarator(&mut self, context: Context) -> bool {
        if matches!(context, Context::Declaration | Context::Member) {
            return true;
        }
        let mut next = self.peek();
        if matches!(next.kind, Kind::Attribute | Kind::LeftBracket) {
            let mut passed = vec![self.take()];
            while self.at(Kind::Attribute) {
                passed.push(self.take());
                self.skip_balanced(Kind::LeftParen, Kind::RightParen, |token| passed.push(token));
            }
            next = if self.at_standard_attributes() { Token::END } else { self.token };
            self.replay(&passed);
        }
        match next.kind {
            Kind::Identifier => context == Context::Parameter && self.scopes.typedef(next.name()).is_none(),
            kind => matches!(kind, Kind::Star | Kind::LeftParen | Kind::LeftBracket),
        }
    }

    /// C17 6.7.6.2.
    #[inline(never)]
    fn array_suffix(&mut self, name: Option<Name>, context: Context) -> Derivation {
        let loc = self.take().loc;
        let mut is_static = self.eat(Kind::Static);
        let qualifiers = self.qualifier_list(&mut Attributes::default());
        is_static = is_static || self.eat(Kind::Static);
        let length = if self.at(Kind::RightBracket) && !is_static {
            ArrayLength::Unknown
        } else if self.at(Kind::Star) && self.peek().kind == Kind::RightBracket && !is_static {
            self.advance();
            self.requires(Standard::C99, loc, "'[*]' array declarators");
            if self.declarators.list_depth == 0 {
                error!(self, loc, "'[*]' is allowed only in a function prototype");
            } else if context == Context::Parameter {
                self.declarators.star = Some(loc);
            }
            ArrayLength::Variable(self.temporary(SIZE, loc))
        } else {
            let size = self.statically(self.scopes.at_file_scope(), Self::assignment_expression);
            self.array_length(size, name)
        };
        self.expect(Kind::RightBracket);
        Derivation::Array { length, qualifiers, is_static }
    }

    fn array_length(&mut self, size: Operand, name: Option<Name>) -> ArrayLength {
        let mut size = self.value(size);
        let at = at(size.loc).since(size.loc);
        if !self.is_integer(size.ty) || !self.is_complete(size.ty) {
            error!(self, at, "size of array {} has the non-integer type {}", name, size.ty);
            return ArrayLength::Fixed(1);
        }
        if !self.is_known(size.expr) && self.scopes.at_file_scope() {
            size = self.folded(size, false).with(Traits::FOLDED);
        }
        let is_variable = size.has(Traits::NOT_CONSTANT) && self.pedantic() && !self.scopes.at_file_scope();
        let Some(length) = self.known(size).filter(|&length| !is_variable || length < 0) else {
            self.requires(Standard::C99, size.loc, "variable length arrays");
            warning!(self, Vla, at, "variable length array {} is used", name);
            return ArrayLength::Variable(self.computed_length(size).0);
        };
        match u64::try_from(length) {
            Err(_) if length < 0 && self.unit.types.is_signed(size.ty) => {
                error!(self, at, "size of array {} is negative", name)
            }
            Ok(length @ ..=LARGEST_OBJECT) => {
                if length == 0 {
                    self.extension(size.loc, "arrays of size zero");
                } else if size.has(Traits::FOLDED) && (self.scopes.at_file_scope() || self.standard < Standard::C99) {
                    warning!(self, Pedantic, at, "size of array {} is not an integer constant expression", name);
                } else if size.has(Traits::OVERFLOWED) {
                    warning!(self, Pedantic, at, "overflow in constant expression");
                }
                return ArrayLength::Fixed(length);
            }
            _ => error!(self, at, "size of array {} is too large", name),
        }
        ArrayLength::Fixed(1)
    }

    /// Has a size computed into a local when the type's declaration is reached.
    pub(super) fn computed_length(&mut self, value: Operand) -> (LocalId, Operand) {
        let (local, expr) = (self.temporary(SIZE, value.loc), self.convert(value, SIZE));
        let place = self.node(SIZE, ExprKind::Local(local), value.loc);
        let assignment = self.body.expr(SIZE, ExprKind::Assign(place.expr, expr));
        self.expressions.lengths.push(assignment);
        if self.function.name.is_some() || self.declarators.list_depth > 0 {
            self.function.nesting.lengths.push(local);
        }
        (local, place)
    }

    #[inline]
    fn apply(&mut self, derivation: Derivation, declarator: &mut Declarator, is_adjusted: bool) -> Type {
        let Declarator { ty, name, loc, .. } = *declarator;
        match derivation {
            Derivation::Pointer(qualifiers) => self.pointer_type(ty, qualifiers, loc),
            Derivation::Array { length, qualifiers, is_static } => {
                if is_static || !qualifiers.is_empty() {
                    self.requires(Standard::C99, loc, "'static' or qualifiers in parameter array declarators");
                    if !is_adjusted {
                        error!(
                            self,
                            loc, "'static' or qualifiers in an array declarator that is not a parameter's outermost"
                        );
                    }
                }
                let array = self.array_type(ty, length, name, loc);
                declarator.was_array = is_adjusted;
                if is_adjusted { self.pointer_type(ty, qualifiers, loc) } else { array }
            }
            Derivation::Function { first, variadic, prototyped } => {
                let mut result = ty.unqualified();
                if self.is_array(ty) || self.is_function(ty) {
                    result = invalid!(self, loc, "{} declared as a function returning {}", name, ty).ty;
                } else if result != ty && self.is_void(ty) && self.at(Kind::LeftBrace) {
                    warning!(self, Pedantic, loc, "function definition has a qualified void return type");
                } else if result != ty && !ty.has(Qualifiers::ATOMIC) {
                    warning!(self, IgnoredQualifiers, loc, "type qualifiers ignored on function return type");
                }
                let parameters = &mut self.declarators.parameter_types;
                let function = self.unit.types.function(result, &parameters[first as usize..], variadic, prototyped);
                parameters.truncate(first as usize);
                function
            }
        }
    }

    fn array_type(&mut self, mut element: Type, length: ArrayLength, name: Option<Name>, loc: Loc) -> Type {
        let types = &self.unit.types;
        if !self.is_complete(element) {
            let kind = if self.is_function(element) { "function" } else { "incomplete" };
            element = invalid!(self, loc, "array {} has the {} element type {}", name, kind, element).ty;
        } else if !types.has_runtime_size(element) && !types.size(element).is_multiple_of(types.align(element)) {
            error!(self, loc, "the size of array element {} is not a multiple of its alignment", element);
        } else if self.has_flexible_member(element) {
            self.extension(loc, "an array of structures with a flexible array member");
        }
        let array = self.unit.types.array_of(element, length);
        if self.unit.types.size(array) > LARGEST_OBJECT {
            error!(self, loc, "size of array {} is too large", name);
            return self.unit.types.array_of(ERROR, ArrayLength::Fixed(1));
        }
        array
    }

    pub(crate) fn type_name(&mut self) -> Type {
        let (ty, specifiers) = self.literal_type_name();
        self.refuse_storage(specifiers, specifiers.loc);
        ty
    }

    /// A type name whose variable lengths are never computed.
    pub(crate) fn unevaluated_type_name(&mut self) -> Type {
        let mark = self.expressions.lengths.len();
        let ty = self.unevaluated(Self::type_name);
        self.expressions.lengths.truncate(mark);
        ty
    }

    /// A type name that may turn out to be a compound literal's, with what its specifiers say besides.
    pub(crate) fn literal_type_name(&mut self) -> (Type, Specifiers) {
        let specifiers = self.required_specifiers(Attributes::default(), "a type name");
        if specifiers.says(Said::INLINE | Said::NORETURN | Said::INFERRED) {
            self.grammar_error(specifiers.loc, "this specifier cannot be part of a type name");
        }
        self.check_implicit_int(&specifiers, None, specifiers.loc);
        let Declarator { ty, attributes, .. } = self.declarator(&specifiers, Context::TypeName);
        let mut ty = self.attributed_type(ty, &attributes);
        if !specifiers.says(Said::ALIGNAS) && (attributes.has_values() || !attributes.marks.is_empty()) {
            ty = self.named_type(ty, &attributes);
        }
        (ty, specifiers)
    }

    /// Checks that a type name has nothing that only a compound literal's may have.
    #[inline]
    pub(crate) fn refuse_storage(&mut self, specifiers: Specifiers, loc: Loc) {
        if specifiers.storage != Storage::None || specifiers.says(Said::THREAD_LOCAL | Said::CONSTEXPR) {
            self.grammar_error(loc, "a storage class cannot be part of a type name");
        } else if specifiers.says(Said::ALIGNAS) {
            error!(self, loc, "alignment specified for a type name");
        }
    }

    #[inline]
    pub(super) fn check_implicit_int(&mut self, specifiers: &Specifiers, name: Option<Name>, loc: Loc) {
        if specifiers.says(Said::IMPLICIT_INT) && self.standard >= Standard::C99 {
            warning!(self, ImplicitInt, loc, "type defaults to 'int' in the declaration of {}", name);
        }
    }
}
