//! Lexing 64 bytes at a time with AVX2, with no branch that depends on what kind a token is.
//!
//! A lexer that goes token by token spends most of its time recovering from mispredicted branches.
//! Here three bit masks say where the words and the white space of a block are, and from them follows
//! where each token starts. One loop makes all the punctuators, one the numbers and one the words; a
//! token's place in the output is the number of starts before it.
//!
//! The block is cut short before anything unusual, such as a comment, a string or a `#`, and the
//! ordinary lexer takes one token. On SQLite this is three times as fast as that lexer alone.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use brisk_base::{Loc, ShortName};

use crate::careful::punctuator;
use crate::lex::{KEEP, quick_number};
use crate::scan::Scanner;
use crate::{Kind, Preprocessor, Token};

/// The bytes in a block, and so the most tokens that it can hold.
pub(crate) const BLOCK: usize = 64;

/// The bytes that can continue a punctuator, one for each column of [`PAIRS`].
const SECONDS: &[u8] = b" =>+-<&|*/.:%0";

static COLUMNS: [u8; 256] = {
    let mut columns = [0; 256];
    let mut column = 0;
    while column < SECONDS.len() {
        columns[SECONDS[column] as usize] = column as u8;
        column += 1;
    }
    columns.split_at_mut(b'0' as usize).1.split_at_mut(10).0.copy_from_slice(&[SECONDS.len() as u8 - 1; 10]);
    columns
};

/// By first byte and column, the punctuator and whether it is two bytes long; `Stray` where it is unusual.
static PAIRS: [[(Kind, bool); 16]; 256] = {
    let mut pairs = [[(Kind::Stray, false); 16]; 256];
    let mut index = 0;
    while index < 128 * SECONDS.len() {
        let (first, column) = (index / SECONDS.len(), index % SECONDS.len());
        let bytes = [first as u8, SECONDS[column], 0];
        let unusual = matches!(
            bytes,
            [b'#', ..]
                | [b'/', b'*' | b'/', _]
                | [b'.', b'.' | b'0', _]
                | [b'<', b':' | b'%', _]
                | [b':' | b'%', b':' | b'>', _]
        );
        if let (Some((kind, length)), false) = (punctuator(bytes), unusual) {
            pairs[first][column] = (kind, length == 2);
        }
        index += 1;
    }
    pairs
};

/// Proof that this processor has the instructions.
#[derive(Clone, Copy)]
pub(crate) struct Bulk(());

impl Bulk {
    pub fn detect() -> Option<Bulk> {
        let present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt");
        present.then_some(Bulk(()))
    }

    /// Lexes from `at` into the stream from `count` on, up to something unusual or the last block that
    /// there is room for. Returns the place after the last token, and the new count.
    #[inline(always)]
    pub fn lex(self, cpp: &mut Preprocessor, at: usize, count: usize) -> (usize, usize) {
        // SAFETY: `detect` has found the instructions.
        unsafe { lex(&mut cpp.names, cpp.text, &mut cpp.stream.tokens, at, count) }
    }
}

#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
fn lex(
    names: &mut brisk_base::Names,
    text: Scanner,
    out: &mut [Token],
    mut at: usize,
    mut count: usize,
) -> (usize, usize) {
    while let Some(room) = out[count..].first_chunk_mut::<{ BLOCK + 2 }>() {
        let (length, tokens, unusual) = block(names, &text, at, room);
        (at, count) = (at + length, count + tokens);
        if unusual {
            break;
        }
    }
    (at, count)
}

/// The masks of the bytes of words, of digits and of white space.
#[target_feature(enable = "avx2")]
#[inline]
fn classify(text: &Scanner, at: usize) -> [u64; 3] {
    let half = |at: usize| {
        let bytes: __m256i = bytemuck::cast(text.read::<32>(at));
        let within = |bytes, first: u8, last: u8| {
            let shifted = _mm256_add_epi8(bytes, _mm256_set1_epi8((127 - last) as i8));
            _mm256_cmpgt_epi8(shifted, _mm256_set1_epi8((126 - (last - first)) as i8))
        };
        let letters = within(_mm256_or_si256(bytes, _mm256_set1_epi8(0x20)), b'a', b'z');
        let digits = within(bytes, b'0', b'9');
        let words =
            _mm256_or_si256(_mm256_or_si256(letters, digits), _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(b'_' as i8)));
        // Each white space character is at the index of its own low four bits.
        let table: __m256i = bytemuck::cast([*b" \0\0\0\0\0\0\0\0\t\n\x0b\x0c\r\0\0"; 2]);
        let spaces = _mm256_cmpeq_epi8(_mm256_shuffle_epi8(table, bytes), bytes);
        let mask = |lanes| u64::from(_mm256_movemask_epi8(lanes) as u32);
        [mask(words), mask(digits), mask(spaces)]
    };
    let (low, high) = (half(at), half(at + 32));
    [low[0] | high[0] << 32, low[1] | high[1] << 32, low[2] | high[2] << 32]
}

