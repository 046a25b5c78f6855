//! What both kinds of output need to know of a finished unit: which symbols are kept, which ids are the
//! same symbol, what each is called and which section it belongs in.

use std::borrow::Cow;

use brisk_base::{HashMap, IdVec, Name, Names};
use brisk_symbols::{
    Alias, DEFAULT_PRIORITY, Linkage, Symbol, SymbolFlags, SymbolId, SymbolKind, SymbolTable, Visibility,
};
use brisk_target::{Arch, Target};
use object::elf;

use super::{Function, Writer};
use crate::syntax::{is_name_byte, local_prefix};
use crate::{Error, RelocationTarget, Section, put, split_symbols};

/// A symbol that reaches the output.
pub(super) struct Kept {
    /// Its definition, or else the first of its ids to be used.
    pub id: SymbolId,
    pub is_defined: bool,
    has_alias: bool,
    pub linkage: Linkage,
    pub visibility: Visibility,
}

pub(super) struct Unit<'a> {
    pub writer: &'a Writer,
    pub symbols: &'a SymbolTable,
    names: &'a Names,
    pub kept: Vec<Kept>,
    /// Each id's place in `kept`, plus one. Zero if nothing needs it.
    places: IdVec<SymbolId, u32>,
    /// Each function's place among the writer's, plus one.
    bodies: IdVec<SymbolId, u32>,
    by_name: HashMap<Name, SymbolId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Category {
    Code,
    ColdCode,
    ReadOnly,
    /// Read-only once the loader has put addresses in it.
    Relocated,
    Data,
    Zeros,
    ThreadData,
    ThreadZeros,
}

impl Category {
    pub const NAMES: [&str; 8] =
        [".text", ".text.unlikely", ".rodata", ".data.rel.ro", ".data", ".bss", ".tdata", ".tbss"];
}

/// A section: the usual one of its category, unless it has a name.
pub(super) struct Placement<'a> {
    pub category: Category,
    pub name: Option<Cow<'a, [u8]>>,
}

impl Placement<'_> {
    fn section(&self, target: &Target) -> Result<Section, Error> {
        let usual = Section::usual(target, Category::NAMES[self.category as usize].as_bytes());
        let Some(name) = &self.name else { return Ok(usual) };
        if target.is_macos() {
            let mut named = Section::apple(name)?;
            named.apple_flags.0 |= if usual.is_code() { usual.apple_flags.0 } else { 0 };
            return Ok(Section { flags: named.flags | usual.flags, ..named });
        }
        let named = Section::named(name);
        Ok(Section { flags: named.flags | usual.flags, ..named })
    }
}

impl<'a> Unit<'a> {
    pub fn settle(writer: &'a Writer, symbols: &'a SymbolTable, names: &'a Names) -> Result<Self, Error> {
        let (places, mut bodies) = (IdVec::filled(0, symbols.len()), IdVec::filled(0, symbols.len()));
        (1..).zip(&writer.functions).for_each(|(place, function)| bodies[function.symbol] = place);
        let by_name = HashMap::with_capacity_and_hasher(writer.functions.len() * 3 / 2, Default::default());
        let mut unit = Unit { writer, symbols, names, kept: Vec::new(), places, bodies, by_name };
        let mut roots = Vec::new();
        for (id, symbol) in symbols.entries() {
            if !unit.is_definition(id) {
                continue;
            }
            if let Some(name) = symbol.shared_name()
                && unit.by_name.insert(name, id).is_some()
            {
                return Err(unit.fault(id, "is already defined"));
            }
            let details = symbol.details();
            let runs_by_itself = details.constructor.is_some() || details.destructor.is_some();
            if !symbol.has(SymbolFlags::DISCARDABLE) || symbol.has(SymbolFlags::USED) || runs_by_itself {
                roots.push(id);
            }
        }
        for assembly in &writer.assembly {
            let words = writer.text[assembly.text.clone()].split(|&byte| !is_name_byte(byte));
            let prefix = unit.target().symbol_prefix().as_bytes();
            let words = words.map(|word| word.strip_prefix(prefix).unwrap_or(word));
            roots.extend(words.filter_map(|word| unit.by_name.get(&names.find(word)?)));
        }
        unit.kept.reserve(roots.len());
        roots.into_iter().for_each(|id| unit.keep(id));
        let mut next = 0;
        while let Some(&Kept { id, is_defined, .. }) = unit.kept.get(next) {
            if is_defined {
                unit.keep_what_is_used_by(id);
            }
            next += 1;
        }
        Ok(unit)
    }

