//! Prints a unit as assembly text, for `-S` or for the built-in assembler.

use brisk_base::{BitSet, Loc};
use brisk_symbols::{Alias, Linkage, Symbol, SymbolFlags, SymbolId, SymbolKind, Visibility};
use brisk_target::Arch;
use object::elf;

use super::unit::{FIRST_VALUE, Kept, THREAD_BOOTSTRAP, Unit, constants_name};
use super::{Assemble, Function, PRODUCER};
use crate::syntax::{write_name, write_string};
use crate::{Error, ExtraSection, ExtraTarget, Object, START_OF_CONSTANTS, Section, put, split_symbols, write_bytes};

struct Text<'a> {
    unit: &'a Unit<'a>,
    is_darwin: bool,
    out: Vec<u8>,
    name: Vec<u8>,
    /// The directive that chose the present section, unless assembly may have changed it since.
    section: Vec<u8>,
    /// Where the text of each function and each `asm` starts.
    origins: Vec<(usize, Loc)>,
}

pub(super) fn whole(unit: &Unit, source_name: &[u8], extras: Vec<ExtraSection>) -> Result<Vec<u8>, Error> {
    let mut text = Text::new(unit);
    if text.is_darwin {
        let [major, minor, update] = unit.target().macos_version.0;
        put!(&mut text.out, "\t.build_version macos, {major}, {minor}, {update}\n");
    } else {
        text.raw(b"\t.file\t");
        write_string(&mut text.out, source_name);
        text.raw(b"\n");
    }
    if unit.target().arch == Arch::Aarch64 {
        // Any function may have features of its own.
        text.raw(b"\t.arch\tarmv8.6-a+crypto+sha3+sm4+fp16+rng\n");
    }
    text.code()?;
    unit.objects().try_for_each(|(kept, symbol)| text.object(kept, symbol))?;
    for (section, function) in unit.startup_entries() {
        text.enter(&section);
        text.raw(b"\t.balign\t8\n");
        text.directive(".quad", function, "");
    }
    text.other_symbols()?;
    extras.into_iter().for_each(|extra| text.extra(extra));
    if let Some(note) = unit.property_note() {
        text.enter(&note);
        text.raw(b"\t.balign\t8\n");
        write_bytes(&mut text.out, &note.bytes);
    }
    if text.is_darwin {
        text.raw(b"\t.subsections_via_symbols\n");
    } else {
        put!(&mut text.out, "\t.ident\t\"{PRODUCER}\"\n\t.section\t.note.GNU-stack,\"\",@progbits\n");
    }
    Ok(text.out)
}

/// Assembles the parts of a unit that are text.
pub(super) fn assemble_listings(unit: &Unit, assemble: Assemble) -> Result<Object, Error> {
    let mut text = Text::new(unit);
    if !unit.writer.text.is_empty() {
        text.code()?;
    }
    if text.out.is_empty() {
        return Ok(Object::new(unit.writer.settings.target));
    }
    assemble(&text.out).map_err(|error| {
        let lines = text.out.split_inclusive(|&byte| byte == b'\n');
        let end: usize = lines.take(error.line as usize).map(<[u8]>::len).sum();
        let loc = text.origins.iter().rfind(|origin| origin.0 < end).map_or(Loc::NONE, |origin| origin.1);
        Error { loc, line: 0, ..error }
    })
}

impl<'a> Text<'a> {
    fn new(unit: &'a Unit) -> Self {
        Text {
            unit,
            is_darwin: unit.target().is_macos(),
            out: Vec::new(),
            name: Vec::new(),
            section: Vec::new(),
            origins: Vec::new(),
        }
    }

    fn raw(&mut self, text: &[u8]) {
        self.out.extend_from_slice(text);
    }

    fn symbol(&mut self, id: SymbolId) {
        self.derived_symbol(id, "");
    }

    fn derived_symbol(&mut self, id: SymbolId, suffix: &str) {
        self.name.clear();
        self.unit.write_name(&mut self.name, id);
        self.name.extend_from_slice(suffix.as_bytes());
        write_name(&mut self.out, &self.name);
    }

