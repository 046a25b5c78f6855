//! Reading a directive and handing it on; and the small ones: `#line`, `#error`, `#warning`, `#ident`.
//!
//! A directive takes its operands straight from the text with `line_token`. One that expands macros
//! first pushes the line on the stream, with an `End` behind it.

use brisk_base::Loc;
use brisk_source::{LineMark, Warning};

use crate::literal::Encoding;
use crate::source::{Guard, Reach};
use crate::{Input, Kind, Preprocessor, Standard, Token, words};

impl Preprocessor {
    pub(crate) fn directive(&mut self, hash: Loc) {
        let start = self.at;
        let token = self.directive_name();
        let outermost = self.conditionals.len() == self.file.conditionals;
        let first_in_file = outermost && std::mem::replace(&mut self.file.guard, Guard::None) == Guard::Possible;
        match if token.kind.is_word() { token.name() } else { words::DEFINED } {
            words::DEFINE => self.define(token),
            words::UNDEF => self.undefine(token),
            words::IF | words::IFDEF | words::IFNDEF => self.open_conditional(token, first_in_file),
            words::ELSE | words::ELIF | words::ENDIF => self.end_taken_group(token),
            words::ELIFDEF | words::ELIFNDEF if self.has_elifdef() => self.end_taken_group(token),
            words::INCLUDE | words::INCLUDE_NEXT | words::IMPORT => return self.include_directive(token),
            words::EMBED => self.embed_directive(token),
            words::PRAGMA => self.pragma_directive(hash),
            words::LINE => _ = self.with_line(|this| this.line_directive(token, None)),
            words::ERROR | words::WARNING => self.message_directive(token),
            words::IDENT | words::SCCS => self.with_line(|this| this.ident_directive(token)),
            _ if self.options.input == Input::Assembly => {
                self.at = start;
                return self.stream.push(Token::new(Kind::Hash, 0, hash).with_space(true));
            }
            _ if token.kind == Kind::End => {}
            _ if matches!(token.kind, Kind::Integer | Kind::Number) => {
                if self.options.input != Input::Preprocessed {
                    self.diagnostics.warn(Warning::Pedantic, token.loc, "style of line directive is a GCC extension");
                }
                self.with_line(|this| this.line_directive(token, Some(token)));
            }
            // A script's first line.
            _ if token.kind == Kind::Bang && hash.0 == self.main.start => self.at = self.text.line_comment_end(start),
            _ => {
                let name = String::from_utf8_lossy(&self.spelling(token)).into_owned();
                self.diagnostics.error(token.loc, format_args!("invalid preprocessing directive #{name}"));
            }
        }
        self.skip_line();
    }

    #[inline]
    pub(crate) fn skip_line(&mut self) {
        if self.text.byte(self.at) != b'\n' {
            self.at = self.scanned(self.text.line_end(self.at));
        }
    }

    #[inline]
    pub(crate) fn expect_line_end(&mut self, directive: Token, warning: Warning) {
        if !self.file.system && self.text.byte(self.at) != b'\n' {
            let token = self.line_token();
            self.report_extra(token, directive, warning);
        }
        self.skip_line();
    }

    #[inline]
    pub(crate) fn report_extra(&mut self, token: Token, directive: Token, warning: Warning) {
        if token.kind != Kind::End && self.options.input != Input::Assembly {
            let name = self.names.text(directive.name());
            self.diagnostics.warn(warning, token.loc, format_args!("extra tokens at end of #{name} directive"));
        }
    }

    /// Runs `read` with the rest of the line as the stream, and drops what it leaves.
    #[inline]
    pub(crate) fn with_line<R>(&mut self, read: impl FnOnce(&mut Self) -> R) -> R {
        self.push_line();
        self.depth += 1;
        let result = read(self);
        while self.raw(Reach::Unit).kind != Kind::End {}
        self.depth -= 1;
        result
    }

    fn push_line(&mut self) {
        let floor = self.work.len();
        loop {
            let token = self.line_token();
            self.work.push(token);
            if token.kind == Kind::End {
                break;
            }
        }
        self.stream.push_all(&self.work[floor..]);
        self.work.truncate(floor);
    }

    /// The next token of the line, expanded. The `End` stays in the stream.
    #[inline]
    pub(crate) fn operand(&mut self) -> Token {
        let token = self.expanded();
        if token.kind == Kind::End {
            self.stream.push(token);
        }
        token
    }

