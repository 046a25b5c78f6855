//! AArch64's extensions. `-march` and `-mcpu` name a base and then add to it or take from it, as in
//! `armv8.2-a+crypto+nofp16`. An extension for which briskcc has neither code nor intrinsics, such as SVE,
//! is accepted and not announced, so programs take their other paths.

use super::Features;

/// Each extension, its name, those that it implies, and the macros that announce it.
const EXTENSIONS: &[(Features, &str, Features, &str)] = &[
    (Features::ARM_CRC, "crc", Features::empty(), "__ARM_FEATURE_CRC32"),
    (Features::ARM_LSE, "lse", Features::empty(), "__ARM_FEATURE_ATOMICS"),
    (Features::ARM_RDMA, "rdma", Features::empty(), "__ARM_FEATURE_QRDMX"),
    (Features::ARM_AES, "aes", Features::empty(), "__ARM_FEATURE_AES"),
    (Features::ARM_SHA2, "sha2", Features::empty(), "__ARM_FEATURE_SHA2"),
    (Features::ARM_SHA3, "sha3", Features::ARM_SHA2, "__ARM_FEATURE_SHA3 __ARM_FEATURE_SHA512"),
    (Features::ARM_DOTPROD, "dotprod", Features::empty(), "__ARM_FEATURE_DOTPROD"),
    (Features::ARM_FP16, "fp16", Features::empty(), ""),
    (Features::ARM_RCPC, "rcpc", Features::empty(), ""),
];

const CRYPTO: Features = Features::ARM_AES.union(Features::ARM_SHA2);

const UNUSED_EXTENSIONS: &str = "fp16fml sm4 sve sve2 sve2-aes sve2-sha3 sve2-sm4 sve2-bitperm profile rng memtag sb \
                                 ssbs predres tme i8mm f32mm f64mm bf16 flagm pauth ls64 mops cssc sme sme2";

/// The names of an architecture or a processor, and what it stands for.
const PROCESSORS: &[(&str, &str)] = &[
    ("armv8-a generic", ""),
    ("armv8.1-a armv8.2-a", "armv8-a+crc+lse+rdma"),
    ("armv8.3-a", "armv8.2-a+rcpc"),
    ("armv8.4-a armv8.5-a armv8.6-a armv8.7-a armv8.8-a armv8.9-a armv8-r", "armv8.3-a+dotprod"),
    ("armv9-a armv9.1-a armv9.2-a armv9.3-a armv9.4-a", "armv8.5-a+fp16"),
    ("cortex-a34 cortex-a35 cortex-a53 cortex-a57 cortex-a72 cortex-a73", "armv8-a+crc"),
    ("thunderx exynos-m1 emag", "armv8-a+crc+crypto"),
    ("thunderx2t99", "armv8.1-a+crypto"),
    ("a64fx", "armv8.2-a+fp16"),
    ("tsv110", "armv8.2-a+crypto+fp16"),
    ("cortex-a55 cortex-a75 cortex-a76 cortex-a77 cortex-a78 cortex-x1 neoverse-n1", "armv8.2-a+fp16+rcpc+dotprod"),
    ("neoverse-v1 neoverse-512tvb", "armv8.4-a+fp16"),
    ("ampere1", "armv8.6-a+fp16+aes+sha3"),
    ("cortex-a510 cortex-a710 cortex-a715 cortex-x2 cortex-x3 neoverse-n2 neoverse-v2", "armv9-a"),
    ("apple-m1 apple-m2 apple-m3 apple-m4", "armv8.4-a+fp16+aes+sha3"),
];

fn native() -> Features {
    #[cfg(target_arch = "aarch64")]
    {
        use std::arch::is_aarch64_feature_detected as has;
        let detected = [
            has!("crc"),
            has!("lse"),
            has!("rdm"),
            has!("aes"),
            has!("sha2"),
            has!("sha3"),
            has!("dotprod"),
            has!("fp16"),
            has!("rcpc"),
        ];
        EXTENSIONS.iter().zip(detected).filter(|&(_, has)| has).map(|(row, _)| row.0).collect()
    }
    #[cfg(not(target_arch = "aarch64"))]
    Features::empty()
}

pub(super) fn of_processor(text: &str) -> Option<Features> {
    let mut parts = text.split('+');
    let base = match parts.next()? {
        "native" => native(),
        name => match PROCESSORS.iter().find(|row| row.0.split(' ').any(|alias| alias == name))?.1 {
            "" => Features::empty(),
            meaning => of_processor(meaning)?,
        },
    };
    parts.try_fold(base, with_extension)
}

fn with_extension(features: Features, name: &str) -> Option<Features> {
    let (enables, name) = name.strip_prefix("no").map_or((true, name), |name| (false, name));
    let (named, implied) = match name {
        "fp" | "simd" if enables => return Some(features - Features::NO_SSE),
        "fp" | "simd" => return Some(features & (Features::ARM_CRC | Features::ARM_LSE) | Features::NO_SSE),
        "crypto" => (CRYPTO, Features::empty()),
        _ if UNUSED_EXTENSIONS.split(' ').any(|unused| unused == name) => return Some(features),
        _ => EXTENSIONS.iter().find(|row| row.1 == name).map(|row| (row.0, row.2))?,
    };
    let dependents: Features = EXTENSIONS.iter().filter(|row| row.2.intersects(named)).map(|row| row.0).collect();
    Some(if enables { features | named | implied } else { features - named - dependents })
}

/// `-mNAME`. Most of these flags tune code in ways that change nothing a program can see.
pub(super) fn with_switch(features: Features, name: &str) -> Option<Features> {
    match name.strip_prefix("no-").unwrap_or(name) {
        "general-regs-only" => Some(features | Features::NO_SSE),
        "outline-atomics" | "fix-cortex-a53-835769" | "fix-cortex-a53-843419" => Some(features),
        _ => matches!(name, "little-endian" | "abi=lp64" | "no-strict-align").then_some(features),
    }
}

/// One item of a `target` attribute. clang takes an extension without its `+`, too.
pub(super) fn with_item(features: Features, item: &str) -> Option<Features> {
    match item.split_once('=') {
        Some(("arch" | "cpu", name)) => of_processor(name),
        Some(("tune", _) | ("branch-protection", "none")) => Some(features),
        Some(_) => None,
        None => with_switch(features, item)
            .or_else(|| item.strip_prefix('+').unwrap_or(item).split('+').try_fold(features, with_extension)),
    }
}

pub(super) fn macros(features: Features) -> impl Iterator<Item = &'static str> {
    let rows = EXTENSIONS.iter().filter(move |row| features.contains(row.0));
    rows.flat_map(|row| row.3.split_whitespace()).chain(features.contains(CRYPTO).then_some("__ARM_FEATURE_CRYPTO"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extensions_add_and_take_away() {
        assert!(PROCESSORS.iter().all(|row| row.0.split(' ').all(|name| of_processor(name).is_some())));
        assert_eq!(of_processor("apple-m1"), Some(Features::APPLE_M1));
        assert_eq!(of_processor("armv8-a+sha3+crc+nosha2+sve"), Some(Features::ARM_CRC));
        assert_eq!(of_processor("armv8-a+avx"), None);
        assert_eq!(with_item(Features::ARM_LSE, "+crypto"), Some(Features::ARM_LSE | CRYPTO));
    }
}
