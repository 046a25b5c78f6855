//! Declarations of objects: automatic, static and external (C17 6.7 and 6.9.2).

use super::declarator::Declarator;
use super::specifier::{Said, Specifiers, Storage};
use crate::prelude::*;

/// The ABI gives an array of at least this size as much alignment. gcc gives it to records too, and assembly code
/// counts on that.
const AGGREGATE_ALIGNMENT: u64 = 16;

impl Parser {
    pub(super) fn declare_object(&mut self, specifiers: &Specifiers, declarator: &mut Declarator, name: Name) {
        if specifiers.says(Said::INFERRED | Said::CONSTEXPR) {
            self.underspecified(specifiers, declarator, name);
        }
        if self.scopes.at_file_scope() || specifiers.storage == Storage::Extern {
            self.linked_object(specifiers, declarator, name);
        } else if specifiers.storage == Storage::Static || specifiers.says(Said::CONSTEXPR) {
            self.local_static(specifiers, declarator, name);
        } else {
            self.automatic_object(specifiers, declarator, name);
        }
    }

    /// Settles the type of a `constexpr` object or of one that takes its initializer's (C23 6.7.10). That
    /// initializer is read here and set aside.
    #[inline(never)]
    fn underspecified(&mut self, specifiers: &Specifiers, declarator: &mut Declarator, name: Name) {
        let loc = declarator.loc;
        if !self.at(Kind::Equal) {
            return error!(self, loc, "the declaration of {} needs an initializer", name);
        }
        if specifiers.says(Said::INFERRED) {
            if declarator.ty != specifiers.ty {
                error!(self, loc, "a declaration whose type is inferred needs a plain identifier as its declarator");
            }
            self.advance();
            let scope = self.scopes.enter();
            if !specifiers.says(Said::GNU_AUTO_TYPE) {
                self.scopes.bind(Binding {
                    flags: BindingFlags::UNDERSPECIFIED,
                    ..Binding::new(name, loc, ERROR, Meaning::Undeclared)
                });
            }
            let is_static = self.function.name.is_none()
                || specifiers.storage == Storage::Static
                || specifiers.says(Said::CONSTEXPR);
            let operand = self.statically(is_static, Self::assignment_expression);
            self.scopes.leave(scope);
            if operand.has(Traits::BIT_FIELD) {
                error!(self, operand.loc, "the type of {} cannot be inferred from a bit-field", name);
            }
            let value = self.value(operand);
            declarator.ty = self.qualified(value.ty, specifiers.ty.qualifiers(), loc);
            self.function.read_initializer = Some(value);
        }
        if specifiers.says(Said::CONSTEXPR) {
            self.check_constexpr_type(declarator.ty, loc);
            declarator.ty = qualify(&mut self.unit.types, declarator.ty, Qualifiers::CONST);
        }
    }

    /// C23 6.7.2p4.
    pub(crate) fn check_constexpr_type(&mut self, ty: Type, loc: Loc) {
        let (types, mut pending) = (&self.unit.types, vec![ty]);
        while let Some(part) = pending.pop().map(|part| self.innermost_element(part)) {
            if part.has(Qualifiers::VOLATILE | Qualifiers::RESTRICT | Qualifiers::ATOMIC)
                || self.is_variably_modified(ty)
            {
                return error!(self, loc, "a 'constexpr' object cannot have the type {}", ty);
            } else if let TypeKind::Record(id) = types.kind(part) {
                pending.extend(types.field_ids(id).map(|field| types.fields[field].ty));
            }
        }
    }

    #[inline]
    fn has_initializer(&mut self) -> bool {
        self.function.read_initializer.is_some() || self.eat(Kind::Equal)
    }

    /// An object that is being defined needs a size, unless its initializer is about to give it one.
    #[inline]
    fn sized_type(&mut self, declarator: &Declarator, is_initialized: bool) -> Type {
        let ty = declarator.ty;
        if self.is_complete(ty) || is_initialized && self.is_array(ty) {
            return ty;
        }
        invalid!(self, declarator.loc, "variable {} has the incomplete type {}", declarator.name, ty).ty
    }

