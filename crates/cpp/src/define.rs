//! Macro definitions (C23 6.10.5).
//!
//! A definition is only a range of text until it is first used, and most never
//! are. Compiling it turns parameters, `#`, `##` and `__VA_OPT__` into tokens of their own kinds, so
//! that expansion is one walk over the body. A name's tag in the interner points at its macro.

use std::ops::Range;

use brisk_base::{Loc, Name};
use brisk_source::Warning;

use crate::{Input, Kind, Preprocessor, Standard, Token, words};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Flags: u16 {
        const FUNCTION = 1 << 0;
        const VARIADIC = 1 << 1;
        /// The body has not been compiled.
        const LAZY = 1 << 2;
        /// It is being expanded.
        const ACTIVE = 1 << 3;
        /// The body has `#`, `##` or `__VA_OPT__`.
        const OPERATORS = 1 << 4;
        const BUILT_IN = 1 << 5;
        /// A name that may not be used, and is no macro to `#ifdef`.
        const FORBIDDEN = 1 << 6;
        const USED = 1 << 7;
        /// Some word in the body is marked as a macro's name.
        const NAMES_MACROS = 1 << 8;
        /// It stands for one token that is no macro's name, which takes the location of the macro's use.
        const SINGLE = 1 << 10;
        /// The same, and that token is no word, so it never changes.
        const CONSTANT = 1 << 9;
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Macro {
    pub name: Name,
    /// The text after the name, up to the end of the line.
    pub start: u32,
    pub end: u32,
    /// Its place in `bodies`. The parameters' names come just before it, and each token's location is
    /// its offset from `start`.
    pub body: u32,
    pub length: u32,
    /// The number of tokens after the last parameter. In the same way, a parameter's location is the
    /// number between it and the one before.
    pub last_run: u32,
    /// The generation in which the words of the body were given their kinds; zero before its first use.
    pub marked: u32,
    pub parameters: u16,
    pub flags: Flags,
}

impl Macro {
    pub fn built_in(name: Name, flags: Flags) -> Macro {
        Macro {
            name,
            start: 0,
            end: 0,
            body: 0,
            length: 0,
            last_run: 0,
            marked: 0,
            parameters: 0,
            flags: flags | Flags::BUILT_IN,
        }
    }

    #[inline(always)]
    pub fn tokens(&self) -> Range<usize> {
        self.body as usize..(self.body + self.length) as usize
    }
}

const MOST_MACROS: usize = 1 << 23;

impl Preprocessor {
    /// The index of the macro that a name has; zero for none.
    #[inline(always)]
    pub(crate) fn macro_index(&self, name: Name) -> usize {
        self.names.tag(name) as usize >> 8
    }

    /// What a name is when it is not a macro.
    #[inline]
    pub(crate) fn plain_kind(&self, name: Name) -> Kind {
        self.plain_kinds.get(name.index()).copied().unwrap_or(Kind::Identifier)
    }

    #[inline]
    pub(crate) fn bind(&mut self, name: Name, index: usize) {
        self.generation += 1;
        let kind = if index == 0 { self.plain_kind(name) } else { Kind::MacroName };
        self.names.set_tag(name, (index as u32) << 8 | kind.tag());
    }

    #[inline]
    pub(crate) fn add_macro(&mut self, definition: Macro) {
        if self.macros.len() == MOST_MACROS {
            return self.fatal(Loc(definition.start), format_args!("more than {MOST_MACROS} macro definitions"));
        }
        self.bind(definition.name, self.macros.len());
        self.macros.push(definition);
    }

    #[inline]
    pub(crate) fn is_defined(&mut self, name: Name) -> bool {
        let index = self.macro_index(name);
        let flags = &mut self.macros[index].flags;
        flags.insert(Flags::USED);
        !flags.contains(Flags::FORBIDDEN)
    }

    /// The name that a directive is about.
    #[inline]
    pub(crate) fn macro_name(&mut self, directive: Token) -> Option<Token> {
        let token = self.line_token();
        let changes = directive.is(words::DEFINE) || directive.is(words::UNDEF);
        if token.kind == Kind::End {
            let directive = self.names.text(directive.name());
            self.diagnostics.error(token.loc, format_args!("no macro name given in #{directive} directive"));
        } else if !token.kind.is_word() {
            self.diagnostics.error(token.loc, "macro names must be identifiers");
        } else if changes && token.is(words::DEFINED) {
            self.diagnostics.error(token.loc, "\"defined\" cannot be used as a macro name");
        } else if token.kind != Kind::MacroName || !self.report_if_forbidden(token) {
            return Some(token);
        }
        None
    }

    /// Reports a poisoned name, or `__VA_ARGS__` out of place.
    #[inline]
    pub(crate) fn report_if_forbidden(&mut self, token: Token) -> bool {
        if !self.macros[self.macro_index(token.name())].flags.contains(Flags::FORBIDDEN) {
            return false;
        }
        let name = self.names.text(token.name());
        if token.is(words::VA_ARGS) || token.is(words::VA_OPT) {
            let message = format_args!("{name} can only appear in the expansion of a variadic macro");
            self.diagnostics.warn(Warning::Extension, token.loc, message);
        } else {
            self.diagnostics.error(token.loc, format_args!("attempt to use poisoned \"{name}\""));
        }
        true
    }

    pub(crate) fn define(&mut self, directive: Token) {
        let Some(token) = self.macro_name(directive) else { return };
        let mut new =
            Macro { start: self.at as u32, flags: Flags::LAZY, ..Macro::built_in(token.name(), Flags::empty()) };
        if self.text.byte(self.text.past_splices(self.at)) == b'(' {
            new.flags |= Flags::FUNCTION;
        }
        self.skip_line();
        new.end = self.at as u32;
        let mut valid = true;
        if !self.file.system {
            self.at = new.start as usize;
            valid = self.check(&mut new, token.kind == Kind::MacroName);
            self.at = new.end as usize;
        }
        if !valid || self.options.input == Input::Preprocessed {
            return;
        }
        if token.kind == Kind::MacroName {
            self.check_redefinition(token, &mut new);
        }
        self.add_macro(new);
        if self.printer.is_some() {
            self.print_definition(token.loc, Ok(new));
        }
    }

    pub(crate) fn undefine(&mut self, directive: Token) {
        let Some(token) = self.macro_name(directive) else { return };
        if token.kind == Kind::MacroName {
            if self.macros[self.macro_index(token.name())].flags.contains(Flags::BUILT_IN) {
                let name = self.names.text(token.name());
                self.diagnostics.warn(Warning::BuiltinMacroRedefined, token.loc, format_args!("undefining \"{name}\""));
            }
            self.bind(token.name(), 0);
        }
        self.expect_line_end(directive, Warning::Extension);
        if self.printer.is_some() {
            self.print_definition(token.loc, Err(token.name()));
        }
    }

    fn check_redefinition(&mut self, token: Token, new: &mut Macro) {
        let index = self.macro_index(token.name());
        let mut old = self.macros[index];
        self.macros[index].flags |= Flags::USED;
        let built_in = old.flags.contains(Flags::BUILT_IN);
        if self.file.system {
            return;
        }
        self.compile_late(&mut old);
        let shape = |it: &Macro| (it.flags & (Flags::FUNCTION | Flags::VARIADIC), it.parameters, it.length);
        let spelled = |it: &Macro| {
            let tokens = &self.bodies[(it.body - u32::from(it.parameters)) as usize..it.tokens().end];
            tokens.iter().map(|&token| self.marked(token).at(Loc::NONE))
        };
        if !built_in && shape(&old) == shape(new) && spelled(&old).eq(spelled(new)) {
            return;
        }
        let name = self.names.text(token.name());
        let warning = if built_in { Warning::BuiltinMacroRedefined } else { Warning::Extension };
        let report = self.diagnostics.warn(warning, token.loc, format_args!("\"{name}\" redefined"));
        if !built_in {
            report.note(
                Loc(old.start.saturating_sub(name.len() as u32)),
                "this is the location of the previous definition",
            );
        }
    }

    /// Runs `read` with the lexer at the text of a definition.
    pub(crate) fn rereading<R>(&mut self, definition: Macro, read: impl FnOnce(&mut Self) -> R) -> R {
        let saved = (self.text, self.at);
        self.text.view = self.diagnostics.sources.text.view(definition.start).0;
        (self.at, self.text.start, self.text.end) =
            (definition.start as usize, definition.start as usize, definition.end as usize);
        self.text.syntax.line_comments = self.options.dialect.has_line_comments()
            || self.diagnostics.sources.in_system_header(Loc(definition.start));
        let result = read(self);
        (self.text, self.at) = saved;
        result
    }

    /// Makes a macro ready to be expanded: compiled, and with its words marked as they are now.
    pub(crate) fn prepare(&mut self, index: usize) {
        let mut definition = self.macros[index];
        self.compile_late(&mut definition);
        let mut names_macros = false;
        for at in definition.tokens() {
            self.bodies[at] = self.marked(self.bodies[at]);
            names_macros |= self.bodies[at].kind == Kind::MacroName;
        }
        let is_constant =
            matches!(self.bodies[definition.tokens()], [only] if (only.kind as u8) < Kind::Identifier as u8);
        // `-pedantic` must be able to tell that a token comes from a system header.
        let is_single = definition.length == 1
            && !definition.flags.contains(Flags::FUNCTION)
            && !self.diagnostics.enabled(Warning::Pedantic);
        definition.flags.set(Flags::SINGLE, is_single && !names_macros);
        definition.flags.set(Flags::CONSTANT, is_single && is_constant);
        definition.flags.set(Flags::NAMES_MACROS, names_macros);
        self.macros[index] = Macro { marked: self.generation, flags: definition.flags | Flags::USED, ..definition };
    }

    /// The token, with the kind that it has now if it is a word that is not painted.
    #[inline(always)]
    pub(crate) fn marked(&self, token: Token) -> Token {
        if !token.kind.is_word() || token.kind == Kind::Painted {
            return token;
        }
        token.with_kind(Kind::OF_TAG[self.names.tag(token.name()) as u8 as usize])
    }

    fn compile_late(&mut self, definition: &mut Macro) {
        if definition.flags.contains(Flags::LAZY) && !self.rereading(*definition, |this| this.compile(definition, true))
        {
            (definition.body, definition.length) = (self.bodies.len() as u32, 0);
        }
    }

    /// Reports what is wrong with a definition, and returns whether it is valid. Nothing can be wrong
    /// with a body that has no `#`, no `__VA_` and no poisoned name, so that stays lazy.
    fn check(&mut self, definition: &mut Macro, redefines: bool) -> bool {
        let (text, is_function) = (self.text, definition.flags.contains(Flags::FUNCTION));
        let suspect = |at| {
            let variadic = text.lanes(at).is(b'_').and(text.lanes(at + 1).is(b'V')).and(text.lanes(at + 2).is(b'A'));
            let found = variadic.or(text.lanes(at).is(b'#')).or(text.lanes(at).is(b'%')).mask();
            at + found.trailing_zeros() as usize <= (definition.end as usize).min(at + 15)
        };
        let spaced = is_function || text.byte(self.at).is_ascii_whitespace();
        if redefines || self.has_poison || !spaced || (self.at..definition.end as usize).step_by(16).any(suspect) {
            return self.compile(definition, false);
        }
        let first = self.bodies.len();
        let result = if is_function { self.compile_parameters(&mut { *definition }, false) } else { Ok(()) };
        self.bodies.truncate(first);
        result.map_err(|(loc, message)| _ = self.diagnostics.error(loc, message)).is_ok()
    }

    /// Reads the rest of the line as the macro's parameters and body. Returns whether they are valid.
    /// A definition that is compiled `late` gets no warnings: it has had them, or is in a system header.
    fn compile(&mut self, definition: &mut Macro, late: bool) -> bool {
        definition.flags.remove(Flags::LAZY);
        let first = self.bodies.len();
        let mut result = Ok(());
        if definition.flags.contains(Flags::FUNCTION) {
            result = self.compile_parameters(definition, late);
        }
        (definition.body, definition.parameters) = (self.bodies.len() as u32, (self.bodies.len() - first) as u16);
        if let Err((loc, message)) = result.and_then(|()| self.compile_body(definition, late)) {
            self.diagnostics.error(loc, message);
            return false;
        }
        definition.length = self.bodies.len() as u32 - definition.body;
        for token in &mut self.bodies[definition.tokens()] {
            definition.last_run += 1;
            if token.kind == Kind::Parameter && !definition.flags.contains(Flags::OPERATORS) {
                *token = token.at(Loc(std::mem::take(&mut definition.last_run) - 1));
            }
        }
        if definition.length > 0 {
            self.bodies[definition.body as usize] = self.bodies[definition.body as usize].with_space(false);
        }
        true
    }

    fn compile_parameters(&mut self, definition: &mut Macro, late: bool) -> Result<(), (Loc, String)> {
        let first = self.bodies.len();
        self.line_token();
        loop {
            let token = self.line_token();
            let name = match token.kind {
                Kind::RightParen if self.bodies.len() == first => return Ok(()),
                Kind::Ellipsis => words::VA_ARGS,
                kind if kind.is_word() => token.name(),
                _ => return Err((token.loc, format!("expected parameter name, found {}", self.quote(token)))),
            };
            if self.bodies[first..].iter().any(|other| other.name() == name) {
                return Err((token.loc, format!("duplicate macro parameter {}", self.quote(token))));
            } else if self.bodies.len() - first == u16::MAX.into() {
                return Err((token.loc, format!("a macro has more than {} parameters", u16::MAX)));
            } else if token.kind == Kind::MacroName && !late {
                self.report_if_forbidden(token);
            }
            self.bodies.push(Token::new(Kind::Identifier, name.index() as u32, Loc::NONE));
            let mut next = self.line_token();
            if token.kind == Kind::Ellipsis {
                definition.flags |= Flags::VARIADIC;
                if self.options.dialect.standard < Standard::C99 && !late {
                    let message = "anonymous variadic macros were introduced in C99";
                    self.diagnostics.warn(Warning::VariadicMacros, token.loc, message);
                }
            } else if next.kind == Kind::Ellipsis {
                definition.flags |= Flags::VARIADIC;
                if !late {
                    self.diagnostics.warn(
                        Warning::VariadicMacros,
                        next.loc,
                        "ISO C does not permit named variadic macros",
                    );
                }
                next = self.line_token();
            }
            match (next.kind, definition.flags.contains(Flags::VARIADIC)) {
                (Kind::RightParen, _) => return Ok(()),
                (Kind::Comma, false) => {}
                (_, false) => return Err((next.loc, format!("expected ',' or ')', found {}", self.quote(next)))),
                (_, true) => return Err((next.loc, "expected ')' after \"...\"".to_owned())),
            }
        }
    }

    fn compile_body(&mut self, definition: &mut Macro, late: bool) -> Result<(), (Loc, String)> {
        let (body, is_function) = (definition.body as usize, definition.flags.contains(Flags::FUNCTION));
        let parameters = body - usize::from(definition.parameters)..body;
        let fail = |token: Token, message: &str| Err((token.loc, message.to_owned()));
        // The place of the open `__VA_OPT__`, and the depth of parentheses in it.
        let mut optional: Option<(usize, u32)> = None;
        // What came before in the body or in the `__VA_OPT__`; `End` at their start.
        let mut previous = Kind::End;
        loop {
            let source = self.line_token();
            let mut token = self.detach(source).at(Loc(source.loc.0 - definition.start));
            if previous == Kind::End && !is_function && !token.has_space() && token.kind != Kind::End {
                let message = "ISO C99 requires whitespace after the macro name";
                self.diagnostics.warn(Warning::Extension, source.loc, message);
            }
            let mut ends = false;
            match (token.kind, &mut optional) {
                (Kind::End, Some(_)) => return fail(source, "unterminated __VA_OPT__"),
                (Kind::End, None) | (Kind::RightParen, Some((_, 0))) => ends = true,
                (Kind::RightParen, Some((_, depth))) => *depth -= 1,
                (Kind::LeftParen, Some((_, depth))) => *depth += 1,
                (Kind::HashHash, _) => {
                    definition.flags |= Flags::OPERATORS;
                    token = token.with_kind(Kind::Paste);
                }
                (kind, _) if kind.is_word() => {
                    let found = self.bodies[parameters.clone()].iter().position(|it| it.payload() == token.payload());
                    token = match found {
                        Some(index) => {
                            Token::new(Kind::Parameter, index as u32, token.loc).with_space(token.has_space())
                        }
                        None if token.is(words::VA_OPT) && definition.flags.contains(Flags::VARIADIC) => {
                            if optional.is_some() {
                                return fail(source, "__VA_OPT__ may not appear in a __VA_OPT__");
                            } else if self.line_token().kind != Kind::LeftParen {
                                return fail(source, "__VA_OPT__ must be followed by an open parenthesis");
                            } else if self.options.dialect.standard < Standard::C23 && !self.options.dialect.gnu {
                                self.diagnostics.warn(
                                    Warning::Pedantic,
                                    source.loc,
                                    "__VA_OPT__ is not available until C23",
                                );
                            }
                            definition.flags |= Flags::OPERATORS;
                            token.with_kind(Kind::Optional)
                        }
                        None => {
                            if kind == Kind::MacroName && !late {
                                self.report_if_forbidden(source);
                            }
                            token.with_kind(Kind::Identifier)
                        }
                    };
                }
                _ => {}
            }
            let last = self.bodies.len().wrapping_sub(1);
            let merged = match (previous, token.kind) {
                (Kind::Hash, Kind::Parameter) => Some(Kind::Stringify),
                (Kind::Hash, Kind::Optional) => Some(Kind::StringifyOptional),
                (Kind::Hash, _) if is_function && self.options.input != Input::Assembly => {
                    return fail(source, "'#' is not followed by a macro parameter");
                }
                (Kind::Paste, Kind::Paste) => continue,
                (Kind::End, Kind::Paste) | (Kind::Paste, _) if ends || previous == Kind::End => {
                    return fail(source, "'##' cannot appear at either end of a macro expansion");
                }
                (Kind::Parameter, Kind::Paste) => {
                    self.bodies[last] = self.bodies[last].with_kind(Kind::RawParameter);
                    None
                }
                (Kind::Paste, Kind::Parameter) => {
                    token = token.with_kind(Kind::RawParameter);
                    None
                }
                _ => None,
            };
            previous = merged.unwrap_or(token.kind);
            if let Some(kind) = merged {
                definition.flags |= Flags::OPERATORS;
                let hash = self.bodies[last];
                self.bodies[last] = Token::new(kind, token.payload(), hash.loc).with_space(hash.has_space());
            } else if !ends {
                self.bodies.push(token);
            } else if let Some((open, _)) = optional.take() {
                let opener = self.bodies[open];
                self.bodies[open] =
                    Token::new(opener.kind, (last - open) as u32, opener.loc).with_space(opener.has_space());
            } else {
                return Ok(());
            }
            if token.kind == Kind::Optional {
                (optional, previous) = (Some((self.bodies.len() - 1, 0)), Kind::End);
            }
        }
    }

    /// `-Wunused-macros`, at the end of the unit.
    pub(crate) fn report_unused_macros(&mut self) {
        for definition in &self.macros {
            let name = self.names.text(definition.name);
            if !definition.flags.intersects(Flags::USED | Flags::BUILT_IN) && self.main.contains(&definition.start) {
                let loc = Loc(definition.start - name.len() as u32);
                self.diagnostics.warn(Warning::UnusedMacros, loc, format_args!("macro \"{name}\" is not used"));
            }
        }
    }
}
