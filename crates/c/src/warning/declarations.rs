//! Declarations that are unused, hidden, deprecated or short of something.

pub(super) use brisk_tree::Declared;

use crate::declaration::declarator::Declarator;
use crate::prelude::*;

#[derive(Clone, Copy)]
pub(super) struct Deprecation {
    message: Option<Name>,
    unavailable: bool,
}

impl Binding {
    fn declared(&self) -> Declared {
        if let Meaning::Global(symbol) = self.meaning { Declared::Symbol(symbol) } else { Declared::At(self.loc) }
    }
}

impl Parser {
    /// Plugins' attributes go to what is declared by the same way.
    #[inline(always)]
    pub(crate) fn note_deprecation(&mut self, id: BindingId, attributes: &Attributes) {
        if attributes.has(Marks::DEPRECATED | Marks::EXTRA) {
            if attributes.has(Marks::DEPRECATED) {
                self.scopes[id].flags |= BindingFlags::DEPRECATED;
            }
            self.remember_deprecation(self.scopes[id].declared(), attributes);
        }
    }

    pub(crate) fn note_deprecated_member(&mut self, loc: Loc, attributes: &Attributes) {
        self.records.has_unusual_members = true;
        self.remember_deprecation(Declared::At(loc), attributes);
    }

    #[cold]
    fn remember_deprecation(&mut self, declared: Declared, attributes: &Attributes) {
        for (value, _) in self.attributes.values(attributes) {
            match value {
                Valued::Deprecated { message, unavailable } => {
                    self.entities.remarks.deprecations.insert(declared, Deprecation { message, unavailable });
                }
                Valued::Extra(index) => self.unit.attributes[index as usize].subjects.push(declared),
                _ => {}
            }
        }
    }

    #[cold]
    pub(crate) fn check_deprecated(&mut self, id: BindingId, loc: Loc) {
        let binding = self.scopes[id];
        self.report_deprecated(binding.declared(), Some(binding.name), at(loc).declared(binding.loc));
    }

    #[cold]
    pub(crate) fn check_unusual_member(&mut self, id: FieldId, loc: Loc) {
        let Field { name, loc: declared, .. } = self.unit.types.fields[id];
        self.report_deprecated(Declared::At(declared), name, at(loc).declared(declared));
    }

    fn report_deprecated(&mut self, declared: Declared, name: Option<Name>, at: crate::report::At) {
        let Some(&Deprecation { message, unavailable }) = self.entities.remarks.deprecations.get(&declared) else {
            return;
        };
        let reason = message.map_or(String::new(), |message| format!(": {}", self.pp.names.text(message)));
        if unavailable {
            error!(self, at, "{} is unavailable{}", name, &reason);
        } else if self.function.name.is_none() || !self.facts(self.body.symbol).contains(Facts::DEPRECATED) {
            warning!(self, DeprecatedDeclarations, at, "{} is deprecated{}", name, &reason);
        }
    }

    /// C17 6.7.4p3. A later declaration can still make the definition an external one, so this waits.
    #[cold]
    pub(crate) fn note_static_in_inline(&mut self, symbol: SymbolId, loc: Loc) {
        self.entities.remarks.statics_in_inline.push((self.body.symbol, symbol, loc));
    }

    /// A function declarator has no prototype.
    pub(crate) fn check_missing_prototype(&mut self, declarator: &Declarator, may_be_defined: bool) {
        if self.enabled(Warning::StrictPrototypes) {
            let symbol = declarator.name.filter(|_| may_be_defined).and_then(|name| self.linked_symbol(name));
            if !symbol.is_some_and(|symbol| self.facts(symbol).contains(Facts::PROTOTYPED)) {
                warning!(self, StrictPrototypes, declarator.loc, "function declaration is not a prototype");
            }
        }
    }

