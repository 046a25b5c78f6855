/* An answer of `__builtin_object_size` may be vaguer than the truth, but never on its wrong side: a fortified
   call would stop a correct program. */
// with: support/flexible.c
#include "../lowering/support/check.h"
struct flexible { long count; char text[]; };
struct odd { char first[10]; int middle; char last[10]; };
extern struct flexible elsewhere;
struct flexible here = {1, "0123456789"};
char rows[2][2];
#define AT_MOST(kind) static inline unsigned long bound##kind(void *p) { return __builtin_object_size(p, kind); }
AT_MOST(0) AT_MOST(2)
int main(void) {
    CHECK(bound0(elsewhere.text) >= 11 && __builtin_object_size(&elsewhere, 0) >= 19);
    CHECK(bound0(here.text) >= 11 && __builtin_object_size(&here, 0) >= 19);
    struct odd odd;
    CHECK(bound2(&odd.first[3]) <= sizeof odd - 3 && bound0(&odd.first[3]) >= sizeof odd - 3);
    CHECK(__builtin_object_size(&rows[0][0], 3) == 2 && __builtin_object_size(&rows[0], 1) == 4);
    CHECK(__builtin_object_size(&odd.last[2], 1) == 8 && __builtin_object_size(&rows[0][1], 0) == 3);
}
