//! The state of one file's compilation, the names in scope, and the ways to report an error.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::Path;
use std::rc::Rc;

use brisk::tree::{Expr, File, Heap, Loop, Module, Symbol};

use crate::foreign::{ForeignFunction, Stored};
use crate::imports::Library;
use crate::runtime::Runtime;
use crate::search::Search;
use crate::syntax::{self, Name, TypeName};
use crate::types::{NAMED, Signature, Type, Types};

/// A checked expression.
#[derive(Clone, Copy)]
pub struct Value {
    pub expr: Expr,
    pub ty: Type,
    /// It is a literal or a `let`, so it can be evaluated again at no cost.
    pub is_fixed: bool,
    pub literal: Option<i64>,
}

impl Value {
    pub fn new(expr: Expr, ty: Type) -> Self {
        Self { expr, ty, is_fixed: false, literal: None }
    }
}

/// What a name stands for.
#[derive(Clone)]
pub enum Meaning {
    Variable {
        place: Expr,
        stored: Stored,
        is_mutable: bool,
        pool_depth: u32,
    },
    /// One of a C enumeration.
    Constant(i64),
    Function(Symbol, Signature),
    Foreign(Symbol, Rc<ForeignFunction>),
    Record(Type),
    Module(Rc<Library>),
    /// Its declaration has an error.
    Error,
}

/// What is known of the function or closure that is being compiled.
pub struct Callable {
    pub result: Type,
    /// The loops around this point, the innermost last.
    pub loops: Vec<Loop>,
    pub heap: Heap,
}

impl Callable {
    pub fn new(result: Type) -> Self {
        Self { result, loops: Vec::new(), heap: Heap::Traced }
    }
}

pub struct Compiler<'a> {
    pub module: &'a Module,
    pub file: &'a File,
    pub path: &'a Path,
    pub search: &'a Search<'a>,
    pub types: Types<'a>,
    pub runtime: Runtime,
    pub callable: Callable,
    /// How many `pool` blocks are around this point.
    pub pool_depth: u32,
    /// The sequence of each access that is known to be in range, by the address of its bracket.
    pub unchecked: HashMap<*const u8, Value>,
    /// Each name's declarations that are in scope, the innermost last.
    meanings: HashMap<Name<'a>, Vec<(Name<'a>, Meaning)>>,
    /// Those names, in the order of their declarations.
    declared: Vec<Name<'a>>,
}

impl<'a> Compiler<'a> {
    pub fn new(module: &'a Module, file: &'a File, path: &'a Path, name: &str, search: &'a Search<'a>) -> Self {
        let (types, callable) = (Types::new(module, name), Callable::new(Type::NOTHING));
        let (runtime, pool_depth, unchecked, meanings, declared) = Default::default();
        Self { module, file, path, search, types, runtime, callable, pool_depth, unchecked, meanings, declared }
    }

    pub fn locate(&self, at: &str) {
        self.module.locate(self.file.find(at));
    }

    /// Reports an error, and gives a value to go on with.
    pub fn error(&self, at: &str, message: impl Display) -> Value {
        self.module.error(self.file.find(at), message);
        self.erroneous()
    }

    pub fn error_with_note(&self, at: &str, message: impl Display, note_at: &str, note: impl Display) -> Value {
        self.module.error_with_notes(self.file.find(at), message, &[(self.file.find(note_at), note.to_string())]);
        self.erroneous()
    }

    pub fn erroneous(&self) -> Value {
        Value::new(self.module.bool(false), Type::ERROR)
    }

    /// Reports that a type is wrong, unless it comes from an earlier error.
    pub fn wrong_type(&self, at: &str, ty: Type, message: impl FnOnce(String) -> String) -> Value {
        if ty == Type::ERROR { self.erroneous() } else { self.error(at, message(self.types.spell(ty))) }
    }

