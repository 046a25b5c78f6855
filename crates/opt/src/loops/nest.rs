//! What every loop pass starts from: the loops, each with a preheader, and where each value is defined.
//!
//! A pass changes one loop after another without computing anything again. That is sound because a change
//! to a loop touches only its own blocks and its preheader, and a value made since counts as varying.

use std::cell::OnceCell;
use std::sync::Arc;

use brisk_base::{BitSet, IdVec};
use brisk_ir::{BlockId, Cfg, Condition, Dominators, Edge, EdgeId, Frequencies, Function, Groups, Inst, LoopId, Loops};
use brisk_ir::{Op, Operand, OperandKind, SlotId, SsaRepair, Value};
use smallvec::SmallVec;

use crate::flow::speculate::cost;
use crate::{Changed, Context, Pass};

/// A pass that has nothing to do in a function without loops.
pub(crate) trait LoopPass: Default + Send + 'static {
    const NAME: &'static str;

    /// Returns whether it changed anything. What it tells `nest.repair` is carried out afterward.
    fn run(
        &mut self,
        function: &mut Function,
        nest: &Nest,
        repair: &mut SsaRepair,
        context: &mut Context<'_>,
    ) -> Changed;

    /// Tidies up after a change.
    fn finish(_: &mut Function, _: &mut Context<'_>) {}
}

#[derive(Default)]
pub(crate) struct OnLoops<P>(P, SsaRepair);

impl<P: LoopPass> Pass for OnLoops<P> {
    const NAME: &'static str = P::NAME;

    fn run(&mut self, function: &mut Function, context: &mut Context<'_>) -> Changed {
        // `longjmp` takes edges that the function does not show.
        let returns_twice = || function.signatures.iter().any(|signature| signature.returns_twice);
        if function.layout.len() == 1 || context.loops(function).is_empty() || returns_twice() {
            return Changed::Nothing;
        }
        let prepared = add_preheaders(function, context);
        let changed = self.0.run(function, &Nest::new(function, context), &mut self.1, context);
        if changed == Changed::Flow {
            context.flow_changed();
            let cfg = context.pruned_cfg(function);
            self.1.run(function, &cfg, &context.dominators(function));
        }
        if changed != Changed::Nothing {
            P::finish(function, context);
        }
        // The cached analyses of the flow are up to date again.
        Changed::Instructions.when((changed | prepared) != Changed::Nothing)
    }
}

/// The edges into a loop. One that closes a cycle with two entries may come after the back edges.
fn entries(cfg: &Cfg, loops: &Loops, id: LoopId) -> SmallVec<[EdgeId; 4]> {
    cfg.predecessors(loops[id].header).iter().copied().filter(|edge| !loops.contains(id, edge.block)).collect()
}

fn preheader(function: &Function, cfg: &Cfg, loops: &Loops, id: LoopId) -> Option<BlockId> {
    match entries(cfg, loops, id)[..] {
        [edge] if function[function.terminator(edge.block)].op == Op::Jump => Some(edge.block),
        _ => None,
    }
}

/// Leads all the edges that enter a loop through one block that only jumps to its header.
fn add_preheaders(function: &mut Function, context: &mut Context<'_>) -> Changed {
    let (cfg, loops, mut changed) = (context.pruned_cfg(function), context.loops(function), Changed::Nothing);
    for id in loops.ids() {
        let (header, entries) = (loops[id].header, entries(&cfg, &loops, id));
        let is_indirect = |edge: &EdgeId| function[function.terminator(edge.block)].op == Op::IndirectJump;
        if preheader(function, &cfg, &loops, id).is_some() || entries.iter().any(is_indirect) {
            continue;
        }
        if let [only] = *entries {
            function.split_edge(only);
        } else {
            let block = function.new_jump_block(Edge::to(header));
            for at in 0..function[header].params.len() {
                let param = function.add_param(block, function[function[header].params[at]].ty);
                function[block].edges[0].args.push(param.into());
            }
            entries.iter().for_each(|&edge| function[edge].target = block);
        }
        changed = Changed::Flow;
    }
    drop((cfg, loops));
    if changed == Changed::Flow {
        context.flow_changed();
    }
    changed
}

pub(crate) struct Nest {
    pub cfg: Arc<Cfg>,
    pub dominators: Arc<Dominators>,
    pub loops: Arc<Loops>,
    pub frequencies: Arc<Frequencies>,
    preheaders: IdVec<LoopId, Option<BlockId>>,
    /// The block of each value that is defined in a loop.
    homes: IdVec<Value, std::cell::Cell<Option<BlockId>>>,
    slot_ends: Groups<SlotId, BlockId>,
    /// The values that are used outside their innermost loop.
    used_outside: OnceCell<BitSet<Value>>,
}

