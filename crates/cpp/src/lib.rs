//! The C preprocessor of briskcc.
//!
//! Make a [`Preprocessor`], open a file, and pull tokens with [`Preprocessor::next`]. Nothing is stored
//! for the unit but the text, the names and the macros.
//!
//! `source` keeps the stack of files and refills the `stream` through `lex`, which leaves odd tokens to
//! `careful`. Directives go through `directive` to `define`, `conditional`, `include`, `embed` and
//! `pragma`. `expand` replaces macros in the stream. `print` and `rule` write `-E` and `-M`.

mod built_in;
#[cfg(target_arch = "x86_64")]
mod bulk;
mod careful;
mod clock;
mod conditional;
mod define;
mod directive;
mod embed;
mod evaluate;
mod expand;
mod headers;
mod include;
mod lex;
pub mod literal;
mod options;
mod pragma;
mod precompiled;
mod predefined;
mod print;
mod rule;
mod scan;
mod simd;
mod source;
mod stream;
mod token;
mod words;

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::Range;

use brisk_base::{Loc, Name, Names};
use brisk_source::{Diagnostics, Warning};
use brisk_target::Features;
pub use options::*;
pub use precompiled::precompiled;
pub use rule::escape_for_make;
pub use token::{Kind, Token};

use crate::define::{Flags, Macro};
use crate::literal::{Character, Decoder, Encoding, Number};
use crate::scan::{Scanner, Syntax};
use crate::source::OpenFile;
use crate::token::{DIGRAPH, IN_TEXT};

pub struct Preprocessor {
    pub names: Names,
    /// It holds the sources too. It must not be replaced while tokens are still to be read.
    pub diagnostics: Diagnostics,
    pub options: Options,
    stream: stream::Stream,
    /// Nothing more is to be read.
    stopped: bool,

    // The file that is being read.
    text: Scanner,
    at: usize,
    #[cfg(target_arch = "x86_64")]
    bulk: Option<bulk::Bulk>,
    file: OpenFile,
    suspended: Vec<source::Suspended>,
    preludes: Vec<source::Prelude>,
    conditionals: Vec<conditional::Conditional>,
    embedded: embed::Embedded,
    in_condition: bool,
    keeps_comments: bool,
    checks_comments: bool,
    reported_line_comment: bool,

    // Files.
    main: Range<u32>,
    headers: Vec<include::Header>,
    search: include::Search,
    dependencies: Vec<(Vec<u8>, bool)>,
    /// A line for each header that was read, with a dot for each level of nesting.
    pub header_outline: Vec<u8>,

    // Macros. The first one stands for none.
    macros: Vec<Macro>,
    bodies: Vec<Token>,
    plain_kinds: Vec<Kind>,
    pushed_macros: Vec<(Name, usize)>,
    /// Counts the changes to which names are macros.
    generation: u32,
    has_poison: bool,
    counter: u32,
    now: Option<i64>,

    // Expansion.
    work: Vec<Token>,
    arguments: Vec<expand::Argument>,
    /// How many macros are active.
    active: u32,
    /// How many arguments and directives the stream is inside.
    depth: u32,
    /// The tokens made since the outermost expansion began.
    produced: usize,
    /// The name and the closing parenthesis of the last invocation in the file.
    invocation_start: Loc,
    invocation_end: Loc,

    pragmas: Vec<Vec<Token>>,
    deferred_pragmas: Vec<Token>,
    /// As `#pragma GCC target` has left them.
    features: Features,
    pushed_features: Vec<Features>,
    printer: Option<Box<print::Printer>>,
    /// The token that was last read with care, or is being decoded.
    spelling: Vec<u8>,
    scratch: Vec<u8>,
}

