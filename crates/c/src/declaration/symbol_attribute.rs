//! What attributes and assembler names say about a symbol, and what must wait for the end of the unit.

use brisk_symbols::Alias;
use brisk_target::Arch;

use super::declarator::Declarator;
use crate::prelude::*;

impl Parser {
    #[inline]
    pub(super) fn apply_symbol_attributes(&mut self, symbol: SymbolId, declarator: &Declarator) {
        let (attributes, entry) = (&declarator.attributes, &mut self.unit.symbols[symbol]);
        let of_objects = SymbolFlags::USED | SymbolFlags::RETAINED;
        entry.flags |=
            if entry.kind == SymbolKind::Function { attributes.symbol } else { attributes.symbol & of_objects };
        if self.unit.target.arch == Arch::Aarch64 {
            self.allow_for_copies(symbol, declarator.ty);
        }
        if let Some(name) = declarator.asm_name {
            self.apply_assembler_name(symbol, name, declarator.loc);
        }
        if !attributes.marks.is_empty() {
            self.apply_marks(symbol, attributes, declarator.loc);
        }
        if attributes.has_values() {
            self.apply_values(symbol, declarator);
        }
    }

    /// On AArch64 a large value crosses a call as an address, so even a `const` function uses memory for it.
    fn allow_for_copies(&mut self, symbol: SymbolId, ty: Type) {
        let (promises, types) = (SymbolFlags::CONST | SymbolFlags::PURE, &self.unit.types);
        let Some(function) = self.as_function(ty).filter(|_| self.unit.symbols[symbol].has(promises)) else { return };
        let may_be_large = |&ty: &Type| !self.is_complete(ty) && !self.is_void(ty) || types.size(ty) > 16;
        if function.variadic || !function.prototyped || types.parameters(function).iter().any(may_be_large) {
            self.unit.symbols[symbol].flags -= promises;
        }
    }

    /// Symbols are named as in C, so an assembler name loses the prefix that the object writer will add.
    fn apply_assembler_name(&mut self, symbol: SymbolId, name: Name, loc: Loc) {
        let (text, prefix) = (self.pp.names.bytes(name), self.unit.target.symbol_prefix().as_bytes());
        let name = match text.strip_prefix(b"*").unwrap_or(text).strip_prefix(prefix) {
            _ if prefix.is_empty() => name,
            Some(plain) => self.pp.names.intern(&Vec::from(plain)),
            None => {
                self.unit.symbols[symbol].flags |= SymbolFlags::UNPREFIXED;
                name
            }
        };
        self.rename(symbol, name, loc);
    }

    pub(crate) fn rename(&mut self, symbol: SymbolId, name: Name, loc: Loc) {
        // A leading star says that the name takes no prefix, and none does here.
        let plain = self.pp.names.bytes(name).strip_prefix(b"*").map(<[u8]>::to_vec);
        let name = plain.map_or(name, |plain| self.pp.names.intern(&plain));
        self.unit.symbols[symbol].flags -= SymbolFlags::SCOPED_NAME;
        let Some(own) = self.unit.symbols[symbol].name.filter(|&own| own != name) else { return };
        if self.facts(symbol).contains(Facts::RENAMED) {
            return warning!(self, Pragmas, loc, "assembler name ignored, since it conflicts with an earlier one");
        }
        self.unit.source_names.push((symbol, own));
        self.entities.renamed.push((symbol, own));
        *self.facts_mut(symbol) |= Facts::RENAMED;
        self.unit.symbols[symbol].name = Some(name);
        self.unit.symbols[symbol].flags -= SymbolFlags::LIBRARY;
    }

