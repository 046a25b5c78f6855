//! Inline assembly. A function that has some is in general printed, and assembled with the rest of the
//! unit's text. But most statements are a few instructions that name no symbol, as each intrinsic is.
//! Those are assembled here, once for each text, and the function stays machine code.

use brisk_base::HashMap;
use brisk_object::is_name_byte;
use brisk_target::{System, Target};

use super::recorded::Event;
use super::{Buffer, Machine, Style};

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
    fn meaning<M: Machine>(&mut self, text: &[u8], style: Style) -> Option<Meaning> {
        if let Some(&known) = self.meanings.get(text) {
            return known;
        }
        let meaning = self.assemble::<M>(text, style);
        self.meanings.insert(text.into(), meaning);
        meaning
    }

    fn assemble<M: Machine>(&mut self, text: &[u8], style: Style) -> Option<Meaning> {
        let inside = text.strip_prefix(INTO_INTEL).and_then(|rest| rest.strip_suffix(INTO_ATT)).unwrap_or(text);
        if let Some([digit @ b'0'..=b'9']) = inside.trim_ascii().strip_prefix(b".p2align ") {
            return Some(Meaning::Alignment(digit - b'0'));
        }
        // Any other directive may read or change the state of the unit's assembler, as a literal after `=` does.
        let is_harmless = |at: usize| {
            inside[..at].last().is_some_and(|&before| is_name_byte(before))
                || [&b".byte"[..], b".inst", b".arch"].iter().any(|name| inside[at..].starts_with(name))
        };
        if memchr::memchr2(0, b'=', inside).is_some() || !memchr::memchr_iter(b'.', inside).all(is_harmless) {
            return None;
        }
        let system = if style.is_darwin { System::MacOs } else { System::LinuxGnu };
        let object = M::assemble(text, Target::new(M::ARCH, system))?;
        // A numbered label has no name, and another statement that refers to it takes the whole function the long way.
        if !matches!(&object.names[..], b"" | brisk_object::CODE_MARK) || !object.fields.is_empty() {
            return None;
        }
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(&object.sections[0].bytes);
        Some(Meaning::Bytes(start, self.bytes.len() as u32))
    }
}

impl<M: Machine> Buffer<M> {
    /// Adds inline assembly whose operands have been substituted. On x86-64 it starts and ends in AT&T syntax.
    pub fn assembly(&mut self, text: &[u8]) {
        assert!(self.is_recording, "a function with inline assembly needs the relaxed layout");
        let meaning = if self.wants_listing { None } else { self.statements.meaning::<M>(text, self.style) };
        let start = self.recording.text.len();
        self.recording.text.extend_from_slice(text);
        self.record(Event::Text { start, end: start + text.len(), meaning });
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
