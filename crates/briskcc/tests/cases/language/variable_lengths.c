/* When the lengths of variably modified types are computed. */
#include "support/check.h"

static int step(int *count) { return ++*count; }
static unsigned long row_size(int n, int (*rows)[n++], int after[n]) { return sizeof *rows + 0 * *after + n; }

int main(void) {
    int n = 2, count = 0, storage[24] = {[13] = 5};
    typedef char buffer[n];
    n = 6;
    buffer first;
    CHECK(sizeof first == 2 && sizeof(int[step(&count)]) == 4 && count == 1);
    CHECK(sizeof(int (*)[step(&count)]) == 8 && _Alignof(int[step(&count)]) == 4 && count == 1);
    int (*grid)[n] = (int (*)[n])storage;
    CHECK(grid[2][1] == 5 && &grid[3] - grid == 3 && sizeof *(count++, grid) == 24 && count == 2);
    __typeof__(*grid) copy;
    CHECK(sizeof copy == 24 && row_size(3, 0, storage) == 16);
    struct { char head[n]; long middle; short tail[count]; unsigned flag : 2; } record;
    record.middle = 7, record.flag = 3, record.tail[1] = -1;
    CHECK((char *)&record.middle - (char *)&record == 8 && sizeof record == 24 && record.middle == 7 && record.flag == 3);
    union { char bytes[n + 3]; int word; } either;
    CHECK(sizeof either == 12);
    return 0;
}
