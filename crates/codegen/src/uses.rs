//! How each value is used, from one walk over a function.
//!
//! The walk counts *epochs*: one starts at each block and after each instruction with an effect.
//! Within an epoch memory does not change, so a value with one use there can be computed by its user,
//! as part of an addressing mode or as a memory operand.

use brisk_base::IdVec;
use brisk_ir::{Function, Operand, Value};

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub count: u32,
    /// The last user in layout order.
    pub user: Option<Value>,
    epoch: u32,
    /// The last use is by an instruction in the epoch of the definition.
    pub near: bool,
    /// One more than the value's place in the list of its last user; zero if it is not in a list.
    pub position: u8,
    /// The selector has left it for its users to compute.
    pub deferred: bool,
}

impl Usage {
    /// The only user, if that may compute the value in its own place.
    #[inline(always)]
    pub fn sole_near_user(&self) -> Option<Value> {
        self.user.filter(|_| self.count == 1 && self.near)
    }
}

pub type Uses = IdVec<Value, Usage>;

pub fn count(function: &Function, uses: &mut Uses) {
    uses.refill(Usage::default(), function.insts.len());
    let (uses, insts) = (uses.as_mut_slice(), function.insts.as_slice());
    let mut epoch = 0;
    for &block in &function.layout {
        let block = &function[block];
        epoch += 1;
        for &user in &block.insts {
            let inst = &insts[user.index()];
            uses[user.index()].epoch = epoch;
            note(uses, inst.a, user, epoch, 0);
            if inst.b.is_list() {
                for (index, &item) in function.list(inst.b).iter().enumerate() {
                    note(uses, item, user, epoch, (index as u8).wrapping_add(1));
                }
            } else {
                note(uses, inst.b, user, epoch, 0);
                note(uses, inst.c, user, epoch, 0);
            }
            epoch += u32::from(inst.op.has_effect());
        }
        for edge in &block.edges {
            for &arg in &edge.args {
                note(uses, arg, block.insts[block.insts.len() - 1], u32::MAX, 0);
            }
        }
    }
}

#[inline(always)]
fn note(uses: &mut [Usage], operand: Operand, user: Value, epoch: u32, position: u8) {
    if let Some(value) = operand.as_value() {
        let usage = &mut uses[value.index()];
        usage.count += 1;
        usage.user = Some(user);
        usage.near = usage.epoch == epoch;
        usage.position = position;
    }
}
