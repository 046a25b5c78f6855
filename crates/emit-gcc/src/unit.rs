//! The unit's functions and objects, as libgccjit's.

use std::ffi::c_int;

use brisk_base::{HashMap, Loc};
use brisk_emit::data::{Element, Image};
use brisk_emit::generic::{self, FunctionType};
use brisk_emit::{Entity, Module, Role, Scalar};
use brisk_ir::Type as Machine;
use brisk_symbols::{Linkage, SymbolFlags, SymbolId};
use brisk_target::Position;

use crate::function;
use crate::library::{Absent, Function, Jit, Location, One, Place, Type, Value};
use crate::listing::Renames;
use crate::types::{NOWHERE, Types};

/// The same numbers in `enum gcc_jit_function_kind` and `enum gcc_jit_global_kind`.
const EXPORTED: c_int = 0;
const INTERNAL: c_int = 1;
const IMPORTED: c_int = 2;

/// The library functions that GCC is told to be its built-in ones. They are all made, because its passes turn
/// calls to some into calls to others.
const LIBRARY: &str = "abort exit malloc calloc realloc free memcpy memmove memset memcmp memchr strlen strcmp strncmp \
    sqrt sqrtf fabs fabsf floor floorf ceil ceilf trunc truncf copysign copysignf pow exp log sin cos";

/// An object of another unit may be larger than it is declared, and libgccjit has no incomplete arrays.
const UNKNOWN_SIZE: u64 = 1 << 30;

#[derive(Clone, Copy)]
pub enum Handle<'c> {
    Function(Function<'c>),
    Builtin(Function<'c>),
    Object(Place<'c>),
    String(Value<'c>),
}

#[derive(Clone, Copy)]
struct ObjectType<'c> {
    contents: Type<'c>,
    /// A record with the contents as its one member.
    wrapper: Option<Type<'c>>,
}

pub struct Unit<'c> {
    pub jit: Jit<'c>,
    pub module: &'c Module<'c>,
    pub types: Types<'c>,
    pub handles: HashMap<SymbolId, Handle<'c>>,
    builtins: HashMap<String, Function<'c>>,
    locations: HashMap<Loc, Location<'c>>,
    renames: Renames,
}

/// libgccjit has no attributes. To keep GCC from looking into a function, its users get a declaration under
/// another name, which is changed back in the assembly text.
fn is_opaque(entity: &Entity) -> bool {
    let is_closed = entity.symbol.has(SymbolFlags::NO_INLINE | SymbolFlags::NO_INTERPROCEDURAL);
    entity.is_function() && (is_closed || entity.symbol.linkage == Linkage::Weak)
}

fn kind(entity: &Entity) -> c_int {
    match entity.role {
        Role::Defined if entity.is_local() && !entity.is_pinned && !is_opaque(entity) => INTERNAL,
        Role::Defined => EXPORTED,
        _ => IMPORTED,
    }
}

fn string<'a>(entity: &Entity, image: Image<'a>) -> Option<&'a [u8]> {
    let (symbol, text) = (&entity.symbol, image.bytes());
    let is_anonymous =
        symbol.name.is_none() && symbol.has(SymbolFlags::READ_ONLY) && symbol.align_log2 == 0 && !entity.is_pinned;
    (is_anonymous && image.element.ty == Machine::I8 && image.length == text.len() as u64 + 1 && !text.contains(&0))
        .then_some(text)
}

