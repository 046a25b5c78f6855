//! `.file` and `.loc`, with which a compiler's assembly says where its code comes from. They become
//! `.debug_line`: a table of files, and for each section a program that lists addresses with their
//! source lines (DWARF 5, section 6.2).

use brisk_object::{Error, Field, RelocationKind, Target};
use gimli::constants::*;

use crate::sections::Position;
use crate::{Assembler, Cursor, Expression, Result, data};

#[derive(Clone, Copy)]
struct Row {
    position: Position,
    file: i64,
    line: i64,
    column: i64,
    discriminator: i64,
    is_statement: bool,
    /// An opcode that marks this row, such as the end of a prologue.
    mark: Option<DwLns>,
    /// How many rows came before it at the same address.
    view: i64,
}

#[derive(Default)]
pub(crate) struct Lines {
    /// By number. Only DWARF 5 has a file zero.
    files: Vec<Vec<u8>>,
    /// The directory of the compilation, which comes with file zero.
    directory: Option<Vec<u8>>,
    rows: Vec<Row>,
    /// Each instruction's place and line, under `-g`.
    instructions: Vec<(Position, u32)>,
}

impl Assembler<'_> {
    /// `.file NUMBER ["directory"] "name" [md5 SUM]`
    pub(crate) fn numbered_file(&mut self, cursor: &mut Cursor) -> Result {
        const MOST_FILES: usize = 1 << 20;
        let number = usize::try_from(self.constant(cursor)?).ok().filter(|&number| number < MOST_FILES);
        let number = number.ok_or_else(|| Error::invalid("the file's number is out of range"))?;
        let (mut name, mut directory) = (cursor.string()?, Vec::new());
        if cursor.peek() == Some(b'"') {
            directory = std::mem::replace(&mut name, cursor.string()?);
        }
        if cursor.eat_word("md5") {
            cursor.word();
        }
        if number == 0 {
            self.lines.directory = Some(directory);
        } else if !directory.is_empty() && !name.starts_with(b"/") {
            name = [directory, name].join(&b'/');
        }
        let files = &mut self.lines.files;
        files.resize(files.len().max(number + 1), b"?".to_vec());
        files[number] = name;
        Ok(())
    }

    /// `.loc FILE LINE [COLUMN] [OPTION...]`
    pub(crate) fn location(&mut self, cursor: &mut Cursor) -> Result {
        let (position, last) = (self.sections.position(), self.lines.rows.last().copied());
        let (file, line) = (self.constant(cursor)?, self.constant(cursor)?);
        let column = if cursor.peek().is_some_and(|next| next.is_ascii_digit()) { self.constant(cursor)? } else { 0 };
        let view = last.filter(|last| last.position == position).map_or(0, |last| last.view + 1);
        let is_statement = last.is_none_or(|last| last.is_statement);
        let mut row = Row { position, file, line, column, discriminator: 0, is_statement, mark: None, view };
        while !cursor.is_at_end() {
            match cursor.word() {
                b"is_stmt" => row.is_statement = self.constant(cursor)? != 0,
                b"discriminator" => row.discriminator = self.constant(cursor)?,
                b"basic_block" => row.mark = Some(DW_LNS_set_basic_block),
                b"prologue_end" => row.mark = Some(DW_LNS_set_prologue_end),
                b"epilogue_begin" => row.mark = Some(DW_LNS_set_epilogue_begin),
                b"view" if cursor.eat(b'-') | cursor.eat_word("0") => row.view = 0,
                b"view" => self.assign(cursor.word(), Expression::constant(view))?,
                _ => return Err(Error::unknown("unknown option")),
            }
        }
        self.lines.rows.push(row);
        Ok(())
    }

    pub(crate) fn note_own_line(&mut self) {
        if self.options.debug_origin.is_some() && self.lines.files.is_empty() {
            self.lines.instructions.push((self.sections.position(), self.reader.line));
        }
    }

    pub(crate) fn write_lines(&mut self) {
        let Lines { mut files, directory, mut rows, instructions } = std::mem::take(&mut self.lines);
        if let Some(origin) =
            self.options.debug_origin.as_ref().filter(|_| files.is_empty() && !instructions.is_empty())
        {
            files.push(Vec::new());
            for (position, line) in instructions {
                let (name, line) = self.reader.marked(line).unwrap_or((&origin.file, line));
                let file = files.iter().rposition(|known| known == name.as_bytes()).unwrap_or(files.len());
                files.extend((file == files.len()).then(|| name.into()));
                let (file, line) = (file as i64, line.into());
                rows.push(Row {
                    position,
                    file,
                    line,
                    column: 0,
                    discriminator: 0,
                    is_statement: true,
                    mark: None,
                    view: 0,
                });
            }
            let section = self.object.section_named(b".debug_line");
            self.describe_unit(origin, (section, self.object.sections[section as usize].size()));
        }
        if files.is_empty() {
            return;
        }
        let section = self.object.section_named(b".debug_line");
        let mut bytes = std::mem::take(&mut self.object.sections[section as usize].bytes);
        // A text that has its own table keeps it.
        if bytes.is_empty() || !rows.is_empty() {
            let start = bytes.len();
            write_header(&mut bytes, &files, directory.as_deref());
            rows.retain(|row| row.line != 0);
            rows.sort_by_key(|row| self.sections.address(row.position));
            let home = |row: &Row| self.sections.address(row.position).0;
            let sequences: Vec<_> = rows.chunk_by(|a, b| home(a) == home(b)).collect();
            sequences.into_iter().for_each(|rows| self.write_sequence(&mut bytes, section, rows));
            let length = (bytes.len() - start - 4) as u32;
            bytes[start..][..4].copy_from_slice(&length.to_le_bytes());
        }
        self.object.sections[section as usize].bytes = bytes;
    }

    fn write_sequence(&mut self, program: &mut Vec<u8>, section: u32, rows: &[Row]) {
        let (home, mut reached) = self.sections.address(rows[0].position);
        let change = |program: &mut Vec<u8>, opcode: DwLns, operand: i64| {
            program.push(opcode.0);
            program.extend(data::leb128(operand, opcode == DW_LNS_advance_line).bytes());
        };
        let mut is_first = true;
        let mut last = Row { file: 1, line: 1, column: 0, is_statement: true, ..rows[0] };
        for &row in rows {
            let address = self.sections.address(row.position).1;
            // Setting the address starts the count of views again.
            if std::mem::take(&mut is_first) || address == reached && row.view == 0 {
                program.extend([0, 9, DW_LNE_set_address.0]);
                let (offset, kind, target) = (program.len() as u64, RelocationKind::Absolute64, Target::Section(home));
                self.object.fields.push(Field { section, offset, kind, target, minus: None, addend: address as i64 });
                program.extend([0; 8]);
            }
            let (bytes, lines) = ((address - reached) as i64, row.line.wrapping_sub(last.line));
            let steps = [
                (DW_LNS_set_file, row.file, row.file != last.file),
                (DW_LNS_set_column, row.column, row.column != last.column),
                (DW_LNS_advance_line, lines, lines != 0),
                (DW_LNS_advance_pc, bytes, bytes != 0),
            ];
            steps.into_iter().filter(|step| step.2).for_each(|(opcode, operand, _)| change(program, opcode, operand));
            if row.discriminator != 0 {
                let number = data::leb128(row.discriminator, false);
                program.extend([0, number.len() as u8 + 1, DW_LNE_set_discriminator.0].iter().chain(number.bytes()));
            }
            let negation = (row.is_statement != last.is_statement).then_some(DW_LNS_negate_stmt);
            program.extend([negation, row.mark, Some(DW_LNS_copy)].iter().flatten().map(|opcode| opcode.0));
            (last, reached) = (row, address);
        }
        change(program, DW_LNS_advance_pc, self.object.sections[home as usize].size().saturating_sub(reached) as i64);
        program.extend([0, 1, DW_LNE_end_sequence.0]);
    }
}

/// Leaves the length of the whole at zero.
fn write_header(bytes: &mut Vec<u8>, files: &[Vec<u8>], directory: Option<&[u8]>) {
    /// One operation of one byte, rows that are statements, the unused special opcodes, and each standard one's operand count.
    const RULES: [u8; 18] = [1, 1, 1, 0, 1, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
    let mut rest = RULES.to_vec();
    let version: &[u8] = if let Some(directory) = directory {
        let only_paths = [1, DW_LNCT_path.0 as u8, DW_FORM_string.0 as u8];
        rest.extend(
            [&only_paths[..], &[1], directory, &[0], &only_paths, data::leb128(files.len() as i64, false).bytes()]
                .concat(),
        );
        files.iter().for_each(|name| rest.extend(name.iter().chain(&[0])));
        &[5, 0, 8, 0]
    } else {
        rest.push(0);
        files[1..].iter().for_each(|name| rest.extend(name.iter().chain(&[0; 4])));
        rest.push(0);
        &[4, 0]
    };
    bytes.extend([&[0; 4], version, &(rest.len() as u32).to_le_bytes(), &rest].concat());
}
