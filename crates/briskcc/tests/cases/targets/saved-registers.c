// levels: -O1 -O2 -Os
// After __builtin_unwind_init, what callers keep in registers is on the stack.
#ifdef __x86_64__
#define KEPT "r14"
#else
#define KEPT "x27"
#endif

_Static_assert(__builtin_eh_return_data_regno(1) == 1 && __builtin_eh_return_data_regno(9) == -1, "registers");

__attribute__((noipa)) static int scan(volatile long *top, long inverse) {
    for (volatile long *word = __builtin_frame_address(0); word < top; word++)
        if (*word == ~inverse) return 1;
    return 0;
}

__attribute__((noipa)) static int collect(void *top, long inverse) {
    __builtin_unwind_init();
    volatile int found = scan(top, inverse);
    return found;
}

int main(void) {
    register long hidden __asm__(KEPT) = 0x1234abcd5678;
    __asm__ volatile("" : "+r"(hidden));
    int found = collect(__builtin_alloca(16), ~0x1234abcd5678);
    __asm__ volatile("" : : "r"(hidden));
    return !found;
}
