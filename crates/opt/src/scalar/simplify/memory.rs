//! Loads whose value is already at hand, and stores that change nothing.
//!
//! A table holds the last load or store of each address on the way to this block. To use it, a search
//! goes back over the writes between there and here. At a join it covers every block up to the dominator,
//! a loop's body too. If it meets a write that covers the address, that write gives the value instead.

use brisk_base::IdVec;
use brisk_ir::{Access, BlockId, Dominators, Function, Inst, Op, Operand, Type, Value};
use brisk_symbols::SymbolFlags;

use super::scoped::Scoped;
use super::{DELETE, Rewrite, Walk, becomes, to};
use crate::analysis::{Alias, Location, Object, constant_data, dereferenced, is_constant, is_word, split_address};
use crate::scalar::BYTE_ONES;
use crate::scalar::promote::can_reinterpret;

/// The writes and blocks that a search may pass: with a value in sight, for a local, and otherwise.
const LONG_SEARCH: u32 = 160;
const LOCAL_SEARCH: u32 = 24;
const SHORT_SEARCH: u32 = 3;

/// A place in a block that the walk has passed: just before write number `writes`.
#[derive(Clone, Copy)]
pub struct Point {
    block: BlockId,
    writes: u32,
}

struct Available {
    base: Operand,
    offset: i64,
    ty: Type,
    value: Operand,
    point: Point,
}

#[derive(Clone, Copy, Default)]
struct BlockWrites {
    /// Its range in `Memory::writes`, once it has been listed.
    range: Option<(u32, u32)>,
    last_search: u32,
}

#[derive(Default)]
pub struct Memory {
    available: Scoped<Available>,
    writes: Vec<Value>,
    blocks: IdVec<BlockId, BlockWrites>,
    /// The writes of blocks that the walk has not reached.
    ahead: Vec<Value>,
    ranges_ahead: IdVec<BlockId, Option<(u32, u32)>>,
    first_write: u32,
    searches: u32,
    work: Vec<BlockId>,
}

impl Memory {
    pub fn reset(&mut self, function: &Function, size: usize) {
        self.available.reset(size);
        self.writes.clear();
        self.ahead.clear();
        self.blocks.refill(BlockWrites::default(), function.blocks.len());
        self.ranges_ahead.refill(None, function.blocks.len());
        self.searches = 0;
    }

    pub fn enter(&mut self, dominators: &Dominators, block: BlockId) {
        self.available.enter(dominators, block);
        self.first_write = self.writes.len() as u32;
    }

    pub fn leave(&mut self, block: BlockId) {
        self.blocks[block].range = Some((self.first_write, self.writes.len() as u32));
    }

    fn list_for(&self, base: Operand, offset: i64) -> usize {
        self.available.list_for(std::hash::BuildHasher::hash_one(&brisk_base::FxBuildHasher, (base, offset)))
    }

    fn find(&self, base: Operand, offset: i64, suits: impl Fn(&Available) -> bool) -> Option<(Type, Operand, Point)> {
        let mut entries = self.available.list(self.list_for(base, offset)).take(6);
        let entry = entries.find(|entry| (entry.base, entry.offset) == (base, offset) && suits(entry))?;
        Some((entry.ty, entry.value, entry.point))
    }

    /// All the writes of a block, as they are or as they were before the walk.
    fn writes_of(&mut self, function: &Function, block: BlockId) -> &[Value] {
        if let Some((start, end)) = self.blocks[block].range {
            return &self.writes[start as usize..end as usize];
        }
        let (start, end) = *self.ranges_ahead[block].get_or_insert_with(|| {
            let start = self.ahead.len() as u32;
            self.ahead.extend(function[block].insts.iter().filter(|&&value| Alias::writes_memory(&function[value])));
            (start, self.ahead.len() as u32)
        });
        &self.ahead[start as usize..end as usize]
    }
}

enum Found {
    /// Nothing has written the location since the point.
    Unchanged,
    /// The last instruction that may have written it, which dominates this block.
    Write(Inst, Point),
    Unknown,
}

