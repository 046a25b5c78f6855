//! `-g` for an assembly file: each instruction gets the line that it is written on, and the object gets
//! the least unit of debugging information that leads a debugger to those lines. A text that has `.file`
//! and `.loc` of its own describes itself.

use brisk_object::{Field, RelocationKind, Target};
use gimli::constants::*;

use crate::{Assembler, Origin};

impl Assembler<'_> {
    /// `lines` is where the table of lines starts: a section and an offset.
    pub(crate) fn describe_unit(&mut self, origin: &Origin, lines: (u32, u64)) {
        let [ranges, abbreviations, info] =
            [".debug_ranges", ".debug_abbrev", ".debug_info"].map(|name| self.object.section_named(name.as_bytes()));
        let [ranges, abbreviations] =
            [ranges, abbreviations].map(|section| (section, self.object.sections[section as usize].size()));
        for section in 0..self.object.sections.len() as u32 {
            let code = &self.object.sections[section as usize];
            for offset in (code.is_code() && code.size() != 0).then_some([0, code.size()]).into_iter().flatten() {
                self.add_address(ranges.0, 8, (section, offset));
            }
        }
        self.add_bytes(ranges.0, &[0; 16]);

        let attributes = [
            (DW_AT_stmt_list, DW_FORM_sec_offset),
            (DW_AT_ranges, DW_FORM_sec_offset),
            (DW_AT_low_pc, DW_FORM_addr),
            (DW_AT_language, DW_FORM_data2),
            (DW_AT_name, DW_FORM_string),
            (DW_AT_comp_dir, DW_FORM_string),
        ];
        let attributes = attributes.map(|(name, form)| [name.0 as u8, form.0 as u8]);
        self.add_bytes(
            abbreviations.0,
            &[&[1, DW_TAG_compile_unit.0 as u8, DW_CHILDREN_no.0], attributes.as_flattened(), &[0; 3]].concat(),
        );

        let (name, directory) = (origin.file.as_bytes(), origin.directory.as_bytes());
        let last = [&[0; 8][..], &DW_LANG_Mips_Assembler.0.to_le_bytes(), name, &[0], directory, &[0]].concat();
        // The length, DWARF 4, the abbreviations, the size of an address, and the unit's entry.
        self.add_bytes(info, &[&(16 + last.len() as u32).to_le_bytes()[..], &[4, 0]].concat());
        self.add_address(info, 4, abbreviations);
        self.add_bytes(info, &[8, 1]);
        self.add_address(info, 4, lines);
        self.add_address(info, 4, ranges);
        self.add_bytes(info, &last);
    }

    fn add_bytes(&mut self, section: u32, bytes: &[u8]) {
        self.object.sections[section as usize].bytes.extend_from_slice(bytes);
    }

    fn add_address(&mut self, section: u32, bytes: u8, (home, addend): (u32, u64)) {
        let (offset, kind) = (self.object.sections[section as usize].size(), RelocationKind::plain(bytes, false));
        self.object.fields.push(Field {
            section,
            offset,
            kind,
            target: Target::Section(home),
            minus: None,
            addend: addend as i64,
        });
        self.add_bytes(section, &[0; 8][..bytes.into()]);
    }
}