impl<'c> Unit<'c> {
    pub fn location(&mut self, loc: Loc) -> Location<'c> {
        if !self.module.code.debug_info {
            return NOWHERE;
        }
        *self.locations.entry(loc).or_insert_with(|| {
            self.module
                .places
                .of(loc)
                .map_or(NOWHERE, |place| self.jit.context_new_location(&place.file, place.line as c_int, 1))
        })
    }

    pub fn builtin(&mut self, name: &str) -> Function<'c> {
        *self.builtins.entry(name.to_owned()).or_insert_with(|| self.jit.context_get_builtin_function(name.as_bytes()))
    }

    fn stand_in(&mut self, entity: &Entity, purpose: &str) -> Vec<u8> {
        let letters = entity.name.iter().map(|&byte| if byte.is_ascii_alphanumeric() { byte } else { b'_' });
        let name: Vec<u8> =
            [b'_'].into_iter().chain(letters).chain(format!("__{purpose}{}", entity.id.index()).into_bytes()).collect();
        self.renames.insert(name.clone(), entity.name.clone());
        name
    }

    fn name(&mut self, entity: &Entity) -> Vec<u8> {
        if brisk_emit::is_identifier(&entity.name) { entity.name.clone() } else { self.stand_in(entity, "renamed") }
    }

    fn new_function(&mut self, entity: &Entity, kind: c_int, name: &[u8], parameter_names: &[Vec<u8>]) -> Function<'c> {
        let (ty, at) = (FunctionType::of(&entity.prototype, self.module.target.arch), self.location(entity.symbol.loc));
        let parameter = |(number, &shape): (usize, _)| {
            let name = parameter_names.get(number).map_or(&b"argument"[..], |name| name);
            self.jit.context_new_param(at, self.types.shape(shape), name)
        };
        let parameters: Vec<_> = ty.parameters.iter().enumerate().map(parameter).collect();
        self.jit.context_new_function(at, kind, self.types.shape(ty.result), name, &parameters, ty.is_variadic.into())
    }

    fn import_function(&mut self, entity: &Entity) -> Handle<'c> {
        let is_library =
            entity.role == Role::Imported && entity.symbol.has(SymbolFlags::LIBRARY) && !entity.prototype.is_variadic;
        let builtin =
            self.builtins.get(&format!("__builtin_{}", entity.name.escape_ascii())).copied().filter(|_| is_library);
        match builtin.filter(|&builtin| self.jit.function_get_param_count(builtin) == entity.prototype.parameters.len())
        {
            Some(builtin) => Handle::Builtin(builtin),
            None => {
                let name = self.name(entity);
                Handle::Function(self.new_function(entity, IMPORTED, &name, &[]))
            }
        }
    }

    fn object_type(&mut self, entity: &Entity) -> ObjectType<'c> {
        let contents = match entity.image() {
            Some(image) if image.length == 1 => self.types.scalar(image.element),
            Some(image) => self.types.array(image.element, image.length),
            None => self.types.array(Scalar::plain(Machine::I8), UNKNOWN_SIZE),
        };
        // libgccjit can initialize a constant record, but misreads the length of a constant array.
        let wrapper = entity.symbol.has(SymbolFlags::READ_ONLY).then(|| self.types.record("constant", &[contents]).0);
        ObjectType { contents, wrapper }
    }

    fn declare_object(&mut self, entity: &Entity, ty: ObjectType<'c>) -> Place<'c> {
        let (jit, symbol) = (self.jit, &entity.symbol);
        let qualified = ty.wrapper.map_or(ty.contents, |wrapper| jit.type_get_const(wrapper));
        let global = jit.context_new_global(self.location(symbol.loc), kind(entity), qualified, &self.name(entity));
        let align = 1u32 << symbol.align_log2;
        if entity.image().is_none_or(|image| align != image.element.ty.size()) {
            jit.lvalue_set_alignment(global, align);
        }
        if symbol.has(SymbolFlags::THREAD_LOCAL) {
            // GCC does not choose for itself here. The numbers of its models start at one.
            let (is_shared, is_own) =
                (self.module.code.position == Position::SharedLibrary, entity.role != Role::Imported);
            let possible = if is_shared { c_int::from(entity.is_local()) } else { 2 + c_int::from(is_own) };
            let asked = symbol.details().tls_model.map_or(self.module.code.tls_model as c_int, |model| model as c_int);
            jit.lvalue_set_tls_model(global, 1 + possible.max(asked));
        }
        global
    }

    /// A `char *`.
    pub fn address(&mut self, id: SymbolId) -> Value<'c> {
        let address = match self.handles[&id] {
            Handle::Function(function) | Handle::Builtin(function) => self.jit.function_get_address(function, NOWHERE),
            Handle::Object(object) => self.jit.lvalue_get_address(object, NOWHERE),
            Handle::String(string) => string,
        };
        self.jit.context_new_cast(NOWHERE, address, self.types.scalar(Scalar::POINTER))
    }

    fn initialize(&mut self, global: Place<'c>, ty: ObjectType<'c>, image: Image<'_>) {
        let element = |element: Element| match element {
            Element::Number(bits) => self.types.number(image.element, bits),
            Element::Address(reference) => self.address(reference.target),
        };
        let elements: Vec<_> = image.elements().map(element).collect();
        let contents = match image.length {
            1 => elements.first().copied().unwrap_or_else(|| self.types.number(image.element, 0)),
            _ => self.jit.context_new_array_constructor(NOWHERE, ty.contents, &elements),
        };
        let value = ty.wrapper.map_or(contents, |wrapper| {
            self.jit.context_new_struct_constructor(NOWHERE, wrapper, One, Absent, &contents)
        });
        self.jit.global_set_initializer_rvalue(global, value);
    }
}

pub fn build<'c>(jit: Jit<'c>, module: &'c Module<'c>) -> Renames {
    let (handles, builtins, locations, renames) = Default::default();
    let mut unit = Unit { jit, module, types: Types::new(jit), handles, builtins, locations, renames };
    if module.code.builtins && module.code.optimizes() {
        LIBRARY.split(' ').for_each(|name| _ = unit.builtin(&format!("__builtin_{name}")));
    }
    let mut objects = Vec::new();
    for entity in module.entities.iter().filter(|entity| !entity.is_function() || entity.role != Role::Defined) {
        let handle = match entity.image().and_then(|image| string(entity, image)) {
            _ if entity.is_function() => unit.import_function(entity),
            Some(text) => Handle::String(jit.context_new_string_literal(text)),
            None => {
                let ty = unit.object_type(entity);
                let global = unit.declare_object(entity, ty);
                // Without an initializer it is common.
                objects.extend(entity.image().filter(|_| !entity.is_common()).map(|image| (global, ty, image)));
                Handle::Object(global)
            }
        };
        unit.handles.insert(entity.id, handle);
    }
    let mut bodies = Vec::new();
    for source in &module.functions {
        let (entity, body) = (&module[source.symbol], generic::translate(source, module, generic::Dialect::Least));
        let names: Vec<_> = body
            .variables
            .ids()
            .take(body.parameter_count)
            .map(|id| function::variable_name(module, &body, id))
            .collect();
        let name = unit.name(entity);
        let function = unit.new_function(entity, kind(entity), &name, &names);
        let used = match is_opaque(entity) {
            true => {
                let name = unit.stand_in(entity, "opaque");
                unit.new_function(entity, IMPORTED, &name, &[])
            }
            false => function,
        };
        unit.handles.insert(entity.id, Handle::Function(used));
        bodies.push((source, function, body));
    }
    objects.into_iter().for_each(|(global, ty, image)| unit.initialize(global, ty, image));
    bodies.into_iter().for_each(|(source, function, body)| function::build(&mut unit, source, function, &body));
    unit.renames
}
