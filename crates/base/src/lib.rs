//! Ids, interned names, bit sets and target arithmetic for briskcc.
