// Conversions and comparisons that x86-64 has no instruction for agree with those through wider types.
#include "support/check.h"

#define CONVERSIONS(type)                                                           \
    {                                                                               \
        type value = (type)bits;                                                    \
        CHECK(value == (type)(__int128)bits && value == (type)(_Float128)bits);     \
        CHECK((type)(uint32_t)bits == (type)(int64_t)(uint32_t)bits);               \
        CHECK((type)(int)bits == (type)(__int128)(int)bits);                        \
        CHECK(value >= 0x1p64 || (uint64_t)value == (unsigned __int128)value);      \
        CHECK((uint32_t)(value / 0x1p33f) == (int64_t)(value / 0x1p33f));           \
        CHECK((int)(-value / 0x1p34f) == -(__int128)(value / 0x1p34f));             \
    }

#define ORDERS(type)                                                                                   \
    for (int i = 0; i < 4; i++)                                                                        \
        for (int j = 0; j < 4; j++) {                                                                  \
            static volatile type values[] = {-1.5, 0, 2, __builtin_nan("")};                           \
            type a = values[i], b = values[j];                                                         \
            int ordered = i < 3 && j < 3;                                                              \
            CHECK((a < b) == (ordered && i < j) && (a <= b) == (ordered && i <= j));                   \
            CHECK((a > b) == (ordered && i > j) && (a >= b) == (ordered && i >= j));                   \
            CHECK((a == b) == (ordered && i == j) && (a != b) == (!ordered || i != j));                \
            CHECK((a == b ? i : 9) == (ordered && i == j ? i : 9) && (a != a) == (i == 3));            \
            CHECK(__builtin_isunordered(a, b) == !ordered);                                            \
            type least = a < b ? a : b, chosen = i & 1 ? a : -b;                                       \
            CHECK(j == 3 ? least != least : least == values[ordered && i < j ? i : j]);                \
            CHECK(!ordered || (chosen == (i & 1 ? values[i] : 0 - values[j]) && a * b - a == a * (b - 1))); \
        }

int main(void) {
    for (int round = 0; round < 2000; round++) {
        uint64_t bits = next();
        CONVERSIONS(float) CONVERSIONS(double) CONVERSIONS(long double) CONVERSIONS(_Float128)
    }
    ORDERS(float) ORDERS(double) ORDERS(long double) ORDERS(_Float128) ORDERS(_Float16)
}
