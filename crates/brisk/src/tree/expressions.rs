//! Constants, operators and calls. Nothing is converted unless the caller asks: operands have exactly the right type.

use brisk_tree::{BinaryOp, Comparison, ExprKind, Intrinsic, Type as Inner, TypeKind, UnaryOp};

use super::draft::Value;
use super::{Checked, Expr, Module, State, Type, require};

/// An operation that has no operator. Each gives a value of its operand's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Builtin {
    /// Of a float.
    Sqrt,
    /// Of a float or a signed integer. It is undefined for the least integer.
    Abs,
    /// Of an integer. It is undefined for zero.
    LeadingZeros,
    /// Of an integer. It is undefined for zero.
    TrailingZeros,
    /// How many bits of an integer are set.
    PopCount,
}

/// Expressions. They belong to the function that is being built.
impl Module {
    /// An integer constant, which must fit in its type.
    #[track_caller]
    pub fn int(&self, ty: Type, value: impl Into<i128>) -> Expr {
        let value = value.into();
        self.expression("int", |state| state.constant(state.inner(ty)?, state.int_bits(state.inner(ty)?, value)?))
    }

    /// A floating constant, rounded to its type.
    #[track_caller]
    pub fn float(&self, ty: Type, value: f64) -> Expr {
        self.expression("float", |state| state.constant(state.inner(ty)?, state.float_bits(state.inner(ty)?, value)?))
    }

    #[track_caller]
    pub fn bool(&self, value: bool) -> Expr {
        self.expression("bool", |state| state.constant(Inner::BOOL, value.into()))
    }

    /// A pointer to `U8`: the address of a constant copy of the bytes, with a NUL after them.
    #[track_caller]
    pub fn string(&self, bytes: impl AsRef<[u8]>) -> Expr {
        let bytes = bytes.as_ref();
        self.expression("string", |state| {
            let (symbol, ty) = (state.string(bytes), state.unit.types.pointer_to(Inner::U8));
            let array = state.node(state.unit.symbol_type(symbol), ExprKind::Global(symbol), &[])?;
            state.node(ty, ExprKind::AddressOf(array.id), &[array])
        })
    }

    /// The value of any type that is all zeros: 0, false, null, no closure, or a record or an array of those.
    #[track_caller]
    pub fn zero(&self, ty: Type) -> Expr {
        self.expression("zero", |state| {
            let ty = state.sized(state.inner(ty)?)?;
            if state.is_scalar(ty) { state.constant(ty, 0) } else { state.compose(ty, &[]) }
        })
    }

    /// Both operands have one type, which is the result's. Integers take every operator, floats the first four,
    /// and `BOOL` the bitwise ones.
    ///
    /// Dividing an integer by zero or the least one by -1 is undefined. So is shifting by the width or more.
    #[track_caller]
    pub fn binary(&self, op: BinaryOp, left: Expr, right: Expr) -> Expr {
        self.expression("binary", |state| {
            let [left, right] = state.take_pair(left, right)?;
            state.check_operator(op, left.ty)?;
            state.node(left.ty, ExprKind::Binary(op, left.id, right.id), &[left, right])
        })
    }

    /// Compares two numbers, `BOOL`s or pointers of one type.
    #[track_caller]
    pub fn compare(&self, comparison: Comparison, left: Expr, right: Expr) -> Expr {
        self.expression("compare", |state| {
            let [left, right] = state.take_pair(left, right)?;
            require!(state.is_scalar(left.ty), "values of type {} cannot be compared", state.spell(left.ty));
            state.node(Inner::BOOL, ExprKind::Compare(comparison, left.id, right.id), &[left, right])
        })
    }

    #[track_caller]
    pub fn negate(&self, number: Expr) -> Expr {
        self.expression("negate", |state| {
            let number = state.take(number)?;
            state.check_operator(BinaryOp::Subtract, number.ty)?;
            state.node(number.ty, ExprKind::Unary(UnaryOp::Negate, number.id), &[number])
        })
    }

    /// Flips a `BOOL`, or every bit of an integer.
    #[track_caller]
    pub fn not(&self, operand: Expr) -> Expr {
        self.expression("not", |state| {
            let operand = state.take(operand)?;
            let kind = match state.kind(operand.ty) {
                TypeKind::Bool => ExprKind::Not(operand.id),
                TypeKind::Int { .. } => ExprKind::Unary(UnaryOp::Complement, operand.id),
                _ => return Err(format!("{} has no bits to flip", state.spell(operand.ty))),
            };
            state.node(operand.ty, kind, &[operand])
        })
    }

