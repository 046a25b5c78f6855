//! Links briskcc statically and at a fixed address, which makes every run about 0.4 ms shorter: no shared
//! library is loaded and nothing is relocated.
//!
//! The usual way, `-C target-feature=+crt-static`, is the builder's to give and does not reach
//! `cargo install`. So this script puts linker scripts that name the archives in front of the shared
//! libraries that rustc asks for.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const ARCHIVES: [&str; 4] = ["libc.a", "libm.a", "libgcc_eh.a", "libgcc.a"];
const SHARED_LIBRARIES: [&str; 7] = ["c", "m", "gcc_s", "util", "rt", "pthread", "dl"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let setting = |name| env::var(name).unwrap_or_default();
    let is_native_glibc = setting("TARGET") == setting("HOST") && setting("TARGET").ends_with("-linux-gnu");
    if !cfg!(feature = "static") || !is_native_glibc || setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static") {
        return;
    }
    let mut arguments = vec!["-no-pie".to_owned()];
    if ARCHIVES.into_iter().all(is_installed) {
        let folder = PathBuf::from(setting("OUT_DIR"));
        let script = format!("GROUP({})\n", ARCHIVES.map(|name| format!("-l:{name}")).join(" "));
        for name in SHARED_LIBRARIES {
            fs::write(folder.join(format!("lib{name}.so")), &script).expect("OUT_DIR is writable");
        }
        arguments.extend(["-static".into(), format!("-L{}", folder.display())]);
    }
    for argument in arguments {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
}

fn is_installed(archive: &str) -> bool {
    let linker = env::var_os("RUSTC_LINKER").unwrap_or_else(|| "cc".into());
    let answer = Command::new(linker).arg(format!("-print-file-name={archive}")).output();
    answer.is_ok_and(|answer| Path::new(String::from_utf8_lossy(&answer.stdout).trim()).is_absolute())
}
