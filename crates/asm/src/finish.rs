//! The end of the text: parts are joined into sections, symbols get their values, and each fixup is
//! either filled in or left to the object writer as a field.

use brisk_object::{Binding, Error, Field, Home, RelocationKind, Section, SymbolType, Target, write_padding};
use object::elf;

use crate::expression::{Base, Value};
use crate::layout::{Filler, LARGEST_SECTION};
use crate::symbols::Definition;
use crate::{Assembler, Expression, Fixup, InstructionSet, Result, data};

impl Assembler<'_> {
    pub(crate) fn finish(&mut self, instructions: &dyn InstructionSet) -> Result {
        self.place_last_pools()?;
        self.place_marks();
        if let Some(digits) =
            self.symbols.numbered.iter().filter(|(_, labels)| labels[1].is_some()).map(|entry| entry.0).min()
        {
            return Err(Error::invalid(format!("there is no label '{}' after its use", digits.escape_ascii())));
        }
        let mut order: Vec<_> = (0..self.sections.parts.len()).collect();
        order.sort_by_key(|&part| (self.sections.parts[part].section, self.sections.parts[part].subsection));
        order.iter().for_each(|&part| self.name_section(part));
        self.size_gaps(&order)?;
        self.settle_symbols()?;
        order.into_iter().try_for_each(|part| self.join(part))?;
        std::mem::take(&mut self.fixups).into_iter().try_for_each(|fixup| self.resolve(fixup))?;
        self.encode_late(instructions)?;
        self.write_frames()?;
        self.write_lines();
        let has_note = self.object.sections.iter().any(|section| section.name == b".note.GNU-stack");
        if !has_note && !self.object.target.is_macos() {
            let flags = elf::SectionFlags(if self.options.executable_stack { elf::SHF_EXECINSTR.0 } else { 0 });
            self.object.add_section(Section { flags, ..Section::named(b".note.GNU-stack") });
        }
        // A linker that relaxes a sequence of instructions looks for their relocations side by side.
        self.object.fields.sort_by_key(|field| (field.section, field.offset));
        Ok(())
    }

    fn settle_symbols(&mut self) -> Result {
        for (symbol, size, line) in std::mem::take(&mut self.symbols.sizes) {
            self.reader.line = line;
            let size = self.evaluate(size)?.as_constant().ok_or_else(|| Error::invalid("'.size' needs a constant"))?;
            self.object.symbols[symbol as usize].size = size as u64;
        }
        for symbol in 0..self.object.symbols.len() {
            let mut entry = self.object.symbols[symbol];
            match self.symbols.definitions[symbol] {
                Definition::Common => continue,
                Definition::None => {}
                Definition::Label(position) => {
                    let (section, offset) = self.sections.address(position);
                    (entry.home, entry.value) = (Home::Section(section), offset);
                    if self.object.sections[section as usize].flags.0 & elf::SHF_TLS.0 != 0 {
                        entry.kind = SymbolType::ThreadLocal;
                    }
                }
                Definition::Equal(meaning) => match self.evaluate(meaning)? {
                    Value { minus: Some(_), .. } => continue,
                    Value { plus, addend, .. } => {
                        (entry.home, entry.value) = (plus.map_or(Home::Absolute, Home::Alias), addend as u64)
                    }
                },
            }
            let name = self.object.name_of(&entry);
            entry.binding = match entry.binding {
                Binding::Temporary if self.is_local_name(name) => Binding::Temporary,
                Binding::Temporary | Binding::Local if entry.home == Home::Undefined => Binding::Global,
                Binding::Temporary => Binding::Local,
                binding => binding,
            };
            self.object.symbols[symbol] = entry;
        }
        Ok(())
    }

    /// Appends a part, with its gaps filled, to its section.
    fn join(&mut self, number: usize) -> Result {
        let fixed = std::mem::take(&mut self.sections.parts[number].bytes);
        let part = &self.sections.parts[number];
        let (home, size) = (part.section, fixed.len() as u64 + part.gaps.last().map_or(0, |gap| gap.total));
        let section = &mut self.object.sections[home as usize];
        if section.is_zeros() {
            section.zeros = section.zeros.saturating_add(size);
            let is_clean = fixed.iter().all(|&byte| byte == 0);
            return if is_clean {
                Ok(())
            } else {
                Err(Error::invalid(format!("section '{}' can hold only zeros", section.name.escape_ascii())))
            };
        } else if section.size() + size > LARGEST_SECTION {
            return Err(Error::invalid("the section is too large"));
        }
        let (is_code, mut bytes, mut copied) = (section.is_code(), std::mem::take(&mut section.bytes), 0);
        bytes.reserve(size as usize);
        for at in 0..part.gaps.len() {
            let gap = &self.sections.parts[number].gaps[at];
            self.reader.line = gap.line;
            bytes.extend_from_slice(&fixed[copied..gap.offset as usize]);
            copied = gap.offset as usize;
            let end = bytes.len() + gap.length as usize;
            match gap.filler {
                Filler::Align(_, None, _) if is_code => {
                    write_padding(self.object.target.arch, &mut bytes, gap.length as usize)
                }
                Filler::Align(_, byte, _) => bytes.resize(end, byte.unwrap_or(0)),
                Filler::Until(target, _) if self.offset_in(target, home)? != end as i64 => {
                    return Err(Error::invalid("'.org' cannot move backwards"));
                }
                Filler::Until(_, byte) | Filler::Count(_, byte) => bytes.resize(end, byte),
                Filler::Leb128(value, is_signed) => {
                    bytes.extend(data::leb128(self.evaluate(value)?.addend, is_signed).bytes())
                }
                Filler::Branch(target, opcode) => {
                    let near = self.near_target(target, home)?;
                    let distance = near.map_or(0, |(label, addend)| {
                        (self.sections.address(label).1 as i64).wrapping_add(addend).wrapping_sub(end as i64)
                    });
                    if gap.length == 2 {
                        bytes.extend([opcode.short, distance as u8]);
                        continue;
                    }
                    bytes.extend(&opcode.long[..opcode.long_length.into()]);
                    bytes.extend((distance as i32).to_le_bytes());
                    if near.is_none() {
                        let value = self.value_for_field(target.plus(-4))?;
                        self.add_field((home, end as u64 - 4), target.branch_relocation()?, value)?;
                    }
                }
            }
        }
        bytes.extend_from_slice(&fixed[copied..]);
        self.object.sections[home as usize].bytes = bytes;
        Ok(())
    }

    /// Like `evaluate`, but an alias that the linker sees stays itself.
    pub(crate) fn value_for_field(&self, expression: Expression) -> Result<Value> {
        let value = self.evaluate(expression)?;
        let Base::Symbol(symbol) = expression.base else { return Ok(value) };
        let entry = &self.object.symbols[symbol as usize];
        let is_seen = matches!(entry.binding, Binding::Global | Binding::Weak) || entry.kind == SymbolType::Indirect;
        Ok(if is_seen && value.plus.is_some() && value.minus.is_none() {
            Value { plus: Some(symbol), minus: None, addend: expression.addend }
        } else {
            value
        })
    }

    /// The address of a label that the linker will not see.
    fn private_label(&self, value: Value) -> Option<(u32, u64)> {
        let is_private = |&symbol: &u32| self.object.symbols[symbol as usize].binding == Binding::Temporary;
        self.address_of(value.plus.filter(is_private).filter(|_| value.minus.is_none())?)
    }

    fn resolve(&mut self, Fixup { position, value, bytes, kind, line }: Fixup) -> Result {
        self.reader.line = line;
        let ((section, offset), value) = (self.sections.address(position), self.value_for_field(value)?);
        if let Some((_, target)) = self.private_label(value).filter(|found| kind.is_distance() && found.0 == section) {
            let bits = kind.distance_bits(value.addend.wrapping_add_unsigned(target).wrapping_sub_unsigned(offset));
            let bits = bits.ok_or_else(|| Error::invalid("the label is out of the instruction's reach"))?;
            self.object.sections[section as usize].set_bits(offset, bits);
            return Ok(());
        }
        let Some(number) = value.as_constant().filter(|_| matches!(kind.as_plain(), Some((_, false)))) else {
            return self.add_field((section, offset), kind, value);
        };
        if !(-2..=1).contains(&(number >> (bytes * 8 - 1))) {
            return Err(Error::invalid(format!("{number} does not fit in {} bits", bytes * 8)));
        }
        let place = self.object.sections[section as usize]
            .bytes
            .get_mut(offset as usize..)
            .and_then(|rest| rest.get_mut(..bytes.into()));
        place.into_iter().for_each(|place| place.copy_from_slice(&number.to_le_bytes()[..bytes.into()]));
        Ok(())
    }

    pub(crate) fn add_field(&mut self, (section, offset): (u32, u64), kind: RelocationKind, value: Value) -> Result {
        if let Some(symbol) = value.plus {
            let entry = &self.object.symbols[symbol as usize];
            if self.object.name_of(entry) == b"_GLOBAL_OFFSET_TABLE_" && kind != RelocationKind::Relative32 {
                return Err(Error::unknown("this use of '_GLOBAL_OFFSET_TABLE_' is not supported"));
            }
            let is_merged =
                matches!(entry.home, Home::Section(home) if self.object.sections[home as usize].is_merged());
            // The linker must see the symbol to give it a place in a table, or to find its entry in a merged section.
            let plain = kind.as_plain().or(kind.is_address_part().then_some((4, false)));
            let is_needed = plain.is_none_or(|(_, is_relative)| {
                is_merged && (is_relative || value.addend != 0 || value.minus.is_some())
            });
            let entry = &mut self.object.symbols[symbol as usize];
            if entry.binding == Binding::Temporary && entry.home != Home::Undefined && is_needed {
                entry.binding = Binding::Local;
            }
            if kind.is_thread_local() {
                entry.kind = SymbolType::ThreadLocal;
            }
        }
        let target = value.plus.map_or(Target::Nothing, Target::Symbol);
        self.object.fields.push(Field { section, offset, kind, target, minus: value.minus, addend: value.addend });
        Ok(())
    }
}

impl Expression {
    /// The relocation for a call or a long jump to this. One to the start of a function may go through the PLT.
    pub fn branch_relocation(&self) -> Result<RelocationKind> {
        let is_plain = matches!(self.base, Base::Symbol(_)) && self.addend == 0;
        self.suffix.relocation(if is_plain { RelocationKind::Plt32 } else { RelocationKind::Relative32 })
    }
}
