//! Lists whose entries last while a walk of the dominator tree is below the block that added them.

use brisk_ir::{BlockId, Dominators};

const END: u32 = u32::MAX;

struct Entry<T> {
    item: T,
    block: BlockId,
    list: u32,
    next: u32,
}

/// Numbered lists, newest first. With hashes for numbers it is a hash table.
pub struct Scoped<T> {
    heads: Vec<u32>,
    entries: Vec<Entry<T>>,
    hash_shift: u32,
}

impl<T> Default for Scoped<T> {
    fn default() -> Self {
        Self { heads: Vec::new(), entries: Vec::new(), hash_shift: 0 }
    }
}

impl<T> Scoped<T> {
    /// Empties it, and spreads hashes over about `count` lists.
    pub fn reset(&mut self, count: usize) {
        self.entries.drain(..).for_each(|entry| self.heads[entry.list as usize] = END);
        self.hash_shift = 64 - count.max(16).ilog2();
    }

    #[inline]
    pub fn list_for(&self, key: u64) -> usize {
        (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.hash_shift) as usize
    }

    /// Forgets what does not hold in the next block of the walk.
    #[inline]
    pub fn enter(&mut self, dominators: &Dominators, block: BlockId) {
        while let Some(entry) = self.entries.pop_if(|entry| !dominators.dominates(entry.block, block)) {
            self.heads[entry.list as usize] = entry.next;
        }
    }

    #[inline]
    pub fn push(&mut self, list: usize, block: BlockId, item: T) {
        if list >= self.heads.len() {
            self.heads.resize(list + 1, END);
        }
        let next = std::mem::replace(&mut self.heads[list], self.entries.len() as u32);
        self.entries.push(Entry { item, block, list: list as u32, next });
    }

    #[inline]
    pub fn list(&self, list: usize) -> impl Iterator<Item = &T> {
        let mut next = self.heads.get(list).copied().unwrap_or(END);
        std::iter::from_fn(move || {
            let entry = self.entries.get(next as usize)?;
            next = entry.next;
            Some(&entry.item)
        })
    }
}
