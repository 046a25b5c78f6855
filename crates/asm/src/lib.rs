//! The assembler of briskcc: directives, labels and macros, in the language of GNU as.
//!
//! It reads its text once. Bytes of a known size go straight into their section; a branch, an alignment
//! or a `.org` leaves a gap, and a value that is not known yet leaves a fixup. At the end `layout` sizes
//! the gaps, and `finish` fills in the fixups and makes the [`Object`]. Instructions are read by an
//! [`InstructionSet`], which calls back for expressions and to emit bytes.

mod apple;
mod cursor;
mod data;
mod debug;
mod directives;
pub mod emit;
mod expression;
mod finish;
mod frames;
mod layout;
mod lines;
mod macros;
mod reader;
mod sections;
mod symbols;
mod words;

use std::path::PathBuf;

use brisk_object::{Error, Object, RelocationKind};
use brisk_target::Target;
pub use cursor::{Cursor, lower_case};
pub use expression::{Expression, Suffix};
pub use layout::Opcode;

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Where `.include` and `.incbin` look, after the working directory.
    pub include_directories: Vec<PathBuf>,
    /// The symbols of `--defsym`.
    pub definitions: Vec<(String, i64)>,
    /// What to ask for if the text has no `.note.GNU-stack`.
    pub executable_stack: bool,
    /// Asks for debugging information that leads to the lines of the text itself.
    pub debug_origin: Option<Origin>,
}

/// The name of the text, and the working directory.
#[derive(Clone, Debug)]
pub struct Origin {
    pub file: String,
    pub directory: String,
}

pub trait InstructionSet {
    /// Assembles the statement at the cursor.
    fn instruction(&mut self, assembler: &mut Assembler, cursor: &mut Cursor) -> Result;

    /// Returns whether the directive, whose name is in lower case, is one of the instruction set's own.
    fn directive(&mut self, assembler: &mut Assembler, name: &[u8], cursor: &mut Cursor) -> Result<bool>;

    /// Reads a register, if one is next, and returns its number in unwind tables.
    fn dwarf_register(&self, cursor: &mut Cursor) -> Option<u8>;

    /// Makes the instruction for the call of [`Assembler::emit_late`] with this number, if the value fits it.
    fn encode_late(&self, _number: usize, _value: i64) -> Option<u32> {
        None
    }
}

/// Bytes whose value comes from an expression.
struct Fixup {
    position: sections::Position,
    value: Expression,
    bytes: u8,
    kind: RelocationKind,
    line: u32,
}

pub struct Assembler<'a> {
    options: &'a Options,
    object: Object,
    reader: reader::Reader<'a>,
    macros: macros::Macros,
    symbols: symbols::Symbols,
    nodes: Vec<expression::Node>,
    sections: sections::Sections,
    fixups: Vec<Fixup>,
    frames: frames::Frames,
    lines: lines::Lines,
    words: words::Words,
}

pub fn assemble(
    text: &[u8],
    target: Target,
    options: &Options,
    instructions: &mut dyn InstructionSet,
) -> Result<Object> {
    let object = Object::new(target);
    let (macros, symbols, nodes, sections, fixups, frames, lines, words) = Default::default();
    let reader = reader::Reader::new(text, &target);
    let mut assembler =
        Assembler { options, object, reader, macros, symbols, nodes, sections, fixups, frames, lines, words };
    match assembler.run(instructions) {
        Ok(()) => Ok(assembler.object),
        Err(error) => Err(assembler.reader.locate(error)),
    }
}

impl Assembler<'_> {
    fn run(&mut self, instructions: &mut dyn InstructionSet) -> Result {
        self.enter_named(b".text", 0);
        for (name, value) in &self.options.definitions {
            self.assign(name.as_bytes(), Expression::constant(*value))?;
        }
        let mut statement = Vec::new();
        while self.reader.next(&mut statement)? {
            self.statement(&mut Cursor::new(&statement), instructions).map_err(|error| {
                const LONGEST_QUOTE: usize = 200;
                let (quoted, rest) = statement.split_at(statement.len().min(LONGEST_QUOTE));
                let text = String::from_utf8_lossy(quoted.trim_ascii()).replace('\t', " ")
                    + if rest.is_empty() { "" } else { "..." };
                Error { message: format!("{} in '{}'", error.message, text.escape_debug()), ..error }
            })?;
        }
        self.macros.check_end()?;
        self.finish(instructions)
    }

    fn statement(&mut self, cursor: &mut Cursor, instructions: &mut dyn InstructionSet) -> Result {
        let is_skipping = self.macros.is_skipping();
        let (start, name) = loop {
            let start = *cursor;
            let name = cursor.name()?.unwrap_or_default();
            if name.is_empty() || !cursor.eat(b':') {
                break (start, name);
            }
            if !is_skipping {
                self.define_label(&name)?;
            }
        };
        if !is_skipping && !name.is_empty() && cursor.eat(b'=') {
            cursor.eat(b'=');
            self.assignment(&name, cursor)?;
        } else if name.starts_with(b".") {
            let name = name.to_ascii_lowercase();
            if !self.conditional(&name, cursor)? && !is_skipping && !self.invoke_macro(&name, cursor)? {
                self.directive(&name, cursor, instructions)?;
            }
        } else if !is_skipping && !self.invoke_macro(&name, cursor)? {
            *cursor = start;
            if !cursor.is_at_end() {
                self.note_own_line();
                // In Mach-O any section may hold code.
                if self.object.target.is_macos() {
                    self.present_section().flags |= object::elf::SHF_EXECINSTR;
                }
                instructions.instruction(self, cursor)?;
            }
        }
        if is_skipping { Ok(()) } else { cursor.expect_end() }
    }

    /// Adds bytes to the present section.
    #[inline]
    pub fn emit(&mut self, bytes: &[u8]) {
        self.sections.present().bytes.extend_from_slice(bytes);
    }

    /// Says that `bytes` bytes, which start `distance` before the end of what was emitted, hold this value.
    pub fn fix(&mut self, distance: u8, bytes: u8, value: Expression, kind: RelocationKind) {
        let mut position = self.sections.position();
        position.offset -= u64::from(distance);
        self.fixups.push(Fixup { position, value, bytes, kind, line: self.reader.line });
    }
}
