//! Integer arithmetic. A narrow integer is computed in 32 bits: legalization has widened whatever would
//! see the bits above it. Every `I32` result has the upper half of its register clear.

use brisk_codegen::select::Select;
use brisk_codegen::select::folding::{is_carry, negated_count};
use brisk_ir::{Inst as Ir, Op as IrOp, Operand as IrOperand, Type, Value};

use super::Selector;
use super::folding::sets_flags;
use super::operands::{Family, register_bits};
use crate::backend::{Sink, full_size};
use crate::{Inst, Modifier, Op, Reg, Size, is_arithmetic_immediate};

impl<'a, S: Sink> Selector<'a, S> {
    /// The operands, with the better last operand second if they may change places.
    #[inline(always)]
    fn ordered(&self, inst: &Ir, family: Family) -> (IrOperand, IrOperand) {
        let swaps = inst.op.commutes() && self.is_better_last(inst.a, inst.b, family, inst.ty);
        if swaps { (inst.b, inst.a) } else { (inst.a, inst.b) }
    }

    #[inline(never)]
    pub(super) fn add(&mut self, value: Value, inst: &Ir) {
        let (ty, size, op) = (inst.ty, full_size(inst.ty), if inst.op == IrOp::Add { Op::Add } else { Op::Sub });
        if let Some(constant) = inst.b.as_int().map(i64::from) {
            if let Some(slot) = inst.a.as_slot().filter(|_| (op, size) == (Op::Add, Size::X)) {
                let address = self.sink.slot(slot).offset(constant as i32);
                return self.finish(value, |to| Inst::two(Op::Lea, size, to, address));
            }
            if is_arithmetic_immediate(constant) {
                let source = self.register(inst.a, ty);
                let result = self.output(value);
                return self.sink.emit(Inst::three(op, size, result, source, constant));
            }
        }
        if S::OPTIMIZING && self.special_sum(value, inst).is_some() {
            return;
        }
        let (a, b) = self.ordered(inst, Family::Arithmetic);
        let (left, right) = (self.register(a, ty), self.last(b, Family::Arithmetic, ty));
        self.finish(value, |to| right.complete(Inst::two(op, size, to, left)));
    }

    /// Emits a sum or a difference that has a better instruction than its own.
    fn special_sum(&mut self, value: Value, inst: &Ir) -> Option<()> {
        let (ty, size, adds) = (inst.ty, full_size(inst.ty), inst.op == IrOp::Add);
        for (other, term) in [(inst.a, inst.b), (inst.b, inst.a)].into_iter().take(1 + usize::from(adds)) {
            if let Some(product) = self.peek_as(term, IrOp::Mul, ty).filter(|product| !self.is_one_step(product)) {
                let ([add, subtract], left, right) = self.factors(product, ty);
                let other = self.register_or_zero(other, ty);
                self.finish(value, |to| Inst::four(if adds { add } else { subtract }, size, to, left, right, other));
                return Some(());
            }
            let Some(test) = self.peek(term).filter(|test| sets_flags(test) && (adds || is_carry(test))) else {
                continue;
            };
            // The upper half of a double-width difference.
            let difference = self.peek_as(other, IrOp::Sub, ty).filter(|_| !adds);
            let (left, right) = difference.map_or((other, IrOperand::ZERO), |inner| (inner.a, inner.b));
            let (left, right) = (self.register(left, ty), self.register_or_zero(right, ty));
            match adds {
                true => {
                    let cond = self.compare(test);
                    self.finish(value, |to| Inst::three(Op::Csinc, size, to, left, left).when(cond.negated()));
                }
                false => {
                    let [first, second] = [test.a, test.b].map(|operand| self.register(operand, test.source()));
                    self.emit(Inst::two(Op::Cmp, full_size(test.source()), first, second));
                    self.finish(value, |to| Inst::three(Op::Sbc, size, to, left, right));
                }
            }
            return Some(());
        }
        match (adds, self.constant(inst.a)?) {
            (false, 0) => self.unary(value, &Ir::unary(IrOp::Neg, ty, inst.b)),
            (false, -1) => self.unary(value, &Ir::unary(IrOp::Not, ty, inst.b)),
            _ => return None,
        }
        Some(())
    }

    /// Whether a product is one shift, or one addition with a shift.
    fn is_one_step(&self, product: &Ir) -> bool {
        self.constant(product.b)
            .is_some_and(|factor| factor > 0 && (factor & (factor - 1) == 0 || (factor - 1) & (factor - 2) == 0))
    }

