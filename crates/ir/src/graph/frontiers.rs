//! Where the definitions of a variable meet.
//!
//! A block's dominance frontier is the joins that it reaches and does not strictly dominate, though it dominates
//! one of their predecessors. All frontiers together can be quadratic in size, as when a long run of tests jumps
//! into a long run of labels. So past a budget, a join that would be in many frontiers is taken to be in all.

use brisk_base::IdVec;

use crate::{BlockId, Cfg, Dominators, Groups};

const ENTRIES_A_BLOCK: usize = 32;

#[derive(Clone, Debug, Default)]
pub struct Frontiers {
    of_blocks: Groups<BlockId, BlockId>,
    everywhere: Vec<BlockId>,
    last_joins: IdVec<BlockId, Option<BlockId>>,
}

impl Frontiers {
    pub fn compute(&mut self, cfg: &Cfg, dominators: &Dominators) {
        self.everywhere.clear();
        self.last_joins.refill(None, cfg.block_count());
        let mut budget = ENTRIES_A_BLOCK * cfg.order().len();
        'joins: for &join in cfg.order() {
            budget += 4 * cfg.predecessors(join).len();
            for edge in cfg.predecessors(join) {
                let mut runner = Some(edge.block);
                while runner != dominators.parent(join)
                    && let Some(block) = runner
                    && self.last_joins[block].replace(join) != Some(join)
                {
                    let Some(left) = budget.checked_sub(1) else {
                        self.everywhere.push(join);
                        continue 'joins;
                    };
                    self.of_blocks.push(block, join);
                    (runner, budget) = (dominators.parent(block), left);
                }
            }
        }
        self.of_blocks.finish(cfg.block_count());
    }

    /// A block's frontier, less some of [`Frontiers::everywhere`].
    #[inline]
    pub fn of(&self, block: BlockId) -> &[BlockId] {
        &self.of_blocks[block]
    }

    /// The joins that count as in every block's frontier. Ordinary functions have none.
    #[inline]
    pub fn everywhere(&self) -> &[BlockId] {
        &self.everywhere
    }
}
