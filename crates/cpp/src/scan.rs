//! Moving through text without making tokens: past a comment, to the end of a line, to the next
//! directive. Most of a header is never more than scanned.
//!
//! Reads are not bounds-checked. A file's text is followed by a newline, a zero and padding, and every
//! loop here and in the lexer stops at that zero at the latest.
#![allow(unsafe_code)]

use std::ops::Range;

use brisk_source::View;

use crate::simd::Lanes;

/// What the dialect changes about the shape of tokens.
#[derive(Clone, Copy)]
pub(crate) struct Syntax {
    pub line_comments: bool,
    pub digraphs: bool,
    pub digit_separators: bool,
    /// The prefixes `u`, `U` and `u8`.
    pub unicode_literals: bool,
    pub utf8_characters: bool,
    pub raw_strings: bool,
    /// `0x1p+3` is one token.
    pub binary_exponents: bool,
    /// Names may hold universal character names and UTF-8.
    pub extended_names: bool,
    pub dollars: bool,
    /// `::` is one token.
    pub scope: bool,
}

/// A file's text. It must not outlive the preprocessor that it came from.
#[derive(Clone, Copy)]
pub(crate) struct Scanner {
    pub view: View,
    pub start: usize,
    /// Where the added newline is.
    pub end: usize,
    pub syntax: Syntax,
}

#[inline(always)]
pub(crate) fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | 0x0b | 0x0c)
}

#[inline(always)]
pub(crate) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

impl Scanner {
    #[inline(always)]
    pub fn read<const COUNT: usize>(&self, at: usize) -> [u8; COUNT] {
        debug_assert!(at.wrapping_add(COUNT) <= self.end + View::PADDING);
        // SAFETY: see the top of the file.
        unsafe { self.view.read(at) }
    }

    #[inline(always)]
    pub fn byte(&self, at: usize) -> u8 {
        self.read::<1>(at)[0]
    }

    #[inline(always)]
    pub fn slice(&self, range: Range<usize>) -> &[u8] {
        assert!(self.start <= range.start && range.end <= self.end + 1);
        // SAFETY: the bytes are in the file.
        unsafe { self.view.slice(range) }
    }

    #[inline(always)]
    pub fn lanes(&self, at: usize) -> Lanes {
        Lanes::new(self.read(at))
    }

    /// The first place from `at` on where `test` holds, or some place past the end.
    #[inline(always)]
    pub fn find(&self, at: usize, test: impl Fn(Lanes) -> Lanes) -> usize {
        self.find_pair(at, |lanes, _| test(lanes))
    }

    /// Like `find`, for a test of each byte together with the next.
    #[inline(always)]
    pub fn find_pair(&self, mut at: usize, test: impl Fn(Lanes, Lanes) -> Lanes) -> usize {
        loop {
            let mask = |at| test(self.lanes(at), self.lanes(at + 1)).mask();
            let found = mask(at) | mask(at + 16) << 16;
            if found != 0 {
                return at + found.trailing_zeros() as usize;
            }
            at += 32;
            if at > self.end {
                return at;
            }
        }
    }

    /// Steps over any backslashes at `at` that end their lines.
    #[inline]
    pub fn past_splices(&self, mut at: usize) -> usize {
        while self.byte(at) == b'\\' {
            let mut newline = at + 1;
            while is_blank(self.byte(newline)) {
                newline += 1;
            }
            if self.byte(newline) != b'\n' || newline >= self.end {
                break;
            }
            at = newline + 1;
        }
        at
    }

    /// The backslash that joins the line that ends at `newline` to the next one.
    #[inline(always)]
    fn splice_before(&self, newline: usize) -> Option<usize> {
        let mut at = newline - 1;
        while is_blank(self.byte(at)) {
            at -= 1;
        }
        (self.byte(at) == b'\\').then_some(at)
    }

    /// The place after the comment whose text starts at `body`, if it has an end.
    #[inline]
    pub fn block_comment_end(&self, body: usize) -> Option<usize> {
        let mut at = body + 1;
        loop {
            // Slashes are rarer in comments than stars.
            at = self.find(at, |lanes| lanes.is(b'/'));
            if at >= self.end {
                return None;
            }
            let mut before = at - 1;
            while self.byte(before) == b'\n'
                && let Some(backslash) = self.splice_before(before)
            {
                before = backslash - 1;
            }
            at += 1;
            if self.byte(before) == b'*' && before >= body {
                return Some(at);
            }
        }
    }

