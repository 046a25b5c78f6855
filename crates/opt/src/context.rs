//! What a pass can see besides its function: the unit, cached analyses, and other passes' buffers.

use std::any::TypeId;
use std::sync::Arc;

use brisk_base::Names;
use brisk_ir::{Cfg, Dominators, Frequencies, Function, Loops};
use brisk_symbols::{SymbolId, SymbolTable};
use brisk_target::{CodeOptions, Target};

use crate::analysis::{Alias, Summaries};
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

/// An analysis is handed out as an `Arc`, so that a pass can hold several while it edits the function.
/// Once the pass has let go of it, it is computed again in the same buffers.
#[derive(Default)]
struct Cached<T> {
    analysis: Arc<T>,
    is_current: bool,
}

impl<T: Default> Cached<T> {
    fn current(&self) -> Option<Arc<T>> {
        self.is_current.then(|| Arc::clone(&self.analysis))
    }

    fn compute(&mut self, compute: impl FnOnce(&mut T)) -> Arc<T> {
        let mut analysis = Arc::get_mut(&mut self.analysis).map(std::mem::take).unwrap_or_default();
        compute(&mut analysis);
        match Arc::get_mut(&mut self.analysis) {
            Some(place) => *place = analysis,
            None => self.analysis = Arc::new(analysis),
        }
        self.is_current = true;
        Arc::clone(&self.analysis)
    }
}

#[derive(Default)]
pub(crate) struct Analyses {
    cfg: Cached<Cfg>,
    dominators: Cached<Dominators>,
    loops: Cached<Loops>,
    frequencies: Cached<Frequencies>,
    alias: Cached<Alias>,
}

impl Analyses {
    pub(crate) fn forget(&mut self) {
        self.cfg.is_current = false;
        self.dominators.is_current = false;
        self.loops.is_current = false;
        self.frequencies.is_current = false;
        self.alias.is_current = false;
    }
}

pub struct Context<'a> {
    pub unit: Unit<'a>,
    pub(crate) optimizer: &'a mut Optimizer,
}

impl Context<'_> {
    pub fn cfg(&mut self, function: &Function) -> Arc<Cfg> {
        let cached = &mut self.optimizer.analyses.cfg;
        cached.current().unwrap_or_else(|| cached.compute(|cfg| cfg.compute(function)))
    }

    pub fn dominators(&mut self, function: &Function) -> Arc<Dominators> {
        let cfg = self.cfg(function);
        let cached = &mut self.optimizer.analyses.dominators;
        cached.current().unwrap_or_else(|| cached.compute(|dominators| dominators.compute(&cfg)))
    }

    pub fn loops(&mut self, function: &Function) -> Arc<Loops> {
        let (cfg, dominators) = (self.cfg(function), self.dominators(function));
        let cached = &mut self.optimizer.analyses.loops;
        cached.current().unwrap_or_else(|| cached.compute(|loops| loops.compute(&cfg, &dominators)))
    }

    pub fn frequencies(&mut self, function: &Function) -> Arc<Frequencies> {
        let loops = self.loops(function);
        let cached = &mut self.optimizer.analyses.frequencies;
        cached.current().unwrap_or_else(|| cached.compute(|frequencies| frequencies.compute(function, &loops)))
    }

    /// Unlike the others, it is dropped after a pass that changes only instructions too.
    pub fn alias(&mut self, function: &Function) -> Arc<Alias> {
        let cfg = self.cfg(function);
        let cached = &mut self.optimizer.analyses.alias;
        cached.current().unwrap_or_else(|| cached.compute(|alias| alias.compute(&self.unit, function, &cfg)))
    }

    /// Takes the blocks that nothing reaches out of the layout, and returns the graph of the others.
    pub fn pruned_cfg(&mut self, function: &mut Function) -> Arc<Cfg> {
        let cfg = self.cfg(function);
        function.remove_unreachable_blocks(&cfg);
        cfg
    }

    /// Drops the cached analyses, for a pass that has changed the flow and wants them again.
    pub fn flow_changed(&mut self) {
        self.optimizer.analyses.forget();
    }

    /// Runs a pass, from the table or from inside another.
    pub fn run<P: Pass>(&mut self, function: &mut Function) -> Changed {
        let changed = self.with_buffers(|pass: &mut P, context| pass.run(function, context));
        match changed {
            Changed::Nothing => {}
            Changed::Instructions => self.optimizer.analyses.alias.is_current = false,
            Changed::Flow => self.flow_changed(),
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