    /// Evaluates `right` only if `left` is true.
    #[track_caller]
    pub fn and(&self, left: Expr, right: Expr) -> Expr {
        self.expression("and", |state| {
            let (left, right) = (state.take_condition(left)?, state.take_condition(right)?);
            state.node(Inner::BOOL, ExprKind::AndThen(left.id, right.id), &[left, right])
        })
    }

    /// Evaluates `right` only if `left` is false.
    #[track_caller]
    pub fn or(&self, left: Expr, right: Expr) -> Expr {
        self.expression("or", |state| {
            let (left, right) = (state.take_condition(left)?, state.take_condition(right)?);
            state.node(Inner::BOOL, ExprKind::OrElse(left.id, right.id), &[left, right])
        })
    }

    /// Evaluates one of two expressions of one type.
    #[track_caller]
    pub fn select(&self, condition: Expr, then: Expr, otherwise: Expr) -> Expr {
        self.expression("select", |state| {
            let (condition, [then, otherwise]) = (state.take_condition(condition)?, state.take_pair(then, otherwise)?);
            let arms = state.draft()?.body.expr_list(&[then.id, otherwise.id]);
            state.node(then.ty, ExprKind::Conditional(condition.id, arms), &[condition, then, otherwise])
        })
    }

    /// Gives the condition, and tells the optimizer what it nearly always is.
    #[track_caller]
    pub fn expect(&self, condition: Expr, expected: bool) -> Expr {
        self.expression("expect", |state| {
            let operands = [state.take_condition(condition)?, state.constant(Inner::BOOL, expected.into())?];
            state.intrinsic(Inner::BOOL, Intrinsic::Expect, &operands)
        })
    }

    /// Converts as C does among numbers and `BOOL`, and among pointers and integers. A float that is out of an
    /// integer's range gives an undefined result. A function, or a pointer to one, converts to its closure type.
    #[track_caller]
    pub fn convert(&self, value: Expr, ty: Type) -> Expr {
        self.expression("convert", |state| {
            use TypeKind::{Bool, Float, Int, Pointer};
            let (value, ty, types) = (state.take_any(value)?, state.inner(ty)?, &state.unit.types);
            let is_possible = match (types.kind(value.ty), types.kind(ty)) {
                (Bool | Int { .. } | Float(_), Bool | Int { .. } | Float(_)) => true,
                (Int { .. } | Pointer(_), Bool | Int { .. } | Pointer(_)) => true,
                _ if value.ty == ty => return Ok(value),
                _ => types.closure_signature(ty) == Some(types.pointee(value.ty).unwrap_or(value.ty)),
            };
            require!(is_possible, "{} does not convert to {}", state.spell(value.ty), state.spell(ty));
            state.node(ty, ExprKind::Convert(value.id), &[value])
        })
    }

    #[track_caller]
    pub fn builtin(&self, builtin: Builtin, operand: Expr) -> Expr {
        self.expression("builtin", |state| {
            let operand = state.take(operand)?;
            let (intrinsic, ty) = match (builtin, state.kind(operand.ty)) {
                (Builtin::Sqrt, TypeKind::Float(_)) => (Intrinsic::Sqrt, operand.ty),
                (Builtin::Abs, TypeKind::Float(_) | TypeKind::Int { signed: true, .. }) => (Intrinsic::Abs, operand.ty),
                (Builtin::LeadingZeros, TypeKind::Int { .. }) => (Intrinsic::LeadingZeros, Inner::I32),
                (Builtin::TrailingZeros, TypeKind::Int { .. }) => (Intrinsic::TrailingZeros, Inner::I32),
                (Builtin::PopCount, TypeKind::Int { .. }) => (Intrinsic::PopCount, Inner::I32),
                _ => return Err(format!("{builtin:?} does not take {}", state.spell(operand.ty))),
            };
            let result = state.intrinsic(ty, intrinsic, &[operand])?;
            state.node(operand.ty, ExprKind::Convert(result.id), &[result])
        })
    }

