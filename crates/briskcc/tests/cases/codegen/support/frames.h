#include <setjmp.h>
#include <stdarg.h>
#include "check.h"

typedef struct { _Alignas(64) long words[9]; } aligned;
typedef struct { char bytes[1000]; } large;

NOINLINE static int is_aligned(const volatile void *address, uintptr_t align) { return (uintptr_t)address % align == 0; }

NOINLINE static long takes(int a, int b, int c, int d, int e, int f, int g, aligned value, large more) {
    CHECK(is_aligned(&value, 64));
    return a + b + c + d + e + f + g + value.words[8] + more.bytes[999];
}

NOINLINE static long double sums(int count, ...) {
    va_list list;
    va_start(list, count);
    long double sum = 0;
    while (count--)
        sum += va_arg(list, int), sum += va_arg(list, double), sum += va_arg(list, long double);
    va_end(list);
    return sum;
}

NOINLINE static void grows(int size) {
    _Alignas(256) char fixed[20000] = {1};
    for (int round = 1; round < 4; round++) {
        char varying[size * round];
        char *allocated = __builtin_alloca(size);
        memset(varying, 2, sizeof varying), memset(allocated, 3, size);
        CHECK(takes(1, 2, 3, 4, 5, 6, 7, (aligned){.words[8] = 100}, (large){.bytes[999] = round}) == 128 + round);
        CHECK(is_aligned(fixed, 256) && is_aligned(allocated, 16) && fixed[0] == 1 && !fixed[19999]);
        CHECK(varying[0] == 2 && varying[sizeof varying - 1] == 2 && allocated[0] == 3 && allocated[size - 1] == 3);
    }
}

#define SIZES(X) X(0) X(1) X(3) X(5) X(7) X(8) X(13) X(16) X(17) X(23) X(31) X(47) X(100) X(256) X(257)
#define COPY_AND_FILL(size)                                                   \
    for (int i = 0; i < 300; i++) to[i] = 0xee, from[i] = i;                  \
    __builtin_memcpy(to + 1, from, size);                                     \
    for (int i = 0; i < 299; i++) CHECK(to[i + 1] == (i < size ? from[i] : 0xee)); \
    __builtin_memset(to + 1, byte, size);                                     \
    for (int i = 0; i < 299; i++) CHECK(to[i + 1] == (i < size ? byte : 0xee)); \
    __builtin_memset(to + 1, 0x9c, size);                                     \
    for (int i = 0; i < 299; i++) CHECK(to[i + 1] == (i < size ? 0x9c : 0xee));

NOINLINE static void copies(unsigned char byte) {
    unsigned char to[300], from[300];
    SIZES(COPY_AND_FILL)
}

static jmp_buf buffer;
NOINLINE static void leaves(int value) { longjmp(buffer, value); }

int main(void) {
    grows(1), grows(33), grows(10000);
    copies(0x81);
#define THREE(n) n, n + 0.5, n + 0.25L
    CHECK(sums(10, THREE(1), THREE(2), THREE(3), THREE(4), THREE(5), THREE(6), THREE(7), THREE(8), THREE(9), THREE(10)) == 172.5);
    volatile int returns = 0;
    if (setjmp(buffer) < 3)
        leaves(++returns);
    CHECK(returns == 3);
}
