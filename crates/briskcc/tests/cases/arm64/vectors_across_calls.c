// A callee keeps only the low halves of v8 to v15.
// targets: aarch64
#include "../codegen/support/check.h"

typedef long Pair __attribute__((vector_size(16)));

NOINLINE static void spoil(void) {
    asm volatile("movi v8.2d, 0; movi v9.2d, 0; movi v10.2d, 0" : : : "v8", "v9", "v10");
}

NOINLINE Pair keep(Pair a, long double b, double c) {
    for (int i = 0; i < 10; i++) spoil(), a += a, b += b, c += c;
    return a + (long)b + (long)c;
}

int main(void) {
    Pair pair = keep((Pair){1, 2}, 3, 4);
    CHECK(pair[0] == 8 * 1024 && pair[1] == 9 * 1024);
}
