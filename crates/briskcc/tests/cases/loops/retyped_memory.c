// A store gives allocated memory its type, so stores of different types must stay in order.
#include <stdlib.h>

__attribute__((noinline)) static void long_then_double(long *whole, double *reals, int count) {
    for (int i = 0; i < count; i++) {
        *whole = 1;
        reals[i] = 2.0;
    }
}

__attribute__((noinline)) static void int_then_float(int *wholes, float *reals, int count) {
    for (int i = 0; i < count; i++) {
        wholes[i] = i;
        reals[i] = 0.5f;
    }
}

int main(void) {
    void *memory = malloc(1024);
    long_then_double((long *)memory + 9, memory, 10);
    if (((double *)memory)[9] != 2.0) return 1;
    int_then_float(memory, (float *)memory + 1, 64);
    for (int i = 0; i < 64; i++)
        if (((int *)memory)[i] != i) return 2;
    return 0;
}
