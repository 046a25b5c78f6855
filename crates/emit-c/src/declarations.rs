//! The file as a whole: identifiers, declarations, static data and the functions' heads.

use brisk_base::{HashMap, HashSet, Loc};
use brisk_emit::data::{Element, Image};
use brisk_emit::generic::{self, Expr, FunctionType, Memory, Shape};
use brisk_emit::{Effects, Entity, Kind, Module, Role, Scalar, tool};
use brisk_ir::{Function, Type};
use brisk_symbols::{DEFAULT_PRIORITY, Linkage, Reference, SymbolFlags, SymbolId, TlsModel, Visibility};
use brisk_target::{Arch, Features};

use crate::expressions::{Level, Text, number};
use crate::statements::Writer;
use crate::types::{Types, declare, is_free, string_literal};

pub struct File<'a> {
    pub module: &'a Module<'a>,
    pub types: Types,
    identifiers: HashMap<SymbolId, String>,
    taken: HashSet<String>,
    /// The strings that are written where they are used.
    literals: HashMap<SymbolId, String>,
}

const MAIN_PARAMETERS: [Shape; 3] =
    [Shape::Scalar(Scalar::INT), Shape::Scalar(Scalar::POINTER), Shape::Scalar(Scalar::POINTER)];

fn references(entity: &Entity) -> impl Iterator<Item = &Reference> {
    entity.symbol.data.iter().filter(|_| entity.role == Role::Defined).flat_map(|data| &data.references)
}

fn is_text(bytes: &[u8]) -> bool {
    bytes.iter().filter(|byte| !matches!(byte, b' '..=b'~' | b'\n' | b'\t')).count() * 4 <= bytes.len()
}

/// A string can be a literal if it has one use, so that nothing depends on two literals being one object.
fn literals(module: &Module<'_>) -> HashMap<SymbolId, String> {
    let mut uses: HashMap<SymbolId, u32> = HashMap::default();
    let mut count = |id: SymbolId| *uses.entry(id).or_default() += 1;
    module.entities.iter().flat_map(references).for_each(|reference| count(reference.target));
    for function in &module.functions {
        function
            .layout
            .iter()
            .for_each(|&block| function.for_each_use(block, |it| it.as_symbol().into_iter().for_each(&mut count)));
    }
    let literal = |entity: &Entity| {
        let (symbol, image) = (&entity.symbol, entity.image()?);
        let is_anonymous =
            symbol.name.is_none() && symbol.has(SymbolFlags::READ_ONLY) && symbol.align_log2 == 0 && !entity.is_pinned;
        let is_string =
            image.element.ty == Type::I8 && image.length == image.bytes().len() as u64 + 1 && image.length < 200;
        (is_anonymous && is_string && uses.get(&entity.id) == Some(&1))
            .then(|| (entity.id, string_literal(image.bytes(), "")))
    };
    module.entities.iter().filter_map(literal).collect()
}

impl<'a> File<'a> {
    fn new(module: &'a Module<'a>) -> Self {
        let (identifiers, taken) = Default::default();
        let mut file =
            File { module, types: Types::new(module.target), identifiers, taken, literals: literals(module) };
        let (plain, odd): (Vec<&Entity>, Vec<&Entity>) = module.entities.iter().partition(|entity| {
            let name = str::from_utf8(&entity.name).unwrap_or_default();
            is_free(name) && (name != "main" || file.is_main(entity))
        });
        for entity in plain {
            file.name(entity, entity.name.escape_ascii().to_string());
        }
        for entity in odd {
            let letters = entity.name.iter().map(|&byte| if byte.is_ascii_alphanumeric() { byte.into() } else { '_' });
            let mut name = format!("the_{}", letters.collect::<String>());
            while file.taken.contains(&name) {
                name.push('_');
            }
            file.name(entity, name);
        }
        file
    }

    fn name(&mut self, entity: &Entity, name: String) {
        self.taken.insert(name.clone());
        self.identifiers.insert(entity.id, name);
    }

    pub fn identifier(&self, id: SymbolId) -> &str {
        &self.identifiers[&id]
    }

    pub fn has_identifier(&self, name: &str) -> bool {
        self.taken.contains(name)
    }

    pub fn function_type(&self, entity: &Entity) -> FunctionType {
        FunctionType::of(&entity.prototype, self.module.target.arch)
    }

