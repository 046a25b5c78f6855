#include <xmmintrin.h>

#define _MM_SHUFFLE2(y, x) (((y) << 1) | (x))

/* A shift takes its count as an immediate if it can, and otherwise from a vector. */
#define __brisk_shift(type, text, place, a, count) \
    (__builtin_constant_p(count) ? __brisk_asm(type, "=x", text, place(a), "i"((unsigned)count < 255 ? count : 255)) \
                                 : __brisk_asm(type, "=x", text, place(a), "x"(_mm_cvtsi32_si128(count))))
