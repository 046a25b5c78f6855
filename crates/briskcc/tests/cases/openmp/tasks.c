// flags: -fopenmp -Wall -Wextra
#include "support/check.h"

static long fibonacci(int n) {
    long first, second;
    if (n < 2) return n;
#pragma omp task shared(first) final(n < 8) mergeable
    first = fibonacci(n - 1);
#pragma omp task default(shared) if (n > 5) untied
    second = fibonacci(n - 2);
#pragma omp taskwait
    return first + second;
}

// The tasks outlive the call, so each has its own copies.
static void spawn(int *results, int length) {
    int row[length];
    for (int i = 0; i < length; i++) {
        row[length - 1] = 10 * i;
#pragma omp task priority(1)
        results[i] = row[length - 1] + i + sizeof row;
    }
}

int main(void) {
    int results[8], chain = 1, cells[4] = {0}, done = 0;
    long answer;
#pragma omp parallel num_threads(3)
    {
#pragma omp single nowait
        spawn(results, 8);
#pragma omp single
        {
            answer = fibonacci(15);
#pragma omp taskgroup
            for (int i = 2; i < 6; i++) {
#pragma omp task depend(inout: chain) depend(out: cells[i - 2:1])
                cells[i - 2] = chain = chain * 10 + i;
#pragma omp task depend(in: cells[i - 2])
#pragma omp critical
                done += cells[i - 2] % 10 == i;
#pragma omp taskyield
            }
            CHECK(chain == 12345 && done == 4);
        }
    }
    CHECK(answer == 610);
    for (int i = 0; i < 8; i++) CHECK(results[i] == 11 * i + 32);
}
