//! Keeps a memory location in a register while a loop runs.
//!
//! ```text
//! do s->sum += a[i]; while (..)    =>    t = s->sum; do t += a[i]; while (..); s->sum = t;
//! ```
//!
//! The location gets a new slot, which promotion then turns into values. Its loads go. Its stores move to
//! the exits if nothing else in the loop can see them and one is sure to happen; otherwise they stay, and
//! update the slot too. Whatever else may write the location is followed by a fresh load.

use brisk_base::HashMap;
use brisk_ir::{Access, BlockId, EdgeId, Function, Inst, Op, Operand, Slot, SsaRepair, Value};

use super::effects::Effects;
use super::nest::{Loop, LoopPass, Nest};
use crate::analysis::{Alias, Location, Object, is_dereferenceable};
use crate::scalar::{CleanFlow, Promote};
use crate::{Changed, Context, Unit};

const MOST_BLOCKS: usize = 200;
const MOST_ACCESSES: usize = 256;
const MOST_CANDIDATES: usize = 24;
/// Registers are few.
const MOST_CARRIED: usize = 8;
const MOST_EXITS: usize = 4;

#[derive(Default)]
pub(crate) struct Carry {
    /// The instructions of the current loop that touch memory.
    accesses: Vec<(BlockId, Value)>,
    /// The block that has been put on an exit.
    landings: HashMap<EdgeId, BlockId>,
}

struct Plan {
    /// The load that fetches the location.
    load: Inst,
    /// The loads and stores of exactly the location.
    own: Vec<(BlockId, Value)>,
    clobbers: Vec<(BlockId, Value)>,
    stores_at_exits: bool,
}

impl LoopPass for Carry {
    const NAME: &'static str = "carry";

    fn run(&mut self, function: &mut Function, nest: &Nest, _: &mut SsaRepair, context: &mut Context<'_>) -> Changed {
        let (alias, first_new_slot, mut changed) = (context.alias(function), function.slots.len(), Changed::Nothing);
        let is_new = |operand: Operand| operand.as_slot().is_some_and(|slot| slot.index() >= first_new_slot);
        self.landings.clear();
        for each in nest.all().rev().filter(|each| each.blocks().len() <= MOST_BLOCKS) {
            let (mut tried, mut carried, mut effects) = (Vec::new(), 0, None);
            self.list_accesses(function, each, &is_new);
            let mut at = 0;
            while let Some(&(block, value)) = self.accesses.iter().rev().nth(at).filter(|_| carried < MOST_CARRIED) {
                at += 1;
                let inst = function[value];
                if !matches!(inst.op, Op::Load | Op::Store) || !each.is_invariant(inst.a) || each.share(block) < 0.2 {
                    continue;
                }
                let location = alias.location(function, &inst);
                if tried.contains(&(location.base, location.offset)) || tried.len() == MOST_CANDIDATES {
                    continue;
                }
                tried.push((location.base, location.offset));
                let effects = effects.get_or_insert_with(|| Effects::of(&context.unit, function, each));
                if let Some(plan) = self.plan(&context.unit, function, &alias, each, effects, &inst) {
                    self.apply(function, each, &plan);
                    self.list_accesses(function, each, &is_new);
                    (at, carried, changed) = (0, carried + 1, Changed::Flow);
                }
            }
        }
        changed
    }

    fn finish(function: &mut Function, context: &mut Context<'_>) {
        context.run::<Promote>(function);
        context.run::<CleanFlow>(function);
    }
}

/// Whether the last time that the loop runs one instruction, it then runs another.
fn is_followed_by(function: &Function, each: Loop<'_>, first: (BlockId, Value), second: (BlockId, Value)) -> bool {
    let place = |(block, value): (BlockId, Value)| {
        (each.nest.loops.position(block), function[block].insts.iter().position(|&its| its == value))
    };
    each.nest.loops.innermost(second.0) == Some(each.id)
        && place(first) < place(second)
        && each.exits(function).all(|exit| each.nest.dominators.dominates(second.0, exit.block))
}

impl Carry {
    /// Lists nothing if there are too many.
    fn list_accesses(&mut self, function: &Function, each: Loop<'_>, is_new: &dyn Fn(Operand) -> bool) {
        self.accesses.clear();
        for &block in each.blocks() {
            let touches =
                |inst: &Inst| (matches!(inst.op, Op::Load | Op::Trap) || Alias::writes_memory(inst)) && !is_new(inst.a);
            let values = function[block].insts.iter().filter(|&&value| touches(&function[value]));
            self.accesses.extend(values.map(|&value| (block, value)));
            if self.accesses.len() > MOST_ACCESSES {
                return self.accesses.clear();
            }
        }
    }

