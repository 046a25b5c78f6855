//! Instruction set extensions: their names in `-m` flags and `target` attributes, what each implies,
//! the macro that announces it, and which processors have it. The tables here are x86-64's.

mod aarch64;

use serde::{Deserialize, Serialize};

use crate::Arch;

macro_rules! features {
    ($($bit:literal $flag:ident $name:literal $detected:tt [$($implied:ident)*],)*) => {
        bitflags::bitflags! {
            /// Instruction set extensions beyond the architecture's baseline.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
            pub struct Features: u64 {
                $(const $flag = 1 << $bit;)*
                const ARM_CRC = 1 << 52;
                const ARM_LSE = 1 << 53;
                const ARM_RDMA = 1 << 54;
                const ARM_AES = 1 << 55;
                const ARM_SHA2 = 1 << 56;
                const ARM_SHA3 = 1 << 57;
                const ARM_DOTPROD = 1 << 58;
                const ARM_FP16 = 1 << 59;
                const ARM_RCPC = 1 << 60;
                /// Code leaves the vector registers alone, as in a kernel, on either architecture.
                const NO_SSE = 1 << 63;
            }
        }

        /// Each feature, its name, and those that it directly implies, all of which come before it.
        const FEATURES: &[(Features, &str, Features)] =
            &[$((Features::$flag, $name, Features::empty()$(.union(Features::$implied))*),)*];

        /// What the processor that runs the compiler has.
        fn native() -> Features {
            let detected = [$(features!(@detect $detected),)*];
            FEATURES.iter().zip(detected).filter(|&(_, has)| has).map(|(row, _)| row.0).collect()
        }
    };
    (@detect _) => { false };
    (@detect $name:tt) => {{
        #[cfg(target_arch = "x86_64")]
        let detected = std::arch::is_x86_feature_detected!($name);
        #[cfg(not(target_arch = "x86_64"))]
        let detected = false;
        detected
    }};
}

features! {
    0 SSE3 "sse3" "sse3" [],
    1 SSSE3 "ssse3" "ssse3" [SSE3],
    2 SSE4_1 "sse4.1" "sse4.1" [SSSE3],
    3 POPCNT "popcnt" "popcnt" [],
    4 CRC32 "crc32" "sse4.2" [],
    5 SSE4_2 "sse4.2" "sse4.2" [SSE4_1 POPCNT CRC32],
    6 XSAVE "xsave" "xsave" [],
    7 AVX "avx" "avx" [SSE4_2 XSAVE],
    8 AVX2 "avx2" "avx2" [AVX],
    9 FMA "fma" "fma" [AVX],
    10 F16C "f16c" "f16c" [AVX],
    11 BMI "bmi" "bmi1" [],
    12 BMI2 "bmi2" "bmi2" [],
    13 LZCNT "lzcnt" "lzcnt" [],
    14 ABM "abm" "abm" [LZCNT POPCNT],
    15 MOVBE "movbe" "movbe" [],
    16 CX16 "cx16" "cmpxchg16b" [],
    17 SAHF "sahf" "sse4.2" [],
    18 AES "aes" "aes" [],
    19 PCLMUL "pclmul" "pclmulqdq" [],
    20 SHA "sha" "sha" [],
    21 RDRND "rdrnd" "rdrand" [],
    22 RDSEED "rdseed" "rdseed" [],
    23 ADX "adx" "adx" [],
    24 XSAVEOPT "xsaveopt" "xsaveopt" [XSAVE],
    25 XSAVEC "xsavec" "xsavec" [XSAVE],
    26 XSAVES "xsaves" "xsaves" [XSAVE],
    27 FSGSBASE "fsgsbase" _ [],
    28 PRFCHW "prfchw" _ [],
    29 CLFLUSHOPT "clflushopt" _ [],
    30 CLWB "clwb" _ [],
    31 RTM "rtm" "rtm" [],
    32 SSE4A "sse4a" "sse4a" [SSE3],
    33 GFNI "gfni" "gfni" [],
    34 VAES "vaes" "vaes" [],
    35 VPCLMULQDQ "vpclmulqdq" "vpclmulqdq" [],
    36 AVXVNNI "avxvnni" "avxvnni" [AVX2],
    37 AVX512F "avx512f" "avx512f" [AVX2],
    38 AVX512CD "avx512cd" "avx512cd" [AVX512F],
    39 AVX512BW "avx512bw" "avx512bw" [AVX512F],
    40 AVX512DQ "avx512dq" "avx512dq" [AVX512F],
    41 AVX512VL "avx512vl" "avx512vl" [AVX512F],
    42 AVX512IFMA "avx512ifma" "avx512ifma" [AVX512F],
    43 AVX512VBMI "avx512vbmi" "avx512vbmi" [AVX512BW],
    44 AVX512VBMI2 "avx512vbmi2" "avx512vbmi2" [AVX512F],
    45 AVX512VNNI "avx512vnni" "avx512vnni" [AVX512F],
    46 AVX512BITALG "avx512bitalg" "avx512bitalg" [AVX512F],
    47 AVX512VPOPCNTDQ "avx512vpopcntdq" "avx512vpopcntdq" [AVX512F],
    48 AVX512BF16 "avx512bf16" "avx512bf16" [AVX512BW],
    49 SHSTK "shstk" _ [],
}

