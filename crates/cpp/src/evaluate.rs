//! The expression of an `#if`, by precedence climbing over the expanded line. Every value is an
//! `intmax_t` or a `uintmax_t`.

use brisk_base::int::{BinaryOp, Comparison, IntType};
use brisk_source::Warning;

use crate::literal::{Encoding, Number};
use crate::source::Reach;
use crate::{Kind, Preprocessor, Standard, Token, words};

#[derive(Clone, Copy)]
struct Value {
    bits: i64,
    unsigned: bool,
}

impl Value {
    fn truth(holds: bool) -> Value {
        Value { bits: holds.into(), unsigned: false }
    }
}

enum Operator {
    Arithmetic(BinaryOp),
    Compare(Comparison),
    /// `&&` or `||`, with the left value that decides it.
    Logical(bool),
    Choice,
    Comma,
}

const COMMA_LEVEL: u8 = 1;
const UNARY_LEVEL: u8 = 13;

#[inline]
fn operator(kind: Kind) -> Option<(u8, Operator)> {
    use Operator::*;
    Some(match kind {
        Kind::Comma => (COMMA_LEVEL, Comma),
        Kind::Question => (2, Choice),
        Kind::PipePipe => (3, Logical(true)),
        Kind::AmpAmp => (4, Logical(false)),
        Kind::Pipe => (5, Arithmetic(BinaryOp::Or)),
        Kind::Caret => (6, Arithmetic(BinaryOp::Xor)),
        Kind::Amp => (7, Arithmetic(BinaryOp::And)),
        Kind::EqualEqual => (8, Compare(Comparison::Equal)),
        Kind::BangEqual => (8, Compare(Comparison::NotEqual)),
        Kind::Less => (9, Compare(Comparison::Less)),
        Kind::LessEqual => (9, Compare(Comparison::LessEqual)),
        Kind::Greater => (9, Compare(Comparison::Greater)),
        Kind::GreaterEqual => (9, Compare(Comparison::GreaterEqual)),
        Kind::ShiftLeft => (10, Arithmetic(BinaryOp::ShiftLeft)),
        Kind::ShiftRight => (10, Arithmetic(BinaryOp::ShiftRight)),
        Kind::Plus => (11, Arithmetic(BinaryOp::Add)),
        Kind::Minus => (11, Arithmetic(BinaryOp::Subtract)),
        Kind::Star => (12, Arithmetic(BinaryOp::Multiply)),
        Kind::Slash => (12, Arithmetic(BinaryOp::Divide)),
        Kind::Percent => (12, Arithmetic(BinaryOp::Remainder)),
        _ => return None,
    })
}

struct Evaluator<'a> {
    cpp: &'a mut Preprocessor,
    /// The next token, not yet used.
    token: Token,
}

impl Preprocessor {
    /// The value of the expression in the stream, up to its `End`. `None` follows an error.
    pub(crate) fn evaluate(&mut self, directive: Token) -> Option<i64> {
        let outer = std::mem::replace(&mut self.in_condition, true);
        let mut evaluator = Evaluator { token: self.operand(), cpp: self };
        let value = evaluator.whole(directive);
        self.in_condition = outer;
        value
    }
}

