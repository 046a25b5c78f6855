//! The order of the passes.

use crate::scalar::*;
use crate::{Levels, Row, flow, interprocedural, loops};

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

const ALWAYS: Levels = Levels::OPTIMIZING;

const TO_SSA: &[Row] = &[Row::of::<Split>(ALWAYS), Row::of::<Promote>(ALWAYS)];
const TIDY: &[Row] = &[Row::of::<DeadCode>(ALWAYS), Row::of::<CleanFlow>(ALWAYS)];
const SIMPLIFY: &[Row] = &[Row::of::<Simplify>(ALWAYS), Row::of::<DeadCode>(ALWAYS), Row::of::<CleanFlow>(ALWAYS)];

const EARLY: &[&[Row]] = &[TO_SSA, SIMPLIFY, TO_SSA, SIMPLIFY];

const INLINED: &[&[Row]] = &[SIMPLIFY, TO_SSA, SIMPLIFY];

const LATE: &[&[Row]] = &[
    &[Row::of::<ResolveQueries>(Levels::REQUIRED)],
    SIMPLIFY,
    interprocedural::BEFORE_LOOPS,
    flow::BEFORE_LOOPS,
    loops::ROWS,
    SIMPLIFY,
    flow::AFTER_LOOPS,
    TIDY,
    interprocedural::LAST,
];

const FINISH: &[&[Row]] = &[&[Row::of::<SimplifyLate>(ALWAYS)], TIDY, flow::LAST];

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
