/* C89's definitions, implicit declarations and implicit int. */
// flags: -std=gnu89 -w
#include "support/check.h"

counter;
double scale(value, by, shift) float value; char by; { return value * by + shift; }
int narrow(char);
int narrow(letter) char letter; { return letter; }
last(count, items) int count; short items[count][2]; { return items[count - 1][1]; }
extern inline int replaced(void) { return 1; }
int replaced(void) { return 2; }

main() {
    short items[2][2] = {1, 2, 3, 4};
    CHECK(scale(1.5f, 258, 1) == 4.0 && narrow(257) == 1 && last(2, items) == 4);
    CHECK(later(2) == 3 && strlen("four") == 4 && replaced() == 2 && sizeof counter == 4);
    return 0;
}

later(value) { return value + 1; }