    /// Whether it is `main`, with a type that C allows once its pointers are `char **`.
    pub fn is_main(&self, entity: &Entity) -> bool {
        entity.name == b"main" && entity.is_function() && !entity.is_local() && {
            let ty = self.function_type(entity);
            ty.result == MAIN_PARAMETERS[0]
                && !ty.is_variadic
                && ty.parameters.len() != 1
                && MAIN_PARAMETERS.starts_with(&ty.parameters)
        }
    }

    /// The type of an object that is declared as one scalar.
    pub fn scalar_type(&self, entity: &Entity) -> Option<Scalar> {
        let declared = entity.declaration.value.filter(|_| !entity.declaration.is_array && !entity.is_function())?;
        entity.image().is_none_or(|image| image.element == declared && image.length == 1).then_some(declared)
    }

    pub fn is_constant(&self, memory: &Memory) -> bool {
        matches!(*memory.address.expr, Expr::Address(id) if self.module[id].symbol.has(SymbolFlags::READ_ONLY))
    }

    /// A `char *`.
    pub fn address(&self, id: SymbolId) -> Text {
        if let Some(literal) = self.literals.get(&id) {
            return Text(literal.clone(), Level::Primary);
        }
        let ampersand = if self.scalar_type(&self.module[id]).is_some() { "&" } else { "" };
        Text(format!("(char *){ampersand}{}", self.identifier(id)), Level::Unary)
    }

    pub fn line_directive(&self, loc: Loc) -> Option<String> {
        let place = self.module.places.of(loc).filter(|_| self.module.code.debug_info)?;
        Some(format!("#line {} {}\n", place.line, string_literal(&place.file, "")))
    }

    /// The assembler name and the attributes that say where a symbol is and who sees it.
    fn linkage(&self, entity: &Entity, mut attributes: Vec<String>) -> String {
        let (symbol, is_defined) = (&entity.symbol, entity.role == Role::Defined);
        let visibility = match symbol.visibility {
            _ if entity.is_local() => (!is_defined).then_some("hidden"),
            Visibility::Default => None,
            Visibility::Protected => Some("protected"),
            Visibility::Hidden => Some("hidden"),
            Visibility::Internal => Some("internal"),
        };
        attributes.extend(visibility.map(|name| format!("visibility(\"{name}\")")));
        attributes.extend((symbol.linkage == Linkage::Weak).then(|| "weak".to_owned()));
        attributes.extend((is_defined && entity.is_pinned).then(|| "used".to_owned()));
        let section = symbol.details().section.filter(|_| is_defined);
        attributes
            .extend(section.map(|name| format!("section({})", string_literal(self.module.names.bytes(name), ""))));
        let mut text = String::new();
        let is_renamed = self.identifier(entity.id).as_bytes() != entity.name || self.module.lacks_prefix(entity);
        if is_renamed && (!entity.is_local() || !is_defined || entity.is_pinned) {
            text = format!(" __asm__({})", string_literal(&self.module.assembler_name(entity), ""));
        }
        if !attributes.is_empty() {
            text += &format!(" __attribute__(({}))", attributes.join(", "));
        }
        text
    }

    fn target_attribute(&self, own: Features) -> Option<String> {
        let usual = self.module.target.features;
        let [on, off] = if self.module.target.arch == Arch::X86_64 { ["", "no-"] } else { ["+", "+no"] };
        let added = tool::feature_names(own - usual).map(|name| format!("{on}{name}"));
        let mut names: Vec<String> =
            tool::feature_names(usual - own).map(|name| format!("{off}{name}")).chain(added).collect();
        names.extend((own - usual).contains(Features::NO_SSE).then(|| "general-regs-only".to_owned()));
        (!names.is_empty()).then(|| format!("target(\"{}\")", names.join(",")))
    }

    fn function_head(&self, entity: &Entity, parameters: Vec<String>) -> String {
        let is_static = entity.role == Role::Defined && entity.is_local();
        let wants_inlining = entity.symbol.has(SymbolFlags::INLINE_HINT | SymbolFlags::ALWAYS_INLINE);
        let storage = if !is_static {
            ""
        } else if wants_inlining {
            "static inline "
        } else {
            "static "
        };
        format!("{storage}{}", self.types.function(&self.function_type(entity), self.identifier(entity.id), parameters))
    }

