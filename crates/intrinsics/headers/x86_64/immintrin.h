#include <smmintrin.h>
#include <wmmintrin.h>
#include <x86gprintrin.h>

typedef float __m256 __attribute__((__vector_size__(32), __may_alias__));
typedef float __m256_u __attribute__((__vector_size__(32), __may_alias__, __aligned__(1)));
typedef double __m256d __attribute__((__vector_size__(32), __may_alias__));
typedef double __m256d_u __attribute__((__vector_size__(32), __may_alias__, __aligned__(1)));
typedef long long __m256i __attribute__((__vector_size__(32), __may_alias__));
typedef long long __m256i_u __attribute__((__vector_size__(32), __may_alias__, __aligned__(1)));
__brisk_lanes(32, 16, 8, 4)
typedef float __m512 __attribute__((__vector_size__(64), __may_alias__));
typedef float __m512_u __attribute__((__vector_size__(64), __may_alias__, __aligned__(1)));
typedef double __m512d __attribute__((__vector_size__(64), __may_alias__));
typedef double __m512d_u __attribute__((__vector_size__(64), __may_alias__, __aligned__(1)));
typedef long long __m512i __attribute__((__vector_size__(64), __may_alias__));
typedef long long __m512i_u __attribute__((__vector_size__(64), __may_alias__, __aligned__(1)));
__brisk_lanes(64, 32, 16, 8)
typedef short __m128bh __attribute__((__vector_size__(16), __may_alias__));
typedef short __m256bh __attribute__((__vector_size__(32), __may_alias__));
typedef short __m512bh __attribute__((__vector_size__(64), __may_alias__));
typedef _Float16 __m128h __attribute__((__vector_size__(16), __may_alias__));
typedef _Float16 __m256h __attribute__((__vector_size__(32), __may_alias__));
typedef _Float16 __m512h __attribute__((__vector_size__(64), __may_alias__));
typedef unsigned char __mmask8;
typedef unsigned short __mmask16;
typedef unsigned __mmask32;
typedef unsigned long long __mmask64;

#define _CMP_EQ_OQ 0
#define _CMP_LT_OS 1
#define _CMP_LE_OS 2
#define _CMP_UNORD_Q 3
#define _CMP_NEQ_UQ 4
#define _CMP_NLT_US 5
#define _CMP_NLE_US 6
#define _CMP_ORD_Q 7
#define _CMP_EQ_UQ 8
#define _CMP_NGE_US 9
#define _CMP_NGT_US 10
#define _CMP_FALSE_OQ 11
#define _CMP_NEQ_OQ 12
#define _CMP_GE_OS 13
#define _CMP_GT_OS 14
#define _CMP_TRUE_UQ 15
#define _CMP_EQ_OS 16
#define _CMP_LT_OQ 17
#define _CMP_LE_OQ 18
#define _CMP_UNORD_S 19
#define _CMP_NEQ_US 20
#define _CMP_NLT_UQ 21
#define _CMP_NLE_UQ 22
#define _CMP_ORD_S 23
#define _CMP_EQ_US 24
#define _CMP_NGE_UQ 25
#define _CMP_NGT_UQ 26
#define _CMP_FALSE_OS 27
#define _CMP_NEQ_OS 28
#define _CMP_GE_OQ 29
#define _CMP_GT_OQ 30
#define _CMP_TRUE_US 31

#define _MM_CMPINT_EQ 0
#define _MM_CMPINT_LT 1
#define _MM_CMPINT_LE 2
#define _MM_CMPINT_UNUSED 3
#define _MM_CMPINT_NE 4
#define _MM_CMPINT_NLT 5
#define _MM_CMPINT_GE 5
#define _MM_CMPINT_NLE 6
#define _MM_CMPINT_GT 6

enum { _MM_TERNLOG_A = 0xf0, _MM_TERNLOG_B = 0xcc, _MM_TERNLOG_C = 0xaa };
typedef enum { _MM_MANT_NORM_1_2, _MM_MANT_NORM_p5_2, _MM_MANT_NORM_p5_1, _MM_MANT_NORM_p75_1p5 } _MM_MANTISSA_NORM_ENUM;
typedef enum { _MM_MANT_SIGN_src, _MM_MANT_SIGN_zero, _MM_MANT_SIGN_nan } _MM_MANTISSA_SIGN_ENUM;

