// What only the path with a frame reads is live across the prologue, and so are no flags.
#include <stdlib.h>

long small[300], spare;

__attribute__((noinline)) long *get(void) {
#ifdef __x86_64__
    __asm__ volatile("" ::: "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11");
#else
    __asm__ volatile("" ::: "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15");
#endif
    return &spare;
}

__attribute__((noinline)) long *boxed(long a, long b) {
    long x = a * b + b * b;
    if (x + 5ul < 262) return &small[x + 5];
    long *box = get();
    *box = x;
    return box;
}

__attribute__((noinline)) long three_ways(int a, int b, long kept) {
    if (a > b) return 1;
    if (a < b) return *get() + kept;
    return *get() - kept;
}

__attribute__((noinline)) int sign_of_sum(unsigned a, unsigned b, int *out) {
    int sum = a + b;
    if (sum == 0) return *out = 7;
    if (sum > 0) return out[1] = 8;
    return 9;
}

int main(void) {
    volatile int one = 1;
    int out[2];
    if (boxed(one, 2) != &small[11] || *boxed(100 * one, 20) != 2400) abort();
    if (three_ways(2 * one, 1, 5) != 1 || three_ways(one, 2, 5) != 2405 || three_ways(one, 1, 5) != 2395) abort();
    return sign_of_sum(0x7fffffff, one, out) != 9 || sign_of_sum(0x80000000, -one, out) != 8;
}
