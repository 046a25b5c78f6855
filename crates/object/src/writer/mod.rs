//! The writer of a unit. It keeps each function's fragment in a few shared buffers, and does everything
//! else at the end, when the symbol table is final: `unit` finds what is kept and what it is called,
//! and then `text` prints it or `binary` lays it out.
//!
//! Where a unit has assembly, that and the functions that contain some are printed in source order and
//! given to the assembler. The rest is added to the object that comes back.

mod binary;
mod text;
mod unit;

use std::ops::Range;

use brisk_base::{Loc, Names};
use brisk_symbols::{SymbolId, SymbolTable};
use brisk_target::{CodeOptions, Position, Target};

use crate::{Describe, Error, Fragment, Object, Output, Relocation, write_advance, write_padding};
use unit::Unit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Object,
    /// Every fragment must then have a listing.
    Assembly,
}

/// The assembler of the target.
pub type Assemble<'a> = &'a dyn Fn(&[u8]) -> Result<Object, Error>;

const PRODUCER: &str = concat!("briskcc ", env!("CARGO_PKG_VERSION"));

/// Where a function's parts are in the writer's buffers.
struct Function {
    symbol: SymbolId,
    align_log2: u8,
    constants_align_log2: u8,
    code: Range<usize>,
    constants: Range<usize>,
    /// Those of the code come first.
    relocations: Range<usize>,
    code_relocation_count: usize,
    labels: Range<usize>,
    unwind: Range<usize>,
    listing: Range<usize>,
}

/// An `asm` at file scope.
struct FileAssembly {
    functions_before: usize,
    text: Range<usize>,
    loc: Loc,
}

#[derive(Clone, Copy)]
struct Settings {
    target: Target,
    format: Format,
    is_position_independent: bool,
    intel_syntax: bool,
    unwind_tables: bool,
    function_sections: bool,
    data_sections: bool,
    /// The bits of the machine's `GNU_PROPERTY_*_FEATURE_1_AND`: which kinds of control-flow protection the code keeps to.
    protection: u8,
}

pub struct Writer {
    settings: Settings,
    functions: Vec<Function>,
    /// Laid out as `.text` will be if every function is kept there.
    code: Vec<u8>,
    constants: Vec<u8>,
    relocations: Vec<Relocation>,
    labels: Vec<(SymbolId, u32)>,
    unwind: Vec<u8>,
    text: Vec<u8>,
    assembly: Vec<FileAssembly>,
}

#[inline]
fn append<T: Copy>(buffer: &mut Vec<T>, items: &[T]) -> Range<usize> {
    buffer.extend_from_slice(items);
    buffer.len() - items.len()..buffer.len()
}

impl Writer {
    pub fn for_target(target: Target, options: &CodeOptions, format: Format) -> Self {
        let settings = Settings {
            target,
            format,
            is_position_independent: options.position != Position::Fixed || target.is_macos(),
            intel_syntax: options.intel_syntax,
            unwind_tables: options.unwind_tables,
            // Apple's linker takes sections apart by itself.
            function_sections: options.function_sections && !target.is_macos(),
            data_sections: options.data_sections && !target.is_macos(),
            protection: u8::from(options.branch_protection) | u8::from(options.return_protection) << 1,
        };
        let (functions, code, constants, relocations, labels, unwind, text, assembly) = Default::default();
        Self { settings, functions, code, constants, relocations, labels, unwind, text, assembly }
    }

    pub fn add(&mut self, function: SymbolId, fragment: &Fragment) {
        let padding = self.code.len().wrapping_neg() & ((1 << fragment.align_log2) - 1);
        let arch = self.settings.target.arch;
        write_padding(arch, &mut self.code, padding);
        let (unwind_start, mut reached) = (self.unwind.len(), 0);
        for &(offset, change) in if self.settings.unwind_tables { &fragment.unwind[..] } else { &[] } {
            write_advance(arch, &mut self.unwind, offset - std::mem::replace(&mut reached, offset));
            change.encode(&mut self.unwind);
        }
        let first_relocation = append(&mut self.relocations, &fragment.code.relocations).start;
        self.functions.push(Function {
            symbol: function,
            align_log2: fragment.align_log2,
            constants_align_log2: fragment.constants_align_log2,
            code: append(&mut self.code, &fragment.code.bytes),
            constants: append(&mut self.constants, &fragment.constants.bytes),
            relocations: first_relocation..append(&mut self.relocations, &fragment.constants.relocations).end,
            code_relocation_count: fragment.code.relocations.len(),
            labels: append(&mut self.labels, &fragment.labels),
            unwind: unwind_start..self.unwind.len(),
            listing: append(&mut self.text, &fragment.listing),
        });
    }

    /// Adds an `asm` at file scope. It must be called in source order, between the functions.
    pub fn add_assembly(&mut self, text: &[u8], loc: Loc) {
        let text = append(&mut self.text, text.split(|&byte| byte == 0).next().unwrap_or(text));
        self.assembly.push(FileAssembly { functions_before: self.functions.len(), text, loc });
    }

    pub fn finish(
        self,
        symbols: &SymbolTable,
        names: &Names,
        source_name: &[u8],
        assemble: Assemble,
    ) -> Result<Output, Error> {
        self.finish_described(symbols, names, source_name, assemble, &mut |_| Vec::new())
    }

    /// The same, with extra sections.
    pub fn finish_described(
        mut self,
        symbols: &SymbolTable,
        names: &Names,
        source_name: &[u8],
        assemble: Assemble,
        describe: Describe,
    ) -> Result<Output, Error> {
        let code = std::mem::take(&mut self.code);
        let unit = Unit::settle(&self, symbols, names)?;
        let extras = describe(&|id| unit.definition(id).is_some());
        if self.settings.format == Format::Assembly {
            return Ok(text::whole(&unit, source_name, extras)?.into());
        }
        let mut object = text::assemble_listings(&unit, assemble)?;
        object.source_name = source_name.to_vec();
        binary::write(&unit, object, code, extras)
    }
}
