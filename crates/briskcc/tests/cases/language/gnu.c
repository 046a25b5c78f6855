/* GNU C's expressions, statements, attributes and pragmas. */
// flags: -w
#include "support/check.h"

typedef union { int *number; char *text; } __attribute__((transparent_union)) either;
static int is_set(either value) { return value.number != 0; }
static int target(void) { return 4; }
int other(void) __attribute__((alias("target")));
static int missing(void) __attribute__((weakref("nowhere_at_all")));
static int started;
__attribute__((constructor(200))) static void late(void) { started = started * 10 + 2; }
__attribute__((constructor(101))) static void early(void) { started = 1; }
#pragma pack(push, 2)
struct packed { char c; long l; };
#pragma pack(pop)
struct plain { char c; long l; };
union number { int whole; float real; };
#define FIND(value) ({ __label__ found; int at = 0; for (; at < 9; at++) if (at * at == (value)) goto found; at = -1; found: at; })

static int classify(int letter) {
    static const int offsets[] = {&&other - &&other, &&digit - &&other};
    switch (letter) {
    case '0' ... '9': goto *(&&other + offsets[1]);
    default: goto *(&&other + offsets[0]);
    }
other: return 0;
digit: return 1;
}

int main(void) {
    int count = 0;
    void *buffer[5];
    __auto_type doubled = 2.0 * ++count;
    CHECK((count++ ?: 7) == 1 && count == 2 && (0 ?: 7) == 7 && doubled == 2.0 && FIND(9) + FIND(10) == 2);
    CHECK(is_set(&count) && is_set("a") && !is_set(0) && other() == 4 && !missing && started == 12);
    CHECK(sizeof(struct packed) == 10 && sizeof(struct plain) == 16 && ((union number)1.0f).whole == 0x3f800000);
    CHECK(classify('5') && !classify('a') && __builtin_FUNCTION()[0] == 'm' && __builtin_thread_pointer());
    _Complex double infinite = __builtin_complex(__builtin_inf(), 1.0);
    CHECK(__imag__(infinite * 2.0) == 2.0);
    if (!__builtin_setjmp(buffer)) {
        count = 9;
        ({ void leave(void **to) { __builtin_longjmp(to, 1); } leave(buffer); });
    }
    return count - 9;
}
