//! The operands that are written as words: system registers, barriers, kinds of prefetch and the like.
//! They are rare, so their list is searched as text.

use super::Kind;

/// The thread pointer on Linux, as an operand of `mrs`.
pub const TPIDR_EL0: i64 = pack([3, 3, 13, 0, 2]);

/// The widths of `op0`, `op1`, `CRn`, `CRm` and `op2`, which name a system register or operation.
pub(crate) const FIELD_BITS: [u32; 5] = [2, 3, 4, 4, 3];

pub(crate) const fn pack([op0, op1, n, m, op2]: [i64; 5]) -> i64 {
    op0 << 14 | op1 << 11 | n << 7 | m << 3 | op2
}

pub(crate) fn unpack(value: i64) -> [i64; 5] {
    [value >> 14 & 3, value >> 11 & 7, value >> 7 & 15, value >> 3 & 15, value & 7]
}

/// The names of a family, each with its value.
pub(crate) fn members(family: Kind) -> impl Iterator<Item = (&'static str, i64)> {
    let family = format!("{family:?} ");
    let lines = include_str!("../../table/names.txt").lines().filter_map(move |line| line.strip_prefix(&family));
    lines.flat_map(str::split_whitespace).filter_map(|member| {
        let (name, fields) = member.split_once(':')?;
        let add = |value: i64, (field, bits): (&str, u32)| Some(value << bits | field.parse::<i64>().ok()?);
        Some((name, fields.split('_').zip(FIELD_BITS).try_fold(0, add)?))
    })
}
