//! How names, strings and bytes are spelled in assembly text.

/// Separates a listing's code from its constants, whose section the writer chooses.
pub const START_OF_CONSTANTS: &[u8] = b"# constants of this function\n";

/// In ELF for AArch64, the names of the symbols that mark where instructions and data start.
pub const CODE_MARK: &[u8] = b"$x";
pub const DATA_MARK: &[u8] = b"$d";

/// Appends formatted text to a vector, which cannot fail.
#[macro_export]
macro_rules! put {
    ($text:expr, $($format:tt)*) => {{
        let _ = ::std::io::Write::write_fmt(&mut *$text, format_args!($($format)*));
    }};
}

/// Whether the byte can be part of a name without quotes.
#[inline]
pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | 0x80..)
}

/// What starts the name of a label that is left out of the object file.
#[inline]
pub fn local_prefix(is_darwin: bool) -> &'static str {
    if is_darwin { "L" } else { ".L" }
}

/// Writes the name of a symbol or a section, in quotes if it would otherwise be read as something else.
pub fn write_name(text: &mut Vec<u8>, name: &[u8]) {
    if name.iter().all(|&byte| is_name_byte(byte)) && !matches!(name.first(), None | Some(b'$' | b'0'..=b'9')) {
        text.extend_from_slice(name);
    } else {
        write_string(text, name);
    }
}

/// In quotes, with escapes.
pub fn write_string(text: &mut Vec<u8>, bytes: &[u8]) {
    text.push(b'"');
    for &byte in bytes {
        match byte {
            b'"' | b'\\' => text.extend_from_slice(&[b'\\', byte]),
            b'\n' => text.extend_from_slice(b"\\n"),
            b' '..=b'~' => text.push(byte),
            _ => put!(text, "\\{byte:03o}"),
        }
    }
    text.push(b'"');
}

/// Writes the directives that assemble to these bytes: text as a string, and anything else as numbers.
pub fn write_bytes(text: &mut Vec<u8>, bytes: &[u8]) {
    if let [characters @ .., 0] = bytes
        && characters.iter().all(|byte| matches!(byte, b'\t' | b'\n' | b' '..=b'~'))
    {
        text.extend_from_slice(b"\t.string\t");
        write_string(text, characters);
        return text.push(b'\n');
    }
    for line in bytes.chunks(16) {
        let mut separator = "\t.byte\t";
        for byte in line {
            put!(text, "{}{byte}", std::mem::replace(&mut separator, ","));
        }
        text.push(b'\n');
    }
}
