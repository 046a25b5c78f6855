//! Takes the checks of indexes out of an innermost `for` loop, so that it is as quick as C's and can be vectorized.
//!
//! An access qualifies if its array stays the same throughout the loop, and its index is the counter plus something
//! that stays the same. Then its first index and the number of rounds tell beforehand whether it is always in range.
//! The loop is compiled twice: without those checks for when all are, and with them for when it will fail or leave early.
//!
//! ```text
//! for j in 0..n { c[i][j] += b[k + j]; }     // needs i < len(c), n <= len(c[i]), k <= len(b) and n <= len(b) - k
//! ```

use std::collections::HashSet;

use brisk::tree::{self, BinaryOp, Comparison, Expr};

use crate::compiler::{Compiler, Meaning, Value};
use crate::syntax::{Block, Expression, ExpressionKind, Name, StatementKind};
use crate::types::Type;

/// A larger loop is not worth having twice.
const MOST_EXPRESSIONS: usize = 400;

/// What a loop's body has in it.
#[derive(Default)]
struct Survey<'s, 'a> {
    expressions: usize,
    declared: HashSet<Name<'a>>,
    targets: Vec<&'s Expression<'a>>,
    callees: Vec<&'s Expression<'a>>,
    accesses: Vec<(&'a str, &'s [Expression<'a>; 2])>,
}

/// Each method gives `None` for a body that is not to be compiled twice.
impl<'s, 'a> Survey<'s, 'a> {
    fn block(&mut self, block: &'s Block<'a>) -> Option<()> {
        block.statements.iter().try_for_each(|statement| match &statement.kind {
            StatementKind::Variable(name, variable) => {
                self.declared.insert(name);
                self.expression(&variable.value)
            }
            StatementKind::Assign(target, _, value) => {
                self.targets.push(target);
                self.all([target, value])
            }
            StatementKind::Evaluate(call @ Expression { kind: ExpressionKind::Call(..), .. }) => self.expression(call),
            StatementKind::If(arms, otherwise) => {
                self.all(arms.iter().map(|(condition, _)| condition))?;
                arms.iter().map(|(_, then)| then).chain(otherwise).try_for_each(|block| self.block(block))
            }
            StatementKind::Break | StatementKind::Continue => Some(()),
            StatementKind::Return(value) => self.all(value),
            StatementKind::Block(block) => self.block(block),
            _ => None,
        })
    }

    fn all(&mut self, expressions: impl IntoIterator<Item = &'s Expression<'a>>) -> Option<()> {
        expressions.into_iter().try_for_each(|expression| self.expression(expression))
    }

    fn expression(&mut self, expression: &'s Expression<'a>) -> Option<()> {
        use ExpressionKind::*;
        self.expressions += 1;
        match &expression.kind {
            _ if self.expressions > MOST_EXPRESSIONS => None,
            Int(_) | Float(_) | Bool(_) | String(_) | Nil | Name => Some(()),
            Field(operand) | Unary(operand) => self.expression(operand),
            Chain(first, rest) => self.all([&**first].into_iter().chain(rest.iter().map(|(_, operand)| operand))),
            Call(callee, arguments) => {
                self.callees.push(callee);
                self.all([&**callee].into_iter().chain(arguments.iter().map(|argument| &argument.value)))
            }
            Index(operands) => {
                self.accesses.push((expression.at, operands));
                self.all(&**operands)
            }
            Slice(_) | List(_) | Repeat(_) | Closure(_) => None,
        }
    }
}

/// Builds expressions that have no effects, for the values that a loop starts with.
struct Prover<'c, 'a> {
    compiler: &'c Compiler<'a>,
    survey: Survey<'c, 'a>,
    counter: Name<'a>,
    start: Expr,
    /// It calls what may change any variable or object.
    has_calls: bool,
    /// What must be true, in this order, for those expressions to be evaluated.
    conditions: Vec<Expr>,
}

/// The accesses that need no check, if the condition holds before the loop.
pub struct Proof<'a> {
    pub condition: Expr,
    /// The bracket of each, and its sequence.
    pub accesses: Vec<(&'a str, Value)>,
}

impl<'a> Compiler<'a> {
    /// `start` and `end` can be evaluated many times.
    pub fn prove_bounds(&self, counter: Name<'a>, start: Expr, end: Expr, body: &Block<'a>) -> Option<Proof<'a>> {
        let (module, mut survey) = (self.module, Survey::default());
        survey.block(body)?;
        let mut prover = Prover { compiler: self, survey, counter, start, has_calls: false, conditions: Vec::new() };
        prover.has_calls = prover.survey.callees.iter().any(|callee| !prover.is_builtin(callee));
        let (rounds, mut accesses) = (module.binary(BinaryOp::Subtract, end, start), Vec::new());
        for (at, [sequence, index]) in prover.survey.accesses.clone() {
            let before = prover.conditions.len();
            let sequence = prover.steady(sequence).filter(|sequence| self.types.is_sequence(sequence.ty));
            let Some((sequence, (first, moves))) = sequence.zip(prover.index(index)) else {
                prover.conditions.truncate(before);
                continue;
            };
            let length = module.field(sequence.expr, "length");
            prover.require(Comparison::Less, first, length);
            if moves {
                prover.require(Comparison::LessEqual, rounds, module.binary(BinaryOp::Subtract, length, first));
            }
            accesses.push((at, sequence));
        }
        Some(Proof { condition: prover.conditions.into_iter().reduce(|all, next| module.and(all, next))?, accesses })
    }
}

impl<'a> Prover<'_, 'a> {
    /// Compares as unsigned, so a negative index is too large.
    fn require(&mut self, comparison: Comparison, left: Expr, right: Expr) {
        let module = self.compiler.module;
        let [left, right] = [left, right].map(|int| module.convert(int, tree::Type::U64));
        self.conditions.push(module.expect(module.compare(comparison, left, right), true));
    }

