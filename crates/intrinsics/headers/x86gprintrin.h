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

#define _rdtsc() __rdtsc()
#define _rdtscp(processor) __rdtscp(processor)
#define __pause() __brisk_do("pause" : : : "memory")