impl Nest {
    fn new(function: &Function, context: &mut Context<'_>) -> Nest {
        let (cfg, loops) = (context.cfg(function), context.loops(function));
        let (homes, mut slot_ends) =
            (IdVec::filled(std::cell::Cell::new(None), function.insts.len()), Groups::default());
        for &block in loops.ids().filter(|&id| loops[id].parent.is_none()).flat_map(|id| loops.blocks(id)) {
            for &value in function[block].params.iter().chain(&function[block].insts) {
                homes[value].set(Some(block));
                if let (Op::SlotEnd, Some(slot)) = (function[value].op, function[value].a.as_slot()) {
                    slot_ends.push(slot, block);
                }
            }
        }
        slot_ends.finish(function.slots.len());
        let preheaders = loops.ids().map(|id| preheader(function, &cfg, &loops, id)).collect();
        let (dominators, frequencies) = (context.dominators(function), context.frequencies(function));
        Nest { cfg, dominators, loops, frequencies, preheaders, homes, slot_ends, used_outside: OnceCell::new() }
    }

    /// `None` if the loop has no preheader.
    pub fn get(&self, id: LoopId) -> Option<Loop<'_>> {
        Some(Loop {
            nest: self,
            id,
            header: self.loops[id].header,
            preheader: self.preheaders[id]?,
            trusts_loads: false,
        })
    }

    /// Inner loops first.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = Loop<'_>> {
        self.loops.ids().filter_map(|id| self.get(id))
    }

    pub fn innermost(&self) -> impl Iterator<Item = Loop<'_>> {
        self.all().filter(|each| self.loops[each.id].is_innermost)
    }

    /// The block of a value that is defined in some loop.
    #[inline]
    pub fn home(&self, value: Value) -> Option<BlockId> {
        self.homes.get(value.index())?.get()
    }

    pub fn note_move(&self, value: Value, to: BlockId) {
        self.homes[value].set(Some(to));
    }

    /// Whether a value of an innermost loop is used by a block outside it.
    fn is_used_outside(&self, function: &Function, value: Value) -> bool {
        let find_all = || {
            let mut found = BitSet::default();
            for &block in &function.layout {
                let around = self.loops.innermost(block);
                function.for_each_use(block, |operand| {
                    if let Some(value) = operand.as_value()
                        && self.home(value).is_some_and(|home| self.loops.innermost(home) != around)
                    {
                        found.insert(value);
                    }
                });
            }
            found
        };
        self.used_outside.get_or_init(find_all).contains(value)
    }
}

/// A comparison that is known to hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Fact {
    pub condition: Condition,
    pub left: Operand,
    pub right: Operand,
}

impl Fact {
    /// What taking an edge shows, if it leaves a branch on integers.
    pub fn on(function: &Function, edge: EdgeId) -> Option<Fact> {
        let branch = &function[function.terminator(edge.block)];
        (branch.op == Op::Branch && branch.ty.is_int()).then(|| {
            let condition = if edge.index == 0 { branch.condition() } else { branch.condition().negated() };
            Fact { condition, left: branch.a, right: branch.b }
        })
    }

    pub fn swapped(self) -> Fact {
        Fact { condition: self.condition.swapped(), left: self.right, right: self.left }
    }
}

/// A loop that has a preheader.
#[derive(Clone, Copy)]
pub(crate) struct Loop<'n> {
    pub nest: &'n Nest,
    pub id: LoopId,
    pub header: BlockId,
    pub preheader: BlockId,
    /// A load of an invariant address that runs on every trip is taken to give the same each time. Whoever
    /// sets this checks it at run time.
    pub trusts_loads: bool,
}

