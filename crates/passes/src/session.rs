//! Running the added passes on one unit.
//!
//! A pass may add symbols, which the optimizer's threads only read. So the passes run between the optimizer's
//! own, on one thread: all functions are taken up to a pass, it visits each, and all go on to the next.

use std::ops::Range;
use std::path::Path;
use std::sync::{MutexGuard, PoisonError};
use std::time::Instant;

use brisk_base::{HashMap, Loc, Names, activity};
use brisk_ir::Function;
use brisk_lower::Lowerer;
use brisk_opt::analysis::Summaries;
use brisk_opt::interprocedural::Settings;
use brisk_opt::{Dump, DumpFormat, Optimizer, Stage};
use brisk_source::{Diagnostics, Warning};
use brisk_symbols::SymbolId;
use brisk_target::CodeOptions;
use brisk_tree::{Body, Type, Unit};

use crate::context::{Memory, Subject, Work};
use crate::pipeline::{self, Part, TREE};
use crate::registry::Pass;
use crate::{Context, Level, Node, Registry, Result, ir_edit, tree_check};

/// The parts of the compiler that a [`Session`] works with.
pub struct Compiler<'a> {
    pub unit: &'a mut Unit,
    pub names: &'a mut Names,
    pub diagnostics: &'a mut Diagnostics,
    pub source: &'a Path,
    pub code: &'a CodeOptions,
    pub options: &'a brisk_opt::Options,
    pub lowerer: &'a mut Lowerer,
    pub optimizer: &'a mut Optimizer,
    /// A native back end's rewriting of what its machine lacks. Without it the last stage does not run either.
    pub legalize: Option<&'a mut dyn FnMut(&mut Function)>,
}

/// Call its methods in the order in which they stand here. What goes wrong is in the diagnostics.
pub struct Session<'r> {
    passes: &'r [Pass],
    memory: Memory,
    /// The last pass that changed each function's tree.
    changed_by: HashMap<SymbolId, &'r Pass>,
    summaries: Summaries,
    /// How far along the pipeline the functions are.
    place: usize,
    _turn: Option<MutexGuard<'r, ()>>,
}

impl Registry {
    /// Waits until no other unit is running these passes.
    pub fn start(&self, unit: &Unit) -> Session<'_> {
        let mut memory = Memory { source_names: unit.source_names.iter().copied().collect(), ..Memory::default() };
        for (id, attribute) in unit.attributes.iter().enumerate() {
            attribute.subjects.iter().for_each(|&subject| memory.attributes.entry(subject).or_default().push(id));
        }
        let _turn = self.turn.as_ref().map(|turn| turn.lock().unwrap_or_else(PoisonError::into_inner));
        let (changed_by, summaries) = Default::default();
        Session { passes: &self.passes, memory, changed_by, summaries, place: TREE + 1, _turn }
    }
}

impl Compiler<'_> {
    fn blame(&mut self, pass: &Pass, function: Option<SymbolId>, problem: &str) {
        let symbol = function.map(|id| &self.unit.symbols[id]);
        let within = symbol.and_then(|symbol| symbol.name).map(|name| format!(" on '{}'", self.names.text(name)));
        let message =
            format!("plugin '{}', in its pass '{}'{}: {problem}", pass.owner, pass.name, within.unwrap_or_default());
        self.diagnostics.error(symbol.map_or(Loc::NONE, |symbol| symbol.loc), message);
    }

    fn verify(&self, function: &Function) -> Result {
        brisk_ir::verify(function, &self.unit.symbols)
            .map_err(|fault| format!("the verifier finds the IR malformed: {fault}"))
    }

    fn lower(&mut self, body: &Body, code: &CodeOptions) -> Result<Function> {
        let mut function = Function::new(body.symbol);
        self.lowerer.lower(self.unit, body, code, &mut function).map_err(|error| error.message.to_string())?;
        self.verify(&function).map(|()| function)
    }

    fn with_optimizer(&mut self, summaries: &Summaries, work: impl FnOnce(&mut Optimizer, brisk_opt::Unit<'_>)) {
        let settings =
            Settings { target: &self.unit.target, code: self.code, options: self.options, names: self.names };
        work(self.optimizer, settings.unit(&self.unit.symbols, summaries));
    }

    /// Runs the compiler's own passes between two places, but for those across functions.
    fn advance(&mut self, function: &mut Function, parts: &[(Part, Range<usize>)], summaries: &Summaries) {
        for (part, passes) in parts.iter().filter(|_| self.code.optimizes()) {
            match (part, &mut self.legalize) {
                (Part::Legalize, Some(legalize)) => {
                    legalize(function);
                    self.with_optimizer(summaries, |optimizer, unit| _ = optimizer.inspect("legalize", function, unit));
                }
                (Part::Optimize(Stage::Finish), None) => {}
                (&Part::Optimize(stage), _) => {
                    self.with_optimizer(summaries, |optimizer, unit| {
                        optimizer.run_part(stage, passes.clone(), function, unit)
                    });
                }
                _ => {}
            }
        }
    }
}

