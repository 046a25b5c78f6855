// levels: -O2 -O3 -Os
/* Tail calls and tail recursion take no stack. */
#include "../lowering/support/check.h"
static volatile long depth = 20000000;
static long sum(long n) { return n ? n + sum(n - 1) : 0; }
static unsigned power(unsigned base, long n) { return n ? base * power(base, n - 1) : 1; }
__attribute__((noinline)) static int is_odd(long n);
__attribute__((noinline)) static int is_even(long n) { return n ? is_odd(n - 1) : 1; }
static int is_odd(long n) { return n ? is_even(n - 1) : 0; }
static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
static int chain(int n, int *outer) { int own = n + (outer ? *outer : 0); return n ? chain(n - 1, &own) : own + *outer; }
int main(void) {
    CHECK(sum(depth) == depth * (depth + 1) / 2 && power(-1u, depth) == 1 && is_even(depth));
    CHECK(fibonacci(depth / 1000000) == 6765 && chain(depth / 5000000, 0) == 20);
}
