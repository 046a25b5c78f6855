//! The general encoder. An instruction is its row's bits with a field for each operand. A row refuses
//! an operand that does not fit, and then the next is tried.

use brisk_object::RelocationKind;

use crate::immediate::{arithmetic_bits, float_byte, logical_bits, placed_bits};
use crate::table::{Form, Kind, Row, Spec, Tail, View, names};
use crate::{Access, Anchor, Cond, Inst, Mem, Modifier, Reg, Shape, Update};

impl Inst {
    /// Whether it is one instruction as it stands. A virtual register fits any field.
    #[inline]
    pub fn is_valid(&self) -> bool {
        self.encoded().is_some()
    }

    /// Its row and its bits, without the part that its anchor decides.
    #[inline]
    pub(crate) fn encoded(&self) -> Option<(&'static Row, u32)> {
        self.rows().find_map(|row| Some((row, self.encode(row)?)))
    }

    pub(crate) fn encode(&self, row: &Row) -> Option<u32> {
        let form = row.form();
        let mut word = row.bits(self.size) | self.tail_bits(form)?;
        for (position, spec) in form.operands().iter().enumerate() {
            word |= match self.shape.kind(position) {
                Shape::REGISTER => self.register_bits(spec, self.registers[position])?,
                Shape::IMMEDIATE => self.immediate_bits(spec, self.immediate_at(position), word)?,
                Shape::MEMORY => self.address_bits(form, spec, &self.address_at(position))?,
                Shape::LANE => self.lane_bits(spec, self.registers[position], self.lane(position).into())?,
                _ => self.target_bits(spec)?,
            };
        }
        Some(word)
    }

    #[inline(always)]
    fn width(&self) -> u32 {
        8 << self.size.lane_log2()
    }

    #[inline(always)]
    fn tail_bits(&self, form: &Form) -> Option<u32> {
        let (modifier, amount, cond) = (self.modifier, u32::from(self.amount), self.cond());
        match form.tail {
            _ if !form.takes_modifier && modifier != Modifier::None => None,
            Tail::None => Some(0),
            Tail::Shift | Tail::Rotate => {
                let kind = match modifier {
                    Modifier::None | Modifier::Lsl => 0,
                    Modifier::Lsr => 1,
                    Modifier::Asr => 2,
                    Modifier::Ror if form.tail == Tail::Rotate => 3,
                    _ => return None,
                };
                (amount < self.width()).then_some(kind << 22 | amount << 10)
            }
            Tail::Extend => {
                let option = match modifier {
                    Modifier::None | Modifier::Lsl if self.registers.contains(&Reg::SP) => self.size.lane_log2(),
                    _ if modifier.is_extension() => modifier as u32,
                    _ => return None,
                };
                (amount <= 4).then_some(option << 13 | amount << 10)
            }
            Tail::Condition => Some((cond as u32) << 12),
            Tail::Opposite => (!matches!(cond, Cond::Al | Cond::Nv)).then_some((cond.negated() as u32) << 12),
            Tail::InName => Some(cond as u32),
        }
    }

    #[inline(always)]
    fn register_bits(&self, spec: &Spec, register: Reg) -> Option<u32> {
        let size = if spec.view == View::Same { self.size } else { spec.view.size(self) };
        let number = match spec.kind {
            _ if !size.is_general() => vector(register)?,
            Kind::Sp => base(register)?,
            _ => general(register)?,
        };
        match spec.kind {
            Kind::Twice => Some(number << 5 | number << 16),
            Kind::Even if number % 2 != 0 => None,
            _ => Some(number << spec.at),
        }
    }