impl<'r> Session<'r> {
    /// Runs the passes that come before lowering. They may add bodies.
    pub fn trees(&mut self, bodies: &mut Vec<Body>, compiler: &mut Compiler<'_>) {
        for attribute in compiler.unit.attributes.iter().filter(|attribute| attribute.subjects.is_empty()) {
            let message =
                format!("'{}' attribute ignored, as it is not on a declaration", compiler.names.text(attribute.name));
            compiler.diagnostics.warn(Warning::Attributes, attribute.loc, message);
        }
        for pass in self.passes.iter().filter(|pass| pass.place == TREE) {
            let added = self.run(
                pass,
                bodies,
                |body| body.symbol,
                compiler,
                |session, body, compiler| {
                    let Some(body) = body else {
                        return session.visit(pass, Subject::Unit, compiler).map(|work| work.bodies);
                    };
                    let work = session.visit(pass, Subject::Tree(body), compiler)?;
                    if work.was_lent || !work.tree.is_empty() {
                        work.tree.apply(&work.drafts, body, compiler.unit.symbols[body.symbol].loc);
                        tree_check::check(body)
                            .map_err(|fault| format!("the verifier finds the tree malformed: {fault}"))?;
                        session.changed_by.insert(body.symbol, pass);
                    }
                    if compiler.options.dumps.iter().any(|(name, _)| name == pass.name || name == "all") {
                        let text = brisk_tree::print_body(compiler.unit, compiler.names, body);
                        compiler.optimizer.report.dumps.push(Dump {
                            function: body.symbol,
                            pass: pass.name,
                            format: DumpFormat::Text,
                            text,
                        });
                    }
                    Ok(work.bodies)
                },
            );
            self.changed_by.extend(added.iter().map(|body| (body.symbol, pass)));
            bodies.extend(added);
        }
    }

    /// The options to lower the bodies with. Passes on the IR need its locations, even without `-g`.
    pub fn lowering_options(&self, code: &CodeOptions) -> CodeOptions {
        CodeOptions { debug_info: code.debug_info || self.passes.iter().any(|pass| pass.place > TREE), ..code.clone() }
    }

    /// Runs the passes up to those across functions; or, without optimization, all the rest.
    pub fn before_inlining(&mut self, functions: &mut Vec<Function>, compiler: &mut Compiler<'_>) {
        for function in functions.iter() {
            if let Some(pass) = self.changed_by.get(&function.symbol)
                && let Err(problem) = compiler.verify(function)
            {
                return compiler.blame(pass, Some(function.symbol), &problem);
            }
        }
        let last = if compiler.code.optimizes() { Part::Interprocedural.span().start } else { pipeline::end() };
        self.run_up_to(last, functions, compiler);
    }

    /// Whether [`Session::after_inlining`] has anything to do. Otherwise the rest may run as usual, on any threads.
    pub fn has_late_passes(&self) -> bool {
        self.passes.last().is_some_and(|pass| pass.place > Part::Interprocedural.span().start)
    }

    /// Runs all that comes between the passes across functions and code generation.
    pub fn after_inlining(&mut self, functions: &mut Vec<Function>, summaries: Summaries, compiler: &mut Compiler<'_>) {
        (self.summaries, self.place) = (summaries, Part::Interprocedural.span().end);
        self.run_up_to(pipeline::end(), functions, compiler);
        self.advance(pipeline::end(), functions, compiler);
    }

    fn advance(&mut self, place: usize, functions: &mut [Function], compiler: &mut Compiler<'_>) {
        let parts = Part::between(std::mem::replace(&mut self.place, place)..place);
        if !compiler.diagnostics.has_errors() {
            functions.iter_mut().for_each(|function| compiler.advance(function, &parts, &self.summaries));
        }
    }

