//! Operators and conversions on values that are already lowered.

use brisk_base::int::IntType;
use brisk_ir::{Flags, Inst, Op, Operand, Type as IrType};
use brisk_tree::{BinaryOp, Type, TypeKind, UnaryOp};

use crate::Lowering;

pub(crate) fn float_operation(op: BinaryOp) -> Op {
    match op {
        BinaryOp::Add => Op::FAdd,
        BinaryOp::Subtract => Op::FSub,
        BinaryOp::Multiply => Op::FMul,
        _ => Op::FDiv,
    }
}

#[inline]
pub(crate) fn int_operation(op: BinaryOp, signed: bool) -> Op {
    match (op, signed) {
        (BinaryOp::Add, _) => Op::Add,
        (BinaryOp::Subtract, _) => Op::Sub,
        (BinaryOp::Multiply, _) => Op::Mul,
        (BinaryOp::Divide, true) => Op::SDiv,
        (BinaryOp::Divide, false) => Op::UDiv,
        (BinaryOp::Remainder, true) => Op::SRem,
        (BinaryOp::Remainder, false) => Op::URem,
        (BinaryOp::And, _) => Op::And,
        (BinaryOp::Or, _) => Op::Or,
        (BinaryOp::Xor, _) => Op::Xor,
        (BinaryOp::ShiftLeft, _) => Op::Shl,
        (BinaryOp::ShiftRight, true) => Op::AShr,
        (BinaryOp::ShiftRight, false) => Op::LShr,
    }
}

impl Lowering<'_> {
    #[inline]
    pub(crate) fn int_type(&self, ty: Type) -> IntType {
        self.types.int_type(ty).expect("the tree has an integer here")
    }

    /// Extends the low bits of a value as `int` says. An integer that is narrower than its register is
    /// always kept so, in memory too.
    #[inline]
    pub(crate) fn wrap(&mut self, machine: IrType, int: IntType, value: Operand) -> Operand {
        if int.bits >= machine.bits() { value } else { self.extend_low_bits(machine, int, value) }
    }

    fn extend_low_bits(&mut self, machine: IrType, int: IntType, value: Operand) -> Operand {
        if let Some(known) = self.code.function.constant_value(value) {
            return self.code.constant(machine, int.wrap(known));
        }
        if !int.signed {
            let mask = self.code.constant(machine, int.max());
            return self.code.binary(Op::And, machine, value, mask);
        }
        let spare = Operand::int((machine.bits() - int.bits) as i32);
        let raised = self.code.binary(Op::Shl, machine, value, spare);
        self.code.binary(Op::AShr, machine, raised, spare)
    }

    /// Narrower signed arithmetic comes from vector lanes and the like, where gcc lets it wrap.
    #[inline]
    fn overflow_flags(&self, int: IntType) -> Flags {
        if int.signed && int.bits >= 32 && !self.wrapping_overflow { Flags::NO_SIGNED_WRAP } else { Flags::empty() }
    }

    #[inline]
    pub(crate) fn binary(&mut self, op: BinaryOp, ty: Type, left: Operand, right: Operand) -> Operand {
        let machine = self.types.machine_type(ty);
        let Some(int) = self.types.int_type(ty) else {
            return match self.types.kind(ty) {
                TypeKind::Complex(_) => self.complex_binary(op, ty, left, right),
                TypeKind::Vector { .. } => self.vector_binary(op, ty, left, right),
                _ => self.code.binary(float_operation(op), machine, left, right),
            };
        };
        let may_overflow = matches!(op, BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply);
        let flags = if may_overflow { self.overflow_flags(int) } else { Flags::empty() };
        if self.trapping_overflow && !flags.is_empty() {
            return self.trapping_arithmetic(op, ty, [left, right]);
        }
        let result =
            self.code.emit(Inst::binary(int_operation(op, int.signed), machine, left, right).with_flags(flags));
        self.wrap(machine, int, result)
    }

    pub(crate) fn unary(&mut self, op: UnaryOp, ty: Type, value: Operand) -> Operand {
        let machine = self.types.machine_type(ty);
        match self.types.kind(ty) {
            TypeKind::Complex(_) => self.complex_unary(op, ty, value),
            TypeKind::Vector { .. } => self.vector_unary(op, ty, value),
            TypeKind::Float(_) => self.code.unary(Op::FNeg, machine, value),
            _ => {
                let int = self.int_type(ty);
                if self.trapping_overflow && op == UnaryOp::Negate {
                    return self.binary(BinaryOp::Subtract, ty, Operand::ZERO, value);
                }
                let result = self.code.emit(match op {
                    UnaryOp::Negate => Inst::unary(Op::Neg, machine, value).with_flags(self.overflow_flags(int)),
                    UnaryOp::Complement => Inst::unary(Op::Not, machine, value),
                });
                self.wrap(machine, int, result)
            }
        }
    }

    #[inline]
    pub(crate) fn convert(&mut self, value: Operand, from: Type, to: Type) -> Operand {
        if from.index() == to.index() {
            return value;
        }
        let (source, machine) = (self.types.machine_type(from), self.types.machine_type(to));
        match self.types.kind(to) {
            TypeKind::Int { bits, signed } if source.is_int() => {
                let resized = self.code.resize(machine, source, self.types.is_signed(from), value);
                self.wrap(machine, IntType { bits: bits.into(), signed }, resized)
            }
            TypeKind::Pointer(_) if source.is_int() => {
                self.code.resize(machine, source, self.types.is_signed(from), value)
            }
            _ => self.convert_other(value, from, to),
        }
    }

    fn convert_other(&mut self, value: Operand, from: Type, to: Type) -> Operand {
        let (source, machine) = (self.types.machine_type(from), self.types.machine_type(to));
        match (self.types.kind(from), self.types.kind(to)) {
            (TypeKind::Bool, TypeKind::Bool) => value,
            (_, TypeKind::Bool) => {
                let test = self.nonzero(from, value);
                self.truth_value(test, machine)
            }
            (TypeKind::Complex(_), _) | (_, TypeKind::Complex(_)) => self.convert_complex(value, from, to),
            _ if source == machine => value,
            _ if source == IrType::Void => self.code.load(machine, value, 0),
            _ if machine == IrType::Void => self.copy_to_temporary(from.unqualified(), value),
            (TypeKind::Float(_), TypeKind::Float(_)) => self.code.convert(Op::FloatConvert, machine, source, value),
            (TypeKind::Float(_), _) => {
                let (int, wide) = (self.int_type(to), machine.max(IrType::I32));
                let op = if int.signed || int.bits < wide.bits() { Op::FloatToSigned } else { Op::FloatToUnsigned };
                let converted = self.code.convert(op, wide, source, value);
                let narrowed = self.code.resize(machine, wide, false, converted);
                self.wrap(machine, int, narrowed)
            }
            _ => {
                let (int, wide) = (self.int_type(from), source.max(IrType::I32));
                let widened = self.code.resize(wide, source, int.signed, value);
                let op = if int.signed || int.bits < wide.bits() { Op::SignedToFloat } else { Op::UnsignedToFloat };
                self.code.convert(op, machine, wide, widened)
            }
        }
    }
}
