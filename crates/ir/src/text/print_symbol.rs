//! Printing a whole module: the symbols that it defines or mentions, then its functions.

use brisk_base::{BitSet, Names};
use brisk_symbols::{Alias, SymbolFlags, SymbolId, SymbolTable};

use super::print::{flag_words, function, quoted, symbol_name, word_if};
use super::{KINDS, LINKAGES, TLS_MODELS, VISIBILITIES, word_for};
use crate::Function;

pub fn module<'f>(functions: impl IntoIterator<Item = &'f Function>, symbols: &SymbolTable, names: &Names) -> String {
    let (mut mentioned, mut bodies) = (BitSet::default(), String::new());
    let mut mention = |symbol: Option<SymbolId>| _ = symbol.map(|symbol| mentioned.insert(symbol));
    for each in functions {
        mention(Some(each.symbol));
        for &block in &each.layout {
            mention(each[block].label);
            each.for_each_use(block, |operand| mention(operand.as_symbol()));
        }
        bodies += &format!("\n{}", function(each, symbols, names));
    }
    for (id, symbol) in symbols.entries().filter(|(_, symbol)| symbol.has(SymbolFlags::DEFINED)) {
        mention(Some(id));
        mention(symbol.details().alias.map(|(Alias::Of(target) | Alias::Indirect(target))| target));
        for reference in symbol.data.iter().flat_map(|data| &data.references) {
            mention(Some(reference.target));
            mention(reference.minus);
        }
    }
    mentioned.iter().map(|id| declaration(id, symbols, names)).collect::<String>() + &bodies
}

fn declaration(id: SymbolId, symbols: &SymbolTable, names: &Names) -> String {
    let (symbol, details, name) = (&symbols[id], symbols[id].details(), |id| symbol_name(id, symbols, names));
    let words = [
        word_for(KINDS, symbol.kind),
        word_for(LINKAGES, symbol.linkage),
        word_for(VISIBILITIES, symbol.visibility),
        details.tls_model.and_then(|model| word_for(TLS_MODELS, model)),
    ];
    let mut text = format!("symbol {}", name(id));
    text.extend(words.into_iter().flatten().map(|word| format!(" {word}")));
    text += &flag_words(symbol.flags.iter_names());
    text += &word_if(symbol.size != 0, &format!("size {}", symbol.size));
    text += &word_if(symbol.align_log2 != 0, &format!("align {}", 1u64 << symbol.align_log2));
    text.extend(details.section.map(|section| format!(" section {}", quoted(names.bytes(section)))));
    text.extend(details.alias.map(|alias| match alias {
        Alias::Of(target) => format!(" alias {}", name(target)),
        Alias::Indirect(resolver) => format!(" indirect {}", name(resolver)),
    }));
    text.extend(details.constructor.map(|priority| format!(" constructor {priority}")));
    text.extend(details.destructor.map(|priority| format!(" destructor {priority}")));
    if let Some(data) = &symbol.data {
        text += &format!(" bytes {}", quoted(&data.bytes));
        for reference in &data.references {
            text += &format!(" at {} size {} {}", reference.offset, reference.size, name(reference.target));
            text.extend(reference.minus.map(|minus| format!(" minus {}", name(minus))));
            text += &word_if(reference.addend != 0, &format!("+ {}", reference.addend));
        }
    }
    text + "\n"
}