impl Walk<'_> {
    fn here(&self) -> Point {
        Point { block: self.block, writes: self.tables.memory.writes.len() as u32 }
    }

    fn remember(&mut self, (base, offset): (Operand, i64), ty: Type, value: Operand) {
        let (entry, memory) = (Available { base, offset, ty, value, point: self.here() }, &mut self.tables.memory);
        memory.available.push(memory.list_for(base, offset), self.block, entry);
    }

    /// Records an instruction that is not pure, once it is placed.
    #[inline]
    pub(super) fn note_memory(&mut self, value: Value, inst: &Inst) {
        if inst.op == Op::Call && self.is_repeatable(inst) {
            return self.remember(self.call_key(inst), inst.ty, value.into());
        }
        if Alias::writes_memory(inst) {
            self.tables.memory.writes.push(value);
        }
        if matches!(inst.op, Op::Load | Op::Store) && !inst.access().is_volatile() {
            let held = if inst.op == Op::Load { value.into() } else { inst.c };
            self.remember((inst.a, inst.b.number().into()), inst.ty, held);
            if let Some(base) = dereferenced(&self.unit, inst).filter(|&base| !self.was_dereferenced(base)) {
                self.tables.dereferenced[base] = Some(self.block);
            }
        }
    }

    pub(super) fn was_dereferenced(&self, pointer: Value) -> bool {
        self.tables.dereferenced[pointer].is_some_and(|block| self.dominators.dominates(block, self.block))
    }

    fn search(&mut self, location: &Location, goal: Option<Point>, mut budget: u32) -> Found {
        if is_constant(&self.unit, location.object) {
            return if goal.is_some() { Found::Unchanged } else { Found::Unknown };
        }
        let (mut block, mut range) = (self.block, (self.tables.memory.first_write, self.here().writes));
        loop {
            let goal_here = goal.filter(|goal| goal.block == block);
            for at in (goal_here.map_or(range.0, |goal| goal.writes)..range.1).rev() {
                let write = &self.function[self.tables.memory.writes[at as usize]];
                if self.alias.may_write(&self.unit, self.function, write, location) {
                    return Found::Write(*write, Point { block, writes: at + 1 });
                }
                budget -= 1;
                if budget == 0 {
                    return Found::Unknown;
                }
            }
            if goal_here.is_some() {
                return Found::Unchanged;
            }
            let Some(parent) = self.dominators.parent(block) else { return Found::Unknown };
            match (self.cross_join(location, block, parent, budget), self.tables.memory.blocks[parent].range) {
                (Some(left @ 1..), Some(writes)) => (block, range, budget) = (parent, writes, left),
                _ => return Found::Unknown,
            }
        }
    }

    /// Returns what is left of the budget, if nothing between a block and its dominator may write the location.
    fn cross_join(&mut self, location: &Location, join: BlockId, parent: BlockId, mut budget: u32) -> Option<u32> {
        if self.cfg.predecessors(join).len() == 1 {
            return Some(budget - 1);
        }
        let memory = &mut self.tables.memory;
        memory.searches += 1;
        memory.blocks[parent].last_search = memory.searches;
        memory.work.clear();
        memory.work.push(join);
        while let Some(block) = memory.work.pop() {
            budget = budget.checked_sub(self.cfg.predecessors(block).len() as u32)?;
            for edge in self.cfg.predecessors(block) {
                let is_new =
                    std::mem::replace(&mut memory.blocks[edge.block].last_search, memory.searches) != memory.searches;
                if !is_new || self.tables.arrivals.is_skipped(edge.block) {
                    continue;
                }
                // Around a loop this block's own writes count too, the rewritten ones in their new form.
                if edge.block == self.block {
                    let placed = &memory.writes[memory.first_write as usize..];
                    budget = budget.checked_sub(placed.len() as u32)?;
                    placed
                        .iter()
                        .all(|&write| !self.alias.may_write(&self.unit, self.function, &self.function[write], location))
                        .then_some(())?;
                }
                let writes = memory.writes_of(self.function, edge.block);
                budget = budget.checked_sub(writes.len() as u32)?;
                if writes
                    .iter()
                    .any(|&write| self.alias.may_write(&self.unit, self.function, &self.function[write], location))
                {
                    return None;
                }
                memory.work.push(edge.block);
            }
        }
        Some(budget)
    }

    /// Moves a constant that is added to the address into the offset.
    #[inline]
    fn fold_offset(&self, inst: &Inst) -> Option<Rewrite> {
        let (base, added) = self.constant_operation(Op::Add, inst.a)?;
        becomes(Inst { a: base, b: Operand::try_int(added.checked_add(inst.b.number().into())?)?, ..*inst })
    }

    pub(super) fn load(&mut self, inst: &Inst) -> Option<Rewrite> {
        if let Some(rewrite) = self.fold_offset(inst) {
            return Some(rewrite);
        }
        if inst.access().is_volatile() {
            return None;
        }
        let location = self.alias.location(self.function, inst);
        if let Some(constant) = self.load_constant(&location, inst.ty) {
            return to(constant);
        }
        let earlier =
            self.tables.memory.find(location.base, location.offset, |entry| can_extract(entry.ty, 0, inst.ty));
        let budget = match location.object {
            _ if earlier.is_some() => LONG_SEARCH,
            Object::Slot(_) => LOCAL_SEARCH,
            _ => SHORT_SEARCH,
        };
        let value = match (self.search(&location, earlier.map(|(.., point)| point), budget), earlier) {
            (Found::Unchanged, Some((ty, value, _))) => self.extract(value, ty, 0, inst.ty),
            (Found::Write(write, point), _) => self.value_written(&write, point, &location, inst.ty)?,
            _ => return None,
        };
        self.remember((location.base, location.offset), inst.ty, value);
        to(value)
    }

    /// The `ty` that lies `offset` bytes into a value.
    fn extract(&mut self, value: Operand, from: Type, offset: i64, ty: Type) -> Operand {
        if from.size() == ty.size() {
            return if from == ty { value } else { self.build(Inst::convert(Op::Bitcast, ty, from, value)) };
        }
        let (wide, narrow) = (Type::int(from.size().into()), Type::int(ty.size().into()));
        let whole = self.extract(value, from, 0, wide);
        let shifted = self.build_with_constant(Op::LShr, wide, whole, 8 * offset);
        let part = self.build_resized(narrow, wide, Op::ZeroExtend, shifted);
        self.extract(part, narrow, 0, ty)
    }

    fn value_written(&mut self, write: &Inst, point: Point, location: &Location, ty: Type) -> Option<Operand> {
        if !matches!(write.op, Op::Store | Op::MemCopy | Op::MemSet) || write.access().is_volatile() {
            return None;
        }
        let written = Some(self.alias.location(self.function, write)).filter(|written| written.contains(location))?;
        let offset = location.offset - written.offset;
        match write.op {
            Op::Store => can_extract(write.ty, offset, ty).then(|| self.extract(write.c, write.ty, offset, ty)),
            Op::MemSet => self.repeated(write.b, ty),
            _ => {
                let source = self.alias.location_at(self.function, write.b, offset, ty.size(), Access::ANY);
                let offset = Operand::try_int(offset)?.number();
                // A record that is copied onto itself would send the search in circles.
                let is_intact =
                    self.depth < 4 && matches!(self.search(&source, Some(point), LOCAL_SEARCH), Found::Unchanged);
                let pays = matches!(location.object, Object::Slot(_)) || is_constant(&self.unit, source.object);
                (is_intact && pays).then(|| self.build(Inst::load(ty, write.b, offset, Access::ANY)))
            }
        }
    }

    fn repeated(&mut self, byte: Operand, ty: Type) -> Option<Operand> {
        match byte.as_int() {
            Some(0) => Some(Operand::ZERO),
            Some(byte) if ty.size() <= 16 && ty != Type::F80 => {
                Some(self.function.constant(ty, BYTE_ONES.wrapping_mul((byte as u8).into())))
            }
            None if ty == Type::I8 => Some(byte),
            None if is_word(ty) => {
                let byte = self.build_resized(ty, Type::I8, Op::ZeroExtend, byte);
                Some(self.build_with_constant(Op::Mul, ty, byte, BYTE_ONES as i64))
            }
            _ => None,
        }
    }

    fn load_constant(&mut self, location: &Location, ty: Type) -> Option<Operand> {
        let (data, size) = constant_data(self.unit.symbols, self.unit.code.interposable(), location.base)?;
        let (start, end) = (u64::try_from(location.offset).ok()?, location.end() as u64);
        if end > size || ty.size() > 16 {
            return None;
        }
        let next = data.references.partition_point(|reference| reference.offset + u64::from(reference.size) <= start);
        if let Some(&reference) = data.references.get(next).filter(|reference| reference.offset < end) {
            let is_address = (reference.offset, reference.size, reference.minus, ty) == (start, 8, None, Type::POINTER);
            return is_address
                .then(|| self.build_with_constant(Op::Add, ty, reference.target.into(), reference.addend));
        }
        let byte = |at: u64| i128::from(data.bytes.get(at as usize).copied().unwrap_or(0));
        let end = if ty == Type::F80 { start + 10 } else { end };
        let bits = (start..end).rev().fold(0, |bits, at| bits << 8 | byte(at));
        Some(self.function.constant(ty, bits))
    }

    pub(super) fn store(&mut self, inst: &Inst) -> Option<Rewrite> {
        if let Some(rewrite) = self.fold_offset(inst) {
            return Some(rewrite);
        }
        let value = self.definition(inst.c);
        if inst.access().is_volatile() {
            return None;
        } else if inst.c == Operand::UNDEFINED {
            return DELETE;
        } else if value.op == Op::Bitcast && matches!(inst.ty.size(), 4 | 8) {
            return becomes(Inst { ty: value.source(), c: value.a, ..*inst });
        }
        let (ty, held, point) = self.tables.memory.find(inst.a, inst.b.number().into(), |_| true)?;
        // A store of another type in between may have given the memory that type.
        let location = Location { access: Access::ANY, ..self.alias.location(self.function, inst) };
        // Storing a slot's address may be all that shows a new lifetime of it.
        let is_held = (ty, held) == (inst.ty, inst.c)
            && !matches!(self.alias.object(self.function, held), Object::Slot(_))
            && matches!(self.search(&location, Some(point), LOCAL_SEARCH), Found::Unchanged);
        if is_held { DELETE } else { None }
    }

    pub(super) fn block_write(&mut self, inst: &Inst) -> Option<Rewrite> {
        let size = self.int(inst.c).filter(|_| !inst.access().is_volatile())?;
        if size == 0
            || inst.op == Op::MemCopy && split_address(self.function, inst.a) == split_address(self.function, inst.b)
        {
            return DELETE;
        }
        let (source, start) = split_address(self.function, inst.b);
        let is_at_hand = |at| self.tables.memory.find(source, start + at, |entry| entry.ty.size() <= 8).is_some();
        if inst.op == Op::MemCopy && size == 16 && (is_at_hand(0) || is_at_hand(8)) {
            // A word may be in a register, or in a store that a wider load would have to wait for.
            let [low, high] = [0, 8].map(|at| self.build(Inst::load(Type::I64, inst.b, at, inst.access())));
            self.build(Inst::store(Type::I64, inst.a, 0, low, inst.access()));
            return becomes(Inst::store(Type::I64, inst.a, 8, high, inst.access()));
        }
        let ty = matches!(size, 1 | 2 | 4 | 8).then(|| Type::int(size as u64))?;
        let value = match inst.op {
            Op::MemCopy => self.build(Inst::load(ty, inst.b, 0, inst.access())),
            _ => self.repeated(inst.b, ty)?,
        };
        becomes(Inst::store(ty, inst.a, 0, value, inst.access()))
    }

    /// Whether a call gives one result, and the same again while memory is unchanged.
    fn is_repeatable(&self, call: &Inst) -> bool {
        let summary = self.unit.call_summary(self.function, call);
        summary.removable
            && summary.writes.is_empty()
            && self.function.call_signature(call).results().len() == 1
            && call.a.as_symbol().is_some_and(|callee| !self.unit.symbols[callee].has(SymbolFlags::MALLOC))
    }

    fn call_key(&self, call: &Inst) -> (Operand, i64) {
        (call.a, std::hash::BuildHasher::hash_one(&brisk_base::FxBuildHasher, self.function.list(call.b)) as i64)
    }

    pub(super) fn repeated_call(&mut self, call: &Inst) -> Option<Rewrite> {
        let (function, (callee, key)) = (&*self.function, self.is_repeatable(call).then(|| self.call_key(call))?);
        let parameters = function.parameters(function.call_signature(call));
        let is_same = |entry: &Available| {
            function.definition(entry.value).is_some_and(|earlier| {
                (earlier.op, earlier.ty) == (Op::Call, call.ty)
                    && function.list(earlier.b) == function.list(call.b)
                    && function.parameters(function.call_signature(earlier)) == parameters
            })
        };
        let (_, value, point) = self.tables.memory.find(callee, key, is_same)?;
        let reads_nothing = self.unit.call_summary(function, call).reads.is_empty()
            && parameters.iter().all(|parameter| parameter.passing == brisk_ir::Passing::Direct);
        let everything = Location {
            base: Operand::NONE,
            offset: 0,
            size: Location::UNBOUNDED,
            access: Access::ANY,
            object: Object::Any,
        };
        (reads_nothing || matches!(self.search(&everything, Some(point), LOCAL_SEARCH), Found::Unchanged))
            .then_some(Rewrite::To(value))
    }
}

/// Whether a `ty` that lies `offset` bytes into a `from` can be had cheaply from its value.
fn can_extract(from: Type, offset: i64, ty: Type) -> bool {
    offset == 0 && can_reinterpret(from, ty) || from.size() <= 8 && offset + i64::from(ty.size()) <= from.size().into()
}
