// It links without -lm. The expected values are gcc's.
#include <math.h>

static const double pi = 4 * atan(1), ln2 = log(2), kilo = pow(10, 3), half = __builtin_sin(M_PI / 6);
static float root = cbrtf(2), whole = roundf(2.5f);
static int table[] = {exp2(10), fmax(3, 7), ldexp(3, 4)};

int main(void) {
    static double far = cos(1e22);
    return !(pi == M_PI && ln2 == M_LN2 && kilo == 1000 && half == 0x1.fffffffffffffp-2 && root == 0x1.428a30p0f && whole == 3
             && far == 0x1.0be2cef01c8f4p-1 && table[0] == 1024 && table[1] == 7 && table[2] == 48);
}
