// Tables, bit tests and searches choose as a chain of comparisons does.
#include "support/check.h"

#define AS_CASE(low, high, result) case low ... high: return result;
#define AS_IF(low, high, result) if (value >= low && value <= high) return result;
#define AS_PROBES(low, high, result) low, high,
#define ONE(X, value, result) X(value, value, result)
#define TEST(name, type, CASES)                                                       \
    NOINLINE static int name(type value) { switch (value) { CASES(AS_CASE) } return -1; } \
    static int name##_slowly(type value) { CASES(AS_IF) return -1; }                  \
    static void test_##name(void) {                                                   \
        static const type probes[] = {0, CASES(AS_PROBES)};                           \
        for (size_t i = 0; i < COUNT(probes); i++)                                    \
            for (int offset = -70; offset <= 70; offset++)                            \
                CHECK(name((uint64_t)probes[i] + offset) == name##_slowly((uint64_t)probes[i] + offset)); \
    }

#define DENSE(X) ONE(X, 2, 1) ONE(X, 3, 7) X(5, 8, 3) ONE(X, 9, 4) ONE(X, 11, 5) ONE(X, 12, 9)
#define MIXED(X) ONE(X, INT32_MIN, 0) X(-900, -800, 1) DENSE(X) ONE(X, 1000, 2) ONE(X, 5000, 3) ONE(X, 5001, 4) \
                 ONE(X, 5003, 5) ONE(X, 5004, 6) ONE(X, 5009, 7) ONE(X, 70000, 8) X(INT32_MAX - 3, INT32_MAX, 9)
#define HIGH(X) DENSE(X) X(0x7ffffffeu, 0x80000001u, 1) ONE(X, 0xfffffff0u, 2) ONE(X, 0xffffffffu, 3)
#define LONG(X) X(INT64_MIN, INT64_MIN + 2, 1) ONE(X, -(1L << 40), 2) DENSE(X) X(1L << 32, 1L << 50, 4) ONE(X, INT64_MAX, 5)
TEST(dense, unsigned char, DENSE)
TEST(mixed, int, MIXED)
TEST(high, unsigned, HIGH)
TEST(wide, int64_t, LONG)

NOINLINE static int kind(int c) {
    switch (c) {
    case ' ': case '\t': case '\n': case '\r': return 1;
    case '0' ... '7': case '?': return 2;
    case 200: case 203: case 230: case 263: return 3;
    default: return 0;
    }
}

int main(void) {
    test_dense(), test_mixed(), test_high(), test_wide();
    for (int c = -300; c < 600; c++) {
        int is_space = c > 0 && c < 128 && strchr(" \t\n\r", c), is_digit = (c >= '0' && c <= '7') || c == '?';
        CHECK(kind(c) == (is_space ? 1 : is_digit ? 2 : c == 200 || c == 203 || c == 230 || c == 263 ? 3 : 0));
    }
}
