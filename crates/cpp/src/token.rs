//! A token is eight bytes: where it is, what kind it is, and a payload that depends on the kind.
//!
//! Keywords and punctuators have a kind each, so a parser matches on [`Kind`] and looks nothing up.
//! Alternative spellings (`__inline__`, `<:`) share the kind of the main one.

use brisk_base::{Loc, Name};

macro_rules! kinds {
    (special { $($(#[$special_doc:meta])* $special:ident $description:literal,)* }
     punctuators { $($punctuator:ident $symbol:literal,)* }
     keywords { $($keyword:ident $word:literal,)* }
     internal { $($(#[$internal_doc:meta])* $internal:ident,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u8)]
        pub enum Kind {
            $($(#[$special_doc])* $special,)*
            $($punctuator,)*
            Identifier,
            $($keyword,)*
            $($(#[$internal_doc])* #[doc(hidden)] $internal,)*
        }

        impl Kind {
            /// The kind of a word, by the low byte of its tag.
            pub(crate) const OF_TAG: [Kind; 256] = {
                let mut kinds = [Kind::Identifier; 256];
                $(kinds[Kind::$keyword.tag() as usize] = Kind::$keyword;)*
                kinds[Kind::MacroName.tag() as usize] = Kind::MacroName;
                kinds
            };

            /// The main spelling of a keyword or punctuator, or what the kind is called in a message.
            pub const fn text(self) -> &'static str {
                match self {
                    $(Kind::$special => $description,)*
                    $(Kind::$punctuator => $symbol,)*
                    Kind::Identifier => "identifier",
                    $(Kind::$keyword => $word,)*
                    $(Kind::$internal)|* => "token",
                }
            }
        }
    };
}

kinds! {
    special {
        /// The end of the unit. It repeats for ever.
        End "end of input",
        /// A small decimal `int` with no suffix; [`Token::integer`] is its value.
        Integer "integer constant",
        /// Any other preprocessing number.
        Number "numeric constant",
        Character "character constant",
        String "string constant",
        /// A pragma that matters to the parser; see `Preprocessor::pragma`.
        Pragma "'#pragma'",
    }
    punctuators {
        LeftParen "(", RightParen ")", LeftBracket "[", RightBracket "]", LeftBrace "{", RightBrace "}",
        Comma ",", Semicolon ";", Colon ":", ColonColon "::", Question "?", Dot ".", Arrow "->", Ellipsis "...",
        PlusPlus "++", MinusMinus "--", Tilde "~", Bang "!",
        Star "*", Slash "/", Percent "%", Plus "+", Minus "-", ShiftLeft "<<", ShiftRight ">>",
        Less "<", Greater ">", LessEqual "<=", GreaterEqual ">=", EqualEqual "==", BangEqual "!=",
        Amp "&", Caret "^", Pipe "|", AmpAmp "&&", PipePipe "||",
        Equal "=", StarEqual "*=", SlashEqual "/=", PercentEqual "%=", PlusEqual "+=", MinusEqual "-=",
        ShiftLeftEqual "<<=", ShiftRightEqual ">>=", AmpEqual "&=", CaretEqual "^=", PipeEqual "|=",
        Hash "#", HashHash "##",
    }
    keywords {
        // Type specifiers and qualifiers.
        Void "void", Bool "_Bool", Char "char", Short "short", Int "int", Long "long", Float "float",
        Double "double", Signed "signed", Unsigned "unsigned", Complex "_Complex", Imaginary "_Imaginary",
        Int128 "__int128", BitInt "_BitInt", Float16 "_Float16", Float32 "_Float32", Float64 "_Float64",
        Float128 "_Float128", Float32x "_Float32x", Float64x "_Float64x", Float128x "_Float128x",
        Decimal32 "_Decimal32", Decimal64 "_Decimal64", Decimal128 "_Decimal128",
        Struct "struct", Union "union", Enum "enum", Typeof "typeof", TypeofUnqual "typeof_unqual",
        AutoType "__auto_type", Atomic "_Atomic", Const "const", Volatile "volatile", Restrict "restrict",
        // The other declaration specifiers.
        Alignas "_Alignas", Attribute "__attribute__", Typedef "typedef", Extern "extern", Static "static",
        Auto "auto", Register "register", ThreadLocal "_Thread_local", Constexpr "constexpr", Inline "inline",
        Noreturn "_Noreturn",
        // Statements and declarations.
        StaticAssert "_Static_assert", Extension "__extension__", Label "__label__", Asm "asm",
        If "if", Else "else", Switch "switch", Case "case", Default "default", While "while", Do "do", For "for",
        Goto "goto", Continue "continue", Break "break", Return "return",
        // Expressions.
        Sizeof "sizeof", Alignof "_Alignof", GnuAlignof "__alignof__", Generic "_Generic", True "true",
        False "false", Nullptr "nullptr", Real "__real__", Imag "__imag__", Func "__func__",
        PrettyFunction "__PRETTY_FUNCTION__",
    }
    // A parser never gets these.
    internal {
        /// A word that names a macro.
        MacroName,
        /// A macro's name that was met inside its own expansion, and so is never expanded.
        Painted,
        /// A character that starts no token, or a literal that has no end.
        Stray,
        /// Only for `-C`.
        Comment,
        /// The expansion of the macro in the payload ends here.
        MacroEnd,
        /// The tokens that have been lexed end here.
        Refill,
        /// The `#` that starts a directive.
        Directive,
        /// What an empty argument leaves for `##` to work on.
        Placemarker,
        /// In a macro's body, the argument in the payload, expanded.
        Parameter,
        /// The argument as it was written.
        RawParameter,
        /// The argument as a string.
        Stringify,
        Paste,
        /// `__VA_OPT__`; the payload is the number of tokens that it governs.
        Optional,
        StringifyOptional,
    }
}

impl Kind {
    /// An identifier or a keyword: it has a [`Token::name`].
    #[inline(always)]
    pub const fn is_word(self) -> bool {
        self as u8 >= Kind::Identifier as u8 && self as u8 <= Kind::Painted as u8
    }

    #[inline(always)]
    pub const fn is_keyword(self) -> bool {
        self as u8 > Kind::Identifier as u8 && (self as u8) < Kind::MacroName as u8
    }

    #[inline(always)]
    pub const fn is_punctuator(self) -> bool {
        self as u8 >= Kind::LeftParen as u8 && (self as u8) < Kind::Identifier as u8
    }

    /// It has a spelling of its own, which is in the text or interned.
    #[inline(always)]
    pub(crate) const fn is_literal(self) -> bool {
        matches!(self, Kind::Number | Kind::Character | Kind::String | Kind::Stray | Kind::Comment)
    }

    /// How the interner remembers that a word is of this kind. A new word's tag is zero.
    pub(crate) const fn tag(self) -> u32 {
        self as u32 - Kind::Identifier as u32
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(8))]
pub struct Token {
    pub kind: Kind,
    /// The payload above one bit that says whether white space came before.
    rest: [u8; 3],
    pub loc: Loc,
}

const _: () = assert!(size_of::<Token>() == 8);

pub(crate) const PAYLOAD_LIMIT: u32 = 1 << 23;
/// A literal's payload from here on is this plus its length, and its spelling is at its location.
/// Below this it is the interned spelling.
pub(crate) const IN_TEXT: u32 = PAYLOAD_LIMIT - 4096;
/// The payload of a punctuator that is spelled as a digraph.
pub(crate) const DIGRAPH: u32 = 1;
const SPACE: u64 = 1 << 8;

impl Token {
    pub const END: Token = Token::new(Kind::End, 0, Loc::NONE);

    /// Built as one word, since a token that is stored in parts stalls the load that follows.
    #[inline(always)]
    #[allow(unsafe_code)]
    const fn compose(kind: Kind, others: u64) -> Token {
        // SAFETY: the first byte is a valid `Kind`, and the other fields take any bits.
        unsafe { std::mem::transmute::<[u8; 8], Token>((others & !0xff | kind as u64).to_le_bytes()) }
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    const fn bits(self) -> u64 {
        // SAFETY: a token has no padding.
        u64::from_le_bytes(unsafe { std::mem::transmute::<Token, [u8; 8]>(self) })
    }

    #[inline(always)]
    pub const fn new(kind: Kind, payload: u32, loc: Loc) -> Token {
        Token::compose(kind, (loc.0.to_le() as u64) << 32 | (payload << 9) as u64)
    }

    /// A word, with the kind that its tag in the interner gives it.
    #[inline(always)]
    pub(crate) fn word(name: Name, tag: u32, loc: Loc) -> Token {
        Token::new(Kind::OF_TAG[tag as u8 as usize], name.index() as u32, loc)
    }

    #[inline(always)]
    pub(crate) const fn payload(self) -> u32 {
        self.bits() as u32 >> 9
    }

    /// The spelling of an identifier or a keyword.
    #[inline(always)]
    pub const fn name(self) -> Name {
        Name::new(self.payload() as usize)
    }

    /// The value of a [`Kind::Integer`].
    #[inline(always)]
    pub const fn integer(self) -> u32 {
        self.payload()
    }

    #[inline(always)]
    pub(crate) fn is(self, name: Name) -> bool {
        self.kind.is_word() && self.name() == name
    }

    #[inline(always)]
    pub(crate) const fn has_space(self) -> bool {
        self.bits() & SPACE != 0
    }

    #[inline(always)]
    pub(crate) const fn with_space(self, space: bool) -> Token {
        Token::compose(self.kind, self.bits() & !SPACE | (space as u64 * SPACE))
    }

    #[inline(always)]
    pub(crate) const fn with_kind(self, kind: Kind) -> Token {
        Token::compose(kind, self.bits())
    }

    /// Adds to its location.
    #[inline(always)]
    pub(crate) fn moved(self, distance: u32) -> Token {
        Token::compose(self.kind, self.bits().wrapping_add(u64::from(distance) << 32))
    }

    /// Not for a literal whose spelling is in the text.
    #[inline(always)]
    pub(crate) const fn at(self, loc: Loc) -> Token {
        Token::compose(self.kind, (loc.0.to_le() as u64) << 32 | self.bits() as u32 as u64)
    }
}
