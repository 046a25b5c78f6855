//! The names of targets. A triple is an architecture, a vendor that may be anything or missing, and a
//! system, which on macOS may end in the oldest release to support.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Arch, System, Target};

/// Major, minor and patch numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Version(pub [u8; 3]);

impl Version {
    /// The first release for both architectures, and the default.
    pub const OLDEST_MACOS: Version = Version([11, 0, 0]);

    /// Reads `11`, `10.15` or `13.3.1`.
    pub fn parse(text: &str) -> Option<Version> {
        let mut numbers = [0; 3];
        for (at, part) in text.split('.').enumerate() {
            *numbers.get_mut(at)? = part.parse().ok().filter(|&number| number < 100)?;
        }
        Some(Version(numbers))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let [major, minor, patch] = self.0;
        write!(formatter, "{major}.{minor}.{patch}")
    }
}

impl Arch {
    pub fn parse(name: &str) -> Option<Arch> {
        match name {
            "x86_64" | "amd64" => Some(Arch::X86_64),
            "aarch64" | "arm64" => Some(Arch::Aarch64),
            _ => None,
        }
    }
}

impl Target {
    /// The usual name of each target, for messages.
    pub const TRIPLES: &str = "x86_64-linux-gnu, x86_64-linux-musl, aarch64-linux-gnu, aarch64-linux-musl, \
                               x86_64-apple-darwin or arm64-apple-darwin";

    pub fn parse(triple: &str) -> Option<Target> {
        let (arch, rest) = triple.split_once('-')?;
        let arch = Arch::parse(arch)?;
        Self::parse_system(arch, rest).or_else(|| Self::parse_system(arch, rest.split_once('-')?.1))
    }

    /// The target that a program's name, such as `aarch64-linux-gnu-briskcc` or `aarch64-linux-gnu-gcc-12`, starts with.
    pub fn of_program(name: &str) -> Option<Target> {
        name.rmatch_indices('-').find_map(|(at, _)| Self::parse(&name[..at]))
    }

    fn parse_system(arch: Arch, name: &str) -> Option<Target> {
        match name {
            "linux" | "linux-gnu" => return Some(Target::new(arch, System::LinuxGnu)),
            "linux-musl" => return Some(Target::new(arch, System::LinuxMusl)),
            _ => {}
        }
        let (system, release) = name.split_at(name.find(|it: char| it.is_ascii_digit()).unwrap_or(name.len()));
        let version = match system {
            "darwin" | "macos" | "macosx" if release.is_empty() => Version::OLDEST_MACOS,
            "macos" | "macosx" => Version::parse(release)?,
            // The kernel's numbers run beside the system's.
            "darwin" => match Version::parse(release)?.0[0] {
                kernel @ ..20 => Version([10, kernel.saturating_sub(4), 0]),
                kernel @ 20..25 => Version([kernel - 9, 0, 0]),
                kernel => Version([kernel + 1, 0, 0]),
            },
            _ => return None,
        };
        Some(Target::new(arch, System::MacOs).with_macos_version(version))
    }

    /// As after `-mmacosx-version-min`. No release before 11 runs on AArch64.
    pub fn with_macos_version(self, version: Version) -> Target {
        let macos_version = if self.arch == Arch::Aarch64 { version.max(Version::OLDEST_MACOS) } else { version };
        Target { macos_version, ..self }
    }

    pub fn triple(&self) -> &'static str {
        match (self.arch, self.system) {
            (Arch::X86_64, System::LinuxGnu) => "x86_64-linux-gnu",
            (Arch::X86_64, System::LinuxMusl) => "x86_64-linux-musl",
            (Arch::X86_64, System::MacOs) => "x86_64-apple-darwin",
            (Arch::Aarch64, System::LinuxGnu) => "aarch64-linux-gnu",
            (Arch::Aarch64, System::LinuxMusl) => "aarch64-linux-musl",
            (Arch::Aarch64, System::MacOs) => "arm64-apple-darwin",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_spellings_name_their_targets() {
        let spellings = [
            ("aarch64-linux-gnu", "aarch64-unknown-linux-gnu aarch64-linux aarch64-redhat-linux arm64-linux-gnu"),
            ("aarch64-linux-musl", "aarch64-alpine-linux-musl"),
            ("x86_64-linux-gnu", "x86_64-pc-linux-gnu amd64-linux"),
            ("arm64-apple-darwin", "aarch64-apple-darwin arm64-apple-macos13 arm64-apple-darwin23.1.0 aarch64-macos"),
            ("x86_64-apple-darwin", "x86_64-apple-macosx10.15"),
        ];
        for (usual, others) in spellings {
            for spelling in others.split(' ').chain([usual]) {
                assert_eq!(Target::parse(spelling).map(|target| target.triple()), Some(usual), "{spelling}");
            }
        }
        for other in
            ["aarch64", "aarch64_be-linux-gnu", "x86_64-linux-gnux32", "arm64-apple-ios", "aarch64-linux-android"]
        {
            assert_eq!(Target::parse(other), None, "{other}");
        }
    }

    #[test]
    fn a_triple_may_carry_a_release_or_start_a_name() {
        let release = |triple| Target::parse(triple).unwrap().macos_version.to_string();
        assert_eq!(release("x86_64-apple-darwin19"), "10.15.0");
        assert_eq!(release("arm64-apple-darwin23.1.0"), "14.0.0");
        assert_eq!(release("arm64-apple-macosx10.9"), "11.0.0");
        assert_eq!(Target::of_program("aarch64-linux-musl-gcc-12").unwrap().system, System::LinuxMusl);
        assert_eq!(Target::of_program("briskcc"), None);
    }
}
