//! Function definitions (C17 6.9.1), with prototypes and in the old style.

use super::Site;
use super::declarator::{Context, Declarator};
use super::parameter::Prototype;
use super::specifier::{Said, Specifiers, Storage};
use crate::prelude::*;

/// What is known of a definition before its body is read.
pub struct Definition {
    pub symbol: SymbolId,
    pub name: Name,
    pub loc: Loc,
    /// As this definition spells it.
    pub ty: Type,
    pub prototype: Prototype,
}

impl Parser {
    #[inline(never)]
    pub(super) fn function_definition(&mut self, specifiers: &Specifiers, mut declarator: Declarator, site: Site) {
        let (Some(name), loc) = (declarator.name, declarator.loc) else { return };
        declarator.ty = self.attributed_type(declarator.ty, &declarator.attributes);
        if specifiers.says(Said::IMPLICIT_INT) && self.standard >= Standard::C99 {
            warning!(self, ImplicitInt, loc, "return type of {} defaults to 'int'", name);
        }
        if site != Site::File {
            return self.nested_function(specifiers, &declarator, name);
        }
        let was_declared = self.scopes.find(name).is_some();
        let symbol = self.declare_function(specifiers, &declarator, name, true);
        let is_extern_inline = specifiers.says(Said::INLINE) && specifiers.storage == Storage::Extern;
        if self.facts(symbol).contains(Facts::HAS_BODY) {
            if !self.is_replaceable(symbol) || is_extern_inline {
                error!(
                    self,
                    at(loc).note(self.unit.symbols[symbol].loc, "the previous definition is here"),
                    "redefinition of {}",
                    name
                );
            }
            self.schedule.forget(symbol);
            self.unit.symbols[symbol].flags -= SymbolFlags::ALWAYS_INLINE - declarator.attributes.symbol;
        }
        self.unit.symbols[symbol].loc = loc;
        if self.options.realigns_stack {
            self.unit.symbols[symbol].flags |= SymbolFlags::REALIGNS_STACK;
        }
        let facts = self.facts_mut(symbol);
        *facts = (*facts | Facts::HAS_BODY) - Facts::KEPT;
        facts.set(Facts::EXTERN_INLINE_BODY, is_extern_inline);
        self.apply_pragma_options(symbol, loc);
        self.check_definition(symbol, &declarator, name, was_declared);
        let prototype = std::mem::take(&mut self.declarators.prototype);
        if let Some(definition) = self.keep_unread(Definition { symbol, name, loc, ty: declarator.ty, prototype }) {
            self.function_body(&definition);
            self.declarators.prototype = definition.prototype;
            self.function_was_read(symbol);
        }
    }

    /// Builds a function in `self.body`, from the declarations of old-style parameters or the opening brace.
    pub(crate) fn function_body(&mut self, definition: &Definition) {
        let Definition { symbol, name, loc, .. } = *definition;
        let Some(function) = self.as_function(definition.ty) else {
            return self.skip_balanced(Kind::LeftBrace, Kind::RightBrace, |_| {});
        };
        let mut result = function.result;
        if !self.is_void(result) && !self.is_complete(result) {
            result = invalid!(self, loc, "return type of {} is the incomplete type {}", name, result).ty;
        }
        let (scope, mark) = (self.scopes.enter(), self.expressions.lengths.len());
        self.function.begin(name, result, function.variadic);
        self.function.may_be_dropped = self.may_be_dropped(symbol);
        self.function.is_inline_definition = self.is_inline_only(symbol) && !self.is_replaceable(symbol);
        self.body.symbol = symbol;
        self.body.ty = if function.prototyped {
            self.open_prototype(definition, function)
        } else {
            self.open_old_style(definition, function)
        };
        let (start, brace) = (self.function.statements.len(), self.token.loc);
        self.emit_lengths(mark, loc);
        self.expect(Kind::LeftBrace);
        self.block_items(false);
        self.body.end = self.token.loc;
        if self.unit.types.canonical(result) == INT && self.is_main(name) {
            let zero = self.body.constant(INT, 0);
            self.emit(self.body.end, StmtKind::Return(Some(zero)));
        }
        if self.function.regions.has_blocks() {
            self.finish_regions();
        }
        self.finish_nesting(start, loc);
        self.body.root = Some(self.block_from(start, brace));
        self.finish_labels();
        self.leave_scope(scope);
        self.check_function();
        (self.function.name, self.function.is_inline_definition) = (None, false);
        self.function.constant_locals.clear();
        self.expect(Kind::RightBrace);
    }

    /// Brings the parameters back into scope and gives them locals.
    fn open_prototype(&mut self, definition: &Definition, function: FunctionType) -> Type {
        let prototype = &definition.prototype;
        if let Some(loc) = prototype.star {
            error!(self, loc, "'[*]' is allowed only in a declaration that is not a definition");
        }
        let mut unnamed = prototype.unnamed.iter().peekable();
        let mut add_unnamed = |parser: &mut Self| {
            while let Some(&(index, loc)) = unnamed.next_if(|&&(index, _)| index == parser.body.parameters.len()) {
                parser.requires(Standard::C23, loc, "omitting a parameter's name in a definition");
                let ty = parser.unit.types.parameters(function).get(index).copied().unwrap_or(ERROR);
                parser.add_parameter(None, ty, loc, None);
            }
        };
        for binding in &prototype.bindings {
            let id = self.scopes.bind(*binding);
            if binding.flags.contains(BindingFlags::PARAMETER) {
                add_unnamed(self);
                self.give_local(id);
            }
        }
        add_unnamed(self);
        self.expressions.lengths.extend_from_slice(&prototype.lengths);
        definition.ty
    }

