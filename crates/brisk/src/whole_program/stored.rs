//! A unit as an object carries it: a digest, and then the unit in postcard's encoding.
//!
//! The digest also covers the compiler's version and its lists of operations and types. A unit that is damaged, or
//! that another compiler wrote, is passed over, and the object's own code is linked.

use std::hash::{DefaultHasher, Hash, Hasher};

use brisk_base::{HashSet, IdVec, Names};
use brisk_ir::{Function, Op, Type};
use brisk_link::whole_program::{Carrier, MARK_SECTION, MARK_SIZE, UNIT_SECTION};
use brisk_object::{ExtraSection, Fate, is_name_byte};
use brisk_symbols::{Libcall, Linkage, Symbol, SymbolFlags, SymbolId, SymbolTable};
use brisk_target::{CodeOptions, Target};
use brisk_tree::Unit;
use serde::{Deserialize, Serialize};

use crate::{Goal, Options};

/// Raise it when a stored type changes its fields or its meaning.
const FORMAT: u32 = 3;

#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    pub target: Target,
    pub code: CodeOptions,
    /// Only those that the unit uses, each with its name if it has one.
    pub symbols: IdVec<SymbolId, (Option<Vec<u8>>, Symbol)>,
    pub functions: Vec<Function>,
}

/// The sections that carry a unit, or none if it must be linked as it is.
pub(crate) fn sections(functions: &[Function], unit: &Unit, names: &Names, options: &Options) -> Vec<ExtraSection> {
    let is_possible = options.goal == Goal::Object
        && options.backend.is_none()
        && options.extensions.is_empty()
        && !options.code.debug_info
        && !options.target.is_macos()
        && unit.assembly.is_empty();
    let stored = is_possible.then(|| Stored::gather(functions, &unit.symbols, names, options));
    let Some(stored) = stored.filter(Stored::can_be_merged) else { return Vec::new() };
    let encoded = postcard::to_stdvec(&stored).expect("a vector takes any bytes");
    let mark = digest(&encoded).to_vec();
    let section = |name, bytes, fate| ExtraSection { name, bytes, fate, references: Vec::new() };
    vec![section(UNIT_SECTION, [&*mark, &encoded].concat(), Fate::Dropped), section(MARK_SECTION, mark, Fate::Kept)]
}

fn digest(encoded: &[u8]) -> [u8; MARK_SIZE] {
    let mut hasher = DefaultHasher::new();
    (FORMAT, env!("CARGO_PKG_VERSION"), encoded).hash(&mut hasher);
    let names = Op::ALL.iter().map(|op| op.name()).chain(Type::ALL.iter().map(|ty| ty.name()));
    names.for_each(|name| name.hash(&mut hasher));
    hasher.finish().to_le_bytes()
}

/// New numbers for symbols, in the order in which they are met.
struct Numbering {
    new: IdVec<SymbolId, Option<SymbolId>>,
    old: IdVec<SymbolId, SymbolId>,
}

impl Numbering {
    fn number(&mut self, old: SymbolId) -> SymbolId {
        *self.new[old].get_or_insert_with(|| self.old.push(old))
    }
}

impl Stored {
    fn gather(functions: &[Function], table: &SymbolTable, names: &Names, options: &Options) -> Stored {
        let mut numbering = Numbering { new: IdVec::filled(None, table.len()), old: IdVec::new() };
        for (id, symbol) in table.entries().filter(|(_, symbol)| symbol.has(SymbolFlags::DEFINED)) {
            if !symbol.has(SymbolFlags::DISCARDABLE) || symbol.has(SymbolFlags::USED) {
                numbering.number(id);
            }
        }
        let mut functions = Vec::from_iter(functions.iter().map(Function::compacted));
        functions.iter_mut().for_each(|function| function.map_symbols(|id| numbering.number(id)));
        let mut symbols = IdVec::new();
        while let Some(&old) = numbering.old.get(symbols.len()) {
            let mut symbol = table[old].clone();
            symbol.map_references(|id| numbering.number(id));
            symbols.push((symbol.name.map(|name| names.bytes(name).to_vec()), symbol));
        }
        Stored { target: options.target, code: options.code.clone(), symbols, functions }
    }

    fn named_symbols(&self) -> impl Iterator<Item = (&[u8], &Symbol)> {
        let named = self.symbols.iter().filter_map(|(name, symbol)| Some((name.as_deref()?, symbol)));
        named.filter(|(_, symbol)| symbol.is_known_by_name())
    }

    /// Merging moves a unit in the link, and renames or drops its symbols. So nothing in it may depend on the order
    /// of objects, or reach a symbol by its spelling.
    fn can_be_merged(&self) -> bool {
        let depends_on_order = |symbol: &Symbol| {
            let details = symbol.details();
            symbol.has(SymbolFlags::DEFINED)
                && (symbol.linkage == Linkage::Weak
                    || symbol.has(SymbolFlags::COMMON)
                    || details.section.is_some()
                    || details.constructor.or(details.destructor).is_some())
        };
        let spellings = HashSet::from_iter(self.named_symbols().map(|(name, _)| name));
        let templates = self.functions.iter().flat_map(|function| function.asms.iter()).map(|it| &it.asm.template);
        let mut words = templates.flat_map(|template| template.split(|&byte| !is_name_byte(byte) || byte == b'$'));
        let mut statics = HashSet::default();
        statics.extend(self.named_symbols().filter(|(_, it)| it.linkage == Linkage::Internal).map(|(name, _)| name));
        !self.symbols.iter().any(|(_, symbol)| depends_on_order(symbol))
            && !words.any(|word| spellings.contains(word))
            && !self.named_symbols().any(|(name, it)| it.linkage != Linkage::Internal && statics.contains(name))
    }

    pub fn read(carrier: &Carrier<'_>) -> Option<Stored> {
        let (_, encoded) = carrier.unit.split_at_checked(MARK_SIZE).filter(|(mark, rest)| *mark == digest(rest))?;
        postcard::from_bytes(encoded).ok().filter(|stored: &Stored| stored.is_all_of(carrier))
    }

    /// It is not after `ld -r` or `objcopy`, or where an `asm` brings symbols of its own.
    fn is_all_of(&self, carrier: &Carrier<'_>) -> bool {
        let globals = || self.named_symbols().filter(|(_, symbol)| symbol.linkage != Linkage::Internal);
        let defined = globals().filter(|(_, symbol)| symbol.has(SymbolFlags::DEFINED)).map(|(name, _)| name);
        let known = HashSet::from_iter(globals().map(|(name, _)| name));
        let is_known = |name| known.contains(name) || name == b"_GLOBAL_OFFSET_TABLE_" || Libcall::exists(name);
        let its_own = carrier.globals.iter().filter(|global| global.is_defined && !global.is_weak);
        HashSet::from_iter(defined) == its_own.map(|global| global.name).collect()
            && carrier.globals.iter().all(|it| if it.is_defined { !it.is_weak } else { is_known(it.name) })
    }

    pub fn has_options_of(&self, other: &Stored) -> bool {
        (self.target, &self.code) == (other.target, &other.code)
    }
}
