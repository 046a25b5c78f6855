//! The generator's way without optimization: each function is encoded as it arrives, in buffers that the next
//! one reuses. Only one that must inline a later function, or that another back end may take, waits.

use brisk_base::{Names, activity};
use brisk_opt::analysis::Summaries;
use brisk_symbols::SymbolFlags;
use brisk_tree::Unit;

use super::{Generator, settings};
use crate::Options;

impl Generator {
    pub(super) fn generate_quickly(&mut self, calls_always_inline: bool, unit: brisk_opt::Unit<'_>, options: &Options) {
        let (function, worker) = (&mut self.function, &mut self.worker);
        if calls_always_inline {
            self.required.inline_into(function, &mut worker.optimizer, unit);
        }
        let symbol = &unit.symbols[function.symbol];
        if symbol.has(SymbolFlags::ALWAYS_INLINE) {
            self.required.offer(function, &mut worker.optimizer, unit);
        }
        match self.foreign {
            Some(_) => self.to_offer.push(function.clone()),
            None => self.write_quickly(unit, options),
        }
    }

    #[inline]
    fn write_quickly(&mut self, unit: brisk_opt::Unit<'_>, options: &Options) {
        let (function, worker) = (&mut self.function, &mut self.worker);
        let (symbol, errors) = (&unit.symbols[function.symbol], worker.errors.len());
        if symbol.has(SymbolFlags::DEFINED)
            && worker.generate(function, unit.symbols, &[], &mut self.fragment, options).is_some()
        {
            self.writer.add(function.symbol, &self.fragment);
            if options.code.debug_info {
                self.debug.add_code(function.symbol, function.debug.clone(), &self.fragment);
            }
        } else if symbol.has(SymbolFlags::DISCARDABLE) && self.required.keeps(function.symbol) {
            // It only has to compile where it is inlined.
            worker.errors.truncate(errors);
        }
    }

    pub(super) fn finish_quickly(&mut self, unit: &Unit, names: &Names, options: &Options) {
        let summaries = Summaries::default();
        let whole = settings(options, names).unit(&unit.symbols, &summaries);
        let mut kept = std::mem::take(&mut self.kept);
        // A function waits for callees that come after it, so the later ones go first.
        kept.reverse();
        kept.sort_by_key(|function| !unit.symbols[function.symbol].has(SymbolFlags::ALWAYS_INLINE));
        for function in kept {
            activity::set_function(whole.name(function.symbol));
            self.function = function;
            self.generate_quickly(true, whole, options);
        }
        for mut function in std::mem::take(&mut self.to_offer) {
            if unit.symbols[function.symbol].has(SymbolFlags::DEFINED)
                && self.foreign.as_mut().is_some_and(|foreign| !foreign.offer(&mut function, whole, |_| {}))
            {
                self.function = function;
                self.write_quickly(whole, options);
            }
        }
    }
}
