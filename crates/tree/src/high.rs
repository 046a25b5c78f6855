//! What high-level languages need beyond C: closures and managed memory.
//!
//! A front end that uses any of it sets [`crate::Unit::high_level`]. Before lowering, such a tree is
//! expanded into records, plain functions and calls of a small runtime; `docs/lowering.md` tells how.

use brisk_base::{Loc, Name, Names, align_up, define_id};
use brisk_symbols::SymbolId;

use crate::{ExprKind, Field, FieldId, FunctionType, LocalId, StmtId, Type, TypeKind, Types};

define_id!(pub LambdaId, "lambda");

/// Where managed objects are allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heap {
    /// An object lasts while a root reaches it. Each allocation is a safe point.
    Traced,
    /// Objects are allocated in sequence, and last until a `PoolRelease`.
    Pool,
}

/// A function that is written inside another, in the same [`crate::Body`].
///
/// Its own locals are its parameters and those that nothing outside it names. It shares any other with the
/// code around it, and each run of a `Declare` makes a new variable. `Return` leaves the lambda. No jump
/// enters it or leaves it, or passes over the `Declare` of a local that it shares.
#[derive(Clone, Debug)]
pub struct Lambda {
    /// For debuggers and profilers.
    pub name: Option<Name>,
    pub loc: Loc,
    pub end: Loc,
    pub parameters: Vec<LocalId>,
    /// A `Block`.
    pub root: StmtId,
    /// Where what it captures is kept. `None` is the stack, for a closure that is never called after the
    /// block that made it has ended.
    pub heap: Option<Heap>,
}

/// A variable that a clause or a capture names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Variable {
    Local(LocalId),
    Global(SymbolId),
}

impl ExprKind {
    /// The variable that the node is, if it is one. A function counts as a variable.
    pub fn variable(self) -> Option<Variable> {
        match self {
            ExprKind::Local(local) => Some(Variable::Local(local)),
            ExprKind::Global(symbol) => Some(Variable::Global(symbol)),
            _ => None,
        }
    }
}

impl Types {
    /// A pointer that the collector follows. It may be null, or point anywhere in an object of either heap
    /// or in static data. In every other way it is a plain pointer, and converts to and from one.
    pub fn managed_pointer_to(&mut self, pointee: Type) -> Type {
        if let Some(&known) = self.managed.get(&pointee) {
            return known;
        }
        let pointer = self.unshared_pointer_to(pointee);
        self.managed.insert(pointee, pointer);
        pointer
    }

    pub fn is_managed(&self, ty: Type) -> bool {
        self.pointee(ty).is_some_and(|pointee| self.managed.get(&pointee) == Some(&self.canonical(ty)))
    }

    /// The type of closures that are called as the function type `signature` is. It is a record of `code`,
    /// which takes `environment` before its other arguments, and `environment`. All zeros is no closure.
    ///
    /// `Closure` makes one, `Convert` makes one of a function or of a pointer to one, and `Call` calls one.
    pub fn closure_of(&mut self, signature: Type, names: &mut Names) -> Type {
        let TypeKind::Function(function) = self.kind(signature) else { return Type::VOID };
        let environment = self.managed_pointer_to(Type::VOID);
        let parameters = [&[environment], self.parameters(function)].concat();
        let code = self.function(function.result, &parameters, function.variadic, true);
        let fields = [("code", self.pointer_to(code)), ("environment", environment)];
        let closure = self.record_of(None, &fields.map(|(name, ty)| (Some(names.intern(name.as_bytes())), ty)));
        self.closures.insert(closure, signature);
        closure
    }

    /// What [`Types::closure_of`] was given, if it made this type.
    pub fn closure_signature(&self, ty: Type) -> Option<Type> {
        self.closures.get(&self.canonical(ty)).copied()
    }

    /// How a value of this type is called: a function, a pointer to one, or a closure.
    pub fn callable(&self, ty: Type) -> Option<FunctionType> {
        match self.kind(self.closure_signature(ty).or(self.pointee(ty)).unwrap_or(ty)) {
            TypeKind::Function(function) => Some(function),
            _ => None,
        }
    }

    /// A complete record with these fields, in order, each at its natural alignment.
    pub fn record_of(&mut self, name: Option<Name>, members: &[(Option<Name>, Type)]) -> Type {
        let (ty, record) = self.record(name, false, Loc::NONE);
        let (mut size, mut record_align) = (0, 1);
        let place = |&(name, ty): &(Option<Name>, Type)| {
            let align = self.align(ty).max(1);
            let offset = align_up(size, align);
            (size, record_align) = (offset + self.size(ty), align.max(record_align));
            let align_log2 = align.trailing_zeros() as u8;
            let (loc, bit_width, runtime_offset) = (Loc::NONE, None, None);
            Field { name, loc, ty, offset, bit_offset: 0, bit_width, align_log2, record, runtime_offset }
        };
        let fields: Vec<_> = members.iter().map(place).collect();
        self.complete_record(record, &fields, align_up(size, record_align), record_align);
        ty
    }

    /// The field of a record type with this number.
    pub fn nth_field(&self, record: Type, number: usize) -> Option<FieldId> {
        let TypeKind::Record(record) = self.kind(record) else { return None };
        self.field_ids(record).nth(number)
    }
}
