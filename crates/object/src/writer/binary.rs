//! Lays a unit out in sections and writes it as an object file.

use std::ops::Range;

use brisk_base::{HashMap, Loc};
use brisk_symbols::{Alias, Data, Linkage, SymbolFlags, SymbolId, SymbolKind, Visibility};

use super::unit::{Category, FIRST_VALUE, Placement, THREAD_BOOTSTRAP, Unit, constants_name, is_zero};
use super::{Function, PRODUCER};
use crate::elf::Elf;
use crate::{
    Binding, Cie, Error, ExtraReference, ExtraSection, ExtraTarget, Field, Home, Object, Output, RelocationKind,
    RelocationTarget, Section, Symbol, SymbolType, Target, write_padding,
};

struct Layout<'a> {
    unit: &'a Unit<'a>,
    object: Object,
    /// The object's number for each of the unit's kept symbols.
    numbers: Vec<u32>,
    usual_sections: [Option<u32>; Category::NAMES.len()],
    named_sections: HashMap<Vec<u8>, u32>,
}

const DESCRIPTOR_SIZE: u64 = 24;

/// A section and an offset in it.
type Address = (u32, u64);

struct Placed<'a> {
    function: &'a Function,
    code: Address,
    constants: Address,
    /// What relocations say for the start of its code and of its constants.
    starts: [(Target, u64); 2],
    /// Where its description in the unwind tables has its address.
    description: Option<Address>,
}

/// `object` is what the assembler made of the unit's text, and `code` the writer's buffer.
pub(super) fn write(unit: &Unit, object: Object, code: Vec<u8>, extras: Vec<ExtraSection>) -> Result<Output, Error> {
    let ungrouped = (0..).zip(&object.sections).filter(|(_, section)| section.group.is_none());
    let named_sections = ungrouped.map(|(number, section)| (section.name.clone(), number)).collect();
    let mut layout = Layout { unit, object, numbers: Vec::new(), usual_sections: Default::default(), named_sections };
    let assembled_names = layout.object.names.clone();
    let name_of = |symbol: &Symbol| &assembled_names[symbol.name.0 as usize..symbol.name.1 as usize];
    let assembled = layout.object.symbols.iter().map(name_of).zip(0..).collect();
    layout.declare_symbols(&assembled);
    let mut functions = layout.place_functions(code)?;
    layout.describe_frames(&mut functions);
    let objects = layout.place_objects()?;
    layout.list_startup_functions();
    layout.define_the_rest()?;
    layout.add_extras(extras, &assembled);
    let Layout { mut object, numbers, .. } = layout;
    if object.target.is_macos() {
        object.has_atoms = true;
        add_fields(unit, &numbers, &functions, &objects, |field| {
            object.fields.push(field);
            Ok(())
        })?;
        return object.into_file();
    }
    object.sections.extend(unit.property_note());
    object.add_comment(PRODUCER.as_bytes());
    object.section_named(b".note.GNU-stack");
    let mut elf = Elf::new(object)?;
    add_fields(
        unit,
        &numbers,
        &functions,
        &objects,
        #[inline(always)]
        |field| elf.relocate(field),
    )?;
    elf.finish()
}

/// Goes through the fields of the code and the data. In ELF they are never stored.
fn add_fields(
    unit: &Unit,
    numbers: &[u32],
    functions: &[Placed],
    objects: &[(Address, &Data, Loc)],
    mut add: impl FnMut(Field) -> Result<(), Error>,
) -> Result<(), Error> {
    let number = |id| unit.place(id).map_or(0, |place| numbers[place]);
    let description_kind = Cie::new(unit.target()).address_relocation();
    for &Placed { function, code, constants, starts, description } in functions {
        let located = |error| Error { loc: unit.symbols[function.symbol].loc, ..error };
        let mut relocate =
            |(section, start): Address, offset: u32, kind, (target, base): (Target, u64), addend: i32| {
                let (offset, addend) = (start + u64::from(offset), base as i64 + i64::from(addend));
                add(Field { section, offset, kind, target, minus: None, addend }).map_err(located)
            };
        for (at, relocation) in unit.writer.relocations[function.relocations.clone()].iter().enumerate() {
            let target = match relocation.target {
                RelocationTarget::Symbol(id) => (Target::Symbol(number(id)), 0),
                RelocationTarget::Code => starts[0],
                RelocationTarget::Constants => starts[1],
            };
            let piece = if at < function.code_relocation_count { code } else { constants };
            relocate(piece, relocation.offset, relocation.kind, target, relocation.addend)?;
        }
        if let Some(description) = description {
            relocate(description, 0, description_kind, starts[0], 0)?;
        }
    }
    for &((section, start), data, loc) in objects {
        for reference in &data.references {
            let (target, minus) = (Target::Symbol(number(reference.target)), reference.minus.map(number));
            let (offset, kind) = (start + reference.offset, RelocationKind::plain(reference.size.min(8), false));
            add(Field { section, offset, kind, target, minus, addend: reference.addend })
                .map_err(|error| Error { loc, ..error })?;
        }
    }
    Ok(())
}