/// The names of a processor, one that it extends, and what it adds.
const PROCESSORS: &[(&str, &str, &str)] = &[
    ("x86-64 k8 opteron athlon64 athlon-fx", "", ""),
    ("k8-sse3 opteron-sse3 athlon64-sse3", "", "sse3"),
    ("nocona", "", "sse3 cx16"),
    ("core2", "nocona", "ssse3 sahf"),
    ("bonnell atom", "core2", "movbe"),
    ("x86-64-v2 nehalem corei7", "core2", "sse4.2"),
    ("x86-64-v3", "x86-64-v2", "avx2 bmi bmi2 f16c fma lzcnt movbe"),
    ("x86-64-v4", "x86-64-v3", "avx512bw avx512cd avx512dq avx512vl"),
    ("westmere", "nehalem", "pclmul"),
    ("silvermont slm", "westmere", "movbe rdrnd prfchw"),
    ("goldmont goldmont-plus", "silvermont", "aes sha rdseed xsavec xsaves xsaveopt clflushopt fsgsbase"),
    ("tremont", "goldmont", "clwb gfni"),
    ("sandybridge corei7-avx", "westmere", "avx xsaveopt"),
    ("ivybridge core-avx-i", "sandybridge", "fsgsbase rdrnd f16c"),
    ("haswell core-avx2", "ivybridge", "avx2 bmi bmi2 lzcnt fma movbe"),
    ("broadwell", "haswell", "adx rdseed prfchw"),
    ("skylake", "broadwell", "aes clflushopt xsavec xsaves"),
    ("alderlake", "skylake", "clwb sha gfni vaes vpclmulqdq avxvnni"),
    ("skylake-avx512", "skylake", "clwb avx512bw avx512cd avx512dq avx512vl"),
    ("cascadelake", "skylake-avx512", "avx512vnni"),
    ("cooperlake", "cascadelake", "avx512bf16"),
    ("cannonlake", "skylake", "avx512cd avx512dq avx512vl avx512vbmi avx512ifma sha"),
    (
        "icelake-client rocketlake",
        "cannonlake",
        "avx512vbmi2 avx512vnni avx512bitalg avx512vpopcntdq gfni vaes vpclmulqdq",
    ),
    ("icelake-server tigerlake", "icelake-client", "clwb"),
    ("sapphirerapids", "icelake-server", "avxvnni avx512bf16"),
    ("amdfam10 barcelona", "nocona", "sse4a abm sahf prfchw"),
    ("btver1", "amdfam10", "ssse3 xsave"),
    ("btver2", "btver1", "avx aes pclmul bmi f16c movbe xsaveopt"),
    ("bdver1", "btver1", "avx aes pclmul"),
    ("bdver2 bdver3", "bdver1", "fma bmi f16c"),
    ("bdver4", "bdver2", "avx2 bmi2 movbe rdrnd fsgsbase xsaveopt"),
    ("znver1", "bdver4", "adx rdseed sha clflushopt xsavec xsaves"),
    ("znver2", "znver1", "clwb"),
    ("znver3", "znver2", "vaes vpclmulqdq"),
];

impl Arch {
    /// What `-march=NAME` or `-mcpu=NAME` enables.
    pub fn processor_features(self, name: &str) -> Option<Features> {
        match self {
            Arch::X86_64 => Features::of_processor(name),
            Arch::Aarch64 => aarch64::of_processor(name),
        }
    }

    /// The features after `-mNAME`; `None` if this architecture has no such flag.
    pub fn with_switch(self, features: Features, name: &str) -> Option<Features> {
        match self {
            Arch::X86_64 => features.with(name),
            Arch::Aarch64 => aarch64::with_switch(features, name),
        }
    }

