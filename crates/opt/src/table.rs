//! The order of the passes.

use crate::scalar::*;
use crate::{Levels, Pass, Row, flow, interprocedural, loops};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// On each function as it was lowered, so that its size says what inlining it would cost.
    Early,
    /// On a function that calls were inlined into, before it is inlined itself.
    Inlined,
    /// On each function that is emitted, after all inlining.
    Late,
    /// After the back end has rewritten the operations that its machine lacks.
    Finish,
}

const fn always<P: Pass>() -> Row {
    Row::of::<P>(Levels::OPTIMIZING)
}

const fn thorough<P: Pass>() -> Row {
    Row::of::<P>(Levels::THOROUGH)
}

const TO_SSA: &[Row] = &[always::<Split>(), always::<Promote>()];
const TIDY: &[Row] = &[always::<DeadCode>().tidying(), always::<CleanFlow>().tidying()];
const SIMPLIFY: &[Row] = &[always::<Simplify>(), TIDY[0], TIDY[1]];

const EARLY: &[&[Row]] =
    &[TO_SSA, SIMPLIFY, TO_SSA, &[thorough::<MergeLoads>(), always::<JoinTests>().tidying()], SIMPLIFY];

const INLINED: &[&[Row]] = &[&[always::<CleanFlow>()], TO_SSA, &[always::<Thread>()], SIMPLIFY, TO_SSA, SIMPLIFY];

const LATE: &[&[Row]] = &[
    &[Row::of::<ResolveQueries>(Levels::REQUIRED)],
    &[always::<Unpack>(), Row::of::<QuickPaths>(Levels::SPEED), thorough::<RedundantLoads>(), always::<Thread>()],
    SIMPLIFY,
    &[always::<Constants>(), thorough::<CommonHeads>()],
    &[Row::of::<RedundantLoads>(Levels::O3), Row::of::<Thread>(Levels::O3)],
    &[thorough::<JoinTests>(), thorough::<MergeLoads>(), Row::of::<Simplify>(Levels::O3)],
    &[always::<DeadStores>(), always::<DropAssumptions>()],
    TIDY,
    interprocedural::BEFORE_LOOPS,
    flow::BEFORE_LOOPS,
    loops::ROWS,
    &[always::<Simplify>().for_loops()],
    TIDY,
    flow::AFTER_LOOPS,
    &[thorough::<MergeStores>()],
    TIDY,
    interprocedural::LAST,
];

const FINISH: &[&[Row]] =
    &[&[always::<SimplifyLate>()], TIDY, &[Row::of::<Reassociate>(Levels::SPEED)], TIDY, flow::LAST];

impl Stage {
    pub const ALL: [Stage; 4] = [Stage::Early, Stage::Inlined, Stage::Late, Stage::Finish];

    pub(crate) fn rows(self) -> impl Iterator<Item = &'static Row> {
        [EARLY, INLINED, LATE, FINISH][self as usize].iter().copied().flatten()
    }
}

/// The name of every pass in the table, sorted.
pub fn pass_names() -> Vec<&'static str> {
    let mut names: Vec<_> = Stage::ALL.iter().flat_map(|stage| stage.rows()).map(|row| row.name).collect();
    names.sort_unstable();
    names.dedup();
    names
}
