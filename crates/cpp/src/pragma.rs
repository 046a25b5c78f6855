//! `#pragma` and `_Pragma` (C23 6.10.8, 6.10.11). Those about preprocessing and messages are obeyed
//! here. Those that change the meaning of C reach the parser as one token each, and the rest are dropped.

use brisk_base::Loc;
use brisk_source::{Level, LineMark, Warning};

use crate::define::{Flags, Macro};
use crate::include::HeaderName;
use crate::literal::{Encoding, between_quotes};
use crate::source::Reach;
use crate::{Kind, Preprocessor, Token};

impl Preprocessor {
    /// The tokens after `#pragma`, unexpanded, for a token of kind [`Kind::Pragma`].
    pub fn pragma(&self, token: Token) -> &[Token] {
        &self.pragmas[token.payload() as usize]
    }

    pub(crate) fn pragma_directive(&mut self, hash: Loc) {
        let tokens = self.line_tokens();
        self.obey_pragma(hash, tokens);
    }

    pub(crate) fn pragma_operator(&mut self, operator: Token) -> Option<()> {
        let mut string = operator;
        for (kind, wanted) in [(Kind::LeftParen, "'('"), (Kind::String, "a string literal"), (Kind::RightParen, "')'")]
        {
            let token = self.nested(operator.loc, Self::expanded)?;
            self.require(token, token.kind == kind, wanted, operator)?;
            if kind == Kind::String {
                string = token;
            }
        }
        let mut text = Vec::new();
        let spelling = self.spelling(string);
        let mut bytes = between_quotes(&spelling).iter().copied().peekable();
        while let Some(byte) = bytes.next() {
            text.push(bytes.next_if(|&next| byte == b'\\' && matches!(next, b'\\' | b'"')).unwrap_or(byte));
        }
        let tokens = self.tokenize(&text, operator.loc);
        self.obey_pragma(operator.loc, tokens);
        Some(())
    }

    /// A pragma among a macro's arguments must not become part of one. It goes before the expansion.
    pub(crate) fn set_pragma_aside(&mut self) {
        if self.stream.tokens[self.stream.at].kind == Kind::Pragma {
            self.deferred_pragmas.push(self.stream.take());
        }
    }

    fn obey_pragma(&mut self, loc: Loc, mut tokens: Vec<Token>) {
        let word = |index: usize| match tokens.get(index) {
            Some(token) if token.kind.is_word() => self.names.text(token.name()).into_owned(),
            _ => String::new(),
        };
        let (first, second) = (word(0), word(1));
        let (mut printed, mut parsed) = (false, false);
        match (first.as_str(), second.as_str()) {
            ("once", _) => {
                if self.suspended.is_empty() {
                    self.diagnostics.warn(Warning::Always, loc, "#pragma once in main file");
                }
                self.include_once(self.file.header);
            }
            ("push_macro" | "pop_macro", _) => self.push_or_pop_macro(first == "push_macro", loc, &tokens[1..]),
            ("GCC", "poison") => self.poison(&tokens[2..]),
            ("GCC", "system_header") => self.become_system_header(loc),
            ("GCC", "dependency") => _ = self.check_dependency(loc, &tokens[2..]),
            ("GCC", "warning" | "error") => match self.pragma_message(&tokens[2..]) {
                Some(message) if second == "warning" => _ = self.diagnostics.warn(Warning::Always, loc, message),
                Some(message) => _ = self.diagnostics.error(loc, message),
                None => _ = self.diagnostics.error(loc, format_args!("invalid \"#pragma GCC {second}\" directive")),
            },
            ("GCC", "diagnostic") => {
                self.diagnostic_pragma(loc, &tokens[2..]);
                printed = true;
            }
            ("message", _) => {
                tokens = self.expand_pragma(&tokens, 1);
                printed = true;
                match self.pragma_message(&tokens[1..]) {
                    _ if self.printer.is_some() => {}
                    Some(message) => _ = self.diagnostics.note(loc, format_args!("'#pragma message: {message}'")),
                    None => {
                        _ = self.diagnostics.warn(Warning::Pragmas, loc, "expected a string after '#pragma message'")
                    }
                }
            }
            ("redefine_extname", _) => (tokens, parsed) = (self.expand_pragma(&tokens, 1), true),
            ("GCC", "target" | "push_options" | "pop_options" | "reset_options") => {
                self.target_pragma(&second, &tokens[2..]);
                parsed = true;
            }
            ("omp", _) if self.options.openmp != crate::OpenMp::Off => {
                (tokens, parsed) = (self.expand_pragma(&tokens, 1), true);
            }
            ("pack" | "weak" | "STDC" | "scalar_storage_order", _)
            | ("GCC", "visibility" | "optimize" | "unroll" | "ivdep" | "novector") => parsed = true,
            _ if self.printer.is_some() => printed = true,
            _ => {
                _ = self.diagnostics.warn(
                    Warning::UnknownPragmas,
                    loc,
                    format_args!("ignoring '#pragma {first} {second}'"),
                )
            }
        }
        if self.printer.is_some() && (printed || parsed) {
            let mut line = b"#pragma ".to_vec();
            self.write_tokens(&tokens, &mut line);
            self.print_directive(loc, &line);
        } else if parsed {
            tokens.iter_mut().for_each(|token| *token = self.plain(*token));
            self.stream.push(Token::new(Kind::Pragma, self.pragmas.len() as u32, loc));
            self.pragmas.push(tokens);
        }
    }

