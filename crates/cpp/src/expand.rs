//! Macro replacement (C23 6.10.5.1 to 6.10.5.4).
//!
//! An expansion is pushed on the front of the stream, followed by a `MacroEnd` marker. Until that
//! marker is read the macro is active, and its name is painted wherever it is met. An expansion that
//! holds no macro's name needs neither the marker nor the flag.
//!
//! `work` is a stack. An invocation puts its arguments there, then their expansions, then its result,
//! and takes them all off again.

use std::ops::Range;

use brisk_base::{Loc, with_stack};
use brisk_source::Warning;

use crate::careful::Careful;
use crate::define::{Flags, Macro};
use crate::scan::is_word_byte;
use crate::source::Reach;
use crate::{Input, Kind, Preprocessor, Standard, Token};

/// The most tokens that one use of a macro may make, counting those that are replaced in turn.
const MOST_TOKENS: usize = 1 << 26;
/// How deep invocations may nest in each other's arguments, and operators in `#if`.
pub(crate) const MOST_DEPTH: u32 = 1 << 14;

/// Places in `work`.
#[derive(Clone)]
pub(crate) struct Argument {
    raw: Range<usize>,
    /// `None` while it has macros that have not been expanded.
    expanded: Option<Range<usize>>,
}

struct Invocation {
    /// The index of its first argument.
    arguments: usize,
    /// The number of the variable argument, if there is one.
    variadic: Option<u32>,
    /// There was no variable argument, not even an empty one.
    omitted: bool,
    /// What to add to a body token's offset to get its location, and the mask for the offset.
    base: u32,
    mask: u32,
}

impl Preprocessor {
    /// The next token, unexpanded. A macro's name may come back painted.
    #[inline(always)]
    pub(crate) fn raw(&mut self, reach: Reach) -> Token {
        let mut token = self.stream.take();
        if token.kind as u8 >= Kind::MacroEnd as u8 {
            token = self.past_markers(token, reach);
        }
        if token.kind == Kind::MacroName && self.macros[self.macro_index(token.name())].flags.contains(Flags::ACTIVE) {
            token = token.with_kind(Kind::Painted);
        }
        token
    }

    #[inline(never)]
    fn past_markers(&mut self, mut token: Token, reach: Reach) -> Token {
        loop {
            match token.kind {
                Kind::MacroEnd => {
                    self.macros[token.payload() as usize].flags.remove(Flags::ACTIVE);
                    self.active -= 1;
                }
                Kind::Refill => self.refill(reach),
                _ => return token,
            }
            if token.has_space() {
                self.stream.add_space();
            }
            token = self.stream.take();
        }
    }

    /// The next token after expansion. Words keep the kinds that say whether they may yet be expanded.
    #[inline]
    pub(crate) fn expanded(&mut self) -> Token {
        loop {
            let token = self.raw(Reach::Unit);
            if token.kind != Kind::MacroName {
                return token;
            }
            if let Some(token) = self.expand(token) {
                return token;
            }
        }
    }

    /// Replaces the macro that `name` starts. Returns the first token of the result, if it is at hand
    /// and final.
    fn expand(&mut self, name: Token) -> Option<Token> {
        let index = self.macro_index(name.name());
        let mut definition = self.macros[index];
        if definition.flags.contains(Flags::BUILT_IN) {
            return if index == 0 { Some(name) } else { self.expand_built_in(name, definition) };
        }
        let is_function = definition.flags.contains(Flags::FUNCTION);
        if is_function && !self.takes_parenthesis() {
            return Some(name);
        }
        if !definition.flags.contains(Flags::USED) || definition.flags.contains(Flags::LAZY) {
            self.compile_late(&mut definition);
            definition.flags |= Flags::USED;
            self.macros[index] = definition;
        }
        if !is_function && definition.length == 1 {
            let token = self.marked(self.bodies[definition.body as usize]);
            if token.kind != Kind::MacroName {
                return Some(token.at(name.loc).with_space(name.has_space()));
            }
        }
        if self.active == 0 && self.depth == 0 {
            self.produced = 0;
        }
        let (floor, arguments) = (self.work.len(), self.arguments.len());
        let mut invocation = Invocation { arguments, variadic: None, omitted: false, base: name.loc.0, mask: 0 };
        let valid = !is_function || self.read_arguments(name, &definition, &mut invocation);
        if valid {
            self.replace(name, index, &definition, invocation);
        }
        self.work.truncate(floor);
        self.arguments.truncate(arguments);
        if self.produced > MOST_TOKENS {
            self.produced = 0;
            let site = self.diagnostics.sources.site(name.loc);
            self.fatal(site, format_args!("macro expansion makes more than {MOST_TOKENS} tokens"));
        }
        (!valid).then(|| name.with_kind(Kind::Painted))
    }

