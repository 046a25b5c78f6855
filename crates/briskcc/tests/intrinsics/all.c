/* Calls each intrinsic in calls.h on a few arguments, and prints a hash of what it returned and stored.
   An argument depends only on its place in the line, so the order of evaluation does not matter. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include HEADER

enum { ROUNDS = 6, POOL = 256 };
typedef union { unsigned char bits[64]; float floats[16]; double doubles[8]; long long indexes[8]; } Value;
static Value bits[POOL], floats[POOL], doubles[POOL], indexes[POOL];
static _Alignas(64) unsigned char memory[256];
static unsigned long long state, hash;
static unsigned turn;

static unsigned long long next(void) { return (state = state * 6364136223846793005 + 1442695040888963407) >> 33; }

static void mix(const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
}

static void fill(void) {
    for (int i = 0; i < POOL; i++) {
        /* Small numbers make shifts and comparisons interesting. */
        for (int j = 0; j < 64; j++) bits[i].bits[j] = i % 3 ? next() : j % 8 ? 0 : 1 + next() % 4;
        for (int j = 0; j < 16; j++) floats[i].floats[j] = ((int)(next() % 16) - 3.5f) / 2;
        for (int j = 0; j < 8; j++) doubles[i].doubles[j] = ((int)(next() % 16) - 3.5) / 2;
        for (int j = 0; j < 8; j++) indexes[i].indexes[j] = next() % 20 * 8;
    }
}

static sigjmp_buf unsupported;
static void give_up(int signal) { siglongjmp(unsupported, signal); }

static void run(const char *name, void (*call)(void)) {
    if (sigsetjmp(unsupported, 1)) return;
    hash = 0;
    for (turn = 0; turn < ROUNDS; turn++) {
        memcpy(memory, &floats[turn], sizeof memory);
        call();
        mix(memory, sizeof memory);
    }
    printf("%s %llx\n", name, hash);
}

#define FROM(pool, type, place) (((struct __attribute__((packed, may_alias)) { type value; } *)&pool[(place * (turn + 1) + turn) % POOL])->value)
#define BITS(type, place) FROM(bits, type, place)
#define FLOATS(type, place) FROM(floats, type, place)
#define DOUBLES(type, place) FROM(doubles, type, place)
#define INDEXES(type, place) FROM(indexes, type, place)
#define POINTER(place) (memory + place % 2 * 64)

#define CALL(type, name, ...) __attribute__((target(EXTENSIONS))) static void call##name(void) { type result = __VA_ARGS__; mix(&result, sizeof result); }
#define CALL_VOID(type, name, ...) __attribute__((target(EXTENSIONS))) static void call##name(void) { __VA_ARGS__; }
#include "calls.h"

int main(void) {
    signal(SIGILL, give_up);
    fill();
#undef CALL
#undef CALL_VOID
#define CALL(type, name, ...) run(#name, call##name);
#define CALL_VOID CALL
#include "calls.h"
}
