//! The parameters of a function declarator (C17 6.7.6.3).
//!
//! They have a scope of their own, which ends with the list. If a body may follow, the scope's
//! bindings are set aside as a [`Prototype`], from which the definition opens it again.

use super::declarator::{Context, Declarator, Derivation};
use super::specifier::{Said, Specifiers, Storage};
use crate::prelude::*;

#[derive(Clone, Default)]
pub struct Prototype {
    /// The parameters that have names, in order, and any tags and enumerators declared among them.
    pub bindings: Vec<Binding>,
    /// The number and the place of each parameter that has none.
    pub unnamed: Vec<(usize, Loc)>,
    /// What computes the variable lengths in their types.
    pub lengths: Vec<ExprId>,
    pub star: Option<Loc>,
}

impl Parser {
    /// Reads a list, after its opening parenthesis.
    pub(super) fn parameter_list(&mut self, declarator: &mut Declarator, may_be_defined: bool) -> Derivation {
        let stacks = &mut self.declarators;
        let (first, first_unnamed, outer_star) =
            (stacks.parameter_types.len(), stacks.unnamed.len(), stacks.star.take());
        stacks.list_depth += 1;
        let (scope, first_length) = (self.scopes.enter(), self.expressions.lengths.len());
        let (mut variadic, mut prototyped, mut attributes) = (false, true, Attributes::default());
        self.gnu_attributes(&mut attributes);
        if self.at(Kind::RightParen) {
            prototyped = self.standard >= Standard::C23;
        } else if self.at_identifier_list() {
            prototyped = false;
            self.identifier_list(may_be_defined);
            declarator.has_identifier_list |= may_be_defined;
        } else {
            variadic = self.parameter_declarations(attributes, first);
        }
        self.expect(Kind::RightParen);
        if !prototyped {
            self.check_missing_prototype(declarator, may_be_defined);
        }
        let star = std::mem::replace(&mut self.declarators.star, outer_star);
        if may_be_defined && !matches!(self.token.kind, Kind::Semicolon | Kind::Attribute | Kind::Asm) {
            let (stacks, lengths) = (&mut self.declarators, &self.expressions.lengths[first_length..]);
            self.scopes.here().clone_into(&mut stacks.prototype.bindings);
            lengths.clone_into(&mut stacks.prototype.lengths);
            stacks.prototype.unnamed.clear();
            stacks.prototype.unnamed.extend(stacks.unnamed[first_unnamed..].iter().map(|&(at, loc)| (at - first, loc)));
            stacks.prototype.star = star;
        }
        self.expressions.lengths.truncate(first_length);
        self.declarators.unnamed.truncate(first_unnamed);
        self.scopes.leave(scope);
        self.declarators.list_depth -= 1;
        Derivation::Function { first: first as u32, variadic, prototyped }
    }

    fn at_identifier_list(&mut self) -> bool {
        self.at(Kind::Identifier)
            && self.scopes.typedef(self.token.name()).is_none()
            && matches!(self.peek().kind, Kind::Comma | Kind::RightParen)
    }

    fn identifier_list(&mut self, may_be_defined: bool) {
        if !may_be_defined {
            self.names_without_types(self.token.loc);
        }
        while let Some(token) = self.expect_identifier() {
            if self.scopes.find_here(token.name()).is_some() {
                error!(self, token.loc, "multiple parameters named {}", token.name());
            } else if self.scopes.typedef(token.name()).is_some() {
                error!(self, token.loc, "the type name {} is in a list of parameter names", token.name());
            }
            self.scopes.bind(Binding::new(token.name(), token.loc, INT, Meaning::Parameter));
            if !self.eat(Kind::Comma) {
                break;
            }
        }
    }

    pub(super) fn names_without_types(&mut self, loc: Loc) {
        warning!(self, DeclarationMissingParameterType, loc, "parameter names (without types) in function declaration");
    }

    /// Returns whether the list ends with an ellipsis.
    fn parameter_declarations(&mut self, mut attributes: Attributes, first: usize) -> bool {
        loop {
            let count = self.declarators.parameter_types.len() - first;
            if self.at(Kind::Ellipsis) {
                let loc = self.take().loc;
                if count == 0 && self.standard < Standard::C23 {
                    error!(self, loc, "ISO C requires a named parameter before '...' before C23");
                }
                return true;
            }
            self.any_attributes(&mut attributes);
            let specifiers =
                self.required_specifiers(std::mem::take(&mut attributes), "declaration specifiers or '...'");
            let mut declarator = self.declarator(&specifiers, Context::Parameter);
            self.finish_parameter(&specifiers, &mut declarator);
            let Declarator { name, ty, loc, .. } = declarator;
            if name.is_none() && self.is_void(ty) {
                if count > 0 || !self.at(Kind::RightParen) {
                    error!(self, loc, "'void' must be the only parameter");
                } else if !ty.qualifiers().is_empty() || specifiers.storage != Storage::None {
                    error!(self, loc, "'void' as the only parameter may not be qualified");
                }
            } else if count == usize::from(u16::MAX) {
                error!(self, loc, "a function has more than the limit of {} parameters", count);
            } else {
                match name {
                    Some(name) => self.bind_parameter(name, &declarator, specifiers.storage),
                    None => self.declarators.unnamed.push((first + count, loc)),
                }
                self.declarators.parameter_types.push(ty.unqualified().with(ty.qualifiers() & Qualifiers::ATOMIC));
            }
            if !self.eat(Kind::Comma) {
                return false;
            }
        }
    }

    /// Reads the attributes after a parameter, checks its specifiers and adjusts its type.
    #[inline(always)]
    pub(super) fn finish_parameter(&mut self, specifiers: &Specifiers, declarator: &mut Declarator) {
        self.gnu_attributes(&mut declarator.attributes);
        let (name, loc) = (declarator.name, declarator.loc);
        if !matches!(specifiers.storage, Storage::None | Storage::Register)
            || specifiers.says(Said::THREAD_LOCAL | Said::CONSTEXPR | Said::INFERRED)
        {
            self.grammar_error(loc, &self.format("storage class specified for parameter {}", &[name.into()]));
        } else if specifiers.says(Said::ALIGNAS) {
            error!(self, loc, "alignment specified for parameter {}", name);
        } else if specifiers.says(Said::INLINE | Said::NORETURN) {
            warning!(self, Extension, loc, "parameter {} declared with a function specifier", name);
        }
        self.check_standard_attributes(&declarator.attributes, false, loc);
        self.check_implicit_int(specifiers, name, loc);
        let ty = self.attributed_type(declarator.ty, &declarator.attributes);
        declarator.ty = match self.kind(ty) {
            TypeKind::Array(element) => {
                declarator.was_array = true;
                self.unit.types.pointer_to(element)
            }
            TypeKind::Function(_) => self.unit.types.pointer_to(ty),
            _ => ty,
        };
    }

    #[inline(always)]
    pub(super) fn bind_parameter(&mut self, name: Name, declarator: &Declarator, storage: Storage) {
        if let Some(earlier) = self.scopes.find_here(name) {
            error!(self, at(declarator.loc).previous(self.scopes[earlier].loc), "redefinition of parameter {}", name);
        }
        let mut flags = BindingFlags::PARAMETER;
        flags.set(BindingFlags::REGISTER, storage == Storage::Register);
        flags.set(BindingFlags::ARRAY_PARAMETER, declarator.was_array);
        let binding = Binding { flags, ..Binding::new(name, declarator.loc, declarator.ty, Meaning::Parameter) };
        self.bind_declared(binding, &declarator.attributes);
    }
}
