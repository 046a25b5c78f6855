//! The generator's way when passes have been added to it.
//!
//! The bodies wait until the unit ends. Only then does a pass see all that the declarations say, and only then
//! may it add symbols. The passes run at three points: on the trees, after lowering, and after inlining.

use std::path::Path;

use brisk_base::Names;
use brisk_ir::Function;
use brisk_opt::Stage;
use brisk_opt::analysis::Summaries;
use brisk_passes::{Compiler, Session};
use brisk_source::Diagnostics;
use brisk_tree::{Body, Unit};

use super::Generator;
use crate::Options;

/// What waits for the added passes.
#[derive(Default)]
pub(super) struct Held {
    pub bodies: Vec<Body>,
    pub functions: Vec<Function>,
}

/// One unit's added passes, with what they need besides the unit.
pub(super) struct Extension<'a> {
    session: Session<'a>,
    source: &'a Path,
    diagnostics: &'a mut Diagnostics,
}

impl Generator {
    fn with_session(
        &mut self,
        extension: &mut Extension<'_>,
        unit: &mut Unit,
        names: &mut Names,
        options: &Options,
        work: impl FnOnce(&mut Session<'_>, &mut Compiler<'_>),
    ) {
        let passes = self.foreign.as_ref().map(|foreign| foreign.passes(options));
        let mut legalize = |function: &mut Function| _ = self.worker.backend.legalize(function);
        let mut compiler = Compiler {
            unit,
            names,
            diagnostics: extension.diagnostics,
            source: extension.source,
            code: &options.code,
            options: passes.as_ref().unwrap_or(&options.passes),
            lowerer: &mut self.lowerer,
            optimizer: &mut self.worker.optimizer,
            legalize: if passes.is_none() { Some(&mut legalize) } else { None },
        };
        work(&mut extension.session, &mut compiler);
    }

    /// Takes the unit from its trees to its code.
    pub(super) fn finish_extended(
        &mut self,
        unit: &mut Unit,
        names: &mut Names,
        source: &Path,
        diagnostics: &mut Diagnostics,
        options: &Options,
    ) {
        let mut extension = Extension { session: options.extensions.start(unit), source, diagnostics };
        let mut bodies = self.held.as_mut().map(|held| std::mem::take(&mut held.bodies)).unwrap_or_default();
        self.with_session(&mut extension, unit, names, options, |session, compiler| {
            session.trees(&mut bodies, compiler)
        });
        if extension.diagnostics.has_errors() {
            return;
        }

        let lowering = Options { code: extension.session.lowering_options(&options.code), ..options.clone() };
        bodies.into_iter().for_each(|mut body| self.expand_and_lower(&mut body, unit, names, &lowering));
        self.finish_expanding(unit, names, &lowering);
        let mut functions = self.held.take().map(|held| held.functions).unwrap_or_default();
        self.with_session(&mut extension, unit, names, options, |session, compiler| {
            session.before_inlining(&mut functions, compiler)
        });
        if extension.diagnostics.has_errors() {
            return;
        }

        self.write_assembly(unit);
        for function in functions {
            self.function = function;
            self.add_checked(true, unit, names, options);
        }
        match options.code.optimizes() {
            true => self.finish_optimizing(unit, names, options, Some(&mut extension)),
            false => self.finish_quickly(unit, names, options),
        }
    }

    /// Returns the last stage of the optimizer's that the functions have been through.
    pub(super) fn run_late_passes(
        &mut self,
        extension: Option<&mut Extension<'_>>,
        (functions, summaries): &mut (Vec<Function>, Summaries),
        unit: &mut Unit,
        names: &mut Names,
        options: &Options,
    ) -> Stage {
        let Some(extension) = extension.filter(|it| it.session.has_late_passes()) else { return Stage::Inlined };
        self.with_session(extension, unit, names, options, |session, compiler| {
            session.after_inlining(functions, std::mem::take(summaries), compiler)
        });
        if extension.diagnostics.has_errors() {
            functions.clear();
        }
        if self.foreign.is_some() { Stage::Late } else { Stage::Finish }
    }
}
