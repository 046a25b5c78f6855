//! A token is eight bytes: where it is, what kind it is, and a payload that depends on the kind.
//!
//! Keywords and punctuators have a kind each, so a parser matches on [`Kind`] and looks nothing up.
//! Alternative spellings (`__inline__`, `<:`) share the kind of the main one.

use brisk_base::{Loc, Name};

macro_rules! kinds {
    (special { $($(#[$special_doc:meta])* $special:ident $description:literal,)* }
     punctuators { $($punctuator:ident $symbol:literal,)* }
     keywords { $($keyword:ident $word:literal,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u8)]
        pub enum Kind {
            $($(#[$special_doc])* $special,)*
            $($punctuator,)*
            Identifier,
            $($keyword,)*
        }

        impl Kind {
            /// The main spelling of a keyword or punctuator, or what the kind is called in a message.
            pub const fn text(self) -> &'static str {
                match self {
                    $(Kind::$special => $description,)*
                    $(Kind::$punctuator => $symbol,)*
                    Kind::Identifier => "identifier",
                    $(Kind::$keyword => $word,)*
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
        /// A character that starts no token, or an unterminated literal. A parser never gets one.
        Stray "stray character",
        /// Used while macros are expanded. A parser never gets one.
        Internal "internal token",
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
}

impl Kind {
    /// An identifier or a keyword: it has a [`Token::name`].
    #[inline(always)]
    pub const fn is_word(self) -> bool {
        self as u8 >= Kind::Identifier as u8
    }

    #[inline(always)]
    pub const fn is_keyword(self) -> bool {
        self as u8 > Kind::Identifier as u8
    }

    #[inline(always)]
    pub const fn is_punctuator(self) -> bool {
        self as u8 >= Kind::LeftParen as u8 && !self.is_word()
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

impl Token {
    pub const END: Token = Token::new(Kind::End, 0, Loc::NONE);

    #[inline(always)]
    pub const fn new(kind: Kind, payload: u32, loc: Loc) -> Token {
        let [_, low, middle, high] = (payload << 9).to_le_bytes();
        Token { kind, rest: [low, middle, high], loc }
    }

    #[inline(always)]
    pub(crate) const fn payload(self) -> u32 {
        u32::from_le_bytes([self.kind as u8, self.rest[0], self.rest[1], self.rest[2]]) >> 9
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
}
