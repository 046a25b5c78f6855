//! Which instructions are left for their users to compute. An instruction set has the patterns.
//!
//! The quick tier defers a value with one use in its own epoch (see [`crate::uses`]). The optimizing
//! tier also repeats a pure instruction in each of several users, if all can absorb it. A wrong guess
//! costs only speed: a user that cannot absorb an operand emits it after all.

use brisk_base::IdVec;
use brisk_ir::{BlockId, Condition, Function, Inst, Op, Operand, Type, Value};

use crate::uses::Usage;

/// No pattern is deeper, and a long sum must not become one deep recursion.
const DEEPEST: u8 = 3;
/// How many users may each make a comparison anew.
const MOST_COMPARISONS: u32 = 4;

pub trait Patterns {
    /// Whether `user` can compute `inst`, its `operand`, which is not a load.
    fn absorbs(&self, uses: &[Usage], user: &Inst, operand: Operand, inst: &Inst) -> bool;
    /// Whether the instruction `user` can do `load`, its `operand`, itself.
    fn takes_memory(&self, uses: &[Usage], user: Value, operand: Operand, load: &Inst) -> bool;
    /// Whether any number of users can compute it for no more than it costs once.
    fn may_repeat(&self, inst: &Inst) -> bool;
    /// Whether a user in another block can compute it without keeping more registers alive.
    fn is_free_to_repeat(&self, inst: &Inst) -> bool;
}

/// Whether a load reads a whole word from a slot. That is most of what unoptimized code does, and it
/// needs no register until its user wants one.
#[inline(always)]
pub fn is_local(load: &Inst) -> bool {
    load.a.as_slot().is_some() && matches!(load.ty, Type::I32 | Type::I64) && !load.access().is_volatile()
}

/// Decides for the whole function, users before what they use.
pub fn plan(function: &Function, uses: &mut [Usage], patterns: &impl Patterns) {
    let trees = trees(function);
    let mut tree_of_value = vec![function.entry(); uses.len()];
    for &block in &function.layout {
        function[block].insts.iter().for_each(|value| tree_of_value[value.index()] = trees[block]);
    }
    // For each value, how many of its uses would absorb it.
    let mut absorbers = vec![0u32; uses.len()];
    // Deferred instructions that are computed in another epoch than their own, so without their loads.
    let mut is_moved = vec![false; uses.len()];
    // How many deferred users lie between each value and an instruction that is emitted.
    let mut depths = vec![0u8; uses.len()];
    for &block in function.layout.iter().rev() {
        for &value in function[block].insts.iter().rev() {
            let (inst, usage) = (&function[value], uses[value.index()]);
            let staying_user = usage.sole_near_user().filter(|user| !is_moved[user.index()]);
            let deferred = match inst.op {
                Op::Load => staying_user.is_some_and(|user| patterns.takes_memory(uses, user, value.into(), inst)),
                _ if usage.count == 0 || absorbers[value.index()] != usage.count => false,
                Op::Compare => usage.count <= MOST_COMPARISONS,
                _ => usage.count == 1 || patterns.may_repeat(inst),
            };
            uses[value.index()].deferred = deferred;
            let depth = if deferred { depths[value.index()] + 1 } else { 0 };
            is_moved[value.index()] = deferred && staying_user.is_none();
            for (position, operand) in [inst.a, inst.b, inst.c].into_iter().enumerate() {
                let Some(used) = operand.as_value() else { continue };
                let definition = &function[used];
                let is_repeated = [inst.a, inst.b, inst.c][..position].contains(&operand);
                let is_close = tree_of_value[used.index()] == trees[block] || patterns.is_free_to_repeat(definition);
                if is_close && !is_repeated && depth < DEEPEST && patterns.absorbs(uses, inst, operand, definition) {
                    depths[used.index()] = depths[used.index()].max(depth);
                    absorbers[used.index()] += 1;
                }
            }
        }
    }
}

/// For each block, the root of its tree of blocks with one predecessor. No loop starts within a tree, so
/// an instruction that moves down one runs no more often.
fn trees(function: &Function) -> IdVec<BlockId, BlockId> {
    let mut entries: IdVec<BlockId, u32> = IdVec::filled(0, function.blocks.len());
    function.layout.iter().flat_map(|&block| &function[block].edges).for_each(|edge| entries[edge.target] += 1);
    let mut roots: IdVec<BlockId, BlockId> = function.blocks.ids().collect();
    for &block in &function.layout {
        for edge in function[block].edges.iter().filter(|edge| entries[edge.target] == 1) {
            roots[edge.target] = roots[block];
        }
    }
    roots
}

/// Whether it is a shift that an address can do.
#[inline]
pub fn is_scale(inst: &Inst) -> bool {
    inst.op == Op::Shl && matches!(inst.b.as_int(), Some(1..=3))
}

/// The operand of a comparison with zero for equality.
#[inline]
pub fn tested_for_zero(inst: &Inst) -> Option<Operand> {
    let is_comparison = matches!(inst.op, Op::Branch | Op::Compare) && inst.source().is_int();
    (is_comparison && inst.b == Operand::ZERO && inst.condition() <= Condition::NotEqual).then_some(inst.a)
}

/// Whether it is an unsigned comparison whose outcome is the carry flag.
#[inline]
pub fn is_carry(inst: &Inst) -> bool {
    inst.op == Op::Compare && inst.source().is_int() && inst.condition() == Condition::Below && !inst.a.is_constant()
}

/// `n`, if `count` is `-n` modulo the width of `ty`.
#[inline]
pub fn negated_count(count: &Inst, ty: Type) -> Option<Operand> {
    match count.op {
        Op::Neg => Some(count.a),
        Op::Sub => count.a.as_int().filter(|from| from % ty.bits() as i32 == 0).map(|_| count.b),
        _ => None,
    }
}