    fn directive(&mut self, directive: &str, id: SymbolId, rest: impl std::fmt::Display) {
        put!(&mut self.out, "\t{directive}\t");
        self.symbol(id);
        put!(&mut self.out, "{rest}\n");
    }

    fn label(&mut self, id: SymbolId, suffix: &str, align_log2: u8) {
        if align_log2 != 0 {
            put!(&mut self.out, "\t.p2align {align_log2}\n");
        }
        self.derived_symbol(id, suffix);
        self.raw(b":\n");
    }

    fn enter(&mut self, section: &Section) {
        let mut directive = b"\t".to_vec();
        if matches!(&section.name[..], b".text" | b".data" | b".bss") {
            directive.extend_from_slice(&section.name);
        } else if self.is_darwin {
            directive.extend_from_slice(b".section\t");
            section.describe_for_apple(&mut directive);
        } else {
            directive.extend_from_slice(b".section\t");
            write_name(&mut directive, &section.name);
            let letters = [
                (elf::SHF_ALLOC, 'a'),
                (elf::SHF_WRITE, 'w'),
                (elf::SHF_EXECINSTR, 'x'),
                (elf::SHF_TLS, 'T'),
                (elf::SHF_GNU_RETAIN, 'R'),
            ];
            let flags: String =
                letters.iter().filter(|(flag, _)| section.flags.0 & flag.0 != 0).map(|pair| pair.1).collect();
            // The assembler knows the type from the name.
            put!(&mut directive, ",\"{flags}{}", if section.is_merged() { "MS\",@progbits,1" } else { "\"" });
        }
        directive.push(b'\n');
        if directive != self.section {
            self.raw(&directive);
            self.section = directive;
        }
    }

    fn apple_binding(&mut self, kept: &Kept) {
        let is_seen = kept.is_defined && kept.linkage != Linkage::Internal;
        let is_weak = kept.linkage == Linkage::Weak;
        let directives = [
            (".globl", is_seen),
            (if kept.is_defined { ".weak_definition" } else { ".weak_reference" }, is_weak),
            (".private_extern", is_seen && matches!(kept.visibility, Visibility::Hidden | Visibility::Internal)),
            (".no_dead_strip", kept.is_defined && self.unit.symbols[kept.id].has(SymbolFlags::USED)),
        ];
        directives.into_iter().filter(|pair| pair.1).for_each(|(directive, _)| self.directive(directive, kept.id, ""));
    }

    fn binding(&mut self, kept: &Kept) {
        if self.is_darwin {
            return self.apple_binding(kept);
        }
        match kept.linkage {
            Linkage::Weak => self.directive(".weak", kept.id, ""),
            Linkage::External if kept.is_defined => self.directive(".globl", kept.id, ""),
            Linkage::External => {}
            Linkage::Internal => return,
        }
        match kept.visibility {
            Visibility::Default => {}
            Visibility::Protected => self.directive(".protected", kept.id, ""),
            Visibility::Hidden => self.directive(".hidden", kept.id, ""),
            Visibility::Internal => self.directive(".internal", kept.id, ""),
        }
    }

    /// The functions that have a listing and the `asm`s at file scope, in source order.
    fn code(&mut self) -> Result<(), Error> {
        let writer = self.unit.writer;
        let mut assembly = writer.assembly.iter().peekable();
        for place in 0..=writer.functions.len() {
            while let Some(next) = assembly.next_if(|next| next.functions_before == place) {
                // One `asm` may choose a section for the next.
                if !self.section.is_empty() {
                    self.enter(&Section::usual(self.unit.target(), b".text"));
                }
                self.origins.push((self.out.len(), next.loc));
                let [before, after] = if writer.settings.intel_syntax {
                    [".intel_syntax noprefix\n\t", "\n\t.att_syntax"]
                } else {
                    [""; 2]
                };
                self.raw(
                    &[
                        b"#APP\n\t",
                        before.as_bytes(),
                        &writer.text[next.text.clone()],
                        after.as_bytes(),
                        b"\n#NO_APP\n",
                    ]
                    .concat(),
                );
                self.section.clear();
            }
            let function = writer.functions.get(place);
            if let Some(function) =
                function.filter(|function| !function.listing.is_empty() && self.unit.keeps(function))
            {
                self.function(function)?;
            }
        }
        Ok(())
    }

