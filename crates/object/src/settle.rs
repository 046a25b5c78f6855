//! What the writers of both formats do to an [`Object`]: settle its names, and fill in the fields that need no linker.

use crate::elf::Elf;
use crate::{Binding, Error, Field, Home, Object, Output, Symbol, SymbolType, Target};

impl Object {
    /// In the format of its target.
    pub fn into_file(self) -> Result<Output, Error> {
        if self.target.is_macos() { crate::macho::write(self) } else { Elf::new(self)?.finish() }
    }

    /// Gives each alias the place of its target, unless that is undefined, and each version its symbol.
    pub(crate) fn settle_names(&mut self) -> Result<(), Error> {
        for at in 0..self.symbols.len() {
            let (mut alias, mut steps) = (self.symbols[at], 0);
            while let Home::Alias(number) = alias.home {
                let target = self.symbols[number as usize];
                if matches!(target.home, Home::Undefined | Home::Common) {
                    alias.binding = Binding::Temporary;
                    break;
                }
                (alias.home, alias.value, steps) = (target.home, alias.value.wrapping_add(target.value), steps + 1);
                alias.size = if alias.size == 0 { target.size } else { alias.size };
                alias.kind = if alias.kind == SymbolType::None { target.kind } else { alias.kind };
                if steps > self.symbols.len() {
                    return Err(Error::invalid(format!(
                        "'{}' is an alias of itself",
                        self.name_of(&alias).escape_ascii()
                    )));
                }
            }
            if steps != 0 || alias.binding == Binding::Temporary {
                self.symbols[at] = alias;
            }
        }
        let mut given = brisk_base::HashSet::default();
        for (plain, versioned) in std::mem::take(&mut self.versions) {
            let symbol = self.symbols[plain as usize];
            let name = String::from_utf8_lossy(self.name_of(&self.symbols[versioned as usize])).into_owned();
            if !given.insert((plain, name.clone())) {
                continue;
            }
            // An undefined symbol is renamed, and a defined one gets a second name. `@@@` asks for renaming either way.
            let is_defined = symbol.home != Home::Undefined;
            let named = self.add_symbol(name.replace("@@@", if is_defined { "@@" } else { "@" }).as_bytes());
            let changed = if is_defined && !name.contains("@@@") { named } else { plain };
            self.symbols[changed as usize] = Symbol { name: self.symbols[named as usize].name, ..symbol };
        }
        // The name of a group need not be a symbol of the program.
        for (number, section) in (0..).zip(&self.sections) {
            let Some(name) = section.group.map(|(name, _)| &mut self.symbols[name as usize]) else { continue };
            if name.binding == Binding::Temporary || name.home == Home::Undefined {
                (name.binding, name.home) =
                    (Binding::Local, if name.home == Home::Undefined { Home::Section(number) } else { name.home });
            }
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn fill(&mut self, field: &Field, bytes: u8, value: i64, is_signed: bool) -> Result<(), Error> {
        let spare = value >> (bytes * 8 - 1);
        if !(matches!(spare, -1 | 0) || spare == 1 && !is_signed) {
            return Err(self.fault(field.target, &format!("is too far away for a field of {} bits", bytes * 8)));
        }
        let place = self.sections[field.section as usize].bytes.get_mut(field.offset as usize..);
        match place.and_then(|place| place.get_mut(..bytes.into())) {
            Some(place) if bytes == 4 => place.copy_from_slice(&(value as u32).to_le_bytes()),
            Some(place) => place.copy_from_slice(&value.to_le_bytes()[..bytes.into()]),
            None => return Err(Error::invalid("a section of zeros cannot hold an address")),
        }
        Ok(())
    }

    #[inline(never)]
    pub(crate) fn fill_instruction(&mut self, field: &Field, distance: i64) -> Result<(), Error> {
        let Some(bits) = field.kind.distance_bits(distance) else {
            return Err(self.fault(field.target, "is out of the instruction's reach"));
        };
        self.sections[field.section as usize].set_bits(field.offset, bits);
        Ok(())
    }

    #[cold]
    pub(crate) fn fault(&self, target: Target, what: &str) -> Error {
        let name = match target {
            Target::Symbol(symbol) => self.name_of(&self.symbols[symbol as usize]),
            Target::Section(section) => &self.sections[section as usize].name,
            Target::Nothing => b"0",
        };
        Error::invalid(format!("'{}' {what}", name.escape_ascii()))
    }
}
