//! DWARF debug information, from the tree's types, the IR's scopes and the fragments' line marks.
//!
//! A [`Recorder`] keeps a little of each function as its code is made. Only when the unit ends, and it
//! is known which functions and objects stay, does it build the entries and the line program.

mod functions;
mod lines;
mod locations;
mod sections;
mod types;

use std::path::{Path, PathBuf};

use brisk_base::{BitSet, HashMap, Loc, Name, Names};
use brisk_ir::debug::DebugInfo;
use brisk_object::{ExtraSection, Fragment};
use brisk_source::{FileId, Sources};
use brisk_symbols::{Linkage, SymbolFlags, SymbolId, SymbolKind};
use brisk_target::Arch;
use brisk_tree::{Body, ExprKind, Type, Unit};
use gimli::write::{AttributeValue, DwarfUnit, Expression, Range, RangeList, UnitEntryId};
use gimli::{DwTag, constants as dw};

use crate::sections::Addresses;

pub struct Options<'a> {
    /// 4 or 5.
    pub version: u16,
    pub source: &'a Path,
    pub directory: PathBuf,
    /// Old and new prefixes for paths. The last match wins.
    pub prefix_map: &'a [(PathBuf, PathBuf)],
    pub optimized: bool,
}

/// What is kept of one function.
struct Code {
    symbol: SymbolId,
    info: DebugInfo,
    /// Where the code of each site starts.
    marks: Vec<(u32, Loc)>,
    /// Each slot's base register and offset.
    slots: Vec<(u8, i32)>,
    /// Unknown for a function that goes through the assembler. Its marks are then labels, and their
    /// offsets here mean nothing.
    size: Option<u32>,
}

#[derive(Default)]
pub struct Recorder {
    functions: Vec<Code>,
    /// Types that code converts to. A user who reads that code wants to cast to them too.
    mentioned: Vec<Type>,
    seen: BitSet<TypeNumber>,
    /// Freeing the entries takes a tenth as long as making them, so it waits until this is dropped.
    written: Option<DwarfUnit>,
}

brisk_base::define_id!(TypeNumber, "type");

/// The state of one unit's entries while they are built.
struct Builder<'a> {
    dwarf: DwarfUnit,
    options: &'a Options<'a>,
    unit: &'a Unit,
    names: &'a Names,
    sources: &'a Sources,
    addresses: Addresses,
    files: HashMap<FileId, gimli::write::FileId>,
    types: HashMap<Type, UnitEntryId>,
    /// Records whose members are not described yet. Leaving them for later keeps the recursion shallow.
    unfinished_records: Vec<(UnitEntryId, brisk_tree::RecordId)>,
    /// Where the current function keeps the length of each variable-length array, by local.
    lengths: HashMap<u32, Expression>,
    inlined: HashMap<SymbolId, UnitEntryId>,
    is_kept: &'a dyn Fn(SymbolId) -> bool,
}

impl Recorder {
    pub fn add_body(&mut self, body: &Body, unit: &Unit) {
        for expr in body.exprs.iter().filter(|expr| matches!(expr.kind, ExprKind::Convert(_))) {
            if self.seen.insert(TypeNumber::new(expr.ty.index())) && unit.types.pointee(expr.ty).is_some() {
                self.mentioned.push(expr.ty.unqualified());
            }
        }
    }

    pub fn add_code(&mut self, symbol: SymbolId, info: DebugInfo, fragment: &Fragment) {
        let size = fragment.listing.is_empty().then_some(fragment.code.bytes.len() as u32);
        self.functions.push(Code { symbol, info, marks: fragment.lines.clone(), slots: fragment.slots.clone(), size });
    }

    pub fn finish(
        &mut self,
        unit: &Unit,
        names: &Names,
        sources: &Sources,
        options: &Options<'_>,
        is_kept: &dyn Fn(SymbolId) -> bool,
    ) -> Vec<ExtraSection> {
        let encoding = gimli::Encoding { format: gimli::Format::Dwarf32, version: options.version, address_size: 8 };
        let (addresses, files, types, unfinished_records, lengths, inlined) = Default::default();
        let dwarf = DwarfUnit::new(encoding);
        let mut builder = Builder {
            dwarf,
            options,
            unit,
            names,
            sources,
            addresses,
            files,
            types,
            unfinished_records,
            lengths,
            inlined,
            is_kept,
        };
        builder.start_line_program();
        builder.describe_unit();
        let ranges: Vec<Range> =
            self.functions.iter().filter(|code| is_kept(code.symbol)).map(|code| builder.function(code)).collect();
        if !ranges.is_empty() {
            let root = builder.dwarf.unit.root();
            let list = builder.dwarf.unit.ranges.add(RangeList(ranges));
            builder.set(root, dw::DW_AT_low_pc, AttributeValue::Address(gimli::write::Address::Constant(0)));
            builder.set(root, dw::DW_AT_ranges, AttributeValue::RangeListRef(list));
        }
        builder.describe_objects();
        builder.describe_remaining_types(&self.mentioned);
        sections::write(self.written.insert(builder.dwarf), &builder.addresses)
    }
}

