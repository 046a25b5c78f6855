//! Which instructions are left for their users to compute.
//!
//! | deferred | user | becomes |
//! |---|---|---|
//! | `Load` | arithmetic, a comparison, an extension, a call | a memory operand |
//! | `Shl` by 1 to 3, `Add` | `Add`, an access | a part of an address |
//! | `And` | a comparison with zero | `test`, `bt` |
//! | `Compare`, an overflow test | `Branch`, `Select` | the flags |
//! | arithmetic on a `Load` | a `Store` to the same address | one instruction |

use brisk_codegen::Context;
use brisk_codegen::select::folding::{self, is_carry, is_local, is_scale, negated_count, tested_for_zero};
use brisk_codegen::uses::Usage;
use brisk_ir::{Function, Inst, Op, Operand, Type, Value};
use brisk_target::Features;

#[inline(always)]
pub(super) fn defers_quickly(context: &Context, uses: &[Usage], value: Value, inst: &Inst) -> bool {
    let Some(user) = uses[value.index()].sole_near_user() else { return false };
    let rules = Rules { context, uses, optimizing: false };
    match inst.op {
        Op::Load => is_local(inst) || rules.takes_memory(user, value.into(), inst),
        _ => rules.absorbs(&context.function[user], value.into(), inst),
    }
}

pub(super) struct Patterns<'a>(pub &'a Context<'a>);

impl folding::Patterns for Patterns<'_> {
    fn absorbs(&self, uses: &[Usage], user: &Inst, operand: Operand, inst: &Inst) -> bool {
        Rules { context: self.0, uses, optimizing: true }.absorbs(user, operand, inst)
    }

    fn takes_memory(&self, uses: &[Usage], user: Value, operand: Operand, load: &Inst) -> bool {
        Rules { context: self.0, uses, optimizing: true }.takes_memory(user, operand, load)
    }

    fn may_repeat(&self, inst: &Inst) -> bool {
        matches!(inst.op, Op::Add | Op::Shl)
    }

    fn is_free_to_repeat(&self, inst: &Inst) -> bool {
        inst.op == Op::Shl || inst.op == Op::Add && (inst.b.is_constant() || inst.a.as_slot().is_some())
    }
}

/// The load that `store` can update in place with `update`, its value, and the update's other operand.
pub(super) fn updated_load(function: &Function, store: &Inst, update: &Inst) -> Option<(Operand, Operand)> {
    let is_same_place = |operand| {
        function.definition(operand).is_some_and(|load| {
            (load.op, load.ty, load.a, load.b) == (Op::Load, store.ty, store.a, store.b) && !load.access().is_volatile()
        })
    };
    match update.op {
        _ if !store.ty.is_int() || update.ty < store.ty || store.access().is_volatile() => None,
        Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor if is_same_place(update.a) => Some((update.a, update.b)),
        Op::Add | Op::And | Op::Or | Op::Xor if is_same_place(update.b) => Some((update.b, update.a)),
        _ => None,
    }
}

struct Rules<'a> {
    context: &'a Context<'a>,
    uses: &'a [Usage],
    optimizing: bool,
}

