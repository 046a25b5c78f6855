//! Declarations (C17 6.7): specifiers, then declarators, each of which is declared as soon as it is read.

pub mod attribute;
pub mod declarator;
pub mod entity;
mod enumeration;
pub mod function;
pub mod nested;
mod object;
mod parameter;
pub mod record;
pub mod specifier;
mod symbol_attribute;
mod tag;
mod type_attribute;

use declarator::{Context, Declarator};
use specifier::{Said, Specifiers, Storage};

use crate::prelude::*;

/// Where a declaration stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Site {
    File,
    Block,
    /// The first clause of a `for` statement.
    Loop,
}

impl Parser {
    /// C17 6.9.
    pub(crate) fn external_declaration(&mut self) {
        self.muted = false;
        self.attributes.clear();
        self.expressions.lengths.clear();
        match self.token.kind {
            Kind::Extension => self.extended(Self::external_declaration),
            Kind::Pragma => self.pragma(),
            Kind::Asm => self.file_scope_asm(),
            Kind::Semicolon => {
                let loc = self.take().loc;
                self.extension(loc, "an extra ';' outside of a function");
            }
            _ => self.declaration(Attributes::default(), Site::File),
        }
    }

    /// Reads a declaration or a function's definition, after any `attributes` that came first.
    pub(crate) fn declaration(&mut self, mut attributes: Attributes, site: Site) {
        if self.at(Kind::StaticAssert) && !attributes.has(Marks::BRACKETS) {
            return self.static_assertion();
        }
        let (start, mark) = (self.token.loc, self.expressions.lengths.len());
        self.any_attributes(&mut attributes);
        let is_bare = !self.starts_specifiers(self.token) && !self.at_unknown_type();
        let mut specifiers = self.specifiers(attributes);
        if site == Site::Loop
            && specifiers.says(Said::NEW_TAG)
            && self.standard < Standard::C23
            && self.names_something(specifiers.ty)
        {
            error!(self, start, "{} is declared in a 'for' loop but is not an automatic variable", specifiers.ty);
        }
        if self.at(Kind::Semicolon) {
            self.empty_declaration(
                &specifiers,
                site,
                is_bare,
                attributes.has(if is_bare { Marks::STANDARD } else { Marks::BRACKETS }),
            );
            self.emit_lengths(mark, start);
            return self.advance();
        }
        let (shared, mut is_first) = (specifiers.attributes, true);
        loop {
            let mut declarator = self.declarator(&specifiers, Context::Declaration);
            if declarator.has_parameters && is_first && self.at_function_body(&declarator) {
                return self.function_definition(&specifiers, declarator, site);
            }
            if is_bare && site == Site::File && self.standard < Standard::C99 {
                warning!(self, Extension, declarator.loc, "data definition has no type or storage class");
            }
            if self.eat(Kind::Asm) {
                self.expect(Kind::LeftParen);
                declarator.asm_name = Some(self.interned_string());
                self.expect(Kind::RightParen);
            }
            self.gnu_attributes(&mut declarator.attributes);
            declarator.ty = self.attributed_type(declarator.ty, &declarator.attributes);
            self.emit_lengths(mark, start);
            if let Some(name) = declarator.name {
                self.declare(&specifiers, &mut declarator, name, site);
            }
            if !self.eat(Kind::Comma) {
                break;
            }
            if specifiers.says(Said::INFERRED) {
                error!(self, declarator.loc, "a declaration whose type is inferred may have only one declarator");
            }
            self.muted = self.unit.types.canonical(specifiers.ty) == ERROR;
            (specifiers.attributes, is_first) = (shared, false);
            self.gnu_attributes(&mut specifiers.attributes);
        }
        self.expect(Kind::Semicolon);
    }

    /// Whether the specifier that has just declared this type has declared a tag or an enumerator.
    fn names_something(&self, ty: Type) -> bool {
        !matches!(self.kind(ty), TypeKind::Record(id) if self.unit.types.records[id].name.is_none())
    }

    #[inline]
    fn at_function_body(&mut self, declarator: &Declarator) -> bool {
        self.at(Kind::LeftBrace)
            || declarator.has_identifier_list && !self.at(Kind::Attribute) && self.starts_specifiers(self.token)
    }

    #[inline(never)]
    fn empty_declaration(&mut self, specifiers: &Specifiers, site: Site, is_bare: bool, has_standard_attribute: bool) {
        let loc = specifiers.loc;

        if specifiers.says(Said::INLINE | Said::NORETURN | Said::CONSTEXPR | Said::INFERRED) {
            error!(self, loc, "this specifier needs a declarator");
        } else if site == Site::File && matches!(specifiers.storage, Storage::Auto | Storage::Register) {
            error!(self, loc, "'auto' or 'register' in an empty declaration at file scope");
        } else if has_standard_attribute {
            warning!(self, Extension, loc, "attribute ignored in a declaration that has no declarator");
        } else if is_bare {
        } else if !specifiers.says(Said::NEW_TAG) || !self.names_something(specifiers.ty) {
            warning!(self, Extension, loc, "declaration does not declare anything");
        } else if specifiers.storage != Storage::None
            || specifiers.says(Said::THREAD_LOCAL | Said::ALIGNAS)
            || !specifiers.ty.qualifiers().is_empty()
        {
            warning!(self, Always, loc, "useless specifier in an empty declaration");
        }
    }

