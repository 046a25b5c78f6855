/* A loop frees its variable-length array on every way round, but not memory from alloca. */
#include "support/check.h"
#include <string.h>
static volatile int size = 1 << 16;
static void *volatile sink;
int main(void) {
    for (int round = 0; round < 4000; round++) {
        char buffer[size];
        sink = buffer;
        buffer[0] = 1;
        if (round & 1) continue;
    }
    int count = 0;
again: {
        char buffer[size];
        sink = buffer;
        buffer[0] = 1;
        if (++count < 4000) goto again;
    }
    char *kept[3];
    for (int round = 0; round < 3; round++) {
        char buffer[size];
        sink = buffer;
        kept[round] = memset(__builtin_alloca(64), round, 64);
    }
    CHECK(kept[0][9] == 0 && kept[1][9] == 1 && kept[2][9] == 2);
}
