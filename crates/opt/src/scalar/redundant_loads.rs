//! Removes loads whose value is at hand on all the ways to them, or on all but one.
//!
//! From the join above a load, a search goes back along each edge until every path has met a load or a
//! store of the same address. If just one edge fails, and the load is sure to run after the join, a load
//! is put on that edge. Each of these sources then also stores to a new slot, the load reads that slot,
//! and promotion builds the parameters. Around a loop, a load can be its own source.

use brisk_base::{HashMap, IdVec};
use brisk_ir::{Access, BlockId, Cfg, EdgeId, Function, Groups, Inst, Op, Operand, Slot, Value};
use smallvec::SmallVec;

use super::Promote;
use crate::analysis::{Alias, Location};
use crate::{Changed, Context, Pass, Unit};

/// The instructions and edges that the search for one load may pass.
const BUDGET: u32 = 120;
const MOST_EDGES: usize = 12;

#[derive(Clone, Copy)]
struct Visit {
    load: Option<Value>,
    /// The address's base at the end of the block, or `NONE` if a search through here failed.
    base: Operand,
}

enum Scan {
    Source(Value),
    Lost,
    Passed,
}

#[derive(Default)]
pub struct RedundantLoads {
    /// Each block's loads and writes.
    accesses: Groups<BlockId, Value>,
    homes: IdVec<Value, Option<BlockId>>,
    /// Whether an address is accessed more than once.
    repeats: HashMap<(Operand, Operand), bool>,
    visits: IdVec<BlockId, Visit>,
    visited: Vec<BlockId>,
    work: Vec<(EdgeId, Operand)>,
    budget: u32,
    /// The blocks from the join to the load's, without that one.
    approach: Vec<BlockId>,
    sources: Vec<Value>,
    /// The slots that each source stores to.
    feeds: Groups<Value, Operand>,
    replaced: Vec<(Value, Operand)>,
    inserted: Vec<(EdgeId, Value, Operand, Operand)>,
}

struct Query<'a> {
    unit: &'a Unit<'a>,
    function: &'a Function,
    cfg: &'a Cfg,
    alias: &'a Alias,
    value: Value,
    load: Inst,
    location: Location,
}

impl Pass for RedundantLoads {
    const NAME: &'static str = "redundant-loads";

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        if function.layout.len() < 3 {
            return Changed::Nothing;
        }
        let (cfg, alias, unit) = (context.pruned_cfg(function), context.alias(function), context.unit);
        self.survey(function, &cfg);
        for &block in &cfg.order()[1..] {
            for at in 0..self.accesses[block].len() {
                let (value, load) = (self.accesses[block][at], function[self.accesses[block][at]]);
                let has_param_base = function.definition(load.a).is_some_and(|base| base.op == Op::Param)
                    && self.home(load.a) != Some(function.entry());
                if load.op != Op::Load || load.has_effect() || !has_param_base && !self.repeats[&(load.a, load.b)] {
                    continue;
                }
                let location = alias.location(function, &load);
                let query = Query { unit: &unit, function, cfg: &cfg, alias: &alias, value, load, location };
                let Some(missing) = self.plan(&query, block, at) else { continue };
                let size = load.ty.size();
                let slot = Operand::from(function.slots.push(Slot { size, align: size, name: None }));
                self.sources.iter().for_each(|&source| self.feeds.push(source, slot));
                self.replaced.push((value, slot));
                self.inserted.extend(missing.map(|(edge, base)| (edge, value, base, slot)));
            }
        }
        if self.replaced.is_empty() {
            return Changed::Nothing;
        }
        self.apply(function, &cfg);
        drop((cfg, alias));
        context.flow_changed();
        context.run::<Promote>(function);
        Changed::Instructions
    }
}

impl RedundantLoads {
    fn survey(&mut self, function: &Function, cfg: &Cfg) {
        self.homes.refill(None, function.insts.len());
        self.visits.refill(Visit { load: None, base: Operand::NONE }, function.blocks.len());
        self.repeats.clear();
        self.repeats.shrink_to(function.insts.len());
        for &block in cfg.order() {
            function[block].params.iter().for_each(|&param| self.homes[param] = Some(block));
            for &value in &function[block].insts {
                let inst = &function[value];
                self.homes[value] = Some(block);
                if inst.op == Op::Load || Alias::writes_memory(inst) {
                    self.accesses.push(block, value);
                }
                if matches!(inst.op, Op::Load | Op::Store) {
                    self.repeats.entry((inst.a, inst.b)).and_modify(|repeats| *repeats = true).or_insert(false);
                }
            }
        }
        self.accesses.finish(function.blocks.len());
    }

    fn home(&self, operand: Operand) -> Option<BlockId> {
        self.homes[operand.as_value()?]
    }

    /// Goes back over the first `count` accesses of a block.
    fn scan(&mut self, query: &Query<'_>, block: BlockId, count: usize, base: Operand) -> Scan {
        let Query { function, load, .. } = *query;
        let location = match base == load.a {
            true => query.location,
            false => query.alias.location(function, &Inst { a: base, ..load }),
        };
        for &value in self.accesses[block][..count].iter().rev() {
            let inst = &function[value];
            let is_same =
                (inst.a, inst.b, inst.ty) == (base, load.b, load.ty) && matches!(inst.op, Op::Load | Op::Store);
            if is_same && !inst.access().is_volatile() {
                return Scan::Source(value);
            }
            self.budget = self.budget.saturating_sub(1);
            if self.budget == 0 || query.alias.may_write(query.unit, function, inst, &location) {
                return Scan::Lost;
            }
        }
        let is_computed_here =
            self.home(base) == Some(block) && function.definition(base).is_some_and(|base| base.op != Op::Param);
        if is_computed_here || block == function.entry() { Scan::Lost } else { Scan::Passed }
    }