    /// A body's token, with the kind that a word has now.
    #[inline(always)]
    fn marked(&self, token: Token) -> Token {
        if token.kind != Kind::Identifier {
            return token;
        }
        token.with_kind(Kind::OF_TAG[self.names.tag(token.name()) as u8 as usize])
    }

    /// Reads a `(` if one comes next.
    #[inline]
    fn takes_parenthesis(&mut self) -> bool {
        let mut token = self.raw(Reach::Text);
        while token.kind == Kind::Comment {
            token = self.raw(Reach::Text).with_space(true);
        }
        // The end of the text is no token: reading on goes to the next directive or file.
        if token.kind != Kind::LeftParen && token.kind != Kind::Directive {
            self.stream.push(token);
        }
        token.kind == Kind::LeftParen
    }

    fn read_arguments(&mut self, name: Token, definition: &Macro, invocation: &mut Invocation) -> bool {
        let (wanted, variadic) = (usize::from(definition.parameters), definition.flags.contains(Flags::VARIADIC));
        let (floor, directives) = (self.work.len(), self.directives);
        let (mut start, mut depth, mut has_macros) = (floor, 0u32, false);
        let last = if variadic { invocation.arguments + wanted - 1 } else { usize::MAX };
        let closing = loop {
            let token = self.raw(Reach::File);
            match token.kind {
                Kind::LeftParen => depth += 1,
                Kind::RightParen if depth > 0 => depth -= 1,
                Kind::Comma if depth > 0 || self.arguments.len() == last => {}
                Kind::Comma | Kind::RightParen => {
                    let raw = start..self.work.len();
                    self.arguments.push(Argument { expanded: (!has_macros).then(|| raw.clone()), raw });
                    (start, has_macros) = (self.work.len(), false);
                    if token.kind == Kind::RightParen {
                        break token;
                    }
                    continue;
                }
                Kind::MacroName => has_macros = true,
                Kind::Comment => {
                    self.stream.add_space();
                    continue;
                }
                Kind::End | Kind::Directive => {
                    if token.kind == Kind::End {
                        self.stream.push(token);
                    }
                    let text = self.names.text(name.name());
                    self.diagnostics
                        .error(name.loc, format_args!("unterminated argument list invoking macro \"{text}\""));
                    return false;
                }
                _ => {}
            }
            self.work.push(token);
        };
        self.produced += self.work.len() - floor;
        if self.directives != directives {
            self.mark_again(floor, invocation.arguments);
        }
        // An invocation inside an expansion ends no later than the one that made it, or outside it.
        if self.depth == 0 && self.active == 0 {
            self.invocation_end = closing.loc;
            if self.printer.is_some() {
                self.invocation_start = self.diagnostics.sources.site(name.loc);
            }
        }
        let given = self.arguments.len() - invocation.arguments;
        let all_empty = given == 1 && self.work.len() == floor;
        if variadic {
            invocation.variadic = Some(wanted as u32 - 1);
            invocation.omitted = given < wanted || all_empty && self.options.dialect.gnu;
            if given + 1 == wanted {
                self.arguments.push(Argument { raw: 0..0, expanded: Some(0..0) });
                if self.options.dialect.standard < Standard::C23 && self.is_pedantic_about(definition) {
                    let message = "ISO C99 requires at least one argument for the \"...\" in a variadic macro";
                    self.diagnostics.warn(Warning::Pedantic, closing.loc, message);
                }
                return true;
            }
        }
        given == wanted || wanted == 0 && all_empty || self.wrong_argument_count(name, definition, given)
    }

    fn is_pedantic_about(&self, definition: &Macro) -> bool {
        self.diagnostics.enabled(Warning::Pedantic) && !self.diagnostics.sources.in_system_header(Loc(definition.start))
    }

    #[cold]
    fn wrong_argument_count(&mut self, name: Token, definition: &Macro, given: usize) -> bool {
        let (text, wanted) = (self.names.text(name.name()), definition.parameters);
        let message = match given < wanted.into() {
            true => format!("macro \"{text}\" requires {wanted} arguments, but only {given} given"),
            false => format!("macro \"{text}\" passed {given} arguments, but takes just {wanted}"),
        };
        let defined_at = Loc(definition.start - text.len() as u32);
        self.diagnostics.error(name.loc, message).note(defined_at, format_args!("macro \"{text}\" defined here"));
        false
    }

