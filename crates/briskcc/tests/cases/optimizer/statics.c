// A static object that no pointer reaches is still changed by calls, and by pointers made in the function.
#include <stdlib.h>

static int first[4], second[4], calls;

__attribute__((noinline)) static void set_either(int which, int at) { (which ? first : second)[at] = 7; }
static int compare(const void *a, const void *b) { return calls++, *(const int *)a - *(const int *)b; }
__attribute__((noinline)) static void fill(int n) { for (int i = 0; i < n; i++) second[i] = 5; }

__attribute__((noipa)) static void divide(int a, int b, unsigned c, int *results) {
    results[0] = a % b, results[1] = a / b, results[2] = c / b, results[3] = c % b;
}

int main(int count, char **arguments) {
    first[1] = 1;
    set_either(count, 1);
    if (first[1] != 7) abort();
    second[2] = 1;
    fill(count + 3);
    if (second[2] != 5) abort();
    int numbers[4] = {2, 1};
    calls = 0;
    qsort(numbers, 2, sizeof *numbers, compare);
    if (calls == 0) abort();
    divide(-7, 2, 9, numbers);
    return numbers[0] != -1 || numbers[1] != -3 || numbers[2] != 4 || numbers[3] != 1;
}
