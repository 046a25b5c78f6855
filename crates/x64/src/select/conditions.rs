//! Comparisons, and the three things that read their flags: branches, `setcc` and `cmov`.

use brisk_codegen::isa::Branch;
use brisk_codegen::select::Select;
use brisk_codegen::select::folding::tested_for_zero;
use brisk_ir::{Condition, Inst as Ir, Op as IrOp, Operand as IrOperand, Type, Value};

use super::Selector;
use crate::backend::Sink;
use crate::backend::context::{exact_size, full_size};
use crate::{Cond, Inst, Op, Operand, Reg, Size};

/// What the flags must say for a condition to hold.
#[derive(Clone, Copy)]
pub(super) struct Test {
    cond: Cond,
    /// What the outcome is when the parity flag is set, if that matters.
    on_parity: Option<bool>,
}

impl From<Cond> for Test {
    #[inline(always)]
    fn from(cond: Cond) -> Self {
        Test { cond, on_parity: None }
    }
}

impl Test {
    #[inline(always)]
    fn negated_if(self, negates: bool) -> Test {
        if negates { Test { cond: self.cond.negated(), on_parity: self.on_parity.map(|holds| !holds) } } else { self }
    }
}

#[inline(always)]
fn integer_cond(condition: Condition) -> Cond {
    use Cond::*;
    const BY_CONDITION: &[Cond] = &[E, Ne, L, Ge, Le, G, B, Ae, Be, A, P, Np];
    BY_CONDITION[condition as usize]
}

