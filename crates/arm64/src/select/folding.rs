//! Which instructions are left for their users to compute.
//!
//! | deferred | user | becomes |
//! |---|---|---|
//! | `Load` | an extension | `ldrsb`, `ldrsh`, `ldrsw` |
//! | `Load` | the first lane of a new vector | a load into its register |
//! | `Add` | an access | its offset or its index |
//! | a shift by a constant, an extension | arithmetic, a comparison | a part of the last operand, or of an index |
//! | `And` | a comparison with zero | `tst`, `tbz` |
//! | `Compare`, an overflow test | `Branch`, `Select` | the flags |

use brisk_codegen::select::folding::{self, is_local, tested_for_zero};
use brisk_codegen::uses::Usage;
use brisk_ir::{Function, Inst, Op, Operand, Type, Value};

use super::operands::{Family, extension_of, shift_of, shifts_right};

#[inline(always)]
pub(super) fn defers_quickly(insts: &[Inst], uses: &[Usage], value: Value, inst: &Inst) -> bool {
    let Some(user) = uses[value.index()].sole_near_user() else { return false };
    let user = &insts[user.index()];
    match inst.op {
        Op::Load => is_local(inst) || extends(user, inst),
        Op::Add => matches!(user.op, Op::Load | Op::Store) && user.a == value.into() && inst.ty == Type::I64,
        Op::Shl => user.op == Op::Add && user.b == value.into() && inst.ty.is_int() && inst.b.is_constant(),
        _ => sets_flags(inst) && user.op != Op::Compare && tests(user, value.into()),
    }
}

#[inline(always)]
fn extends(user: &Inst, load: &Inst) -> bool {
    matches!(user.op, Op::SignExtend | Op::ZeroExtend)
        && user.source() == load.ty
        && load.ty.is_int()
        && !load.access().is_volatile()
}

#[inline(always)]
pub(super) fn sets_flags(inst: &Inst) -> bool {
    use Op::*;
    matches!(inst.op, Compare | SAddOverflows | SSubOverflows | SMulOverflows | UMulOverflows) && inst.ty == Type::I32
}

/// Whether it makes a vector of which only the first lane matters.
pub(super) fn is_first_lane(inst: &Inst) -> bool {
    (inst.op, inst.a, inst.b) == (Op::InsertLane, Operand::UNDEFINED, Operand::ZERO)
}

/// Whether all that `user` wants of an operand is whether it is zero.
#[inline(always)]
fn tests(user: &Inst, operand: Operand) -> bool {
    user.a == operand && (user.op == Op::Select && !user.ty.is_vector() || tested_for_zero(user).is_some())
}

pub(super) struct Patterns<'a>(pub &'a Function);

impl Patterns<'_> {
    /// Whether an instruction of this family and type can have `inst` as part of its last operand.
    fn modifies(&self, inst: &Inst, family: Family, ty: Type) -> bool {
        shift_of(inst, family, ty).is_some() || family == Family::Arithmetic && self.is_extension(inst, ty)
    }

    /// A load extends for free, and so does a shift to the right.
    fn is_extension(&self, inst: &Inst, ty: Type) -> bool {
        let is_free = |source: &Inst| source.op == Op::Load && inst.op != Op::And || shifts_right(source);
        extension_of(self.0, inst, ty).is_some() && !self.0.definition(inst.a).is_some_and(is_free)
    }

    /// Whether an access can add the two operands of `sum` itself.
    fn is_address(&self, access: &Inst, sum: &Inst) -> bool {
        let is_in_scale = |operand| {
            let shift = self.0.definition(operand).and_then(|inst| shift_of(inst, Family::Arithmetic, Type::I64));
            shift.is_none_or(|(modifier, amount)| {
                modifier == crate::Modifier::Lsl && 1u64 << amount == access.ty.size().into()
            })
        };
        match sum.b.as_int() {
            Some(offset) => (-256..=4095 * access.ty.size() as i32).contains(&(offset + access.b.number())),
            None => access.b == Operand::ZERO && is_in_scale(sum.a) && is_in_scale(sum.b),
        }
    }
}

impl folding::Patterns for Patterns<'_> {
    fn absorbs(&self, _: &[Usage], user: &Inst, operand: Operand, inst: &Inst) -> bool {
        use Op::*;
        let (family, ty) = match user.op {
            Load | Store => {
                return (inst.op, inst.ty, user.a) == (Add, Type::I64, operand) && self.is_address(user, inst);
            }
            MemCopy | MemSet => {
                return (inst.op, inst.ty) == (Add, Type::I64)
                    && inst.b.as_int().is_some_and(|offset| (0..256).contains(&offset));
            }
            _ if tests(user, operand) => {
                return sets_flags(inst)
                    || matches!(inst.op, And | Or | ZeroExtend)
                        && inst.ty.is_int()
                        && (inst.op != ZeroExtend || self.is_extension(inst, inst.ty));
            }
            Shl => {
                return user.a == operand
                    && user.ty.is_int()
                    && user.b.is_constant()
                    && self.is_extension(inst, user.ty);
            }
            Add | Sub => (Family::Arithmetic, user.ty),
            And | Or | Xor => (Family::Logic, user.ty),
            Compare | Branch => (Family::Arithmetic, user.source()),
            _ => return false,
        };
        let is_last = match user.b == operand {
            true => true,
            false if user.op == Sub || user.b.is_constant() => false,
            false => !self.0.definition(user.b).is_some_and(|other| self.modifies(other, family, ty)),
        };
        ty.is_int() && is_last && self.modifies(inst, family, ty)
    }

    fn takes_memory(&self, uses: &[Usage], user: Value, _: Operand, load: &Inst) -> bool {
        let inst = &self.0[user];
        let starts_vector = is_first_lane(inst) && load.ty == inst.ty.lane() && !load.access().is_volatile();
        starts_vector || extends(inst, load) && !uses[user.index()].deferred
    }

    fn may_repeat(&self, inst: &Inst) -> bool {
        matches!(inst.op, Op::Add | Op::SignExtend | Op::ZeroExtend) || self.is_free_to_repeat(inst)
    }

    fn is_free_to_repeat(&self, inst: &Inst) -> bool {
        match inst.op {
            // A longer shift makes arithmetic a cycle slower.
            Op::Shl => matches!(inst.b.as_int(), Some(..=4)),
            Op::Add => inst.b.is_constant(),
            _ => false,
        }
    }
}
