//! From text to tokens, for the shapes that nearly all tokens have. A word is measured, padded, hashed
//! and compared with vector operations, and its tag in the interner gives its kind, macro or not.
//! Anything unusual is left to [`Careful`].

use brisk_base::{Loc, Name, Names, ShortName};
use brisk_source::{Sources, Warning};

use crate::careful::{Careful, punctuator};
use crate::scan::{Scanner, is_blank};
use crate::simd::Lanes;
use crate::token::{DIGRAPH, IN_TEXT, PAYLOAD_LIMIT};
use crate::{Input, Kind, Preprocessor, Standard, Token, words};

#[derive(Clone, Copy)]
enum Class {
    Word,
    Digit,
    /// A punctuator that starts no longer one.
    Single,
    Operator,
    Blank,
    Newline,
    Slash,
    Quote,
    Other,
}

static CLASSES: [(Class, Kind); 256] = {
    let mut classes = [(Class::Other, Kind::Stray); 256];
    let mut byte = 0;
    while byte < 128 {
        let class = match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => Class::Word,
            b'0'..=b'9' => Class::Digit,
            b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',' | b';' | b'?' | b'~' => Class::Single,
            b'!' | b'%' | b'&' | b'*' | b'+' | b'-' | b'.' | b':' | b'<' | b'=' | b'>' | b'^' | b'|' | b'#' => {
                Class::Operator
            }
            b' ' | b'\t' | b'\r' | 0x0b | 0x0c => Class::Blank,
            b'\n' => Class::Newline,
            b'/' => Class::Slash,
            b'"' | b'\'' => Class::Quote,
            _ => Class::Other,
        };
        let kind = if let Some((kind, _)) = punctuator([byte, 0, 0]) { kind } else { Kind::Stray };
        classes[byte as usize] = (class, kind);
        byte += 1;
    }
    classes
};

/// The bytes after which a run of letters and digits may not be the whole of a word.
static PROLONGS_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = matches!(byte as u8, b'"' | b'\'' | b'\\' | b'$' | 0x80..);
        byte += 1;
    }
    table
};

/// The 32 bytes at `32 - n` keep the first `n` lanes.
pub(crate) static KEEP: [u8; 64] = {
    let mut table = [0; 64];
    table.split_at_mut(32).0.copy_from_slice(&[0xff; 32]);
    table
};

#[inline(always)]
fn word_bytes(lanes: Lanes) -> u32 {
    let letters = lanes.or(Lanes::new([0x20; 16])).within(b'a', b'z');
    letters.or(lanes.within(b'0', b'9')).or(lanes.is(b'_')).mask()
}

/// The value of a decimal constant that fits in a payload and is spelled in no other way.
#[inline(always)]
fn small_integer(spelling: &[u8]) -> Option<u32> {
    if spelling.len() > 7 || matches!(spelling, [b'0', _, ..]) {
        return None;
    }
    let append = |value: u32, byte: &u8| byte.is_ascii_digit().then(|| value * 10 + u32::from(byte - b'0'));
    spelling.iter().try_fold(0, append).filter(|&value| value < PAYLOAD_LIMIT)
}

#[inline(always)]
fn in_text(kind: Kind, start: usize, end: usize) -> Option<(Token, usize)> {
    let payload = IN_TEXT as usize + (end - start);
    (payload < PAYLOAD_LIMIT as usize).then(|| (Token::new(kind, payload as u32, Loc(start as u32)), end))
}

/// The spelling of a literal that is in the text, most likely that of the file being read.
#[inline]
pub(crate) fn in_text_spelling<'a>(text: &'a Scanner, sources: &'a Sources, token: Token) -> &'a [u8] {
    let (start, end) = (token.loc.0, token.loc.0.saturating_add(token.payload() - IN_TEXT));
    let is_current = text.start <= start as usize && end as usize <= text.end;
    if is_current { text.slice(start as usize..end as usize) } else { sources.text.get(start..end) }
}

#[inline(always)]
pub(crate) fn quick_number(text: &Scanner, start: usize) -> Option<(Token, usize)> {
    let lanes = text.lanes(start);
    let length = (word_bytes(lanes) | lanes.is(b'.').mask()).trailing_ones() as usize;
    let [last, next] = text.read(start + length - 1);
    if length == 16 || PROLONGS_WORD[next as usize] || matches!((last | 0x20, next), (b'e' | b'p', b'+' | b'-')) {
        return None;
    }
    match small_integer(&lanes.bytes()[..length]) {
        Some(value) => Some((Token::new(Kind::Integer, value, Loc(start as u32)), start + length)),
        None => in_text(Kind::Number, start, start + length),
    }
}

