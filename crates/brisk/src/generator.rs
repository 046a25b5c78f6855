//! From trees to an object file, for any language.
//!
//! Without optimization each function is lowered and encoded as it arrives, in buffers that the next
//! one reuses. With it the functions are kept until the unit ends, optimized together, and then
//! finished on as many threads as the unit deserves.

mod extension;

use std::path::Path;
use std::time::Instant;

use brisk_base::{Loc, Names, activity, parallel};
use brisk_codegen::{NativeBackend, machine};
use brisk_debug::Recorder;
use brisk_ir::debug::DebugInfo;
use brisk_ir::{Function, Op};
use brisk_lower::{ArgumentOrder, Expander, Lowerer};
use brisk_object::{Format, Fragment, Writer, split_symbols};
use brisk_opt::analysis::Summaries;
use brisk_opt::interprocedural::{RequiredInlining, Settings, optimize_unit};
use brisk_opt::{DumpFormat, Optimizer, Report, Stage};
use brisk_source::{Diagnostics, Warning};
use brisk_symbols::{SymbolFlags, SymbolId, SymbolTable};
use brisk_tree::{Body, Forbidden, Unit};

use self::extension::{Extension, Held};
use crate::foreign::Foreign;
use crate::metadata::{self, Definitions};
use crate::options::{LOWERED_DUMP, TREE_DUMP};
use crate::{Compilation, Failure, Goal, Options, Product, native};

/// A thread is started for about this many instructions, so that small units start none.
const INSTRUCTIONS_A_THREAD: usize = 10_000;

const GENERATE: &str = "generate";

/// One thread's means of finishing a function.
struct Worker {
    optimizer: Optimizer,
    backend: Box<dyn NativeBackend>,
    errors: Vec<(Loc, String)>,
    /// The calls to forbidden functions that optimization has left: the place, the callee and the caller.
    forbidden_calls: Vec<(Loc, SymbolId, SymbolId)>,
}

pub(crate) struct Generator {
    /// It rewrites closures, managed memory and OpenMP, once a body has any.
    expander: Option<Box<Expander>>,
    /// With added passes, everything waits here for the end of the unit.
    held: Option<Box<Held>>,
    definitions: Definitions,
    lowerer: Lowerer,
    function: Function,
    fragment: Fragment,
    worker: Worker,
    required: RequiredInlining,
    /// Functions that wait for the end of the unit.
    kept: Vec<Function>,
    writer: Writer,
    debug: Recorder,
    /// How many of the unit's file-scope `asm`s the writer has.
    assembly_written: usize,
    foreign: Option<Box<Foreign>>,
    /// Unoptimized functions that are offered to that back end once the symbols are final.
    to_offer: Vec<Function>,
}

/// Runs `work`, adding its time to the report if the options ask for that.
#[inline]
pub(crate) fn timed<R>(options: &Options, report: &mut Report, phase: &'static str, work: impl FnOnce() -> R) -> R {
    activity::set_pass(phase);
    let start = options.passes.time_report.then(Instant::now);
    let result = work();
    if let Some(start) = start {
        report.add_time(phase, start.elapsed());
    }
    result
}

fn settings<'a>(options: &'a Options, names: &'a Names) -> Settings<'a> {
    Settings { target: &options.target, code: &options.code, options: &options.passes, names }
}

impl Worker {
    fn new(options: &Options, optimizer: Optimizer) -> Self {
        let mut backend = native::backend(options);
        let wanted = options.passes.dumps.iter().map(|(pass, format)| (pass.clone(), *format == DumpFormat::Graphviz));
        backend.inspector().wanted = wanted.collect();
        backend.inspector().measures = options.passes.time_report;
        Self { optimizer, backend, errors: Vec::new(), forbidden_calls: Vec::new() }
    }

