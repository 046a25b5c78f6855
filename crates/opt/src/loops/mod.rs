//! The loop passes, and their order.
//!
//! `nest` gives them the loops in a regular shape. `affine` says how integers change from trip to trip, and
//! `trips` how many trips there are; `effects` says what a loop does to memory.

mod affine;
mod carry;
mod effects;
mod forward;
mod hoist;
mod nest;
mod reduce;
mod replace;
mod rotate;
mod strip;
mod trips;
mod unroll;
mod unroll_partly;
mod unswitch;
mod vectorize;
mod widen;

use brisk_ir::Function;
use brisk_target::OptLevel;

use self::nest::{LoopPass, OnLoops};
use crate::flow::IfConvert;
use crate::scalar::{CleanFlow, DeadCode, Simplify};
use crate::{Context, Levels, Row};

const fn row<P: LoopPass>(levels: Levels) -> Row {
    Row::of::<OnLoops<P>>(levels)
}

pub(crate) const ROWS: &[Row] = &[
    row::<rotate::Rotate>(Levels::OPTIMIZING),
    row::<hoist::Hoist>(Levels::OPTIMIZING),
    // Twice, since unrolling an inner loop makes the one around it innermost.
    row::<unroll::Unroll<{ unroll::EARLY }>>(Levels::OPTIMIZING),
    row::<unroll::Unroll<{ unroll::EARLY }>>(Levels::THOROUGH),
    row::<carry::Carry>(Levels::OPTIMIZING),
    Row::of::<IfConvert>(Levels::THOROUGH),
    row::<hoist::Hoist>(Levels::THOROUGH),
    row::<unswitch::Unswitch>(Levels::SPEED),
    row::<unswitch::Unswitch>(Levels::O3),
    row::<hoist::Hoist>(Levels::O3),
    row::<replace::Replace>(Levels::THOROUGH),
    row::<vectorize::Vectorize>(Levels::SPEED),
    row::<unroll::Unroll<{ unroll::LATE }>>(Levels::THOROUGH),
    row::<forward::Forward>(Levels::THOROUGH),
    row::<unroll_partly::UnrollPartly>(Levels::SPEED),
    row::<reduce::Reduce>(Levels::OPTIMIZING),
    row::<widen::Widen>(Levels::SPEED),
    row::<hoist::Hoist>(Levels::THOROUGH),
];

/// Folds and merges what copying has left, so that the next loop pass sees plain shapes.
fn tidy(function: &mut Function, context: &mut Context<'_>) {
    context.run::<CleanFlow>(function);
    context.run::<Simplify>(function);
    context.run::<DeadCode>(function);
    context.run::<CleanFlow>(function);
}

/// Gives their turn to the loops that unrolling has made innermost.
fn revisit(function: &mut Function, context: &mut Context<'_>) {
    context.run::<OnLoops<hoist::Hoist>>(function);
    if context.unit.code.level != OptLevel::Size && !context.unit.options.is_disabled(vectorize::Vectorize::NAME) {
        context.run::<OnLoops<vectorize::Vectorize>>(function);
    }
    context.run::<OnLoops<unroll::Unroll<{ unroll::AGAIN }>>>(function);
}
