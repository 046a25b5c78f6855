//! Comparisons, and what reads their flags: branches, `cset`, the conditional selections and `ccmp`.
//!
//! An operand that is emitted late may change the flags, so an instruction gets all its registers
//! before it sets them.

use brisk_codegen::isa::{Branch, Isa};
use brisk_codegen::select::Select;
use brisk_codegen::select::folding::tested_for_zero;
use brisk_ir::{Condition, Inst as Ir, Op as IrOp, Operand as IrOperand, Type, Value};

use super::Selector;
use super::bit_fields::ones;
use super::folding::sets_flags;
use super::operands::{Family, count_of};
use crate::backend::{Arm64, Sink, Test, full_size, lanes_size};
use crate::{Cond, Inst, Modifier, Op, Operand, Reg, Size, is_arithmetic_immediate, is_logical_immediate};

/// How many comparisons one chain of `ccmp` may have.
const LONGEST_CHAIN: u32 = 6;

#[inline(always)]
fn cond_of(inst: &Ir) -> Cond {
    use Cond::*;
    const ON_INTEGERS: &[Cond] = &[Eq, Ne, Lt, Ge, Le, Gt, Lo, Hs, Ls, Hi, Vs, Vc];
    // A NaN sets the carry and overflow flags, so these orders are false for it.
    const ON_FLOATS: &[Cond] = &[Eq, Ne, Mi, Ge, Ls, Gt, Lo, Hs, Ls, Hi, Vs, Vc];
    (if inst.source().is_int() { ON_INTEGERS } else { ON_FLOATS })[inst.condition() as usize]
}

/// Flags, as `ccmp` takes them, under which a condition holds.
fn flags_for(cond: Cond) -> i64 {
    match cond {
        Cond::Eq | Cond::Le => 4,
        Cond::Hs | Cond::Hi => 2,
        Cond::Mi | Cond::Lt => 8,
        Cond::Vs => 1,
        _ => 0,
    }
}

impl<'a, S: Sink> Selector<'a, S> {
    #[inline(always)]
    pub(super) fn branch(&mut self, inst: &Ir) {
        let test = match inst.b == IrOperand::ZERO && inst.source().is_int() {
            true => self.against_zero(inst),
            false => Test::Flags(self.compare(inst)),
        };
        self.sink.branch(Branch { test, or: None, taken: 0 });
    }

    /// A branch can look at a whole register or at one bit without the flags.
    #[inline(never)]
    fn against_zero(&mut self, inst: &Ir) -> Test {
        let (ty, condition) = (inst.source(), inst.condition());
        let is_set = matches!(condition, Condition::NotEqual | Condition::Less);
        let (source, bit) = match condition {
            Condition::Less | Condition::GreaterEqual if S::OPTIMIZING => (inst.a, ty.bits() - 1),
            Condition::Equal | Condition::NotEqual => match self.tested_bits(inst.a, ty) {
                Some((source, bits)) if bits.is_power_of_two() => (source, bits.ilog2()),
                _ if self.is_in_flags(inst.a, ty) => return Test::Flags(self.compare(inst)),
                _ => return Test::Any { register: self.register(inst.a, ty), size: full_size(ty), is_set },
            },
            _ => return Test::Flags(self.compare(inst)),
        };
        Test::Bit { register: self.register(source, ty), bit: bit as u8, is_set }
    }

    /// A value, and the bits of it that decide whether an operand of type `ty` is zero.
    fn tested_bits(&self, operand: IrOperand, ty: Type) -> Option<(IrOperand, u64)> {
        let masked = self.peek(operand).filter(|_| S::OPTIMIZING)?;
        let bits = Some(self.mask_of(masked)? & ones(ty.bits())).filter(|&bits| bits != 0)?;
        let shift = self.peek(masked.a).filter(|shift| matches!(shift.op, IrOp::LShr | IrOp::AShr));
        let unshifted = shift.and_then(|shift| {
            let count = count_of(shift).filter(|count| bits.ilog2() + count < shift.ty.bits())?;
            Some((shift.a, bits << count))
        });
        unshifted.or(Some((masked.a, bits)))
    }

    /// Whether the flags can say if an operand is zero without its being computed.
    #[inline]
    fn is_in_flags(&self, operand: IrOperand, ty: Type) -> bool {
        self.peek(operand).is_some_and(|inst| {
            let is_mask = || inst.op == IrOp::And && inst.ty >= Type::I32 || self.tested_bits(operand, ty).is_some();
            sets_flags(inst) || S::OPTIMIZING && (is_mask() || self.links(inst, LONGEST_CHAIN).is_some())
        })
    }