    /// The instructions that add and subtract a product as a `ty`, and its factors' registers.
    fn factors(&mut self, product: &Ir, ty: Type) -> ([Op; 2], Reg, Reg) {
        let narrow = |operand: IrOperand, extension: IrOp| match self.constant(operand) {
            Some(value) if extension == IrOp::SignExtend => i32::try_from(value).ok().map(|_| operand),
            Some(value) => u32::try_from(value).ok().map(|_| operand),
            None => {
                self.peek_as(operand, extension, Type::I64).filter(|inst| inst.source() == Type::I32).map(|inst| inst.a)
            }
        };
        let widening = [(IrOp::SignExtend, [Op::Smaddl, Op::Smsubl]), (IrOp::ZeroExtend, [Op::Umaddl, Op::Umsubl])];
        let found = widening.into_iter().filter(|_| S::OPTIMIZING && ty == Type::I64).find_map(|(extension, ops)| {
            Some((ops, narrow(product.a, extension)?, narrow(product.b, extension)?, Type::I32))
        });
        let (ops, a, b, ty) = found.unwrap_or(([Op::Madd, Op::Msub], product.a, product.b, ty));
        (ops, self.register(a, ty), self.register(b, ty))
    }

    pub(super) fn multiply(&mut self, value: Value, inst: &Ir) {
        let (ty, size) = (inst.ty, full_size(inst.ty));
        let factor = self.constant(inst.b).filter(|&factor| factor > 1).map(|factor| factor as u64);
        let (zeros, odd) = factor.map_or((0, 0), |factor| (factor.trailing_zeros(), factor >> factor.trailing_zeros()));
        let shifted = |count: u32| move |to, source| Inst::three(Op::Lsl, size, to, source, i64::from(count));
        // Two quick steps still beat a multiplication and its constant.
        if odd == 1 || S::OPTIMIZING && odd != 0 && (odd - 1).is_power_of_two() {
            let mut product = self.register(inst.a, ty);
            if odd != 1 {
                let step =
                    |to| Inst::three(Op::Add, size, to, product, product).modified(Modifier::Lsl, odd.ilog2() as u8);
                if zeros == 0 {
                    return self.finish(value, step);
                }
                product = self.compute(ty, step);
            }
            return self.finish(value, |to| shifted(zeros)(to, product));
        }
        if S::OPTIMIZING && zeros == 0 && odd != 0 && (odd + 1).is_power_of_two() && odd.ilog2() + 1 < register_bits(ty)
        {
            let source = self.register(inst.a, ty);
            let more = self.compute(ty, |to| shifted(odd.ilog2() + 1)(to, source));
            return self.finish(value, |to| Inst::three(Op::Sub, size, to, more, source));
        }
        let ([op, _], left, right) = self.factors(inst, ty);
        let op = match op {
            Op::Smaddl => Op::Smull,
            Op::Umaddl => Op::Umull,
            _ => Op::Mul,
        };
        self.finish(value, |to| Inst::three(op, size, to, left, right));
    }

    /// Also takes the upper half of a product.
    pub(super) fn divide(&mut self, value: Value, inst: &Ir) {
        let size = full_size(inst.ty);
        let op = match inst.op {
            IrOp::SDiv | IrOp::SRem => Op::Sdiv,
            IrOp::UDiv | IrOp::URem => Op::Udiv,
            IrOp::SMulHigh => Op::Smulh,
            _ => Op::Umulh,
        };
        let [left, right] = [inst.a, inst.b].map(|operand| self.register(operand, inst.ty));
        let step = |to| Inst::three(op, size, to, left, right);
        if !matches!(inst.op, IrOp::SRem | IrOp::URem) {
            return self.finish(value, step);
        }
        let quotient = self.compute(inst.ty, step);
        self.finish(value, |to| Inst::four(Op::Msub, size, to, quotient, right, left));
    }

    pub(super) fn logic(&mut self, value: Value, inst: &Ir) {
        let (ty, size) = (inst.ty, full_size(inst.ty));
        if S::OPTIMIZING && self.bit_field(value, inst).or_else(|| self.set_from_chain(value, inst)).is_some() {
            return;
        }
        let [plain, inverting] = match inst.op {
            IrOp::And => [Op::And, Op::Bic],
            IrOp::Or => [Op::Orr, Op::Orn],
            _ => [Op::Eor, Op::Eon],
        };
        let (a, b) = self.ordered(inst, Family::Logic);
        if (inst.op, b) == (IrOp::Xor, IrOperand::int(-1)) {
            return self.unary(value, &Ir::unary(IrOp::Not, ty, a));
        }
        let inverted = |(other, not)| {
            let not = self.peek_as(not, IrOp::Not, ty).filter(|not| S::OPTIMIZING && !not.a.is_constant())?;
            Some((inverting, other, not.a))
        };
        let (op, a, b) = [(a, b), (b, a)].into_iter().find_map(inverted).unwrap_or((plain, a, b));
        let (left, right) = (self.register(a, ty), self.last(b, Family::Logic, ty));
        self.finish(value, |to| right.complete(Inst::two(op, size, to, left)));
    }

