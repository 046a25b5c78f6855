//! Printing modules as one C header.
//!
//! [`plan`] decides the names, [`placement`] the attributes that reproduce each record's layout, and this
//! file writes the text, in the order that checking the graph found.

mod names;
mod placement;
mod plan;

use brisk_target::Target;

use self::names::{Namespace, quoted};
use self::placement::Piece;
use self::plan::Plan;
use crate::{Constant, Error, Module, Qualifier, Shapes, Step, Symbol, SymbolKind, Type, TypeId, merge};

/// A header that declares all that C can use of the modules. Names that C cannot spell, or that two modules
/// use for different things, are changed; the linker's names are kept.
pub fn to_header(modules: &[Module]) -> Result<String, Error> {
    let module = &merge(modules)?;
    let shapes = &module.check()?;
    let target = Target::parse(&module.target).unwrap_or(Target::X86_64_LINUX);
    let is_declared =
        |symbol: &&Symbol| !matches!(symbol.kind, SymbolKind::Custom(_)) && symbol.linker_name() != "main";
    let symbols: Vec<_> = module.symbols.iter().filter(is_declared).collect();
    let mut ordinary = Namespace::default();
    let claim = |symbol: &&Symbol| (symbol.kind != SymbolKind::Type).then(|| ordinary.claim(&symbol.name));
    let names: Vec<_> = symbols.iter().map(claim).collect();
    let plan = Plan::new(module, shapes, &symbols, ordinary);
    let mut printer = Printer { module, shapes, target, plan, text: String::new() };

    printer.types();
    for (symbol, name) in symbols.into_iter().zip(names) {
        printer.symbol(symbol, name);
    }
    let sources = Vec::from_iter(modules.iter().map(|module| format!(" *   {}\n", quoted(&module.name)))).concat();
    let guard = format!("BRISK_SYMBOLS_{:08X}", crc32fast::hash(printer.text.as_bytes()));
    let (target, text) = (quoted(&module.target), printer.text);
    Ok(format!(
        "/* For {target}, from the metadata of:\n{sources} */\n#ifndef {guard}\n#define {guard}\n\n{text}\n#endif\n"
    ))
}

struct Printer<'a> {
    module: &'a Module,
    shapes: &'a Shapes,
    target: Target,
    plan: Plan<'a>,
    text: String,
}

/// Those of the attributes whose condition holds.
fn attributes<const N: usize>(choices: [(bool, &str); N]) -> String {
    let chosen: Vec<_> = choices.iter().filter(|(holds, _)| *holds).map(|(_, text)| *text).collect();
    if chosen.is_empty() { String::new() } else { format!(" __attribute__(({}))", chosen.join(", ")) }
}

fn integer(value: i128) -> String {
    match (i64::try_from(value), u64::try_from(value)) {
        (Ok(i64::MIN), _) => format!("({}L - 1)", i64::MIN + 1),
        (Ok(_), _) => value.to_string(),
        (_, Ok(_)) => format!("{value}UL"),
        _ => format!("((__int128)((unsigned __int128){}UL << 64 | {}UL))", (value >> 64) as u64, value as u64),
    }
}

/// The bits and the signedness that C gives an enumeration of these constants, if it takes them.
fn enumeration_type(constants: &[Constant], packed: bool) -> Option<(u16, bool)> {
    let values = || constants.iter().map(|constant| constant.value);
    let (least, greatest) = (values().min()?, values().max()?);
    let signed = least < 0;
    let holds = |&bits: &u16| least >= -1 << (bits - 1) && greatest < 1 << (bits - u16::from(signed));
    [8, 16, 32, 64].into_iter().filter(|&bits| packed || bits >= 32).find(holds).map(|bits| (bits, signed))
}

