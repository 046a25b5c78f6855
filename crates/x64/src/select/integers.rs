//! Integer arithmetic. Narrow integers are computed in 32 bits wherever the bits above them do no harm.

use brisk_codegen::select::Select;
use brisk_codegen::select::folding::{is_carry, negated_count};
use brisk_ir::{Inst as Ir, Op as IrOp, Operand as IrOperand, OperandKind, Type, Value};
use brisk_target::Features;

use super::Selector;
use crate::backend::context::{exact_size, full_size};
use crate::backend::{Sink, mask};
use crate::{Cond, Inst, Mem, Op, Operand, Reg, Size};

#[inline(always)]
pub(super) fn arithmetic_op(op: IrOp) -> Op {
    match op {
        IrOp::Add => Op::Add,
        IrOp::Sub => Op::Sub,
        IrOp::And => Op::And,
        IrOp::Or => Op::Or,
        _ => Op::Xor,
    }
}

impl<S: Sink> Selector<'_, S> {
    /// The operands, with the one that can be an immediate or in memory second if they may change places.
    #[inline(always)]
    pub(super) fn ordered(&self, inst: &Ir) -> (IrOperand, IrOperand) {
        let swaps = inst.op.commutes() && !inst.b.is_constant() && self.is_better_second(inst.a, inst.b);
        if swaps { (inst.b, inst.a) } else { (inst.a, inst.b) }
    }

    #[inline(always)]
    fn is_better_second(&self, a: IrOperand, b: IrOperand) -> bool {
        let Some(value) = a.as_value() else { return a.is_constant() };
        // The first operand is overwritten, so it had better be one that dies here.
        let lives_on = |value: Value| self.uses[value.index()].count > 1 || !self.uses[value.index()].near;
        let dies = |operand: IrOperand| {
            operand.as_value().is_some_and(|value| !lives_on(value)) && self.folded(operand).is_none()
        };
        self.uses[value.index()].deferred
            || S::OPTIMIZING && self.insts[value.index()].op != IrOp::Param && lives_on(value) && dies(b)
    }

    pub(super) fn arithmetic(&mut self, value: Value, inst: &Ir) {
        let (ty, size) = (inst.ty, full_size(inst.ty));
        let (a, b) = self.ordered(inst);
        if S::OPTIMIZING && self.special_arithmetic(value, inst) {
            return;
        }
        if inst.op == IrOp::Add && (self.is_address_part(a) || self.is_address_part(b)) {
            let address = self.sum(inst.a, inst.b, 0);
            let result = self.output(value);
            return self.sink.emit(Inst::two(Op::Lea, size, result, address));
        }
        let op = arithmetic_op(inst.op);
        if let Some(constant) = self.immediate(b) {
            let result = self.writable(value, a, ty);
            self.sink.emit(Inst::two(op, size, result, constant));
        } else {
            let source = self.register_or_memory(b, ty);
            let result = self.writable(value, a, ty);
            self.sink.emit(Inst::two(op, size, result, source));
        }
        if S::OPTIMIZING {
            self.next_flags_from = Some(value);
        }
    }

    #[inline(always)]
    fn is_address_part(&self, operand: IrOperand) -> bool {
        matches!(operand.kind(), OperandKind::Slot(_) | OperandKind::Symbol(_))
            || self.folded(operand).is_some_and(|inst| matches!(inst.op, IrOp::Add | IrOp::Shl))
    }

    /// Emits what has a better instruction than its own, and says whether it did.
    fn special_arithmetic(&mut self, value: Value, inst: &Ir) -> bool {
        let (ty, size) = (inst.ty, full_size(inst.ty));
        let constant = self.context.function.constant_value(inst.b);
        let inverted = [(inst.a, inst.b), (inst.b, inst.a)]
            .into_iter()
            .find_map(|(first, other)| Some((self.folded_as(first, IrOp::Not)?.a, other)));
        match (inst.op, constant, inverted) {
            (IrOp::And, Some(kept @ (0xff | 0xffff | 0xffff_ffff)), _) => {
                let source = Type::int(u64::from(kept.count_ones()) / 8);
                self.extend(value, &Ir::convert(IrOp::ZeroExtend, ty, source, inst.a));
            }
            (IrOp::And, Some(kept @ 0..=0xffff_ffff), _) => {
                let result = self.writable(value, inst.a, ty);
                self.emit(Inst::two(Op::And, Size::Dword, result, i64::from(kept as i32)));
            }
            (IrOp::And, None, Some((inverted, other))) => {
                let (inverted, other) = (self.register(inverted, ty), self.register_or_memory(other, ty));
                let result = self.output(value);
                self.emit(Inst::three(Op::Andn, size, result, inverted, other));
            }
            (IrOp::Sub, ..) if inst.a == IrOperand::int(-1) => self.unary(value, &Ir::unary(IrOp::Not, ty, inst.b)),
            (IrOp::Add | IrOp::Sub, None, _) => {
                let Some(carry) = self.folded(inst.b).filter(|inst| is_carry(inst)) else { return false };
                self.add_with_carry(value, inst, carry);
            }
            _ => return false,
        }
        true
    }

    /// `a + b + carry` or `a - b - carry`, as the upper half of a double-width operation is.
    fn add_with_carry(&mut self, value: Value, inst: &Ir, carry: &Ir) {
        let inner = self.folded_as(inst.a, inst.op).filter(|inner| inner.ty == inst.ty && inst.ty >= Type::I32);
        let (a, b) = inner.map_or((inst.a, IrOperand::ZERO), |inner| (inner.a, inner.b));
        let source = self.source(b, inst.ty);
        let result = self.writable(value, a, inst.ty);
        let is_in_flags = self.flags_from.is_some_and(|lower| {
            let Ir { op, ty, a, b, .. } = self.insts[lower.index()];
            let is_sum_below_term = op == IrOp::Add && carry.a == lower.into() && [a, b].contains(&carry.b);
            ty == carry.source()
                && ty >= Type::I32
                && (is_sum_below_term || op == IrOp::Sub && (a, b) == (carry.a, carry.b))
        });
        if !is_in_flags {
            let (left, right) = (self.register(carry.a, carry.source()), self.source(carry.b, carry.source()));
            self.emit(Inst::two(Op::Cmp, exact_size(carry.source()), left, right));
        }
        self.emit(Inst::two(if inst.op == IrOp::Add { Op::Adc } else { Op::Sbb }, full_size(inst.ty), result, source));
    }

    pub(super) fn multiply(&mut self, value: Value, inst: &Ir) {
        let (ty, size) = (inst.ty, full_size(inst.ty));
        let (a, b) = self.ordered(inst);
        let Some(factor) = self.immediate(b) else {
            let source = self.register_or_memory(b, ty);
            let result = self.writable(value, a, ty);
            return self.emit(Inst::two(Op::Imul, size, result, source));
        };
        // One `lea` multiplies by 3, 5 or 9, and two quick steps still beat the three cycles of `imul`.
        let is_quick = |factor: i64| matches!(factor, 1 | 3 | 5 | 9);
        let zeros = if factor > 0 { factor.trailing_zeros() } else { 0 };
        let odd = factor >> zeros;
        let steps = [1, 3, 5, 9]
            .into_iter()
            .find(|&first| odd % first == 0 && is_quick(odd / first) && (first == 1 || zeros == 0));
        let Some(first) = steps.filter(|_| factor > 1 && S::OPTIMIZING) else {
            let source = self.register_or_memory(a, ty);
            let result = self.output(value);
            return self.emit(Inst::three(Op::Imul, size, result, source, factor));
        };
        let mut product = self.register(a, ty);
        for step in [first, odd / first].into_iter().filter(|&step| step != 1) {
            let next = self.sink.temporary(ty);
            self.emit(Inst::two(Op::Lea, size, next, Mem::indexed(product, product, (step - 1).ilog2() as u8, 0)));
            product = next;
        }
        if zeros != 0 {
            product = self.duplicate(product, ty);
            self.emit(Inst::two(Op::Shl, size, product, i64::from(zeros)));
        }
        self.output_in(value, product);
    }

    pub(super) fn shift(&mut self, value: Value, inst: &Ir) {
        let ty = inst.ty;
        let (mut op, size) = match inst.op {
            IrOp::Shl => (Op::Shl, full_size(ty)),
            IrOp::LShr => (Op::Shr, exact_size(ty)),
            IrOp::AShr => (Op::Sar, exact_size(ty)),
            _ => (Op::Rol, exact_size(ty)),
        };
        let has_three_operands = self.context.has(Features::BMI2) && size >= Size::Dword;
        if let Some(count) = self.context.function.constant_value(inst.b) {
            let count = count as i64 & i64::from(ty.bits() - 1);
            if op == Op::Rol && has_three_operands {
                let source = self.register(inst.a, ty);
                let result = self.output(value);
                return self.emit(Inst::three(Op::Rorx, size, result, source, -count & i64::from(ty.bits() - 1)));
            }
            let result = self.writable(value, inst.a, ty);
            return self.sink.emit(Inst::two(op, size, result, count));
        }
        // The instruction itself takes the count modulo the width.
        let mut count = self.folded_as(inst.b, IrOp::And).map_or(inst.b, |masked| masked.a);
        if let Some(negated) = self.folded(count).and_then(|count| negated_count(count, ty)).filter(|_| op == Op::Rol) {
            (op, count) = (Op::Ror, negated);
        }
        if has_three_operands && inst.op != IrOp::RotateLeft {
            let op = if op == Op::Shl {
                Op::Shlx
            } else if op == Op::Shr {
                Op::Shrx
            } else {
                Op::Sarx
            };
            let (source, count) = (self.register(inst.a, ty), self.register(count, ty));
            let result = self.output(value);
            return self.emit(Inst::three(op, size, result, source, count));
        }
        self.put(Reg::RCX, count, Type::I32);
        let result = self.writable(value, inst.a, ty);
        self.emit(Inst::one(op, size, result));
    }

    /// Puts `a` in `rax`, claims `rdx`, and returns `b`.
    fn double_width_operands(&mut self, a: IrOperand, b: IrOperand, ty: Type) -> Operand {
        self.put(Reg::RAX, a, ty);
        self.sink.claim(mask(Reg::RDX));
        self.register_or_memory(b, ty)
    }

    pub(super) fn divide(&mut self, value: Value, inst: &Ir) {
        let size = full_size(inst.ty);
        let divisor = self.double_width_operands(inst.a, inst.b, inst.ty);
        if matches!(inst.op, IrOp::SDiv | IrOp::SRem) {
            self.emit(Inst::new(if size == Size::Qword { Op::Cqo } else { Op::Cdq }, size));
            self.emit(Inst::one(Op::Idiv, size, divisor));
        } else {
            self.emit(Inst::two(Op::Xor, Size::Dword, Reg::RDX, Reg::RDX));
            self.emit(Inst::one(Op::Div, size, divisor));
        }
        self.output_in(value, if matches!(inst.op, IrOp::SDiv | IrOp::UDiv) { Reg::RAX } else { Reg::RDX });
    }

    /// Leaves the product in `rdx` and `rax`.
    pub(super) fn multiply_wide(&mut self, op: Op, inst: &Ir, ty: Type) {
        let (a, b) = if inst.b.is_constant() { (inst.b, inst.a) } else { (inst.a, inst.b) };
        let factor = self.double_width_operands(a, b, ty);
        self.emit(Inst::one(op, full_size(ty), factor));
    }

    pub(super) fn multiply_high(&mut self, value: Value, inst: &Ir) {
        self.multiply_wide(if inst.op == IrOp::SMulHigh { Op::Imul } else { Op::Mul }, inst, inst.ty);
        self.output_in(value, Reg::RDX);
    }

    /// If the other half of the same product comes soon, computes both at once and returns true.
    pub(super) fn multiply_whole(&mut self, value: Value, rest: &[Value]) -> bool {
        const LOOK_AHEAD: usize = 12;
        let inst = self.insts[value.index()];
        let is_other_half = |other: &Value| {
            let Ir { op, ty, a, b, .. } = self.insts[other.index()];
            let completes =
                if inst.op == IrOp::Mul { matches!(op, IrOp::SMulHigh | IrOp::UMulHigh) } else { op == IrOp::Mul };
            completes
                && ty == Type::I64
                && [(a, b), (b, a)].contains(&(inst.a, inst.b))
                && self.uses[other.index()].count != 0
        };
        let other = rest.iter().copied().take(LOOK_AHEAD).find(is_other_half);
        let Some(other) = other.filter(|_| inst.ty == Type::I64) else { return false };
        let (low, high) = if inst.op == IrOp::Mul { (value, other) } else { (other, value) };
        self.multiply_high(high, &self.insts[high.index()]);
        self.output_in(low, Reg::RAX);
        // The walk passes over what has no uses.
        self.uses[other.index()].count = 0;
        true
    }

    pub(super) fn extend(&mut self, value: Value, inst: &Ir) {
        let (op, size) = match (inst.op, inst.source()) {
            (IrOp::SignExtend, Type::I8) => (Op::Movsxb, full_size(inst.ty)),
            (IrOp::SignExtend, Type::I16) => (Op::Movsxw, full_size(inst.ty)),
            (IrOp::SignExtend, _) => (Op::Movsxd, Size::Qword),
            (_, Type::I8) => (Op::Movzxb, Size::Dword),
            (_, Type::I16) => (Op::Movzxw, Size::Dword),
            _ => (Op::Mov, Size::Dword),
        };
        if let Some(load) = self.folded_as(inst.a, IrOp::Load) {
            return self.at_address(
                load.a,
                load.b.number(),
                #[inline(always)]
                |this, address| {
                    let result = this.output(value);
                    this.sink.emit(Inst::two(op, size, result, address));
                },
            );
        }
        let source = self.register(inst.a, inst.source());
        let result = self.output(value);
        self.sink.emit(Inst::two(op, size, result, source));
    }

    pub(super) fn unary(&mut self, value: Value, inst: &Ir) {
        let (ty, size) = (inst.ty, full_size(inst.ty));
        if inst.op == IrOp::Abs {
            let source = self.register(inst.a, ty);
            let result = self.duplicate(source, ty);
            self.emit(Inst::one(Op::Neg, exact_size(ty), result));
            self.emit(Inst::two(Op::Cmovcc, size, result, source).when(Cond::S));
            return self.output_in(value, result);
        }
        let result = self.writable(value, inst.a, ty);
        match (inst.op, ty) {
            (IrOp::Neg, _) => self.emit(Inst::one(Op::Neg, size, result)),
            (IrOp::Not, _) => self.emit(Inst::one(Op::Not, size, result)),
            (_, Type::I8) => {}
            (_, Type::I16) => self.emit(Inst::two(Op::Rol, Size::Word, result, 8)),
            _ => self.emit(Inst::one(Op::Bswap, size, result)),
        }
    }

    /// They work in place, since on many processors they wait for the old value of their destination.
    pub(super) fn count_bits(&mut self, value: Value, inst: &Ir) {
        let size = full_size(inst.ty);
        let op = match inst.op {
            IrOp::PopCount => Op::Popcnt,
            // A processor without it runs it as `bsf`, which differs only for zero.
            IrOp::TrailingZeros => Op::Tzcnt,
            _ if self.context.has(Features::LZCNT) => Op::Lzcnt,
            _ => Op::Bsr,
        };
        let result = self.writable(value, inst.a, inst.ty);
        self.emit(Inst::two(op, size, result, result));
        if op == Op::Bsr {
            self.emit(Inst::two(Op::Xor, Size::Dword, result, i64::from(inst.ty.bits() - 1)));
        }
    }
}
