//! From the spelling of a number, a character constant or a string to its value, for `#if` and the
//! parser alike (C23 6.4.4, 6.4.5). The execution character set is UTF-8, and the wide ones are UTF-16 and UTF-32.

use brisk_base::Loc;
use brisk_source::{Diagnostics, Warning};

use crate::{Dialect, Options, Standard};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number<'a> {
    Integer(Integer),
    Float(Float<'a>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Integer {
    /// Unless the suffix is `wb`, this fits in 64 bits: a larger value is reported and cut.
    pub value: u128,
    pub decimal: bool,
    pub unsigned: bool,
    pub width: Width,
    pub imaginary: bool,
}

/// What an integer's suffix asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Width {
    #[default]
    Int,
    Long,
    LongLong,
    BitPrecise,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Float<'a> {
    /// Well formed, decimal or hexadecimal, without the suffix. It may hold digit separators.
    pub digits: &'a str,
    pub suffix: FloatSuffix,
    pub imaginary: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatSuffix {
    Double,
    Float,
    /// `l`, and GNU's `w`.
    LongDouble,
    Float16,
    Float32,
    Float64,
    /// `f128`, and GNU's `q`.
    Float128,
    Float32x,
    Float64x,
}

/// What the prefix of a character constant or a string asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Plain,
    Utf8,
    Utf16,
    Utf32,
    Wide,
}

impl Encoding {
    #[inline]
    pub fn of(spelling: &[u8], short_wchar: bool) -> Encoding {
        match spelling {
            [b'u', b'8', ..] => Encoding::Utf8,
            [b'u', ..] => Encoding::Utf16,
            [b'U', ..] => Encoding::Utf32,
            [b'L', ..] if short_wchar => Encoding::Utf16,
            [b'L', ..] => Encoding::Wide,
            _ => Encoding::Plain,
        }
    }

    /// The size of one element in bytes.
    #[inline]
    pub fn size(self) -> usize {
        match self {
            Encoding::Plain | Encoding::Utf8 => 1,
            Encoding::Utf16 => 2,
            Encoding::Utf32 | Encoding::Wide => 4,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Character {
    /// Extended as the constant's type says.
    pub value: i64,
    pub encoding: Encoding,
}

/// Decodes one literal and reports what is wrong with it. A bad literal still gets some value.
pub(crate) struct Decoder<'a> {
    pub diagnostics: &'a mut Diagnostics,
    pub dialect: Dialect,
    pub loc: Loc,
}

impl Decoder<'_> {
    fn pedantic_before(&mut self, standard: Standard, message: &str) {
        if self.dialect.standard < standard {
            self.diagnostics.warn(Warning::Pedantic, self.loc, message);
        }
    }

    #[cold]
    fn bad_number(&mut self, message: impl std::fmt::Display) -> Number<'static> {
        self.diagnostics.error(self.loc, message);
        Number::Integer(Integer::default())
    }

