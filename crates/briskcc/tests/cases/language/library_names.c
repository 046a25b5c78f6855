/* What is assumed of the C library's functions stops where the program may differ. */
// flags: -std=c17
#include "support/check.h"

unsigned long strlen(const char *);
int ffs(int value) { return value + 40; }
static char *const text = (char[]){"abc"};

int main(void) {
    text[1] = 0;
    CHECK(strlen(text) == 1 && ffs(2) == 42);
    return 0;
}