    #[inline]
    fn declare(&mut self, specifiers: &Specifiers, declarator: &mut Declarator, name: Name, site: Site) {
        let loc = declarator.loc;
        self.check_implicit_int(specifiers, Some(name), loc);
        if declarator.has_identifier_list {
            self.names_without_types(loc);
        }
        let is_function = self.is_function(declarator.ty) && specifiers.storage != Storage::Typedef;
        if site == Site::Loop
            && self.standard < Standard::C23
            && (is_function || !matches!(specifiers.storage, Storage::None | Storage::Auto | Storage::Register))
        {
            error!(self, loc, "{} is declared in a 'for' loop but is not an automatic variable", name);
        }
        if !is_function && specifiers.says(Said::INLINE | Said::NORETURN) {
            warning!(self, Extension, loc, "{} is not a function but has a function specifier", name);
        }
        self.check_standard_attributes(&declarator.attributes, is_function, loc);
        if specifiers.storage == Storage::Typedef {
            self.declare_typedef(specifiers, declarator, name);
        } else if is_function {
            self.declare_function(specifiers, declarator, name, false);
        } else {
            return self.declare_object(specifiers, declarator, name);
        }
        if self.eat(Kind::Equal) {
            error!(self, loc, "{} is not an object and cannot be initialized", name);
            self.skip_initializer();
        }
    }

    /// C23 6.7.13: each of the standard's attributes suits only some things.
    #[inline(always)]
    pub(crate) fn check_standard_attributes(&mut self, attributes: &Attributes, is_function: bool, loc: Loc) {
        let needs_function = || attributes.has(Marks::NODISCARD) || attributes.symbol.contains(SymbolFlags::NO_RETURN);
        if attributes.has(Marks::STANDARD) && (attributes.has(Marks::FALLTHROUGH) || needs_function() && !is_function) {
            warning!(self, Extension, loc, "this attribute cannot be applied here");
        }
    }

    /// C17 6.7.8.
    #[inline(never)]
    fn declare_typedef(&mut self, specifiers: &Specifiers, declarator: &Declarator, name: Name) {
        let loc = declarator.loc;
        if specifiers.says(Said::ALIGNAS) {
            error!(self, loc, "alignment specified for typedef {}", name);
        }
        let mut ty = self.named_type(declarator.ty, &declarator.attributes);
        let is_variable = self.is_variably_modified(ty);
        if is_variable && self.scopes.at_file_scope() {
            ty = invalid!(self, loc, "variably modified {} at file scope", name).ty;
        } else if is_variable {
            self.guard_scope(Some(name), loc);
        }
        match self.scopes.find_here(name).map(|id| self.scopes[id]) {
            Some(earlier) if earlier.meaning == Meaning::Typedef => {
                let at = at(loc).previous(earlier.loc);
                if is_variable {
                    error!(self, at, "redefinition of typedef {} with a variably modified type", name);
                } else if !self.same_type(earlier.ty, ty) && earlier.loc != Loc::NONE {
                    error!(self, at, "conflicting types for {}; have {}", name, ty);
                } else if self.pedantic() && !self.pp.diagnostics.sources.in_system_header(earlier.loc) {
                    self.requires(Standard::C11, loc, "repeating a typedef");
                }
            }
            _ => self.check_not_declared(name, loc),
        }
        let ty = self.unit.types.alias(ty, Some(name));
        self.bind_declared(Binding::new(name, loc, ty, Meaning::Typedef), &declarator.attributes);
    }

    /// A name with no linkage is declared once in a scope (C17 6.7p3).
    #[inline]
    fn check_not_declared(&mut self, name: Name, loc: Loc) {
        let Some(id) = self.scopes.find(name).filter(|&id| self.scopes[id].meaning != Meaning::Undeclared) else {
            return;
        };
        if self.scopes.is_here(id) {
            error!(self, at(loc).previous(self.scopes[id].loc), "redeclaration of {}", name);
        } else if self.enabled(Warning::Shadow) {
            self.check_shadowing(id, loc);
        }
    }

    /// Binds a name with what its attributes say about its uses.
    #[inline(always)]
    fn bind_declared(&mut self, mut binding: Binding, attributes: &Attributes) -> BindingId {
        if attributes.has(Marks::UNUSED) {
            binding.flags |= BindingFlags::USED | BindingFlags::MAY_BE_UNUSED;
        }
        if self.muted {
            binding.flags |= BindingFlags::FAULTY | BindingFlags::USED;
        }
        let id = self.scopes.bind(binding);
        self.note_deprecation(id, attributes);
        id
    }

    /// The alignment that a declaration asks for, or zero. `_Alignas` may not weaken it (C17 6.7.5p4).
    #[inline]
    pub(crate) fn declared_alignment(
        &mut self,
        ty: Type,
        attributes: &Attributes,
        name: Option<Name>,
        loc: Loc,
    ) -> u64 {
        let align = self.attributes.alignment(attributes);
        if align != 0
            && align < self.unit.types.align(ty)
            && self.attributes.values(attributes).iter().any(|(value, _)| matches!(value, Valued::Alignas(_)))
        {
            error!(self, loc, "'_Alignas' cannot reduce the alignment of {}", name);
        }
        align
    }

    /// C17 6.7.10.
    #[inline(never)]
    fn static_assertion(&mut self) {
        let loc = self.take().loc;
        self.requires(Standard::C11, loc, "'_Static_assert'");
        self.expect(Kind::LeftParen);
        let value = self.integer_constant("the expression in a static assertion");
        let message = if self.eat(Kind::Comma) { format!(": \"{}\"", self.message_string()) } else { String::new() };
        if message.is_empty() {
            self.requires(Standard::C23, loc, "omitting the string in '_Static_assert'");
        }
        self.expect(Kind::RightParen);
        if value.is_some_and(|(value, _)| value == 0) {
            error!(self, loc, "static assertion failed{}", &message);
        }
        self.expect(Kind::Semicolon);
    }
}
