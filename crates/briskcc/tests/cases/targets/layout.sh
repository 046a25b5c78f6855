# Sizes, alignments and signs are those of each target's usual compiler.
agrees() {
    local target=$1
    shift
    "$@" -w -ffreestanding -S "$HERE/support/layout.c" -o - | grep -o '#define ANSWER.*' > answers.h
    $CC --target=$target -w -ffreestanding -DCHECKING -I. -fsyntax-only "$HERE/support/layout.c"
}
agrees x86_64-linux-gnu gcc
agrees aarch64-linux-gnu aarch64-linux-gnu-gcc
for target in arm64-apple-darwin x86_64-apple-darwin; do
    agrees $target clang-19 --target=$target -fno-integrated-as
done
