// Division by a constant agrees with the divide instruction.
#include "support/check.h"

#define BY(type, divisor)                                            \
    {                                                                \
        volatile type unknown = (type)(divisor);                     \
        type n = (type)bits, near = (type)(n / unknown * unknown);   \
        CHECK(n / (type)(divisor) == n / unknown);                   \
        CHECK(n % (type)(divisor) == n % unknown);                   \
        CHECK(near / (type)(divisor) == near / unknown);             \
    }
#define ALL(d) BY(int32_t, d) BY(int32_t, -(d)) BY(uint32_t, d) BY(uint32_t, -(d)) \
               BY(int64_t, d) BY(int64_t, -(d)) BY(uint64_t, d) BY(uint64_t, -(d)) BY(uint8_t, d | 1) BY(int16_t, d | 1)

struct odd { char bytes[56]; } odds[100];

int main(void) {
    for (int round = 0; round < 3000; round++) {
        uint64_t bits = next();
        ALL(2) ALL(3) ALL(6) ALL(7) ALL(10) ALL(14) ALL(16) ALL(19) ALL(641) ALL(1000000007) ALL(0x7fffffff)
        BY(int32_t, 1) BY(uint64_t, 1) BY(int32_t, INT32_MIN) BY(int64_t, INT64_MIN) BY(uint32_t, 0x80000000u)
        BY(int64_t, INT64_MAX) BY(uint64_t, INT64_MAX) BY(uint64_t, 10000000000000000000u) BY(int64_t, 1000000000000)
        volatile int from = bits % 100, to = (bits >> 32) % 100;
        CHECK(&odds[to] - &odds[from] == to - from);
    }
}
