// targets: x86_64
// levels: -O1 -O2
// What gcc too accepts only when optimizing: more memory operands than registers, and a clobbered rbp.
#include "support/check.h"

#define FOUR(n) "m"(p[n]), "m"(p[n + 1]), "m"(p[n + 2]), "m"(p[n + 3])

NOINLINE long ends(const long *p) {
    long sum;
    asm("mov %1, %0; add %16, %0; xor %%ebp, %%ebp" : "=&r"(sum) : FOUR(0), FOUR(4), FOUR(8), FOUR(12) : "rbp");
    return sum;
}

int main(int count, char **arguments) {
    long varying[15 + count];
    varying[0] = 3, varying[15] = 4;
    CHECK(ends(varying) == 7 && varying[15] == 4);
}
