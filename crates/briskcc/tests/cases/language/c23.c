/* What C23 added to declarations and expressions. */
// flags: -std=c23 -pedantic-errors
#include <stdarg.h>
#include <stddef.h>
#include "support/check.h"

enum color : unsigned char { RED = 250, GREEN };
enum big { SMALL = 1, LARGE = 0x100000000 };
constexpr int size = 3;
constexpr struct limits { int low, high; } limits = {1, size * 2};
int sized[limits.high];
struct point { int x, y; };
struct point { int x, y; };
static_assert(sizeof sized == 24);

[[nodiscard("why")]] static int first(...) {
    va_list list;
    va_start(list);
    int value = va_arg(list, int);
    va_end(list);
    return value;
}
static int second(int, [[maybe_unused]] int value) { return value; }
static int *counter() { return &(static int){10}; }

int main() {
    auto real = 1.5f;
    const auto text = "ab";
    typeof_unqual(size) changing = size;
    nullptr_t nothing = nullptr;
    int *pointer = nothing, empty[changing] = {};
    CHECK(HAS_TYPE(real, float) && HAS_TYPE(&text, char *const *) && ++changing == 4 && !pointer && nothing == nullptr && !empty[2]);
    CHECK(HAS_TYPE(GREEN, enum color) && sizeof(enum color) == 1 && HAS_TYPE(SMALL, enum big) && HAS_TYPE(true, bool));
    CHECK(1'000 == 0b11'1110'1000 && first(7) == 7 && second(1, 2) == 2 && ++*counter() == 11 && *counter() == 11);
    unsigned _BitInt(3) three = 7uwb;
    _BitInt(100) huge = (_BitInt(100))1 << 98;
    CHECK(HAS_TYPE(three + three, unsigned _BitInt(3)) && three + three == 6 && three + 1 == 8 && ++three == 0);
#ifdef __x86_64__
    CHECK(alignof(_BitInt(100)) == 8);
#else
    CHECK(alignof(_BitInt(100)) == 16);
#endif
    CHECK(huge >> 97 == 2 && sizeof huge == 16 && HAS_TYPE(-3wb, _BitInt(3)) && (_BitInt(4))9 == -7);
    switch (changing) {
    case size + 1:
        int local = 1;
        changing += local;
        [[fallthrough]];
    default:
    }
    return changing - 5;
}
