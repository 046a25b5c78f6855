// Slots, arguments and branch targets that no single instruction reaches.
// targets: aarch64
#include "../codegen/support/check.h"

#define TIMES_8(x) x x x x x x x x

NOINLINE long large_frame(int a, int b, int c, int d, int e, int f, int g, int h, long stacked, int index) {
    volatile char low[70001];
    volatile long high[300000];
    low[70000] = a, low[index] = b, high[299999] = stacked, high[index] = h;
    return low[70000] + low[index] + high[299999] + high[index] + (long)next() * 0;
}

NOINLINE int long_branch(int bits, volatile int *p) {
    if (bits & 4) {
        TIMES_8(TIMES_8(TIMES_8(TIMES_8(++*p;))))
    }
    return *p;
}

int main(int argc, char **argv) {
    volatile int count = 0;
    CHECK(large_frame(1, 2, 3, 4, 5, 6, 7, 8, 100, argc) == 111);
    CHECK(long_branch(argc, &count) == 0 && long_branch(argc + 3, &count) == 4096);
}