    fn is_outer(&self, name: &str) -> bool {
        name != self.counter && !self.survey.declared.contains(name)
    }

    fn is_builtin(&self, callee: &Expression<'a>) -> bool {
        matches!(callee.kind, ExpressionKind::Name)
            && self.is_outer(callee.at)
            && self.compiler.lookup(callee.at).is_none()
    }

    /// A variable from outside the loop, and whether it is a `var`.
    fn variable(&self, name: &str) -> Option<(Value, bool)> {
        match self.compiler.lookup(name)? {
            (_, Meaning::Variable { place, stored, is_mutable, .. }) if stored.is_native() && self.is_outer(name) => {
                Some((Value::new(*place, stored.ty), *is_mutable))
            }
            _ => None,
        }
    }

    fn field_type(&self, record: Type, name: &str) -> Option<Type> {
        let (_, stored) = self.compiler.types.record(record)?.fields.iter().find(|(own, _)| own == name)?;
        stored.as_ref().filter(|stored| stored.is_native()).map(|stored| stored.ty)
    }

    fn type_of(&self, expression: &Expression<'a>) -> Option<Type> {
        match &expression.kind {
            ExpressionKind::Name => Some(self.variable(expression.at)?.0.ty),
            ExpressionKind::Field(record) => self.field_type(self.type_of(record)?, expression.at),
            ExpressionKind::Index(operands) => self.compiler.types.element(self.type_of(&operands[0])?),
            _ => None,
        }
    }

    /// Whether the loop may write to a variable, a field or an element.
    fn may_change(&self, place: &Expression<'a>) -> bool {
        let may_be_it = |target: &&Expression<'a>| match (&target.kind, &place.kind) {
            (ExpressionKind::Index(_), ExpressionKind::Index(_)) => {
                self.type_of(target).is_none_or(|ty| Some(ty) == self.type_of(place))
            }
            _ => target.at == place.at,
        };
        self.has_calls || self.survey.targets.iter().any(may_be_it)
    }

    /// A value that is the same in every round.
    fn steady(&mut self, expression: &Expression<'a>) -> Option<Value> {
        let (module, at) = (self.compiler.module, expression.at);
        match &expression.kind {
            &ExpressionKind::Int(value) => Some(self.compiler.int(value)),
            ExpressionKind::Name => {
                let (value, is_mutable) = self.variable(at)?;
                (!is_mutable || !self.may_change(expression)).then_some(value)
            }
            ExpressionKind::Field(record) if !self.may_change(expression) => {
                let (ty, record) = (self.type_of(expression)?, self.steady(record)?.expr);
                self.require(Comparison::NotEqual, record, self.compiler.int(0).expr);
                Some(Value::new(module.field(record, at), ty))
            }
            ExpressionKind::Index(operands) if !self.may_change(expression) => {
                let (ty, array) = (self.type_of(expression)?, self.steady(&operands[0])?.expr);
                let (index, false) = self.index(&operands[1])? else { return None };
                self.require(Comparison::Less, index, module.field(array, "length"));
                Some(Value::new(module.index(module.field(array, "data"), index), ty))
            }
            ExpressionKind::Call(callee, arguments) if at == "len" && self.is_builtin(callee) => {
                let sequence =
                    self.steady(&arguments.first()?.value).filter(|it| self.compiler.types.is_sequence(it.ty))?;
                Some(Value::new(module.field(sequence.expr, "length"), Type::INT))
            }
            _ => None,
        }
    }

    /// An int's value in the first round, and whether it then goes up with the counter rather than staying the same.
    fn index(&mut self, expression: &Expression<'a>) -> Option<(Expr, bool)> {
        match &expression.kind {
            ExpressionKind::Name if expression.at == self.counter => {
                (!self.survey.declared.contains(self.counter)).then_some((self.start, true))
            }
            ExpressionKind::Chain(first, rest) => {
                rest.iter().try_fold(self.index(first)?, |(left, left_moves), (operator, right)| {
                    let (right, right_moves) = self.index(right)?;
                    let op = match *operator {
                        "+" if !(left_moves && right_moves) => BinaryOp::Add,
                        "-" if !right_moves => BinaryOp::Subtract,
                        "*" if !left_moves && !right_moves => BinaryOp::Multiply,
                        _ => return None,
                    };
                    Some((self.compiler.module.binary(op, left, right), left_moves || right_moves))
                })
            }
            _ => self.steady(expression).filter(|value| value.ty == Type::INT).map(|value| (value.expr, false)),
        }
    }
}
