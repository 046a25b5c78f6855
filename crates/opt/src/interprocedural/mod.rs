//! The passes that look across calls, and the order in which a unit's functions meet them.
//!
//! Callees go before their callers, so a function is inlined in its optimized form and its effects
//! are known at each call. The functions are cut into *waves* whose members do not need each other.
//! A wave is spread over the threads, and what it learns is published only when it ends, so the result
//! is the same for any number of threads.

mod arguments;
mod call_graph;
mod effects;
mod globals;
mod inline;
mod inline_cost;
mod required;
mod tail_calls;
mod tail_recursion;
mod variadic;

use brisk_base::{IdVec, Names, parallel};
use brisk_ir::{Cfg, Function};
use brisk_symbols::{Linkage, SymbolFlags, SymbolId, SymbolTable};
use brisk_target::{CodeOptions, OptLevel, Target};
pub use required::RequiredInlining;

use self::call_graph::CallGraph;
use self::inline::Inliner;
use self::inline_cost::Shape;
use crate::analysis::{Summaries, Summary};
use crate::scalar::{printing, switch_tables};
use crate::{Levels, Optimizer, Options, Row, Selection, Stage, Unit};

pub(crate) const BEFORE_LOOPS: &[Row] = &[Row::of::<tail_recursion::TailRecursion>(Levels::THOROUGH)];
pub(crate) const LAST: &[Row] = &[Row::of::<tail_calls::TailCalls>(Levels::THOROUGH)];

/// The passes here that are not rows of the table, by the names that disable them.
pub const PASSES: [&str; 6] =
    [printing::NAME, switch_tables::NAME, inline::NAME, effects::NAME, globals::NAME, arguments::NAME];

/// A wave with fewer instructions is not worth starting a thread for.
const PARALLEL_SIZE: usize = 4000;

/// What does not change while a unit is optimized.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    pub target: &'a Target,
    pub code: &'a CodeOptions,
    pub options: &'a Options,
    pub names: &'a Names,
}

impl<'a> Settings<'a> {
    pub fn unit(self, symbols: &'a SymbolTable, summaries: &'a Summaries) -> Unit<'a> {
        Unit { target: self.target, code: self.code, options: self.options, symbols, names: self.names, summaries }
    }
}

impl Unit<'_> {
    /// Whether an optional pass that is not in the table may change or look into a function.
    fn allows(&self, pass: &str, function: SymbolId) -> bool {
        self.code.optimizes()
            && !self.options.is_disabled(pass)
            && self.options.selection(self.name(function)) == Selection::All
    }

    /// Whether calls to a function are sure to run the body that this unit has, and may rely on that.
    fn is_transparent(&self, function: SymbolId) -> bool {
        let symbol = &self.symbols[function];
        symbol.is_final(self.code.interposable()) && !symbol.has(SymbolFlags::NO_INTERPROCEDURAL)
    }
}

struct Body {
    function: Function,
    shape: Shape,
}

/// The unit's functions, by symbol. Those of the wave that is running are absent.
#[derive(Default)]
struct Bodies(IdVec<SymbolId, Option<Box<Body>>>);

impl Bodies {
    fn get(&self, symbol: SymbolId) -> Option<&Body> {
        self.0.get(symbol.index())?.as_deref()
    }

    fn set(&mut self, body: Box<Body>) {
        let symbol = body.function.symbol;
        if self.0.len() <= symbol.index() {
            self.0.resize_with(symbol.index() + 1, || None);
        }
        self.0[symbol] = Some(body);
    }

    fn functions(&self) -> impl Iterator<Item = &Function> {
        self.0.iter().flatten().map(|body| &body.function)
    }
}

/// Whether only what this unit's code and data say can reach a symbol.
fn is_private(symbols: &SymbolTable, id: SymbolId) -> bool {
    let (symbol, details) = (&symbols[id], symbols[id].details());
    let has_other_users = details.constructor.or(details.destructor).is_some() || details.section.is_some();
    symbol.linkage == Linkage::Internal && !symbol.has(SymbolFlags::USED) && !has_other_users
}

