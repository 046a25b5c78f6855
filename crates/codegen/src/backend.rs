//! What the code generator of each instruction set looks like from outside.

use brisk_ir::Function;
use brisk_object::Fragment;
use brisk_symbols::SymbolTable;

use crate::Error;
use crate::machine::Inspector;

/// Compiles one function after another, reusing its buffers. Each thread needs its own.
pub trait NativeBackend: Send {
    /// Rewrites what the machine lacks, and returns whether there was anything. [`NativeBackend::compile`]
    /// does it in any case, but an optimizer that calls it first can clean up after it.
    fn legalize(&self, function: &mut Function) -> bool;

    /// Replaces what `fragment` holds. The function is left in a state that is of no further use.
    fn compile(&mut self, function: &mut Function, symbols: &SymbolTable, fragment: &mut Fragment)
    -> Result<(), Error>;

    /// Says which passes of the optimizing tier to dump and time, and holds the outcome.
    fn inspector(&mut self) -> &mut Inspector;
}