#[inline(always)]
fn short_word(names: &mut Names, text: &Scanner, start: usize) -> Option<(Token, usize)> {
    let halves = [text.lanes(start), text.lanes(start + 16)];
    let length = (word_bytes(halves[0]) | word_bytes(halves[1]) << 16).trailing_ones() as usize;
    if length > ShortName::MOST || PROLONGS_WORD[text.byte(start + length) as usize] {
        return None;
    }
    let keep = KEEP[32 - length..][..32].as_chunks().0;
    let padded = [halves[0].and(Lanes::new(keep[0])).bytes(), halves[1].and(Lanes::new(keep[1])).bytes()];
    let (name, tag) = names.intern_short(ShortName(bytemuck::cast(padded)));
    Some((Token::word(name, tag, Loc(start as u32)), start + length))
}

#[inline(always)]
fn quick_operator(text: &Scanner, start: usize) -> Option<(Token, usize)> {
    let bytes = text.read(start);
    match bytes {
        [_, b'\\' | b':' | b'%', _] | [b'%' | b':', b'>', _] | [b'.', b'0'..=b'9', _] => None,
        [b'<' | b'>' | b'.', _, b'\\'] => None,
        _ => punctuator(bytes).map(|(kind, length)| (Token::new(kind, 0, Loc(start as u32)), start + length)),
    }
}

fn quick_quoted(text: &Scanner, start: usize) -> Option<(Token, usize)> {
    let (quote, mut at) = (text.byte(start), start + 1);
    loop {
        at = text.find(at, |lanes| lanes.is(quote).or(lanes.is(b'\\')).or(lanes.is(b'\n')));
        match text.read(at) {
            [b'\\', escaped, after] if escaped > b' ' && (escaped != b'\\' || after > b' ') => at += 2,
            [byte, ..] if byte != quote => return None,
            _ => return in_text(if quote == b'"' { Kind::String } else { Kind::Character }, start, at + 1),
        }
    }
}

impl Preprocessor {
    #[inline(always)]
    pub(crate) fn word_token(&self, name: Name, loc: Loc) -> Token {
        Token::word(name, self.names.tag(name), loc)
    }

    #[inline(never)]
    fn long_word(&mut self, start: usize) -> Option<(Token, usize)> {
        let mut end = start;
        while word_bytes(self.text.lanes(end)) == 0xffff {
            end += 16;
        }
        end += word_bytes(self.text.lanes(end)).trailing_ones() as usize;
        if PROLONGS_WORD[self.text.byte(end) as usize] {
            return None;
        }
        let name = self.names.intern(self.text.slice(start..end));
        Some((self.word_token(name, Loc(start as u32)), end))
    }

    /// The token from `from` on, and the place after it. It is `End` at the end of the file and, in a
    /// directive, at the end of the line, which is not passed.
    #[inline(always)]
    pub(crate) fn lex<const IN_DIRECTIVE: bool>(&mut self, from: usize) -> (Token, usize) {
        let text = &{ self.text };
        let mut at = from + usize::from(text.byte(from) == b' ');
        let mut space = at != from;
        let mut starts_line = false;
        loop {
            let (class, kind) = CLASSES[text.byte(at) as usize];
            let quick = match class {
                Class::Word => short_word(&mut self.names, text, at).or_else(|| self.long_word(at)),
                Class::Single => Some((Token::new(kind, 0, Loc(at as u32)), at + 1)),
                Class::Digit => quick_number(text, at),
                Class::Operator => quick_operator(text, at),
                Class::Quote => quick_quoted(text, at),
                Class::Newline if IN_DIRECTIVE || at >= text.end => return (Token::END.at(Loc(at as u32)), at),
                Class::Newline | Class::Blank => {
                    starts_line |= matches!(class, Class::Newline);
                    let lanes = text.lanes(at + 1);
                    at += 1 + lanes.is(b' ').or(lanes.is(b'\t')).mask().trailing_ones() as usize;
                    space = true;
                    continue;
                }
                Class::Slash => match self.comment::<IN_DIRECTIVE>(at) {
                    Some(end) if !IN_DIRECTIVE && self.keeps_comments => Some((self.comment_token(at, end), end)),
                    Some(end) => {
                        (at, space) = (end, true);
                        continue;
                    }
                    None => quick_operator(text, at),
                },
                Class::Other => match self.past_ignored(at) {
                    Some(end) => {
                        space |= text.byte(at) == 0;
                        at = end;
                        continue;
                    }
                    None => None,
                },
            };
            let (mut token, end) = quick.unwrap_or_else(|| self.careful_token(at));
            if !IN_DIRECTIVE && token.kind == Kind::Hash && (starts_line || from == text.start) {
                token = token.with_kind(Kind::Directive);
            }
            return (token.with_space(space), end);
        }
    }

