// targets: x86_64
// A function with force_align_arg_pointer aligns its own objects and its callees' stack.
#include <stdarg.h>
#include <stdint.h>

typedef float four __attribute__((vector_size(16)));

__asm__(".text\n"
        "call_misaligned:\n"
        "    push $7\n"
        "    push $7\n"
        "    call *%rdi\n"
        "    add $16, %rsp\n"
        "    ret");
int call_misaligned(void *function);

__attribute__((noipa)) static int is_aligned(void *address) { return (uintptr_t)address % 16 == 0; }
__attribute__((noipa)) static int has_aligned_stack(void) {
    four own;
    return is_aligned(&own);
}
__attribute__((noipa)) static four ones(void) { return (four){1, 1, 1, 1}; }

#define REALIGNED __attribute__((force_align_arg_pointer))
REALIGNED static int tail_call(void) { return has_aligned_stack(); }
REALIGNED static int locals(void) {
    four kept = ones(), list[2] = {ones(), ones()};
    return is_aligned(list) && (kept + list[0] + list[1] + ones())[3] == 4;
}
REALIGNED static int allocates(void) { return is_aligned(__builtin_alloca(ones()[0] + 23)) && has_aligned_stack(); }
REALIGNED static int from_stack(long a, long b, long c, long d, long e, long f, long seventh) {
    return has_aligned_stack() && seventh == 7;
}
REALIGNED static int variadic(long a, long b, long c, long d, long e, long f, ...) {
    va_list rest;
    va_start(rest, f);
    return has_aligned_stack() && va_arg(rest, long) == 7;
}

int main(void) {
    if (call_misaligned(has_aligned_stack)) return 1;
    void *functions[] = {tail_call, locals, allocates, from_stack, variadic};
    for (int i = 0; i < 5; i++)
        if (!call_misaligned(functions[i])) return 2 + i;
}