    #[inline]
    pub(crate) fn check_definition(
        &mut self,
        symbol: SymbolId,
        declarator: &Declarator,
        name: Name,
        was_declared: bool,
    ) {
        use Warning::*;
        let (facts, loc) = (self.facts(symbol), declarator.loc);
        if !self.any_enabled([Main, MissingPrototypes, MissingDeclarations])
            || self.unit.symbols[symbol].linkage == Linkage::Internal
        {
        } else if self.is_main(name) {
            if self.as_function(declarator.ty).is_some_and(|function| self.unit.types.canonical(function.result) != INT)
            {
                warning!(self, Main, loc, "the return type of 'main' is not 'int'");
            }
        } else if facts.intersects(Facts::INLINE | Facts::PROTOTYPED)
            || self.enabled(StrictPrototypes)
                && self.as_function(declarator.ty).is_some_and(|function| !function.prototyped)
        {
        } else if self.enabled(MissingPrototypes) {
            warning!(self, MissingPrototypes, loc, "no previous prototype for {}", name);
        } else if !was_declared {
            warning!(self, MissingDeclarations, loc, "no previous declaration for {}", name);
        }
    }

    pub(crate) fn check_shadowing(&mut self, hidden: BindingId, loc: Loc) {
        let Binding { name, ty, meaning, flags, loc: earlier, .. } = self.scopes[hidden];
        let what = match meaning {
            _ if self.is_function(ty)
                || earlier == Loc::NONE
                || self.pp.diagnostics.sources.in_system_header(earlier) =>
            {
                return;
            }
            Meaning::Undeclared | Meaning::Tag | Meaning::Parameter => return,
            _ if self.scopes.is_at_file_scope(hidden) => "a global declaration",
            _ if flags.contains(BindingFlags::PARAMETER) => "a parameter",
            _ => "a previous local",
        };
        warning!(self, Shadow, at(loc).previous(earlier), "declaration of {} shadows {}", name, what);
    }

    /// A block that declares something has ended.
    #[inline(always)]
    pub(crate) fn check_scope(&mut self) {
        use Warning::*;
        if self.any_enabled([
            UnusedVariable,
            UnusedParameter,
            UnusedLocalTypedefs,
            UnusedButSetVariable,
            UnusedButSetParameter,
        ]) {
            self.examine_scope();
        }
    }

    #[inline(never)]
    fn examine_scope(&mut self) {
        for index in 0..self.scopes.here().len() {
            let Binding { name, loc, ty, meaning, flags, .. } = self.scopes.here()[index];
            let is_parameter = flags.contains(BindingFlags::PARAMETER);
            match meaning {
                _ if flags.intersects(BindingFlags::MAY_BE_UNUSED | BindingFlags::HAS_LINKAGE)
                    || self.pp.diagnostics.has_errors() => {}
                Meaning::Local(local) if flags.contains(BindingFlags::USED) => {
                    self.function.notes.named.push((local, is_parameter))
                }
                _ if flags.contains(BindingFlags::USED) || self.is_function(ty) || self.has_unused_type(ty) => {}
                Meaning::Local(_) if is_parameter => warning!(self, UnusedParameter, loc, "unused parameter {}", name),
                Meaning::Global(symbol)
                    if self.unit.symbols[symbol].has(SymbolFlags::USED) || ty.has(Qualifiers::VOLATILE) => {}
                Meaning::Local(_) | Meaning::Global(_) => {
                    warning!(self, UnusedVariable, loc, "unused variable {}", name)
                }
                Meaning::Typedef => {
                    warning!(self, UnusedLocalTypedefs, loc, "typedef {} is defined but not used", name)
                }
                _ => {}
            }
        }
    }

    /// Whether the type is a typedef with the `unused` attribute, which its variables inherit.
    fn has_unused_type(&self, ty: Type) -> bool {
        let Origin::Alias { name: Some(name), .. } = self.unit.types.origin(ty) else { return false };
        self.scopes.typedef(name).is_some_and(|id| self.scopes[id].flags.contains(BindingFlags::MAY_BE_UNUSED))
    }

