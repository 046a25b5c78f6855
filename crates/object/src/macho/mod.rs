//! Writes an [`Object`] as a relocatable Mach-O file: one nameless segment with all the sections, each at
//! an address, followed by their relocations and the symbols.

mod relocations;
mod sections;

use brisk_base::align_up;
use brisk_symbols::Visibility;
use brisk_target::Arch;
use object::write::macho::{
    BuildVersionCommand, DysymtabCommand, Encoder, MachHeader, Nlist, SectionHeader, SegmentCommand, SymtabCommand,
};
use object::{Endianness, macho};

use crate::{Binding, Error, Home, Object, Output, Section, Symbol, SymbolType, Target};

struct MachO {
    object: Object,
    /// Of each section.
    addresses: Vec<u64>,
    /// For each section, the offset and the symbol of each atom. The first is at zero.
    atoms: Vec<Vec<(u64, u32)>>,
    /// The symbols of the file: the local ones, the other defined ones, and the rest.
    listed: Vec<u32>,
    /// Each symbol's place in that list.
    numbers: Vec<u32>,
    /// For each section, in the reverse of the file's order.
    relocations: Vec<Vec<macho::RelocationInfo>>,
}

/// Which part of the table of symbols it is in.
fn rank(symbol: &Symbol) -> u8 {
    match (symbol.home, symbol.binding) {
        (Home::Undefined | Home::Common, _) => 2,
        (_, Binding::Local) => 0,
        _ => 1,
    }
}

pub(crate) fn write(mut object: Object) -> Result<Output, Error> {
    if let Some(at) = object.symbols.iter().position(|symbol| symbol.kind == SymbolType::Indirect) {
        return Err(object.fault(Target::Symbol(at as u32), "is an indirect function, which Mach-O does not have"));
    } else if object.sections.len() > 255 {
        return Err(Error::invalid("Mach-O has room for only 255 sections"));
    }
    object.settle_names()?;
    let mut fields = std::mem::take(&mut object.fields);
    fields.sort_by_key(|field| (field.section, field.offset));
    // The linker merges literals, and finds each by a symbol of its own.
    for field in &fields {
        let Target::Symbol(number) = field.target else { continue };
        let symbol = &mut object.symbols[number as usize];
        let is_literal = matches!(symbol.home, Home::Section(home) if object.sections[home as usize].is_merged());
        if is_literal && symbol.binding == Binding::Temporary {
            symbol.binding = Binding::Local;
        }
    }
    let atoms = find_atoms(&mut object);
    let mut listed: Vec<_> = (0..object.symbols.len() as u32)
        .filter(|&at| object.symbols[at as usize].binding != Binding::Temporary)
        .collect();
    listed.sort_by_key(|&at| {
        let symbol = &object.symbols[at as usize];
        (rank(symbol), if rank(symbol) == 0 { &[][..] } else { object.name_of(symbol) })
    });
    let mut numbers = vec![0; object.symbols.len()];
    (0..).zip(&listed).for_each(|(number, &at)| numbers[at as usize] = number);
    let (addresses, relocations) = (addresses(&object.sections), vec![Vec::new(); object.sections.len()]);
    let mut file = MachO { object, addresses, atoms, listed, numbers, relocations };
    fields.iter().try_for_each(|field| file.relocate(field))?;
    file.finish()
}

/// Gives a symbol to each section that starts without one.
fn find_atoms(object: &mut Object) -> Vec<Vec<(u64, u32)>> {
    let mut atoms = vec![Vec::new(); object.sections.len()];
    for (number, symbol) in (0..).zip(&object.symbols).filter(|(_, symbol)| symbol.binding != Binding::Temporary) {
        if let Home::Section(section) = symbol.home {
            atoms[section as usize].push((symbol.value, number));
        }
    }
    for (section, atoms) in (0..).zip(&mut atoms) {
        // Of several names for one atom, one that no other file can take over is the safest.
        atoms.sort_by_key(|&(offset, number)| (offset, object.symbols[number as usize].binding == Binding::Weak));
        atoms.dedup_by_key(|atom| atom.0);
        if atoms.first().is_none_or(|first| first.0 != 0) {
            let number = object.add_symbol(format!("ltmp{section}").as_bytes());
            let start = &mut object.symbols[number as usize];
            let is_seen = !object.sections[section as usize].is_debug();
            (start.home, start.binding) =
                (Home::Section(section), if is_seen { Binding::Local } else { start.binding });
            atoms.insert(0, (0, number));
        }
    }
    atoms
}

