// targets: x86_64
// Operands that cannot all have registers of their own share them, or go to memory where that is allowed.
#define MOST "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13"

struct triple { long a, b, c; };

static long outputs(void) {
    register long a, b;
    long c, d;
    struct { int e : 9; } bits;
    __asm__("movq $1, %0; movq $2, %1; movq $3, %2; movq $4, %3; movl $5, %4"
            : "=g"(a), "=g"(b), "=rm"(c), "=&g"(d), "=g"(bits.e) : : MOST);
    return a + 10 * b + 100 * c + 1000 * d + 10000 * bits.e;
}

static long inputs(long n) {
    long sum = 1;
    __asm__("movq %1, %%rax; addq %2, %%rax; addq %3, %%rax; addq %4, %%rax; addq %5, %%rax; addq %%rax, %0"
            : "+g"(sum) : "g"(n), "g"(n * 2), "r"(n * 4), "g"(8L), "rm"(n * 16) : MOST);
    return sum;
}

static long shared(long n) {
    long a, b, c;
    __asm__("movq %3, %%rax; movslq %4, %%rcx; movq %5, %%rdx; movq %%rdx, %0; movq %%rax, %1; movq %%rcx, %2"
            : "=r"(a), "=r"(b), "=r"(c) : "r"(n), "r"((int)n + 1), "r"(n + 2) : MOST);
    return 100 * a + 10 * b + c;
}

static int jumps(long n) {
    long a, b, c;
    __asm__ goto("movq $1, %0; movq $2, %1; movq $3, %2; cmpq $0, %3; jne %l4"
                 : "=&g"(a), "=&g"(b), "=&g"(c) : "g"(n) : MOST : taken);
    return a + b + c;
taken:
    return a * b * c + 1;
}

static int too_large(void) {
    struct triple all = {1, 2, 3};
    long double half = 0.5L, copy;
    __asm__("lea %0, %%rax; incq 16(%%rax)" : "+rm"(all) : : "rax");
    __asm__("fldt %1; fstpt %0" : "=g"(copy) : "g"(half * 3));
    return all.a == 1 && all.c == 4 && copy == 1.5L;
}

int main(int one, char **argv) {
    if (outputs() != 54321 || inputs(one) != 32 || shared(one) != 312) return 1;
    return jumps(one - 1) != 6 || jumps(one) != 7 || !too_large();
}
