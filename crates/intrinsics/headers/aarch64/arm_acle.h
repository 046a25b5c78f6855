/* The scalar intrinsics of the Arm C Language Extensions: checksums, bit operations, barriers and hints. */
#include <stdint.h>

#define __acle_inline extern __inline __attribute__((__gnu_inline__, __always_inline__))

#define __acle_checksum(name, instruction, type, width) \
    __acle_inline __attribute__((__target__("+crc"))) uint32_t name(uint32_t __sum, type __data) { \
        __asm__(instruction " %w0, %w1, %" width "2" : "=r"(__sum) : "r"(__sum), "r"(__data)); \
        return __sum; \
    }
__acle_checksum(__crc32b, "crc32b", uint8_t, "w")
__acle_checksum(__crc32h, "crc32h", uint16_t, "w")
__acle_checksum(__crc32w, "crc32w", uint32_t, "w")
__acle_checksum(__crc32d, "crc32x", uint64_t, "x")
__acle_checksum(__crc32cb, "crc32cb", uint8_t, "w")
__acle_checksum(__crc32ch, "crc32ch", uint16_t, "w")
__acle_checksum(__crc32cw, "crc32cw", uint32_t, "w")
__acle_checksum(__crc32cd, "crc32cx", uint64_t, "x")

#define __acle_unary(name, instruction, result, type, width) \
    __acle_inline result name(type __value) { \
        __asm__(instruction " %" width "0, %" width "1" : "=r"(__value) : "r"(__value)); \
        return __value; \
    }
#define __acle_bits(suffix, type, width) \
    __acle_unary(__clz##suffix, "clz", unsigned, type, width) \
    __acle_unary(__cls##suffix, "cls", unsigned, type, width) \
    __acle_unary(__rbit##suffix, "rbit", type, type, width) \
    __acle_unary(__rev##suffix, "rev", type, type, width) \
    __acle_unary(__rev16##suffix, "rev16", type, type, width) \
    __acle_inline type __ror##suffix(type __value, uint32_t __count) { \
        return __value >> __count % (8 * sizeof __value) | __value << -__count % (8 * sizeof __value); \
    }
__acle_bits(, uint32_t, "w")
__acle_bits(l, unsigned long, "x")
__acle_bits(ll, uint64_t, "x")

#define __acle_barrier(instruction, kind) __extension__({ __asm__ __volatile__(instruction " %0" : : "i"(kind) : "memory"); })
#define __dmb(kind) __acle_barrier("dmb", kind)
#define __dsb(kind) __acle_barrier("dsb", kind)
#define __isb(kind) __acle_barrier("isb", kind)
#define __nop() __extension__({ __asm__ __volatile__("nop"); })
#define __yield() __extension__({ __asm__ __volatile__("yield"); })
#define __wfe() __extension__({ __asm__ __volatile__("wfe"); })
#define __sev() __extension__({ __asm__ __volatile__("sev"); })
#define __sevl() __extension__({ __asm__ __volatile__("sevl"); })