    /// The next token of the directive that is being read.
    #[inline(never)]
    pub(crate) fn line_token(&mut self) -> Token {
        let space = self.text.byte(self.at) == b' ';
        let at = self.at + usize::from(space);
        let (token, end) = match CLASSES[self.text.byte(at) as usize] {
            (Class::Word, _) => match short_word(&mut self.names, &self.text, at) {
                Some(word) => word,
                None => return self.any_line_token(),
            },
            (Class::Single, kind) => (Token::new(kind, 0, Loc(at as u32)), at + 1),
            (Class::Newline, _) => (Token::END.at(Loc(at as u32)), at),
            _ => return self.any_line_token(),
        };
        self.at = end;
        token.with_space(space)
    }

    #[inline(never)]
    fn any_line_token(&mut self) -> Token {
        let token;
        (token, self.at) = self.lex::<true>(self.at);
        token
    }

    /// The same as `line_token`, but quicker for the usual names of directives.
    #[inline(always)]
    pub(crate) fn directive_name(&mut self) -> Token {
        let start = self.at + self.text.lanes(self.at).is(b' ').mask().trailing_ones() as usize;
        let bytes = u64::from_le_bytes(self.text.read(start));
        let found = |word: &[u8], name: Name| {
            let (mut padded, shift) = ([0; 8], 8 * word.len());
            padded[..word.len()].copy_from_slice(word);
            let matches = bytes & ((1 << shift) - 1) == u64::from_le_bytes(padded) && (bytes >> shift) as u8 <= b' ';
            matches.then_some((name, word.len()))
        };
        let known = found(b"define", words::DEFINE)
            .or_else(|| found(b"endif", words::ENDIF))
            .or_else(|| found(b"if", words::IF))
            .or_else(|| found(b"ifdef", words::IFDEF))
            .or_else(|| found(b"ifndef", words::IFNDEF))
            .or_else(|| found(b"else", words::ELSE));
        let Some((name, length)) = known else { return self.line_token() };
        self.at = start + length;
        Token::new(Kind::Identifier, name.index() as u32, Loc(start as u32))
    }

    /// The place after the comment at `at`, if there is one.
    #[inline(never)]
    fn comment<const IN_DIRECTIVE: bool>(&mut self, at: usize) -> Option<usize> {
        let (text, loc) = (self.text, Loc(at as u32));
        let Some(found) = text.comment_end(at) else {
            if IN_DIRECTIVE || !matches!(text.read(at), [b'/', b'/', third] if third != b'*') {
                return None;
            }
            if !std::mem::replace(&mut self.reported_line_comment, true) {
                self.diagnostics.error(loc, "C++ style comments are not allowed in ISO C90");
            }
            return Some(text.line_comment_end(at));
        };
        let end = self.scanned(found);
        if self.examines_comments() {
            self.check_comment(at, end);
        }
        Some(end)
    }

    #[inline(always)]
    pub(crate) fn examines_comments(&self) -> bool {
        self.checks_comments && !self.file.system
    }

    #[cold]
    fn check_comment(&mut self, start: usize, end: usize) {
        let text = self.text.slice(start + 2..end.max(start + 2));
        let loc = Loc(start as u32);
        if self.text.byte(start + 1) == b'*' {
            let body = &text[..text.len().saturating_sub(2)];
            if let Some(inner) = memchr::memchr_iter(b'/', body).find(|&slash| body.get(slash + 1) == Some(&b'*')) {
                self.diagnostics.warn(Warning::Comment, Loc(loc.0 + 2 + inner as u32), "\"/*\" within comment");
            }
            return;
        }
        if text.contains(&b'\n') {
            self.diagnostics.warn(Warning::Comment, loc, "multi-line comment");
        }
        if self.options.dialect.standard < Standard::C99 && !std::mem::replace(&mut self.reported_line_comment, true) {
            self.diagnostics.warn(Warning::Pedantic, loc, "C++ style comments are not allowed in ISO C90");
        }
    }

