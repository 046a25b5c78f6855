//! Fields as relocations of Mach-O.
//!
//! Apple's linker cuts sections into *atoms* at their symbols, and drops or moves each by itself. So an
//! address is said as the symbol of its atom and an offset, and only a distance within one atom is known
//! here. An addend is kept in the field itself, or for an AArch64 instruction in a relocation of its own.

use brisk_target::Arch;
use object::macho::{self, RelocationInfo, RelocationType};

use super::MachO;
use crate::{Binding, Error, Field, Home, RelocationKind, Target};

/// A symbol of the file, or none for address zero, and an offset from it.
#[derive(Clone, Copy)]
struct Address(Option<u32>, i64);

impl MachO {
    /// The atom that has this offset of a section, and the offset in it.
    fn atom(&self, section: u32, offset: u64) -> Address {
        let atoms = &self.atoms[section as usize];
        let (start, symbol) = atoms[atoms.partition_point(|atom| atom.0 <= offset) - 1];
        Address(Some(symbol), offset.wrapping_sub(start) as i64)
    }

    fn address(&self, target: Target, addend: i64) -> Result<Address, Error> {
        let number = match target {
            Target::Nothing => return Ok(Address(None, addend)),
            Target::Section(section) => return Ok(self.atom(section, addend as u64)),
            Target::Symbol(number) => number,
        };
        let symbol = &self.object.symbols[number as usize];
        let Address(base, offset) = match symbol.home {
            Home::Alias(target) => self.address(Target::Symbol(target), symbol.value as i64)?,
            _ if symbol.binding != Binding::Temporary => Address(Some(number), 0),
            Home::Section(section) => self.atom(section, symbol.value),
            Home::Absolute => Address(None, symbol.value as i64),
            _ => return Err(self.object.fault(target, "is used but never defined")),
        };
        Ok(Address(base, offset.wrapping_add(addend)))
    }

    /// Its section, and its offset there.
    fn place(&self, Address(base, offset): Address) -> Option<(u32, u64)> {
        let symbol = &self.object.symbols[base? as usize];
        let Home::Section(section) = symbol.home else { return None };
        Some((section, symbol.value.wrapping_add_signed(offset)))
    }

    /// Its address in the file, as if that were linked by itself.
    fn in_file(&self, (section, offset): (u32, u64)) -> i64 {
        self.addresses[section as usize].wrapping_add(offset) as i64
    }

    fn add(&mut self, field: &Field, r_type: RelocationType, bytes: u8, r_pcrel: bool, to: Result<u32, u32>) {
        let (r_extern, r_symbolnum) =
            to.map_or_else(|number| (false, number), |symbol| (true, self.numbers[symbol as usize]));
        let (r_address, r_length) = (field.offset as u32, bytes.trailing_zeros() as u8);
        let entry = RelocationInfo { r_address, r_symbolnum, r_pcrel, r_length, r_extern, r_type };
        self.relocations[field.section as usize].push(entry);
    }

    pub(super) fn relocate(&mut self, field: &Field) -> Result<(), Error> {
        let (to, here) = (self.address(field.target, field.addend)?, self.atom(field.section, field.offset));
        let (arch, section) = (self.object.target.arch, &self.object.sections[field.section as usize]);
        let is_instruction = arch == Arch::X86_64 && section.is_code();
        match (field.kind.as_plain(), field.minus, self.place(to)) {
            (Some((bytes, false)), Some(minus), _) => {
                self.subtract(field, bytes, to, self.address(Target::Symbol(minus), 0)?)
            }
            (_, Some(_), _) => Err(self.refuse(field)),
            // The linker works these out again from the addresses, as it must for clang's.
            (Some((bytes, true)), _, Some(place)) if arch == Arch::X86_64 && section.name == b"__TEXT,__eh_frame" => {
                let distance = self.in_file(place).wrapping_sub(self.in_file((field.section, field.offset)));
                self.object.fill(field, bytes, distance, true)
            }
            (Some((bytes, true)), ..) if !is_instruction || self.is_inside(field, to, here) => {
                self.subtract(field, bytes, to, here)
            }
            // Debugging information stays in the object, where tools read it by the object's own addresses.
            (Some((bytes, false)), _, Some(place)) if section.is_debug() => {
                if self.object.sections[place.0 as usize].is_debug() {
                    return self.object.fill(field, bytes, place.1 as i64, false);
                }
                self.add(field, macho::X86_64_RELOC_UNSIGNED, bytes, false, Err(place.0 + 1));
                self.object.fill(field, bytes, self.in_file(place), false)
            }
            (Some((bytes, false)), ..) => {
                match to.0 {
                    // The number of this relocation is the same for both machines.
                    Some(symbol) if bytes == 8 => self.add(field, macho::X86_64_RELOC_UNSIGNED, 8, false, Ok(symbol)),
                    Some(_) => return Err(self.refuse(field)),
                    None => {}
                }
                self.object.fill(field, bytes, to.1, false)
            }
            (.., Some((home, offset))) if home == field.section && self.is_settled_branch(field, to, here) => {
                self.object.fill_instruction(field, offset.wrapping_sub(field.offset) as i64)
            }
            _ if arch == Arch::X86_64 => self.relocate_x86(field, to),
            _ => self.relocate_arm(field, to),
        }
    }

