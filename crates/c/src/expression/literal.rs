//! Constants (C17 6.4.4) and string literals (C17 6.4.5): their types and their storage.

use std::hash::BuildHasher;

use brisk_base::FxBuildHasher;
use brisk_cpp::literal::{Encoding, Float, FloatSuffix, Integer, Number, Width};
use brisk_symbols::{Data, SymbolTable};
use hashbrown::HashTable;

use crate::prelude::*;

/// Equal strings share a symbol.
#[derive(Default)]
pub struct Strings {
    /// Each with its hash.
    table: HashTable<(u32, SymbolId)>,
    pieces: Vec<Token>,
    bytes: Vec<u8>,
}

fn contents(symbols: &SymbolTable, symbol: SymbolId) -> &[u8] {
    symbols[symbol].data.as_ref().map_or(&[], |data| &data.bytes)
}

/// Spreads a short hash over the bits that the table looks at.
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Parser {
    pub(super) fn number(&mut self, token: Token) -> Operand {
        let long_double = self.unit.target.long_double();
        let (ty, value, imaginary) = match self.pp.number(token) {
            Number::Integer(integer) => {
                (self.integer_type(integer, token.loc), integer.value as i128, integer.imaginary)
            }
            Number::Float(Float { digits, suffix, imaginary }) => {
                let ty = match suffix {
                    FloatSuffix::Double => Type::F64,
                    FloatSuffix::Float => Type::F32,
                    FloatSuffix::LongDouble => LONG_DOUBLE,
                    FloatSuffix::Float16 => Type::F16,
                    FloatSuffix::Float32 => FLOAT32,
                    FloatSuffix::Float64 => FLOAT64,
                    FloatSuffix::Float128 => Type::F128,
                    FloatSuffix::Float32x => FLOAT32X,
                    FloatSuffix::Float64x => FLOAT64X,
                };
                let format = if let TypeKind::Float(format) = self.unit.types.kind(ty) { format } else { long_double };
                let bits =
                    if digits.contains('\'') { format.parse(&digits.replace('\'', "")) } else { format.parse(digits) };
                if bits.is_none_or(|bits| bits == format.infinity()) {
                    warning!(self, Overflow, token.loc, "floating constant exceeds the range of {}", ty);
                }
                (ty, bits.unwrap_or(format.infinity()) as i128, imaginary)
            }
        };
        let real = self.constant(ty, value, token.loc);
        if !imaginary {
            return real;
        }
        let (zero, complex) = (self.body.constant(ty, 0), self.complex_type(ty));
        self.intrinsic(complex, Intrinsic::Compose, &[zero, real.expr], token.loc)
    }

    /// The value of a decimal or hexadecimal constant that has no suffix, about which there is nothing to report.
    #[inline]
    pub(crate) fn plain_integer(&self, token: Token) -> Option<u128> {
        if token.kind == Kind::Integer {
            return Some(token.integer().into());
        }
        let [b'0', b'x' | b'X', digits @ ..] = &*self.pp.spelling(token) else { return None };
        let add_digit = |value: u64, &digit: &u8| Some(value << 4 | u64::from(char::from(digit).to_digit(16)?));
        digits.iter().try_fold(0, add_digit).filter(|_| (1..=16).contains(&digits.len())).map(u128::from)
    }

    /// The first type that holds the value, of those that the suffix and the base allow (C17 6.4.4.1p5).
    fn integer_type(&mut self, integer: Integer, loc: Loc) -> Type {
        let bits = 128 - integer.value.leading_zeros() as u16;
        let may_be_unsigned = integer.unsigned || !integer.decimal;
        let (signed, unsigned) = match integer.width {
            Width::BitPrecise => {
                let bits = (bits + u16::from(!integer.unsigned)).max(2 - u16::from(integer.unsigned));
                if bits > 128 {
                    error!(self, loc, "integer constant is too large for '_BitInt(128)'");
                }
                return self.integer_of_width(bits.min(128), !integer.unsigned, true);
            }
            Width::Int if bits < 32 && !integer.unsigned => return INT,
            Width::Int if bits <= 32 && may_be_unsigned => return Type::U32,
            Width::Int | Width::Long => (Type::I64, Type::U64),
            Width::LongLong => (LONG_LONG, UNSIGNED_LONG_LONG),
        };
        if bits < 64 && !integer.unsigned {
            return signed;
        }
        if may_be_unsigned {
            return unsigned;
        }
        warning!(self, Extension, loc, "integer constant is so large that it is unsigned");
        if self.standard >= Standard::C99 { Type::I128 } else { unsigned }
    }

    fn element_type(&self, encoding: Encoding) -> Type {
        match encoding {
            Encoding::Utf8 if self.standard >= Standard::C23 => Type::U8,
            Encoding::Plain | Encoding::Utf8 => CHAR,
            Encoding::Utf16 => Type::U16,
            Encoding::Utf32 => Type::U32,
            Encoding::Wide if self.unit.target.wchar_is_signed() => INT,
            Encoding::Wide => Type::U32,
        }
    }

    pub(super) fn character(&mut self, token: Token) -> Operand {
        let character = self.pp.character(token);
        let ty = if character.encoding == Encoding::Plain { INT } else { self.element_type(character.encoding) };
        self.constant(ty, character.value.into(), token.loc)
    }

    /// Joins adjacent string literals into the buffer, with no terminator.
    fn concatenate(&mut self) -> Encoding {
        let mut encoding = Encoding::Plain;
        self.expressions.strings.pieces.clear();
        self.expressions.strings.bytes.clear();
        if !self.at(Kind::String) {
            self.expected("a string literal");
        }
        while self.at(Kind::String) {
            let piece = self.take();
            match self.pp.encoding(piece) {
                Encoding::Plain => {}
                own if encoding == Encoding::Plain || encoding == own => encoding = own,
                _ => error!(self, piece.loc, "concatenation of string literals with different prefixes"),
            }
            self.expressions.strings.pieces.push(piece);
        }
        let strings = &mut self.expressions.strings;
        for &piece in &strings.pieces {
            self.pp.string(piece, encoding, &mut strings.bytes);
        }
        encoding
    }

    /// Reads a string that is not an expression, as in `asm` and in attributes.
    pub(crate) fn plain_string(&mut self) -> &[u8] {
        let loc = self.token.loc;
        if self.concatenate().size() != 1 {
            error!(self, loc, "a wide string is invalid in this context");
        }
        &self.expressions.strings.bytes
    }

    /// Reads a string as a name.
    pub(crate) fn interned_string(&mut self) -> Name {
        self.plain_string();
        self.pp.names.intern(&self.expressions.strings.bytes)
    }

    /// Reads a string of any encoding for a message.
    pub(crate) fn message_string(&mut self) -> String {
        let step = self.concatenate().size();
        let bytes: Vec<u8> = self.expressions.strings.bytes.iter().copied().step_by(step).collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub(super) fn string_expression(&mut self) -> Operand {
        let loc = self.token.loc;
        let encoding = self.concatenate();
        let limit = if self.standard >= Standard::C99 { 4095_usize } else { 509 };
        if self.expressions.strings.bytes.len() > limit * encoding.size() {
            warning!(
                self,
                OverlengthStrings,
                loc,
                "string is longer than the {} characters that ISO C requires",
                limit
            );
        }
        let qualifiers = if self.enabled(Warning::WriteStrings) { Qualifiers::CONST } else { Qualifiers::empty() };
        self.buffered_string(self.element_type(encoding).with(qualifiers), loc).in_form(Form::String)
    }

    /// An array of constant characters with this text.
    pub(crate) fn string_of(&mut self, text: &[u8], loc: Loc) -> Operand {
        text.clone_into(&mut self.expressions.strings.bytes);
        self.buffered_string(CHAR.with(Qualifiers::CONST), loc)
    }

    fn buffered_string(&mut self, element: Type, loc: Loc) -> Operand {
        let (unit, Strings { table, bytes, .. }) = (&mut self.unit, &mut self.expressions.strings);
        let width = unit.types.size(element);
        bytes.resize(bytes.len() + width as usize, 0);
        let hash = (FxBuildHasher.hash_one(&bytes[..]) >> 16) as u32;
        let is_same = |&(known, symbol): &(u32, SymbolId)| {
            known == hash
                && contents(&unit.symbols, symbol) == &bytes[..]
                && unit.types.kind(unit.symbol_type(symbol)) == TypeKind::Array(element)
        };
        let symbol = match table.find(spread(hash), is_same) {
            Some(&(_, symbol)) => symbol,
            None => {
                let (data, size) = (Data { bytes: bytes.clone(), references: Vec::new() }, bytes.len() as u64);
                let ty = unit.types.array_of(element, ArrayLength::Fixed(size / width));
                let symbol = unit.add_symbol(Symbol::constant(data, size, width), ty);
                table.insert_unique(spread(hash), (hash, symbol), |&(hash, _)| spread(hash));
                symbol
            }
        };
        self.node(self.unit.symbol_type(symbol), ExprKind::Global(symbol), loc).with(Traits::LVALUE)
    }

    /// `__func__` (C17 6.4.2.2), and GNU C's other names for it.
    pub(crate) fn function_name(&mut self, token: Token) -> Operand {
        let text = match self.function.name {
            Some(name) => self.pp.names.bytes(name).to_vec(),
            None if token.kind == Kind::PrettyFunction => b"top level".to_vec(),
            None => Vec::new(),
        };
        if self.function.name.is_none() && token.kind != Kind::Identifier {
            warning!(self, Extension, token.loc, "{} is not defined outside of function scope", token.name());
        } else if self.pedantic() && self.pp.names.bytes(token.name()) == b"__func__" {
            self.requires(Standard::C99, token.loc, "'__func__'");
        }
        self.string_of(&text, token.loc)
    }
}