    /// Directives among the arguments may have changed which names are macros.
    #[cold]
    fn mark_again(&mut self, floor: usize, first_argument: usize) {
        for at in floor..self.work.len() {
            self.work[at] = self.marked_again(self.work[at]);
        }
        self.arguments[first_argument..].iter_mut().for_each(|argument| argument.expanded = None);
    }

    pub(crate) fn marked_again(&self, token: Token) -> Token {
        let may_change = token.kind.is_word() && token.kind != Kind::Painted;
        if may_change { self.marked(token.with_kind(Kind::Identifier)) } else { token }
    }

    /// Runs `step` one level deeper, unless that is too deep.
    pub(crate) fn nested<R>(&mut self, loc: Loc, step: impl FnOnce(&mut Self) -> R) -> Option<R> {
        if self.depth == MOST_DEPTH {
            self.fatal(loc, format_args!("macro arguments or #if operands nest more than {MOST_DEPTH} deep"));
            return None;
        }
        self.depth += 1;
        let result = with_stack(self.depth, || step(self));
        self.depth -= 1;
        Some(result)
    }

    #[inline]
    fn expand_argument(&mut self, index: usize, loc: Loc) {
        let Argument { raw, expanded: None } = self.arguments[index].clone() else { return };
        let start = self.work.len();
        self.nested(loc, |this| {
            let room = this.stream.room(raw.len() + 1);
            room[..raw.len()].copy_from_slice(&this.work[raw.clone()]);
            room[raw.len()] = Token::END;
            loop {
                let token = this.expanded();
                if token.kind == Kind::End {
                    break;
                }
                this.work.push(token);
            }
        });
        self.arguments[index].expanded = Some(start..self.work.len());
    }

    #[inline]
    fn replace(&mut self, name: Token, index: usize, definition: &Macro, mut invocation: Invocation) {
        if self.arguments[invocation.arguments..].iter().any(|argument| argument.expanded.is_none()) {
            for at in definition.tokens() {
                let token = self.bodies[at];
                let argument = match token.kind {
                    Kind::Parameter => token.payload(),
                    Kind::Optional | Kind::StringifyOptional => invocation.variadic.unwrap_or(0),
                    _ => continue,
                };
                self.expand_argument(invocation.arguments + argument as usize, name.loc);
            }
        }
        if let Some(base) =
            self.diagnostics.sources.expand(name.loc, definition.start, definition.end - definition.start)
        {
            (invocation.base, invocation.mask) = (base.0, u32::MAX);
        }
        let start = self.work.len();
        let mut trailing_space = false;
        if self.substitute(definition.tokens(), &invocation) {
            trailing_space = self.remove_placemarkers(start);
        }
        let result = &mut self.work[start..];
        if self.stopped {
            return;
        }
        self.produced += result.len() + 1;
        if result.iter().any(|token| token.kind == Kind::MacroName) {
            self.stream.push(Token::new(Kind::MacroEnd, index as u32, Loc::NONE));
            self.macros[index].flags |= Flags::ACTIVE;
            self.active += 1;
        }
        match result.first_mut() {
            Some(first) => *first = first.with_space(name.has_space()),
            None => trailing_space = name.has_space(),
        }
        if trailing_space {
            self.stream.add_space();
        }
        self.stream.room(result.len()).copy_from_slice(result);
        while let Some(pragma) = self.deferred_pragmas.pop() {
            self.stream.push(pragma);
        }
    }

