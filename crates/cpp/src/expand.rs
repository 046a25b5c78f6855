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
use crate::stream::STRIDE;
use crate::{Input, Kind, Preprocessor, Standard, Token};

/// The most tokens that one use of a macro may make, counting those that are replaced in turn.
const MOST_TOKENS: usize = 1 << 26;
/// How deep invocations may nest in each other's arguments, and operators in `#if`.
pub(crate) const MOST_DEPTH: u32 = 1 << 14;

/// Places in `work`.
#[derive(Clone, Copy)]
struct Span {
    start: u32,
    end: u32,
}

impl Span {
    const EMPTY: Span = Span { start: 0, end: 0 };

    #[inline(always)]
    fn new(start: usize, end: usize) -> Span {
        Span { start: start as u32, end: end as u32 }
    }

    #[inline(always)]
    fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Argument {
    raw: Span,
    /// The same as `raw` until it has been expanded.
    expanded: Span,
    needs_expanding: bool,
    /// Its expansion ends in an empty macro after white space.
    ends_in_space: bool,
}

/// For each kind, its change to the depth of parentheses, and the depth below which it ends a scan of arguments.
static NESTING: [(i32, i32); 256] = {
    let mut table = [(0, i32::MIN); 256];
    table[Kind::LeftParen as usize] = (1, i32::MIN);
    table[Kind::RightParen as usize] = (-1, 0);
    table[Kind::Comma as usize] = (0, 1);
    let (stops, mut index) = ([Kind::End, Kind::Comment, Kind::MacroEnd, Kind::Refill, Kind::Directive], 0);
    while index < stops.len() {
        table[stops[index] as usize] = (0, i32::MAX);
        index += 1;
    }
    table
};

struct Invocation {
    /// The index of its first argument.
    arguments: usize,
    /// The number of the variable argument, if there is one.
    variadic: Option<u32>,
    /// There was no variable argument, not even an empty one.
    omitted: bool,
    /// Some argument holds a macro's name: before the arguments are expanded, and again after.
    names_macros: bool,
    /// What to add to a body token's offset to get its location, and the mask for the offset.
    base: u32,
    mask: u32,
}

impl Invocation {
    #[inline(always)]
    fn located(&self, token: Token) -> Token {
        token.at(Loc(self.base + (token.loc.0 & self.mask)))
    }
}

/// Appends the first `count` tokens. Copying a fixed number is quicker than a call that copies the right one.
#[inline(always)]
fn append(work: &mut Vec<Token>, tokens: &[Token], count: usize) {
    match tokens.first_chunk::<STRIDE>() {
        Some(stride) if count <= STRIDE => {
            work.extend_from_slice(stride);
            work.truncate(work.len() - STRIDE + count);
        }
        _ => work.extend_from_slice(&tokens[..count]),
    }
}

impl Preprocessor {
    /// The next token, unexpanded. A macro's name may come back painted.
    pub(crate) fn raw(&mut self, reach: Reach) -> Token {
        let token = self.stream.take();
        let mut token = self.past_markers(token, reach);
        if token.kind == Kind::MacroName && self.macros[self.macro_index(token.name())].flags.contains(Flags::ACTIVE) {
            token = token.with_kind(Kind::Painted);
        }
        token
    }

    #[inline(always)]
    fn past_markers(&mut self, mut token: Token, reach: Reach) -> Token {
        while matches!(token.kind, Kind::MacroEnd | Kind::Refill) {
            self.pass_marker(token, reach);
            token = self.stream.take();
        }
        token
    }

    #[inline(always)]
    fn pass_marker(&mut self, marker: Token, reach: Reach) {
        if marker.kind == Kind::MacroEnd {
            self.macros[marker.payload() as usize].flags.remove(Flags::ACTIVE);
            self.active -= 1;
        } else {
            self.refill(reach);
        }
        if marker.has_space() {
            self.stream.add_space();
        }
    }

    /// The next token after expansion. Words keep the kinds that say whether they may yet be expanded.
    #[inline(always)]
    pub(crate) fn expanded(&mut self) -> Token {
        let token = self.stream.take();
        if (token.kind as u8) < Kind::MacroName as u8 { token } else { self.expanded_from(token) }
    }

