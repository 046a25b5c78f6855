//! Joining units into one. Global symbols meet by name, as in a link, and those that nothing outside needs
//! become static, which is what lets the optimizer see all their uses.

use brisk_base::{HashMap, HashSet, IdVec, Name, Names};
use brisk_ir::Function;
use brisk_symbols::{Libcall, Linkage, Symbol, SymbolFlags, SymbolId, SymbolTable, Visibility};

use super::stored::Stored;

/// What one declaration's saying makes true for all.
const BINDING: SymbolFlags = SymbolFlags::THREAD_LOCAL.union(SymbolFlags::RETURNS_TWICE);
/// What only a function's body, which other units lack, gives a meaning.
const OF_A_BODY: SymbolFlags = SymbolFlags::INLINE_ONLY.union(SymbolFlags::ALWAYS_INLINE);

pub(super) fn merge(
    units: Vec<Stored>,
    table: &mut SymbolTable,
    names: &mut Names,
    is_needed: impl Fn(&[u8]) -> bool,
) -> Vec<Function> {
    let mut globals: HashMap<Name, SymbolId> =
        table.entries().filter_map(|(id, symbol)| Some((symbol.name?, id))).collect();
    let mut merged = Vec::new();
    for Stored { mut symbols, functions, .. } in units {
        let mut ids = IdVec::<SymbolId, SymbolId>::new();
        for (name, symbol) in symbols.iter_mut() {
            symbol.name = name.as_deref().map(|name| names.intern(name));
            if !symbol.has(SymbolFlags::DEFINED) {
                symbol.flags -= OF_A_BODY;
            }
            let mut add = || table.push(declaration(symbol));
            ids.push(match symbol.name.filter(|_| symbol.linkage != Linkage::Internal && symbol.is_known_by_name()) {
                Some(name) => *globals.entry(name).or_insert_with(add),
                None => add(),
            });
        }
        for ((_, mut symbol), &id) in symbols.drain(..).zip(ids.iter()) {
            symbol.map_references(|id| ids[id]);
            combine(&mut table[id], symbol);
        }
        for mut function in functions.iter().map(Function::compacted) {
            function.map_symbols(|id| ids[id]);
            merged.push(function);
        }
    }
    let mut taken = HashSet::from_iter(globals.keys().copied());
    for symbol in table.iter_mut().filter(|symbol| symbol.is_known_by_name()) {
        let Some(name) = symbol.name else { continue };
        if symbol.linkage == Linkage::Internal {
            symbol.flags.set(SymbolFlags::SCOPED_NAME, !taken.insert(name));
        } else if symbol.has(SymbolFlags::DEFINED)
            && !symbol.has(SymbolFlags::USED | SymbolFlags::NO_INTERPROCEDURAL)
            && !is_needed(names.bytes(name))
            && !Libcall::exists(names.bytes(name))
        {
            (symbol.linkage, symbol.visibility) = (Linkage::Internal, Visibility::Default);
        }
    }
    merged
}

fn declaration(of: &Symbol) -> Symbol {
    let mut symbol = Symbol::new(of.name, of.kind, of.linkage, of.loc);
    (symbol.flags, symbol.size, symbol.align_log2) = (of.flags - SymbolFlags::DEFINED, of.size, of.align_log2);
    symbol
}

fn combine(known: &mut Symbol, mut new: Symbol) {
    let binding = (known.flags | new.flags) & BINDING;
    let visibility = if new.visibility == Visibility::Default { known.visibility } else { new.visibility };
    if new.has(SymbolFlags::DEFINED) {
        // Calls that the compiler invents must not be taken for the C library's own.
        new.flags -= SymbolFlags::LIBRARY;
        *known = new;
    } else if !known.has(SymbolFlags::DEFINED) {
        known.flags &= new.flags;
        known.align_log2 = known.align_log2.min(new.align_log2);
        known.size = if known.size == new.size { new.size } else { 0 };
        if new.linkage == Linkage::External {
            known.linkage = Linkage::External;
        }
        if let Some(model) = new.details().tls_model {
            known.details_mut().tls_model = Some(model);
        }
    }
    known.flags |= binding;
    known.visibility = visibility;
}
