//! Changes to selected code that are only possible, or only visible, once it is machine code.
//!
//! Constants leave the loops that use them often, and are loaded once in a block. That is never a loss,
//! since the allocator loads one again wherever it finds no register for it.
//! Instructions whose results nothing reads are dropped.
//! An increment waits for the last use of the old value, so that both can be in one register.

use brisk_base::{HashMap, IdVec, Loc};
use brisk_ir::LoopId;

use super::function::{BlockId, ConstantId, FLAGS, Function, Inst, Place, Role, Traits, Variable};

/// A constant leaves a loop if it is loaded at least this often in each round.
const HOISTED_SHARE: f32 = 0.25;

#[derive(Clone, Copy, Default)]
struct Counts {
    /// An update counts only once it is known to stay.
    reads: u32,
    writes: u32,
    is_operand: bool,
    renamed: Option<Variable>,
}

#[derive(Default)]
pub struct Preparation {
    counts: IdVec<Variable, Counts>,
    loads: HashMap<(LoopId, ConstantId), f32>,
    hoisted: HashMap<(LoopId, ConstantId), Variable>,
    latest: IdVec<ConstantId, Option<(u32, Variable)>>,
}

impl Preparation {
    pub fn run(&mut self, function: &mut Function, hoists: bool, has_three_operands: bool) {
        self.count(function);
        if hoists && !function.loops.is_empty() && self.hoist_constants(function) {
            self.rename(function);
        }
        if self.reuse_constants(function) {
            self.rename(function);
        }
        for block in function.blocks.ids().rev() {
            self.drop_dead(function, block);
            if has_three_operands { delay_steps(function, block) } else { delay_updates(function, block) }
        }
    }

    fn count(&mut self, function: &Function) {
        self.counts.refill(Counts::default(), function.variables.len());
        for inst in function.blocks.iter().flat_map(|block| &block.insts) {
            for operand in function.operands(inst) {
                let Some(variable) = operand.place.variable() else { continue };
                let counts = &mut self.counts[variable];
                counts.writes += u32::from(operand.role.writes());
                counts.reads +=
                    u32::from(!operand.role.writes() || operand.role.reads() && inst.traits.contains(Traits::EFFECT));
                counts.is_operand |= !inst.is_copy();
            }
        }
    }

    /// A copy of a constant into a variable that has no other value. Where only copies read the variable,
    /// they may as well load the constant themselves.
    fn constant_load(&self, function: &Function, inst: &Inst) -> Option<(Variable, ConstantId)> {
        match inst.is_copy().then(|| function.ends(inst))? {
            (Place::Variable(to), Place::Constant(constant)) => {
                (self.counts[to].writes == 1 && self.counts[to].is_operand).then_some((to, constant))
            }
            _ => None,
        }
    }

    fn hoist_constants(&mut self, function: &mut Function) -> bool {
        let mut found = Vec::new();
        self.loads.clear();
        self.hoisted.clear();
        for block in function.blocks.iter() {
            let Some(innermost) = block.innermost else { continue };
            for inst in &block.insts {
                let Some((variable, constant)) = self.constant_load(function, inst) else { continue };
                *self.loads.entry((innermost, constant)).or_default() += block.frequency;
                found.push((variable, constant, innermost));
            }
        }
        for (variable, constant, innermost) in found {
            let (mut frequency, mut outermost) = (self.loads[&(innermost, constant)], None);
            for id in std::iter::successors(Some(innermost), |&id| function.loops[id].parent).take(4) {
                let each = function.loops[id];
                if frequency < HOISTED_SHARE * function[each.header].frequency || frequency < 1.5 * each.entries {
                    break;
                }
                (frequency, outermost) = (each.entries, Some(id));
            }
            let Some(outermost) = outermost else { continue };
            let shared = *self.hoisted.entry((outermost, constant)).or_insert_with(|| {
                let ty = function.variables[variable];
                let shared = function.variables.push(ty);
                let load = function.copy(ty, Place::Variable(shared), Place::Constant(constant), Loc::NONE);
                let block = function.loops[outermost].dominator;
                // Not between a comparison and its branch, which processors fuse.
                let insts = &mut function[block].insts;
                let is_branch = insts[insts.len() - 1].reads & FLAGS != 0;
                insts.insert(insts.len().saturating_sub(1 + usize::from(is_branch)), load);
                shared
            });
            self.counts[variable].renamed = Some(shared);
        }
        !self.hoisted.is_empty()
    }

    /// Lets the loads of one constant share a variable, within a block and between calls.
    fn reuse_constants(&mut self, function: &Function) -> bool {
        self.latest.refill(None, function.constants.len());
        let (mut stretch, mut found) = (0, false);
        for inst in function.blocks.iter().flat_map(|block| block.insts.iter().map(Some).chain([None])) {
            let Some(inst) = inst.filter(|inst| !inst.traits.contains(Traits::CALL)) else {
                stretch += 1;
                continue;
            };
            let Some((variable, constant)) = self.constant_load(function, inst) else { continue };
            match self.latest[constant] {
                _ if self.counts[variable].reads == 0 => {}
                Some((then, earlier)) if then == stretch => {
                    (self.counts[variable].renamed, found) = (Some(earlier), true)
                }
                _ => self.latest[constant] = Some((stretch, variable)),
            }
        }
        found
    }