    fn apply_marks(&mut self, symbol: SymbolId, attributes: &Attributes, loc: Loc) {
        for (mark, fact) in [
            (Marks::GNU_INLINE, Facts::GNU_INLINE),
            (Marks::UNUSED, Facts::MAY_BE_UNUSED),
            (Marks::WARN_UNUSED_RESULT, Facts::WARN_UNUSED_RESULT),
            (Marks::NODISCARD, Facts::NODISCARD),
            (Marks::DEPRECATED, Facts::DEPRECATED),
        ] {
            if attributes.has(mark) {
                *self.facts_mut(symbol) |= fact;
            }
        }
        if attributes.has(Marks::NO_STACK_PROTECTOR) {
            self.unit.function_options.entry(symbol).or_default().no_stack_protector = true;
        }
        if attributes.has(Marks::WEAK) {
            self.make_weak(symbol, loc);
        }
    }

    pub(crate) fn make_weak(&mut self, symbol: SymbolId, loc: Loc) {
        if self.unit.symbols[symbol].linkage == Linkage::Internal {
            return error!(self, loc, "weak declaration of {} must be public", self.source_name(symbol));
        }
        self.unit.symbols[symbol].linkage = Linkage::Weak;
        self.unit.symbols[symbol].flags -= SymbolFlags::COMMON | SymbolFlags::LIBRARY;
    }

    fn apply_values(&mut self, symbol: SymbolId, declarator: &Declarator) {
        let align = self.declared_alignment(declarator.ty, &declarator.attributes, declarator.name, declarator.loc);
        if align != 0 {
            let earlier =
                if self.facts(symbol).contains(Facts::ALIGNED) { self.unit.symbols[symbol].align_log2 } else { 0 };
            self.unit.symbols[symbol].align_log2 = earlier.max(align.trailing_zeros() as u8);
            *self.facts_mut(symbol) |= Facts::ALIGNED;
        }
        let values = self.attributes.values(&declarator.attributes);
        let is_reference = values.iter().any(|(value, _)| matches!(value, Valued::WeakReference(_)));
        for (value, loc) in values {
            let entry = &mut self.unit.symbols[symbol];
            match value {
                Valued::Section(name) if entry.details().section.is_some_and(|earlier| earlier != name) => {
                    error!(self, loc, "section of {} conflicts with an earlier declaration", declarator.name);
                }
                Valued::Section(name) => entry.details_mut().section = Some(name),
                Valued::TlsModel(model) => entry.details_mut().tls_model = Some(model),
                Valued::AllocationSize(factors) => self.note_allocation_size(symbol, declarator.ty, factors),
                Valued::Constructor(priority) => entry.details_mut().constructor = Some(priority),
                Valued::Destructor(priority) => entry.details_mut().destructor = Some(priority),
                Valued::Visibility(visibility) if entry.linkage != Linkage::Internal => {
                    entry.visibility = visibility;
                    *self.facts_mut(symbol) |= Facts::EXPLICIT_VISIBILITY;
                }
                Valued::Copy(source) => {
                    let copied = SymbolFlags::NO_RETURN
                        | SymbolFlags::CONST
                        | SymbolFlags::PURE
                        | SymbolFlags::MALLOC
                        | SymbolFlags::RETURNS_TWICE;
                    let flags = self.unit.symbols[source].flags & copied;
                    self.unit.symbols[symbol].flags |= flags;
                }
                Valued::Alias(target) | Valued::WeakReference(Some(target)) if is_reference => {
                    entry.linkage = Linkage::Weak;
                    self.rename(symbol, target, loc);
                    self.entities.links.push((symbol, Valued::WeakReference(Some(target)), loc));
                }
                Valued::Alias(_) | Valued::Ifunc(_) => self.define_alias(symbol, value, loc),
                Valued::Symver(_) => self.entities.links.push((symbol, value, loc)),
                Valued::Target(_) | Valued::Optimize(_) => self.function_options(symbol, value, loc),
                _ => self.note_call_attribute(symbol, value),
            }
            if matches!(value, Valued::Constructor(_) | Valued::Destructor(_) | Valued::Symver(_)) {
                self.unit.symbols[symbol].flags |= SymbolFlags::USED;
            }
        }
    }