    /// The next newline that no backslash hides.
    #[inline]
    pub fn line_comment_end(&self, mut at: usize) -> usize {
        loop {
            at = self.find(at, |lanes| lanes.is(b'\n'));
            if at >= self.end || self.splice_before(at).is_none() {
                return at.min(self.end);
            }
            at += 1;
        }
    }

    /// The place after the comment that the slash at `at` starts, if it does. `Err` is a comment with no end.
    #[inline(always)]
    pub fn comment_end(&self, at: usize) -> Option<Result<usize, usize>> {
        let second = self.past_splices(at + 1);
        match self.byte(second) {
            b'*' => Some(self.block_comment_end(second + 1).ok_or(at)),
            b'/' if self.syntax.line_comments => Some(Ok(self.line_comment_end(second))),
            _ => None,
        }
    }

    /// The place after the literal that opens at `open`, or the end of the line.
    fn quoted_end(&self, open: usize) -> usize {
        let quote = self.byte(open);
        if quote == b'\'' && self.syntax.digit_separators {
            let in_number = |&at: &usize| is_word_byte(self.byte(at)) || matches!(self.byte(at), b'\'' | b'.');
            let first = (self.start..open).rev().take_while(in_number).last();
            if first.is_some_and(|first| self.byte(first).is_ascii_digit()) {
                return open + 1;
            }
        }
        let mut at = open + 1;
        loop {
            at = self.past_splices(at);
            match self.byte(at) {
                b'\n' => return at,
                b'\\' => at = self.past_splices(at + 1).min(self.end - 1),
                byte if byte == quote => return at + 1,
                _ => {}
            }
            at += 1;
        }
    }

    /// The newline that ends the logical line. `Err` is where a comment with no end starts.
    #[inline]
    pub fn line_end(&self, mut at: usize) -> Result<usize, usize> {
        loop {
            at = self.find(at, |lanes| lanes.is(b'\n').or(lanes.is(b'/')).or(lanes.is(b'"')).or(lanes.is(b'\'')));
            at = match self.byte(at) {
                _ if at >= self.end => return Ok(self.end),
                b'\n' if self.splice_before(at).is_none() => return Ok(at),
                b'\n' => at + 1,
                b'/' => self.comment_end(at).unwrap_or(Ok(at + 1))?,
                _ => self.quoted_end(at),
            };
        }
    }

    /// The first place from `at` on that is not a blank, a splice or a comment.
    #[inline]
    pub fn past_blanks(&self, mut at: usize) -> Result<usize, usize> {
        loop {
            let next = match self.byte(at) {
                byte if is_blank(byte) => at + 1,
                b'\\' => self.past_splices(at),
                b'/' => self.comment_end(at).unwrap_or(Ok(at))?,
                _ => at,
            };
            if next == at {
                return Ok(at);
            }
            at = next;
        }
    }

    /// From the newline at `at`, finds the next directive and returns the place after its `#`.
    pub fn next_directive(&self, mut at: usize) -> Result<Option<usize>, usize> {
        loop {
            // A line with none of these can neither be a directive nor hide one.
            let found = self.find_pair(at, |first, second| {
                let starts_pair = first.is(b'/').or(first.is(b'%'));
                first.is(b'#').or(starts_pair.and(second.is(b'*').or(second.is(b':')).or(second.is(b'\\'))))
            });
            if found >= self.end {
                return Ok(None);
            }
            let mut newline = found;
            loop {
                let newlines = self.lanes(newline.wrapping_sub(16)).is(b'\n').mask() as u16;
                newline -= 16.min(1 + newlines.leading_zeros() as usize);
                if newlines != 0 && (newline == at || self.splice_before(newline).is_none()) {
                    break;
                }
            }
            let first = self.past_blanks(newline + 1)?;
            match self.byte(first) {
                b'#' => return Ok(Some(first + 1)),
                b'%' if self.syntax.digraphs && self.byte(self.past_splices(first + 1)) == b':' => {
                    return Ok(Some(self.past_splices(first + 1) + 1));
                }
                _ => at = self.line_end(first)?,
            }
        }
    }
}