    /// The features after a `target` attribute or pragma, such as `"arch=haswell,no-fma"`. The error is the wrong item.
    pub fn with_attribute(self, features: Features, text: &str) -> Result<Features, &str> {
        match self {
            Arch::X86_64 => features.with_attribute(text),
            Arch::Aarch64 => text.split(',').try_fold(features, |all, item| aarch64::with_item(all, item).ok_or(item)),
        }
    }
}

impl Features {
    /// A Penryn's.
    pub(crate) const OLDEST_INTEL_MAC: Features =
        Self::SSE3.union(Self::SSSE3).union(Self::SSE4_1).union(Self::CX16).union(Self::SAHF);
    /// Every extension of AArch64 that is listed here.
    pub(crate) const APPLE_M1: Features = Self::from_bits_retain(2 * Self::ARM_RCPC.bits() - Self::ARM_CRC.bits());

    /// What `-march=NAME` enables.
    fn of_processor(name: &str) -> Option<Features> {
        if name == "native" {
            return Some(native());
        }
        let &(_, base, added) = PROCESSORS.iter().find(|row| row.0.split(' ').any(|alias| alias == name))?;
        added.split_whitespace().try_fold(Self::of_processor(base).unwrap_or_default(), Self::with)
    }

    /// These after `-mNAME`, where the name may start with `no-`; `None` for an unknown name.
    fn with(self, name: &str) -> Option<Features> {
        let (enables, name) = name.strip_prefix("no-").map_or((true, name), |name| (false, name));
        let named = |name| FEATURES.iter().find(|row| row.1 == name).map(|row| row.0);
        Some(match (enables, name) {
            (_, "mmx" | "fxsr" | "80387") | (false, "3dnow") => self,
            (true, "sse" | "sse2") => self - Features::NO_SSE,
            (false, "sse" | "sse2") | (true, "general-regs-only") => self.without(Features::SSE3) | Features::NO_SSE,
            (true, "sse4") => self.with("sse4.2")?,
            (false, "sse4") => self.without(Features::SSE4_1),
            (false, _) => self.without(named(name)?),
            (true, _) => match named(name)?.with_implied() {
                added if added.contains(Features::SSE3) => (self | added) - Features::NO_SSE,
                added => self | added,
            },
        })
    }

    fn with_attribute(self, text: &str) -> Result<Features, &str> {
        text.split(',').try_fold(self, |features, item| {
            match item.split_once('=') {
                Some(("arch", name)) => Self::of_processor(name),
                Some(("tune" | "prefer-vector-width", _) | ("fpmath", "sse")) => Some(features),
                _ if item == "default" => Some(features),
                _ => features.with(item),
            }
            .ok_or(item)
        })
    }

    fn with_implied(self) -> Features {
        FEATURES
            .iter()
            .rev()
            .fold(self, |all, &(feature, _, implied)| if all.contains(feature) { all | implied } else { all })
    }

    /// Takes away a feature and those that stand on it. SSE4.2 merely suggests `popcnt` and `crc32`.
    fn without(self, removed: Features) -> Features {
        let stands_on = |feature: Features| feature.with_implied().contains(removed);
        let is_suggested = (Features::POPCNT | Features::CRC32).contains(removed);
        self.iter().filter(|&feature| if is_suggested { feature != removed } else { !stands_on(feature) }).collect()
    }

    /// The names of the macros that are defined as 1, such as `__SSE4_1__`, beyond those of the baseline.
    pub fn macros(self) -> impl Iterator<Item = String> {
        let x86 = (self - Features::NO_SSE - Features::APPLE_M1).iter_names().map(|(name, feature)| match feature {
            Features::CX16 => "__GCC_HAVE_SYNC_COMPARE_AND_SWAP_16".into(),
            Features::SAHF => "__LAHF_SAHF__".into(),
            _ => format!("__{name}__"),
        });
        x86.chain(aarch64::macros(self).map(String::from))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_feature_brings_and_takes_its_dependents() {
        let avx2 = Features::empty().with("avx2").unwrap();
        assert!(avx2.contains(Features::AVX | Features::SSE3 | Features::POPCNT));
        let cut = avx2.with("no-sse4.1").unwrap();
        assert!(cut.contains(Features::SSSE3) && !cut.intersects(Features::AVX2 | Features::SSE4_2));
        assert_eq!(avx2.with_attribute("bmi2,avx9"), Err("avx9"));
    }

    #[test]
    fn every_processor_names_known_features() {
        for (names, base, _) in PROCESSORS {
            let features = Features::of_processor(names.split(' ').next().unwrap()).unwrap();
            assert!(base.is_empty() || features.contains(Features::of_processor(base).unwrap()));
        }
    }
}
