/* The loops of loops.x, with no checks. */
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct { double x, y, z, vx, vy, vz, mass; } Body;

static long mandelbrot(long size) {
    long total = 0;
    for (long row = 0; row < size; row++) {
        for (long column = 0; column < size; column++) {
            double cx = 3.0 * column / size - 2.0;
            double cy = 2.0 * row / size - 1.0;
            double x = 0.0;
            double y = 0.0;
            long steps = 0;
            while (steps < 100 && x * x + y * y <= 4.0) {
                double next = x * x - y * y + cx;
                y = 2.0 * x * y + cy;
                x = next;
                steps += 1;
            }
            total += steps;
        }
    }
    return total;
}

static long collatz(long limit) {
    long total = 0;
    for (long start = 1; start < limit; start++) {
        long value = start;
        while (value != 1) {
            if (value % 2 == 0) value /= 2; else value = 3 * value + 1;
            total += 1;
        }
    }
    return total;
}

static long sieve(long limit) {
    bool *composite = calloc(limit, sizeof(bool));
    long count = 0;
    for (long round = 0; round < 200; round++) {
        for (long i = 0; i < limit; i++) composite[i] = false;
        for (long i = 2; i < limit; i++) {
            if (composite[i]) continue;
            count += 1;
            long multiple = i * i;
            while (multiple < limit) {
                composite[multiple] = true;
                multiple += i;
            }
        }
    }
    return count;
}

static long matrix(long n) {
    double *a = calloc(n * n, sizeof(double));
    double *b = calloc(n * n, sizeof(double));
    double *c = calloc(n * n, sizeof(double));
    for (long i = 0; i < n * n; i++) {
        a[i] = i % 7;
        b[i] = i % 5;
    }
    for (long round = 0; round < 100; round++) {
        for (long i = 0; i < n; i++) {
            for (long k = 0; k < n; k++) {
                double factor = a[i * n + k];
                for (long j = 0; j < n; j++) c[i * n + j] += factor * b[k * n + j];
            }
        }
    }
    return c[n + 1] + c[n * n - 1];
}

static long stencil(long n) {
    double *old = calloc(n, sizeof(double));
    double *new = calloc(n, sizeof(double));
    old[n / 2] = 1e9;
    for (long i = 0; i < n; i++) old[i] += 1.0;
    for (long round = 0; round < 100000; round++) {
        for (long i = 1; i < n - 1; i++) new[i] = 0.25 * (old[i - 1] + old[i + 1]) + 0.5 * old[i];
        double *swap = old;
        old = new;
        new = swap;
    }
    return old[n / 2];
}

static long bodies(long count) {
    Body **all = calloc(count, sizeof(Body *));
    for (long i = 0; i < count; i++) {
        *(all[i] = malloc(sizeof(Body))) = (Body){.x = i, .y = i * i % 7, .z = i % 3, .mass = 1.0};
    }
    for (long round = 0; round < 10000; round++) {
        for (long i = 0; i < count; i++) {
            Body *one = all[i];
            for (long j = i + 1; j < count; j++) {
                Body *other = all[j];
                double dx = one->x - other->x;
                double dy = one->y - other->y;
                double dz = one->z - other->z;
                double square = dx * dx + dy * dy + dz * dz + 0.01;
                double pull = 0.001 / (square * sqrt(square));
                one->vx -= dx * other->mass * pull;
                one->vy -= dy * other->mass * pull;
                one->vz -= dz * other->mass * pull;
                other->vx += dx * one->mass * pull;
                other->vy += dy * one->mass * pull;
                other->vz += dz * one->mass * pull;
            }
        }
        for (long i = 0; i < count; i++) {
            Body *body = all[i];
            body->x += 0.001 * body->vx;
            body->y += 0.001 * body->vy;
            body->z += 0.001 * body->vz;
        }
    }
    return 1000.0 * all[0]->x;
}

int main(int count, char **arguments) {
    const char *name = arguments[1];
    long unit = count - 1;
    if (!strcmp(name, "mandelbrot")) printf("%ld\n", mandelbrot(1200 * unit));
    if (!strcmp(name, "collatz")) printf("%ld\n", collatz(600000 * unit));
    if (!strcmp(name, "sieve")) printf("%ld\n", sieve(200000 * unit));
    if (!strcmp(name, "matrix")) printf("%ld\n", matrix(150 * unit));
    if (!strcmp(name, "stencil")) printf("%ld\n", stencil(2000 * unit));
    if (!strcmp(name, "bodies")) printf("%ld\n", bodies(60 * unit));
}
