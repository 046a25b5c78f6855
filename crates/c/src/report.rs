//! Errors and warnings.
//!
//! A message is a template and a list of plain values, so the code that finds a fault stays small and
//! all the formatting is in one cold place. After an error the parser is *muted* until the next
//! statement, declarator or initializer: what it would say about the same one is only an echo.

use std::fmt::Write;

use brisk_source::Report;

use crate::prelude::*;

/// Reports a breach of a constraint. Each `{}` takes an [`Argument`].
macro_rules! error {
    ($parser:expr, $at:expr, $template:expr $(, $argument:expr)* $(,)?) => {{
        // A `match` keeps the temporaries among the arguments alive.
        match ($crate::report::At::from($at), [$($crate::report::Argument::from($argument)),*]) {
            (at, arguments) => $parser.report_error(at, $template, &arguments),
        }
    }};
}

macro_rules! warning {
    ($parser:expr, $warning:ident, $at:expr, $template:expr $(, $argument:expr)* $(,)?) => {
        if $parser.enabled(Warning::$warning) {
            match ($crate::report::At::from($at), [$($crate::report::Argument::from($argument)),*]) {
                (at, arguments) => $parser.report_warning(Warning::$warning, at, $template, &arguments),
            }
        }
    };
}

/// Reports an error and gives an operand that stands for the faulty one.
macro_rules! invalid {
    ($parser:expr, $at:expr, $($message:tt)*) => {{
        let at = $crate::report::At::from($at);
        error!($parser, at, $($message)*);
        $parser.error_operand(at.loc)
    }};
}

/// Where a message points.
#[derive(Clone, Copy)]
pub struct At {
    pub loc: Loc,
    /// The first token of a stretch to mark, which ends with the last token that was read.
    start: Loc,
    note: Option<(Loc, &'static str)>,
}

pub fn at(loc: Loc) -> At {
    At { loc, start: Loc::NONE, note: None }
}

impl At {
    pub fn since(self, start: Loc) -> At {
        At { start, ..self }
    }

    pub fn note(self, loc: Loc, text: &'static str) -> At {
        At { note: Some((loc, text)).filter(|_| loc != Loc::NONE), ..self }
    }

    pub fn declared(self, loc: Loc) -> At {
        self.note(loc, "declared here")
    }

    pub fn previous(self, loc: Loc) -> At {
        self.note(loc, "the previous declaration is here")
    }
}

impl From<Loc> for At {
    fn from(loc: Loc) -> At {
        at(loc)
    }
}

/// A part of a message. Names, types and tokens are put in quotes.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Name(Option<Name>),
    Type(Type),
    Token(Kind),
    Number(i128),
    Text(&'a str),
}

macro_rules! arguments {
    ($($source:ty => $variant:ident,)*) => {$(
        impl<'a> From<$source> for Argument<'a> {
            fn from(value: $source) -> Self {
                Argument::$variant(value.into())
            }
        }
    )*};
}

arguments! {
    Name => Name, Option<Name> => Name, Type => Type, Kind => Token, i128 => Number, u64 => Number, u32 => Number,
    &'a str => Text,
}

impl<'a> From<&'a String> for Argument<'a> {
    fn from(text: &'a String) -> Self {
        Argument::Text(text)
    }
}

impl From<usize> for Argument<'_> {
    fn from(number: usize) -> Self {
        Argument::Number(number as i128)
    }
}

impl Parser {
    #[inline(always)]
    pub(crate) fn enabled(&self, warning: Warning) -> bool {
        self.pp.diagnostics.enabled(warning)
    }

    /// Whether it is worth looking for what only `-pedantic` reports.
    #[inline(always)]
    pub(crate) fn pedantic(&self) -> bool {
        self.enabled(Warning::Pedantic)
    }

    /// Tells `-pedantic` of a feature that came with a later standard.
    #[inline]
    pub(crate) fn requires(&mut self, standard: Standard, loc: Loc, feature: &str) {
        if self.pedantic() && self.standard < standard {
            let name = match standard {
                Standard::C23 => "C23",
                Standard::C11 | Standard::C17 => "C11",
                _ => "C99",
            };
            warning!(self, Pedantic, loc, "ISO C does not support {} before {}", feature, name);
        }
    }

    /// Tells `-pedantic` of a feature that no standard has.
    #[inline]
    pub(crate) fn extension(&mut self, loc: Loc, feature: &str) {
        warning!(self, Pedantic, loc, "ISO C forbids {}", feature);
    }

    pub(crate) fn format(&self, template: &str, arguments: &[Argument]) -> String {
        let mut pieces = template.split("{}");
        let mut text = String::from(pieces.next().unwrap_or_default());
        for (piece, argument) in pieces.zip(arguments) {
            _ = match *argument {
                Argument::Name(Some(name)) => write!(text, "'{}'", self.pp.names.text(name)),
                Argument::Name(None) => write!(text, "'<anonymous>'"),
                Argument::Type(ty) => write!(text, "{}", print::quoted(&self.unit.types, &self.pp.names, ty)),
                Argument::Token(kind) => write!(text, "'{}'", kind.text()),
                Argument::Number(number) => write!(text, "{number}"),
                Argument::Text(words) => write!(text, "{words}"),
            };
            text.push_str(piece);
        }
        text
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn report_error(&mut self, at: At, template: &str, arguments: &[Argument]) {
        if !std::mem::replace(&mut self.muted, true) && !self.cursor.is_unwinding() && !self.options.syntax_only {
            let (text, end) = (self.format(template, arguments), self.cursor.previous);
            decorate(self.pp.diagnostics.error(at.loc, text), at, end);
        }
    }

    /// Reports a breach of the grammar after which reading can go on.
    #[cold]
    pub(crate) fn grammar_error(&mut self, loc: Loc, text: &str) {
        if !self.cursor.is_unwinding() {
            self.pp.diagnostics.error(loc, text);
        }
        self.muted = true;
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn report_warning(&mut self, warning: Warning, at: At, template: &str, arguments: &[Argument]) {
        // A missing type was part of the grammar until C99, and is a breach of it since.
        let wanted = !self.options.syntax_only || warning == Warning::ImplicitInt;
        if wanted && !self.muted && !self.cursor.is_unwinding() && self.is_reported(warning, at.loc) {
            let (text, end) = (self.format(template, arguments), self.cursor.previous);
            decorate(self.pp.diagnostics.warn(warning, at.loc, text), at, end);
        }
    }

    /// Whether a warning would be given at this place.
    pub(crate) fn is_reported(&self, warning: Warning, loc: Loc) -> bool {
        self.pp.diagnostics.level(warning, loc) != brisk_source::Level::Ignored
    }

    #[cold]
    pub(crate) fn error_operand(&mut self, loc: Loc) -> Operand {
        self.muted = true;
        Operand::new(self.body.constant(ERROR, 1), ERROR, loc)
    }
}

fn decorate(mut report: Report, at: At, end: Loc) {
    if at.start != Loc::NONE {
        report = report.range(at.start, end);
    }
    if let Some((loc, text)) = at.note {
        report.note(loc, text);
    }
}
