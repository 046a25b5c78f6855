#include <execinfo.h>
#include <signal.h>
#include <stdlib.h>

#define OPAQUE __attribute__((noinline))

static void *volatile landmark;
static volatile int steps, lost, stepping;
volatile long sink;

static void on_step(int number) {
    if (!stepping) return;
    void *frames[32];
    int count = backtrace(frames, 32), found = 0;
    for (int i = 0; i < count; i++) found |= frames[i] == landmark;
    steps++;
    lost += !found;
}

#ifdef __x86_64__
// The pushes move the stack pointer behind the unwinder's back, so those steps do not count.
#define SET_FLAGS(change) __asm__ volatile("pushf; " change ", (%%rsp); popf" ::: "memory", "cc")
#define FEWEST_STEPS 100
OPAQUE long note(long x) { return sink = x; }
#else
// A program cannot step through itself, so it stops at each call.
#define SET_FLAGS(change)
#define FEWEST_STEPS 10
OPAQUE long note(long x) { return raise(SIGTRAP), sink = x; }
#endif

OPAQUE long wrapped(long *p, long a, long b) {
    if (!p) return 0;
    if (*p < 0) return a;
    long first = note(a), second = note(b);
    if (first == 3) return note(second);
    return *p + first * second + a + b;
}

OPAQUE long leaf_with_slots(int i) {
    volatile long small[4] = {1, 2, 3, 4};
    return small[i];
}

OPAQUE long large(int i) {
    volatile char bytes[9000];
    if (i == 0) return 1;
    bytes[i] = 5;
    return note(bytes[i]) + i;
}

OPAQUE long dynamic(int n, long a, long b) {
    volatile long items[n];
    items[0] = note(a);
    return items[0] + note(b) + a + b;
}

OPAQUE long from_stack(long a, long b, long c, long d, long e, long f, long g, long h) {
    if (a) return g + h;
    return note(b) + note(c) + d + e + f + g + h;
}

OPAQUE static long all(void) {
    long values[] = {-1, 10}, total = 0;
    for (int i = 0; i < 2; i++) {
        total += wrapped(0, 1, 2) + wrapped(&values[i], 3, 4) + wrapped(&values[i], 5, 6);
        total += leaf_with_slots(i) + large(i) + dynamic(i + 1, 2, 3) + from_stack(i, 2, 3, 4, 5, 6, 7, 8);
    }
    return total;
}

OPAQUE static long traced(void) {
    landmark = __builtin_return_address(0);
    SET_FLAGS("orq $0x100");
    stepping = 1;
    long total = all();
    stepping = 0;
    SET_FLAGS("andq $~0x100");
    return total;
}

int main(void) {
    void *first[1];
    backtrace(first, 1);
    signal(SIGTRAP, on_step);
    if (traced() != all()) abort();
    return steps < FEWEST_STEPS || lost != 0;
}
