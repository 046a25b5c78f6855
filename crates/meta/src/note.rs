//! A module as bytes: an ELF note that holds a checksum, a version and JSON.
//!
//! A linker only puts notes one after another, so each says how long it is. Everything up to the version
//! stays the same in every version; that is how an old reader tells newer data from damaged data.

use crate::{Error, Module};

/// The version of the format that is written. Every version up to it is read.
pub const VERSION: u32 = 1;

/// A note's owner, with its padding.
const OWNER: &[u8; 8] = b"brisk\0\0\0";
const OWNER_LENGTH: u32 = 6;
const KIND: u32 = u32::from_le_bytes(*b"meta");

impl Module {
    /// The note that stores it, which is a multiple of four bytes long.
    pub fn encode(&self) -> Result<Vec<u8>, Error> {
        self.check()?;
        let mut content = VERSION.to_le_bytes().to_vec();
        serde_json::to_writer(&mut content, self).map_err(|error| Error::Malformed(error.to_string()))?;
        let length = u32::try_from(content.len() + 4).map_err(|_| Error::Malformed("it is over 4 GB".into()))?;
        let mut note = [OWNER_LENGTH, length, KIND].map(u32::to_le_bytes).concat();
        note.extend([&OWNER[..], &crc32fast::hash(&content).to_le_bytes(), &content].concat());
        note.resize(note.len().next_multiple_of(4), 0);
        Ok(note)
    }
}

fn take_word(bytes: &mut &[u8]) -> Option<u32> {
    bytes.split_off(..4)?.try_into().ok().map(u32::from_le_bytes)
}

/// Takes one note of any owner, and gives its description if it is ours.
fn take_note<'a>(bytes: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    let (owner_length, length, kind) = (take_word(bytes)?, take_word(bytes)? as usize, take_word(bytes)?);
    let owner = bytes.split_off(..(owner_length as usize).checked_next_multiple_of(4)?)?;
    let description = &bytes.split_off(..length.checked_next_multiple_of(4)?)?[..length];
    Some(((owner_length, owner, kind) == (OWNER_LENGTH, OWNER, KIND)).then_some(description))
}

pub(crate) fn starts_with_ours(bytes: &[u8]) -> bool {
    bytes.get(12..).is_some_and(|rest| rest.starts_with(OWNER))
}

/// Reads a run of notes. Unless they are `shared` with other owners, anything that is not ours is damage.
pub(crate) fn decode_all(mut bytes: &[u8], shared: bool, modules: &mut Vec<Module>) -> Result<(), Error> {
    while !bytes.is_empty() {
        // A linker may align each object's part.
        if let Some(rest) = bytes.strip_prefix(&[0; 4]) {
            bytes = rest;
            continue;
        }
        let must_be_ours = !shared || starts_with_ours(bytes);
        match take_note(&mut bytes) {
            Some(Some(description)) => modules.push(decode(description)?),
            Some(None) if must_be_ours => return Err(Error::Damaged("a note has the wrong owner or kind".into())),
            None if must_be_ours => return Err(Error::Damaged("a note is cut short".into())),
            Some(None) => {}
            None => break,
        }
    }
    Ok(())
}

fn decode(mut content: &[u8]) -> Result<Module, Error> {
    if take_word(&mut content) != Some(crc32fast::hash(content)) {
        return Err(Error::Damaged("the checksum is wrong".into()));
    }
    let module: Module = match take_word(&mut content) {
        None | Some(0) => return Err(Error::Malformed("it has no version".into())),
        // serde_json limits nesting, and allocates only for text that is there.
        Some(1) => serde_json::from_slice(content)
            .map_err(|error| Error::Malformed(error.to_string().replace(char::is_control, "?")))?,
        Some(newer) => return Err(Error::Newer(newer)),
    };
    module.check()?;
    Ok(module)
}
