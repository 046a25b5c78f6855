//! From trees to an object file, for any language.
//!
//! Each body is expanded and lowered as it arrives. It then takes the way of `quick` or of `optimizing`, and
//! the writer has the last word when the unit ends.

mod extension;
mod optimizing;
mod quick;
mod worker;

use std::path::Path;
use std::time::Instant;

use brisk_base::{Loc, Names, activity};
use brisk_debug::Recorder;
use brisk_ir::Function;
use brisk_lower::{ArgumentOrder, Expander, Lowerer};
use brisk_object::{ExtraSection, Format, Fragment, Writer};
use brisk_opt::analysis::Summaries;
use brisk_opt::interprocedural::{RequiredInlining, Settings};
use brisk_opt::{DumpFormat, Optimizer, Report};
use brisk_source::Diagnostics;
use brisk_symbols::{SymbolId, SymbolTable};
use brisk_tree::{Body, Unit};

use self::extension::{Extension, Held};
use self::worker::Worker;
use crate::foreign::Foreign;
use crate::metadata::{self, Definitions};
use crate::options::{LOWERED_DUMP, TREE_DUMP};
use crate::{Compilation, Failure, Goal, Options, Product, native};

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
    /// The unit, for link-time optimization.
    carried: Vec<ExtraSection>,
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
            carried: Vec::new(),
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

    fn write_assembly(&mut self, unit: &Unit) {
        for (loc, text) in &unit.assembly[self.assembly_written..] {
            self.writer.add_assembly(text, *loc);
        }
        self.assembly_written = unit.assembly.len();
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
        self.worker.report_forbidden_calls(unit, diagnostics);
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
                    return std::mem::take(&mut self.carried);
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
