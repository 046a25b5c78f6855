//! Reads a statement's operands. A word may be a register, a condition, the name of a barrier or a symbol,
//! and only the instruction can tell. So each operand keeps its text, to be read again once a row asks.

use brisk_asm::{Assembler, Cursor, Expression, Result, lower_case};
use brisk_object::Error;
use smallvec::SmallVec;

use super::operators::Operator;
use crate::{Mem, Modifier, Reg, Size, Update};

/// A vector register has no size where Apple's syntax has put that on the mnemonic.
#[derive(Clone, Copy)]
pub(super) enum Form {
    Register(Reg, Option<Size>),
    Lane(Reg, Option<Size>, u8),
    List {
        first: Reg,
        count: u8,
        size: Option<Size>,
        lane: Option<u8>,
    },
    /// `offset` is there if it is no plain number, and `has_amount` if the index has one, if only zero.
    Address {
        address: Mem,
        offset: Option<(Operator, Expression)>,
        has_amount: bool,
    },
    Modifier(Modifier, u8),
    Other,
}

pub(super) struct Written<'a> {
    pub text: &'a [u8],
    pub form: Form,
    value: Option<(Operator, Expression)>,
}

pub(super) type Operands<'a> = SmallVec<[Written<'a>; 5]>;

impl Written<'_> {
    /// It is read only once, since that may define labels.
    pub fn value(&mut self, assembler: &mut Assembler) -> Result<(Operator, Expression)> {
        if let Some(value) = self.value {
            return Ok(value);
        }
        let mut cursor = Cursor::new(self.text.strip_prefix(b"=").unwrap_or(self.text));
        let value = Operator::read(assembler, &mut cursor)?;
        cursor.expect_end().map(|()| *self.value.insert(value))
    }
}

pub(super) fn arrangement(name: &[u8]) -> Option<Size> {
    Size::ALL[Size::B as usize..].iter().copied().find(|size| size.name().as_bytes().eq_ignore_ascii_case(name))
}

/// `v0` has no size.
pub(super) fn machine_register(name: &[u8]) -> Option<(Reg, Option<Size>)> {
    let mut buffer = [0; 3];
    let (register, size) = match lower_case(name, &mut buffer) {
        b"sp" => (Reg::SP, Size::X),
        b"wsp" => (Reg::SP, Size::W),
        b"xzr" => (Reg::ZR, Size::X),
        b"wzr" => (Reg::ZR, Size::W),
        b"fp" => (Reg::FP, Size::X),
        b"lr" => (Reg::LR, Size::X),
        b"ip0" => (Reg::x(16), Size::X),
        b"ip1" => (Reg::x(17), Size::X),
        [letter, digits @ ..] => {
            let number = match *digits {
                [digit @ b'0'..=b'9'] => digit - b'0',
                [tens @ b'1'..=b'3', digit @ b'0'..=b'9'] => (tens - b'0') * 10 + (digit - b'0'),
                _ => return None,
            };
            match (letter, number) {
                (b'w', ..31) => (Reg::x(number), Size::W),
                (b'x', ..31) => (Reg::x(number), Size::X),
                (b'v', ..32) => return Some((Reg::v(number), None)),
                (_, ..32) => (Reg::v(number), arrangement(&[*letter])?),
                _ => return None,
            }
        }
        [] => return None,
    };
    Some((register, Some(size)))
}

/// A register by any of its names.
pub(super) fn register(assembler: &Assembler, name: &[u8]) -> Option<(Reg, Option<Size>)> {
    machine_register(name).or_else(|| machine_register(assembler.register_named(name)?))
}

/// The same with the arrangement after it, and whether it is written as a vector.
fn arranged(assembler: &Assembler, word: &[u8]) -> Option<(Reg, Option<Size>, bool)> {
    let mut parts = word.splitn(2, |&byte| byte == b'.');
    match (register(assembler, parts.next()?)?, parts.next()) {
        ((register, None), Some(name)) => Some((register, Some(arrangement(name)?), true)),
        ((register, size), None) => Some((register, size, size.is_none())),
        _ => None,
    }
}

pub(super) fn read<'a>(assembler: &mut Assembler, cursor: &mut Cursor<'a>) -> Result<Operands<'a>> {
    let mut operands = Operands::new();
    while !cursor.is_at_end() {
        if !operands.is_empty() {
            cursor.expect(b',')?;
        }
        let start = cursor.rest();
        let form = match cursor.peek() {
            Some(b'[') => address(assembler, cursor)?,
            Some(b'{') => list(assembler, cursor)?,
            _ => simple(assembler, &mut Cursor::new(cursor.take_item()), operands.len() >= 2)?,
        };
        let text = start[..start.len() - cursor.rest().len()].trim_ascii_end();
        operands.push(Written { text, form, value: None });
    }
    Ok(operands)
}

