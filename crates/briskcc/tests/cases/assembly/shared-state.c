// All the assembly of a unit is one text: macros, sections, numbered labels and C's symbols are shared.
asm(".macro add_twice amount, to\n add \\amount, \\to; add \\amount, \\to\n.endm");
asm(".globl seven, other_name; .type seven, @function; seven: movl $3, %eax; addl four(%rip), %eax; ret\n"
    ".set other_name, named");

static int four __attribute__((used)) = 4;
int seven(void), other_name(void);
int named(void) { return 5; }

extern const int __start_marks[], __stop_marks[];
static inline __attribute__((always_inline)) void mark(int number) {
    asm volatile(".pushsection marks, \"a\"; .long %c0; .popsection" : : "i"(number));
}
static inline void never_emitted(void) { mark(100); }

static int twice(int x) {
    asm("add_twice %1, %0" : "+r"(x) : "i"(10) : "cc");
    mark(1);
    return x;
}

static int count_down(int n) {
    int steps = 0;
    asm(".p2align 4");
    asm("1: inc %0; dec %1; jnz 1b" : "+r"(steps), "+r"(n) : : "cc");
    return steps;
}

static int classify(int x) {
    static const void *const places[] = {&&even, &&odd};
    asm goto("test %0, %0; js %l1; .rept 200; nop; .endr" : : "r"(x) : "cc" : negative);
    switch (x) {
    case 10: return 20; case 11: return 31; case 12: return 42; case 13: return 53; case 14: return 64;
    }
    goto *places[x & 1];
even: return 2;
odd: return 1;
negative: return -1;
}

int main(void) {
    volatile int one = 1;
    if (seven() != 7 || other_name() != 5 || twice(one) != 21 || count_down(one + 4) != 5) return 1;
    if (classify(-one) != -1 || classify(one) != 1 || classify(one + 1) != 2 || classify(one + 12) != 53) return 2;
    return !(__stop_marks - __start_marks == 1 && __start_marks[0] == 1);
}
