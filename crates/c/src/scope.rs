//! What names mean (C17 6.2.1).
//!
//! A name's id indexes a table that holds its innermost binding, so a look-up is one load. Bindings
//! are a stack, and each remembers the one that it hides; leaving a scope pops them and puts those back.

use std::ops::{Index, IndexMut};

use brisk_base::{IdVec, Loc, Name, define_id};
use brisk_symbols::SymbolId;
use brisk_tree::{LocalId, Type};

define_id!(pub BindingId, "binding");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Typedef,
    Local(LocalId),
    /// A parameter in a prototype, which gets a local only if an array's size uses it.
    Parameter,
    /// A function, or an object that lasts as long as the program or the thread.
    Global(SymbolId),
    Enumerator(i32),
    /// An enumerator beyond `int`, by its place in [`Scopes::wide_values`].
    WideEnumerator(u32),
    /// A name that has been reported as undeclared.
    Undeclared,
    /// A structure, union or enumeration. Tags have a name space of their own.
    Tag,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct BindingFlags: u16 {
        const USED = 1 << 0;
        const REGISTER = 1 << 1;
        const CONSTEXPR = 1 << 2;
        const PARAMETER = 1 << 3;
        /// A parameter that was declared as an array.
        const ARRAY_PARAMETER = 1 << 4;
        const HAS_LINKAGE = 1 << 5;
        /// Marked `deprecated` or `unavailable`.
        const DEPRECATED = 1 << 6;
        /// Its own initializer is being read, and has yet to give it a type.
        const UNDERSPECIFIED = 1 << 7;
        /// The body of this tag is being read.
        const BEING_DEFINED = 1 << 8;
        /// A register variable at file scope.
        const GLOBAL_REGISTER = 1 << 9;
        /// Its declaration has been reported, so nothing is said of its uses.
        const FAULTY = 1 << 10;
        const MAY_BE_UNUSED = 1 << 11;
        /// A function that is defined inside another.
        const NESTED = 1 << 12;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Binding {
    pub name: Name,
    pub loc: Loc,
    pub ty: Type,
    pub meaning: Meaning,
    pub flags: BindingFlags,
    pub hidden: Option<BindingId>,
}

impl Binding {
    #[inline(always)]
    pub fn new(name: Name, loc: Loc, ty: Type, meaning: Meaning) -> Self {
        Self { name, loc, ty, meaning, flags: BindingFlags::empty(), hidden: None }
    }

    #[inline(always)]
    fn space(&self) -> usize {
        usize::from(matches!(self.meaning, Meaning::Tag))
    }
}

/// What [`Scopes::enter`] gives and [`Scopes::leave`] takes back.
#[derive(Clone, Copy)]
#[must_use]
pub struct OuterScope(u32);

#[derive(Default)]
pub struct Scopes {
    /// For each name, its ordinary binding and its tag.
    innermost: Vec<[Option<BindingId>; 2]>,
    bindings: IdVec<BindingId, Binding>,
    /// The first binding of the current scope.
    start: u32,
    /// How many bindings file scope has, once another scope is open.
    file_end: u32,
    depth: u32,
    pub wide_values: Vec<i128>,
}

impl Scopes {
    pub fn new() -> Self {
        let mut scopes = Self { innermost: Vec::with_capacity(1 << 14), ..Self::default() };
        scopes.bindings.reserve(1 << 12);
        scopes
    }

    #[inline(always)]
    pub fn find(&self, name: Name) -> Option<BindingId> {
        self.innermost.get(name.index())?[0]
    }

    #[inline(always)]
    pub fn find_tag(&self, name: Name) -> Option<BindingId> {
        self.innermost.get(name.index())?[1]
    }

    #[inline(always)]
    pub fn find_here(&self, name: Name) -> Option<BindingId> {
        self.find(name).filter(|&id| self.is_here(id))
    }

    #[inline(always)]
    pub fn typedef(&self, name: Name) -> Option<BindingId> {
        self.find(name).filter(|&id| matches!(self.bindings[id].meaning, Meaning::Typedef))
    }

    /// Every binding of a name, from the innermost out.
    pub fn find_all(&self, name: Name) -> impl Iterator<Item = BindingId> {
        std::iter::successors(self.find(name), |&id| self.bindings[id].hidden)
    }

    #[inline(always)]
    pub fn is_here(&self, id: BindingId) -> bool {
        id.index() >= self.start as usize
    }

    pub fn is_at_file_scope(&self, id: BindingId) -> bool {
        self.depth == 0 || id.index() < self.file_end as usize
    }

    #[inline(always)]
    pub fn at_file_scope(&self) -> bool {
        self.depth == 0
    }

    #[inline(always)]
    pub fn bind(&mut self, binding: Binding) -> BindingId {
        if self.innermost.len() <= binding.name.index() {
            self.make_room(binding.name);
        }
        let id = self.bindings.next_id();
        let hidden = self.innermost[binding.name.index()][binding.space()].replace(id);
        self.bindings.push(Binding { hidden, ..binding })
    }

    #[cold]
    fn make_room(&mut self, name: Name) {
        self.innermost.resize(name.index() + 512, [None; 2]);
    }

    #[inline(always)]
    pub fn enter(&mut self) -> OuterScope {
        if self.depth == 0 {
            self.file_end = self.bindings.len() as u32;
        }
        self.depth += 1;
        OuterScope(std::mem::replace(&mut self.start, self.bindings.len() as u32))
    }

    #[inline(always)]
    pub fn leave(&mut self, outer: OuterScope) {
        if self.bindings.len() > self.start as usize {
            self.unbind();
        }
        self.depth -= 1;
        self.start = outer.0;
    }

    fn unbind(&mut self) {
        for binding in self.bindings.as_slice()[self.start as usize..].iter().rev() {
            self.innermost[binding.name.index()][binding.space()] = binding.hidden;
        }
        self.bindings.truncate(self.start as usize);
    }

    /// The bindings of the current scope.
    #[inline]
    pub fn here(&self) -> &[Binding] {
        &self.all()[self.start as usize..]
    }

    #[inline]
    pub fn all(&self) -> &[Binding] {
        self.bindings.as_slice()
    }
}

impl Index<BindingId> for Scopes {
    type Output = Binding;

    #[inline(always)]
    fn index(&self, id: BindingId) -> &Binding {
        &self.bindings[id]
    }
}

impl IndexMut<BindingId> for Scopes {
    #[inline(always)]
    fn index_mut(&mut self, id: BindingId) -> &mut Binding {
        &mut self.bindings[id]
    }
}
