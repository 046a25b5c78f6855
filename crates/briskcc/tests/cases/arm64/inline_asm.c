// targets: aarch64
#include "../codegen/support/check.h"

typedef int Lanes __attribute__((vector_size(16)));
int global = 42;

NOINLINE static int jumps(int n) {
    asm goto("cbz %w0, %l1; tbnz %w0, #31, %l[negative]" : : "r"(n) : : zero, negative);
    return 1;
zero:
    return 0;
negative:
    return -1;
}

NOINLINE static long clobbers(int n) {
    volatile char dynamic[n];
    dynamic[0] = 3;
    asm volatile("mov x19, 0; mov x27, 0; mov x28, 0; mov x30, 0; movi v8.2d, 0; movi v31.2d, 0"
                 : : : "x19", "x27", "x28", "x30", "v8", "v31");
    return dynamic[0] + n;
}

NOINLINE static long crowded(long *p) {
#define FIVE(n) "r"(p[n]), "r"(p[n + 1]), "r"(p[n + 2]), "r"(p[n + 3]), "r"(p[n + 4])
    long sum;
    asm("add %0, %1, %10; add %0, %0, %17; add %0, %0, %20" : "=&r"(sum) : FIVE(0), FIVE(5), FIVE(10), FIVE(15));
    return sum;
}

static long process_id(void) {
    register long number asm("x8") = 172, result asm("x0");
    asm volatile("svc 0" : "=r"(result) : "r"(number) : "memory");
    return result;
}

int main(int argc, char **argv) {
    int word, is_less, cell = 5;
    long wide, numbers[20];
    asm("add %w0, %w1, %2" : "=r"(word) : "r"(argc), "I"(4095));
    asm("orr %x0, %x1, %2" : "=r"(wide) : "rZ"(0L), "L"(0xff00L));
    asm("cmp %w1, %w2" : "=@cclt"(is_less) : "r"(-argc), "r"(argc));
    CHECK(word == 4096 && wide == 0xff00 && is_less);
    asm("ldr %w0, %1; add %w0, %w0, %n2; str %w0, %1" : "=&r"(word), "+Q"(cell) : "i"(-2));
    CHECK(word == 7 && cell == 7);
    asm("lsl %w0, %w1, 1" : "=r"(word) : "0"(word));
    asm("adrp %0, %A1; ldr %w0, [%0, %L1]" : "=r"(wide) : "S"(&global));
    CHECK(word == 14 && wide == 42);

    double real = argc;
    float single;
    Lanes lanes = {1, 2, 3, 4};
    asm("fadd %d0, %d0, %d0; fcvt %s1, %d0" : "+w"(real), "=w"(single));
    asm("add %0.4s, %0.4s, %1.4s" : "+w"(lanes) : "w"(lanes));
    asm("mov %0, %1" : "=r"(wide) : "r"(real));
    asm("addv %s0, %1.4s" : "=w"(word) : "w"(lanes));
    CHECK(real == 2 && single == 2 && lanes[3] == 8 && wide == 0x4000000000000000 && word == 20);

    for (int i = 0; i < 20; i++) numbers[i] = 1L << i;
    CHECK(jumps(0) == 0 && jumps(-5) == -1 && jumps(5) == 1 && process_id() > 0);
    CHECK(crowded(numbers) == 0x90201 && clobbers(argc) + wide == 0x4000000000000004 && real + argc == 3);
}
