//! The passes that look across calls.

use crate::Row;

pub(crate) const BEFORE_LOOPS: &[Row] = &[];
pub(crate) const LAST: &[Row] = &[];
