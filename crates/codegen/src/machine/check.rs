//! Proves that allocated code reads the same values as the code that it came from.
//!
//! The method is Rideau and Leroy's. It walks backward with a set of equations, each of which says that
//! a place of the old code must equal a place of the new. A read adds one. A write must meet the
//! equations about its places in exactly its own pairing, and discharges them. A copy on either side
//! substitutes its source. Nothing is taken from liveness or from the allocator.

use brisk_base::IdVec;

use super::function::{BlockId, Function, Inst, Kind, Operand, Place, Predecessors, Role, Traits, registers_in};

/// A place before allocation, and one after.
type Equation = (Place, Place);

/// `original` is the function's operands as they were before any was renamed.
pub fn check(function: &Function, original: &[Operand]) -> Result<(), String> {
    let mut predecessors = Predecessors::default();
    function.find_predecessors(function.blocks.ids(), &mut predecessors);
    let mut entries: IdVec<BlockId, Vec<Equation>> = IdVec::filled(Vec::new(), function.blocks.len());
    let mut is_stale: IdVec<BlockId, bool> = IdVec::filled(true, function.blocks.len());
    let mut work: Vec<BlockId> = function.blocks.ids().collect();
    while let Some(block) = work.pop() {
        is_stale[block] = false;
        let mut equations: Vec<Equation> =
            function[block].edges.iter().flat_map(|edge| &entries[edge.target]).copied().collect();
        equations.sort_unstable();
        equations.dedup();
        for (index, inst) in function[block].insts.iter().enumerate().rev() {
            let step = Step { function, inst, old: original.get(inst.operand_range()), equations: &mut equations };
            step.undo()
                .map_err(|(old, new)| format!("instruction {index} of {block} does not leave {old:?} in {new:?}"))?;
        }
        equations.sort_unstable();
        equations.dedup();
        if equations != entries[block] {
            entries[block] = equations;
            let sources = predecessors[block].iter().map(|incoming| incoming.block);
            work.extend(sources.filter(|&source| !std::mem::replace(&mut is_stale[source], true)));
        }
    }
    // A variable that is still wanted here is undefined, and may be anywhere.
    match entries[function.layout[0]].iter().find(|(old, new)| old.variable().is_none() && old != new) {
        Some((old, new)) => Err(format!("{old:?} is not in {new:?} on entry")),
        None => Ok(()),
    }
}

/// Checks that no block of a finished function reads more than it says is live, as a target's last
/// changes rely on that.
pub fn check_liveness(function: &Function) -> Result<(), String> {
    for &block in &function.layout {
        let masks = function[block].insts.iter().rev().map(|inst| function.masks(inst));
        let live = masks.fold(function.live_out(block), |live, (reads, writes)| live & !writes | reads);
        if let Some(register) = registers_in(live & !function[block].live_in).next() {
            return Err(format!("register {register} is live into {block}, but not known to be"));
        }
    }
    Ok(())
}

struct Step<'a> {
    function: &'a Function,
    inst: &'a Inst,
    /// None if the allocator added the instruction.
    old: Option<&'a [Operand]>,
    equations: &'a mut Vec<Equation>,
}

impl Step<'_> {
    /// The error is an equation that cannot hold.
    fn undo(mut self) -> Result<(), Equation> {
        match self.inst.kind {
            Kind::Jump => Ok(()),
            Kind::Copy(_) => self.undo_copy(),
            Kind::Native(_) => self.undo_native(),
        }
    }

    /// Slots that share their room are one place.
    fn room(&self, place: Place) -> Place {
        if let Place::Slot(slot) = place {
            Place::Slot(self.function.slots[slot].shares.unwrap_or(slot))
        } else {
            place
        }
    }

    fn undo_copy(&mut self) -> Result<(), Equation> {
        let (to, from) = self.function.ends(self.inst);
        let (to, from) = (self.room(to), self.room(from));
        for (old, new) in self.equations.iter_mut() {
            if let Some([old_to, old_from]) = self.old
                && *old == old_to.place
            {
                *old = old_from.place;
            }
            // A copy from nowhere is no instruction at all.
            if *new == to && from != Place::Nowhere {
                *new = from;
            }
        }
        self.equations
            .retain(|&(old, new)| old != Place::Nowhere && !(old == new && matches!(old, Place::Constant(_))));
        Ok(())
    }

    fn undo_native(&mut self) -> Result<(), Equation> {
        let named = self.old.unwrap_or_default().iter().zip(self.function.operands(self.inst));
        let mut pairs: Vec<(Role, Equation)> =
            named.map(|(old, new)| (old.role, (old.place, self.room(new.place)))).collect();
        let early = if self.inst.traits.contains(Traits::OPAQUE) { Role::EARLY } else { Role::empty() };
        for (mask, role) in [(self.inst.reads, Role::READ), (self.inst.writes, Role::WRITE | early)] {
            pairs.extend(registers_in(mask).map(|number| (role, (Place::Register(number), Place::Register(number)))));
        }
        for &(role, written) in pairs.iter().filter(|pair| pair.0.writes()) {
            let inputs = pairs.iter().filter(|pair| role.contains(Role::EARLY) && pair.0.reads()).map(|pair| &pair.1);
            let mut others = self.equations.iter().chain(inputs);
            if let Some(&broken) = others.find(|(old, new)| (*old == written.0) != (*new == written.1)) {
                return Err(broken);
            }
            self.equations.retain(|&equation| equation != written);
        }
        for &(_, read) in pairs.iter().filter(|pair| pair.0.reads()) {
            if read.1.variable().is_some() || read.1 == Place::Nowhere {
                return Err(read);
            }
            if !self.equations.contains(&read) {
                self.equations.push(read);
            }
        }
        Ok(())
    }
}
