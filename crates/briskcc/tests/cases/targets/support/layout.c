/* Numbers that the compilers of a target must agree on. One writes them into its assembly; with CHECKING, another reads them. */
#include <stdarg.h>
#include <stddef.h>

typedef char wide_vector __attribute__((vector_size(64)));
typedef short roomy __attribute__((aligned(8)));
#pragma pack(2)
struct limited_gap { char a; long : 7; char b; };
struct limited_field { char a; long b : 60; };
#pragma pack()
#if L'a' - L'b' < 0
enum { WIDE_CONSTANTS_ARE_SIGNED = 1 };
#else
enum { WIDE_CONSTANTS_ARE_SIGNED = 0 };
#endif

#define TYPE(...) SHOW(sizeof(__VA_ARGS__) * 1000 + __alignof__(__VA_ARGS__))
#ifdef CHECKING
#include "answers.h"
#define ANSWER(line) PASTE(ANSWER_, line)
#define PASTE(one, other) one##other
#define SHOW(...) _Static_assert((__VA_ARGS__) == ANSWER(__LINE__), #__VA_ARGS__);
#else
#define SHOW(...) __asm__("\n#define ANSWER_%c0 %c1" : : "i"(__LINE__), "i"((int)(__VA_ARGS__)));
#endif

void numbers(void) {
    TYPE(long double)
    TYPE(_Complex long double)
    TYPE(va_list)
    TYPE(__int128)
    TYPE(struct { char a; wide_vector b; })
    TYPE(struct { char a; int : 0; char b; })
    TYPE(struct { char a; long : 3; })
    TYPE(struct { char a; __int128 : 0; })
    TYPE(union { char a; int : 17; })
    TYPE(struct __attribute__((packed)) { char a; int : 0; char b; })
    TYPE(struct __attribute__((packed)) { char a; int : 5; char b; })
    TYPE(struct { char a : 3; short b : 14; long c : 40; })
    TYPE(struct { char a; } __attribute__((aligned)))
    TYPE(struct { unsigned a : 12; roomy b : 4; })
    TYPE(struct { short a; roomy b : 16; char c; })
    TYPE(struct limited_gap)
    TYPE(struct limited_field)
    TYPE(max_align_t)
    SHOW((char)-1 < 0)
    SHOW((wchar_t)-1 < 0)
    SHOW('\377' + 1)
    SHOW(L'\xffffffff' > 0)
    SHOW(WIDE_CONSTANTS_ARE_SIGNED)
    SHOW(_Generic(1.0 + 1.0L, long double: 1, default: 0))
}
