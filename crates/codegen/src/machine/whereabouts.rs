//! Where the values that a debugger may ask for are, at each instruction of a finished function.
//!
//! Before allocation each operand that reads such a value is tagged with it. Afterwards, a place holds a
//! value wherever a tagged read of it lies ahead; that is liveness, and is found backwards. A value that is
//! live at a call or where a block starts also *lingers* after its last read, until its place is overwritten.
//! Others do not, since a peephole may skip a register that is only live for a moment. Each instruction then
//! gets a site of its own if that is needed to say what is where.

use brisk_base::{BitSet, HashMap, IdVec, Loc};
use brisk_ir::debug::{self, Binding, DebugInfo, Held, Home, View};
use brisk_ir::{self as ir, SlotId, Value};
use brisk_object::Fragment;

use super::build::Builder;
use super::function::{BlockId, Function, Inst, Kind, Operand, Place, Role, Traits, Variable};

/// The most that are followed at one point, which keeps the cost linear.
const MOST_FACTS: usize = 96;
/// A function that needs more rounds than this shows fewer values.
const MOST_ROUNDS: usize = 16;

type Fact = (Value, Place);

/// Names an instruction that is not a copy.
type Anchor = (Kind, Option<BlockId>);

fn anchor(block: BlockId, inst: &Inst) -> Anchor {
    (inst.kind, (inst.kind == Kind::Jump).then_some(block))
}

#[derive(Default)]
pub struct Whereabouts {
    bindings: Vec<Binding>,
    values: IdVec<Variable, Option<Value>>,
    /// By the number of an operand.
    tags: Vec<Option<Value>>,
    /// What the copies that allocation has made idle said, by the next instruction that stays.
    handed_on: HashMap<Anchor, Vec<Fact>>,
    /// The parameters that arrive in registers.
    arriving: Vec<Fact>,
    /// The site that each new one repeats, and what holds there.
    views: Vec<(Loc, Vec<Fact>)>,
}

fn add(facts: &mut Vec<Fact>, fact: Fact) -> bool {
    let is_new =
        matches!(fact.1, Place::Register(_) | Place::Slot(_)) && facts.len() < MOST_FACTS && !facts.contains(&fact);
    facts.extend(is_new.then_some(fact));
    is_new
}

fn writes(function: &Function, inst: &Inst) -> impl Fn(Place) -> bool {
    let (registers, operands) = (function.masks(inst).1, function.operands(inst));
    move |place| place.mask() & registers != 0 || operands.iter().any(|each| each.place == place && each.role.writes())
}

/// Drops the facts about the places that an instruction writes.
fn overwrite(facts: &mut Vec<Fact>, function: &Function, inst: &Inst) {
    let is_written = writes(function, inst);
    facts.retain(|&(_, place)| !is_written(place));
}

impl Whereabouts {
    /// Looks at the code as it was selected.
    pub(super) fn start(&mut self, source: &ir::Function, builder: &Builder) {
        self.bindings = source.current_bindings();
        self.tags.clear();
        self.handed_on.clear();
        self.arriving.clear();
        self.views.clear();
        if self.bindings.is_empty() {
            return;
        }
        let function = &builder.function;
        let values = &mut self.values;
        values.refill(None, function.variables.len());
        for &held in self.bindings.iter().flat_map(|binding| &binding.versions) {
            if let Held::Value(value) = held
                && let Some(variable) = builder.existing_variable(value)
            {
                values[variable] = Some(value);
            }
        }
        let mut written = 0;
        for inst in &function[function.layout[0]].insts {
            if inst.is_copy()
                && let (Place::Variable(to), from) = function.ends(inst)
                && let Some(value) = values[to].filter(|&value| source[value].op == ir::Op::Param)
                && from.mask() & !written != 0
            {
                self.arriving.push((value, from));
            }
            written |= function.masks(inst).1;
        }
    }

    /// Looks at the code just before variables are merged.
    pub(super) fn tag(&mut self, source: &ir::Function, function: &Function) {
        if self.bindings.is_empty() {
            return;
        }
        self.tags.resize(function.operands.len(), None);
        for block in function.blocks.iter() {
            // While a value is computed in several steps, its variable holds something else.
            let mut unfinished = None;
            for inst in block.insts.iter().rev() {
                for at in inst.operand_range() {
                    let operand = function.operands[at];
                    let Some(variable) = operand.place.variable() else { continue };
                    let Some(&Some(value)) = self.values.get(variable.index()) else { continue };
                    if operand.role.writes() && source[value].op != ir::Op::Param {
                        unfinished = Some(variable);
                    } else if operand.role == Role::READ && unfinished != Some(variable) {
                        self.tags[at] = Some(value);
                    }
                }
            }
            // The copy before an update is likely to vanish, and the update then reads the original.
            for [copy, update] in block.insts.array_windows().filter(|[copy, _]| copy.is_copy()) {
                let updated = Operand { place: function.ends(copy).0, role: Role::READ | Role::WRITE };
                if let Some(at) = update.operand_range().find(|&at| function.operands[at] == updated) {
                    self.tags[at] = self.tags[copy.operand_range().start + 1];
                }
            }
        }
    }

