//! Expressions. Most are a number, or a symbol and a number, and are folded as they are read. What
//! cannot be is kept as a tree and evaluated once the labels have their addresses.

use brisk_object::{Error, RelocationKind};

use crate::symbols::Definition;
use crate::{Assembler, Cursor, Result};

/// What follows `@` after a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Suffix {
    None,
    Plt,
    GotRelative,
    Got,
    FromGot,
    PltFromGot,
    TlsGeneral,
    TlsModule,
    TlsModuleOffset,
    TlsGotOffset,
    TlsOffset,
    Size,
    // The rest are Apple's.
    TlsVariable,
    Page,
    InPage,
    GotPage,
    GotInPage,
    TlsVariablePage,
    TlsVariableInPage,
}

impl Suffix {
    const NAMES: [(&str, Suffix); 18] = [
        ("plt", Suffix::Plt),
        ("gotpcrel", Suffix::GotRelative),
        ("got", Suffix::Got),
        ("gotoff", Suffix::FromGot),
        ("pltoff", Suffix::PltFromGot),
        ("tlsgd", Suffix::TlsGeneral),
        ("tlsld", Suffix::TlsModule),
        ("dtpoff", Suffix::TlsModuleOffset),
        ("gottpoff", Suffix::TlsGotOffset),
        ("tpoff", Suffix::TlsOffset),
        ("size", Suffix::Size),
        ("tlvp", Suffix::TlsVariable),
        ("page", Suffix::Page),
        ("pageoff", Suffix::InPage),
        ("gotpage", Suffix::GotPage),
        ("gotpageoff", Suffix::GotInPage),
        ("tlvppage", Suffix::TlsVariablePage),
        ("tlvppageoff", Suffix::TlsVariableInPage),
    ];

