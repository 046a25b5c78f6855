//! Names with linkage (C17 6.2.2): all the declarations of one function or object add up to one symbol.

use brisk_base::IdVec;
use brisk_symbols::Visibility;

use super::declarator::Declarator;
use super::specifier::{Said, Specifiers, Storage};
use crate::prelude::*;

bitflags::bitflags! {
    /// What C knows of a symbol that later tiers do not need.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Facts: u32 {
        /// An expression names it.
        const REFERENCED = 1 << 0;
        /// Code or data that is kept refers to it.
        const NEEDED = 1 << 1;
        /// Its body waits until it is needed.
        const KEPT = 1 << 2;
        /// It has a body or an initializer.
        const HAS_BODY = 1 << 3;
        /// Some declaration says `inline`.
        const INLINE = 1 << 4;
        /// Some declaration at file scope says `extern` or lacks `inline` (C17 6.7.4p7).
        const NOT_ONLY_INLINE = 1 << 5;
        /// Some declaration says `inline` without `extern`.
        const PLAIN_INLINE = 1 << 6;
        const EXTERN_INLINE_BODY = 1 << 7;
        const GNU_INLINE = 1 << 8;
        /// So far, only a call has declared it.
        const IMPLICIT = 1 << 9;
        /// Its alignment was asked for, and is not its type's.
        const ALIGNED = 1 << 10;
        const EXPLICIT_VISIBILITY = 1 << 11;
        const RENAMED = 1 << 12;
        /// Attributes say what its calls must be like.
        const CHECKED_CALLS = 1 << 13;
        /// It is a function of the C library whose calls may become something better.
        const EXPANDED = 1 << 14;
        const MAY_BE_UNUSED = 1 << 15;
        const WARN_UNUSED_RESULT = 1 << 16;
        const NODISCARD = 1 << 17;
        const DEPRECATED = 1 << 18;
        /// Some declaration before its definition was a prototype.
        const PROTOTYPED = 1 << 19;
        const NESTED = 1 << 20;
        /// An expression that may be evaluated names it.
        const EVALUATED = 1 << 21;
        /// A directive has made it thread-local, which its declarations need not repeat.
        const THREAD_PRIVATE = 1 << 22;
    }
}

#[derive(Default)]
pub struct Entities {
    facts: IdVec<SymbolId, Facts>,
    /// What has been declared only inside blocks. A later declaration anywhere means the same symbol.
    pub hidden: HashMap<Name, SymbolId>,
    /// The names in the source of symbols that the assembler knows by another.
    pub(super) renamed: Vec<(SymbolId, Name)>,
    /// Objects whose type was incomplete when they were defined.
    pub(super) unfinished: Vec<SymbolId>,
    /// Attributes that name another symbol, which may not be declared yet.
    pub(super) links: Vec<(SymbolId, Valued, Loc)>,
    /// The types as which arguments arrive in functions that were defined in the old style.
    pub(super) old_style: HashMap<SymbolId, Type>,
    /// Global register variables, each with the name of its register.
    pub registers: Vec<(SymbolId, Name)>,
    pub remarks: crate::warning::Remarks,
}

impl Parser {
    #[inline(always)]
    pub(crate) fn facts(&self, symbol: SymbolId) -> Facts {
        self.entities.facts.get(symbol.index()).copied().unwrap_or_default()
    }

    #[inline]
    pub(crate) fn facts_mut(&mut self, symbol: SymbolId) -> &mut Facts {
        if self.entities.facts.len() <= symbol.index() {
            self.entities.facts.resize(symbol.index() + 256, Facts::empty());
        }
        &mut self.entities.facts[symbol]
    }

    /// What the program calls a symbol.
    pub(crate) fn source_name(&self, symbol: SymbolId) -> Option<Name> {
        let renamed = self.entities.renamed.iter().find(|&&(renamed, _)| renamed == symbol);
        renamed.map(|&(_, name)| name).or(self.unit.symbols[symbol].name)
    }

    /// The symbol that a name with linkage has, whether or not it is visible.
    pub(crate) fn linked_symbol(&self, name: Name) -> Option<SymbolId> {
        let visible = self.scopes.find_all(name).find_map(|id| self.linked(id));
        visible.or_else(|| self.entities.hidden.get(&name).copied())
    }

    fn linked(&self, id: BindingId) -> Option<SymbolId> {
        let Binding { meaning: Meaning::Global(symbol), flags, .. } = self.scopes[id] else { return None };
        flags.contains(BindingFlags::HAS_LINKAGE).then_some(symbol)
    }