    /// Reports a name that is not among `known`, with the nearest one that is.
    pub fn unknown<'b>(&self, name: &str, message: impl Display, known: impl Iterator<Item = &'b str>) -> Value {
        let distances = known.map(|other| (strsim::damerau_levenshtein(name, other), other));
        match distances.min().filter(|&(distance, _)| distance > 0 && distance <= name.len() / 3) {
            Some((_, nearest)) => self.error(name, format_args!("{message}; did you mean '{nearest}'?")),
            None => self.error(name, message),
        }
    }

    pub fn declare(&mut self, name: Name<'a>, meaning: Meaning) {
        self.meanings.entry(name).or_default().push((name, meaning));
        self.declared.push(name);
    }

    /// The name in its declaration, and what it means.
    pub fn lookup(&self, name: &str) -> Option<&(Name<'a>, Meaning)> {
        self.meanings.get(name)?.last()
    }

    pub fn names_in_scope(&self) -> impl Iterator<Item = &'a str> {
        self.declared.iter().copied()
    }

    /// Forgets afterwards the names that `work` declares.
    pub fn scoped<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let outer = self.declared.len();
        let result = work(self);
        for name in self.declared.drain(outer..) {
            self.meanings.get_mut(name).and_then(Vec::pop);
        }
        result
    }

    /// Reports each name that comes twice in a list.
    pub fn check_distinct(&self, names: impl IntoIterator<Item = Name<'a>>) {
        let mut seen = HashMap::new();
        for name in names {
            if let Some(first) = seen.insert(name, name) {
                self.error_with_note(
                    name,
                    format_args!("'{name}' is declared twice"),
                    first,
                    "it is first declared here",
                );
            }
        }
    }

    pub fn resolve(&mut self, name: &TypeName<'a>) -> Type {
        match name {
            TypeName::Named(path) => self.resolve_path(*path),
            TypeName::Array(_, element) => {
                let element = self.resolve(element);
                self.types.array_of(element)
            }
            TypeName::Function(at, parameters, result) => {
                let signature = self.resolve_signature(at, parameters.iter(), result.as_deref());
                self.types.function(&signature)
            }
        }
    }

    pub fn resolve_signature<'b>(
        &mut self,
        at: &str,
        parameters: impl ExactSizeIterator<Item = &'b TypeName<'a>>,
        result: Option<&TypeName<'a>>,
    ) -> Signature
    where
        'a: 'b,
    {
        const MOST_PARAMETERS: usize = 255;
        if parameters.len() > MOST_PARAMETERS {
            self.error(at, format_args!("a function has at most {MOST_PARAMETERS} parameters"));
        }
        let parameters = parameters.map(|name| self.resolve(name)).collect();
        Signature { parameters, result: result.map_or(Type::NOTHING, |name| self.resolve(name)) }
    }

    fn resolve_path(&mut self, syntax::Path { module, name }: syntax::Path<'a>) -> Type {
        match (module, self.lookup(module.unwrap_or(name)).map(|(_, meaning)| meaning.clone())) {
            (None, _) if let Some(&(_, ty)) = NAMED.iter().find(|(known, _)| *known == name) => ty,
            (_, Some(Meaning::Error)) => Type::ERROR,
            (None, Some(Meaning::Record(ty))) => ty,
            (None, Some(_)) => self.error(name, format_args!("'{name}' is not a type")).ty,
            (None, None) if crate::foreign::number_named(name).is_some() => {
                self.error(name, format_args!("'{name}' is only for 'extern' functions: use 'int' or 'float'")).ty
            }
            (None, None) => {
                let known = self.names_in_scope().chain(NAMED.map(|(name, _)| name));
                self.unknown(name, format_args!("unknown type '{name}'"), known).ty
            }
            (Some(_), Some(Meaning::Module(library))) => library.record(name).unwrap_or_else(|| {
                self.unknown(name, format_args!("module '{}' has no record '{name}'", library.name), library.names()).ty
            }),
            (Some(module), _) => self.error(module, format_args!("'{module}' is not an imported module")).ty,
        }
    }
}
