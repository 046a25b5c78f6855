//! The macros that the preprocessor works out itself, such as `__LINE__` and `__has_builtin`.

use std::os::unix::ffi::OsStrExt;
use std::time::{SystemTime, UNIX_EPOCH};

use brisk_base::Loc;
use brisk_source::Warning;

use crate::define::{Flags, Macro};
use crate::expand::escape_string;
use crate::source::Reach;
use crate::{Kind, Preprocessor, Query, Token, clock, words};

impl Preprocessor {
    pub(crate) fn expand_built_in(&mut self, token: Token, definition: Macro) -> Option<Token> {
        let loc = token.loc;
        if definition.flags.contains(Flags::FORBIDDEN) {
            // A macro's body was checked when it was defined.
            if !self.diagnostics.sources.in_macro(loc) {
                self.report_if_forbidden(token);
            }
            return Some(token.with_kind(Kind::Painted));
        }
        let result = match definition.name {
            words::PRAGMA_OPERATOR if self.depth > 0 => return Some(token),
            words::PRAGMA_OPERATOR => {
                self.pragma_operator(token);
                return None;
            }
            words::LINE_MACRO => self.number_token(self.diagnostics.sources.line(loc).1, loc),
            words::COUNTER => {
                self.counter += 1;
                self.number_token(self.counter - 1, loc)
            }
            words::INCLUDE_LEVEL => self.number_token(self.suspended.len() as u32, loc),
            words::FILE_MACRO | words::FILE_NAME | words::BASE_FILE => self.file_macro(token),
            words::DATE | words::TIME | words::TIMESTAMP => self.time_macro(token),
            words::HAS_INCLUDE
            | words::HAS_INCLUDE_NEXT
            | words::HAS_EMBED
            | words::HAS_ATTRIBUTE
            | words::HAS_CPP_ATTRIBUTE
            | words::HAS_C_ATTRIBUTE
            | words::HAS_BUILTIN => {
                let value = self.nested(loc, |this| this.probe(token)).flatten();
                self.number_token(value.unwrap_or(0), loc)
            }
            _ => token,
        };
        Some(result.with_space(token.has_space()))
    }

    fn number_token(&mut self, value: u32, loc: Loc) -> Token {
        self.spelling = value.to_string().into_bytes();
        self.spelled_token(Kind::Number, loc)
    }

    fn string_token(&mut self, text: &[u8], loc: Loc) -> Token {
        self.spelling.clear();
        self.spelling.push(b'"');
        escape_string(text, &mut self.spelling);
        self.spelling.push(b'"');
        self.spelled_token(Kind::String, loc)
    }

    fn file_macro(&mut self, token: Token) -> Token {
        let sources = &self.diagnostics.sources;
        let place = if token.is(words::BASE_FILE) { Loc(self.main.start) } else { token.loc };
        let path =
            sources.line_mark(place).map_or(&b""[..], |mark| sources.file_name(mark.file).as_os_str().as_bytes());
        let text = match token.name() {
            words::FILE_NAME => path.rsplit(|&byte| byte == b'/').next().unwrap_or(path).to_vec(),
            _ => brisk_source::map_prefix(&self.options.prefix_map, path),
        };
        self.string_token(&text, token.loc)
    }

    fn time_macro(&mut self, token: Token) -> Token {
        let name = self.names.text(token.name());
        let message = format_args!("macro \"{name}\" might prevent reproducible builds");
        self.diagnostics.warn(Warning::DateTime, token.loc, message);
        let seconds = |time: SystemTime| time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64);
        let time = self.options.source_date.unwrap_or_else(|| match token.name() {
            words::TIMESTAMP => {
                let path = self.diagnostics.sources.file_name(self.headers[self.file.header].name);
                path.metadata().and_then(|metadata| metadata.modified()).map_or(0, seconds)
            }
            _ => *self.now.get_or_insert_with(|| seconds(SystemTime::now())),
        });
        let format = match token.name() {
            words::DATE => c"%b %e %Y",
            words::TIME => c"%H:%M:%S",
            _ => c"%a %b %e %H:%M:%S %Y",
        };
        self.string_token(&clock::format(time, format, self.options.source_date.is_none()), token.loc)
    }

    /// Reads the operand of `__has_include` or its like, and answers.
    fn probe(&mut self, operator: Token) -> Option<u32> {
        let opening = self.expanded();
        self.require(opening, opening.kind == Kind::LeftParen, "'('", operator)?;
        let query = match operator.name() {
            words::HAS_BUILTIN => Query::Builtin,
            words::HAS_C_ATTRIBUTE => Query::CAttribute,
            words::HAS_INCLUDE | words::HAS_INCLUDE_NEXT | words::HAS_EMBED => return self.probe_file(operator),
            _ => Query::Attribute,
        };
        let (mut scope, mut name) = (None, self.expanded());
        self.require(name, name.kind.is_word(), "a name", operator)?;
        let mut next = self.expanded();
        if next.kind == Kind::ColonColon || next.kind == Kind::Colon && self.raw(Reach::Unit).kind == Kind::Colon {
            (scope, name) = (Some(name.name()), self.expanded());
            self.require(name, name.kind.is_word(), "a name", operator)?;
            next = self.expanded();
        }
        self.require(next, next.kind == Kind::RightParen, "')'", operator)?;
        let (scope, name) = (scope.map(|scope| self.names.bytes(scope)), self.names.bytes(name.name()));
        let may_be_extra = query == Query::Attribute || query == Query::CAttribute && scope.is_some();
        Some(match (self.options.answer)(query, scope, name) {
            0 => (may_be_extra && self.options.has_extra_attribute(scope, name)).into(),
            _ if self.options.is_foreign_builtin(name) => 0,
            answer => answer,
        })
    }

    fn probe_file(&mut self, operator: Token) -> Option<u32> {
        if !self.in_condition {
            let name = self.quote(operator);
            self.diagnostics.error(operator.loc, format_args!("{name} used outside of preprocessing directive"));
        }
        let wanted = self.header_name(operator)?;
        if operator.is(words::HAS_EMBED) {
            return self.has_embed(&wanted, operator);
        }
        let closing = self.expanded();
        self.require(closing, closing.kind == Kind::RightParen, "')'", operator)?;
        Some(self.find_header(&wanted, operator.is(words::HAS_INCLUDE_NEXT)).is_ok().into())
    }

    /// Unless `holds`, reports that `token` is not what `operator` needs, and gives the token back.
    pub(crate) fn require(&mut self, token: Token, holds: bool, wanted: &str, operator: Token) -> Option<()> {
        if !holds {
            let (found, loc) = (self.quote(token), if token.kind == Kind::End { operator.loc } else { token.loc });
            let operator = self.quote(operator);
            self.diagnostics.error(loc, format_args!("{operator} expects {wanted}, found {found}"));
            self.stream.push(token);
        }
        holds.then_some(())
    }
}
