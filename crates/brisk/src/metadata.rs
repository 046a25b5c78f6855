//! Between the tree and the metadata of [`brisk_meta`]: exporting a unit's symbols and types, storing them in
//! its object, and importing those of a library.
//!
//! The stored note is an ordinary object in a section of its own, so every back end writes it. Neither
//! direction recurses, as a type can be as deep as its source is long.

use std::path::Path;

use brisk_base::{HashMap, Loc, Name, Names};
use brisk_meta::{self as meta, Error, Module, Qualifier, Step, TypeId, name_bytes, name_text};
use brisk_source::{Diagnostics, Sources};
use brisk_symbols::{Data, Linkage, Symbol, SymbolFlags, SymbolId, SymbolKind, Visibility};
use brisk_target::abi::Convention;
use brisk_tree::{ArrayLength, Body, Field, Origin, Qualifiers, RecordId, Type, TypeKind, Types, Unit};

const FLAGS: [(SymbolFlags, &str); 7] = [
    (SymbolFlags::UNPREFIXED, meta::Symbol::UNPREFIXED),
    (SymbolFlags::THREAD_LOCAL, meta::Symbol::THREAD_LOCAL),
    (SymbolFlags::NO_RETURN, meta::Symbol::NO_RETURN),
    (SymbolFlags::RETURNS_TWICE, meta::Symbol::RETURNS_TWICE),
    (SymbolFlags::CONST, meta::Symbol::CONST),
    (SymbolFlags::PURE, meta::Symbol::PURE),
    (SymbolFlags::MALLOC, meta::Symbol::MALLOC),
];

const QUALIFIERS: [(Qualifiers, Qualifier); 4] = [
    (Qualifiers::CONST, Qualifier::Const),
    (Qualifiers::VOLATILE, Qualifier::Volatile),
    (Qualifiers::RESTRICT, Qualifier::Restrict),
    (Qualifiers::ATOMIC, Qualifier::Atomic),
];

const FLOATS: [(Type, u16); 5] =
    [(Type::F16, 16), (Type::F32, 32), (Type::F64, 64), (Type::F80, 80), (Type::F128, 128)];

/// The tags of the tree's types that are not C's.
const CLOSURE: &str = "brisk.closure";
const MANAGED_POINTER: &str = "brisk.managed";

/// What only the definitions of a unit's functions say of them.
#[derive(Default)]
pub struct Definitions(HashMap<SymbolId, (Type, Vec<Option<Name>>)>);

impl Definitions {
    pub fn add(&mut self, body: &Body) {
        self.0.insert(body.symbol, (body.ty, body.parameters.iter().map(|&local| body.locals[local].name).collect()));
    }
}

/// Builds the module of a unit. A front end may add its own symbols to `module` before it is stored.
pub struct Exporter<'a> {
    pub module: Module,
    unit: &'a Unit,
    names: &'a Names,
    sources: &'a Sources,
    known: HashMap<Type, TypeId>,
    shared: HashMap<meta::Type, TypeId>,
    /// The records that have no fields yet.
    unfinished: Vec<(TypeId, RecordId)>,
}

impl<'a> Exporter<'a> {
    pub fn new(name: &str, language: &str, unit: &'a Unit, names: &'a Names, sources: &'a Sources) -> Self {
        let target = unit.target.triple().into();
        let module = Module { name: name.into(), language: language.into(), target, ..Module::default() };
        let (known, shared, unfinished) = Default::default();
        Self { module, unit, names, sources, known, shared, unfinished }
    }

