// flags: -fopenmp -Wall -Wextra
#include "support/check.h"

extern int own;
#pragma omp threadprivate(own)
int own = 1;
static int global = 5;
struct big { long words[40]; };

static void clauses(void) {
    int scalar = 7, untouched = 3, last = 0, count = 0;
    struct big big = {{[39] = 9}};
#pragma omp parallel num_threads(3) default(none) firstprivate(scalar, big, global) private(untouched) shared(count, stderr)
    {
        CHECK(scalar == 7 && big.words[39] == 9 && global == 5);
        scalar = big.words[39] = global = untouched = omp_get_thread_num();
#pragma omp barrier
        // A nested region shares this thread's copies, that of a static object too.
#pragma omp parallel num_threads(2)
        CHECK(global == omp_get_ancestor_thread_num(1) && scalar == global && untouched == global);
#pragma omp critical(counting)
        count++;
    }
    CHECK(scalar == 7 && big.words[39] == 9 && global == 5 && untouched == 3 && count == 3);
#pragma omp parallel sections firstprivate(last) lastprivate(last) num_threads(2)
    {
        count = 10;
#pragma omp section
        last += 4;
    }
    CHECK(last == 4 && count == 10);
}

static void variable_lengths(int rows, int columns, double grid[rows][columns]) {
    int row[columns];
    typedef char pair[2][rows];
    for (int j = 0; j < columns; j++) row[j] = j;
#pragma omp parallel for firstprivate(row) lastprivate(row) num_threads(rows)
    for (int i = 0; i < rows; i++) {
        int inner[i + 1];
        CHECK(sizeof row == columns * sizeof(int) && sizeof(pair) == 2u * rows && sizeof inner == 4u * (i + 1));
        for (int j = 0; j < columns; j++) grid[i][j] = row[j] += 10 * i;
    }
    CHECK(grid[rows - 1][2] == 10 * (rows - 1) + 2 && row[1] == 10 * (rows - 1) + 1);
}

static void thread_private(void) {
    own = 42;
#pragma omp parallel num_threads(3) copyin(own)
    {
        int chosen, table[3];
        CHECK(own == 42);
#pragma omp single copyprivate(chosen, table, own)
        own = chosen = table[2] = 100 + omp_get_thread_num();
        CHECK(chosen >= 100 && own == chosen && table[2] == chosen);
        own = omp_get_thread_num();
    }
    CHECK(own == 0);
}

// A write through a pointer must be seen, though the region never assigns to the variable by name.
static void aliased(void) {
    int flag = 0, *pointer = &flag;
#pragma omp parallel num_threads(2) if (parallel: flag == 0)
    {
#pragma omp single
        *pointer = omp_get_num_threads();
        CHECK(flag == 2);
    }
#pragma omp parallel if (flag == 0)
    CHECK(!omp_in_parallel());
}

int main(void) {
    double grid[3][5];
    CHECK(_OPENMP >= 201107);
    omp_set_max_active_levels(2);
    clauses();
    variable_lengths(3, 5, grid);
    thread_private();
    aliased();
}
