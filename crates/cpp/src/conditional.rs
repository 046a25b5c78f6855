//! Conditional inclusion (C23 6.10.2). A group that is not taken is scanned for directives and never
//! made into tokens, and the conditionals inside it are only counted.

use brisk_base::Name;
use brisk_source::Warning;

use crate::source::Guard;
use crate::{Kind, Preprocessor, Standard, Token, words};

pub(crate) struct Conditional {
    /// The name of the directive that began the current group.
    pub directive: Token,
}

impl Preprocessor {
    pub(crate) fn has_elifdef(&self) -> bool {
        self.options.dialect.gnu || self.options.dialect.standard >= Standard::C23
    }

    pub(crate) fn open_conditional(&mut self, directive: Token, first_in_file: bool) {
        if first_in_file && let Some(name) = self.guard_name(directive) {
            self.file.guard = Guard::Name(name);
        }
        self.conditionals.push(Conditional { directive });
        if !self.condition_holds(directive) {
            self.skip_groups(false);
        }
    }

    /// The name, if the rest of the line says just that it is not defined.
    fn guard_name(&mut self, directive: Token) -> Option<Name> {
        use Kind::*;
        let start = self.at;
        let count = if directive.is(words::IF) { 6 } else { 1 };
        let tokens: [Token; 6] =
            std::array::from_fn(|index| if index < count { self.line_token() } else { Token::END });
        self.at = start;
        let name = match (directive.name(), tokens.map(|token| token.kind)) {
            (words::IFNDEF, _) => tokens[0],
            (words::IF, _) if !tokens[1].is(words::DEFINED) => return None,
            (words::IF, [Bang, _, _, End, ..]) => tokens[2],
            (words::IF, [Bang, _, LeftParen, _, RightParen, End]) => tokens[3],
            _ => return None,
        };
        name.kind.is_word().then(|| name.name())
    }

    fn condition_holds(&mut self, directive: Token) -> bool {
        let wanted = match directive.name() {
            words::IF | words::ELIF => return self.evaluate_line(directive),
            words::ELSE => return true,
            name => name == words::IFDEF || name == words::ELIFDEF,
        };
        let name = self.macro_name(directive);
        if name.is_some() {
            self.expect_line_end(directive, Warning::Extension);
        }
        name.is_some_and(|token| self.is_defined(token.name()) == wanted)
    }

    /// Checks an `#elif`, `#else` or `#endif` of the innermost conditional. Returns whether that goes on.
    fn next_group(&mut self, directive: Token) -> bool {
        let depth = self.conditionals.len() - self.file.conditionals;
        let Some(open) = self.conditionals.last_mut().filter(|_| depth > 0) else {
            let name = self.names.text(directive.name());
            self.diagnostics.error(directive.loc, format_args!("#{name} without #if"));
            return false;
        };
        if directive.is(words::ENDIF) {
            self.conditionals.pop();
        } else {
            let previous = std::mem::replace(&mut open.directive, directive);
            if previous.is(words::ELSE) {
                let name = self.names.text(directive.name());
                self.diagnostics
                    .error(directive.loc, format_args!("#{name} after #else"))
                    .note(previous.loc, "the #else is here");
            }
            if depth == 1 {
                self.file.guard = Guard::None;
            }
        }
        match directive.name() {
            words::ELSE | words::ENDIF => self.expect_line_end(directive, Warning::EndifLabels),
            words::ELIFDEF | words::ELIFNDEF if self.options.dialect.standard < Standard::C23 => {
                self.diagnostics.warn(Warning::Pedantic, directive.loc, "#elifdef before C23 is a GCC extension");
            }
            _ => {}
        }
        !directive.is(words::ENDIF)
    }

    pub(crate) fn end_taken_group(&mut self, directive: Token) {
        if self.next_group(directive) {
            self.skip_groups(true);
        }
    }

    /// Skips to the next group whose condition holds or, if one was `taken` before, to the `#endif`.
    fn skip_groups(&mut self, taken: bool) {
        let mut depth = 0u32;
        loop {
            self.skip_line();
            let found = self.text.next_directive(self.at).map(|found| found.unwrap_or(self.text.end));
            self.at = self.scanned(found.and_then(|at| self.text.past_blanks(at)));
            if self.at >= self.text.end {
                return;
            }
            // Most are `#define`, which need not be looked up.
            if !matches!(self.text.read(self.at), [b'i', b'f' | b'\\'] | [b'e', _]) {
                continue;
            }
            let directive = self.directive_name();
            match directive.name() {
                words::IF | words::IFDEF | words::IFNDEF => depth += 1,
                words::ENDIF if depth > 0 => depth -= 1,
                words::ELIFDEF | words::ELIFNDEF if !self.has_elifdef() => {}
                words::ENDIF | words::ELSE | words::ELIF | words::ELIFDEF | words::ELIFNDEF
                    if depth == 0 && (!self.next_group(directive) || !taken && self.condition_holds(directive)) =>
                {
                    return;
                }
                _ => {}
            }
        }
    }

    fn evaluate_line(&mut self, directive: Token) -> bool {
        let (expansions, messages) = (self.diagnostics.sources.expansion_count(), self.diagnostics.list().len());
        let holds = self.with_line(|this| this.evaluate(directive)).is_some_and(|value| value != 0);
        if self.diagnostics.list().len() == messages {
            self.diagnostics.sources.forget_expansions(expansions);
        }
        holds
    }
}
