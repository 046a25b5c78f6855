//! Complex numbers, as pairs of scalars in memory (C11 Annex G).

use brisk_ir::{Condition, Op, Operand, Type as IrType};
use brisk_symbols::Libcall;
use brisk_tree::{BinaryOp, Comparison, ExprId, ExprKind, Type, TypeKind, UnaryOp};

use crate::Lowering;
use crate::condition::Test;

/// A real operand has no imaginary part, which is not the same as a zero one: it keeps the signs of
/// zeros, and makes no NaN from an infinity.
type Parts = (Operand, Option<Operand>);

impl Lowering<'_> {
    fn part_type(&self, ty: Type) -> Type {
        if let TypeKind::Complex(part) = self.types.kind(ty) { part } else { ty }
    }

    fn parts(&mut self, ty: Type, value: Operand) -> Parts {
        let TypeKind::Complex(part) = self.types.kind(ty) else { return (value, None) };
        let machine = self.types.machine_type(part);
        (self.code.load(machine, value, 0), Some(self.code.load(machine, value, machine.size() as i32)))
    }

    pub(crate) fn complex_from(&mut self, ty: Type, [real, imaginary]: [Operand; 2]) -> Operand {
        let (machine, room) = (self.types.machine_type(self.part_type(ty)), self.temporary(ty));
        self.code.store(machine, room, 0, real);
        self.code.store(machine, room, machine.size() as i32, imaginary);
        room
    }

    pub(crate) fn convert_complex(&mut self, value: Operand, from: Type, to: Type) -> Operand {
        let (from_part, to_part) = (self.part_type(from), self.part_type(to));
        let (real, imaginary) = self.parts(from, value);
        let real = self.convert(real, from_part, to_part);
        if self.is_scalar(to) {
            return real;
        }
        let imaginary = imaginary.map_or(Operand::ZERO, |part| self.convert(part, from_part, to_part));
        self.complex_from(to, [real, imaginary])
    }

    /// Without `right`, compares with zero.
    pub(crate) fn compare_complex(
        &mut self,
        comparison: Comparison,
        ty: Type,
        left: Operand,
        right: Option<Operand>,
    ) -> Test {
        let machine = self.types.machine_type(self.part_type(ty));
        let [real, imaginary] = [0, machine.size() as i32].map(|offset| {
            let left = self.code.load(machine, left, offset);
            let right = right.map_or(Operand::ZERO, |right| self.code.load(machine, right, offset));
            self.code.compare(Condition::NotEqual, machine, left, right)
        });
        let differs = self.code.binary(Op::Or, IrType::I32, real, imaginary);
        Test {
            condition: self.condition_for(comparison, Type::I32),
            ty: IrType::I32,
            left: differs,
            right: Operand::ZERO,
        }
    }

    pub(crate) fn complex_unary(&mut self, op: UnaryOp, ty: Type, value: Operand) -> Operand {
        let part = self.part_type(ty);
        let (real, imaginary) = self.parts(ty, value);
        let real = if op == UnaryOp::Negate { self.unary(op, part, real) } else { real };
        let imaginary = self.unary(UnaryOp::Negate, part, imaginary.unwrap_or(Operand::ZERO));
        self.complex_from(ty, [real, imaginary])
    }

    pub(crate) fn complex_expression(&mut self, op: BinaryOp, ty: Type, left: ExprId, right: ExprId) -> Operand {
        let [left, right] = [left, right].map(|id| match self.body[id].kind {
            ExprKind::Convert(real) if self.is_scalar(self.body[real].ty) => {
                let value = self.value(real);
                (self.convert(value, self.body[real].ty, self.part_type(ty)), None)
            }
            _ => {
                let value = self.value(id);
                self.parts(ty, value)
            }
        });
        self.combine_parts(op, ty, left, right)
    }

    pub(crate) fn complex_binary(&mut self, op: BinaryOp, ty: Type, left: Operand, right: Operand) -> Operand {
        let (left, right) = (self.parts(ty, left), self.parts(ty, right));
        self.combine_parts(op, ty, left, right)
    }

    fn combine_parts(&mut self, op: BinaryOp, ty: Type, (a, b): Parts, (c, d): Parts) -> Operand {
        use BinaryOp::*;
        let part = self.part_type(ty);
        let imaginary = match (op, b, d) {
            (_, None, None) => Operand::ZERO,
            (Add | Subtract, Some(b), Some(d)) => self.binary(op, part, b, d),
            (Add | Subtract, Some(only), None) | (Add, None, Some(only)) => only,
            (Subtract, None, Some(d)) => self.unary(UnaryOp::Negate, part, d),
            (_, Some(b), None) => self.binary(op, part, b, c),
            (Multiply, None, Some(d)) => self.binary(op, part, a, d),
            (_, b, Some(d)) => return self.multiply_or_divide(op, ty, [a, b.unwrap_or(Operand::ZERO), c, d]),
        };
        let real = self.binary(op, part, a, c);
        self.complex_from(ty, [real, imaginary])
    }

    /// `(a + bi) op (c + di)`.
    fn multiply_or_divide(&mut self, op: BinaryOp, ty: Type, parts @ [a, b, c, d]: [Operand; 4]) -> Operand {
        use BinaryOp::*;
        let part = self.part_type(ty);
        let machine = self.types.machine_type(part);
        let mut products = |first: [Operand; 2], op, second: [Operand; 2]| {
            let [first, second] = [first, second].map(|[x, y]| self.binary(Multiply, part, x, y));
            self.binary(op, part, first, second)
        };
        let result = match (op, runtime_routines(machine)) {
            (Multiply, routines) => {
                let plain = [products([a, c], Subtract, [b, d]), products([a, d], Add, [b, c])];
                let result = self.complex_from(ty, plain);
                if let Some([multiply, _]) = routines {
                    // Only the runtime recovers an infinity that the plain formula turns into NaNs.
                    let targets = [self.new_block(), self.new_block()];
                    self.branch(Condition::Unordered, machine, plain[0], plain[1], targets);
                    self.enter(targets[0]);
                    let careful = self.call_library(multiply, &parts.map(|value| (part, value)), ty);
                    self.write(crate::place::Place::at(result), ty.unqualified(), careful);
                    self.enter(targets[1]);
                }
                return result;
            }
            (_, Some([_, divide])) => return self.call_library(divide, &parts.map(|value| (part, value)), ty),
            (_, None) => {
                let norm = products([c, c], Add, [d, d]);
                [products([a, c], Add, [b, d]), products([b, c], Subtract, [a, d])]
                    .map(|top| self.binary(Divide, part, top, norm))
            }
        };
        self.complex_from(ty, result)
    }
}

fn runtime_routines(part: IrType) -> Option<[Libcall; 2]> {
    match part {
        IrType::F32 => Some([Libcall::MultiplyComplexF32, Libcall::DivideComplexF32]),
        IrType::F64 => Some([Libcall::MultiplyComplexF64, Libcall::DivideComplexF64]),
        IrType::F80 => Some([Libcall::MultiplyComplexF80, Libcall::DivideComplexF80]),
        IrType::F128 => Some([Libcall::MultiplyComplexF128, Libcall::DivideComplexF128]),
        _ => None,
    }
}