impl<'a> Layout<'a> {
    /// `assembled` has the symbols that the object has already.
    fn declare_symbols(&mut self, assembled: &HashMap<&[u8], u32>) {
        let (unit, object) = (self.unit, &mut self.object);
        object.symbols.reserve(unit.kept.len());
        self.numbers.reserve(unit.kept.len());
        let mut name = Vec::new();
        for kept in &unit.kept {
            let (symbol, is_temporary) = (&unit.symbols[kept.id], unit.is_temporary(kept.id));
            name.clear();
            if !is_temporary || !assembled.is_empty() {
                unit.write_name(&mut name, kept.id);
            }
            let known = assembled.get(&name[..]).copied();
            let number = known.unwrap_or_else(|| object.add_symbol(&name));
            self.numbers.push(number);
            let entry = &mut object.symbols[number as usize];
            // What the assembly says of a symbol comes first.
            let is_settled = entry.binding == Binding::Weak || entry.home != Home::Undefined;
            let is_thread_local = symbol.has(SymbolFlags::THREAD_LOCAL);
            entry.binding = match kept.linkage {
                Linkage::Weak => Binding::Weak,
                _ if is_settled => entry.binding,
                _ if is_temporary && !is_thread_local => Binding::Temporary,
                Linkage::Internal if kept.is_defined => Binding::Local,
                _ => Binding::Global,
            };
            if entry.visibility == Visibility::Default && kept.linkage != Linkage::Internal {
                entry.visibility = kept.visibility;
            }
            entry.is_retained |= kept.is_defined && symbol.has(SymbolFlags::USED);
            entry.kind = match symbol.kind {
                _ if is_thread_local => SymbolType::ThreadLocal,
                _ if !kept.is_defined || entry.kind != SymbolType::None => entry.kind,
                SymbolKind::Function => SymbolType::Function,
                _ => SymbolType::Object,
            };
        }
    }

    fn entry(&mut self, id: SymbolId) -> Option<&mut Symbol> {
        Some(&mut self.object.symbols[self.numbers[self.unit.place(id)?] as usize])
    }

    fn define(&mut self, id: SymbolId, home: Home, value: u64, size: u64) -> Result<(), Error> {
        match self.entry(id) {
            Some(entry) if entry.home != Home::Undefined => return Err(self.unit.fault(id, "is already defined")),
            Some(entry) => (entry.home, entry.value, entry.size) = (home, value, size),
            None => {}
        }
        Ok(())
    }

    #[inline]
    fn section(&mut self, id: SymbolId, placement: &Placement) -> Result<u32, Error> {
        if let (None, Some(number)) = (&placement.name, self.usual_sections[placement.category as usize]) {
            return Ok(number);
        }
        let number = self.section_like(self.unit.section(id, placement)?);
        if placement.name.is_none() {
            self.usual_sections[placement.category as usize] = Some(number);
        }
        Ok(number)
    }

    /// The section with the name of this one, which gets its flags too.
    fn section_like(&mut self, section: Section) -> u32 {
        let flags = section.flags;
        let number =
            *self.named_sections.entry(section.name.clone()).or_insert_with(|| self.object.add_section(section));
        self.object.sections[number as usize].flags |= flags;
        number
    }

    fn text_section(&mut self) -> u32 {
        self.section_like(self.object.usual_section(b".text"))
    }

    fn append(&mut self, section: u32, bytes: &[u8], size: u64, align_log2: u8) -> Address {
        (section, self.object.sections[section as usize].append(self.object.target.arch, bytes, size, align_log2))
    }

    fn add_local(&mut self, name: &[u8], (section, offset): Address) -> Target {
        let number = self.object.add_symbol(name);
        let symbol = &mut self.object.symbols[number as usize];
        (symbol.home, symbol.value, symbol.binding) = (Home::Section(section), offset, Binding::Local);
        Target::Symbol(number)
    }

    fn add_pointer(&mut self, (section, offset): Address, target: Target) {
        self.object.fields.push(Field {
            section,
            offset,
            kind: RelocationKind::Absolute64,
            target,
            minus: None,
            addend: 0,
        });
    }

