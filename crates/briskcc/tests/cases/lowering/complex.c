// flags: -lm
/* Complex arithmetic in each type, with the infinities and signed zeros of Annex G. */
#include "support/check.h"
#include <complex.h>
#include <math.h>
#define ARITHMETIC(T) do { \
    volatile T _Complex a = 3 + 4 * I, b = 1 - 2 * I, d = 1 + I; \
    CHECK(a * b == 11 - 2 * I && a * d / d == a && a - b == 2 + 6 * I && -a == -3 - 4 * I); \
    T _Complex c = a; \
    CHECK((c *= 2) == 6 + 8 * I && c++ == 6 + 8 * I && c == 7 + 8 * I && ~c == 7 - 8 * I && (T)c == 7); \
} while (0);
int main(void) {
    ARITHMETIC(float) ARITHMETIC(double) ARITHMETIC(long double) ARITHMETIC(int)
    volatile double _Complex huge = CMPLX(INFINITY, NAN), minus_zero = CMPLX(1, -0.0);
    volatile double two = 2;
    CHECK(isinf(creal(huge * huge)) && signbit(cimag(minus_zero + two)));
}
