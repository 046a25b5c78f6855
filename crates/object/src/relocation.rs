//! The ways in which a linker puts an address into data or into an instruction.

use object::elf;

/// Each has its number in ELF. Those that hold a plain address serve both machines, and have that of x86-64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    None = 0,
    Absolute64 = 1,
    Relative32 = 2,
    GotEntry32 = 3,
    Plt32 = 4,
    Got = 9,
    Absolute32 = 10,
    Absolute32Signed = 11,
    Absolute16 = 12,
    Relative16 = 13,
    Absolute8 = 14,
    Relative8 = 15,
    TlsModuleOffset64 = 17,
    TlsOffset64 = 18,
    TlsGeneral = 19,
    TlsModule = 20,
    TlsModuleOffset32 = 21,
    TlsGotOffset = 22,
    TlsOffset32 = 23,
    Relative64 = 24,
    FromGot64 = 25,
    GotBase32 = 26,
    GotEntry64 = 27,
    Got64 = 28,
    GotBase64 = 29,
    PltFromGot64 = 31,
    Size32 = 32,
    Size64 = 33,
    TlsDescriptor = 34,
    GotRelaxable = 41,
    GotRelaxableRex = 42,
    /// Only in Mach-O, for x86-64: the address of a thread-local's descriptor.
    TlsVariable = 255,

    // AArch64. `Wide` is a quarter of an address, for `movz`. A `Cut` leaves the rest to other instructions.
    Wide0 = 263,
    Wide0Cut = 264,
    Wide1 = 265,
    Wide1Cut = 266,
    Wide2 = 267,
    Wide2Cut = 268,
    Wide3 = 269,
    Literal19 = 273,
    Near21 = 274,
    Page = 275,
    PageCut = 276,
    InPage = 277,
    InPage8 = 278,
    Branch14 = 279,
    Branch19 = 280,
    Jump26 = 282,
    Call26 = 283,
    InPage16 = 284,
    InPage32 = 285,
    InPage64 = 286,
    InPage128 = 299,
    GotLiteral19 = 309,
    GotPage = 311,
    GotInPage = 312,
    GotFromTablePage = 313,
    TlsGeneralPage = 513,
    TlsGeneralInPage = 514,
    TlsModulePage = 518,
    TlsModuleInPage = 519,
    TlsModuleOffsetHigh = 528,
    TlsModuleOffsetLow = 529,
    TlsModuleOffsetLowCut = 530,
    TlsGotOffsetPage = 541,
    TlsGotOffsetInPage = 542,
    TlsGotOffsetLiteral19 = 543,
    TlsOffsetWide2 = 544,
    TlsOffsetWide1 = 545,
    TlsOffsetWide1Cut = 546,
    TlsOffsetWide0 = 547,
    TlsOffsetWide0Cut = 548,
    TlsOffsetHigh = 549,
    TlsOffsetLow = 550,
    TlsOffsetLowCut = 551,
    TlsDescriptorPage = 562,
    TlsDescriptorLoad = 563,
    TlsDescriptorAdd = 564,
    TlsDescriptorCall = 569,
}

impl RelocationKind {
    const PLAIN: [[RelocationKind; 2]; 4] = {
        use RelocationKind::*;
        [[Absolute8, Relative8], [Absolute16, Relative16], [Absolute32, Relative32], [Absolute64, Relative64]]
    };

    /// For an address of 1, 2, 4 or 8 bytes, which may count from the field itself.
    #[inline]
    pub fn plain(bytes: u8, is_relative: bool) -> Self {
        Self::PLAIN[bytes.trailing_zeros() as usize & 3][usize::from(is_relative)]
    }

    /// The size of a field that holds only an address, and whether that counts from the field.
    #[inline]
    pub fn as_plain(self) -> Option<(u8, bool)> {
        use RelocationKind::*;
        Some(match self {
            Relative32 | Plt32 => (4, true),
            Absolute32 | Absolute32Signed => (4, false),
            Absolute64 | Relative64 => (8, self == Relative64),
            Absolute16 | Relative16 => (2, self == Relative16),
            Absolute8 | Relative8 => (1, self == Relative8),
            _ => return Option::None,
        })
    }

    pub fn is_thread_local(self) -> bool {
        matches!(self as u16, 17..=23 | 34 | 255 | 512..)
    }

    /// Its number in ELF for AArch64, if it has one.
    #[inline]
    pub(crate) fn aarch64_number(self) -> Option<u32> {
        use RelocationKind::*;
        let plain = match self {
            Absolute64 => elf::R_AARCH64_ABS64,
            Absolute32 => elf::R_AARCH64_ABS32,
            Absolute16 => elf::R_AARCH64_ABS16,
            Relative64 => elf::R_AARCH64_PREL64,
            Relative32 => elf::R_AARCH64_PREL32,
            Relative16 => elf::R_AARCH64_PREL16,
            _ => return Some(self as u32).filter(|&number| number > 255),
        };
        Some(plain.0)
    }

    /// Whether it puts in an AArch64 instruction some of the target's own address, which needs no entry in a table.
    #[inline]
    pub fn is_address_part(self) -> bool {
        matches!(self as u16, 263..=299)
    }

    /// Whether it puts in an AArch64 instruction the distance from there to the target.
    #[inline]
    pub fn is_distance(self) -> bool {
        use RelocationKind::*;
        matches!(self, Literal19 | Near21 | Branch14 | Branch19 | Jump26 | Call26)
    }

    /// The bits that such a distance sets in its instruction, if it is in reach.
    #[inline]
    pub fn distance_bits(self, distance: i64) -> Option<u32> {
        let fits = |bits: u32| matches!(distance >> (bits - 1), -1 | 0);
        let words = |bits: u32, at: u32| {
            (fits(bits + 2) && distance & 3 == 0).then_some(((distance >> 2) as u32 & ((1 << bits) - 1)) << at)
        };
        match self {
            Self::Jump26 | Self::Call26 => words(26, 0),
            Self::Literal19 | Self::Branch19 => words(19, 5),
            Self::Branch14 => words(14, 5),
            Self::Near21 => fits(21).then_some((distance as u32 & 3) << 29 | (distance as u32 >> 2 & 0x7ffff) << 5),
            _ => None,
        }
    }
}
