//! Inline assembly. A function that has some is in general printed, and assembled with the rest of the
//! unit's text. But most statements are a few instructions that name no symbol, as each intrinsic is.
//! Those are assembled here, once for each text, and the function stays machine code.

use brisk_base::HashMap;

use super::Emitter;
use super::recorded::Event;

/// What a statement comes to, if that does not depend on anything outside it.
#[derive(Clone, Copy)]
pub(super) enum Meaning {
    /// The start and the end in the bytes of all.
    Bytes(u32, u32),
    Alignment(u8),
}

#[derive(Default)]
pub(super) struct Statements {
    meanings: HashMap<Box<[u8]>, Option<Meaning>>,
    pub bytes: Vec<u8>,
}

const INTO_INTEL: &[u8] = b".intel_syntax noprefix\n";
const INTO_ATT: &[u8] = b"\n.att_syntax";

impl Statements {
    fn meaning(&mut self, text: &[u8]) -> Option<Meaning> {
        if let Some(&known) = self.meanings.get(text) {
            return known;
        }
        let meaning = self.assemble(text);
        self.meanings.insert(text.into(), meaning);
        meaning
    }

    fn assemble(&mut self, text: &[u8]) -> Option<Meaning> {
        let inside = text.strip_prefix(INTO_INTEL).and_then(|rest| rest.strip_suffix(INTO_ATT)).unwrap_or(text);
        if let Some([digit @ b'0'..=b'9']) = inside.trim_ascii().strip_prefix(b".p2align ") {
            return Some(Meaning::Alignment(digit - b'0'));
        }
        // Any other directive may read or change the state of the unit's assembler.
        if inside.contains(&0) || !inside.split(|&byte| byte == b'.').skip(1).all(|rest| rest.starts_with(b"byte")) {
            return None;
        }
        let object = crate::assemble(text, &Default::default()).ok()?;
        // A numbered label has no name, and another statement that refers to it takes the whole function the long way.
        if !object.names.is_empty() || !object.fields.is_empty() {
            return None;
        }
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(&object.sections[0].bytes);
        Some(Meaning::Bytes(start, self.bytes.len() as u32))
    }
}

impl Emitter {
    /// Adds inline assembly whose operands have been substituted. It starts and ends in AT&T syntax.
    pub fn assembly(&mut self, text: &[u8]) {
        assert!(self.is_recording, "a function with inline assembly needs the relaxed layout");
        let meaning = if self.wants_listing { None } else { self.statements.meaning(text) };
        let start = self.recording.text.len();
        self.recording.text.extend_from_slice(text);
        self.record(Event::Text { start, end: start + text.len(), meaning });
    }

    /// Makes listings use Intel's syntax.
    pub fn set_intel_syntax(&mut self, is_intel: bool) {
        self.is_intel = is_intel;
    }
}

/// Adds a statement to a listing, which may be in either syntax.
pub(super) fn write_statement(listing: &mut Vec<u8>, text: &[u8], is_intel: bool) {
    let parts: [&[u8]; 3] = match text.strip_prefix(INTO_INTEL).and_then(|rest| rest.strip_suffix(INTO_ATT)) {
        _ if !is_intel => [b"", text, b""],
        Some(inside) => [b"", inside, b""],
        None => [b".att_syntax\n\t", text, b"\n\t.intel_syntax noprefix"],
    };
    listing.extend_from_slice(b"#APP\n\t");
    parts.iter().for_each(|part| listing.extend_from_slice(part));
    listing.extend_from_slice(b"\n#NO_APP");
}