    pub(super) fn declare_function(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        name: Name,
        defines: bool,
    ) -> SymbolId {
        let (loc, at_file_scope) = (declarator.loc, self.scopes.at_file_scope());
        if specifiers.storage == Storage::Auto && !at_file_scope {
            return self.declare_nested_function(declarator, name);
        }
        let allowed = matches!(specifiers.storage, Storage::None | Storage::Extern)
            || specifiers.storage == Storage::Static && at_file_scope;
        if !allowed || specifiers.says(Said::THREAD_LOCAL | Said::CONSTEXPR | Said::INFERRED) {
            error!(self, loc, "invalid storage class for function {}", name);
        } else if specifiers.says(Said::ALIGNAS) {
            error!(self, loc, "alignment specified for function {}", name);
        }
        let (symbol, _) = self.declare_linked(specifiers, declarator, name, defines);
        let (mut facts, is_extern) = (Facts::empty(), specifiers.storage == Storage::Extern);
        if specifiers.says(Said::INLINE) {
            facts |= if is_extern { Facts::INLINE } else { Facts::INLINE | Facts::PLAIN_INLINE };
            self.unit.symbols[symbol].flags |= SymbolFlags::INLINE_HINT;
        }
        if at_file_scope && (is_extern || !specifiers.says(Said::INLINE)) {
            facts |= Facts::NOT_ONLY_INLINE;
        }
        if specifiers.says(Said::NORETURN) {
            self.unit.symbols[symbol].flags |= SymbolFlags::NO_RETURN;
        }
        if specifiers.says(Said::INLINE | Said::NORETURN) && self.is_main(name) {
            warning!(self, Extension, loc, "'main' cannot have a function specifier");
            facts = Facts::NOT_ONLY_INLINE;
        }
        if !defines && self.as_function(declarator.ty).is_some_and(|function| function.prototyped) {
            facts |= Facts::PROTOTYPED;
        }
        *self.facts_mut(symbol) |= facts;
        symbol
    }

    pub(crate) fn is_main(&self, name: Name) -> bool {
        self.pp.options.hosted && self.pp.names.bytes(name) == b"main"
    }

    /// Declares a function, or an object that has linkage.
    #[inline]
    pub(super) fn declare_linked(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        name: Name,
        defines: bool,
    ) -> (SymbolId, BindingId) {
        let (mut ty, loc, at_file_scope) = (declarator.ty, declarator.loc, self.scopes.at_file_scope());
        if !self.body.locals.is_empty() && self.is_variably_modified(ty) {
            let place = if at_file_scope { "is at file scope" } else { "has linkage" };
            ty = invalid!(self, loc, "{} has a variably modified type but {}", name, place).ty;
        } else if !at_file_scope {
            warning!(self, NestedExterns, loc, "nested extern declaration of {}", name);
        }
        let is_fresh = self.scopes.find(name).is_none() && self.entities.hidden.is_empty();
        let earlier = if is_fresh { None } else { self.redeclare(specifiers, declarator, name, &mut ty, defines) };
        let symbol = earlier.unwrap_or_else(|| {
            let kind = if self.is_function(ty) { SymbolKind::Function } else { SymbolKind::Object };
            let is_static = specifiers.storage == Storage::Static || specifiers.says(Said::CONSTEXPR);
            let mut symbol =
                Symbol::new(Some(name), kind, if is_static { Linkage::Internal } else { Linkage::External }, loc);
            symbol.flags.set(SymbolFlags::THREAD_LOCAL, specifiers.says(Said::THREAD_LOCAL));
            self.unit.add_symbol(symbol, ty)
        });
        if !at_file_scope && earlier.is_none() {
            self.entities.hidden.insert(name, symbol);
        }
        if let Some(&visibility) = self.pragmas.visibility.last() {
            self.default_visibility(symbol, visibility);
            *self.facts_mut(symbol) |= Facts::EXPLICIT_VISIBILITY;
        }
        self.apply_symbol_attributes(symbol, declarator);
        let mut binding =
            Binding { flags: BindingFlags::HAS_LINKAGE, ..Binding::new(name, loc, ty, Meaning::Global(symbol)) };
        binding
            .flags
            .set(BindingFlags::DEPRECATED, earlier.is_some() && self.facts(symbol).contains(Facts::DEPRECATED));
        (symbol, self.bind_declared(binding, &declarator.attributes))
    }

