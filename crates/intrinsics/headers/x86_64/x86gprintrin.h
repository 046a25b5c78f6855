#include <brisk_intrinsics.h>

/* Adding 255 to a byte carries unless it is zero. */
#define __brisk_with_carry(text, carry, a, b, sum) \
    __extension__({ \
        unsigned char __brisk_carry; \
        __asm__("%@addb $255, %1; " text " %3, %2" : "=@ccc"(__brisk_carry), "+&r"(carry), "+&r"(a) : "r"(b)); \
        *sum = a; \
        __brisk_carry; \
    })

#define __brisk_random(name, text, type) \
    __brisk_inline int name(type *__value) { \
        int __is_ready; \
        __asm__ __volatile__(text " %1" : "=@ccc"(__is_ready), "=r"(*__value)); \
        return __is_ready; \
    }
__brisk_random(_rdrand16_step, "rdrand", unsigned short)
__brisk_random(_rdrand32_step, "rdrand", unsigned)
__brisk_random(_rdrand64_step, "rdrand", unsigned long long)
__brisk_random(_rdseed16_step, "rdseed", unsigned short)
__brisk_random(_rdseed32_step, "rdseed", unsigned)
__brisk_random(_rdseed64_step, "rdseed", unsigned long long)

__brisk_inline unsigned long long __rdtsc(void) {
    unsigned __low, __high;
    __asm__ __volatile__("rdtsc" : "=a"(__low), "=d"(__high));
    return (unsigned long long)__high << 32 | __low;
}

__brisk_inline unsigned long long __rdtscp(unsigned *__processor) {
    unsigned __low, __high;
    __asm__ __volatile__("rdtscp" : "=a"(__low), "=d"(__high), "=c"(*__processor));
    return (unsigned long long)__high << 32 | __low;
}

__brisk_inline long long _xgetbv(unsigned __number) {
    unsigned __low, __high;
    __asm__ __volatile__("xgetbv" : "=a"(__low), "=d"(__high) : "c"(__number));
    return (long long)((unsigned long long)__high << 32 | __low);
}

#define __brisk_state(text, area, parts) \
    __brisk_do(text " (%0)" : : "r"(area), "a"((unsigned)parts), "d"((unsigned)(parts >> 32)) : "memory")
__brisk_inline void _xsave(void *__area, long long __parts) { __brisk_state("xsave", __area, __parts); }
__brisk_inline void _xsave64(void *__area, long long __parts) { __brisk_state("xsave64", __area, __parts); }
#define _fxsave(area) __brisk_state("fxsave", (void *)(area), 0LL)
#define _fxsave64(area) __brisk_state("fxsave64", (void *)(area), 0LL)

#define _rdtsc() __rdtsc()
#define _rdtscp(processor) __rdtscp(processor)
#define __pause() __brisk_do("pause" : : : "memory")