    #[inline]
    pub fn number<'t>(&mut self, text: &'t [u8]) -> Number<'t> {
        let (radix, start) = match text {
            [b'0', b'x' | b'X', next, ..] if next.is_ascii_hexdigit() || *next == b'.' => (16, 2),
            [b'0', b'b' | b'B', b'0' | b'1', ..] => (2, 2),
            [b'0', _, ..] => (8, 0),
            _ => (10, 0),
        };
        let (mut value, mut too_large, mut largest_digit, mut end) = (0u128, false, 0, start);
        while let Some(&byte) = text.get(end) {
            if let Some(digit) = char::from(byte).to_digit(radix.max(10)) {
                largest_digit = largest_digit.max(digit);
                if value >> 120 != 0 {
                    too_large |= value.checked_mul(radix.into()).and_then(|it| it.checked_add(digit.into())).is_none();
                }
                value = value.wrapping_mul(radix.into()).wrapping_add(digit.into());
            } else if !separates_digits(text, end, radix) {
                break;
            }
            end += 1;
        }
        let mut integer = Integer { value, decimal: radix == 10, ..Integer::default() };
        match (text.get(end), radix) {
            (None, _) => {}
            (Some(b'.' | b'e' | b'E'), 2) => return self.bad_number("invalid prefix \"0b\" for floating constant"),
            (Some(b'.' | b'e' | b'E'), _) | (Some(b'p' | b'P'), 16) => return self.float(text, start, end, radix),
            _ if read_integer_suffix(&text[end..], &mut integer) => self.check_integer_suffix(integer),
            _ => {
                let suffix = String::from_utf8_lossy(&text[end..]);
                return self.bad_number(format_args!("invalid suffix \"{suffix}\" on integer constant"));
            }
        }
        if largest_digit >= radix {
            let base = if radix == 2 { "binary" } else { "octal" };
            return self.bad_number(format_args!("invalid digit \"{largest_digit}\" in {base} constant"));
        }
        if radix == 2 {
            self.pedantic_before(Standard::C23, "binary constants are a C23 feature or GCC extension");
        }
        if integer.width == Width::BitPrecise {
            if too_large {
                return self.bad_number("integer constant is too large for '_BitInt(128)' type");
            }
        } else if too_large || value >> 64 != 0 {
            self.diagnostics.warn(Warning::Extension, self.loc, "integer constant is too large for its type");
            integer.value = (value as u64).into();
        }
        Number::Integer(integer)
    }

    fn check_integer_suffix(&mut self, integer: Integer) {
        if integer.imaginary {
            self.diagnostics.warn(Warning::Pedantic, self.loc, "imaginary constants are a GCC extension");
        }
        match integer.width {
            Width::LongLong if self.dialect.standard < Standard::C99 => {
                self.diagnostics.warn(Warning::LongLong, self.loc, "use of C99 long long integer constant");
            }
            Width::BitPrecise => {
                self.pedantic_before(Standard::C23, "ISO C does not support literal 'wb' suffixes before C23");
            }
            _ => {}
        }
    }

    /// The digits before the point or the exponent are `text[start..end]`.
    fn float<'t>(&mut self, text: &'t [u8], start: usize, mut end: usize, radix: u32) -> Number<'t> {
        let skip_digits = |mut at: usize, radix: u32| {
            while text.get(at).is_some_and(|&byte| char::from(byte).is_digit(radix))
                || separates_digits(text, at, radix)
            {
                at += 1;
            }
            at
        };
        let hexadecimal = radix == 16;
        if text[end] == b'.' {
            end = skip_digits(end + 1, radix.max(10));
            if hexadecimal && end == start + 1 {
                return self.bad_number("no digits in hexadecimal floating constant");
            }
            if text.get(end) == Some(&b'.') {
                return self.bad_number("too many decimal points in number");
            }
        }
        if text.get(end).is_some_and(|byte| byte | 0x20 == if hexadecimal { b'p' } else { b'e' }) {
            let exponent = end + 1 + usize::from(matches!(text.get(end + 1), Some(b'+' | b'-')));
            end = skip_digits(exponent, 10);
            if end == exponent {
                return self.bad_number("exponent has no digits");
            }
        } else if hexadecimal {
            return self.bad_number("hexadecimal floating constants require an exponent");
        }
        if hexadecimal {
            self.pedantic_before(Standard::C99, "use of C99 hexadecimal floating constant");
        }
        let (imaginary, letters) = match &text[end..] {
            [b'i' | b'I' | b'j' | b'J', rest @ ..] | [rest @ .., b'i' | b'I' | b'j' | b'J'] => (true, rest),
            rest => (false, rest),
        };
        let suffix = match letters {
            [] | [b'd' | b'D'] => FloatSuffix::Double,
            [b'f' | b'F'] => FloatSuffix::Float,
            [b'l' | b'L' | b'w' | b'W'] => FloatSuffix::LongDouble,
            b"f16" | b"F16" => FloatSuffix::Float16,
            b"f32" | b"F32" => FloatSuffix::Float32,
            b"f64" | b"F64" => FloatSuffix::Float64,
            b"f128" | b"F128" | b"q" | b"Q" => FloatSuffix::Float128,
            b"f32x" | b"F32x" => FloatSuffix::Float32x,
            b"f64x" | b"F64x" => FloatSuffix::Float64x,
            b"df" | b"dd" | b"dl" | b"DF" | b"DD" | b"DL" => {
                return self.bad_number("decimal floating-point constants are not supported");
            }
            _ => {
                let suffix = String::from_utf8_lossy(&text[end..]);
                return self.bad_number(format_args!("invalid suffix \"{suffix}\" on floating constant"));
            }
        };
        if imaginary {
            self.diagnostics.warn(Warning::Pedantic, self.loc, "imaginary constants are a GCC extension");
        } else if letters.len() > 1 {
            self.pedantic_before(Standard::C23, "non-standard suffix on floating constant");
        } else if !matches!(letters, [] | [b'f' | b'F' | b'l' | b'L']) {
            self.diagnostics.warn(Warning::Pedantic, self.loc, "non-standard suffix on floating constant");
        }
        Number::Float(Float { digits: str::from_utf8(&text[..end]).unwrap_or("0"), suffix, imaginary })
    }

    pub fn character(&mut self, text: &[u8], options: &Options) -> Character {
        let plain = |byte: u8| if options.has_signed_char() { i64::from(byte as i8) } else { byte.into() };
        if let [b'\'', byte, b'\''] = *text {
            return Character { value: plain(byte), encoding: Encoding::Plain };
        }
        let encoding = Encoding::of(text, options.short_wchar);
        let (mut count, mut last, mut packed) = (0, 0, 0u32);
        self.elements(between_quotes(text), encoding, &mut |element| {
            (count, last, packed) = (count + 1, element, packed << 8 | element);
        });
        const TOO_LONG: &str = "character constant too long for its type";
        match (encoding, count) {
            (_, 1) => {}
            (_, 0) => _ = self.diagnostics.error(self.loc, "empty character constant"),
            (Encoding::Plain, 2..=4) => {
                self.diagnostics.warn(Warning::Multichar, self.loc, "multi-character character constant");
            }
            (Encoding::Utf8, _) => _ = self.diagnostics.error(self.loc, TOO_LONG),
            (Encoding::Utf16 | Encoding::Utf32, _) if self.dialect.standard >= Standard::C23 => {
                self.diagnostics.error(self.loc, TOO_LONG);
            }
            _ => _ = self.diagnostics.warn(Warning::Always, self.loc, TOO_LONG),
        }
        let value = match encoding {
            Encoding::Plain if count > 1 => (packed as i32).into(),
            Encoding::Plain => plain(last as u8),
            Encoding::Wide if options.target.wchar_is_signed() => (last as i32).into(),
            _ => last.into(),
        };
        Character { value, encoding }
    }

    /// Appends the string's elements as little-endian bytes, with no terminator.
    pub fn string(&mut self, text: &[u8], encoding: Encoding, out: &mut Vec<u8>) {
        let mut body = between_quotes(text);
        let raw = text[..text.len() - body.len() - 2].ends_with(b"R");
        if raw {
            let fence = body.iter().position(|&byte| byte == b'(').map_or(0, |at| at + 1);
            body = body.get(fence..body.len() - fence).unwrap_or_default();
        }
        let size = encoding.size();
        if size == 1 && (raw || !body.contains(&b'\\')) {
            return out.extend_from_slice(body);
        }
        let mut append = |element: u32| match size {
            1 => out.push(element as u8),
            _ => out.extend_from_slice(&element.to_le_bytes()[..size]),
        };
        if raw { self.plain_text(body, encoding, &mut append) } else { self.elements(body, encoding, &mut append) }
    }

    fn elements(&mut self, mut body: &[u8], encoding: Encoding, emit: &mut impl FnMut(u32)) {
        while let Some(at) = body.iter().position(|&byte| byte == b'\\') {
            self.plain_text(&body[..at], encoding, emit);
            body = self.escape(&body[at + 1..], encoding, emit);
        }
        self.plain_text(body, encoding, emit);
    }

    fn plain_text(&mut self, text: &[u8], encoding: Encoding, emit: &mut impl FnMut(u32)) {
        if encoding.size() == 1 {
            return text.iter().for_each(|&byte| emit(byte.into()));
        }
        match str::from_utf8(text) {
            Ok(text) => text.chars().for_each(|character| encode(character, encoding, emit)),
            Err(_) => {
                self.diagnostics.error(self.loc, "a wide literal holds bytes that are not UTF-8");
                emit(0);
            }
        }
    }

    /// Decodes what follows a backslash, and returns the rest.
    fn escape<'t>(&mut self, text: &'t [u8], encoding: Encoding, emit: &mut impl FnMut(u32)) -> &'t [u8] {
        let Some((&letter, rest)) = text.split_first() else { return text };
        let value = match letter {
            b'\\' | b'\'' | b'"' | b'?' => letter,
            b'a' => 7,
            b'b' => 8,
            b'f' => 12,
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            b'v' => 11,
            b'e' | b'E' | b'(' | b'{' | b'[' | b'%' => {
                let message = format_args!("non-ISO-standard escape sequence, '\\{}'", char::from(letter));
                self.diagnostics.warn(Warning::Pedantic, self.loc, message);
                if letter | 0x20 == b'e' { 27 } else { letter }
            }
            b'0'..=b'7' | b'x' => {
                let (digits, radix, most, base) =
                    if letter == b'x' { (rest, 16, usize::MAX, "hex") } else { (text, 8, 3, "octal") };
                let (value, count) = leading_digits(digits, radix, most);
                let mask = u64::MAX >> (64 - 8 * encoding.size());
                if count == 0 {
                    self.diagnostics.error(self.loc, "\\x used with no following hex digits");
                } else if value > mask {
                    let message = format_args!("{base} escape sequence out of range");
                    self.diagnostics.warn(Warning::Extension, self.loc, message);
                }
                emit((value & mask) as u32);
                return &digits[count..];
            }
            b'u' | b'U' => {
                let (character, length) = self.universal_character(text);
                encode(character, encoding, emit);
                return &text[length..];
            }
            _ => {
                let message = format_args!("unknown escape sequence: '\\{}'", letter.escape_ascii());
                self.diagnostics.warn(Warning::Extension, self.loc, message);
                return text;
            }
        };
        emit(value.into());
        rest
    }

    /// Decodes `uXXXX` or `UXXXXXXXX` at the start of `text`, and says how long it is.
    pub fn universal_character(&mut self, text: &[u8]) -> (char, usize) {
        let wanted = if text[0] == b'u' { 4 } else { 8 };
        let (value, count) = leading_digits(&text[1..], 16, wanted);
        let written = text[..=count].escape_ascii();
        let basic = value < 0xa0 && !matches!(value, 0x24 | 0x40 | 0x60) && self.dialect.standard < Standard::C23;
        let character = char::from_u32(value as u32).filter(|_| !basic);
        if count < wanted {
            self.diagnostics.error(self.loc, format_args!("incomplete universal character name \\{written}"));
        } else if character.is_none() {
            self.diagnostics.error(self.loc, format_args!("\\{written} is not a valid universal character"));
        } else if self.dialect.standard < Standard::C99 {
            self.diagnostics.warn(Warning::Always, self.loc, "universal character names are only valid in C++ and C99");
        }
        (character.unwrap_or('_'), count + 1)
    }
}

