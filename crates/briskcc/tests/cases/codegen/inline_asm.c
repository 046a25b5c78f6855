// targets: x86_64
#include "support/check.h"

int global[4] = {1, 2, 3, 4};

NOINLINE static int jumps(int value) {
    int doubled;
    asm goto("lea (%q1,%q1), %0; cmp $1, %1; je %l[one]; jg %l3" : "=&r"(doubled) : "r"(value) : "cc" : one, more);
    return doubled;
one:
    return 100 + doubled;
more:
    return 200 + doubled;
}

NOINLINE static long system_call(long number) {
    register long unused asm("r10") = 7;
    long result;
    asm volatile("syscall" : "=a"(result) : "a"(number), "r"(unused) : "rcx", "r11", "memory");
    return result;
}

NOINLINE static long crowded(long a, long b, long c, long d, long e, long f) {
    long g = a + 1, h = b + 1, i = c + 1, j = d + 1, k = e + 1, l = f + 1;
    asm("add %1,%0; add %2,%0; add %3,%0; add %4,%0; add %5,%0; add %6,%0; add %7,%0; add %8,%0; add %9,%0;"
        "add %10,%0; add %11,%0; xor %%ebx,%%ebx"
        : "+&r"(a) : "r"(b), "r"(c), "r"(d), "r"(e), "r"(f), "r"(g), "r"(h), "r"(i), "r"(j), "r"(k), "r"(l) : "rbx");
    return a + b;
}

int getpid(void);

int main(void) {
    uint64_t low, high, big = ~0ul;
    asm("mulq %3" : "=a"(low), "=d"(high) : "%0"(big), "rm"(big) : "cc");
    CHECK(low == 1 && high == big - 1);

    int local = 5, carry, sum;
    asm("add%z0 %1, %0" : "+m"(local) : "i"(6));
    asm("{addl %1, %0|add %0, %1}" : "+m"(global[2]) : "ir"(local));
    CHECK(local == 11 && global[2] == 14);
    asm("add %2, %0" : "=r"(sum), "=@ccc"(carry) : "g"(-1), "0"(local));
    CHECK(sum == 10 && carry == 1);

    uint16_t bytes = 0x1234;
    asm("xchg %b0, %h0" : "+Q"(bytes));
    CHECK(bytes == 0x3412);
    asm("lea %c1(%q2), %k0; 1: jmp 2f; here%=: ud2; 2: add $%n1, %k0" : "=r"(sum) : "n"(40), "r"(local));
    CHECK(sum == 11);

    double root = 81;
    float bits = 1;
    asm("sqrtsd %0, %0" : "+x"(root));
    asm("xor $0x80000000, %0" : "+r"(bits));
    CHECK(root == 9 && bits == -1);

    long double extended = 16, scaled;
    asm("fsqrt" : "+t"(extended));
    asm("fscale" : "=t"(scaled) : "0"(extended), "u"(3.0L));
    asm("fyl2x" : "=t"(root) : "0"((double)scaled), "u"(2.0) : "st(1)");
    asm("fistpl %0" : "=m"(sum) : "t"(scaled) : "st");
    CHECK(extended == 4 && scaled == 32 && root == 10 && sum == 32);

    CHECK(jumps(-3) == -6 && jumps(1) == 102 && jumps(4) == 208);
    CHECK(system_call(39) == getpid());
    for (long n = 0; n < 3; n++)
        CHECK(crowded(n, 2, 3, 4, 5, 6) == 2 * (n + 20) + 6 + 2);
}