fn number_name(ty: &Type) -> String {
    let (bits, signed, name) = match ty {
        Type::Int { bits, signed, name } => (*bits, Some(*signed), name.as_deref()),
        Type::Float { bits, name } => (*bits, None, name.as_deref()),
        Type::Bool => return "_Bool".into(),
        _ => return "void".into(),
    };
    let plain = match (bits, signed, name) {
        (8, Some(_), Some(own @ "char"))
        | (64, Some(true), Some(own @ "long long"))
        | (64, Some(false), Some(own @ "unsigned long long"))
        | (32, None, Some(own @ "_Float32"))
        | (64, None, Some(own @ ("_Float64" | "_Float32x")))
        | (64.., None, Some(own @ ("long double" | "_Float64x"))) => return own.into(),
        (8, Some(true), _) => "signed char",
        (8, Some(_), _) => "char",
        (16, Some(_), _) => "short",
        (32, Some(_), _) => "int",
        (64, Some(_), _) => "long",
        (128, Some(_), _) => "__int128",
        (_, Some(_), _) => &format!("_BitInt({bits})"),
        (16, None, _) => "_Float16",
        (32, None, _) => "float",
        (64, None, _) => "double",
        (80, None, _) => "long double",
        (_, None, _) => "_Float128",
    };
    format!("{}{plain}", if signed == Some(false) { "unsigned " } else { "" })
}

