//! Private calling conventions. A call to a function that has been compiled already, and that nothing can replace,
//! changes only the registers that its code writes, so the caller may keep values in the others.

use super::Optimizable;
use super::natives::{Allocation, Native};
use crate::Context;
use crate::isa::Transfer;
use crate::machine::{Function, Mask, Traits};

/// What a function that is not known changes.
pub const EVERYTHING: Mask = Mask::MAX;

pub(super) fn of_call<I: Optimizable>(context: &Context, call: &Transfer<I>) -> Mask {
    // Not knowing which call may return twice, assume it of all.
    let returns_twice = context.needs.returns_twice;
    let known = I::callee(call).filter(|_| !returns_twice).and_then(|callee| context.clobbers.get(callee.index()));
    I::clobbers(call, returns_twice) & (known.unwrap_or(&EVERYTHING) | I::least_clobbers(context, call))
}

/// Of an allocated function.
pub(super) fn of_function<I: Optimizable>(allocation: &Allocation<I>, function: &Function) -> Mask {
    let (context, mut changed) = (allocation.context, 0);
    for block in function.layout.iter().map(|&block| &function[block]) {
        match allocation.native(block.terminator()) {
            Some(Native::Unreachable) => continue,
            Some(Native::Transfer(exit)) if I::is_return(&exit.inst) => changed |= I::least_clobbers(context, exit),
            Some(Native::Transfer(tail_call)) => changed |= of_call(context, tail_call),
            _ => {}
        }
        for inst in &block.insts {
            // Assembly may count on being in a function of its own.
            changed |= if inst.traits.contains(Traits::OPAQUE) { EVERYTHING } else { function.masks(inst).1 };
        }
    }
    changed
}
