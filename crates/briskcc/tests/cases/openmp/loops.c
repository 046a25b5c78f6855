// flags: -fopenmp -Wall -Wextra
// Every iteration runs once, whatever the type, the direction and the schedule.
#include "support/check.h"
#include <limits.h>
#include <string.h>

#define OMP(...) _Pragma(#__VA_ARGS__)
#define TEAM 3
static int hits[256];

static void expect(int count) {
    for (int i = 0; i < 256; i++) CHECK(hits[i] == (i < count));
    memset(hits, 0, sizeof hits);
}

#define SCHEDULED(...) \
    OMP(omp parallel for num_threads(TEAM) schedule(__VA_ARGS__) lastprivate(i)) \
    for (i = 100; i > -101; i -= 2) hits[(100 - i) / 2]++; \
    CHECK(i == -102); \
    expect(101);

static void schedules(int chunk) {
    int i;
    SCHEDULED(static) SCHEDULED(static, 7) SCHEDULED(static, chunk) SCHEDULED(static, LONG_MAX)
    SCHEDULED(dynamic) SCHEDULED(monotonic: dynamic, chunk) SCHEDULED(guided, 2) SCHEDULED(runtime) SCHEDULED(auto)

    int owners[10];
#pragma omp parallel for num_threads(TEAM)
    for (int k = 0; k < 10; k++) owners[k] = omp_get_thread_num();
    CHECK(!memcmp(owners, (int[]){0, 0, 0, 0, 1, 1, 1, 2, 2, 2}, sizeof owners));
#pragma omp parallel for num_threads(TEAM) schedule(static, 2)
    for (int k = 0; k < 10; k++) owners[k] = omp_get_thread_num();
    CHECK(!memcmp(owners, (int[]){0, 0, 1, 1, 2, 2, 0, 0, 1, 1}, sizeof owners));
}

static void types(int n) {
#pragma omp parallel num_threads(TEAM)
    {
#pragma omp for nowait
        for (unsigned long long u = ULLONG_MAX - 20; u < ULLONG_MAX; u++) hits[u - (ULLONG_MAX - 20)]++;
#pragma omp for nowait schedule(dynamic)
        for (unsigned u = 30; u >= 3; u += -3) hits[19 + u / 3]++;
#pragma omp for nowait
        for (int *p = hits + 39; hits + 30 <= p; p = p - 1) ++*p;
#pragma omp for nowait
        for (int i = INT_MIN; i < 1 << 29; i = (1 << 30) + i) hits[42 + (i >> 30)]++;
#pragma omp for nowait
        for (signed char c = -128; c != -121; ++c) hits[43 + 128 + c]++;
#pragma omp for nowait
        for (__int128 w = (__int128)1 << 100; w < ((__int128)1 << 100) + n; w++) hits[50 + (int)w]++;
#pragma omp for
        for (int i = n; i < 0; i++) hits[0]++;
    }
    expect(50 + n);
}

static void orphan(int rows, int columns, int *last) {
    static int i, j;
#pragma omp for collapse(3) schedule(static, 5) lastprivate(i, j)
    for (i = 0; i < rows; i++) {
        for (j = columns; j > 0; j--)
            for (int k = 0; k <= 1; k++) {
                hits[(i * columns + j - 1) * 2 + k]++;
                if (k) continue;
                for (;;) break;
            }
    }
#pragma omp master
    *last = i * 100 + j;
}

static void in_order(void) {
    int next = 0, odd = 1;
#pragma omp parallel for ordered schedule(dynamic, 3) num_threads(TEAM) linear(odd: 2)
    for (int i = 0; i < 50; i++) {
        CHECK(odd == 2 * i + 1);
        odd += 2;
#pragma omp ordered
        CHECK(next++ == i);
    }
    CHECK(next == 50 && odd == 101);
#pragma omp parallel for ordered num_threads(TEAM)
    for (int i = 50; i < 60; i++)
#pragma omp ordered
        CHECK(next++ == i);
}

static void lanes(void) {
    int i, sum = 0, *p = hits;
#pragma omp simd reduction(+: sum) linear(p) safelen(8) aligned(p: 4)
    for (i = 0; i < 40; i++) sum += i, ++*p++;
    CHECK(i == 40 && sum == 780 && p == hits + 40);
#pragma omp parallel for simd num_threads(TEAM)
    for (i = 40; i < 90; i++) hits[i]++;
    CHECK(i == 90);
    expect(90);
}

int main(void) {
    int last;
    schedules(4);
    types(5);
#pragma omp parallel num_threads(TEAM)
    orphan(7, 6, &last);
    CHECK(last == 700);
    expect(84);
    orphan(2, 3, &last);
    expect(12);
    in_order();
    lanes();
}
