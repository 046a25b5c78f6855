/* Each vector operation agrees with the scalar one on every lane. */
#include "check.h"

#define LANES(vector, scalar)                                 \
    {                                                         \
        __typeof__(vector) result = (vector);                 \
        for (int i = 0; i < count; i++)                       \
            CHECK(result[i] == (__typeof__(result[0]))(scalar)); \
    }
#define BINARY(op) LANES(a op b, (wide)a[i] op b[i])
#define ORDER(op) LANES(a op b, -(a[i] op b[i]))
#define COMMON(lane, make)                                                  \
    typedef lane vector __attribute__((vector_size(SIZE)));                 \
    enum { count = SIZE / sizeof(lane) };                                   \
    vector a, b;                                                            \
    for (int i = 0; i < count; i++)                                         \
        a[i] = make, b[i] = next() % 4 ? make : a[i];                       \
    BINARY(+) BINARY(-) BINARY(*) LANES(-a, -(wide)a[i]) LANES(a + b[1], (wide)a[i] + b[1]) \
    ORDER(==) ORDER(!=) ORDER(<) ORDER(<=) ORDER(>) ORDER(>=)
#define INTEGERS(lane)                                                      \
    NOINLINE static void test_##lane(int n) {                               \
        typedef uint64_t wide;                                              \
        COMMON(lane, next()) BINARY(&) BINARY(|) BINARY(^) LANES(~a, ~a[i]) \
        LANES(a << 3, (wide)a[i] << 3) LANES(a >> 5, a[i] >> 5)             \
        LANES(a << n, (wide)a[i] << n) LANES(a >> n, a[i] >> n)             \
        LANES(a / ((b & 63) + 1), a[i] / ((b[i] & 63) + 1)) LANES(a % 7, a[i] % 7) \
    }
#define FLOATS(lane)                                 \
    NOINLINE static void test_##lane(void) {         \
        typedef lane wide;                           \
        COMMON(lane, (int)next() + 0.5) BINARY(/)    \
    }

INTEGERS(int8_t) INTEGERS(uint8_t) INTEGERS(int16_t) INTEGERS(uint16_t)
INTEGERS(int32_t) INTEGERS(uint32_t) INTEGERS(int64_t) INTEGERS(uint64_t)
FLOATS(float) FLOATS(double)

int main(void) {
    for (int n = 0; n < 200; n++) {
        test_int8_t(n % 8), test_uint8_t(n % 8), test_int16_t(n % 16), test_uint16_t(n % 16);
        test_int32_t(n % 32), test_uint32_t(n % 32), test_int64_t(n % 64), test_uint64_t(n % 64);
        test_float(), test_double();
    }
}
