//! Which value a variable has at which sites, so that a debugger can show it in optimized code.
//!
//! It is worked out once, on the function as it was lowered, where sites are numbered in the order of the
//! layout. After a store a variable has the stored value. Where different stores meet, it has the value
//! of any load that the meeting reaches. No pass needs to know: one that replaces a value leaves a `Copy`
//! behind, which is followed in the end, and the two tools that duplicate values say so.

use std::ops::Range;

use brisk_base::{HashMap, IdVec};
use smallvec::SmallVec;

use super::Home;
use crate::{BlockId, Cfg, Function, Groups, Op, Operand, SlotId, Type, Value};

/// A value that was duplicated more often than this is given up.
const MOST_VERSIONS: usize = 8;
/// The visits to blocks that a function may take, for each of its instructions.
const STEPS_AN_INSTRUCTION: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Held {
    Value(Value),
    Constant(i64),
    Lost,
}

#[derive(Clone, Debug)]
pub struct Binding {
    /// Its place among the function's variables.
    pub variable: u32,
    pub sites: Range<u32>,
    /// Several, once code has been duplicated: whichever of them is at hand.
    pub versions: SmallVec<[Held; 1]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Version {
    Operand(Operand),
    /// A parameter that was duplicated counts only while it is one. What replaces it, such as a loop's initial value,
    /// may live on where it no longer is the variable's.
    Parameter(Value),
}

/// What last gave a variable its value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Origin {
    Store(Value),
    Meeting(BlockId),
}

#[derive(Clone, Copy)]
struct Access {
    block: BlockId,
    inst: Value,
    /// The first site that starts after it.
    next_site: u32,
}

impl Function {
    /// Gives bindings, instead of a home, to each variable whose slot is only loaded and stored whole.
    pub fn bind_variables(&mut self) {
        let (accesses, first_sites) = self.plain_accesses();
        let mut cfg = Cfg::default();
        cfg.compute(self);
        let mut budget = 100_000 + STEPS_AN_INSTRUCTION * self.insts.len();
        for index in 0..self.debug.variables.len() {
            let variable = self.debug.variables[index];
            let Home::Slot(slot) = variable.home else { continue };
            let accesses = &accesses[slot];
            let mut stores = accesses.iter().filter(|access| self[access.inst].op == Op::Store);
            let mut changes = match (stores.next(), stores.next()) {
                (None, _) => continue,
                (Some(only), None) => vec![(only.next_site, self[only.inst].c)],
                _ => self.changes(accesses, &first_sites, &cfg, &mut budget).unwrap_or_default(),
            };
            if variable.is_parameter && self[accesses[0].inst].op == Op::Store {
                changes.insert(0, (0, self[accesses[0].inst].c));
                changes.retain(|&(site, _)| site == 0 || site >= accesses[0].next_site);
            }
            self.debug.variables[index].home = Home::Bound;
            changes.dedup_by_key(|&mut (_, value)| value);
            let ends = changes.iter().skip(1).map(|&(site, _)| site).chain([self.debug.sites.len() as u32 + 1]);
            for (&(start, value), end) in changes.iter().zip(ends).filter(|&(&(start, _), end)| start < end) {
                let versions = SmallVec::from_buf([self.held(value)]);
                if versions[0] != Held::Lost {
                    self.debug.bindings.push(Binding { variable: index as u32, sites: start..end, versions });
                }
            }
        }
    }

    /// The accesses of the slots that have no other use, and the first site that starts in each block.
    fn plain_accesses(&self) -> (Groups<SlotId, Access>, IdVec<BlockId, u32>) {
        let mut is_plain = IdVec::<SlotId, bool>::filled(true, self.slots.len());
        let (mut found, mut next_site) = (Vec::new(), 0);
        let mut first_sites = IdVec::filled(0, self.blocks.len());
        for &block in &self.layout {
            first_sites[block] = next_site;
            for &value in &self[block].insts {
                next_site = next_site.max(self.location(value).0 + 1);
                let inst = &self[value];
                let mut escape =
                    |operand: Operand| operand.as_slot().into_iter().for_each(|slot| is_plain[slot] = false);
                match (inst.op, inst.a.as_slot()) {
                    (Op::SlotEnd, _) => {}
                    (Op::Load | Op::Store, Some(slot))
                        if inst.ty.size() == self.slots[slot].size
                            && !inst.access().is_volatile()
                            && !matches!(inst.ty, Type::I128 | Type::F80) =>
                    {
                        escape(inst.c);
                        found.push((slot, Access { block, inst: value, next_site }));
                    }
                    _ => self.for_each_operand(value, escape),
                }
            }
            let passed = self[block].edges.iter().flat_map(|edge| &edge.args);
            passed.filter_map(|arg| arg.as_slot()).for_each(|slot| is_plain[slot] = false);
        }
        let mut accesses = Groups::default();
        found.into_iter().filter(|&(slot, _)| is_plain[slot]).for_each(|(slot, access)| accesses.push(slot, access));
        accesses.finish(self.slots.len());
        (accesses, first_sites)
    }

