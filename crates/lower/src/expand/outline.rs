//! The outliner, which makes a function of a region of another: a lambda, a parallel region or a task.
//!
//! While a region is copied, each variable from outside that it names gets a local of the new function,
//! and a field in a record that the code outside fills. The field is the value where no one could tell
//! the difference, so that the optimizer sees a plain local. Otherwise it is the address, at which the
//! new function declares its local.

use brisk_base::{HashMap, HashSet};
use brisk_symbols::SymbolId;
use brisk_tree::*;

use super::copy::Copier;
use super::usage::Span;

/// A larger variable is passed by address even if a copy would do.
const LARGEST_COPY: u64 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Region {
    /// The function of the source, which has nothing outside it.
    Function,
    Lambda,
    Parallel,
    /// Unless `shares_all`, it gets its own copy of what the whole team does not share.
    Task {
        shares_all: bool,
    },
}

/// How a function sees a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Private,
    /// It has a copy of something that does not change while it runs.
    Unchanging,
    Shared {
        by_team: bool,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Binding {
    pub local: LocalId,
    pub access: Access,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Passing {
    Value,
    Address,
    /// The address of a copy on C's heap, which the region frees. It is for a task's objects of variable size.
    Duplicate,
}

#[derive(Clone, Copy)]
struct Capture {
    /// As the function outside numbers it.
    outer: Variable,
    inner: LocalId,
    passing: Passing,
}

/// A function that is being built.
pub(super) struct Output {
    region: Region,
    span: Span,
    /// The body of the function around it, which waits for this one to be finished.
    waiting: Body,
    bindings: HashMap<Variable, Binding>,
    pub labels: HashMap<LabelId, LabelId>,
    captures: Vec<Capture>,
    /// Its own variables that closures outlive and that no statement declares.
    pub boxed_on_entry: Vec<(LocalId, Heap)>,
}

pub(super) struct Outlined {
    pub function: SymbolId,
    /// What its first parameter points to. `None` if it needs nothing.
    pub record: Option<Type>,
    captures: Vec<Capture>,
}

/// The locals that the types of a function name, sorted.
pub(super) fn variable_lengths(body: &Body, types: &Types) -> Vec<LocalId> {
    let mut lengths = Vec::new();
    if !body.locals.iter().any(|local| local.name.is_none() && local.ty.unqualified() == Type::U64) {
        return lengths;
    }
    let measured = body.exprs.iter().map(|expr| if let ExprKind::SizeOf(ty) = expr.kind { ty } else { expr.ty });
    let mut pending: Vec<_> = body.locals.iter().map(|local| local.ty).chain(measured).collect();
    let mut seen = HashSet::default();
    while let Some(ty) = pending.pop() {
        match types.kind(ty) {
            _ if !seen.insert(ty) => {}
            TypeKind::Pointer(pointee) => pending.push(pointee),
            TypeKind::Function(function) => pending.push(function.result),
            TypeKind::Array(element) => {
                pending.push(element);
                if let ArrayLength::Variable(length) = types.array_length(ty) {
                    lengths.push(length);
                }
            }
            TypeKind::Record(record) => {
                lengths.extend(types.records[record].runtime_size);
                for field in types.field_ids(record).map(|id| &types.fields[id]) {
                    lengths.extend(field.runtime_offset);
                    pending.push(field.ty);
                }
            }
            _ => {}
        }
    }
    lengths.retain(|length| length.index() < body.locals.len());
    lengths.sort_unstable();
    lengths.dedup();
    lengths
}

impl Copier<'_, '_> {
    pub fn output(&mut self) -> &mut Output {
        self.outputs.last_mut().expect("a function is open")
    }

    /// An empty function for a region, which is named after the function of the source and compiled like it.
    pub fn region_function(&mut self, suffix: &[u8], ty: Type) -> Body {
        let parent = self.source.symbol;
        let name = self.make.unit.symbols[parent].name.map_or(&[][..], |name| self.make.names.bytes(name));
        let name = [name, b".", suffix].concat();
        let mut body = self.make.new_function(&name, ty, self.make.loc);
        if let Some(&options) = self.make.unit.function_options.get(&parent) {
            self.make.unit.function_options.insert(body.symbol, options);
        }
        body.end = self.make.loc;
        body
    }

    /// Fills the empty function `body` with what `contents` emits. `span` is the region's in the source.
    pub fn outline(
        &mut self,
        region: Region,
        span: Span,
        body: Body,
        parameters: &[LocalId],
        contents: impl FnOnce(&mut Self),
    ) -> Outlined {
        let (waiting, start) = (std::mem::replace(&mut self.make.body, body), self.make.mark());
        let (bindings, labels, captures, boxed_on_entry) = Default::default();
        self.outputs.push(Output { region, span, waiting, bindings, labels, captures, boxed_on_entry });
        self.carry_lengths(span);
        // A managed pointer may point anywhere, and an address in a closure may be all that is left of a box.
        let pointer = match region {
            Region::Lambda => self.make.unit.types.managed_pointer_to(Type::VOID),
            _ => Type::VOID_POINTER,
        };
        let received = (region != Region::Function).then(|| self.make.temporary(pointer));
        self.make.body.parameters = received.into_iter().collect();
        for &parameter in parameters {
            let local = self.local(parameter);
            self.make.body.parameters.push(local);
        }
        let is_deferred = std::mem::take(&mut self.make.is_deferred);
        contents(self);

        let end = self.make.mark();
        let captures = std::mem::take(&mut self.output().captures);
        let record = received.filter(|_| !captures.is_empty()).map(|received| self.receive(received, &captures));
        self.box_on_entry();
        self.make.is_deferred = is_deferred;
        self.make.statements[start..].rotate_left(end - start);
        self.make.body.root = Some(self.make.block_from(start));
        let (function, output) = (self.make.body.symbol, self.outputs.pop().expect("it was pushed above"));
        self.finished.push(std::mem::replace(&mut self.make.body, output.waiting));
        Outlined { function, record, captures }
    }

    /// Types name their lengths by number, so those locals keep their numbers in every function.
    fn carry_lengths(&mut self, span: Span) {
        for _ in 0..self.lengths.last().map_or(0, |last| last.index() + 1) {
            self.make.temporary(Type::I32);
        }
        for local in self.lengths.clone() {
            self.make.body.locals[local] = self.source.locals[local];
            let variable = Variable::Local(local);
            self.output().bindings.insert(variable, Binding { local, access: Access::Unchanging });
            if self.usage.variables.get(&variable).is_some_and(|used| used.named.start < span.start) {
                self.output().captures.push(Capture { outer: variable, inner: local, passing: Passing::Value });
            }
        }
    }

    /// Emits the code that gives the captured variables their locals, and returns the type of the record.
    fn receive(&mut self, received: LocalId, captures: &[Capture]) -> Type {
        let make = &mut *self.make;
        let locals = &make.body.locals;
        let members = captures.iter().map(|&Capture { inner, passing, .. }| {
            (locals[inner].name, locals[if passing == Passing::Value { inner } else { received }].ty.unqualified())
        });
        let record = make.unit.types.record_of(None, &members.collect::<Vec<_>>());
        for (number, &Capture { inner, passing, .. }) in captures.iter().enumerate() {
            let pointer = make.local(received);
            let whole = make.object_at(record, pointer);
            let field = make.field(whole, number);
            if passing == Passing::Value {
                make.emit(StmtKind::Declare(inner));
                let place = make.local(inner);
                make.assign(place, field);
            } else {
                make.emit(StmtKind::DeclareAt(inner, field));
            }
            if passing == Passing::Duplicate {
                let release = make.call_named(Type::VOID, "free", &[field]);
                make.emit(StmtKind::Defer(release));
            }
        }
        record
    }

    /// Emits the code that fills the record of a region, at the address that a local holds.
    fn send_to(&mut self, outlined: &Outlined, record: Type, address: LocalId) {
        let make = &mut *self.make;
        for (number, &Capture { outer, passing, .. }) in outlined.captures.iter().enumerate() {
            let place = make.place(outer);
            let value = match passing {
                Passing::Value => place,
                Passing::Address => make.address(place),
                Passing::Duplicate => {
                    let (size, original) = (make.size_of(make.type_of(place)), make.address(place));
                    let size = make.save(size);
                    let room = make.call_named(Type::VOID_POINTER, "malloc", &[size]);
                    make.intrinsic(Type::VOID_POINTER, Intrinsic::MemCopy, &[room, original, size])
                }
            };
            let pointer = make.local(address);
            let whole = make.object_at(record, pointer);
            let field = make.field(whole, number);
            make.assign(field, value);
        }
    }

    /// Emits the code that makes and fills the record of a region, and gives its address. Without a heap it
    /// is a local that lasts as long as the function.
    pub fn send(&mut self, outlined: &Outlined, heap: Option<Heap>) -> ExprId {
        let Some(record) = outlined.record else { return self.make.null() };
        let room = match heap {
            Some(heap) => self.make.new_object(record, heap),
            None => {
                let local = self.make.temporary(record);
                self.make.address_of(Variable::Local(local))
            }
        };
        let address = self.make.variable(room);
        self.send_to(outlined, record, address);
        self.make.local(address)
    }

    fn body_at(&mut self, level: usize) -> &mut Body {
        self.outputs.get_mut(level + 1).map_or(&mut self.make.body, |inner| &mut inner.waiting)
    }

    /// A local with the name, the type and the alignment of a variable of the source.
    pub fn local_like(&self, variable: Variable) -> Local {
        match variable {
            Variable::Local(local) => self.source.locals[local],
            Variable::Global(id) => {
                let (symbol, ty) = (&self.make.unit.symbols[id], self.make.unit.symbol_type(id));
                Local { name: symbol.name, ty, loc: symbol.loc, align_log2: symbol.align_log2 }
            }
        }
    }

    pub fn is_small(&self, variable: Variable) -> bool {
        let (types, ty) = (&self.make.unit.types, self.local_like(variable).ty);
        !types.has_runtime_size(ty) && types.size(ty) <= LARGEST_COPY
    }

    /// What stands for a variable of the source in the current function.
    pub fn resolve(&mut self, variable: Variable) -> Variable {
        let current = self.outputs.len() - 1;
        self.bind(current, variable).map_or(variable, |binding| Variable::Local(binding.local))
    }

    pub fn place(&mut self, variable: Variable) -> ExprId {
        let resolved = self.resolve(variable);
        self.make.place(resolved)
    }

    pub fn local(&mut self, local: LocalId) -> LocalId {
        self.bind(self.outputs.len() - 1, Variable::Local(local)).expect("some function owns each local").local
    }

    /// Makes a local stand for a variable from here on, or undoes that. Returns what stood for it.
    pub fn rebind(&mut self, variable: Variable, binding: Option<Binding>) -> Option<Binding> {
        match binding {
            Some(binding) => self.output().bindings.insert(variable, binding),
            None => self.output().bindings.remove(&variable),
        }
    }

    /// Finds a variable in the function at `level`, passing it in through each region from the one that has
    /// it. `None` is a static object that no directive has made private.
    fn bind(&mut self, level: usize, variable: Variable) -> Option<Binding> {
        if let Some(&binding) = self.outputs[level].bindings.get(&variable) {
            return Some(binding);
        }
        let named = self.usage.variables.get(&variable).filter(|_| matches!(variable, Variable::Local(_)));
        let has = |output: &Output| {
            output.bindings.contains_key(&variable) || named.is_some_and(|used| output.span.covers(used.named))
        };
        let owner = self.outputs[..=level].iter().rposition(has)?;
        let mut binding = self.outputs[owner].bindings.get(&variable).copied().unwrap_or_else(|| {
            let like = self.local_like(variable);
            let local = self.body_at(owner).locals.push(like);
            let boxed = self.box_heap(variable).filter(|_| named.is_some_and(|used| used.scope.is_none()));
            self.outputs[owner].boxed_on_entry.extend(boxed.map(|heap| (local, heap)));
            *self.outputs[owner].bindings.entry(variable).or_insert(Binding { local, access: Access::Private })
        });
        for inner in owner + 1..=level {
            let access = self.access(self.outputs[inner].region, self.outputs[inner].span, variable, binding.access);
            binding = self.pass(inner, variable, Variable::Local(binding.local), access);
        }
        Some(binding)
    }

    /// How a region sees a variable, given how the function around it does.
    fn access(&self, region: Region, span: Span, variable: Variable, outer: Access) -> Access {
        match (region, outer) {
            (_, Access::Unchanging) => Access::Unchanging,
            (Region::Parallel, Access::Private) if self.stays_put(variable, span) => Access::Unchanging,
            (Region::Parallel, _) | (_, Access::Shared { by_team: true }) => Access::Shared { by_team: true },
            (Region::Task { shares_all: false }, _) => Access::Private,
            (Region::Lambda, Access::Private) if self.is_settled_when_captured(variable) => Access::Unchanging,
            _ => Access::Shared { by_team: false },
        }
    }

    /// Whether a copy of a variable is as good as itself while its function waits for a region.
    fn stays_put(&self, variable: Variable, span: Span) -> bool {
        let used = &self.usage.variables[&variable];
        self.may_be_copied(variable) && !used.escapes && used.lambdas.is_empty() && span.count(&used.writes) == 0
    }

    pub fn may_be_copied(&self, variable: Variable) -> bool {
        self.is_small(variable) && !self.local_like(variable).ty.has(Qualifiers::VOLATILE | Qualifiers::ATOMIC)
    }

    fn pass(&mut self, level: usize, variable: Variable, outer: Variable, access: Access) -> Binding {
        let like = self.local_like(variable);
        let passing = match access {
            Access::Shared { .. } => Passing::Address,
            _ if self.make.unit.types.has_runtime_size(like.ty) => Passing::Duplicate,
            _ => Passing::Value,
        };
        let binding = Binding { local: self.body_at(level).locals.push(like), access };
        self.outputs[level].captures.push(Capture { outer, inner: binding.local, passing });
        self.outputs[level].bindings.insert(variable, binding);
        binding
    }

    /// Gives the current region a copy of a variable of its own, taken when the region is made.
    pub fn pass_copy(&mut self, variable: Variable) {
        let level = self.outputs.len() - 1;
        let outer = self.bind(level - 1, variable).map_or(variable, |binding| Variable::Local(binding.local));
        self.pass(level, variable, outer, Access::Private);
    }

    /// Makes the current task share a variable.
    pub fn pass_shared(&mut self, variable: Variable) {
        let level = self.outputs.len() - 1;
        if let Some(outer) = self.bind(level - 1, variable) {
            let access = self.access(Region::Task { shares_all: true }, Span::ALL, variable, outer.access);
            self.pass(level, variable, Variable::Local(outer.local), access);
        }
    }

    /// A local that is the instance of a thread-local object in the thread that makes the current region.
    pub fn pass_instance(&mut self, symbol: SymbolId) -> LocalId {
        let outer = Variable::Global(symbol);
        let inner = self.make.temporary(self.local_like(outer).ty);
        self.output().captures.push(Capture { outer, inner, passing: Passing::Address });
        inner
    }
}
