//! The generator's way with optimization: the functions are kept until the unit ends, optimized together, and
//! then finished on as many threads as the unit deserves.

use brisk_base::{IdVec, Names, parallel};
use brisk_codegen::optimizing::EVERYTHING;
use brisk_ir::{Function, Op};
use brisk_opt::interprocedural::{Settings, optimize_unit};
use brisk_opt::{Optimizer, Stage};
use brisk_symbols::{SymbolId, SymbolTable};
use brisk_tree::Unit;

use super::worker::Code;
use super::{Extension, Generator, Worker, settings};
use crate::Options;

/// A thread is started for about this many instructions, so that small units start none.
const INSTRUCTIONS_A_THREAD: usize = 10_000;
/// Code is generated in so many waves, each of which knows only the earlier ones, whatever the threads do.
const WAVES: usize = 4;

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
        let mut codes: Vec<_> = functions.iter().map(|function| (function.symbol, None)).collect();
        let mut waves = [const { Vec::new() }; WAVES];
        let numbers = wave_numbers(&functions, &unit.symbols);
        functions.into_iter().zip(&mut codes).zip(numbers).for_each(|(job, wave)| waves[wave].push(job));
        let (whole, mut clobbers) = (settings.unit(&unit.symbols, &summaries), vec![EVERYTHING; unit.symbols.len()]);
        for mut jobs in waves {
            // The largest go first, so that no thread starts a long job when the others are done.
            jobs.sort_by_key(|(function, _)| std::cmp::Reverse(function.insts.len()));
            let size: usize = jobs.iter().map(|(function, _)| function.insts.len()).sum();
            let threads = workers.len().min(1 + size / INSTRUCTIONS_A_THREAD * 4);
            parallel::for_each(&mut workers[..threads], &mut jobs, |worker, (function, (_, code))| {
                let mut function = std::mem::replace(function, Function::new(function.symbol));
                *code = worker.optimize_and_generate(&mut function, done, whole, unit, &clobbers, options);
            });
            for (_, (symbol, code)) in jobs {
                clobbers[symbol.index()] = code.as_ref().map_or(EVERYTHING, |code: &Code| code.clobbers);
            }
        }
        for (symbol, Code { fragment, debug, .. }) in codes.into_iter().filter_map(|(id, code)| Some((id, code?))) {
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

/// A private function goes before its callers if all that it calls is private too, so that they learn which
/// registers it leaves alone. Any other changes them all, and waits for the last wave.
fn wave_numbers(functions: &[Function], symbols: &SymbolTable) -> Vec<usize> {
    const LAST: usize = WAVES - 1;
    let mut waves = IdVec::<SymbolId, usize>::filled(LAST, symbols.len());
    for wave in 0..LAST {
        for function in functions.iter().filter(|function| symbols[function.symbol].is_called_directly()) {
            let returning =
                function.layout.iter().filter(|&&it| function[function.terminator(it)].op != Op::Unreachable);
            let insts = returning.flat_map(|&block| &function[block].insts).map(|&value| &function[value]);
            let mut callees = insts.filter(|inst| inst.op == Op::Call).map(|call| call.a.as_symbol());
            if waves[function.symbol] == LAST && callees.all(|callee| callee.is_some_and(|it| waves[it] < wave)) {
                waves[function.symbol] = wave;
            }
        }
    }
    functions.iter().map(|function| waves[function.symbol]).collect()
}
