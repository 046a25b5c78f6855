//! Reading symbols: their names where code mentions them, and their declarations.

use brisk_base::{HashMap, Loc, Name, Names};
use brisk_symbols::{Alias, Data, Linkage, Reference, Symbol, SymbolFlags, SymbolId, SymbolKind, SymbolTable};

use super::scanner::{Parsed, Scanner};
use super::{KINDS, LINKAGES, TLS_MODELS, VISIBILITIES};

pub(super) struct SymbolReader<'a> {
    pub names: &'a mut Names,
    pub symbols: &'a mut SymbolTable,
    /// By name and by the number after `#`.
    known: HashMap<(Option<Name>, Option<u32>), SymbolId>,
}

impl<'a> SymbolReader<'a> {
    pub fn new(names: &'a mut Names, symbols: &'a mut SymbolTable) -> Self {
        let unique = symbols.entries().filter(|(_, symbol)| !symbol.has(SymbolFlags::SCOPED_NAME));
        let known = unique.map(|(id, symbol)| ((symbol.name, None), id)).collect();
        Self { names, symbols, known }
    }

    /// A symbol that was not seen before is declared as a `kind`.
    pub fn mention(&mut self, scanner: &mut Scanner<'_>, kind: SymbolKind) -> Parsed<SymbolId> {
        scanner.expect("@")?;
        let name = if scanner.at("#") {
            None
        } else if scanner.at("\"") {
            Some(self.names.intern(&scanner.string()?))
        } else {
            Some(self.names.intern(scanner.word()?.as_bytes()))
        };
        let number = if scanner.eat("#") { Some(scanner.number()?) } else { None };
        Ok(*self.known.entry((name, number)).or_insert_with(|| {
            let linkage = if number.is_some() { Linkage::Internal } else { Linkage::External };
            let mut symbol = Symbol::new(name, kind, linkage, Loc::NONE);
            symbol.flags.set(SymbolFlags::SCOPED_NAME, name.is_some() && number.is_some());
            self.symbols.push(symbol)
        }))
    }

    /// Reads what follows the word `symbol`. It adds to what an earlier declaration said.
    pub fn declaration(&mut self, scanner: &mut Scanner<'_>) -> Parsed<()> {
        let id = self.mention(scanner, SymbolKind::Object)?;
        while !scanner.at_line_end() {
            let symbol = &mut self.symbols[id];
            if let Some(kind) = scanner.eat_one_of(KINDS) {
                symbol.kind = kind;
            } else if let Some(linkage) = scanner.eat_one_of(LINKAGES) {
                symbol.linkage = linkage;
            } else if let Some(visibility) = scanner.eat_one_of(VISIBILITIES) {
                symbol.visibility = visibility;
            } else if let Some(model) = scanner.eat_one_of(TLS_MODELS) {
                symbol.details_mut().tls_model = Some(model);
            } else if let Some(flag) = scanner.eat_flag::<SymbolFlags>() {
                symbol.flags |= flag;
            } else if scanner.eat("size") {
                symbol.size = scanner.number()?;
            } else if scanner.at("align") {
                symbol.align_log2 = scanner.alignment()?;
            } else if scanner.eat("section") {
                symbol.details_mut().section = Some(self.names.intern(&scanner.string()?));
            } else if scanner.eat("constructor") {
                symbol.details_mut().constructor = Some(scanner.number()?);
            } else if scanner.eat("destructor") {
                symbol.details_mut().destructor = Some(scanner.number()?);
            } else if let Some(alias) =
                scanner.eat_one_of::<fn(_) -> _>(&[("alias", Alias::Of), ("indirect", Alias::Indirect)])
            {
                let target = self.mention(scanner, SymbolKind::Function)?;
                self.symbols[id].details_mut().alias = Some(alias(target));
            } else if scanner.eat("bytes") {
                let data = self.data(scanner)?;
                let symbol = &mut self.symbols[id];
                symbol.size = symbol.size.max(data.bytes.len() as u64);
                let fits =
                    |reference: &Reference| reference.offset.saturating_add(reference.size.into()) <= symbol.size;
                if !data.references.iter().all(fits) || !data.references.is_sorted_by_key(|reference| reference.offset)
                {
                    return Err(scanner.error("the references must be in order, and inside the object".to_owned()));
                }
                symbol.data = Some(Box::new(data));
                break;
            } else {
                return Err(scanner.expected("an attribute of a symbol"));
            }
        }
        scanner.end_line()
    }

    fn data(&mut self, scanner: &mut Scanner<'_>) -> Parsed<Data> {
        let mut data = Data { bytes: scanner.string()?, ..Data::default() };
        while scanner.eat("at") {
            let (offset, size) = (scanner.number()?, scanner.number_after("size")?);
            let target = self.mention(scanner, SymbolKind::Object)?;
            let minus = if scanner.eat("minus") { Some(self.mention(scanner, SymbolKind::Object)?) } else { None };
            let addend = if scanner.eat("+") { scanner.number()? } else { 0 };
            data.references.push(Reference { offset, size, target, minus, addend });
        }
        Ok(data)
    }
}
