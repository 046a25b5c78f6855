//! Importing a module from its metadata: the types when it is imported, and each symbol when it is used.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use brisk::link;
use brisk::meta::{self, TypeId};
use brisk::tree::{self, Flags};

use crate::compiler::{Compiler, Meaning};
use crate::exports::{self, Interface};
use crate::foreign::{ForeignFunction, Form, Stored};
use crate::search::Found;
use crate::types::{Record, Signature, Type};

pub struct Library {
    pub name: String,
    found: Rc<Found>,
    /// The tree's type for each one in the graph of a C library.
    raw: Vec<tree::Type>,
    /// X's type for each one in the graph that has such. For C, only structs do.
    types: HashMap<TypeId, Type>,
    records: HashMap<String, Type>,
    constants: HashMap<String, i64>,
}

/// Which way a value crosses the border with C.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    ToC,
    FromC,
}

impl Library {
    pub fn record(&self, name: &str) -> Option<Type> {
        self.records.get(name).copied()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        let symbols = self.found.graph.symbols.iter().map(|symbol| &symbol.name);
        symbols.chain(self.records.keys()).chain(self.constants.keys()).map(String::as_str)
    }

    fn signature(&self, id: TypeId) -> Option<Signature> {
        let meta::Type::Function { result, parameters, .. } = &self.found.graph[id] else { return None };
        let parameters = parameters.iter().map(|&id| self.value_type(id)).collect::<Option<_>>()?;
        Some(Signature { parameters, result: *self.types.get(result)? })
    }

    fn value_type(&self, id: TypeId) -> Option<Type> {
        self.types.get(&id).copied().filter(|&ty| ty != Type::NOTHING)
    }

    /// Looks through qualifiers and aliases.
    fn underlying(&self, id: TypeId) -> TypeId {
        std::iter::successors(Some(id), |&id| self.found.graph[id].wrapped()).last().unwrap_or(id)
    }

    fn is_constant(&self, id: TypeId) -> bool {
        let is_it = |id| matches!(&self.found.graph[id], meta::Type::Qualified { qualifiers, .. } if qualifiers.contains(&meta::Qualifier::Const));
        std::iter::successors(Some(id), |&id| self.found.graph[id].wrapped()).any(is_it)
    }
}

impl<'a> Compiler<'a> {
    pub fn import(&mut self, name: &'a str, interface: &mut Interface) -> Meaning {
        interface.add_import(name);
        match self.read_library(name) {
            Ok(library) => Meaning::Module(Rc::new(library)),
            Err(why) => {
                self.error(name, format_args!("cannot import '{name}': {why}"));
                Meaning::Error
            }
        }
    }

    fn read_library(&mut self, name: &str) -> Result<Library, String> {
        let found = self.search.find(name, self.path)?;
        self.link(&found, &mut HashSet::new());
        let raw = self.module.import(&found.graph).map_err(|error| error.to_string())?;
        let (types, records, constants) = Default::default();
        let mut library = Library { name: name.into(), found, raw, types, records, constants };
        match library.found.graph.language.as_str() {
            "x" => self.import_x_types(&mut library)?,
            _ => self.import_c_types(&mut library),
        }
        Ok(library)
    }

    /// Links with a module, and then with those that it imports, where they can be found.
    fn link(&self, found: &Found, seen: &mut HashSet<String>) {
        found.to_link.iter().for_each(|path| self.module.link_with(link::Input::File(path.clone())));
        for name in found.graph.properties.get(exports::IMPORTS).into_iter().flat_map(|names| names.split(' ')) {
            if crate::lexer::is_name(name)
                && seen.insert(name.into())
                && let Ok(next) = self.search.find(name, found.to_link.as_deref().unwrap_or(self.path))
            {
                self.link(&next, seen);
            }
        }
    }

