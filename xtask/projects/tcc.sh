# sources: tcc
# After its own tests, the tcc that we built rebuilds itself twice, and the last two generations must be equal.
configure() { ./configure --cc="$CC"; }
rebuild() { "./$1" -B. -Iinclude -I. -DCONFIG_TRIPLET="\"$(gcc -print-multiarch)\"" tcc.c -o "$2" -lm -ldl -lpthread; }
check() {
    rebuild tcc generation2
    rebuild generation2 generation3
    cmp generation2 generation3
    # The tests compare tcc's results with those of the compiler that CC names.
    make -k test CC=gcc
}
findings() { cat config.h; }
failures() { grep -o '\[Makefile:[0-9]*: .*\] Error'; }