    /// The replacement of a macro that stands for one literal or punctuator, as about half of all do.
    #[inline(always)]
    pub(crate) fn constant(&self, name: Token) -> Option<Token> {
        let definition = self.macros.get((name.kind == Kind::MacroName).then(|| self.macro_index(name.name()))?)?;
        let token = self.bodies.get(definition.body as usize).filter(|_| definition.flags.contains(Flags::CONSTANT))?;
        Some(token.at(name.loc).with_space(name.has_space()))
    }

    #[inline(never)]
    fn expanded_from(&mut self, mut token: Token) -> Token {
        loop {
            token = self.past_markers(token, Reach::Unit);
            if token.kind != Kind::MacroName {
                return token;
            } else if let Some(result) = self.constant(token).or_else(|| self.expand(token)) {
                return result;
            }
            token = self.stream.take();
        }
    }

    /// Replaces the macro that `name` starts. Returns the first token of the result, if it is at hand
    /// and final.
    #[inline(always)]
    fn expand(&mut self, name: Token) -> Option<Token> {
        let index = self.macro_index(name.name());
        let flags = self.macros[index].flags;
        if flags.contains(Flags::ACTIVE) {
            return Some(name.with_kind(Kind::Painted));
        } else if flags.contains(Flags::BUILT_IN) {
            return if index == 0 { Some(name) } else { self.expand_built_in(name, self.macros[index]) };
        }
        let is_function = flags.contains(Flags::FUNCTION);
        if is_function && !self.takes_parenthesis() {
            return Some(name);
        }
        if self.macros[index].marked != self.generation {
            self.prepare(index);
        }
        let definition = self.macros[index];
        if definition.flags.contains(Flags::SINGLE) {
            return Some(self.bodies[definition.body as usize].at(name.loc).with_space(name.has_space()));
        }
        if self.active | self.depth == 0 {
            self.produced = 0;
        } else if self.produced > MOST_TOKENS {
            self.too_many_tokens(name.loc);
            return None;
        }
        let (floor, arguments) = (self.work.len(), self.arguments.len());
        let mut invocation =
            Invocation { arguments, variadic: None, omitted: false, names_macros: false, base: name.loc.0, mask: 0 };
        let valid = !is_function || self.read_arguments(name, &definition, &mut invocation);
        if valid {
            self.replace(name, index, &mut invocation);
        }
        self.work.truncate(floor);
        self.arguments.truncate(arguments);
        (!valid).then_some(name)
    }

    #[cold]
    fn too_many_tokens(&mut self, loc: Loc) {
        let site = self.diagnostics.sources.site(loc);
        self.fatal(site, format_args!("macro expansion makes more than {MOST_TOKENS} tokens"));
    }

    /// Reads a `(` if one comes next.
    #[inline(always)]
    fn takes_parenthesis(&mut self) -> bool {
        self.stream.take().kind == Kind::LeftParen || self.takes_distant_parenthesis()
    }

    #[inline(never)]
    fn takes_distant_parenthesis(&mut self) -> bool {
        self.stream.at -= 1;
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

    /// Moves the arguments, up to the closing parenthesis, to `work`.
    #[inline(always)]
    fn read_arguments(&mut self, name: Token, definition: &Macro, invocation: &mut Invocation) -> bool {
        let (wanted, variadic) = (usize::from(definition.parameters), definition.flags.contains(Flags::VARIADIC));
        let floor = self.work.len();
        let (mut start, mut depth, mut names_macros) = (floor, 0, false);
        let last = if variadic { invocation.arguments + wanted - 1 } else { usize::MAX };
        let closing = loop {
            // One branch for each argument, not for each token.
            let waiting = &self.stream.tokens[self.stream.at..];
            let length = waiting.iter().position(|token| {
                let (change, least) = NESTING[token.kind as usize];
                depth += change;
                names_macros |= token.kind == Kind::MacroName;
                depth < least
            });
            let length = length.unwrap_or_default();
            let token = waiting[length];
            append(&mut self.work, waiting, length);
            self.stream.at += length + 1;
            match token.kind {
                Kind::Comma if self.arguments.len() == last => self.work.push(token),
                Kind::Comma | Kind::RightParen => {
                    let raw = Span::new(start, self.work.len());
                    self.arguments.push(Argument {
                        raw,
                        expanded: raw,
                        needs_expanding: names_macros,
                        ends_in_space: false,
                    });
                    invocation.names_macros |= names_macros;
                    (start, names_macros) = (self.work.len(), false);
                    if token.kind == Kind::RightParen {
                        break token;
                    }
                }
                _ => {
                    let generation = self.generation;
                    if !self.continue_arguments(name, token, floor) {
                        return false;
                    } else if generation != self.generation {
                        self.mark_again(floor, invocation.arguments);
                        names_macros = true;
                    }
                }
            }
        };
        self.produced += self.work.len() - floor;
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
                self.arguments.push(Argument {
                    raw: Span::EMPTY,
                    expanded: Span::EMPTY,
                    needs_expanding: false,
                    ends_in_space: false,
                });
                if self.options.dialect.standard < Standard::C23 && self.is_pedantic_about(definition) {
                    let message = "ISO C99 requires at least one argument for the \"...\" in a variadic macro";
                    self.diagnostics.warn(Warning::Pedantic, closing.loc, message);
                }
                return true;
            }
        }
        given == wanted || wanted == 0 && all_empty || self.wrong_argument_count(name, definition, given)
    }