    /// The relocation for a field that would be of the kind `plain` without the suffix.
    pub fn relocation(self, plain: RelocationKind) -> Result<RelocationKind> {
        use RelocationKind::*;
        let [narrow, wide] = match self {
            Suffix::None => return Ok(plain),
            Suffix::Plt => [Plt32, None],
            Suffix::GotRelative => [Got, Got64],
            Suffix::Got => [GotEntry32, GotEntry64],
            Suffix::FromGot => [None, FromGot64],
            Suffix::PltFromGot => [None, PltFromGot64],
            Suffix::TlsGeneral => [TlsGeneral, None],
            Suffix::TlsModule => [TlsModule, None],
            Suffix::TlsModuleOffset => [TlsModuleOffset32, TlsModuleOffset64],
            Suffix::TlsGotOffset => [TlsGotOffset, None],
            Suffix::TlsOffset => [TlsOffset32, TlsOffset64],
            Suffix::Size => [Size32, Size64],
            Suffix::TlsVariable => [TlsVariable, None],
            _ => [None, None],
        };
        match plain.as_plain() {
            Some((4, _)) if narrow != None => Ok(narrow),
            Some((8, _)) if wide != None => Ok(wide),
            _ => Err(Error::invalid("the relocation does not fit a field of this size")),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Base {
    Zero,
    Symbol(u32),
    Node(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Expression {
    pub(crate) base: Base,
    pub addend: i64,
    pub suffix: Suffix,
}

impl Expression {
    #[inline]
    pub const fn constant(addend: i64) -> Self {
        Self { base: Base::Zero, addend, suffix: Suffix::None }
    }

    pub(crate) const fn symbol(symbol: u32) -> Self {
        Self { base: Base::Symbol(symbol), ..Self::constant(0) }
    }

    #[inline]
    pub fn as_constant(&self) -> Option<i64> {
        (self.base == Base::Zero).then_some(self.addend)
    }

    #[inline]
    pub fn plus(self, number: i64) -> Self {
        Self { addend: self.addend.wrapping_add(number), ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operator {
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    Or,
    And,
    Xor,
    OrNot,
    Add,
    Subtract,
    /// True if the order is one of less, equal and greater, by bits 0 to 2.
    Compare(u8),
    Both,
    Either,
}

pub(crate) struct Node(Operator, Expression, Expression);

/// The rank of `+` and `-`.
const SUM: u8 = 4;
const DEEPEST: u32 = 400;

/// The next operator, with its length and its rank. In GNU as the bitwise operators bind tighter than `+`.
fn operator(text: &[u8]) -> Option<(Operator, usize, u8)> {
    use Operator::*;
    Some(match text {
        [b'|', b'|', ..] => (Either, 2, 1),
        [b'&', b'&', ..] => (Both, 2, 2),
        [b'<', b'<', ..] => (ShiftLeft, 2, 6),
        [b'>', b'>', ..] => (ShiftRight, 2, 6),
        [b'=', b'=', ..] => (Compare(0b010), 2, 3),
        [b'!', b'=', ..] | [b'<', b'>', ..] => (Compare(0b101), 2, 3),
        [b'<', b'=', ..] => (Compare(0b011), 2, 3),
        [b'>', b'=', ..] => (Compare(0b110), 2, 3),
        [b'<', ..] => (Compare(0b001), 1, 3),
        [b'>', ..] => (Compare(0b100), 1, 3),
        [b'+', ..] => (Add, 1, SUM),
        [b'-', ..] => (Subtract, 1, SUM),
        [b'|', ..] => (Or, 1, 5),
        [b'&', ..] => (And, 1, 5),
        [b'^', ..] => (Xor, 1, 5),
        [b'!', ..] => (OrNot, 1, 5),
        [b'*', ..] => (Multiply, 1, 6),
        [b'/', ..] => (Divide, 1, 6),
        [b'%', ..] => (Remainder, 1, 6),
        _ => return None,
    })
}

fn compute(operator: Operator, left: i64, right: i64) -> Result<i64> {
    let count = u32::try_from(right).unwrap_or(u32::MAX);
    Ok(match operator {
        Operator::Divide | Operator::Remainder if right == 0 => return Err(Error::invalid("division by zero")),
        Operator::Multiply => left.wrapping_mul(right),
        Operator::Divide => left.wrapping_div(right),
        Operator::Remainder => left.wrapping_rem(right),
        Operator::ShiftLeft => left.unbounded_shl(count),
        Operator::ShiftRight => (left as u64).unbounded_shr(count) as i64,
        Operator::Or => left | right,
        Operator::And => left & right,
        Operator::Xor => left ^ right,
        Operator::OrNot => left | !right,
        Operator::Add => left.wrapping_add(right),
        Operator::Subtract => left.wrapping_sub(right),
        Operator::Compare(orders) => -i64::from(orders >> (left.cmp(&right) as i8 + 1) & 1),
        Operator::Both => (left != 0 && right != 0).into(),
        Operator::Either => (left != 0 || right != 0).into(),
    })
}

/// Reads a word that is a number, as C writes it or in binary.
pub(crate) fn number(word: &[u8]) -> Option<u128> {
    let (radix, mut digits) = match word {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'b' | b'B', digits @ ..] => (2, digits),
        [b'0', ..] => (8, word),
        _ => (10, word),
    };
    while let [rest @ .., b'u' | b'U' | b'l' | b'L'] = digits {
        digits = rest;
    }
    let add =
        |value: u128, &digit| value.checked_mul(radix as u128)?.checked_add(char::from(digit).to_digit(radix)?.into());
    digits.iter().try_fold(0, add).filter(|_| !digits.is_empty())
}

/// `plus - minus + addend`, where the symbols are labels or undefined.
#[derive(Clone, Copy, Default)]
pub(crate) struct Value {
    pub plus: Option<u32>,
    pub minus: Option<u32>,
    pub addend: i64,
}

impl Value {
    pub fn as_constant(&self) -> Option<i64> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.addend)
    }
}

impl Assembler<'_> {
    pub fn expression(&mut self, cursor: &mut Cursor) -> Result<Expression> {
        self.operation(cursor, 0, 0)
    }

    /// What can stand between two `+` signs.
    pub fn term(&mut self, cursor: &mut Cursor) -> Result<Expression> {
        self.operation(cursor, SUM, 0)
    }

    /// An expression whose value must be known already.
    pub fn constant(&mut self, cursor: &mut Cursor) -> Result<i64> {
        self.expression(cursor)?.as_constant().ok_or_else(|| Error::unknown("expected a constant"))
    }

    pub fn sum(&mut self, left: Expression, right: Expression, subtracts: bool) -> Result<Expression> {
        self.combine(if subtracts { Operator::Subtract } else { Operator::Add }, left, right)
    }

    /// Reads operands joined by operators that rank above `rank`.
    fn operation(&mut self, cursor: &mut Cursor, rank: u8, depth: u32) -> Result<Expression> {
        let mut left = self.operand(cursor, depth)?;
        while let Some((operator, length, rank)) = operator(cursor.rest()).filter(|found| found.2 > rank) {
            cursor.take(length);
            let right = self.operation(cursor, rank, depth + 1)?;
            left = self.combine(operator, left, right)?;
        }
        Ok(left)
    }

    fn operand(&mut self, cursor: &mut Cursor, depth: u32) -> Result<Expression> {
        if depth > DEEPEST {
            return Err(Error::invalid("the expression is nested too deeply"));
        }
        let (operator, constant) = match cursor.peek() {
            Some(b'(') => {
                cursor.take(1);
                let inside = self.operation(cursor, 0, depth + 1)?;
                return cursor.expect(b')').map(|()| inside);
            }
            Some(b'+') => (Operator::Add, 0),
            Some(b'-') => (Operator::Subtract, 0),
            Some(b'~') => (Operator::Xor, -1),
            Some(b'!') => (Operator::Compare(0b010), 0),
            Some(b'0'..=b'9') => return self.numeral(cursor.word()),
            _ => return self.named(cursor),
        };
        cursor.take(1);
        let operand = self.operand(cursor, depth + 1)?;
        let value = self.combine(operator, Expression::constant(constant), operand)?;
        // A comparison gives minus one, but `!` gives one.
        if operator == Operator::Compare(0b010) { self.sum(Expression::constant(0), value, true) } else { Ok(value) }
    }

    fn numeral(&mut self, word: &[u8]) -> Result<Expression> {
        match (number(word).map(u64::try_from), word) {
            (Some(Ok(value)), _) => Ok(Expression::constant(value as i64)),
            (None, [digits @ .., direction @ (b'b' | b'f')]) if digits.iter().all(u8::is_ascii_digit) => {
                self.numbered_label(digits, *direction == b'f').map(Expression::symbol)
            }
            _ => Err(Error::unknown(format!("'{}' is not a number of 64 bits", word.escape_ascii()))),
        }
    }

    fn named(&mut self, cursor: &mut Cursor) -> Result<Expression> {
        let name = cursor.name()?.ok_or_else(|| Error::unknown("expected an expression"))?;
        let symbol = if matches!(*name, [b'.' | b'$']) { self.label_here() } else { self.symbol(&name) };
        if cursor.eat(b'@') {
            let found = Suffix::NAMES.iter().find(|(name, _)| cursor.eat_word(name));
            let suffix = found.ok_or_else(|| Error::unknown("unknown relocation"))?.1;
            return Ok(Expression { suffix, ..Expression::symbol(symbol) });
        }
        Ok(match self.symbols.definitions[symbol as usize] {
            Definition::Equal(value) if value.base == Base::Zero => value,
            _ => Expression::symbol(symbol),
        })
    }

    fn combine(&mut self, operator: Operator, left: Expression, right: Expression) -> Result<Expression> {
        let suffix = if left.suffix == Suffix::None { right.suffix } else { left.suffix };
        let distance = || Some(self.fixed_distance(left.base, right.base)?.wrapping_add(left.addend));
        Ok(match (operator, left.as_constant(), right.as_constant()) {
            (_, Some(left), Some(right)) => Expression::constant(compute(operator, left, right)?),
            (Operator::Add, Some(number), _) => right.plus(number),
            (Operator::Add, _, Some(number)) => left.plus(number),
            (Operator::Subtract, _, Some(number)) => left.plus(number.wrapping_neg()),
            _ => match distance()
                .filter(|_| matches!(operator, Operator::Subtract | Operator::Compare(_)) && suffix == Suffix::None)
            {
                Some(left) => Expression::constant(compute(operator, left, right.addend)?),
                None => {
                    self.nodes.push(Node(operator, left, right));
                    Expression { base: Base::Node(self.nodes.len() as u32 - 1), addend: 0, suffix }
                }
            },
        })
    }

    /// The value with the gaps as they are sized now.
    pub(crate) fn evaluate(&self, expression: Expression) -> Result<Value> {
        self.evaluate_within(expression, 0, &mut 100_000)
    }

    fn evaluate_within(&self, expression: Expression, depth: u32, steps: &mut u32) -> Result<Value> {
        *steps = steps
            .checked_sub(1)
            .filter(|_| depth < DEEPEST)
            .ok_or_else(|| Error::invalid("a symbol is defined in terms of itself"))?;
        let mut value = match expression.base {
            Base::Zero => Value::default(),
            Base::Symbol(symbol) => match self.symbols.definitions[symbol as usize] {
                Definition::Equal(meaning) => self.evaluate_within(meaning, depth + 1, steps)?,
                _ => Value { plus: Some(symbol), ..Value::default() },
            },
            Base::Node(node) => {
                let Node(operator, left, right) = self.nodes[node as usize];
                self.apply(
                    operator,
                    self.evaluate_within(left, depth + 1, steps)?,
                    self.evaluate_within(right, depth + 1, steps)?,
                )?
            }
        };
        value.addend = value.addend.wrapping_add(expression.addend);
        Ok(value)
    }

    fn apply(&self, operator: Operator, left: Value, right: Value) -> Result<Value> {
        let (mut pluses, mut minuses) = ([left.plus, right.plus], [left.minus, right.minus]);
        let unfit = || Error::unknown("the expression is neither a constant nor an address");
        match operator {
            Operator::Add => {}
            Operator::Subtract | Operator::Compare(_) => std::mem::swap(&mut pluses[1], &mut minuses[1]),
            _ if left.as_constant().and(right.as_constant()).is_none() => return Err(unfit()),
            _ => {}
        }
        let mut left_number = left.addend;
        for (plus, minus) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let addresses = pluses[plus]
                .and_then(|plus| self.address_of(plus))
                .zip(minuses[minus].and_then(|minus| self.address_of(minus)));
            let distance = addresses.filter(|(to, from)| to.0 == from.0).map(|(to, from)| to.1.wrapping_sub(from.1));
            if let Some(distance) = distance.or((pluses[plus] == minuses[minus]).then_some(0)) {
                left_number = left_number.wrapping_add_unsigned(distance);
                (pluses[plus], minuses[minus]) = (None, None);
            }
        }
        let only = |[first, second]: [Option<u32>; 2]| {
            if first.and(second).is_some() { Err(unfit()) } else { Ok(first.or(second)) }
        };
        let value =
            Value { plus: only(pluses)?, minus: only(minuses)?, addend: compute(operator, left_number, right.addend)? };
        if matches!(operator, Operator::Compare(_)) && value.as_constant().is_none() { Err(unfit()) } else { Ok(value) }
    }
}
