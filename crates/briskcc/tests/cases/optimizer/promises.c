/* A `const` or `pure` function still writes a result that is returned in memory. */
// mode: abi
#include "../lowering/support/check.h"
struct big { long item[4]; };
struct floats { double item[3]; };
__attribute__((const)) struct big counting(int from);
__attribute__((pure)) struct floats halving(const int *from);
#ifdef CALLEE
struct big counting(int from) { return (struct big){{from, from + 1, from + 2, from + 3}}; }
struct floats halving(const int *from) { return (struct floats){{*from, *from / 2.0, *from / 4.0}}; }
#else
int main(void) {
    int from = 6;
    CHECK(counting(1).item[2] == 3 && counting(5).item[2] == 7);
    CHECK(halving(&from).item[2] == 1.5);
    from = 2;
    CHECK(halving(&from).item[2] == 0.5);
}
#endif