    /// Looks at the allocated code before the copies of a place to itself go, and their tags with them.
    pub(super) fn save_idle_copies(&mut self, function: &Function) {
        let mut facts = Vec::new();
        for (id, block) in function.blocks.entries().filter(|_| !self.bindings.is_empty()) {
            for inst in &block.insts {
                match inst.is_copy().then(|| function.ends(inst)) {
                    Some((to, from)) if to == from => facts.extend(
                        self.tags.get(inst.operand_range().start + 1).copied().flatten().map(|value| (value, to)),
                    ),
                    Some(_) => overwrite(&mut facts, function, inst),
                    None if facts.is_empty() => {}
                    None => _ = self.handed_on.insert(anchor(id, inst), std::mem::take(&mut facts)),
                }
            }
        }
    }

    /// Shows `visit` what is live before each instruction of a block, from the last to the first.
    fn walk_back(
        &self,
        function: &Function,
        block: BlockId,
        live: &IdVec<BlockId, Vec<Fact>>,
        mut visit: impl FnMut(&[Fact]),
    ) -> Vec<Fact> {
        let (mut facts, mut registers) = (Vec::new(), function.live_out(block));
        function[block].edges.iter().flat_map(|edge| &live[edge.target]).for_each(|&fact| _ = add(&mut facts, fact));
        for inst in function[block].insts.iter().rev() {
            self.step_back(&mut facts, function, inst);
            let (reads, writes) = function.masks(inst);
            registers = registers & !writes | reads;
            let handed_on = self.handed_on.get(&anchor(block, inst)).into_iter().flatten();
            handed_on.filter(|fact| fact.1.mask() & !registers == 0).for_each(|&fact| _ = add(&mut facts, fact));
            visit(&facts);
        }
        facts
    }

    /// Whether it is a copy that the allocator has made, and so defines no value.
    fn only_moves(&self, inst: &Inst) -> bool {
        inst.is_copy() && inst.operand_range().start >= self.tags.len()
    }

    fn step_back(&self, facts: &mut Vec<Fact>, function: &Function, inst: &Inst) {
        if self.only_moves(inst) {
            let (to, from) = function.ends(inst);
            let is_followed = matches!(from, Place::Register(_) | Place::Slot(_));
            facts.iter_mut().filter(|fact| fact.1 == to && is_followed).for_each(|fact| fact.1 = from);
        }
        overwrite(facts, function, inst);
        for at in inst.operand_range() {
            if let Some(&Some(value)) = self.tags.get(at) {
                add(facts, (value, function.operands[at].place));
            }
        }
    }

    fn live_at_starts(&self, function: &Function) -> IdVec<BlockId, Vec<Fact>> {
        let mut live = IdVec::<BlockId, Vec<Fact>>::filled(Vec::new(), function.blocks.len());
        for _ in 0..MOST_ROUNDS {
            let mut grew = false;
            for &block in function.layout.iter().rev() {
                let facts = self.walk_back(function, block, &live, |_| {});
                grew = facts.iter().fold(grew, |grew, &fact| add(&mut live[block], fact) | grew);
            }
            if !grew {
                break;
            }
        }
        live
    }

    /// Takes what lingers through a block, and shows `visit` what holds before each instruction.
    fn walk(
        &self,
        function: &Function,
        block: BlockId,
        live: &IdVec<BlockId, Vec<Fact>>,
        lingering: &mut Vec<Fact>,
        mut visit: impl FnMut(usize, &[Fact], &[Fact]),
    ) {
        let (mut all, mut starts) = (Vec::new(), Vec::new());
        self.walk_back(function, block, live, |facts| {
            starts.push(all.len());
            all.extend_from_slice(facts);
        });
        for (index, inst) in function[block].insts.iter().enumerate() {
            let start = starts.pop().unwrap_or_default();
            let is_call = inst.traits.contains(Traits::CALL);
            if index == 0 || is_call {
                all[start..].iter().for_each(|&fact| _ = add(lingering, fact));
            }
            // A debugger looks at a caller while its callee runs.
            if is_call {
                overwrite(lingering, function, inst);
            }
            visit(index, lingering, if is_call { &[] } else { &all[start..] });
            all.truncate(start);
            overwrite(lingering, function, inst);
            // A block's parameter has a new value from here on, and the old one must not linger.
            if let Some(&next) = starts.last().filter(|_| !self.only_moves(inst)) {
                let is_written = writes(function, inst);
                lingering.retain(|old| !all[next..].iter().any(|new| new.0 == old.0 && is_written(new.1)));
            }
            if inst.is_copy() {
                let (to, from) = function.ends(inst);
                for at in 0..lingering.len() {
                    if lingering[at].1 == from {
                        add(lingering, (lingering[at].0, to));
                    }
                }
            }
        }
    }