    /// The optimizer's report, with the dumps and times of the machine passes added.
    fn into_report(mut self, unit: brisk_opt::Unit<'_>) -> Report {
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

    /// Returns whether `fragment` now has the function's code.
    fn generate(
        &mut self,
        function: &mut Function,
        symbols: &SymbolTable,
        fragment: &mut Fragment,
        options: &Options,
    ) -> bool {
        if options.goal == Goal::Ir || native::check(options).is_err() || !self.optimizer.report.faults.is_empty() {
            return false;
        }
        let result =
            timed(options, &mut self.optimizer.report, GENERATE, || self.backend.compile(function, symbols, fragment));
        if let Some(fault) =
            result.as_ref().err().and_then(|error| error.message.strip_prefix("internal compiler error "))
        {
            self.optimizer.report.faults.push(activity::describe() + fault);
            return false;
        }
        let place = |loc| if loc == Loc::NONE { symbols[function.symbol].loc } else { loc };
        result.map_err(|error| self.errors.push((place(error.loc), error.message.to_string()))).is_ok()
    }

    fn find_forbidden_calls(&mut self, function: &Function, source: &Unit) {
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

    fn optimize_and_generate(
        &mut self,
        function: &mut Function,
        done: Stage,
        unit: brisk_opt::Unit<'_>,
        source: &Unit,
        options: &Options,
    ) -> Option<(Fragment, DebugInfo)> {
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
        self.generate(function, unit.symbols, &mut fragment, options)
            .then(|| (fragment, std::mem::take(&mut function.debug)))
    }
}

impl Generator {
    pub fn new(options: &Options, argument_order: ArgumentOrder) -> Self {
        Self {
            expander: None,
            held: (!options.extensions.is_empty()).then(Box::default),
            definitions: Definitions::default(),
            lowerer: Lowerer::new(argument_order),
            function: Function::new(SymbolId::new(0)),
            fragment: Fragment::default(),
            worker: Worker::new(options, Optimizer::default()),
            required: RequiredInlining::default(),
            kept: Vec::new(),
            writer: match options.goal {
                _ if options.backend.is_some() => {
                    Writer::for_target(options.target, &Foreign::writer_options(&options.code), Format::Assembly)
                }
                Goal::Assembly => Writer::for_target(options.target, &options.code, Format::Assembly),
                _ => Writer::for_target(options.target, &options.code, Format::Object),
            },
            foreign: options.backend.clone().map(Foreign::new),
            to_offer: Vec::new(),
            debug: Recorder::default(),
            assembly_written: 0,
        }
    }

    /// Hands over the dumps, times and faults.
    pub fn conclude(&mut self, compilation: &mut Compilation, unit: &Unit, names: &Names) {
        compilation.backend = self.foreign.as_mut().map(|foreign| std::mem::take(&mut foreign.report));
        compilation.take_report(std::mem::take(self.report()), &unit.symbols, names);
    }

    pub fn report(&mut self) -> &mut Report {
        &mut self.worker.optimizer.report
    }

    pub fn add_body(&mut self, body: &mut Body, unit: &mut Unit, names: &mut Names, options: &Options) {
        activity::set_function(unit.symbols[body.symbol].name.map_or(&[], |name| names.bytes(name)));
        if options.passes.dumps.iter().any(|(pass, _)| pass == TREE_DUMP || pass == "all") {
            let text = brisk_tree::print_body(unit, names, body);
            self.report().dumps.push(brisk_opt::Dump {
                function: body.symbol,
                pass: TREE_DUMP,
                format: DumpFormat::Text,
                text,
            });
        }
        if options.metadata {
            self.definitions.add(body);
        }
        match &mut self.held {
            Some(held) => held.bodies.push(body.clone()),
            None => self.expand_and_lower(body, unit, names, options),
        }
        activity::set_function(b"");
    }

    #[inline]
    fn expand_and_lower(&mut self, body: &mut Body, unit: &mut Unit, names: &mut Names, options: &Options) {
        if !Expander::is_needed(unit, body) {
            self.add_plain_body(body, unit, names, options);
        } else {
            match self.expander.get_or_insert_default().expand(unit, names, body) {
                Ok(bodies) => bodies.iter().for_each(|body| self.add_plain_body(body, unit, names, options)),
                Err(error) => self.worker.errors.push((error.loc, error.message.to_owned())),
            }
        }
    }

    /// Adds what the expanded code needs: the roots of static objects, and the runtime.
    fn finish_expanding(&mut self, unit: &mut Unit, names: &mut Names, options: &Options) {
        let Some(mut expander) = self.expander.take().or_else(|| unit.high_level.then(Box::default)) else { return };
        if let Some(body) = expander.finish(unit, names) {
            self.add_plain_body(&body, unit, names, options);
        }
        #[cfg(not(feature = "c"))]
        if expander.uses_runtime() {
            self.worker.errors.push((Loc::NONE, "managed memory needs brisk's feature 'c'".into()));
        }
        #[cfg(feature = "c")]
        for function in crate::runtime::functions(&expander, unit, names, options) {
            self.add_function(function, unit, names, options);
        }
    }

    fn add_plain_body(&mut self, body: &Body, unit: &Unit, names: &Names, options: &Options) {
        if options.code.debug_info {
            self.debug.add_body(body, unit);
        }
        if let Some(foreign) = &mut self.foreign {
            foreign.add_body(body);
        }
        let lower = || self.lowerer.lower(unit, body, &options.code, &mut self.function);
        match timed(options, &mut self.worker.optimizer.report, "lower", lower) {
            Ok(lowered) => self.add_lowered(lowered.calls_always_inline, unit, names, options),
            Err(error) => self.worker.errors.push((error.loc, error.message.to_owned())),
        }
    }

    #[cfg(feature = "c")]
    pub fn add_function(&mut self, function: Function, unit: &Unit, names: &Names, options: &Options) {
        self.function = function;
        self.add_lowered(true, unit, names, options);
    }

    fn add_lowered(&mut self, calls_always_inline: bool, unit: &Unit, names: &Names, options: &Options) {
        let summaries = Summaries::default();
        let whole = settings(options, names).unit(&unit.symbols, &summaries);
        if !self.worker.optimizer.inspect(LOWERED_DUMP, &self.function, whole) {
            return;
        }
        match &mut self.held {
            Some(held) => held.functions.push(self.function.clone()),
            None => self.add_checked(calls_always_inline, unit, names, options),
        }
    }

    #[inline]
    fn add_checked(&mut self, calls_always_inline: bool, unit: &Unit, names: &Names, options: &Options) {
        let summaries = Summaries::default();
        let whole = settings(options, names).unit(&unit.symbols, &summaries);
        if options.code.optimizes() || calls_always_inline && self.required.must_wait(&self.function, whole) {
            let next = Function::new(self.function.symbol);
            return self.kept.push(std::mem::replace(&mut self.function, next));
        }
        self.write_assembly(unit);
        self.generate_quickly(calls_always_inline, whole, options);
    }

    fn generate_quickly(&mut self, calls_always_inline: bool, unit: brisk_opt::Unit<'_>, options: &Options) {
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
        if symbol.has(SymbolFlags::DEFINED) && worker.generate(function, unit.symbols, &mut self.fragment, options) {
            self.writer.add(function.symbol, &self.fragment);
            if options.code.debug_info {
                self.debug.add_code(function.symbol, function.debug.clone(), &self.fragment);
            }
        } else if symbol.has(SymbolFlags::DISCARDABLE) && self.required.keeps(function.symbol) {
            // It only has to compile where it is inlined.
            worker.errors.truncate(errors);
        }
    }

    fn write_assembly(&mut self, unit: &Unit) {
        for (loc, text) in &unit.assembly[self.assembly_written..] {
            self.writer.add_assembly(text, *loc);
        }
        self.assembly_written = unit.assembly.len();
    }

    fn finish_quickly(&mut self, unit: &Unit, names: &Names, options: &Options) {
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

    fn finish_optimizing(
        &mut self,
        unit: &mut Unit,
        names: &mut Names,
        options: &Options,
        extension: Option<&mut Extension<'_>>,
    ) {
        let instructions: usize = self.kept.iter().map(|function| function.insts.len()).sum();
        let permit = options.threads.acquire(instructions / INSTRUCTIONS_A_THREAD);
        let mut optimizers: Vec<_> = (0..permit.count).map(|_| Optimizer::default()).collect();
        let passes = self.foreign.as_ref().map(|foreign| foreign.passes(options));
        let passes = passes.as_ref().unwrap_or(&options.passes);
        let first = Settings { options: passes, ..settings(options, names) };
        let mut inlined = optimize_unit(std::mem::take(&mut self.kept), &mut unit.symbols, first, &mut optimizers);
        let done = self.run_late_passes(extension, &mut inlined, unit, names, options);
        let ((mut functions, summaries), settings) = (inlined, settings(options, names));
        if let Some(foreign) = &mut self.foreign {
            let (worker, whole) =
                (&mut self.worker, Settings { options: passes, ..settings }.unit(&unit.symbols, &summaries));
            functions.retain_mut(|function| {
                !foreign.offer(function, whole, |function| {
                    if done == Stage::Inlined {
                        worker.optimizer.run(Stage::Late, function, whole);
                    }
                    worker.find_forbidden_calls(function, unit);
                })
            });
        }

        let mut workers: Vec<_> = optimizers.into_iter().map(|optimizer| Worker::new(options, optimizer)).collect();
        let mut fragments: Vec<_> = functions.iter().map(|function| (function.symbol, None)).collect();
        let mut jobs: Vec<_> = functions.into_iter().zip(&mut fragments).collect();
        // The largest go first, so that no thread starts a long job when the others are done.
        jobs.sort_by_key(|(function, _)| std::cmp::Reverse(function.insts.len()));
        let whole = settings.unit(&unit.symbols, &summaries);
        parallel::for_each(&mut workers, jobs, |worker, (mut function, (_, fragment))| {
            *fragment = worker.optimize_and_generate(&mut function, done, whole, unit, options);
        });
        for (symbol, (fragment, debug)) in fragments.into_iter().filter_map(|(symbol, code)| Some((symbol, code?))) {
            self.writer.add(symbol, &fragment);
            if options.code.debug_info {
                self.debug.add_code(symbol, debug, &fragment);
            }
        }
        for mut worker in workers {
            self.worker.errors.append(&mut worker.errors);
            self.worker.forbidden_calls.append(&mut worker.forbidden_calls);
            self.report().merge(worker.into_report(whole));
        }
    }

    fn report_forbidden_calls(&mut self, unit: &Unit, diagnostics: &mut Diagnostics) {
        let calls = &mut self.worker.forbidden_calls;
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

    pub fn finish(
        &mut self,
        unit: &mut Unit,
        names: &mut Names,
        source: &Path,
        diagnostics: &mut Diagnostics,
        options: &Options,
    ) -> Result<Product, Failure> {
        if let Err(message) = native::check(options) {
            diagnostics.error(Loc::NONE, message);
        }
        if options.metadata && !diagnostics.has_errors() {
            metadata::export(source, &self.definitions, unit, names, diagnostics);
        }
        if self.held.is_none() {
            self.finish_expanding(unit, names, options);
        }
        self.write_assembly(unit);
        match options.code.optimizes() {
            _ if diagnostics.has_errors() => {}
            _ if self.held.is_some() => self.finish_extended(unit, names, source, diagnostics, options),
            true => self.finish_optimizing(unit, names, options, None),
            false => self.finish_quickly(unit, names, options),
        }
        activity::set_function(b"");
        self.report_forbidden_calls(unit, diagnostics);
        self.worker.errors.sort();
        for (loc, message) in self.worker.errors.drain(..) {
            diagnostics.error(loc, message);
        }
        if diagnostics.has_errors() || !self.report().faults.is_empty() {
            return Err(Failure::Errors);
        }
        if options.goal == Goal::Ir {
            return Ok(Product::EMPTY);
        }
        let writer =
            std::mem::replace(&mut self.writer, Writer::for_target(options.target, &options.code, Format::Object));
        let name = source.file_name().unwrap_or_default().as_encoded_bytes();
        let assemble = |text: &[u8]| native::assemble(text, options, &options.assembler);
        let write = |symbols: &SymbolTable, spellings: &Names, describes: bool, diagnostics: &Diagnostics| {
            let mut describe = |is_kept: &dyn Fn(SymbolId) -> bool| {
                if !options.code.debug_info || !describes {
                    return Vec::new();
                }
                self.debug.finish(unit, names, &diagnostics.sources, &options.for_debugger(source), is_kept)
            };
            writer.finish_described(symbols, spellings, name, &assemble, &mut describe)
        };
        if let Some(foreign) = &mut self.foreign {
            return foreign.finish(unit, names, source, diagnostics, options, write);
        }
        let write = || write(&unit.symbols, names, true, diagnostics);
        timed(options, &mut self.worker.optimizer.report, "write", write).map(Product::Code).map_err(|error| {
            diagnostics.error(error.loc, &error.message);
            Failure::from(&error)
        })
    }
}
