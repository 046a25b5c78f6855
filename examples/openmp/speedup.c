/* The benchmark's matrix and stencil kernels, made parallel. It prints the best of five times on one thread and on two.
 *
 *     briskcc -O2 -fopenmp examples/openmp/speedup.c -o speedup && ./speedup
 */
#include <omp.h>
#include <stdio.h>

enum { N = 384, TRIES = 5 };
static float a[N][N], b[N][N], c[N][N];

static double matrix(void) {
    for (int round = 0; round < 8; round++) {
#pragma omp parallel for
        for (int i = 0; i < N; i++)
            for (int k = 0; k < N; k++)
                for (int j = 0; j < N; j++) c[i][j] += a[i][k] * b[k][j];
    }
    return c[17][42];
}

static double stencil(void) {
    for (int round = 0; round < 400; round++) {
        float (*from)[N] = round & 1 ? b : a, (*to)[N] = round & 1 ? a : b;
#pragma omp parallel for
        for (int i = 1; i < N - 1; i++)
            for (int j = 1; j < N - 1; j++)
                to[i][j] = (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]) * 0.25f;
    }
    return a[N / 2][N / 2];
}

static double best_time(double (*kernel)(void), int threads, double *result) {
    double best = 1e9;
    omp_set_num_threads(threads);
    for (int try = 0; try < TRIES; try++) {
        for (int i = 0; i < N; i++)
            for (int j = 0; j < N; j++) a[i][j] = (i * 7 + j) % 8, b[i][j] = (i + j * 3) % 8, c[i][j] = 0;
        double start = omp_get_wtime();
        *result = kernel();
        double time = omp_get_wtime() - start;
        if (time < best) best = time;
    }
    return best;
}

static int compare(const char *name, double (*kernel)(void)) {
    double alone, together;
    double one = best_time(kernel, 1, &alone), two = best_time(kernel, 2, &together);
    printf("%-8s %6.1f ms %6.1f ms  %.2fx  %g\n", name, one * 1e3, two * 1e3, one / two, together);
    return alone == together;
}

int main(void) { return !(compare("matrix", matrix) & compare("stencil", stencil)); }
