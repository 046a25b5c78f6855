#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define NOINLINE __attribute__((noinline))

static uint64_t state = 88172645463325252u;

/* Random bits, with runs of zeros and ones at either end so that edge cases are common. */
static inline uint64_t next(void) {
    state ^= state << 13, state ^= state >> 7, state ^= state << 17;
    uint64_t bits = state * 0x9e3779b97f4a7c15u;
    switch (state % 7) {
    case 0: return bits >> (state >> 8) % 64;
    case 1: return ~(bits >> (state >> 8) % 64);
    case 2: return bits << (state >> 8) % 64;
    case 3: return ((uint64_t)1 << (state >> 8) % 64) + (state >> 16) % 3 - 1;
    default: return bits;
    }
}
