// More values than registers: across calls, permuted round a loop, and of every size.
#include <setjmp.h>
#include <stdlib.h>

#define OPAQUE __attribute__((noinline))
#define EACH(f) f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(9) f(10) f(11) f(12) f(13) f(14) f(15) f(16) f(17) f(18) f(19)

static long identity(long x) { return x; }
long (*volatile same)(long) = identity;

OPAQUE long rotate(int rounds) {
#define DECLARE(n) long v##n = same(n);
    EACH(DECLARE)
    for (int i = 0; i < rounds; i++) {
        long first = v0;
        v0 = v1, v1 = v2, v2 = v3, v3 = v4, v4 = v5, v5 = v6, v6 = v7, v7 = v8, v8 = v9, v9 = v10;
        v10 = v11, v11 = v12, v12 = v13, v13 = v14, v14 = v15, v15 = v16, v16 = v17, v17 = v18, v18 = v19;
        v19 = __builtin_expect(i == 5, 0) ? same(first) : first;
    }
    long sum = 0;
#define CHECK(n) sum += v##n == (n + rounds) % 20;
    EACH(CHECK)
    return sum;
}

// A 32-bit update of a spilled value must still clear the half that an index reads.
OPAQUE long indices(const char *table, int rounds) {
#define DECLARE_INDEX(n) unsigned i##n = same(-n - 1L);
    EACH(DECLARE_INDEX)
    long sum = 0;
    for (int round = 0; round < rounds; round++) {
#define STEP(n) i##n += round ? 1 : n + 1; sum += table[i##n];
        EACH(STEP)
    }
    return sum;
}

typedef float Floats __attribute__((vector_size(16)));

OPAQUE double floats(int rounds) {
#define DECLARE_FLOATS(n) double d##n = same(n); float f##n = same(2 * n); Floats w##n = {f##n, 1, 2, 3};
    EACH(DECLARE_FLOATS)
    for (int round = 0; round < rounds; round++) {
#define UPDATE(n) d##n = -d##n + 0.5; f##n *= 2; w##n += w##n;
        EACH(UPDATE)
        same(round);
    }
    double sum = 0;
#define ADD(n) sum += d##n + f##n + w##n[0] + w##n[3];
    EACH(ADD)
    return sum;
}

static jmp_buf again;

OPAQUE void jump_back(long x) {
    if (x) longjmp(again, 1);
}

// After the first return nothing reads `kept`, but its place must not be reused.
OPAQUE long returns_twice(long kept) {
    kept = same(kept);
    if (setjmp(again)) return kept;
    long other = kept + 1;
    EACH(DECLARE)
#define ADD_TO_OTHER(n) other += v##n;
    EACH(ADD_TO_OTHER)
    jump_back(same(other));
    return other;
}

OPAQUE long every_register(long a, long b) {
    long early, sum = a;
#ifdef __x86_64__
    __asm__("mov $1, %0; add %2, %0; add %0, %1; xor %%eax, %%eax; xor %%ebx, %%ebx; xor %%r12d, %%r12d"
            : "=&r"(early), "+r"(sum)
            : "r"(b)
            : "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12");
#else
    __asm__("mov %0, 1; add %0, %0, %2; add %1, %1, %0; mov x0, 0; mov x1, 0; mov x19, 0; mov x30, 0"
            : "=&r"(early), "+r"(sum)
            : "r"(b)
            : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15", "x19", "x30");
#endif
    return early * 1000 + sum * 100 + a * 10 + b;
}

int main(void) {
    static const char table[] = {1, 2, 3};
    if (rotate(same(7)) != 20 || rotate(same(0)) != 20) abort();
    if (indices(table, same(3)) != 120) abort();
    if (floats(same(2)) != 190 + 2 * 1520 + 240) abort();
    if (returns_twice(41) != 41) abort();
    return every_register(same(1), same(2)) != 3412;
}