    /// Adds every function and object that the unit defines for others.
    pub fn add_symbols(&mut self, definitions: &Definitions) {
        let source_names: HashMap<_, _> = self.unit.source_names.iter().copied().collect();
        for (id, symbol) in self.unit.symbols.entries() {
            let is_exported = symbol.has(SymbolFlags::DEFINED) && symbol.linkage != Linkage::Internal;
            let Some(name) = symbol.name.filter(|_| is_exported) else { continue };
            let (ty, parameters) = match definitions.0.get(&id) {
                // A definition in the old style has parameters that its symbol's type lacks.
                Some((ty, names)) => (*ty, &names[..]),
                None => (self.unit.symbol_type(id), &[][..]),
            };
            let kind = match (symbol.kind, self.unit.types.kind(ty)) {
                (SymbolKind::Function, TypeKind::Function(it)) if it.convention() == Convention::Native => {
                    meta::SymbolKind::Function
                }
                (SymbolKind::Object, _) => meta::SymbolKind::Object,
                _ => continue,
            };
            let is_hidden = matches!(symbol.visibility, Visibility::Hidden | Visibility::Internal);
            let flags = [(symbol.linkage == Linkage::Weak, meta::Symbol::WEAK), (is_hidden, meta::Symbol::HIDDEN)];
            let flags = FLAGS.map(|(flag, word)| (symbol.has(flag), word)).into_iter().chain(flags);
            let source_name = source_names.get(&id).copied();
            let exported = meta::Symbol {
                link_name: source_name.map(|_| self.text(name)),
                parameters: parameters.iter().map(|name| name.map_or(String::new(), |name| self.text(name))).collect(),
                flags: flags.filter(|(holds, _)| *holds).map(|(_, word)| word.into()).collect(),
                ..meta::Symbol::new(self.text(source_name.unwrap_or(name)), kind, Some(self.ty(ty)))
            };
            self.module.symbols.push(exported);
        }
    }

    /// Adds a type, and all that can be reached from it.
    pub fn ty(&mut self, ty: Type) -> TypeId {
        let id = self.declare(ty);
        while let Some((id, record)) = self.unfinished.pop() {
            let fields = self.unit.types.field_ids(record).map(|field| self.field(self.unit.types.fields[field]));
            let fields = fields.collect();
            if let meta::Type::Record(record) = &mut self.module[id] {
                record.fields = fields;
            }
        }
        id
    }

    fn text(&self, name: Name) -> String {
        name_text(self.names.bytes(name))
    }

    fn field(&mut self, field: Field) -> meta::Field {
        meta::Field {
            name: field.name.map(|name| self.text(name)),
            ty: self.declare(field.ty),
            offset: field.offset,
            align: Some(1 << field.align_log2).filter(|&align| align != self.unit.types.align(field.ty)),
            bits: field.bit_width.map(|width| meta::Bits { start: field.bit_offset, width }),
        }
    }

    fn declare(&mut self, root: Type) -> TypeId {
        let mut stack = vec![root];
        while let Some(&ty) = stack.last() {
            if self.known.contains_key(&ty) {
                stack.pop();
                continue;
            }
            let depth = stack.len();
            let described = self.describe(ty, &mut |part| {
                self.known.get(&part).copied().unwrap_or_else(|| {
                    stack.push(part);
                    TypeId(0)
                })
            });
            if stack.len() == depth {
                let id = self.add(ty, described);
                self.known.insert(ty, id);
            }
        }
        self.known[&root]
    }

    fn add(&mut self, ty: Type, described: meta::Type) -> TypeId {
        let types = &self.unit.types;
        let (meta::Type::Record(record), TypeKind::Record(own)) = (&described, types.kind(ty)) else {
            let id = self.share(described);
            return match types.pointee(ty) {
                Some(_) if types.is_managed(ty) && types.canonical(ty) == ty => self.custom(MANAGED_POINTER, id, None),
                _ => id,
            };
        };
        let has_fields = record.layout.is_some();
        let id = self.module.add_type(described);
        self.unfinished.extend(has_fields.then_some((id, own)));
        let Some(signature) = types.closure_signature(ty) else { return id };
        self.known.insert(ty, id);
        let signature = self.declare(signature);
        self.custom(CLOSURE, id, Some(signature))
    }

    fn share(&mut self, ty: meta::Type) -> TypeId {
        *self.shared.entry(ty).or_insert_with_key(|ty| self.module.add_type(ty.clone()))
    }

    fn custom(&mut self, tag: &str, representation: TypeId, argument: Option<TypeId>) -> TypeId {
        let (arguments, properties) = (Vec::from_iter(argument), Default::default());
        self.share(meta::Type::Custom { tag: tag.into(), representation, arguments, properties })
    }

