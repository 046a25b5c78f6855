//! The names of types, and the definitions that they need. Only those that are used are written.

use std::cell::RefCell;
use std::collections::BTreeMap;

use brisk_emit::generic::{FunctionType, Memory, Shape};
use brisk_emit::{Kind, Scalar};
use brisk_ir::Type;
use brisk_target::Target;

/// The parts of the file's opening, in their order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Macro,
    Scalar,
    Vector,
    Access,
    Record,
}

pub struct Types {
    long_double: Type,
    definitions: RefCell<BTreeMap<(Part, String), String>>,
}

const HINT: &str = "#if defined __GNUC__
#define HINT(...) __attribute__((__VA_ARGS__))
#pragma GCC diagnostic ignored \"-Wpragmas\"
#pragma GCC diagnostic ignored \"-Wunknown-warning-option\"
#pragma GCC diagnostic ignored \"-Wbuiltin-declaration-mismatch\"
#pragma GCC diagnostic ignored \"-Wincompatible-library-redeclaration\"
#pragma GCC diagnostic ignored \"-Wbuiltin-requires-header\"
#else
#define HINT(...)
#endif";

/// A macro's name, what GNU C makes of it, and what any other C does.
const MACROS: [(&str, &str, &str); 3] = [
    ("LIKELY(test)", "__builtin_expect(test, 1)", "(test)"),
    ("UNLIKELY(test)", "__builtin_expect(test, 0)", "(test)"),
    ("UNREACHABLE()", "__builtin_unreachable()", "for (;;)"),
];

const KEYWORDS: &str = "alignas alignof asm auto bool break case char const constexpr continue default do double else \
    enum extern false float for goto if inline int long nullptr register restrict return short signed sizeof static \
    static_assert struct switch thread_local true typedef typeof typeof_unqual union unsigned void volatile while \
    linux unix va_start va_end va_copy __asm __attribute __const __inline __int128 __float128 __restrict __signed \
    __thread __typeof __volatile __real __imag __complex __alignof __auto_type __linux __unix __amd64 __x86_64 __k8 \
    __rdtsc HINT LIKELY UNLIKELY UNREACHABLE BITCAST FIELD _Alignas _Alignof _Atomic _BitInt _Bool _Complex _Generic \
    _Imaginary _Noreturn _Pragma _Static_assert _Thread_local _LP64";

fn is_type_name(name: &str) -> bool {
    let sized = name.strip_prefix(['i', 'u', 'f']);
    sized.is_some_and(|size| matches!(size.split('x').next(), Some("8" | "16" | "32" | "64" | "80" | "128")))
}

/// Whether a name can stand for something of the program's.
pub fn is_free(name: &str) -> bool {
    const PREFIXES: [&str; 7] = ["__builtin_", "__atomic_", "__sync_", "_mm_", "_Float", "_Decimal", "__c11_"];
    let accessed = name.strip_prefix("any_").or(name.strip_prefix("only_"));
    let is_reserved = KEYWORDS.split(' ').any(|keyword| keyword == name)
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || name.starts_with("__") && name.ends_with("__")
        || is_type_name(name)
        || accessed.is_some_and(|rest| rest == "pointer" || is_type_name(rest));
    brisk_emit::is_identifier(name.as_bytes()) && !is_reserved
}

/// A type and a declarator, with no space after a star.
pub fn declare(ty: &str, declarator: &str) -> String {
    format!("{ty}{}{declarator}", if ty.ends_with('*') || declarator.is_empty() { "" } else { " " })
}

/// One word for a scalar, to make other names from.
fn word(scalar: Scalar) -> String {
    let name = scalar.ty.name();
    match scalar.kind {
        Kind::Pointer => "pointer".to_owned(),
        Kind::Unsigned if scalar.ty.lane().is_int() => format!("u{}", &name[1..]),
        _ => name.to_owned(),
    }
}

impl Types {
    pub fn new(target: &Target) -> Self {
        Self { long_double: Type::float(target.long_double()), definitions: RefCell::default() }
    }

    pub fn is_long_double(&self, ty: Type) -> bool {
        ty == self.long_double
    }

    /// Notes that a name is used. `definition` may itself use others.
    fn need(&self, part: Part, name: String, definition: impl FnOnce(&str) -> String) -> String {
        let key = (part, name);
        if !self.definitions.borrow().contains_key(&key) {
            let text = definition(&key.1);
            self.definitions.borrow_mut().insert(key.clone(), text);
        }
        key.1
    }

    /// `LIKELY`, `UNLIKELY` or `UNREACHABLE`.
    pub fn hint(&self, name: &str) -> String {
        self.need(Part::Macro, name.to_owned(), |name| {
            let rows = MACROS.iter().filter(|row| row.0.starts_with(name));
            let define = |&(head, gnu, other): &(&str, &str, &str)| {
                format!("#if defined __GNUC__\n#define {head} {gnu}\n#else\n#define {head} {other}\n#endif")
            };
            rows.map(define).collect()
        })
    }

    pub fn bitcast(&self) -> String {
        let definition = "#define BITCAST(To, From, value) (((union { From from; To to; }){ value }).to)";
        self.need(Part::Macro, "BITCAST".to_owned(), |_| definition.to_owned())
    }

