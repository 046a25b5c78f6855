// The buffer alone must be enough: continuations put back a copy of the stack from before `__builtin_setjmp`.
#include <string.h>

static void *buffer[5], *copy[5];
static char saved[4096], *low, *high;
static int rounds;
static volatile long seed = 3;

__attribute__((noinline)) static void save_stack(void) {
    low = __builtin_frame_address(0);
    memcpy(saved, low, high - low);
}

__attribute__((noinline, noreturn)) static void resume(void) {
    memcpy(low, saved, high - low);
    __builtin_longjmp(copy, 1);
}

__attribute__((noinline)) static int capture(void) {
    save_stack();
    if (__builtin_setjmp(buffer))
        return 1;
    memcpy(copy, buffer, sizeof buffer);
    memset(buffer, 0, sizeof buffer);
    return 0;
}

__attribute__((noinline)) static void resume_from_below(void) {
    char *volatile room = __builtin_alloca(sizeof saved);
    memset(room, 0x55, sizeof saved);
    resume();
}

// What it keeps in registers across `capture` comes back from that function's frame.
__attribute__((noinline)) static long run(void) {
    long a = seed, b = a * seed, c = b * seed, d = c * seed, e = d * seed;
    double f = seed / 2.0;
    int is_resumed = capture();
    if (++rounds < 3)
        resume_from_below();
    return is_resumed ? a + b + c + d + e + (long)(f * 2) : 0;
}

int main(void) {
    high = __builtin_frame_address(0);
    return !(run() == 3 + 9 + 27 + 81 + 243 + 3 && rounds == 3);
}