impl<S: Sink> Selector<'_, S> {
    #[inline(always)]
    pub(super) fn branch(&mut self, inst: &Ir) {
        let test = self.compare(inst);
        let swaps = test.on_parity == Some(false);
        let cond = test.negated_if(swaps).cond;
        self.sink.branch(Branch { test: cond, or: test.on_parity.map(|_| Cond::P), taken: usize::from(swaps) });
    }

    /// Sets the flags for a `Branch`, a `Compare` or an overflow test.
    #[inline(never)]
    fn compare(&mut self, inst: &Ir) -> Test {
        let ty = inst.source();
        if !matches!(inst.op, IrOp::Branch | IrOp::Compare) {
            return self.overflow(inst);
        }
        if !ty.is_int() {
            return self.compare_floats(inst);
        }
        let (size, cond) = (exact_size(ty), integer_cond(inst.condition()));
        let (a, b, cond) = if inst.a.is_constant() { (inst.b, inst.a, cond.swapped()) } else { (inst.a, inst.b, cond) };
        let constant = self.immediate(b);
        match (self.folded(a), constant) {
            (Some(load), Some(constant)) if load.op == IrOp::Load => {
                self.at_address(
                    load.a,
                    load.b.number(),
                    #[inline(always)]
                    |this, address| {
                        this.sink.emit(Inst::two(Op::Cmp, size, address, constant));
                    },
                );
            }
            (Some(load), None) if load.op == IrOp::Load => {
                let (address, right) = (self.address(load.a, load.b.number()), self.register(b, ty));
                self.emit(Inst::two(Op::Cmp, size, address, right));
            }
            (Some(_), _) if tested_for_zero(inst).is_some() => return self.nonzero(a, ty).negated_if(cond == Cond::E),
            (_, Some(0)) => {
                let left = self.register(a, ty);
                self.sink.emit(Inst::two(Op::Test, size, left, left));
            }
            _ => {
                let (left, right) = (self.register(a, ty), self.source(b, ty));
                self.sink.emit(Inst::two(Op::Cmp, size, left, right));
            }
        }
        cond.into()
    }

    /// Sets the flags to say whether an integer is not zero.
    #[inline(never)]
    pub(super) fn nonzero(&mut self, operand: IrOperand, ty: Type) -> Test {
        use IrOp::*;
        match self.folded(operand) {
            Some(inst) if inst.op == And => return self.test_bits(inst, ty),
            Some(inst)
                if matches!(inst.op, Compare | SAddOverflows | SSubOverflows | SMulOverflows | UMulOverflows) =>
            {
                return self.compare(inst);
            }
            _ => {}
        }
        let register = self.register(operand, ty);
        self.emit(Inst::two(Op::Test, exact_size(ty), register, register));
        Cond::Ne.into()
    }

    fn test_bits(&mut self, and: &Ir, ty: Type) -> Test {
        let (a, b) = if and.a.is_constant() { (and.b, and.a) } else { (and.a, and.b) };
        if let Some(shift) =
            self.folded(a).filter(|shift| matches!(shift.op, IrOp::LShr | IrOp::AShr) && b == IrOperand::ONE)
        {
            let (bits, position) = (self.register(shift.a, shift.ty), self.register(shift.b, shift.ty));
            self.emit(Inst::two(Op::Bt, full_size(shift.ty), bits, position));
            return Cond::B.into();
        }
        let one_bit = |(bit, bits)| {
            Some((self.folded_as(bit, IrOp::Shl).filter(|shift| shift.ty == ty && shift.a == IrOperand::ONE)?.b, bits))
        };
        if let Some((position, bits)) = [(a, b), (b, a)].into_iter().find_map(one_bit) {
            let (bits, position) = (self.register(bits, ty), self.register(position, ty));
            self.emit(Inst::two(Op::Bt, full_size(ty), bits, position));
            return Cond::B.into();
        }
        let bits = self.context.function.constant_value(b).map(|bits| bits as u64 & u64::MAX >> (64 - ty.bits()));
        let Some(bits) = bits.filter(|&bits| bits >> 32 == 0 || bits.is_power_of_two() || self.immediate(b).is_some())
        else {
            let (left, right) = (self.register_or_memory(a, ty), self.register(b, ty));
            self.emit(Inst::two(Op::Test, exact_size(ty), left, right));
            return Cond::Ne.into();
        };
        // The narrowest instruction that sees all the bits.
        let skipped = if bits == 0 { 0 } else { bits.trailing_zeros() / 8 };
        let (left, size, bits) = match self.register_or_memory(a, ty) {
            Operand::Mem(address) if bits >> (skipped * 8) <= 0xff => {
                (address.offset(skipped as i32).into(), Size::Byte, i64::from((bits >> (skipped * 8)) as i8))
            }
            left if bits <= 0xff => (left, Size::Byte, i64::from(bits as i8)),
            left @ Operand::Mem(_) if ty == Type::I16 => (left, Size::Word, i64::from(bits as i16)),
            left if bits >> 32 == 0 => (left, Size::Dword, i64::from(bits as i32)),
            left if bits.is_power_of_two() => {
                self.emit(Inst::two(Op::Bt, Size::Qword, left, i64::from(bits.ilog2())));
                return Cond::B.into();
            }
            left => (left, Size::Qword, bits as i64),
        };
        self.emit(Inst::two(Op::Test, size, left, bits));
        Cond::Ne.into()
    }

    #[inline(never)]
    fn overflow(&mut self, inst: &Ir) -> Test {
        let (ty, size) = (inst.source(), full_size(inst.source()));
        if inst.op == IrOp::UMulOverflows {
            self.multiply_wide(Op::Mul, inst, ty);
            return Cond::O.into();
        }
        let right =
            if inst.op == IrOp::SMulOverflows { self.register(inst.b, ty).into() } else { self.source(inst.b, ty) };
        let (op, left) = match inst.op {
            IrOp::SSubOverflows => (Op::Cmp, self.register(inst.a, ty)),
            IrOp::SAddOverflows => (Op::Add, self.copied(inst.a, ty)),
            _ => (Op::Imul, self.copied(inst.a, ty)),
        };
        self.emit(Inst::two(op, size, left, right));
        Cond::O.into()
    }

    /// A NaN sets the zero, carry and parity flags, so "above" and "above or equal" are false for it.
    #[inline(never)]
    fn compare_floats(&mut self, inst: &Ir) -> Test {
        use Condition::*;
        let (condition, ty) = (inst.condition(), inst.source());
        let (a, b) = if matches!(condition, Less | LessEqual) { (inst.b, inst.a) } else { (inst.a, inst.b) };
        let is_quiet = matches!(condition, Equal | NotEqual | Unordered | Ordered);
        if ty == Type::F80 {
            self.compare_extended(a, b, is_quiet);
        } else {
            let ops = if is_quiet { [Op::Ucomiss, Op::Ucomisd] } else { [Op::Comiss, Op::Comisd] };
            let (left, right) = (self.register(a, ty), self.register_or_memory(b, ty));
            self.emit_vector(Inst::two(ops[usize::from(ty == Type::F64)], Size::Xmm, left, right));
        }
        match condition {
            Equal | NotEqual if a == b => Test::from(Cond::P).negated_if(condition == Equal),
            Equal | NotEqual => Test { cond: Cond::E, on_parity: Some(false) }.negated_if(condition == NotEqual),
            Less | Greater => Cond::A.into(),
            LessEqual | GreaterEqual => Cond::Ae.into(),
            _ => integer_cond(condition).into(),
        }
    }

    pub(super) fn set_from_flags(&mut self, value: Value, inst: &Ir) {
        let test = self.compare(inst);
        let result = self.output(value);
        self.set_register(result, test);
    }

    /// Makes all of a register zero or one.
    pub(super) fn set_register(&mut self, register: Reg, test: Test) {
        self.emit(Inst::one(Op::Setcc, Size::Byte, register).when(test.cond));
        if let Some(holds) = test.on_parity {
            let parity = self.sink.temporary(Type::I8);
            self.emit(Inst::one(Op::Setcc, Size::Byte, parity).when(if holds { Cond::P } else { Cond::Np }));
            self.emit(Inst::two(if holds { Op::Or } else { Op::And }, Size::Byte, register, parity));
        }
        self.emit(Inst::two(Op::Movzxb, Size::Dword, register, register));
    }

    pub(super) fn select(&mut self, value: Value, inst: &Ir) {
        let test = self.nonzero(inst.a, Type::I32);
        self.sink.release();
        let dies = |operand: IrOperand| operand.as_value().is_none_or(|value| self.uses[value.index()].count == 1);
        let swaps = test.on_parity.map_or(dies(inst.b) && !dies(inst.c), |holds| !holds);
        let (then, otherwise) = if swaps { (inst.c, inst.b) } else { (inst.b, inst.c) };
        let test = test.negated_if(swaps);
        let source = self.register(then, inst.ty);
        let result = self.writable(value, otherwise, inst.ty);
        for cond in std::iter::once(test.cond).chain(test.on_parity.map(|_| Cond::P)) {
            self.emit(Inst::two(Op::Cmovcc, full_size(inst.ty), result, source).when(cond));
        }
    }

    pub(super) fn extremum(&mut self, value: Value, inst: &Ir) {
        let (a, b) = self.ordered(inst);
        if let Some(limit) = self.immediate(b) {
            // The constant starts as the result, and `a` replaces it unless it is beyond.
            let (source, result) = (self.register(a, inst.ty), self.writable(value, b, inst.ty));
            let cond = match inst.op {
                IrOp::SMin => Cond::L,
                IrOp::SMax => Cond::Ge,
                IrOp::UMin => Cond::B,
                _ => Cond::Ae,
            };
            let size = exact_size(inst.ty);
            self.emit(if limit == 0 {
                Inst::two(Op::Test, size, source, source)
            } else {
                Inst::two(Op::Cmp, size, source, limit)
            });
            return self.emit(Inst::two(Op::Cmovcc, full_size(inst.ty), result, source).when(cond));
        }
        let other = self.register(b, inst.ty);
        let result = self.writable(value, a, inst.ty);
        // Of the unsigned conditions, "below" needs one flag and so one micro-operation less.
        let (left, right) = if matches!(inst.op, IrOp::SMin | IrOp::UMin) { (other, result) } else { (result, other) };
        let cond = if matches!(inst.op, IrOp::SMin | IrOp::SMax) { Cond::L } else { Cond::B };
        self.emit(Inst::two(Op::Cmp, exact_size(inst.ty), left, right));
        self.emit(Inst::two(Op::Cmovcc, full_size(inst.ty), result, other).when(cond));
    }
}