    /// A record is the same type by whichever module it arrives, so those must agree on its fields.
    fn import_x_types(&mut self, library: &mut Library) -> Result<(), String> {
        let (graph, mut records) = (&library.found.clone().graph, Vec::new());
        for id in graph.type_ids() {
            let ty = match &graph[id] {
                meta::Type::Void => Some(Type::NOTHING),
                meta::Type::Bool => Some(Type::BOOL),
                meta::Type::Int { .. } => Some(Type::INT),
                meta::Type::Float { .. } => Some(Type::FLOAT),
                meta::Type::Pointer { .. } => Some(Type::POINTER),
                meta::Type::Qualified { of, .. } => library.value_type(*of),
                meta::Type::Record(record @ meta::Record { name: Some(name), properties, .. })
                    if let Some(module) = properties.get(exports::MODULE) =>
                {
                    let known = self.types.find_record(module, name);
                    let ty = known.unwrap_or_else(|| {
                        let (module, name, layout) = (module.clone(), name.clone(), self.module.record(name));
                        self.types.add_record(Record { module, name, is_foreign: false, layout, fields: Vec::new() })
                    });
                    records.push((ty, record, known.is_some()));
                    Some(ty)
                }
                meta::Type::Custom { tag, arguments, .. } => match (tag.as_str(), &arguments[..]) {
                    (exports::STRING, []) => Some(Type::STRING),
                    (exports::ARRAY, &[element]) => library.value_type(element).map(|it| self.types.array_of(it)),
                    (exports::FUNCTION, &[signature]) => {
                        library.signature(signature).map(|it| self.types.function(&it))
                    }
                    (exports::REFERENCE, &[record]) => library.value_type(record),
                    _ => None,
                },
                _ => None,
            };
            library.types.extend(ty.map(|ty| (id, ty)));
        }
        for (ty, record, is_known) in records {
            let fields =
                record.fields.iter().map(|field| Some((field.name.as_deref()?, library.value_type(field.ty)?)));
            let fields: Vec<_> = fields.collect::<Option<_>>().ok_or("it has a type that this release of X lacks")?;
            let own = self.types.record(ty).into_iter().flat_map(|record| &record.fields);
            if !is_known {
                self.types.set_fields(ty, &fields);
            } else if !own.filter_map(|(name, stored)| Some((name.as_str(), stored.as_ref()?.ty))).eq(fields) {
                let name = self.types.spell(ty);
                return Err(format!("it and an earlier import differ on the fields of {name}: build the older again"));
            }
        }
        let types = graph.symbols.iter().filter(|symbol| symbol.kind == meta::SymbolKind::Type);
        library.records = types.filter_map(|it| Some((it.name.clone(), library.value_type(it.ty?)?))).collect();
        Ok(())
    }

    /// A struct becomes a record, under its tag and under each of its typedef names.
    fn import_c_types(&mut self, library: &mut Library) {
        let (graph, mut records) = (&library.found.clone().graph, Vec::new());
        for id in graph.type_ids() {
            let name = match &graph[id] {
                meta::Type::Record(record @ meta::Record { layout: Some(_), name, .. }) => {
                    records.push((self.types.records.len(), record));
                    let (module, own, layout) =
                        (library.name.clone(), name.clone().unwrap_or_default(), library.raw[id.index()]);
                    let record = Record { module, name: own, is_foreign: true, layout, fields: Vec::new() };
                    library.types.insert(id, self.types.add_record(record));
                    name
                }
                meta::Type::Alias { name, .. } => name,
                meta::Type::Enum { constants, .. } => {
                    library.constants.extend(constants.iter().map(|it| (it.name.clone(), it.value as i64)));
                    continue;
                }
                _ => continue,
            };
            if let (Some(name), Some(&ty)) = (name, library.types.get(&library.underlying(id))) {
                library.records.insert(name.clone(), ty);
                self.types.name_if_anonymous(ty, name);
            }
        }
        for (number, record) in records {
            let describe =
                |field: &meta::Field| Some((field.name.clone()?, self.c_value(library, field.ty, Way::FromC)));
            self.types.records[number].fields = record.fields.iter().filter_map(describe).collect();
        }
    }