/// Those that take no room in the file come last.
fn addresses(sections: &[Section]) -> Vec<u64> {
    let (mut addresses, mut end) = (vec![0; sections.len()], 0u64);
    for is_zeros in [false, true] {
        for (address, section) in addresses.iter_mut().zip(sections).filter(|pair| pair.1.is_zeros() == is_zeros) {
            *address = align_up(end.min(1 << 62), 1 << section.align_log2);
            end = address.saturating_add(section.size());
        }
    }
    addresses
}

fn padded(name: &[u8]) -> [u8; sections::LONGEST_NAME] {
    std::array::from_fn(|at| name.get(at).copied().unwrap_or(0))
}

impl MachO {
    fn entry(&self, symbol: &Symbol, n_strx: u32) -> Nlist {
        let is_weak = symbol.binding == Binding::Weak;
        let (kind, n_sect, n_value) = match symbol.home {
            Home::Section(at) => (macho::N_SECT, at as u8 + 1, self.addresses[at as usize].wrapping_add(symbol.value)),
            Home::Absolute => (macho::N_ABS, 0, symbol.value),
            Home::Common => (macho::N_UNDF, 0, symbol.size.max(1)),
            Home::Undefined | Home::Alias(_) => (macho::N_UNDF, 0, 0),
        };
        let (mut n_type, mut n_desc) = (macho::SymbolFlags::from(kind), macho::SymbolDesc(0));
        if rank(symbol) != 0 {
            n_type |= macho::N_EXT;
            if symbol.home != Home::Undefined && matches!(symbol.visibility, Visibility::Hidden | Visibility::Internal)
            {
                n_type |= macho::N_PEXT;
            }
        }
        match symbol.home {
            Home::Common => n_desc = n_desc.with_common_alignment(symbol.value.trailing_zeros().min(15) as u8),
            Home::Undefined if is_weak => n_desc = macho::N_WEAK_REF,
            _ if is_weak => n_desc = macho::N_WEAK_DEF,
            _ => {}
        }
        if symbol.is_retained {
            n_desc |= macho::N_NO_DEAD_STRIP;
        }
        Nlist { n_strx, n_type, n_sect, n_desc, n_value }
    }

