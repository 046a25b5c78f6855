/* Cleanups run on every way out of a scope, latest first, and only for the scopes that are left. */
#include "support/check.h"
#include <string.h>
static char trace[64];
static void note(char *name) { strncat(trace, name, 1); }
#define GUARD(name) char name __attribute__((cleanup(note))) = #name[0]
static int leave(int way) {
    GUARD(a);
    for (int round = 0; round < 2; round++) {
        GUARD(b);
        {
            GUARD(c);
            if (way == 0) continue;
            if (way == 1) break;
            if (way == 2) goto out;
            if (way == 3) return strlen(trace);
            if (way == 4) goto inner;
        }
        note("-");
    inner:;
    }
    note("+");
out:
    return -1;
}
static int runs(int way, const char *expected) {
    trace[0] = 0;
    return leave(way) == (way == 3 ? 0 : -1) && !strcmp(trace, expected);
}
int main(void) {
    CHECK(runs(0, "cbcb+a") && runs(1, "cb+a") && runs(2, "cba"));
    CHECK(runs(3, "cba") && runs(4, "cbcb+a") && runs(5, "c-bc-b+a"));
}
