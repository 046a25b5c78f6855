//! Expressions (C17 6.5): the grammar of the operators that stand between operands.
//!
//! Precedence is climbed in a loop, so an operand with no operator after it costs one table look-up
//! and a long chain costs no stack. Each operator is checked, converted and folded as it is reduced.

mod assignment;
mod binary;
mod call;
mod cast;
mod conditional;
pub mod conversion;
pub mod literal;
pub mod operand;
mod postfix;
mod primary;
mod unary;
mod vector;

use crate::prelude::*;

#[derive(Default)]
pub struct State {
    /// The arguments of the calls that are being read.
    arguments: Vec<Operand>,
    converted: Vec<ExprId>,
    strings: literal::Strings,
    /// The value is needed at compile time, so a compound literal is static.
    pub is_static: bool,
    /// How many enclosing operands are never evaluated, as that of `sizeof` or the right of `0 && x`.
    pub unevaluated: u32,
    /// What computes the variable lengths in the types that have just been read. Whoever reads a
    /// declarator or a type name takes these and puts them in the code.
    pub lengths: Vec<ExprId>,
    /// The operand of the last `sizeof`, if that was an expression.
    pub measured: Option<Operand>,
}

const ASSIGNMENT: u8 = 1;
const CONDITIONAL: u8 = 2;
const LOGICAL_OR: u8 = 3;

/// Zero for a token that is not an operator between operands, and for the comma.
static PRECEDENCE: [u8; 256] = {
    use Kind::*;
    let levels: [&[Kind]; 12] = [
        &[
            Equal,
            StarEqual,
            SlashEqual,
            PercentEqual,
            PlusEqual,
            MinusEqual,
            ShiftLeftEqual,
            ShiftRightEqual,
            AmpEqual,
            CaretEqual,
            PipeEqual,
        ],
        &[Question],
        &[PipePipe],
        &[AmpAmp],
        &[Pipe],
        &[Caret],
        &[Amp],
        &[EqualEqual, BangEqual],
        &[Less, Greater, LessEqual, GreaterEqual],
        &[ShiftLeft, ShiftRight],
        &[Plus, Minus],
        &[Star, Slash, Percent],
    ];
    let (mut table, mut level) = ([0; 256], 0);
    while level < levels.len() {
        let mut index = 0;
        while index < levels[level].len() {
            table[levels[level][index] as usize] = level as u8 + 1;
            index += 1;
        }
        level += 1;
    }
    table
};

impl Parser {
    #[inline(always)]
    fn precedence(&self) -> u8 {
        PRECEDENCE[self.token.kind as usize]
    }

    #[inline(always)]
    pub(crate) fn expression(&mut self) -> Operand {
        let first = self.assignment_expression();
        if self.at(Kind::Comma) { self.comma_operators(first) } else { first }
    }

    /// C17 6.5.17.
    #[inline(never)]
    extern "C-unwind" fn comma_operators(&mut self, mut left: Operand) -> Operand {
        while self.eat(Kind::Comma) {
            let effect = self.discard(left);
            let right = self.assignment_expression();
            let right = self.value(right);
            let result = Operand::new(right.expr, right.ty, left.loc).in_form(Form::Binary(Kind::Comma));
            // A comma may be part of a constant expression where it is not evaluated (C17 6.6p3).
            let harmless = self.expressions.unevaluated > 0 && self.standard >= Standard::C99;
            left = match self.is_known(left.expr) && self.is_known(right.expr) && harmless {
                true => result.inheriting(left).inheriting(right),
                false => self.after(Some(effect), result),
            };
        }
        left
    }

    #[inline(always)]
    pub(crate) fn assignment_expression(&mut self) -> Operand {
        self.operand_from(ASSIGNMENT)
    }

    pub(crate) fn conditional_expression(&mut self) -> Operand {
        self.operand_from(CONDITIONAL)
    }

    /// An operand whose operators all have at least this precedence.
    #[inline(always)]
    fn operand_from(&mut self, lowest: u8) -> Operand {
        let first = self.cast_expression();
        if self.precedence() < lowest { first } else { self.operators(first, lowest) }
    }

    #[inline(never)]
    extern "C-unwind" fn operators(&mut self, mut left: Operand, lowest: u8) -> Operand {
        loop {
            let precedence = self.precedence();
            if precedence < lowest {
                return left;
            }
            let operator = self.take();
            left = match operator.kind {
                _ if precedence == ASSIGNMENT => {
                    let right = self.nested(Self::assignment_expression);
                    return self.assignment(operator, left, right);
                }
                Kind::Question => self.conditional(operator, left),
                Kind::AmpAmp | Kind::PipePipe => self.logical(operator, left, precedence),
                _ => {
                    let right = self.operand_from(precedence + 1);
                    self.binary(operator, left, right)
                }
            };
        }
    }

