//! Machine IR: what the allocator needs to know of selected code, and nothing of what it computes.
//!
//! An instruction is a list of operands, each a [`Place`] with a [`Role`], and two masks of the machine
//! registers that it reads and writes without naming them. What it does is the target's secret, kept
//! under a number. Only copies and jumps are transparent. A spill, a reload and the loading of a
//! constant are all copies, so one set of rules covers them. Variables may be written many times.

use std::ops::{Index, IndexMut, Range};

use brisk_base::{IdVec, Loc, define_id};
use brisk_ir::{Groups, LoopId, SlotId, Type};
use brisk_symbols::SymbolId;
use smallvec::SmallVec;

define_id!(pub BlockId, "b");
define_id!(
    /// A virtual register.
    pub Variable, "v"
);
define_id!(
    /// A value that one instruction can put in a register at any time, without touching the flags.
    pub ConstantId, "constant"
);

/// A set of machine registers, by number.
pub type Mask = u64;

/// The condition flags count as the last register.
pub const FLAGS: Mask = 1 << 63;

pub fn registers_in(mask: Mask) -> impl Iterator<Item = u8> {
    std::iter::successors(Some(mask), |rest| Some(rest & rest.wrapping_sub(1)))
        .take_while(|&rest| rest != 0)
        .map(|rest| rest.trailing_zeros() as u8)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    Register(u8),
    Variable(Variable),
    Slot(SlotId),
    Constant(ConstantId),
    /// Reading it gives anything, and writing it does nothing.
    Nowhere,
}

impl Place {
    #[inline]
    pub fn variable(self) -> Option<Variable> {
        if let Place::Variable(variable) = self { Some(variable) } else { None }
    }

    /// Empty unless it is a machine register.
    #[inline]
    pub fn mask(self) -> Mask {
        if let Place::Register(register) = self { 1 << register } else { 0 }
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Role: u8 {
        const READ = 1;
        const WRITE = 2;
        /// Written before the other operands are read, so it shares a register with none of them.
        const EARLY = 4;
    }
}

impl Role {
    #[inline]
    pub fn reads(self) -> bool {
        self.contains(Role::READ)
    }

