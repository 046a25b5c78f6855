//! The arithmetic, bitwise and comparing operators (C17 6.5.5 to 6.5.12).

use crate::constant::fold;
use crate::prelude::*;

/// The operation of an operator, plain or assigning.
#[inline]
pub fn operation(kind: Kind) -> Option<BinaryOp> {
    Some(match kind {
        Kind::Star | Kind::StarEqual => BinaryOp::Multiply,
        Kind::Slash | Kind::SlashEqual => BinaryOp::Divide,
        Kind::Percent | Kind::PercentEqual => BinaryOp::Remainder,
        Kind::Plus | Kind::PlusEqual => BinaryOp::Add,
        Kind::Minus | Kind::MinusEqual => BinaryOp::Subtract,
        Kind::ShiftLeft | Kind::ShiftLeftEqual => BinaryOp::ShiftLeft,
        Kind::ShiftRight | Kind::ShiftRightEqual => BinaryOp::ShiftRight,
        Kind::Amp | Kind::AmpEqual => BinaryOp::And,
        Kind::Caret | Kind::CaretEqual => BinaryOp::Xor,
        Kind::Pipe | Kind::PipeEqual => BinaryOp::Or,
        _ => return None,
    })
}

fn comparison(kind: Kind) -> Comparison {
    match kind {
        Kind::Less => Comparison::Less,
        Kind::Greater => Comparison::Greater,
        Kind::LessEqual => Comparison::LessEqual,
        Kind::GreaterEqual => Comparison::GreaterEqual,
        Kind::EqualEqual => Comparison::Equal,
        _ => Comparison::NotEqual,
    }
}

pub fn is_shift(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight)
}

pub fn needs_integers(op: BinaryOp) -> bool {
    !matches!(op, BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply | BinaryOp::Divide)
}

impl Parser {
    #[inline(never)]
    pub(super) extern "C-unwind" fn binary(&mut self, operator: Token, left: Operand, right: Operand) -> Operand {
        let (left, right) = (self.value(left), self.value(right));
        self.check_grouping(operator, left, right);
        let result = match operation(operator.kind) {
            Some(op) => self.arithmetic(operator, op, left, right),
            None => self.comparison(operator, comparison(operator.kind), left, right),
        };
        Operand { loc: left.loc, form: Form::Binary(operator.kind), ..result }
    }

    #[cold]
    pub(super) fn invalid_operands(&mut self, operator: Token, left: Operand, right: Operand) -> Operand {
        let at = at(operator.loc).since(left.loc);
        invalid!(self, at, "invalid operands to binary {} (have {} and {})", operator.kind, left.ty, right.ty)
    }

    /// The type in which an operation on two real values is done.
    #[inline(always)]
    pub(super) fn operation_type(&mut self, op: BinaryOp, left: Type, right: Type) -> Type {
        match (left, right) {
            (INT, INT) => INT,
            _ if is_shift(op) => self.promoted(left),
            _ => self.common_real_type(left, right),
        }
    }

    #[inline(always)]
    fn arithmetic(&mut self, operator: Token, op: BinaryOp, left: Operand, right: Operand) -> Operand {
        if !(self.is_integer(left.ty) && self.is_integer(right.ty)) {
            return self.other_arithmetic(operator, op, left, right);
        }
        let ty = self.operation_type(op, left.ty, right.ty);
        let undefined = self.check_right_operand(operator, op, ty, right);
        let (one, other) = (self.convert(left, ty), self.convert(right, ty));
        if self.is_known(other) && self.is_known(one) {
            return self.fold_integers(operator, op, ty, [one, other], undefined).inheriting(left).inheriting(right);
        }
        self.node(ty, ExprKind::Binary(op, one, other), left.loc)
    }

    /// Warns of a divisor or a shift count that makes the operation undefined, and says if it does.
    #[inline(always)]
    pub(super) fn check_right_operand(&mut self, operator: Token, op: BinaryOp, ty: Type, right: Operand) -> bool {
        match (op, self.body[right.expr].kind) {
            (BinaryOp::ShiftLeft | BinaryOp::ShiftRight, ExprKind::Constant(PackedInt(..0 | 32..)))
            | (BinaryOp::Divide | BinaryOp::Remainder, ExprKind::Constant(PackedInt(0))) => {
                self.check_extreme_operand(operator, op, ty, right)
            }
            _ => false,
        }
    }