    /// Makes the readers of each renamed variable read the other one, and counts again.
    fn rename(&mut self, function: &mut Function) {
        for (variable, renamed) in
            self.counts.entries().filter_map(|(variable, counts)| Some((variable, counts.renamed?)))
        {
            function.widen(renamed, variable);
        }
        for operand in function.operands.iter_mut().filter(|operand| operand.role.reads()) {
            let renamed = operand.place.variable().and_then(|variable| self.counts.get(variable.index())?.renamed);
            operand.place = renamed.map_or(operand.place, Place::Variable);
        }
        self.count(function);
    }

    fn drop_dead(&mut self, function: &mut Function, block: BlockId) {
        let mut insts = std::mem::take(&mut function[block].insts);
        let (mut live, mut kept) = (0, insts.len());
        for index in (0..insts.len()).rev() {
            let (inst, operands) = (insts[index], function.operands(&insts[index]));
            let (reads, writes) = function.masks(&inst);
            let written = operands.iter().filter(|operand| operand.role.writes());
            let is_read =
                written.filter_map(|operand| operand.place.variable()).any(|each| self.counts[each].reads != 0);
            if is_read || writes & live != 0 || inst.traits.contains(Traits::EFFECT) {
                live = live & !writes | reads;
                let updated = operands.iter().filter(|operand| operand.role.reads() && operand.role.writes());
                updated.filter_map(|operand| operand.place.variable()).for_each(|each| self.counts[each].reads += 1);
                kept -= 1;
                insts[kept] = inst;
            } else {
                let read = operands.iter().filter(|operand| !operand.role.writes());
                read.filter_map(|operand| operand.place.variable()).for_each(|each| self.counts[each].reads -= 1);
            }
        }
        insts.drain(..kept);
        function[block].insts = insts;
    }
}

/// How far an update is moved at most.
const LONGEST_DELAY: usize = 16;

/// Moves each `d = a; d = op d` below the last read of `a` that comes before any use of `d`.
fn delay_updates(function: &mut Function, block: BlockId) {
    for index in (0..function[block].insts.len().saturating_sub(3)).rev() {
        let [copy, update, rest @ ..] = &function[block].insts[index..] else { continue };
        if !copy.is_copy() || update.is_copy() || update.traits.contains(Traits::EFFECT) || update.reads != 0 {
            continue;
        }
        let (new, old) = function.ends(copy);
        let is_update = matches!(function.operands(update), [only] if only.place == new && only.role.reads());
        if !is_update || new.variable().is_none() || old.variable().is_none() || reads_flags(rest) {
            continue;
        }
        let does = |inst: &Inst, place: Place, role: Role| does(function, inst, place, role);
        let passable = rest[..rest.len() - 1].iter().take(LONGEST_DELAY);
        let passable =
            passable.take_while(|inst| !does(inst, new, Role::all()) && !does(inst, old, Role::WRITE)).count();
        let Some(last) = rest[..passable].iter().rposition(|inst| does(inst, old, Role::READ)) else { continue };
        // A copy of the old value stays with the instruction that updates it.
        let is_paired = rest[last].is_copy() && last + 1 < passable;
        if let Some(passed) =
            (last + 1 + usize::from(is_paired)..=passable).find(|&passed| !reads_flags(&rest[passed..]))
        {
            function[block].insts[index..index + 2 + passed].rotate_left(2);
        }
    }
}

/// Moves each `d = op a`, such as the step of a loop's counter, below the last
/// read of `a` that comes before any use of `d`. An access that it passes may then take the step along.
fn delay_steps(function: &mut Function, block: BlockId) {
    for index in (0..function[block].insts.len().saturating_sub(2)).rev() {
        let [step, rest @ .., _] = &function[block].insts[index..] else { continue };
        let [new, old] = function.operands(step) else { continue };
        let is_plain = !step.is_copy() && !step.traits.contains(Traits::EFFECT) && step.reads | step.writes == 0;
        let is_step = new.role == Role::WRITE && old.role == Role::READ;
        if !is_plain || !is_step || new.place.variable().is_none() || old.place.variable().is_none() {
            continue;
        }
        let stops =
            |inst: &Inst| does(function, inst, new.place, Role::all()) || does(function, inst, old.place, Role::WRITE);
        let passable = rest.iter().take(4 * LONGEST_DELAY).take_while(|inst| !stops(inst)).count();
        if let Some(last) = rest[..passable].iter().rposition(|inst| does(function, inst, old.place, Role::READ)) {
            function[block].insts[index..index + 2 + last].rotate_left(1);
        }
    }
}

fn does(function: &Function, inst: &Inst, place: Place, role: Role) -> bool {
    function.operands(inst).iter().any(|operand| operand.place == place && operand.role.intersects(role))
}

/// Whether the flags are live at the start of some instructions that end a block.
fn reads_flags(insts: &[Inst]) -> bool {
    let mut near = insts.iter().take(4 * LONGEST_DELAY);
    near.find(|inst| (inst.reads | inst.writes) & FLAGS != 0)
        .map_or(insts.len() > 4 * LONGEST_DELAY, |inst| inst.reads & FLAGS != 0)
}
