// Switches that become formulas, bit tests and tables give what the branches gave.
#include <stdlib.h>
#include <string.h>

#define CHOOSE(name, type, fallback, a, b, c, d) \
    __attribute__((noipa)) static type name(long x) { \
        switch (x) { case -1: return a; case 0: return b; case 1: return c; case 3: return d; } \
        return fallback; \
    }

CHOOSE(linear, int, 16, 10, 12, 14, 18)
CHOOSE(flag, char, 0, 1, 0, 1, 1)
CHOOSE(narrow, long, 5, -128, 127, 0, -1)
CHOOSE(bytes, int, 0, 255, 128, 3, 9)
CHOOSE(real, double, 0.5, 1.25, -2, 3, 4)
CHOOSE(word, const char *, 0, "a", "b", "c", "d")

int main(void) {
    if (linear(-1) != 10 || linear(2) != 16 || linear(3) != 18 || linear(4) != 16 || linear(1L << 32) != 16) abort();
    if (flag(-2) || !flag(-1) || flag(0) || flag(2) || !flag(3)) abort();
    if (narrow(-1) != -128 || narrow(0) != 127 || narrow(2) != 5 || narrow(3) != -1) abort();
    if (bytes(-1) != 255 || bytes(0) != 128 || real(0) != -2 || real(2) != 0.5) abort();
    return word(2) || word(9) || strcmp(word(3), "d");
}
