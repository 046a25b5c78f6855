# Programs for both macOS targets are linked by ld64.lld against a stand-in SDK, and then run on Linux by a
# small loader. The halves of passing.c come from briskcc and clang, both ways round.
support=$HERE/support
mkdir -p sdk/usr/lib sdk/usr/include
cp "$support/libSystem.tbd" sdk/usr/lib
echo '{"CanonicalName":"macosx14.2","Version":"14.2"}' > sdk/SDKSettings.json
gcc "$support/load-macho.c" -o load-x86_64
aarch64-linux-gnu-gcc "$support/load-macho.c" -o load-arm64
run() { if [[ $arch == arm64 ]]; then on_aarch64 ./load-arm64 "$@"; else ./load-x86_64 "$@"; fi; }

for arch in arm64 x86_64; do
    ours="$CC --target=$arch-apple-darwin -isysroot sdk -fchecking"
    clang="clang-19 --target=$arch-apple-macos11 -O1 -w -fno-stack-protector -c"
    $clang "$support/printf.c" -o printf.o
    for half in CALLER CALLEE; do $clang -D$half "$HERE/passing.c" -o $half.o; done
    for level in -O0 -O2; do
        $ours $level -DCALLER "$HERE/passing.c" CALLEE.o printf.o -Wl,-no_fixup_chains -o program
        run program
        $ours $level -DCALLEE "$HERE/passing.c" CALLER.o printf.o -Wl,-no_fixup_chains -o program
        run program
        $ours $level -Werror "$support/apple.c" -Wl,-no_fixup_chains -mmacosx-version-min=12.3 -o program
        same 'first second' "$(run program | xargs)"
    done
    same 'sdk 14.2 minos 12.3' "$(llvm-objdump-19 --macho -p program | grep -E ' (sdk|minos) ' | xargs)"
    $ours -dynamiclib "$support/apple.c" -o library.dylib
    prints DYLIB llvm-objdump-19 --macho --private-header library.dylib
    same '_main _table no_underscore' "$(llvm-nm-19 -gUj library.dylib | xargs)"
    refused 'no static C library' $ours -static "$support/apple.c"
done