impl Syntax {
    fn of(options: &Options) -> Syntax {
        let Dialect { standard, gnu } = options.dialect;
        let is_c = options.input != Input::Assembly;
        let since = |first: Standard| is_c && standard >= first;
        Syntax {
            line_comments: true,
            digraphs: since(Standard::C94) || is_c && gnu,
            digit_separators: since(Standard::C23),
            unicode_literals: since(if gnu { Standard::C99 } else { Standard::C11 }),
            utf8_characters: since(Standard::C23),
            raw_strings: gnu && since(Standard::C99),
            binary_exponents: gnu || standard >= Standard::C99,
            extended_names: since(Standard::C99),
            dollars: is_c,
            scope: since(Standard::C23) || is_c && gnu,
        }
    }
}

impl Preprocessor {
    pub fn new(options: &Options, mut diagnostics: Diagnostics) -> Preprocessor {
        let mut names = Names::with_capacity(5 << 10);
        let plain_kinds = words::intern_all(&mut names, options);
        let pedantic_c89 = options.dialect.standard < Standard::C99 && diagnostics.enabled(Warning::Pedantic);
        let mut preprocessor = Preprocessor {
            names,
            options: options.clone(),
            stream: stream::Stream::new(),
            stopped: false,
            text: Scanner { view: diagnostics.sources.text.view(0).0, start: 0, end: 0, syntax: Syntax::of(options) },
            at: 0,
            #[cfg(target_arch = "x86_64")]
            bulk: bulk::Bulk::detect(),
            file: OpenFile::NONE,
            suspended: Vec::new(),
            preludes: Vec::new(),
            conditionals: Vec::new(),
            embedded: embed::Embedded::default(),
            in_condition: false,
            keeps_comments: false,
            checks_comments: pedantic_c89 || diagnostics.enabled(Warning::Comment),
            reported_line_comment: false,
            main: 0..0,
            headers: Vec::new(),
            search: include::Search::new(options, &mut diagnostics),
            dependencies: Vec::new(),
            header_outline: Vec::new(),
            macros: Vec::with_capacity(1 << 12),
            bodies: vec![Token::END; stream::STRIDE],
            plain_kinds,
            pushed_macros: Vec::new(),
            generation: 1,
            has_poison: false,
            counter: 0,
            now: None,
            work: vec![Token::END; stream::STRIDE],
            arguments: Vec::new(),
            active: 0,
            depth: 0,
            produced: 0,
            invocation_start: Loc::NONE,
            invocation_end: Loc::NONE,
            pragmas: Vec::new(),
            deferred_pragmas: Vec::new(),
            features: options.target.features,
            pushed_features: Vec::new(),
            printer: None,
            spelling: Vec::new(),
            scratch: Vec::new(),
            diagnostics,
        };
        preprocessor.macros.push(Macro::built_in(words::DEFINED, Flags::FORBIDDEN));
        for name in words::built_in_macros().filter(|_| options.input != Input::Preprocessed) {
            let is_parameter = name == words::VA_ARGS || name == words::VA_OPT;
            preprocessor.add_macro(Macro::built_in(name, if is_parameter { Flags::FORBIDDEN } else { Flags::empty() }));
        }
        preprocessor
    }

    /// The next token for the parser. After the last one, and after a fatal error, it is `End`.
    #[inline(always)]
    #[allow(clippy::should_implement_trait)]
    pub fn next(&mut self) -> Token {
        let token = self.stream.take();
        if (token.kind as u8) < Kind::MacroName as u8 { token } else { self.next_with_work(token) }
    }

    #[inline(never)]
    fn next_with_work(&mut self, token: Token) -> Token {
        self.constant(token).unwrap_or_else(|| self.next_with_more_work())
    }

    #[inline(never)]
    fn next_with_more_work(&mut self) -> Token {
        self.stream.at -= 1;
        loop {
            let token = self.expanded();
            if token.kind != Kind::Stray {
                return self.plain(token);
            }
            self.report_stray(token);
        }
    }

