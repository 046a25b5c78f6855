//! One function's machine code, before anything about its place is known.
//!
//! A fragment names other things only by [`SymbolId`], and its own parts only by offset, so it can be
//! made on any thread and in any order. The [`Writer`](crate::Writer) decides at the end of the unit
//! whether it is kept, which section it goes in and what each symbol is called.

use brisk_base::Loc;
use brisk_symbols::SymbolId;

use crate::{Cfi, RelocationKind, put};

#[derive(Clone, Debug, Default)]
pub struct Fragment {
    pub align_log2: u8,
    pub code: Piece,
    /// Read-only data that only this function uses: constants and jump tables.
    pub constants: Piece,
    pub constants_align_log2: u8,
    /// The label symbols that it defines, each with its offset in the code.
    pub labels: Vec<(SymbolId, u32)>,
    /// How the frame changes, in the order of the code.
    pub unwind: Vec<(u32, Cfi)>,
    /// Where the code of each source location starts.
    pub lines: Vec<(u32, Loc)>,
    /// For a debugger, where each stack slot is: a register's DWARF number and an offset from it.
    pub slots: Vec<(u8, i32)>,
    /// The body as assembly text, with symbols as [`write_symbol`] leaves them. It is there when text
    /// was asked for, and when inline assembly needs the unit's assembler. It then replaces the code.
    pub listing: Vec<u8>,
}

#[derive(Clone, Debug, Default)]
pub struct Piece {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

/// A field at `offset` that is filled from `target + addend` once addresses are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u32,
    pub addend: i32,
    pub target: RelocationTarget,
    pub kind: RelocationKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationTarget {
    Symbol(SymbolId),
    /// The start of this fragment's code.
    Code,
    /// The start of this fragment's constants.
    Constants,
}

impl Fragment {
    /// Empties it and keeps its buffers.
    pub fn clear(&mut self) {
        for piece in [&mut self.code, &mut self.constants] {
            piece.bytes.clear();
            piece.relocations.clear();
        }
        (self.align_log2, self.constants_align_log2) = (0, 0);
        self.labels.clear();
        self.unwind.clear();
        self.lines.clear();
        self.slots.clear();
        self.listing.clear();
    }
}

/// Mentions a symbol in assembly text, as its number between two NUL bytes. The writer puts the name there.
pub fn write_symbol(text: &mut Vec<u8>, symbol: SymbolId) {
    put!(text, "\0{}\0", symbol.index());
}

/// Splits assembly text into runs of plain text, each with the symbol that follows it.
pub fn split_symbols(text: &[u8]) -> impl Iterator<Item = (&[u8], Option<SymbolId>)> {
    let mut parts = text.split(|&byte| byte == 0);
    std::iter::from_fn(move || {
        let plain = parts.next()?;
        let number = parts.next().and_then(|digits| str::from_utf8(digits).ok()?.parse().ok());
        Some((plain, number.map(SymbolId::new)))
    })
}

/// Shows an instruction's text in a dump, where a symbol appears as its number.
pub fn show_instruction(text: &[u8], out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
    split_symbols(text).try_for_each(|(plain, symbol)| {
        out.write_str(&String::from_utf8_lossy(plain).replace('\t', " "))?;
        symbol.map_or(Ok(()), |symbol| write!(out, "{symbol}"))
    })
}
