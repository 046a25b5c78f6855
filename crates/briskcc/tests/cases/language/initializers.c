/* Each form of initializer gives the same bytes to a static object and to an automatic one. */
// flags: -w
#include <string.h>
#include "support/check.h"

struct inner { char text[4]; short pair[2]; };
union choice { long whole; struct { char low, high; }; const char *pointer; };
struct outer { int first; struct inner inner[2]; unsigned a : 3, : 2, b : 7; union choice choice; double last; };

#define SAME(type, ...) \
    static type fixed = __VA_ARGS__; \
    type automatic = __VA_ARGS__; \
    CHECK(sizeof fixed == sizeof automatic && !memcmp(&fixed, &automatic, sizeof fixed))

typedef int row[];
typedef char text[];
typedef unsigned char grid[3][4];
struct flexible { int count; short items[]; } flexible = {3, {4, 5, 6}};
int numbers[] = {1, 2, 3};
int *middle = &numbers[1], *literal = (int[]){7, 8} + 1;
const long distance = &numbers[2] - numbers, offset = (long)&((struct outer *)0)->inner[1].pair[1];
const char letter = "abc"[1];
long copied = distance * 2;
const char *names[] = {[2] = "c", [0] = "a", "b", [2] = 0};
_Complex double rotated = (1.0 + 2.0i) * 1.0i;

static int calls;
static int next(void) { return ++calls; }

int main(void) {
    { SAME(struct outer, {1, "abc", 2, 3, "defg", 4, 5, 6, 77, 8, 9.5}); CHECK(fixed.inner[1].text[3] == 'g' && fixed.b == 77 && fixed.last == 9.5); }
    { SAME(struct outer, {.inner[1].pair[1] = 5, 6, 7, .inner[0] = {"x"}}); CHECK(fixed.a == 6 && fixed.b == 7); }
    { SAME(struct outer, {.inner[0].pair = {1, 2}, .inner[0] = {.pair[1] = 9}}); CHECK(fixed.inner[0].pair[0] == 0); }
    { SAME(struct outer, {.choice.whole = -1, .choice.high = 2, .choice.low = 1}); CHECK(fixed.choice.whole == 0x201); }
    { SAME(struct outer, {.choice.pointer = "p", .choice.whole = 4}); CHECK(fixed.choice.whole == 4); }
    { SAME(row, {1, [5] = 2, 3, [1 ... 3] = 4, 5}); CHECK(sizeof fixed == 28 && fixed[3] == 4 && fixed[4] == 5 && fixed[6] == 3); }
    { SAME(row, {1, 2, 3, 4, 5, 6, 7, 8, 0x9, 10, 0, 0x7fffffff, 0xffffffff, 0}); CHECK(fixed[12] == -1 && sizeof fixed == 56); }
    { SAME(text, {"ab"}); CHECK(sizeof fixed == 3); }
    { SAME(grid, {[0 ... 2][1 ... 2] = 7, 8}); CHECK(fixed[0][1] == 7 && fixed[2][2] == 7 && fixed[2][3] == 8 && !fixed[1][3]); }
    { SAME(grid, {1, 2, 3, 255, 256, 6, {7}}); CHECK(fixed[1][0] == 0 && fixed[1][2] == 7); }
    { SAME(int, {5}); }
    int mixed[12] = {1, 2, 3, 4, 5, 6, 7, 8, 9, next(), [0] = next() * 0 + 20};
    CHECK(mixed[0] == 20 && mixed[8] == 9 && mixed[9] != 0 && mixed[11] == 0 && calls == 2);
    const int size = 4;
    static int twice = size * 2;
    CHECK(twice == 8 && flexible.items[2] == 6 && *middle == 2 && *literal == 8 && copied == 4 && offset == 18 && letter == 'b');
    CHECK(*names[1] == 'b' && !names[2] && __real__ rotated == -2 && __imag__ rotated == 1);
    struct inner swapped = {"a", {1, 2}};
    swapped = (struct inner){.pair = {swapped.pair[1], swapped.pair[0]}};
    CHECK(swapped.pair[0] == 2 && swapped.pair[1] == 1 && !swapped.text[0]);
    return 0;
}
