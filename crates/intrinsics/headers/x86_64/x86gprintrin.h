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
#define __brisk_parts(name) \
    __brisk_inline void _##name(void *__area, long long __parts) { __brisk_state(#name, __area, __parts); } \
    __brisk_inline void _##name##64(void *__area, long long __parts) { __brisk_state(#name "64", __area, __parts); }
__brisk_parts(xsave) __brisk_parts(xsavec) __brisk_parts(xsaveopt) __brisk_parts(xrstor)
#define _fxsave(area) __brisk_state("fxsave", (void *)(area), 0LL)
#define _fxsave64(area) __brisk_state("fxsave64", (void *)(area), 0LL)
#define _fxrstor(area) __brisk_state("fxrstor", (void *)(area), 0LL)
#define _fxrstor64(area) __brisk_state("fxrstor64", (void *)(area), 0LL)

/* The value of an instruction that reads the processor's state. Its register starts as `first`. */
#define __brisk_read(type, output, first, text) \
    __extension__({ type __brisk_value = first; __brisk_do(text : output(__brisk_value) : : "memory"); __brisk_value; })

#define _readfsbase_u64() __brisk_read(unsigned long long, "=r", 0, "rdfsbase %0")
#define _readgsbase_u64() __brisk_read(unsigned long long, "=r", 0, "rdgsbase %0")
#define _writefsbase_u64(base) __brisk_do("wrfsbase %0" : : "r"((unsigned long long)(base)) : "memory")
#define _writegsbase_u64(base) __brisk_do("wrgsbase %0" : : "r"((unsigned long long)(base)) : "memory")

/* Without a shadow stack, rdssp does nothing. */
#define _get_ssp() __brisk_read(unsigned long long, "+r", 0, "rdsspq %0")
#define _inc_ssp(count) __brisk_do("incsspq %0" : : "r"((unsigned long long)(unsigned)(count)) : "memory")

#define _XBEGIN_STARTED (~0u)
#define _XABORT_EXPLICIT 1
#define _XABORT_RETRY 2
#define _XABORT_CONFLICT 4
#define _XABORT_CAPACITY 8
#define _XABORT_DEBUG 16
#define _XABORT_NESTED 32
#define _XABORT_CODE(status) ((status) >> 24 & 255)
/* xbegin, with the next instruction as the place to go on from if the transaction aborts. */
#define _xbegin() __brisk_read(unsigned, "+a", _XBEGIN_STARTED, ".byte 0xc7, 0xf8, 0, 0, 0, 0")
#define _xend() __brisk_do("xend" : : : "memory")
#define _xabort(code) __brisk_do("xabort %0" : : "i"(code) : "memory")
#define _xtest() __brisk_read(int, "=@ccnz", 0, "xtest")

#define _rdtsc() __rdtsc()
#define _rdtscp(processor) __rdtscp(processor)
#define __pause() __brisk_do("pause" : : : "memory")
