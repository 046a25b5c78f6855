//! The whole grammar of preprocessing tokens (C23 6.4), one character at a time.
//!
//! The lexer handles the common shapes itself and comes here for the rest: splices inside a token,
//! names that are not ASCII, prefixes, digraphs. Pasting and `_Pragma` use this too, since their
//! text is in no file.

use crate::Kind;
use crate::literal::leading_digits;
use crate::scan::{Syntax, is_blank, is_word_byte};

pub(crate) struct Careful<'a> {
    pub text: &'a [u8],
    pub at: usize,
    pub syntax: Syntax,
    /// The token without splices. In a name, universal character names become UTF-8.
    pub spelling: &'a mut Vec<u8>,
}

/// Longer ones first.
const DIGRAPHS: [(&[u8], Kind); 6] = [
    (b"%:%:", Kind::HashHash),
    (b"%:", Kind::Hash),
    (b"<:", Kind::LeftBracket),
    (b":>", Kind::RightBracket),
    (b"<%", Kind::LeftBrace),
    (b"%>", Kind::RightBrace),
];

pub(crate) fn digraph_of(kind: Kind) -> Option<&'static [u8]> {
    DIGRAPHS.iter().find(|digraph| digraph.1 == kind).map(|digraph| digraph.0)
}

/// The longest punctuator that the three bytes start with, digraphs aside, and its length.
#[inline(always)]
pub(crate) const fn punctuator(bytes: [u8; 3]) -> Option<(Kind, usize)> {
    use Kind::*;
    let (kind, length) = match bytes {
        [b'<', b'<', b'='] => (ShiftLeftEqual, 3),
        [b'>', b'>', b'='] => (ShiftRightEqual, 3),
        [b'.', b'.', b'.'] => (Ellipsis, 3),
        [b'-', b'>', _] => (Arrow, 2),
        [b'+', b'+', _] => (PlusPlus, 2),
        [b'-', b'-', _] => (MinusMinus, 2),
        [b'<', b'<', _] => (ShiftLeft, 2),
        [b'>', b'>', _] => (ShiftRight, 2),
        [b'&', b'&', _] => (AmpAmp, 2),
        [b'|', b'|', _] => (PipePipe, 2),
        [b'#', b'#', _] => (HashHash, 2),
        [b'<', b'=', _] => (LessEqual, 2),
        [b'>', b'=', _] => (GreaterEqual, 2),
        [b'=', b'=', _] => (EqualEqual, 2),
        [b'!', b'=', _] => (BangEqual, 2),
        [b'*', b'=', _] => (StarEqual, 2),
        [b'/', b'=', _] => (SlashEqual, 2),
        [b'%', b'=', _] => (PercentEqual, 2),
        [b'+', b'=', _] => (PlusEqual, 2),
        [b'-', b'=', _] => (MinusEqual, 2),
        [b'&', b'=', _] => (AmpEqual, 2),
        [b'^', b'=', _] => (CaretEqual, 2),
        [b'|', b'=', _] => (PipeEqual, 2),
        [b'(', ..] => (LeftParen, 1),
        [b')', ..] => (RightParen, 1),
        [b'[', ..] => (LeftBracket, 1),
        [b']', ..] => (RightBracket, 1),
        [b'{', ..] => (LeftBrace, 1),
        [b'}', ..] => (RightBrace, 1),
        [b',', ..] => (Comma, 1),
        [b';', ..] => (Semicolon, 1),
        [b':', ..] => (Colon, 1),
        [b'?', ..] => (Question, 1),
        [b'.', ..] => (Dot, 1),
        [b'~', ..] => (Tilde, 1),
        [b'!', ..] => (Bang, 1),
        [b'*', ..] => (Star, 1),
        [b'/', ..] => (Slash, 1),
        [b'%', ..] => (Percent, 1),
        [b'+', ..] => (Plus, 1),
        [b'-', ..] => (Minus, 1),
        [b'<', ..] => (Less, 1),
        [b'>', ..] => (Greater, 1),
        [b'&', ..] => (Amp, 1),
        [b'^', ..] => (Caret, 1),
        [b'|', ..] => (Pipe, 1),
        [b'=', ..] => (Equal, 1),
        [b'#', ..] => (Hash, 1),
        _ => return None,
    };
    Some((kind, length))
}

/// C11 annex D.
fn may_be_in_name(character: char, first: bool) -> bool {
    let code = u32::from(character);
    let combining = matches!(code, 0x300..=0x36f | 0x1dc0..=0x1dff | 0x20d0..=0x20ff | 0xfe20..=0xfe2f);
    let allowed = matches!(code,
        0xa8 | 0xaa | 0xad | 0xaf | 0xb2..=0xb5 | 0xb7..=0xba | 0xbc..=0xbe | 0xc0..=0xd6 | 0xd8..=0xf6
        | 0xf8..=0x167f | 0x1681..=0x180d | 0x180f..=0x1fff | 0x200b..=0x200d | 0x202a..=0x202e | 0x203f..=0x2040
        | 0x2054 | 0x2060..=0x218f | 0x2460..=0x24ff | 0x2776..=0x2793 | 0x2c00..=0x2dff | 0x2e80..=0x2fff
        | 0x3004..=0x3007 | 0x3021..=0x302f | 0x3031..=0xd7ff | 0xf900..=0xfd3d | 0xfd40..=0xfdcf
        | 0xfdf0..=0xfe44 | 0xfe47..=0xfffd);
    let supplementary = (0x1_0000..0xf_0000).contains(&code) && code & 0xffff <= 0xfffd;
    (allowed || supplementary) && !(first && combining)
}

