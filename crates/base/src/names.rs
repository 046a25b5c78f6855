//! The interner. A name is hashed once; after that it is a dense id that indexes other tables.
//!
//! Nearly every name is short, and lives zero-padded in a record of 32 bytes. A lexer loads the same
//! padded form straight from its text, so hashing is two multiplications and comparing is one vector
//! operation, with no loop over the length. The record has room for a tag, which saves the lexer a
//! second table for what a name means.

use std::borrow::Cow;
use std::hash::BuildHasher;

use crate::FxBuildHasher;

crate::define_id!(
    /// Interned bytes. Ids count from zero in the order of first sight.
    pub Name, "name"
);

/// Up to [`ShortName::MOST`] bytes, none of them zero, followed by zeros.
#[derive(Clone, Copy)]
pub struct ShortName(pub [u8; 32]);

impl ShortName {
    pub const MOST: usize = 27;

    #[inline]
    fn new(text: &[u8]) -> Option<ShortName> {
        let mut padded = [0; 32];
        padded[..Self::MOST].get_mut(..text.len())?.copy_from_slice(text);
        (!text.contains(&0)).then_some(ShortName(padded))
    }

    #[inline(always)]
    fn hash(&self) -> u32 {
        let word = |index: usize| u64::from_le_bytes(self.0.as_chunks().0[index]);
        let low = word(0).wrapping_add(word(2).rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let high = word(1).wrapping_add(word(3).rotate_left(17)).wrapping_add(low.rotate_left(32));
        (high.wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) as u32
    }
}

/// The length of a record whose `text` is a zero, a one, and then the start and end of the name in `long`.
const LONG: u8 = u8::MAX;

#[derive(Clone, Copy)]
#[repr(C)]
struct Record {
    text: [u8; ShortName::MOST],
    length: u8,
    tag: u32,
}

impl Record {
    #[inline(always)]
    fn holds(&self, name: &ShortName) -> bool {
        self.text[..] == name.0[..ShortName::MOST]
    }
}

const FIRST_SLOTS: usize = 1 << 8;

pub struct Names {
    /// Open addressing: zero, or a record's index plus one. At most half are in use.
    slots: Vec<u32>,
    records: Vec<Record>,
    long: Vec<u8>,
}

impl Default for Names {
    fn default() -> Self {
        Names::with_capacity(0)
    }
}

impl Names {
    pub fn with_capacity(count: usize) -> Names {
        let slots = vec![0; (2 * count).next_power_of_two().max(FIRST_SLOTS)];
        Names { slots, records: Vec::with_capacity(count), long: Vec::new() }
    }

    /// The index of the record that `matches`, or else of the free slot where it belongs.
    #[inline(always)]
    fn probe(&self, hash: u32, matches: impl Fn(&Record) -> bool) -> Result<usize, usize> {
        let mut slot = hash as usize;
        loop {
            slot &= self.slots.len() - 1;
            let index = (self.slots[slot] as usize).wrapping_sub(1);
            match self.records.get(index) {
                Some(record) if matches(record) => return Ok(index),
                Some(_) => slot += 1,
                None => return Err(slot),
            }
        }
    }

    fn probe_text(&self, text: &[u8]) -> Result<usize, usize> {
        match ShortName::new(text) {
            Some(name) => self.probe(name.hash(), |record| record.holds(&name)),
            None => self.probe(FxBuildHasher.hash_one(text) as u32, |record| self.spelling(record) == text),
        }
    }

    /// The name and its tag. `length` is the number of bytes before the padding.
    #[inline(always)]
    pub fn intern_short(&mut self, name: &ShortName, length: usize) -> (Name, u32) {
        match self.probe(name.hash(), |record| record.holds(name)) {
            Ok(index) => (Name::new(index), self.records[index].tag),
            Err(slot) => (
                self.insert(slot, Record { text: std::array::from_fn(|at| name.0[at]), length: length as u8, tag: 0 }),
                0,
            ),
        }
    }

    pub fn intern(&mut self, text: &[u8]) -> Name {
        if let Some(name) = ShortName::new(text) {
            return self.intern_short(&name, text.len()).0;
        }
        self.probe_text(text).map_or_else(|slot| self.insert_long(slot, text), Name::new)
    }

    fn insert_long(&mut self, slot: usize, text: &[u8]) -> Name {
        let mut record = Record { text: [0; ShortName::MOST], length: LONG, tag: 0 };
        record.text[1] = 1;
        record.text[8..16].copy_from_slice(&(self.long.len() as u64).to_le_bytes());
        self.long.extend_from_slice(text);
        record.text[16..24].copy_from_slice(&(self.long.len() as u64).to_le_bytes());
        self.insert(slot, record)
    }

    #[inline]
    fn insert(&mut self, slot: usize, record: Record) -> Name {
        self.records.push(record);
        self.slots[slot] = self.records.len() as u32;
        if self.records.len() * 2 > self.slots.len() {
            self.grow(self.slots.len() * 4);
        }
        Name::new(self.records.len() - 1)
    }

    /// Makes room for `count` names in all, so that the table need not grow step by step.
    pub fn reserve(&mut self, count: usize) {
        self.records.reserve(count.saturating_sub(self.records.len()));
        if 2 * count > self.slots.len() {
            self.grow((2 * count).next_power_of_two());
        }
    }

    #[cold]
    fn grow(&mut self, count: usize) {
        let mut slots = vec![0; count];
        for (index, record) in self.records.iter().enumerate() {
            let mut padded = ShortName([0; 32]);
            padded.0[..ShortName::MOST].copy_from_slice(&record.text);
            let hash = if record.length == LONG {
                FxBuildHasher.hash_one(self.spelling(record)) as u32
            } else {
                padded.hash()
            };
            let mut slot = hash as usize & (count - 1);
            while slots[slot] != 0 {
                slot = (slot + 1) & (count - 1);
            }
            slots[slot] = index as u32 + 1;
        }
        self.slots = slots;
    }

    pub fn find(&self, text: &[u8]) -> Option<Name> {
        self.probe_text(text).ok().map(Name::new)
    }

    #[inline]
    fn spelling<'a>(&'a self, record: &'a Record) -> &'a [u8] {
        record.text.get(..record.length as usize).unwrap_or_else(|| {
            let word = |index: usize| u64::from_le_bytes(record.text.as_chunks().0[index]) as usize;
            &self.long[word(1)..word(2)]
        })
    }

    #[inline]
    pub fn bytes(&self, name: Name) -> &[u8] {
        self.spelling(&self.records[name.index()])
    }

    /// The spelling for a message or a dump.
    pub fn text(&self, name: Name) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(name))
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.records.len()
    }

    /// Zero at first. The tags belong to whoever lexes the text.
    #[inline(always)]
    pub fn tag(&self, name: Name) -> u32 {
        self.records[name.index()].tag
    }

    #[inline]
    pub fn set_tag(&mut self, name: Name, tag: u32) {
        self.records[name.index()].tag = tag;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_has_one_name() {
        let spellings: Vec<Vec<u8>> = (0..3000)
            .map(|number| format!("{}{number}", "x".repeat(number % 40)).into_bytes())
            .chain([vec![], vec![0], vec![0, 1], b"a\0".to_vec(), b"a".to_vec()])
            .collect();
        let mut names = Names::default();
        for (index, text) in spellings.iter().enumerate() {
            assert_eq!(names.find(text), None);
            assert_eq!(names.intern(text), Name::new(index));
        }
        for (index, text) in spellings.iter().enumerate() {
            assert_eq!(names.intern(text), Name::new(index));
            assert_eq!(names.bytes(Name::new(index)), text);
        }
    }
}