impl Options<'_> {
    /// A path as debug information gives it.
    pub fn mapped(&self, path: &Path) -> Vec<u8> {
        let mut mapped = brisk_source::map_prefix(self.prefix_map, path.as_os_str().as_encoded_bytes());
        // A `#line` may give any bytes, but a name here ends at a NUL and must not be empty.
        mapped.retain(|&byte| byte != 0);
        if mapped.is_empty() { b".".to_vec() } else { mapped }
    }
}

impl Builder<'_> {
    fn set(&mut self, entry: UnitEntryId, name: gimli::DwAt, value: AttributeValue) {
        self.dwarf.unit.get_mut(entry).set(name, value);
    }

    fn set_number(&mut self, entry: UnitEntryId, name: gimli::DwAt, number: u64) {
        self.set(entry, name, AttributeValue::Udata(number));
    }

    fn set_flag(&mut self, entry: UnitEntryId, name: gimli::DwAt, holds: bool) {
        if holds {
            self.set(entry, name, AttributeValue::FlagPresent);
        }
    }

    /// Names stand in the entry, which needs neither a table nor a relocation.
    fn add(&mut self, parent: UnitEntryId, tag: DwTag, name: Option<Name>) -> UnitEntryId {
        let entry = self.dwarf.unit.add(parent, tag);
        if let Some(name) = name {
            self.set(entry, dw::DW_AT_name, AttributeValue::String(self.names.bytes(name).to_vec()));
        }
        entry
    }

    fn add_at_top(&mut self, tag: DwTag, name: Option<Name>) -> UnitEntryId {
        self.add(self.dwarf.unit.root(), tag, name)
    }

    fn describe_unit(&mut self) {
        let root = self.dwarf.unit.root();
        let producer = concat!("briskcc ", env!("CARGO_PKG_VERSION"));
        self.set(root, dw::DW_AT_producer, AttributeValue::String(producer.into()));
        let language = if self.options.version >= 5 { dw::DW_LANG_C11 } else { dw::DW_LANG_C99 };
        self.set(root, dw::DW_AT_language, AttributeValue::Language(language));
        self.set(root, dw::DW_AT_name, AttributeValue::String(self.options.mapped(self.options.source)));
        self.set(root, dw::DW_AT_comp_dir, AttributeValue::String(self.options.mapped(&self.options.directory)));
    }

    fn describe_objects(&mut self) {
        for (id, symbol) in self.unit.symbols.entries() {
            let is_described =
                symbol.kind == SymbolKind::Object && symbol.name.is_some() && symbol.details().alias.is_none();
            if is_described && symbol.has(SymbolFlags::DEFINED) && !symbol.has(SymbolFlags::SCOPED_NAME) {
                let entry = self.add_at_top(dw::DW_TAG_variable, symbol.name);
                self.set_declared_at(entry, symbol.loc);
                self.set_type(entry, self.unit.symbol_type(id));
                self.set_flag(entry, dw::DW_AT_external, symbol.linkage != Linkage::Internal);
                if let Some(location) = self.static_location(id) {
                    self.set(entry, dw::DW_AT_location, AttributeValue::Exprloc(location));
                }
            }
        }
    }

    fn static_location(&mut self, id: SymbolId) -> Option<Expression> {
        let mut location = Expression::new();
        if self.unit.symbols[id].has(SymbolFlags::THREAD_LOCAL) {
            // Only there can data hold a thread-local's offset.
            if self.unit.target.arch != Arch::X86_64 || self.unit.target.is_macos() {
                return None;
            }
            location.op_addr(self.addresses.thread_offset(id));
            location.op(dw::DW_OP_GNU_push_tls_address);
        } else {
            location.op_addr(self.addresses.symbol(id, 0));
        }
        (self.is_kept)(id).then_some(location)
    }
}