    /// Whether it refers to its own atom, and not by a symbol that the linker might take from elsewhere.
    fn is_inside(&self, field: &Field, to: Address, here: Address) -> bool {
        let is_weak = |symbol: u32| self.object.symbols[symbol as usize].binding == Binding::Weak;
        to.0 == here.0 && !matches!(field.target, Target::Symbol(symbol) if is_weak(symbol))
    }

    /// Of the distances in AArch64 instructions, only that of `b` and `bl` has a relocation.
    fn is_settled_branch(&self, field: &Field, to: Address, here: Address) -> bool {
        let has_relocation = matches!(field.kind, RelocationKind::Call26 | RelocationKind::Jump26);
        field.kind.is_distance() && (!has_relocation || self.is_inside(field, to, here))
    }

    fn subtract(&mut self, field: &Field, bytes: u8, to: Address, from: Address) -> Result<(), Error> {
        let is_x86 = self.object.target.arch == Arch::X86_64;
        match (to.0, from.0) {
            _ if to.0 == from.0 => {}
            (Some(plus), Some(minus)) if bytes >= 4 => {
                let kind = if is_x86 { macho::X86_64_RELOC_SUBTRACTOR } else { macho::ARM64_RELOC_SUBTRACTOR };
                self.add(field, macho::X86_64_RELOC_UNSIGNED, bytes, false, Ok(plus));
                self.add(field, kind, bytes, false, Ok(minus));
            }
            _ => {
                let places = self.place(to).zip(self.place(from)).filter(|(to, from)| to.0 == from.0);
                let (to, from) = places.ok_or_else(|| self.refuse(field))?;
                return self.object.fill(field, bytes, to.1.wrapping_sub(from.1) as i64, field.minus.is_none());
            }
        }
        self.object.fill(field, bytes, to.1.wrapping_sub(from.1), field.minus.is_none())
    }

    fn relocate_x86(&mut self, field: &Field, to: Address) -> Result<(), Error> {
        use RelocationKind::*;
        // The linker counts from the end of the field.
        let addend = to.1.wrapping_add(4);
        let opcode = self.object.sections[field.section as usize].bytes.get((field.offset as usize).wrapping_sub(2));
        let kind = match (field.kind, addend) {
            (Plt32, _) => macho::X86_64_RELOC_BRANCH,
            (Relative32, -1) => macho::X86_64_RELOC_SIGNED_1,
            (Relative32, -2) => macho::X86_64_RELOC_SIGNED_2,
            (Relative32, -4) => macho::X86_64_RELOC_SIGNED_4,
            (Relative32, _) => macho::X86_64_RELOC_SIGNED,
            (GotRelaxableRex, 0) if opcode == Some(&0x8b) => macho::X86_64_RELOC_GOT_LOAD,
            (Got | GotRelaxable | GotRelaxableRex, _) => macho::X86_64_RELOC_GOT,
            (TlsVariable, 0) => macho::X86_64_RELOC_TLV,
            (Relative8 | Relative16, _) => {
                let (bytes, here) =
                    (if field.kind == Relative8 { 1 } else { 2 }, self.atom(field.section, field.offset));
                return self.subtract(field, bytes, to, here);
            }
            _ => return Err(self.refuse(field)),
        };
        self.add(field, kind, 4, true, Ok(to.0.ok_or_else(|| self.refuse(field))?));
        self.object.fill(field, 4, addend, true)
    }

    fn relocate_arm(&mut self, field: &Field, Address(symbol, addend): Address) -> Result<(), Error> {
        use RelocationKind::*;
        let (kind, is_relative) = match (field.kind, addend) {
            (_, ..-0x80_0000 | 0x80_0000..) => return Err(self.refuse(field)),
            (Call26 | Jump26, _) => (macho::ARM64_RELOC_BRANCH26, true),
            (Page, _) => (macho::ARM64_RELOC_PAGE21, true),
            (InPage | InPage8 | InPage16 | InPage32 | InPage64 | InPage128, _) => (macho::ARM64_RELOC_PAGEOFF12, false),
            (Got, 0) => (macho::ARM64_RELOC_POINTER_TO_GOT, true),
            (GotPage, 0) => (macho::ARM64_RELOC_GOT_LOAD_PAGE21, true),
            (GotInPage, 0) => (macho::ARM64_RELOC_GOT_LOAD_PAGEOFF12, false),
            (TlsDescriptorPage, 0) => (macho::ARM64_RELOC_TLVP_LOAD_PAGE21, true),
            (TlsDescriptorLoad, 0) => (macho::ARM64_RELOC_TLVP_LOAD_PAGEOFF12, false),
            _ => return Err(self.refuse(field)),
        };
        self.add(field, kind, 4, is_relative, Ok(symbol.ok_or_else(|| self.refuse(field))?));
        if addend != 0 {
            self.add(field, macho::ARM64_RELOC_ADDEND, 4, false, Err(addend as u32 & 0xff_ffff));
        }
        Ok(())
    }

    #[cold]
    fn refuse(&self, field: &Field) -> Error {
        self.object.fault(field.target, "is used in a way that Mach-O has no relocation for")
    }
}