    /// Deals with a marker among the arguments. Returns whether there are tokens after it.
    #[inline(never)]
    fn continue_arguments(&mut self, name: Token, marker: Token, floor: usize) -> bool {
        match marker.kind {
            Kind::Comment => self.stream.add_space(),
            Kind::MacroEnd => {
                // The macro will not be active when these tokens are read again.
                let ending = self.macros[marker.payload() as usize].name;
                for token in
                    self.work[floor..].iter_mut().filter(|token| token.kind == Kind::MacroName && token.is(ending))
                {
                    *token = token.with_kind(Kind::Painted);
                }
                self.pass_marker(marker, Reach::File);
            }
            Kind::Refill => self.pass_marker(marker, Reach::File),
            _ => {
                if marker.kind == Kind::End {
                    self.stream.push(marker);
                }
                let text = self.names.text(name.name());
                self.diagnostics.error(name.loc, format_args!("unterminated argument list invoking macro \"{text}\""));
                return false;
            }
        }
        true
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

    /// Directives among the arguments have changed which names are macros.
    #[cold]
    fn mark_again(&mut self, floor: usize, first_argument: usize) {
        for at in floor..self.work.len() {
            self.work[at] = self.marked(self.work[at]);
        }
        self.arguments[first_argument..].iter_mut().for_each(|argument| argument.needs_expanding = true);
    }

    /// Runs `step` one level deeper, unless that is too deep.
    #[inline(always)]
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

    /// Expands the arguments that the body uses, in its order. Returns whether a macro's name is left in any.
    #[inline(never)]
    fn expand_arguments(&mut self, body: Range<usize>, invocation: &Invocation, loc: Loc) -> bool {
        let mut names_macros = false;
        for at in body {
            let token = self.bodies[at];
            let number = match token.kind {
                Kind::Parameter => token.payload(),
                Kind::Optional | Kind::StringifyOptional => invocation.variadic.unwrap_or(0),
                _ => continue,
            };
            let index = invocation.arguments + number as usize;
            let Argument { raw, needs_expanding: true, .. } = self.arguments[index] else { continue };
            let start = self.work.len();
            self.stream.push(Token::END);
            self.stream.push_ending_at(&self.work, raw.range().end, raw.range().len(), |token| token);
            let ends_in_space = self.nested(loc, |this| {
                loop {
                    let token = this.expanded();
                    if token.kind == Kind::End {
                        break token.has_space();
                    }
                    names_macros |= token.kind == Kind::MacroName;
                    this.work.push(token);
                }
            });
            self.arguments[index] = Argument {
                raw,
                expanded: Span::new(start, self.work.len()),
                needs_expanding: false,
                ends_in_space: ends_in_space == Some(true),
            };
        }
        names_macros
    }

    #[inline(always)]
    fn replace(&mut self, name: Token, index: usize, invocation: &mut Invocation) {
        if invocation.names_macros {
            invocation.names_macros = self.expand_arguments(self.macros[index].tokens(), invocation, name.loc);
        }
        if self.macros[index].marked != self.generation {
            self.prepare(index);
        }
        let definition = self.macros[index];
        let sources = &mut self.diagnostics.sources;
        if definition.length > 0
            && let Some(base) = sources.expand(name.loc, definition.start, definition.end - definition.start)
        {
            (invocation.base, invocation.mask) = (base.0, u32::MAX);
        }
        let length = if definition.flags.contains(Flags::OPERATORS) || definition.length > 0 && invocation.mask == 0 {
            self.push_with_operators(index, invocation)
        } else {
            if invocation.names_macros || definition.flags.contains(Flags::NAMES_MACROS) {
                self.activate(index);
            }
            self.push_plain(&definition, invocation)
        };
        self.produced += length + 1;
        if self.produced > MOST_TOKENS || self.stopped {
            return self.too_many_tokens(name.loc);
        }
        self.stream.add_space_if(name.has_space());
        while let Some(pragma) = self.deferred_pragmas.pop() {
            self.stream.push(pragma);
        }
    }

    #[inline(always)]
    fn activate(&mut self, index: usize) {
        self.stream.push(Token::new(Kind::MacroEnd, index as u32, Loc::NONE));
        self.macros[index].flags |= Flags::ACTIVE;
        self.active += 1;
    }

    /// Writes a body that has no operators straight into the stream, last token first. Returns the length.
    #[inline(always)]
    fn push_plain(&mut self, definition: &Macro, invocation: &Invocation) -> usize {
        let (stream, mut end, mut run) = (&mut self.stream, definition.tokens().end, definition.last_run as usize);
        let before = stream.waiting();
        loop {
            stream.push_ending_at(&self.bodies, end, run, |token| token.moved(invocation.base));
            end -= run;
            if end == definition.body as usize {
                break;
            }
            end -= 1;
            let parameter = self.bodies[end];
            let Argument { expanded, ends_in_space, .. } =
                self.arguments[invocation.arguments + parameter.payload() as usize];
            let argument = expanded.range();
            if ends_in_space || argument.is_empty() {
                stream.add_space_if(ends_in_space || parameter.has_space());
            }
            if !argument.is_empty() {
                stream.push_ending_at(&self.work, argument.end, argument.len(), |token| token);
                stream.tokens[stream.at] = self.work[argument.start].with_space(parameter.has_space());
                if argument.len() > STRIDE && stream.waiting() - before > MOST_TOKENS {
                    break;
                }
            }
            run = parameter.loc.0 as usize;
        }
        stream.waiting() - before
    }

    #[inline(never)]
    fn push_with_operators(&mut self, index: usize, invocation: &Invocation) -> usize {
        let start = self.work.len();
        let trailing_space =
            self.substitute(self.macros[index].tokens(), invocation) && self.remove_placemarkers(start);
        if self.work[start..].iter().any(|token| token.kind == Kind::MacroName) {
            self.activate(index);
        }
        if trailing_space {
            self.stream.add_space();
        }
        self.stream.push_all(&self.work[start..]);
        self.work.len() - start
    }

    /// Pushes the replacement of part of a body on `work`. Returns whether it may hold placemarkers.
    fn substitute(&mut self, body: Range<usize>, invocation: &Invocation) -> bool {
        let (mut at, mut placemarkers, mut pastes) = (body.start, false, false);
        while at < body.end {
            let token = invocation.located(self.bodies[at]);
            let start = self.work.len();
            at += 1;
            let argument = invocation.arguments + token.payload() as usize;
            match token.kind {
                // The comma is dropped before anything is pasted to it.
                Kind::Comma
                    if pastes && invocation.omitted && self.pastes_variable_argument(at..body.end, invocation) => {}
                kind if (kind as u8) < Kind::Parameter as u8 => {
                    self.work.push(token);
                    if !pastes {
                        continue;
                    }
                }
                Kind::Parameter => self.work.extend_from_within(self.arguments[argument].expanded.range()),
                Kind::RawParameter => {
                    self.work.extend_from_within(self.arguments[argument].raw.range());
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
                    let string = self.stringify(self.arguments[argument].raw.range(), token.loc);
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
                    if !variable.expanded.range().is_empty() {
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
            if !std::mem::take(&mut pastes) {
                self.work[start] = self.work[start].with_space(token.has_space());
            } else if let Some(pasted) = self.paste(self.work[start - 1], self.work[start], token.loc) {
                self.work[start - 1] = pasted;
                self.work.remove(start);
            }
            if token.kind == Kind::Parameter && self.arguments[argument].ends_in_space {
                self.work.push(token.with_kind(Kind::Placemarker).with_space(true));
                placemarkers = true;
            }
            if self.work.len() > 2 * MOST_TOKENS {
                self.produced = self.work.len();
                break;
            }
        }
        placemarkers
    }

    fn pastes_variable_argument(&self, rest: Range<usize>, invocation: &Invocation) -> bool {
        matches!(self.bodies[rest], [paste, next, ..]
            if (paste.kind, next.kind) == (Kind::Paste, Kind::RawParameter) && invocation.variadic == Some(next.payload()))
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
