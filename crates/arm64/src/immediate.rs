//! Which numbers fit in an instruction, and as which bits.

use crate::Size;

/// Whether `add`, `sub`, `cmp` and their like take it, with either sign.
#[inline]
pub fn is_arithmetic_immediate(value: i64) -> bool {
    arithmetic_bits(value.wrapping_abs()).is_some()
}

#[inline]
pub fn is_logical_immediate(value: i64, size: Size) -> bool {
    logical_bits(value, size).is_some()
}

/// Whether `fmov` takes the `f64` with these bits, which it then does at every size.
#[inline]
pub fn is_float_immediate(bits: u64) -> bool {
    float_byte(bits).is_some()
}

/// How many instructions put it in a register.
#[inline]
pub fn move_length(value: i64, size: Size) -> u32 {
    match telling_quarters(value, size).1.count_ones() {
        0 | 1 => 1,
        _ if is_logical_immediate(value, size) => 1,
        count => count,
    }
}

/// Whether most quarters of 16 bits are all ones and not all zeros, and a mask of those that differ from most.
#[inline]
pub(crate) fn telling_quarters(value: i64, size: Size) -> (bool, u32) {
    let differing = |usual: u16| {
        (0..size.bytes() / 2).fold(0, |mask, at| mask | u32::from((value >> (at * 16)) as u16 != usual) << at)
    };
    let (from_zeros, from_ones) = (differing(0), differing(u16::MAX));
    if from_ones.count_ones() < from_zeros.count_ones() { (true, from_ones) } else { (false, from_zeros) }
}

#[inline]
pub(crate) fn arithmetic_bits(value: i64) -> Option<u32> {
    match value {
        0..0x1000 => Some((value as u32) << 10),
        _ => (value & !0xff_f000 == 0).then_some(value as u32 >> 2 | 1 << 22),
    }
}

/// The bits of a register of this size. A 32-bit number may come with either sign.
#[inline]
fn truncated(value: i64, size: Size) -> Option<u64> {
    if size == Size::X { Some(value as u64) } else { matches!(value >> 32, -1 | 0).then_some(u64::from(value as u32)) }
}

/// For sixteen bits in one quarter of the register.
#[inline]
pub(crate) fn placed_bits(value: i64, size: Size) -> Option<u32> {
    let value = truncated(value, size)?;
    let quarter = value.trailing_zeros() / 16 % 4;
    u16::try_from(value >> (quarter * 16)).ok().map(|part| quarter << 21 | u32::from(part) << 5)
}

/// For a run of ones that is rotated, and repeated with a period of a power of two.
#[inline]
pub(crate) fn logical_bits(value: i64, size: Size) -> Option<u32> {
    let value = truncated(value, size)?;
    let value = if size == Size::X { value } else { value << 32 | value };
    if value == 0 || value == u64::MAX {
        return None;
    }
    // Turn it so that a run starts at the lowest bit. The highest bits are then the zeros between two runs.
    let rotation = (value & (value + 1)).trailing_zeros();
    let turned = value.rotate_right(rotation);
    let (ones, period) = (turned.trailing_ones(), turned.trailing_ones() + turned.leading_zeros());
    let (turn, length) = (rotation.wrapping_neg() & (period - 1), ((period * 2).wrapping_neg() | (ones - 1)) & 63);
    (value.rotate_right(period) == value).then_some((period / 64) << 22 | turn << 16 | length << 10)
}

/// A sign, three bits of exponent and four of fraction.
#[inline]
pub(crate) fn float_byte(bits: u64) -> Option<u32> {
    let fits = bits << 16 == 0 && matches!(bits >> 54 & 0x1ff, 0x100 | 0xff);
    fits.then_some((bits >> 56 & 0x80 | bits >> 48 & 0x7f) as u32)
}
