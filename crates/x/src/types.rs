//! X's types, and the type of the tree that each is stored as.
//!
//! | X | tree |
//! |---|---|
//! | `string`, `[T]` | a record of a managed pointer and a length; a string's bytes are followed by a NUL |
//! | a record | a managed pointer to its fields |
//! | `fn(..)` | a closure |

use std::collections::HashMap;
use std::rc::Rc;

use brisk::tree::{self, Module};

use crate::foreign::Stored;

/// How deep a message spells a type out.
const SPELLED_DEPTH: u32 = 8;

/// Equal types have equal numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(usize);

impl Type {
    /// Of something that has an error. It goes with any type, so that one error does not cause more.
    pub const ERROR: Type = Type(0);
    /// What a function with no result gives.
    pub const NOTHING: Type = Type(1);
    pub const NIL: Type = Type(2);
    pub const INT: Type = Type(3);
    pub const FLOAT: Type = Type(4);
    pub const BOOL: Type = Type(5);
    /// An address that came from C.
    pub const POINTER: Type = Type(6);
    pub const STRING: Type = Type(7);
}

/// The types that a program can name with one word.
pub const NAMED: [(&str, Type); 5] = [
    ("int", Type::INT),
    ("float", Type::FLOAT),
    ("bool", Type::BOOL),
    ("pointer", Type::POINTER),
    ("string", Type::STRING),
];

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Shape {
    Basic(&'static str),
    Array(Type),
    Function(Signature),
    /// Its number in [`Types::records`].
    Record(usize),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Signature {
    pub parameters: Rc<[Type]>,
    pub result: Type,
}

pub struct Record {
    /// The module that declares it.
    pub module: String,
    pub name: String,
    /// It is a C struct, whose pointers the collector does not see.
    pub is_foreign: bool,
    pub layout: tree::Type,
    /// A C struct's field has none if X cannot hold its value.
    pub fields: Vec<(String, Option<Stored>)>,
}

pub struct Types<'a> {
    module: &'a Module,
    own_name: String,
    entries: Vec<(Shape, tree::Type)>,
    known: HashMap<Shape, Type>,
    pub records: Vec<Record>,
}

fn sequence(module: &Module, name: &str, element: tree::Type) -> tree::Type {
    let record = module.record(name);
    module.set_fields(record, &[("data", module.managed_pointer_to(element)), ("length", tree::Type::I64)]);
    record
}

impl<'a> Types<'a> {
    pub fn new(module: &'a Module, own_name: &str) -> Self {
        let basic = [
            ("an error", tree::Type::VOID),
            ("nothing", tree::Type::VOID),
            ("nil", tree::Type::POINTER),
            ("int", tree::Type::I64),
            ("float", tree::Type::F64),
            ("bool", tree::Type::BOOL),
            ("pointer", tree::Type::POINTER),
            ("string", sequence(module, "string", tree::Type::U8)),
        ];
        let entries = basic.into_iter().map(|(name, stored)| (Shape::Basic(name), stored)).collect();
        Self { module, own_name: own_name.into(), entries, known: HashMap::new(), records: Vec::new() }
    }

    fn intern(&mut self, shape: Shape, stored: impl FnOnce(&Self) -> tree::Type) -> Type {
        if let Some(&known) = self.known.get(&shape) {
            return known;
        }
        self.entries.push((shape.clone(), stored(self)));
        *self.known.entry(shape).or_insert(Type(self.entries.len() - 1))
    }

    pub fn array_of(&mut self, element: Type) -> Type {
        if element == Type::ERROR {
            return element;
        }
        self.intern(Shape::Array(element), |this| sequence(this.module, "array", this.stored(element)))
    }

    pub fn function(&mut self, signature: &Signature) -> Type {
        if signature.result == Type::ERROR || signature.parameters.contains(&Type::ERROR) {
            return Type::ERROR;
        }
        self.intern(Shape::Function(signature.clone()), |this| this.module.closure_of(this.stored_signature(signature)))
    }

    pub fn add_record(&mut self, record: Record) -> Type {
        let stored = self.module.managed_pointer_to(record.layout);
        self.records.push(record);
        self.intern(Shape::Record(self.records.len() - 1), |_| stored)
    }

    /// Gives an X record its fields.
    pub fn set_fields(&mut self, ty: Type, fields: &[(&str, Type)]) {
        let Shape::Record(number) = *self.shape(ty) else { return };
        let layout = Vec::from_iter(fields.iter().map(|&(name, ty)| (name, self.stored(ty))));
        self.module.set_fields(self.records[number].layout, &layout);
        self.records[number].fields = fields.iter().map(|&(name, ty)| (name.into(), Some(self.native(ty)))).collect();
    }

    pub fn name_if_anonymous(&mut self, ty: Type, name: &str) {
        if let Shape::Record(number) = *self.shape(ty)
            && self.records[number].name.is_empty()
        {
            self.records[number].name = name.into();
        }
    }

    pub fn find_record(&self, module: &str, name: &str) -> Option<Type> {
        let is_it = |record: &Record| !record.is_foreign && record.module == module && record.name == name;
        Some(self.known[&Shape::Record(self.records.iter().position(is_it)?)])
    }

    pub fn shape(&self, ty: Type) -> &Shape {
        &self.entries[ty.0].0
    }

    pub fn stored(&self, ty: Type) -> tree::Type {
        self.entries[ty.0].1
    }

    pub fn stored_signature(&self, signature: &Signature) -> tree::Type {
        let parameters = Vec::from_iter(signature.parameters.iter().map(|&ty| self.stored(ty)));
        self.module.signature(&parameters, self.stored(signature.result))
    }

    pub fn record(&self, ty: Type) -> Option<&Record> {
        if let Shape::Record(number) = *self.shape(ty) { Some(&self.records[number]) } else { None }
    }

    pub fn element(&self, ty: Type) -> Option<Type> {
        if let Shape::Array(element) = *self.shape(ty) { Some(element) } else { None }
    }

    pub fn signature(&self, ty: Type) -> Option<Signature> {
        if let Shape::Function(signature) = self.shape(ty) { Some(signature.clone()) } else { None }
    }

    pub fn is_sequence(&self, ty: Type) -> bool {
        ty == Type::STRING || self.element(ty).is_some()
    }

    pub fn may_be_nil(&self, ty: Type) -> bool {
        ty == Type::POINTER || self.record(ty).is_some()
    }

    /// Whether a value of it refers to managed memory.
    pub fn is_reference(&self, ty: Type) -> bool {
        ty == Type::STRING || !matches!(self.shape(ty), Shape::Basic(_))
    }

    /// Whether a reference could be stored somewhere by way of a value of this type.
    pub fn can_keep_reference(&self, ty: Type) -> bool {
        match *self.shape(ty) {
            Shape::Basic(_) => false,
            Shape::Array(element) => self.is_reference(element),
            Shape::Function(_) => true,
            Shape::Record(number) => {
                let Record { is_foreign, fields, .. } = &self.records[number];
                !is_foreign && fields.iter().flat_map(|(_, field)| field).any(|field| self.is_reference(field.ty))
            }
        }
    }

    /// A type as a program writes it.
    pub fn spell(&self, ty: Type) -> String {
        self.spell_to_depth(ty, SPELLED_DEPTH)
    }

    fn spell_to_depth(&self, ty: Type, depth: u32) -> String {
        let spell = |&ty: &Type| self.spell_to_depth(ty, depth - 1);
        match self.shape(ty) {
            _ if depth == 0 => "...".into(),
            Shape::Basic(name) => (*name).into(),
            Shape::Array(element) => format!("[{}]", spell(element)),
            Shape::Function(Signature { parameters, result }) => {
                let result = if *result == Type::NOTHING { String::new() } else { format!(" -> {}", spell(result)) };
                format!("fn({}){result}", Vec::from_iter(parameters.iter().map(spell)).join(", "))
            }
            &Shape::Record(number) => match &self.records[number] {
                Record { module, name, .. } if *module == self.own_name => name.clone(),
                Record { module, name, .. } => format!("{module}.{name}"),
            },
        }
    }
}
