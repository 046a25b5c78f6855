/* The types of literals, promotions, conditionals and composites. */
// flags: -w
#include <stddef.h>
#include "support/check.h"

enum small { A, B };
enum negative { C = -1 };
enum wide { D = 1, E = 0x100000000 };
enum __attribute__((packed)) tiny { F = 200 };
struct bits { unsigned narrow : 3, full : 32; unsigned long wide : 40; _Bool flag : 1; long small : 9; };
extern int table[];
int table[3];
int (*takes)(int (*)[], double (*)[2]);
int (*takes)(int (*)[4], double (*)[]);
typedef int word __attribute__((mode(DI)));
typedef short name;

int main(void) {
    struct bits bits = {7, 1, 0xffffffffff, 2, -3};
    const int *constant = 0;
    volatile void *opaque = 0;
    CHECK(HAS_TYPE(2147483647, int) && HAS_TYPE(2147483648, long) && HAS_TYPE(0x80000000, unsigned));
    CHECK(HAS_TYPE(0x8000000000000000, unsigned long) && HAS_TYPE(1ull, unsigned long long) && HAS_TYPE('a', int));
    CHECK(HAS_TYPE(1ul + 1ll, unsigned long long) && HAS_TYPE(1u + 1l, long) && HAS_TYPE((short)1 << 1l, int));
    CHECK(HAS_TYPE(1.0f + 1l, float) && HAS_TYPE(1.0f32 + 1.0f, _Float32) && HAS_TYPE(1.0L + 1.0f128, _Float128));
    CHECK(HAS_TYPE((enum small)A, unsigned) && HAS_TYPE((enum negative)C, int) && sizeof(enum wide) == 8 && sizeof(enum tiny) == 1);
    CHECK(HAS_TYPE(bits.narrow + 0, int) && HAS_TYPE(bits.full + 0, unsigned) && HAS_TYPE(bits.small + 0, int));
    CHECK(bits.flag == 1 && (bits.narrow = 9) == 1 && bits.narrow-- - 2 < 0 && bits.wide + 1 == 0 && bits.small == -3);
    CHECK(HAS_TYPE(1 ? constant : opaque, const volatile void *) && HAS_TYPE(1 ? constant : NULL, const int *));
    CHECK(HAS_TYPE(1 ? (void *)(bits.full * 0l) : constant, const void *));
    CHECK(sizeof table == 12 && HAS_TYPE(takes, int (*)(int (*)[4], double (*)[2])) && !HAS_TYPE(takes, int (*)(int (*)[5], double (*)[2])));
    CHECK(HAS_TYPE(u"a"[0], unsigned short) && sizeof(L"ab" "c") == 16 && !HAS_TYPE("a"[0], signed char) && sizeof(word) == 8);
    {
        name name = 3;
        CHECK(sizeof(name) == 2 && (name) * 2 == 6);
    }
    if (sizeof(enum { A = 5 })) CHECK(A == 5);
    CHECK(A == 0);
name:
    return 0;
}