    fn declare_function(&self, entity: &Entity, function: Option<&Function>) -> String {
        let (symbol, details) = (&entity.symbol, entity.symbol.details());
        let mut attributes = Vec::new();
        if let Some(function) = function {
            for (name, priority) in [("constructor", details.constructor), ("destructor", details.destructor)] {
                attributes.extend(
                    priority.map(|it| if it == DEFAULT_PRIORITY { name.to_owned() } else { format!("{name}({it})") }),
                );
            }
            attributes.extend((symbol.align_log2 != 0).then(|| format!("aligned({})", 1u64 << symbol.align_log2)));
            attributes.extend(self.target_attribute(function.features));
        }
        attributes.extend(symbol.has(SymbolFlags::RETURNS_TWICE).then(|| "returns_twice".to_owned()));
        let hints = [
            (symbol.has(SymbolFlags::NO_RETURN) && entity.name != b"main", "noreturn"),
            (symbol.has(SymbolFlags::NO_INLINE | SymbolFlags::NO_INTERPROCEDURAL), "noinline"),
            (symbol.has(SymbolFlags::NO_INTERPROCEDURAL), "noipa"),
            (symbol.has(SymbolFlags::COLD), "cold"),
            (symbol.has(SymbolFlags::HOT) && !symbol.has(SymbolFlags::COLD), "hot"),
            (symbol.has(SymbolFlags::MALLOC) && entity.prototype.results == [Scalar::POINTER], "malloc"),
            (entity.effects() == Effects::None, "const"),
            (entity.effects() == Effects::Reads, "pure"),
        ];
        let hints: Vec<&str> = hints.into_iter().filter_map(|(applies, name)| applies.then_some(name)).collect();
        let hints = if hints.is_empty() { String::new() } else { format!(" HINT({})", hints.join(", ")) };
        let mut parameters = self.types.parameters(&self.function_type(entity));
        if self.is_main(entity) {
            parameters.iter_mut().skip(1).for_each(|pointer| pointer.push('*'));
        }
        format!("{}{}{hints};\n", self.function_head(entity, parameters), self.linkage(entity, attributes))
    }

    /// Without its initializer or its semicolon.
    fn object_head(&self, entity: &Entity, is_definition: bool) -> String {
        let (symbol, image, name) = (&entity.symbol, entity.image(), self.identifier(entity.id));
        let element = image.map(|image| image.element).or(self.scalar_type(entity)).unwrap_or(Scalar::plain(Type::I8));
        let length = match image {
            _ if self.scalar_type(entity).is_some() => String::new(),
            Some(image) => format!("[{}]", image.length),
            None => "[]".to_owned(),
        };
        let ty = self.types.scalar(element);
        let declaration = match (symbol.has(SymbolFlags::READ_ONLY), element.kind) {
            (true, Kind::Pointer) => format!("{ty}const {name}{length}"),
            (true, _) => format!("const {ty} {name}{length}"),
            (false, _) => declare(&ty, &format!("{name}{length}")),
        };
        let storage = if image.is_some() && entity.is_local() {
            "static "
        } else if is_definition {
            ""
        } else {
            "extern "
        };
        let thread = if symbol.has(SymbolFlags::THREAD_LOCAL) { "_Thread_local " } else { "" };
        let (align, natural) = (1u64 << symbol.align_log2, u64::from(element.ty.size()));
        let alignment = if image.is_some() && align > natural { format!("_Alignas({align}) ") } else { String::new() };
        let mut attributes = Vec::new();
        // Objects that a section lines up as an array must get no more alignment than they asked for.
        attributes.extend((image.is_some() && symbol.details().section.is_some()).then(|| format!("aligned({align})")));
        attributes.extend((is_definition && entity.is_common()).then(|| "common".to_owned()));
        attributes.extend(symbol.details().tls_model.map(|model| {
            let name = match model {
                TlsModel::GlobalDynamic => "global-dynamic",
                TlsModel::LocalDynamic => "local-dynamic",
                TlsModel::InitialExec => "initial-exec",
                TlsModel::LocalExec => "local-exec",
            };
            format!("tls_model(\"{name}\")")
        }));
        format!("{storage}{thread}{alignment}{declaration}{}", self.linkage(entity, attributes))
    }

    fn initializer(&self, entity: &Entity, image: Image<'_>, label: &dyn Fn(SymbolId) -> String) -> String {
        let is_scalar = self.scalar_type(entity).is_some();
        if image.element.ty == Type::I8 && !is_scalar && references(entity).next().is_none() && is_text(image.bytes()) {
            return format!(" = {}", string_literal(image.bytes(), "\n    "));
        }
        let address = |id: SymbolId| {
            self.module.find(id).map_or_else(|| format!("(char *)&&{}", label(id)), |_| self.address(id).0)
        };
        let element = |element: Element| match element {
            Element::Number(bits) => number(&self.types, image.element, bits, true).0,
            Element::Address(Reference { target, minus, addend, .. }) => {
                let minus = minus.map_or_else(String::new, |minus| format!(" - {}", address(minus)));
                format!(
                    "{}{minus}{}",
                    address(target),
                    if addend == 0 { String::new() } else { format!(" + {addend}") }
                )
            }
        };
        if is_scalar {
            return format!(" = {}", image.elements().map(element).collect::<String>());
        }
        let (mut text, mut start) = (" = {\n   ".to_owned(), 5);
        for element in image.elements().map(element) {
            if text.len() - start + element.len() > 110 {
                text.push_str("\n   ");
                start = text.len() - 3;
            }
            text.extend([" ", &element, ","]);
        }
        text + "\n}"
    }