    fn give_local(&mut self, id: BindingId) {
        let Binding { name, ty, loc, meaning, hidden, .. } = self.scopes[id];
        if let Some(hidden) = hidden.filter(|_| self.enabled(Warning::Shadow)) {
            self.check_shadowing(hidden, loc);
        }
        let local = self.add_parameter(
            Some(name),
            ty,
            loc,
            if let Meaning::Local(local) = meaning { Some(local) } else { None },
        );
        self.scopes[id].meaning = Meaning::Local(local);
    }

    fn add_parameter(&mut self, name: Option<Name>, ty: Type, loc: Loc, local: Option<LocalId>) -> LocalId {
        if !self.is_complete(ty) {
            error!(self, loc, "parameter {} has the incomplete type {}", name, ty);
        }
        let local = local.unwrap_or_else(|| self.body.locals.push(Local { name, ty, loc, align_log2: 0 }));
        self.body.parameters.push(local);
        local
    }

    /// Reads the declarations of old-style parameters. Gives the type that says how arguments arrive.
    #[inline(never)]
    fn open_old_style(&mut self, definition: &Definition, mut function: FunctionType) -> Type {
        let (listed, loc) = (&definition.prototype.bindings, definition.loc);
        if self.standard >= Standard::C23 {
            warning!(self, Extension, loc, "old-style function definition");
        } else {
            warning!(self, OldStyleDefinition, loc, "old-style function definition");
        }
        while self.starts_specifiers(self.token) {
            self.old_style_declaration(listed);
        }
        let mut types: SmallVec<[Type; 8]> = SmallVec::new();
        for binding in listed.iter().take(u16::MAX.into()) {
            let declared = self
                .scopes
                .find_here(binding.name)
                .filter(|&id| self.scopes[id].flags.contains(BindingFlags::PARAMETER));
            let id = declared.unwrap_or_else(|| {
                if self.standard >= Standard::C99 {
                    warning!(self, ImplicitInt, binding.loc, "type of {} defaults to 'int'", binding.name);
                }
                self.scopes.bind(Binding { flags: BindingFlags::PARAMETER, ..*binding })
            });
            self.give_local(id);
            types.push(self.scopes[id].ty);
        }
        let declared = self.unit.symbol_type(definition.symbol);
        let Some(prototype) = self.as_function(declared).filter(|declared| declared.prototyped) else {
            types.iter_mut().for_each(|ty| {
                *ty = self.argument_promoted(ty.unqualified()).with(ty.qualifiers() & Qualifiers::ATOMIC)
            });
            function.prototyped = true;
            let ty = self.unit.types.function_like(function, &types);
            self.entities.old_style.insert(definition.symbol, ty);
            return ty;
        };
        if types.len() != prototype.parameter_count.into() {
            error!(self, loc, "the number of parameters of {} does not match its prototype", definition.name);
        }
        for ((&own, wanted), binding) in types.iter().zip(self.unit.types.parameters(prototype).to_vec()).zip(listed) {
            let is_as_atomic = own.has(Qualifiers::ATOMIC) == wanted.has(Qualifiers::ATOMIC);
            if is_as_atomic && self.compatible_unqualified(self.argument_promoted(own.unqualified()), wanted) {
            } else if is_as_atomic && self.compatible_unqualified(own, wanted) {
                warning!(
                    self,
                    Pedantic,
                    binding.loc,
                    "promoted parameter {} does not match the prototype",
                    binding.name
                );
            } else {
                error!(
                    self,
                    binding.loc, "parameter {} does not match the prototype, which has {}", binding.name, wanted
                );
            }
        }
        self.function.is_variadic = prototype.variadic;
        declared
    }

    fn old_style_declaration(&mut self, listed: &[Binding]) {
        self.muted = false;
        let specifiers = self.specifiers(Attributes::default());
        if self.at(Kind::Semicolon) {
            warning!(self, Extension, specifiers.loc, "declaration does not declare a parameter");
        }
        while !self.at(Kind::Semicolon) {
            let mut declarator = self.declarator(&specifiers, Context::Parameter);
            self.finish_parameter(&specifiers, &mut declarator);
            match declarator.name {
                Some(name) if listed.iter().any(|binding| binding.name == name) => {
                    self.bind_parameter(name, &declarator, specifiers.storage)
                }
                Some(name) => {
                    error!(self, declarator.loc, "declaration for parameter {}, but there is no such parameter", name)
                }
                None => self.expected("an identifier"),
            }
            if self.eat(Kind::Equal) {
                error!(self, declarator.loc, "parameter {} is initialized", declarator.name);
                self.skip_initializer();
            }
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        self.expect(Kind::Semicolon);
    }
}
