//! Many short lists in one vector, filled by a counting sort.

use std::marker::PhantomData;
use std::ops::Index;

use brisk_base::Id;

/// A list of `T` for each id. An id that it has not heard of has an empty list.
#[derive(Clone, Debug)]
pub struct Groups<I, T> {
    starts: Vec<u32>,
    items: Vec<T>,
    pending: Vec<(u32, T)>,
    id: PhantomData<fn(I)>,
}

impl<I, T> Default for Groups<I, T> {
    fn default() -> Self {
        Self { starts: Vec::new(), items: Vec::new(), pending: Vec::new(), id: PhantomData }
    }
}

impl<I: Id, T: Copy> Groups<I, T> {
    /// Notes an item for the next [`Groups::finish`].
    #[inline]
    pub fn push(&mut self, id: I, item: T) {
        self.pending.push((id.index() as u32, item));
    }

    /// Replaces the lists with what was pushed since the last time, in that order. Ids are below `count`.
    pub fn finish(&mut self, count: usize) {
        self.starts.clear();
        self.starts.resize(count + 1, 0);
        self.items.clear();
        let Some(&(_, filler)) = self.pending.first() else { return };
        self.items.resize(self.pending.len(), filler);
        let (starts, items) = (&mut self.starts[..], &mut self.items[..]);
        for &(id, _) in &self.pending {
            starts[id as usize] += 1;
        }
        let mut total = 0;
        for start in &mut *starts {
            total += *start;
            *start = total;
        }
        for &(id, item) in self.pending.iter().rev() {
            let start = &mut starts[id as usize];
            *start -= 1;
            items[*start as usize] = item;
        }
        self.pending.clear();
    }
}

impl<I: Id, T> Index<I> for Groups<I, T> {
    type Output = [T];

    #[inline]
    fn index(&self, id: I) -> &[T] {
        match self.starts.get(id.index()..id.index() + 2) {
            Some(&[start, end]) => &self.items[start as usize..end as usize],
            _ => &[],
        }
    }
}
