/* Fields of every span of bytes keep their value and leave their neighbours alone. */
#include "support/check.h"
#include <string.h>
#define SPAN(before, width) do { \
    struct __attribute__((packed)) { unsigned char lead : before; __int128 field : width; unsigned char tail : 3; } s; \
    volatile __int128 value = -(((__int128)1 << (width - 1)) - 1) - 1; \
    memset(&s, 0xff, sizeof s); \
    CHECK((s.field = value) == value && s.field == value); \
    CHECK(s.lead == (1 << before) - 1 && s.tail == 7); \
    memset(&s, 0, sizeof s); \
    s.field = ~value; \
    CHECK(s.field == ~value && s.lead == 0 && s.tail == 0); \
} while (0);
#define WIDTH(width) SPAN(1, width) SPAN(5, width) SPAN(8, width)
int main(void) {
    WIDTH(2) WIDTH(8) WIDTH(13) WIDTH(20) WIDTH(32) WIDTH(39) WIDTH(50) WIDTH(64) WIDTH(70) WIDTH(127)
    struct { unsigned low : 3; _Bool flag : 1; } s = {7, 0};
    CHECK(s.low++ == 7 && s.low == 0 && --s.low == 7 && (s.flag += 2) == 1);
    volatile struct { char lead; unsigned a : 4, b : 13; char tail; long c : 7, d : 33; int : 0; int e : 20; } run;
    memset((void *)&run, 0x5a, sizeof run);
    run.a = 9, run.b = 4097, run.c = -5, run.d = -(1L << 32), run.e = -2;
    CHECK(run.lead == 0x5a && run.a == 9 && run.b == 4097 && run.tail == 0x5a);
    CHECK(run.c == -5 && run.d == -(1L << 32) && run.e == -2);
}