    pub(super) fn default_visibility(&mut self, symbol: SymbolId, visibility: Visibility) {
        if !self.facts(symbol).contains(Facts::EXPLICIT_VISIBILITY)
            && self.unit.symbols[symbol].linkage != Linkage::Internal
        {
            self.unit.symbols[symbol].visibility = visibility;
        }
    }

    /// Checks a declaration against the earlier ones of its name, and gives their symbol if it is the
    /// same. `ty` becomes the composite with what is visible (C17 6.2.7p4).
    fn redeclare(
        &mut self,
        specifiers: &Specifiers,
        declarator: &Declarator,
        name: Name,
        ty: &mut Type,
        defines: bool,
    ) -> Option<SymbolId> {
        let visible = self.scopes.find(name).filter(|&id| self.scopes[id].meaning != Meaning::Undeclared);
        let visible_symbol = visible.and_then(|id| self.linked(id));
        if let Some(id) = visible.filter(|&id| self.scopes.is_here(id) && visible_symbol.is_none()) {
            error!(
                self,
                at(declarator.loc).previous(self.scopes[id].loc),
                "{} redeclared as a different kind of symbol",
                name
            );
            return None;
        }
        let symbol = self.linked_symbol(name)?;
        let (older, facts) = (self.unit.symbol_type(symbol), self.facts(symbol));
        let at = at(declarator.loc).previous(self.unit.symbols[symbol].loc);
        let is_function = self.is_function(*ty);
        if is_function != self.is_function(older) {
            error!(self, at, "{} redeclared as a different kind of symbol", name);
            return None;
        }
        let is_static = specifiers.storage == Storage::Static || specifiers.says(Said::CONSTEXPR);
        let was_static = self.unit.symbols[symbol].linkage == Linkage::Internal
            || facts.contains(Facts::RENAMED) && self.is_weak_reference(symbol);
        let inherits =
            is_function || specifiers.storage == Storage::Extern && (visible.is_none() || visible_symbol.is_some());
        if is_static && !was_static && self.is_replaceable(symbol) {
            return None;
        } else if is_static && !was_static {
            error!(self, at, "static declaration of {} follows non-static declaration", name);
        } else if was_static && !is_static && !inherits {
            error!(self, at, "non-static declaration of {} follows static declaration", name);
        } else if self.unit.symbols[symbol].has(SymbolFlags::THREAD_LOCAL) != specifiers.says(Said::THREAD_LOCAL)
            && !facts.contains(Facts::THREAD_PRIVATE)
        {
            error!(self, at, "only some declarations of {} are thread-local", name);
        } else if !defines
            && visible.is_some_and(|id| self.scopes.is_here(id))
            && inherits
            && !facts.contains(Facts::IMPLICIT)
        {
            warning!(self, RedundantDecls, at, "redundant redeclaration of {}", name);
        }
        *self.facts_mut(symbol) -= Facts::IMPLICIT;
        if !self.declarations_agree(symbol, *ty, defines) {
            // A call's guess gives way to a function that gives nothing, or to one of the user's own.
            let returns_void = self.as_function(*ty).is_some_and(|function| self.is_void(function.result));
            if facts.contains(Facts::IMPLICIT) && (returns_void || self.unit.symbols[symbol].has(SymbolFlags::LIBRARY))
            {
                warning!(self, Extension, at, "conflicting types for {}; have {}", name, *ty);
                self.unit.symbols[symbol].flags = SymbolFlags::empty();
            } else {
                error!(self, at, "conflicting types for {}; have {}, but it was {}", name, *ty, older);
            }
            self.unit.set_symbol_type(symbol, *ty);
            return Some(symbol);
        }
        let whole = self.composite(*ty, older);
        self.unit.set_symbol_type(symbol, whole);
        if let Some(id) = visible.filter(|_| visible_symbol.is_some()) {
            *ty = if self.scopes[id].ty == older { whole } else { self.composite(*ty, self.scopes[id].ty) };
        }
        Some(symbol)
    }

    fn is_weak_reference(&self, symbol: SymbolId) -> bool {
        self.entities
            .links
            .iter()
            .any(|&(linked, value, _)| linked == symbol && matches!(value, Valued::WeakReference(_)))
    }

