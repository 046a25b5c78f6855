//! The passes that estimate where control goes, and arrange the code for it.

mod estimate;
mod if_convert;
mod layout;
mod sink;
pub(crate) mod speculate;

pub(crate) use estimate::{Estimate, is_rare};
pub(crate) use if_convert::IfConvert;

use crate::{Levels, Row};

pub(crate) const ESTIMATE: &[Row] = &[Row::of::<Estimate>(Levels::OPTIMIZING)];
pub(crate) const BEFORE_LOOPS: &[Row] = ESTIMATE;
pub(crate) const AFTER_LOOPS: &[Row] =
    &[Row::of::<IfConvert>(Levels::OPTIMIZING), Row::of::<sink::Sink>(Levels::OPTIMIZING)];
pub(crate) const LAST: &[Row] = &[Row::of::<layout::Layout>(Levels::OPTIMIZING)];
