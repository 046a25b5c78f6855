//! The line program: one sequence for each function.

use brisk_base::Loc;
use gimli::write::{AttributeValue, FileId, LineProgram, LineString, UnitEntryId};
use gimli::{DwAt, LineEncoding, constants as dw};

use crate::{Builder, Code};

impl Builder<'_> {
    pub(crate) fn start_line_program(&mut self) {
        let [directory, source] =
            [&self.options.directory, self.options.source].map(|path| LineString::String(self.options.mapped(path)));
        let encoding = self.dwarf.unit.encoding();
        self.dwarf.unit.line_program =
            LineProgram::new(encoding, LineEncoding::default(), directory, None, source, None);
    }

    fn file_and_line(&mut self, loc: Loc) -> Option<(FileId, u64)> {
        let (file, line) = Some(self.sources.line(loc)).filter(|&(_, line)| line != 0)?;
        let file = *self.files.entry(file).or_insert_with(|| {
            let program = &mut self.dwarf.unit.line_program;
            let name = LineString::String(self.options.mapped(self.sources.file_name(file)));
            program.add_file(name, program.default_directory(), None)
        });
        Some((file, line.into()))
    }

    pub(crate) fn set_place(&mut self, entry: UnitEntryId, [file_attribute, line_attribute]: [DwAt; 2], loc: Loc) {
        if let Some((file, line)) = self.file_and_line(loc) {
            self.set(entry, file_attribute, AttributeValue::FileIndex(Some(file)));
            self.set_number(entry, line_attribute, line);
        }
    }

    pub(crate) fn set_declared_at(&mut self, entry: UnitEntryId, loc: Loc) {
        self.set_place(entry, [dw::DW_AT_decl_file, dw::DW_AT_decl_line], loc);
    }

    pub(crate) fn add_lines(&mut self, code: &Code) {
        let header = self.unit.symbols[code.symbol].loc;
        let first = code.info.site(Loc(1)).map_or(header, |site| site.loc);
        let Some(mut current) = self.file_and_line(first) else { return };
        let start = self.addresses.symbol(code.symbol, 0);
        self.dwarf.unit.line_program.begin_sequence(Some(start));
        self.add_row(current, 0, false);
        let mut in_prologue = true;
        for (number, &(offset, location)) in code.marks.iter().enumerate() {
            let is_empty =
                code.size.is_some_and(|size| code.marks.get(number + 1).map_or(size, |next| next.0) == offset);
            let Some(site) = code.info.site(location).filter(|site| !(is_empty || in_prologue && site.loc == first))
            else {
                continue;
            };
            let Some(place) = self.file_and_line(site.loc).filter(|&place| place != current || in_prologue) else {
                continue;
            };
            if code.size.is_none() {
                let address = self.addresses.mark(code, number);
                self.dwarf.unit.line_program.set_address(address);
            }
            self.add_row(place, code.size.map_or(0, |_| offset), in_prologue && !self.options.optimized);
            (current, in_prologue) = (place, false);
        }
        if code.size.is_none() {
            let end = self.addresses.mark(code, code.marks.len());
            self.dwarf.unit.line_program.set_address(end);
        }
        self.dwarf.unit.line_program.end_sequence(code.size.unwrap_or(0).into());
    }

    fn add_row(&mut self, (file, line): (FileId, u64), offset: u32, ends_prologue: bool) {
        let row = self.dwarf.unit.line_program.row();
        (row.file, row.line, row.address_offset, row.prologue_end) = (file, line, offset.into(), ends_prologue);
        self.dwarf.unit.line_program.generate_row();
    }
}
