/* What the intrinsics headers are written with. In a template, `%v` is `v` and `%d0` is operand 0 twice where
   the function may use AVX, so one definition gives the SSE or the VEX form of an instruction. One that starts
   with `%@` is in AT&T syntax whatever `-masm` says. */

#define __brisk_inline extern __inline __attribute__((__gnu_inline__, __always_inline__))
#define __brisk_inline_for(name) extern __inline __attribute__((__gnu_inline__, __always_inline__, __target__(#name)))

/* A call of one of these does nothing, and is an error in a function that may not use the extension. An
   intrinsic that is a macro starts with one. */
__brisk_inline_for(ssse3) void __brisk_needs_ssse3(void) {}
__brisk_inline_for(sse4.1) void __brisk_needs_sse4_1(void) {}
__brisk_inline_for(sse4a) void __brisk_needs_sse4a(void) {}
__brisk_inline_for(aes) void __brisk_needs_aes(void) {}
__brisk_inline_for(pclmul) void __brisk_needs_pclmul(void) {}
__brisk_inline_for(avx) void __brisk_needs_avx(void) {}
__brisk_inline_for(avx512f) void __brisk_needs_avx512f(void) {}

/* The value of an instruction, and an instruction that is run for its effect. */
#define __brisk_asm(type, output, text, ...) \
    __extension__({ type __brisk_result; __asm__("%@" text : output(__brisk_result) : __VA_ARGS__); __brisk_result; })
#define __brisk_do(...) __extension__({ __asm__ __volatile__("%@" __VA_ARGS__); })

/* As much as any instruction reads or writes, of any type and at any address. */
typedef struct __attribute__((__may_alias__)) { char __bytes[64]; } __brisk_bytes;
typedef unsigned short __brisk_short __attribute__((__may_alias__, __aligned__(1)));
typedef float __brisk_float __attribute__((__may_alias__, __aligned__(1)));
typedef double __brisk_double __attribute__((__may_alias__, __aligned__(1)));

/* The vectors of one length, such as __v4si, given how many lanes of 1, 2, 4 and 8 bytes they have. */
#define __brisk_lanes(bytes, words, doublewords, quadwords) \
    typedef char __v##bytes##qi __attribute__((__vector_size__(bytes))); \
    typedef signed char __v##bytes##qs __attribute__((__vector_size__(bytes))); \
    typedef unsigned char __v##bytes##qu __attribute__((__vector_size__(bytes))); \
    typedef short __v##words##hi __attribute__((__vector_size__(bytes))); \
    typedef unsigned short __v##words##hu __attribute__((__vector_size__(bytes))); \
    typedef int __v##doublewords##si __attribute__((__vector_size__(bytes))); \
    typedef unsigned __v##doublewords##su __attribute__((__vector_size__(bytes))); \
    typedef float __v##doublewords##sf __attribute__((__vector_size__(bytes))); \
    typedef long long __v##quadwords##di __attribute__((__vector_size__(bytes))); \
    typedef unsigned long long __v##quadwords##du __attribute__((__vector_size__(bytes))); \
    typedef double __v##quadwords##df __attribute__((__vector_size__(bytes)));
