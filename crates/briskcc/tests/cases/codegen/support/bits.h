/* Bit operations, and the patterns that have instructions of their own, agree with loops over bits. */
#include "check.h"

static int bit(uint64_t value, int n) { return n >= 0 && n < 64 && (value & (uint64_t)1 << n); }

#define BITS(expression, width, each)                            \
    {                                                            \
        uint64_t result = (expression);                          \
        for (int i = 0; i < width; i++)                          \
            CHECK(bit(result, i) == (each));                     \
    }
#define WIDTH(type, width)                                                                  \
    NOINLINE static void test_##width(type a, type b, unsigned n, type *place) {            \
        BITS((type)(a << n % width | a >> -n % width), width, bit(a, (i - n) % width))      \
        BITS((type)(a >> n % width | a << -n % width), width, bit(a, (i + n) % width))      \
        BITS((type)(a << 3 | a >> (width - 3)), width, bit(a, (i + width - 3) % width))     \
        BITS((type)(a >> n % width), 64, bit(a, i + n % width))                             \
        BITS((type)(~a & b), 64, !bit(a, i) && bit(b, i))                                   \
        CHECK((a >> n % width & 1 ? 5 : 7) == (bit(a, n % width) ? 5 : 7));                 \
        *place = a;                                                                         \
        CHECK(!(*place & (type)1 << (width - 1)) == !bit(a, width - 1));                    \
        CHECK(!(*place & 0x81 << (width - 8) % 16) == !(bit(a, (width - 8) % 16) || bit(a, (width - 8) % 16 + 7))); \
        *place += b, *place ^= 0x55, *place -= a < b;                                       \
        CHECK(*place == (type)(((a + b) ^ 0x55) - (a < b ? 1 : 0)));                        \
        volatile uint64_t unknown[] = {3, 10, 25, 45, 72, -7};                              \
        CHECK(a * 3ul == a * unknown[0] && a * 10ul == a * unknown[1] && a * 25ul == a * unknown[2]); \
        CHECK(a * 45ul == a * unknown[3] && a * 72ul == a * unknown[4] && a * -7ul == a * unknown[5]); \
    }
WIDTH(uint8_t, 8) WIDTH(uint16_t, 16) WIDTH(uint32_t, 32) WIDTH(uint64_t, 64)

int main(void) {
    for (int round = 0; round < 2000; round++) {
        uint64_t a = next(), b = next(), wide;
        uint32_t word;
        uint16_t half;
        uint8_t byte;
        test_8(a, b, round, &byte), test_16(a, b, round, &half), test_32(a, b, round, &word), test_64(a, b, round, &wide);
        int ones = 0, low_ones = 0, lowest = -1, highest = -1;
        for (int i = 0; i < 64; i++)
            if (bit(a, i))
                ones++, low_ones += i < 32, highest = i, lowest = lowest < 0 ? i : lowest;
        CHECK(__builtin_popcountl(a) == ones && __builtin_popcount(a) == low_ones);
        CHECK(!a || (__builtin_clzl(a) == 63 - highest && __builtin_ctzl(a) == lowest));
        BITS(__builtin_bswap64(a), 64, bit(a, i ^ 56)) BITS(__builtin_bswap16(a), 16, bit(a, i ^ 8))
        int64_t sum, overflowed;
        overflowed = __builtin_add_overflow((int64_t)a, (int64_t)b, &sum);
        CHECK(overflowed == ((__int128)(int64_t)a + (int64_t)b != sum));
        overflowed = __builtin_sub_overflow((int64_t)a, (int64_t)b, &sum);
        CHECK(overflowed == ((__int128)(int64_t)a - (int64_t)b != sum));
        overflowed = __builtin_mul_overflow((int64_t)a, (int64_t)b, &sum);
        CHECK(overflowed == ((__int128)(int64_t)a * (int64_t)b != sum));
        overflowed = __builtin_mul_overflow(a, b, &wide);
        CHECK(overflowed == ((unsigned __int128)a * b != wide));
    }
}
