//! Where a system keeps its C library. Distributions differ, so a table lists their layouts, and the
//! first whose telltale folder exists under the root is taken. Every compilation pays for this search:
//! on Debian it is one system call, elsewhere three or four.

use std::path::{Path, PathBuf};
use std::{env, fs};

use brisk_target::{Arch, System, Target};

/// Paths are relative to the root, and `{}` stands for the architecture's name.
#[derive(Debug)]
struct Layout {
    system: System,
    telltale: &'static str,
    headers: &'static [&'static str],
    libraries: &'static [&'static str],
}

const PLAIN_HEADERS: &[&str] = &["usr/local/include", "usr/include"];
const PLAIN_LIBRARIES: &[&str] = &["usr/lib64", "lib64", "usr/lib", "lib", "usr/local/lib64", "usr/local/lib"];

/// A system's own C library comes before any that may be installed beside it.
const LAYOUTS: &[Layout] = &[
    // Debian and Ubuntu.
    Layout {
        system: System::LinuxGnu,
        telltale: "usr/include/{}-linux-gnu/gnu",
        headers: &["usr/local/include", "usr/include/{}-linux-gnu", "usr/include"],
        libraries: &[
            "usr/lib/{}-linux-gnu",
            "lib/{}-linux-gnu",
            "usr/lib",
            "lib",
            "usr/local/lib/{}-linux-gnu",
            "usr/local/lib",
        ],
    },
    // A cross compiler's C library on Debian, Ubuntu and Arch. Headers that suit any machine stay in the usual place.
    Layout {
        system: System::LinuxGnu,
        telltale: "usr/{}-linux-gnu/include/gnu",
        headers: &["usr/{}-linux-gnu/include", "usr/include/{}-linux-gnu", "usr/include"],
        libraries: &["usr/{}-linux-gnu/lib", "usr/{}-linux-gnu/lib64", "usr/lib/{}-linux-gnu", "lib/{}-linux-gnu"],
    },
    // Fedora, Arch, openSUSE.
    Layout {
        system: System::LinuxGnu,
        telltale: "usr/include/gnu",
        headers: PLAIN_HEADERS,
        libraries: PLAIN_LIBRARIES,
    },
    // Alpine.
    Layout {
        system: System::LinuxMusl,
        telltale: "usr/include/bits/alltypes.h",
        headers: PLAIN_HEADERS,
        libraries: PLAIN_LIBRARIES,
    },
    // musl beside glibc: on Debian, Arch and Fedora.
    Layout {
        system: System::LinuxMusl,
        telltale: "usr/include/{}-linux-musl",
        headers: &["usr/include/{}-linux-musl"],
        libraries: &["usr/lib/{}-linux-musl"],
    },
    Layout {
        system: System::LinuxMusl,
        telltale: "usr/lib/musl/include",
        headers: &["usr/lib/musl/include"],
        libraries: &["usr/lib/musl/lib"],
    },
    Layout {
        system: System::LinuxMusl,
        telltale: "usr/{}-linux-musl/include",
        headers: &["usr/{}-linux-musl/include"],
        libraries: &["usr/{}-linux-musl/lib64", "usr/{}-linux-musl/lib"],
    },
    // A C library installed under a prefix of its own, given as the root.
    Layout { system: System::LinuxGnu, telltale: "include/gnu", headers: &["include"], libraries: &["lib64", "lib"] },
    Layout {
        system: System::LinuxMusl,
        telltale: "include/bits/alltypes.h",
        headers: &["include"],
        libraries: &["lib"],
    },
];

/// For a root with no C library. Freestanding code still compiles there.
const BARE: Layout =
    Layout { system: System::LinuxGnu, telltale: "", headers: PLAIN_HEADERS, libraries: PLAIN_LIBRARIES };

/// The root is Apple's SDK, and the linker knows where its libraries are.
const APPLE_SDK: Layout = Layout { system: System::MacOs, telltale: "usr", headers: PLAIN_HEADERS, libraries: &[] };
const COMMAND_LINE_TOOLS_SDK: &str = "/Library/Developer/CommandLineTools/SDKs/MacOSX.sdk";