    /// Only up to the first parameter that is not one word do a call's arguments keep their numbers in the IR.
    fn note_allocation_size(&mut self, symbol: SymbolId, ty: Type, factors: [u8; 2]) {
        let Some(function) = self.as_function(ty).filter(|function| self.is_pointer(function.result)) else { return };
        let leading = self.unit.types.parameters(function).get(..factors[0].max(factors[1]).into());
        let is_word = |&ty: &Type| self.is_scalar(ty) && !self.is_complex(ty) && self.unit.types.size(ty) <= 8;
        if leading.is_some_and(|leading| leading.iter().all(is_word)) {
            self.unit.symbols[symbol].details_mut().size_factors = factors;
        }
    }

    pub(crate) fn define_alias(&mut self, symbol: SymbolId, target: Valued, loc: Loc) {
        if self.facts(symbol).contains(Facts::HAS_BODY) && !self.is_replaceable(symbol) {
            return error!(self, loc, "{} is defined both normally and as an alias", self.source_name(symbol));
        }
        self.schedule.forget(symbol);
        *self.facts_mut(symbol) = (self.facts(symbol) | Facts::HAS_BODY) - Facts::KEPT - Facts::EXTERN_INLINE_BODY;
        self.define(symbol);
        self.entities.links.push((symbol, target, loc));
    }

    /// Marks a symbol as one that this unit defines.
    #[inline]
    pub(crate) fn define(&mut self, symbol: SymbolId) {
        self.unit.symbols[symbol].flags |= SymbolFlags::DEFINED;
        if self.options.visibility != Default::default() {
            self.default_visibility(symbol, self.options.visibility);
        }
    }

    /// Ties aliases to their targets, now that all are declared.
    pub(crate) fn resolve_links(&mut self) {
        if self.entities.links.is_empty() {
            return;
        }
        let is_defined = |&(id, symbol): &(SymbolId, &Symbol)| {
            !symbol.has(SymbolFlags::SCOPED_NAME)
                && (symbol.has(SymbolFlags::DEFINED) || self.facts(id).contains(Facts::KEPT))
        };
        let defined: HashMap<_, _> =
            self.unit.symbols.entries().filter(is_defined).map(|(id, symbol)| (symbol.name, id)).collect();
        for (symbol, value, loc) in std::mem::take(&mut self.entities.links) {
            let (Valued::Alias(name) | Valued::Ifunc(name) | Valued::WeakReference(Some(name)) | Valued::Symver(name)) =
                value
            else {
                continue;
            };
            self.muted = false;
            match (value, defined.get(&Some(name))) {
                (Valued::Symver(_), _) => {
                    let own = self.unit.symbols[symbol].name.map_or(&[][..], |own| self.pp.names.bytes(own));
                    self.unit.assembly.push((loc, [b".symver ", own, b", ", self.pp.names.bytes(name)].concat()));
                }
                (Valued::WeakReference(_), None) => {}
                (_, Some(&target)) if target != symbol => {
                    if matches!(value, Valued::WeakReference(_)) {
                        // It is no longer a name of the target's, but a local one for the same thing.
                        let name = self.source_name(symbol);
                        let entry = &mut self.unit.symbols[symbol];
                        (entry.name, entry.linkage) = (name, Linkage::Internal);
                        entry.flags |= SymbolFlags::DEFINED;
                    }
                    let alias =
                        if matches!(value, Valued::Ifunc(_)) { Alias::Indirect(target) } else { Alias::Of(target) };
                    self.unit.symbols[symbol].details_mut().alias = Some(alias);
                    self.unit.symbols[target].flags |= SymbolFlags::USED;
                    self.refer_to(target, loc);
                }
                _ => error!(
                    self,
                    loc,
                    "{} is an alias of {}, which this unit does not define",
                    self.source_name(symbol),
                    name
                ),
            }
        }
    }
}