    #[cold]
    fn check_extreme_operand(&mut self, operator: Token, op: BinaryOp, ty: Type, right: Operand) -> bool {
        let value = self.known(right).unwrap_or(0);
        if is_shift(op) && self.unit.types.int_type(ty).is_some_and(|int| (0..int.bits.into()).contains(&value)) {
            return false;
        }
        match value {
            _ if self.expressions.unevaluated > 0 => {}
            0 => warning!(self, DivByZero, operator.loc, "division by zero"),
            ..0 => warning!(self, ShiftCountNegative, operator.loc, "shift count is negative"),
            _ => warning!(self, ShiftCountOverflow, operator.loc, "shift count is not less than the width of {}", ty),
        }
        true
    }

    #[inline(never)]
    extern "C-unwind" fn fold_integers(
        &mut self,
        operator: Token,
        op: BinaryOp,
        ty: Type,
        nodes: [ExprId; 2],
        undefined: bool,
    ) -> Operand {
        let [left, right] = nodes.map(|node| self.body.constant_value(node).unwrap_or(0));
        let evaluated = self.expressions.unevaluated == 0;
        let Some(value) = fold::binary(&self.unit.types, op, ty, left, right).map(|folded| folded.value) else {
            return match evaluated {
                true => self.node(ty, ExprKind::Binary(op, nodes[0], nodes[1]), operator.loc),
                false => self.constant(ty, 0, operator.loc),
            };
        };
        let result = self.constant(ty, value, operator.loc);
        let Some(int) = self.unit.types.int_type(ty).filter(|_| evaluated) else { return result };
        let shifts_out =
            op == BinaryOp::ShiftLeft && int.signed && (left < 0 || value < 0 || value >> right.min(127) != left);
        if undefined || shifts_out && self.standard >= Standard::C99 {
            if left < 0 && !undefined && !self.pp.options.code.wrapping_overflow {
                warning!(self, ShiftNegativeValue, operator.loc, "left shift of negative value");
            }
            return result.with(Traits::FOLDED | Traits::NOT_CONSTANT);
        }
        if int.signed && int.overflows(op, left, right) {
            warning!(
                self,
                Overflow,
                operator.loc,
                "integer overflow in expression of type {} results in {}",
                ty,
                value
            );
            return result.with(Traits::OVERFLOWED);
        }
        result
    }

    #[inline(never)]
    extern "C-unwind" fn other_arithmetic(
        &mut self,
        operator: Token,
        op: BinaryOp,
        left: Operand,
        right: Operand,
    ) -> Operand {
        use TypeKind::*;
        match (op, self.kind(left.ty), self.kind(right.ty)) {
            (_, Vector { .. }, _) | (_, _, Vector { .. }) => self.vector_arithmetic(operator, op, left, right),
            _ if needs_integers(op) || self.is_nullptr(left.ty) || self.is_nullptr(right.ty) => {
                self.invalid_operands(operator, left, right)
            }
            (BinaryOp::Add | BinaryOp::Subtract, Pointer(pointee), Int { .. } | Bool) => {
                self.check_steppable(pointee, operator.loc);
                self.node(left.ty, ExprKind::Offset(op, left.expr, right.expr), left.loc)
            }
            (BinaryOp::Add, Int { .. } | Bool, Pointer(_)) => self.other_arithmetic(operator, op, right, left),
            (BinaryOp::Subtract, Pointer(one), Pointer(other)) if self.pointees_agree(one, other) => {
                self.check_steppable(one, operator.loc);
                if !self.is_void(one) && !self.is_function(one) {
                    self.check_steppable(other, operator.loc);
                }
                self.check_array_qualifiers(operator.loc, one, other);
                if self.unit.types.size(one) == 0 && !self.unit.types.has_runtime_size(one) {
                    error!(self, operator.loc, "arithmetic on a pointer to an empty aggregate");
                }
                self.node(PTRDIFF, ExprKind::Distance(left.expr, right.expr), left.loc)
            }
            _ if self.is_arithmetic(left.ty) && self.is_arithmetic(right.ty) => {
                if self.is_integer(right.ty) {
                    self.check_right_operand(operator, op, left.ty, right);
                }
                let ty = self.common_type(left.ty, right.ty);
                self.check_conversion(left, ty);
                self.check_conversion(right, ty);
                self.compute(op, ty, left, right).inheriting(left).inheriting(right).with(Traits::FOLDED)
            }
            _ => self.invalid_operands(operator, left, right),
        }
    }

