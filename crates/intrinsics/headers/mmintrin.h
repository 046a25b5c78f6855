#include <brisk_intrinsics.h>

typedef int __m64 __attribute__((__vector_size__(8), __may_alias__));
typedef int __m64_u __attribute__((__vector_size__(8), __may_alias__, __aligned__(1)));
__brisk_lanes(8, 4, 2, 1)

/* Runs an instruction on one register that holds both operands. */
#define __brisk_on_both(text, a, b) __brisk_asm(__m64, "=x", "%vpunpcklqdq %2, %d0; " text " %0, %d0", "0"(a), "x"(b))

#define _m_empty _mm_empty
#define _m_from_int _mm_cvtsi32_si64
#define _m_from_int64 _mm_cvtsi64_m64
#define _m_to_int _mm_cvtsi64_si32
#define _m_to_int64 _mm_cvtm64_si64
