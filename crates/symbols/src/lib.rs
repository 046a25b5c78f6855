//! The symbols of a unit: its functions and static objects, with their linkage and contents.
//!
//! One table serves every tier, as GCC's symbol table does. Code refers to a symbol by id, and only
//! the object writer reads its final name and binding, because a later declaration can still add
//! `weak`, an assembler name or `extern`. Two ids with one name are one symbol in the object file.

mod libcall;

use std::ops::{Deref, DerefMut};

use brisk_base::{IdVec, Loc, Name, Names};
pub use libcall::Libcall;
use serde::{Deserialize, Serialize};

brisk_base::define_id!(pub SymbolId, "symbol");
brisk_base::store_ids!(SymbolId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SymbolKind {
    Function,
    Object,
    /// The address of a label inside a function. That function's code defines it.
    Label,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Linkage {
    Internal,
    External,
    Weak,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Visibility {
    #[default]
    Default,
    Protected,
    Hidden,
    Internal,
}

/// Ordered from the most general to the quickest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum TlsModel {
    GlobalDynamic,
    LocalDynamic,
    InitialExec,
    LocalExec,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
    pub struct SymbolFlags: u32 {
        /// This unit has its body, its storage (zeroed where there is no data) or its alias.
        const DEFINED = 1 << 0;
        const THREAD_LOCAL = 1 << 1;
        const READ_ONLY = 1 << 2;
        /// A tentative definition that the linker merges with others.
        const COMMON = 1 << 3;
        /// Emitted only if emitted code or data refers to it: a string, a `static inline` function.
        const DISCARDABLE = 1 << 4;
        /// Something that the compiler cannot see refers to it, so it is kept as it is.
        const USED = 1 << 5;
        /// Its body may be inlined but is never emitted: another unit has the real definition.
        const INLINE_ONLY = 1 << 6;
        /// A local static. Its name may repeat, so the output adds a number to it.
        const SCOPED_NAME = 1 << 7;
        const ALWAYS_INLINE = 1 << 8;
        const INLINE_HINT = 1 << 9;
        const NO_INLINE = 1 << 10;
        /// Callers may assume nothing from its body, and it may assume nothing about them.
        const NO_INTERPROCEDURAL = 1 << 11;
        const NO_RETURN = 1 << 12;
        const RETURNS_TWICE = 1 << 13;
        /// Reads and writes no memory that can change.
        const CONST = 1 << 14;
        /// Writes no memory.
        const PURE = 1 << 15;
        /// Returns a pointer that aliases nothing else.
        const MALLOC = 1 << 16;
        const COLD = 1 << 17;
        const HOT = 1 << 18;
        /// It is the C library's function of this name, so the optimizer may rely on what it does.
        const LIBRARY = 1 << 19;
        /// Its name goes into the object as it is, even where the target puts an underscore before others.
        const UNPREFIXED = 1 << 20;
        /// The compiler made it, or it is a wrapper that only stands for a call.
        const ARTIFICIAL = 1 << 21;
        /// The linker keeps it even when it drops the sections that nothing refers to.
        const RETAINED = 1 << 22;
        /// Its callers may leave the stack aligned to a word only.
        const REALIGNS_STACK = 1 << 23;
        /// It has no prologue and no epilogue: its assembly returns.
        const NAKED = 1 << 24;
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Symbol {
    /// The assembler's name for it. Strings and other anonymous data have none.
    #[serde(skip)]
    pub name: Option<Name>,
    pub kind: SymbolKind,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub align_log2: u8,
    pub flags: SymbolFlags,
    #[serde(skip)]
    pub loc: Loc,
    /// An object's size in bytes, or zero where it is not known.
    pub size: u64,
    pub data: Option<Box<Data>>,
    details: Option<Box<Details>>,
}

/// What few symbols have, kept out of line because headers declare thousands.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Details {
    #[serde(skip)]
    pub section: Option<Name>,
    pub alias: Option<Alias>,
    pub tls_model: Option<TlsModel>,
    /// Runs before `main`, at this priority.
    pub constructor: Option<u16>,
    pub destructor: Option<u16>,
    /// The arguments whose product is the size of the object that it returns. They count from one, and zero is none.
    pub size_factors: [u8; 2],
}

pub const DEFAULT_PRIORITY: u16 = u16::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Alias {
    /// Another name for a symbol that this unit defines.
    Of(SymbolId),
    /// A GNU indirect function, whose address this resolver returns at load time.
    Indirect(SymbolId),
}

/// An object's first bytes. The rest, up to its size, are zero.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Data {
    pub bytes: Vec<u8>,
    /// Sorted by offset. The bytes under a reference are zero.
    pub references: Vec<Reference>,
}

/// `size` bytes at `offset` that hold `target + addend`, less the address of `minus` if there is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reference {
    pub offset: u64,
    pub size: u8,
    pub target: SymbolId,
    pub minus: Option<SymbolId>,
    pub addend: i64,
}

static NO_DETAILS: Details =
    Details { section: None, alias: None, tls_model: None, constructor: None, destructor: None, size_factors: [0; 2] };

impl Symbol {
    #[inline]
    pub fn new(name: Option<Name>, kind: SymbolKind, linkage: Linkage, loc: Loc) -> Self {
        let (visibility, flags) = Default::default();
        Self { name, kind, linkage, visibility, align_log2: 0, flags, loc, size: 0, data: None, details: None }
    }

    /// Anonymous read-only data.
    pub fn constant(data: Data, size: u64, align: u64) -> Self {
        Self {
            flags: SymbolFlags::DEFINED | SymbolFlags::READ_ONLY | SymbolFlags::DISCARDABLE,
            size,
            align_log2: align.trailing_zeros() as u8,
            data: Some(Box::new(data)),
            ..Self::new(None, SymbolKind::Object, Linkage::Internal, Loc::NONE)
        }
    }

    #[inline]
    pub fn has(&self, flags: SymbolFlags) -> bool {
        self.flags.intersects(flags)
    }

    #[inline]
    pub fn details(&self) -> &Details {
        self.details.as_deref().unwrap_or(&NO_DETAILS)
    }

    pub fn details_mut(&mut self) -> &mut Details {
        self.details.get_or_insert_default()
    }

    /// Whether calls are sure to go straight to this unit's code for it, with no step of the dynamic linker's between.
    pub fn is_called_directly(&self) -> bool {
        self.is_final(true)
            && self.visibility != Visibility::Protected
            && !self.has(SymbolFlags::NO_INTERPROCEDURAL | SymbolFlags::INLINE_ONLY)
    }

    /// Whether other symbols of the same name are the same symbol.
    #[inline]
    pub fn is_known_by_name(&self) -> bool {
        self.kind != SymbolKind::Label && !self.has(SymbolFlags::SCOPED_NAME)
    }

    /// The name by which other ids may mean the same symbol.
    #[inline]
    pub fn shared_name(&self) -> Option<Name> {
        self.name.filter(|_| self.is_known_by_name())
    }

    /// Replaces each symbol that its data or its alias refers to.
    pub fn map_references(&mut self, mut map: impl FnMut(SymbolId) -> SymbolId) {
        for reference in self.data.iter_mut().flat_map(|data| &mut data.references) {
            (reference.target, reference.minus) = (map(reference.target), reference.minus.map(&mut map));
        }
        if let Some(Alias::Of(other) | Alias::Indirect(other)) = self.details.as_mut().and_then(|it| it.alias.as_mut())
        {
            *other = map(*other);
        }
    }

    /// Whether the definition that this unit has is the one that the program will use. In a shared
    /// library (`interposable`), another module may replace a symbol of default visibility.
    #[inline]
    pub fn is_final(&self, interposable: bool) -> bool {
        self.has(SymbolFlags::DEFINED)
            && match self.linkage {
                Linkage::Internal => true,
                Linkage::Weak => false,
                Linkage::External => {
                    !self.has(SymbolFlags::COMMON) && (!interposable || self.visibility != Visibility::Default)
                }
            }
    }
}

/// Starts with every [`Libcall`], so that code generators can name those without changing the table.
#[derive(Clone, Debug)]
pub struct SymbolTable(IdVec<SymbolId, Symbol>);

impl SymbolTable {
    pub fn new(names: &mut Names) -> Self {
        let declare = |&(name, flags): &(&str, SymbolFlags)| Symbol {
            flags: flags | SymbolFlags::LIBRARY,
            ..Symbol::new(Some(names.intern(name.as_bytes())), SymbolKind::Function, Linkage::External, Loc::NONE)
        };
        let mut table = Self(Libcall::TABLE.iter().map(declare).collect());
        table[Libcall::StackCheckGuard.symbol()].kind = SymbolKind::Object;
        table
    }
}

impl Deref for SymbolTable {
    type Target = IdVec<SymbolId, Symbol>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for SymbolTable {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}
