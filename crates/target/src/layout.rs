//! Where the members of a record go, by the System V rules, which AAPCS64 nearly shares, or Microsoft's, and
//! gcc's packing extensions.

use brisk_base::align_up;

use crate::Target;

/// What layout needs to know of one member. Sizes and alignments are in bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Member {
    pub size: u64,
    pub type_align: u64,
    /// From `aligned` or `_Alignas`, or zero.
    pub requested_align: u64,
    pub packed: bool,
    pub bit_width: Option<u32>,
    pub named: bool,
}

/// Places members one after another.
#[derive(Clone, Debug)]
pub struct RecordLayout {
    is_union: bool,
    /// The limit that `#pragma pack` sets.
    max_align: u64,
    /// AAPCS64 lets a bit-field with no name align the record, too.
    unnamed_fields_align: bool,
    follows_clang: bool,
    follows_microsoft: bool,
    /// By Microsoft's rules: the size of the integer that the last bit-field is in, and its first free bit.
    open_unit: Option<(u64, u128)>,
    end_bit: u128,
    align: u64,
}

impl RecordLayout {
    pub fn new(is_union: bool, max_align: Option<u64>) -> Self {
        Self {
            is_union,
            max_align: max_align.unwrap_or(u64::MAX),
            unnamed_fields_align: false,
            follows_clang: false,
            follows_microsoft: false,
            open_unit: None,
            end_bit: 0,
            align: 1,
        }
    }

    /// Targets differ only in bit-fields, so a record that may have any needs this.
    pub fn on(self, target: &Target) -> Self {
        Self { unnamed_fields_align: target.is_aarch64_linux(), follows_clang: target.is_macos(), ..self }
    }

    /// As the attribute `ms_struct` asks.
    pub fn like_microsoft(self, follows_microsoft: bool) -> Self {
        Self { follows_microsoft, ..self }
    }

    /// Returns the member's byte offset, and for a bit-field its first bit within that byte.
    pub fn place(&mut self, member: Member) -> (u64, u8) {
        let natural = if member.packed { 1 } else { member.type_align };
        let align = natural.max(member.requested_align).min(self.max_align);
        if self.follows_microsoft {
            return position(self.place_like_microsoft(member, align));
        }
        let free = if self.is_union { 0 } else { self.end_bit };
        let (start, bits) = match member.bit_width.map(u128::from) {
            None => (round(free, align), u128::from(member.size) * 8),
            Some(0) => (round(free, member.type_align.max(member.requested_align)), 0),
            Some(width) => {
                let requested = member.requested_align.min(self.max_align);
                let start = if requested == 0 { free } else { round(free, requested) };
                let may_straddle = member.packed || self.max_align != u64::MAX;
                let (unit, room) = (u128::from(member.type_align) * 8, u128::from(member.size) * 8);
                // Where a type is aligned beyond its size, gcc starts a new unit unless the field is a whole integer.
                let is_whole = width >= 8 && width.is_power_of_two() && start.is_multiple_of(width);
                let fits = if unit > room && !self.follows_clang { is_whole } else { start % unit + width <= room };
                (if may_straddle || fits { start } else { round(start, member.type_align) }, width)
            }
        };
        if self.unnamed_fields_align && member.bit_width == Some(0) {
            self.align = self.align.max(member.type_align).max(member.requested_align);
        } else if member.named || member.bit_width.is_none() || self.unnamed_fields_align {
            // Under `#pragma pack`, gcc lets even a packed bit-field's type align the record.
            let is_limited = member.bit_width.is_some() && self.max_align != u64::MAX;
            self.align = self.align.max(align).max(if is_limited { member.type_align.min(self.max_align) } else { 1 });
        }
        self.end_bit = self.end_bit.max(start + bits);
        position(start)
    }

    /// Bit-fields share a whole integer of their type's size, and with no other kind of member.
    #[cold]
    fn place_like_microsoft(&mut self, member: Member, align: u64) -> u128 {
        let (open, width) = (self.open_unit.take(), member.bit_width.map(u128::from));
        let free = if self.is_union { 0 } else { self.end_bit };
        if width == Some(0) && open.is_none() {
            return free;
        }
        self.align = self.align.max(match width {
            Some(0) => member.type_align.min(self.max_align),
            Some(_) if member.packed => 1,
            _ => align,
        });
        let run = open.filter(|&(size, _)| size == member.size && width.is_some());
        let start = match (run, width) {
            (Some((_, next)), Some(width @ 1..)) if next + width <= self.end_bit => next,
            _ => {
                let start = round(free, if run.is_some() { member.requested_align.clamp(1, align) } else { align });
                let bits = if self.is_union || width == Some(0) { width } else { None };
                self.end_bit = self.end_bit.max(start + bits.unwrap_or(u128::from(member.size) * 8));
                start
            }
        };
        self.open_unit = width.filter(|&width| width != 0 && !self.is_union).map(|width| (member.size, start + width));
        start
    }

    /// The record's size and alignment. A size past `i64::MAX` is the caller's to refuse.
    pub fn finish(&self, requested_align: u64) -> (u64, u64) {
        let align = self.align.max(requested_align);
        (align_up(saturate(self.end_bit.div_ceil(8)), align), align)
    }
}

fn round(bit: u128, align: u64) -> u128 {
    bit.next_multiple_of(u128::from(align) * 8)
}

fn position(bit: u128) -> (u64, u8) {
    (saturate(bit / 8), (bit % 8) as u8)
}

fn saturate(bytes: u128) -> u64 {
    bytes.min(1 << 63) as u64
}