    /// Calls a function, a pointer to one, or a closure. Arguments past a variadic function's parameters are
    /// widened as in C.
    #[track_caller]
    pub fn call(&self, callee: impl Into<Expr>, arguments: &[Expr]) -> Expr {
        let callee = callee.into();
        self.expression("call", |state| state.call(callee, arguments))
    }

    #[track_caller]
    pub fn type_of(&self, expr: Expr) -> Type {
        self.attempt("type_of", |state| state.inspect(expr).map(|value| state.outer(value.ty)))
    }

    /// Whether an expression has no effects, so that it may be used more than once, or never.
    #[track_caller]
    pub fn is_repeatable(&self, expr: Expr) -> bool {
        self.attempt("is_repeatable", |state| Ok(!state.inspect(expr)?.facts.has_effects))
    }

    #[track_caller]
    pub(super) fn expression(&self, method: &'static str, work: impl FnOnce(&mut State) -> Checked<Value>) -> Expr {
        self.attempt(method, |state| work(state).and_then(|value| state.give(value)))
    }
}

impl super::Placeholder for bool {
    const PLACEHOLDER: bool = false;
}

impl State {
    pub(super) fn is_scalar(&self, ty: Inner) -> bool {
        matches!(self.kind(ty), TypeKind::Bool | TypeKind::Int { .. } | TypeKind::Float(_) | TypeKind::Pointer(_))
    }

    pub(super) fn take_condition(&mut self, condition: Expr) -> Checked<Value> {
        self.take_as(condition, Inner::BOOL, "the condition")
    }

    fn take_pair(&mut self, left: Expr, right: Expr) -> Checked<[Value; 2]> {
        let (left, right) = (self.take(left)?, self.take(right)?);
        require!(left.ty == right.ty, "the operands have types {} and {}", self.spell(left.ty), self.spell(right.ty));
        Ok([left, right])
    }

    pub(super) fn check_operator(&self, op: BinaryOp, ty: Inner) -> Checked<()> {
        use BinaryOp::*;
        let applies = match self.kind(ty) {
            TypeKind::Int { .. } => true,
            TypeKind::Float(_) => matches!(op, Add | Subtract | Multiply | Divide),
            TypeKind::Bool => matches!(op, And | Or | Xor),
            _ => false,
        };
        require!(applies, "{op:?} does not take {}", self.spell(ty));
        Ok(())
    }

    pub(super) fn intrinsic(&mut self, ty: Inner, intrinsic: Intrinsic, operands: &[Value]) -> Checked<Value> {
        let list = self.draft()?.body.expr_list(&Vec::from_iter(operands.iter().map(|operand| operand.id)));
        let value = self.node(ty, ExprKind::Intrinsic(intrinsic, list), operands)?;
        Ok(if intrinsic.is_pure() { value } else { value.with_effects() })
    }

    fn call(&mut self, callee: Expr, arguments: &[Expr]) -> Checked<Value> {
        let callee = self.take_any(callee)?;
        let function = self.unit.types.callable(callee.ty);
        let function = function.ok_or_else(|| format!("{} cannot be called", self.spell(callee.ty)))?;
        let parameters = self.callable(function)?;
        let is_enough = arguments.len() == parameters.len() || function.variadic && arguments.len() > parameters.len();
        require!(is_enough, "{} is called with {} arguments", self.spell(callee.ty), arguments.len());
        let mut operands = vec![callee];
        for (index, &argument) in arguments.iter().enumerate() {
            operands.push(match parameters.get(index) {
                Some(&ty) => self.take_as(argument, ty, format_args!("argument {}", index + 1))?,
                None => self.take_widened(argument)?,
            });
        }
        self.keep_order(&mut operands)?;
        let list = Vec::from_iter(operands[1..].iter().map(|operand| operand.id));
        let kind = ExprKind::Call(operands[0].id, self.draft()?.body.expr_list(&list));
        Ok(self.node(function.result, kind, &operands)?.with_effects())
    }

    fn take_widened(&mut self, argument: Expr) -> Checked<Value> {
        let argument = self.take(argument)?;
        let wide = match self.kind(self.passable(argument.ty)?) {
            TypeKind::Bool | TypeKind::Int { bits: ..32, .. } => Inner::I32,
            _ if argument.ty == Inner::F32 => Inner::F64,
            _ => return Ok(argument),
        };
        self.node(wide, ExprKind::Convert(argument.id), &[argument])
    }
}