    #[cold]
    fn report_stray(&mut self, token: Token) {
        self.copy_spelling(token);
        if !self.report_unterminated(token.loc, true) {
            let text = match self.spelling[..] {
                [byte] if !byte.is_ascii_graphic() => format!("\\{byte:o}"),
                _ => String::from_utf8_lossy(&self.spelling).into_owned(),
            };
            self.diagnostics.error(token.loc, format_args!("stray '{text}' in program"));
        }
    }

    /// A token as the parser knows it.
    #[inline]
    fn plain(&self, token: Token) -> Token {
        match token.kind {
            Kind::MacroName | Kind::Painted => token.with_kind(self.plain_kind(token.name())),
            _ => token,
        }
    }

    /// Reads the rest of the unit, for its errors and its dependencies. Stray characters are errors.
    pub fn drain(&mut self) {
        while self.next().kind != Kind::End {}
    }

    /// Makes every further token `End`.
    pub fn stop(&mut self) {
        self.stopped = true;
        self.stream.clear();
    }

    #[cold]
    fn fatal(&mut self, loc: Loc, message: impl Display) {
        self.diagnostics.fatal(loc, message);
        self.stop();
    }

    /// The token as it was written, without splices.
    #[inline]
    pub fn spelling(&self, token: Token) -> Cow<'_, [u8]> {
        let payload = token.payload();
        Cow::Borrowed(match token.kind {
            Kind::Integer => return Cow::Owned(payload.to_string().into_bytes()),
            kind if kind.is_literal() && payload >= IN_TEXT => {
                lex::in_text_spelling(&self.text, &self.diagnostics.sources, token)
            }
            kind if kind.is_literal() || kind.is_word() => self.names.bytes(token.name()),
            kind if payload == DIGRAPH => careful::digraph_of(kind).unwrap_or(kind.text().as_bytes()),
            kind => kind.text().as_bytes(),
        })
    }

    #[inline]
    fn write_spelling(&self, token: Token, out: &mut Vec<u8>) {
        match token.kind {
            Kind::Integer if token.integer() < 10 => out.push(b'0' + token.integer() as u8),
            kind if kind.is_word() => out.extend_from_slice(self.names.bytes(token.name())),
            _ => out.extend_from_slice(&self.spelling(token)),
        }
    }

    /// The token for a message.
    fn quote(&self, token: Token) -> String {
        match token.kind {
            Kind::End => "the end of the line".to_owned(),
            _ => format!("\"{}\"", String::from_utf8_lossy(&self.spelling(token))),
        }
    }

    #[inline]
    fn copy_spelling(&mut self, token: Token) {
        let mut spelling = std::mem::take(&mut self.spelling);
        spelling.clear();
        self.write_spelling(token, &mut spelling);
        self.spelling = spelling;
    }

    #[inline]
    fn decoder(&mut self, token: Token) -> (Decoder<'_>, &[u8]) {
        self.copy_spelling(token);
        (Decoder { diagnostics: &mut self.diagnostics, dialect: self.options.dialect, loc: token.loc }, &self.spelling)
    }

    /// The value of an `Integer` or a `Number`. What is wrong with a literal is reported here.
    pub fn number(&mut self, token: Token) -> Number<'_> {
        let (mut decoder, text) = self.decoder(token);
        decoder.number(text)
    }

    pub fn character(&mut self, token: Token) -> Character {
        self.copy_spelling(token);
        let mut decoder = Decoder { diagnostics: &mut self.diagnostics, dialect: self.options.dialect, loc: token.loc };
        decoder.character(&self.spelling, &self.options)
    }

    /// What the prefix of a string or a character constant asks for.
    pub fn encoding(&self, token: Token) -> Encoding {
        Encoding::of(&self.spelling(token), self.options.short_wchar)
    }

    /// Appends a string's elements in `encoding`, as little-endian bytes, with no terminator.
    pub fn string(&mut self, token: Token, encoding: Encoding, out: &mut Vec<u8>) {
        let (mut decoder, text) = self.decoder(token);
        decoder.string(text, encoding, out);
    }
}
