//! Sets of program points, as sorted intervals.
//!
//! Instruction number `n` has two points: it reads at `2n` and writes at `2n + 1`. So a value that an
//! instruction reads for the last time can share a register with the one that it writes.

use smallvec::SmallVec;

pub type Point = u32;

/// The points from `from` up to, but without, `to`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Interval {
    pub from: Point,
    pub to: Point,
}

impl Interval {
    #[inline]
    pub const fn new(from: Point, to: Point) -> Interval {
        Interval { from, to }
    }

    #[inline]
    pub fn overlaps(self, other: Interval) -> bool {
        self.from < other.to && other.from < self.to
    }

    /// What both hold. It is empty or inverted if they do not overlap.
    #[inline]
    pub fn within(self, other: Interval) -> Interval {
        Interval::new(self.from.max(other.from), self.to.min(other.to))
    }
}

/// Its intervals are in order, and neither touch nor are empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Range(SmallVec<[Interval; 2]>);

impl std::ops::Deref for Range {
    type Target = [Interval];

    #[inline]
    fn deref(&self) -> &[Interval] {
        &self.0
    }
}

impl From<Interval> for Range {
    fn from(interval: Interval) -> Range {
        [interval].into_iter().collect()
    }
}

impl FromIterator<Interval> for Range {
    fn from_iter<Intervals: IntoIterator<Item = Interval>>(intervals: Intervals) -> Range {
        let mut range = Range::default();
        intervals.into_iter().for_each(|interval| range.push(interval));
        range
    }
}

impl Range {
    /// Adds an interval that starts no earlier than the last one.
    #[inline]
    pub fn push(&mut self, interval: Interval) {
        match self.0.last_mut() {
            _ if interval.from >= interval.to => {}
            Some(last) if last.to >= interval.from => last.to = last.to.max(interval.to),
            _ => self.0.push(interval),
        }
    }

    /// From its first point to its last. It must not be empty.
    #[inline]
    pub fn hull(&self) -> Interval {
        Interval::new(self[0].from, self[self.len() - 1].to)
    }

    pub fn point_count(&self) -> u32 {
        self.iter().map(|interval| interval.to - interval.from).sum()
    }

    /// The intervals that end after `point`.
    #[inline]
    fn after(&self, point: Point) -> &[Interval] {
        &self[self.partition_point(|interval| interval.to <= point)..]
    }

    #[inline]
    pub fn contains(&self, point: Point) -> bool {
        self.after(point).first().is_some_and(|interval| interval.from <= point)
    }

    pub fn overlaps(&self, other: &Range) -> bool {
        let (short, long) = if self.len() < other.len() { (self, other) } else { (other, self) };
        short.iter().any(|interval| long.after(interval.from).first().is_some_and(|next| next.from < interval.to))
    }

    /// Moves the end of the interval that ends at `old`, if there is one.
    pub fn move_end(&mut self, old: Point, new: Point) {
        if let Ok(at) = self.binary_search_by_key(&old, |interval| interval.to) {
            self.0[at].to = new;
        }
    }

    /// Only the part of it that `other` spans is rewritten.
    pub fn add(&mut self, other: &Range) {
        let Some(hull) = (!other.is_empty()).then(|| other.hull()) else { return };
        let start = self.partition_point(|interval| interval.to < hull.from);
        let end = self.partition_point(|interval| interval.from <= hull.to);
        let (mut merged, mut others) = (Range::default(), other.iter().copied().peekable());
        for &interval in &self[start..end] {
            while let Some(earlier) = others.next_if(|next| next.from < interval.from) {
                merged.push(earlier);
            }
            merged.push(interval);
        }
        others.for_each(|interval| merged.push(interval));
        let common = merged.len().min(end - start);
        self.0[start..start + common].copy_from_slice(&merged[..common]);
        self.0.drain(start + common..end);
        self.0.insert_from_slice(start + common, &merged[common..]);
    }

    pub fn clipped(&self, to: Interval) -> Range {
        self.after(to.from).iter().take_while(|part| part.from < to.to).map(|part| part.within(to)).collect()
    }

    pub fn without(&self, other: &Range) -> Range {
        let mut rest = Range::default();
        for &Interval { mut from, to } in self.iter() {
            for hole in other.after(from).iter().take_while(|hole| hole.from < to) {
                rest.push(Interval::new(from, hole.from));
                from = hole.to;
            }
            rest.push(Interval::new(from, to));
        }
        rest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn from_bits(bits: u32) -> Range {
        (0..8).filter(|point| bits >> point & 1 != 0).map(|point| Interval::new(point, point + 1)).collect()
    }

    #[test]
    fn operations_agree_with_those_on_bits() {
        for (left, right) in (0..256).flat_map(|left| (0..256).map(move |right| (left, right))) {
            let (mut range, other) = (from_bits(left), from_bits(right));
            assert_eq!(range.overlaps(&other), left & right != 0);
            assert_eq!(range.without(&other), from_bits(left & !right));
            assert_eq!(range.clipped(Interval::new(2, 6)), from_bits(left & 0b11_1100));
            range.add(&other);
            assert_eq!(range, from_bits(left | right));
        }
    }
}