/// The value and number of the digits that `text` starts with. Bit 32 stands for all the higher ones.
pub(crate) fn leading_digits(text: &[u8], radix: u32, most: usize) -> (u64, usize) {
    let digits = text.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
    digits.fold((0, 0), |(value, count), digit| {
        let exact = value * u64::from(radix) + u64::from(digit);
        (exact & 0xffff_ffff | u64::from(exact >> 32 != 0) << 32, count + 1)
    })
}

fn separates_digits(text: &[u8], at: usize, radix: u32) -> bool {
    let is_digit = |at: usize| text.get(at).is_some_and(|&byte| char::from(byte).is_digit(radix.max(10)));
    text.get(at) == Some(&b'\'') && is_digit(at.wrapping_sub(1)) && is_digit(at + 1)
}

fn read_integer_suffix(mut text: &[u8], integer: &mut Integer) -> bool {
    loop {
        let no_width = integer.width == Width::Int;
        match text {
            [] => return true,
            [b'u' | b'U', rest @ ..] if !integer.unsigned => (integer.unsigned, text) = (true, rest),
            [b'i' | b'I' | b'j' | b'J', rest @ ..] if !integer.imaginary => (integer.imaginary, text) = (true, rest),
            [b'l', b'l', rest @ ..] | [b'L', b'L', rest @ ..] if no_width => {
                (integer.width, text) = (Width::LongLong, rest)
            }
            [b'w', b'b', rest @ ..] | [b'W', b'B', rest @ ..] if no_width => {
                (integer.width, text) = (Width::BitPrecise, rest)
            }
            [b'l' | b'L', rest @ ..] if no_width => (integer.width, text) = (Width::Long, rest),
            _ => return false,
        }
    }
}

pub(crate) fn between_quotes(text: &[u8]) -> &[u8] {
    let open = text.iter().position(|&byte| byte == b'"' || byte == b'\'').unwrap_or(0);
    text.get(open + 1..text.len().saturating_sub(1)).unwrap_or_default()
}

fn encode(character: char, encoding: Encoding, emit: &mut impl FnMut(u32)) {
    match encoding.size() {
        1 => character.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| emit(byte.into())),
        2 => character.encode_utf16(&mut [0; 2]).iter().for_each(|&half| emit(half.into())),
        _ => emit(character.into()),
    }
}
