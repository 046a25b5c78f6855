//! A file's declarations. They may come in any order, so all are declared before any function's body is read.

use std::path::Path;

use brisk::meta;
use brisk::tree::{self, BinaryOp, Comparison, Constant, File, Flags, Module, Symbol};

use crate::compiler::{Compiler, Meaning, Value};
use crate::exports::Interface;
use crate::search::Search;
use crate::syntax::{ExpressionKind, Function, Item, ItemKind, Variable};
use crate::types::{NAMED, Record, Signature, Type};
use crate::{lexer, parser};

/// X never reads memory as another type than it has.
const FUNCTION_FLAGS: Flags = Flags::STRICT_ALIASING;

/// Checks a file and builds its tree. Gives what it exports, unless it has errors.
pub fn compile(module: &Module, file: &File, path: &Path, search: &Search<'_>) -> Option<meta::Module> {
    let report = |errors: Vec<parser::Error<'_>>| errors.iter().for_each(|(at, why)| module.error(file.find(at), why));
    let items = parser::parse(file.text()).map_err(report).ok()?;
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut compiler = Compiler::new(module, file, path, &name, search);
    let mut interface = Interface::new(&name, search.options);
    compiler.check_distinct(items.iter().map(|item| item.name));
    if let Some(public) = items.iter().find(|item| item.is_public).filter(|_| !lexer::is_name(&name)) {
        compiler.error(public.name, format_args!("'{name}' cannot be imported, as it is not a name: rename the file"));
    }
    items.iter().for_each(|item| compiler.declare_type(item, &mut interface));
    items.iter().for_each(|item| compiler.complete_record(item));
    let meanings = Vec::from_iter(items.iter().map(|item| compiler.declare_value(item, &interface)));
    for (item, meaning) in items.iter().zip(meanings) {
        if item.is_public {
            interface.add(&compiler, item, &meaning);
        }
        if let (ItemKind::Function(function), Meaning::Function(symbol, signature)) = (&item.kind, meaning) {
            compiler.define(item.name, symbol, &signature, function);
        }
    }
    (!module.has_errors()).then_some(interface.graph)
}

impl<'a> Compiler<'a> {
    fn declare_type(&mut self, item: &Item<'a>, interface: &mut Interface) {
        self.locate(item.name);
        let meaning = match item.kind {
            ItemKind::Import => self.import(item.name, interface),
            ItemKind::Record(_) => {
                if NAMED.iter().any(|&(name, _)| name == item.name) {
                    self.error(item.name, format_args!("'{}' is a built-in type", item.name));
                }
                let (module, layout) = (interface.graph.name.clone(), self.module.record(item.name));
                let record = Record { module, name: item.name.into(), is_foreign: false, layout, fields: Vec::new() };
                Meaning::Record(self.types.add_record(record))
            }
            _ => return,
        };
        self.declare(item.name, meaning);
    }

    fn complete_record(&mut self, item: &Item<'a>) {
        if let (ItemKind::Record(fields), Some(&(_, Meaning::Record(ty)))) = (&item.kind, self.lookup(item.name)) {
            self.check_distinct(fields.iter().map(|field| field.name));
            let fields = Vec::from_iter(fields.iter().map(|field| (field.name, self.resolve(&field.ty))));
            self.types.set_fields(ty, &fields);
        }
    }

    fn declare_value(&mut self, item: &Item<'a>, interface: &Interface) -> Meaning {
        self.locate(item.name);
        let (name, linkage) = match item.is_public {
            true => (interface.link_name(item.name), Flags::PUBLIC),
            false => (item.name.to_owned(), Flags::STATIC),
        };
        let meaning = match &item.kind {
            ItemKind::Import | ItemKind::Record(_) => {
                return self.lookup(item.name).map_or(Meaning::Error, |(_, meaning)| meaning.clone());
            }
            ItemKind::Function(function) => {
                let signature = self.signature_of(item.name, function);
                let stored = self.types.stored_signature(&signature);
                Meaning::Function(self.module.function(&name, stored, linkage | FUNCTION_FLAGS), signature)
            }
            ItemKind::Extern(header) => self.declare_extern(item.name, header),
            ItemKind::Variable(variable) => self.declare_global(&name, linkage, variable),
        };
        self.declare(item.name, meaning.clone());
        meaning
    }

