//! Links briskcc so that it starts quickly.
//!
//! It is static and has a fixed address, so no shared library is loaded and nothing is relocated; its twin, which
//! can load plugins, is linked as usual. The usual way to link statically,
//! `-C target-feature=+crt-static`, is the builder's to give and does not reach
//! `cargo install`. So this script puts linker scripts that name the archives in front of the shared
//! libraries that rustc asks for.
//!
//! The kernel maps a program's code 64 KB at a time, on first use. In a release build the functions that an
//! ordinary file needs, which `profile/first.txt` lists, lie side by side, so that there are few such pieces to map.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const ARCHIVES: [&str; 4] = ["libc.a", "libm.a", "libgcc_eh.a", "libgcc.a"];
const SHARED_LIBRARIES: [&str; 7] = ["c", "m", "gcc_s", "util", "rt", "pthread", "dl"];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(linked_statically, training)");
    let setting = |name| env::var(name).unwrap_or_default();
    let is_native_glibc = setting("TARGET") == setting("HOST") && setting("TARGET").ends_with("-linux-gnu");
    if !cfg!(feature = "static") || !is_native_glibc || setting("CARGO_CFG_TARGET_FEATURE").contains("crt-static") {
        return;
    }
    let mut arguments = vec!["-no-pie".to_owned()];
    if ARCHIVES.into_iter().all(is_installed) {
        let script = format!("GROUP({})\n", ARCHIVES.map(|name| format!("-l:{name}")).join(" "));
        for name in SHARED_LIBRARIES {
            write_script(&format!("lib{name}.so"), &script);
        }
        println!("cargo::rustc-cfg=linked_statically");
        arguments.extend(["-static".into(), format!("-L{}", setting("OUT_DIR"))]);
    }
    // Not every linker that the builder might choose reads such a script.
    let has_usual_linker = setting("RUSTC_LINKER").is_empty() && !setting("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if setting("PROFILE") == "release" && has_usual_linker {
        arguments.push(format!("-T{}", write_script("hot.ld", &hot_code_first()).display()));
    }
    for argument in arguments {
        println!("cargo::rustc-link-arg-bin=briskcc={argument}");
    }
}

fn hot_code_first() -> String {
    let lines =
        || ["main"].into_iter().chain(include_str!("profile/first.txt").lines().filter(|line| !line.starts_with('#')));
    // A function's jump tables are in a section of the same name among the constants.
    let gather = |kind: &str| {
        let patterns = lines().map(|line| match line.ends_with(".o") {
            true => format!("*libc.a:{line}({kind} {kind}.*)\n"),
            false => format!("*({kind}.{line} {kind}.hot.{line} {kind}.unlikely.{line})\n"),
        });
        let (start, rest) = (format!("*crt1.o({kind}) *crtbegin*.o({kind})"), String::from_iter(patterns));
        format!("SECTIONS {{ {kind}.first : {{ {start} {rest} }} }} INSERT BEFORE {kind};\n")
    };
    gather(".rodata") + &gather(".text")
}

fn write_script(name: &str, text: &str) -> PathBuf {
    let path = PathBuf::from(env::var_os("OUT_DIR").expect("cargo runs this")).join(name);
    fs::write(&path, text).expect("OUT_DIR is writable");
    path
}

fn is_installed(archive: &str) -> bool {
    let linker = env::var_os("RUSTC_LINKER").unwrap_or_else(|| "cc".into());
    let answer = Command::new(linker).arg(format!("-print-file-name={archive}")).output();
    answer.is_ok_and(|answer| Path::new(String::from_utf8_lossy(&answer.stdout).trim()).is_absolute())
}
