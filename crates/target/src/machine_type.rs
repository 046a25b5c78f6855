//! The types that values have in registers. An integer has no sign, and a pointer is an `I64`.

use brisk_base::float::FloatFormat;
use serde::{Deserialize, Serialize};

macro_rules! machine_types {
    ($($variant:ident $name:literal $size:literal $lane:ident,)*) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[repr(u8)]
        pub enum MachineType {
            #[default]
            $($variant,)*
        }

        impl MachineType {
            /// Indexed by discriminant.
            pub const ALL: &[MachineType] = &[$(Self::$variant,)*];

            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// Bytes in memory, and the natural alignment.
            #[inline]
            pub const fn size(self) -> u32 {
                match self {
                    $(Self::$variant => $size,)*
                }
            }

            /// A vector's element. A scalar is its own lane.
            #[inline]
            pub const fn lane(self) -> MachineType {
                match self {
                    $(Self::$variant => Self::$lane,)*
                }
            }
        }
    };
}

machine_types! {
    Void "void" 0 Void,
    I8 "i8" 1 I8,
    I16 "i16" 2 I16,
    I32 "i32" 4 I32,
    I64 "i64" 8 I64,
    I128 "i128" 16 I128,
    F16 "f16" 2 F16,
    F32 "f32" 4 F32,
    F64 "f64" 8 F64,
    F80 "f80" 16 F80,
    F128 "f128" 16 F128,
    I8x16 "i8x16" 16 I8,
    I16x8 "i16x8" 16 I16,
    I32x4 "i32x4" 16 I32,
    I64x2 "i64x2" 16 I64,
    F32x4 "f32x4" 16 F32,
    F64x2 "f64x2" 16 F64,
    I8x32 "i8x32" 32 I8,
    I16x16 "i16x16" 32 I16,
    I32x8 "i32x8" 32 I32,
    I64x4 "i64x4" 32 I64,
    F32x8 "f32x8" 32 F32,
    F64x4 "f64x4" 32 F64,
    I8x64 "i8x64" 64 I8,
    I16x32 "i16x32" 64 I16,
    I32x16 "i32x16" 64 I32,
    I64x8 "i64x8" 64 I64,
    F32x16 "f32x16" 64 F32,
    F64x8 "f64x8" 64 F64,
}

impl MachineType {
    pub const POINTER: MachineType = Self::I64;

    #[inline]
    pub const fn bits(self) -> u32 {
        self.size() * 8
    }

    /// A scalar integer.
    #[inline]
    pub const fn is_int(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::I128)
    }

    /// A scalar floating type.
    #[inline]
    pub const fn is_float(self) -> bool {
        self.float_format().is_some()
    }

    #[inline]
    pub const fn is_vector(self) -> bool {
        self as u8 >= Self::I8x16 as u8
    }

    pub const fn lanes(self) -> u32 {
        if self.is_vector() { self.size() / self.lane().size() } else { 1 }
    }

    /// The smallest integer type with at least `size` bytes, up to 16.
    #[inline]
    pub const fn int(size: u64) -> MachineType {
        match size {
            0..=1 => Self::I8,
            2 => Self::I16,
            3..=4 => Self::I32,
            5..=8 => Self::I64,
            _ => Self::I128,
        }
    }

    pub const fn float(format: FloatFormat) -> MachineType {
        match format {
            FloatFormat::Half => Self::F16,
            FloatFormat::Single => Self::F32,
            FloatFormat::Double => Self::F64,
            FloatFormat::X87 => Self::F80,
            FloatFormat::Quad => Self::F128,
        }
    }

    #[inline]
    pub const fn float_format(self) -> Option<FloatFormat> {
        match self {
            Self::F16 => Some(FloatFormat::Half),
            Self::F32 => Some(FloatFormat::Single),
            Self::F64 => Some(FloatFormat::Double),
            Self::F80 => Some(FloatFormat::X87),
            Self::F128 => Some(FloatFormat::Quad),
            _ => None,
        }
    }

    /// The vector of `size` bytes with this lane, if there is one.
    pub fn vector(self, size: u32) -> Option<MachineType> {
        Self::ALL.iter().copied().find(|ty| ty.is_vector() && ty.lane() == self && ty.size() == size)
    }
}