    /// `#line`, or a line marker that starts with the number `marker`.
    fn line_directive(&mut self, directive: Token, marker: Option<Token>) -> Option<()> {
        let number = marker.unwrap_or_else(|| self.operand());
        let digits = String::from_utf8_lossy(&self.spelling(number)).replace('\'', "");
        if !matches!(number.kind, Kind::Integer | Kind::Number) || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            let found = self.quote(number);
            self.diagnostics.error(number.loc, format_args!("{found} after #line is not a positive integer"));
            return None;
        }
        let line = digits.parse::<u32>().ok();
        let most = if self.options.dialect.standard < Standard::C99 { 32767 } else { i32::MAX as u32 };
        if marker.is_none() && !line.is_some_and(|line| (1..=most).contains(&line)) {
            let warning = if line.is_none() { Warning::Extension } else { Warning::Pedantic };
            self.diagnostics.warn(warning, number.loc, "line number out of range");
        }
        let current = self.diagnostics.sources.line_mark(Loc(self.at as u32))?;
        let mut mark = LineMark { start: self.at as u32 + 1, line: line.unwrap_or(0), ..current };
        let name = self.operand();
        if name.kind == Kind::String && self.encoding(name) == Encoding::Plain {
            let mut path = Vec::new();
            self.string(name, Encoding::Plain, &mut path);
            mark.file = self.diagnostics.sources.file_id(&path);
            mark.system &= marker.is_none();
        } else if name.kind != Kind::End {
            let found = self.quote(name);
            self.diagnostics.error(name.loc, format_args!("{found} is not a valid filename"));
            return None;
        }
        let mut change = None;
        loop {
            let flag = self.operand();
            match (flag.kind, flag.integer()) {
                _ if marker.is_none() => break self.report_extra(flag, directive, Warning::Extension),
                (Kind::End, _) => break,
                (Kind::Integer, 1) => (mark.included_from, change) = (directive.loc, Some(1)),
                (Kind::Integer, 2) => {
                    let outer = self.diagnostics.sources.line_mark(current.included_from);
                    (mark.included_from, change) = (outer.map_or(Loc::NONE, |outer| outer.included_from), Some(2));
                }
                (Kind::Integer, 3 | 4) => mark.system = true,
                _ => {
                    let found = self.quote(flag);
                    self.diagnostics.error(flag.loc, format_args!("invalid flag {found} in line directive"));
                    return None;
                }
            }
        }
        self.diagnostics.sources.is_generated = true;
        self.add_line_mark(mark, change);
        Some(())
    }

    pub(crate) fn add_line_mark(&mut self, mark: LineMark, change: Option<u8>) {
        self.file.system = mark.system;
        self.text.syntax.line_comments |= mark.system;
        self.diagnostics.sources.add_line_mark(mark);
        if self.printer.is_some() {
            self.print_marker(Loc(mark.start), change);
        }
    }

    /// The tokens up to the end of the line, unexpanded.
    pub(crate) fn line_tokens(&mut self) -> Vec<Token> {
        std::iter::repeat_with(|| self.line_token()).take_while(|token| token.kind != Kind::End).collect()
    }

    /// Appends tokens with the spaces between them.
    pub(crate) fn write_tokens(&self, tokens: &[Token], out: &mut Vec<u8>) {
        for (index, &token) in tokens.iter().enumerate() {
            if index > 0 && token.has_space() {
                out.push(b' ');
            }
            self.write_spelling(token, out);
        }
    }

    fn message_directive(&mut self, directive: Token) {
        let printer = self.printer.take();
        let (tokens, mut text) = (self.line_tokens(), Vec::new());
        self.printer = printer;
        self.write_tokens(&tokens, &mut text);
        let text = String::from_utf8_lossy(&text);
        if directive.is(words::ERROR) {
            self.diagnostics.error(directive.loc, format_args!("#error {text}"));
            return;
        }
        if self.options.dialect.standard < Standard::C23 {
            self.diagnostics.warn(Warning::Pedantic, directive.loc, "#warning before C23 is a GCC extension");
        }
        self.diagnostics.warn(Warning::Cpp, directive.loc, format_args!("#warning {text}"));
    }

    /// The string is a comment on the object file, and changes nothing.
    fn ident_directive(&mut self, directive: Token) {
        self.diagnostics.warn(Warning::Pedantic, directive.loc, "#ident is a GCC extension");
        let string = self.operand();
        if string.kind != Kind::String {
            self.diagnostics.error(directive.loc, "invalid #ident directive");
        } else if self.printer.is_some() {
            self.print_directive(directive.loc, &[b"#ident ", &*self.spelling(string)].concat());
        }
    }
}