    fn run_up_to(&mut self, last: usize, functions: &mut Vec<Function>, compiler: &mut Compiler<'_>) {
        let (places, own_code) = (self.place..=last, self.lowering_options(compiler.code));
        for pass in self.passes.iter().filter(|pass| places.contains(&pass.place)) {
            self.advance(pass.place, functions, compiler);
            self.memory.is_late = pass.place > Part::Interprocedural.span().start;
            let is_legal = compiler.code.optimizes() && pass.place > Part::Legalize.span().start;
            let added = self.run(
                pass,
                functions,
                |function| function.symbol,
                compiler,
                |session, function, compiler| match function {
                    Some(function) => session.visit_ir(pass, function, is_legal, compiler),
                    None => session.visit(pass, Subject::Unit, compiler).map(|work| work.bodies),
                },
            );
            for body in added {
                match compiler.lower(&body, &own_code) {
                    Ok(mut function) => {
                        compiler.advance(&mut function, &Part::between(0..pass.place), &self.summaries);
                        functions.push(function);
                    }
                    Err(problem) => compiler.blame(pass, Some(body.symbol), &problem),
                }
            }
        }
        if !compiler.code.debug_info && self.passes.last().is_some_and(|pass| pass.place <= last) {
            for function in functions {
                function.tracks_locations = false;
                function.locations.clear();
            }
        }
    }

    fn visit_ir(
        &mut self,
        pass: &Pass,
        function: &mut Function,
        is_legal: bool,
        compiler: &mut Compiler<'_>,
    ) -> Result<Vec<Body>> {
        let work = self.visit(pass, Subject::Ir(function), compiler)?;
        if work.was_lent {
            compiler.verify(function)?;
        }
        let is_edited = !work.ir.is_empty();
        if is_edited {
            // The IR's integers wrap, and its pointers have no types.
            let code = CodeOptions {
                debug_info: false,
                strict_aliasing: false,
                wrapping_overflow: true,
                ..compiler.code.clone()
            };
            let mut lower = |body: &mut Body, result: Type, parameters: &[Type]| {
                body.ty = compiler.unit.types.function(result, parameters, false, true);
                let mut piece = compiler.lower(body, &code)?;
                compiler.with_optimizer(&self.summaries, |optimizer, unit| optimizer.promote(&mut piece, unit));
                compiler.legalize.iter_mut().filter(|_| is_legal).for_each(|legalize| legalize(&mut piece));
                Ok(piece)
            };
            work.ir.apply(&work.drafts, function, &mut lower)?;
            compiler.verify(function)?;
            ir_edit::tidy(function);
        }
        if is_edited || work.was_lent {
            // What the function was found to read and write may no longer be all.
            self.summaries = Summaries::default();
        }
        compiler.with_optimizer(&self.summaries, |optimizer, unit| _ = optimizer.inspect(pass.name, function, unit));
        Ok(work.bodies)
    }

    /// Has a pass visit the unit, or each function until one goes wrong. Gives the bodies that it has added.
    fn run<F>(
        &mut self,
        pass: &Pass,
        functions: &mut [F],
        symbol: fn(&F) -> SymbolId,
        compiler: &mut Compiler<'_>,
        mut visit: impl FnMut(&mut Self, Option<&mut F>, &mut Compiler<'_>) -> Result<Vec<Body>>,
    ) -> Vec<Body> {
        let (start, mut added) = (Instant::now(), Vec::new());
        if compiler.diagnostics.has_errors() || compiler.options.is_disabled(pass.name) {
            return added;
        }
        let own = functions.iter_mut().filter(|function| !self.memory.added.contains(&symbol(function))).map(Some);
        let subjects = if pass.level == Level::Unit { vec![None] } else { own.collect() };
        for function in subjects {
            let id = function.as_deref().map(symbol);
            activity::set_pass(pass.name);
            activity::set_function(
                id.and_then(|id| compiler.unit.symbols[id].name).map_or(&[], |name| compiler.names.bytes(name)),
            );
            match visit(self, function, compiler) {
                Ok(bodies) => added.extend(bodies),
                Err(problem) => {
                    compiler.blame(pass, id, &problem);
                    break;
                }
            }
        }
        if compiler.options.time_report {
            compiler.optimizer.report.add_time(pass.name, start.elapsed());
        }
        added
    }

    fn visit(&mut self, pass: &Pass, subject: Subject<'_>, compiler: &mut Compiler<'_>) -> Result<Work> {
        let mut context = Context {
            unit: compiler.unit,
            names: compiler.names,
            diagnostics: compiler.diagnostics,
            source: compiler.source,
            owner: &pass.owner,
            subject,
            memory: &mut self.memory,
            work: Work::default(),
            is_muted: false,
        };
        let node = context.function().map_or(Node::Unit, Node::Symbol);
        (pass.run.lock().unwrap_or_else(PoisonError::into_inner))(&mut context, node)?;
        match context.work.bodies.iter().find(|body| body.root.is_none()) {
            Some(body) => Err(format!(
                "it added '{}' without defining it",
                context.name(Node::Symbol(body.symbol))?.escape_ascii()
            )),
            None => Ok(context.work),
        }
    }
}
