source "$HERE/support/build.sh"
rust_plugin rewrite
cat > divide.c <<'C'
#include <stdio.h>
static int chain(int a, int b, int c) { return a / b / c; }
int main(int one, char **arguments) {
    int zero = one - 1;
    unsigned long large = -1;
    large /= one + 1;
    printf("%d %d %d %d ", 7 / zero, 7 % zero, -7 / (one + 1), -7 % (one + 1));
    printf("%d %d %d %lu %lu\n", chain(100, 5, 2), chain(100, zero, 2), chain(100, 5, 0), large, large % zero);
}
C
for level in $LEVELS "-O2 -g"; do
    $CC $level -fchecking -fplugin=./librewrite.so divide.c
    same "0 7 -3 -1 10 0 0 9223372036854775807 9223372036854775807" "$(./a.out)"
done
