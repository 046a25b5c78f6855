//! Reads the operands of an instruction, in AT&T's syntax or in Intel's, into one form.

use brisk_asm::{Assembler, Cursor, Expression, Result};
use brisk_object::Error;
use smallvec::SmallVec;

use super::lower_case;
use crate::encode::decoration;
use crate::print::{LEGACY_NAMES, SEGMENT_NAMES, SIZE_NAMES};
use crate::table::Class;
use crate::{Reg, Size};

#[derive(Clone, Copy, Default)]
pub(super) struct Syntax {
    pub is_intel: bool,
    pub has_bare_registers: bool,
}

type Sized = (Reg, Size);

#[derive(Clone, Copy)]
pub(super) struct Address {
    pub base: Option<Sized>,
    pub index: Option<Sized>,
    pub scale_log2: u8,
    pub segment: Option<Reg>,
    pub displacement: Expression,
    /// What Intel's `ptr` says.
    pub bytes: Option<u8>,
    /// It is only an expression, so it can be the target of a branch.
    pub is_bare: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Written {
    Register(Reg, Size),
    Memory(Address),
    Immediate(Expression),
}

#[derive(Clone, Default)]
pub(super) struct Statement {
    /// In Intel's order.
    pub operands: SmallVec<[Written; 4]>,
    /// The mask, the broadcast and the rounding, as an instruction has them.
    pub decorations: u8,
    /// The number in `{1to8}`, or zero.
    pub broadcast_count: u8,
    /// `{sae}`, as opposed to a rounding mode.
    pub only_suppresses: bool,
}

pub(super) fn register_named(name: &[u8]) -> Option<Sized> {
    let mut buffer = [0; 5];
    let name = lower_case(name, &mut buffer);
    let legacy =
        |stem: &[u8]| LEGACY_NAMES.iter().position(|known| known.as_bytes() == stem).map(|number| Reg(number as u32));
    let numbered = |digits: &[u8], first: Reg, count: u32| {
        let number = match *digits {
            [ones @ b'0'..=b'9'] => ones - b'0',
            [tens @ b'1'..=b'9', ones @ b'0'..=b'9'] => (tens - b'0') * 10 + (ones - b'0'),
            _ => return None,
        };
        (u32::from(number) < count).then_some(Reg(first.0 + u32::from(number)))
    };
    Some(match name {
        [b'r', b'8' | b'9' | b'1', .., last] | [b'r', last @ (b'8' | b'9')] => {
            let size = b"bwd".iter().position(|letter| letter == last);
            let digits = &name[1..name.len() - usize::from(size.is_some())];
            (numbered(digits, Reg(0), 16).filter(|&register| register >= Reg::R8)?, Size::ALL[size.unwrap_or(3)])
        }
        b"rip" => (Reg::RIP, Size::Qword),
        b"eip" => (Reg::RIP, Size::Dword),
        b"st" => (Reg::ST0, Size::Xmm),
        [_, b's'] => {
            (Reg(Reg::ES.0 + SEGMENT_NAMES.iter().position(|known| known.as_bytes() == name)? as u32), Size::Word)
        }
        [b'r', stem @ ..] => (legacy(stem)?, Size::Qword),
        [b'e', stem @ ..] => (legacy(stem)?, Size::Dword),
        [length @ b'x'..=b'z', b'm', b'm', digits @ ..] => {
            (numbered(digits, Reg::XMM0, 32)?, Size::ALL[usize::from(length - b'x') + 4])
        }
        [b'm', b'm', digits @ ..] => (numbered(digits, Reg::MM0, 8)?, Size::Qword),
        [b'k', digits @ ..] => (numbered(digits, Reg::K0, 8)?, Size::Qword),
        [b'c', b'r', digits @ ..] => (numbered(digits, Reg::CR0, 16)?, Size::Qword),
        [b'd', b'r', digits @ ..] => (numbered(digits, Reg::DR0, 16)?, Size::Qword),
        [letter, b'l'] => (legacy(&[*letter, b'x'])?, Size::Byte),
        [letter, b'h'] => (Reg(Reg::AH.0 + legacy(&[*letter, b'x'])?.0), Size::Byte),
        [stem @ .., b'l'] => (legacy(stem).filter(|&register| register >= Reg::RSP)?, Size::Byte),
        _ => (legacy(name)?, Size::Word),
    })
}

pub(super) struct Parser<'p, 'a, 't> {
    pub syntax: Syntax,
    pub assembler: &'p mut Assembler<'a>,
    pub cursor: &'p mut Cursor<'t>,
}

impl Address {
    fn new() -> Self {
        Self {
            base: None,
            index: None,
            scale_log2: 0,
            segment: None,
            displacement: Expression::constant(0),
            bytes: None,
            is_bare: true,
        }
    }

