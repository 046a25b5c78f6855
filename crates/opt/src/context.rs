//! What a pass can see besides its function: the unit, cached analyses, and other passes' buffers.

use std::any::TypeId;

use brisk_base::Names;
use brisk_ir::Function;
use brisk_symbols::{SymbolId, SymbolTable};
use brisk_target::{CodeOptions, Target};

use crate::analysis::Summaries;
use crate::{Changed, Optimizer, Options, Pass};

/// Everything outside the function. All threads share it.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    pub target: &'a Target,
    pub code: &'a CodeOptions,
    pub options: &'a Options,
    pub symbols: &'a SymbolTable,
    pub names: &'a Names,
    pub summaries: &'a Summaries,
}

impl<'a> Unit<'a> {
    /// Empty for anonymous data.
    pub fn name(&self, symbol: SymbolId) -> &'a [u8] {
        self.symbols[symbol].name.map_or(&[], |name| self.names.bytes(name))
    }
}

#[derive(Default)]
pub(crate) struct Analyses {}

impl Analyses {
    pub(crate) fn forget(&mut self) {}
}

pub struct Context<'a> {
    pub unit: Unit<'a>,
    pub(crate) optimizer: &'a mut Optimizer,
}

impl Context<'_> {
    /// Drops the cached analyses, for a pass that has changed the flow and wants them again.
    pub fn flow_changed(&mut self) {
        self.optimizer.analyses.forget();
    }

    /// Runs a pass, from the table or from inside another.
    pub fn run<P: Pass>(&mut self, function: &mut Function) -> Changed {
        let changed = self.with_buffers(|pass: &mut P, context| pass.run(function, context));
        if changed == Changed::Flow {
            self.flow_changed();
        }
        changed
    }

    /// Lends this thread's one `T`, as its last user left it.
    pub fn with_buffers<T: Default + Send + 'static, R>(&mut self, work: impl FnOnce(&mut T, &mut Self) -> R) -> R {
        let buffers = &mut self.optimizer.buffers;
        let at = buffers.iter().position(|(id, _)| *id == TypeId::of::<T>()).unwrap_or_else(|| {
            buffers.push((TypeId::of::<T>(), None));
            buffers.len() - 1
        });
        let mut lent: Box<T> = buffers[at].1.take().and_then(|any| any.downcast().ok()).unwrap_or_default();
        let result = work(&mut lent, self);
        self.optimizer.buffers[at].1 = Some(lent);
        result
    }
}
