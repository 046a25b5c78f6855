//! The graph of a module: a table of types that name each other by index, and the symbols that use them.
//!
//! These definitions are also the stored format, by way of serde. So a name in them never changes, and a
//! new field needs a default that means what its absence meant before.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

/// Whatever else a language wants to say. Keys start with its name, as in `x.generic`.
pub type Properties = BTreeMap<String, String>;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// What one source file exports.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Module {
    /// For C, the name of the source file without its folder.
    pub name: String,
    /// In lower case: `c`, `x`.
    pub language: String,
    /// The triple that the layouts are for.
    pub target: String,
    pub symbols: Vec<Symbol>,
    /// A type refers only to earlier ones, except that a record's fields may refer to any.
    pub types: Vec<Type>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub properties: Properties,
}

/// An index into [`Module::types`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TypeId(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Symbol {
    pub name: String,
    /// The linker's name for it, where that differs. It lacks the underscore that Mach-O adds.
    #[serde(default, skip_serializing_if = "is_default")]
    pub link_name: Option<String>,
    pub kind: SymbolKind,
    /// Only a language's own kind of symbol may have none.
    #[serde(rename = "type", default, skip_serializing_if = "is_default")]
    pub ty: Option<TypeId>,
    /// The names of a function's parameters, if they are known. One without a name is empty.
    #[serde(default, skip_serializing_if = "is_default")]
    pub parameters: Vec<String>,
    /// Words such as [`Symbol::WEAK`]. A reader passes over those that it does not know.
    #[serde(default, skip_serializing_if = "is_default")]
    pub flags: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub properties: Properties,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SymbolKind {
    Function,
    Object,
    /// A type that is exported for its own sake.
    Type,
    /// A language's own kind, named as in `x.macro`.
    #[serde(untagged)]
    Custom(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Type {
    Void,
    Bool,
    /// It takes the smallest of 1, 2, 4, 8 and 16 bytes that holds its bits.
    Int {
        bits: u16,
        signed: bool,
        /// Tells apart types that are stored alike: `char`, `long long`.
        #[serde(default, skip_serializing_if = "is_default")]
        name: Option<String>,
    },
    /// IEEE's binary format of 16, 32, 64 or 128 bits, or the x87's of 80, which takes 16 bytes.
    Float {
        bits: u16,
        #[serde(default, skip_serializing_if = "is_default")]
        name: Option<String>,
    },
    Complex {
        part: TypeId,
    },
    Vector {
        lane: TypeId,
        count: u32,
    },
    Pointer {
        to: TypeId,
    },
    Array {
        element: TypeId,
        /// Missing if it is not known, or known only at run time.
        #[serde(default, skip_serializing_if = "is_default")]
        length: Option<u64>,
    },
    Qualified {
        of: TypeId,
        qualifiers: Vec<Qualifier>,
    },
    /// Another name, alignment or aliasing rule for a type.
    Alias {
        #[serde(default, skip_serializing_if = "is_default")]
        name: Option<String>,
        of: TypeId,
        #[serde(default, skip_serializing_if = "is_default")]
        align: Option<u64>,
        #[serde(default, skip_serializing_if = "is_default")]
        may_alias: bool,
    },
    Record(Record),
    Enum {
        #[serde(default, skip_serializing_if = "is_default")]
        name: Option<String>,
        /// The integer type that it is stored as.
        underlying: TypeId,
        constants: Vec<Constant>,
        /// See [`Record::header`].
        #[serde(default, skip_serializing_if = "is_default")]
        header: Option<String>,
    },
    Function {
        result: TypeId,
        parameters: Vec<TypeId>,
        #[serde(default, skip_serializing_if = "is_default")]
        variadic: bool,
        /// C's `f()`, which says nothing of the parameters.
        #[serde(default, skip_serializing_if = "is_default")]
        unprototyped: bool,
    },
    /// A language's own kind of type. Other languages see its representation.
    Custom {
        /// Named as in `x.closure`.
        tag: String,
        representation: TypeId,
        #[serde(default, skip_serializing_if = "is_default")]
        arguments: Vec<TypeId>,
        #[serde(default, skip_serializing_if = "is_default")]
        properties: Properties,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Qualifier {
    Const,
    Volatile,
    Restrict,
    Atomic,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Record {
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<String>,
    #[serde(rename = "union", default, skip_serializing_if = "is_default")]
    pub is_union: bool,
    /// Missing for a record that is only declared, which has no fields either.
    #[serde(default, skip_serializing_if = "is_default")]
    pub layout: Option<Layout>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub fields: Vec<Field>,
    /// The system header that brought its definition, as in `sys/stat.h`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub header: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub properties: Properties,
}

/// In bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Layout {
    pub size: u64,
    pub align: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    /// Missing for padding bits, and for a record whose fields count as the outer one's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<String>,
    #[serde(rename = "type")]
    pub ty: TypeId,
    /// In bytes.
    pub offset: u64,
    /// Its alignment, where that is not its type's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub align: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub bits: Option<Bits>,
}

/// Where a bit-field is, from the least significant bit of the byte at its field's offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Bits {
    pub start: u8,
    pub width: u8,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Constant {
    pub name: String,
    #[serde(with = "exact")]
    pub value: i128,
}

/// Many readers of JSON round a number past 2^53, so such a one is written as a string.
mod exact {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(value: &i128, out: S) -> Result<S::Ok, S::Error> {
        if value.unsigned_abs() < 1 << 53 { out.serialize_i64(*value as i64) } else { out.collect_str(value) }
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(input: D) -> Result<i128, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Integer {
            Number(i64),
            Text(String),
        }
        match Integer::deserialize(input)? {
            Integer::Number(value) => Ok(value.into()),
            Integer::Text(text) => text.parse().map_err(D::Error::custom),
        }
    }
}

impl Symbol {
    pub const WEAK: &str = "weak";
    /// It is not visible outside the executable or shared library that it is linked into.
    pub const HIDDEN: &str = "hidden";
    /// On Mach-O, its name in the object is the linker's name as it stands.
    pub const UNPREFIXED: &str = "unprefixed";
    pub const THREAD_LOCAL: &str = "thread_local";
    pub const NO_RETURN: &str = "no_return";
    pub const RETURNS_TWICE: &str = "returns_twice";
    pub const CONST: &str = "const";
    pub const PURE: &str = "pure";
    pub const MALLOC: &str = "malloc";

    pub fn new(name: impl Into<String>, kind: SymbolKind, ty: Option<TypeId>) -> Self {
        let (link_name, parameters, flags, properties) = Default::default();
        Self { name: name.into(), link_name, kind, ty, parameters, flags, properties }
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|own| own == flag)
    }

    pub fn linker_name(&self) -> &str {
        self.link_name.as_deref().unwrap_or(&self.name)
    }
}

impl Field {
    pub fn new(name: impl Into<String>, ty: TypeId, offset: u64) -> Self {
        Self { name: Some(name.into()), ty, offset, align: None, bits: None }
    }
}

impl TypeId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Type {
    /// Shows each reference to another type, to be read or changed.
    pub fn for_each_reference_mut(&mut self, mut see: impl FnMut(&mut TypeId)) {
        match self {
            Type::Void | Type::Bool | Type::Int { .. } | Type::Float { .. } => {}
            Type::Complex { part: only }
            | Type::Vector { lane: only, .. }
            | Type::Pointer { to: only }
            | Type::Array { element: only, .. }
            | Type::Qualified { of: only, .. }
            | Type::Alias { of: only, .. }
            | Type::Enum { underlying: only, .. } => see(only),
            Type::Record(record) => record.fields.iter_mut().for_each(|field| see(&mut field.ty)),
            Type::Function { result: first, parameters: rest, .. }
            | Type::Custom { representation: first, arguments: rest, .. } => {
                [first].into_iter().chain(rest).for_each(see)
            }
        }
    }

    pub fn references(&self) -> Vec<TypeId> {
        let mut references = Vec::new();
        self.clone().for_each_reference_mut(|id| references.push(*id));
        references
    }

    /// The type that this one only qualifies, renames or stands for.
    pub fn wrapped(&self) -> Option<TypeId> {
        match *self {
            Type::Qualified { of, .. } | Type::Alias { of, .. } | Type::Custom { representation: of, .. } => Some(of),
            _ => None,
        }
    }
}

impl Module {
    /// To make a record that refers to itself, add it without fields and then change it in place.
    pub fn add_type(&mut self, ty: Type) -> TypeId {
        self.types.push(ty);
        TypeId(self.types.len() as u32 - 1)
    }

    pub fn type_ids(&self) -> impl DoubleEndedIterator<Item = TypeId> + use<> {
        (0..self.types.len() as u32).map(TypeId)
    }

    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        self.symbols.iter().find(|symbol| symbol.name == name)
    }

    /// Looks through qualifiers, aliases and custom types.
    pub fn underlying(&self, mut id: TypeId) -> &Type {
        while let Some(inner) = self[id].wrapped().filter(|&inner| inner < id) {
            id = inner;
        }
        &self[id]
    }
}

impl Index<TypeId> for Module {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.types[id.index()]
    }
}

impl IndexMut<TypeId> for Module {
    fn index_mut(&mut self, id: TypeId) -> &mut Type {
        &mut self.types[id.index()]
    }
}

/// Where a byte that is not part of UTF-8 stands among the private characters.
const RAW_BYTES: u32 = 0x10_ff00;

/// The text for a name, which may have any bytes. [`name_bytes`] gives them back.
pub fn name_text(bytes: &[u8]) -> String {
    let raw = |byte: u8| char::from_u32(RAW_BYTES + u32::from(byte));
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match u32::from(character) {
                ..RAW_BYTES => text.push(character),
                _ => text.extend(character.to_string().bytes().filter_map(raw)),
            }
        }
        text.extend(chunk.invalid().iter().copied().filter_map(raw));
    }
    text
}

pub fn name_bytes(text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    for character in text.chars() {
        match u32::from(character).checked_sub(RAW_BYTES) {
            Some(byte) => bytes.push(byte as u8),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}
