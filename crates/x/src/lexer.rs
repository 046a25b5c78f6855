//! Cuts text into tokens. A token is a slice of the text, which is also how its place is known.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    /// A keyword or a punctuator.
    Fixed,
    Number,
    /// With its quotes. It lacks the second if the line ends first.
    String,
    Stray,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub starts_line: bool,
}

const KEYWORDS: [&str; 19] = [
    "break", "continue", "else", "extern", "false", "fn", "for", "if", "import", "in", "let", "nil", "pool", "pub",
    "record", "return", "true", "var", "while",
];

/// Those of more than one character, the longer first.
const PUNCTUATORS: [&str; 21] = [
    "...", "<<=", ">>=", "..", "->", "==", "!=", "<=", ">=", "&&", "||", "<<", ">>", "+=", "-=", "*=", "/=", "%=",
    "&=", "|=", "^=",
];

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

pub fn is_name(text: &str) -> bool {
    !text.is_empty() && first_token(text) == (Kind::Name, text.len())
}

/// The tokens of a text. The last is an `End`.
pub fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut rest) = (Vec::new(), text);
    loop {
        rest = rest.trim_ascii_start();
        if rest.starts_with("//") {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
            continue;
        }
        let (kind, length) = first_token(rest);
        let starts_line = text[..text.len() - rest.len()].ends_with('\n');
        tokens.push(Token { kind, text: &rest[..length], starts_line });
        if kind == Kind::End {
            return tokens;
        }
        rest = &rest[length..];
    }
}

fn first_token(text: &str) -> (Kind, usize) {
    let bytes = text.as_bytes();
    match text.chars().next() {
        None => (Kind::End, 0),
        Some('0'..='9') => (Kind::Number, number_length(bytes)),
        Some('"') => (Kind::String, string_length(bytes)),
        Some(_) if is_word(bytes[0]) => {
            let length = bytes.iter().take_while(|&&byte| is_word(byte)).count();
            (if KEYWORDS.contains(&&text[..length]) { Kind::Fixed } else { Kind::Name }, length)
        }
        Some(_) if let Some(long) = PUNCTUATORS.iter().find(|long| text.starts_with(**long)) => {
            (Kind::Fixed, long.len())
        }
        Some(first) if "+-*/%&|^<>=!.,:;()[]{}".contains(first) => (Kind::Fixed, 1),
        Some(first) => (Kind::Stray, first.len_utf8()),
    }
}

fn number_length(bytes: &[u8]) -> usize {
    let belongs = |at: usize| match bytes[at] {
        b'.' => bytes.get(at + 1).is_some_and(u8::is_ascii_digit) && bytes[at - 1] != b'.',
        b'+' | b'-' => matches!(bytes[at - 1], b'e' | b'E') && !bytes.starts_with(b"0x"),
        byte => is_word(byte),
    };
    (1..bytes.len()).find(|&at| !belongs(at)).unwrap_or(bytes.len())
}

fn string_length(bytes: &[u8]) -> usize {
    let mut is_escaped = false;
    for (at, &byte) in bytes.iter().enumerate().skip(1) {
        match byte {
            b'\n' => return at,
            b'"' if !is_escaped => return at + 1,
            _ => is_escaped = byte == b'\\' && !is_escaped,
        }
    }
    bytes.len()
}
