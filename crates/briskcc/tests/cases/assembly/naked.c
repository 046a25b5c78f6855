// targets: x86_64
// flags: -Wall -Werror -fstack-protector-all -fno-omit-frame-pointer
#include <stdint.h>

__attribute__((naked)) static int sum(int first, int second) {
    (void)first, (void)second;
    __asm__("leal (%rdi,%rsi), %eax; ret");
}

// Nothing lies between the stack pointer and the return address, and no register is saved.
__attribute__((naked)) void *caller(void) {
    __asm__ volatile("movq %c0(%%rsp), %%rax; ret" : : "i"(0) : "rbx", "r12");
    __builtin_unreachable();
}

__attribute__((naked)) long seventh(long a, long b, long c, long d, long e, long f, long g) {
    __asm__("movq 8(%rsp), %rax");
    __asm__("ret");
}

int main(void) {
    uintptr_t distance = (uintptr_t)caller() - (uintptr_t)main;
    return !(sum(40, 2) == 42 && distance < 200 && seventh(1, 2, 3, 4, 5, 6, 7) == 7);
}