impl Rules<'_> {
    /// Whether `user` can compute `inst`, its `operand`, which is not a load.
    #[inline(always)]
    fn absorbs(&self, user: &Inst, operand: Operand, inst: &Inst) -> bool {
        use Op::*;
        match (inst.op, user.op) {
            (Add, Load | Store) if user.a == operand => inst.ty == Type::I64,
            (Shl, Add) => is_scale(inst) && inst.ty >= user.ty && inst.ty.is_int(),
            (Add | Sub | And | Or | Xor, Store) => self.updates(user, inst),
            (And, Select) => user.a == operand && inst.ty >= Type::I32 && !user.ty.is_vector(),
            (And, Branch | Compare) => tested_for_zero(user).is_some() && inst.ty >= user.source(),
            (Compare | SAddOverflows | SSubOverflows | SMulOverflows | UMulOverflows, Branch | Select) => {
                inst.ty == Type::I32 && user.a == operand && (user.op == Select || tested_for_zero(user).is_some())
            }
            _ => self.optimizing && self.absorbs_when_optimizing(user, operand, inst),
        }
    }

    #[inline(never)]
    fn absorbs_when_optimizing(&self, user: &Inst, operand: Operand, inst: &Inst) -> bool {
        use Op::*;
        let is_wide_enough = inst.ty.is_int() && inst.ty >= user.ty && user.ty >= Type::I32;
        let is_count = user.ty.is_int() && user.ty >= Type::I32 && user.b == operand;
        match (inst.op, user.op) {
            (Add, Prefetch | MemCopy | MemSet) => inst.ty == Type::I64 && operand != user.c,
            (Add, Add) | (Sub, Sub) if self.context.function.definition(user.b).is_some_and(is_carry) => {
                user.a == operand && inst.ty == user.ty && is_wide_enough
            }
            (Add, Add) => is_wide_enough && (inst.b.is_constant() != user.b.is_constant()),
            (And, Shl | LShr | AShr | RotateLeft) => {
                let count_bits = user.ty.bits() as i32 - 1;
                is_count && inst.b.as_int().is_some_and(|mask| mask & count_bits == count_bits)
            }
            (Neg | Sub, RotateLeft) => is_count && negated_count(inst, user.ty).is_some(),
            (LShr | AShr, And) => is_wide_enough && user.b == Operand::ONE && !inst.b.is_constant(),
            (Shl, And) => is_wide_enough && inst.ty == user.ty && inst.a == Operand::ONE,
            (Not, And) => is_wide_enough && self.context.has(Features::BMI),
            (Compare, Add | Sub) => user.ty.is_int() && user.b == operand && is_carry(inst),
            _ => false,
        }
    }

    #[inline(never)]
    fn updates(&self, store: &Inst, update: &Inst) -> bool {
        let load = updated_load(self.context.function, store, update).and_then(|(load, _)| load.as_value());
        load.is_some_and(|load| self.uses[load.index()].sole_near_user().is_some())
    }

    /// Whether the instruction `user` can have `load`, its `operand`, in memory.
    #[inline(always)]
    fn takes_memory(&self, user: Value, operand: Operand, load: &Inst) -> bool {
        use Op::*;
        let inst = &self.context.function[user];
        let is_first = inst.a == operand;
        let fits = match inst.op {
            Branch | Compare => load.ty >= inst.source() && !(is_first && self.is_near_load(inst.b)),
            SignExtend | ZeroExtend | SignedToFloat | FloatToSigned | FloatConvert => load.ty >= inst.source(),
            Call | IndirectJump => is_first,
            Add | Sub | And | Or | Xor => return self.is_arithmetic_operand(user, inst, operand, load),
            Mul => load.ty >= inst.ty && inst.ty >= Type::I32 && !(is_first && self.is_near_load(inst.b)),
            FAdd | FMul => !(is_first && self.is_near_load(inst.b)),
            FSub | FDiv | SDiv | UDiv | SRem | URem => !is_first && load.ty >= inst.ty,
            _ => false,
        };
        fits && self.may_be_operand(load)
    }

    #[inline(always)]
    fn may_be_operand(&self, load: &Inst) -> bool {
        // SSE wants a vector operand aligned.
        !load.access().is_volatile() && (load.ty.size() <= 8 || load.ty.is_vector() && self.context.has(Features::AVX))
    }

    #[inline(never)]
    fn is_arithmetic_operand(&self, user: Value, inst: &Inst, operand: Operand, load: &Inst) -> bool {
        let function = self.context.function;
        let outer = self.uses[user.index()].sole_near_user().map(|outer| &function[outer]);
        let is_deferred = match self.optimizing {
            true => self.uses[user.index()].deferred,
            false => outer.is_some_and(|outer| self.absorbs(outer, user.into(), inst)),
        };
        let other = if inst.a == operand { inst.b } else { inst.a };
        let fits = match outer {
            Some(store) if is_deferred && store.op == Op::Store && store.c == user.into() => {
                updated_load(function, store, inst).is_some_and(|(updated, _)| updated == operand)
            }
            _ if is_deferred => inst.op == Op::And && other.is_constant(),
            _ if inst.ty < Type::I32 || inst.op == Op::Add && function.definition(other).is_some_and(is_scale) => false,
            _ => inst.b == operand || inst.op != Op::Sub && other.as_value().is_some() && !self.is_near_load(other),
        };
        fits && load.ty >= inst.ty && self.may_be_operand(load)
    }

    #[inline(always)]
    fn is_near_load(&self, operand: Operand) -> bool {
        operand.as_value().is_some_and(|value| {
            self.context.function[value].op == Op::Load && self.uses[value.index()].sole_near_user().is_some()
        })
    }
}