/// Runs the early stage and inlining on a whole unit. Returns the functions that are still needed, in
/// their order, ready for the late stage. Of two bodies for one symbol, the later counts.
pub fn optimize_unit(
    mut functions: Vec<Function>,
    symbols: &mut SymbolTable,
    settings: Settings<'_>,
    optimizers: &mut [Optimizer],
) -> (Vec<Function>, Summaries) {
    let mut summaries = Summaries::default();
    let order: Vec<SymbolId> = functions.iter().map(|function| function.symbol).collect();
    let unit = settings.unit(symbols, &summaries);
    parallel::for_each(optimizers, &mut functions, |optimizer, function| {
        gather_blocks(function);
        optimizer.run(Stage::Early, function, unit);
        *function = function.compacted();
    });
    let mut bodies = Bodies::default();
    for function in functions {
        bodies.set(Box::new(Body { shape: Shape::of(&function), function }));
    }

    let graph = CallGraph::new(&bodies, symbols);
    graph.drop_unreached(&mut bodies);
    if !settings.options.is_disabled(globals::NAME) {
        globals::mark(&bodies, &graph, symbols, &mut summaries);
    }
    arguments::propagate_constants(&mut bodies, &graph, settings.unit(symbols, &summaries));

    for wave in graph.waves(&bodies) {
        let mut jobs: Vec<_> = wave.iter().filter_map(|&symbol| Some((bodies.0[symbol].take()?, None))).collect();
        jobs.sort_by_key(|(body, _)| std::cmp::Reverse(body.shape.size));
        let size: usize = jobs.iter().map(|(body, _)| body.shape.size as usize).sum();
        let threads = if size < PARALLEL_SIZE { 1 } else { optimizers.len().min(jobs.len()) };
        let unit = settings.unit(symbols, &summaries);
        parallel::for_each(&mut optimizers[..threads], &mut jobs, |optimizer, (body, summary)| {
            *summary = optimize_body(body, &bodies, &graph, optimizer, unit);
        });
        for (body, summary) in jobs {
            if let Some(summary) = summary {
                summaries.set(body.function.symbol, summary);
                if !body.shape.returns {
                    symbols[body.function.symbol].flags |= SymbolFlags::NO_RETURN;
                }
            }
            bodies.set(body);
        }
    }

    for Body { function, .. } in bodies.0.iter_mut().flatten().map(|body| &mut **body) {
        let [tabulates, prints] = [switch_tables::NAME, printing::NAME]
            .map(|pass| settings.unit(symbols, &summaries).allows(pass, function.symbol));
        if tabulates && settings.code.level != OptLevel::O1 {
            switch_tables::run(function, symbols);
        }
        if prints && settings.code.builtins {
            printing::run(function, symbols, settings.names);
        }
    }
    for id in symbols.ids().filter(|&id| is_private(symbols, id)).collect::<Vec<_>>() {
        symbols[id].flags |= SymbolFlags::DISCARDABLE;
    }
    bodies
        .0
        .iter_mut()
        .for_each(|slot| _ = slot.take_if(|body| !symbols[body.function.symbol].has(SymbolFlags::DEFINED)));
    let graph = CallGraph::new(&bodies, symbols);
    graph.drop_unreached(&mut bodies);
    arguments::drop_unused(&mut bodies, &graph, settings.unit(symbols, &Summaries::default()), &mut summaries);
    (order.into_iter().filter_map(|symbol| Some(bodies.0[symbol].take()?.function)).collect(), summaries)
}

/// Every pass walks the blocks in the order of the flow. Where that leaps about in a huge function, as in a
/// generated state machine, each step would miss the cache, so the blocks are first stored in that order.
fn gather_blocks(function: &mut Function) {
    const FAR: usize = 1000;
    if function.layout.len() > 4 * FAR {
        let cfg = Cfg::new(function);
        let leaps = cfg.order().windows(2).filter(|pair| pair[0].index().abs_diff(pair[1].index()) > FAR).count();
        if 8 * leaps > cfg.order().len() {
            function.layout = cfg.order().to_vec();
            *function = function.compacted();
        }
    }
}

fn optimize_body(
    body: &mut Body,
    bodies: &Bodies,
    graph: &CallGraph,
    optimizer: &mut Optimizer,
    unit: Unit<'_>,
) -> Option<Summary> {
    Inliner::new(bodies, Some(graph), unit).run(body, optimizer);
    let symbol = body.function.symbol;
    (unit.is_transparent(symbol) && unit.allows(effects::NAME, symbol))
        .then(|| effects::summarize(&body.function, &mut optimizer.context(unit)))
}
