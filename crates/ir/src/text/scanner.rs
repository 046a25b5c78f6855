//! The words, numbers and strings of IR text. A line ends an item, and a semicolon starts a comment.

use std::fmt;

use super::{Words, is_word_byte};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    /// The offset in bytes where reading stopped.
    pub offset: usize,
    /// Counted from one.
    pub line: usize,
    pub message: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for ParseError {}

pub(super) type Parsed<T> = Result<T, ParseError>;

#[derive(Clone, Copy)]
pub(super) struct Scanner<'t> {
    text: &'t str,
    rest: &'t str,
}

impl<'t> Scanner<'t> {
    pub fn new(text: &'t str) -> Self {
        let mut scanner = Scanner { text, rest: text.trim_start_matches('\u{feff}') };
        scanner.advance(0);
        while scanner.eat("\n") {}
        scanner
    }

    /// Steps over `length` bytes, and the blanks and comment after them.
    fn advance(&mut self, length: usize) {
        self.rest = self.rest[length..].trim_start_matches([' ', '\t', '\r']);
        if self.rest.starts_with(';') {
            self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
        }
    }

    pub fn error(&self, message: String) -> ParseError {
        let offset = self.text.len() - self.rest.len();
        ParseError { offset, line: self.text[..offset].matches('\n').count() + 1, message }
    }

    pub fn expected(&self, what: &str) -> ParseError {
        let found = self.rest.lines().next().and_then(|line| line.split_whitespace().next());
        let found = found.map_or("the end of the line".to_owned(), |found| format!("'{}'", found.escape_debug()));
        self.error(format!("expected {what}, found {found}"))
    }

    pub fn at_end(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn at_line_end(&self) -> bool {
        self.at_end() || self.at("\n")
    }

    pub fn end_line(&mut self) -> Parsed<()> {
        if !self.at_line_end() {
            return Err(self.expected("the end of the line"));
        }
        while self.eat("\n") {}
        Ok(())
    }

    /// Empty if no word comes next.
    pub fn peek_word(&self) -> &'t str {
        &self.rest[..self.rest.bytes().take_while(|&byte| is_word_byte(byte)).count()]
    }

    /// Whether this whole word, or this punctuation, comes next.
    pub fn at(&self, token: &str) -> bool {
        if token.bytes().all(is_word_byte) { self.peek_word() == token } else { self.rest.starts_with(token) }
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.at(token);
        if found {
            self.advance(token.len());
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("'{token}'"))) }
    }

    /// Takes the next word if `read` makes something of it.
    pub fn eat_with<T>(&mut self, read: impl FnOnce(&'t str) -> Option<T>) -> Option<T> {
        let word = Some(self.peek_word()).filter(|word| !word.is_empty())?;
        read(word).inspect(|_| self.advance(word.len()))
    }

    pub fn eat_one_of<T: Copy>(&mut self, words: Words<T>) -> Option<T> {
        self.eat_with(|word| words.iter().find(|(its, _)| *its == word).map(|&(_, item)| item))
    }

    pub fn eat_named<T: Copy>(&mut self, all: &[T], name: fn(T) -> &'static str) -> Option<T> {
        self.eat_with(|word| all.iter().copied().find(|&item| name(item) == word))
    }

    pub fn eat_flag<T: bitflags::Flags>(&mut self) -> Option<T> {
        self.eat_with(|word| T::from_name(&word.to_uppercase()))
    }

    pub fn word(&mut self) -> Parsed<&'t str> {
        self.eat_with(Some).ok_or_else(|| self.expected("a name"))
    }

    pub fn at_number(&self) -> bool {
        self.rest.trim_start_matches('-').starts_with(|first: char| first.is_ascii_digit())
    }

    /// An integer, or the bits of a float.
    pub fn number<T: TryFrom<i128>>(&mut self) -> Parsed<T> {
        let negative = self.eat("-");
        let read = |word: &str| {
            let bits = if let Some(digits) = word.strip_prefix("0x") {
                u128::from_str_radix(digits, 16).ok()? as i128
            } else if let Some(digits) = word.strip_suffix('f') {
                return Some((digits.parse::<f32>().ok()?.to_bits() as i32 | i32::from(negative) << 31).into());
            } else if word.contains('.') {
                return Some((word.parse::<f64>().ok()?.to_bits() as i64 | i64::from(negative) << 63).into());
            } else {
                word.parse().ok()?
            };
            Some(if negative { bits.wrapping_neg() } else { bits })
        };
        self.eat_with(|word| T::try_from(read(word)?).ok()).ok_or_else(|| self.expected("a number in range"))
    }

    /// The number after `keyword`.
    pub fn number_after<T: TryFrom<i128>>(&mut self, keyword: &str) -> Parsed<T> {
        self.expect(keyword)?;
        self.number()
    }

    /// `align` and a power of two, as its logarithm.
    pub fn alignment(&mut self) -> Parsed<u8> {
        let align: u32 = self.number_after("align")?;
        let log2 = align.is_power_of_two().then(|| align.ilog2() as u8);
        log2.ok_or_else(|| self.error(format!("{align} is not a power of two")))
    }

    pub fn string(&mut self) -> Parsed<Vec<u8>> {
        let mut rest = self.rest.strip_prefix('"').ok_or_else(|| self.expected("a string"))?.as_bytes();
        let mut bytes = Vec::new();
        let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
        loop {
            let (byte, length) = match *rest {
                [b'"', ..] => break,
                [b'\\', b'x', high, low, ..] => (digit(high).zip(digit(low)).map(|(high, low)| high << 4 | low), 4),
                [b'\\', b'n', ..] => (Some(b'\n'), 2),
                [b'\\', b'r', ..] => (Some(b'\r'), 2),
                [b'\\', b't', ..] => (Some(b'\t'), 2),
                [b'\\', byte @ (b'\\' | b'"' | b'\''), ..] => (Some(byte), 2),
                [] | [b'\\' | b'\n', ..] => (None, 0),
                [byte, ..] => (Some(byte), 1),
            };
            bytes.push(byte.ok_or_else(|| self.error("the string is malformed".to_owned()))?);
            rest = &rest[length..];
        }
        self.advance(self.rest.len() - rest.len() + 1);
        Ok(bytes)
    }
}