    /// Leaves the sources in `sources`, and returns the edge that needs a load, if any, with its base.
    fn plan(&mut self, query: &Query<'_>, block: BlockId, position: usize) -> Option<Option<(EdgeId, Operand)>> {
        let (function, cfg) = (query.function, query.cfg);
        let (mut join, mut count, mut base) = (block, position, query.load.a);
        self.budget = BUDGET;
        self.approach.clear();
        loop {
            matches!(self.scan(query, join, count, base), Scan::Passed).then_some(())?;
            self.budget = self.budget.checked_sub(4)?;
            let &[edge] = cfg.predecessors(join) else { break };
            (base, join, count) = (translate(function, edge, base), edge.block, self.accesses[edge.block].len());
            self.approach.push(join);
        }
        let edges = Some(cfg.predecessors(join)).filter(|edges| edges.len() <= MOST_EDGES)?;
        let may_not_return = |&value: &Value| {
            let inst = &function[value];
            inst.op == Op::Asm || inst.op == Op::Call && !query.unit.call_summary(function, inst).removable
        };
        let is_sure = join == block && !self.accesses[block][..position].iter().any(may_not_return);
        let mut missing = None;
        self.sources.clear();
        for &edge in edges {
            let found = self.sources.len();
            if self.is_available(query, join, edge, base) {
                continue;
            }
            self.sources.truncate(found);
            self.visited.iter().for_each(|&block| self.visits[block].base = Operand::NONE);
            // Loading at the end of each round of a loop would only save the first round's load.
            let is_last_of_loop = cfg.rank(edge.block) >= cfg.rank(join) && edges.len() == 2;
            if !is_sure || is_last_of_loop || missing.replace((edge, translate(function, edge, base))).is_some() {
                return None;
            }
        }
        // Where a loop exchanges its pointers, a source for the next round can lie between the join and the load.
        // It would overwrite the slot before the load has read it.
        let comes_between = |source: &Value| {
            self.homes[*source].is_some_and(|home| self.approach.contains(&home))
                || self.accesses[block][..position].contains(source)
        };
        (!self.sources.is_empty() && !self.sources.iter().any(comes_between)).then_some(missing)
    }

    /// Whether every path that ends in this edge has a source.
    fn is_available(&mut self, query: &Query<'_>, join: BlockId, edge: EdgeId, base: Operand) -> bool {
        self.visited.clear();
        self.work.clear();
        self.work.push((edge, base));
        while let Some((edge, base)) = self.work.pop() {
            let (block, base) = (edge.block, translate(query.function, edge, base));
            let visit = &mut self.visits[block];
            if visit.load.replace(query.value) == Some(query.value) {
                if visit.base == base {
                    continue;
                }
                return false;
            }
            visit.base = base;
            self.visited.push(block);
            let edges = query.cfg.predecessors(block);
            match self.scan(query, block, self.accesses[block].len(), base) {
                Scan::Source(source) => self.sources.push(source),
                Scan::Passed if block != join && self.budget > edges.len() as u32 => {
                    self.budget -= edges.len() as u32;
                    self.work.extend(edges.iter().map(|&edge| (edge, base)));
                }
                _ => return false,
            }
        }
        true
    }

    fn apply(&mut self, function: &mut Function, cfg: &Cfg) {
        self.feeds.finish(function.insts.len());
        for &block in cfg.order() {
            if self.accesses[block].iter().all(|&value| self.feeds[value].is_empty()) {
                continue;
            }
            for value in std::mem::take(&mut function[block].insts) {
                function[block].insts.push(value);
                for &slot in &self.feeds[value] {
                    let inst = function[value];
                    let held = if inst.op == Op::Load { value.into() } else { inst.c };
                    let store =
                        function.new_inst(Inst::store(inst.ty, slot, 0, held, Access::ANY), function.location(value));
                    function[block].insts.push(store);
                }
            }
        }
        let mut split = SmallVec::<[(EdgeId, BlockId); 8]>::new();
        for (edge, value, base, slot) in self.inserted.drain(..) {
            // The loads of one join are together, so its edges are among the last that were split.
            let block = match split.iter().rev().take(MOST_EDGES).find(|&&(each, _)| each == edge) {
                Some(&(_, block)) => block,
                None if function[edge.block].edges.len() == 1 => edge.block,
                None => {
                    split.push((edge, function.split_edge(edge)));
                    function[edge].target
                }
            };
            let (load, loc) = (Inst { a: base, ..function[value] }, function.location(value));
            let loaded = function.insert_before_terminator(block, load, loc);
            function.insert_before_terminator(block, Inst::store(load.ty, slot, 0, loaded.into(), Access::ANY), loc);
        }
        for (value, slot) in self.replaced.drain(..) {
            function[value] = Inst::load(function[value].ty, slot, 0, Access::ANY);
        }
    }
}

/// What an operand at the start of a block is at the end of one of its predecessors.
fn translate(function: &Function, edge: EdgeId, operand: Operand) -> Operand {
    let edge = &function[edge];
    function[edge.target].params.iter().position(|&param| operand == param.into()).map_or(operand, |at| edge.args[at])
}