    /// Expands the macros in all but the first `kept` tokens.
    fn expand_pragma(&mut self, tokens: &[Token], kept: usize) -> Vec<Token> {
        self.stream.push(Token::END);
        self.stream.push_all(&tokens[kept..]);
        self.depth += 1;
        let rest = std::iter::repeat_with(|| self.expanded()).take_while(|token| token.kind != Kind::End);
        let expanded = tokens[..kept].iter().copied().chain(rest).collect();
        self.depth -= 1;
        expanded
    }

    /// The text of one or more strings, which may be in parentheses.
    fn pragma_message(&mut self, tokens: &[Token]) -> Option<String> {
        let strings = match tokens {
            [first, inner @ .., last] if (first.kind, last.kind) == (Kind::LeftParen, Kind::RightParen) => inner,
            _ => tokens,
        };
        let mut text = Vec::new();
        for &token in strings.iter().take_while(|token| token.kind == Kind::String) {
            self.string(token, Encoding::Plain, &mut text);
        }
        (strings.first()?.kind == Kind::String).then(|| String::from_utf8_lossy(&text).into_owned())
    }

    fn push_or_pop_macro(&mut self, push: bool, loc: Loc, tokens: &[Token]) {
        let in_parentheses = tokens.first().is_some_and(|token| token.kind == Kind::LeftParen);
        let Some(name) = self.pragma_message(tokens).filter(|_| in_parentheses) else {
            self.diagnostics.error(loc, "expected a macro's name as a string in parentheses");
            return;
        };
        let name = self.names.intern(name.as_bytes());
        if push {
            self.pushed_macros.push((name, self.macro_index(name)));
        } else if let Some(at) = self.pushed_macros.iter().rposition(|pushed| pushed.0 == name) {
            let (_, index) = self.pushed_macros.remove(at);
            self.bind(name, index);
            self.mark_stream_again();
        }
    }

    /// Keeps `__AVX2__` and its like in step with the pragma. The parser reports what is wrong with it.
    fn target_pragma(&mut self, action: &str, tokens: &[Token]) {
        let old = self.features;
        match action {
            "push_options" => self.pushed_features.push(old),
            "pop_options" => self.features = self.pushed_features.pop().unwrap_or(old),
            "reset_options" => self.features = self.options.target.features,
            _ => {
                for &token in tokens.iter().filter(|token| token.kind == Kind::String) {
                    let list = String::from_utf8_lossy(between_quotes(&self.spelling(token))).into_owned();
                    self.features =
                        self.options.target.arch.with_attribute(self.features, &list).unwrap_or(self.features);
                }
            }
        }
        for name in (old - self.features).macros() {
            let name = self.names.intern(name.as_bytes());
            self.bind(name, 0);
        }
        for name in (self.features - old).macros() {
            let blank = Macro::built_in(self.names.intern(name.as_bytes()), Flags::empty());
            self.add_macro(Macro {
                body: self.bodies.len() as u32,
                length: 1,
                last_run: 1,
                flags: Flags::USED,
                ..blank
            });
            self.bodies.push(Token::new(Kind::Integer, 1, Loc::NONE));
        }
        self.mark_stream_again();
    }

