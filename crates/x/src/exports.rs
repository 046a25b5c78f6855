//! A module's `pub` declarations, as metadata.
//!
//! Numbers, pointers and records are the format's own types. X's references are custom ones, whose representation
//! says to other languages how they are stored, so `--symbols=header` gives C a header for an X module.

use std::collections::HashMap;

use brisk::Options;
use brisk::meta::{self, TypeId};

use crate::compiler::{Compiler, Meaning};
use crate::syntax::{Item, ItemKind};
use crate::types::{Shape, Signature, Type, Types};

pub const STRING: &str = "x.string";
pub const ARRAY: &str = "x.array";
pub const FUNCTION: &str = "x.function";
pub const REFERENCE: &str = "x.reference";
/// On a record, the module that declares it.
pub const MODULE: &str = "x.module";
/// On a module, the names of those that it imports, with spaces between them.
pub const IMPORTS: &str = "x.imports";

pub struct Interface {
    pub graph: meta::Module,
    known: HashMap<Type, TypeId>,
    /// The records that have no fields yet.
    unfinished: Vec<(TypeId, Type)>,
    /// A C struct that has been met, and that importers would not know.
    foreign: Option<Type>,
}

impl Interface {
    pub fn new(name: &str, options: &Options) -> Self {
        let (name, target) = (name.into(), options.target.triple().into());
        let graph = meta::Module { name, language: "x".into(), target, ..Default::default() };
        Self { graph, known: HashMap::new(), unfinished: Vec::new(), foreign: None }
    }

    pub fn link_name(&self, name: &str) -> String {
        format!("{}__{name}", self.graph.name)
    }

    pub fn add_import(&mut self, name: &str) {
        let imports = self.graph.properties.entry(IMPORTS.into()).or_default();
        *imports = format!("{imports} {name}").trim_start().into();
    }

    pub fn add(&mut self, compiler: &Compiler<'_>, item: &Item<'_>, meaning: &Meaning) {
        let types = &compiler.types;
        let (kind, ty) = match *meaning {
            Meaning::Record(ty) => (meta::SymbolKind::Type, self.ty(ty, types)),
            Meaning::Function(_, ref signature) => (meta::SymbolKind::Function, self.signature(None, signature, types)),
            Meaning::Variable { ref stored, is_mutable, .. } => {
                let of = self.ty(stored.ty, types);
                let constant = meta::Type::Qualified { of, qualifiers: vec![meta::Qualifier::Const] };
                (meta::SymbolKind::Object, if is_mutable { of } else { self.graph.add_type(constant) })
            }
            _ => return,
        };
        let mut symbol = meta::Symbol::new(item.name, kind, Some(ty));
        symbol.link_name = Some(self.link_name(item.name));
        if let ItemKind::Function(function) = &item.kind {
            symbol.parameters = function.parameter_names().into_iter().map(String::from).collect();
        }
        self.graph.symbols.push(symbol);
        while let Some((id, record)) = self.unfinished.pop() {
            self.complete(id, record, compiler);
        }
        if let Some(foreign) = self.foreign.take() {
            let message = format!("'{}' cannot be public, as it uses the C struct {}", item.name, types.spell(foreign));
            compiler.error(item.name, message);
        }
    }

    fn complete(&mut self, id: TypeId, ty: Type, Compiler { module, types, .. }: &Compiler<'_>) {
        let Some(record) = types.record(ty) else { return };
        let fields = record.fields.iter().filter_map(|(name, stored)| {
            Some(meta::Field::new(name, self.ty(stored.as_ref()?.ty, types), module.offset_of(record.layout, name)))
        });
        let fields = fields.collect();
        if let meta::Type::Record(described) = &mut self.graph[id] {
            described.fields = fields;
            described.layout =
                Some(meta::Layout { size: module.size_of(record.layout), align: module.align_of(record.layout) });
        }
    }

    fn signature(&mut self, environment: Option<TypeId>, signature: &Signature, types: &Types<'_>) -> TypeId {
        let parameters =
            environment.into_iter().chain(signature.parameters.iter().map(|&ty| self.ty(ty, types))).collect();
        let result = self.ty(signature.result, types);
        self.graph.add_type(meta::Type::Function { result, parameters, variadic: false, unprototyped: false })
    }

    fn pointer(&mut self, to: TypeId) -> TypeId {
        self.graph.add_type(meta::Type::Pointer { to })
    }

    /// A record of two words.
    fn pair(&mut self, [first, second]: [(&str, TypeId); 2]) -> TypeId {
        let fields = vec![meta::Field::new(first.0, first.1, 0), meta::Field::new(second.0, second.1, 8)];
        let layout = Some(meta::Layout { size: 16, align: 8 });
        self.graph.add_type(meta::Type::Record(meta::Record { fields, layout, ..Default::default() }))
    }

    fn sequence(&mut self, element: TypeId, types: &Types<'_>) -> TypeId {
        let fields = [("data", self.pointer(element)), ("length", self.ty(Type::INT, types))];
        self.pair(fields)
    }

    fn ty(&mut self, ty: Type, types: &Types<'_>) -> TypeId {
        if let Some(&known) = self.known.get(&ty) {
            return known;
        }
        let custom = |tag: &str, representation, argument: Option<TypeId>| {
            let (arguments, properties) = (Vec::from_iter(argument), meta::Properties::new());
            meta::Type::Custom { tag: tag.into(), representation, arguments, properties }
        };
        let described = match (ty, types.shape(ty)) {
            (Type::INT, _) => meta::Type::Int { bits: 64, signed: true, name: None },
            (Type::FLOAT, _) => meta::Type::Float { bits: 64, name: None },
            (Type::BOOL, _) => meta::Type::Bool,
            (Type::POINTER, _) => meta::Type::Pointer { to: self.ty(Type::NOTHING, types) },
            (Type::STRING, _) => {
                let byte = self.graph.add_type(meta::Type::Int { bits: 8, signed: false, name: None });
                custom(STRING, self.sequence(byte, types), None)
            }
            (_, Shape::Basic(_)) => meta::Type::Void,
            (_, &Shape::Array(element)) => {
                let element = self.ty(element, types);
                custom(ARRAY, self.sequence(element, types), Some(element))
            }
            (_, Shape::Function(signature)) => {
                let (environment, plain) = (self.ty(Type::POINTER, types), self.signature(None, signature, types));
                let code = self.signature(Some(environment), signature, types);
                let fields = [("code", self.pointer(code)), ("environment", environment)];
                custom(FUNCTION, self.pair(fields), Some(plain))
            }
            (_, &Shape::Record(number)) => {
                let record = &types.records[number];
                let (name, properties) = (Some(record.name.clone()), [(MODULE.into(), record.module.clone())].into());
                let id =
                    self.graph.add_type(meta::Type::Record(meta::Record { name, properties, ..Default::default() }));
                match record.is_foreign {
                    true => self.foreign = Some(ty),
                    false => self.unfinished.push((id, ty)),
                }
                custom(REFERENCE, self.pointer(id), Some(id))
            }
        };
        *self.known.entry(ty).or_insert(self.graph.add_type(described))
    }
}
