//! A dense set of ids.

use std::marker::PhantomData;

use crate::Id;

#[derive(Clone, Debug)]
pub struct BitSet<I> {
    words: Vec<u64>,
    id: PhantomData<fn(I)>,
}

impl<I> Default for BitSet<I> {
    fn default() -> Self {
        Self { words: Vec::new(), id: PhantomData }
    }
}

impl<I: Id> BitSet<I> {
    /// An empty set with room for `count` ids. It grows when a larger one is inserted.
    pub fn with_capacity(count: usize) -> Self {
        Self { words: vec![0; count.div_ceil(64)], id: PhantomData }
    }

    pub fn clear(&mut self) {
        self.words.clear();
    }

    #[inline]
    pub fn contains(&self, id: I) -> bool {
        self.words.get(id.index() / 64).is_some_and(|word| word >> (id.index() % 64) & 1 != 0)
    }

    /// Returns whether the id was absent.
    #[inline]
    pub fn insert(&mut self, id: I) -> bool {
        let (at, bit) = (id.index() / 64, 1 << (id.index() % 64));
        if at >= self.words.len() {
            self.words.resize(at + 1, 0);
        }
        let absent = self.words[at] & bit == 0;
        self.words[at] |= bit;
        absent
    }

    #[inline]
    pub fn remove(&mut self, id: I) {
        if let Some(word) = self.words.get_mut(id.index() / 64) {
            *word &= !(1 << (id.index() % 64));
        }
    }

    /// Returns whether anything was added.
    pub fn union_with(&mut self, other: &Self) -> bool {
        if self.words.len() < other.words.len() {
            self.words.resize(other.words.len(), 0);
        }
        let mut added = 0;
        for (word, &more) in self.words.iter_mut().zip(&other.words) {
            added |= more & !*word;
            *word |= more;
        }
        added != 0
    }

    pub fn iter(&self) -> impl Iterator<Item = I> {
        self.words.iter().enumerate().flat_map(|(at, &word)| {
            std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)))
                .take_while(|&rest| rest != 0)
                .map(move |rest| I::new(at * 64 + rest.trailing_zeros() as usize))
        })
    }
}