    /// Converts two arithmetic values to `ty` and applies an operation, with no checks.
    pub(crate) fn compute(&mut self, op: BinaryOp, ty: Type, left: Operand, right: Operand) -> Operand {
        if let TypeKind::Complex(part) = self.kind(ty)
            && (!self.is_complex(right.ty) || !self.is_complex(left.ty) && op != BinaryOp::Divide)
        {
            return self.mixed_arithmetic(op, ty, part, left, right);
        }
        let (one, other) = (self.convert(left, ty), self.convert(right, ty));
        if let (Some(one), Some(other)) = (self.body.constant_value(one), self.body.constant_value(other))
            && let Some(folded) = fold::binary(&self.unit.types, op, ty, one, other)
            && (self.expressions.is_static || !folded.exceptional && (!folded.inexact || self.may_round()))
        {
            return self.constant(ty, folded.value, left.loc);
        }
        self.node(ty, ExprKind::Binary(op, one, other), left.loc)
    }

    /// A real operand is not made complex: its zero part would spoil infinities and signs (C17 G.5).
    fn mixed_arithmetic(&mut self, op: BinaryOp, ty: Type, part: Type, left: Operand, right: Operand) -> Operand {
        let complex_first = self.is_complex(left.ty);
        let (complex, mut real) = if complex_first { (left, right) } else { (right, left) };
        if self.expressions.is_static {
            real = self.folded(real, true);
        }
        let (complex, real) = (self.converted(complex, ty), self.converted(real, part));
        let (setup, [x, y]) = self.complex_parts(complex);
        let real = self.save(real);
        let apply = |parser: &mut Self, part_value| match complex_first {
            true => parser.compute(op, part, part_value, real.value),
            false => parser.compute(op, part, real.value, part_value),
        };
        let x = apply(self, x);
        let y = match op {
            BinaryOp::Subtract if !complex_first => self.apply_unary(UnaryOp::Negate, y),
            BinaryOp::Add | BinaryOp::Subtract => y,
            _ => apply(self, y),
        };
        let result = self.intrinsic(ty, Intrinsic::Compose, &[x.expr, y.expr], left.loc);
        let result = self.after(real.setup, result);
        self.after(setup, result)
    }

    /// The parts of a complex value, and what must run before they are read.
    pub(crate) fn complex_parts(&mut self, value: Operand) -> (Option<ExprId>, [Operand; 2]) {
        let part = self.real_part(value.ty);
        let value = if self.expressions.is_static { self.folded(value, true) } else { value };
        let (setup, parts) = match self.body[value.expr].kind {
            ExprKind::Intrinsic(Intrinsic::Compose, list) if self.is_complex_constant(value.expr) => {
                (None, [self.body[list][0], self.body[list][1]])
            }
            _ => {
                let saved = self.save(value);
                (saved.setup, [0, self.unit.types.size(part)].map(|offset| self.view(saved.value.expr, offset, part)))
            }
        };
        (setup, parts.map(|expr| Operand::new(expr, part, value.loc).with(Traits::FOLDED)))
    }

    /// Checks that a pointer to this type can be moved (C17 6.5.6p2).
    #[inline]
    pub(super) fn check_steppable(&mut self, pointee: Type, loc: Loc) {
        if self.is_complete(pointee) {
        } else if self.is_void(pointee) || self.is_function(pointee) {
            warning!(self, PointerArith, loc, "arithmetic on a pointer to {}", pointee);
        } else {
            error!(self, loc, "arithmetic on a pointer to the incomplete type {}", pointee);
        }
    }