impl<'n> Loop<'n> {
    /// The header first, and each block before those that it leads to.
    pub fn blocks(self) -> &'n [BlockId] {
        self.nest.loops.blocks(self.id)
    }

    pub fn contains(self, block: BlockId) -> bool {
        self.nest.loops.contains(self.id, block)
    }

    pub fn values(self, function: &Function) -> impl Iterator<Item = Value> {
        self.blocks().iter().flat_map(|&block| &function[block].insts).copied()
    }

    pub fn insts(self, function: &Function) -> impl Iterator<Item = &Inst> {
        self.values(function).map(|value| &function[value])
    }

    pub fn entry(self) -> EdgeId {
        EdgeId::new(self.preheader, 0)
    }

    pub fn back_edges(self) -> &'n [EdgeId] {
        &self.nest.cfg.predecessors(self.header)[1..]
    }

    pub fn exits(self, function: &Function) -> impl Iterator<Item = EdgeId> {
        self.nest.loops.exits(function, self.id)
    }

    /// The only back edge and the only exit, if the loop has the shape of `do { ... } while (test)`.
    pub fn only_test(self, function: &Function) -> Option<(EdgeId, EdgeId)> {
        let (&[back], mut exits) = (self.back_edges(), self.exits(function)) else { return None };
        let exit = exits.next().filter(|exit| exit.block == back.block && exits.next().is_none())?;
        (function[back.block].edges.len() == 2).then_some((back, exit))
    }

    /// Whether the operand is the same on every trip, and can be used in the preheader.
    #[inline]
    pub fn is_invariant(self, operand: Operand) -> bool {
        match operand.kind() {
            OperandKind::Value(value) => self
                .nest
                .homes
                .get(value.index())
                .is_some_and(|home| !home.get().is_some_and(|home| self.contains(home))),
            // A pointer into a slot does not outlive the slot's end.
            OperandKind::Slot(slot) => {
                let ends = &self.nest.slot_ends[slot];
                ends.len() <= 16 && !ends.iter().any(|&block| self.contains(block))
            }
            _ => true,
        }
    }

    /// Whether the operand is a load that [`Loop::trusts_loads`] is about.
    pub fn is_trusted(self, function: &Function, operand: Operand) -> bool {
        let home = operand.as_value().filter(|&value| self.trusts_loads && function[value].op == Op::Load);
        home.filter(|&load| self.is_invariant(function[load].a))
            .and_then(|load| self.nest.home(load))
            .is_some_and(|home| self.always_runs(home))
    }

    /// Whether every trip that goes round passes a block.
    pub fn always_runs(self, block: BlockId) -> bool {
        self.back_edges().iter().all(|back| self.nest.dominators.dominates(block, back.block))
    }

    /// Which of the header's parameters an operand is.
    pub fn param_number(self, function: &Function, operand: Operand) -> Option<usize> {
        let value = operand.as_value().filter(|&value| self.nest.home(value) == Some(self.header))?;
        function[self.header].params.iter().position(|&param| param == value)
    }

    /// The comparisons that the nearest branches before the loop have shown, each both ways round.
    pub fn entry_facts(self, function: &Function) -> impl Iterator<Item = Fact> {
        let above = std::iter::successors(Some(self.preheader), move |&block| self.nest.dominators.parent(block));
        let facts = above.take(6).filter_map(move |block| match *self.nest.cfg.predecessors(block) {
            [edge] if function[edge.block].edges.get(edge.index as usize)?.target == block => Fact::on(function, edge),
            _ => None,
        });
        facts.flat_map(|fact| [fact, fact.swapped()])
    }

    /// How many trips it is thought to make each time that it is entered.
    pub fn likely_trips(self) -> f32 {
        self.nest.frequencies.trips(self.id)
    }

    /// How often a block runs on one trip.
    pub fn share(self, block: BlockId) -> f32 {
        self.nest.frequencies[block] / self.nest.frequencies[self.header]
    }

    /// Whether it is thought to run enough to be worth more code.
    pub fn is_hot(self) -> bool {
        self.nest.frequencies[self.header] >= 0.1 && self.likely_trips() >= 4.0
    }

    /// Its size, if that is at most `limit` and it can be copied.
    pub fn size_up_to(self, function: &Function, limit: u32) -> Option<u32> {
        self.blocks().iter().try_fold(0, |size, &block| Some(size + copy_size(function, block, limit - size)?))
    }

    /// For an innermost loop, the values that later code uses or that its exits pass on.
    pub fn results(self, function: &Function) -> Vec<Value> {
        let passed: Vec<_> = self.exits(function).flat_map(|exit| &function[exit].args).collect();
        let values =
            self.blocks().iter().flat_map(|&block| function[block].params.iter().chain(&function[block].insts));
        values
            .copied()
            .filter(|&value| passed.contains(&&value.into()) || self.nest.is_used_outside(function, value))
            .collect()
    }
}

/// What a copy of a block costs, if it is at most `limit` and the block can be copied.
pub(crate) fn copy_size(function: &Function, block: BlockId, limit: u32) -> Option<u32> {
    // Assembly may define labels.
    let mut insts = function[block].insts.iter().map(|&value| &function[value]);
    let add = |size: u32, inst: &Inst| {
        let size = size + if inst.op.may_trap() || inst.op == Op::Asm { 1 } else { cost(inst) };
        let is_unique = match inst.op {
            Op::Asm => function.asm(inst).asm.template.contains(&b':'),
            op => matches!(op, Op::IndirectJump | Op::JumpTable),
        };
        (size <= limit && !is_unique).then_some(size)
    };
    insts.try_fold(0, add).filter(|_| function[block].label.is_none())
}