    fn describe(&self, ty: Type, part: &mut impl FnMut(Type) -> TypeId) -> meta::Type {
        let types = &self.unit.types;
        let inherited =
            if let Origin::Alias { of, .. } = types.origin(ty) { of.qualifiers() } else { Qualifiers::empty() };
        let added = ty.qualifiers() - inherited;
        if !added.is_empty() {
            let qualifiers = QUALIFIERS.iter().filter(|(bit, _)| added.contains(*bit)).map(|&(_, word)| word).collect();
            return meta::Type::Qualified { of: part(ty.unqualified().with(inherited)), qualifiers };
        }
        let name = match types.origin(ty) {
            // An alias that has lost its qualifiers is no longer what its name means.
            Origin::Alias { of, .. } if ty.qualifiers() != inherited => {
                let of = part(of.unqualified().with(ty.qualifiers()));
                return meta::Type::Alias { name: None, of, align: None, may_alias: false };
            }
            Origin::Alias { name, mut of } => {
                // An attribute on a typedef has made an alias of its own.
                if let Origin::Alias { name: None, of: inner } = types.origin(of)
                    && inner.qualifiers() == of.qualifiers()
                {
                    of = inner;
                }
                return meta::Type::Alias {
                    name: name.map(|name| self.text(name)),
                    of: part(of),
                    align: Some(types.align(ty)).filter(|&align| align != types.align(of)),
                    may_alias: types.may_alias(ty) && !types.may_alias(of),
                };
            }
            Origin::Enumeration(id) => {
                let enumeration = &types.enumerations[id];
                let constant = |&(name, value): &(Name, i128)| meta::Constant { name: self.text(name), value };
                return meta::Type::Enum {
                    name: enumeration.name.map(|name| self.text(name)),
                    underlying: part(enumeration.underlying),
                    constants: enumeration.constants.iter().map(constant).collect(),
                    header: self.system_header(enumeration.loc),
                };
            }
            Origin::Distinct(name) => Some(self.text(name)),
            Origin::Structural => None,
        };
        match types.kind(ty) {
            TypeKind::Void => meta::Type::Void,
            TypeKind::Bool => meta::Type::Bool,
            TypeKind::Int { bits, signed } => meta::Type::Int { bits, signed, name },
            TypeKind::Float(format) => meta::Type::Float { bits: format.bits() as u16, name },
            TypeKind::Complex(half) => meta::Type::Complex { part: part(half) },
            TypeKind::Vector { lane, count } => meta::Type::Vector { lane: part(lane), count },
            TypeKind::Pointer(pointee) => meta::Type::Pointer { to: part(pointee) },
            // Such elements are exported as incomplete, and there is no array of those.
            TypeKind::Array(element)
                if matches!(types.kind(element), TypeKind::Record(_)) && types.has_runtime_size(element) =>
            {
                meta::Type::Array { element: part(Type::U8), length: None }
            }
            TypeKind::Array(element) => meta::Type::Array {
                element: part(element),
                length: if let ArrayLength::Fixed(length) = types.array_length(ty) { Some(length) } else { None },
            },
            // No reader could call it rightly, so a pointer to one is opaque.
            TypeKind::Function(function) if function.convention() != Convention::Native => meta::Type::Void,
            TypeKind::Function(function) => meta::Type::Function {
                result: part(function.result),
                parameters: types.parameters(function).iter().map(|&parameter| part(parameter)).collect(),
                variadic: function.variadic,
                unprototyped: !function.prototyped,
            },
            TypeKind::Record(id) => {
                let record = &types.records[id];
                let is_fixed = record.complete && record.runtime_size.is_none();
                meta::Type::Record(meta::Record {
                    name: record.name.map(|name| self.text(name)),
                    is_union: record.is_union,
                    layout: is_fixed.then_some(meta::Layout { size: record.size, align: record.align }),
                    header: self.system_header(record.loc).filter(|_| is_fixed),
                    ..Default::default()
                })
            }
        }
    }

