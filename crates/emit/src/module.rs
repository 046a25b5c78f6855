//! What a back end is given: a unit in which every symbol has one id, its final name and its side.

use std::path::{Path, PathBuf};

use brisk_base::{HashMap, Loc, Name, Names};
use brisk_ir::{BlockId, Function, Op, Probability, Type, Value};
use brisk_source::Sources;
use brisk_symbols::{Linkage, Symbol, SymbolFlags, SymbolId, SymbolKind};
use brisk_target::{CodeOptions, Target};

use crate::data::Image;

/// What the IR forgets about an integer. It is only ever a hint, so a wrong one costs casts and nothing else.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// Also everything that is not an integer.
    #[default]
    Unsigned,
    Signed,
    Pointer,
}

/// A type of the IR with its kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Scalar {
    pub ty: Type,
    pub kind: Kind,
}

impl Scalar {
    pub const VOID: Scalar = Scalar::plain(Type::Void);
    pub const POINTER: Scalar = Scalar { ty: Type::POINTER, kind: Kind::Pointer };
    pub const INT: Scalar = Scalar { ty: Type::I32, kind: Kind::Signed };

    /// Drops a kind that the type cannot have.
    pub fn new(ty: Type, kind: Kind) -> Scalar {
        let fits = if kind == Kind::Pointer { ty == Type::POINTER } else { ty.lane().is_int() };
        Scalar { ty, kind: if fits { kind } else { Kind::Unsigned } }
    }

    pub const fn plain(ty: Type) -> Scalar {
        Scalar { ty, kind: Kind::Unsigned }
    }

    pub fn signed(ty: Type) -> Scalar {
        Scalar::new(ty, Kind::Signed)
    }

    pub fn lane(self) -> Scalar {
        Scalar { ty: self.ty.lane(), ..self }
    }
}

/// Whether a name is made as C's identifiers are.
pub fn is_identifier(name: &[u8]) -> bool {
    name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// What the source declared a symbol to be, as far as scalars can say it.
#[derive(Clone, Debug, Default)]
pub struct Declaration {
    /// A function's result, an object's type, or the innermost element of an array.
    pub value: Option<Scalar>,
    pub is_array: bool,
    /// The parameters up to the first that is no scalar.
    pub parameters: Vec<(Option<Name>, Kind)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The back end defines it.
    Defined,
    /// The module's assembly defines it.
    Native,
    /// Another unit does.
    Imported,
}

/// A function or an object that the back end defines or refers to.
#[derive(Clone, Debug)]
pub struct Entity {
    pub id: SymbolId,
    /// Its name in the object file, less the target's prefix. It is unique in the module.
    pub name: Vec<u8>,
    pub symbol: Symbol,
    pub role: Role,
    /// Assembly may refer to it, so it must be emitted under its name, with the usual calling convention.
    pub is_pinned: bool,
    pub declaration: Declaration,
    /// A function's type.
    pub prototype: crate::Prototype,
}

impl Entity {
    pub fn is_function(&self) -> bool {
        self.symbol.kind == SymbolKind::Function
    }

    /// Whether the linker merges it with others of its name.
    pub fn is_common(&self) -> bool {
        let symbol = &self.symbol;
        symbol.has(SymbolFlags::COMMON)
            && symbol.linkage == Linkage::External
            && !symbol.has(SymbolFlags::THREAD_LOCAL)
            && symbol.details().section.is_none()
            && self.image().is_some_and(|image| image.elements().len() == 0)
    }

    /// The contents of an object that the back end defines.
    pub fn image(&self) -> Option<Image<'_>> {
        Image::of(&self.symbol, self.declaration.value).filter(|_| self.role == Role::Defined && !self.is_function())
    }

    /// Whether no other unit sees it. One that the assembly defines is best declared as hidden.
    pub fn is_local(&self) -> bool {
        self.symbol.linkage == Linkage::Internal && self.role != Role::Imported
    }
}

/// Turns locations into files and lines.
#[derive(Clone, Copy)]
pub struct Places<'a> {
    pub sources: &'a Sources,
    /// The unit's main file.
    pub source: &'a Path,
    pub prefix_map: &'a [(PathBuf, PathBuf)],
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: Vec<u8>,
    pub line: u32,
}

impl Places<'_> {
    /// A path as debugging information is to have it.
    pub fn mapped(&self, path: &Path) -> Vec<u8> {
        let mut mapped = brisk_source::map_prefix(self.prefix_map, path.as_os_str().as_encoded_bytes());
        mapped.retain(|&byte| byte != 0);
        mapped
    }

    pub fn of(&self, loc: Loc) -> Option<Place> {
        let (file, line) = Some(self.sources.line(loc)).filter(|&(_, line)| line != 0)?;
        Some(Place { file: self.mapped(self.sources.file_name(file)), line })
    }

    /// Instructions know their places only with debugging information.
    pub fn source_of(function: &Function, value: Value) -> Loc {
        function.debug.site(function.location(value)).map_or(Loc::NONE, |site| site.loc)
    }
}

pub struct Module<'a> {
    pub target: &'a Target,
    pub code: &'a CodeOptions,
    /// For the names of slots, parameters and sections.
    pub names: &'a Names,
    /// The symbols as the front end left them, for the names of inlined functions.
    pub symbols: &'a brisk_symbols::SymbolTable,
    pub places: Places<'a>,
    /// In the order of their declarations. Labels are not among them.
    pub entities: Vec<Entity>,
    pub functions: Vec<Function>,
    /// The native part and the program's own `asm`s at file scope. It starts and ends in the text section.
    pub assembly: Vec<u8>,
    /// An object may be at address zero, so an access does not show that a pointer is not null.
    pub null_is_valid: bool,
    pub(crate) positions: HashMap<SymbolId, usize>,
}

impl Module<'_> {
    /// Whether the program expects a block's branch to take its first edge, or its second, or has not said.
    pub fn expectation(&self, function: &Function, block: BlockId) -> Option<bool> {
        let edges = &function[block].edges;
        let is_cold = |edge: usize| {
            let calls = function[edges[edge].target].insts.iter().take(32).map(|&value| &function[value]);
            let mut callees =
                calls.filter(|inst| inst.op == Op::Call).filter_map(|call| self.find(call.a.as_symbol()?));
            callees.any(|callee| callee.symbol.has(SymbolFlags::COLD) && !callee.symbol.has(SymbolFlags::NO_RETURN))
        };
        match edges[0].probability.or(edges[1].probability.map(Probability::complement)) {
            Some(first) if first >= Probability::percent(90) => Some(true),
            Some(first) if first <= Probability::percent(10) => Some(false),
            _ => Some(is_cold(1)).filter(|&second| second != is_cold(0)),
        }
    }

    /// Whether its name goes without the prefix that the target's others have.
    pub fn lacks_prefix(&self, entity: &Entity) -> bool {
        !self.target.symbol_prefix().is_empty() && entity.symbol.has(SymbolFlags::UNPREFIXED)
    }

    pub fn assembler_name(&self, entity: &Entity) -> Vec<u8> {
        [if self.lacks_prefix(entity) { b"" } else { self.target.symbol_prefix().as_bytes() }, &entity.name].concat()
    }

    /// `None` for a label.
    pub fn find(&self, id: SymbolId) -> Option<&Entity> {
        self.positions.get(&id).map(|&position| &self.entities[position])
    }
}

impl std::ops::Index<SymbolId> for Module<'_> {
    type Output = Entity;

    fn index(&self, id: SymbolId) -> &Entity {
        &self.entities[self.positions[&id]]
    }
}