    fn finish(self) -> Result<Output, Error> {
        let (encoder, Object { target, sections, symbols, .. }) =
            (Encoder::new(Endianness::Little, true), &self.object);
        let nsects = sections.len() as u32;
        let commands = [
            encoder.segment_command_size(nsects),
            encoder.build_version_command_size(0),
            encoder.symtab_command_size(),
            encoder.dysymtab_command_size(),
        ];
        let sizeofcmds: u64 = commands.iter().sum();
        let fileoff = encoder.mach_header_size() + sizeofcmds;

        // Everything after the commands, which say where it is.
        let (mut body, mut vmsize) = (Vec::new(), 0);
        for (section, &address) in sections.iter().zip(&self.addresses) {
            vmsize = address.saturating_add(section.size()).max(vmsize);
            if !section.is_zeros() {
                body.resize(address as usize, 0);
                body.extend_from_slice(&section.bytes);
            }
        }
        let filesize = body.len() as u64;
        body.resize(body.len().next_multiple_of(8), 0);
        let here = |body: &Vec<u8>| (fileoff + body.len() as u64) as u32;
        let mut headers = Vec::new();
        for ((section, &addr), entries) in sections.iter().zip(&self.addresses).zip(&self.relocations) {
            let mut names = section.name.split(|&byte| byte == b',').map(padded);
            let has_code = if section.is_code() && section.size() != 0 { macho::S_ATTR_SOME_INSTRUCTIONS.0 } else { 0 };
            let header = SectionHeader {
                segname: names.next().unwrap_or_default(),
                sectname: names.next().unwrap_or_default(),
                addr,
                size: section.size(),
                offset: if section.is_zeros() { 0 } else { (fileoff + addr) as u32 },
                align: section.align_log2.into(),
                reloff: if entries.is_empty() { 0 } else { here(&body) },
                nreloc: entries.len() as u32,
                flags: macho::SectionFlags(section.apple_flags.0 | has_code),
                reserved1: 0,
                reserved2: 0,
                reserved3: 0,
            };
            encoder.section_header(&mut headers, &header);
            entries.iter().rev().for_each(|entry| encoder.relocation(&mut body, entry));
        }
        let (symoff, mut names, mut counts) = (here(&body), vec![0], [0; 3]);
        for symbol in self.listed.iter().map(|&at| &symbols[at as usize]) {
            encoder.nlist(&mut body, &self.entry(symbol, names.len() as u32));
            names.extend_from_slice(self.object.name_of(symbol));
            names.push(0);
            counts[usize::from(rank(symbol))] += 1;
        }
        names.resize(names.len().next_multiple_of(8), 0);
        if fileoff + (body.len() + names.len()) as u64 > u32::MAX.into() || self.listed.len() >= 1 << 24 {
            return Err(Error::invalid("the object is too large for Mach-O"));
        }

        let (cputype, cpusubtype) = match target.arch {
            Arch::X86_64 => (macho::CPU_TYPE_X86_64, macho::CPU_SUBTYPE_X86_64_ALL.into()),
            Arch::Aarch64 => (macho::CPU_TYPE_ARM64, macho::CPU_SUBTYPE_ARM64_ALL.into()),
        };
        let flags = if self.object.has_atoms { macho::MH_SUBSECTIONS_VIA_SYMBOLS } else { macho::FileFlags(0) };
        let (mut head, ncmds, sizeofcmds) = (Vec::new(), commands.len() as u32, sizeofcmds as u32);
        encoder.mach_header(
            &mut head,
            &MachHeader { cputype, cpusubtype, filetype: macho::MH_OBJECT, ncmds, sizeofcmds, flags },
        );
        let (segname, flags) = ([0; 16], macho::SegmentFlags(0));
        let maxprot = macho::VM_PROT_READ | macho::VM_PROT_WRITE | macho::VM_PROT_EXECUTE;
        let segment =
            SegmentCommand { segname, vmaddr: 0, vmsize, fileoff, filesize, maxprot, initprot: maxprot, nsects, flags };
        encoder.segment_command(&mut head, &segment);
        head.extend_from_slice(&headers);
        let [major, minor, update] = target.macos_version.0;
        let (minos, sdk) = (macho::Version::new(major.into(), minor, update), macho::Version(0));
        encoder.build_version_command(
            &mut head,
            &BuildVersionCommand { platform: macho::PLATFORM_MACOS, minos, sdk, ntools: 0 },
        );
        let (nsyms, stroff, strsize) = (self.listed.len() as u32, here(&body), names.len() as u32);
        encoder.symtab_command(&mut head, &SymtabCommand { symoff, nsyms, stroff, strsize });
        let [nlocalsym, nextdefsym, nundefsym] = counts;
        let (iextdefsym, iundefsym) = (nlocalsym, nlocalsym + nextdefsym);
        let parts = DysymtabCommand { nlocalsym, iextdefsym, nextdefsym, iundefsym, nundefsym, ..Default::default() };
        encoder.dysymtab_command(&mut head, &parts);
        Ok(Output { parts: vec![head, body, names] })
    }
}
