//! Sizes the gaps: branches, alignments, and the directives whose size depends on labels.
//!
//! Every branch starts short. Each round goes through the gaps in order and resizes each by what is
//! known then, until nothing changes. A branch only ever grows. Rounds guess where a later label has
//! moved to as GNU as does, so that both settle on the same code where there is more than one answer.

use brisk_object::{Binding, Error, SymbolType};
use brisk_symbols::Visibility;

use crate::expression::Value;
use crate::sections::Position;
use crate::symbols::Definition;
use crate::{Assembler, Expression, Result, Suffix, data};

/// The most bytes that a section may have in the file.
pub(crate) const LARGEST_SECTION: u64 = 1 << 31;

/// What comes before a branch's offset: one byte if that is short, and one or two if it is long.
#[derive(Clone, Copy)]
pub struct Opcode {
    pub short: u8,
    pub long: [u8; 2],
    pub long_length: u8,
}

#[derive(Clone, Copy)]
pub(crate) enum Filler {
    Branch(Expression, Opcode),
    /// The alignment, the byte to fill with if not the section's own, and the most to skip or zero.
    Align(u64, Option<u8>, u64),
    /// `.org`
    Until(Expression, u8),
    /// `.skip`, whose bytes are all the same.
    Count(Expression, u8),
    /// Whether it is signed.
    Leb128(Expression, bool),
}

pub(crate) struct Gap {
    pub offset: u64,
    pub filler: Filler,
    pub length: u64,
    /// The length of this gap and of all before it in the part.
    pub total: u64,
    /// How many alignments the part has up to here. They may swallow what an earlier branch grows by.
    region: u32,
    pub line: u32,
}

impl Assembler<'_> {
    /// Adds a branch that is as short as its target allows.
    pub fn branch(&mut self, target: Expression, opcode: Opcode) -> Result {
        self.leave_gap(Filler::Branch(target, opcode))
    }

    pub(crate) fn leave_gap(&mut self, filler: Filler) -> Result {
        let (line, part) = (self.reader.line, self.sections.present());
        let region = part.gaps.last().map_or(0, |gap| gap.region) + u32::from(matches!(filler, Filler::Align(..)));
        part.gaps.push(Gap { offset: part.bytes.len() as u64, filler, length: 0, total: 0, region, line });
        Ok(())
    }

    pub(crate) fn address_of(&self, symbol: u32) -> Option<(u32, u64)> {
        match self.symbols.definitions[symbol as usize] {
            Definition::Label(position) => Some(self.sections.address(position)),
            _ => None,
        }
    }

    /// The label that a branch in this section goes to, unless the linker may have a say.
    pub(crate) fn near_target(&self, target: Expression, section: u32) -> Result<Option<(Position, i64)>> {
        let Value { plus: Some(symbol), minus: None, addend } = self.value_for_field(target)? else { return Ok(None) };
        let Definition::Label(position) = self.symbols.definitions[symbol as usize] else { return Ok(None) };
        let entry = &self.object.symbols[symbol as usize];
        let may_be_replaced = match entry.binding {
            Binding::Weak => true,
            // Apple's linker may move what has a symbol of its own.
            _ if self.object.target.is_macos() => !self.is_local_name(self.object.name_of(entry)),
            Binding::Global => target.suffix == Suffix::Plt && entry.visibility == Visibility::Default,
            _ => false,
        };
        let is_near = self.sections.address(position).0 == section && entry.kind != SymbolType::Indirect;
        Ok((is_near && !may_be_replaced).then_some((position, addend)))
    }

    /// `order` has the parts by section and subsection.
    pub(crate) fn size_gaps(&mut self, order: &[usize]) -> Result {
        /// A chain of branches that each push the last out of reach would take a round for each.
        const PATIENCE: u32 = 64;
        for round in 0..PATIENCE * 2 {
            let (mut has_changed, mut end) = (round == 0, (u32::MAX, 0));
            for &number in order {
                let part = &mut self.sections.parts[number];
                let start = if end.0 == part.section { end.1 } else { 0 };
                has_changed |= std::mem::replace(&mut part.start, start) != start;
                let (mut total, mut growth) = (0u64, 0i64);
                for at in 0..part.gaps.len() {
                    let gap = &self.sections.parts[number].gaps[at];
                    self.reader.line = gap.line;
                    let here = start.saturating_add(gap.offset).saturating_add(total);
                    let length = match gap.filler {
                        Filler::Branch(_, opcode) if round == PATIENCE => u64::from(opcode.long_length) + 4,
                        _ => self.gap_length(number, at, here, growth, round == 0)?,
                    };
                    let gap = &mut self.sections.parts[number].gaps[at];
                    total = total
                        .checked_add(length)
                        .filter(|&total| total < 1 << 60)
                        .ok_or_else(|| Error::invalid("the section is too large"))?;
                    has_changed |= gap.length != length;
                    growth = total as i64 - gap.total as i64;
                    (gap.length, gap.total) = (length, total);
                }
                let part = &self.sections.parts[number];
                end = (part.section, start.saturating_add(part.bytes.len() as u64 + total));
            }
            if !has_changed {
                return Ok(());
            }
        }
        Err(Error::invalid("the sizes of what is between the labels do not settle"))
    }

    /// `growth` is how far the gap has moved in this round, which the labels after it do not show yet.
    fn gap_length(&self, part_number: usize, at: usize, here: u64, growth: i64, is_first_round: bool) -> Result<u64> {
        let part = &self.sections.parts[part_number];
        let gap = &part.gaps[at];
        let constant = |value| self.evaluate(value)?.as_constant().ok_or_else(|| Error::unknown("expected a constant"));
        Ok(match gap.filler {
            Filler::Branch(..) if gap.length > 2 => gap.length,
            Filler::Branch(target, opcode) => {
                let reaches = |(label, addend): (Position, i64)| {
                    let mut address = (self.sections.address(label).1 as i64).wrapping_add(addend);
                    if label.part as usize == part_number && label.gaps_before as usize > at {
                        let is_same_region = part.gaps[label.gaps_before as usize - 1].region == gap.region;
                        address = if growth < 0 || is_same_region {
                            address.wrapping_add(growth)
                        } else {
                            address.max(here as i64)
                        };
                    }
                    is_first_round || i8::try_from(address.wrapping_sub(here as i64 + 2)).is_ok()
                };
                if self.near_target(target, part.section)?.is_some_and(reaches) {
                    2
                } else {
                    u64::from(opcode.long_length) + 4
                }
            }
            Filler::Align(align, _, most) => {
                Some(here.wrapping_neg() & (align - 1)).filter(|&needed| most == 0 || needed <= most).unwrap_or(0)
            }
            Filler::Until(target, _) => {
                (self.offset_in(target, part.section)?).saturating_sub(here as i64).max(0) as u64
            }
            Filler::Count(count, _) if is_first_round => count.as_constant().unwrap_or(0).max(0) as u64,
            Filler::Count(count, _) => constant(count)?.max(0) as u64,
            Filler::Leb128(..) if is_first_round => 1,
            Filler::Leb128(value, is_signed) => data::leb128(constant(value)?, is_signed).len() as u64,
        })
    }

    pub(crate) fn offset_in(&self, target: Expression, section: u32) -> Result<i64> {
        let value = self.evaluate(target)?;
        match (value.plus.map(|symbol| self.address_of(symbol)), value.minus) {
            (None, None) => Ok(value.addend),
            (Some(Some((home, offset))), None) if home == section => Ok(value.addend.wrapping_add_unsigned(offset)),
            _ => Err(Error::invalid("'.org' needs an address in the present section")),
        }
    }
}
