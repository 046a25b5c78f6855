//! The passes that estimate where control goes, and arrange the code for it.

use crate::Row;

pub(crate) const BEFORE_LOOPS: &[Row] = &[];
pub(crate) const AFTER_LOOPS: &[Row] = &[];
pub(crate) const LAST: &[Row] = &[];
