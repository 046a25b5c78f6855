# both-ways.sh ARCH FLAGS SOURCE...: builds a program for macOS twice, as `direct` from $CC's objects and as `listed`
# from what clang makes of its -S text. The two must have the same code and data, and `direct` must run.
set -eu -o pipefail
arch=$1 flags=$2
shift 2
support=$(dirname "$0")/../../targets/support
rm -rf objects listings
mkdir -p sdk/usr/lib objects listings
cp "$support/libSystem.tbd" sdk/usr/lib
ours="$CC --target=$arch-apple-darwin -isysroot sdk"
for source; do
    name=$(basename "$source")
    $ours $flags -c "$source" -o "objects/$name.o"
    $ours $flags -S "$source" -o "listings/$name.s"
    clang-19 --target="$arch-apple-macos11" -c "listings/$name.s" -o "listings/$name.o"
done

# The unwind tables differ in size, which must not move the data after them.
link=-Wl,-no_fixup_chains,-undefined,dynamic_lookup,-dead_strip,-sectalign,__DATA_CONST,__got,0x100000
$ours objects/*.o $link -o direct
$ours listings/*.o $link -o listed
contents() {
    # The two assemblers pad with different instructions.
    llvm-objdump-19 -d --no-show-raw-insn -j __text "$1" | tail -n +3 | grep -v nop
    llvm-objdump-19 -s -j __const -j __data -j __thread_vars -j __thread_data "$1" | tail -n +3
}
# Without optimization our branches on x86-64 are longer than an assembler's, so only the names can agree.
[[ $arch$flags != x86_64-O0* ]] && numbers='s/^//' || numbers='/^Contents/,$d; /</!d; s/^[0-9a-f]*//; s/[-+]*0x[0-9a-f]*//g; s/ //g'
diff <(contents direct | sed "$numbers") <(contents listed | sed "$numbers") | head -20 >&2

if [[ $arch == arm64 ]]; then
    [[ -x load-arm64 ]] || aarch64-linux-gnu-gcc "$support/load-macho.c" -Wl,--no-as-needed -lm -o load-arm64
    qemu-aarch64 -L /usr/aarch64-linux-gnu ./load-arm64 direct
else
    [[ -x load-x86_64 ]] || gcc "$support/load-macho.c" -Wl,--no-as-needed -lm -o load-x86_64
    ./load-x86_64 direct
fi
