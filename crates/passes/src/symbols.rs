//! Finding the unit's functions and objects, and adding to them.

use brisk_base::Loc;
use brisk_symbols::{DEFAULT_PRIORITY, Data, Linkage, Reference, Symbol, SymbolFlags, SymbolId, SymbolKind};
use brisk_tree::{ArrayLength, Body, ExprKind, Local, Qualifiers, Type, TypeKind};

use crate::draft::{DraftId, Form, Maker, Shape};
use crate::{Context, Flags, Node, Result};

/// What a global starts as.
#[derive(Clone, Copy)]
enum Initial {
    Integer(i128),
    Real(f64),
    Address(SymbolId),
}

impl Context<'_> {
    /// The function or object of this name at file scope.
    pub fn find_symbol(&mut self, name: &[u8]) -> Option<Node> {
        let (memory, unit) = (&mut *self.memory, &*self.unit);
        for id in (memory.indexed..unit.symbols.len()).map(SymbolId::new) {
            if !unit.symbols[id].has(SymbolFlags::SCOPED_NAME) && unit.symbol_type(id) != Type::VOID {
                let names = [unit.symbols[id].name, memory.source_names.get(&id).copied()];
                memory.symbols_by_name.extend(names.into_iter().flatten().map(|name| (name, id)));
            }
        }
        memory.indexed = unit.symbols.len();
        memory.symbols_by_name.get(&self.names.find(name)?).copied().map(Node::Symbol)
    }

    /// A symbol as a place.
    pub(crate) fn global(&mut self, id: SymbolId) -> Result<DraftId> {
        let (symbol, ty) = (&self.unit.symbols[id], self.unit.symbol_type(id));
        let is_static = symbol.linkage == Linkage::Internal;
        let problem = match symbol.has(SymbolFlags::DEFINED) {
            _ if ty == Type::VOID => "has no type",
            false if is_static => "was not compiled, as the program never uses it",
            true if is_static && self.memory.is_late && !symbol.has(SymbolFlags::USED) => {
                "may have been optimized away; keep it in a pass before 'inline'"
            }
            _ => return self.draft(ty, Form::Place, Shape::Leaf(ExprKind::Global(id)), &[]),
        };
        Err(format!("'{}' {problem}", self.name(Node::Symbol(id))?.escape_ascii()))
    }

    /// Keeps a static symbol as it is, so that passes after inlining may refer to it.
    pub fn keep(&mut self, symbol: Node) -> Result {
        let Node::Symbol(id) = symbol else { return Err(self.expected("a symbol", symbol)) };
        self.global(id)?;
        let flags = &mut self.unit.symbols[id].flags;
        *flags = (*flags | SymbolFlags::USED) - SymbolFlags::DISCARDABLE;
        Ok(())
    }

    /// An array of bytes that ends in a zero.
    pub fn string(&mut self, text: &[u8]) -> Result<Node> {
        let size = text.len() as u64 + 1;
        let ty = self.unit.types.array_of(Type::U8.with(Qualifiers::CONST), ArrayLength::Fixed(size));
        let data = Data { bytes: [text, &[0]].concat(), references: Vec::new() };
        let id = self.unit.add_symbol(Symbol::constant(data, size, 1), ty);
        self.draft(ty, Form::Place, Shape::Leaf(ExprKind::Global(id)), &[]).map(Node::Built)
    }

    /// The unit's function or object of this name, with the type that it has there; or, if it has none, one
    /// that another unit defines.
    pub fn declare(&mut self, name: &[u8], ty: Type) -> Result<Node> {
        let kind = self.symbol_kind(name, ty)?;
        match self.find_symbol(name) {
            Some(Node::Symbol(id)) if self.unit.symbols[id].kind != kind => {
                Err(format!("the unit declares '{}' as another kind of symbol", name.escape_ascii()))
            }
            Some(known) => Ok(known),
            None => {
                let symbol = Symbol::new(Some(self.names.intern(name)), kind, Linkage::External, Loc::NONE);
                Ok(Node::Symbol(self.unit.add_symbol(symbol, ty)))
            }
        }
    }

    fn symbol_kind(&self, name: &[u8], ty: Type) -> Result<SymbolKind> {
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.$".contains(byte) || !byte.is_ascii();
        if !name.iter().all(is_plain) || name.first().is_none_or(|first| first.is_ascii_digit() || *first == b'.') {
            return Err(format!("\"{}\" cannot be a symbol's name", name.escape_ascii()));
        }
        match self.unit.types.kind(ty) {
            TypeKind::Void => Err("a symbol cannot be void".into()),
            TypeKind::Function(_) => Ok(SymbolKind::Function),
            _ => Ok(SymbolKind::Object),
        }
    }

    /// A public symbol defines what the program may have declared.
    fn add_symbol(&mut self, name: &[u8], ty: Type, flags: Flags, allowed: Flags) -> Result<SymbolId> {
        if flags.0 & !(allowed | Flags::PUBLIC | Flags::WEAK).0 != 0 {
            return Err(format!("the flags {} are not for this kind of symbol", flags.0));
        }
        let (kind, is_thread_local) = (self.symbol_kind(name, ty)?, flags.has(Flags::THREAD_LOCAL));
        let id = match flags.has(Flags::PUBLIC | Flags::WEAK).then(|| self.find_symbol(name)) {
            Some(Some(Node::Symbol(id))) => {
                let symbol = &self.unit.symbols[id];
                if symbol.has(SymbolFlags::DEFINED | SymbolFlags::INLINE_ONLY) || symbol.linkage == Linkage::Internal {
                    return Err(format!("the unit already defines '{}'", name.escape_ascii()));
                } else if symbol.kind != kind || symbol.has(SymbolFlags::THREAD_LOCAL) != is_thread_local {
                    return Err(format!("the unit declares '{}' as another kind of symbol", name.escape_ascii()));
                }
                self.unit.set_symbol_type(id, ty);
                id
            }
            _ => {
                self.unit.add_symbol(Symbol::new(Some(self.names.intern(name)), kind, Linkage::Internal, Loc::NONE), ty)
            }
        };
        let symbol = &mut self.unit.symbols[id];
        // A later pass may refer to it, whatever the optimizer has seen by then.
        symbol.flags = SymbolFlags::DEFINED | SymbolFlags::USED;
        symbol.flags.set(SymbolFlags::THREAD_LOCAL, is_thread_local);
        match flags {
            _ if flags.has(Flags::WEAK) => symbol.linkage = Linkage::Weak,
            _ if flags.has(Flags::PUBLIC) => symbol.linkage = Linkage::External,
            _ => symbol.flags |= SymbolFlags::SCOPED_NAME,
        }
        Ok(id)
    }

    /// It starts as zero, or as `value`: a number, a string or the address of a symbol.
    pub fn add_global(&mut self, name: &[u8], ty: Type, value: Option<Node>, flags: Flags) -> Result<Node> {
        let size = self.object_size(ty)?;
        let data = value.map(|value| self.initializer(ty, value)).transpose()?;
        let id = self.add_symbol(name, ty, flags, Flags::THREAD_LOCAL)?;
        let align_log2 = self.unit.types.align(ty).trailing_zeros() as u8;
        let symbol = &mut self.unit.symbols[id];
        (symbol.size, symbol.align_log2, symbol.data) = (size, align_log2, data.map(Box::new));
        Ok(Node::Symbol(id))
    }

    fn initializer(&mut self, ty: Type, value: Node) -> Result<Data> {
        let value = self.code(value).and_then(|value| self.converted(ty, value))?;
        let size = self.unit.types.size(ty) as usize;
        let (bytes, references) = match self.evaluate(value).ok_or("the initial value is not a constant")? {
            Initial::Integer(value) => (value.to_le_bytes()[..size].to_vec(), vec![]),
            Initial::Real(value) if size == 4 => ((value as f32).to_le_bytes().into(), vec![]),
            Initial::Real(value) => (value.to_le_bytes().into(), vec![]),
            Initial::Address(target) => {
                (vec![0; 8], vec![Reference { offset: 0, size: 8, target, minus: None, addend: 0 }])
            }
        };
        Ok(Data { bytes, references })
    }

    fn evaluate(&self, id: DraftId) -> Option<Initial> {
        let is_conversion = |id: &DraftId| matches!(self[*id].shape, Shape::Convert);
        let chain = Vec::from_iter(std::iter::successors(Some(id), |id| is_conversion(id).then(|| self[*id].parts[0])));
        let (&innermost, conversions) = chain.split_last()?;
        let first = match (&self[innermost].shape, self[innermost].parts.first().map(|&place| &self[place].shape)) {
            (&Shape::Constant(bits), _) if self[innermost].ty == Type::F64 => {
                Initial::Real(f64::from_bits(bits as u64))
            }
            (&Shape::Constant(value), _) => Initial::Integer(value),
            (Shape::AddressOf, Some(&Shape::Leaf(ExprKind::Global(symbol)))) => {
                (!self.unit.symbols[symbol].has(SymbolFlags::THREAD_LOCAL)).then_some(Initial::Address(symbol))?
            }
            _ => return None,
        };
        let types = &self.unit.types;
        conversions.iter().rev().map(|&id| self[id].ty).try_fold(first, |value, ty| {
            let real = |value: f64| match types.size(ty) {
                4 => Some(Initial::Real((value as f32).into())),
                8 => Some(Initial::Real(value)),
                _ => None,
            };
            match (value, types.kind(ty), types.int_type(ty)) {
                (Initial::Integer(value), TypeKind::Bool, _) => Some(Initial::Integer((value != 0).into())),
                (Initial::Integer(value), _, Some(int)) => Some(Initial::Integer(int.wrap(value))),
                (Initial::Integer(value), TypeKind::Float(_), _) => real(value as f64),
                (Initial::Real(value), TypeKind::Float(_), _) => real(value),
                (Initial::Address(_), _, Some(int)) if int.bits == 64 => Some(value),
                _ => None,
            }
        })
    }

    /// [`Context::define`] must give it a body before the pass returns.
    pub fn add_function(&mut self, name: &[u8], ty: Type, flags: Flags) -> Result<Node> {
        let TypeKind::Function(function) = self.unit.types.kind(ty) else {
            return Err(self.expected("a function type", Node::Type(ty)));
        };
        self.check_signature(function.result, self.unit.types.parameters(function))?;
        let id = self.add_symbol(name, ty, flags, Flags::CONSTRUCTOR | Flags::DESTRUCTOR)?;
        let details = self.unit.symbols[id].details_mut();
        details.constructor = flags.has(Flags::CONSTRUCTOR).then_some(DEFAULT_PRIORITY);
        details.destructor = flags.has(Flags::DESTRUCTOR).then_some(DEFAULT_PRIORITY);
        let mut body = Body::default();
        (body.symbol, body.ty) = (id, ty);
        for &ty in self.unit.types.parameters(function) {
            body.parameters.push(body.locals.push(Local { name: None, ty, loc: Loc::NONE, align_log2: 0 }));
        }
        self.memory.added.insert(id);
        self.work.bodies.push(body);
        Ok(Node::Symbol(id))
    }

    fn added_index(&self, function: SymbolId) -> Result<usize> {
        let found = self.work.bodies.iter().rposition(|body| body.symbol == function);
        found.ok_or_else(|| "the function is neither the visited one nor one that was just added".into())
    }

    pub(crate) fn added_body(&mut self, function: SymbolId) -> Result<&mut Body> {
        self.added_index(function).map(|at| &mut self.work.bodies[at])
    }

    pub fn define(&mut self, function: Node, code: Node) -> Result {
        let Node::Symbol(id) = function else { return Err(self.expected("a function", function)) };
        let (at, code) = (self.added_index(id)?, self.code_for(id, code)?);
        let body = &mut self.work.bodies[at];
        if body.root.is_some() {
            return Err("the function already has a body".into());
        }
        let mut maker = Maker::new(&self.work.drafts, body, Loc::NONE);
        let statement = maker.statement(code);
        body.root = Some(maker.block(&[statement]));
        Ok(())
    }
}
