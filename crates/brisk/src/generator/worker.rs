//! Finishing one function: the last stages of the optimizer, and then the native back end.

use brisk_base::{Loc, activity};
use brisk_codegen::machine::Mask;
use brisk_codegen::{NativeBackend, machine};
use brisk_ir::debug::DebugInfo;
use brisk_ir::{Function, Op};
use brisk_object::{Fragment, split_symbols};
use brisk_opt::{DumpFormat, Optimizer, Report, Stage};
use brisk_source::{Diagnostics, Warning};
use brisk_symbols::{SymbolId, SymbolTable};
use brisk_tree::{Forbidden, Unit};

use super::timed;
use crate::{Goal, Options, native};

const GENERATE: &str = "generate";

/// An optimized function, finished.
pub(super) struct Code {
    pub fragment: Fragment,
    pub debug: DebugInfo,
    pub clobbers: Mask,
}

/// One thread's means of finishing a function.
pub(super) struct Worker {
    pub optimizer: Optimizer,
    pub backend: Box<dyn NativeBackend>,
    pub errors: Vec<(Loc, String)>,
    /// The calls to forbidden functions that optimization has left: the place, the callee and the caller.
    pub forbidden_calls: Vec<(Loc, SymbolId, SymbolId)>,
}

impl Worker {
    pub fn new(options: &Options, optimizer: Optimizer) -> Self {
        let mut backend = native::backend(options);
        let wanted = options.passes.dumps.iter().map(|(pass, format)| (pass.clone(), *format == DumpFormat::Graphviz));
        backend.inspector().wanted = wanted.collect();
        backend.inspector().measures = options.passes.time_report;
        Self { optimizer, backend, errors: Vec::new(), forbidden_calls: Vec::new() }
    }

    /// The optimizer's report, with the dumps and times of the machine passes added.
    pub fn into_report(mut self, unit: brisk_opt::Unit<'_>) -> Report {
        let (mut report, inspector) = (self.optimizer.report, self.backend.inspector());
        for machine::Dump { function, pass, is_graph, text } in inspector.dumps.drain(..) {
            let parts = split_symbols(text.as_bytes())
                .flat_map(|(plain, symbol)| [plain, symbol.map_or(&[], |id| unit.name(id))]);
            let text = String::from_utf8_lossy(&parts.collect::<Vec<_>>().concat()).into_owned();
            let format = if is_graph { DumpFormat::Graphviz } else { DumpFormat::Text };
            report.dumps.push(brisk_opt::Dump { function, pass, format, text });
        }
        if inspector.measures {
            report.times.retain(|&(phase, _)| phase != GENERATE);
            report.times.extend(machine::PASSES.into_iter().zip(inspector.times));
        }
        report
    }

    /// If `fragment` now has the function's code, returns the registers that a call to it changes.
    pub fn generate(
        &mut self,
        function: &mut Function,
        symbols: &SymbolTable,
        clobbers: &[Mask],
        fragment: &mut Fragment,
        options: &Options,
    ) -> Option<Mask> {
        if options.goal == Goal::Ir || native::check(options).is_err() || !self.optimizer.report.faults.is_empty() {
            return None;
        }
        let result = timed(options, &mut self.optimizer.report, GENERATE, || {
            self.backend.compile(function, symbols, clobbers, fragment)
        });
        if let Some(fault) =
            result.as_ref().err().and_then(|error| error.message.strip_prefix("internal compiler error "))
        {
            self.optimizer.report.faults.push(activity::describe() + fault);
            return None;
        }
        let place = |loc| if loc == Loc::NONE { symbols[function.symbol].loc } else { loc };
        result.map_err(|error| self.errors.push((place(error.loc), error.message.to_string()))).ok()
    }

    pub fn find_forbidden_calls(&mut self, function: &Function, source: &Unit) {
        for &value in function.layout.iter().flat_map(|&block| &function[block].insts) {
            if function[value].op == Op::Call
                && let Some(callee) = function[value].a.as_symbol()
                && let Some(forbidden) = source.forbidden.get(&callee)
            {
                // Instructions know their places only with debug information.
                let loc = function.debug.site(function.location(value)).map(|site| site.loc);
                let loc = forbidden.only_call.or(loc).unwrap_or(source.symbols[function.symbol].loc);
                self.forbidden_calls.push((loc, callee, function.symbol));
            }
        }
    }

    pub fn optimize_and_generate(
        &mut self,
        function: &mut Function,
        done: Stage,
        unit: brisk_opt::Unit<'_>,
        source: &Unit,
        clobbers: &[Mask],
        options: &Options,
    ) -> Option<Code> {
        activity::set_function(unit.name(function.symbol));
        if done == Stage::Inlined {
            self.optimizer.run(Stage::Late, function, unit);
        }
        if !source.forbidden.is_empty() {
            self.find_forbidden_calls(function, source);
        }
        if done != Stage::Finish {
            timed(options, &mut self.optimizer.report, "legalize", || self.backend.legalize(function));
            self.optimizer.inspect("legalize", function, unit);
            self.optimizer.run(Stage::Finish, function, unit);
        }
        let mut fragment = Fragment::default();
        let clobbers = self.generate(function, unit.symbols, clobbers, &mut fragment, options)?;
        Some(Code { fragment, debug: std::mem::take(&mut function.debug), clobbers })
    }

    pub fn report_forbidden_calls(&mut self, unit: &Unit, diagnostics: &mut Diagnostics) {
        let calls = &mut self.forbidden_calls;
        calls.sort();
        calls.dedup();
        for (loc, callee, caller) in calls.drain(..) {
            let Forbidden { message, is_error, .. } = &unit.forbidden[&callee];
            let report = match is_error {
                true => diagnostics.error(loc, message),
                false => diagnostics.warn(Warning::AttributeWarning, loc, message),
            };
            if unit.symbols[caller].loc != loc {
                report.note(unit.symbols[caller].loc, "the call remains in this function");
            }
        }
    }
}
