/* Each expression is computed by the front end, by the optimizer and by the machine. All must agree. */
// levels: -O0 -O2
#include "../lowering/support/check.h"
#define SAME(x, y) ((x) == (y) ? (x) != 0 || 1.0 / (x) == 1.0 / (y) : (x) != (x) && (y) != (y))
#define TRY(type, left, right, formula) { \
    static const typeof(formula((type)1, (type)1)) early = formula((type)(left), (type)(right)); \
    type a = left, b = right; \
    volatile type x = left, y = right; \
    volatile typeof(early) late = formula(a, b), computed = formula(x, y), stored = early; \
    CHECK(SAME(stored, computed) && SAME(late, computed)); \
}
#define SUM(a, b) (typeof(a))((a) + (b))
#define DIFFERENCE(a, b) (typeof(a))((a) - (b))
#define PRODUCT(a, b) (typeof(a))((a) * (b))
#define QUOTIENT(a, b) (typeof(a))((a) / (b))
#define REMAINDER(a, b) (a) % (b)
#define ORDER(a, b) ((a) < (b)) + 2 * ((a) >= (b)) + 4 * ((a) == (b))
#define SHIFTED(a, b) (a) >> ((b) & 7)
#define HALF(a, b) (_Float16)(a)
#define SINGLE(a, b) (float)(a)
#define EXTENDED(a, b) (long double)(b)
#define ANY(type, a, b) TRY(type, a, b, QUOTIENT) TRY(type, a, b, ORDER) TRY(type, a, b, SINGLE) TRY(type, a, b, EXTENDED)
#define REAL(type, a, b) ANY(type, a, b) TRY(type, a, b, SUM) TRY(type, a, b, DIFFERENCE) TRY(type, a, b, PRODUCT) TRY(type, a, b, HALF)
#define WHOLE(type, a, b) ANY(type, a, b) TRY(type, a, b, REMAINDER) TRY(type, a, b, SHIFTED)
#define REALS(name, type) static void name(void) { \
    REAL(type, 0.1L, 3) REAL(type, -0.0, 0.0) REAL(type, 0x1.0020000000000002p0L, 0x1p-11) \
    REAL(type, 0x1p-1070, 0x1.8p-23) REAL(type, 65519.999L, -1e300) REAL(type, __builtin_inf(), __builtin_nan("")) \
}
#define WHOLES(name, type) static void name(void) { \
    WHOLE(type, -77, 5) WHOLE(type, 0x8000008000000001, -3) WHOLE(type, (__int128)-12345 * 0x7fffffffffffffff, 0x1000001) \
}
REALS(halves, _Float16) REALS(singles, float) REALS(doubles, double) REALS(extended, long double) REALS(quads, _Float128)
WHOLES(bytes, signed char) WHOLES(words, unsigned) WHOLES(longs, long) WHOLES(sizes, unsigned long)
WHOLES(wide, __int128) WHOLES(unsigned_wide, unsigned __int128) WHOLES(odd, _BitInt(77))
int main(void) {
    halves(), singles(), doubles(), extended(), quads();
    bytes(), words(), longs(), sizes(), wide(), unsigned_wide(), odd();
}
