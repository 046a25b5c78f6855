/* An object lives from the start of its block, so a jump back to before its declaration keeps it. */
#include "support/check.h"
static void scribble(volatile int *p) { for (int i = 0; i < 4; i++) p[i] = -1; }
struct pair { long a, b, c; };
static struct pair swap(struct pair *p) { struct pair q; q.a = p->b; q.b = p->a; q.c = p->c; return q; }
int main(void) {
    {
        int *earlier = 0;
    again:
        { int other[4]; scribble(other); }
        if (earlier) CHECK(earlier[2] == 3);
        int values[4] = {1, 2, 3, 4};
        if (!earlier) { earlier = values; goto again; }
    }
    struct pair p = {1, 2, 3};
    p = swap(&p);
    CHECK(p.a == 2 && p.b == 1);
    CHECK(({ struct pair inner = {4, 5, 6}; inner; }).a + ({ struct pair inner = {7, 8, 9}; inner; }).a == 11);
}
