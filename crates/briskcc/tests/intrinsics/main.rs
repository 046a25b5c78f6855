//! Calls every intrinsic of the table, built with our headers by briskcc and with gcc's by gcc, and
//! compares the results. One that this processor lacks is still compiled and assembled.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

struct Machine {
    calls: &'static str,
    gcc: &'static str,
    our_flags: &'static [&'static str],
    /// What starts a program.
    runner: &'static [&'static str],
}

const X86_64: Machine =
    Machine { calls: brisk_intrinsics::x86_64::CALLS, gcc: "gcc", our_flags: &[], runner: &["env"] };
const AARCH64: Machine = Machine {
    calls: brisk_intrinsics::aarch64::CALLS,
    gcc: "aarch64-linux-gnu-gcc",
    our_flags: &["--target=aarch64-linux-gnu"],
    runner: &["qemu-aarch64", "-cpu", "max", "-L", "/usr/aarch64-linux-gnu"],
};

fn results(machine: &Machine, compiler: &str, flags: &[&str], folder: &Path) -> BTreeMap<String, String> {
    let (source, program) = (concat!(env!("CARGO_MANIFEST_DIR"), "/tests/intrinsics/all.c"), folder.join("all"));
    let built = Command::new(compiler)
        .args(flags)
        .args(["-w", source, "-I"])
        .arg(folder)
        .arg("-o")
        .arg(&program)
        .output()
        .unwrap();
    assert!(built.status.success(), "{compiler} {flags:?}: {}", String::from_utf8_lossy(&built.stderr));
    let run = Command::new(machine.runner[0]).args(&machine.runner[1..]).arg(program).output().unwrap();
    assert!(run.status.success(), "{compiler} {flags:?}: {}", run.status);
    let text = String::from_utf8(run.stdout).unwrap();
    text.lines().filter_map(|line| line.split_once(' ')).map(|(name, hash)| (name.into(), hash.into())).collect()
}

/// `extensions` are allowed in the functions that call the intrinsics of `header`.
fn compare(machine: &Machine, header: &str, extensions: &str, least: usize) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("calls.h"), machine.calls).unwrap();
    let (header, extensions) = (format!("-DHEADER=<{header}>"), format!("-DEXTENSIONS=\"{extensions}\""));
    // Without optimization, a few of gcc 12's macros drop their mask.
    let expected = results(machine, machine.gcc, &[&header, &extensions, "-O1"], folder.path());
    for level in ["-O0", "-O2"] {
        let flags = [machine.our_flags, &[&header, &extensions, level, "-fchecking"]].concat();
        let found = results(machine, env!("CARGO_BIN_EXE_briskcc"), &flags, folder.path());
        let differs = |(name, hash): &(&String, &String)| expected.get(*name).is_some_and(|expected| expected != *hash);
        // gcc 12 keeps only eight bits of the mask of the widest `vdpbf16ps`.
        let is_comparable = |name: &&String| {
            !(name.contains("undefined") || name.starts_with("_mm512_mask") && name.ends_with("dpbf16_ps"))
        };
        let wrong: Vec<_> = found.iter().filter(differs).map(|(name, _)| name).filter(is_comparable).collect();
        assert!(wrong.is_empty(), "{level}: {wrong:?}");
        assert!(found.keys().filter(|&name| expected.contains_key(name)).count() >= least, "{level}: too few ran");
    }
}

#[test]
fn in_their_sse_forms() {
    compare(&X86_64, "smmintrin.h", "sse4.2,popcnt", 550);
}

#[test]
fn in_their_avx_forms() {
    let avx512 =
        "avx512f,avx512vl,avx512bw,avx512dq,avx512cd,avx512vbmi,avx512vbmi2,avx512ifma,avx512vnni,avx512bitalg";
    let others = "avx512vpopcntdq,avxvnni,fma,f16c,aes,vaes,pclmul,vpclmulqdq,gfni,sha,bmi,bmi2,lzcnt,adx,clflushopt,clwb,sse4a,avx512bf16";
    compare(&X86_64, "x86intrin.h", &format!("{avx512},{others}"), 100);
}

#[test]
fn of_neon() {
    compare(&AARCH64, "arm_neon.h", "arch=armv8.4-a+crypto+sha3", AARCH64.calls.lines().count());
}
