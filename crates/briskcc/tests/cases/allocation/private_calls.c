// A caller keeps values in the registers that a static callee leaves alone, and in no others.
#include <stdlib.h>

#define APART static __attribute__((noinline))

APART long light(long x) { return x + 1; }
APART long heavy(long a, long b, long c, long d, long e, long f) {
    long g = a * b, h = c * d, i = e * f;
    for (int round = 0; round < a; round++) {
        a ^= g >> 9, b += h, c -= i, d *= 3, e += d, f ^= e;
        g += b, h += c, i += f;
        if (round == 2) break;
    }
    return a + b + c + d + e + f + g + h + i;
}
APART long through_a_jump(long x) { return heavy(x, 2, 3, 4, 5, 6); }
APART long checked(long x) {
    if (x < 0) abort();
    return light(x) + 1;
}
APART long with_assembly(long x) {
#ifdef __x86_64__
    __asm__ volatile("xor %%r10d, %%r10d; xor %%r11d, %%r11d" ::: "r10", "r11");
#endif
    return x;
}
APART double halve(double x) { return x / 2; }
APART double mix(double a, double b, double c, double d) { return (a * b + c * d) * (a * c - b * d) + a * d; }

static volatile long source = 1;

#define ACROSS(call) ({ \
    long a = source, b = source * 2, c = source * 3, d = source * 5, e = source * 7, f = source * 11; \
    long g = source * 13, h = source * 17, i = source * 19, j = source * 23, k = source * 29; \
    double p = source * .5, q = source * .25, r = source * .125, s = source * 8.; \
    __asm__("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f), "+r"(g), "+r"(h), "+r"(i), "+r"(j), "+r"(k)); \
    volatile double result = call; \
    (void)result; \
    __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f), "+r"(g), "+r"(h), "+r"(i), "+r"(j), "+r"(k)); \
    a + b + c + d + e + f + g + h + i + j + k == 130 && (p + result * 0) + (q + result * 0) + (r + result * 0) + (s + result * 0) == 8.875; \
})

// A byte that goes round a loop is extended once, unless some way in leaves bits above it.
APART unsigned long hash(const signed char *text, unsigned char first) {
    unsigned long sum = 0;
    for (unsigned char byte = first; byte != 0; byte = *text++) sum = sum * 1000 + byte;
    for (unsigned char byte = 200; byte != 0; byte = *text++) sum = sum * 1000 + byte;
    return sum;
}

int main(void) {
    int sound = ACROSS(light(source)) && ACROSS(heavy(source + 4, 2, 3, 4, 5, 6)) && ACROSS(through_a_jump(source + 4))
        && ACROSS(checked(source)) && ACROSS(with_assembly(source)) && ACROSS(halve(source))
        && ACROSS(mix(source, source + 1, source + 2, source + 3));
    return !sound || hash((const signed char[]){-1, 0, -2, 0}, source + 0x700) != 1255200254;
}