impl Careful<'_> {
    /// The character at `at` after any splices, and the place after it. The text ends in newlines.
    #[inline]
    fn step(&self, mut at: usize) -> (u8, usize) {
        loop {
            let Some(&byte) = self.text.get(at) else { return (b'\n', at) };
            at += 1;
            if byte == b'\\' {
                let blanks = self.text[at..].iter().take_while(|&&byte| is_blank(byte)).count();
                if self.text.get(at + blanks) == Some(&b'\n') {
                    at += blanks + 1;
                    continue;
                }
            }
            return (byte, at);
        }
    }

    #[inline]
    fn peek<const COUNT: usize>(&self) -> [u8; COUNT] {
        let mut at = self.at;
        std::array::from_fn(|_| {
            let byte;
            (byte, at) = self.step(at);
            byte
        })
    }

    #[inline]
    fn take(&mut self, count: usize) {
        for _ in 0..count {
            let byte;
            (byte, self.at) = self.step(self.at);
            self.spelling.push(byte);
        }
    }

    /// Reads the token at `at`, which must not be white space. A word's kind is `Identifier`, and a
    /// number's is `Number`.
    pub fn token(&mut self) -> Kind {
        self.spelling.clear();
        match self.peek() {
            [b'0'..=b'9', _] | [b'.', b'0'..=b'9'] => self.number(),
            [b'"' | b'\'', _] => self.quoted(),
            _ if self.name_character(true) => self.word(),
            _ => self.punctuator(),
        }
    }

    fn name_character(&mut self, first: bool) -> bool {
        let [byte] = self.peek();
        if is_word_byte(byte) || byte == b'$' && self.syntax.dollars {
            self.take(1);
            return true;
        }
        if !matches!(byte, b'\\' | 0x80..) || !self.syntax.extended_names {
            return false;
        }
        let ahead = self.peek::<10>();
        let found = match ahead {
            [b'\\', letter @ (b'u' | b'U'), ref digits @ ..] => {
                let wanted = if letter == b'u' { 4 } else { 8 };
                let (value, count) = leading_digits(digits, 16, wanted);
                char::from_u32(value as u32).filter(|_| count == wanted).map(|character| (character, 2 + wanted))
            }
            _ => first_character(&ahead).map(|character| (character, character.len_utf8())),
        };
        let Some((character, length)) = found.filter(|found| may_be_in_name(found.0, first)) else { return false };
        self.at = (0..length).fold(self.at, |at, _| self.step(at).1);
        self.spelling.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        true
    }

    fn word(&mut self) -> Kind {
        while self.name_character(false) {}
        let [quote @ (b'"' | b'\'')] = self.peek() else { return Kind::Identifier };
        let (prefix, raw) = match self.spelling.strip_suffix(b"R") {
            Some(prefix) if self.syntax.raw_strings && quote == b'"' => (prefix, true),
            _ => (&self.spelling[..], false),
        };
        let is_prefix = match prefix {
            b"" | b"L" => true,
            b"u8" if quote == b'\'' => self.syntax.utf8_characters,
            b"u" | b"U" | b"u8" => self.syntax.unicode_literals,
            _ => false,
        };
        match (is_prefix, raw) {
            (false, _) => Kind::Identifier,
            (true, false) => self.quoted(),
            (true, true) => self.raw_string(),
        }
    }

    fn number(&mut self) -> Kind {
        loop {
            match self.peek() {
                [b'e' | b'E', b'+' | b'-'] => self.take(2),
                [b'p' | b'P', b'+' | b'-'] if self.syntax.binary_exponents => self.take(2),
                [b'\'', next] if self.syntax.digit_separators && is_word_byte(next) => self.take(2),
                [b'.', _] => self.take(1),
                _ if self.name_character(false) => {}
                _ => return Kind::Number,
            }
        }
    }

    /// A literal with no closing quote is one stray token up to the end of its line.
    fn quoted(&mut self) -> Kind {
        let [quote] = self.peek();
        self.take(1);
        loop {
            match self.peek() {
                [b'\n', _] | [b'\r', b'\n'] => return Kind::Stray,
                [b'\\', next] if next != b'\n' => self.take(2),
                [byte, _] => {
                    self.take(1);
                    if byte == quote {
                        return if quote == b'"' { Kind::String } else { Kind::Character };
                    }
                }
            }
        }
    }

    /// GNU's `R"fence(text)fence"`.
    fn raw_string(&mut self) -> Kind {
        self.take(1);
        let rest = &self.text[self.at..];
        let fence = rest.iter().take(16).take_while(|byte| byte.is_ascii_graphic() && !b"()\\".contains(byte)).count();
        let closing = [b")", &rest[..fence], b"\""].concat();
        let found = memchr::memmem::find(rest, &closing).filter(|_| rest.get(fence) == Some(&b'('));
        let Some(length) = found.map(|at| at + closing.len()) else { return Kind::Stray };
        let text = &rest[..length];
        self.spelling.extend((0..length).filter(|&at| !text[at..].starts_with(b"\r\n")).map(|at| text[at]));
        self.at += length;
        Kind::String
    }

    fn punctuator(&mut self) -> Kind {
        let ahead @ [first, second, third, _] = self.peek();
        let digraph = DIGRAPHS.iter().find(|digraph| self.syntax.digraphs && ahead.starts_with(digraph.0));
        let (kind, length) = match digraph {
            Some(&(text, kind)) => (kind, text.len()),
            None if self.syntax.scope && ahead.starts_with(b"::") => (Kind::ColonColon, 2),
            None => punctuator([first, second, third])
                .unwrap_or_else(|| (Kind::Stray, first_character(&ahead).map_or(1, char::len_utf8))),
        };
        self.take(length);
        kind
    }
}

fn first_character(bytes: &[u8]) -> Option<char> {
    bytes.utf8_chunks().next()?.valid().chars().next()
}
