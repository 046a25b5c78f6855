//! Types in C's own syntax, for messages: as the user spelled them, and then without typedefs.

use brisk_base::Names;
use brisk_base::float::FloatFormat;
use brisk_target::abi::Convention;
use brisk_tree::{ArrayLength, Origin, Qualifiers, Type, TypeKind, Types};

/// Derivations past this depth are left out, since no reader would follow them.
const DEEPEST: u32 = 32;

/// A type in quotes, followed by what its typedefs stand for.
pub fn quoted(types: &Types, names: &Names, ty: Type) -> String {
    let spell = |keep_names| Printer { types, names, keep_names }.declaration(ty, String::new(), 0);
    let (spelled, plain) = (spell(true), spell(false));
    if spelled == plain || plain.contains("<anonymous>") {
        return format!("'{spelled}'");
    }
    format!("'{spelled}' {{aka '{plain}'}}")
}

pub fn qualifier_words(qualifiers: Qualifiers) -> String {
    let words = [
        (Qualifiers::CONST, "const"),
        (Qualifiers::VOLATILE, "volatile"),
        (Qualifiers::RESTRICT, "restrict"),
        (Qualifiers::ATOMIC, "_Atomic"),
    ];
    words.iter().filter(|(flag, _)| qualifiers.contains(*flag)).map(|(_, word)| *word).collect::<Vec<_>>().join(" ")
}

struct Printer<'a> {
    types: &'a Types,
    names: &'a Names,
    keep_names: bool,
}

fn spaced(left: &str, right: &str) -> String {
    let gap = if left.is_empty() || right.is_empty() || right.starts_with('[') { "" } else { " " };
    format!("{left}{gap}{right}")
}

impl Printer<'_> {
    /// Wraps the declarator `inner` in what derives `ty`.
    fn declaration(&self, ty: Type, inner: String, depth: u32) -> String {
        let specifier = |name: &str, qualifiers| spaced(&spaced(&qualifier_words(qualifiers), name), &inner);
        let tagged = |keyword: &str, tag| match tag {
            Some(tag) => specifier(&spaced(keyword, &self.names.text(tag)), ty.qualifiers()),
            None => specifier(&spaced(keyword, "<anonymous>"), ty.qualifiers()),
        };
        match (self.types.origin(ty), self.types.origin(self.types.canonical(ty))) {
            _ if depth > DEEPEST => return spaced("...", &inner),
            (Origin::Alias { name: Some(name), of }, _) if self.keep_names => {
                return specifier(&self.names.text(name), ty.qualifiers() - of.qualifiers());
            }
            (_, Origin::Distinct(name)) => return specifier(&self.names.text(name), ty.qualifiers()),
            (_, Origin::Enumeration(id)) => return tagged("enum", self.types.enumerations[id].name),
            _ => {}
        }
        let grouped = || if inner.starts_with('*') { format!("({inner})") } else { inner.clone() };
        let alone = |ty| self.declaration(ty, String::new(), depth + 1);
        let name = match self.types.kind(ty) {
            TypeKind::Void => "void".into(),
            TypeKind::Bool => "_Bool".into(),
            TypeKind::Int { bits, signed } => integer_name(bits, signed),
            TypeKind::Float(format) => float_name(format).into(),
            TypeKind::Complex(part) => format!("_Complex {}", alone(part)),
            TypeKind::Vector { lane, count } => format!("__vector({count}) {}", alone(lane)),
            TypeKind::Record(id) => {
                let record = &self.types.records[id];
                return tagged(if record.is_union { "union" } else { "struct" }, record.name);
            }
            TypeKind::Pointer(pointee) => {
                let declarator = format!("*{}", spaced(&qualifier_words(ty.qualifiers()), &inner));
                return self.declaration(pointee, declarator, depth + 1);
            }
            TypeKind::Array(element) => {
                let length = match self.types.array_length(ty) {
                    ArrayLength::Unknown => String::new(),
                    ArrayLength::Fixed(length) => length.to_string(),
                    ArrayLength::Variable(_) => "*".into(),
                };
                return self.declaration(element, format!("{}[{length}]", grouped()), depth + 1);
            }
            TypeKind::Function(function) => {
                let known = if function.prototyped { self.types.parameters(function) } else { &[] };
                let mut list: Vec<_> = known.iter().map(|&ty| self.declaration(ty, String::new(), depth + 8)).collect();
                if function.variadic {
                    list.push("...".into());
                } else if function.prototyped && list.is_empty() {
                    list.push("void".into());
                }
                let suffix =
                    if function.convention() == Convention::Microsoft { " __attribute__((ms_abi))" } else { "" };
                let declarator = format!("{}({}){suffix}", grouped(), list.join(", "));
                return self.declaration(function.result, declarator, depth + 1);
            }
        };
        specifier(&name, ty.qualifiers())
    }
}

fn integer_name(bits: u16, signed: bool) -> String {
    let sign = if signed { "" } else { "unsigned " };
    match bits {
        8 if signed => "signed char".into(),
        8 => "unsigned char".into(),
        16 => format!("{sign}short"),
        32 => format!("{sign}int"),
        64 => format!("{sign}long"),
        128 => format!("{sign}__int128"),
        _ => format!("{sign}long:{bits}"),
    }
}

fn float_name(format: FloatFormat) -> &'static str {
    match format {
        FloatFormat::Half => "_Float16",
        FloatFormat::Single => "float",
        FloatFormat::Double => "double",
        FloatFormat::X87 => "long double",
        FloatFormat::Quad => "_Float128",
    }
}