    fn lane_bits(&self, spec: &Spec, register: Reg, lane: u32) -> Option<u32> {
        let (number, log2) = (vector(register)?, spec.view.size(self).bytes().trailing_zeros());
        let byte = Some(lane << log2).filter(|&byte| byte < 16)?;
        let bits = match spec.kind {
            Kind::Lane => byte << 17,
            Kind::SourceLane => byte << 11,
            Kind::UpperLane if lane == 1 => 0,
            // A lane of 16 bits takes the highest bit of the register's field.
            Kind::Element if log2 > 1 || number < 16 => (byte >> 3) << 11 | (byte >> 1 & 3) << 20,
            Kind::ListLane => (byte >> 3) << 30 | (byte & 7) << 10 | [0, 0x4000, 0x8000, 0x8400][log2 as usize],
            _ => return None,
        };
        Some(bits | number << spec.at)
    }

    fn target_bits(&self, spec: &Spec) -> Option<u32> {
        match spec.kind {
            Kind::PageOffset if matches!(self.anchor(), Anchor::Symbol(_, Access::TlsOffsetHigh)) => Some(1 << 22),
            Kind::PageOffset => Some(self.shift_in_steps(12, 24)? << 22),
            Kind::WideTarget => Some(self.shift_in_steps(16, self.width())? << 21),
            _ => Some(0),
        }
    }

    /// How many times `step` its immediate is shifted left, if that is less than `limit`.
    #[inline]
    fn shift_in_steps(&self, step: u32, limit: u32) -> Option<u32> {
        let amount = u32::from(self.amount);
        (matches!(self.modifier, Modifier::None | Modifier::Lsl) && amount % step == 0 && amount < limit)
            .then_some(amount / step)
    }

    /// `word` is what has been encoded so far.
    #[inline]
    fn immediate_bits(&self, spec: &Spec, value: i64, word: u32) -> Option<u32> {
        let (size, width) = (self.size, self.width());
        let below = |limit: u32| u32::try_from(value).ok().filter(|&value| value < limit);
        let from_one_to = |most: u32| below(most + 1).filter(|&value| value != 0);
        // The first of two immediates has been checked already.
        let lowest_bit = self.immediate as u32;
        Some(match spec.kind {
            Kind::Arithmetic | Kind::Negated => {
                let value = if spec.kind == Kind::Negated { value.checked_neg()? } else { value };
                match self.shift_in_steps(12, 24)? {
                    0 => arithmetic_bits(value)?,
                    _ => arithmetic_bits(value).filter(|bits| bits >> 22 == 0)? | 1 << 22,
                }
            }
            Kind::Logical => logical_bits(value, size)?,
            Kind::LogicalInverse => logical_bits(!value, size)?,
            Kind::Wide => below(1 << 16)? << 5 | self.shift_in_steps(16, width)? << 21,
            Kind::Placed => placed_bits(value, size)?,
            Kind::PlacedInverse => placed_bits(!value, size)?,
            Kind::Unsigned => below(1 << spec.count)? << spec.at,
            Kind::BitNumber => below(width)? << spec.at,
            Kind::TestedBit => below(width).map(|bit| (bit / 32) << 31 | (bit % 32) << 19)?,
            Kind::LeftShift => below(width).map(|shift| ((width - shift) % width) << 16 | (width - 1 - shift) << 10)?,
            Kind::ExtractedWidth => (lowest_bit + from_one_to(width - lowest_bit)? - 1) << 10,
            Kind::InsertedAt => ((width - below(width)?) % width) << 16,
            Kind::InsertedWidth => (from_one_to(width - lowest_bit)? - 1) << 10,
            Kind::Fraction => (64 - from_one_to(spec.count.into())?) << 10,
            Kind::Zero | Kind::FloatZero => below(1)?,
            Kind::ByteNumber => below(size.bytes())? << 11,
            Kind::LaneWidth => (value == width.into()).then_some(0)?,
            Kind::LaneLeftShift => (width + below(width)?) << 16,
            Kind::LaneRightShift => (width * 2 - from_one_to(width)?) << 16,
            Kind::ShiftedByte => {
                let mode = match (self.modifier, width) {
                    // The bit that would tell the amount is the one that makes it `orr` or `bic`.
                    (Modifier::Msl, 32) if word & 1 << 12 == 0 && matches!(self.amount, 8 | 16) => {
                        0b1011 + u32::from(self.amount / 8)
                    }
                    _ => self.shift_in_steps(8, width)? << 1 | [0b1110, 0b1000, 0][size.lane_log2() as usize],
                };
                (-128..256).contains(&value).then(|| split_byte(value as u32 & 0xff) | mode << 12)?
            }
            Kind::ByteMask => {
                let add = |mask: u32, &byte: &u8| matches!(byte, 0 | 0xff).then_some(mask << 1 | u32::from(byte & 1));
                split_byte(value.to_be_bytes().iter().try_fold(0, add)?)
            }
            Kind::QuarterTurns => below(360).filter(|angle| angle % 90 == 0).map(|angle| (angle / 90) << spec.at)?,
            Kind::HalfTurns => below(360).filter(|angle| angle % 180 == 90).map(|angle| (angle / 180) << spec.at)?,
            Kind::Float if size.has_lanes() => split_byte(float_byte(value as u64)?),
            Kind::Float => float_byte(value as u64)? << 13,
            Kind::Barrier => below(16)? << spec.at,
            Kind::Prefetch => below(32)?,
            Kind::Landing => from_one_to(3)? << spec.at,
            Kind::SystemRegister => below(1 << 16).filter(|register| register >> 15 != 0)? << spec.at,
            Kind::SystemOperation => below(1 << 14)? << spec.at,
            family => names::members(family).any(|member| member.1 == value).then_some(value as u32)? << spec.at,
        })
    }

