//! Operators. Each has a meaning for every operand, so a program does the same at every level and on every target:
//! integers wrap, a shift count is taken modulo 64, and dividing by zero is an error at run time.

use brisk::tree::{self, BinaryOp, Comparison, Expr};

use crate::compiler::{Compiler, Value};
use crate::runtime::Library;
use crate::syntax::Expression;
use crate::types::Type;

/// Floats have the first four.
const ARITHMETIC: [(&str, BinaryOp); 10] = [
    ("+", BinaryOp::Add),
    ("-", BinaryOp::Subtract),
    ("*", BinaryOp::Multiply),
    ("/", BinaryOp::Divide),
    ("%", BinaryOp::Remainder),
    ("&", BinaryOp::And),
    ("|", BinaryOp::Or),
    ("^", BinaryOp::Xor),
    ("<<", BinaryOp::ShiftLeft),
    (">>", BinaryOp::ShiftRight),
];

const COMPARISONS: [(&str, Comparison); 6] = [
    ("==", Comparison::Equal),
    ("!=", Comparison::NotEqual),
    ("<", Comparison::Less),
    ("<=", Comparison::LessEqual),
    (">", Comparison::Greater),
    (">=", Comparison::GreaterEqual),
];

fn find<T: Copy>(table: &[(&str, T)], operator: &str) -> Option<T> {
    table.iter().find(|(text, _)| *text == operator).map(|&(_, meaning)| meaning)
}

impl<'a> Compiler<'a> {
    pub fn unary(&mut self, operator: &str, operand: &Expression<'a>) -> Value {
        let Value { expr, ty, .. } = self.infer(operand);
        match (operator, ty) {
            ("-", Type::INT | Type::FLOAT) => Value::new(self.module.negate(expr), ty),
            ("!", Type::INT | Type::BOOL) => Value::new(self.module.not(expr), ty),
            _ => self.wrong_type(operator, ty, |ty| format!("'{operator}' does not take {ty}")),
        }
    }

    pub fn binary(&mut self, operator: &str, mut left: Value, mut right: Value) -> Value {
        if left.ty == Type::NIL && self.types.may_be_nil(right.ty) {
            left = self.coerce(operator, left, right.ty);
        } else if right.ty == Type::NIL && self.types.may_be_nil(left.ty) {
            right = self.coerce(operator, right, left.ty);
        }
        if left.ty == Type::ERROR || right.ty == Type::ERROR {
            return self.erroneous();
        }
        self.apply(operator, left, right).unwrap_or_else(|| {
            let (left, right) = (self.types.spell(left.ty), self.types.spell(right.ty));
            self.error(operator, format_args!("'{operator}' does not take {left} and {right}"))
        })
    }

    fn apply(&mut self, operator: &str, left: Value, right: Value) -> Option<Value> {
        let (module, ty) = (self.module, Some(left.ty).filter(|&ty| ty == right.ty)?);
        if let Some(comparison) = find(&COMPARISONS, operator) {
            let is_equality = matches!(comparison, Comparison::Equal | Comparison::NotEqual);
            let (left, right) = match ty {
                Type::STRING => (self.order_strings(left, right), module.int(tree::Type::I32, 0)),
                Type::INT | Type::FLOAT => (left.expr, right.expr),
                _ if is_equality && (ty == Type::BOOL || self.types.may_be_nil(ty)) => (left.expr, right.expr),
                _ => return None,
            };
            return Some(Value::new(module.compare(comparison, left, right), Type::BOOL));
        }
        let expr = match (ty, operator) {
            (Type::BOOL, "&&") => module.and(left.expr, right.expr),
            (Type::BOOL, "||") => module.or(left.expr, right.expr),
            (Type::FLOAT, _) => module.binary(find(&ARITHMETIC[..4], operator)?, left.expr, right.expr),
            (Type::INT, _) => self.arithmetic(operator, find(&ARITHMETIC, operator)?, left, right),
            (_, "+") if self.types.is_sequence(ty) => self.concatenate(left, right),
            _ => return None,
        };
        Some(Value::new(expr, ty))
    }

    fn arithmetic(&mut self, at: &str, op: BinaryOp, left: Value, right: Value) -> Expr {
        let module = self.module;
        match op {
            BinaryOp::ShiftLeft | BinaryOp::ShiftRight => {
                module.binary(op, left.expr, module.binary(BinaryOp::And, right.expr, self.int(63).expr))
            }
            BinaryOp::Divide | BinaryOp::Remainder if matches!(right.literal, None | Some(0 | -1)) => {
                module.begin_scope();
                let (left, right) = (self.keep(left), self.keep(right));
                let is = |value| module.compare(Comparison::Equal, right, module.int(tree::Type::I64, value));
                self.fail_if(is(0), at, "division by zero", &[]);
                // The machine may trap on the least integer divided by -1.
                let by_minus_one = if op == BinaryOp::Divide { module.negate(left) } else { self.int(0).expr };
                module.end_with(module.select(
                    module.expect(is(-1), false),
                    by_minus_one,
                    module.binary(op, left, right),
                ))
            }
            _ => module.binary(op, left.expr, right.expr),
        }
    }

    fn order_strings(&mut self, left: Value, right: Value) -> Expr {
        self.module.begin_scope();
        let texts = [left, right].map(|string| self.text_of(self.keep(string)));
        self.module.end_with(self.call_library(Library::Strcmp, &texts))
    }
}