    /// Pushes the replacement of part of a body on `work`. Returns whether it may hold placemarkers.
    fn substitute(&mut self, body: Range<usize>, invocation: &Invocation) -> bool {
        let (mut at, mut placemarkers, mut pastes) = (body.start, false, false);
        while at < body.end {
            let token = self.bodies[at];
            let token = token.at(Loc(invocation.base + (token.loc.0 & invocation.mask)));
            let start = self.work.len();
            at += 1;
            let argument = invocation.arguments + token.payload() as usize;
            match token.kind {
                kind if (kind as u8) < Kind::Parameter as u8 => {
                    self.work.push(self.marked(token));
                    if !pastes {
                        continue;
                    }
                }
                Kind::Parameter => self.copy_work(self.arguments[argument].expanded.clone().unwrap_or_default()),
                Kind::RawParameter => {
                    self.copy_work(self.arguments[argument].raw.clone());
                    // GNU's `, ## __VA_ARGS__` pastes nothing, and drops the comma with the argument.
                    if pastes
                        && invocation.variadic == Some(token.payload())
                        && self.work[start - 1].kind == Kind::Comma
                    {
                        pastes = false;
                        if invocation.omitted {
                            self.work[start - 1] = Token::new(Kind::Placemarker, 0, token.loc);
                            placemarkers = true;
                        }
                        continue;
                    }
                }
                Kind::Stringify => {
                    let string = self.stringify(self.arguments[argument].raw.clone(), token.loc);
                    self.work.push(string);
                }
                Kind::Paste => {
                    pastes = true;
                    continue;
                }
                _ => {
                    let governed = at..at + token.payload() as usize;
                    at = governed.end;
                    let variable = &self.arguments[invocation.arguments + invocation.variadic.unwrap_or(0) as usize];
                    if variable.expanded.as_ref().is_some_and(|tokens| !tokens.is_empty()) {
                        placemarkers |= self.substitute(governed, invocation);
                    }
                    if token.kind == Kind::StringifyOptional {
                        self.remove_placemarkers(start);
                        let string = self.stringify(start..self.work.len(), token.loc);
                        self.work.truncate(start);
                        self.work.push(string);
                    }
                }
            }
            if self.work.len() == start {
                self.work.push(token.with_kind(Kind::Placemarker));
                placemarkers = true;
            }
            self.work[start] = self.work[start].with_space(token.has_space());
            if std::mem::take(&mut pastes)
                && let Some(pasted) = self.paste(self.work[start - 1], self.work[start], token.loc)
            {
                self.work[start - 1] = pasted;
                self.work.remove(start);
            }
            if self.work.len() > 2 * MOST_TOKENS {
                self.produced = self.work.len();
                break;
            }
        }
        placemarkers
    }

    #[inline(always)]
    fn copy_work(&mut self, tokens: Range<usize>) {
        if tokens.len() == 1 { self.work.push(self.work[tokens.start]) } else { self.work.extend_from_within(tokens) }
    }

    /// Each passes its space on to the next token. Returns whether a space is left over at the end.
    fn remove_placemarkers(&mut self, start: usize) -> bool {
        let (mut end, mut space) = (start, false);
        for at in start..self.work.len() {
            let token = self.work[at];
            space |= token.has_space();
            if token.kind != Kind::Placemarker {
                self.work[end] = token.with_space(std::mem::take(&mut space));
                end += 1;
            }
        }
        self.work.truncate(end);
        space
    }

    fn paste(&mut self, left: Token, right: Token, loc: Loc) -> Option<Token> {
        match (left.kind, right.kind) {
            (_, Kind::Placemarker) => return Some(left),
            (Kind::Placemarker, _) => return Some(right.with_space(left.has_space())),
            _ => {}
        }
        let mut text = std::mem::take(&mut self.scratch);
        text.clear();
        self.write_spelling(left, &mut text);
        self.write_spelling(right, &mut text);
        self.produced += text.len() / size_of::<Token>();
        let pasted = if left.kind.is_word() && text.iter().all(|&byte| is_word_byte(byte)) {
            let name = self.names.intern(&text);
            Some(self.word_token(name, loc))
        } else {
            let mut careful = Careful { text: &text, at: 0, syntax: self.text.syntax, spelling: &mut self.spelling };
            let kind = careful.token();
            (careful.at == text.len() && kind != Kind::Stray).then(|| self.spelled_token(kind, loc))
        };
        self.scratch = text;
        if pasted.is_none() && self.options.input != Input::Assembly {
            let (left, right) = (self.quote(left), self.quote(right));
            self.diagnostics
                .error(loc, format_args!("pasting {left} and {right} does not give a valid preprocessing token"));
        }
        pasted.map(|token| token.with_space(left.has_space()))
    }

    fn stringify(&mut self, tokens: Range<usize>, loc: Loc) -> Token {
        let mut text = std::mem::take(&mut self.scratch);
        text.clear();
        text.push(b'"');
        for &token in &self.work[tokens] {
            if token.has_space() && text.len() > 1 {
                text.push(b' ');
            }
            if matches!(token.kind, Kind::String | Kind::Character) {
                escape_string(&self.spelling(token), &mut text);
            } else {
                self.write_spelling(token, &mut text);
            }
        }
        if text.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1 {
            self.diagnostics.warn(Warning::Always, loc, "invalid string literal, ignoring final '\\'");
            text.pop();
        }
        text.push(b'"');
        self.produced += text.len() / size_of::<Token>();
        let name = self.names.intern(&text);
        self.scratch = text;
        Token::new(Kind::String, name.index() as u32, loc)
    }
}

/// Appends text as it is written between double quotes.
pub(crate) fn escape_string(text: &[u8], out: &mut Vec<u8>) {
    for &byte in text {
        match byte {
            b'"' | b'\\' => out.extend([b'\\', byte]),
            b'\n' => out.extend(b"\\n"),
            _ => out.push(byte),
        }
    }
}