#[derive(Clone, Debug)]
pub struct Platform {
    arch: Arch,
    system: System,
    root: PathBuf,
    layout: Option<&'static Layout>,
}

impl Platform {
    /// Looks under `sysroot`, or `/`, for the C library of `system`, or else for whichever is there.
    pub fn find(arch: Arch, system: Option<System>, sysroot: Option<&Path>) -> Platform {
        if system.unwrap_or(Target::HOST.system) == System::MacOs {
            let named = sysroot.map(Path::to_owned).or_else(|| Some(env::var_os("SDKROOT")?.into()));
            let root = named.or_else(|| Some(COMMAND_LINE_TOOLS_SDK.into()).filter(|_| Target::HOST.is_macos()));
            let layout = root.as_ref().is_some_and(|root| root.join(APPLE_SDK.telltale).exists()).then_some(&APPLE_SDK);
            return Platform { arch, system: System::MacOs, root: root.unwrap_or_else(|| "/".into()), layout };
        }
        let root = sysroot.unwrap_or(Path::new("/")).to_owned();
        let mut platform = Platform { arch, system: BARE.system, root, layout: None };
        let mut candidates = LAYOUTS.iter().filter(|layout| system.is_none_or(|system| system == layout.system));
        // A folder that is not named for an architecture has the host's files.
        let suits = |layout: &Layout| layout.telltale.contains("{}") || !platform.is_foreign_to_root();
        platform.layout = candidates.find(|layout| suits(layout) && platform.path(layout.telltale).exists());
        platform.system = system.or(platform.layout.map(|layout| layout.system)).unwrap_or(BARE.system);
        platform
    }

    fn is_foreign_to_root(&self) -> bool {
        self.arch != Arch::HOST && self.sysroot().is_none()
    }

    /// What `as`, `ld` or another of the binary tools is called when it is for this platform.
    pub fn tool(&self, name: &str) -> String {
        match (self.system == System::MacOs, Target::HOST.is_macos()) {
            (true, true) => name.to_owned(),
            (false, false) if self.arch == Arch::HOST => name.to_owned(),
            (true, false) => format!("{}-{name}", Target::new(self.arch, self.system).triple()),
            (false, _) => format!("{}-linux-gnu-{name}", self.arch.name()),
        }
    }

    /// The system's own, in search order.
    pub fn framework_directories(&self) -> Vec<PathBuf> {
        let folders: &[&str] =
            if self.system == System::MacOs { &["System/Library/Frameworks", "Library/Frameworks"] } else { &[] };
        folders.iter().map(|path| self.path(path)).collect()
    }

    pub fn system(&self) -> System {
        self.system
    }

    pub fn arch(&self) -> Arch {
        self.arch
    }

    pub fn sysroot(&self) -> Option<&Path> {
        Some(self.root.as_path()).filter(|root| *root != Path::new("/"))
    }