    fn scale_by(&mut self, scale: Option<i64>) -> Result {
        let log2 = [1, 2, 4, 8].iter().position(|&known| Some(known) == scale);
        self.scale_log2 = log2.ok_or_else(|| Error::invalid("the scale must be 1, 2, 4 or 8"))? as u8;
        Ok(())
    }

    fn check(&self) -> Result {
        let is_base = |(register, size): Sized| (register.is_general() || register == Reg::RIP) && size >= Size::Dword;
        let is_index = |(register, size): Sized| {
            let base = self.base.unwrap_or((Reg::RAX, size));
            base.0 != Reg::RIP
                && (register.is_vector()
                    || register.is_general() && register != Reg::RSP && size >= Size::Dword && size == base.1)
        };
        if self.base.is_none_or(is_base) && self.index.is_none_or(is_index) {
            Ok(())
        } else {
            Err(Error::unknown("these registers cannot make an address"))
        }
    }
}

impl Parser<'_, '_, '_> {
    pub fn operands(mut self) -> Result<Statement> {
        let mut statement = Statement::default();
        let mut has_more = !self.cursor.is_at_end();
        while has_more {
            if self.cursor.peek() != Some(b'{') {
                let operand =
                    if self.syntax.is_intel { self.intel_operand(&mut statement)? } else { self.att_operand()? };
                if let Written::Memory(address) = &operand {
                    address.check()?;
                }
                statement.operands.push(operand);
            }
            while self.cursor.eat(b'{') {
                self.decoration(&mut statement)?;
            }
            has_more = self.cursor.eat(b',');
        }
        if !self.syntax.is_intel {
            statement.operands.reverse();
        }
        Ok(statement)
    }

    /// Reads a register, if one is next.
    fn register(&mut self) -> Result<Option<Sized>> {
        let mut ahead = *self.cursor;
        let is_marked = ahead.eat(b'%');
        if !is_marked && !self.syntax.has_bare_registers && !self.assembler.has_named_registers() {
            return Ok(None);
        }
        let word = ahead.word();
        let found = match self.assembler.register_named(word) {
            Some(text) if !is_marked => text.get(1..).and_then(register_named),
            _ => register_named(word).filter(|_| is_marked || self.syntax.has_bare_registers),
        };
        let Some((mut register, size)) = found else {
            return if is_marked {
                Err(Error::unknown(format!("unknown register '{}'", word.escape_ascii())))
            } else {
                Ok(None)
            };
        };
        *self.cursor = ahead;
        if register == Reg::ST0 && self.cursor.eat(b'(') {
            let depth = u8::try_from(self.assembler.constant(self.cursor)?).ok().filter(|&depth| depth < 8);
            register = Reg::st(depth.ok_or_else(|| Error::invalid("the x87 stack has eight registers"))?);
            self.cursor.expect(b')')?;
        }
        Ok(Some((register, size)))
    }

    /// Reads a register that is an operand, or else any segment before an address.
    fn register_or_segment(&mut self, address: &mut Address) -> Result<Option<Written>> {
        match self.register()? {
            Some((register, _)) if Class::of(register) == Class::Segment && self.cursor.eat(b':') => {
                (address.segment, address.is_bare) = (Some(register), false);
                Ok(None)
            }
            register => Ok(register.map(|(register, size)| Written::Register(register, size))),
        }
    }

    fn att_operand(&mut self) -> Result<Written> {
        if self.cursor.eat(b'$') {
            return self.assembler.expression(self.cursor).map(Written::Immediate);
        }
        let mut address = Address { is_bare: !self.cursor.eat(b'*'), ..Address::new() };
        if let Some(register) = self.register_or_segment(&mut address)? {
            return Ok(register);
        }
        let start = *self.cursor;
        let has_no_displacement =
            self.cursor.eat(b'(') && (self.cursor.peek() == Some(b',') || self.register()?.is_some());
        *self.cursor = start;
        if !has_no_displacement {
            address.displacement = self.assembler.expression(self.cursor)?;
        }
        if self.cursor.eat(b'(') {
            (address.base, address.is_bare) = (self.register()?, false);
            if self.cursor.eat(b',') {
                address.index = self.register()?;
                self.cursor.eat(b',');
                if self.cursor.peek() != Some(b')') {
                    address.scale_by(self.assembler.expression(self.cursor)?.as_constant())?;
                }
            }
            self.cursor.expect(b')')?;
        }
        // The port of `in` and `out` may be written as if it were an address.
        Ok(if address.base == Some((Reg::RDX, Size::Word)) {
            Written::Register(Reg::RDX, Size::Word)
        } else {
            Written::Memory(address)
        })
    }

    fn intel_operand(&mut self, statement: &mut Statement) -> Result<Written> {
        let mut address = Address::new();
        if self.cursor.eat_word("offset") {
            _ = self.cursor.eat_word("flat") && self.cursor.eat(b':');
            return self.assembler.expression(self.cursor).map(Written::Immediate);
        }
        self.cursor.eat_word("short");
        // gcc puts the whole operand of an indirect branch in brackets.
        let mut ahead = *self.cursor;
        let is_wrapped = ahead.eat(b'[');
        let size = SIZE_NAMES.iter().find(|(name, _)| ahead.eat_word(name));
        let is_broadcast = size.is_some() && ahead.eat_word("bcst");
        if let Some(&(_, bytes)) = size.filter(|_| is_broadcast || ahead.eat_word("ptr")) {
            (*self.cursor, address.bytes, address.is_bare) = (ahead, Some(bytes), false);
            statement.decorations |= if is_broadcast { decoration::EMBEDDED } else { 0 };
        }
        if let Some(register) = self.register_or_segment(&mut address)? {
            return Ok(register);
        }
        let has_brackets = self.cursor.rest().iter().take_while(|&&byte| byte != b',').any(|&byte| byte == b'[');
        self.intel_sum(&mut address)?;
        if address.bytes.is_some()
            && address.segment.is_none()
            && !has_brackets
            && address.displacement.as_constant().is_some()
        {
            return Err(Error::unknown("a number cannot have a size"));
        }
        if is_wrapped && address.bytes.is_some() {
            self.cursor.expect(b']')?;
        }
        if matches!(address.index, Some((Reg::RSP, _))) && address.scale_log2 == 0 {
            std::mem::swap(&mut address.base, &mut address.index);
        }
        let is_number = address.is_bare && address.displacement.as_constant().is_some();
        Ok(if is_number { Written::Immediate(address.displacement) } else { Written::Memory(address) })
    }

    /// An address is a sum of registers and numbers, in which a bracket is much the same as a plus sign.
    fn intel_sum(&mut self, address: &mut Address) -> Result {
        let (mut depth, mut subtracts) = (0, false);
        loop {
            while self.cursor.eat(b'[') {
                (depth, address.is_bare) = (depth + 1, false);
            }
            let start = *self.cursor;
            let scale = str::from_utf8(self.cursor.word())
                .ok()
                .and_then(|word| word.parse().ok())
                .filter(|_| self.cursor.eat(b'*'));
            let mut register = if scale.is_some() { self.register()? } else { None };
            let mut scale = scale.filter(|_| register.is_some());
            if register.is_none() {
                *self.cursor = start;
                register = self.register()?;
            }
            match register {
                None => {
                    let term = self.assembler.term(self.cursor)?;
                    address.displacement = self.assembler.sum(address.displacement, term, subtracts)?;
                }
                Some((segment, _)) if Class::of(segment) == Class::Segment && self.cursor.eat(b':') => {
                    address.segment = Some(segment);
                    continue;
                }
                Some(_) if subtracts || depth == 0 => return Err(Error::unknown("a register cannot be used here")),
                Some(found) => {
                    if self.cursor.eat(b'*') {
                        scale = Some(self.assembler.term(self.cursor)?.as_constant().unwrap_or(0));
                    }
                    let is_index = scale.is_some() || address.base.is_some() || found.0.is_vector();
                    if is_index {
                        address.scale_by(scale.or(Some(1)))?;
                    }
                    if if is_index { &mut address.index } else { &mut address.base }.replace(found).is_some() {
                        return Err(Error::invalid("the address has too many registers"));
                    }
                }
            }
            while depth > 0 && self.cursor.eat(b']') {
                depth -= 1;
            }
            subtracts = self.cursor.eat(b'-');
            if !subtracts && !self.cursor.eat(b'+') && self.cursor.peek() != Some(b'[') {
                return if depth == 0 { Ok(()) } else { self.cursor.expect(b']') };
            }
        }
    }

    /// Reads what follows `{`.
    fn decoration(&mut self, statement: &mut Statement) -> Result {
        let unknown = || Error::unknown("unknown text in braces");
        statement.decorations |= match self.register()? {
            Some((mask, _)) if Class::of(mask) == Class::Mask && mask != Reg::K0 => mask.number(),
            Some(_) => return Err(unknown()),
            None => match self.cursor.take_while(|byte| byte != b'}').trim_ascii_end() {
                b"z" => decoration::ZEROING,
                b"sae" => {
                    statement.only_suppresses = true;
                    decoration::EMBEDDED
                }
                [b'r', mode, b'-', b's', b'a', b'e'] => {
                    let mode = b"nduz".iter().position(|known| known == mode).ok_or_else(unknown)?;
                    decoration::EMBEDDED | (mode as u8) << decoration::ROUNDING_SHIFT
                }
                [b'1', b't', b'o', digits @ ..] => {
                    statement.broadcast_count = String::from_utf8_lossy(digits).parse().map_err(|_| unknown())?;
                    decoration::EMBEDDED
                }
                _ => return Err(unknown()),
            },
        };
        self.cursor.expect(b'}')
    }
}