    /// A global holds no reference to the heap, which is part of what makes `pool` safe.
    fn declare_global(&mut self, name: &str, linkage: Flags, variable: &Variable<'a>) -> Meaning {
        let at = variable.value.at;
        let (ty, first) = match variable.value.kind {
            ExpressionKind::Int(value) => (Type::INT, Constant::Int(value.into())),
            ExpressionKind::Float(value) => (Type::FLOAT, Constant::Float(value)),
            ExpressionKind::Bool(value) => (Type::BOOL, Constant::Int(value.into())),
            ExpressionKind::String(ref text) if !variable.is_mutable => {
                let parts = vec![Constant::Bytes(text.clone().into()), Constant::Int(text.len() as i128)];
                (Type::STRING, Constant::List(parts))
            }
            _ => {
                self.error(at, "outside a function, the value must be a number, a bool or, with 'let', a string");
                return Meaning::Error;
            }
        };
        if let Some(wanted) = variable.ty.as_ref().map(|name| self.resolve(name)).filter(|&wanted| wanted != ty) {
            self.mismatch(at, ty, wanted);
        }
        let Variable { is_mutable, .. } = *variable;
        let flags = if is_mutable { linkage } else { linkage | Flags::READ_ONLY };
        let symbol = self.module.variable(name, self.types.stored(ty), flags);
        self.module.initialize(symbol, &first);
        Meaning::Variable { place: symbol.into(), stored: self.types.native(ty), is_mutable, pool_depth: 0 }
    }

    fn define(&mut self, name: &'a str, symbol: Symbol, signature: &Signature, function: &Function<'a>) {
        self.locate(name);
        let parameters = self.module.begin_function(symbol, &function.parameter_names());
        self.body(function, signature, &parameters);
        self.module.end();
        if name == "main" {
            self.define_entry(name, symbol, signature);
        }
    }

    /// The `main` that the C library calls. It has no place in the source, so a debugger stops only in X's.
    fn define_entry(&mut self, at: &str, main: Symbol, signature: &Signature) {
        let (module, strings) = (self.module, self.types.array_of(Type::STRING));
        let takes_arguments = *signature.parameters == [strings];
        if !(takes_arguments || signature.parameters.is_empty())
            || ![Type::NOTHING, Type::INT].contains(&signature.result)
        {
            self.error(at, "'main' takes nothing or one [string], and returns nothing or an int");
        }
        module.locate(tree::Location::NONE);
        let words = module.pointer_to(module.pointer_to(tree::Type::U8));
        let entry = module.signature(&[tree::Type::I32, words], tree::Type::I32);
        let entry = module.function("main", entry, Flags::PUBLIC | Flags::ARTIFICIAL);
        let given = module.begin_function(entry, &["", ""]);
        let arguments = takes_arguments.then(|| {
            let count = module.local("", module.convert(given[0], tree::Type::I64));
            let (array, index) = (self.allocate(strings, count), module.local("", self.int(0).expr));
            module.begin_while(module.compare(Comparison::Less, index, count));
            let word = self.string_from_c(module.index(given[1], index));
            module.assign(module.index(module.field(array, "data"), index), word);
            module.update(BinaryOp::Add, index, self.int(1).expr);
            module.end();
            array
        });
        let mut status = Value::new(module.call(main, arguments.as_slice()), signature.result);
        if status.ty == Type::NOTHING {
            module.evaluate(std::mem::replace(&mut status, self.int(0)).expr);
        }
        module.return_value(module.convert(status.expr, tree::Type::I32));
        module.end();
    }
}