    fn automatic_object(&mut self, specifiers: &Specifiers, declarator: &Declarator, name: Name) {
        let (loc, is_initialized, attributes) = (declarator.loc, self.has_initializer(), &declarator.attributes);
        let mut ty = self.sized_type(declarator, is_initialized);
        let is_register = specifiers.storage == Storage::Register;
        if specifiers.says(Said::THREAD_LOCAL) {
            error!(self, loc, "thread-local {} in a function must be 'static' or 'extern'", name);
        } else if is_register && specifiers.says(Said::ALIGNAS) {
            error!(self, loc, "alignment specified for 'register' object {}", name);
        }
        self.check_not_declared(name, loc);
        let align = self.declared_alignment(ty, attributes, Some(name), loc);
        let local =
            self.body.locals.push(Local { name: Some(name), ty, loc, align_log2: align.max(1).trailing_zeros() as u8 });
        let flags = if is_register { BindingFlags::REGISTER } else { BindingFlags::empty() };
        let binding =
            self.bind_declared(Binding { flags, ..Binding::new(name, loc, ty, Meaning::Local(local)) }, attributes);
        if self.is_variably_modified(ty) {
            self.guard_scope(Some(name), loc);
        }
        self.emit(loc, StmtKind::Declare(local));
        if self.unit.types.has_runtime_size(ty) {
            let nothing = self.nothing(loc);
            self.function.nesting.allocations.push((local, self.body.stmts.next_id()));
            self.emit(loc, StmtKind::Evaluate(nothing.expr));
        }
        if is_initialized {
            ty = self.initialize_local(local, loc);
            self.scopes[binding].ty = ty;
        }
        if align != 0 {
            self.function.aligned_locals.push(local);
        } else if self.is_array(ty) && self.unit.types.size(ty) >= AGGREGATE_ALIGNMENT {
            self.body.locals[local].align_log2 =
                AGGREGATE_ALIGNMENT.max(self.unit.types.align(ty)).trailing_zeros() as u8;
        }
        match declarator.asm_name {
            Some(register) if is_register => match self.register_named(register) {
                Some(fixed) if self.is_fixed_register(fixed) => self.bind_register(binding, register),
                Some(register) => {
                    self.function.register_locals.push((local, register));
                    if !is_initialized {
                        self.start_with_register(local, register, loc);
                    }
                }
                None => error!(self, loc, "invalid register name for {}", name),
            },
            Some(_) => warning!(self, Always, loc, "ignoring the assembler name of non-static local variable {}", name),
            None => {}
        }
        if attributes.has_values() {
            self.apply_local_attributes(binding, local, attributes);
        }
    }

    #[inline(never)]
    fn apply_local_attributes(&mut self, binding: BindingId, local: LocalId, attributes: &Attributes) {
        for (value, loc) in self.attributes.values(attributes) {
            match value {
                Valued::Cleanup(function) => {
                    self.scopes[binding].flags |= BindingFlags::USED;
                    let place = self.node(self.body.locals[local].ty, ExprKind::Local(local), loc).with(Traits::LVALUE);
                    let (address, callee) =
                        (self.address_of(loc, place), self.global(function, self.unit.symbol_type(function), loc));
                    let call = self.build_call(callee, &[address]);
                    self.emit(loc, StmtKind::Defer(call.expr));
                }
                Valued::Section(_) => error!(self, loc, "the 'section' attribute cannot be given to a local variable"),
                _ => {}
            }
        }
    }