    pub(super) fn shift(&mut self, value: Value, inst: &Ir) {
        let (ty, size, last_bit) = (inst.ty, full_size(inst.ty), i64::from(register_bits(inst.ty) - 1));
        if S::OPTIMIZING && self.bit_field(value, inst).is_some() {
            return;
        }
        let op = match inst.op {
            IrOp::Shl => Op::Lsl,
            IrOp::LShr => Op::Lsr,
            IrOp::AShr => Op::Asr,
            _ => Op::Ror,
        };
        let source = self.register(inst.a, ty);
        if let Some(count) = self.constant(inst.b) {
            let count = if op == Op::Ror { count.wrapping_neg() } else { count } & last_bit;
            return self.finish(value, |to| Inst::three(op, size, to, source, count));
        }
        // The instruction itself takes the count modulo the width.
        let keeps_count = |masked: &&Ir| self.constant(masked.b).is_some_and(|mask| mask & last_bit == last_bit);
        let count = self.peek_as(inst.b, IrOp::And, Type::I8).filter(keeps_count).map_or(inst.b, |masked| masked.a);
        let negated = self.peek(count).and_then(|count| negated_count(count, ty)).filter(|_| op == Op::Ror);
        let mut count = self.register(negated.unwrap_or(count), ty);
        if op == Op::Ror && negated.is_none() {
            count = self.compute(Type::I32, |to| Inst::two(Op::Neg, Size::W, to, count));
        }
        self.finish(value, |to| Inst::three(op, size, to, source, count));
    }

    #[inline(never)]
    pub(super) fn extend(&mut self, value: Value, inst: &Ir) {
        let (source, is_signed) = (inst.source(), inst.op == IrOp::SignExtend);
        let size = if is_signed { full_size(inst.ty) } else { Size::W };
        let (op, load_op) = match (is_signed, source) {
            (true, Type::I8) => (Op::Sxtb, Op::Ldrsb),
            (true, Type::I16) => (Op::Sxth, Op::Ldrsh),
            (true, _) => (Op::Sxtw, Op::Ldrsw),
            (false, Type::I8) => (Op::Uxtb, Op::Ldrb),
            (false, Type::I16) => (Op::Uxth, Op::Ldrh),
            (false, _) => (Op::Mov, Op::Ldr),
        };
        if let Some(load) = self.folded_as(inst.a, IrOp::Load) {
            return self.at_address(
                load,
                #[inline(always)]
                |this, address| {
                    let result = this.output(value);
                    this.sink.emit(Inst::two(load_op, size, result, address));
                },
            );
        }
        if S::OPTIMIZING && self.bit_field(value, inst).is_some() {
            return;
        }
        let source = self.register(inst.a, source);
        self.finish(value, |to| Inst::two(op, size, to, source));
    }

    pub(super) fn unary(&mut self, value: Value, inst: &Ir) {
        let (ty, size) = (inst.ty, full_size(inst.ty));
        if matches!(inst.op, IrOp::Neg | IrOp::Not) {
            if let Some(test) = self.peek(inst.a).filter(|test| inst.op == IrOp::Neg && sets_flags(test)) {
                let cond = self.compare(test);
                return self.finish(value, |to| Inst::one(Op::Csetm, size, to).when(cond));
            }
            let shifted = self.modification(inst.a, Family::Logic, ty).filter(|form| form.1 != Modifier::Ror);
            let (source, modifier, amount) = shifted.unwrap_or((inst.a, Modifier::None, 0));
            let (op, source) = (if inst.op == IrOp::Neg { Op::Neg } else { Op::Mvn }, self.register(source, ty));
            return self.finish(value, |to| Inst::two(op, size, to, source).modified(modifier, amount));
        }
        let source = self.register(inst.a, ty);
        let (op, size, source) = match (inst.op, ty) {
            (IrOp::ByteSwap, Type::I8) => (Op::Mov, size, source),
            (IrOp::ByteSwap, Type::I16) => (Op::Rev16, size, source),
            (IrOp::ByteSwap, _) => (Op::Rev, size, source),
            (IrOp::LeadingZeros, _) => (Op::Clz, size, source),
            (IrOp::TrailingZeros, _) => (Op::Clz, size, self.compute(ty, |to| Inst::two(Op::Rbit, size, to, source))),
            _ => {
                // Only vector registers count bits. Each of these clears what it does not write.
                let bytes = self
                    .compute(Type::F64, |to| Inst::two(Op::FmovFromGeneral, Size::scalar(size.bytes()), to, source));
                let counts = self.compute(Type::F64, |to| Inst::two(Op::Cnt, Size::V8B, to, bytes));
                (Op::FmovToGeneral, Size::S, self.compute(Type::F64, |to| Inst::two(Op::Addv, Size::V8B, to, counts)))
            }
        };
        self.finish(value, |to| Inst::two(op, size, to, source));
    }
}
