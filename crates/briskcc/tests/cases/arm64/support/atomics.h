#include <pthread.h>
#include "../../codegen/support/check.h"

#define EXERCISE(type, order)                                                                                  \
    do {                                                                                                       \
        static type cells[3];                                                                                  \
        type *cell = &cells[1], expected = 7;                                                                  \
        __atomic_store_n(cell, -3, __ATOMIC_RELEASE);                                                          \
        CHECK(__atomic_fetch_add(cell, 8, order) == -3 && __atomic_exchange_n(cell, -9, order) == 5);          \
        CHECK(!__atomic_compare_exchange_n(cell, &expected, 1, 0, order, __ATOMIC_RELAXED) && expected == -9); \
        CHECK(__atomic_compare_exchange_n(cell, &expected, 0, 0, order, __ATOMIC_RELAXED));                    \
        CHECK(__atomic_or_fetch(cell, 6, order) == 6 && __atomic_load_n(cell, __ATOMIC_ACQUIRE) == 6);         \
        CHECK(cells[0] == 0 && cells[2] == 0);                                                                 \
    } while (0)

#define EVERY_ORDER(type)                                               \
    EXERCISE(type, __ATOMIC_RELAXED); EXERCISE(type, __ATOMIC_ACQUIRE); \
    EXERCISE(type, __ATOMIC_RELEASE); EXERCISE(type, __ATOMIC_SEQ_CST)

static _Atomic long total;

static void *count(void *unused) {
    for (int i = 0; i < 20000; i++) total += 2, total ^= 1;
    return unused;
}

int main(void) {
    EVERY_ORDER(signed char);
    EVERY_ORDER(short);
    EVERY_ORDER(int);
    EVERY_ORDER(long);
    pthread_t other;
    pthread_create(&other, 0, count, 0);
    count(0);
    pthread_join(other, 0);
    CHECK(total == 80000);
}