    /// `_Pragma` can change a macro while tokens wait in the stream.
    fn mark_stream_again(&mut self) {
        let mut at = self.stream.at;
        while self.stream.tokens[at].kind != Kind::Refill {
            self.stream.tokens[at] = self.marked(self.stream.tokens[at]);
            at += 1;
        }
    }

    fn poison(&mut self, tokens: &[Token]) {
        self.has_poison = true;
        for &token in tokens {
            if !token.kind.is_word() {
                self.diagnostics.error(token.loc, "invalid #pragma GCC poison directive");
                break;
            } else if self.is_defined(token.name()) {
                let name = self.quote(token);
                self.diagnostics.warn(Warning::Always, token.loc, format_args!("poisoning existing macro {name}"));
            }
            self.add_macro(Macro::built_in(token.name(), Flags::FORBIDDEN));
        }
        self.mark_stream_again();
    }

    fn become_system_header(&mut self, loc: Loc) {
        let here = Loc(self.at as u32);
        if self.suspended.is_empty() {
            self.diagnostics.warn(Warning::Always, loc, "#pragma system_header ignored outside include file");
        } else if let Some(mark) = self.diagnostics.sources.line_mark(here) {
            let line = self.diagnostics.sources.line(here).1;
            self.add_line_mark(LineMark { start: here.0, line, system: true, ..mark }, None);
        }
    }

    fn check_dependency(&mut self, loc: Loc, tokens: &[Token]) -> Option<()> {
        self.stream.push(Token::END.at(loc));
        self.stream.push_all(tokens);
        let name = self.header_name(Token::new(Kind::Pragma, 0, loc));
        while self.raw(Reach::Unit).kind != Kind::End {}
        let name: HeaderName = name?;
        let found = self.find_header(&name, false).inspect_err(|error| self.unreadable(loc, &name.path, error)).ok()?;
        let date = |header: usize| {
            self.diagnostics.sources.file_name(self.headers[header].name).metadata().ok()?.modified().ok()
        };
        if date(found.header)? > date(self.file.header)? {
            let message = format_args!("current file is older than {}", String::from_utf8_lossy(&name.path));
            self.diagnostics.warn(Warning::Always, loc, message);
        }
        Some(())
    }

    fn diagnostic_pragma(&mut self, loc: Loc, tokens: &[Token]) {
        // Inside a macro, what is switched off is off for the whole invocation, arguments and all.
        let start = self.diagnostics.sources.site(loc);
        let end = if self.active > 0 { start.max(self.diagnostics.sources.site(self.invocation_end)) } else { start };
        let end = Loc(end.0 + 1);
        let action = tokens.first().map(|&token| self.spelling(token).into_owned()).unwrap_or_default();
        let (level, from) = match &action[..] {
            b"push" => return self.diagnostics.push_levels(),
            b"pop" => return self.diagnostics.pop_levels(end),
            b"ignored_attributes" => return,
            b"ignored" => (Level::Ignored, start),
            b"warning" => (Level::Warning, end),
            b"error" => (Level::Error, end),
            _ => {
                let message = "expected [error|warning|ignored|push|pop] after '#pragma GCC diagnostic'";
                self.diagnostics.warn(Warning::Pragmas, loc, message);
                return;
            }
        };
        let option = self.pragma_message(&tokens[1..]).unwrap_or_default();
        if !option.strip_prefix("-W").is_some_and(|name| self.diagnostics.set_level(name, level, from)) {
            self.diagnostics.warn(Warning::Pragmas, loc, "unknown option after '#pragma GCC diagnostic' kind");
        }
        self.checks_comments |= self.diagnostics.enabled(Warning::Comment);
    }
}
