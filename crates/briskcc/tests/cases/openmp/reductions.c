// flags: -fopenmp -Wall -Wextra
#include "support/check.h"

static long total = 1000;

static void histogram(int *bins, int count) {
#pragma omp for reduction(+: bins[1:count], total)
    for (int i = 0; i < 30; i++) bins[1 + i % count]++, total++;
}

int main(void) {
    int sum = 1, difference = 0, all = 1, any = 0, bins[6] = {7, 0, 0, 0, 1, 7};
    unsigned char both = 0xff, either = 0;
    long odd = 0, grid[2][2] = {{1, 1}, {1, 2}};
    double product = 3, lowest = 50;
    float highest = -100;
    long double wide = 0.5;
    unsigned least = -1;
    signed char most = -128;
    _Complex double turn = 0;
    _Bool seen = 0;
#pragma omp parallel for num_threads(4) reduction(+: sum, wide, turn) reduction(-: difference) reduction(*: product, grid) \
    reduction(&: both) reduction(|: either) reduction(^: odd) reduction(&&: all) reduction(||: any) \
    reduction(min: lowest, least) reduction(max: highest, most, seen)
    for (int i = 1; i <= 6; i++) {
        sum += i, wide += i, turn += i * 1.0i, difference -= i, product *= i, grid[1][i & 1] *= 2;
        both &= ~(1 << i), either |= 1 << i, odd ^= i, all = all && i, any = any || i == 5, seen |= i == 2;
        if (10 + i < lowest) lowest = 10 + i;
        if (-i > highest) highest = -i;
        if (3000000000u + i < least) least = 3000000000u + i;
        if (-i > most) most = -i;
    }
    CHECK(sum == 22 && wide == 21.5 && turn == 21.0i && difference == -21 && product == 2160);
    CHECK(grid[0][1] == 1 && grid[1][0] == 8 && grid[1][1] == 16);
    CHECK(both == 0x81 && either == 0x7e && odd == 7 && all && any && seen);
    CHECK(lowest == 11 && highest == -1 && least == 3000000001u && most == -1);

#pragma omp parallel num_threads(3) reduction(+: sum)
    sum++, histogram(bins, 3);
    CHECK(sum == 25 && total == 1030 && bins[0] == 7 && bins[1] == 10 && bins[3] == 10 && bins[4] == 1);
#pragma omp parallel sections reduction(max: bins[4:])
    {
        bins[4] = 3;
#pragma omp section
        bins[5] = 2;
    }
    CHECK(bins[3] == 10 && bins[4] == 3 && bins[5] == 7);
}