    /// The name in the `#include <...>` by which the user's own code brought in this place.
    fn system_header(&self, loc: Loc) -> Option<String> {
        let system_mark = |loc| self.sources.line_mark(loc).filter(|mark| loc != Loc::NONE && mark.system);
        let outermost = std::iter::successors(system_mark(loc), |mark| system_mark(mark.included_from)).last()?;
        let (line, _) = self.sources.line_text(Some(outermost.included_from).filter(|&loc| loc != Loc::NONE)?)?;
        let name = str::from_utf8(line.split(|byte| b"<>".contains(byte)).nth(1)?).ok()?;
        self.sources.file_name(outermost.file).ends_with(name).then(|| name.into())
    }
}

/// Stores a module in a unit's object. A unit may store several.
pub fn embed(module: &Module, unit: &mut Unit, names: &mut Names) -> Result<(), Error> {
    let bytes = module.encode()?;
    let size = bytes.len() as u64;
    let mut note = Symbol::constant(Data { bytes, references: Vec::new() }, size, 4);
    note.flags = SymbolFlags::DEFINED | SymbolFlags::READ_ONLY | SymbolFlags::USED;
    note.details_mut().section = Some(names.intern(section_name(unit).as_bytes()));
    unit.symbols.push(note);
    Ok(())
}

/// Does what `-fmetadata` asks for, unless the front end has stored a module of its own.
pub(crate) fn export(
    source: &Path,
    definitions: &Definitions,
    unit: &mut Unit,
    names: &mut Names,
    diagnostics: &mut Diagnostics,
) {
    let section = names.intern(section_name(unit).as_bytes());
    if unit.symbols.iter().any(|symbol| symbol.name.is_none() && symbol.details().section == Some(section)) {
        return;
    }
    let name = name_text(source.file_name().unwrap_or_default().as_encoded_bytes());
    let language = source.extension().and_then(|suffix| suffix.to_str()).filter(|&suffix| suffix != "i");
    let mut exporter = Exporter::new(&name, language.unwrap_or("c"), unit, names, &diagnostics.sources);
    exporter.add_symbols(definitions);
    if let Err(error) = embed(&{ exporter.module }, unit, names) {
        diagnostics.error(Loc::NONE, format_args!("cannot store the unit's symbols: {error}"));
    }
}

fn section_name(unit: &Unit) -> &'static str {
    if unit.target.is_macos() { meta::MACH_O_SECTION } else { meta::ELF_SECTION }
}

/// The types of a module, made in a unit's tree. [`brisk_meta::merge`] makes one module of a library's many.
pub struct Importer {
    types: Vec<Type>,
}

impl Importer {
    pub fn new(module: &Module, unit: &mut Unit, names: &mut Names) -> Result<Self, Error> {
        let own = unit.target.triple();
        if module.target != own {
            return Err(Error::Targets(module.target.clone(), own.into()));
        }
        let mut importer = Self { types: vec![Type::VOID; module.types.len()] };
        for step in module.check()?.steps {
            match step {
                Step::Declare(id) => importer.types[id.index()] = importer.make(&module[id], &mut unit.types, names),
                Step::Complete(id) => importer.complete(id, &module[id], &mut unit.types, names),
            }
        }
        Ok(importer)
    }

    pub fn ty(&self, id: TypeId) -> Type {
        self.types[id.index()]
    }

    /// Declares one of the module's functions or objects. Other kinds of symbol have nothing to declare.
    pub fn declare(&self, symbol: &meta::Symbol, unit: &mut Unit, names: &mut Names) -> Option<SymbolId> {
        let kind = match symbol.kind {
            meta::SymbolKind::Function => SymbolKind::Function,
            meta::SymbolKind::Object => SymbolKind::Object,
            _ => return None,
        };
        let name = names.intern(&name_bytes(symbol.linker_name()));
        let mut declared = Symbol::new(Some(name), kind, Linkage::External, Loc::NONE);
        FLAGS.iter().for_each(|&(flag, word)| declared.flags.set(flag, symbol.has(word)));
        Some(unit.add_symbol(declared, self.ty(symbol.ty?)))
    }

