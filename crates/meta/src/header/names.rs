//! Making any language's names into C's, and any text into a string or a comment.

use std::collections::HashMap;

use crate::name_bytes;

/// The keywords of GNU C and C23, and the macros that gcc defines outside its reserved names.
const RESERVED: &str = "alignas alignof asm auto bool break case char const constexpr continue default defined do double \
    else enum extern false float for goto if inline int linux long nullptr register restrict return short signed sizeof \
    static static_assert struct switch thread_local true typedef typeof typeof_unqual union unix unsigned void volatile \
    while _Alignas _Alignof _Atomic _BitInt _Bool _Complex _Generic _Imaginary _Noreturn _Pragma _Static_assert \
    _Thread_local __asm__ __attribute__ __extension__ __int128 __typeof__";

/// One of C's name spaces. For each name that is taken, it has the next number to try after it.
#[derive(Default)]
pub struct Namespace(HashMap<String, u32>);

impl Namespace {
    /// An identifier that is as near to `wanted` as it can be, and was not given before.
    pub fn claim(&mut self, wanted: &str) -> String {
        let mut stem = wanted.replace(|character: char| !character.is_alphanumeric(), "_");
        if stem.chars().next().is_none_or(char::is_numeric) {
            stem.insert(0, '_');
        } else if RESERVED.split(' ').any(|word| word == stem) {
            stem.push('_');
        }
        let mut name = stem.clone();
        while self.0.contains_key(&name) {
            let number = self.0.entry(stem.clone()).or_insert(2);
            name = format!("{stem}_{number}");
            *number += 1;
        }
        self.0.insert(name.clone(), 2);
        name
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }
}

/// A string literal, which can also stand in a comment.
pub fn quoted(text: &str) -> String {
    let escaped = name_bytes(text).into_iter().map(|byte| match byte {
        b' '..=b'~' if !b"\"\\?*".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", String::from_iter(escaped))
}

/// Whether it can stand between `<` and `>`.
pub fn is_header_name(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-+./".contains(&byte);
    name.bytes().all(is_plain) && name.split('/').all(|part| !part.is_empty() && part != "..")
}
