//! The random choices that the generators of programs make.

use std::ops::RangeBounds;

use fastrand::Rng;

pub trait Dice {
    fn random(&mut self) -> &mut Rng;

    fn roll(&mut self, range: impl RangeBounds<u32>) -> u32 {
        self.random().u32(range)
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.roll(..count) == 0
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.roll(..items.len() as u32) as usize].clone()
    }
}

impl Dice for Rng {
    fn random(&mut self) -> &mut Rng {
        self
    }
}