    #[inline]
    pub fn writes(self) -> bool {
        self.contains(Role::WRITE)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    pub place: Place,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Writes its first operand from its second, and leaves the flags alone.
    Copy(Type),
    /// Takes the block's one edge.
    Jump,
    /// An instruction of the target, by the target's number for it.
    Native(u32),
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Traits: u8 {
        /// It stays even if nothing reads what it writes.
        const EFFECT = 1;
        const CALL = 2;
        const RETURNS_TWICE = 4;
        /// It runs only between the prologue and an epilogue.
        const NEEDS_FRAME = 8;
        /// It updates its first operand from its second, and would give the same with their values exchanged.
        const COMMUTES = 16;
        /// Inline assembly: it is never duplicated, and its clobbers are written early.
        const OPAQUE = 32;
        /// A terminator that jumps to a computed address.
        const DISPATCH = 64;
        /// A terminator that returns or makes a tail call.
        const EXIT = 128;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub kind: Kind,
    pub traits: Traits,
    pub loc: Loc,
    pub reads: Mask,
    pub writes: Mask,
    first: u32,
    count: u16,
}

impl Inst {
    #[inline]
    pub(super) fn operand_range(&self) -> Range<usize> {
        self.first as usize..self.first as usize + usize::from(self.count)
    }

    #[inline]
    pub fn is_copy(&self) -> bool {
        matches!(self.kind, Kind::Copy(_))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub target: BlockId,
    pub frequency: f32,
}

/// Edge number `index` out of `block`.
#[derive(Clone, Copy, Debug)]
pub struct Incoming {
    pub block: BlockId,
    pub index: u32,
    pub frequency: f32,
}

pub type Predecessors = Groups<BlockId, Incoming>;

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// The last is the terminator. Before allocation, machine registers live only within a block.
    pub insts: Vec<Inst>,
    pub edges: SmallVec<[Edge; 2]>,
    /// How often it runs for one call of the function.
    pub frequency: f32,
    pub innermost: Option<LoopId>,
    /// The symbol for its address. Such a block is kept, and edges into it are never split.
    pub label: Option<SymbolId>,
    /// It runs after the prologue. Before allocation this is a wish, and afterwards a fact.
    pub framed: bool,
    /// After allocation, the registers that are live at its start.
    pub live_in: Mask,
    /// Where it stands in a reverse postorder that keeps each loop in one piece.
    /// Ranks leave gaps for the blocks on edges.
    pub(super) rank: u32,
}

impl Block {
    #[inline]
    pub fn terminator(&self) -> &Inst {
        self.insts.last().expect("a block ends in a terminator")
    }

    pub fn body(&self) -> &[Inst] {
        &self.insts[..self.insts.len() - 1]
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub header: BlockId,
    pub parent: Option<LoopId>,
    /// The header's immediate dominator.
    pub dominator: BlockId,
    /// How often it is entered.
    pub entries: f32,
}

/// Room in the frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct Slot {
    pub size: u32,
    pub align: u32,
    /// How often it is accessed. A slot that nothing names gets no room.
    pub weight: f32,
    /// The slot whose room it uses, if not its own.
    pub shares: Option<SlotId>,
    /// From the bottom of the area that holds all slots.
    pub offset: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Constant {
    /// The target's number for the instruction that loads it.
    pub native: u32,
    /// The frame slot that it points into.
    pub slot: Option<SlotId>,
}

/// A block's turn in the output.
#[derive(Clone, Copy, Debug)]
pub struct Visit {
    pub block: BlockId,
    /// It stands in for a jump to the block, which has its own turn elsewhere.
    pub is_repeat: bool,
    /// If a hot loop jumps back to it, the instructions from here to that jump.
    pub loop_length: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub blocks: IdVec<BlockId, Block>,
    /// The order of the output. The first is the entry. Blocks on edges join it after allocation.
    pub layout: Vec<BlockId>,
    pub loops: IdVec<LoopId, Loop>,
    /// For each variable, a type that covers every bit that is read.
    pub variables: IdVec<Variable, Type>,
    pub constants: IdVec<ConstantId, Constant>,
    /// Those of the IR come first, under their own ids.
    pub slots: IdVec<SlotId, Slot>,
    /// What to emit, once the function is finished.
    pub schedule: Vec<Visit>,
    /// The bytes that the slots take, and their greatest alignment.
    pub slots_size: u64,
    pub slots_align: u32,
    pub(super) operands: Vec<Operand>,
    spare: Vec<Vec<Inst>>,
}

impl Function {
    pub(super) fn clear(&mut self) {
        self.spare.extend(self.blocks.drain(..).map(|block| block.insts));
        self.layout.clear();
        self.loops.clear();
        self.variables.clear();
        self.constants.clear();
        self.slots.clear();
        self.schedule.clear();
        self.operands.clear();
    }

    pub(super) fn new_block(&mut self, frequency: f32, innermost: Option<LoopId>, rank: u32) -> BlockId {
        let mut insts = self.spare.pop().unwrap_or_default();
        insts.clear();
        self.blocks.push(Block { insts, frequency, innermost, rank, framed: true, ..Block::default() })
    }

    /// Puts a block that only jumps on an edge.
    pub(super) fn split_edge(&mut self, source: BlockId, index: usize) -> BlockId {
        let edge = self[source].edges[index];
        let (from, to) = (&self[source], &self[edge.target]);
        let (innermost, rank) = if to.rank <= from.rank {
            (from.innermost, from.rank + 1)
        } else {
            let entered = to.innermost.map(|id| self.loops[id]).filter(|entered| entered.header == edge.target);
            (entered.map_or(to.innermost, |entered| entered.parent), to.rank.saturating_sub(1))
        };
        let block = self.new_block(edge.frequency, innermost, rank);
        let jump = self.jump();
        self[block].insts.push(jump);
        self[block].edges.push(edge);
        self[block].live_in = self[edge.target].live_in;
        self[source].edges[index].target = block;
        block
    }

    /// Makes a variable at least as wide as one that it is to stand for.
    pub(super) fn widen(&mut self, variable: Variable, other: Variable) {
        if self.variables[other].size() > self.variables[variable].size() {
            self.variables[variable] = self.variables[other];
        }
    }

    pub fn new_slot(&mut self, size: u32, align: u32) -> SlotId {
        self.slots.push(Slot { size, align, ..Slot::default() })
    }

    /// An instruction that is in no block yet, and has no operands.
    #[inline]
    pub fn new_inst(&self, kind: Kind, traits: Traits, loc: Loc) -> Inst {
        Inst { kind, traits, loc, reads: 0, writes: 0, first: self.operands.len() as u32, count: 0 }
    }

    /// Adds an operand to the newest instruction.
    #[inline]
    pub fn add_operand(&mut self, inst: &mut Inst, place: Place, role: Role) {
        debug_assert_eq!(inst.operand_range().end, self.operands.len());
        self.operands.push(Operand { place, role });
        inst.count += 1;
    }

    /// Makes an operand that is written count as read too.
    pub fn also_read(&mut self, inst: &Inst, operand: usize) {
        self.operands_mut(inst)[operand].role |= Role::READ;
    }

    #[inline]
    pub fn copy(&mut self, ty: Type, to: Place, from: Place, loc: Loc) -> Inst {
        let mut inst = self.new_inst(Kind::Copy(ty), Traits::empty(), loc);
        self.add_operand(&mut inst, to, Role::WRITE);
        self.add_operand(&mut inst, from, Role::READ);
        inst
    }

    pub fn jump(&self) -> Inst {
        self.new_inst(Kind::Jump, Traits::EFFECT, Loc::NONE)
    }

    #[inline]
    pub fn operands(&self, inst: &Inst) -> &[Operand] {
        &self.operands[inst.operand_range()]
    }

    #[inline]
    pub(super) fn operands_mut(&mut self, inst: &Inst) -> &mut [Operand] {
        &mut self.operands[inst.operand_range()]
    }

    /// A copy's destination and source.
    #[inline]
    pub fn ends(&self, copy: &Inst) -> (Place, Place) {
        (self.operands[copy.first as usize].place, self.operands[copy.first as usize + 1].place)
    }

    /// All the machine registers that an instruction reads, and all that it writes.
    #[inline]
    pub fn masks(&self, inst: &Inst) -> (Mask, Mask) {
        self.operands(inst).iter().fold((inst.reads, inst.writes), |(reads, writes), Operand { place, role }| {
            (reads | if role.reads() { place.mask() } else { 0 }, writes | if role.writes() { place.mask() } else { 0 })
        })
    }

    /// Replaces the jump that ends `block` with a copy of its target.
    pub(super) fn absorb_target(&mut self, block: BlockId) {
        let target = self[block].edges[0].target;
        self[block].insts.pop();
        for index in 0..self[target].insts.len() {
            let inst = self[target].insts[index];
            let first = self.operands.len() as u32;
            self.operands.extend_from_within(inst.operand_range());
            self[block].insts.push(Inst { first, ..inst });
        }
        let share = (self[block].frequency / self[target].frequency).min(1.0);
        let scaled = self[target].edges.iter().map(|edge| Edge { frequency: edge.frequency * share, ..*edge });
        self[block].edges = scaled.collect();
        let rest = (1.0 - share).max(1e-6);
        self[target].frequency = (self[target].frequency * rest).max(LEAST_FREQUENCY);
        self[target].edges.iter_mut().for_each(|edge| edge.frequency *= rest);
    }

    /// After allocation, the registers that are live at a block's end.
    pub fn live_out(&self, block: BlockId) -> Mask {
        self[block].edges.iter().fold(0, |live, edge| live | self[edge.target].live_in)
    }

    /// The slot that a place is, or points into.
    #[inline]
    pub fn slot_of(&self, place: Place) -> Option<SlotId> {
        match place {
            Place::Slot(slot) => Some(slot),
            Place::Constant(constant) => self.constants[constant].slot,
            _ => None,
        }
    }

    /// Numbers the blocks by their ranks, and drops those that have none.
    pub(super) fn sort_blocks(&mut self) {
        let mut order: Vec<BlockId> = self.blocks.ids().filter(|&block| self[block].rank != UNREACHED).collect();
        order.sort_by_key(|&block| self[block].rank);
        let mut numbers: IdVec<BlockId, Option<BlockId>> = IdVec::filled(None, self.blocks.len());
        order.iter().enumerate().for_each(|(number, &block)| numbers[block] = Some(BlockId::new(number)));
        let renumber = |block: &mut BlockId| numbers[*block].inspect(|&number| *block = number).is_some();
        self.layout.retain_mut(renumber);
        self.loops.iter_mut().for_each(|each| _ = renumber(&mut each.header) & renumber(&mut each.dominator));
        self.blocks = order.iter().map(|&block| std::mem::take(&mut self.blocks[block])).collect();
        self.blocks.iter_mut().flat_map(|block| &mut block.edges).for_each(|edge| _ = renumber(&mut edge.target));
    }

    pub(super) fn find_predecessors(&self, blocks: impl Iterator<Item = BlockId>, predecessors: &mut Predecessors) {
        for block in blocks {
            for (index, edge) in self[block].edges.iter().enumerate() {
                predecessors.push(edge.target, Incoming { block, index: index as u32, frequency: edge.frequency });
            }
        }
        predecessors.finish(self.blocks.len());
    }
}

/// The rank of a block that never runs.
pub(super) const UNREACHED: u32 = u32::MAX;

/// Keeps sums and quotients of frequencies well away from zero.
pub(super) const LEAST_FREQUENCY: f32 = 1e-12;

impl Index<BlockId> for Function {
    type Output = Block;

    #[inline]
    fn index(&self, block: BlockId) -> &Block {
        &self.blocks[block]
    }
}

impl IndexMut<BlockId> for Function {
    #[inline]
    fn index_mut(&mut self, block: BlockId) -> &mut Block {
        &mut self.blocks[block]
    }
}
