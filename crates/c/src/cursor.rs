//! Reading tokens, and getting back on track after a syntax error.
//!
//! No function returns a `Result`. At a syntax error the parser *unwinds*: it is shown the end of the
//! input, so every loop stops and every function returns, silently, until one that reads a list of
//! statements, members or declarations skips to the next item. Correct input pays nothing for this.

use brisk_base::with_stack;

use crate::prelude::*;

/// How deeply brackets, statements, declarators and unary operators may nest, all counted together.
pub const DEEPEST_NESTING: u32 = 20_000;

#[derive(Default)]
pub struct Cursor {
    /// Tokens that come before the preprocessor's next one, the first of them last.
    queued: Vec<Token>,
    /// Where the last token that was consumed is.
    pub previous: Loc,
    unwinding: bool,
    /// Recovery has skipped tokens in this function, and labels may have been among them.
    pub has_skipped: bool,
    depth: u32,
    /// The braces of initializers and enumerations that are open.
    open_braces: u32,
    /// The semicolons that the head of a `for` statement has yet to show.
    semicolons_due: u32,
}

impl Cursor {
    #[inline(always)]
    pub fn is_unwinding(&self) -> bool {
        self.unwinding
    }

    /// If an error has been found in the head of a `for`, says how many of its semicolons are to come.
    #[inline]
    pub fn owe_semicolons(&mut self, count: u32) {
        if self.unwinding {
            self.semicolons_due = self.semicolons_due.max(count);
        }
    }
}

/// Where a list of items began, for [`Parser::next_item`].
#[derive(Clone, Copy, Default)]
pub struct ListStart(u32);

impl Parser {
    #[inline(always)]
    pub(crate) fn kind(&self, ty: Type) -> TypeKind {
        self.unit.types.kind(ty)
    }

    #[inline(always)]
    pub(crate) fn at(&self, kind: Kind) -> bool {
        self.token.kind == kind
    }

    #[inline(never)]
    pub(crate) fn advance(&mut self) {
        if !self.cursor.queued.is_empty() {
            return self.advance_in_queue();
        }
        self.cursor.previous = self.token.loc;
        self.token = self.pp.next();
    }

    #[inline]
    fn advance_in_queue(&mut self) {
        if !self.cursor.unwinding {
            self.cursor.previous = self.token.loc;
            self.token = self.cursor.queued.pop().unwrap_or(Token::END);
        }
    }

    /// Consumes the token and gives it.
    #[inline(always)]
    pub(crate) fn take(&mut self) -> Token {
        let token = self.token;
        self.advance();
        token
    }

    #[inline(always)]
    pub(crate) fn eat(&mut self, kind: Kind) -> bool {
        let found = self.at(kind);
        if found {
            self.advance();
        }
        found
    }

    /// The token after the current one.
    pub(crate) fn peek(&mut self) -> Token {
        if let Some(&next) = self.cursor.queued.last() {
            return if self.cursor.unwinding { Token::END } else { next };
        }
        let next = self.pp.next();
        self.cursor.queued.push(next);
        next
    }

    /// Makes these tokens come first, and then the current one again.
    pub(crate) fn replay(&mut self, tokens: &[Token]) {
        if let [first, rest @ ..] = tokens {
            self.cursor.queued.push(std::mem::replace(&mut self.token, *first));
            self.cursor.queued.extend(rest.iter().rev());
        }
    }

    #[inline(always)]
    pub(crate) fn expect(&mut self, kind: Kind) {
        if self.at(kind) { self.advance() } else { self.expected_token(kind) }
    }

    pub(crate) fn expect_identifier(&mut self) -> Option<Token> {
        if self.at(Kind::Identifier) {
            return Some(self.take());
        }
        self.expected("an identifier");
        None
    }

    #[cold]
    fn expected_token(&mut self, kind: Kind) {
        if self.cursor.unwinding {
            return;
        }
        let sources = &self.pp.diagnostics.sources;
        let on_new_line = sources.line(self.token.loc) != sources.line(self.cursor.previous);
        let starts_item = self.token.kind.is_word() || matches!(self.token.kind, Kind::Star | Kind::LeftParen);
        if kind == Kind::Semicolon
            && (on_new_line && starts_item || matches!(self.token.kind, Kind::RightBrace | Kind::End))
        {
            // It was forgotten, so it belongs after the last token, and reading goes on as if it were there.
            return self.missing_semicolon();
        }
        self.expected(&format!("'{}'", kind.text()));
    }

    fn missing_semicolon(&mut self) {
        let text = format!("expected ';' before {}", self.describe_token());
        self.grammar_error(self.end_of_previous_token(), &text);
    }

    /// Reports that a semicolon is missing, and makes one the current token.
    #[cold]
    pub(crate) fn supply_semicolon(&mut self) {
        self.missing_semicolon();
        self.replay(&[Token::new(Kind::Semicolon, 0, self.cursor.previous)]);
    }

