//! Short sequences that the sinks handle as one instruction, so that nothing gets in between.
//!
//! | what the selector emits | what it becomes |
//! |---|---|
//! | a `Lea` or an `Ldr` with a [`whole`] address | `adrp`, then the same within the page |
//! | an atomic operation that is [`looped`] | a loop around an exclusive load and store |
//! | a call with a descriptor's manner | the sequence that linkers know and rewrite |

use super::{Manner, SECOND_SCRATCH};
use crate::{Anchor, Cond, Emitter, Inst, Mem, Modifier, Op, Reg, Shape, Size};

/// For each of the three operations: by order (none, acquire, release, both), then by size (1, 2, more).
pub const ATOMICS: [[[Op; 3]; 4]; 3] = {
    use Op::*;
    [
        [[Swpb, Swph, Swp], [Swpab, Swpah, Swpa], [Swplb, Swplh, Swpl], [Swpalb, Swpalh, Swpal]],
        [
            [Ldaddb, Ldaddh, Ldadd],
            [Ldaddab, Ldaddah, Ldadda],
            [Ldaddlb, Ldaddlh, Ldaddl],
            [Ldaddalb, Ldaddalh, Ldaddal],
        ],
        [[Casb, Cash, Cas], [Casab, Casah, Casa], [Caslb, Caslh, Casl], [Casalb, Casalh, Casal]],
    ]
};
pub const EXCHANGE: usize = 0;
pub const ADD: usize = 1;
pub const COMPARE_EXCHANGE: usize = 2;

/// The address of an anchor, with no register for its page.
#[inline]
pub fn whole(anchor: Anchor) -> Mem {
    Mem::in_page(Reg::NONE, anchor, 0)
}

#[inline(always)]
pub fn is_whole(inst: &Inst) -> bool {
    inst.anchor() != Anchor::None && inst.shape() == Shape::RM && inst.register(1) == Reg::NONE
}

/// One of the [`ATOMICS`], for a processor that lacks it. It changes the flags.
pub fn looped(atomic: Inst) -> Inst {
    atomic.when(Cond::Nv)
}

#[inline(always)]
pub fn is_looped(inst: &Inst) -> bool {
    inst.shape() == Shape::RRM && inst.cond() == Cond::Nv
}

#[inline(always)]
pub fn is_sequence(inst: &Inst) -> bool {
    is_whole(inst) || is_looped(inst)
}

#[inline(never)]
pub fn emit(emitter: &mut Emitter, inst: &Inst) {
    if is_looped(inst) {
        return atomic_loop(emitter, inst);
    }
    let (to, anchor) = (inst.register(0), inst.anchor());
    let page = if to.is_general() { to } else { Reg::SCRATCH };
    emitter.emit(Inst::two(Op::Adrp, Size::X, page, anchor));
    emitter.emit(match inst.op {
        Op::Lea => Inst::three(Op::Add, Size::X, to, page, anchor),
        op => Inst::two(op, inst.size, to, Mem::in_page(page, anchor, 0)),
    });
}

#[cold]
fn atomic_loop(emitter: &mut Emitter, inst: &Inst) {
    use Op::*;
    let number = ATOMICS.as_flattened().as_flattened().iter().position(|&op| op == inst.op).unwrap_or(0);
    let (operation, order, width) = (number / 12, number / 3 % 4, number % 3);
    let load = [[Ldxrb, Ldxrh, Ldxr], [Ldaxrb, Ldaxrh, Ldaxr]][order & 1][width];
    let store = [[Stxrb, Stxrh, Stxr], [Stlxrb, Stlxrh, Stlxr]][order >> 1][width];
    let (size, first, second, place) = (inst.size, inst.register(0), inst.register(1), Mem::at(inst.register(2), 0));
    let (value, failed) = (SECOND_SCRATCH, Reg::SCRATCH);
    let (again, done) = (emitter.new_label(), emitter.new_label());
    emitter.bind(again);
    emitter.emit_any(&Inst::two(load, size, value, place));
    let (stored, last) = match operation {
        EXCHANGE => (first, Inst::two(Mov, size, second, value)),
        ADD => {
            emitter.emit_any(&Inst::three(Add, size, value, value, first));
            (value, Inst::three(Sub, size, second, value, first))
        }
        _ => {
            let extension = [Modifier::Uxtb, Modifier::Uxth, Modifier::None][width];
            emitter.emit_any(&Inst::two(Cmp, size, value, first).modified(extension, 0));
            emitter.branch(Cond::Ne, done);
            (second, Inst::two(Mov, size, first, value))
        }
    };
    emitter.emit_any(&Inst::three(store, size, failed, stored, place));
    emitter.emit_any(&Inst::two(Cbnz, Size::W, failed, again));
    emitter.bind(done);
    emitter.emit_any(&last);
}

/// A descriptor starts with the address of a function, which takes the descriptor in `x0`.
#[cold]
pub fn call_descriptor(emitter: &mut Emitter, anchor: Anchor, manner: Manner) {
    let (descriptor, function) = (Reg::X0, Reg::x(1));
    let (in_page, call) = (Mem::in_page(descriptor, anchor, 0), Inst::one(Op::Blr, Size::X, function));
    let rest = match manner {
        Manner::AppleDescriptor => [
            Inst::two(Op::Ldr, Size::X, descriptor, in_page),
            Inst::two(Op::Ldr, Size::X, function, Mem::at(descriptor, 0)),
            call,
        ],
        _ => [
            Inst::two(Op::Ldr, Size::X, function, in_page),
            Inst::three(Op::Add, Size::X, descriptor, descriptor, anchor),
            call.anchored(anchor),
        ],
    };
    emitter.emit_any(&Inst::two(Op::Adrp, Size::X, descriptor, anchor));
    rest.iter().for_each(|inst| emitter.emit_any(inst));
}
