//! Response files: the argument `@FILE` stands for the words in that file, which may name further ones.
//! The quoting is gcc's, which is not the shell's: a backslash escapes even inside single quotes.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use super::Word;

const DEEPEST: u32 = 100;

/// The words that `@FILE` stands for. As in gcc, if the file cannot be read it is an ordinary argument.
pub fn read(word: Word) -> Result<Option<Vec<Word>>, String> {
    read_within(word, DEEPEST)
}

fn read_within(word: Word, depth: u32) -> Result<Option<Vec<Word>>, String> {
    let Some(text) = word.as_bytes().strip_prefix(b"@").and_then(|name| fs::read(OsStr::from_bytes(name)).ok()) else {
        return Ok(None);
    };
    let depth = depth.checked_sub(1).ok_or_else(|| format!("'{}' is nested over {DEEPEST} deep", word.display()))?;
    let mut words = Vec::new();
    for word in split(&text) {
        words.extend(read_within(word, depth)?.unwrap_or_else(|| vec![word]));
    }
    Ok(Some(words))
}

pub fn split(text: &[u8]) -> Vec<Word> {
    let mut words = Vec::new();
    let mut bytes = text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text).iter().copied();
    let (mut word, mut quote): (Option<Vec<u8>>, _) = (None, None);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => word.get_or_insert_default().extend(bytes.next()),
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            _ if quote.is_none() && byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.into_iter().chain(word).map(|word| OsStr::from_bytes(word.leak())).collect()
}
