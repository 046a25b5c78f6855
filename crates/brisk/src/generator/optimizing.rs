//! The generator's way with optimization: the functions are kept until the unit ends, optimized together, and
//! then finished on as many threads as the unit deserves.

use brisk_base::{Names, parallel};
use brisk_opt::interprocedural::{Settings, optimize_unit};
use brisk_opt::{Optimizer, Stage};
use brisk_tree::Unit;

use super::{Extension, Generator, Worker, settings};
use crate::Options;

/// A thread is started for about this many instructions, so that small units start none.
const INSTRUCTIONS_A_THREAD: usize = 10_000;

impl Generator {
    pub(super) fn finish_optimizing(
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
        if options.whole_program {
            self.carried = crate::whole_program::sections(&inlined.0, unit, names, options);
        }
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
}
