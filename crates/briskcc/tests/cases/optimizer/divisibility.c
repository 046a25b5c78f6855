// A test for a multiple of a constant, which needs no division, agrees with the division.
#include <limits.h>
#include <stdlib.h>

#define CHECK(type, divisor, x) \
    do { \
        volatile type hidden = divisor, value = x; \
        if ((value % divisor == 0) != (value % hidden == 0)) abort(); \
    } while (0)
#define CHECK_ALL(type, x) CHECK(type, 3, x); CHECK(type, 10, x); CHECK(type, 12, x); CHECK(type, 49, x)

int main(void) {
    const long centres[] = {0, INT_MAX, LONG_MAX};
    for (int i = 0; i < 3; i++)
        for (int step = -200; step <= 200; step++) {
            unsigned long x = (unsigned long)centres[i] + step;
            CHECK_ALL(int, x);
            CHECK_ALL(unsigned, x);
            CHECK_ALL(long, x);
            CHECK_ALL(unsigned long, x);
        }
    return 0;
}
