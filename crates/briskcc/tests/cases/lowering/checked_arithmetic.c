/* Checked arithmetic for every mix of types, against exact 128-bit arithmetic. */
#include "support/check.h"
typedef __int128 wide;
static volatile wide samples[] = {0, 1, -1, 2, 127, -128, 255, 46341, 0x7fffffff, -0x80000000LL, 0xffffffff,
                                  0x100000000, 0x7fffffffffffffff, -0x7fffffffffffffff - 1};
#define ONE(name, op, A, B, R) do { \
    A a = x; B b = y; R r; \
    wide exact = (unsigned __int128)(wide)a op (unsigned __int128)(wide)b; \
    int beyond = #op[0] == '*' && a > 0 && b > 0 && exact < 0; \
    CHECK(__builtin_##name##_overflow(a, b, &r) == (beyond || (wide)(R)exact != exact) && r == (R)exact); \
} while (0);
#define OPS(A, B, R) ONE(add, +, A, B, R) ONE(sub, -, A, B, R) ONE(mul, *, A, B, R)
#define RESULTS(A, B) OPS(A, B, signed char) OPS(A, B, int) OPS(A, B, unsigned) OPS(A, B, long) OPS(A, B, unsigned long) OPS(A, B, wide)
#define RIGHTS(A) RESULTS(A, int) RESULTS(A, unsigned) RESULTS(A, long) RESULTS(A, unsigned long)
static void check(wide x, wide y) { RIGHTS(int) RIGHTS(unsigned) RIGHTS(long) RIGHTS(unsigned long) }
int main(void) {
    for (unsigned i = 0; i < sizeof samples / sizeof *samples; i++)
        for (unsigned j = 0; j < sizeof samples / sizeof *samples; j++) check(samples[i], samples[j]);
}
