/* The functions that must be inlined even without optimization. */
#include "../lowering/support/check.h"
#include <string.h>
#define ALWAYS __attribute__((always_inline))
#ifdef __x86_64__
#define ADD "addl %1, %0"
#else
#define ADD "add %w0, %w0, %1"
#endif
static inline ALWAYS int add_constant(int x, const int by) { __asm__(ADD : "+r"(x) : "i"(by)); return x; }
static inline ALWAYS int add_twice(int x, const int by) { return add_constant(add_constant(x, by), by); }
extern inline __attribute__((gnu_inline)) ALWAYS int format(char *out, const char *how, ...) {
    return snprintf(out, 32, how, __builtin_va_arg_pack()) + 100 * __builtin_va_arg_pack_len();
}
extern inline __attribute__((gnu_inline)) ALWAYS int format_after_one(char *out, ...) {
    return format(out, "%d %d %d", 1, __builtin_va_arg_pack());
}
inline ALWAYS int defined_later(int x);
int main(void) {
    char out[32];
    CHECK(add_twice(1, 20) == 41 && defined_later(2) == 6);
    CHECK(format(out, "%d %g", 1, 2.5) == 205 && !strcmp(out, "1 2.5"));
    CHECK(format_after_one(out, 2, 3) == 305 && !strcmp(out, "1 2 3"));
}
inline ALWAYS int defined_later(int x) { return 3 * x; }