    /// Sets the flags for a `Branch`, a `Compare` or an overflow test.
    #[inline(never)]
    pub(super) fn compare(&mut self, inst: &Ir) -> Cond {
        let (ty, size) = (inst.source(), full_size(inst.source()));
        if !matches!(inst.op, IrOp::Branch | IrOp::Compare) {
            return self.overflow(inst);
        }
        let cond = cond_of(inst);
        if !ty.is_int() {
            self.compare_floats(inst);
            return cond;
        }
        if tested_for_zero(inst).is_some() && self.is_in_flags(inst.a, ty) {
            let is_nonzero = self.nonzero(inst.a, ty);
            return if cond == Cond::Ne { is_nonzero } else { is_nonzero.negated() };
        }
        let swaps = self.is_better_last(inst.a, inst.b, Family::Arithmetic, ty);
        let (a, b, cond) = if swaps { (inst.b, inst.a, cond.swapped()) } else { (inst.a, inst.b, cond) };
        let left = self.register(a, ty);
        if let Some(constant) = self.constant(b) {
            // The next number may fit where this one does not.
            let (next, with_next) = match cond {
                Cond::Le => (constant.wrapping_add(1), Cond::Lt),
                Cond::Gt => (constant.wrapping_add(1), Cond::Ge),
                Cond::Ls => (constant.wrapping_add(1), Cond::Lo),
                Cond::Hi => (constant.wrapping_add(1), Cond::Hs),
                _ => (constant, cond),
            };
            let mut choices = [(constant, cond), (next, with_next)].into_iter();
            if let Some((constant, cond)) = choices.find(|choice| is_arithmetic_immediate(choice.0)) {
                self.sink.emit(Inst::two(Op::Cmp, size, left, constant));
                return cond;
            }
        }
        let right = self.last(b, Family::Arithmetic, ty);
        self.emit(right.complete(Inst::one(Op::Cmp, size, left)));
        cond
    }

    #[inline(never)]
    fn compare_floats(&mut self, inst: &Ir) {
        let ty = inst.source();
        let is_quiet = !(Condition::Less..=Condition::Greater).contains(&inst.condition());
        let left = self.register(inst.a, ty);
        let right = if inst.b == IrOperand::ZERO { Operand::Imm(0) } else { self.register(inst.b, ty).into() };
        self.emit(Inst::two(if is_quiet { Op::Fcmp } else { Op::Fcmpe }, lanes_size(ty), left, right));
    }

    /// Sets the flags to say whether an integer is not zero.
    #[inline(never)]
    pub(super) fn nonzero(&mut self, operand: IrOperand, ty: Type) -> Cond {
        let Some(inst) = self.peek(operand).filter(|_| self.is_in_flags(operand, ty)) else {
            let register = self.register(operand, ty);
            self.emit(Inst::two(Op::Cmp, full_size(ty), register, 0));
            return Cond::Ne;
        };
        if sets_flags(inst) {
            return self.compare(inst);
        }
        if let Some((earlier, last)) = self.links(inst, LONGEST_CHAIN) {
            return self.chain(inst.op == IrOp::And, earlier, last);
        }
        let test = match self.tested_bits(operand, ty) {
            Some((source, bits)) => {
                let ty = if bits >> 32 == 0 { Type::I32 } else { Type::I64 };
                let (size, left) = (full_size(ty), self.register(source, ty));
                let bits = if size == Size::W { i64::from(bits as i32) } else { bits as i64 };
                let right = match is_logical_immediate(bits, size) {
                    true => Operand::Imm(bits),
                    false => self.compute(ty, |to| Arm64::move_immediate(ty, to, bits)).into(),
                };
                Inst::two(Op::Tst, size, left, right)
            }
            None => {
                let ty = ty.min(inst.ty);
                let swaps = self.is_better_last(inst.a, inst.b, Family::Logic, ty);
                let (a, b) = if swaps { (inst.b, inst.a) } else { (inst.a, inst.b) };
                let (left, right) = (self.register(a, ty), self.last(b, Family::Logic, ty));
                right.complete(Inst::one(Op::Tst, full_size(ty), left))
            }
        };
        self.emit(test);
        Cond::Ne
    }

    /// For an `And` or an `Or` of truth values: the one to test first, and a comparison to make after it.
    fn links(&self, inst: &Ir, most: u32) -> Option<(IrOperand, &'a Ir)> {
        if !matches!(inst.op, IrOp::And | IrOp::Or) || !inst.ty.is_int() || most < 2 {
            return None;
        }
        [(inst.a, inst.b), (inst.b, inst.a)].into_iter().find_map(|(earlier, last)| {
            let last = self.peek_as(last, IrOp::Compare, Type::I32).filter(|last| last.source().is_int())?;
            let is_truth =
                self.peek(earlier).is_some_and(|first| sets_flags(first) || self.links(first, most - 1).is_some());
            is_truth.then_some((earlier, last))
        })
    }

    /// Makes the `last` comparison only if the `earlier` value leaves the outcome open.
    fn chain(&mut self, needs_both: bool, earlier: IrOperand, last: &Ir) -> Cond {
        let (ty, cond) = (last.source(), cond_of(last));
        let left = self.register(last.a, ty);
        let (op, right) = match self.constant(last.b) {
            Some(constant @ 0..32) => (Op::Ccmp, Operand::Imm(constant)),
            Some(constant @ -31..0) => (Op::Ccmn, Operand::Imm(-constant)),
            _ => (Op::Ccmp, self.register(last.b, ty).into()),
        };
        let holds = self.nonzero(earlier, Type::I32);
        let (goes_on, settled) = if needs_both { (holds, cond.negated()) } else { (holds.negated(), cond) };
        self.emit(Inst::three(op, full_size(ty), left, right, flags_for(settled)).when(goes_on));
        cond
    }

