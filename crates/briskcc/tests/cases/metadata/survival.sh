# Metadata outlasts archiving, linking with either linker, garbage collection and stripping.
echo 'int first(int x) { return x; }' > first.c
echo 'long unused = 2;' > second.c
echo 'int first(int); int main(void) { return first(0); }' > main.c
$CC -fmetadata -fPIC -ffunction-sections -fdata-sections -c first.c second.c
$CC -c main.c
both() {
    prints "int first(int x);" $CC --symbols=header "$@"
    prints "extern long unused;" $CC --symbols=header "$@"
    same 2 "$($CC --symbols "$@" | grep -c '"language": "c"')"
}
both first.o second.o
ar rc plain.a first.o first.c second.o && both plain.a
mkdir thin && ar rcT thin/thin.a first.o second.o && both thin/thin.a
for link in "$CC" gcc; do
    $link -r first.o second.o -o joined.o && both joined.o
    for kind in -shared -pie -static; do
        $link $kind -Wl,--gc-sections main.o first.o second.o -o linked
        strip linked && both linked
    done
    ./linked
done
# Without section headers, the program's own lead to it.
for at in 40 41 42 43 44 45 60 61 62 63; do printf '\0' | dd of=linked bs=1 seek=$at conv=notrunc status=none; done
both linked

# It goes through assembly text, and through the optimizer.
$CC -fmetadata -O2 -S first.c second.c
gcc -c first.s second.s && gcc -shared -Wl,--gc-sections first.o second.o -o linked && strip linked && both linked
for backend in c llvm gcc; do
    $CC --backend=$backend -fmetadata -O2 -fPIC -c first.c second.c
    gcc -shared -Wl,--gc-sections first.o second.o -o linked && llvm-strip-19 linked && both linked
done
for target in arm64-apple-darwin x86_64-apple-darwin; do
    $CC --target=$target -fmetadata -c first.c second.c
    ld64.lld-19 -arch ${target%%-*} -platform_version macos 13 13 -dylib -dead_strip first.o second.o -o linked.dylib
    both first.o second.o
    both linked.dylib
done