    /// Of the bytes that one register of a load or a store takes.
    #[inline(always)]
    pub(crate) fn scale_log2(&self, spec: &Spec) -> u32 {
        if spec.count == 0 { self.size.lane_log2() } else { spec.count.trailing_zeros() }
    }

    /// How many bytes the memory operand with this `spec` reads or writes.
    pub(crate) fn accessed_bytes(&self, form: &Form, spec: &Spec) -> u32 {
        let (first, each) = (&form.specs[0], 1 << self.scale_log2(spec));
        match spec.kind {
            Kind::Structure => u32::from(first.count) * self.size.bytes(),
            Kind::Elements => u32::from(first.count) * each,
            _ if first.kind == Kind::Even || form.operands().iter().any(|spec| spec.at == 10) => each * 2,
            _ => each,
        }
    }

    #[inline]
    fn address_bits(&self, form: &Form, spec: &Spec, address: &Mem) -> Option<u32> {
        let Mem { index, extension, shift, update, displacement, anchor, .. } = *address;
        let (scale, is_indexed) = (self.scale_log2(spec), index != Reg::NONE);
        let is_whole = displacement & ((1 << scale) - 1) == 0;
        let bits = match (spec.kind, update) {
            (Kind::Any | Kind::Fixed, Update::None) if anchor != Anchor::None && !is_indexed => 1 << 24,
            _ if anchor != Anchor::None || is_indexed && displacement != 0 => return None,
            (Kind::Any | Kind::Fixed, Update::None) if is_indexed => {
                let option = match extension {
                    Modifier::None | Modifier::Lsl => Modifier::Uxtx,
                    Modifier::Uxtw | Modifier::Sxtw | Modifier::Sxtx => extension,
                    _ => return None,
                };
                let is_scaled = (shift == 0 || u32::from(shift) == scale).then_some(shift != 0)?;
                0x20_0800 | general(index)? << 16 | (option as u32) << 13 | u32::from(is_scaled) << 12
            }
            (Kind::Structure | Kind::Elements, Update::After) if is_indexed => {
                1 << 23 | general(index).filter(|_| index != Reg::ZR && extension == Modifier::None)? << 16
            }
            _ if is_indexed => return None,
            (Kind::Any | Kind::Fixed, Update::None) if is_whole && (0..0x1000).contains(&(displacement >> scale)) => {
                1 << 24 | (displacement as u32 >> scale) << 10
            }
            (Kind::Any | Kind::Fixed | Kind::Unscaled, Update::None) => signed(displacement, 9)? << 12,
            (Kind::Any, _) => signed(displacement, 9)? << 12 | if update == Update::Before { 0xc00 } else { 0x400 },
            (Kind::Pair, _) => pair_bits(displacement, scale, update)?,
            (Kind::StreamedPair, Update::None) if is_whole => signed(displacement >> scale, 7)? << 15,
            (Kind::Base | Kind::Structure | Kind::Elements, Update::None) if displacement == 0 => 0,
            (Kind::Structure | Kind::Elements, Update::After)
                if displacement as u32 == self.accessed_bytes(form, spec) =>
            {
                1 << 23 | 31 << 16
            }
            _ => return None,
        };
        Some(bits | base(address.base)? << 5)
    }
}