    fn define_object(&self, entity: &Entity, image: Image<'_>, label: &dyn Fn(SymbolId) -> String) -> String {
        let initializer = match image.elements().len() {
            0 if entity.symbol.has(SymbolFlags::READ_ONLY) && !entity.is_common() => " = {0}".to_owned(),
            0 => String::new(),
            _ => self.initializer(entity, image, label),
        };
        format!("{}{initializer};\n", self.object_head(entity, true))
    }

    /// `tables` are the objects that hold addresses of labels.
    fn define_function(&self, function: &Function, tables: &[&Entity], out: &mut String) {
        let (entity, body) =
            (&self.module[function.symbol], generic::translate(function, self.module, generic::Dialect::Gnu));
        let writer = Writer::new(self, function, &body);
        let mut parameters: Vec<String> =
            body.variables.ids().take(body.parameter_count).map(|it| writer.declaration(it)).collect();
        let mut opening = String::new();
        if self.is_main(entity) {
            for (at, parameter) in parameters.iter_mut().enumerate().skip(1) {
                let mut name = format!("main_list{at}");
                while self.has_identifier(&name) || writer.names.contains(&name) {
                    name.push('_');
                }
                opening +=
                    &format!("    {} = (char *){name};\n", std::mem::replace(parameter, format!("char **{name}")));
            }
        }
        let blocks: HashMap<SymbolId, _> =
            function.layout.iter().filter_map(|&block| Some((function[block].label?, block))).collect();
        for table in tables.iter().filter(|table| references(table).any(|it| blocks.contains_key(&it.target))) {
            let definition =
                table.image().map(|image| self.define_object(table, image, &|label| writer.label(blocks[&label])));
            definition.iter().flat_map(|text| text.lines()).for_each(|line| opening.extend(["    ", line, "\n"]));
        }
        let place = self.line_directive(entity.symbol.loc).unwrap_or_default();
        out.extend(["\n", &place, &self.function_head(entity, parameters), " {\n"]);
        writer.write(function.entry(), &opening, out);
        out.push_str("}\n");
    }
}

pub fn write(module: &Module<'_>) -> String {
    let (file, mut out) = (File::new(module), String::from("\n"));
    if !module.assembly.is_empty() {
        out += &format!("__asm__(\n    {}\n);\n\n", string_literal(&module.assembly, "\n    "));
    }
    let functions: HashMap<SymbolId, &Function> =
        module.functions.iter().map(|function| (function.symbol, function)).collect();
    for entity in module.entities.iter().filter(|entity| entity.is_function()) {
        out += &file.declare_function(entity, functions.get(&entity.id).copied());
    }
    let objects =
        module.entities.iter().filter(|entity| !entity.is_function() && !file.literals.contains_key(&entity.id));
    let (tables, objects): (Vec<&Entity>, Vec<&Entity>) =
        objects.partition(|entity| references(entity).any(|reference| module.find(reference.target).is_none()));
    out.push_str(if objects.is_empty() { "" } else { "\n" });
    let mut undeclared: HashSet<SymbolId> = objects.iter().map(|entity| entity.id).collect();
    for entity in objects {
        let Some(image) = entity.image() else {
            out.extend(undeclared.remove(&entity.id).then(|| file.object_head(entity, false) + ";\n"));
            continue;
        };
        undeclared.remove(&entity.id);
        for reference in references(entity).filter(|reference| undeclared.remove(&reference.target)) {
            out.extend([&file.object_head(&module[reference.target], false), ";\n"]);
        }
        out += &file.define_object(entity, image, &|_| String::new());
    }
    module.functions.iter().for_each(|function| file.define_function(function, &tables, &mut out));
    let name = module.places.source.file_name().unwrap_or_default().as_encoded_bytes();
    let name = string_literal(name, "");
    format!("// Made by briskcc from {name}, for {}.\n\n{}{out}", module.target.triple(), file.types.into_text())
}