fn small_number(assembler: &mut Assembler, cursor: &mut Cursor) -> Result<u8> {
    cursor.eat(b'#');
    assembler.constant(cursor)?.try_into().map_err(|_| Error::invalid("the number is out of range"))
}

fn lane(assembler: &mut Assembler, cursor: &mut Cursor) -> Result<Option<u8>> {
    let read =
        |cursor: &mut Cursor| small_number(assembler, cursor).and_then(|lane| cursor.expect(b']').map(|()| lane));
    cursor.eat(b'[').then_some(cursor).map(read).transpose()
}

/// A lane may be written with the arrangement of its whole register.
fn lane_size(size: Size) -> Size {
    if size >= Size::V4B { size } else { Size::scalar(1 << size.lane_log2()) }
}

/// With its amount, if it has one. No space need come before that.
fn modifier(assembler: &mut Assembler, cursor: &mut Cursor) -> Result<Option<(Modifier, Option<u8>)>> {
    let mut ahead = *cursor;
    let name = ahead.take_while(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    let found = Modifier::ALL.into_iter().find(|modifier| modifier.name().as_bytes().eq_ignore_ascii_case(name));
    let Some(modifier) = found else { return Ok(None) };
    let has_amount = !modifier.is_extension() || !matches!(ahead.peek(), None | Some(b']'));
    *cursor = ahead;
    Ok(Some((modifier, has_amount.then(|| small_number(assembler, cursor)).transpose()?)))
}

fn simple(assembler: &mut Assembler, cursor: &mut Cursor, may_be_modifier: bool) -> Result<Form> {
    if may_be_modifier && let Some((modifier, amount)) = modifier(assembler, cursor)? {
        return cursor.expect_end().map(|()| Form::Modifier(modifier, amount.unwrap_or(0)));
    }
    let Some((register, size, is_vector)) = arranged(assembler, cursor.word()) else { return Ok(Form::Other) };
    let form = match lane(assembler, cursor)? {
        Some(lane) if is_vector => Form::Lane(register, size.map(lane_size), lane),
        None if !is_vector || size.is_none_or(Size::has_lanes) => Form::Register(register, size),
        _ => Form::Other,
    };
    Ok(if cursor.is_at_end() { form } else { Form::Other })
}

fn list(assembler: &mut Assembler, cursor: &mut Cursor) -> Result<Form> {
    let fault = || Error::invalid("expected up to four vector registers in a row");
    let member = |cursor: &mut Cursor| arranged(assembler, cursor.word()).filter(|found| found.2).ok_or_else(fault);
    cursor.take(1);
    let ((first, size, _), mut count) = (member(cursor)?, 1);
    while !cursor.eat(b'}') {
        let is_range = cursor.eat(b'-');
        if !is_range {
            cursor.expect(b',')?;
        }
        let (next, next_size, _) = member(cursor)?;
        let place = next.number().wrapping_sub(first.number()) % 32;
        if next_size != size || place >= 4 || place < count || place > count && !is_range {
            return Err(fault());
        }
        count = place + 1;
    }
    let lane = lane(assembler, cursor)?;
    Ok(Form::List { first, count, size: if lane.is_some() { size.map(lane_size) } else { size }, lane })
}

fn address(assembler: &mut Assembler, cursor: &mut Cursor) -> Result<Form> {
    let fault = || Error::unknown("the address is not valid");
    cursor.take(1);
    let Some((base, Some(Size::X))) = register(assembler, cursor.word()) else { return Err(fault()) };
    let (mut address, mut offset, mut has_amount) = (Mem::at(base, 0), None, false);
    let is_closed = cursor.eat(b']');
    if cursor.eat(b',') {
        if let Some((index, size)) = register(assembler, cursor.peek_word()) {
            cursor.word();
            address.index = index;
            if cursor.eat(b',') {
                let (extension, amount) = modifier(assembler, cursor)?.ok_or_else(fault)?;
                (address.extension, address.shift, has_amount) = (extension, amount.unwrap_or(0), amount.is_some());
            }
            if size != Some(if address.extension.is_narrow() { Size::W } else { Size::X }) {
                return Err(fault());
            }
        } else {
            let (operator, value) = Operator::read(assembler, cursor)?;
            match value.as_constant().filter(|_| operator == Operator::NONE) {
                Some(number) => address.displacement = number.try_into().map_err(|_| fault())?,
                None => offset = Some((operator, value)),
            }
        }
        if is_closed {
            address.update = Update::After;
        } else {
            cursor.expect(b']')?;
            address.update = if cursor.eat(b'!') { Update::Before } else { Update::None };
        }
    } else if !is_closed {
        return Err(fault());
    }
    Ok(Form::Address { address, offset, has_amount })
}
