// What is easy to get wrong on the way to another language.
#include <setjmp.h>
#include <stdint.h>
#include <string.h>

#define CHECK(holds) do if (!(holds)) return __LINE__; while (0)
#define OPAQUE __attribute__((noipa))

// Names that the C back end uses itself, or that are no identifiers.
int u32 = 1, HINT = 2, t1 = 3;
int dotted __asm__("dotted.name") = 4;
static int any_i32(int block1) { return block1 + t1; }

static struct node { struct node *next; short tag; const char *name; } ring[2] = {{ring + 1, -1, "a\"?\?/" + 1}, {ring, 2}};
static struct __attribute__((packed)) { char first; int *pointer; } packed = {1, &dotted};
static const float specials[] = {-0.0f, __builtin_inff(), 0x1p-149f};
static const long double third = 1.0L / 3;
extern int absent __attribute__((weak));
OPAQUE static int is_absent(void) { return !&absent; }
static int started;
__attribute__((constructor)) static void start(void) { started = 7; }

// The assignments on the loop's edge form a cycle.
OPAQUE static int rotate(int a, int b, int c, int times) {
    while (times--) { int first = a; a = b, b = c, c = first; }
    return a * 100 + b * 10 + c;
}

static int state;
OPAQUE static int bump(void) { return ++state; }
OPAQUE static int in_order(int choice) {
    int before = state, during = bump(), after = state;
    return (choice ? during : 0) + after * 10 + before * 100;
}

OPAQUE static uint16_t product(uint16_t a, uint16_t b) { return (uint32_t)a * b; }
OPAQUE static int pun(float *f, char *bytes) { *f = 1; bytes[3] = 0; return *f < 1; }

union both { long number; double real; };
OPAQUE static long through_union(union both *a, union both *b) { a->number = 1, b->real = 0; return a->number; }

OPAQUE static int interpret(const char *code) {
    static void *const operations[] = {&&stop, &&add, &&twice};
    static const int distances[] = {0, &&twice - &&add};
    int value = 0;
    goto *operations[(int)*code++];
add: value++; goto *operations[(int)*code++];
twice: value *= 2; if (*code == 3) goto *(&&add + distances[*code++ - 2]); goto *operations[(int)*code++];
stop: return value;
}

// The loop has two entries.
OPAQUE static int tangle(int x) {
    int steps = 0;
    if (x & 1) goto odd;
    while (x > 0) { x -= 3, steps++; odd: x--, steps += 10; }
    return steps;
}

OPAQUE static int classify(long x) {
    switch (x) { case INT64_MIN: return 1; case -5 ... 1000: return 2; case 1001: case 1003: return 3; }
    return 0;
}

typedef int lanes __attribute__((vector_size(16)));
OPAQUE static int vectors(lanes a, lanes b) { lanes c = (a < b) & (a + b) << 2; return c[0] + c[1] + c[2] + c[3]; }

static jmp_buf buffer;
OPAQUE static void leave(void) { longjmp(buffer, 1); }

static void *frame[5];
OPAQUE static void leap(void) { __builtin_longjmp(frame, 1); }
OPAQUE static int after_leap(void) {
    int changed = 0;
    if (__builtin_setjmp(frame)) return changed;
    for (;;) changed = 1, leap();
}

int main(int argc, char **argv) {
    CHECK(argv[argc] == 0 && u32 + HINT + any_i32(*packed.pointer) == 10 && is_absent() && started == 7);
    CHECK(ring->next->next->tag == -1 && !strcmp(ring->name, "\"?\?/") && !ring[1].name);
    CHECK(__builtin_signbit(specials[argc - 1]) && specials[argc] > 3e38f && specials[argc + 1] > 0);
    CHECK(*(volatile long double *)&third != 1.0 / 3 && argc / 3.0L == third);
    CHECK(rotate(1, 2, 3, 4) == 231 && in_order(0) == 10 && in_order(1) == 122 && product(65535, 65535) == 1);
    float real;
    union both both;
    CHECK(pun(&real, (char *)&real) && through_union(&both, &both) == 0);
    CHECK(interpret("\1\1\2\3\1") == 9 && tangle(9) == 32 && tangle(8) == 22);
    CHECK(classify(INT64_MIN) == 1 && classify(500) == 2 && classify(1003) == 3 && classify(1002) == 0);
    CHECK(vectors((lanes){1, 5, 2, 7}, (lanes){2, 4, 3, 7}) == 32);
    volatile int passes = 0;
    if (!setjmp(buffer)) passes++, leave();
    CHECK(passes == 1 && after_leap() == 1);
}