    fn end_of_previous_token(&self) -> Loc {
        let (sources, loc) = (&self.pp.diagnostics.sources, self.cursor.previous);
        let Some((line, column)) = sources.line_text(loc).filter(|_| !sources.in_macro(loc)) else { return loc };
        let rest = line.get(column..).unwrap_or_default();
        let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | 128..);
        let length = match rest {
            [b'+', b'+', ..] | [b'-', b'-', ..] => 2,
            [b')' | b']' | b'}', ..] => 1,
            _ => rest.iter().take_while(is_word).count(),
        };
        Loc(loc.0 + length as u32)
    }

    fn describe_token(&self) -> String {
        match self.token.kind {
            kind if kind.is_word() => format!("'{}'", self.pp.names.text(self.token.name())),
            kind if kind.is_punctuator() => format!("'{}'", kind.text()),
            kind => kind.text().into(),
        }
    }

    /// Reports a syntax error and starts to unwind.
    #[cold]
    pub(crate) fn expected(&mut self, what: &str) {
        if self.cursor.unwinding {
            return;
        }
        let (loc, text) = match self.token.kind {
            Kind::End => (self.cursor.previous, format!("expected {what} at end of input")),
            _ => (self.token.loc, format!("expected {what} before {}", self.describe_token())),
        };
        // After an undeclared name, which may have been meant as a type, the grammar tells nothing new.
        let is_echo = self.muted && !self.options.syntax_only || self.follows_bad_token();
        if !is_echo || !self.pp.diagnostics.has_errors() {
            self.pp.diagnostics.error(loc, text);
        }
        self.unwind();
    }

    /// Whether the preprocessor has just reported and dropped something between the last token and this one.
    fn follows_bad_token(&self) -> bool {
        let order = |loc| self.pp.diagnostics.sources.reading_order(loc);
        let last = self.pp.diagnostics.list().last().filter(|last| last.warning.is_none());
        last.is_some_and(|last| {
            order(self.cursor.previous) < order(last.loc) && order(last.loc) < order(self.token.loc)
        })
    }

    fn unwind(&mut self) {
        self.cursor.queued.push(std::mem::replace(&mut self.token, Token::END));
        self.cursor.unwinding = true;
    }

    #[inline]
    pub(crate) fn open_brace(&mut self) {
        self.cursor.open_braces += 1;
        self.advance();
    }

    #[inline]
    pub(crate) fn close_brace(&mut self) {
        self.expect(Kind::RightBrace);
        self.cursor.open_braces -= u32::from(!self.cursor.unwinding);
    }

    /// `None` if the parser is unwinding, and so the list is not really there.
    #[inline(always)]
    pub(crate) fn start_list(&self) -> Option<ListStart> {
        (!self.cursor.unwinding).then_some(ListStart(self.cursor.open_braces))
    }

    /// Whether a list in braces has another item. It first recovers from an error in the last one.
    #[inline(always)]
    pub(crate) fn next_item(&mut self, start: Option<ListStart>) -> bool {
        self.muted = false;
        match self.token.kind {
            Kind::RightBrace => false,
            Kind::End => start.is_some_and(|start| self.recover(start)) && !self.at(Kind::RightBrace),
            _ => true,
        }
    }

    /// Skips the rest of the item in which an error was found. False if the input has really ended.
    #[cold]
    pub(crate) fn recover(&mut self, start: ListStart) -> bool {
        if !self.cursor.unwinding || self.pp.diagnostics.should_stop() {
            return false;
        }
        (self.cursor.unwinding, self.cursor.has_skipped) = (false, self.function.name.is_some());
        self.advance();
        let mut unclosed = std::mem::replace(&mut self.cursor.open_braces, start.0) - start.0;
        let mut semicolons = std::mem::take(&mut self.cursor.semicolons_due);
        let mut opened = 0;
        loop {
            let ends = match self.token.kind {
                Kind::End => {
                    self.unwind();
                    return false;
                }
                Kind::RightBrace if opened + unclosed == 0 && !self.scopes.at_file_scope() => return true,
                Kind::RightBrace if opened + unclosed == 0 && self.records.is_open() => return true,
                Kind::LeftBrace => {
                    opened += 1;
                    false
                }
                Kind::RightBrace if opened == 0 && unclosed > 0 => {
                    unclosed -= 1;
                    false
                }
                Kind::RightBrace => {
                    opened = u32::saturating_sub(opened, 1);
                    opened + unclosed == 0
                        && !matches!(self.peek().kind, Kind::Semicolon | Kind::Comma | Kind::RightParen)
                }
                Kind::Semicolon if opened == 0 && semicolons > 0 => {
                    semicolons -= 1;
                    false
                }
                kind => kind == Kind::Semicolon && opened == 0,
            };
            self.advance();
            if ends && !self.at(Kind::Else) {
                return !self.at(Kind::End);
            }
        }
    }

    /// Consumes a bracketed run of tokens, and shows each to `see`.
    #[inline]
    pub(crate) fn skip_balanced(&mut self, open: Kind, close: Kind, mut see: impl FnMut(Token)) {
        let mut depth = 0;
        loop {
            if self.at(Kind::End) {
                return self.expect(close);
            }
            let token = self.take();
            see(token);
            depth += i32::from(token.kind == open) - i32::from(token.kind == close);
            if depth == 0 {
                return;
            }
        }
    }

    /// Runs a part of the grammar that can contain itself.
    #[inline(always)]
    pub(crate) fn nested<R>(&mut self, parse: impl FnOnce(&mut Self) -> R) -> R {
        self.cursor.depth += 1;
        if self.cursor.depth > DEEPEST_NESTING {
            self.too_deep();
        }
        let result = with_stack(self.cursor.depth, || parse(self));
        self.cursor.depth -= 1;
        result
    }

    #[cold]
    pub(crate) fn too_deep(&mut self) {
        if !self.cursor.unwinding {
            let text = format_args!("nesting is deeper than the limit of {DEEPEST_NESTING} levels");
            self.pp.diagnostics.fatal(self.token.loc, text);
            self.unwind();
        }
    }

    /// Runs what follows `__extension__`, of which `-pedantic` says nothing.
    pub(crate) fn extended<R>(&mut self, parse: impl FnOnce(&mut Self) -> R) -> R {
        self.pp.diagnostics.extension_depth += 1;
        self.advance();
        let result = self.nested(parse);
        self.pp.diagnostics.extension_depth -= 1;
        result
    }
}