    /// The name of Debian's folders for this target, where the layout has them.
    pub fn multiarch(&self) -> Option<&'static str> {
        let triple = Target::new(self.arch, self.system).triple();
        self.layout?.headers.iter().any(|path| path.starts_with("usr/include/{}")).then_some(triple)
    }

    /// The way from a `lib` folder to the one beside it that has this target's libraries.
    pub fn library_folder(&self) -> &'static str {
        let is_real_folder = fs::symlink_metadata(self.path("usr/lib64")).is_ok_and(|it| it.is_dir());
        if is_real_folder && self.multiarch().is_none() { "../lib64" } else { "../lib" }
    }

    /// In a folder that a flag names, a leading `=` or `$SYSROOT` stands for the root.
    pub fn apply_sysroot(&self, folder: &mut PathBuf) {
        let inside = folder.to_str().and_then(|text| text.strip_prefix('=').or(text.strip_prefix("$SYSROOT")));
        if let Some(inside) = inside {
            *folder = self.root.join(inside.trim_start_matches('/'));
        }
    }

    /// What to do when the C library's files are missing, if they are.
    pub fn advice(&self) -> Option<String> {
        self.layout.is_none().then(|| self.what_to_install())
    }

    pub(crate) fn what_to_install(&self) -> String {
        let packages = match self.system {
            System::MacOs if self.sysroot().is_none() => return "name Apple's SDK with '-isysroot' or SDKROOT".into(),
            System::LinuxGnu if self.is_foreign_to_root() => match self.arch {
                Arch::X86_64 => "libc6-dev-amd64-cross on Debian and Ubuntu; or name another copy with '--sysroot'",
                Arch::Aarch64 => "libc6-dev-arm64-cross on Debian and Ubuntu; or name another copy with '--sysroot'",
            },
            _ if self.is_foreign_to_root() => "those of that architecture, in a folder that '--sysroot' names",
            System::LinuxGnu => {
                "libc6-dev on Debian and Ubuntu, glibc-devel on Fedora, glibc on Arch, musl-dev on Alpine"
            }
            System::LinuxMusl => "musl-dev on Debian, Ubuntu and Alpine, musl-devel on Fedora, musl on Arch",
            System::MacOs => "the Xcode command line tools",
        };
        match self.sysroot() {
            Some(root) => format!("the sysroot '{}' lacks the C library's development files", root.display()),
            None => format!("install the C library's development files: {packages}"),
        }
    }

    /// In search order. Some may not exist: asking would cost as much as a failed look-up.
    pub fn header_directories(&self) -> Vec<PathBuf> {
        self.usable_layout().map_or(Vec::new(), |layout| layout.headers.iter().map(|path| self.path(path)).collect())
    }

    /// Those that exist, in search order.
    pub fn library_directories(&self) -> Vec<PathBuf> {
        let own = self.usable_layout().into_iter().flat_map(|layout| layout.libraries);
        self.gcc_directory().into_iter().chain(own.map(|path| self.path(path)).filter(|path| path.is_dir())).collect()
    }

    /// When musl is wanted and absent, the plain folders hold another library's files.
    fn usable_layout(&self) -> Option<&'static Layout> {
        self.layout.or((self.system == BARE.system && !self.is_foreign_to_root()).then_some(&BARE))
    }

    /// The folder of the newest installed `libgcc.a`, which also holds libatomic and libgomp.
    pub fn gcc_directory(&self) -> Option<PathBuf> {
        let children = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
        let is_ours =
            |name: &str| name.starts_with(self.arch.name()) && name.contains("linux") && !name.ends_with("x32");
        let newest_in = |folder: PathBuf| {
            children(folder)
                .filter(|triple| triple.file_name().to_str().is_some_and(is_ours))
                .flat_map(|triple| children(triple.path()))
                .filter(|version| version.path().join("libgcc.a").exists())
                .max_by_key(|version| version_numbers(&version.file_name().to_string_lossy()))
        };
        // A bare sysroot has no compiler runtime, and the host's is the same code.
        let folders =
            [self.path("usr/lib/gcc"), self.path("usr/lib64/gcc"), "/usr/lib/gcc".into(), "/usr/lib/gcc-cross".into()];
        folders.into_iter().filter(|_| self.system != System::MacOs).find_map(newest_in).map(|version| version.path())
    }

    pub(crate) fn dynamic_linker(&self) -> &'static str {
        match (self.arch, self.system) {
            (Arch::X86_64, System::LinuxGnu) => "/lib64/ld-linux-x86-64.so.2",
            (Arch::X86_64, System::LinuxMusl) => "/lib/ld-musl-x86_64.so.1",
            (Arch::Aarch64, System::LinuxGnu) => "/lib/ld-linux-aarch64.so.1",
            (Arch::Aarch64, System::LinuxMusl) => "/lib/ld-musl-aarch64.so.1",
            (_, System::MacOs) => "/usr/lib/dyld",
        }
    }

    pub(crate) fn emulation(&self) -> &'static str {
        match self.arch {
            Arch::X86_64 => "elf_x86_64",
            Arch::Aarch64 => "aarch64linux",
        }
    }

    fn path(&self, pattern: &str) -> PathBuf {
        self.root.join(pattern.replace("{}", self.arch.name()))
    }
}

fn version_numbers(version: &str) -> Vec<u32> {
    version.split('.').map_while(|number| number.parse().ok()).collect()
}
