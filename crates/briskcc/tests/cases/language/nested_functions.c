/* Nested functions reach the right activation, directly, through pointers and by goto. */
// flags: -w
#include <stdlib.h>
#include "support/check.h"

static int apply(int (*function)(int), int value) { return function(value); }

/* The oldest activation's function is called from the newest. */
static int oldest(int depth, int (*first)(int)) {
    int add(int value) { return depth * 100 + value; }
    return depth == 3 ? first(1) + add(add(0)) : oldest(depth + 1, first ? first : add);
}

static int search(int wanted) {
    __label__ found;
    int steps = 0;
    void walk(int at) { steps++; if (at == wanted) goto found; if (at < 9) walk(at + 1); }
    walk(0);
    return -1;
found:
    return steps;
}

int main(int count, char **arguments) {
    int total = 0, items[count + 2], sign = -1;
    auto int odd(int);
    int even(int n) { total++; return n ? odd(n - 1) : 1; }
    int odd(int n) { return n ? even(n - 1) : 0; }
    int outer(int a) {
        int inner(int b) { return a + b + total + sizeof items; }
        return apply(inner, 10);
    }
    int order(const void *a, const void *b) { return sign * (*(const int *)a - *(const int *)b); }
    unsigned long width(char (*row)[++count]) { return sizeof *row; }
    CHECK(even(4) && total == 3 && outer(100) == 125 && oldest(1, 0) == 701 && search(4) == 5 && search(20) == -1);
    items[0] = 1, items[1] = 3, items[2] = 2;
    qsort(items, 3, sizeof *items, order);
    CHECK(items[0] == 3 && items[2] == 1 && width(0) == 2 && width(0) == 3);
    return 0;
}
