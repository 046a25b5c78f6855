/* What a caller assumes of a callee must cover all that the callee does. */
#include "../lowering/support/check.h"
#include <setjmp.h>
#define APART __attribute__((noinline)) static
struct big { long a, b, c; };
static int counter, *remembered, never_written = 7, written_through_table[2], *table[] = {written_through_table};
static jmp_buf back;
APART void remember(int unused, int *p) { remembered = p; }
APART void bump(void) { ++*remembered; }
APART int *same(int *p) { return p; }
APART void second(int unused, int *read, int *written) { *written = *read + 1; }
APART long change_copy(struct big copy) { return copy.c += copy.a; }
APART void leave(void) { counter = 5; longjmp(back, 1); }
APART int scaled(int x, int by) { return x ? by + scaled(x - 1, by) * 2 : 0; }
int main(void) {
    int x = 1, y = 1;
    remember(0, &x);
    x = 2, bump();
    CHECK(x == 3);
    *same(&y) = 9;
    CHECK(y == 9);
    int from = 4, to = 0;
    second(x, &from, &to);
    CHECK(to == 5);
    struct big big = {1, 2, 3};
    CHECK(change_copy(big) == 4 && big.c == 3);
    big.a = 10;
    CHECK(change_copy(big) == 13);
    table[0][1] = 3;
    CHECK(never_written + written_through_table[1] == 10 && scaled(x, 5) == 35);
    if (!setjmp(back)) leave();
    CHECK(counter == 5);
}
