// 128-bit arithmetic agrees with the same arithmetic done a bit at a time.
#include "support/check.h"

typedef unsigned __int128 u128;
typedef __int128 i128;
typedef union { u128 whole; uint8_t bytes[16]; uint64_t halves[2]; } wide;

static int bit(u128 value, int n) { return (wide){value}.bytes[n / 8] >> n % 8 & 1; }
static void set(wide *value, int n, int to) { value->bytes[n / 8] |= to << n % 8; }
static int same(u128 a, u128 b) { return !memcmp(&a, &b, 16); }

static u128 add(u128 a, u128 b) {
    wide sum = {0};
    for (int n = 0, carry = 0; n < 128; n++, carry >>= 1)
        set(&sum, n, (carry += bit(a, n) + bit(b, n)) & 1);
    return sum.whole;
}

static u128 shift(u128 a, int left, int fill) {
    wide result = {0};
    for (int n = 0; n < 128; n++)
        set(&result, n, n < left ? 0 : n - left > 127 ? fill : bit(a, n - left));
    return result.whole;
}

static u128 multiply(u128 a, u128 b) {
    u128 product = 0;
    for (int n = 0; n < 128; n++)
        product = bit(b, n) ? product + (a << n) : product;
    return product;
}

static int below(u128 a, u128 b, int is_signed) {
    for (int n = 127; n >= 0; n--)
        if (bit(a, n) != bit(b, n))
            return bit(is_signed && n == 127 ? a : b, n);
    return 0;
}

#define SHIFTS(n)                                \
    CHECK(same(a << (n), shift(a, (n), 0)));     \
    CHECK(same(a >> (n), shift(a, -(n), 0)));    \
    CHECK(same((i128)a >> (n), shift(a, -(n), bit(a, 127))));

int main(void) {
    for (int round = 0; round < 400; round++) {
        wide x = {.halves = {next(), round % 5 ? next() : 0}}, y = {.halves = {next(), round % 3 ? next() : x.halves[1]}};
        u128 a = x.whole, b = y.whole;
        CHECK(same(a + b, add(a, b)) && same(add(a - b, b), a) && same(add(-a, a), 0) && same(add(~a, 1), -a));
        CHECK(same(a * b, multiply(a, b)));
        CHECK(same((u128)(uint64_t)a * (uint64_t)b, multiply((uint64_t)a, (uint64_t)b)));
        CHECK(same((i128)(int64_t)a * (int64_t)b, multiply((int64_t)a, (int64_t)b)));
        CHECK(same((i128)(int)a * -5, multiply((int)a, -5)));
        CHECK((a < b) == below(a, b, 0) && (a >= b) == !below(a, b, 0) && (a > b) == below(b, a, 0));
        CHECK(((i128)a <= (i128)b) == !below(b, a, 1) && ((i128)a < 0) == bit(a, 127) && (a == b) == same(a, b));
        SHIFTS(round % 128) SHIFTS(0) SHIFTS(1) SHIFTS(63) SHIFTS(64) SHIFTS(65) SHIFTS(127)
        CHECK(!b || (same(a / b * b + a % b, a) && a % b < b));
        CHECK(same(a / 16, a >> 4) && same(a % ((u128)1 << 70), a << 58 >> 58));
        CHECK(same((i128)a / 1000 * 1000 + (i128)a % 1000, a));
    }
}
