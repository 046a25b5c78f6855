/* A pointer that is computed once may serve several lifetimes of its object, and keeps it in use in each. */
#include "../lowering/support/check.h"
#include <string.h>
__attribute__((noipa)) void fill(char *bytes, int with) { memset(bytes, with, 24); }
__attribute__((noipa)) void holds(char *bytes, int wanted) { CHECK(bytes[0] == wanted && bytes[23] == wanted); }
#define TWICE(name, pointer) \
    __attribute__((noipa)) void name(int choice) { \
        for (int round = 0; round < 2; round++) { \
            char first[40], second[40], *p = pointer; \
            fill(p, 1); \
            if (round == 1) { \
                char other[40]; \
                fill(other, 2), fill(other + 16, 2), holds(p, 1); \
            } \
        } \
    }
TWICE(aligned, (char *)((unsigned long)(first + 15) & -16))
TWICE(tagged, (char *)((unsigned long)first | choice))
TWICE(chosen, (char *)((unsigned long)first * choice + (unsigned long)second * !choice))
TWICE(least, (unsigned long)first < (unsigned long)second ? first : second)
int main(void) { aligned(0), tagged(1), chosen(0), chosen(1), least(0); }
