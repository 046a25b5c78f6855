/* Advanced SIMD (ACLE). Every intrinsic is a macro, so that it costs almost nothing until it is used. It
   gathers its arguments in a structure, which converts and counts them as a call would. */
#include <brisk_extensions.h>
#include <stdint.h>

typedef __fp16 float16_t;
typedef float float32_t;
typedef double float64_t;
typedef uint8_t poly8_t;
typedef uint16_t poly16_t;
typedef uint64_t poly64_t;
typedef __uint128_t poly128_t;

/* Follows the last argument, so that one too few is an error. */
typedef struct {} __neon_end;
#define __neon_at(type, address) (((struct __attribute__((__packed__, __may_alias__)) { type __value; } *)(address))->__value)
/* As much as any instruction reads or writes. */
typedef struct __attribute__((__may_alias__)) { char __bytes[64]; } __neon_bytes;
/* A lane's number may be a parameter that inlining makes a constant. */
#define __neon_lane(number, count) \
    (__extension__ sizeof(struct { _Static_assert((unsigned)__builtin_choose_expr(__builtin_constant_p(number), \
        number, 0) < count, "the lane is out of range"); }) + (number))

#define vreinterpretq_p128_u8(...) ((poly128_t)(__VA_ARGS__))
#define vreinterpretq_p128_u64(...) ((poly128_t)(__VA_ARGS__))
#define vreinterpretq_p128_p64(...) ((poly128_t)(__VA_ARGS__))
#define vreinterpretq_u8_p128(...) ((uint8x16_t)(poly128_t)(__VA_ARGS__))
#define vreinterpretq_u32_p128(...) ((uint32x4_t)(poly128_t)(__VA_ARGS__))
#define vreinterpretq_u64_p128(...) ((uint64x2_t)(poly128_t)(__VA_ARGS__))
#define vreinterpretq_p64_p128(...) ((poly64x2_t)(poly128_t)(__VA_ARGS__))

