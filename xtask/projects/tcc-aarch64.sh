# sources: tcc
# A bootstrap across machines: we build tcc for AArch64, and under qemu it rebuilds itself twice. The last two
# generations must be equal. It needs libc6-dev-arm64-cross and qemu-user.
root=/usr/aarch64-linux-gnu
run() { qemu-aarch64 -L $root "$@"; }
sources=(-I. -DTCC_TARGET_ARM64 "-DCONFIG_TCC_CRTPREFIX=\"$root/lib\"" "-DCONFIG_TCC_LIBPATHS=\"$root/lib\""
    "-DCONFIG_TCC_SYSINCLUDEPATHS=\"include:$root/include\"" tcc.c -lm -ldl -lpthread)

configure() { ./configure --cc="$CC" --cpu=aarch64 --config-predefs=no; }
build() {
    case $CC in
        *briskcc*) $CC --target=aarch64-linux-gnu -O2 -w "${sources[@]}" -o tcc ;;
        *) aarch64-linux-gnu-gcc -O2 -w "${sources[@]}" -o tcc ;;
    esac
    run ./tcc -B. -c lib/lib-arm64.c lib/dsohandle.c
    run ./tcc -ar rcs libtcc1.a lib-arm64.o dsohandle.o
}
check() {
    run ./tcc -B. -w "${sources[@]}" -o generation2
    run ./generation2 -B. -w "${sources[@]}" -o generation3
    cmp generation2 generation3
}
findings() { cat config.h; }
failures() { grep -o 'differ.*'; }