    /// C17 6.5.13 and 6.5.14.
    #[inline(never)]
    extern "C-unwind" fn logical(&mut self, operator: Token, left: Operand, precedence: u8) -> Operand {
        let is_or = precedence == LOGICAL_OR;
        let left = self.condition(left);
        let known = self.known_truth(left);
        let decided = known == Some(is_or);
        self.expressions.unevaluated += u32::from(decided);
        let right = self.operand_from(precedence + 1);
        let right = self.condition(right);
        self.expressions.unevaluated -= u32::from(decided);
        self.check_grouping(operator, left, right);
        let result = match known.map(|_| self.known_truth(right)) {
            Some(truth) if decided || truth.is_some() => {
                let holds = if decided { is_or } else { truth == Some(true) };
                let result = self.constant(INT, holds.into(), left.loc).with(self.constness(left));
                result.with(if decided { self.unevaluated_constness(right) } else { self.constness(right) })
            }
            _ if is_or => self.node(INT, ExprKind::OrElse(left.expr, right.expr), left.loc),
            _ => self.node(INT, ExprKind::AndThen(left.expr, right.expr), left.loc),
        };
        result.in_form(Form::Binary(operator.kind))
    }

    /// What keeps an expression with this constant operand from being an integer constant expression.
    #[inline]
    fn constness(&self, operand: Operand) -> Traits {
        let inherited = operand.traits & Traits::INHERITED;
        if self.is_integer(operand.ty) { inherited } else { inherited | Traits::FOLDED }
    }

    /// The same for an operand that is not evaluated, and so need not be a constant to be dropped.
    fn unevaluated_constness(&self, operand: Operand) -> Traits {
        match self.body[operand.expr].kind {
            _ if self.is_known(operand.expr) => self.constness(operand) - Traits::OVERFLOWED,
            ExprKind::AddressOf(_) | ExprKind::Offset(..) => Traits::FOLDED,
            _ => Traits::FOLDED | Traits::NOT_CONSTANT,
        }
    }

    /// Runs `parse` for a value that is needed at compile time, or else for one that is not.
    #[inline]
    pub(crate) fn statically<R>(&mut self, is_static: bool, parse: impl FnOnce(&mut Self) -> R) -> R {
        let outer = std::mem::replace(&mut self.expressions.is_static, is_static);
        let result = parse(self);
        self.expressions.is_static = outer;
        result
    }

    /// Runs `parse` for an operand of which only the type matters.
    pub(crate) fn unevaluated<R>(&mut self, parse: impl FnOnce(&mut Self) -> R) -> R {
        self.expressions.unevaluated += 1;
        let result = self.statically(false, parse);
        self.expressions.unevaluated -= 1;
        result
    }

    /// Reads an integer constant expression (C17 6.6p6). `what` names it in messages.
    pub(crate) fn integer_constant(&mut self, what: &str) -> Option<(i128, Type)> {
        let operand = self.statically(true, |parser| parser.nested(Self::conditional_expression));
        self.require_integer_constant(operand, what)
    }

    pub(crate) fn require_integer_constant(&mut self, operand: Operand, what: &str) -> Option<(i128, Type)> {
        let mut operand = self.value(operand);
        if !self.is_known(operand.expr) {
            // gcc knows the values of `const` objects here only when it optimizes.
            operand = self.folded(operand, self.pp.options.code.optimizes()).with(Traits::FOLDED);
        }
        let Some(value) = self.known(operand).filter(|_| self.is_integer(operand.ty) && operand.ty != ERROR) else {
            error!(self, at(operand.loc).since(operand.loc), "{} is not an integer constant", what);
            return None;
        };
        if operand.has(Traits::FOLDED) {
            warning!(self, Pedantic, operand.loc, "{} is not an integer constant expression", what);
        } else if operand.has(Traits::OVERFLOWED) {
            warning!(self, Pedantic, operand.loc, "overflow in constant expression");
        }
        Some((value, operand.ty))
    }

    /// Makes the variable lengths that were read since `mark` be computed before `result`.
    #[inline]
    pub(crate) fn after_lengths(&mut self, mark: usize, mut result: Operand) -> Operand {
        while self.expressions.lengths.len() > mark {
            let length = self.expressions.lengths.pop();
            result = self.after(length, result);
        }
        result
    }
}
