// flags: -lm
/* A square root sets errno for a negative number, and raises nothing for a quiet NaN. */
#include "support/check.h"
#include <errno.h>
#include <fenv.h>
#include <math.h>
static volatile double input, output;
int main(void) {
    input = NAN;
    feclearexcept(FE_ALL_EXCEPT);
    errno = 0;
    output = sqrt(input);
    CHECK(!fetestexcept(FE_INVALID) && errno == 0 && isnan(output));
    input = -4;
    output = sqrt(input);
    CHECK(fetestexcept(FE_INVALID) && errno == EDOM && isnan(output));
}