    #[cold]
    fn comment_token(&mut self, start: usize, end: usize) -> Token {
        let name = self.names.intern(self.text.slice(start..end));
        Token::new(Kind::Comment, name.index() as u32, Loc(start as u32))
    }

    /// Where a scan ended; at the end of the file, with an error, if a comment had no end.
    #[inline(always)]
    pub(crate) fn scanned(&mut self, result: Result<usize, usize>) -> usize {
        result.unwrap_or_else(|comment| {
            self.diagnostics.error(Loc(comment as u32), "unterminated comment");
            self.text.end
        })
    }

    /// The place after the splice or the zeros at `at`.
    #[inline(never)]
    fn past_ignored(&mut self, at: usize) -> Option<usize> {
        let (text, loc) = (self.text, Loc(at as u32));
        if text.byte(at) == 0 {
            self.diagnostics.warn(Warning::Always, loc, "null character(s) ignored");
            return (at..=text.end).find(|&at| text.byte(at) != 0);
        }
        let end = text.past_splices(at);
        if end > at && matches!(text.byte(at + 1), b' ' | b'\t') {
            self.diagnostics.warn(Warning::Always, loc, "backslash and newline separated by space");
        }
        (end > at).then_some(end)
    }

    #[inline(never)]
    fn careful_token(&mut self, start: usize) -> (Token, usize) {
        let text = self.text.slice(start..self.text.end);
        let mut careful = Careful { text, at: 0, syntax: self.text.syntax, spelling: &mut self.spelling };
        let (kind, end, loc) = (careful.token(), start + careful.at, Loc(start as u32));
        if kind == Kind::Stray && self.options.input != Input::Assembly && self.printer.is_some() {
            self.report_unterminated(loc, false);
        }
        match in_text(kind, start, end) {
            Some(found) if kind.is_literal() && kind != Kind::Number && end - start == self.spelling.len() => found,
            _ => (self.spelled_token(kind, loc), end),
        }
    }

    /// Reports the token in `spelling` if it is a literal with no closing quote.
    pub(crate) fn report_unterminated(&mut self, loc: Loc, as_error: bool) -> bool {
        let Some(&quote) = self.spelling.iter().find(|byte| matches!(byte, b'"' | b'\'')) else { return false };
        let message = format_args!("missing terminating {} character", char::from(quote));
        if as_error {
            self.diagnostics.error(loc, message)
        } else {
            self.diagnostics.warn(Warning::Extension, loc, message)
        };
        true
    }

    /// The token that `spelling` holds, of the kind that [`Careful`] found.
    pub(crate) fn spelled_token(&mut self, kind: Kind, loc: Loc) -> Token {
        if kind.is_punctuator() {
            return Token::new(kind, if self.spelling == kind.text().as_bytes() { 0 } else { DIGRAPH }, loc);
        }
        if kind == Kind::Number
            && let Some(value) = small_integer(&self.spelling)
        {
            return Token::new(Kind::Integer, value, loc);
        }
        let name = self.names.intern(&self.spelling);
        if kind == Kind::Identifier { self.word_token(name, loc) } else { Token::new(kind, name.index() as u32, loc) }
    }

    /// The tokens of a line that is in no file.
    pub(crate) fn tokenize(&mut self, text: &[u8], loc: Loc) -> Vec<Token> {
        let (mut tokens, mut at, mut space) = (Vec::new(), 0, false);
        loop {
            let skipped = match &text[at..] {
                [] | [b'/', b'/', ..] => return tokens,
                [b'/', b'*', rest @ ..] => memchr::memmem::find(rest, b"*/").unwrap_or(rest.len()) + 4,
                [byte, ..] => usize::from(is_blank(*byte) || *byte == b'\n'),
            };
            if skipped > 0 {
                (at, space) = (text.len().min(at + skipped), true);
                continue;
            }
            let mut careful = Careful { text, at, syntax: self.text.syntax, spelling: &mut self.spelling };
            let kind = careful.token();
            at = careful.at;
            tokens.push(self.spelled_token(kind, loc).with_space(std::mem::take(&mut space)));
        }
    }

    /// Makes a token independent of its location.
    #[inline]
    pub(crate) fn detach(&mut self, token: Token) -> Token {
        if !token.kind.is_literal() || token.payload() < IN_TEXT {
            return token;
        }
        let name = self.names.intern(in_text_spelling(&self.text, &self.diagnostics.sources, token));
        Token::new(token.kind, name.index() as u32, token.loc).with_space(token.has_space())
    }
}
