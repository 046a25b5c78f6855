//! Expressions in the position of a condition become branches, with no 0 or 1 in between.

use brisk_ir::{BlockId, Condition, Operand, Probability, Type as IrType};
use brisk_tree::{Comparison, ExprId, ExprKind, Intrinsic, Type, TypeKind};

use crate::Lowering;

/// Where to go when the condition holds, and where when it does not.
type Targets = [BlockId; 2];

/// A comparison of two scalars that has yet to become a `Branch` or a `Compare`.
pub(crate) struct Test {
    pub condition: Condition,
    pub ty: IrType,
    pub left: Operand,
    pub right: Operand,
}

impl Lowering<'_> {
    #[inline]
    pub(crate) fn condition(&mut self, id: ExprId, targets: Targets) {
        self.branch_on(id, targets, None);
    }

    /// `rare` is the target that the program says it seldom goes to.
    fn branch_on(&mut self, id: ExprId, [then, otherwise]: Targets, rare: Option<BlockId>) {
        if !self.open {
            return;
        }
        let body = self.body;
        let mut again = |inner, targets, rare| self.nested(|this| this.branch_on(inner, targets, rare));
        let test = match body[id].kind {
            ExprKind::Not(inner) => return again(inner, [otherwise, then], rare),
            ExprKind::AndThen(left, right) | ExprKind::OrElse(left, right) => {
                let middle = self.new_block();
                let first =
                    if let ExprKind::AndThen(..) = body[id].kind { [middle, otherwise] } else { [then, middle] };
                self.nested(|this| this.branch_on(left, first, rare));
                self.enter(middle);
                return self.nested(|this| this.branch_on(right, [then, otherwise], rare));
            }
            ExprKind::Compare(comparison @ (Comparison::Equal | Comparison::NotEqual), inner, zero)
                if body.constant_value(zero) == Some(0) =>
            {
                let targets = if comparison == Comparison::Equal { [otherwise, then] } else { [then, otherwise] };
                return again(inner, targets, rare);
            }
            ExprKind::Compare(comparison, left, right) => self.comparison(comparison, left, right),
            ExprKind::Intrinsic(Intrinsic::Expect, args) if let Some(expected) = body.constant_value(body[args][1]) => {
                return again(body[args][0], [then, otherwise], Some(if expected == 0 { then } else { otherwise }));
            }
            ExprKind::Convert(inner) if self.keeps_truth(body[inner].ty, body[id].ty) => {
                return self.nested(|this| this.branch_on(inner, [then, otherwise], rare));
            }
            ExprKind::Sequence(first, second) => {
                self.effect(first);
                return self.nested(|this| this.branch_on(second, [then, otherwise], rare));
            }
            _ => {
                let value = self.value(id);
                self.nonzero(body[id].ty, value)
            }
        };
        if let Some(holds) = self.outcome(&test) {
            // A loop's body was taken to be reachable through this branch.
            self.may_have_dead_blocks = true;
            return self.jump(if holds { then } else { otherwise });
        }
        self.branch(test.condition, test.ty, test.left, test.right, [then, otherwise]);
        if rare == Some(then) || rare == Some(otherwise) {
            for edge in &mut self.code.function[self.code.block].edges {
                let is_rare = Some(edge.target) == rare;
                edge.probability =
                    Some(if is_rare { Probability::EXPECTED.complement() } else { Probability::EXPECTED });
            }
        }
    }

    #[inline]
    fn outcome(&self, test: &Test) -> Option<bool> {
        let function = &self.code.function;
        Some(test.condition.holds(test.ty, function.constant_value(test.left)?, function.constant_value(test.right)?))
    }

    /// Whether a conversion gives zero only for zero.
    fn keeps_truth(&self, from: Type, to: Type) -> bool {
        self.types.kind(to) == TypeKind::Bool
            || matches!((self.types.int_type(from), self.types.int_type(to)), (Some(from), Some(to)) if from.bits <= to.bits)
    }

    pub(crate) fn constant_truth(&self, id: ExprId) -> Option<bool> {
        self.body
            .constant_value(id)
            .filter(|_| self.types.machine_type(self.body[id].ty).is_int())
            .map(|value| value != 0)
    }

    #[inline]
    pub(crate) fn nonzero(&mut self, ty: Type, value: Operand) -> Test {
        match self.types.machine_type(ty) {
            IrType::Void => self.compare_complex(Comparison::NotEqual, ty, value, None),
            ty => Test { condition: Condition::NotEqual, ty, left: value, right: Operand::ZERO },
        }
    }

    pub(crate) fn comparison(&mut self, comparison: Comparison, left: ExprId, right: ExprId) -> Test {
        let ty = self.body[left].ty;
        let (left, right) = (self.value(left), self.value(right));
        match self.types.machine_type(ty) {
            IrType::Void => self.compare_complex(comparison, ty, left, Some(right)),
            machine => Test { condition: self.condition_for(comparison, ty), ty: machine, left, right },
        }
    }

    #[inline]
    pub(crate) fn condition_for(&self, comparison: Comparison, ty: Type) -> Condition {
        let signed = matches!(self.types.kind(ty), TypeKind::Int { signed: true, .. } | TypeKind::Float(_));
        let (if_signed, if_unsigned) = match comparison {
            Comparison::Equal => return Condition::Equal,
            Comparison::NotEqual => return Condition::NotEqual,
            Comparison::Less => (Condition::Less, Condition::Below),
            Comparison::LessEqual => (Condition::LessEqual, Condition::BelowEqual),
            Comparison::Greater => (Condition::Greater, Condition::Above),
            Comparison::GreaterEqual => (Condition::GreaterEqual, Condition::AboveEqual),
        };
        if signed { if_signed } else { if_unsigned }
    }

    /// The test's outcome, as 0 or 1 of an integer type.
    pub(crate) fn truth_value(&mut self, test: Test, ty: IrType) -> Operand {
        if let Some(holds) = self.outcome(&test) {
            return Operand::int(holds.into());
        }
        let truth = self.code.compare(test.condition, test.ty, test.left, test.right);
        self.code.resize(ty, IrType::I32, false, truth)
    }

    /// Evaluates one of two arms, and gives its scalar if `ty` is not `Void`.
    pub(crate) fn choose(
        &mut self,
        condition: ExprId,
        ty: IrType,
        mut arm: impl FnMut(&mut Self, usize) -> Operand,
    ) -> Operand {
        let targets = [self.new_block(), self.new_block()];
        self.condition(condition, targets);
        if let Some(dead) = targets.iter().position(|&block| !self.state.reached[block]) {
            self.enter(targets[1 - dead]);
            return arm(self, 1 - dead);
        }
        let join = self.new_block();
        for (number, block) in targets.into_iter().enumerate() {
            self.enter(block);
            let value = [arm(self, number)];
            self.jump_with(join, if ty == IrType::Void { &[] } else { &value });
        }
        self.enter(join);
        if ty == IrType::Void { Operand::UNDEFINED } else { self.code.function.add_param(join, ty).into() }
    }
}
