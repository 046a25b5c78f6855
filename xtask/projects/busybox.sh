# sources: busybox musl
# A static BusyBox, on a musl that the same compiler has built.
root=$PWD/../root
on_musl() {
    if [[ $CC == *briskcc ]]; then echo "$CC --sysroot=$root"; else echo "$root/bin/musl-gcc"; fi
}
configure() {
    (cd ../musl && ./configure --prefix="$root" --syslibdir="$root/lib")
    make defconfig HOSTCC="$CC"
    sed -i 's/.*CONFIG_STATIC is not set/CONFIG_STATIC=y/' .config
}
build() {
    make -C ../musl -j"$JOBS" install
    ln -sf /usr/include/{linux,asm-generic,mtd,"$(gcc -print-multiarch)"/asm} "$root/include"
    make -j"$JOBS" HOSTCC="$CC" CC="$(on_musl)"
}
check() { cd testsuite && ./runtest; }
findings() { tr ' ' '\n' < ../musl/config.mak; }
failures() { grep '^FAIL:'; }