/* _MM_PERM_AAAA to _MM_PERM_DDDD, which count in base four. */
#define __brisk_last(start) start##A, start##B, start##C, start##D
#define __brisk_third(start) __brisk_last(start##A), __brisk_last(start##B), __brisk_last(start##C), __brisk_last(start##D)
#define __brisk_second(start) __brisk_third(start##A), __brisk_third(start##B), __brisk_third(start##C), __brisk_third(start##D)
typedef enum {
    __brisk_second(_MM_PERM_A), __brisk_second(_MM_PERM_B), __brisk_second(_MM_PERM_C), __brisk_second(_MM_PERM_D)
} _MM_PERM_ENUM;

#define __brisk_all_vectors \
    "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", \
    "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"

#define __brisk_with_lane(type, vector, lane, value) \
    __extension__({ type __brisk_copy = (type)vector; __brisk_copy[lane] = value; __brisk_copy; })

/* A gather clears its mask, and none of its three vectors may share a register. */
#define __brisk_gather(text, old, base, indexes, mask, scale) \
    __extension__({ \
        __auto_type __brisk_result = old; \
        __auto_type __brisk_mask = mask; \
        __asm__("%@" text " %1, (%2,%3,%c4), %0" : "+&x"(__brisk_result), "+&x"(__brisk_mask) : "r"(base), "x"(indexes), "i"(scale) : "memory"); \
        __brisk_result; \
    })
#define __brisk_gather_masked(text, old, mask, indexes, base, scale) \
    __extension__({ \
        __auto_type __brisk_result = old; \
        __asm__("%@kmovw %k1, %%k1; " text " (%2,%3,%c4), %0%{%%k1%}" : "+&x"(__brisk_result) : "r"(mask), "r"(base), "x"(indexes), "i"(scale) : "memory"); \
        __brisk_result; \
    })
#define __brisk_scatter(text, base, mask, indexes, values, scale) \
    __brisk_do("kmovw %k0, %%k1; " text " %4, (%1,%2,%c3)%{%%k1%}" : : "r"(mask), "r"(base), "x"(indexes), "i"(scale), "x"(values) : "memory")

/* A template whose instruction, between `head` and `tail`, names the rounding that the constant `mode` asks for. */
#define __brisk_sae(mode, head, tail) ".if " mode " & 8; " head "%{sae%}, " tail "; .else; " head tail "; .endif"
#define __brisk_round(mode, head, tail) \
    ".if " mode " & 4; " head tail \
    "; .elseif " mode " == 8; " head "%{rn-sae%}, " tail "; .elseif " mode " == 9; " head "%{rd-sae%}, " tail \
    "; .elseif " mode " == 10; " head "%{ru-sae%}, " tail "; .elseif " mode " == 11; " head "%{rz-sae%}, " tail \
    "; .else; .error \"incorrect rounding operand\"; .endif"

/* Combines the halves of a vector, then those of the result, down to a lane of 64 bits or, if `is_narrow`, of 32. */
#define __brisk_reduce(operation, type, lanes, is_narrow, vector) \
    __extension__({ \
        type __brisk_all = vector; \
        __brisk_all = _mm512_##operation((type)_mm512_alignr_epi32(__brisk_all, __brisk_all, 8), __brisk_all); \
        __brisk_all = _mm512_##operation((type)_mm512_alignr_epi32(__brisk_all, __brisk_all, 4), __brisk_all); \
        __brisk_all = _mm512_##operation((type)_mm512_shuffle_epi32(__brisk_all, 0x4e), __brisk_all); \
        if (is_narrow) __brisk_all = _mm512_##operation((type)_mm512_shuffle_epi32(__brisk_all, 0xb1), __brisk_all); \
        ((lanes)__brisk_all)[0]; \
    })

#define _mm_broadcastsi128_si256 _mm256_broadcastsi128_si256
