/* Without a computed goto, a label's address still lies in its function, and tells it from others. */
#include "support/check.h"
static volatile int count;
static inline void *here(void) { label: return &&label; }
__attribute__((noinline)) static void *first(void) { return here(); }
__attribute__((noinline)) static void *second(void) { count++; return here(); }
__attribute__((noinline)) static long span(int n) {
    long sum = 0;
    static void *const again = &&top;
top:
    sum += count++;
    if (n-- > 0) goto top;
bottom:
    count += sum;
    CHECK(again == &&top && (char *)&&top >= (char *)span && (char *)&&bottom < (char *)span + 1000);
    return (char *)&&bottom - (char *)&&top;
}
int main(void) {
    CHECK(span(3) != 0 && count == 10);
#ifdef __OPTIMIZE__
    CHECK(first() != second());
#endif
}
