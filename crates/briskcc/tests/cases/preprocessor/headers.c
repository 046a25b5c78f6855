// flags: -ffreestanding
#include <float.h>
#include <iso646.h>
#include <limits.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdckdint.h>
#include <stddef.h>
#include <stdint.h>
#include <stdnoreturn.h>

_Static_assert(INT_MIN == -2147483648 and UINT_MAX == 4294967295 and LLONG_MAX == INT64_MAX, "limits");
_Static_assert(sizeof(INT64_C(1)) == 8 && UINT8_MAX == 255 && SIZE_MAX == (size_t)-1, "widths");
_Static_assert(alignof(max_align_t) == 16 && DBL_MANT_DIG == 53 && true, "types");

int main(void) {
    atomic_int count = 1;
    atomic_flag flag = ATOMIC_FLAG_INIT;
    int expected = 3;
    signed char small;
    atomic_fetch_add(&count, 2);
    if (!atomic_compare_exchange_strong(&count, &expected, 7) || atomic_exchange(&count, 8) != 7)
        return 1;
    if (atomic_load(&count) != 8 || atomic_flag_test_and_set(&flag) || !atomic_flag_test_and_set(&flag))
        return 2;
    if (!ckd_add(&small, 100, 100) || ckd_mul(&small, -8, 16))
        return 3;
    return 1 + DBL_EPSILON > 1 && FLT_MAX > 3e38f ? 0 : 4;
}
