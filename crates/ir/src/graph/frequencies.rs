//! How often each block runs for one call of its function.
//!
//! The method is Wu and Larus's. One unit is poured into a loop's header and flows forward by the edges'
//! probabilities; what comes back says how many times the loop goes round. With that known for the inner
//! loops first, a last pouring from the entry gives every block its frequency.

use std::ops::Index;

use brisk_base::IdVec;

use crate::{Block, BlockId, EdgeId, Function, LoopId, Loops};

/// No loop is thought to go round more often than this.
const MOST_TRIPS: f32 = 200.0;
/// Deeper loops are not measured, since each level pours through all those inside it.
const DEEPEST_MEASURED: u32 = 12;
const LEAST: f32 = 1e-12;
const MOST: f32 = 1e12;

impl Block {
    /// The chance of each edge, adding up to one. Those without a probability share what the others leave.
    pub fn edge_fractions(&self) -> impl Iterator<Item = f32> {
        let known: f32 = self.edges.iter().filter_map(|edge| edge.probability).map(|p| p.fraction().max(1e-6)).sum();
        let unknown = self.edges.iter().filter(|edge| edge.probability.is_none()).count() as f32;
        let rest = if unknown == 0.0 { 0.0 } else { (1.0 - known).max(0.01) };
        let fraction = move |edge: &crate::Edge| edge.probability.map_or(rest / unknown, |p| p.fraction().max(1e-6));
        self.edges.iter().map(move |edge| fraction(edge) / (known + rest))
    }
}

/// Indexed by block. The entry has 1, and an unreachable block 0.
#[derive(Clone, Debug, Default)]
pub struct Frequencies {
    blocks: IdVec<BlockId, f32>,
    trips: IdVec<LoopId, f32>,
}

impl Frequencies {
    pub fn new(function: &Function, loops: &Loops) -> Frequencies {
        let mut frequencies = Frequencies::default();
        frequencies.compute(function, loops);
        frequencies
    }

    pub fn compute(&mut self, function: &Function, loops: &Loops) {
        self.blocks.refill(0.0, function.blocks.len());
        self.trips.refill(2.0, loops.ids().len());
        for id in loops.ids().filter(|&id| loops[id].depth <= DEEPEST_MEASURED) {
            self.trips[id] = 1.0;
            let leaving = self.pour(function, loops, loops.blocks(id));
            self.trips[id] = 1.0 / leaving.clamp(1.0 / MOST_TRIPS, 1.0);
        }
        self.pour(function, loops, loops.order());
    }

    /// Returns how much leaves the region.
    fn pour(&mut self, function: &Function, loops: &Loops, region: &[BlockId]) -> f32 {
        region.iter().for_each(|&block| self.blocks[block] = 0.0);
        self.blocks[region[0]] = 1.0;
        let (first, mut leaving) = (loops.position(region[0]), 0.0);
        for (at, &block) in region.iter().enumerate() {
            let trips = loops.headed_by(block).map_or(1.0, |id| self.trips[id]);
            let frequency = (self.blocks[block] * trips).clamp(LEAST, MOST);
            self.blocks[block] = frequency;
            for (edge, fraction) in function[block].edges.iter().zip(function[block].edge_fractions()) {
                let target = loops.position(edge.target).wrapping_sub(first) as usize;
                if target >= region.len() {
                    leaving += frequency * fraction;
                } else if target > at {
                    self.blocks[edge.target] += frequency * fraction;
                }
            }
        }
        leaving
    }

    /// How many times a loop's header runs each time that the loop is entered.
    pub fn trips(&self, id: LoopId) -> f32 {
        self.trips[id]
    }

    /// This walks all the edges of its block: for each edge of a switch, use [`Block::edge_fractions`].
    pub fn edge(&self, function: &Function, edge: EdgeId) -> f32 {
        self[edge.block] * function[edge.block].edge_fractions().nth(edge.index as usize).unwrap_or(0.0)
    }
}

impl Index<BlockId> for Frequencies {
    type Output = f32;

    #[inline]
    fn index(&self, block: BlockId) -> &f32 {
        self.blocks.get(block.index()).unwrap_or(&0.0)
    }
}