    fn plan(
        &self,
        unit: &Unit<'_>,
        function: &Function,
        alias: &Alias,
        each: Loop<'_>,
        effects: &Effects,
        model: &Inst,
    ) -> Option<Plan> {
        let (mut location, frequencies) = (alias.location(function, model), &each.nest.frequencies);
        let is_own = |inst: &Inst| {
            matches!(inst.op, Op::Load | Op::Store) && inst.ty == model.ty && {
                let Location { base, offset, .. } = alias.location(function, inst);
                (base, offset) == (location.base, location.offset)
            }
        };
        let (own, others): (Vec<_>, Vec<_>) = self.accesses.iter().partition(|&&(_, value)| is_own(&function[value]));
        for access in own.iter().map(|&(_, value)| function[value].access()) {
            if access.is_volatile() {
                return None;
            }
            location.access = if access == location.access { access } else { Access::ANY };
        }
        let load = Inst::load(model.ty, model.a, model.b.number(), location.access);
        let weight = |op| {
            own.iter()
                .filter(|&&(_, value)| function[value].op == op)
                .map(|&(block, _)| frequencies[block])
                .sum::<f32>()
        };
        let last_store = own.iter().copied().rfind(|&(_, value)| function[value].op == Op::Store);
        let (loads, stores) = (weight(Op::Load), weight(Op::Store));
        let (mut clobbers, mut price, mut is_seen) = (Vec::new(), frequencies[each.preheader], false);
        for (block, value) in others {
            let inst = &function[value];
            if alias.may_write(unit, function, inst, &location) {
                // A callee may free the memory.
                let remains =
                    inst.op.has_access() || inst.op == Op::Call && is_dereferenceable(unit, function, &location);
                price += frequencies[block];
                if !remains || 2.0 * price > loads {
                    return None;
                }
                clobbers.push((block, value));
            }
            if inst.op == Op::Store
                && !last_store.is_some_and(|last| is_followed_by(function, each, (block, value), last))
            {
                let other = alias.location(function, inst);
                // Whatever their types, two stores to the same bytes stay in order.
                is_seen |=
                    other.base != location.base && alias.objects_may_overlap(unit, location.object, other.object);
            }
            is_seen = is_seen || alias.may_read(unit, function, inst, &location);
        }
        // A store that the program would not have made could undo another thread's.
        let is_private = matches!(location.object, Object::Slot(_)) && !alias.escapes(location.object);
        let is_sure = own.iter().any(|(_, value)| function[*value].op == Op::Store && effects.certain.contains(value));
        let can_split = |exit: EdgeId| function[function.terminator(exit.block)].op != Op::IndirectJump;
        let stores_at_exits = stores > 0.0
            && clobbers.is_empty()
            && !is_seen
            && (is_sure || is_private)
            && (1..=MOST_EXITS).contains(&each.exits(function).count())
            && each.exits(function).all(can_split);
        let gain = if stores_at_exits { loads + stores } else { loads };
        (gain > 2.0 * price && effects.can_load_early(unit, function, each, &load)).then_some(Plan {
            load,
            own,
            clobbers,
            stores_at_exits,
        })
    }

    fn apply(&mut self, function: &mut Function, each: Loop<'_>, plan: &Plan) {
        let Inst { ty, a: address, b: offset, .. } = plan.load;
        let slot = Operand::from(function.slots.push(Slot { size: ty.size(), align: ty.size(), name: None }));
        let (get, set) = (Inst::load(ty, slot, 0, Access::ANY), |value| Inst::store(ty, slot, 0, value, Access::ANY));
        let after = |function: &Function, block: BlockId, value: Value| {
            let mut rest = function[block].insts.iter().skip_while(|&&other| other != value).skip(1);
            function[block].insts.len()
                - 1
                - rest.find(|&&next| function[next].op != Op::Result).map_or(0, |_| rest.count())
        };
        let fetch = |function: &mut Function, block: BlockId, at: usize| {
            let loc = function.location(function[block].insts[at]);
            let fetched = function.insert(block, at, plan.load, loc);
            function.insert(block, at + 1, set(fetched.into()), loc);
        };
        fetch(function, each.preheader, function[each.preheader].insts.len() - 1);
        plan.clobbers.iter().for_each(|&(block, value)| fetch(function, block, after(function, block, value)));
        for &(block, value) in &plan.own {
            match function[value] {
                Inst { op: Op::Load, .. } => function[value] = get,
                Inst { c, .. } if plan.stores_at_exits => function[value] = set(c),
                Inst { c, .. } => {
                    _ = function.insert(block, after(function, block, value), set(c), function.location(value))
                }
            }
        }
        if plan.stores_at_exits {
            for exit in each.exits(function).collect::<Vec<_>>() {
                let landing = *self.landings.entry(exit).or_insert_with(|| function.split_edge(exit));
                let loc = function.location(plan.own[0].1);
                let last = function.insert(landing, 0, get, loc);
                function.insert(
                    landing,
                    1,
                    Inst::store(ty, address, offset.number(), last.into(), plan.load.access()),
                    loc,
                );
            }
        }
    }
}