    #[inline(never)]
    fn overflow(&mut self, inst: &Ir) -> Cond {
        let (ty, size) = (inst.source(), full_size(inst.source()));
        let [left, right] = [inst.a, inst.b].map(|operand| self.register(operand, ty));
        let mut product = |op| self.compute(Type::I64, |to| Inst::three(op, Size::X, to, left, right));
        let (test, cond) = match (inst.op, size) {
            (IrOp::SAddOverflows, _) => (Inst::two(Op::Cmn, size, left, right), Cond::Vs),
            (IrOp::SSubOverflows, _) => (Inst::two(Op::Cmp, size, left, right), Cond::Vs),
            (IrOp::SMulOverflows, Size::W) => {
                let whole = product(Op::Smull);
                (Inst::two(Op::Cmp, Size::X, whole, whole).modified(Modifier::Sxtw, 0), Cond::Ne)
            }
            (IrOp::SMulOverflows, _) => {
                (Inst::two(Op::Cmp, size, product(Op::Smulh), product(Op::Mul)).modified(Modifier::Asr, 63), Cond::Ne)
            }
            (_, Size::W) => (Inst::two(Op::Tst, Size::X, product(Op::Umull), -1 << 32), Cond::Ne),
            _ => (Inst::two(Op::Cmp, size, product(Op::Umulh), 0), Cond::Ne),
        };
        self.emit(test);
        cond
    }

    pub(super) fn set_from_flags(&mut self, value: Value, inst: &Ir) {
        let cond = self.compare(inst);
        self.finish(value, |to| Inst::one(Op::Cset, Size::W, to).when(cond));
    }

    /// Emits an `And` or an `Or` of comparisons as one chain.
    pub(super) fn set_from_chain(&mut self, value: Value, inst: &Ir) -> Option<()> {
        let (earlier, last) = self.links(inst, LONGEST_CHAIN)?;
        let cond = self.chain(inst.op == IrOp::And, earlier, last);
        self.finish(value, |to| Inst::one(Op::Cset, Size::W, to).when(cond));
        Some(())
    }

    /// The selection that can compute an operand as its second arm, and from what.
    fn arm(&self, operand: IrOperand, ty: Type) -> Option<(Op, IrOperand)> {
        match (operand.as_int(), self.peek(operand).filter(|inst| S::OPTIMIZING && inst.ty >= ty)) {
            (Some(1), _) => Some((Op::Csinc, IrOperand::ZERO)),
            (Some(-1), _) => Some((Op::Csinv, IrOperand::ZERO)),
            (_, Some(inst)) if (inst.op, inst.b) == (IrOp::Add, IrOperand::ONE) => Some((Op::Csinc, inst.a)),
            (_, Some(inst)) if inst.op == IrOp::Not => Some((Op::Csinv, inst.a)),
            (_, Some(inst)) if inst.op == IrOp::Neg => Some((Op::Csneg, inst.a)),
            _ => None,
        }
    }

    pub(super) fn select(&mut self, value: Value, inst: &Ir) {
        let ty = inst.ty;
        let swaps = self.arm(inst.c, ty).is_none() && self.arm(inst.b, ty).is_some();
        let (then, otherwise) = if swaps { (inst.c, inst.b) } else { (inst.b, inst.c) };
        let (op, otherwise) = self.arm(otherwise, ty).unwrap_or((Op::Csel, otherwise));
        let [then, otherwise] = [then, otherwise].map(|arm| self.register_or_zero(arm, ty));
        let cond = self.nonzero(inst.a, Type::I32);
        let cond = if swaps { cond.negated() } else { cond };
        self.finish(value, |to| Inst::three(op, full_size(ty), to, then, otherwise).when(cond));
    }

    /// Also takes an absolute value, which is the greater of a number and its negation.
    pub(super) fn extremum(&mut self, value: Value, inst: &Ir) {
        let (ty, size) = (inst.ty, full_size(inst.ty));
        let (op, cond) = match inst.op {
            IrOp::SMin => (Op::Csel, Cond::Lt),
            IrOp::SMax => (Op::Csel, Cond::Gt),
            IrOp::UMin => (Op::Csel, Cond::Lo),
            IrOp::UMax => (Op::Csel, Cond::Hi),
            _ => (Op::Csneg, Cond::Ge),
        };
        let left = self.register(inst.a, ty);
        let right = if op == Op::Csel { self.register_or_zero(inst.b, ty) } else { Reg::ZR };
        self.emit(Inst::two(Op::Cmp, size, left, right));
        self.finish(value, |to| Inst::three(op, size, to, left, if op == Op::Csel { right } else { left }).when(cond));
    }
}
