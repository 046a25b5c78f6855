//! What the writer and the assembler give back.

use brisk_base::Loc;

/// A file's bytes. A large section stays in the buffer that it was made in, to spare a copy.
#[derive(Debug, Default)]
pub struct Output {
    pub(crate) parts: Vec<Vec<u8>>,
}

impl Output {
    pub fn write_to(&self, file: &mut impl std::io::Write) -> std::io::Result<()> {
        self.parts.iter().try_for_each(|part| file.write_all(part))
    }

    pub fn into_bytes(mut self) -> Vec<u8> {
        if self.parts.len() == 1 { self.parts.swap_remove(0) } else { self.parts.concat() }
    }
}

impl From<Vec<u8>> for Output {
    fn from(bytes: Vec<u8>) -> Self {
        Self { parts: vec![bytes] }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Invalid,
    /// An instruction, a directive or a form that the built-in assembler does not know, and another might.
    UnknownAssembly,
}

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// The declaration or the `asm` at fault, in a compiled unit.
    pub loc: Loc,
    /// The line of the assembly text, from one, or zero if there is none.
    pub line: u32,
    /// The file and the line there, where the text has a line marker or the fault is in an included file.
    pub origin: Option<(String, u32)>,
}

impl Error {
    pub fn invalid(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::Invalid, message: message.into(), loc: Loc::NONE, line: 0, origin: None }
    }

    pub fn unknown(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::UnknownAssembly, ..Self::invalid(message) }
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
