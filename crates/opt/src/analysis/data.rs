//! The contents of the objects that never change.

use brisk_ir::{Function, Operand};
use brisk_symbols::{Data, SymbolFlags, SymbolTable};

use super::split_address;

/// The data and the size of the object at `base`, if they are fixed.
pub fn constant_data(symbols: &SymbolTable, interposable: bool, base: Operand) -> Option<(&Data, u64)> {
    static ZEROS: Data = Data { bytes: Vec::new(), references: Vec::new() };
    let symbol = &symbols[base.as_symbol()?];
    let is_fixed = symbol.has(SymbolFlags::READ_ONLY) && symbol.is_final(interposable);
    (is_fixed && symbol.details().alias.is_none()).then(|| (symbol.data.as_deref().unwrap_or(&ZEROS), symbol.size))
}

/// The fixed bytes from an address on, as far as the object lists them, and whether zeros follow.
pub fn constant_bytes<'a>(
    symbols: &'a SymbolTable,
    interposable: bool,
    function: &Function,
    address: Operand,
) -> Option<(&'a [u8], bool)> {
    let (base, offset) = split_address(function, address);
    let (data, size) = constant_data(symbols, interposable, base).filter(|(data, _)| data.references.is_empty())?;
    Some((data.bytes.get(usize::try_from(offset).ok()?..)?, (data.bytes.len() as u64) < size))
}

/// A fixed string, without its terminator.
pub fn constant_string<'a>(
    symbols: &'a SymbolTable,
    interposable: bool,
    function: &Function,
    address: Operand,
) -> Option<&'a [u8]> {
    let (bytes, zeros_follow) = constant_bytes(symbols, interposable, function, address)?;
    Some(&bytes[..bytes.iter().position(|&byte| byte == 0).or(zeros_follow.then_some(bytes.len()))?])
}