    /// The sites from which on a variable has another value, in order. `None` if the budget runs out.
    fn changes(
        &self,
        accesses: &[Access],
        first_sites: &IdVec<BlockId, u32>,
        cfg: &Cfg,
        budget: &mut usize,
    ) -> Option<Vec<(u32, Operand)>> {
        *budget = budget.checked_sub(self.blocks.len())?;
        let mut stored = IdVec::<BlockId, Option<Origin>>::filled(None, self.blocks.len());
        let mut entering = stored.clone();
        for access in accesses.iter().filter(|access| self[access.inst].op == Op::Store) {
            stored[access.block] = Some(Origin::Store(access.inst));
        }
        let mut is_settled = false;
        while !std::mem::replace(&mut is_settled, true) {
            *budget = budget.checked_sub(cfg.order().len())?;
            for &block in cfg.order() {
                let meeting = Origin::Meeting(block);
                let mut arriving =
                    cfg.predecessors(block).iter().filter_map(|edge| stored[edge.block].or(entering[edge.block]));
                let agreed =
                    arriving.next().filter(|&first| entering[block] != Some(meeting) && arriving.all(|it| it == first));
                let origin = agreed.unwrap_or(meeting);
                is_settled &= entering[block].replace(origin) == Some(origin);
            }
        }
        let (mut origins, mut values) = (Vec::new(), HashMap::default());
        let mut accesses = accesses.iter().peekable();
        for &block in &self.layout {
            let mut origin = entering[block].unwrap_or(Origin::Meeting(block));
            origins.push((first_sites[block], origin));
            while let Some(&Access { inst, next_site, .. }) = accesses.next_if(|access| access.block == block) {
                if self[inst].op == Op::Store {
                    origin = Origin::Store(inst);
                    origins.push((next_site, origin));
                }
                values.entry(origin).or_insert(if self[inst].op == Op::Store { self[inst].c } else { inst.into() });
            }
        }
        origins.dedup_by_key(|&mut (_, origin)| origin);
        Some(
            origins
                .iter()
                .map(|(site, origin)| (*site, values.get(origin).copied().unwrap_or(Operand::UNDEFINED)))
                .collect(),
        )
    }

    fn held(&self, operand: Operand) -> Held {
        let constant = || self.constant_value(operand).and_then(|bits| bits.try_into().ok()).map(Held::Constant);
        operand.as_value().map(Held::Value).or_else(constant).unwrap_or(Held::Lost)
    }

    /// Says that in part of the function `version` now does the work of `original`.
    #[inline]
    pub(crate) fn note_version(&mut self, original: Value, version: Version) {
        if !self.debug.bindings.is_empty() {
            let versions = self.debug.versions.entry(original).or_default();
            if versions.len() <= MOST_VERSIONS && !versions.contains(&version) {
                versions.push(version);
            }
        }
    }

    fn held_version(&self, version: Version) -> Held {
        match version {
            Version::Operand(operand) => self.held(operand),
            Version::Parameter(value) if self[value].op == Op::Param => Held::Value(value),
            Version::Parameter(_) => Held::Lost,
        }
    }

    /// The bindings, in terms of the values that are left.
    pub fn current_bindings(&self) -> Vec<Binding> {
        let follow = |binding: &Binding| {
            let (mut versions, mut work) = (SmallVec::new(), SmallVec::<[Held; 8]>::from_slice(&binding.versions));
            let mut seen = SmallVec::<[Held; 16]>::new();
            while let Some(held) = work.pop() {
                if seen.contains(&held) {
                    continue;
                }
                seen.push(held);
                let Held::Value(value) = held else {
                    versions.push(held);
                    continue;
                };
                let others = self.debug.versions.get(&value).map_or(&[][..], Vec::as_slice);
                work.extend(others.iter().map(|&version| self.held_version(version)));
                match self[value].op {
                    _ if others.contains(&Version::Parameter(value)) => {}
                    // A debugger reads only as many bytes as the variable has.
                    Op::Copy | Op::Truncate if !self[value].ty.is_vector() => work.push(self.held(self[value].a)),
                    _ => {}
                }
                versions.extend((self[value].op != Op::Copy).then_some(held));
                if versions.len() > MOST_VERSIONS || seen.len() > 4 * MOST_VERSIONS {
                    return None;
                }
            }
            Some(Binding { versions, ..binding.clone() })
        };
        self.debug.bindings.iter().filter_map(follow).collect()
    }
}
