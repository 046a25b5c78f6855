// flags: -fopenmp -Wall -Wextra
#include "support/check.h"

static int calls;
static int one(void) {
#pragma omp atomic
    calls++;
    return 1;
}

int main(void) {
    enum { THREADS = 3, ROUNDS = 2000, ALL = THREADS * ROUNDS };
    static char taken[ALL + 1];
    int counts[2] = {0}, ticket = 0, flips = 1, v, x = 5;
    double real = 0;
    long double wide = 0;
    char *pointer = taken;
    struct { unsigned low : 15, high : 15; } bits = {0};
#pragma omp parallel num_threads(THREADS)
    for (int i = 0; i < ROUNDS; i++) {
        int mine;
#pragma omp atomic
        counts[one()] -= 2;
#pragma omp atomic update seq_cst
        real = 0.5 + real;
#pragma omp atomic
        wide += one();
#pragma omp atomic
        flips = 3 - flips;
#pragma omp atomic
        bits.high++;
#pragma omp atomic
        ++pointer;
#pragma omp atomic capture
        mine = ticket++;
        taken[mine]++;
    }
    CHECK(counts[1] == -2 * ALL && real == ALL / 2 && wide == ALL && flips == 1 && calls == 2 * ALL);
    CHECK(bits.high == ALL && !bits.low && pointer == taken + ALL);
    for (int i = 0; i < ALL; i++) CHECK(taken[i] == 1);

#pragma omp atomic read
    real = x;
    CHECK(real == 5);
#pragma omp atomic write
    x = 6.5;
#pragma omp atomic capture
    v = x *= 1.5;
    CHECK(v == 9);
#pragma omp atomic capture
    { v = x; x = 20; }
    CHECK(v == 9 && x == 20);
#pragma omp atomic capture
    { x = x >> 2; v = x; }
    CHECK(v == 5 && x == 5);
#pragma omp flush
#pragma omp flush(x, v)
}