    /// How X sees a value of a C type, if it can.
    fn c_value(&mut self, library: &Library, id: TypeId, way: Way) -> Option<Stored> {
        let (graph, raw, id) = (&library.found.graph, library.raw[id.index()], library.underlying(id));
        let (ty, form) = match graph[id] {
            meta::Type::Void => (Type::NOTHING, Form::Native),
            meta::Type::Bool => (Type::BOOL, Form::Converted),
            meta::Type::Int { bits: ..=64, .. } | meta::Type::Enum { .. } => (Type::INT, Form::Converted),
            meta::Type::Float { .. } => (Type::FLOAT, Form::Converted),
            meta::Type::Record(_) => (*library.types.get(&id)?, Form::Inline),
            meta::Type::Pointer { to } => match (graph.underlying(to), way) {
                _ if let Some(&record) = library.types.get(&library.underlying(to)) => (record, Form::Converted),
                (meta::Type::Int { name: Some(name), .. }, _) if name == "char" => (Type::STRING, Form::Elements),
                (meta::Type::Int { bits: 64, .. }, Way::ToC) => (self.types.array_of(Type::INT), Form::Elements),
                (meta::Type::Float { bits: 64, .. }, Way::ToC) => (self.types.array_of(Type::FLOAT), Form::Elements),
                (meta::Type::Function { variadic: false, .. }, Way::ToC)
                    if let Some(function) = self.c_function(library, to, Way::FromC) =>
                {
                    return Some(self.callback(function, raw));
                }
                (meta::Type::Void, _) => (Type::POINTER, Form::Untyped),
                _ => (Type::POINTER, Form::Converted),
            },
            _ => return None,
        };
        Some(Stored { ty, raw, form })
    }

    /// `way` is how the arguments go.
    fn c_function(&mut self, library: &Library, id: TypeId, way: Way) -> Option<Rc<ForeignFunction>> {
        let &meta::Type::Function { result, ref parameters, variadic, unprototyped } =
            library.found.graph.underlying(id)
        else {
            return None;
        };
        let parameters = parameters.iter().map(|&id| self.c_value(library, id, way)).collect::<Option<_>>()?;
        let (signature, result) = (library.raw[id.index()], self.c_value(library, result, Way::FromC)?);
        (!unprototyped || way == Way::ToC).then(|| Rc::new(ForeignFunction { signature, parameters, variadic, result }))
    }

    /// What `module.name` means.
    pub fn member(&mut self, library: &Library, name: &str) -> Meaning {
        let is_value = |symbol: &&meta::Symbol| symbol.name == name && symbol.kind != meta::SymbolKind::Type;
        let meaning = match library.found.graph.symbols.iter().find(is_value) {
            Some(symbol) => self.import_symbol(library, symbol),
            None if let Some(ty) = library.record(name) => Some(Meaning::Record(ty)),
            None if let Some(&value) = library.constants.get(name) => Some(Meaning::Constant(value)),
            None => {
                self.unknown(name, format_args!("module '{}' exports no '{name}'", library.name), library.names());
                return Meaning::Error;
            }
        };
        meaning.unwrap_or_else(|| {
            self.error(name, format_args!("'{name}' has a type that X lacks"));
            Meaning::Error
        })
    }

    fn import_symbol(&mut self, library: &Library, symbol: &meta::Symbol) -> Option<Meaning> {
        let (module, id, name) = (self.module, symbol.ty?, symbol.linker_name());
        let is_x = library.found.graph.language == "x";
        let flag = |word, flag| if symbol.has(word) { Flags::EXTERN | flag } else { Flags::EXTERN };
        match symbol.kind {
            meta::SymbolKind::Function if is_x => {
                let signature = library.signature(id)?;
                Some(Meaning::Function(
                    module.function(name, self.types.stored_signature(&signature), Flags::EXTERN),
                    signature,
                ))
            }
            meta::SymbolKind::Function => {
                let (function, flags) =
                    (self.c_function(library, id, Way::ToC)?, flag(meta::Symbol::NO_RETURN, Flags::NO_RETURN));
                Some(Meaning::Foreign(module.function(name, function.signature, flags), function))
            }
            meta::SymbolKind::Object => {
                let stored = match is_x {
                    true => self.types.native(library.value_type(id)?),
                    false => self.c_value(library, id, Way::FromC)?,
                };
                let place =
                    module.variable(name, stored.raw, flag(meta::Symbol::THREAD_LOCAL, Flags::THREAD_LOCAL)).into();
                Some(Meaning::Variable { place, stored, is_mutable: !library.is_constant(id), pool_depth: 0 })
            }
            _ => None,
        }
    }
}
