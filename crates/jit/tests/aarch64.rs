//! AArch64's relocations are right: an image of gcc's objects runs under qemu.

use std::path::Path;
use std::process::Command;

const FIRST: &str = r#"
extern int shared;
int other(int), far(int), missing(void) __attribute__((weak));
static volatile char byte = 1;
static volatile short half = 2;
static volatile long word = 4;
static volatile __attribute__((vector_size(16))) int lanes = {0, 8};
int (*volatile pointer)(int) = other;
int entry(void) { return far(byte + half + word + lanes[1] + shared + other(32) + pointer(64)) + !missing; }
"#;
const SECOND: &str = "int shared = 16; int other(int x) { return x; }";

/// Maps the image at its address, and has `far` at its own, more than a call's reach away.
const HOST: &str = r#"
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
static char *at(long address) { return mmap((void *)address, 1 << 20, 7, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0); }
int main(int count, char **words) {
    static const unsigned add_10_and_return[] = {0x11002800, 0xd65f03c0};
    memcpy(at(0x700000000), add_10_and_return, 8);
    char *image = at(0x100000000);
    read(open("image", O_RDONLY), image, 1 << 20);
    return ((int (*)(void))(image + atol(words[1])))();
}
"#;

#[test]
fn an_image_runs() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let compile = |name: &str, text: &str, flag: &str| {
        let source = folder.join(name).with_extension("c");
        std::fs::write(&source, text).unwrap();
        let mut gcc = Command::new("aarch64-linux-gnu-gcc");
        assert!(
            gcc.args(["-w", "-O1", "-fPIC", flag, "-o"]).arg(folder.join(name)).arg(source).status().unwrap().success()
        );
        std::fs::read(folder.join(name)).unwrap()
    };
    let (first, second) = (compile("first", FIRST, "-c"), compile("second", SECOND, "-c"));
    compile("host", HOST, "-static");
    let resolve = |name: &str| (name == "far").then_some(0x7_0000_0000);
    let (image, entry) = brisk_jit::image_at(&[&first, &second], 0x1_0000_0000, &resolve, "entry").unwrap();
    std::fs::write(folder.join("image"), image).unwrap();
    let status = Command::new("qemu-aarch64").current_dir(folder).args(["./host", &entry.to_string()]).status();
    assert_eq!(status.unwrap().code(), Some(127 + 10 + 1));

    let twice = brisk_jit::image_at(&[&second, &second], 0, &resolve, "other");
    assert!(twice.unwrap_err().to_string().starts_with("multiple definition of"));
}