    pub fn scalar(&self, scalar: Scalar) -> String {
        let is_signed = scalar.kind == Kind::Signed;
        let builtin = match scalar.ty {
            _ if scalar.kind == Kind::Pointer => return "char *".to_owned(),
            Type::Void => return "void".to_owned(),
            Type::I32 if is_signed => return "int".to_owned(),
            Type::I64 if is_signed => return "long".to_owned(),
            Type::F16 => return "_Float16".to_owned(),
            Type::F32 => return "float".to_owned(),
            Type::F64 => return "double".to_owned(),
            ty if ty == self.long_double => return "long double".to_owned(),
            Type::F80 => return "__float80".to_owned(),
            Type::F128 => return "__float128".to_owned(),
            Type::I8 => "char",
            Type::I16 => "short",
            Type::I32 => "int",
            Type::I64 => "long",
            Type::I128 => "__int128",
            vector => {
                return self.need(Part::Vector, word(scalar), |name| {
                    format!(
                        "typedef {} {name} __attribute__((vector_size({})));",
                        self.scalar(scalar.lane()),
                        vector.size()
                    )
                });
            }
        };
        let sign = if is_signed { "signed" } else { "unsigned" };
        self.need(Part::Scalar, word(scalar), |name| format!("typedef {sign} {builtin} {name};"))
    }

    /// The type that is accessed, unless the access is to a field. An `any_` type may overlap everything, and an
    /// `only_` type just its own kind. Both may be at any address.
    pub fn accessed(&self, memory: &Memory) -> String {
        if memory.ty.ty == Type::I8 {
            return self.scalar(memory.ty);
        }
        let (prefix, aliasing) = if memory.tag.is_some() { ("only", "") } else { ("any", ", may_alias") };
        self.need(Part::Access, format!("{prefix}_{}", word(memory.ty)), |name| {
            format!("typedef {} HINT(aligned(1){aliasing});", declare(&self.scalar(memory.ty), name))
        })
    }

    /// A record whose one member stands for the fields of this type at this offset, in any record.
    pub fn field(&self, scalar: Scalar, offset: u16) -> String {
        let definition = "#define FIELD(kind, address) (((struct kind *)(address))->value)";
        self.need(Part::Macro, "FIELD".to_owned(), |_| definition.to_owned());
        self.need(Part::Record, format!("{}_at_{offset}", word(scalar)), |name| {
            format!("struct HINT(packed) {name} {{ {}; }};", declare(&self.scalar(scalar), "value"))
        })
    }

    /// The type, and what follows a variable's name.
    pub fn shape(&self, shape: Shape) -> (String, String) {
        let record = |name: String, members: &dyn Fn() -> String, attributes: String| {
            let name = self.need(Part::Record, name, |name| format!("struct {name} {{ {} }}{attributes};", members()));
            (format!("struct {name}"), String::new())
        };
        let plain = |ty: Type| self.scalar(Scalar::plain(ty));
        match shape {
            Shape::Scalar(scalar) => (self.scalar(scalar), String::new()),
            Shape::Bytes { size, .. } => ("char".to_owned(), format!("[{size}]")),
            Shape::Pair([first, second]) => {
                let members = || format!("{} first; {} second;", plain(first), plain(second));
                record(format!("pair_{}_{}", first.name(), second.name()), &members, String::new())
            }
            Shape::Repeated(member, count) => record(
                format!("{}_times_{count}", member.name()),
                &|| format!("{} members[{count}];", plain(member)),
                String::new(),
            ),
            // A small record stays out of the registers only if it has a misaligned member.
            Shape::InMemory { size: size @ ..=16, align: align @ 8.. } => {
                let members = || format!("char first; short misaligned; char rest[{}];", size - 3);
                record(
                    format!("memory_{size}_{align}"),
                    &members,
                    format!(" __attribute__((packed, aligned({align})))"),
                )
            }
            Shape::InMemory { size, align } => record(
                format!("memory_{size}_{align}"),
                &|| format!("_Alignas({align}) char bytes[{size}];"),
                String::new(),
            ),
        }
    }

    /// Declares a function, given its parameters' declarations.
    pub fn function(&self, ty: &FunctionType, declarator: &str, mut parameters: Vec<String>) -> String {
        match (parameters.is_empty(), ty.is_variadic) {
            (true, false) => parameters.push("void".to_owned()),
            (false, true) => parameters.push("...".to_owned()),
            _ => {}
        }
        declare(&self.shape(ty.result).0, &format!("{declarator}({})", parameters.join(", ")))
    }

    pub fn parameters(&self, ty: &FunctionType) -> Vec<String> {
        ty.parameters.iter().map(|&shape| self.shape(shape).0).collect()
    }

    pub fn into_text(self) -> String {
        let (mut text, mut last) = (format!("{HINT}\n"), Part::Macro);
        for ((part, _), definition) in self.definitions.into_inner() {
            text.extend([if std::mem::replace(&mut last, part) == part { "" } else { "\n" }, &definition, "\n"]);
        }
        text
    }
}

/// A string literal. It is broken after each newline, and where it grows long, with `separator` between the pieces.
pub fn string_literal(bytes: &[u8], separator: &str) -> String {
    let (mut text, mut start) = (String::from('"'), 0);
    for (at, &byte) in bytes.iter().enumerate() {
        match byte {
            b'"' | b'\\' => text.extend(['\\', byte.into()]),
            b'\n' => text.push_str("\\n"),
            b'\t' => text.push_str("\\t"),
            b'?' if text.ends_with('?') => text.push_str("\\?"),
            b' '..=b'~' => text.push(byte.into()),
            _ => text.push_str(&format!("\\{byte:03o}")),
        }
        if !separator.is_empty() && at + 1 != bytes.len() && (byte == b'\n' || text.len() - start > 100) {
            text.extend(["\"", separator, "\""]);
            start = text.len();
        }
    }
    text + "\""
}