    fn function(&mut self, function: &Function) -> Result<(), Error> {
        let (unit, id) = (self.unit, function.symbol);
        let listing = &unit.writer.text[function.listing.clone()];
        let end_of_code = memchr::memmem::rfind(listing, START_OF_CONSTANTS).unwrap_or(listing.len());
        let (code, constants) = listing.split_at(end_of_code);
        self.origins.push((self.out.len(), unit.symbols[id].loc));
        self.enter(&unit.section(id, &unit.placement(id))?);
        unit.definition(id).into_iter().for_each(|kept| self.binding(kept));
        if !self.is_darwin {
            self.directive(".type", id, ", @function");
        }
        self.label(id, "", function.align_log2.max(unit.symbols[id].align_log2));
        if unit.writer.settings.unwind_tables {
            self.raw(b"\t.cfi_startproc\n");
            self.listing(code);
            self.raw(b"\t.cfi_endproc\n");
        } else {
            let lines = code.split_inclusive(|&byte| byte == b'\n');
            lines.filter(|line| !line.starts_with(b"\t.cfi_")).for_each(|line| self.listing(line));
        }
        ExtraTarget::End(id).write_label(&mut self.out, self.is_darwin);
        self.raw(b":\n");
        if !self.is_darwin {
            self.raw(b"\t.size\t");
            self.symbol(id);
            self.raw(b", .-");
            self.symbol(id);
            self.raw(b"\n");
        }
        if let Some(constants) = constants.strip_prefix(START_OF_CONSTANTS) {
            self.enter(&unit.section(id, &unit.constants_placement(id))?);
            if self.is_darwin {
                put!(&mut self.out, "\t.p2align {}\n{}:\n", function.constants_align_log2, constants_name(id));
            }
            self.listing(constants);
        }
        Ok(())
    }

    fn listing(&mut self, listing: &[u8]) {
        for (plain, symbol) in split_symbols(listing) {
            self.raw(plain);
            symbol.into_iter().for_each(|symbol| self.symbol(symbol));
        }
    }

    fn object(&mut self, kept: &Kept, symbol: &'a Symbol) -> Result<(), Error> {
        let (unit, id, align_log2) = (self.unit, kept.id, symbol.align_log2);
        let (bytes, size) = unit.contents(symbol);
        self.binding(kept);
        if unit.is_common(kept) {
            let align = if self.is_darwin { align_log2.into() } else { 1u64 << align_log2 };
            self.directive(".comm", id, format_args!(", {size}, {align}"));
            return Ok(());
        }
        let section = unit.section(id, &unit.placement(id))?;
        let suffix = if unit.has_descriptor(symbol) { FIRST_VALUE } else { "" };
        if self.is_darwin && section.is_zeros() && super::unit::is_zero(symbol) {
            let directive: [&[u8]; 3] =
                if suffix.is_empty() { [b"\t.zerofill\t", &section.name, b","] } else { [b"\t.tbss\t", b"", b""] };
            self.raw(&directive.concat());
            self.derived_symbol(id, suffix);
            put!(&mut self.out, ",{size},{align_log2}\n");
        } else {
            self.enter(&section);
            if !unit.is_temporary(id) && !self.is_darwin {
                self.directive(".type", id, ", @object");
                self.directive(".size", id, format_args!(", {size}"));
            }
            self.label(id, suffix, align_log2);
            self.contents(symbol, if section.is_zeros() && super::unit::is_zero(symbol) { &[] } else { bytes }, size);
        }
        if unit.has_descriptor(symbol) {
            self.enter(&Section::usual(unit.target(), b".tlv"));
            self.label(id, "", 3);
            put!(&mut self.out, "\t.quad\t{THREAD_BOOTSTRAP}, 0, ");
            self.derived_symbol(id, suffix);
            self.raw(b"\n");
        }
        Ok(())
    }

