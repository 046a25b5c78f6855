//! GNU C's vectors, whose operators work lane by lane.

use super::binary::{is_shift, needs_integers};
use crate::prelude::*;
use crate::types::arithmetic::integer_of_size;

impl Parser {
    pub(crate) fn lanes(&self, ty: Type) -> Option<(Type, u32)> {
        if let TypeKind::Vector { lane, count } = self.kind(ty) { Some((lane, count)) } else { None }
    }

    /// Whether one vector may stand for another without a cast: the lanes differ at most in sign.
    pub(crate) fn vectors_convert(&self, from: Type, to: Type) -> bool {
        let (Some((one, count)), Some((other, other_count))) = (self.lanes(from), self.lanes(to)) else { return false };
        self.unit.types.size(from) == self.unit.types.size(to)
            && self.is_integer(one) == self.is_integer(other)
            && (count == other_count || self.options.lax_vector_conversions)
    }

    /// Converts an operand to the vector type of the other. A scalar goes into every lane.
    pub(super) fn vector_operand(&mut self, op: BinaryOp, value: Operand, vector: Type) -> Option<ExprId> {
        let (lane, _) = self.lanes(vector)?;
        if needs_integers(op) && !self.is_integer(lane) {
            return None;
        }
        if self.is_vector(value.ty) {
            return self.vectors_convert(value.ty, vector).then(|| self.convert(value, vector));
        }
        if !self.is_real(value.ty) || self.is_integer(lane) && !self.is_integer(value.ty) {
            return None;
        }
        let is_wider = self.unit.types.size(value.ty) > self.unit.types.size(lane);
        if is_wider
            && !self.is_known(value.expr)
            && !is_shift(op)
            && !matches!(self.body[value.expr].kind, ExprKind::Convert(_))
        {
            error!(self, value.loc, "conversion of scalar {} to vector {} involves truncation", value.ty, vector);
        }
        let scalar = self.convert(value, lane);
        Some(self.intrinsic(vector, Intrinsic::Splat, &[scalar], value.loc).expr)
    }

    fn vector_operands(&mut self, op: BinaryOp, left: Operand, right: Operand) -> Option<(Type, ExprId, ExprId)> {
        let is_unsigned =
            |ty| self.lanes(ty).is_some_and(|(lane, _)| self.is_integer(lane) && !self.unit.types.is_signed(lane));
        let right_decides = !self.is_vector(left.ty) || !is_shift(op) && is_unsigned(right.ty) && !is_unsigned(left.ty);
        let ty = if right_decides { right.ty } else { left.ty };
        Some((ty, self.vector_operand(op, left, ty)?, self.vector_operand(op, right, ty)?))
    }

    pub(super) fn vector_arithmetic(
        &mut self,
        operator: Token,
        op: BinaryOp,
        left: Operand,
        right: Operand,
    ) -> Operand {
        match self.vector_operands(op, left, right) {
            Some((ty, one, other)) => self.node(ty, ExprKind::Binary(op, one, other), left.loc),
            None => self.invalid_operands(operator, left, right),
        }
    }

    pub(super) fn vector_comparison(
        &mut self,
        operator: Token,
        comparison: Comparison,
        left: Operand,
        right: Operand,
    ) -> Operand {
        let operands = self.vector_operands(BinaryOp::Add, left, right);
        let Some(((lane, count), (_, one, other))) = operands.and_then(|(ty, ..)| self.lanes(ty)).zip(operands) else {
            return self.invalid_operands(operator, left, right);
        };
        let ty = self.vector_type(integer_of_size(self.unit.types.size(lane), true), count);
        self.node(ty, ExprKind::Compare(comparison, one, other), left.loc)
    }
}