#[inline(always)]
fn signed(value: i32, bits: u32) -> Option<u32> {
    matches!(value >> (bits - 1), -1 | 0).then_some(value as u32 & ((1 << bits) - 1))
}

/// The offset of a pair of registers of `1 << scale` bytes each.
#[inline(always)]
pub(crate) fn pair_bits(displacement: i32, scale: u32, update: Update) -> Option<u32> {
    let offset = signed(displacement >> scale, 7).filter(|_| displacement.trailing_zeros() >= scale)?;
    Some(offset << 15 | [2, 3, 1][update as usize] << 23)
}

#[inline(always)]
fn number_if(fits: bool, register: Reg) -> Option<u32> {
    if fits { Some(register.0 & 31) } else { register.is_virtual().then_some(0) }
}

#[inline(always)]
fn general(register: Reg) -> Option<u32> {
    number_if(register < Reg::SP || register == Reg::ZR, register)
}

#[inline(always)]
fn base(register: Reg) -> Option<u32> {
    number_if(register.is_general(), register)
}

#[inline(always)]
fn vector(register: Reg) -> Option<u32> {
    number_if(register.is_vector(), register)
}

/// Where an instruction on vectors has its eight bits of immediate.
fn split_byte(byte: u32) -> u32 {
    (byte >> 5) << 16 | (byte & 31) << 5
}

/// What the linker does to an encoded instruction for the plain address of its target.
#[inline]
pub(crate) fn direct_relocation(word: u32) -> RelocationKind {
    use RelocationKind::*;
    match word >> 24 {
        0x14..=0x17 => Jump26,
        0x94..=0x97 => Call26,
        0x54 | 0x34 | 0x35 | 0xb4 | 0xb5 => Branch19,
        0x36 | 0x37 | 0xb6 | 0xb7 => Branch14,
        0x11 | 0x91 => InPage,
        top if top & 0x9f == 0x90 => Page,
        top if top & 0x9f == 0x10 => Near21,
        top if top & 0x3b == 0x18 => Literal19,
        _ if word & 0x0480_0000 == 0x0480_0000 => InPage128,
        top => [InPage8, InPage16, InPage32, InPage64][top as usize >> 6],
    }
}

impl Access {
    /// The relocation for an instruction that would have `direct` for the plain address.
    #[inline]
    pub(crate) fn relocation(self, direct: RelocationKind) -> Option<RelocationKind> {
        use RelocationKind::*;
        Some(match (self, direct) {
            (Access::Direct, _) => direct,
            (Access::Got, Page) => GotPage,
            (Access::Got, InPage64) => GotInPage,
            (Access::Got, Literal19) => GotLiteral19,
            (Access::TlsDescriptor, Page) => TlsDescriptorPage,
            (Access::TlsDescriptor, InPage64) => TlsDescriptorLoad,
            (Access::TlsDescriptor, InPage) => TlsDescriptorAdd,
            (Access::TlsGotOffset, Page) => TlsGotOffsetPage,
            (Access::TlsGotOffset, InPage64) => TlsGotOffsetInPage,
            (Access::TlsGotOffset, Literal19) => TlsGotOffsetLiteral19,
            (Access::TlsOffsetHigh, InPage) => TlsOffsetHigh,
            (Access::TlsOffset, InPage) => TlsOffsetLowCut,
            _ => return Option::None,
        })
    }
}