/// Lexes the block at `at`, where no token is under way. Returns the bytes used, the tokens made, and
/// whether the next token is for the ordinary lexer.
#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
#[inline]
fn block(
    names: &mut brisk_base::Names,
    text: &Scanner,
    at: usize,
    out: &mut [Token; BLOCK + 2],
) -> (usize, usize, bool) {
    let [words, digits, spaces] = classify(text, at);
    let word_starts = words & !(words << 1);
    let below = |mask: u64, place: u32| _bzhi_u64(mask, place);
    let mut put = |starts: u64, place: u32, token: Token| {
        out[below(starts, place).count_ones() as usize] = token.with_space((spaces << 1) >> place & 1 != 0);
    };

    // The second byte of a pair makes a token too, in the place of the next one, which overwrites it.
    let mut starts = word_starts | !(words | spaces);
    let (mut rest, mut limit) = (!(words | spaces), BLOCK as u32 - 1);
    while rest != 0 {
        let place = rest.trailing_zeros();
        let start = at + place as usize;
        let (kind, is_pair) = PAIRS[text.byte(start) as usize][COLUMNS[text.byte(start + 1) as usize] as usize % 16];
        if kind == Kind::Stray {
            limit = place;
            break;
        }
        put(starts, place, Token::new(kind, 0, Loc(start as u32)));
        starts &= !((2 * u64::from(is_pair)) << place);
        rest &= rest - 1;
    }
    let seconds = !(words | spaces | starts);
    limit = limit.min((seconds & seconds >> 1).trailing_zeros());

    let mut rest = below(word_starts & digits, limit);
    while rest != 0 {
        let place = rest.trailing_zeros();
        let (start, length) = (at + place as usize, (words >> place).trailing_ones() as usize);
        if length == 1 && text.byte(start + 1) != b'.' {
            put(starts, place, Token::new(Kind::Integer, u32::from(text.byte(start) - b'0'), Loc(start as u32)));
            rest &= rest - 1;
            continue;
        }
        match quick_number(text, start) {
            Some((token, end)) if end == start + length => put(starts, place, token),
            _ => limit = limit.min(place),
        }
        rest &= rest - 1;
    }

    // Whatever is at the limit may belong to the token that touches it, so that one is left too.
    let mut taken = below(starts, limit);
    if taken == 0 {
        return (0, 0, true);
    }
    let mut end = limit;
    if (spaces << 1) >> limit & 1 == 0 {
        end = taken.ilog2();
        taken = below(taken, end);
    }

    let mut rest = taken & word_starts & !digits;
    while rest != 0 {
        let place = rest.trailing_zeros();
        let (start, length) = (at + place as usize, (words >> place).trailing_ones() as usize);
        let (name, tag) = if length <= ShortName::MOST {
            let keep: [u8; 32] = KEEP[32 - length..][..32].try_into().unwrap_or_default();
            let padded = _mm256_and_si256(bytemuck::cast(text.read::<32>(start)), bytemuck::cast(keep));
            let significant: __m256i = bytemuck::cast(ShortName::SIGNIFICANT);
            let same = |other: &[u8; 32]| {
                _mm256_testz_si256(_mm256_xor_si256(padded, bytemuck::cast(*other)), significant) != 0
            };
            names.intern_short_by(ShortName(bytemuck::cast(padded)), same)
        } else {
            let name = names.intern(text.slice(start..start + length));
            (name, names.tag(name))
        };
        put(starts, place, Token::word(name, tag, Loc(start as u32)));
        rest &= rest - 1;
    }
    let used = BLOCK - below(!spaces, end).leading_zeros() as usize;
    (used, taken.count_ones() as usize, limit < BLOCK as u32 - 1 || taken == 0)
}