impl Printer<'_> {
    fn line(&mut self, line: &str) {
        self.text.extend([line, "\n"]);
    }

    fn end_paragraph(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    fn core(&self, id: TypeId) -> &Type {
        &self.module[self.shapes.core(id)]
    }

    /// Whether an enumeration must be packed to be stored as it is. None if no `enum` is stored so.
    fn enumeration_packing(&self, id: TypeId) -> Option<bool> {
        let Type::Enum { underlying, constants, .. } = &self.module[id] else { return None };
        let &Type::Int { bits, signed, .. } = self.core(*underlying) else { return None };
        [false, true].into_iter().find(|&packed| enumeration_type(constants, packed) == Some((bits, signed)))
    }

    /// Whether C can pass the parameters and the result of a function type.
    fn is_callable(&self, function: &Type) -> bool {
        let passes = |(at, id): (usize, TypeId)| match self.core(id) {
            Type::Void => at == 0,
            core => !matches!(core, Type::Array { .. } | Type::Function { .. }),
        };
        function.references().into_iter().enumerate().all(passes)
    }

    /// Declares `inner` as a `ty`. With `is_definition`, the type's own name is not used.
    fn declare(&self, mut id: TypeId, mut inner: String, mut is_definition: bool, mut parameters: &[String]) -> String {
        let mut qualifiers: Vec<Qualifier> = Vec::new();
        let words = |qualifiers: &[Qualifier], is_pointer: bool| {
            let all = [Qualifier::Const, Qualifier::Volatile, Qualifier::Atomic, Qualifier::Restrict];
            let spelled =
                all.iter().zip(["const ", "volatile ", "_Atomic ", if is_pointer { "__restrict " } else { "" }]);
            String::from_iter(spelled.filter(|(qualifier, _)| qualifiers.contains(qualifier)).map(|(_, word)| word))
        };
        let grouped = |inner: String| if inner.starts_with('*') { format!("({})", inner.trim_end()) } else { inner };
        let base = loop {
            let (entry, ty) = (&self.plan.entries[id.index()], &self.module[id]);
            let is_plain_integer =
                entry.is_defined && matches!(ty, Type::Enum { .. }) && self.enumeration_packing(id).is_none();
            if let Some(name) = entry.name.as_ref().filter(|_| !is_definition && !is_plain_integer) {
                break name.clone();
            }
            is_definition = false;
            id = match *ty {
                Type::Qualified { of, qualifiers: ref own } => {
                    qualifiers.extend(own);
                    of
                }
                Type::Alias { of, .. }
                | Type::Custom { representation: of, .. }
                | Type::Enum { underlying: of, .. }
                | Type::Vector { lane: of, .. } => of,
                Type::Pointer { to } => {
                    inner = format!("*{}{inner}", words(&std::mem::take(&mut qualifiers), true));
                    to
                }
                Type::Array { element, length } => {
                    let unknown = if inner.ends_with(']') && !inner.starts_with('*') { "*" } else { "" };
                    inner = format!("{}[{}]", grouped(inner), length.map_or(unknown.into(), |it| it.to_string()));
                    element
                }
                Type::Function { .. } if !self.is_callable(ty) => {
                    inner = grouped(inner) + "(void)";
                    break "void".into();
                }
                Type::Function { result, .. } => {
                    inner = format!("{}({})", grouped(inner), self.parameter_list(ty, std::mem::take(&mut parameters)));
                    qualifiers.clear();
                    result
                }
                Type::Complex { part } => break format!("_Complex {}", number_name(self.core(part))),
                _ => break number_name(ty),
            };
        };
        let is_pointer = matches!(self.core(id), Type::Pointer { .. });
        format!("{}{base} {inner}", words(&qualifiers, is_pointer)).trim_end().into()
    }

    fn parameter_list(&self, function: &Type, names: &[String]) -> String {
        let Type::Function { parameters, variadic, unprototyped, .. } = function else { return String::new() };
        if parameters.is_empty() {
            return if *unprototyped || *variadic { "" } else { "void" }.into();
        }
        let mut own = Namespace::default();
        let declared = parameters.iter().enumerate().map(|(at, &ty)| {
            let name = names.get(at).filter(|name| !name.is_empty()).map(|name| own.claim(name));
            // A parameter would hide a typedef of its name from those after it.
            self.declare(ty, name.filter(|name| !self.plan.ordinary.has(name)).unwrap_or_default(), false, &[])
        });
        Vec::from_iter(declared.chain(variadic.then(|| "...".into()))).join(", ")
    }

    fn types(&mut self) {
        for header in self.plan.includes.clone() {
            self.line(&format!("#include <{header}>"));
        }
        self.end_paragraph();
        for id in self.module.type_ids().filter(|&id| matches!(self.module[id], Type::Record(_))) {
            let name = self.plan.entries[id.index()].name.clone();
            if let Some(name) = name.filter(|name| name.starts_with("struct ") || name.starts_with("union ")) {
                self.line(&format!("{name};"));
            }
        }
        self.end_paragraph();
        for &step in &self.shapes.steps {
            let (Step::Declare(id) | Step::Complete(id)) = step;
            let entry = &self.plan.entries[id.index()];
            let Some(name) = entry.name.clone().filter(|_| entry.is_defined) else { continue };
            match (step, &self.module[id]) {
                (Step::Complete(_), _) => self.record(id, &name),
                (_, Type::Record(_)) => {}
                (_, Type::Enum { constants, .. }) => self.enumeration(id, &name, constants),
                _ => self.typedef(id, name),
            }
        }
        self.end_paragraph();
    }

    fn typedef(&mut self, id: TypeId, name: String) {
        let attributes = match self.module[id] {
            Type::Alias { align, may_alias, .. } => attributes([
                (align.is_some(), &format!("__aligned__({})", align.unwrap_or(0))),
                (may_alias && !matches!(self.core(id), Type::Record(_)), "__may_alias__"),
            ]),
            Type::Vector { .. } => {
                attributes([(true, &format!("__vector_size__({})", self.shapes.layout(id).map_or(0, |it| it.size)))])
            }
            _ => String::new(),
        };
        self.line(&format!("typedef {}{attributes};", self.declare(id, name, true, &[])));
    }

    fn enumeration(&mut self, id: TypeId, name: &str, constants: &[Constant]) {
        let spelled = self.plan.entries[id.index()].constants.iter().zip(constants);
        let values = spelled.map(|(name, constant)| (name, integer(constant.value)));
        let text = if enumeration_type(constants, false).is_some() {
            let list = String::from_iter(values.map(|(name, value)| format!("    {name} = {value},\n")));
            let packed = attributes([(self.enumeration_packing(id) == Some(true), "__packed__")]);
            format!("{name} {{\n{list}}}{packed};\n")
        } else {
            values.map(|(name, value)| format!("#define {name} ({value})\n")).collect()
        };
        self.end_paragraph();
        self.text += &text;
        self.end_paragraph();
    }

    fn record(&mut self, id: TypeId, name: &str) {
        let Some(layout) = self.shapes.layout(id) else { return };
        self.end_paragraph();
        let body = self.record_body(id, &mut Namespace::default(), 1);
        let (size, align) = (layout.size, layout.align);
        self.line(&format!("{name} {body};"));
        self.line(&format!(
            "_Static_assert(sizeof({name}) == {size} && __alignof__({name}) == {align}, \"layout\");\n"
        ));
    }

    fn record_body(&self, id: TypeId, members: &mut Namespace, depth: usize) -> String {
        let (Type::Record(record), Some(layout)) = (&self.module[id], self.shapes.layout(id)) else {
            return "{}".into();
        };
        let placement = placement::place(record, layout, self.module, self.shapes, self.target);
        let mut text = String::from("{\n");
        for (at, &piece) in placement.pieces.iter().enumerate() {
            let line = match piece {
                Piece::Bytes(count) => format!("unsigned char {}[{count}]", members.claim("brisk_padding")),
                Piece::Bits(count) => format!("unsigned char : {count}"),
                Piece::Field { field, packed, aligned } => {
                    let own = attributes([(packed, "__packed__"), (aligned != 0, &format!("__aligned__({aligned})"))]);
                    if let Some(inner) = self.plan.in_place(id, field) {
                        self.anonymous_member(inner, packed, aligned, members, depth)
                    } else if let Some(bits) = field.bits {
                        let name = field.name.as_ref().filter(|_| bits.width != 0).map(|name| members.claim(name));
                        format!(
                            "{} : {}{own}",
                            self.declare(field.ty, name.unwrap_or_default(), false, &[]),
                            bits.width
                        )
                    } else {
                        let name = members.claim(field.name.as_deref().unwrap_or("unnamed"));
                        let may_be_flexible = at > 0 && at + 1 == placement.pieces.len() && !record.is_union;
                        match *self.core(field.ty) {
                            Type::Array { element, length: None } if !may_be_flexible => {
                                self.declare(element, name + "[0]", false, &[]) + &own
                            }
                            _ => self.declare(field.ty, name, false, &[]) + &own,
                        }
                    }
                }
            };
            text += &format!("{}{line};\n", "    ".repeat(depth));
        }
        let aligned = attributes([(placement.aligned != 0, &format!("__aligned__({})", placement.aligned))]);
        format!("{text}{}}}{aligned}", "    ".repeat(depth - 1))
    }

    /// gcc takes no attributes for an anonymous member, so one that needs any is wrapped in another.
    fn anonymous_member(
        &self,
        id: TypeId,
        packed: bool,
        aligned: u64,
        members: &mut Namespace,
        depth: usize,
    ) -> String {
        let keyword =
            if matches!(&self.module[id], Type::Record(record) if record.is_union) { "union" } else { "struct" };
        let plain = format!("{keyword} {}", self.record_body(id, members, depth + 1));
        let plain = if packed { format!("struct {{ {plain}; }} __attribute__((__packed__))") } else { plain };
        if aligned == 0 { plain } else { format!("_Alignas({aligned}) {plain}") }
    }

    fn symbol(&mut self, symbol: &Symbol, name: Option<String>) {
        let (Some(ty), Some(name)) = (symbol.ty, name) else { return };
        let is_function = symbol.kind == SymbolKind::Function;
        if is_function && !self.is_callable(self.core(ty)) {
            return self.line(&format!("/* C cannot call {}. */", quoted(&symbol.name)));
        }
        let label = match symbol.linker_name() {
            linker_name if linker_name == name && !symbol.has(Symbol::UNPREFIXED) => String::new(),
            linker_name => {
                let prefix = if symbol.has(Symbol::UNPREFIXED) { "" } else { self.target.symbol_prefix() };
                format!(" __asm__({})", quoted(&format!("{prefix}{linker_name}")))
            }
        };
        let has = |flag| is_function && symbol.has(flag);
        let attributes = attributes([
            (has(Symbol::NO_RETURN), "__noreturn__"),
            (has(Symbol::RETURNS_TWICE), "__returns_twice__"),
            (has(Symbol::CONST), "__const__"),
            (has(Symbol::PURE) && !has(Symbol::CONST), "__pure__"),
            (has(Symbol::MALLOC), "__malloc__"),
        ]);
        let storage = match symbol.has(Symbol::THREAD_LOCAL) {
            _ if is_function => "",
            true => "extern __thread ",
            false => "extern ",
        };
        self.line(&format!("{storage}{}{label}{attributes};", self.declare(ty, name, false, &symbol.parameters)));
    }
}