    fn declarations_agree(&self, symbol: SymbolId, ty: Type, defines: bool) -> bool {
        let older = self.unit.symbol_type(symbol);
        match (self.as_function(ty), self.as_function(older)) {
            // An old-style definition's parameters are compared once their types are known.
            (Some(new), Some(old)) if defines && !new.prototyped => {
                self.compatible(new.result, old.result) && new.convention() == old.convention()
            }
            (Some(new), Some(old)) if new.prototyped && !old.prototyped => {
                self.compatible(ty, older)
                    && self.entities.old_style.get(&symbol).is_none_or(|&defined| self.compatible(ty, defined))
            }
            _ => self.compatible(ty, older),
        }
    }

    /// Whether its inline body follows GNU C's old rules, under which a real definition may replace it.
    pub(crate) fn is_replaceable(&self, symbol: SymbolId) -> bool {
        let facts = self.facts(symbol);
        self.has_gnu_inline_rules(facts)
            && facts.contains(Facts::EXTERN_INLINE_BODY)
            && self.unit.symbols[symbol].linkage != Linkage::Internal
    }

    fn has_gnu_inline_rules(&self, facts: Facts) -> bool {
        facts.contains(Facts::GNU_INLINE) || self.pp.options.gnu89_inline || self.standard < Standard::C99
    }

    /// Whether its body is only for inlining, by what has been declared so far.
    pub(crate) fn is_inline_only(&self, symbol: SymbolId) -> bool {
        let facts = self.facts(symbol);
        match self.unit.symbols[symbol].linkage {
            Linkage::Internal => false,
            _ if self.has_gnu_inline_rules(facts) => {
                facts.contains(Facts::EXTERN_INLINE_BODY) && !facts.contains(Facts::PLAIN_INLINE)
            }
            _ => facts.contains(Facts::INLINE) && !facts.contains(Facts::NOT_ONLY_INLINE),
        }
    }

    /// When a function is first used, notes what is known of it if it is the C library's.
    pub(crate) fn recognize_library_function(&mut self, symbol: SymbolId) {
        let entry = &self.unit.symbols[symbol];
        let Some(name) = entry.name.filter(|_| entry.linkage != Linkage::Internal) else { return };
        if crate::builtin::library::returns_twice(self.pp.names.bytes(name)) {
            self.unit.symbols[symbol].flags |= SymbolFlags::RETURNS_TWICE;
        } else if entry.linkage == Linkage::External
            && !self.facts(symbol).contains(Facts::RENAMED)
            && let Some(function) = self.library_function(name)
            && self.matches_library(self.unit.symbol_type(symbol), &function)
        {
            self.unit.symbols[symbol].flags |= function.flags;
            self.facts_mut(symbol).set(Facts::EXPANDED, function.is_expanded());
        }
    }

    /// A call of an undeclared name declares a function that gives an `int` (C89 3.3.2.2).
    pub(crate) fn implicit_function(&mut self, token: Token) -> Operand {
        let (name, loc, errors) = (token.name(), token.loc, self.pp.diagnostics.error_count());
        let text = self.pp.names.bytes(name);
        if [&b"__builtin_"[..], b"__atomic_", b"__sync_"].iter().any(|prefix| text.starts_with(prefix)) {
            error!(self, loc, "unknown builtin function {}", name);
        } else if self.standard >= Standard::C99 && self.is_reported(Warning::ImplicitFunctionDeclaration, loc) {
            let hint = self.suggest_name(name, |meaning| matches!(meaning, Meaning::Global(_)));
            warning!(self, ImplicitFunctionDeclaration, loc, "implicit declaration of function {}{}", name, &hint);
        }
        // Where the guess is an error, its result is not to be trusted either.
        self.muted |= self.pp.diagnostics.error_count() > errors;
        let symbol = match self.entities.hidden.get(&name) {
            Some(&symbol) if self.is_function(self.unit.symbol_type(symbol)) => symbol,
            _ => {
                let ty = match self.library_function(name) {
                    Some(function) => self.library_type(&function),
                    None => self.unit.types.function(INT, &[], false, false),
                };
                let symbol =
                    self.unit.add_symbol(Symbol::new(Some(name), SymbolKind::Function, Linkage::External, loc), ty);
                *self.facts_mut(symbol) |= Facts::IMPLICIT;
                self.entities.hidden.insert(name, symbol);
                symbol
            }
        };
        let ty = self.unit.symbol_type(symbol);
        let mut flags = BindingFlags::HAS_LINKAGE | BindingFlags::USED;
        flags.set(BindingFlags::FAULTY, self.muted);
        self.scopes.bind(Binding { flags, ..Binding::new(name, loc, ty, Meaning::Global(symbol)) });
        self.global(symbol, ty, loc)
    }
}