    #[inline]
    pub fn target(&self) -> &'a Target {
        &self.writer.settings.target
    }

    #[inline]
    fn is_definition(&self, id: SymbolId) -> bool {
        let symbol = &self.symbols[id];
        let has_contents = match symbol.kind {
            SymbolKind::Function => self.bodies[id] != 0,
            SymbolKind::Object => symbol.has(SymbolFlags::DEFINED),
            SymbolKind::Label => false,
        };
        has_contents && !symbol.has(SymbolFlags::INLINE_ONLY) || symbol.details().alias.is_some()
    }

    #[inline]
    fn keep(&mut self, id: SymbolId) {
        if self.places[id] == 0 {
            self.keep_new(id);
        }
    }

    fn keep_new(&mut self, id: SymbolId) {
        let symbol = &self.symbols[id];
        let first = symbol.shared_name().map_or(id, |name| *self.by_name.entry(name).or_insert(id));
        if self.places[first] == 0 {
            let Symbol { linkage, visibility, .. } = self.symbols[first];
            self.kept.push(Kept {
                id: first,
                is_defined: self.is_definition(first),
                has_alias: false,
                linkage,
                visibility,
            });
            self.places[first] = self.kept.len() as u32;
        }
        self.places[id] = self.places[first];
        let kept = &mut self.kept[self.places[id] as usize - 1];
        if kept.visibility == Visibility::Default {
            kept.visibility = symbol.visibility;
        }
        // One ordinary reference is enough to need the symbol.
        if !kept.is_defined && symbol.linkage != Linkage::Weak {
            kept.linkage = Linkage::External;
        }
    }

    fn keep_what_is_used_by(&mut self, id: SymbolId) {
        let (writer, symbol) = (self.writer, &self.symbols[id]);
        if let Some(Alias::Of(target) | Alias::Indirect(target)) = symbol.details().alias {
            self.keep(target);
            self.kept[self.places[target] as usize - 1].has_alias = true;
        } else if let Some(function) = self.body(id) {
            for relocation in &writer.relocations[function.relocations.clone()] {
                if let RelocationTarget::Symbol(target) = relocation.target {
                    self.keep(target);
                }
            }
            split_symbols(&writer.text[function.listing.clone()])
                .filter_map(|(_, target)| target)
                .for_each(|target| self.keep(target));
        } else if let Some(data) = &symbol.data {
            for reference in &data.references {
                self.keep(reference.target);
                reference.minus.into_iter().for_each(|minus| self.keep(minus));
            }
        }
    }

    fn body(&self, id: SymbolId) -> Option<&'a Function> {
        self.writer.functions.get((self.bodies[id] as usize).checked_sub(1)?)
    }

    /// Its place in `kept`.
    #[inline]
    pub fn place(&self, id: SymbolId) -> Option<usize> {
        (self.places[id] as usize).checked_sub(1)
    }

    /// What is known of this id, if it is a definition that reaches the output.
    pub fn definition(&self, id: SymbolId) -> Option<&Kept> {
        Some(&self.kept[self.place(id)?]).filter(|kept| kept.id == id && kept.is_defined)
    }

    pub fn keeps(&self, function: &Function) -> bool {
        self.definition(function.symbol).is_some()
            && self.body(function.symbol).is_some_and(|body| std::ptr::eq(body, function))
    }

    /// The objects with storage of their own, in the order of their declarations.
    pub fn objects(&self) -> impl Iterator<Item = (&Kept, &'a Symbol)> {
        let definitions = self.symbols.ids().filter_map(|id| Some((self.definition(id)?, &self.symbols[id])));
        definitions.filter(|(_, symbol)| symbol.kind == SymbolKind::Object && symbol.details().alias.is_none())
    }

    /// Each function that runs before or after `main`, with the section that lists it.
    pub fn startup_entries(&self) -> Vec<(Section, SymbolId)> {
        let (mut entries, is_darwin) = (Vec::new(), self.target().is_macos());
        for function in self.writer.functions.iter().filter(|function| self.keeps(function)) {
            let details = self.symbols[function.symbol].details();
            for (array, priority) in [(".init_array", details.constructor), (".fini_array", details.destructor)] {
                entries.extend(priority.map(|priority| (array, priority, function.symbol)));
            }
        }
        // In Mach-O a priority counts only within the unit.
        if is_darwin {
            entries.sort_by_key(|entry| entry.1);
        }
        let with_section = |(array, priority, function): (&str, u16, SymbolId)| {
            let is_plain = priority == DEFAULT_PRIORITY || is_darwin;
            let name = if is_plain { array.into() } else { format!("{array}.{priority:05}") };
            (Section::usual(self.target(), name.as_bytes()), function)
        };
        entries.into_iter().map(with_section).collect()
    }

    /// Whether it is left out of the object's table of symbols.
    pub fn is_temporary(&self, id: SymbolId) -> bool {
        self.symbols[id].name.is_none() && !self.target().is_macos() || self.symbols[id].kind == SymbolKind::Label
    }

    pub fn write_name(&self, text: &mut Vec<u8>, id: SymbolId) {
        let symbol = &self.symbols[id];
        let Some(name) = symbol.name.filter(|_| symbol.kind != SymbolKind::Label) else {
            // Apple's linker sees a name that starts with `l`, and so makes an atom of it, but then drops it.
            let prefix = if self.is_temporary(id) { local_prefix(self.target().is_macos()) } else { "l_" };
            return put!(text, "{prefix}S{}", id.index());
        };
        if self.target().is_macos() && !symbol.has(SymbolFlags::UNPREFIXED) {
            text.extend_from_slice(self.target().symbol_prefix().as_bytes());
        }
        text.extend_from_slice(self.names.bytes(name));
        if symbol.has(SymbolFlags::SCOPED_NAME) {
            put!(text, ".{}", id.index());
        }
    }

    #[cold]
    pub fn fault(&self, id: SymbolId, what: &str) -> Error {
        let mut name = Vec::new();
        self.write_name(&mut name, id);
        Error { loc: self.symbols[id].loc, ..Error::invalid(format!("symbol '{}' {what}", name.escape_ascii())) }
    }

    /// An alias needs its target to have a place here.
    pub fn is_common(&self, kept: &Kept) -> bool {
        let symbol = &self.symbols[kept.id];
        let is_plain = symbol.linkage == Linkage::External && !symbol.has(SymbolFlags::THREAD_LOCAL) && !kept.has_alias;
        let needs_section = symbol.details().section.is_some() || self.is_retained(kept.id);
        symbol.has(SymbolFlags::COMMON) && is_plain && !needs_section && is_zero(symbol)
    }

    pub fn placement(&self, id: SymbolId) -> Placement<'a> {
        let (symbol, settings) = (&self.symbols[id], self.writer.settings);
        let has_addresses =
            || symbol.data.iter().flat_map(|data| &data.references).any(|reference| reference.minus.is_none());
        let needs_bytes = settings.target.is_macos() && symbol.linkage == Linkage::Weak;
        let category = match symbol.kind {
            SymbolKind::Function if symbol.has(SymbolFlags::COLD) => Category::ColdCode,
            SymbolKind::Function | SymbolKind::Label => Category::Code,
            _ if symbol.has(SymbolFlags::THREAD_LOCAL) && is_zero(symbol) => Category::ThreadZeros,
            _ if symbol.has(SymbolFlags::THREAD_LOCAL) => Category::ThreadData,
            _ if !symbol.has(SymbolFlags::READ_ONLY) && is_zero(symbol) && !needs_bytes => Category::Zeros,
            _ if !symbol.has(SymbolFlags::READ_ONLY) => Category::Data,
            _ if settings.is_position_independent && has_addresses() => Category::Relocated,
            _ => Category::ReadOnly,
        };
        let is_apart =
            if symbol.kind == SymbolKind::Function { settings.function_sections } else { settings.data_sections };
        let is_apart = is_apart || self.is_retained(id);
        match symbol.details().section {
            Some(name) => Placement { category, name: Some(self.names.bytes(name).into()) },
            None => self.usual_placement(id, category, is_apart && (symbol.name.is_some() || has_addresses())),
        }
    }

    /// Whether its section is marked for the linker to keep. Mach-O marks the symbol instead.
    fn is_retained(&self, id: SymbolId) -> bool {
        self.symbols[id].has(SymbolFlags::RETAINED) && !self.target().is_macos()
    }

    /// Where a function's constants go. Its jump tables must not keep it in the program from a shared section.
    pub fn constants_placement(&self, function: SymbolId) -> Placement<'a> {
        self.usual_placement(function, Category::ReadOnly, self.writer.settings.function_sections)
    }

    fn usual_placement(&self, id: SymbolId, category: Category, is_apart: bool) -> Placement<'a> {
        let own_name = || {
            let mut name = format!("{}.", Category::NAMES[category as usize]).into_bytes();
            self.write_name(&mut name, id);
            name.into()
        };
        Placement { category, name: is_apart.then(own_name) }
    }

    /// In Mach-O the symbol of a thread-local is that of a descriptor, and its first value has another.
    pub fn has_descriptor(&self, symbol: &Symbol) -> bool {
        self.target().is_macos() && symbol.has(SymbolFlags::THREAD_LOCAL)
    }

    /// An object's first bytes, and its size, which a flexible array member's initializer may add to.
    pub fn contents(&self, symbol: &'a Symbol) -> (&'a [u8], u64) {
        // Two atoms cannot start at one address.
        let size = symbol.size.max(self.target().is_macos().into());
        let Some(data) = &symbol.data else { return (&[], size) };
        let referenced = data.references.last().map_or(0, |last| last.offset + u64::from(last.size));
        (&data.bytes, size.max(data.bytes.len() as u64).max(referenced))
    }

    pub fn section(&self, id: SymbolId, placement: &Placement) -> Result<Section, Error> {
        let mut section =
            placement.section(self.target()).map_err(|error| Error { loc: self.symbols[id].loc, ..error })?;
        if placement.name.is_some() && self.is_retained(id) {
            section.flags |= elf::SHF_GNU_RETAIN;
        }
        Ok(section)
    }

    /// The note that tells the linker which control-flow protection the code keeps to.
    pub fn property_note(&self) -> Option<Section> {
        let protection = self.writer.settings.protection;
        let property = if self.writer.settings.target.arch == Arch::X86_64 { 0xc000_0002 } else { 0xc000_0000 };
        let words = [4, 16, 5, u32::from_le_bytes(*b"GNU\0"), property, 4, protection.into(), 0];
        (protection != 0 && !self.target().is_macos()).then(|| Section {
            flags: elf::SHF_ALLOC,
            align_log2: 3,
            bytes: words.map(u32::to_le_bytes).concat(),
            ..Section::named(b".note.gnu.property")
        })
    }
}

pub(super) fn is_zero(symbol: &Symbol) -> bool {
    symbol.data.as_ref().is_none_or(|data| data.references.is_empty() && data.bytes.iter().all(|&byte| byte == 0))
}

/// In Mach-O: what follows the name of a thread-local in that of its first value, and the function that its descriptor starts with.
pub(super) const FIRST_VALUE: &str = "$tlv$init";
pub(super) const THREAD_BOOTSTRAP: &str = "__tlv_bootstrap";

/// In Mach-O, the symbol that makes an atom of a function's constants.
pub(super) fn constants_name(function: SymbolId) -> String {
    format!("l_C{}", function.index())
}
