/* Atomic objects of every kind of type. */
#include "support/check.h"
#include <stdatomic.h>
struct halves { int low, high; };
int main(void) {
    _Atomic unsigned char byte = 250;
    CHECK((byte += 10) == 4 && byte-- == 4 && (byte <<= 2) == 12 && (byte *= 1.5) == 18);
    _Atomic _Bool flag = 0;
    CHECK((flag += 2) == 1 && flag++ == 1 && flag == 1);
    _Atomic double real = 1;
    CHECK((real /= 4) == 0.25 && real++ == 0.25);
    int row[4], *_Atomic cursor = row;
    CHECK((cursor += 2) == row + 2 && cursor-- == row + 2 && cursor == row + 1);
    _Atomic struct halves both = (struct halves){1, 2};
    struct halves expected = {1, 3}, desired = {5, 6};
    CHECK(!atomic_compare_exchange_strong(&both, &expected, desired) && expected.high == 2);
    CHECK(atomic_compare_exchange_strong(&both, &expected, desired) && atomic_load(&both).low == 5);
    int plain = 12;
    CHECK(__atomic_nand_fetch(&plain, 10, __ATOMIC_RELAXED) == ~8 && __atomic_fetch_xor(&plain, -1, 5) == ~8 && plain == 8);
}