    fn contents(&mut self, symbol: &Symbol, bytes: &[u8], size: u64) {
        let mut done = 0;
        for reference in symbol.data.iter().flat_map(|data| &data.references) {
            self.plain_bytes(bytes, done, reference.offset);
            self.start_number(reference.size);
            self.symbol(reference.target);
            if let Some(minus) = reference.minus {
                self.raw(b"-");
                self.symbol(minus);
            }
            self.end_number(reference.addend);
            done = reference.offset + u64::from(reference.size.min(8));
        }
        self.plain_bytes(bytes, done, size);
    }

    fn extra(&mut self, mut extra: ExtraSection) {
        self.enter(&extra.section(self.unit.target()));
        ExtraTarget::Section(extra.name).write_label(&mut self.out, self.is_darwin);
        self.raw(b":\n");
        extra.references.sort_by_key(|reference| reference.offset);
        let mut done = 0;
        for reference in extra.references {
            self.plain_bytes(&extra.bytes, done, reference.offset.into());
            self.start_number(reference.size);
            match reference.target {
                ExtraTarget::Symbol(id) | ExtraTarget::TlsOffset(id) => self.symbol(id),
                // In Mach-O these hold offsets, which the linker leaves alone.
                ExtraTarget::Section(_) if self.is_darwin => self.raw(b"0"),
                target => target.write_label(&mut self.out, self.is_darwin),
            }
            if matches!(reference.target, ExtraTarget::TlsOffset(_)) && !self.is_darwin {
                self.raw(b"@dtpoff");
            }
            self.end_number(reference.addend);
            done = u64::from(reference.offset) + u64::from(reference.size);
        }
        self.plain_bytes(&extra.bytes, done, extra.bytes.len() as u64);
    }

    fn start_number(&mut self, size: u8) {
        put!(&mut self.out, "\t{}\t", [".byte", ".short", ".long", ".quad"][size.min(8).trailing_zeros() as usize]);
    }

    fn end_number(&mut self, addend: i64) {
        if addend != 0 {
            put!(&mut self.out, "{addend:+}");
        }
        self.raw(b"\n");
    }

    fn plain_bytes(&mut self, bytes: &[u8], start: u64, end: u64) {
        let given = &bytes[bytes.len().min(start as usize)..bytes.len().min(end as usize)];
        write_bytes(&mut self.out, given);
        let zeros = end - start - given.len() as u64;
        if zeros != 0 {
            put!(&mut self.out, "\t.zero\t{zeros}\n");
        }
    }

    /// Aliases, what is known of undefined symbols, and the labels of code that was dropped.
    fn other_symbols(&mut self) -> Result<(), Error> {
        let (unit, mut defined_labels) = (self.unit, BitSet::default());
        for function in unit.writer.functions.iter().filter(|function| unit.keeps(function)) {
            unit.writer.labels[function.labels.clone()].iter().for_each(|&(label, _)| _ = defined_labels.insert(label));
        }
        for kept in &unit.kept {
            let symbol = &unit.symbols[kept.id];
            match symbol.details().alias {
                Some(Alias::Indirect(_)) if self.is_darwin => {
                    return Err(unit.fault(kept.id, "is an indirect function, which Mach-O does not have"));
                }
                Some(alias @ (Alias::Of(target) | Alias::Indirect(target))) => {
                    self.binding(kept);
                    if alias == Alias::Indirect(target) {
                        self.directive(".type", kept.id, ", @gnu_indirect_function");
                    }
                    self.raw(b"\t.set\t");
                    self.symbol(kept.id);
                    self.raw(b", ");
                    self.symbol(target);
                    self.raw(b"\n");
                }
                _ if symbol.kind == SymbolKind::Label && !defined_labels.contains(kept.id) => {
                    self.enter(&Section::usual(self.unit.target(), b".text"));
                    self.label(kept.id, "", 0);
                }
                _ if kept.is_defined || symbol.has(SymbolFlags::SCOPED_NAME) => {}
                _ => self.binding(kept),
            }
        }
        Ok(())
    }
}
