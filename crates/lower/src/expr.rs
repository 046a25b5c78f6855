//! Expressions: the dispatch on their kind, and assignment.

use brisk_ir::{Condition, Operand, Type as IrType};
use brisk_tree::{BinaryOp, Expr, ExprId, ExprKind, PackedInt, Qualifiers, Type, TypeKind};

use crate::Lowering;
use crate::condition::Test;
use crate::place::Place;

impl Lowering<'_> {
    #[inline]
    pub(crate) fn is_scalar(&self, ty: Type) -> bool {
        self.types.machine_type(ty) != IrType::Void
    }

    #[inline]
    pub(crate) fn is_void(&self, ty: Type) -> bool {
        matches!(self.types.kind(ty), TypeKind::Void)
    }

    /// A scalar's value, or the address of anything else.
    #[inline]
    pub(crate) fn value(&mut self, id: ExprId) -> Operand {
        let Expr { ty, kind } = self.body[id];
        match kind {
            // Up to 127, a constant has the same bits in every type.
            ExprKind::Constant(PackedInt(small @ 0..=127)) => Operand::int(small as i32),
            ExprKind::Local(local) => {
                let address = self.local_address(local);
                self.read(Place::at(address), ty)
            }
            _ => self.nested(|this| this.compound_value(id)),
        }
    }

    fn compound_value(&mut self, id: ExprId) -> Operand {
        let body = self.body;
        let Expr { ty, kind } = body[id];
        let machine = self.types.machine_type(ty);
        match kind {
            ExprKind::Constant(_) | ExprKind::WideConstant(_) => {
                self.code.constant(machine, body.constant_value(id).unwrap_or_default())
            }
            ExprKind::Member(..) => {
                let target = self.target(id);
                self.read_target(target, ty)
            }
            ExprKind::Local(_)
            | ExprKind::Global(_)
            | ExprKind::Deref(_)
            | ExprKind::Index(..)
            | ExprKind::View(..) => {
                let place = self.place(id);
                self.read(place, ty)
            }
            ExprKind::AddressOf(place) => {
                let place = self.place(place);
                self.address(place)
            }
            ExprKind::LabelAddress(label) => self.label_address(label),
            ExprKind::Convert(inner) if self.is_void(ty) => {
                self.effect(inner);
                Operand::UNDEFINED
            }
            ExprKind::Convert(inner) => {
                let value = self.value(inner);
                self.convert(value, body[inner].ty, ty)
            }
            ExprKind::Unary(op, inner) => {
                let value = self.value(inner);
                self.unary(op, ty, value)
            }
            ExprKind::Binary(op, left, right) if matches!(self.types.kind(ty), TypeKind::Complex(_)) => {
                self.complex_expression(op, ty, left, right)
            }
            ExprKind::Binary(op, left, right) => {
                let (left, right) = (self.value(left), self.value(right));
                self.binary(op, ty, left, right)
            }
            ExprKind::Compare(comparison, left, right) if machine == IrType::Void => {
                self.compare_vectors(comparison, ty, left, right)
            }
            ExprKind::Compare(comparison, left, right) => {
                let test = self.comparison(comparison, left, right);
                self.truth_value(test, machine)
            }
            ExprKind::Offset(op, pointer, count) => {
                let (pointer, elements) = (self.value(pointer), self.value(count));
                self.offset_pointer(op, ty, pointer, elements, body[count].ty)
            }
            ExprKind::Distance(left, right) => {
                let (end, start) = (self.value(left), self.value(right));
                self.distance(body[left].ty, end, start)
            }
            ExprKind::Not(inner) => {
                let value = self.value(inner);
                let test = self.nonzero(body[inner].ty, value);
                self.truth_value(Test { condition: Condition::negated(test.condition), ..test }, machine)
            }
            ExprKind::AndThen(..) | ExprKind::OrElse(..) => {
                self.choose(id, machine, |_, arm| Operand::int(1 - arm as i32))
            }
            ExprKind::Conditional(..) if self.is_void(ty) => {
                self.effect(id);
                Operand::UNDEFINED
            }
            ExprKind::Conditional(..) if machine == IrType::Void => {
                let room = self.temporary(ty);
                self.evaluate_into(id, room, true)
            }
            ExprKind::Conditional(condition, arms) => {
                self.choose(condition, machine, |this, arm| this.value(body[arms][arm]))
            }
            ExprKind::Sequence(first, second) => {
                self.effect(first);
                self.value(second)
            }
            ExprKind::Assign(place, value) => self.assign(place, value, true),
            ExprKind::Update { op, gives_old, place, value } => self.update(op, place, value, Some(gives_old)),
            ExprKind::Call(callee, args) => self.call(callee, &body[args], ty, None),
            ExprKind::Intrinsic(intrinsic, args) => self.intrinsic(intrinsic, &body[args], ty),
            ExprKind::SizeOf(of) => self.size_of(of),
            ExprKind::Statements(block) => self.statement_expression(ty, block),
            ExprKind::Closure(_) => self.unexpanded(),
        }
    }

    /// Evaluates an expression whose value nobody wants.
    pub(crate) fn effect(&mut self, id: ExprId) {
        let body = self.body;
        let ignore = |this: &mut Self, inner| {
            this.nested(|this| this.effect(inner));
            Operand::UNDEFINED
        };
        match body[id].kind {
            ExprKind::Assign(place, value) => self.assign(place, value, false),
            ExprKind::Update { op, place, value, .. } => self.update(op, place, value, None),
            ExprKind::Local(_) | ExprKind::Global(_) if !body[id].ty.has(Qualifiers::VOLATILE | Qualifiers::ATOMIC) => {
                Operand::UNDEFINED
            }
            ExprKind::Convert(inner) => ignore(self, inner),
            ExprKind::Sequence(first, second) => {
                ignore(self, first);
                ignore(self, second)
            }
            ExprKind::Conditional(condition, arms) => {
                self.choose(condition, IrType::Void, |this, arm| ignore(this, body[arms][arm]))
            }
            _ => self.value(id),
        };
    }

    /// Puts a value that is not a scalar at `destination`, and returns that. `fresh` says that the
    /// expression cannot see the destination, so that a callee may build its result there.
    pub(crate) fn evaluate_into(&mut self, id: ExprId, destination: Operand, fresh: bool) -> Operand {
        let body = self.body;
        let Expr { ty, kind } = body[id];
        let source = match kind {
            ExprKind::Call(callee, args) => self.call(callee, &body[args], ty, Some((destination, fresh))),
            ExprKind::Conditional(condition, arms) => {
                let arm = |this: &mut Self, arm: usize| {
                    this.nested(|this| this.evaluate_into(body[arms][arm], destination, fresh))
                };
                self.choose(condition, IrType::Void, arm);
                destination
            }
            _ => self.value(id),
        };
        self.write(Place::at(destination), ty.unqualified(), source);
        destination
    }

    /// The value goes before the place, so that no address has to survive a call.
    fn assign(&mut self, place: ExprId, value: ExprId, wanted: bool) -> Operand {
        let Expr { ty, kind } = self.body[place];
        if let ExprKind::Local(local) = kind
            && !self.is_scalar(ty)
            && !ty.has(Qualifiers::VOLATILE | Qualifiers::ATOMIC)
        {
            let destination = self.local_address(local);
            return self.evaluate_into(value, destination, false);
        }
        let value = self.value(value);
        let target = self.target(place);
        self.write_target(target, ty, value, wanted)
    }

    /// `gives_old` is `None` when neither value is wanted.
    fn update(&mut self, op: BinaryOp, place: ExprId, value: ExprId, gives_old: Option<bool>) -> Operand {
        let (ty, value_type) = (self.body[place].ty, self.body[value].ty);
        let value = self.value(value);
        let target = self.target(place);
        if ty.has(Qualifiers::ATOMIC) {
            return self.atomic_compound_assignment(op, target.place, ty, (value, value_type), gives_old == Some(true));
        }
        let mut old = self.read_target(target, ty);
        if gives_old == Some(true) && !self.is_scalar(ty) {
            old = self.copy_to_temporary(ty, old);
        }
        let new = self.updated(op, ty, old, (value, value_type));
        let new = self.write_target(target, ty, new, gives_old == Some(false));
        if gives_old == Some(true) { old } else { new }
    }

    /// What `op=` stores in a place of type `ty` that holds `old`.
    #[inline]
    pub(crate) fn updated(
        &mut self,
        op: BinaryOp,
        ty: Type,
        old: Operand,
        (value, value_type): (Operand, Type),
    ) -> Operand {
        if self.types.pointee(ty).is_some() {
            return self.offset_pointer(op, ty, old, value, value_type);
        }
        let left = self.convert(old, ty, value_type);
        let result = self.binary(op, value_type, left, value);
        self.convert(result, value_type, ty)
    }
}