    /// C17 6.5.8 and 6.5.9.
    #[inline(always)]
    fn comparison(&mut self, operator: Token, comparison: Comparison, left: Operand, right: Operand) -> Operand {
        use TypeKind::*;
        let is_equality = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
        let ty = match (self.kind(left.ty), self.kind(right.ty)) {
            (Int { .. } | Bool | Float(_), Int { .. } | Bool | Float(_)) => {
                let ty = self.operation_type(BinaryOp::Add, left.ty, right.ty);
                self.check_comparison(operator, ty, left, right);
                ty
            }
            (Pointer(_), _) | (_, Pointer(_)) => return self.compare_pointers(operator, comparison, left, right),
            (Vector { .. }, _) | (_, Vector { .. }) => {
                return self.vector_comparison(operator, comparison, left, right);
            }
            _ if is_equality && self.is_arithmetic(left.ty) && self.is_arithmetic(right.ty) => {
                self.common_type(left.ty, right.ty)
            }
            _ => return self.invalid_operands(operator, left, right),
        };
        self.compare(comparison, ty, left, right)
    }

    /// Converts two values to `ty` and compares them, with no checks.
    #[inline(always)]
    pub(crate) fn compare(&mut self, comparison: Comparison, ty: Type, left: Operand, right: Operand) -> Operand {
        let (one, other) = (self.convert(left, ty), self.convert(right, ty));
        let result = self.node(INT, ExprKind::Compare(comparison, one, other), left.loc);
        if self.is_known(one) && self.is_known(other) {
            return self.folded(result, false).with(self.constness(left) | self.constness(right));
        }
        result
    }

    #[inline(never)]
    extern "C-unwind" fn compare_pointers(
        &mut self,
        operator: Token,
        comparison: Comparison,
        left: Operand,
        right: Operand,
    ) -> Operand {
        let is_equality = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
        let (pointer, other) = if self.is_pointer(left.ty) { (left, right) } else { (right, left) };
        let at = at(operator.loc).since(left.loc);
        let has_nullptr = self.is_nullptr(left.ty) || self.is_nullptr(right.ty);
        let has_null = left.has(Traits::NULL_POINTER) || right.has(Traits::NULL_POINTER);
        match (self.unit.types.pointee(pointer.ty), self.unit.types.pointee(other.ty)) {
            (_, None) if is_equality && self.is_null_pointer_constant(other) => self.check_null_test(pointer),
            (_, Some(_)) if is_equality && (has_null || has_nullptr) => {
                self.check_null_test(if self.is_known(other.expr) { pointer } else { other });
            }
            _ if has_nullptr => return self.invalid_operands(operator, left, right),
            (Some(one), Some(two)) if self.pointees_agree(one, two) => {
                if self.pedantic() {
                    self.check_array_qualifiers(operator.loc, one, two);
                    if !is_equality && self.is_function(one) {
                        self.extension(operator.loc, "ordered comparisons of pointers to functions");
                    } else if !is_equality && self.is_complete(one) != self.is_complete(two) {
                        self.requires(Standard::C11, operator.loc, "comparing complete and incomplete pointers");
                    }
                }
            }
            (Some(one), Some(two)) if is_equality && (self.is_plain_void(one) || self.is_plain_void(two)) => {
                if self.is_function(one) || self.is_function(two) {
                    self.extension(operator.loc, "comparison of 'void *' with a function pointer");
                }
            }
            (_, Some(_)) => {
                let text = "comparison of distinct pointer types ({} and {}) lacks a cast";
                warning!(self, CompareDistinctPointerTypes, at, text, left.ty, right.ty);
            }
            _ if !self.is_integer(other.ty) => return self.invalid_operands(operator, left, right),
            _ if self.is_null_pointer_constant(other) => {
                self.extension(operator.loc, "ordered comparison of a pointer with integer zero");
            }
            _ => warning!(self, Extension, at, "comparison between pointer and integer ({} and {})", left.ty, right.ty),
        }
        let [left, right] =
            [left, right].map(|it| if self.is_pointer(it.ty) { Operand { ty: pointer.ty, ..it } } else { it });
        self.compare(comparison, pointer.ty, left, right)
    }
}