impl Evaluator<'_> {
    #[inline]
    fn advance(&mut self) -> Token {
        std::mem::replace(&mut self.token, self.cpp.operand())
    }

    #[cold]
    fn fail<T>(&mut self, token: Token, message: &str) -> Option<T> {
        let message = message.replace("{}", &self.cpp.quote(token));
        self.cpp.diagnostics.error(token.loc, message);
        None
    }

    fn whole(&mut self, directive: Token) -> Option<i64> {
        if self.token.kind == Kind::End {
            return self.fail(directive, "{} with no expression");
        }
        let value = self.expression(COMMA_LEVEL, true)?;
        match self.token.kind {
            Kind::End => Some(value.bits),
            Kind::RightParen => self.fail(self.token, "missing '(' in expression"),
            Kind::Colon => self.fail(self.token, "':' without preceding '?'"),
            _ => self.fail(self.token, "missing binary operator before token {}"),
        }
    }

    fn nested(&mut self, level: u8, live: bool) -> Option<Value> {
        let token = self.token;
        let (value, token) = self.cpp.nested(token.loc, |cpp| {
            let mut inner = Evaluator { cpp, token };
            (inner.expression(level, live), inner.token)
        })?;
        self.token = token;
        value
    }

    /// Operators of at least `level`. An operand that is not `live` is not evaluated, so it cannot fail.
    fn expression(&mut self, level: u8, live: bool) -> Option<Value> {
        let mut left = self.unary(live)?;
        while let Some((own, operator)) = operator(self.token.kind).filter(|found| found.0 >= level) {
            let token = self.advance();
            left = match operator {
                Operator::Logical(decider) => {
                    let decided = (left.bits != 0) == decider;
                    let right = self.expression(own + 1, live && !decided)?;
                    Value::truth(if decided { decider } else { right.bits != 0 })
                }
                Operator::Compare(comparison) => {
                    let right = self.expression(own + 1, live)?;
                    let ty = IntType { bits: 64, signed: !left.unsigned && !right.unsigned };
                    Value::truth(comparison.holds(Some(ty.order(left.bits.into(), right.bits.into()))))
                }
                Operator::Arithmetic(op) => {
                    let right = self.expression(own + 1, live)?;
                    self.arithmetic(op, left, right, live.then_some(token))?
                }
                Operator::Choice => {
                    let yes = self.nested(COMMA_LEVEL, live && left.bits != 0)?;
                    if self.advance().kind != Kind::Colon {
                        return self.fail(token, "'?' without following ':'");
                    }
                    let no = self.nested(own, live && left.bits == 0)?;
                    Value {
                        bits: if left.bits != 0 { yes.bits } else { no.bits },
                        unsigned: yes.unsigned || no.unsigned,
                    }
                }
                Operator::Comma => {
                    if live || self.cpp.options.dialect.standard < Standard::C99 {
                        self.cpp.diagnostics.warn(Warning::Pedantic, token.loc, "comma operator in operand of #if");
                    }
                    self.expression(own + 1, live)?
                }
            };
        }
        Some(left)
    }

    /// `live` is the operator, if the result matters.
    fn arithmetic(&mut self, op: BinaryOp, left: Value, right: Value, live: Option<Token>) -> Option<Value> {
        let shifts = matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight);
        let ty = IntType { bits: 64, signed: !left.unsigned && (shifts || !right.unsigned) };
        let (result, overflows) = if shifts {
            // As in gcc, a negative count shifts the other way, and a large one shifts everything out.
            let backwards = !right.unsigned && right.bits < 0;
            let count = if backwards { right.bits.unsigned_abs() } else { right.bits as u64 }.min(64);
            let value = ty.wrap(left.bits.into());
            let exact = if (op == BinaryOp::ShiftLeft) != backwards { value << count } else { value >> count };
            (Some(exact), ty.wrap(exact) != exact)
        } else {
            let (left, right) = (left.bits.into(), right.bits.into());
            (ty.binary(op, left, right), ty.overflows(op, left, right))
        };
        match live {
            Some(token) if result.is_none() => return self.fail(token, "division by zero in #if"),
            Some(token) if overflows && ty.signed => {
                self.cpp.diagnostics.warn(Warning::Extension, token.loc, "integer overflow in preprocessor expression");
            }
            _ => {}
        }
        Some(Value { bits: result.unwrap_or(0) as i64, unsigned: !ty.signed })
    }

    fn unary(&mut self, live: bool) -> Option<Value> {
        if self.token.is(words::DEFINED) {
            return self.defined();
        }
        let token = self.advance();
        match token.kind {
            Kind::Integer => Some(Value { bits: token.integer().into(), unsigned: false }),
            Kind::Number => self.number(token),
            Kind::Character => {
                let character = self.cpp.character(token);
                let is_signed_wide = character.encoding == Encoding::Wide && self.cpp.options.target.wchar_is_signed();
                let unsigned = character.encoding != Encoding::Plain && !is_signed_wide;
                Some(Value { bits: character.value, unsigned })
            }
            Kind::LeftParen => {
                let value = self.nested(COMMA_LEVEL, live)?;
                match self.token.kind {
                    Kind::RightParen => _ = self.advance(),
                    Kind::End => return self.fail(token, "missing ')' in expression"),
                    _ => return self.fail(self.token, "missing binary operator before token {}"),
                }
                Some(value)
            }
            Kind::Bang => self.nested(UNARY_LEVEL, live).map(|value| Value::truth(value.bits == 0)),
            Kind::Tilde => self.nested(UNARY_LEVEL, live).map(|value| Value { bits: !value.bits, ..value }),
            Kind::Plus => self.nested(UNARY_LEVEL, live),
            Kind::Minus => {
                let value = self.nested(UNARY_LEVEL, live)?;
                self.arithmetic(BinaryOp::Subtract, Value::truth(false), value, live.then_some(token))
            }
            Kind::True | Kind::False => Some(Value::truth(token.kind == Kind::True)),
            kind if kind.is_word() => {
                if live && self.cpp.diagnostics.enabled(Warning::Undef) && !self.cpp.file.system {
                    let name = self.cpp.quote(token);
                    self.cpp.diagnostics.warn(
                        Warning::Undef,
                        token.loc,
                        format_args!("{name} is not defined, evaluates to 0"),
                    );
                }
                Some(Value::truth(false))
            }
            kind if matches!(kind, Kind::End | Kind::RightParen | Kind::Colon) || operator(kind).is_some() => {
                self.fail(token, "expected a value in the expression before {}")
            }
            _ => self.fail(token, "token {} is not valid in preprocessor expressions"),
        }
    }

    fn number(&mut self, token: Token) -> Option<Value> {
        let Number::Integer(integer) = self.cpp.number(token) else {
            return self.fail(token, "floating constant in preprocessor expression");
        };
        let (bits, too_large) = (integer.value as i64, integer.value >> 63 != 0);
        if integer.imaginary {
            return self.fail(token, "imaginary number in preprocessor expression");
        } else if too_large && integer.decimal && !integer.unsigned {
            self.cpp.diagnostics.warn(
                Warning::Extension,
                token.loc,
                "integer constant is so large that it is unsigned",
            );
        }
        Some(Value { bits, unsigned: integer.unsigned || too_large })
    }

    fn defined(&mut self) -> Option<Value> {
        let (operator, cpp) = (self.token, &mut *self.cpp);
        let mut name = cpp.raw(Reach::Unit);
        let parenthesized = name.kind == Kind::LeftParen;
        if parenthesized {
            name = cpp.raw(Reach::Unit);
        }
        cpp.require(name, name.kind.is_word(), "an identifier", operator)?;
        if parenthesized {
            let closing = cpp.raw(Reach::Unit);
            cpp.require(closing, closing.kind == Kind::RightParen, "')'", operator)?;
        }
        if cpp.diagnostics.sources.in_macro(operator.loc) {
            cpp.diagnostics.warn(
                Warning::ExpansionToDefined,
                operator.loc,
                "this use of \"defined\" may not be portable",
            );
        }
        if name.kind == Kind::MacroName && cpp.has_poison {
            cpp.report_if_forbidden(name);
        }
        let value = Value::truth(cpp.is_defined(name.name()));
        self.advance();
        Some(value)
    }
}