    /// The writer's buffer becomes `.text`. Functions move down in it over those that are dropped or go elsewhere.
    fn place_functions(&mut self, mut code: Vec<u8>) -> Result<Vec<Placed<'a>>, Error> {
        let (unit, writer) = (self.unit, self.unit.writer);
        let text = self.text_section();
        let is_encoded = |function: &&Function| function.listing.is_empty() && unit.keeps(function);
        let align_of = |function: &Function| function.align_log2.max(unit.symbols[function.symbol].align_log2);
        // A function that a later declaration aligned more would have to move up.
        let in_place = writer.functions.iter().all(|function| align_of(function) == function.align_log2);
        let (mut placed, mut end, mut padding) = (Vec::with_capacity(writer.functions.len()), 0usize, Vec::new());
        let assembled_size = self.object.sections[text as usize].size();
        for function in writer.functions.iter().filter(is_encoded) {
            let (id, Range { start, end: own_end }) = (function.symbol, function.code.clone());
            let (home, size) = (self.section(id, &unit.placement(id))?, own_end - start);
            let address = if in_place && assembled_size == 0 && home == text {
                let section = &mut self.object.sections[text as usize];
                section.align_log2 = section.align_log2.max(function.align_log2);
                let offset = end.next_multiple_of(1 << function.align_log2);
                if offset != start {
                    code.copy_within(start..own_end, offset);
                }
                padding.clear();
                write_padding(writer.settings.target.arch, &mut padding, offset - end);
                code[end..offset].copy_from_slice(&padding);
                end = offset + size;
                (text, offset as u64)
            } else {
                self.append(home, &code[start..own_end], size as u64, align_of(function))
            };
            self.define(id, Home::Section(address.0), address.1, size as u64)?;
            for &(label, offset) in &writer.labels[function.labels.clone()] {
                self.define(label, Home::Section(address.0), address.1 + u64::from(offset), 0)?;
            }
            // In Mach-O an offset in a section might seem to be in another function.
            let start =
                if unit.target().is_macos() { (self.target(id), 0) } else { (Target::Section(home), address.1) };
            placed.push(Placed { function, code: address, constants: address, starts: [start; 2], description: None });
        }
        if unit.target().is_aarch64_linux() {
            for run in placed.chunk_by(|left, right| left.code.0 == right.code.0) {
                self.add_local(crate::CODE_MARK, run[0].code);
            }
        }
        if end != 0 {
            code.truncate(end);
            self.object.sections[text as usize].bytes = code;
        }
        for Placed { function, constants, starts, .. } in
            placed.iter_mut().filter(|placed| !placed.function.constants.is_empty())
        {
            let (id, bytes) = (function.symbol, &writer.constants[function.constants.clone()]);
            let section = self.section(id, &unit.constants_placement(id))?;
            *constants = self.append(section, bytes, bytes.len() as u64, function.constants_align_log2);
            starts[1] = match unit.target().is_macos() {
                true => (self.add_local(constants_name(id).as_bytes(), *constants), 0),
                false => (Target::Section(section), constants.1),
            };
        }
        Ok(placed)
    }

    fn describe_frames(&mut self, functions: &mut [Placed]) {
        let writer = self.unit.writer;
        if functions.is_empty() || !writer.settings.unwind_tables {
            return;
        }
        let section = self.object.frames_section();
        let frames = &mut self.object.sections[section as usize].bytes;
        frames.reserve(32 + functions.len() * 20 + writer.unwind.len());
        let (cie, cie_at) = (Cie::new(&writer.settings.target), frames.len());
        cie.write(frames);
        for Placed { function, description, .. } in functions {
            let program = &writer.unwind[function.unwind.clone()];
            *description =
                Some((section, cie.describe(frames, cie_at, function.code.len() as u32, 0, program)[0] as u64));
        }
    }

    /// Returns those that have references.
    fn place_objects(&mut self) -> Result<Vec<(Address, &'a Data, Loc)>, Error> {
        /// The most that one object may take in the file: all that 32-bit displacements reach.
        const MOST_BYTES: u64 = 1 << 31;
        let (unit, mut referring, mut bootstrap) = (self.unit, Vec::new(), None);
        for (kept, symbol) in unit.objects() {
            let (bytes, mut size) = unit.contents(symbol);
            if unit.is_common(kept) {
                self.define(kept.id, Home::Common, 1 << symbol.align_log2, size)?;
                continue;
            }
            let number = self.section(kept.id, &unit.placement(kept.id))?;
            let section = &mut self.object.sections[number as usize];
            if section.is_zeros() && !is_zero(symbol) {
                return Err(unit.fault(kept.id, "has an initializer, but its section holds only zeros"));
            } else if !section.is_zeros() && size > MOST_BYTES {
                return Err(unit.fault(kept.id, "is too large to have an initializer"));
            }
            let mut address = self.append(number, bytes, size, symbol.align_log2);
            let data = symbol.data.as_deref().filter(|data| !data.references.is_empty());
            referring.extend(data.map(|data| (address, data, symbol.loc)));
            if unit.has_descriptor(symbol) {
                let bootstrap = *bootstrap.get_or_insert_with(|| self.object.add_symbol(THREAD_BOOTSTRAP.as_bytes()));
                self.object.symbols[bootstrap as usize].binding = Binding::Global;
                (address, size) = (self.add_descriptor(kept.id, address, bootstrap), DESCRIPTOR_SIZE);
            }
            self.define(kept.id, Home::Section(address.0), address.1, size)?;
        }
        Ok(referring)
    }

    /// It has the function that finds a thread's copy, a key for the loader, and the first value's address.
    fn add_descriptor(&mut self, id: SymbolId, first_value: Address, bootstrap: u32) -> Address {
        let mut name = Vec::new();
        self.unit.write_name(&mut name, id);
        let first_value = self.add_local(&[&name, FIRST_VALUE.as_bytes()].concat(), first_value);
        let section = self.section_like(self.object.usual_section(b".tlv"));
        let (_, offset) = self.append(section, &[], DESCRIPTOR_SIZE, 3);
        self.add_pointer((section, offset), Target::Symbol(bootstrap));
        self.add_pointer((section, offset + 16), first_value);
        (section, offset)
    }

    fn list_startup_functions(&mut self) {
        for (section, function) in self.unit.startup_entries() {
            let section = self.section_like(section);
            let address = self.append(section, &[], 8, 3);
            self.add_pointer(address, self.target(function));
        }
    }

    fn target(&self, id: SymbolId) -> Target {
        self.unit.place(id).map_or(Target::Nothing, |place| Target::Symbol(self.numbers[place]))
    }

    fn add_extras(&mut self, mut extras: Vec<ExtraSection>, assembled: &HashMap<&[u8], u32>) {
        let mut add = |extra: &mut ExtraSection| {
            let bytes = std::mem::take(&mut extra.bytes);
            (extra.name, self.object.add_section(Section { bytes, ..extra.section(&self.object.target) }))
        };
        let (sections, mut label): (Vec<_>, _) = (extras.iter_mut().map(&mut add).collect(), Vec::new());
        for (extra, &(_, section)) in extras.iter().zip(&sections) {
            for &ExtraReference { offset, size, addend, target } in &extra.references {
                let kind = match (target, size) {
                    (ExtraTarget::TlsOffset(_), _) if self.object.target.is_macos() => {
                        RelocationKind::plain(size, false)
                    }
                    (ExtraTarget::TlsOffset(_), 8) => RelocationKind::TlsModuleOffset64,
                    (ExtraTarget::TlsOffset(_), _) => RelocationKind::TlsModuleOffset32,
                    _ => RelocationKind::plain(size, false),
                };
                let target = match target {
                    ExtraTarget::Symbol(id) | ExtraTarget::TlsOffset(id) => Some(self.target(id)),
                    ExtraTarget::Section(name) => {
                        sections.iter().find(|found| found.0 == name).map(|found| Target::Section(found.1))
                    }
                    ExtraTarget::Mark { .. } | ExtraTarget::End(_) => {
                        label.clear();
                        target.write_label(&mut label, self.object.target.is_macos());
                        assembled.get(&label[..]).copied().map(Target::Symbol)
                    }
                };
                let target = target.unwrap_or(Target::Nothing);
                self.object.fields.push(Field { section, offset: offset.into(), kind, target, minus: None, addend });
            }
        }
    }

    /// Aliases, and the labels of code that was dropped.
    fn define_the_rest(&mut self) -> Result<(), Error> {
        let unit = self.unit;
        for (at, kept) in unit.kept.iter().enumerate() {
            let (symbol, number) = (&unit.symbols[kept.id], self.numbers[at] as usize);
            if let Some(alias @ (Alias::Of(target) | Alias::Indirect(target))) = symbol.details().alias {
                let is_defined = |&place: &usize| {
                    unit.kept[place].is_defined
                        || self.object.symbols[self.numbers[place] as usize].home != Home::Undefined
                };
                let Some(place) = unit.place(target).filter(is_defined) else {
                    return Err(unit.fault(kept.id, "is an alias of a symbol that is not defined here"));
                };
                self.define(kept.id, Home::Alias(self.numbers[place]), 0, 0)?;
                self.object.symbols[number].kind =
                    if alias == Alias::Of(target) { SymbolType::None } else { SymbolType::Indirect };
            } else if symbol.kind == SymbolKind::Label && self.object.symbols[number].home == Home::Undefined {
                let text = self.text_section();
                self.object.symbols[number].home = Home::Section(text);
            }
        }
        Ok(())
    }
}