    #[inline(never)]
    fn local_static(&mut self, specifiers: &Specifiers, declarator: &Declarator, name: Name) {
        let (loc, is_initialized) = (declarator.loc, self.has_initializer());
        let mut ty = self.sized_type(declarator, is_initialized);
        if self.unit.types.has_runtime_size(ty) {
            ty = invalid!(self, loc, "storage size of {} is not constant", name).ty;
        } else if self.is_variably_modified(ty) {
            self.guard_scope(Some(name), loc);
        }
        self.check_not_declared(name, loc);
        let mut entry = Symbol::new(Some(name), SymbolKind::Object, Linkage::Internal, loc);
        entry.flags = SymbolFlags::SCOPED_NAME;
        entry.flags.set(SymbolFlags::THREAD_LOCAL, specifiers.says(Said::THREAD_LOCAL));
        entry.flags.set(SymbolFlags::DISCARDABLE, self.function.may_be_dropped);
        let symbol = self.unit.add_symbol(entry, ty);
        if self.function.is_inline_definition && !self.deep_qualifiers(ty).contains(Qualifiers::CONST) {
            self.note_static_in_inline(symbol, loc);
        }
        self.apply_symbol_attributes(symbol, declarator);
        let binding = self.bind_declared(Binding::new(name, loc, ty, Meaning::Global(symbol)), &declarator.attributes);
        self.emit(loc, StmtKind::DeclareStatic(symbol));
        self.define_object(specifiers, symbol, binding, is_initialized);
    }

    #[inline(never)]
    fn linked_object(&mut self, specifiers: &Specifiers, declarator: &Declarator, name: Name) {
        let (loc, is_initialized) = (declarator.loc, self.has_initializer());
        let is_extern = specifiers.storage == Storage::Extern;
        if let (Storage::Register, Some(register), false) = (specifiers.storage, declarator.asm_name, is_initialized) {
            let binding = self.scopes.bind(Binding::new(name, loc, declarator.ty, Meaning::Undeclared));
            return self.bind_register(binding, register);
        } else if matches!(specifiers.storage, Storage::Auto | Storage::Register) {
            error!(self, loc, "file-scope declaration of {} specifies 'auto' or 'register'", name);
        } else if is_initialized && !self.scopes.at_file_scope() {
            error!(self, loc, "{} has both 'extern' and an initializer", name);
        } else if is_initialized && is_extern && !self.deep_qualifiers(declarator.ty).contains(Qualifiers::CONST) {
            warning!(self, Always, loc, "{} is initialized and declared 'extern'", name);
        }
        let (symbol, binding) = self.declare_linked(specifiers, declarator, name, is_initialized || !is_extern);
        let (ty, had_body) = (self.scopes[binding].ty, self.facts(symbol).contains(Facts::HAS_BODY));
        if is_initialized {
            if had_body {
                error!(
                    self,
                    at(loc).note(self.unit.symbols[symbol].loc, "the previous definition is here"),
                    "redefinition of {}",
                    name
                );
            }
            self.scopes[binding].ty = self.sized_type(&Declarator { ty, ..*declarator }, true);
            self.unit.symbols[symbol].flags -= SymbolFlags::COMMON;
        } else if is_extern
            || had_body
            || self.unit.symbols[symbol].linkage == Linkage::Weak && specifiers.storage == Storage::Static
        {
            return self.size_object(symbol);
        } else {
            self.tentative_definition(symbol, ty, &declarator.attributes, loc);
        }
        self.unit.symbols[symbol].loc = loc;
        self.define_object(specifiers, symbol, binding, is_initialized);
    }

    /// C17 6.9.2p2.
    fn tentative_definition(&mut self, symbol: SymbolId, ty: Type, attributes: &Attributes, loc: Loc) {
        let entry = &mut self.unit.symbols[symbol];
        let is_common = attributes.has(Marks::COMMON) || self.options.common && !attributes.has(Marks::NO_COMMON);
        let can_be_common = entry.linkage == Linkage::External
            && !entry.has(SymbolFlags::THREAD_LOCAL)
            && entry.details().section.is_none();
        entry.flags.set(SymbolFlags::COMMON, is_common && can_be_common);
        if !self.is_complete(ty) {
            if self.unit.symbols[symbol].linkage == Linkage::Internal {
                self.extension(loc, "a static tentative definition with an incomplete type");
            }
            self.entities.unfinished.push(symbol);
        }
    }