    /// Reports each variable whose every mention is the target of an assignment statement.
    #[inline(never)]
    pub(super) fn report_only_set(&mut self) {
        let mut reads = vec![0i32; self.body.locals.len()];
        for expr in self.body.exprs.iter() {
            if let ExprKind::Local(local) = expr.kind {
                reads[local.index()] += 1;
            }
        }
        let mut targets = brisk_base::BitSet::with_capacity(self.body.exprs.len());
        for statement in self.body.stmts.iter() {
            if let StmtKind::Evaluate(expr) = statement.kind
                && let ExprKind::Assign(place, _) = self.body[expr].kind
                && let Some(object) = self.whole_object(place)
                && let ExprKind::Local(local) = self.body[object].kind
                && !targets.contains(object)
            {
                targets.insert(object);
                reads[local.index()] -= 1;
            }
        }
        for (local, is_parameter) in std::mem::take(&mut self.function.notes.named) {
            let Local { name, ty, loc, .. } = self.body.locals[local];
            if reads[local.index()] > 0 || ty.has(Qualifiers::VOLATILE) || self.has_unused_type(ty) {
            } else if is_parameter {
                warning!(self, UnusedButSetParameter, loc, "parameter {} is set but not used", name);
            } else {
                warning!(self, UnusedButSetVariable, loc, "variable {} is set but not used", name);
            }
        }
    }

    pub(crate) fn check_unit(&mut self) {
        for (function, symbol, loc) in std::mem::take(&mut self.entities.remarks.statics_in_inline) {
            if self.is_inline_only(function) {
                let (name, function) = (self.source_name(symbol), self.source_name(function));
                warning!(
                    self,
                    Extension,
                    loc,
                    "{} is static but is used in the inline function {}, which is not",
                    name,
                    function
                );
            }
        }
        if self.pp.diagnostics.has_errors() {
            return;
        }
        for symbol in self.unit.symbols.ids() {
            let entry = &self.unit.symbols[symbol];
            if entry.linkage == Linkage::Internal
                && entry.name.is_some()
                && !entry.has(SymbolFlags::SCOPED_NAME | SymbolFlags::USED)
            {
                self.check_static_symbol(symbol);
            }
        }
    }

    fn check_static_symbol(&mut self, symbol: SymbolId) {
        let (facts, ty, entry) = (self.facts(symbol), self.unit.symbol_type(symbol), &self.unit.symbols[symbol]);
        let (loc, is_defined) = (entry.loc, facts.contains(Facts::HAS_BODY) || entry.has(SymbolFlags::DEFINED));
        let is_used = facts.intersects(Facts::REFERENCED | Facts::NEEDED);
        if is_used && (is_defined || !facts.contains(Facts::EVALUATED))
            || facts.intersects(Facts::MAY_BE_UNUSED | Facts::INLINE)
        {
            return;
        }
        let (name, qualifiers) = (self.source_name(symbol), self.deep_qualifiers(ty));
        if is_used {
            warning!(self, Extension, loc, "{} is used but never defined", name);
        } else if self.is_function(ty) && is_defined {
            warning!(self, UnusedFunction, loc, "{} is defined but not used", name);
        } else if self.is_function(ty) {
            warning!(self, UnusedFunction, loc, "{} is declared 'static' but never defined", name);
        } else if qualifiers.contains(Qualifiers::VOLATILE) || self.has_unused_type(ty) {
        } else if !qualifiers.contains(Qualifiers::CONST) {
            warning!(self, UnusedVariable, loc, "{} is defined but not used", name);
        } else if self.pp.diagnostics.sources.line_mark(loc).is_some_and(|mark| mark.included_from == Loc::NONE) {
            warning!(self, UnusedConstVariable, loc, "{} is defined but not used", name);
        }
    }

    /// A list with no designators ends before `field`.
    pub(crate) fn check_missing_fields(&mut self, is_only_zero: bool, field: FieldId) {
        let Field { name, ty, loc, .. } = self.unit.types.fields[field];
        if self.enabled(Warning::MissingFieldInitializers)
            && !is_only_zero
            && name.is_some()
            && self.is_complete(ty)
            && self.unit.types.size(ty) > 0
        {
            warning!(
                self,
                MissingFieldInitializers,
                at(self.token.loc).declared(loc),
                "missing initializer for field {}",
                name
            );
        }
    }

    /// `operand` starts an aggregate with no braces of its own. `elision` is `Some` the first time in an initializer.
    pub(crate) fn check_missing_braces(&mut self, elision: Option<bool>, operand: Operand) {
        let is_universal_zero =
            self.known(operand) == Some(0) && (self.at(Kind::RightBrace) || self.peek().kind == Kind::RightBrace);
        if elision.is_some() && !is_universal_zero {
            warning!(self, MissingBraces, operand.loc, "missing braces around an initializer");
        }
    }
}
