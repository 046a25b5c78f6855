//! The interner. A name is hashed once; after that it is a dense id that indexes other tables.
//!
//! Nearly every name is short, and lives zero-padded in a record of 32 bytes. A lexer loads the same
//! padded form straight from its text, so hashing is one multiplication and comparing is one vector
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
    /// The mask of the bytes in which two names can differ.
    pub const SIGNIFICANT: [u64; 4] = [!0, !0, !0, 0xff_ffffu64.to_le()];

    #[inline]
    fn new(text: &[u8]) -> Option<ShortName> {
        let mut padded = [0; 32];
        padded[..Self::MOST].get_mut(..text.len())?.copy_from_slice(text);
        (!text.contains(&0)).then_some(ShortName(padded))
    }

    #[inline(always)]
    fn word(&self, index: usize) -> u64 {
        u64::from_ne_bytes(self.0.as_chunks().0[index])
    }

    #[inline(always)]
    fn hash(&self) -> usize {
        let left = self.word(0) ^ self.word(2).rotate_left(29) ^ 0x9e37_79b9_7f4a_7c15;
        let right = self.word(1) ^ self.word(3).rotate_left(17) ^ 0xd6e8_feb8_6659_fd93;
        let product = u128::from(left) * u128::from(right);
        (product as u64 ^ (product >> 64) as u64) as usize
    }

    #[inline(always)]
    fn is_in(&self, record: &[u8; 32]) -> bool {
        let difference = |index| (self.word(index) ^ ShortName(*record).word(index)) & Self::SIGNIFICANT[index];
        difference(0) | difference(1) | difference(2) | difference(3) == 0
    }
}

/// The text, padded; its length in byte 27; and the tag. A long name's text is a zero and a one, which
/// no short name starts with, and then two words that say where it is in `long`.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Record([u8; 32]);

const LONG: u8 = u8::MAX;

impl Record {
    #[inline(always)]
    fn length(&self) -> u8 {
        self.0[ShortName::MOST]
    }

    #[inline(always)]
    fn tag(&self) -> u32 {
        u32::from_ne_bytes(self.0.as_chunks().0[7])
    }
}

/// The table has at least this many slots for each name, so that the first one probed is nearly always right.
const SPREAD: usize = 3;
const FIRST_SLOTS: usize = 1 << 8;

pub struct Names {
    /// Open addressing: zero, or a record's index plus one.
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
        let slots = vec![0; (SPREAD * count).next_power_of_two().max(FIRST_SLOTS)];
        Names { slots, records: Vec::with_capacity(count), long: Vec::new() }
    }

    /// The index and tag of the record that `matches`, or else the free slot where it belongs.
    #[inline(always)]
    fn probe(&self, mut slot: usize, matches: impl Fn(&Record) -> bool) -> Result<(usize, u32), usize> {
        loop {
            slot &= self.slots.len() - 1;
            let index = (self.slots[slot] as usize).wrapping_sub(1);
            match self.records.get(index) {
                Some(record) if matches(record) => return Ok((index, record.tag())),
                Some(_) => slot += 1,
                None => return Err(slot),
            }
        }
    }

    fn probe_long(&self, text: &[u8]) -> Result<(usize, u32), usize> {
        self.probe(FxBuildHasher.hash_one(text) as usize, |record| self.spelling(record) == text)
    }

    /// The name and its tag.
    #[inline(always)]
    pub fn intern_short(&mut self, name: ShortName) -> (Name, u32) {
        self.intern_short_by(name, |record| name.is_in(record))
    }

    /// For a caller that has a quicker way to compare the [`ShortName::SIGNIFICANT`] bytes.
    #[inline(always)]
    pub fn intern_short_by(&mut self, name: ShortName, same: impl Fn(&[u8; 32]) -> bool) -> (Name, u32) {
        match self.probe(name.hash(), |record| same(&record.0)) {
            Ok((index, tag)) => (Name::new(index), tag),
            Err(slot) => (self.insert_short(slot, [name.word(0), name.word(1), name.word(2), name.word(3)]), 0),
        }
    }

    #[inline(never)]
    fn insert_short(&mut self, slot: usize, words: [u64; 4]) -> Name {
        let mut record = Record([0; 32]);
        record.0.copy_from_slice(words.map(u64::to_ne_bytes).as_flattened());
        let lengths = words.map(|word| 8 - u64::from_le(word).leading_zeros() as u8 / 8);
        record.0[ShortName::MOST] = lengths.iter().sum();
        self.insert(slot, record)
    }

    pub fn intern(&mut self, text: &[u8]) -> Name {
        if let Some(name) = ShortName::new(text) {
            return self.intern_short(name).0;
        }
        self.probe_long(text).map_or_else(|slot| self.insert_long(slot, text), |(index, _)| Name::new(index))
    }

    fn insert_long(&mut self, slot: usize, text: &[u8]) -> Name {
        let mut record = Record([0; 32]);
        (record.0[1], record.0[ShortName::MOST]) = (1, LONG);
        record.0[8..16].copy_from_slice(&(self.long.len() as u64).to_ne_bytes());
        self.long.extend_from_slice(text);
        record.0[16..24].copy_from_slice(&(self.long.len() as u64).to_ne_bytes());
        self.insert(slot, record)
    }

    #[inline(always)]
    fn insert(&mut self, slot: usize, record: Record) -> Name {
        self.records.push(record);
        self.slots[slot] = self.records.len() as u32;
        if self.records.len() * SPREAD > self.slots.len() {
            self.grow(self.slots.len() * 2);
        }
        Name::new(self.records.len() - 1)
    }

    /// Makes room for `count` names in all, so that the table need not grow step by step.
    pub fn reserve(&mut self, count: usize) {
        self.records.reserve(count.saturating_sub(self.records.len()));
        if SPREAD * count > self.slots.len() {
            self.grow((SPREAD * count).next_power_of_two());
        }
    }

    #[cold]
    fn grow(&mut self, count: usize) {
        let mut slots = vec![0; count];
        for (index, record) in self.records.iter().enumerate() {
            let mut padded = ShortName(record.0);
            padded.0[ShortName::MOST..].fill(0);
            let is_long = record.length() == LONG;
            let hash = if is_long { FxBuildHasher.hash_one(self.spelling(record)) as usize } else { padded.hash() };
            let mut slot = hash & (count - 1);
            while slots[slot] != 0 {
                slot = (slot + 1) & (count - 1);
            }
            slots[slot] = index as u32 + 1;
        }
        self.slots = slots;
    }

    pub fn find(&self, text: &[u8]) -> Option<Name> {
        let found = match ShortName::new(text) {
            Some(name) => self.probe(name.hash(), |record| name.is_in(&record.0)),
            None => self.probe_long(text),
        };
        found.ok().map(|(index, _)| Name::new(index))
    }

    #[inline]
    fn spelling<'a>(&'a self, record: &'a Record) -> &'a [u8] {
        let word = |index| ShortName(record.0).word(index) as usize;
        record.0.get(..record.length() as usize).unwrap_or_else(|| &self.long[word(1)..word(2)])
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
        self.records[name.index()].tag()
    }

    #[inline]
    pub fn set_tag(&mut self, name: Name, tag: u32) {
        self.records[name.index()].0.as_chunks_mut().0[7] = tag.to_ne_bytes();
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