    /// What lingers at the start of each block on every way there.
    fn lingering_at_starts(
        &self,
        function: &Function,
        live: &IdVec<BlockId, Vec<Fact>>,
    ) -> Option<IdVec<BlockId, Option<Vec<Fact>>>> {
        let mut entering = IdVec::filled(None, function.blocks.len());
        let mut is_due = BitSet::with_capacity(function.blocks.len());
        entering[function.layout[0]] = Some(self.arriving.clone());
        is_due.insert(function.layout[0]);
        for _ in 0..MOST_ROUNDS {
            for block in function.blocks.ids() {
                let Some(mut facts) = entering[block].as_ref().filter(|_| is_due.contains(block)).cloned() else {
                    continue;
                };
                is_due.remove(block);
                self.walk(function, block, live, &mut facts, |_, _, _| {});
                for edge in &function[block].edges {
                    let before = entering[edge.target].as_ref().map(Vec::len);
                    let shared = entering[edge.target].get_or_insert_with(|| facts.clone());
                    shared.retain(|fact| facts.contains(fact));
                    if before != Some(shared.len()) {
                        is_due.insert(edge.target);
                    }
                }
            }
            if is_due.iter().next().is_none() {
                return Some(entering);
            }
        }
        None
    }

    /// Gives the instructions of the finished function their new sites, which follow those of `source`.
    pub(super) fn follow(&mut self, source: &ir::Function, function: &mut Function) {
        if self.bindings.is_empty() {
            return;
        }
        let live = self.live_at_starts(function);
        let mut entering =
            self.lingering_at_starts(function, &live).unwrap_or_else(|| IdVec::filled(None, function.blocks.len()));
        let (mut views, mut sites, mut site) = (vec![(Loc(1), self.arriving.clone())], Vec::new(), Loc(1));
        for block in function.layout.clone() {
            let mut lingering = entering[block].take().unwrap_or_default();
            let insts = &function[block].insts;
            self.walk(function, block, &live, &mut lingering, |index, lingering, live| {
                site = Some(insts[index].loc).filter(|&own| own != Loc::NONE).unwrap_or(site);
                let mut facts = [lingering, live].concat();
                facts.sort_by_key(|fact| fact.0);
                facts.dedup_by_key(|fact| fact.0);
                if views.last().is_none_or(|last| last.0 != site || last.1 != facts) {
                    views.push((site, facts));
                }
                sites.push(Loc(source.debug.site_count() + views.len() as u32));
            });
            function[block].insts.iter_mut().zip(sites.drain(..)).for_each(|(inst, site)| inst.loc = site);
        }
        self.views = views;
    }

    /// `register` gives a register's number in DWARF, and `slot` gives such a number and an offset.
    pub fn describe(
        &mut self,
        function: &Function,
        register: impl Fn(u8) -> u8,
        slot: impl Fn(SlotId) -> (u8, i32),
    ) -> Description {
        let place = |(value, place)| match place {
            Place::Register(number) => Some((value, debug::Place::Register(register(number)))),
            Place::Slot(id) => Some((value, debug::Place::Slot(id))),
            _ => None,
        };
        let view =
            |(site, facts): (Loc, Vec<Fact>)| View { site, places: facts.into_iter().filter_map(place).collect() };
        Description {
            bindings: std::mem::take(&mut self.bindings),
            views: self.views.drain(..).map(view).collect(),
            slots: function.slots.entries().map(|(id, room)| (slot(id), room.weight > 0.0)).collect(),
        }
    }
}

/// What the debugger must be told of a finished function.
pub struct Description {
    bindings: Vec<Binding>,
    views: Vec<View>,
    /// Each slot's address, and whether the code uses it.
    slots: IdVec<SlotId, ((u8, i32), bool)>,
}

impl Description {
    pub fn apply(self, debug: &mut DebugInfo, fragment: &mut Fragment) {
        for variable in &mut debug.variables {
            if matches!(variable.home, Home::Slot(id) | Home::WithinSlot(id, _) | Home::ThroughSlot(id) if !self.slots[id].1)
            {
                variable.home = Home::OptimizedOut;
            }
        }
        debug.set_views(self.bindings, self.views);
        fragment.slots.extend(self.slots.iter().map(|slot| slot.0));
    }
}