    fn make(&self, ty: &meta::Type, types: &mut Types, names: &mut Names) -> Type {
        let mut intern = |name: &Option<String>| name.as_ref().map(|name| names.intern(&name_bytes(name)));
        match *ty {
            meta::Type::Void => Type::VOID,
            meta::Type::Bool => Type::BOOL,
            meta::Type::Int { bits, signed, .. } => {
                let is_it = |&ty: &Type| types.kind(ty) == TypeKind::Int { bits, signed };
                (0..Type::PREDEFINED).map(Type::nth).find(is_it).unwrap_or_else(|| types.int(bits, signed))
            }
            meta::Type::Float { bits, .. } => FLOATS.iter().find(|it| it.1 == bits).map_or(Type::F64, |it| it.0),
            meta::Type::Complex { part } => types.complex_of(self.ty(part)),
            meta::Type::Vector { lane, count } => types.vector_of(self.ty(lane), count),
            meta::Type::Pointer { to } => types.pointer_to(self.ty(to)),
            meta::Type::Array { element, length } => {
                types.array_of(self.ty(element), length.map_or(ArrayLength::Unknown, ArrayLength::Fixed))
            }
            meta::Type::Qualified { of, ref qualifiers } => {
                let held = QUALIFIERS.iter().filter(|(_, word)| qualifiers.contains(word));
                held.fold(self.ty(of), |ty, &(bit, _)| ty.with(bit))
            }
            meta::Type::Alias { ref name, of, align, may_alias } => {
                let aligned = align.map_or(self.ty(of), |align| types.with_alignment(self.ty(of), align));
                let alias = types.alias(aligned, intern(name));
                if may_alias {
                    types.allow_aliasing(alias);
                }
                alias
            }
            meta::Type::Record(ref record) => types.record(intern(&record.name), record.is_union, Loc::NONE).0,
            meta::Type::Enum { ref name, underlying, ref constants, .. } => {
                let (ty, id) = types.enumeration(intern(name), Loc::NONE);
                types.complete_enumeration(ty, id, self.ty(underlying));
                let constant = |it: &meta::Constant| (names.intern(&name_bytes(&it.name)), it.value);
                types.enumerations[id].constants = constants.iter().map(constant).collect();
                ty
            }
            meta::Type::Function { result, ref parameters, variadic, unprototyped } => {
                let parameters: Vec<_> = parameters.iter().map(|&id| self.ty(id)).collect();
                types.function(self.ty(result), &parameters, variadic, !unprototyped)
            }
            meta::Type::Custom { ref tag, representation, ref arguments, .. } => {
                let (plain, argument) = (self.ty(representation), arguments.first().map(|&id| self.ty(id)));
                match (tag.as_str(), types.pointee(plain), argument.map(|ty| (ty, types.kind(ty)))) {
                    (MANAGED_POINTER, Some(pointee), _) => types.managed_pointer_to(pointee),
                    (CLOSURE, _, Some((signature, TypeKind::Function(_)))) => types.closure_of(signature, names),
                    _ => plain,
                }
            }
        }
    }

    fn complete(&self, id: TypeId, ty: &meta::Type, types: &mut Types, names: &mut Names) {
        let (meta::Type::Record(stored), TypeKind::Record(record)) = (ty, types.kind(self.ty(id))) else { return };
        let field = |field: &meta::Field| Field {
            name: field.name.as_ref().map(|name| names.intern(&name_bytes(name))),
            loc: Loc::NONE,
            ty: self.ty(field.ty),
            offset: field.offset,
            bit_offset: field.bits.map_or(0, |bits| bits.start),
            bit_width: field.bits.map(|bits| bits.width),
            align_log2: field.align.unwrap_or(types.align(self.ty(field.ty))).trailing_zeros() as u8,
            record,
            runtime_offset: None,
        };
        let fields: Vec<_> = stored.fields.iter().map(field).collect();
        if let Some(layout) = stored.layout {
            types.complete_record(record, &fields, layout.size, layout.align);
        }
    }
}