    fn define_object(&mut self, specifiers: &Specifiers, symbol: SymbolId, binding: BindingId, is_initialized: bool) {
        self.define(symbol);
        if !is_initialized {
            return self.size_object(symbol);
        }
        *self.facts_mut(symbol) |= Facts::HAS_BODY;
        let is_constexpr = specifiers.says(Said::CONSTEXPR);
        self.scopes[binding].ty = self.initialize_static(symbol, self.scopes[binding].ty, is_constexpr);
        if is_constexpr {
            self.scopes[binding].flags |= BindingFlags::CONSTEXPR;
            self.scopes[binding].flags.set(BindingFlags::REGISTER, specifiers.storage == Storage::Register);
            self.unit.symbols[symbol].flags |= SymbolFlags::DISCARDABLE;
        }
    }

    /// Gives a symbol the size, the alignment and the constancy of its type. An initializer of a flexible
    /// array member may already have made it larger.
    pub(crate) fn size_object(&mut self, symbol: SymbolId) {
        let ty = self.unit.symbol_type(symbol);
        let (qualifiers, is_array, is_aligned) =
            (self.deep_qualifiers(ty), self.is_array(ty), self.facts(symbol).contains(Facts::ALIGNED));
        // Only the definition knows how long a flexible member is.
        let is_open = self.has_flexible_member(ty) && !self.unit.symbols[symbol].has(SymbolFlags::DEFINED);
        let size = if self.is_complete(ty) && !is_open { self.unit.types.size(ty) } else { 0 };
        let is_constant =
            qualifiers.contains(Qualifiers::CONST) && !qualifiers.intersects(Qualifiers::VOLATILE | Qualifiers::ATOMIC);
        let entry = &mut self.unit.symbols[symbol];
        entry.size = entry.size.max(size);
        entry.flags.set(SymbolFlags::READ_ONLY, is_constant && !entry.has(SymbolFlags::COMMON));
        if !is_aligned {
            // Records in a named section are often read as one array.
            let is_record =
                matches!(self.unit.types.kind(ty), TypeKind::Record(_)) && entry.details().section.is_none();
            let is_large = (is_array || is_record) && size >= AGGREGATE_ALIGNMENT && entry.has(SymbolFlags::DEFINED);
            entry.align_log2 =
                self.unit.types.align(ty).max(if is_large { AGGREGATE_ALIGNMENT } else { 1 }).trailing_zeros() as u8;
        }
    }

    /// At the end of the unit, an array that never got a length has one element (C17 6.9.2p5).
    pub(crate) fn finish_tentative_definitions(&mut self) {
        for symbol in std::mem::take(&mut self.entities.unfinished) {
            let (ty, loc, name) =
                (self.unit.symbol_type(symbol), self.unit.symbols[symbol].loc, self.source_name(symbol));
            self.muted = false;
            match self.kind(ty) {
                _ if self.is_complete(ty) => {}
                TypeKind::Array(element) => {
                    warning!(self, Always, loc, "array {} assumed to have one element", name);
                    let ty = self.unit.types.array_of(element, ArrayLength::Fixed(1));
                    self.unit.set_symbol_type(symbol, ty);
                }
                _ => error!(self, loc, "variable {} has the incomplete type {}", name, ty),
            }
            self.size_object(symbol);
        }
    }

    /// Makes a variable stand for a register. Only the stack and frame pointers are never allocated, so
    /// only they can keep one.
    #[inline(never)]
    fn bind_register(&mut self, binding: BindingId, register: Name) {
        let Binding { ty, loc, .. } = self.scopes[binding];
        if !self.register_named(register).is_some_and(|register| self.is_fixed_register(register))
            || !self.is_scalar(ty)
        {
            error!(self, loc, "global register variables are supported only in the stack and frame pointers");
        }
        let symbol = self.unit.add_symbol(Symbol::new(None, SymbolKind::Object, Linkage::Internal, loc), ty);
        self.entities.registers.push((symbol, register));
        self.scopes[binding].meaning = Meaning::Global(symbol);
        self.scopes[binding].flags |= BindingFlags::GLOBAL_REGISTER;
    }
}
