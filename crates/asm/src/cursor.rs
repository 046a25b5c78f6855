//! A place in one statement, and the words, strings and punctuation that can be read there. Every
//! reading skips the spaces before what it reads. Copy the cursor to look ahead.

use std::borrow::Cow;

use brisk_object::{Error, is_name_byte};

use crate::Result;

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(text: &'a [u8]) -> Self {
        Self { rest: text }
    }

    /// What is left, from the next byte that is not a space.
    #[inline]
    pub fn rest(&mut self) -> &'a [u8] {
        self.rest = self.rest.trim_ascii_start();
        self.rest
    }

    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        self.rest().first().copied()
    }

    #[inline]
    pub fn is_at_end(&mut self) -> bool {
        self.peek().is_none()
    }

    #[inline]
    pub fn take(&mut self, count: usize) -> &'a [u8] {
        let taken;
        (taken, self.rest) = self.rest.split_at(count);
        taken
    }

    #[inline]
    pub fn take_while(&mut self, belongs: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = self.rest();
        self.take(rest.iter().position(|&byte| !belongs(byte)).unwrap_or(rest.len()))
    }

    pub fn take_rest(&mut self) -> &'a [u8] {
        self.take_while(|_| true).trim_ascii_end()
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.take(is_next.into());
        is_next
    }

    /// Reads this word, in any case, if it is next.
    pub fn eat_word(&mut self, word: &str) -> bool {
        let mut ahead = *self;
        let is_next = ahead.word().eq_ignore_ascii_case(word.as_bytes());
        if is_next {
            *self = ahead;
        }
        is_next
    }

    pub fn expect(&mut self, byte: u8) -> Result {
        if self.eat(byte) { Ok(()) } else { Err(Error::unknown(format!("expected '{}'", char::from(byte)))) }
    }

    pub fn expect_end(&mut self) -> Result {
        if self.is_at_end() {
            Ok(())
        } else {
            Err(Error::unknown(format!("unexpected '{}'", self.take_rest().escape_ascii())))
        }
    }

    /// A name or a number, or nothing.
    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        self.take_while(is_name_byte)
    }

    #[inline]
    pub fn peek_word(mut self) -> &'a [u8] {
        self.word()
    }

    /// Everything up to a comma that is not in quotes.
    pub fn take_item(&mut self) -> &'a [u8] {
        let (rest, mut is_quoted) = (self.rest(), false);
        let is_end = |&byte: &u8| {
            is_quoted ^= byte == b'"';
            byte == b',' && !is_quoted
        };
        self.take(rest.iter().position(is_end).unwrap_or(rest.len()))
    }

    /// A word, or a name in quotes.
    #[inline]
    pub fn name(&mut self) -> Result<Option<Cow<'a, [u8]>>> {
        if self.peek() == Some(b'"') {
            return Ok(Some(self.string()?.into()));
        }
        Ok(Some(self.word()).filter(|word| !word.is_empty()).map(Cow::from))
    }

    pub fn expect_name(&mut self) -> Result<Cow<'a, [u8]>> {
        self.name()?.ok_or_else(|| Error::invalid("expected a name"))
    }

    /// A string in quotes, or else everything up to a comma or a space.
    pub fn loose_name(&mut self) -> Result<Cow<'a, [u8]>> {
        match self.peek() {
            Some(b'"' | b',') | None => self.expect_name(),
            _ => Ok(self.take_while(|byte| byte != b',' && !byte.is_ascii_whitespace()).into()),
        }
    }

    pub fn string(&mut self) -> Result<Vec<u8>> {
        self.expect(b'"')?;
        let mut bytes = Vec::new();
        while self.rest.first() != Some(&b'"') {
            bytes.push(self.character().ok_or_else(|| Error::invalid("a string does not end"))?);
        }
        self.take(1);
        Ok(bytes)
    }

    /// One character of a string, which may be an escape. Spaces count here.
    pub(crate) fn character(&mut self) -> Option<u8> {
        let first = *self.rest.split_off_first()?;
        if first != b'\\' {
            return Some(first);
        }
        let (radix, most) = match self.rest.first()? {
            b'0'..=b'7' => (8, 3),
            b'x' | b'X' => (16, usize::MAX),
            &letter => {
                self.take(1);
                return Some(
                    b"bfnrtv".iter().position(|&known| known == letter).map_or(letter, |at| b"\x08\x0c\n\r\t\x0b"[at]),
                );
            }
        };
        self.take((radix == 16).into());
        let digits = self.rest.iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
        let (count, value) =
            digits.fold((0, 0u32), |(count, value), digit| (count + 1, value.wrapping_mul(radix).wrapping_add(digit)));
        self.take(count);
        Some(value as u8)
    }

    /// How much is left, spaces and all.
    pub(crate) fn remaining(&self) -> usize {
        self.rest.len()
    }
}

/// The word in lower case, or nothing if it is too long to be a mnemonic or a register.
#[inline]
pub fn lower_case<'a>(word: &[u8], buffer: &'a mut [u8]) -> &'a [u8] {
    let Some(lower) = buffer.get_mut(..word.len()) else { return &[] };
    lower.iter_mut().zip(word).for_each(|(lower, byte)| *lower = byte.to_ascii_lowercase());
    lower
}
